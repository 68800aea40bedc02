#include "libcommon/link/peer.h"

enum { PEER_LIFE_MS = 3000, STRANGER_IGNORED_MS = 6000 };

bool udp_peer_admits(const struct udp_peer *peer, const struct address *from, int64_t now_ms)
{
	return (now_ms >= peer->current_until_ms || address_equal(from, &peer->current)) &&
	       (now_ms >= peer->stranger_until_ms || !address_equal(from, &peer->stranger));
}

bool udp_peer_learn(struct udp_peer *peer, int64_t now_ms)
{
	/* The frame itself may have shown the sender to be a stranger. */
	if (!udp_peer_admits(peer, &peer->sender, now_ms))
		return false;

	bool is_new = !address_equal(&peer->sender, &peer->current);

	peer->current = peer->sender;
	peer->current_until_ms = now_ms + PEER_LIFE_MS;
	return is_new;
}

void udp_peer_identified(struct udp_peer *peer, bool is_ours, int64_t now_ms)
{
	if (is_ours) {
		peer->ours = peer->sender;
		return;
	}
	peer->stranger = peer->sender;
	peer->stranger_until_ms = now_ms + STRANGER_IGNORED_MS;
	peer->current = peer->ours;
	peer->current_until_ms = 0;
}
