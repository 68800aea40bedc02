/* One of fleetd's WebSockets, kept open on the loop. */
#pragma once

#include "plugins/sdk/api.h"

struct event_base;
struct feed;

/* The event is borrowed, and has its kind in "command". */
typedef void feed_handler(json_t *event, void *context);

/* `path` is under /api/v1, and must outlive the feed. */
struct feed *feed_open(struct event_base *base, struct plugin_api *api, const char *path,
		       feed_handler *handle, void *context) NEVER_NULL;
void feed_close(struct feed *feed); /* accepts NULL */
