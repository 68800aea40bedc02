/* /events. A reader that keeps up gets each entry as it is published. One that resumes or falls
 * behind is served from fleet.db until it has caught up, so it loses nothing and holds little
 * memory. */
#include "fleetd/fleet/fleet.h"
#include "fleetd/store/history.h"
#include "fleetd/store/rows.h"
#include "fleetd/stream/internal.h"
#include "libcommon/base/clock.h"
#include "libcommon/jobs/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_BACKLOG = 128 << 10, PAGE_ROWS = 500, MAX_UNLOGGED_BYTES = 64 << 10 };

/* The most entries that one page looks through, so that other reads get their turn. */
enum { PAGE_SPAN = 20000 };

/* Entries after a reader's cursor. The reading thread owns all but `reader`. */
struct page {
	struct stream_reader *reader; /* NULL once it has left */
	int64_t cursor, head;
	char *vehicles; /* the reader's, as a JSON array; NULL for all */
	size_t count;
	struct {
		char site[NAME_SIZE], vehicle[NAME_SIZE];
		struct http_blob *frame;
	} rows[PAGE_ROWS];
};

static struct http_blob *finish_frame(struct json_writer *out)
{
	json_end_object(out);

	char *text = json_writer_finish(out);

	return http_blob_new(text, out->length);
}

static struct http_blob *frame_of_entry(const json_t *entry)
{
	struct json_writer out = { 0 };

	json_begin_object(&out, NULL);
	entry_write_members(&out, entry);
	if (history_job_ended_by(entry))
		json_write_value(&out, "job", history_job_ended_by(entry));
	return finish_frame(&out);
}

static struct http_blob *frame_of_row(sqlite3_stmt *row)
{
	struct json_writer out = { 0 };

	json_begin_object(&out, NULL);
	row_write_entry_members(&out, row);
	if (sqlite3_column_type(row, ENTRY_COLUMNS) != SQLITE_NULL)
		row_write_job(&out, "job", row, ENTRY_COLUMNS);
	return finish_frame(&out);
}

/* An event that has no seq, as it is not in the log. Takes over `event`, which may lack any member.
 */
static struct http_blob *frame_of_unlogged(const char *command, json_t *event)
{
	char time[CLOCK_TEXT_SIZE];

	clock_format(clock_wall_ms(), time);

	json_t *usual = json_pack("{ss ss sn sb ss}", "time", time, "operator", OPERATOR_SYSTEM,
				  "drone", "ok", true, "message", "");

	json_object_update_missing_new(event, usual);
	json_object_set_new(event, "command", json_foreign_text(command));
	json_object_del(event, "seq");

	struct http_blob *frame = http_blob_of_json(event);

	json_decref(event);
	return frame;
}

static void send_frame(struct stream_reader *reader, struct http_blob *frame)
{
	websocket_send_shared(reader->socket, "", frame, "");
}

static void send_notice(struct stream_reader *reader, const char *command, const char *key,
			int64_t value)
{
	struct http_blob *frame =
		frame_of_unlogged(command, json_pack("{s{sI}}", "args", key, (json_int_t)value));

	send_frame(reader, frame);
	http_blob_release(frame);
}

static void read_page(struct db_session *session, void *context)
{
	struct page *page = context;
	int64_t last = page->cursor + PAGE_SPAN;
	size_t bytes = 0;
	sqlite3_stmt *row = db_query(
		session,
		"SELECT " ROW_ENTRY_COLUMNS ", " ROW_JOB_COLUMNS
		" FROM activity LEFT JOIN job USING (seq)"
		" WHERE seq > ?1 AND seq <= ?2"
		" AND (?3 IS NULL OR activity.vehicle IN (SELECT value FROM json_each(?3)))"
		" ORDER BY seq",
		DB_VALUES(DB_INT(page->cursor), DB_INT(last), DB_TEXT(page->vehicles)));

	for (; page->count < PAGE_ROWS && bytes < MAX_BACKLOG && db_next(session, row);
	     page->count++) {
		const char *vehicle = db_column_text(row, ENTRY_VEHICLE);

		page->cursor = sqlite3_column_int64(row, ENTRY_SEQ);
		TEXT_SET(page->rows[page->count].vehicle, "%s",
			 name_is_valid(vehicle) ? vehicle : "");
		TEXT_SET(page->rows[page->count].site, "%s", db_column_text(row, ENTRY_SITE));
		page->rows[page->count].frame = frame_of_row(row);
		bytes += page->rows[page->count].frame->length;
	}
	/* What is left of the span is other vehicles', or was deleted by hand. */
	if (page->count < PAGE_ROWS && bytes < MAX_BACKLOG)
		page->cursor = MAX(page->cursor, MIN(last, page->head));
}

static char *list_vehicles(const struct stream_reader *reader)
{
	json_t *names = json_array();

	TABLE_FOREACH(slot, &reader->vehicles)
		json_array_append_new(names, json_string(slot->key));

	char *text = reader->filter ? json_to_text(names) : NULL;

	json_decref(names);
	return text;
}

static void page_free(struct page *page)
{
	free(page->vehicles);
	free(page);
}

static void catch_up(void *context);

