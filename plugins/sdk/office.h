/* The one thread on which a plugin's own routes, on_event() and work() run, so that they may block
 * and need no locks. */
#pragma once

#include "libcommon/http/server.h"
#include "plugins/sdk/muster_plugin.h"

struct office;

struct office *office_new(struct muster *muster) NEVER_NULL;
void office_open(struct office *office);

/* From the loop, where the request is also answered. */
void office_call(struct office *office, struct http_request *request,
		 const struct muster_route *route);

/* From any thread. Takes the reference. */
void office_post(struct office *office, json_t *event);

/* Waits for what is in hand, so abort the API first. */
void office_free(struct office *office);
