#include "broker/mavlink/codec/frame.h"

#include <assert.h>
#include <string.h>

enum { HEADER_V1 = 6, HEADER_V2 = 10, CRC_LENGTH = 2, FLAG_SIGNED = 0x01 };

/* CRC-16/MCRF4XX. */
static uint16_t crc_add(uint16_t crc, uint8_t byte)
{
	uint8_t mixed = byte ^ (uint8_t)crc;

	mixed ^= (uint8_t)(mixed << 4);
	return (uint16_t)(crc >> 8 ^ mixed << 8 ^ mixed << 3 ^ mixed >> 4);
}

/* `end` is where the CRC goes. */
static uint16_t crc_of(const uint8_t *frame, size_t end, const struct mav_type *type)
{
	uint16_t crc = 0xFFFF;

	for (size_t i = 1; i < end; i++)
		crc = crc_add(crc, frame[i]);
	return crc_add(crc, type->crc_extra);
}

static size_t header_length(const uint8_t *frame)
{
	return frame[0] == MAV_START_V2 ? HEADER_V2 : HEADER_V1;
}

void mav_write_crc(uint8_t *frame, const struct mav_type *type)
{
	size_t end = header_length(frame) + frame[1];
	uint16_t crc = crc_of(frame, end, type);

	frame[end] = (uint8_t)crc;
	frame[end + 1] = crc >> 8;
}

/* Refusing at the header keeps a start byte in noise from holding up the frames behind it. */
static bool read_header(const uint8_t *bytes, struct mav_frame *frame)
{
	bool is_v2 = bytes[0] == MAV_START_V2;
	const uint8_t *sender = bytes + (is_v2 ? 4 : 2);

	*frame = (struct mav_frame){
		.bytes = bytes,
		.payload = bytes + header_length(bytes),
		.payload_length = bytes[1],
		.version = is_v2 ? 2 : 1,
		.seq = sender[0],
		.sysid = sender[1],
		.compid = sender[2],
		.id = is_v2 ? (uint32_t)(bytes[7] | bytes[8] << 8 | bytes[9] << 16) : bytes[5],
		.is_signed = is_v2 && bytes[2] & FLAG_SIGNED,
	};
	frame->length = (uint16_t)(header_length(bytes) + bytes[1] + CRC_LENGTH +
				   (frame->is_signed ? MAV_SIGNATURE_LENGTH : 0));
	frame->type = mav_type_of(frame->id);
	if (is_v2)
		return !(bytes[2] & ~FLAG_SIGNED) && (frame->type || frame->id <= UINT16_MAX);
	return frame->type && bytes[1] >= frame->type->base_length &&
	       bytes[1] <= frame->type->length;
}

enum mav_parse_result mav_parse(const uint8_t *bytes, size_t length, struct mav_frame *frame)
{
	if (length > 0 && bytes[0] != MAV_START_V2 && bytes[0] != MAV_START_V1)
		return MAV_NOT_A_FRAME;
	if (length == 0 || length < header_length(bytes))
		return MAV_INCOMPLETE;
	if (!read_header(bytes, frame))
		return MAV_NOT_A_FRAME;
	if (length < frame->length)
		return MAV_INCOMPLETE;

	size_t end = header_length(bytes) + frame->payload_length;

	if (frame->type && crc_of(bytes, end, frame->type) != (bytes[end] | bytes[end + 1] << 8))
		return MAV_BAD_CRC;
	return MAV_PARSED;
}

void mav_unpack(const struct mav_frame *frame, struct mav_message *message)
{
	message->id = frame->id;
	memcpy(message->payload, frame->payload, frame->payload_length);
	memset(message->payload + frame->payload_length, 0,
	       MAV_PAYLOAD_MAX - frame->payload_length);
}

static uint8_t byte_at(const struct mav_frame *frame, int at)
{
	return at >= 0 && at < frame->payload_length ? frame->payload[at] : 0;
}

struct mav_target mav_target_of(const struct mav_frame *frame)
{
	if (!frame->type)
		return (struct mav_target){ 0 };
	return (struct mav_target){ byte_at(frame, frame->type->target_system_at),
				    byte_at(frame, frame->type->target_component_at) };
}

void mav_set_target(struct mav_message *message, struct mav_target target)
{
	const struct mav_type *type = mav_type_of(message->id);

	if (type && type->target_system_at >= 0)
		message->payload[type->target_system_at] = target.sysid;
	if (type && type->target_component_at >= 0)
		message->payload[type->target_component_at] = target.compid;
}

size_t mav_encode(struct mav_sender *sender, const struct mav_message *message,
		  uint8_t out[MAV_FRAME_MAX])
{
	const struct mav_type *type = mav_type_of(message->id);

	assert(type);

	bool is_v2 = !sender->speaks_v1 || message->id > UINT8_MAX;
	uint8_t length = is_v2 ? type->length : type->base_length;
	uint8_t *at = out;

	while (is_v2 && length > 1 && message->payload[length - 1] == 0)
		length--;
	*at++ = is_v2 ? MAV_START_V2 : MAV_START_V1;
	*at++ = length;
	if (is_v2) {
		*at++ = 0;
		*at++ = 0;
	}
	*at++ = sender->seq++;
	*at++ = sender->sysid;
	*at++ = sender->compid;
	*at++ = (uint8_t)message->id;
	if (is_v2) {
		*at++ = (uint8_t)(message->id >> 8);
		*at++ = 0;
	}
	memcpy(at, message->payload, length);
	mav_write_crc(out, type);
	return (size_t)(at - out) + length + CRC_LENGTH;
}
