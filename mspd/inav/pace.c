#include "mspd/inav/pace.h"

#include <math.h>

enum { MARGIN_MS = 40 };

void pace_sent(struct pace *pace, enum msp_function function, int64_t now_ms)
{
	bool doubtful = function == pace->last.function && !pace->last_answered;

	/* Only a request that was given up can still be answered late. */
	if (function != pace->last.function && (!pace->last_answered || pace->last.doubtful))
		pace->earlier = pace->last;
	pace->last = (struct pace_request){ function, now_ms, doubtful };
	pace->last_answered = false;
}

/* As TCP does it: RFC 6298. */
static void measure(struct pace *pace, int64_t sample_ms)
{
	double error = (double)sample_ms - pace->round_trip_ms;

	if (sample_ms > PACE_MOST_MS)
		return;
	pace->spread_ms =
		pace->measured ? pace->spread_ms + (fabs(error) - pace->spread_ms) / 4 : error / 2;
	pace->round_trip_ms += pace->measured ? error / 8 : error;
	pace->measured = true;
}

void pace_heard(struct pace *pace, enum msp_function function, int64_t now_ms)
{
	if (function == pace->last.function && !pace->last_answered) {
		pace->last_answered = true;
		if (!pace->last.doubtful)
			measure(pace, now_ms - pace->last.sent_ms);
	} else if (function == pace->earlier.function) {
		measure(pace, now_ms - pace->earlier.sent_ms);
		pace->earlier = (struct pace_request){ 0 };
	}
}

int pace_timeout_ms(const struct pace *pace, bool is_poll)
{
	/* A radio that repeats a lost frame answers late without any warning in the spread. */
	double timeout_ms =
		pace->round_trip_ms + MARGIN_MS + fmax(pace->round_trip_ms, 4 * pace->spread_ms);
	double least_ms = is_poll && pace->measured ? PACE_LEAST_MS : PACE_USUAL_MS;

	return (int)fmin(fmax(timeout_ms, least_ms), PACE_MOST_MS);
}
