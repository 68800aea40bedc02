#include "broker/mavlink/rtk/rtcm.h"

#include <string.h>
#include <sys/param.h>

enum {
	PREAMBLE = 0xD3,
	HEADER_LENGTH = 3,
	CRC_LENGTH = 3,
	FRAGMENT_BYTES = 180,
	GROUP_BYTES = 4 * FRAGMENT_BYTES, /* under one sequence number */
};

/* CRC-24Q. Over a message with its CRC, it is 0. */
uint32_t rtcm_crc(const uint8_t *bytes, size_t length)
{
	uint32_t crc = 0;

	for (size_t i = 0; i < length; i++) {
		crc ^= (uint32_t)bytes[i] << 16;
		for (int bit = 0; bit < 8; bit++)
			crc = crc << 1 ^ (crc & 0x800000 ? 0x1864CFB : 0);
	}
	return crc;
}

/* Returns how many of the held bytes it has finished with. */
static size_t scan(struct rtcm_reader *reader, rtcm_on_message *on_message, void *context)
{
	size_t at = 0;

	while (reader->held - at >= HEADER_LENGTH) {
		const uint8_t *start = reader->buffer + at;
		bool has_header = start[0] == PREAMBLE && start[1] < 4;
		size_t length = HEADER_LENGTH + (size_t)(start[1] << 8 | start[2]) + CRC_LENGTH;

		if (has_header && reader->held - at < length)
			break;
		if (has_header && rtcm_crc(start, length) == 0) {
			reader->messages++;
			on_message(context, start, length);
			at += length;
		} else {
			reader->noise_bytes++;
			at++;
		}
	}
	return at;
}

size_t rtcm_read(struct rtcm_reader *reader, const uint8_t *bytes, size_t length,
		 rtcm_on_message *on_message, void *context)
{
	uint64_t before = reader->messages;

	while (length > 0) {
		size_t taken = MIN(length, sizeof(reader->buffer) - reader->held);

		memcpy(reader->buffer + reader->held, bytes, taken);
		reader->held += taken;
		bytes += taken;
		length -= taken;

		size_t used = scan(reader, on_message, context);

		reader->held -= used;
		memmove(reader->buffer, reader->buffer + used, reader->held);
	}
	return reader->messages - before;
}

/* A short fragment or the fourth ends a group, so one that ends otherwise gets an empty one. */
static size_t fragment_group(const uint8_t *bytes, size_t length, uint8_t sequence,
			     struct mav_message *out)
{
	bool is_fragmented = length > FRAGMENT_BYTES;
	size_t count = is_fragmented ? MIN(length / FRAGMENT_BYTES + 1, 4) : 1;

	for (size_t i = 0; i < count; i++) {
		struct mav_gps_rtcm_data *data = &out[i].gps_rtcm_data;

		out[i] = (struct mav_message){ .id = MAV_GPS_RTCM_DATA };
		data->flags = (uint8_t)(sequence << 3 | i << 1 | is_fragmented);
		data->len = (uint8_t)MIN(length - i * FRAGMENT_BYTES, FRAGMENT_BYTES);
		memcpy(data->data, bytes + i * FRAGMENT_BYTES, data->len);
	}
	return count;
}

/* The autopilot hands each group to the receiver as it is, so a long message may span two. */
size_t rtcm_fragment(const uint8_t *bytes, size_t length, uint8_t *sequence,
		     struct mav_message out[RTCM_MAX_FRAGMENTS])
{
	size_t count = 0;

	for (size_t at = 0; at < length; at += GROUP_BYTES)
		count += fragment_group(bytes + at, MIN(length - at, GROUP_BYTES), (*sequence)++,
					out + count);
	return count;
}
