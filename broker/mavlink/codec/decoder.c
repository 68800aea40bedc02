/* Frames are found where they lie. Only the unfinished end of the input is copied and kept. */
#include "broker/mavlink/codec/frame.h"

#include <string.h>

struct scan {
	struct mav_decoder *decoder;
	mav_on_frame *on_frame;
	void *context;
	size_t checked;
};

static bool is_start(uint8_t byte)
{
	return byte == MAV_START_V2 || byte == MAV_START_V1;
}

/* The length of a frame with no CRC to check may be noise. So it must end where another frame
 * begins, and must not cover the start of a good one. */
static enum mav_parse_result judge_unknown(const struct mav_frame *frame, size_t available,
					   bool ends_datagram)
{
	if (available == frame->length && !ends_datagram)
		return MAV_INCOMPLETE;
	if (available > frame->length && !is_start(frame->bytes[frame->length]))
		return MAV_NOT_A_FRAME;
	for (size_t i = 1; i < frame->length; i++) {
		struct mav_frame inner;

		if (!is_start(frame->bytes[i]))
			continue;

		enum mav_parse_result result = mav_parse(frame->bytes + i, available - i, &inner);

		if (result == MAV_PARSED && inner.type)
			return MAV_NOT_A_FRAME;
		if (result == MAV_INCOMPLETE && !ends_datagram)
			return MAV_INCOMPLETE;
	}
	return MAV_PARSED;
}

/* Returns how many bytes it has finished with. What is left is shorter than two frames. */
static size_t scan_bytes(struct scan *scan, const uint8_t *bytes, size_t length, bool ends_datagram)
{
	struct mav_decoder *decoder = scan->decoder;
	size_t at = 0;

	while (at < length) {
		struct mav_frame frame;
		enum mav_parse_result result = mav_parse(bytes + at, length - at, &frame);

		if (result == MAV_PARSED && !frame.type)
			result = judge_unknown(&frame, length - at, ends_datagram);
		if (result == MAV_INCOMPLETE)
			break;
		if (result != MAV_PARSED) {
			decoder->bad_crcs += result == MAV_BAD_CRC;
			decoder->noise_bytes++;
			at++;
			continue;
		}
		decoder->frames++;
		decoder->unknown_frames += !frame.type;
		scan->checked += frame.type != NULL;
		scan->on_frame(scan->context, &frame);
		at += frame.length;
	}
	return at;
}

static size_t decode(struct scan scan, const uint8_t *bytes, size_t length, bool is_datagram)
{
	struct mav_decoder *decoder = scan.decoder;

	while (decoder->held > 0 && length > 0) {
		size_t room = sizeof(decoder->buffer) - decoder->held;
		size_t taken = length < room ? length : room;

		memcpy(decoder->buffer + decoder->held, bytes, taken);
		decoder->held += taken;
		bytes += taken;
		length -= taken;

		size_t used =
			scan_bytes(&scan, decoder->buffer, decoder->held, is_datagram && !length);

		decoder->held -= used;
		memmove(decoder->buffer, decoder->buffer + used, decoder->held);
	}
	if (length > 0) {
		size_t used = scan_bytes(&scan, bytes, length, is_datagram);

		decoder->held = length - used;
		memcpy(decoder->buffer, bytes + used, decoder->held);
	}
	return scan.checked;
}

size_t mav_decode_stream(struct mav_decoder *decoder, const uint8_t *bytes, size_t length,
			 mav_on_frame *on_frame, void *context)
{
	return decode((struct scan){ decoder, on_frame, context, 0 }, bytes, length, false);
}

size_t mav_decode_datagram(struct mav_decoder *decoder, const uint8_t *bytes, size_t length,
			   mav_on_frame *on_frame, void *context)
{
	return decode((struct scan){ decoder, on_frame, context, 0 }, bytes, length, true);
}
