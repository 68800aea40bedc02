/* Saved routes. One that is named like a vehicle is that vehicle's own. */
#include "libcommon/base/clock.h"
#include "plugins/patrol/patrol.h"

#include <math.h>

#define SHELF "route"
#define DRAFT_SHELF "draft"
#define FARTHEST_M 50000

enum { MAX_POINTS = 100, MAX_VISITS = 500, MAX_ON_A_SHELF = 1000 };

const struct muster_arg patrol_args[] = {
	{ "route", MUSTER_POINTS, false, NULL, 1, MAX_POINTS, "metres north and east of home" },
	{ "saved", MUSTER_TEXT, false, NULL, 0, 0, "a saved route; by default the vehicle's own" },
	{ "altitude", MUSTER_NUMBER, false, "30", 2, 120, "metres above home" },
	{ "loops", MUSTER_INTEGER, false, "1", 1, 50, "times round the route" },
	{ "speed", MUSTER_NUMBER, false, NULL, 1, 10, "metres per second" },
	{ "hold", MUSTER_NUMBER, false, NULL, 0, 300, "seconds at each point" },
	{ "radius", MUSTER_NUMBER, false, NULL, 0.5, 20,
	  "metres from a point that count as there" },
	{ 0 },
};

const char *patrol_complete_args(struct muster *muster, const char *drone, json_t *args)
{
	const char *name = json_string_value(json_object_get(args, "saved"));

	if (!json_object_get(args, "route")) {
		json_t *saved = muster_load(muster, SHELF, name ?: drone);

		if (!json_array_size(json_object_get(saved, "points"))) {
			json_decref(saved);
			return name ? "no route is saved under that name"
				    : "route is required, as none is saved for this vehicle";
		}
		json_object_set(args, "route", json_object_get(saved, "points"));
		json_decref(saved);
	}
	if ((int64_t)json_array_size(json_object_get(args, "route")) *
		    json_get_integer(args, "loops") >
	    MAX_VISITS)
		return "the route's points times loops must be at most 500";
	return NULL;
}

json_t *patrol_describe_route(struct muster *muster, const char *drone, const json_t *args)
{
	struct muster_call check = { .muster = muster };
	json_t *checked = muster_checked(&check, patrol_args, args);
	const char *name = json_object_get(checked, "route") ? NULL : json_string_value(json_object_get(checked, "saved")) ?: drone;

	patrol_complete_args(muster, drone, checked);

	size_t count = json_array_size(json_object_get(checked, "route"));
	json_t *described = json_pack("{ss? sI sb sb}", "name", name, "count", (json_int_t)count,
				      "relative", true, "missing", !count);

	json_decref(checked);
	return described;
}

static bool has_room(struct muster_call *call, const char *shelf)
{
	json_t *kept = muster_load(call->muster, shelf, call->name);

	json_decref(kept);
	return kept || muster_count(call->muster, shelf) < MAX_ON_A_SHELF;
}

json_t *patrol_keep(struct muster_call *call, const char *shelf, json_t *taken_value)
{
	json_object_update_new(taken_value, json_pack("{ss so}", "operator", call->operator_name,
						      "updated", json_time(clock_wall_ms())));
	if (!name_is_valid(call->name))
		muster_refuse(call, 422, "a %s's name is " NAME_RULE, shelf);
	else if (!has_room(call, shelf))
		muster_refuse(call, 409, "there are %d %ss already", MAX_ON_A_SHELF, shelf);
	else if (!muster_store(call->muster, shelf, call->name, taken_value))
		muster_refuse(call, 503, "the %s could not be stored", shelf);
	else
		return taken_value;
	json_decref(taken_value);
	return NULL;
}

json_t *patrol_discard(struct muster_call *call, const char *shelf)
{
	json_t *kept = muster_load(call->muster, shelf, call->name);

	if (!kept)
		return muster_refuse(call, 404, "no such %s", shelf);
	json_decref(kept);
	if (!muster_store(call->muster, shelf, call->name, NULL))
		return muster_refuse(call, 503, "the %s could not be removed", shelf);
	return json_pack("{ss}", "removed", call->name);
}

