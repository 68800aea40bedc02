#include "mspd/transport/tcp.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <errno.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
	BACKOFF_FIRST_MS = 1000,
	BACKOFF_MAX_MS = 30000,
	SILENCE_MS = 10000,
	/* The kernel would otherwise deliver a write minutes after its task has ended. */
	UNACKNOWLEDGED_MS = 3000,
};

struct tcp {
	struct transport transport;
	struct event_base *base;
	struct address remote;
	struct event *socket; /* NULL between attempts */
	struct event *timer;  /* the next attempt, or the end of patience with this one */
	bool connected;
	int64_t backoff_ms;
	char logged_cause[80];
};

static void drop_socket(struct tcp *tcp)
{
	if (tcp->socket) {
		int fd = event_get_fd(tcp->socket);

		event_free(tcp->socket);
		close(fd);
	}
	tcp->socket = NULL;
	tcp->connected = false;
}

static void retry_later(struct tcp *tcp, const char *cause)
{
	if (strcmp(cause, tcp->logged_cause) != 0)
		log_warning("%s: %s; trying again", tcp->transport.description, cause);
	TEXT_SET(tcp->logged_cause, "%s", cause);
	drop_socket(tcp);
	timer_after(tcp->timer, tcp->backoff_ms);
	tcp->backoff_ms = MIN(2 * tcp->backoff_ms, BACKOFF_MAX_MS);
}

static void on_readable(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct tcp *tcp = context;
	const struct transport_events *events = &tcp->transport.events;
	uint8_t bytes[4096];
	ssize_t length = read(fd, bytes, sizeof(bytes));

	if (length < 0 && errno == EAGAIN)
		return;
	if (length <= 0) {
		retry_later(tcp, length ? strerror(errno) : "closed by the other end");
	} else if (events->on_bytes(events->context, bytes, length) && tcp->connected) {
		tcp->backoff_ms = BACKOFF_FIRST_MS;
		tcp->logged_cause[0] = '\0';
		timer_after(tcp->timer, SILENCE_MS);
	}
}

static void on_connected(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct tcp *tcp = context;
	int cause = 0;
	socklen_t size = sizeof(cause);

	getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &size);
	if (cause) {
		retry_later(tcp, strerror(cause));
		return;
	}
	event_assign(tcp->socket, tcp->base, fd, EV_READ | EV_PERSIST, on_readable, tcp);
	event_add(tcp->socket, NULL);
	tcp->connected = true;
	tcp->transport.events.on_restart(tcp->transport.events.context);
}

static void start_connecting(struct tcp *tcp)
{
	static const int on = 1;
	static const int patience_ms = UNACKNOWLEDGED_MS;
	int fd = socket(tcp->remote.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0) {
		retry_later(tcp, strerror(errno));
		return;
	}
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	setsockopt(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, &patience_ms, sizeof(patience_ms));
	tcp->socket = must(event_new(tcp->base, fd, EV_WRITE, on_connected, tcp));
	if (connect(fd, &tcp->remote.any, tcp->remote.length) != 0 && errno != EINPROGRESS) {
		retry_later(tcp, strerror(errno));
		return;
	}
	event_add(tcp->socket, NULL);
	timer_after(tcp->timer, SILENCE_MS);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct tcp *tcp = context;

	if (tcp->socket)
		retry_later(tcp, tcp->connected ? "connected, but no valid frames" : "no answer");
	else
		start_connecting(tcp);
}

static void tcp_send(struct transport *transport, const uint8_t *bytes, size_t length)
{
	struct tcp *tcp = CONTAINER_OF(transport, struct tcp, transport);

	if (!tcp->connected)
		return;

	ssize_t sent = send(event_get_fd(tcp->socket), bytes, length, MSG_NOSIGNAL);

	if (sent != (ssize_t)length)
		retry_later(tcp, sent < 0 ? strerror(errno) : "the other end does not read");
}

static void tcp_close(struct transport *transport)
{
	struct tcp *tcp = CONTAINER_OF(transport, struct tcp, transport);

	drop_socket(tcp);
	event_free(tcp->timer);
	free(tcp);
}

struct transport *tcp_open(struct event_base *base, const struct endpoint *remote,
			   const struct transport_events *events, struct error *error)
{
	static const struct transport_methods methods = { tcp_send, tcp_close };
	struct address address;
	char text[ADDRESS_TEXT_SIZE];

	if (!endpoint_resolve(remote, "", &address, error))
		return NULL;

	struct tcp *tcp = NEW(struct tcp);

	*tcp = (struct tcp){
		.transport = { &methods, *events },
		.base = base,
		.remote = address,
		.backoff_ms = BACKOFF_FIRST_MS,
	};
	TEXT_SET(tcp->transport.description, "TCP to %s", address_format(&address, text));
	tcp->timer = must(evtimer_new(base, on_timer, tcp));
	timer_after(tcp->timer, 0);
	return &tcp->transport;
}
