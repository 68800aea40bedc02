/* Admits the readers of the WebSockets, and closes them when their token is revoked. */
#include "fleetd/api/auth.h"
#include "fleetd/fleet/fleet.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/stream/internal.h"
#include "libcommon/bus/metrics.h"
#include "libcommon/http/handshake.h"

#include <event2/http.h>
#include <stdlib.h>
#include <string.h>

/* A browser can set no header but the list of subprotocols. */
#define PROTOCOL "muster"
#define TOKEN_PROTOCOL "bearer."

enum { SOCKETS_PER_OPERATOR = 128 };

static const struct caller *caller_of(const struct tokens *tokens, struct http_request *request)
{
	size_t length;
	struct error ignored;
	const char *token = http_request_bearer(request);
	const char *item = handshake_find_item(
		http_request_header(request, "Sec-WebSocket-Protocol"), TOKEN_PROTOCOL, &length);

	if (token || !item)
		return tokens_find(
			tokens,
			token ?: json_get_text(http_request_query(request, &ignored), "token"));

	char *escaped = must(strndup(item, length));
	char *plain = must(evhttp_uridecode(escaped + strlen(TOKEN_PROTOCOL), 0, NULL));
	const struct caller *caller = tokens_find(tokens, plain);

	free(plain);
	free(escaped);
	return caller;
}

/* A NULL name is everybody's. */
static bool belongs_to(const struct stream_reader *reader, const char *operator_name)
{
	return !operator_name || strcmp(reader->operator_name, operator_name) == 0;
}

static size_t count_readers(const struct reader_list *list, const char *operator_name)
{
	const struct stream_reader *reader;
	size_t count = 0;

	LIST_FOREACH(reader, list, link)
		count += belongs_to(reader, operator_name);
	return count;
}

/* A browser is told nothing of a refused handshake, but it does see a close code. */
static void refuse(struct http_request *request, int code, const char *reason)
{
	static const struct websocket_handlers none;
	struct websocket *socket = websocket_accept(request, PROTOCOL, &none, NULL);

	if (socket)
		websocket_close(socket, code, reason);
}

static bool read_filter(struct stream_reader *reader, const char *filter)
{
	char *copy = xstrdup(filter);
	bool ok = true;

	for (char *rest = *copy ? copy : NULL; ok && rest;) {
		const char *name = strsep(&rest, ",");

		ok = name_is_valid(name);
		table_put(&reader->vehicles, name, reader);
	}
	reader->filter = *filter ? xstrdup(filter) : NULL;
	free(copy);
	return ok;
}

bool reader_wants(const struct stream_reader *reader, const char *site, const char *vehicle)
{
	return scope_has(reader->scope, site) &&
	       (!reader->plugin || scope_has(reader->plugin->sites, site)) &&
	       (!reader->filter || table_get(&reader->vehicles, vehicle));
}

static void reader_free(struct stream_reader *reader)
{
	table_clear(&reader->vehicles, NULL);
	free(reader->filter);
	free(reader);
}

struct stream_reader *reader_admit(struct stream *stream, struct http_request *request,
				   const json_t *query, struct reader_list *list,
				   const struct websocket_handlers *handlers)
{
	const struct caller *caller = caller_of(stream->fleetd->tokens, request);

	if (!caller) {
		refuse(request, CLOSE_UNAUTHORIZED, "a known token is needed");
		return NULL;
	}
	if (count_readers(&stream->event_readers, caller->name) +
		    count_readers(&stream->telemetry_readers, caller->name) +
		    count_readers(&stream->detection_readers, caller->name) >=
	    SOCKETS_PER_OPERATOR) {
		struct error why;

		error_set(&why, "this operator has %d sockets open already", SOCKETS_PER_OPERATOR);
		refuse(request, CLOSE_TOO_MANY, why.text);
		return NULL;
	}

	struct caller limited = *caller;
	struct error why;
	int status = auth_find_scope(stream->fleetd, request, &limited, &why);

	if (status != 200) {
		http_reply_error(request, status, "%s", why.text);
		return NULL;
	}

	struct stream_reader *reader = NEW(struct stream_reader);

	TEXT_SET(reader->scope, "%s", limited.sites);
	reader->plugin = plugins_find(stream->fleetd->plugins, caller->plugin);
	reader->stream = stream;
	TEXT_SET(reader->operator_name, "%s", caller->name);
	if (read_filter(reader, json_get_text(query, "drone")))
		reader->socket = websocket_accept(request, PROTOCOL, handlers, reader);
	else
		http_reply_error(request, 422,
				 "drone must be names with commas between, each " NAME_RULE);
	if (!reader->socket) {
		reader_free(reader);
		return NULL;
	}
	LIST_INSERT_HEAD(list, reader, link);
	return reader;
}

void reader_on_end(void *context, const struct websocket_end *end UNUSED)
{
	struct stream_reader *reader = context;

	events_forget(reader);
	LIST_REMOVE(reader, link);
	reader_free(reader);
}

static void close_readers(struct stream *stream, const char *operator_name, int code,
			  const char *reason)
{
	struct reader_list *lists[] = { &stream->event_readers, &stream->telemetry_readers,
					&stream->detection_readers };
	struct stream_reader *reader;

	for (size_t i = 0; i < ARRAY_LEN(lists); i++)
		LIST_FOREACH(reader, lists[i], link)
			if (belongs_to(reader, operator_name))
				websocket_close(reader->socket, code, reason);
}

static void on_revoked(void *stream, const char *operator_name)
{
	close_readers(stream, operator_name, CLOSE_UNAUTHORIZED,
		      "the token was revoked or its sites changed");
}

static void collect(void *context, struct metrics *metrics)
{
	const struct stream *stream = context;

	metrics_gauge(metrics, "stream_event_readers", "Open sockets on /events.",
		      (double)count_readers(&stream->event_readers, NULL));
	metrics_gauge(metrics, "stream_telemetry_readers", "Open sockets on /telemetry.",
		      (double)count_readers(&stream->telemetry_readers, NULL));
	metrics_counter(metrics, "stream_readers_behind_total",
			"Times that a reader of events fell behind.", (double)stream->fell_behind);
	metrics_counter(metrics, "stream_frames_skipped_total",
			"Telemetry frames that a reader was too slow for.",
			(double)stream->frames_skipped);
	metrics_counter(metrics, "log_entries_total", "Entries in the activity log.",
			(double)stream->head);
}

struct stream *stream_open(struct fleetd *fleetd)
{
	struct stream *stream = NEW(struct stream);

	stream->fleetd = fleetd;
	events_start(stream);
	telemetry_readers_start(stream);
	detection_readers_start(stream);
	tokens_watch(fleetd->tokens, on_revoked, stream);
	bus_offer_metrics(fleet_bus(fleetd->fleet), collect, stream);
	return stream;
}

void stream_stop(struct stream *stream)
{
	tokens_watch(stream->fleetd->tokens, NULL, NULL);
	close_readers(stream, NULL, WEBSOCKET_GOING_AWAY, "fleetd is stopping");
}

void stream_free(struct stream *stream)
{
	telemetry_readers_free(stream);
	free(stream);
}
