/* Follows one sender's sequence numbers, to count lost frames and to notice a second sender with
 * the same ids on the same radio. Loss, reordering, duplicates and a reboot are not that. */
#pragma once

#include "broker/mavlink/codec/frame.h"

enum { SEQUENCE_WINDOW = 32 };

/* Zeroed, it has heard nothing. */
struct sequence {
	uint64_t lost;

	uint8_t newest;
	uint32_t seen; /* bit n stands for the number n before the newest */
	uint16_t crcs[SEQUENCE_WINDOW];
	bool advanced;
	int64_t heard_ms, counting_ms;
	int count, rate;	 /* frames in this second, and in a second before it */
	int64_t conflicts_ms[2]; /* the latest first */
};

/* Returns whether the frame shows that there are two senders. */
bool sequence_hear(struct sequence *sequence, const struct mav_frame *frame, int64_t now_ms);
