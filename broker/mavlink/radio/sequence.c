#include "broker/mavlink/radio/sequence.h"

#include "libcommon/vehicle/telemetry.h"

enum { CONFLICTS_WITHIN_MS = 5000 };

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

bool sequence_hear(struct sequence *sequence, const struct mav_frame *frame, int64_t now_ms)
{
	const uint8_t *end = frame->payload + frame->payload_length;
	uint16_t crc = (uint16_t)(end[0] | end[1] << 8);
	uint16_t *kept_crc = &sequence->crcs[frame->seq % SEQUENCE_WINDOW];
	uint8_t ahead = frame->seq - sequence->newest, behind = sequence->newest - frame->seq;
	bool is_doubled = false;

	if (sequence->seen && behind < SEQUENCE_WINDOW) {
		if (sequence->seen >> behind & 1)
			return crc != *kept_crc && note_conflict(sequence, now_ms);
		sequence->lost -= sequence->lost > 0;
		sequence->seen |= 1U << behind;
		*kept_crc = crc;
		return false;
	}
	if (sequence->seen && ahead < 128) {
		sequence->lost += ahead - 1U;
		sequence->advanced = true;
	} else if (sequence->seen) {
		is_doubled = note_conflict(sequence, now_ms);
	}
	sequence->seen = ahead < SEQUENCE_WINDOW ? sequence->seen << ahead | 1 : 1;
	sequence->newest = frame->seq;
	*kept_crc = crc;
	return is_doubled;
}
