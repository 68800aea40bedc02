/* /telemetry. All readers are served on one beat, so that each list of views is rendered once. A
 * reader that has not taken its last frame skips the next, and so never gets old news. */
#include "fleetd/fleet/fleet.h"
#include "fleetd/fleet/view.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/stream/internal.h"
#include "libcommon/base/clock.h"

#include <event2/event.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { LONGEST_PERIOD_MS = 24 * 3600 * 1000 };

/* What has been rendered for one beat. */
struct beat {
	int64_t now_ms;
	struct table lists;	/* by a reader's choices, to a blob */
	struct table raw_views; /* by vehicle, to text */
};

static const char *raw_view(struct beat *beat, struct drone *drone)
{
	char *text = table_get(&beat->raw_views, drone->name);

	if (text)
		return text;

	json_t *view = view_with_raw(drone, beat->now_ms);

	json_object_del(view, "home_z");
	text = json_to_text(view);
	json_decref(view);
	table_put(&beat->raw_views, drone->name, text);
	return text;
}

static struct http_blob *render_list(struct beat *beat, const struct stream_reader *reader)
{
	const struct fleet *fleet = reader->stream->fleetd->fleet;
	const char *separator = "";
	char *text;
	size_t length, view_length;
	FILE *out = must(open_memstream(&text, &length));

	fputc('[', out);
	for (size_t i = 0; i < fleet_size(fleet); i++) {
		struct drone *drone = fleet_at(fleet, i);

		if (!reader_wants(reader, drone->site, drone->name))
			continue;
		fputs(separator, out);
		separator = ",";
		if (reader->telemetry.raw) {
			fputs(raw_view(beat, drone), out);
		} else {
			const char *view = view_text(drone, beat->now_ms, &view_length);

			fwrite(view, 1, view_length, out);
		}
	}
	fputc(']', out);
	fclose(out);
	return http_blob_new(text, length);
}

/* Borrowed for the beat. */
static struct http_blob *list_for(struct beat *beat, const struct stream_reader *reader)
{
	bool plain = reader_wants_all(reader) && !reader->telemetry.raw;
	char *key = xasprintf("%d %s %s %s", reader->telemetry.raw, reader->scope,
			      reader->plugin ? reader->plugin->sites : "", reader->filter ?: "");
	struct http_blob *list = table_get(&beat->lists, key);

	if (!list) {
		list = plain ? fleet_views(reader->stream->fleetd->fleet, "", beat->now_ms)
			     : render_list(beat, reader);
		table_put(&beat->lists, key, list);
	}
	free(key);
	return list;
}

static void send_frame(struct beat *beat, struct stream_reader *reader)
{
	int64_t wall_ms = clock_wall_ms();
	char start[128];

	TEXT_SET(start,
		 "{\"type\":\"fleet\",\"frame\":%" PRId64 ",\"time\":%" PRId64
		 ".%03d,\"connected\":%s,\"drones\":",
		 reader->telemetry.frame, wall_ms / 1000, (int)(wall_ms % 1000),
		 fleet_is_connected(reader->stream->fleetd->fleet) ? "true" : "false");
	websocket_send_shared(reader->socket, start, list_for(beat, reader), "}");
}

static void release_list(void *list)
{
	http_blob_release(list);
}

static void end_beat(struct beat *beat)
{
	table_clear(&beat->lists, release_list);
	table_clear(&beat->raw_views, free);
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

static void on_tick(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct stream *stream = context;
	struct beat beat = { .now_ms = clock_now_ms() };
	struct stream_reader *reader;

	LIST_FOREACH(reader, &stream->telemetry_readers, link) {
		if (beat.now_ms < reader->telemetry.due_ms)
			continue;
		reader->telemetry.due_ms = next_multiple(beat.now_ms, reader->telemetry.period_ms);
		reader->telemetry.frame++;
		if (websocket_backlog(reader->socket))
			stream->frames_skipped++;
		else
			send_frame(&beat, reader);
	}
	end_beat(&beat);
	await_beat(stream, beat.now_ms);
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
	struct beat beat = { .now_ms = clock_now_ms() };

	if (!reader)
		return;
	reader->telemetry.raw = raw;
	reader->telemetry.period_ms = (int64_t)MIN(1000 / hz, LONGEST_PERIOD_MS);
	reader->telemetry.due_ms = next_multiple(beat.now_ms, reader->telemetry.period_ms);
	reader->telemetry.frame = 1;
	send_frame(&beat, reader);
	end_beat(&beat);
	if (!evtimer_pending(stream->tick, NULL))
		await_beat(stream, beat.now_ms);
}

void telemetry_readers_start(struct stream *stream)
{
	stream->tick = must(evtimer_new(stream->fleetd->base, on_tick, stream));
}
