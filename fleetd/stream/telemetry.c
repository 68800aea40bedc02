/* /telemetry. All readers are served on one beat, so that each list of views is rendered once. A
 * reader that has not taken its last frame skips the next, and so never gets old news. */
#include "fleetd/fleet/fleet.h"
#include "fleetd/fleet/view.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/stream/internal.h"
#include "libcommon/base/clock.h"

#include <event2/buffer.h>
#include <event2/event.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_PERIOD_MS = 24 * 3600 * 1000, SLICE_NS = 100000 };

/* A list of views that is being written. */
struct draft {
	char *key; /* NULL if there is none */
	struct evbuffer *text;
	size_t next; /* in the fleet */
	uint64_t roster;
};

/* What has been rendered for one beat. A large fleet takes many turns of the loop, so that a
 * command waits for one slice and not for the whole. */
struct beat {
	struct table lists;	/* by a reader's choices, to a blob */
	struct table raw_views; /* by vehicle, to text */
	struct draft draft;
};

static const char *raw_view(struct beat *beat, struct drone *drone)
{
	char *text = table_get(&beat->raw_views, drone->address);

	if (text)
		return text;

	json_t *view = view_with_raw(drone, clock_now_ms());

	json_object_del(view, "home_z");
	text = json_to_text(view);
	json_decref(view);
	table_put(&beat->raw_views, drone->address, text);
	return text;
}

static void drop_draft(struct draft *draft)
{
	if (draft->key)
		evbuffer_free(draft->text);
	free(draft->key);
	*draft = (struct draft){ 0 };
}

static void add_view(struct beat *beat, const struct stream_reader *reader, struct drone *drone)
{
	size_t length;
	const char *view = reader->telemetry.raw ? raw_view(beat, drone)
						 : view_text(drone, clock_now_ms(), &length);

	if (evbuffer_get_length(beat->draft.text))
		evbuffer_add(beat->draft.text, ",", 1);
	evbuffer_add(beat->draft.text, view, reader->telemetry.raw ? strlen(view) : length);
}

/* The views with commas between; NULL if `until_ns` came first. If a vehicle has come or gone since
 * the last slice, it starts again and does not stop. */
static struct http_blob *render_list(struct beat *beat, const struct stream_reader *reader,
				     const char *key, int64_t until_ns)
{
	const struct fleet *fleet = reader->stream->fleetd->fleet;
	struct draft *draft = &beat->draft;

	if (draft->key && (draft->roster != fleet_roster(fleet) || strcmp(draft->key, key) != 0)) {
		drop_draft(draft);
		until_ns = NEVER;
	}
	if (!draft->key)
		*draft = (struct draft){ xstrdup(key), must(evbuffer_new()), 0,
					 fleet_roster(fleet) };
	while (draft->next < fleet_size(fleet)) {
		struct drone *drone = fleet_at(fleet, draft->next++);

		if (!reader_wants(reader, drone->site, drone->name))
			continue;
		add_view(beat, reader, drone);
		if (clock_now_ns() >= until_ns)
			return NULL;
	}

	size_t length = evbuffer_get_length(draft->text);
	char *text = xmalloc(length + 1);

	evbuffer_remove(draft->text, text, length);
	drop_draft(draft);
	return http_blob_new(text, length);
}

/* Borrowed for the beat; NULL if it is not finished. */
static struct http_blob *list_for(struct beat *beat, const struct stream_reader *reader,
				  int64_t until_ns)
{
	char *key = xasprintf("%d %s %s %s", reader->telemetry.raw, reader->scope,
			      reader->plugin ? reader->plugin->sites : "", reader->filter ?: "");
	struct http_blob *list = table_get(&beat->lists, key);

	if (!list && (list = render_list(beat, reader, key, until_ns)))
		table_put(&beat->lists, key, list);
	free(key);
	return list;
}

static void send_frame(struct stream_reader *reader, struct http_blob *list)
{
	int64_t wall_ms = clock_wall_ms();
	char start[128];

	TEXT_SET(start,
		 "{\"type\":\"fleet\",\"frame\":%" PRId64 ",\"time\":%" PRId64
		 ".%03d,\"connected\":%s,\"drones\":[",
		 reader->telemetry.frame, wall_ms / 1000, (int)(wall_ms % 1000),
		 fleet_is_connected(reader->stream->fleetd->fleet) ? "true" : "false");
	websocket_send_shared(reader->socket, start, list, "]}");
}

static void release_list(void *list)
{
	http_blob_release(list);
}

static void end_beat(struct beat *beat)
{
	table_clear(&beat->lists, release_list);
	table_clear(&beat->raw_views, free);
	drop_draft(&beat->draft);
}

/* Readers of one rate are due together, whenever they came. */
static int64_t next_multiple(int64_t now_ms, int64_t period_ms)
{
	return (now_ms / period_ms + 1) * period_ms;
}

static void await_beat(struct stream *stream, int64_t now_ms)
{
	if (!LIST_EMPTY(&stream->telemetry_readers))
		timer_at(stream->tick, next_multiple(now_ms, VIEW_STEP_MS));
}

static void begin_beat(struct stream *stream, int64_t now_ms)
{
	struct stream_reader *reader;

	stream->beat = NEW(struct beat);
	LIST_FOREACH(reader, &stream->telemetry_readers, link) {
		if (now_ms < reader->telemetry.due_ms)
			continue;
		reader->telemetry.due_ms = next_multiple(now_ms, reader->telemetry.period_ms);
		reader->telemetry.frame++;
		reader->telemetry.owed = !websocket_backlog(reader->socket);
		stream->frames_skipped += !reader->telemetry.owed;
	}
}

static void drop_beat(struct stream *stream)
{
	if (stream->beat)
		end_beat(stream->beat);
	free(stream->beat);
	stream->beat = NULL;
}

/* Each turn renders one slice or serves one reader. */
static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct stream *stream = context;
	struct stream_reader *reader = LIST_FIRST(&stream->telemetry_readers);

	if (!stream->beat)
		begin_beat(stream, clock_now_ms());
	while (reader && !reader->telemetry.owed)
		reader = LIST_NEXT(reader, link);
	if (!reader) {
		drop_beat(stream);
		await_beat(stream, clock_now_ms());
		return;
	}

	struct http_blob *list = list_for(stream->beat, reader, clock_now_ns() + SLICE_NS);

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
	struct beat beat = { 0 };

	if (!reader)
		return;
	reader->telemetry.raw = raw;
	reader->telemetry.period_ms = (int64_t)MIN(1000 / hz, LONGEST_PERIOD_MS);
	/* Not on the heels of the first frame, which the reader would still be taking. */
	reader->telemetry.due_ms = next_multiple(clock_now_ms() + reader->telemetry.period_ms / 2,
						 reader->telemetry.period_ms);
	reader->telemetry.frame = 1;
	send_frame(reader, must(list_for(&beat, reader, NEVER)));
	end_beat(&beat);
	if (!evtimer_pending(stream->tick, NULL))
		await_beat(stream, clock_now_ms());
}

void telemetry_readers_start(struct stream *stream)
{
	stream->tick = must(evtimer_new(stream->fleetd->base, on_tick, stream));
}

void telemetry_readers_free(struct stream *stream)
{
	drop_beat(stream);
	event_free(stream->tick);
}
