/* MAVLink 1 and 2 frames: to and from messages, and out of a stream of bytes. */
#pragma once

#include "broker/mavlink/codec/messages.h"
#include "broker/mavlink/codec/types.h"
#include "libcommon/base/base.h"

enum {
	MAV_START_V1 = 0xFE,
	MAV_START_V2 = 0xFD,
	MAV_SIGNATURE_LENGTH = 13,
	MAV_FRAME_MAX = 12 + MAV_PAYLOAD_MAX + MAV_SIGNATURE_LENGTH,
};

/* A view of one whole frame, valid as long as the bytes that it was found in. */
struct mav_frame {
	const uint8_t *bytes, *payload;
	const struct mav_type
		*type; /* NULL if the id is unknown, so that it could not be checked */
	uint32_t id;
	uint16_t length;
	uint8_t payload_length, version, seq, sysid, compid;
	bool is_signed;
};

enum mav_parse_result { MAV_PARSED, MAV_INCOMPLETE, MAV_NOT_A_FRAME, MAV_BAD_CRC };

/* Reads the frame that these bytes begin with. */
enum mav_parse_result mav_parse(const uint8_t *bytes, size_t length, struct mav_frame *frame);

/* Whatever the sender left off reads as 0. */
void mav_unpack(const struct mav_frame *frame, struct mav_message *message);

/* Whom it is for; 0 is everyone. */
struct mav_target {
	uint8_t sysid, compid;
};
struct mav_target mav_target_of(const struct mav_frame *frame);

/* Does nothing to a message that has no target. */
void mav_set_target(struct mav_message *message, struct mav_target target);

struct mav_sender {
	uint8_t sysid, compid, seq;
	bool speaks_v1; /* so it leaves extensions off; an id above 255 still goes as version 2 */
};

/* Returns the frame's length. The message's id must be a known one. */
size_t mav_encode(struct mav_sender *sender, const struct mav_message *message,
		  uint8_t out[MAV_FRAME_MAX]);

/* For signing.c: writes the CRC of a version 2 frame whose header has changed. */
void mav_write_crc(uint8_t *frame, const struct mav_type *type);

/* A zeroed decoder is ready. Each stream, and so each UDP peer, needs its own. */
struct mav_decoder {
	uint64_t frames, unknown_frames, bad_crcs, noise_bytes;
	size_t held;
	uint8_t buffer[2 * MAV_FRAME_MAX + 2];
};

typedef void mav_on_frame(void *context, const struct mav_frame *frame);

/* Both call back for each frame that these bytes complete, and return how many of those had a CRC
 * that could be checked. Noise may delay a good frame, but never swallows it. A frame of an unknown
 * id counts only if another frame, or the end of the datagram, follows it. */
size_t mav_decode_stream(struct mav_decoder *decoder, const uint8_t *bytes, size_t length,
			 mav_on_frame *on_frame, void *context);
size_t mav_decode_datagram(struct mav_decoder *decoder, const uint8_t *bytes, size_t length,
			   mav_on_frame *on_frame, void *context);
