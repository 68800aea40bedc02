#include "fleetd/fleet/order.h"

#include "libcommon/mission/route.h"

#include <math.h>
#include <string.h>

#define NUMBER(key, otherwise, least, most)                                                   \
	{                                                                                     \
		.name = (key), .type = PARAM_NUMBER, .fallback = (otherwise), .min = (least), \
		.max = (most)                                                                 \
	}
#define PLACE                                                                                      \
	NUMBER("north", NULL, -ORDER_RANGE_M, ORDER_RANGE_M),                                      \
		NUMBER("east", NULL, -ORDER_RANGE_M, ORDER_RANGE_M), NUMBER("lat", NULL, -90, 90), \
		NUMBER("lon", NULL, -180, 180)
#define DATUM                                       \
	{                                           \
		.name = "datum", .type = PARAM_TEXT \
	}
#define POINTS(key)                                                                    \
	{                                                                              \
		.name = (key), .type = PARAM_ARRAY, .min = 1, .max = MISSION_MAX_ITEMS \
	}

/* jobd holds a height to the ceiling, which depends on the geofence. */
#define ALTITUDE(otherwise) \
	NUMBER("altitude", otherwise, ROUTE_MIN_ALTITUDE_M, ROUTE_MAX_ALTITUDE_M)
#define SPEED(otherwise) NUMBER("speed", otherwise, ROUTE_MIN_SPEED_M_S, ROUTE_MAX_SPEED_M_S)

#define PATROL_HEIGHT_M 15.0

static const struct param no_params[] = { { 0 } };
static const struct param takeoff_params[] = { ALTITUDE("10.0"), { 0 } };

static const struct param goto_params[] = {
	PLACE, ALTITUDE(NULL), DATUM, SPEED(NULL), { .name = "heading", .type = PARAM_NUMBER },
	{ 0 },
};

static const struct param orbit_params[] = {
	PLACE,
	ALTITUDE(NULL),
	DATUM,
	NUMBER("radius", "20.0", 2, 300),
	NUMBER("speed", "3.0", 0.5, ROUTE_MAX_SPEED_M_S),
	{ .name = "clockwise", .type = PARAM_BOOL, .fallback = "true" },
	{ .name = "face_center", .type = PARAM_BOOL, .fallback = "true" },
	{ 0 },
};

static const struct param patrol_params[] = {
	POINTS("points"),
	POINTS("route"),
	ALTITUDE(NULL),
	DATUM,
	{ .name = "start", .type = PARAM_INTEGER, .min = 0, .max = MISSION_MAX_ITEMS },
	{ .name = "loops", .type = PARAM_INTEGER, .fallback = "1", .min = 1, .max = 50 },
	NUMBER("hold", "0.0", 0, ROUTE_MAX_HOLD_S),
	NUMBER("radius", "2.0", 0.5, 20),
	SPEED("5.0"),
	{ 0 },
};

static const struct param mode_params[] = {
	{ .name = "name", .type = PARAM_TEXT, .required = true },
	{ .name = "args", .type = PARAM_OBJECT, .fallback = "{}" },
	ALTITUDE("15.0"),
	SPEED("5.0"),
	{ 0 },
};

static const struct order_type types[] = {
	{ "arm", COMMAND_ARM, no_params },
	{ "disarm", COMMAND_DISARM, no_params },
	{ "takeoff", COMMAND_TAKEOFF, takeoff_params },
	{ "goto", COMMAND_GOTO, goto_params },
	{ "orbit", COMMAND_ORBIT, orbit_params },
	{ "patrol", COMMAND_PATROL, patrol_params },
	{ "mode", COMMAND_PATROL, mode_params },
	{ "resume", COMMAND_RESUME, no_params },
	{ "patrol_resume", COMMAND_RESUME, no_params },
	{ "hold", COMMAND_HOLD, no_params },
	{ "patrol_pause", COMMAND_HOLD, no_params },
	{ "land", COMMAND_LAND, no_params },
	{ "return_home", COMMAND_RETURN_HOME, no_params },
	{ "kill", COMMAND_KILL, no_params },
};

const struct order_type *order_type_named(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(types); i++)
		if (strcmp(types[i].name, name) == 0)
			return &types[i];
	return NULL;
}

