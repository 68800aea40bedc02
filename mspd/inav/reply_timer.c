#include "mspd/inav/reply_timer.h"

#include <math.h>

enum { MARGIN_MS = 40 };

void reply_timer_sent(struct reply_timer *timer, enum msp_function function, int64_t now_ms)
{
	bool doubtful = function == timer->last.function && !timer->last_answered;

	/* Only a request that was given up can still be answered late. */
	if (function != timer->last.function && (!timer->last_answered || timer->last.doubtful))
		timer->earlier = timer->last;
	timer->last = (struct reply_timer_request){ function, now_ms, doubtful };
	timer->last_answered = false;
}

/* As TCP does it: RFC 6298. */
static void measure(struct reply_timer *timer, int64_t sample_ms)
{
	double error = (double)sample_ms - timer->round_trip_ms;

	if (sample_ms > REPLY_TIMER_MOST_MS)
		return;
	timer->spread_ms = timer->measured ? timer->spread_ms + (fabs(error) - timer->spread_ms) / 4
					   : error / 2;
	timer->round_trip_ms += timer->measured ? error / 8 : error;
	timer->measured = true;
}

void reply_timer_heard(struct reply_timer *timer, enum msp_function function, int64_t now_ms)
{
	if (function == timer->last.function && !timer->last_answered) {
		timer->last_answered = true;
		if (!timer->last.doubtful)
			measure(timer, now_ms - timer->last.sent_ms);
	} else if (function == timer->earlier.function) {
		measure(timer, now_ms - timer->earlier.sent_ms);
		timer->earlier = (struct reply_timer_request){ 0 };
	}
}

int reply_timer_timeout_ms(const struct reply_timer *timer, bool is_poll)
{
	/* A radio that repeats a lost frame answers late without any warning in the spread. */
	double timeout_ms =
		timer->round_trip_ms + MARGIN_MS + fmax(timer->round_trip_ms, 4 * timer->spread_ms);
	double least_ms = is_poll && timer->measured ? REPLY_TIMER_LEAST_MS : REPLY_TIMER_USUAL_MS;

	return (int)fmin(fmax(timeout_ms, least_ms), REPLY_TIMER_MOST_MS);
}
