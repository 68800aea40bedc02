/* Measures the link's round trip, and derives from it how long to wait for a reply. */
#pragma once

#include "mspd/msp/protocol.h"

#include <stdbool.h>
#include <stdint.h>

enum {
	REPLY_TIMER_LEAST_MS = 120, /* for a poll, whose late reply does no harm */
	REPLY_TIMER_USUAL_MS = 500,
	REPLY_TIMER_MOST_MS = 1500,
};

/* A zeroed timer has measured nothing yet. */
struct reply_timer {
	double round_trip_ms, spread_ms; /* smoothed */
	bool measured;
	struct reply_timer_request {
		enum msp_function function;
		int64_t sent_ms;
		bool doubtful; /* a reply may be to an earlier one like it */
	} last, earlier;       /* `earlier` has another function */
	bool last_answered;
};

void reply_timer_sent(struct reply_timer *timer, enum msp_function function, int64_t now_ms);
void reply_timer_heard(struct reply_timer *timer, enum msp_function function, int64_t now_ms);

int reply_timer_timeout_ms(const struct reply_timer *timer, bool is_poll);
