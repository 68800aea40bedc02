/* Tracks the HTTP server's connections, and enforces their limits and timeouts. */
#include "libcommon/http/connections.h"

#include "libcommon/base/clock.h"
#include "libcommon/http/tls.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>
#include <sys/resource.h>

enum {
	SMALL_INPUT = 64 << 10,	  /* what a connection may always hold */
	SHARED_INPUT = 32 << 20,  /* what all may hold together */
	SHARED_OUTPUT = 64 << 20, /* of replies not yet taken */
	FEWEST_PLACES = 8,	  /* in any share of the connections */
	GRACE_MS = 100,		  /* before a connection must give way to a newer one */
};

enum phase { IDLE, RECEIVING, AWAITING_ANSWER, REPLYING, DOOMED, UPGRADED, LEAVING };

struct http_connection {
	struct http_connections *all;
	struct bufferevent *stream;
	struct evhttp_connection *raw; /* NULL until adopted */
	struct event *attention;       /* for what cannot be done inside evhttp's calls */
	enum phase phase;
	int64_t since_ms;
	size_t held; /* bytes of requests that have no answer yet */
	size_t unsent;
	size_t *queue; /* its route's count, while it waits */
	void (*on_lost)(void *context);
	void *lost_context;
	struct evhttp_request *request;
	struct http_connection **holder;
	LIST_ENTRY(http_connection) link;
};

struct http_connections {
	struct http_limits limits;
	struct evconnlistener *listener;
	struct event *sweep;
	LIST_HEAD(, http_connection) list;
	struct http_connection **by_fd;
	struct tls *tls;
	struct http_figures figures;
	size_t fd_slots, held, unsent;
};

static void enter(struct http_connection *connection, enum phase phase)
{
	struct http_figures *figures = &connection->all->figures;

	figures->waiting += (phase == AWAITING_ANSWER) - (connection->phase == AWAITING_ANSWER);
	figures->sockets += (phase == UPGRADED) - (connection->phase == UPGRADED);
	if (connection->queue)
		--*connection->queue;
	connection->queue = NULL;
	connection->phase = phase;
	connection->since_ms = clock_now_ms();
}

static void hold(struct http_connection *connection, size_t bytes)
{
	connection->all->held += bytes - connection->held;
	connection->held = bytes;
}

static size_t unread(const struct http_connection *connection)
{
	return evbuffer_get_length(bufferevent_get_input(connection->stream));
}

static void on_input(struct evbuffer *input, const struct evbuffer_cb_info *change, void *context)
{
	struct http_connection *connection = context;
	const struct http_connections *all = connection->all;
	size_t most = all->limits.header_bytes + all->limits.body_bytes + SMALL_INPUT;

	if (!change->n_added || connection->phase == DOOMED)
		return;
	if (connection->phase == IDLE)
		enter(connection, RECEIVING);
	hold(connection, connection->held + change->n_added);

	/* A read watermark would stall any body above it, so the connection is dropped instead. */
	if (evbuffer_get_length(input) > most ||
	    (connection->held > SMALL_INPUT && all->held > MAX(SHARED_INPUT, most))) {
		enter(connection, DOOMED);
		hold(connection, 0); /* frees its share, or others would be dropped too */
		event_active(connection->attention, 0, 0);
	}
}

static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context)
{
	struct http_connection *connection = context;
	struct http_connections *all = connection->all;

	all->unsent += evbuffer_get_length(output) - connection->unsent;
	connection->unsent = evbuffer_get_length(output);
	if (change->n_added && all->unsent > SHARED_OUTPUT)
		event_active(all->sweep, EV_TIMEOUT, 0);
	if (connection->phase == RECEIVING && change->n_added)
		event_active(connection->attention, 0, 0);
	if (connection->phase != REPLYING || !change->n_deleted)
		return;
	if (evbuffer_get_length(output))
		enter(connection, REPLYING);
	else
		enter(connection, unread(connection) ? RECEIVING : IDLE);
}