static void on_page(void *context, const struct error *error)
{
	struct page *page = context;
	struct stream_reader *reader = page->reader;

	for (size_t i = 0; i < page->count; i++) {
		if (reader && !error &&
		    reader_wants(reader, page->rows[i].site, page->rows[i].vehicle))
			send_frame(reader, page->rows[i].frame);
		http_blob_release(page->rows[i].frame);
	}
	if (reader) {
		reader->events.page = NULL;
		reader->events.cursor = page->cursor;
		if (error)
			websocket_close(reader->socket, WEBSOCKET_SERVER_ERROR, error->text);
		else
			catch_up(reader);
	}
	page_free(page);
}

static bool has_room(const struct stream_reader *reader)
{
	return websocket_backlog(reader->socket) < MAX_BACKLOG;
}

static bool send_unstored_entry(void *context, const json_t *entry)
{
	struct stream_reader *reader = context;

	if (!has_room(reader))
		return false;
	reader->events.cursor = json_get_integer(entry, "seq");
	if (reader_wants(reader, json_get_text(entry, "site"), json_get_text(entry, "drone"))) {
		struct http_blob *frame = frame_of_entry(entry);

		send_frame(reader, frame);
		http_blob_release(frame);
	}
	return true;
}

static void catch_up(void *context)
{
	struct stream_reader *reader = context;
	const struct history *history = reader->stream->fleetd->history;
	struct error error;

	if (reader->events.page || websocket_backlog(reader->socket) ||
	    !websocket_is_open(reader->socket))
		return;
	if (reader->events.missed)
		send_notice(reader, "events_missed", "count", reader->events.missed);
	reader->events.missed = 0;
	if (!reader->events.behind)
		return;
	if (reader->events.cursor >= history_stored_seq(history)) {
		reader->events.behind = !history_visit_unstored(history, reader->events.cursor,
								send_unstored_entry, reader);
		return;
	}

	struct page *page = NEW(struct page);

	page->reader = reader;
	page->cursor = reader->events.cursor;
	page->head = history_stored_seq(history);
	page->vehicles = list_vehicles(reader);
	if (db_read(reader->stream->fleetd->db, read_page, on_page, page, &error)) {
		reader->events.page = page;
	} else {
		websocket_close(reader->socket, WEBSOCKET_SERVER_ERROR, error.text);
		page_free(page);
	}
}

void events_forget(struct stream_reader *reader)
{
	if (reader->events.page)
		reader->events.page->reader = NULL;
}

static void on_entry(void *context, const json_t *entry)
{
	struct stream *stream = context;
	const char *vehicle = json_get_text(entry, "drone");
	const char *site = json_get_text(entry, "site");
	struct http_blob *frame = NULL;
	struct stream_reader *reader;

	stream->head = json_get_integer(entry, "seq");
	LIST_FOREACH(reader, &stream->event_readers, link) {
		/* A page may have sent it already, between its commit and this call. */
		if (reader->events.behind || reader->events.cursor >= stream->head)
			continue;
		if (!has_room(reader)) {
			reader->events.behind = true;
			stream->fell_behind++;
			continue;
		}
		reader->events.cursor = stream->head;
		if (!reader_wants(reader, site, vehicle))
			continue;
		if (!frame)
			frame = frame_of_entry(entry);
		send_frame(reader, frame);
	}
	http_blob_release(frame);
}

static void on_unlogged(void *context, const struct bus_message *message)
{
	struct stream *stream = context;
	struct stream_reader *reader;
	struct error ignored;
	json_t *event = message->retained || message->length > MAX_UNLOGGED_BYTES
				? NULL
				: json_parse(message->payload, message->length, &ignored);

	if (json_is_object(event)) {
		char site[NAME_SIZE];
		const char *topic = site_of_topic(message->topic, site);

		if (*site)
			json_object_set_new(event, "site", json_string(site));

		struct http_blob *frame =
			frame_of_unlogged(topic + strlen(STREAM_EVENT_TOPIC), json_incref(event));

		LIST_FOREACH(reader, &stream->event_readers, link) {
			if (!reader_wants(reader, site, json_get_text(event, "drone")))
				continue;
			if (has_room(reader))
				send_frame(reader, frame);
			else
				reader->events.missed++;
		}
		http_blob_release(frame);
	}
	json_decref(event);
}

void stream_events(struct http_request *request, void *context)
{
	static const struct websocket_handlers handlers = { .on_drained = catch_up,
							    .on_end = reader_on_end };
	static const struct param params[] = {
		{ "drone", .type = PARAM_TEXT },
		{ "since", PARAM_INTEGER, .min = 0, .max = 0x1p53 },
		{ "hello", .type = PARAM_BOOL },
		{ 0 },
	};
	struct stream *stream = ((struct fleetd *)context)->stream;
	const json_t *query = http_checked_query(request, params);

	if (!query)
		return;

	bool hello = json_get_bool(query, "hello");
	int64_t since =
		json_object_get(query, "since") ? json_get_integer(query, "since") : stream->head;
	struct stream_reader *reader =
		reader_admit(stream, request, query, &stream->event_readers, &handlers);

	if (!reader)
		return;
	reader->events.cursor = since;
	reader->events.behind = since < stream->head;
	if (since > stream->head)
		websocket_close(reader->socket, CLOSE_CONFLICT,
				"since is past the end of the log, which may have been replaced");
	else if (hello)
		send_notice(reader, "hello", "since", since);
}

void events_start(struct stream *stream)
{
	const struct fleetd *fleetd = stream->fleetd;

	stream->head = history_last_seq(fleetd->history);
	history_watch(fleetd->history, on_entry, stream);
	fleet_subscribe(fleetd->fleet, STREAM_EVENT_TOPIC "*", on_unlogged, stream);
}
