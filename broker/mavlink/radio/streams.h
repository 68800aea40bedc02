/* Asks a vehicle for its telemetry, message by message, at rates that fit its share of the radio.
 * It never uses REQUEST_DATA_STREAM, which ArduPlane and ArduRover store for good. It knows no
 * socket and no clock. */
#pragma once

#include "broker/mavlink/out.h"
#include "libcommon/base/json.h"

enum { STREAMS_MAX = 32 };

enum stream_level { STREAMS_FULL, STREAMS_REDUCED, STREAMS_LEAST, STREAM_LEVELS };

struct stream {
	enum { STREAM_UNASKED, STREAM_ACCEPTED, STREAM_REFUSED } state;
	int64_t heard_ms, accepted_ms;
	unsigned int count; /* in the present window */
	double hz;	    /* in the last */
};

/* Zero it and set the first three members, at the start and after each reboot. */
struct streams {
	const struct mav_out *out;
	uint8_t autopilot;
	bool has_stations; /* which show more than Muster needs */

	enum stream_level level;
	uint64_t timeouts;

	struct stream list[STREAMS_MAX];
	size_t asked; /* the one that was asked for last */
	bool awaits_answer;
	uint64_t unanswered; /* in a row */
	int64_t ask_due_ms, window_ms, level_ms;
};

/* Returns true for the answer to one of its own requests, which concerns nobody else. */
bool streams_hear(struct streams *streams, const struct mav_message *message, int64_t now_ms);

/* Call while the vehicle is heard. `bytes_per_s` is its share of the radio, or 0 for no limit. */
int64_t streams_step(struct streams *streams, double bytes_per_s, int64_t now_ms);

/* The `rates` of muster-link(7). */
json_t *streams_describe(const struct streams *streams) NEVER_NULL;