static void stop_watching(struct http_connection *connection)
{
	evbuffer_remove_cb(bufferevent_get_input(connection->stream), on_input, connection);
	evbuffer_remove_cb(bufferevent_get_output(connection->stream), on_output, connection);
	hold(connection, 0);
	connection->all->unsent -= connection->unsent;
	connection->unsent = 0;
}

static void on_close(struct evhttp_connection *raw UNUSED, void *context)
{
	struct http_connection *connection = context;
	struct http_connections *all = connection->all;

	if (connection->holder) {
		evhttp_request_own(connection->request);
		*connection->holder = NULL;
	}
	enter(connection, DOOMED);
	if (connection->on_lost)
		connection->on_lost(connection->lost_context);
	stop_watching(connection);
	LIST_REMOVE(connection, link);
	if (--all->figures.connections == all->limits.connections)
		evconnlistener_enable(all->listener);
	event_free(connection->attention);
	free(connection);
}

/* evhttp wraps a stream after on_accept() has returned it, and is then its callbacks' argument. */
static void adopt(struct http_connection *connection)
{
	struct http_connections *all = connection->all;
	void *raw;

	if (connection->raw)
		return;

	size_t fd = (size_t)bufferevent_getfd(connection->stream);

	bufferevent_getcb(connection->stream, NULL, NULL, NULL, &raw);
	connection->raw = raw;
	evhttp_connection_set_closecb(raw, on_close, connection);
	if (fd >= all->fd_slots) {
		all->fd_slots = 2 * fd + 1;
		all->by_fd = xreallocarray(all->by_fd, all->fd_slots, sizeof(*all->by_fd));
	}
	all->by_fd[fd] = connection;
}

static void drop(struct http_connection *connection)
{
	adopt(connection);
	connection->all->figures.dropped += connection->phase != IDLE;
	evhttp_connection_free(connection->raw);
}

static void discard_input(struct bufferevent *stream, void *context UNUSED)
{
	evbuffer_drain(bufferevent_get_input(stream), SIZE_MAX);
}

static void end_output(struct bufferevent *stream, void *context UNUSED)
{
	shutdown(bufferevent_getfd(stream), SHUT_WR);
}

static void on_client_left(struct bufferevent *stream UNUSED, short what UNUSED, void *connection)
{
	http_connection_release(connection);
}

/* Closing on a client that still sends would reset it before it reads the refusal. evhttp's own
 * lingering holds the refusal back until the whole body has come. */
static void linger(struct http_connection *connection)
{
	stop_watching(connection);
	enter(connection, LEAVING);
	discard_input(connection->stream, NULL);
	bufferevent_setcb(connection->stream, discard_input, end_output, on_client_left,
			  connection);
	bufferevent_enable(connection->stream, EV_READ | EV_WRITE);
}

/* evhttp refuses what it cannot parse with a page of HTML. Clients expect {"detail"}. */
static void reword_refusal(struct http_connection *connection)
{
	struct evbuffer *output = bufferevent_get_output(connection->stream);
	const struct http_limits *limits = &connection->all->limits;
	char start[sizeof("HTTP/1.1 400")] = "";
	char detail[128];
	int64_t status;

	evbuffer_copyout(output, start, sizeof(start) - 1);
	if (!text_to_integer(start + strlen("HTTP/1.1 "), &status) || status < 400)
		return;
	if (status == HTTP_ENTITYTOOLARGE)
		TEXT_SET(detail, "the body is over %zu bytes, or badly chunked",
			 limits->body_bytes);
	else if (status == HTTP_BADREQUEST)
		TEXT_SET(detail, "not an HTTP request, or its header is over %zu bytes",
			 limits->header_bytes);
	else
		TEXT_SET(detail, "the method or expectation is not supported");
	evbuffer_drain(output, evbuffer_get_length(output));
	linger(connection);
	connection->all->figures.replies[status < 500 ? 4 : 5]++;
	evbuffer_add_printf(output,
			    "HTTP/1.1 %d Refused\r\nContent-Type: " HTTP_JSON "\r\n"
			    "Content-Length: %zu\r\nConnection: close\r\n\r\n{\"detail\":\"%s\"}",
			    (int)status, strlen("{\"detail\":\"\"}") + strlen(detail), detail);
}

