#include "fleetd/fleet/order.h"

#include <math.h>
#include <string.h>

#define NUMBER(key, otherwise, least, most)                                                   \
	{                                                                                     \
		.name = (key), .type = PARAM_NUMBER, .fallback = (otherwise), .min = (least), \
		.max = (most)                                                                 \
	}
#define OFFSET(key)                                                                           \
	{                                                                                     \
		.name = (key), .type = PARAM_NUMBER, .required = true, .min = -ORDER_RANGE_M, \
		.max = ORDER_RANGE_M                                                          \
	}
#define ALTITUDE(otherwise) NUMBER("altitude", otherwise, ORDER_MIN_HEIGHT_M, ORDER_MAX_HEIGHT_M)

static const struct param no_params[] = { { 0 } };
static const struct param takeoff_params[] = { ALTITUDE("10.0"), { 0 } };

static const struct param goto_params[] = {
	OFFSET("north"),
	OFFSET("east"),
	ALTITUDE(NULL),
	NUMBER("speed", NULL, 1, 10),
	{ .name = "heading", .type = PARAM_NUMBER },
	{ 0 },
};

static const struct param orbit_params[] = {
	OFFSET("north"),
	OFFSET("east"),
	ALTITUDE(NULL),
	NUMBER("radius", "20.0", 2, 300),
	NUMBER("speed", "3.0", 0.5, 10),
	{ .name = "clockwise", .type = PARAM_BOOL, .fallback = "true" },
	{ .name = "face_center", .type = PARAM_BOOL, .fallback = "true" },
	{ 0 },
};

static const struct param patrol_params[] = {
	{ .name = "route",
	  .type = PARAM_ARRAY,
	  .required = true,
	  .min = 1,
	  .max = ROUTE_MAX_POINTS },
	ALTITUDE("15.0"),
	{ .name = "loops", .type = PARAM_INTEGER, .fallback = "1", .min = 1, .max = 50 },
	NUMBER("hold", "0.0", 0, 300),
	NUMBER("radius", "2.0", 0.5, 20),
	NUMBER("speed", "5.0", 1, 10),
	{ 0 },
};

static const struct param mode_params[] = {
	{ .name = "name", .type = PARAM_TEXT, .required = true },
	{ .name = "args", .type = PARAM_OBJECT, .fallback = "{}" },
	ALTITUDE("15.0"),
	NUMBER("speed", "5.0", 1, 10),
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

static bool read_offset(const json_t *pair, struct geo_offset *out)
{
	return json_array_size(pair) == 2 && params_number(json_array_get(pair, 0), &out->north) &&
	       params_number(json_array_get(pair, 1), &out->east);
}

static bool read_route(const json_t *args, struct geo_point origin, struct command *out,
		       struct error *error)
{
	const json_t *route = json_object_get(args, "route");

	out->loops = (int)json_get_integer(args, "loops");
	out->point_count = json_array_size(route);
	if (out->point_count * out->loops > ROUTE_MAX_ITEMS)
		return FAIL(error, "points times loops must be at most %d, not %zu",
			    ROUTE_MAX_ITEMS, out->point_count * out->loops);
	for (size_t i = 0; i < out->point_count; i++) {
		struct geo_offset offset;

		if (!read_offset(json_array_get(route, i), &offset))
			return FAIL(error, "route point %zu must be two numbers, [north, east]",
				    i + 1);
		if (fabs(offset.north) > ORDER_RANGE_M || fabs(offset.east) > ORDER_RANGE_M)
			return FAIL(error, "route point %zu is more than %.0f m from home", i + 1,
				    ORDER_RANGE_M);
		out->points[i] = geo_point_at(origin, offset);
	}
	return true;
}

static bool place(const json_t *args, struct drone *drone, int64_t now_ms, struct command *out,
		  struct error *error)
{
	struct geo_point origin = drone_origin(drone);
	bool has_home = geo_is_valid(drone_telemetry(drone)->home.point);

	if (!geo_is_valid(origin) || !(has_home || drone_has_position(drone, now_ms)))
		return FAIL(error, "%s %s", drone->name,
			    drone_is_online(drone, now_ms)
				    ? "has no home position yet, so north and east mean nothing"
				    : "is offline");
	if (json_object_get(args, "name"))
		return command_set_mode(out, json_get_text(args, "name"),
					json_object_get(args, "args"), error);
	if (out->kind == COMMAND_PATROL)
		return read_route(args, origin, out, error);
	out->target = geo_point_at(origin, (struct geo_offset){ json_get_number(args, "north"),
								json_get_number(args, "east") });
	return true;
}

json_t *order_translate(const struct order_type *type, const json_t *given, struct drone *drone,
			int64_t now_ms, struct command *out, struct error *error)
{
	json_t *args = check_arguments(type, given, drone_status(drone)->kind == KIND_ROVER, error);

	if (!args)
		return NULL;
	*out = command_of(type->kind);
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
		json_decref(args);
		return NULL;
	}
	return args;
}
