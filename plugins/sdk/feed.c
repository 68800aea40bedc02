#include "plugins/sdk/feed.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"
#include "libcommon/http/fleet_socket.h"

#include <event2/event.h>
#include <stdlib.h>

enum { RETRY_MS = 250, REFUSED_RETRY_MS = 2000 };

struct feed {
	struct event_base *base;
	struct plugin_api *api;
	const char *path;
	feed_handler *handle;
	void *context;
	struct websocket *socket;
	struct event *retry;
};

static void on_message(void *context, const void *bytes, size_t length, bool binary UNUSED)
{
	const struct feed *feed = context;
	struct error ignored;
	json_t *event = json_parse(bytes, length, &ignored);

	if (!json_object_get(event, "command"))
		json_object_set(event, "command", json_object_get(event, "type"));
	if (json_is_object(event))
		feed->handle(event, feed->context);
	json_decref(event);
}

static void on_end(void *context, const struct websocket_end *end)
{
	struct feed *feed = context;
	bool refused = end->http_status || fleet_socket_was_refused(end);

	log_debug("%s is closed: %s", feed->path, end->reason);
	feed->socket = NULL;
	timer_after(feed->retry, refused ? REFUSED_RETRY_MS : RETRY_MS);
}

static void on_retry(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	static const struct websocket_handlers handlers = { .on_message = on_message,
							    .on_end = on_end };
	struct feed *feed = context;
	struct error ignored;

	feed->socket = fleet_socket_dial(feed->base, plugin_api_locator(feed->api), feed->path,
					 &handlers, feed, &ignored);
	if (!feed->socket)
		timer_after(feed->retry, RETRY_MS);
}

struct feed *feed_open(struct event_base *base, struct plugin_api *api, const char *path,
		       feed_handler *handle, void *context)
{
	struct feed *feed = NEW(struct feed);

	*feed = (struct feed){ base,   api,	path,
			       handle, context, .retry = must(evtimer_new(base, on_retry, feed)) };
	timer_after(feed->retry, 0);
	return feed;
}

void feed_close(struct feed *feed)
{
	if (!feed)
		return;
	websocket_free(feed->socket);
	event_free(feed->retry);
	free(feed);
}
