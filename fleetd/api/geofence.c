/* A site's geofence, which its arbiter keeps. */
#include "fleetd/api/relay.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/params.h"
#include "libcommon/geo/fence.h"

#include <stdlib.h>
#include <string.h>

/* The site that the request means, or NULL with the status of a refusal. */
static const char *site_meant(const struct fleet *fleet, struct http_request *request, int *status,
			      struct error *error)
{
	const char *scope = auth_scope(request);
	const char *site = strcmp(scope, SITE_LOCAL) == 0 ? "" : scope;

	if (strchr(scope, ',') ||
	    (!*scope && fleet_is_centre(fleet) && !fleet_knows_site(fleet, ""))) {
		*status = 422;
		error_set(error, "each site has its own geofence: say which site");
		return NULL;
	}
	if (*site && !fleet_knows_site(fleet, site)) {
		*status = 404;
		error_set(error, "no such site: %s", site);
		return NULL;
	}
	return site;
}

static json_t *describe(struct fleet *fleet, const char *site, json_t *stored)
{
	struct fence *fence = NEW(struct fence);
	json_t *drones = json_object();
	struct error ignored;

	fence_from_json(stored, fence, &ignored);
	FLEET_FOREACH(drone, fleet, *site ? site : SITE_LOCAL) {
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
	struct error error;
	int status;
	const char *site = site_meant(fleetd->fleet, request, &status, &error);
	json_t *stored = site ? fleet_fence(fleetd->fleet, site) : NULL;

	if (!site)
		http_reply_error(request, status, "%s", error.text);
	else if (stored)
		http_reply_json(request, 200, describe(fleetd->fleet, site, stored));
	else
		http_reply_error(request, 503, "the geofence is unknown: jobd is away");
}

static void on_stored(struct relay *relay, const struct jobs_reply *reply)
{
	struct fleet *fleet = relay->fleetd->fleet;
	const char *site = site_of_client(relay->arbiter);
	json_t *fence = reply->fence ?: json_null();
	json_t *answer = describe(fleet, site, fence);

	fleet_hear_fence(fleet, site, fence);
	json_object_set(answer, "conflicts", reply->conflicts);
	http_reply_json(relay->request, 200, answer);
	relay_free(relay);
}

/* A new object, or NULL. `replaces` is the revision that the caller's change is based on. */
static json_t *read_change_query(struct http_request *request, struct error *error)
{
	static const struct param table[] = {
		{ "site", .type = PARAM_TEXT },
		{ "replaces", PARAM_INTEGER, .min = 0, .max = 0x1p53 },
		{ 0 },
	};
	const json_t *given = http_request_query(request, error);
	json_t *query = given ? params_check(table, given, PARAMS_REFUSE_UNKNOWN, error) : NULL;

	if (!query)
		error_set(error, "%s: this query takes only site and replaces", error->text);
	return query;
}

void api_set_geofence(struct http_request *request, void *context)
{
	bool clear = http_request_method(request) == HTTP_DELETE;
	const char *action = clear ? "geofence_clear" : "geofence_set";
	struct error error;
	int status = 422;
	const struct fleet *fleet = ((struct fleetd *)context)->fleet;
	json_t *query = read_change_query(request, &error);
	const char *site = query ? site_meant(fleet, request, &status, &error) : NULL;
	json_t *fence = !site ? NULL : clear ? json_null() : http_request_json(request, &error);

	if (!fence) {
		auth_refuse(context, request, status, NULL, action, NULL, "%s", error.text);
		json_decref(query);
		return;
	}

	struct relay *relay = relay_new(context, request, NULL, action);

	TEXT_SET(relay->arbiter, "%s", site_route(site, JOBS_LOCAL_ARBITER, "").to);
	relay_ask(relay,
		  (struct jobs_request){ REQUEST_FENCE, .fence = fence,
					 .replaces = json_object_get(query, "replaces") },
		  on_stored);
	json_decref(query);
}
