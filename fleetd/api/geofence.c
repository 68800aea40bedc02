/* The site's geofence, which the arbiter keeps. */
#include "fleetd/api/relay.h"
#include "libcommon/base/clock.h"
#include "libcommon/geo/fence.h"

#include <stdlib.h>

static json_t *describe(struct fleet *fleet, json_t *stored)
{
	struct fence *fence = NEW(struct fence);
	json_t *drones = json_object();
	struct error ignored;

	fence_from_json(stored, fence, &ignored);
	for (size_t i = 0; i < fleet_size(fleet); i++) {
		struct drone *drone = fleet_at(fleet, i);
		const struct telemetry *telemetry = drone_telemetry(drone);
		struct geo_point home = telemetry->home.point;

		if (!geo_is_valid(home) && drone_has_position(drone, clock_now_ms()))
			home = telemetry->position.point;
		json_object_set_new(drones, drone->name,
				    json_pack("{sb sn sn}", "applies", fence_applies(fence, home),
					      "onboard", "onboard_error"));
	}
	free(fence);
	return json_pack("{sO so}", "fence", stored, "drones", drones);
}

void api_geofence(struct http_request *request, void *context)
{
	const struct fleetd *fleetd = context;
	json_t *stored = fleet_fence(fleetd->fleet);

	if (stored)
		http_reply_json(request, 200, describe(fleetd->fleet, stored));
	else
		http_reply_error(request, 503, "the geofence is unknown: jobd is away");
}

static void on_stored(struct relay *relay, json_t *reply)
{
	struct fleet *fleet = relay->fleetd->fleet;
	json_t *stored = json_object_get(reply, "fence"), *answer = describe(fleet, stored);

	fleet_hear_fence(fleet, reply);
	json_object_set(answer, "conflicts", json_object_get(reply, "conflicts"));
	http_reply_json(relay->request, 200, answer);
	relay_free(relay);
}

void api_set_geofence(struct http_request *request, void *context)
{
	bool clear = http_request_method(request) == HTTP_DELETE;
	const char *action = clear ? "geofence_clear" : "geofence_set";
	struct error error;
	json_t *fence = clear ? json_null() : http_request_json(request, &error);

	if (fence)
		relay_ask(relay_new(context, request, NULL, action),
			  (struct fleet_question){ .verb = "fence",
						   .body = json_pack("{sO}", "fence", fence) },
			  on_stored);
	else
		auth_refuse(context, request, 422, NULL, action, NULL, "%s", error.text);
}