static void on_attention(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct http_connection *connection = context;
	struct evbuffer *output = bufferevent_get_output(connection->stream);

	adopt(connection);
	if (connection->phase == DOOMED) {
		drop(connection);
	} else if (connection->phase == RECEIVING) {
		evbuffer_unfreeze(output, 1);
		reword_refusal(connection);
		if (!connection->all->tls)
			evbuffer_freeze(output, 1);
	}
}

/* At the connection limit, new clients wait in the listen queue unless an idle one can be
 * closed. */
static void make_room(struct http_connections *all)
{
	struct http_connection *each;
	struct http_connection *quietest = NULL;
	int64_t since_ms = clock_now_ms() - GRACE_MS;

	LIST_FOREACH(each, &all->list, link) {
		if (each->raw && each->phase != AWAITING_ANSWER && each->phase != UPGRADED &&
		    each->since_ms <= since_ms) {
			quietest = each;
			since_ms = each->since_ms;
		}
	}
	if (quietest) {
		drop(quietest);
	} else {
		evconnlistener_disable(all->listener);
		timer_after(all->sweep, GRACE_MS / 4);
	}
}

/* Over the output limit, drops the clients that have gone longest without reading. A single reply
 * may exceed the limit. */
static void shed_replies(struct http_connections *all)
{
	while (all->unsent > SHARED_OUTPUT) {
		struct http_connection *each, *slowest = NULL;

		LIST_FOREACH(each, &all->list, link)
			if (each->unsent && (!slowest || each->since_ms < slowest->since_ms))
				slowest = each;
		if (!slowest || slowest->unsent == all->unsent)
			return;
		drop(slowest);
	}
}

static struct bufferevent *on_accept(struct event_base *base, void *context)
{
	struct http_connections *all = context;
	struct http_connection *connection = NEW(struct http_connection);
	struct bufferevent *stream =
		all->tls ? tls_accept(all->tls, base) : must(bufferevent_socket_new(base, -1, 0));

	connection->all = all;
	connection->stream = stream;
	connection->attention = must(event_new(base, -1, 0, on_attention, connection));
	enter(connection, IDLE);
	must(evbuffer_add_cb(bufferevent_get_input(stream), on_input, connection));
	must(evbuffer_add_cb(bufferevent_get_output(stream), on_output, connection));
	bufferevent_set_max_single_write(stream, 1 << 20);
	event_active(connection->attention, 0, 0);
	LIST_INSERT_HEAD(&all->list, connection, link);
	if (++all->figures.connections > all->limits.connections)
		make_room(all);
	return stream;
}

/* Out of descriptors, most likely. Trying again at once would spin, so the sweep does. */
static void on_accept_error(struct evconnlistener *listener, void *context UNUSED)
{
	evconnlistener_disable(listener);
}

static int64_t patience_ms(const struct http_limits *limits, enum phase phase)
{
	switch (phase) {
	case IDLE:
		return limits->idle_ms;
	case RECEIVING:
	case LEAVING:
		return limits->request_ms;
	case REPLYING:
		return limits->reply_ms;
	default:
		return NEVER;
	}
}

static void on_sweep(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct http_connections *all = context;
	const struct http_limits *limits = &all->limits;
	int64_t now_ms = clock_now_ms();
	int64_t shortest_ms = MIN(limits->idle_ms, MIN(limits->request_ms, limits->reply_ms));

	for (struct http_connection *each = LIST_FIRST(&all->list), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		if (now_ms - each->since_ms > patience_ms(limits, each->phase))
			drop(each);
	}
	timer_after(all->sweep, MIN(1000, shortest_ms / 4 + 1));
	shed_replies(all);
	if (all->figures.connections > limits->connections)
		make_room(all);
	if (all->figures.connections <= limits->connections)
		evconnlistener_enable(all->listener);
}

