/* The arguments of a patrol. Once completed, they have either `route`, in metres from home, or
 * `points`, fixed to the ground. */
#include "plugins/patrol/patrol.h"

#include <math.h>

#define DEFAULT_ALTITUDE_M 30
#define LOWEST_ALTITUDE_M 2

const struct muster_arg patrol_args[] = {
	{ "points", MUSTER_ROUTE, false, NULL, 1, MISSION_MAX_ITEMS, "in latitude and longitude" },
	{ "route", MUSTER_ROUTE, false, NULL, 1, MISSION_MAX_ITEMS,
	  "or in metres north and east of home" },
	{ "saved", MUSTER_TEXT, false, NULL, 0, 0, "a saved route; by default the vehicle's own" },
	{ "altitude", MUSTER_NUMBER, false, NULL, ROUTE_MIN_ALTITUDE_M, ROUTE_MAX_ALTITUDE_M,
	  "metres above the datum; 30 above home by default" },
	{ "datum", MUSTER_TEXT, false, NULL, 0, 0, "what heights count from: home, sea or ground" },
	{ "start", MUSTER_INTEGER, false, NULL, 0, MISSION_MAX_ITEMS,
	  "the point to begin at, from 0" },
	{ "loops", MUSTER_INTEGER, false, "1", 1, 50, "times round the route" },
	{ "speed", MUSTER_NUMBER, false, NULL, ROUTE_MIN_SPEED_M_S, ROUTE_MAX_SPEED_M_S,
	  "metres per second" },
	{ "hold", MUSTER_NUMBER, false, NULL, 0, ROUTE_MAX_HOLD_S, "seconds at each point" },
	{ "radius", MUSTER_NUMBER, false, NULL, 0.5, 20,
	  "metres from a point that count as there" },
	{ 0 },
};

bool patrol_is_fixed(const json_t *points)
{
	return json_is_object(json_array_get(points, 0));
}

json_t *patrol_points(const json_t *args)
{
	return json_object_get(args, "points") ?: json_object_get(args, "route");
}

static bool counts_from_home(const json_t *args)
{
	return !json_object_get(args, "datum") ||
	       json_has_text(args, "datum", mission_datum_names[DATUM_HOME]);
}

const char *patrol_check_datum(const json_t *args, const json_t *points)
{
	if (counts_from_home(args))
		return NULL;
	if (text_index(mission_datum_names, json_get_text(args, "datum")) < 0)
		return "datum must be home, sea or ground";
	return patrol_is_fixed(points) ? NULL : "that datum needs points in latitude and longitude";
}

/* A route's heights mean nothing without its own datum, so a job cannot give it another. */
static const char *load_saved(struct muster *muster, const char *drone, json_t *args)
{
	const char *name = json_string_value(json_object_get(args, "saved"));
	json_t *saved = muster_load(muster, ROUTE_SHELF, name ?: drone);
	json_t *points = json_object_get(saved, "fixed") ?: json_object_get(saved, "points");
	const char *datum = json_string_value(json_object_get(saved, "datum")) ?: "home";
	const char *refusal = NULL;

	if (!json_array_size(points))
		refusal = name ? "no route is saved under that name"
			       : "route is required, as none is saved for this vehicle";
	else if (json_object_get(args, "datum") && !json_has_text(args, "datum", datum))
		refusal = "that route was saved with another datum";
	else if (!counts_from_home(saved) && !json_object_get(args, "datum") &&
		 json_object_get(args, "altitude"))
		refusal = "that route's heights do not count from home: give its datum with the "
			  "altitude";
	else
		json_object_update_new(args, json_pack("{sO ss sO*}", "points", points, "saved",
						       name ?: drone, "datum",
						       json_object_get(saved, "datum")));
	json_decref(saved);
	return refusal;
}

const char *patrol_complete_args(struct muster *muster, const char *drone, json_t *args)
{
	if (json_object_get(args, "points") && json_object_get(args, "route"))
		return "give either points or route";

	const char *refusal = patrol_points(args) ? NULL : load_saved(muster, drone, args);

	if (refusal)
		return refusal;

	json_t *points = json_incref(patrol_points(args));

	json_object_del(args, "points");
	json_object_del(args, "route");
	json_object_set_new(args, patrol_is_fixed(points) ? "points" : "route", points);
	if ((int64_t)json_array_size(points) * json_get_integer(args, "loops") > MISSION_MAX_ITEMS)
		return "the route's points times loops must be at most 10,000";
	if ((size_t)json_get_integer(args, "start") >= json_array_size(points))
		return "start counts from 0, and is past the route's last point";
	if (counts_from_home(args))
		json_object_update_missing_new(args,
					       json_pack("{si}", "altitude", DEFAULT_ALTITUDE_M));
	if (counts_from_home(args) && json_get_number(args, "altitude") < LOWEST_ALTITUDE_M)
		return "altitude must be at least 2";
	return patrol_check_datum(args, points);
}

static double highest_altitude(const json_t *args)
{
	const json_t *points = patrol_points(args);
	double highest = points ? NAN : json_get_number(args, "altitude");

	for (size_t i = 0; i < json_array_size(points); i++) {
		const json_t *point = json_array_get(points, i);

		highest = fmax(highest,
			       json_get_number(json_object_get(point, "altitude") ? point : args,
					       "altitude"));
	}
	return highest;
}

json_t *patrol_describe(struct muster *muster, const char *drone, const json_t *args)
{
	struct muster_call check = { .muster = muster };
	json_t *checked = muster_checked(&check, patrol_args, args);
	const char *name = patrol_points(checked) ? NULL : json_string_value(json_object_get(checked, "saved")) ?: drone;

	patrol_complete_args(muster, drone, checked);

	const json_t *points = patrol_points(checked);
	json_t *described = json_pack(
		"{so s{ss? sI sb sb}}", "altitude", json_number_or_null(highest_altitude(checked)),
		"route", "name", name, "count", (json_int_t)json_array_size(points), "relative",
		points && !patrol_is_fixed(points), "missing", !points);

	json_decref(checked);
	return described;
}
