/* Reading the vehicles. */
#include "fleetd/api/relay.h"
#include "fleetd/fleet/view.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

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

struct ranked {
	double distance;
	struct drone *drone;
};

static int by_distance(const void *first, const void *second)
{
	const struct ranked *a = first, *b = second;

	return (a->distance > b->distance) - (a->distance < b->distance)
		       ?: strcmp(a->drone->name, b->drone->name);
}

static void reply_nearest(struct http_request *request, const struct fleet *fleet,
			  struct geo_point place, size_t limit)
{
	size_t count = 0, length, view_length;
	struct ranked *ranked = xcalloc(fleet_size(fleet) + 1, sizeof(*ranked));
	char *text;
	FILE *out = must(open_memstream(&text, &length));

	FLEET_FOREACH(drone, fleet, auth_scope(request)) {
		double distance = geo_distance(drone_telemetry(drone)->position.point, place);

		ranked[count++] = (struct ranked){ isnan(distance) ? INFINITY : distance, drone };
	}
	qsort(ranked, count, sizeof(*ranked), by_distance);
	fputc('[', out);
	for (size_t i = 0; i < count && i < limit; i++) {
		const char *view = view_text(ranked[i].drone, clock_now_ms(), &view_length);

		fprintf(out, "%s%.*s", i ? "," : "", (int)view_length, view);
	}
	fputc(']', out);
	fclose(out);
	http_reply_bytes(request, 200, HTTP_JSON, text, length);
	free(text);
	free(ranked);
}

void api_drones(struct http_request *request, void *context)
{
	static const struct param table[] = {
		{ "lat", PARAM_NUMBER, .min = -90, .max = 90 },
		{ "lon", PARAM_NUMBER, .min = -180, .max = 180 },
		{ "nearest", PARAM_INTEGER, .min = 1, .max = 1e6 },
		{ 0 },
	};
	struct fleetd *fleetd = context;
	bool asks = http_request_query_text(request);
	const json_t *query = asks ? http_checked_query(request, table) : NULL;
	struct geo_point place = { json_get_number(query, "lat"), json_get_number(query, "lon") };

	if (!query && asks)
		return;
	if (json_object_size(query) == 3) {
		reply_nearest(request, fleetd->fleet, place,
			      (size_t)json_get_integer(query, "nearest"));
	} else if (json_object_size(query)) {
		http_reply_error(request, 422, "give nearest, lat and lon together");
	} else {
		struct http_blob *views =
			fleet_views(fleetd->fleet, auth_scope(request), clock_now_ms());

		http_reply_blob(request, 200, HTTP_JSON, views);
		http_blob_release(views);
	}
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