static struct http_limits with_defaults(const struct http_limits *given)
{
	struct http_limits limits = {
		.header_bytes = given->header_bytes ?: 16 << 10,
		.body_bytes = given->body_bytes ?: 1 << 20,
		.connections = given->connections ?: 512,
		.idle_ms = given->idle_ms ?: 60000,
		.request_ms = given->request_ms ?: 15000,
		.reply_ms = given->reply_ms ?: 30000,
	};
	struct rlimit descriptors;

	if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0)
		limits.connections = MIN(limits.connections, descriptors.rlim_cur / 2);
	return limits;
}

struct http_connections *http_connections_new(struct event_base *base, struct evhttp *evhttp,
					      int fd, const struct http_server_options *options)
{
	struct http_connections *all = NEW(struct http_connections);

	all->limits = with_defaults(&options->limits);
	all->tls = options->tls;
	all->listener = must(evconnlistener_new(
		base, NULL, NULL, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC, 0, fd));
	all->sweep = must(evtimer_new(base, on_sweep, all));
	evconnlistener_set_error_cb(all->listener, on_accept_error);
	evhttp_set_max_headers_size(evhttp, (ev_ssize_t)all->limits.header_bytes);
	evhttp_set_max_body_size(evhttp, (ev_ssize_t)all->limits.body_bytes);
	evhttp_set_bevcb(evhttp, on_accept, all);
	must(evhttp_bind_listener(evhttp, all->listener));
	timer_after(all->sweep, 0);
	return all;
}

void http_connections_free(struct http_connections *all)
{
	for (struct http_connection *each = LIST_FIRST(&all->list), *next; each; each = next) {
		next = LIST_NEXT(each, link);
		drop(each);
	}
	event_free(all->sweep);
	free(all->by_fd);
	free(all);
}

void http_connection_await_answer(struct http_connections *all, struct evhttp_request *raw,
				  struct http_connection **holder)
{
	struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(raw));
	struct http_connection *connection = all->by_fd[bufferevent_getfd(stream)];

	/* evhttp ends the process if input reaches it before the answer. */
	bufferevent_disable(stream, EV_READ);
	if (connection->phase != DOOMED)
		enter(connection, AWAITING_ANSWER);
	connection->request = raw;
	connection->holder = holder;
	*holder = connection;
}

static size_t share(const struct http_connections *all, size_t quarters)
{
	return MAX(all->limits.connections * quarters / 4, FEWEST_PLACES);
}

bool http_connection_join_queue(struct http_connection *connection, size_t *waiting)
{
	const struct http_connections *all = connection->all;

	connection->queue = waiting;
	return ++*waiting <= share(all, 1) && all->figures.waiting <= share(all, 2);
}

bool http_connection_answered(struct http_connection *connection, int status)
{
	struct http_connections *all = connection->all;

	connection->holder = NULL;
	hold(connection, unread(connection));
	if (connection->phase != DOOMED)
		enter(connection, REPLYING);
	all->figures.replies[MIN((unsigned)status / 100, 5)]++;
	/* Over the limit, close after the reply: a busy connection is never evicted as idle, and
	 * would keep new clients out for ever. */
	return all->figures.connections <= all->limits.connections;
}

bool http_connection_may_upgrade(const struct http_connection *connection)
{
	return connection->phase != DOOMED &&
	       connection->all->figures.sockets < share(connection->all, 1);
}

void http_connection_upgrade(struct http_connection *connection, void (*on_lost)(void *context),
			     void *context)
{
	stop_watching(connection);
	enter(connection, UPGRADED);
	connection->all->figures.replies[1]++;
	connection->holder = NULL;
	connection->on_lost = on_lost;
	connection->lost_context = context;
}

void http_connection_give_way(void *context)
{
	enter(context, LEAVING);
}

void http_connection_release(void *context)
{
	struct http_connection *connection = context;

	connection->on_lost = NULL;
	evhttp_connection_free(connection->raw);
}

const struct http_figures *http_connections_figures(const struct http_connections *all)
{
	return &all->figures;
}
