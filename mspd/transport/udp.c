#include "mspd/transport/udp.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { PEER_LIFE_MS = 3000, DATAGRAMS_PER_TURN = 32, DATAGRAM_SIZE = 4096 };

struct udp {
	struct transport transport;
	int fd;
	struct event *readable;
	struct address first;  /* the one that the user named */
	struct address peer;   /* the last to send a valid frame */
	struct address sender; /* the last whose bytes were passed on */
	int64_t peer_until_ms;
	int logged_errno;
};

static void receive(struct udp *udp, const struct address *from, const uint8_t *bytes,
		    size_t length)
{
	const struct transport_events *events = &udp->transport.events;
	int64_t now_ms = clock_now_ms();
	bool from_peer = address_equal(from, &udp->peer);
	char text[ADDRESS_TEXT_SIZE];

	if (!from_peer && now_ms < udp->peer_until_ms)
		return;
	if (!address_equal(from, &udp->sender))
		events->on_restart(events->context);
	udp->sender = *from;
	if (!events->on_bytes(events->context, bytes, length))
		return;
	if (!from_peer)
		log_info("the aircraft answers from %s", address_format(from, text));
	udp->peer = *from;
	udp->peer_until_ms = now_ms + PEER_LIFE_MS;
	udp->logged_errno = 0;
}

static void on_readable(evutil_socket_t fd, UNUSED short what, void *context)
{
	for (int i = 0; i < DATAGRAMS_PER_TURN; i++) {
		uint8_t bytes[DATAGRAM_SIZE];
		struct address from = { .length = sizeof(from.storage) };
		ssize_t length = recvfrom(fd, bytes, sizeof(bytes), 0, &from.any, &from.length);

		if (length < 0)
			return;
		receive(context, &from, bytes, length);
	}
}

static void send_to(struct udp *udp, const struct address *to, const uint8_t *bytes, size_t length)
{
	char text[ADDRESS_TEXT_SIZE];

	if (!to->length || sendto(udp->fd, bytes, length, 0, &to->any, to->length) >= 0 ||
	    errno == udp->logged_errno)
		return;
	udp->logged_errno = errno;
	log_warning("cannot send to %s: %s", address_format(to, text), strerror(udp->logged_errno));
}

static void udp_send(struct transport *transport, const uint8_t *bytes, size_t length)
{
	struct udp *udp = CONTAINER_OF(transport, struct udp, transport);

	send_to(udp, &udp->peer, bytes, length);
	if (clock_now_ms() >= udp->peer_until_ms && !address_equal(&udp->first, &udp->peer))
		send_to(udp, &udp->first, bytes, length);
}

static void udp_close(struct transport *transport)
{
	struct udp *udp = CONTAINER_OF(transport, struct udp, transport);

	event_free(udp->readable);
	close(udp->fd);
	free(udp);
}

static int bind_to(const struct endpoint *local, const char *empty_host, struct error *error)
{
	struct address address;

	if (!endpoint_resolve(local, empty_host, &address, error))
		return -1;
	return address_listen(&address, SOCK_DGRAM, error);
}

static const char *any_host(const struct address *first)
{
	return first->any.sa_family == AF_INET6 ? "::" : "0.0.0.0";
}

/* The port that we talk to. A simulator on this machine needs that port itself, and gives no cause
 * to listen beyond loopback. */
static struct endpoint default_local(const struct address *first, uint16_t port)
{
	const struct sockaddr_in *v4 = (const struct sockaddr_in *)&first->storage;
	const struct sockaddr_in6 *v6 = (const struct sockaddr_in6 *)&first->storage;
	uint32_t host = first->any.sa_family == AF_INET ? ntohl(v4->sin_addr.s_addr) : 0;

	if (first->any.sa_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&v6->sin6_addr))
		return (struct endpoint){ "::1", 0 };
	if (host >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET)
		return (struct endpoint){ "127.0.0.1", host == INADDR_LOOPBACK ? 0 : port };
	return (struct endpoint){ "", port };
}

static int bind_default(const struct address *first, uint16_t port, struct error *error)
{
	struct endpoint local = default_local(first, port);
	int fd = bind_to(&local, any_host(first), error);

	/* Without a host to call, nobody would ever find another port. */
	if (fd >= 0 || !first->length)
		return fd;
	log_warning("%s; using a free port, which some bridges do not answer", error->text);
	local.port = 0;
	return bind_to(&local, any_host(first), error);
}

struct transport *udp_open(struct event_base *base, const struct endpoint *remote,
			   const struct endpoint *local, const struct transport_events *events,
			   struct error *error)
{
	static const struct transport_methods methods = { udp_send, udp_close };
	static const int on = 1;
	struct address first = { 0 };

	if (*remote->host && !endpoint_resolve(remote, "", &first, error))
		return NULL;

	int fd = local ? bind_to(local, any_host(&first), error)
		       : bind_default(&first, remote->port, error);

	if (fd < 0)
		return NULL;
	setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &on, sizeof(on));

	struct udp *udp = NEW(struct udp);
	struct address bound = address_of_socket(fd);
	char text[ADDRESS_TEXT_SIZE];

	*udp = (struct udp){ .transport = { &methods, *events }, .fd = fd, .first = first };
	TEXT_SET(udp->transport.description, "UDP on %s", address_format(&bound, text));
	udp->readable = must(event_new(base, fd, EV_READ | EV_PERSIST, on_readable, udp));
	event_add(udp->readable, NULL);
	return &udp->transport;
}
