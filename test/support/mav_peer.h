/* A bare MAVLink speaker on a UDP socket or another descriptor. It stands for a vehicle or for a
 * ground station, and keeps all that it hears. */
#pragma once

#include "broker/mavlink/codec/signing.h"
#include "libcommon/net/address.h"

struct mav_heard {
	struct mav_message message;
	uint8_t sysid, compid;
	bool is_signed;
};

struct mav_peer {
	int fd;
	struct address to; /* if empty on a socket, whoever sends first */
	bool is_stream;
	struct mav_sender sender;
	struct mav_signer *signer; /* may be NULL */
	struct mav_decoder decoder;
	struct mav_heard *heard;
	size_t count;

	/* As an ArduCopter. It answers requests for rates and for its version unless it is deaf. */
	bool is_vehicle, is_silent, is_deaf, is_armed;
	uint64_t serial;
	int32_t lat;
	int64_t started_ms, report_due_ms;
};

/* `to` is HOST:PORT, or NULL. The serial number is the system id until it is changed. */
struct mav_peer *mav_peer_vehicle(const char *to, uint8_t sysid);
struct mav_peer *mav_peer_station(uint8_t compid);
void mav_peer_close(struct mav_peer *peer);

void mav_peer_send(struct mav_peer *peer, const struct mav_message *message);
void mav_peer_send_bytes(const struct mav_peer *peer, const void *bytes, size_t length);

/* Reads what has come. A vehicle also reports, ten times a second. */
void mav_peer_step(struct mav_peer *peer);

/* How many it has heard with this id, and the last of them or NULL. */
size_t mav_peer_count(const struct mav_peer *peer, uint32_t id);
const struct mav_heard *mav_peer_last(const struct mav_peer *peer, uint32_t id);

size_t mav_peer_count_commands(const struct mav_peer *peer, uint16_t command);
