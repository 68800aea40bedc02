/* The API's WebSockets, /events, /telemetry and /detections; see muster-api(7). */
#pragma once

#include "fleetd/fleetd.h"
#include "libcommon/http/server.h"

/* Whatever is published on this topic plus a word goes to the readers of /events as an event of
 * that name, and is not stored. */
#define STREAM_EVENT_TOPIC "event."

struct stream;

/* Needs the history and the fleet. */
struct stream *stream_open(struct fleetd *fleetd) NEVER_NULL;

/* Closes every reader's socket. Call it before the server is freed. */
void stream_stop(struct stream *stream);

/* Only after the server and the database. */
void stream_free(struct stream *stream);

/* Routes, whose context is the struct fleetd. They check the token themselves. */
http_handler stream_events, stream_telemetry, stream_detections;
