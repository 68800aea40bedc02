/* MSP framing, versions 2 and 1. Does no I/O, so the input may be split anywhere. */
#pragma once

#include "libcommon/base/base.h"
#include "libcommon/base/cursor.h"

enum {
	MSP_MAX_PAYLOAD = 4112, /* iNAV's largest reply, a page of flash */
	MSP_OVERHEAD = 9,	/* at most, around a payload */
	MSP_MAX_FRAME = MSP_MAX_PAYLOAD + MSP_OVERHEAD,
	MSP_MAX_CANDIDATES = 8,
};

enum msp_direction { MSP_REQUEST = '<', MSP_REPLY = '>', MSP_ERROR = '!' };

struct msp_frame {
	enum msp_direction direction;
	bool v1;
	uint8_t flag; /* version 2 only */
	uint16_t function;
	const uint8_t *payload;
	size_t length;
};

/* Returns the size, or 0 if the frame does not fit in `capacity` or in its version. */
size_t msp_encode(const struct msp_frame *frame, uint8_t *out, size_t capacity);

/* Every '$' may start a frame, even inside another, and the first to end with a good checksum
 * wins. So a false or truncated header neither hides nor delays the frames behind it. A zeroed
 * decoder is ready. */
struct msp_decoder {
	uint64_t bytes, frames, bad_checksums;

	struct msp_candidate {
		size_t start, size; /* size is 0 until the header is whole */
	} candidates[MSP_MAX_CANDIDATES];
	size_t candidate_count, length;
	uint8_t buffer[2 * MSP_MAX_FRAME];
};

/* Consumes input up to the end of the next frame; false once the input is used up. The payload is
 * borrowed until the next call.
 *
 *	struct reader input = reader_of(bytes, length);
 *	while (msp_decode(decoder, &input, &frame))
 */
bool msp_decode(struct msp_decoder *decoder, struct reader *input, struct msp_frame *out);

/* Forgets partial frames and keeps the counts. */
void msp_decoder_reset(struct msp_decoder *decoder);

/* The checksum of the bytes after the direction. */
uint8_t msp_checksum(bool v1, const uint8_t *bytes, size_t length);
