/* A DroneEngage module on a socket, which receives the way the stock ones do: into one buffer, with
 * no check for gaps. */
#pragma once

#include "libcommon/net/address.h"
#include "test/support/test.h"

struct de_peer {
	int fd;
	struct address broker;
	char *message; /* the latest, terminated */
	size_t length;
	bool whole;
};

/* `broker` is ADDR:PORT, such as brokerd's `address`, or the path of its Unix socket. `own` is the
 * ADDR:PORT to bind; NULL takes any. */
struct de_peer *de_peer_open(const char *broker, const char *own);
void de_peer_close(struct de_peer *peer);

/* Opens, registers with the id as its key, and waits for the broker's ID. `types` is JSON. */
struct de_peer *de_peer_join(const char *broker, const char *id, const char *class_name,
			     const char *types);
void de_peer_introduce(struct de_peer *peer, const char *id, const char *class_name,
		       const char *types);

void de_peer_send_chunk(struct de_peer *peer, uint16_t number, const void *bytes, size_t length);

/* In chunks of 8192 bytes, with this pause between them. */
void de_peer_send_bytes(struct de_peer *peer, const void *bytes, size_t length, int pause_us);
void de_peer_send(struct de_peer *peer, const char *text);

/* The next message, or NULL if no datagram comes for that long. */
const char *de_peer_poll(struct de_peer *peer, int timeout_ms);

/* The same, failing the test if none comes. */
const char *de_peer_receive(struct de_peer *peer);
