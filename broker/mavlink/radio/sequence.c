#include "broker/mavlink/radio/sequence.h"

#include "libcommon/vehicle/telemetry.h"

#include <sys/param.h>

enum { CONFLICTS_WITHIN_MS = 5000, PLAUSIBLE_LOSS = 100, RATE_MARGIN = 4 };

/* A reboot makes conflicts too, but not with progress between them. */
static bool note_conflict(struct sequence *sequence, int64_t now_ms)
{
	if (!sequence->advanced)
		return false;

	bool is_third = reported_within(sequence->conflicts_ms[1], now_ms, CONFLICTS_WITHIN_MS);

	sequence->advanced = false;
	sequence->conflicts_ms[1] = sequence->conflicts_ms[0];
	sequence->conflicts_ms[0] = now_ms;
	return is_third;
}

/* Whether it could have sent that many unheard frames since the last that was heard. */
static bool could_have_lost(const struct sequence *sequence, unsigned int count, int64_t now_ms)
{
	int64_t rate = MAX(MAX(sequence->rate, sequence->count), 1);

	return count < PLAUSIBLE_LOSS ||
	       (now_ms - sequence->heard_ms) * rate * RATE_MARGIN >= 1000 * (int64_t)count;
}

static void measure_rate(struct sequence *sequence, int64_t now_ms)
{
	if (now_ms - sequence->counting_ms >= 1000) {
		sequence->rate = MAX(sequence->count, sequence->rate / 2);
		sequence->count = 0;
		sequence->counting_ms = now_ms;
	}
	sequence->count++;
	sequence->heard_ms = now_ms;
}

bool sequence_hear(struct sequence *sequence, const struct mav_frame *frame, int64_t now_ms)
{
	const uint8_t *end = frame->payload + frame->payload_length;
	uint16_t crc = (uint16_t)(end[0] | end[1] << 8);
	uint16_t *kept_crc = &sequence->crcs[frame->seq % SEQUENCE_WINDOW];
	uint8_t ahead = frame->seq - sequence->newest, behind = sequence->newest - frame->seq;
	bool follows = could_have_lost(sequence, ahead ?: 256, now_ms), is_doubled = false;

	measure_rate(sequence, now_ms);
	if (sequence->seen && !follows && behind < SEQUENCE_WINDOW) {
		if (sequence->seen >> behind & 1)
			return crc != *kept_crc && note_conflict(sequence, now_ms);
		sequence->lost -= sequence->lost > 0;
		sequence->seen |= 1U << behind;
		*kept_crc = crc;
		return false;
	}
	if (sequence->seen && follows) {
		sequence->lost += (uint8_t)(ahead - 1);
		sequence->advanced = true;
	} else if (sequence->seen) {
		is_doubled = note_conflict(sequence, now_ms);
	}
	sequence->seen = ahead && ahead < SEQUENCE_WINDOW ? sequence->seen << ahead | 1 : 1;
	sequence->newest = frame->seq;
	*kept_crc = crc;
	return is_doubled;
}