static json_t *check_arguments(const struct order_type *type, const json_t *given, bool on_wheels,
			       struct error *error)
{
	json_t *wanted = given ? json_copy((json_t *)given) : json_object();
	double speed;

	if (on_wheels)
		json_object_del(wanted, "altitude");
	if (type->kind == COMMAND_GOTO && params_number(json_object_get(wanted, "speed"), &speed) &&
	    speed == 0)
		json_object_del(wanted, "speed");

	json_t *args = params_check(type->params, wanted, PARAMS_IGNORE_UNKNOWN, error);

	if (on_wheels)
		json_object_del(args, "altitude");
	json_decref(wanted);
	return args;
}

static bool read_offsets(const json_t *pairs, struct geo_point origin, enum mission_datum datum,
			 struct mission *out, struct error *error)
{
	for (size_t i = 0; i < json_array_size(pairs); i++) {
		const json_t *pair = json_array_get(pairs, i);
		struct mission_item item = mission_item_of(MISSION_WAYPOINT);
		struct geo_offset offset;

		if (json_array_size(pair) != 2 ||
		    !params_number(json_array_get(pair, 0), &offset.north) ||
		    !params_number(json_array_get(pair, 1), &offset.east))
			return FAIL(error, "route point %zu must be two numbers, [north, east]",
				    i + 1);
		if (fabs(offset.north) > ORDER_RANGE_M || fabs(offset.east) > ORDER_RANGE_M)
			return FAIL(error, "route point %zu is more than %.0f m from home", i + 1,
				    ORDER_RANGE_M);
		item.point = geo_point_at(origin, offset);
		item.datum = datum;
		item.hold = NAN;
		mission_append(out, item);
	}
	return true;
}

/* Rounding must not refuse a place that was typed as the very limit. */
static bool is_in_range(struct geo_point origin, struct geo_point point)
{
	struct geo_offset offset = geo_offset_from(origin, point);

	return fmax(fabs(offset.north), fabs(offset.east)) <= ORDER_RANGE_M + 0.01;
}

static bool check_datum(enum mission_datum datum, struct error *error)
{
	return datum != DATUM_GROUND ||
	       FAIL(error, "the ground's height is not known: use the datum home or sea");
}

/* The command's own height is above home, so one on another datum goes into the points. */
static bool settle_heights(json_t *args, enum mission_datum datum, struct command *out,
			   struct error *error)
{
	double altitude = out->height;

	if (datum != DATUM_HOME) {
		out->height = NAN;
	} else if (isnan(altitude)) {
		out->height = altitude = PATROL_HEIGHT_M;
		json_object_set_new(args, "altitude", json_real(altitude));
	}
	for (size_t i = 0; i < out->route.count; i++) {
		struct mission_item *item = &out->route.items[i];

		if (!check_datum(item->datum, error))
			return false;
		if (!isnan(item->altitude))
			continue;
		if (item->datum != datum || isnan(altitude))
			return FAIL(error, "point %zu needs an altitude, since its datum is %s",
				    i + 1, mission_datum_names[item->datum]);
		if (datum != DATUM_HOME)
			item->altitude = altitude;
	}
	return true;
}

static bool read_route(const json_t *args, struct geo_point origin, enum mission_datum datum,
		       struct command *out, struct error *error)
{
	const json_t *points = json_object_get(args, "points"),
		     *pairs = json_object_get(args, "route");

	if (!points == !pairs)
		return FAIL(error, points ? "give either points or route, not both"
					  : "points or route is required");
	if (!(points ? route_from_json(points, datum, &out->route, error)
		     : read_offsets(pairs, origin, datum, &out->route, error)))
		return false;
	out->loops = (int)json_get_integer(args, "loops");
	out->start = (int)json_get_integer(args, "start");
	if (command_visits(out) > MISSION_MAX_ITEMS)
		return FAIL(error, "points times loops must be at most %d, not %d",
			    MISSION_MAX_ITEMS, command_visits(out));
	if ((size_t)out->start >= out->route.count)
		return FAIL(error, "start counts from 0, and must be at most %zu",
			    out->route.count - 1);
	for (size_t i = 0; i < out->route.count; i++)
		if (!is_in_range(origin, out->route.items[i].point))
			return FAIL(error, "point %zu is more than %.0f m from home", i + 1,
				    ORDER_RANGE_M);
	return true;
}

