/* Decides where a flight begins and ends, and what goes into its log. It knows no disk or clock. */
#pragma once

#include "libcommon/flightlog/record.h"
#include "libcommon/vehicle/status.h"

enum {
	FLIGHT_MAX_SILENCE_MS = 30 * 60 * 1000, /* a longer one ends the flight */
	FLIGHT_ROVER_REST_MS = 30000, /* a rover disarms at each stop; this long ends a log */
};

/* Zero all but the first three members to start. */
struct flight_recorder {
	const char *vehicle;
	void (*emit)(void *context, const struct flight_record *record);
	void *context;

	bool open;
	int64_t to_wall_ms; /* fixed for a flight, so that setting the clock leaves no jump in it */
	int64_t last_wall_ms, heard_ms, active_ms, sampled_ms;
	struct flight_record told[FLIGHT_END]; /* the last event of each type */
};

/* Carries on a log that an earlier run left unfinished, should the vehicle still be flying. */
void flight_recorder_resume(struct flight_recorder *recorder, int64_t last_wall_ms, int64_t now_ms,
			    int64_t wall_ms);

/* Call at each change, and at least once a second. */
void flight_recorder_step(struct flight_recorder *recorder, const struct vehicle_status *status,
			  const struct telemetry *telemetry, int64_t now_ms, int64_t wall_ms);
