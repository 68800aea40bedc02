#include "libcommon/transport/udp.h"

#include "libcommon/base/clock.h"

#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { DATAGRAMS_PER_TURN = 32, DATAGRAM_SIZE = 4096, RECEIVE_BUFFER_BYTES = 2 << 20 };
enum { BUSY_NS = 300000 };

struct udp {
	struct transport transport;
	char interface[INTERFACE_NAME_SIZE];
	struct address local;
	struct address bound; /* as the last socket was */
	bool may_move;	      /* to another local port */
	uint16_t sought_port; /* of a bridge that is to be found on the interface, or 0 */

	uint8_t sent[256]; /* a broadcast comes back to its sender */
	size_t sent_length;
	int64_t busy_until_ns;
};

static struct udp *udp_of(struct transport *transport)
{
	return CONTAINER_OF(transport, struct udp, transport);
}

/* Traffic */

static bool is_own_echo(const struct udp *udp, const uint8_t *bytes, size_t length)
{
	return length == udp->sent_length && memcmp(bytes, udp->sent, length) == 0;
}

/* Looking for a second datagram would delay a lone one, so only a busy socket is read in batches.
 */
static void udp_receive(struct transport *transport)
{
	struct udp *udp = udp_of(transport);
	int wanted = clock_now_ns() < udp->busy_until_ns ? DATAGRAMS_PER_TURN : 1;
	uint8_t bytes[DATAGRAMS_PER_TURN][DATAGRAM_SIZE];
	struct address from[DATAGRAMS_PER_TURN];
	struct iovec parts[DATAGRAMS_PER_TURN];
	struct mmsghdr datagrams[DATAGRAMS_PER_TURN];

	for (int i = 0; i < wanted; i++) {
		parts[i] = (struct iovec){ bytes[i], sizeof(bytes[i]) };
		datagrams[i].msg_hdr = (struct msghdr){ .msg_name = &from[i].storage,
							.msg_namelen = sizeof(from[i].storage),
							.msg_iov = &parts[i],
							.msg_iovlen = 1 };
	}

	int count = recvmmsg(transport->fd, datagrams, wanted, 0, NULL);

	for (int i = 0; i < count; i++) {
		size_t length = datagrams[i].msg_len;

		from[i].length = datagrams[i].msg_hdr.msg_namelen;
		transport->has_more = i + 1 < count;
		if (length > 0 && !is_own_echo(udp, bytes[i], length))
			transport_deliver(transport, &from[i], bytes[i], length);
	}
	udp->busy_until_ns = clock_now_ns() + BUSY_NS;
}

static void udp_send(struct transport *transport, const struct address *to, const uint8_t *bytes,
		     size_t length)
{
	struct udp *udp = udp_of(transport);
	char text[ADDRESS_TEXT_SIZE];

	udp->sent_length = MIN(length, sizeof(udp->sent));
	memcpy(udp->sent, bytes, udp->sent_length);
	if (sendto(transport->fd, bytes, length, 0, &to->any, to->length) >= 0)
		return;

	const char *cause = strerror(errno);

	connection_note(&transport->connection, LOG_LEVEL_WARNING, clock_now_ms(),
			"cannot send to %s: %s", address_format(to, text), cause);
}

/* Opening */

static in_port_t *port_of(struct address *address)
{
	return address->any.sa_family == AF_INET6
		       ? &((struct sockaddr_in6 *)&address->storage)->sin6_port
		       : &((struct sockaddr_in *)&address->storage)->sin_port;
}

static bool bind_to(int fd, const struct address *address)
{
	return address->length && bind(fd, &address->any, address->length) == 0;
}

static bool bind_local(struct udp *udp, int fd, struct error *error)
{
	struct address any_port = udp->local;
	bool is_fixed = *port_of(&udp->local) != 0;
	char text[ADDRESS_TEXT_SIZE];

	*port_of(&any_port) = 0;
	if (is_fixed && bind_to(fd, &udp->local))
		return true;
	if (is_fixed) {
		const char *cause = strerror(errno);

		error_set(error, "cannot listen on %s: %s", address_format(&udp->local, text),
			  cause);
		if (!udp->may_move)
			return false;
		connection_note(&udp->transport.connection, LOG_LEVEL_WARNING, clock_now_ms(),
				"%s; using a free port, which some bridges do not answer",
				error->text);
	}
	return bind_to(fd, &udp->bound) || bind_to(fd, &any_port) ||
	       FAIL(error, "cannot listen on %s: %m", address_format(&any_port, text));
}

static void describe(struct udp *udp, const struct address *local)
{
	char text[ADDRESS_TEXT_SIZE];

	TEXT_SET(udp->transport.description, "UDP%s%s on %s", *udp->interface ? " through " : "",
		 udp->interface, address_format(local, text));
}

static int udp_open(struct transport *transport, struct error *error)
{
	static const int on = 1;
	struct udp *udp = udp_of(transport);
	int fd = interface_socket(udp->interface, udp->local.any.sa_family, SOCK_DGRAM, error);
	char text[ADDRESS_TEXT_SIZE];

	if (fd < 0)
		return -1;
	if (!bind_local(udp, fd, error)) {
		close(fd);
		return -1;
	}
	setsockopt(fd, SOL_SOCKET, SO_BROADCAST, &on, sizeof(on));
	setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &(int){ RECEIVE_BUFFER_BYTES }, sizeof(int));
	udp->bound = address_of_socket(fd);
	describe(udp, &udp->bound);
	if (udp->sought_port) {
		transport->named_peer = interface_first_peer(udp->interface, udp->sought_port);
		connection_note(&transport->connection, LOG_LEVEL_INFO, clock_now_ms(),
				"%s is ready; calling %s", udp->interface,
				address_format(&transport->named_peer, text));
	}
	return fd;
}

static bool udp_is_present(struct transport *transport)
{
	return interface_is_ready(udp_of(transport)->interface);
}

/* The same port number as the peer's, because bridges send there. For a peer on loopback it listens
 * on loopback only, and leaves the number to the peer if both have the same address. */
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

struct transport *udp_new(const struct endpoint *remote, const struct endpoint *local,
			  const char *interface, struct error *error)
{
	static const struct transport_methods methods = {
		.open = udp_open,
		.receive = udp_receive,
		.send = udp_send,
		.is_present = udp_is_present,
	};
	struct address first = { 0 };
	struct address address;

	if (*remote->host && !endpoint_resolve(remote, "", &first, error))
		return NULL;

	struct endpoint wanted = local ? *local : default_local(&first, remote->port);

	if (!endpoint_resolve(&wanted, first.any.sa_family == AF_INET6 ? "::" : "0.0.0.0", &address,
			      error))
		return NULL;

	struct udp *udp = NEW(struct udp);

	udp->transport.methods = &methods;
	udp->transport.named_peer = first;
	udp->transport.has_many_peers = true;
	udp->local = address;
	udp->sought_port = interface && !first.length ? remote->port : 0;

	/* A port that only listens must keep its number, or no peer would find it. */
	udp->may_move = !local && (first.length || interface);
	TEXT_SET(udp->interface, "%s", interface ? interface : "");
	describe(udp, &address);
	return &udp->transport;
}