static bool read_target(const json_t *args, struct geo_point origin, struct geo_point *out,
			struct error *error)
{
	struct geo_offset offset = { json_get_number(args, "north"),
				     json_get_number(args, "east") };
	bool by_offset = !isnan(offset.north) || !isnan(offset.east);

	*out = (struct geo_point){ json_get_number(args, "lat"), json_get_number(args, "lon") };
	if (isnan(out->lat) && isnan(out->lon)) {
		*out = geo_point_at(origin, offset);
		return geo_is_valid(*out) ||
		       FAIL(error, "%s is required", isnan(offset.north) ? "north" : "east");
	}
	if (by_offset)
		return FAIL(error, "give either north and east, or lat and lon");
	if (!geo_is_valid(*out))
		return FAIL(error, "%s is required", isnan(out->lat) ? "lat" : "lon");
	return is_in_range(origin, *out) ||
	       FAIL(error, "that place is more than %.0f m from home", ORDER_RANGE_M);
}

/* A vehicle that takes a target is armed, so its home stays where it is. */
static bool lower_to_home(const struct telemetry *telemetry, enum mission_datum datum,
			  double *height, struct error *error)
{
	if (datum == DATUM_HOME)
		return true;
	if (!check_datum(datum, error))
		return false;
	if (isnan(*height))
		return FAIL(error, "altitude is required with the datum sea");
	*height -= telemetry_home_altitude(telemetry);
	return !isnan(*height) || FAIL(error, "the altitude of its home is not known");
}

static bool place(json_t *args, struct drone *drone, int64_t now_ms, struct command *out,
		  struct error *error)
{
	struct geo_point origin = drone_origin(drone);
	bool has_home = geo_is_valid(drone_telemetry(drone)->home.point);
	bool on_wheels = drone_status(drone)->kind == KIND_ROVER;
	enum mission_datum datum = DATUM_HOME;

	if (!geo_is_valid(origin) || !(has_home || drone_has_position(drone, now_ms)))
		return FAIL(error, "%s %s", drone->name,
			    drone_is_online(drone, now_ms) ? "has no home position yet"
							   : "is offline");
	if (json_object_get(args, "name"))
		return command_set_mode(out, json_get_text(args, "name"),
					json_object_get(args, "args"), error);
	if (json_object_get(args, "datum") &&
	    !route_read_datum(json_get_text(args, "datum"), &datum, error))
		return false;
	if (out->kind == COMMAND_PATROL)
		return read_route(args, origin, datum, out, error) &&
		       (on_wheels || settle_heights(args, datum, out, error));
	return read_target(args, origin, &out->target, error) &&
	       (on_wheels || lower_to_home(drone_telemetry(drone), datum, &out->height, error));
}

json_t *order_translate(const struct order_type *type, const json_t *given, struct drone *drone,
			int64_t now_ms, struct command *out, struct error *error)
{
	json_t *args = check_arguments(type, given, drone_status(drone)->kind == KIND_ROVER, error);

	*out = command_of(type->kind);
	if (!args)
		return NULL;
	out->height = json_get_number(args, "altitude");
	out->speed = json_get_number(args, "speed");
	out->heading = geo_wrap_heading(json_get_number(args, "heading"));
	out->radius = json_get_number(args, "radius");
	out->dwell = json_get_number(args, "hold");
	out->clockwise = json_get_bool(args, "clockwise");
	out->face_center = json_get_bool(args, "face_center");
	if (type->kind == COMMAND_ORBIT) /* at most 2 m/s^2 sideways */
		out->speed = fmin(out->speed, sqrt(2 * out->radius));

	bool placed = type->kind == COMMAND_GOTO || type->kind == COMMAND_ORBIT ||
		      type->kind == COMMAND_PATROL;

	if (placed && !place(args, drone, now_ms, out, error)) {
		mission_clear(&out->route);
		json_decref(args);
		return NULL;
	}
	return args;
}
