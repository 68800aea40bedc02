/* /telemetry. All readers are served on one 100 ms tick, so that each list of views is rendered
 * once. A reader that has not taken its last frame skips the next, and so never gets old news. */
#include "fleetd/fleet/fleet.h"
#include "fleetd/fleet/view.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/stream/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/json_writer.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_PERIOD_MS = 24 * 3600 * 1000, SLICE_NS = 100000 };

/* A list of views that is being written. */
struct partial_list {
	char *key; /* NULL if there is none */
	struct json_writer views;
	size_t next; /* in the fleet */
	uint64_t roster;
};

/* What has been rendered in one round of frames. A large fleet takes many turns of the loop, so
 * that a command waits for one slice and not for the whole. */
struct frame_round {
	struct table lists;	/* by a reader's choices, to a blob */
	struct table raw_views; /* by vehicle, to text */
	struct partial_list partial;
};

static const char *raw_view(struct frame_round *current, struct drone *drone)
{
	char *text = table_get(&current->raw_views, drone->address);

	if (text)
		return text;

	json_t *view = view_with_raw(drone, clock_now_ms());

	json_object_del(view, "home_z");
	text = json_to_text(view);
	json_decref(view);
	table_put(&current->raw_views, drone->address, text);
	return text;
}

static void drop_partial(struct partial_list *partial)
{
	free(partial->views.text);
	free(partial->key);
	*partial = (struct partial_list){ 0 };
}

static void add_view(struct frame_round *current, const struct stream_reader *reader,
		     struct drone *drone)
{
	size_t length;
	const char *view = reader->telemetry.raw ? raw_view(current, drone)
						 : view_text(drone, clock_now_ms(), &length);

	json_write_raw(&current->partial.views, NULL, view,
		       reader->telemetry.raw ? strlen(view) : length);
}

/* The views with commas between; NULL if `until_ns` came first. If a vehicle has come or gone since
 * the last slice, it starts again and does not stop. */
static struct http_blob *render_list(struct frame_round *current,
				     const struct stream_reader *reader, const char *key,
				     int64_t until_ns)
{
	const struct fleet *fleet = reader->stream->fleetd->fleet;
	struct partial_list *partial = &current->partial;

	if (partial->key &&
	    (partial->roster != fleet_roster(fleet) || strcmp(partial->key, key) != 0)) {
		drop_partial(partial);
		until_ns = NEVER;
	}
	if (!partial->key)
		*partial = (struct partial_list){ xstrdup(key), .roster = fleet_roster(fleet) };
	while (partial->next < fleet_size(fleet)) {
		struct drone *drone = fleet_at(fleet, partial->next++);

		if (!reader_wants(reader, drone->site, drone->name))
			continue;
		add_view(current, reader, drone);
		if (clock_now_ns() >= until_ns)
			return NULL;
	}

	size_t length = partial->views.length;
	char *text = json_writer_finish(&partial->views);

	partial->views.text = NULL;
	drop_partial(partial);
	return http_blob_new(text, length);
}

/* Borrowed until the round ends; NULL if it is not finished. */
static struct http_blob *list_for(struct frame_round *current, const struct stream_reader *reader,
				  int64_t until_ns)
{
	char *key = xasprintf("%d %s %s %s", reader->telemetry.raw, reader->scope,
			      reader->plugin ? reader->plugin->sites : "", reader->filter ?: "");
	struct http_blob *list = table_get(&current->lists, key);

	if (!list && (list = render_list(current, reader, key, until_ns)))
		table_put(&current->lists, key, list);
	free(key);
	return list;
}

static void send_frame(struct stream_reader *reader, struct http_blob *list)
{
	struct json_writer head = { 0 };

	json_begin_object(&head, NULL);
	json_write_text(&head, "type", "fleet");
	json_write_integer(&head, "frame", reader->telemetry.frame);
	json_write_fixed(&head, "time", (double)clock_wall_ms() / 1000, 3);
	json_write_bool(&head, "connected", fleet_is_connected(reader->stream->fleetd->fleet));
	json_begin_array(&head, "drones");
	websocket_send_shared(reader->socket, json_writer_finish(&head), list, "]}");
	free(head.text);
}

