/* Saved routes and drafts. A route that is named like a vehicle is that vehicle's own.
 *
 * A record has `fixed`, its points in latitude and longitude, and `points`, the same in metres from
 * one home for DroneOS's clients. Without `fixed` it counts from the home of whoever flies it: so
 * do those that 0.2.0 saved, and until its first flight one that is marked `awaits_home`. */
#include "libcommon/base/clock.h"
#include "plugins/patrol/patrol.h"

#include <math.h>

#define DRAFT_SHELF "draft"
#define FARTHEST_M 50000
#define SAME_HOME_M 1.0

enum {
	MAX_ON_A_SHELF = 1000,
	SHORT_ROUTE = 100,
	LISTED_POINTS = 20000, /* of longer routes, so that the list stays within fleetd's limit */
};

json_t *saved_fix(const json_t *pairs, struct geo_point home)
{
	json_t *fixed = json_array(), *pair;
	size_t index;

	json_array_foreach(pairs, index, pair) {
		struct geo_point point = geo_point_at(
			home, (struct geo_offset){ json_number_value(json_array_get(pair, 0)),
						   json_number_value(json_array_get(pair, 1)) });

		json_array_append_new(fixed, json_pack("{sf sf}", "lat", point.lat, "lon",
						       remainder(point.lon, 360)));
	}
	return fixed;
}

json_t *saved_offsets(const json_t *fixed, struct geo_point home)
{
	json_t *pairs = json_array();

	for (size_t i = 0; geo_is_valid(home) && i < json_array_size(fixed); i++) {
		struct geo_offset offset =
			geo_offset_from(home, point_from_json(json_array_get(fixed, i)));

		/* Adding 0 turns -0 into 0. */
		json_array_append_new(pairs, json_pack("[ff]", round(offset.north * 10) / 10 + 0,
						       round(offset.east * 10) / 10 + 0));
	}
	return pairs;
}

static void fix_record(json_t *record, struct geo_point home, const char *origin)
{
	json_object_update_new(record, json_pack("{so ss?}", "fixed",
						 saved_fix(json_object_get(record, "points"), home),
						 "origin", origin));
	json_object_del(record, "awaits_home");
}

