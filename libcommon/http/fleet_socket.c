/* Opens a WebSocket to the fleet API. */
#include "libcommon/http/fleet_socket.h"

#include <stdlib.h>

enum { FIRST_REFUSAL_CODE = 4000 };

struct websocket *fleet_socket_dial(struct event_base *base, const struct fleet_client *client,
				    const char *path, const struct websocket_handlers *handlers,
				    void *context, struct error *error)
{
	struct websocket *socket = NULL;
	struct fleet_location to;

	if (fleet_client_locate(client, &to, error)) {
		char *authorization = xasprintf("Bearer %s", to.token);
		char *target = xasprintf("/api/v1%s", path);
		const struct http_header headers[] = { { "Authorization", authorization }, { 0 } };
		const struct websocket_options options = { to.url, target, headers,
							   .trust.pin = to.pin };

		socket = websocket_dial(base, &options, handlers, context);
		free(target);
		free(authorization);
	}
	fleet_location_free(&to);
	return socket;
}

bool fleet_socket_was_refused(const struct websocket_end *end)
{
	return end->code >= FIRST_REFUSAL_CODE || end->http_status / 100 == 4;
}