static void release_list(void *list)
{
	http_blob_release(list);
}

static void end_round(struct frame_round *current)
{
	table_clear(&current->lists, release_list);
	table_clear(&current->raw_views, free);
	drop_partial(&current->partial);
}

/* Readers of one rate are due together, whenever they came. */
static int64_t next_multiple(int64_t now_ms, int64_t period_ms)
{
	return (now_ms / period_ms + 1) * period_ms;
}

static void await_tick(struct stream *stream, int64_t now_ms)
{
	if (!LIST_EMPTY(&stream->telemetry_readers))
		timer_at(stream->tick, next_multiple(now_ms, VIEW_STEP_MS));
}

static void begin_round(struct stream *stream, int64_t now_ms)
{
	struct stream_reader *reader;

	stream->frame_round = NEW(struct frame_round);
	LIST_FOREACH(reader, &stream->telemetry_readers, link) {
		if (now_ms < reader->telemetry.due_ms)
			continue;
		reader->telemetry.due_ms = next_multiple(now_ms, reader->telemetry.period_ms);
		reader->telemetry.frame++;
		reader->telemetry.owed = !websocket_backlog(reader->socket);
		stream->frames_skipped += !reader->telemetry.owed;
	}
}

static void drop_round(struct stream *stream)
{
	if (stream->frame_round)
		end_round(stream->frame_round);
	free(stream->frame_round);
	stream->frame_round = NULL;
}

/* Each turn renders one slice or serves one reader. */
static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct stream *stream = context;
	struct stream_reader *reader = LIST_FIRST(&stream->telemetry_readers);

	if (!stream->frame_round)
		begin_round(stream, clock_now_ms());
	while (reader && !reader->telemetry.owed)
		reader = LIST_NEXT(reader, link);
	if (!reader) {
		drop_round(stream);
		await_tick(stream, clock_now_ms());
		return;
	}

	struct http_blob *list = list_for(stream->frame_round, reader, clock_now_ns() + SLICE_NS);

	if (list)
		send_frame(reader, list);
	reader->telemetry.owed = !list;
	timer_after(stream->tick, 0);
}

void stream_telemetry(struct http_request *request, void *context)
{
	static const struct websocket_handlers handlers = { .on_end = reader_on_end };
	static const struct param params[] = {
		{ "drone", .type = PARAM_TEXT },
		{ "hz", PARAM_NUMBER, .fallback = "5" },
		{ "raw", .type = PARAM_BOOL },
		{ 0 },
	};
	struct stream *stream = ((struct fleetd *)context)->stream;
	const json_t *query = http_checked_query(request, params);

	if (!query)
		return;

	double hz = json_get_number(query, "hz");
	bool raw = json_get_bool(query, "raw");

	if (hz <= 0 || hz > 1000.0 / VIEW_STEP_MS) {
		http_reply_error(request, 422, "hz must be above 0 and at most 10");
		return;
	}

	struct stream_reader *reader =
		reader_admit(stream, request, query, &stream->telemetry_readers, &handlers);
	struct frame_round current = { 0 };

	if (!reader)
		return;
	reader->telemetry.raw = raw;
	reader->telemetry.period_ms = (int64_t)MIN(1000 / hz, LONGEST_PERIOD_MS);
	/* Not on the heels of the first frame, which the reader would still be taking. */
	reader->telemetry.due_ms = next_multiple(clock_now_ms() + reader->telemetry.period_ms / 2,
						 reader->telemetry.period_ms);
	reader->telemetry.frame = 1;
	send_frame(reader, must(list_for(&current, reader, NEVER)));
	end_round(&current);
	if (!evtimer_pending(stream->tick, NULL))
		await_tick(stream, clock_now_ms());
}

void telemetry_readers_start(struct stream *stream)
{
	stream->tick = must(evtimer_new(stream->fleetd->base, on_tick, stream));
}

void telemetry_readers_free(struct stream *stream)
{
	drop_round(stream);
	event_free(stream->tick);
}
