#include "libcommon/transport/tcp.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <string.h>
#include <unistd.h>

/* The kernel would otherwise deliver a write minutes after its task has ended. */
enum { UNACKNOWLEDGED_MS = 3000 };

struct tcp {
	struct transport transport;
	char interface[INTERFACE_NAME_SIZE];
};

static struct tcp *tcp_of(struct transport *transport)
{
	return CONTAINER_OF(transport, struct tcp, transport);
}

/* A connection that fails later shows as an error on reading. */
static int tcp_open(struct transport *transport, struct error *error)
{
	static const int on = 1;
	static const int patience_ms = UNACKNOWLEDGED_MS;
	const struct tcp *tcp = tcp_of(transport);
	const struct address *remote = &transport->named_peer;
	int fd = interface_socket(tcp->interface, remote->any.sa_family, SOCK_STREAM, error);

	if (fd < 0)
		return -1;
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience_ms, sizeof(patience_ms));
	if (connect(fd, &remote->any, remote->length) == 0 || errno == EINPROGRESS)
		return fd;
	error_set(error, "%s: %s", transport->description, strerror(errno));
	close(fd);
	return -1;
}

static void tcp_send(struct transport *transport, UNUSED const struct address *to,
		     const uint8_t *bytes, size_t length)
{
	ssize_t sent = send(transport->fd, bytes, length, MSG_NOSIGNAL);

	if (sent < 0 && errno == EAGAIN) /* still connecting */
		return;
	if (sent != (ssize_t)length)
		transport_fail(transport,
			       sent < 0 ? strerror(errno) : "the other end does not read");
}

static bool tcp_is_present(struct transport *transport)
{
	return interface_is_ready(tcp_of(transport)->interface);
}

struct transport *tcp_new(const struct endpoint *remote, const char *interface, struct error *error)
{
	static const struct transport_methods methods = {
		.open = tcp_open,
		.receive = transport_read,
		.send = tcp_send,
		.is_present = tcp_is_present,
	};
	struct address address;
	char text[ADDRESS_TEXT_SIZE];

	if (!endpoint_resolve(remote, "", &address, error))
		return NULL;

	struct tcp *tcp = NEW(struct tcp);

	tcp->transport.methods = &methods;
	tcp->transport.named_peer = address;
	TEXT_SET(tcp->interface, "%s", interface ? interface : "");
	TEXT_SET(tcp->transport.description, "TCP to %s", address_format(&address, text));
	return &tcp->transport;
}
