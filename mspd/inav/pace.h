/* How long the link takes to answer, and so how long a request is worth waiting for. */
#pragma once

#include "mspd/msp/protocol.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	PACE_LEAST_MS = 120, /* for a poll, whose late reply does no harm */
	PACE_USUAL_MS = 500,
	PACE_MOST_MS = 1500,
};

/* A zeroed pace knows nothing yet. */
struct pace {
	double round_trip_ms, spread_ms; /* smoothed */
	bool measured;
	struct pace_request {
		enum msp_function function;
		int64_t sent_ms;
		bool doubtful; /* a reply may be to an earlier one like it */
	} last, earlier;       /* `earlier` has another function */
	bool last_answered;
};

void pace_sent(struct pace *pace, enum msp_function function, int64_t now_ms);
void pace_heard(struct pace *pace, enum msp_function function, int64_t now_ms);

int pace_timeout_ms(const struct pace *pace, bool is_poll);
