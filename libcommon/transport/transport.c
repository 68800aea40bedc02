#include "libcommon/transport/transport.h"

#include "libcommon/base/clock.h"
#include "libcommon/transport/serial.h"
#include "libcommon/transport/tcp.h"
#include "libcommon/transport/udp.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { TICK_MS = 500 };

/* The options */

struct parsed {
	struct endpoint remote, local;
	struct serial_line line;
};

static bool parse(const char *flag, const char *text, struct endpoint *out, struct error *error)
{
	struct error cause;

	return endpoint_parse(text, out, &cause) ||
	       FAIL(error, "%s %s: %s", flag, text, cause.text);
}

static bool parse_options(const struct transport_options *options, struct parsed *out,
			  struct error *error)
{
	const char *flag = options->udp ? "--udp" : "--tcp";
	const char *remote = options->udp ? options->udp : options->tcp;

	if (!!options->udp + !!options->tcp + !!options->serial != 1)
		return FAIL(error, "give one of --udp, --tcp and --serial");
	if (options->bind && !options->udp)
		return FAIL(error, "--bind goes with --udp");
	if (options->interface && options->serial)
		return FAIL(error, "--interface goes with --udp or --tcp");
	if (options->interface && !interface_check(options->interface, error))
		return false;
	if (!remote)
		return serial_parse(options->serial, &out->line, error);
	if (!parse(flag, remote, &out->remote, error))
		return false;
	if (options->tcp && !*out->remote.host)
		return FAIL(error, "--tcp %s: expected HOST:PORT", remote);
	if ((*out->remote.host || options->interface) && out->remote.port == 0)
		return FAIL(error, "%s %s: the port must be 1 to 65535", flag, remote);
	return !options->bind || parse("--bind", options->bind, &out->local, error);
}

bool transport_check(const struct transport_options *options, struct error *error)
{
	struct parsed parsed;

	return parse_options(options, &parsed, error);
}

/* Opening, and opening again */

static void drop(struct transport *transport)
{
	if (!transport->readable)
		return;
	if (transport->methods->before_close)
		transport->methods->before_close(transport);
	event_free(transport->readable);
	close(transport->fd);
	transport->readable = NULL;
}

static void on_readable(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct transport *transport = context;

	transport->methods->receive(transport);
}

static bool open_anew(struct transport *transport, struct error *error)
{
	drop(transport);
	transport->fd = transport->methods->open(transport, error);
	if (transport->fd < 0)
		return false;
	transport->readable = must(event_new(event_get_base(transport->timer), transport->fd,
					     EV_READ | EV_PERSIST, on_readable, transport));
	event_add(transport->readable, NULL);
	connection_opened(&transport->connection, clock_now_ms());
	connection_note(&transport->connection, LOG_LEVEL_INFO, clock_now_ms(), "opened %s",
			transport->description);
	return true;
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct transport *transport = context;
	struct connection *connection = &transport->connection;
	int64_t now_ms = clock_now_ms();
	bool present =
		connection->state == CONNECTION_UP || transport->methods->is_present(transport);
	struct error error;

	if (present != transport->was_present)
		connection_want(connection, now_ms);
	transport->was_present = present;
	if (connection_step(connection, now_ms)) {
		if (open_anew(transport, &error))
			transport->events.on_restart(transport->events.context);
		else
			connection_failed(connection, error.text, now_ms);
	}
	timer_at(transport->timer, MIN(now_ms + TICK_MS, connection->due_ms));
}

void transport_fail(struct transport *transport, const char *cause)
{
	char text[sizeof(transport->connection.reason)];

	TEXT_SET(text, "%s: %s", transport->description, cause);
	drop(transport);
	connection_failed(&transport->connection, text, clock_now_ms());
}

void transport_connect(struct transport *transport)
{
	connection_want(&transport->connection, clock_now_ms());
	on_timer(-1, 0, transport);
}

void transport_release(struct transport *transport)
{
	drop(transport);
	event_del(transport->timer);
	connection_release(&transport->connection, clock_now_ms());
	transport->events.on_restart(transport->events.context);
}

static struct transport *make(const struct transport_options *options, struct error *error)
{
	struct parsed parsed;

	if (!parse_options(options, &parsed, error))
		return NULL;
	if (options->serial)
		return serial_new(&parsed.line);
	if (options->tcp)
		return tcp_new(&parsed.remote, options->interface, error);
	return udp_new(&parsed.remote, options->bind ? &parsed.local : NULL, options->interface,
		       error);
}

struct transport *transport_open(struct event_base *base, const struct transport_options *options,
				 const struct transport_events *events, struct error *error)
{
	struct transport *transport = make(options, error);

	if (!transport)
		return NULL;
	transport->events = *events;
	transport->timer = must(evtimer_new(base, on_timer, transport));
	transport->was_present = transport->methods->is_present(transport);
	connection_want(&transport->connection, clock_now_ms());
	timer_after(transport->timer, 0);

	/* A local port that cannot be had is a mistake to be told at the start. */
	if (options->udp && transport->was_present && !open_anew(transport, error)) {
		transport_close(transport);
		return NULL;
	}
	return transport;
}

void transport_close(struct transport *transport)
{
	drop(transport);
	event_free(transport->timer);
	free(transport);
}

/* Traffic */

void transport_send(struct transport *transport, const struct address *to, const uint8_t *bytes,
		    size_t length)
{
	if (!transport->readable || (transport->has_many_peers && !to->length))
		return;
	connection_sent(&transport->connection, length);
	transport->methods->send(transport, to, bytes, length);
}

void transport_deliver(struct transport *transport, const struct address *from,
		       const uint8_t *bytes, size_t length)
{
	enum transport_verdict verdict =
		transport->events.on_bytes(transport->events.context, from, bytes, length);

	if (verdict != TRANSPORT_IGNORED)
		connection_received(&transport->connection, length, verdict == TRANSPORT_VALID,
				    clock_now_ms());
}

void transport_read(struct transport *transport)
{
	uint8_t bytes[4096];
	ssize_t length = read(transport->fd, bytes, sizeof(bytes));

	if (length > 0)
		transport_deliver(transport, NULL, bytes, length);
	else if (length == 0 || errno != EAGAIN)
		transport_fail(transport, length ? strerror(errno) : "the other end is gone");
}