static json_t *list_routes(struct muster_call *call)
{
	return muster_load_all(call->muster, SHELF);
}

static json_t *show_route(struct muster_call *call)
{
	return muster_load(call->muster, SHELF, call->name)
		       ?: muster_refuse(call, 404, "no such route");
}

static json_t *load_or_empty(struct muster_call *call, const char *shelf)
{
	return muster_load(call->muster, shelf, call->name)
		       ?: json_pack("{s[] sn sn}", "points", "operator", "updated");
}

static json_t *show_own_route(struct muster_call *call)
{
	return load_or_empty(call, SHELF);
}

static json_t *show_draft(struct muster_call *call)
{
	return load_or_empty(call, DRAFT_SHELF);
}

static json_t *save_points(struct muster_call *call, const char *shelf)
{
	json_t *points = json_object_get(call->body, "points"), *point;
	size_t index;

	/* DroneOS's clients clear a route so. */
	if (!json_array_size(points))
		return muster_store(call->muster, shelf, call->name, NULL)
			       ? load_or_empty(call, shelf)
			       : muster_refuse(call, 503, "the route could not be removed");
	json_array_foreach(points, index, point)
		if (fabs(json_number_value(json_array_get(point, 0))) > FARTHEST_M ||
		    fabs(json_number_value(json_array_get(point, 1))) > FARTHEST_M)
			return muster_refuse(call, 422, "point %zu is over 50 km from home",
					     index + 1);
	return patrol_keep(call, shelf, json_pack("{sO}", "points", points));
}

static json_t *save_route(struct muster_call *call)
{
	bool clears = !json_array_size(json_object_get(call->body, "points"));

	return !clears || schedule_spares_route(call) ? save_points(call, SHELF) : NULL;
}

static json_t *save_draft(struct muster_call *call)
{
	return save_points(call, DRAFT_SHELF);
}

static json_t *delete_route(struct muster_call *call)
{
	return schedule_spares_route(call) ? patrol_discard(call, SHELF) : NULL;
}

static json_t *pass_on(struct muster_call *call, const char *command)
{
	if (!name_is_valid(call->name))
		return muster_refuse(call, 404, "no such vehicle");
	return muster_api(call->muster, "POST", NULL, &call->refusal, "/drones/%s/%s", call->name,
			  command);
}

static json_t *pause_patrol(struct muster_call *call)
{
	return pass_on(call, "patrol_pause");
}

static json_t *resume_patrol(struct muster_call *call)
{
	return pass_on(call, "patrol_resume");
}

static const struct muster_arg route_members[] = {
	{ "points", MUSTER_POINTS, true, NULL, 0, MAX_POINTS, NULL },
	{ 0 },
};

const struct muster_route patrol_routes[] = {
	{ "GET", "/routes", list_routes, NULL },
	{ "GET", "/routes/{name}", show_route, NULL },
	{ "PUT", "/routes/{name}", save_route, route_members },
	{ "DELETE", "/routes/{name}", delete_route, NULL },
	{ "GET", "/drones/{name}/route", show_own_route, NULL },
	{ "PUT", "/drones/{name}/route", save_route, route_members },
	{ "GET", "/drafts/{name}", show_draft, NULL },
	{ "PUT", "/drafts/{name}", save_draft, route_members },
	{ "POST", "/drones/{name}/pause", pause_patrol, NULL },
	{ "POST", "/drones/{name}/resume", resume_patrol, NULL },
	{ "GET", "/schedules", schedule_list, NULL },
	{ "PUT", "/schedules/{name}", schedule_put, NULL },
	{ "PATCH", "/schedules/{name}", schedule_patch, NULL },
	{ "DELETE", "/schedules/{name}", schedule_delete, NULL },
	{ 0 },
};
