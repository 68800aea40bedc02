#include "test/support/de_peer.h"

#include "libcommon/base/cursor.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/un.h>

enum { CHUNK = 8192, LAST = 0xffff, PATIENCE_MS = 20000 };

static struct address address_of(const char *text)
{
	struct address address = { .length = sizeof(struct sockaddr_un) };
	struct sockaddr_un *local = (struct sockaddr_un *)&address.storage;
	struct error error;

	if (*text == '/') {
		local->sun_family = AF_UNIX;
		TEXT_SET(local->sun_path, "%s", text);
	} else {
		ck_assert_msg(flag_listen(&(struct flag){ .target = &address }, text, &error), "%s",
			      error.text);
	}
	return address;
}

struct de_peer *de_peer_open(const char *broker, const char *own)
{
	struct de_peer *peer = NEW(struct de_peer);
	struct address bound =
		address_of(own
				   ?: *broker == '/' ? test_text("%s/m", test_folder())
						     : ":0");

	peer->broker = address_of(broker);
	peer->fd = socket(bound.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
	ck_assert(peer->fd >= 0 && bind(peer->fd, &bound.any, bound.length) == 0);
	return peer;
}

void de_peer_close(struct de_peer *peer)
{
	close(peer->fd);
	free(peer->message);
	free(peer);
}

void de_peer_introduce(struct de_peer *peer, const char *id, const char *class_name,
		       const char *types)
{
	de_peer_send(peer,
		     test_text("{\"ty\":\"uv\",\"mt\":9100,\"ms\":{\"a\":\"%s\",\"b\":\"%s\","
			       "\"c\":%s,\"d\":[],\"e\":\"%s\",\"v\":\"1\",\"u\":1,\"z\":true}}",
			       id, class_name, types, id));
}

struct de_peer *de_peer_join(const char *broker, const char *id, const char *class_name,
			     const char *types)
{
	struct de_peer *peer = de_peer_open(broker, NULL);

	de_peer_introduce(peer, id, class_name, types);
	ASSERT_CONTAINS(de_peer_receive(peer), "\"mt\":9100");
	return peer;
}

void de_peer_send_chunk(struct de_peer *peer, uint16_t number, const void *bytes, size_t length)
{
	uint8_t head[] = { number & 0xff, number >> 8 };
	struct iovec pieces[] = { { head, sizeof(head) }, { (void *)bytes, length } };
	const struct msghdr header = { .msg_name = &peer->broker.any,
				       .msg_namelen = peer->broker.length,
				       .msg_iov = pieces,
				       .msg_iovlen = 2 };

	if (sendmsg(peer->fd, &header, 0) < 0)
		ck_abort_msg("cannot send a chunk");
}

void de_peer_send_bytes(struct de_peer *peer, const void *bytes, size_t length, int pause_us)
{
	for (size_t at = 0; at < length; at += CHUNK) {
		if (at && pause_us)
			usleep(pause_us);
		de_peer_send_chunk(peer, length - at <= CHUNK ? LAST : at / CHUNK,
				   (const char *)bytes + at, MIN(length - at, CHUNK));
	}
}

void de_peer_send(struct de_peer *peer, const char *text)
{
	de_peer_send_bytes(peer, text, strlen(text), 0);
}

const char *de_peer_poll(struct de_peer *peer, int timeout_ms)
{
	uint8_t datagram[1 << 16];

	while (poll(&(struct pollfd){ .fd = peer->fd, .events = POLLIN }, 1, timeout_ms) > 0) {
		ssize_t length = recv(peer->fd, datagram, sizeof(datagram), 0);
		struct reader piece = reader_of(datagram, MAX(length, 0));
		uint64_t number = read_le(&piece, 2);

		if (number == 0 || peer->whole)
			peer->length = 0;
		peer->message = xreallocarray(peer->message,
					      roundup(peer->length + piece.left + 1, 1 << 18), 1);
		memcpy(peer->message + peer->length, piece.at, piece.left);
		peer->length += piece.left;
		peer->message[peer->length] = '\0';
		peer->whole = number == LAST;
		if (peer->whole)
			return peer->message;
	}
	return NULL;
}

const char *de_peer_receive(struct de_peer *peer)
{
	const char *message = de_peer_poll(peer, PATIENCE_MS);

	ck_assert_msg(message, "no message came from the broker");
	return message;
}
