/* How long to wait for an answer before asking again, learnt from the answers so far. */
#pragma once

#include "broker/mavlink/out.h"

/* All zeros knows nothing yet. */
struct mav_pace {
	double round_trip_ms, spread_ms;
};

/* Only for a question that was asked once, since it is not known which repeat was answered. */
void mav_pace_measure(struct mav_pace *pace, int64_t round_trip_ms);

/* The wait after a question's `tries`th sending. */
int64_t mav_pace_wait_ms(const struct mav_pace *pace, const struct mav_out *out, int tries);
