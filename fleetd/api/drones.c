/* Reading the vehicles. */
#include "fleetd/api/relay.h"
#include "fleetd/fleet/view.h"
#include "libcommon/base/clock.h"

/* False means that the request has been answered. */
static bool read_raw(struct http_request *request, bool *raw)
{
	static const struct param table[] = { { .name = "raw", .type = PARAM_BOOL }, { 0 } };

	*raw = false;
	if (!http_request_query_text(request))
		return true;

	const json_t *query = http_checked_query(request, table);

	*raw = json_get_bool(query, "raw");
	return query;
}

void api_drones(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	struct http_blob *views = fleet_views(fleetd->fleet, auth_scope(request), clock_now_ms());

	http_reply_blob(request, 200, HTTP_JSON, views);
	http_blob_release(views);
}

void api_drone(struct http_request *request, void *context)
{
	struct drone *drone = relay_find_drone(context, request, NULL);
	size_t length;
	bool raw;

	if (!drone || !read_raw(request, &raw))
		return;
	if (raw) {
		http_reply_json(request, 200, view_with_raw(drone, clock_now_ms()));
		return;
	}

	const char *text = view_text(drone, clock_now_ms(), &length);

	http_reply_bytes(request, 200, HTTP_JSON, text, length);
}

void api_patrol(struct http_request *request, void *context)
{
	struct drone *drone = relay_find_drone(context, request, NULL);
	bool raw;

	if (!drone || !read_raw(request, &raw))
		return;
	if (drone_is_online(drone, clock_now_ms()))
		http_reply_json(request, 200, view_patrol(drone, raw));
	else
		http_reply_error(request, 422, "%s is offline, so how its patrol stands is unknown",
				 drone->name);
}
