/* The fleet API's WebSockets, for a client that finds fleetd as fleet_client.h does. */
#pragma once

#include "libcommon/http/fleet_client.h"
#include "libcommon/http/websocket.h"

/* `path` is under /api/v1. NULL if there is no address or token yet. */
struct websocket *fleet_socket_dial(struct event_base *base, const struct fleet_client *client,
				    const char *path, const struct websocket_handlers *handlers,
				    void *context, struct error *error);

/* Whether fleetd turned it down or closed it for a reason that trying again does not change. */
bool fleet_socket_was_refused(const struct websocket_end *end);
