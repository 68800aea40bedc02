/* The flight log service of one vehicle's link. It records telemetry, writes it on a worker thread
 * that links may share, and answers the requests `flights` and `flight` of muster-link(7). */
#pragma once

#include "libcommon/bus/client.h"
#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"

#define FLIGHTS_VERB_LIST "flights"
#define FLIGHTS_VERB_READ "flight"
enum { FLIGHTS_DEFAULT_BUDGET_MIB = 256, FLIGHTS_MAX_LISTED = 1000 };

/* A row for a link's table of flags, given an int64_t *. */
#define FLIGHTS_BUDGET_FLAG(mib)                                                            \
	{                                                                                   \
		.name = "log-budget", .value = "MIB", .help = "disk space for flight logs", \
		.parse = flag_integer, .target = (mib), .fallback = "256", .min = 1,        \
		.max = 1 << 20                                                              \
	}

struct flight_keeper;

struct worker;

struct flight_keeper_options {
	struct worker *worker;
	struct bus *bus;
	const char *dir, *vehicle;
	int64_t budget_mib; /* 0 for the default */

	/* Called once flight_keeper_recall() has a position to give. May be NULL. */
	void (*on_recalled)(void *context);
	void *context;
};

/* Neither waits for the disk. Recording starts once the worker has read the newest log, and what is
 * still to be written at the end is on the disk once the worker has been drained. */
struct flight_keeper *flight_keeper_open(const struct flight_keeper_options *options) NEVER_NULL;
void flight_keeper_close(struct flight_keeper *keeper);

/* Call at each change, and at least once a second. It never waits for the disk. */
void flight_keeper_note(struct flight_keeper *keeper, const struct vehicle_status *status,
			const struct telemetry *telemetry, int64_t now_ms);

/* If the telemetry has no position yet, fills in the last one that an earlier run saved, with its
 * true age. */
void flight_keeper_recall(const struct flight_keeper *keeper, struct telemetry *telemetry);
