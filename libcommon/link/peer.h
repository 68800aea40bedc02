/* Which UDP address is a vehicle's. Radio bridges answer from any address, so the peer is whoever
 * sends valid frames, until it has been silent for 3 s. It knows no socket and no clock. */
#pragma once

#include "libcommon/net/address.h"

/* A zeroed one has heard nobody. */
struct udp_peer {
	struct address current;	 /* the last to send a valid frame; where to send */
	struct address ours;	 /* the last that proved to be our vehicle */
	struct address stranger; /* the last that proved not to be */
	struct address sender;	 /* the last whose bytes went to the driver */
	int64_t current_until_ms, stranger_until_ms;
};

/* Whether bytes from this address may go to the driver. */
bool udp_peer_admits(const struct udp_peer *peer, const struct address *from, int64_t now_ms);

/* The sender's bytes completed a valid frame. Returns whether that makes it a new peer. */
bool udp_peer_learn(struct udp_peer *peer, int64_t now_ms);

/* The sender has been identified. One that is not our vehicle is ignored for a while. */
void udp_peer_identified(struct udp_peer *peer, bool is_ours, int64_t now_ms);
