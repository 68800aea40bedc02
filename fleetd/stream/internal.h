/* What /events, /telemetry and /detections share. */
#pragma once

#include "fleetd/store/scope.h"
#include "fleetd/stream/stream.h"
#include "libcommon/base/params.h"
#include "libcommon/base/table.h"
#include "libcommon/http/websocket.h"

#include <sys/queue.h>

/* Close codes: 4000 plus the HTTP status of the same meaning. */
enum { CLOSE_UNAUTHORIZED = 4401, CLOSE_CONFLICT = 4409, CLOSE_TOO_MANY = 4429 };

struct stream_reader {
	LIST_ENTRY(stream_reader) link;
	struct stream *stream;
	struct websocket *socket;
	char operator_name[NAME_SIZE];
	char scope[SCOPE_SIZE];
	const struct plugin *plugin; /* if it is one, whose sites may change; else NULL */
	char *filter;		     /* ?drone= as it was given, or NULL for all */
	struct table vehicles;	     /* the names in it */

	struct {
		int64_t cursor;	   /* all entries up to this seq have been dealt with */
		bool behind;	   /* it is served from fleet.db, at its own pace */
		struct page *page; /* the entries that are being read for it, or NULL */
		int64_t missed;	   /* events without a seq that were dropped for it */
	} events;

	struct {
		int64_t period_ms, due_ms, frame;
		bool raw;
		bool owed; /* it has yet to get a frame in this round */
	} telemetry;

	struct {
		char plugin[NAME_SIZE]; /* only vehicles on its jobs; or "" */
	} detections;
};
LIST_HEAD(reader_list, stream_reader);

struct stream {
	struct fleetd *fleetd;
	struct reader_list event_readers, telemetry_readers, detection_readers;
	int64_t head; /* the newest seq */
	struct event *tick;
	struct frame_round *frame_round; /* of telemetry, while it is being sent; else NULL */
	uint64_t fell_behind, frames_skipped;
};

/* Opens the socket for a good token, and adds its reader to `list`. Else it answers the request, or
 * closes the socket with the cause, and returns NULL. */
struct stream_reader *reader_admit(struct stream *stream, struct http_request *request,
				   const json_t *query, struct reader_list *list,
				   const struct websocket_handlers *handlers);

/* For on_end. */
void reader_on_end(void *context, const struct websocket_end *end);

bool reader_wants(const struct stream_reader *reader, const char *site, const char *vehicle);

void events_start(struct stream *stream);
void events_forget(struct stream_reader *reader);

void telemetry_readers_start(struct stream *stream);
void telemetry_readers_free(struct stream *stream);
void detection_readers_start(struct stream *stream);