void saved_settle(struct muster *muster, const char *name, const char *drone, struct geo_point home)
{
	json_t *record = muster_load(muster, ROUTE_SHELF, name);

	if (json_get_bool(record, "awaits_home") && geo_is_valid(home)) {
		fix_record(record, home, drone);
		if (muster_store(muster, ROUTE_SHELF, name, record))
			muster_record(
				muster,
				(struct muster_entry){ "route_fixed", .drone = drone,
						       .args = json_pack("{ss}", "route", name) },
				"the route %s is now fixed to the ground, from the home of %s",
				name, drone);
	}
	json_decref(record);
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

/* Returns the record, which may be NULL. */
static json_t *describe(json_t *record)
{
	const json_t *fixed = json_object_get(record, "fixed");

	json_object_update_new(
		record,
		json_pack("{sb sI}", "relative", !fixed, "count",
			  (json_int_t)json_array_size(fixed ?: json_object_get(record, "points"))));
	return record;
}

json_t *saved_list(struct muster_call *call)
{
	json_t *all = muster_load_all(call->muster, ROUTE_SHELF), *record;
	int64_t listed = 0;
	const char *name;

	json_object_foreach(all, name, record) {
		int64_t count = json_get_integer(describe(record), "count");

		if (count > SHORT_ROUTE && (listed += count) > LISTED_POINTS) {
			json_object_del(record, "points");
			json_object_del(record, "fixed");
		}
	}
	return all;
}

json_t *saved_show(struct muster_call *call)
{
	return describe(muster_load(call->muster, ROUTE_SHELF, call->name))
		       ?: muster_refuse(call, 404, "no such route");
}

static struct geo_point home_of(struct muster_call *call, const char *drone)
{
	json_t *view = name_is_valid(drone)
			       ? muster_api(call->muster, "GET", NULL, NULL, "/drones/%s", drone)
			       : NULL;
	struct geo_point home = point_of_home(view);

	json_decref(view);
	return home;
}

/* A client draws these metres from the vehicle's home, which may have moved since they were saved.
 */
static json_t *show_for_vehicle(struct muster_call *call, const char *shelf)
{
	json_t *record = muster_load(call->muster, shelf, call->name)
				 ?: json_pack("{s[] sn sn}", "points", "operator", "updated");
	const json_t *fixed = json_object_get(record, "fixed");
	struct geo_point home = fixed ? home_of(call, call->name) : (struct geo_point){ NAN, NAN };

	if (geo_is_valid(home))
		json_object_set_new(record, "points", saved_offsets(fixed, home));
	return describe(record);
}

json_t *saved_show_own(struct muster_call *call)
{
	return show_for_vehicle(call, ROUTE_SHELF);
}

json_t *saved_show_draft(struct muster_call *call)
{
	return show_for_vehicle(call, DRAFT_SHELF);
}

/* The home that a route's metres count from if it names none: that of the vehicle of its name, or
 * else the one that all vehicles share. Sets `origin` to the vehicle. NAN if there is none. */
static struct geo_point default_home(struct muster_call *call, char origin[NAME_SIZE])
{
	json_t *views = muster_api(call->muster, "GET", NULL, NULL, "/drones"), *view;
	struct geo_point home = point_of_home(json_array_get(views, 0));
	size_t index;

	text_format(origin, NAME_SIZE, "%s", json_get_text(json_array_get(views, 0), "name"));
	json_array_foreach(views, index, view) {
		if (json_has_text(view, "name", call->name)) {
			text_format(origin, NAME_SIZE, "%s", call->name);
			home = point_of_home(view);
			break;
		}
		if (!(geo_distance(home, point_of_home(view)) <= SAME_HOME_M))
			home = (struct geo_point){ NAN, NAN };
	}
	json_decref(views);
	return home;
}

static bool is_in_range(struct muster_call *call, const json_t *pairs)
{
	size_t index;
	json_t *pair;

	json_array_foreach(pairs, index, pair)
		if (fabs(json_number_value(json_array_get(pair, 0))) > FARTHEST_M ||
		    fabs(json_number_value(json_array_get(pair, 1))) > FARTHEST_M)
			return muster_refuse(call, 422, "point %zu is over 50 km from home",
					     index + 1);
	return true;
}

static json_t *save(struct muster_call *call, const char *shelf)
{
	json_t *points = json_object_get(call->body, "points");
	const char *given = json_string_value(json_object_get(call->body, "origin"));
	const char *refusal = patrol_check_datum(call->body, points);
	char origin[NAME_SIZE];

	/* DroneOS's clients clear a route so. */
	if (!json_array_size(points))
		return muster_store(call->muster, shelf, call->name, NULL)
			       ? show_for_vehicle(call, shelf)
			       : muster_refuse(call, 503, "the route could not be removed");
	if (refusal)
		return muster_refuse(call, 422, "%s", refusal);
	if (!is_in_range(call, points))
		return NULL;
	TEXT_SET(origin, "%s", given ?: "");

	struct geo_point home = given ? home_of(call, given) : default_home(call, origin);

	if (given && !geo_is_valid(home))
		return muster_refuse(call, 422, "the home of %s is unknown", given);

	json_t *record = json_pack("{sO sO*}", "points", points, "datum",
				   json_object_get(call->body, "datum"));

	if (patrol_is_fixed(points))
		json_object_update_new(record, json_pack("{sO so ss?}", "fixed", points, "points",
							 saved_offsets(points, home), "origin",
							 geo_is_valid(home) ? origin : NULL));
	else if (geo_is_valid(home))
		fix_record(record, home, origin);
	else
		json_object_set_new(record, "awaits_home", json_true());
	return describe(patrol_keep(call, shelf, record));
}

json_t *saved_put(struct muster_call *call)
{
	bool clears = !json_array_size(json_object_get(call->body, "points"));

	return !clears || schedule_spares_route(call) ? save(call, ROUTE_SHELF) : NULL;
}

json_t *saved_put_draft(struct muster_call *call)
{
	return save(call, DRAFT_SHELF);
}

json_t *saved_delete(struct muster_call *call)
{
	return schedule_spares_route(call) ? patrol_discard(call, ROUTE_SHELF) : NULL;
}
