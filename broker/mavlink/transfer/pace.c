#include "broker/mavlink/transfer/pace.h"

#include <math.h>

enum { FIRST_WAIT_MS = 500, MARGIN_MS = 25, LONGEST_WAIT_MS = 2000, QUICK_TRIES = 3 };

void mav_pace_measure(struct mav_pace *pace, int64_t round_trip_ms)
{
	double sample = fmax((double)round_trip_ms, 1);

	if (pace->round_trip_ms == 0) {
		*pace = (struct mav_pace){ sample, sample / 2 };
		return;
	}
	pace->spread_ms += (fabs(sample - pace->round_trip_ms) - pace->spread_ms) / 4;
	pace->round_trip_ms += (sample - pace->round_trip_ms) / 8;
}

int64_t mav_pace_wait_ms(const struct mav_pace *pace, const struct mav_out *out, int tries)
{
	double usual = pace->round_trip_ms > 0 ? pace->round_trip_ms + 4 * pace->spread_ms
		       : out->round_trip_ms    ? 2 * (double)out->round_trip_ms + 100
					       : FIRST_WAIT_MS;

	/* A radio may have become slower, and then no answer is ever measured. */
	usual = fmax(usual, (double)out->round_trip_ms) + MARGIN_MS;

	/* A few losses in a row are chance. More are a full radio, which repeats would clog. */
	return llround(
		fmin(usual * exp2(fmax(tries - QUICK_TRIES, 0)), fmax(LONGEST_WAIT_MS, usual)));
}
