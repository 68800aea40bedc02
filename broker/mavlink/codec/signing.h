/* MAVLink 2's signatures. A stamp counts 10 microseconds from 2015, and only ever rises. */
#pragma once

#include "broker/mavlink/codec/frame.h"

enum { MAV_KEY_LENGTH = 32, MAV_MAX_STREAMS = 16 };

struct mav_key {
	uint8_t bytes[MAV_KEY_LENGTH];
};

/* The file holds 64 hexadecimal digits, or a passphrase, whose SHA-256 is the key as in Mission
 * Planner and MAVProxy. */
bool mav_key_load(const char *path, struct mav_key *key, struct error *error);

uint64_t mav_stamp_at(int64_t wall_ms);

struct mav_signer {
	struct mav_key key;
	uint8_t link_id;
	uint64_t stamp; /* the latest that was used, heard or read from the clock */
};

/* Call with the clock's stamp before signing. An earlier one changes nothing. */
void mav_signer_advance(struct mav_signer *signer, uint64_t stamp);

/* Signs a version 2 frame of a known id in place, also one that another has signed, and returns its
 * new length. Any other frame stays as it is. */
size_t mav_sign(struct mav_signer *signer, uint8_t frame[MAV_FRAME_MAX], size_t length);

/* The latest stamp of each sender and link. Zeroed, it has heard none. */
struct mav_streams {
	size_t count;
	struct mav_stream {
		uint8_t sysid, compid, link_id;
		uint64_t stamp;
	} list[MAV_MAX_STREAMS];
};

enum mav_signature { MAV_SIGNATURE_GOOD, MAV_UNSIGNED, MAV_WRONG_KEY, MAV_REPLAYED };

/* A good frame advances the signer. A new stream's stamp may be no earlier than `oldest`. */
enum mav_signature mav_verify(struct mav_signer *signer, struct mav_streams *streams,
			      const struct mav_frame *frame, uint64_t oldest);
