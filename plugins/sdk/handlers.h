/* The one thread on which a plugin's own routes, on_event() and work() run, so that they may block
 * and need no locks. */
#pragma once

#include "libcommon/http/server.h"
#include "plugins/sdk/muster_plugin.h"

struct handlers;

struct handlers *handlers_new(struct muster *muster) NEVER_NULL;
void handlers_open(struct handlers *handlers);

/* From the loop, where the request is also answered. */
void handlers_call(struct handlers *handlers, struct http_request *request,
		   const struct muster_route *route);

/* From any thread. Takes the reference. */
void handlers_post(struct handlers *handlers, json_t *event);

/* Waits for the handler that is running, so abort the API first. */
void handlers_free(struct handlers *handlers);
