#include "libcommon/vehicle/command.h"

#include "libcommon/base/shape.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const command_names[] = {
	"arm",	"disarm", "takeoff",	 "goto", "orbit",  "patrol", "resume",
	"hold", "land",	  "return_home", "kill", "cancel", "adopt",  NULL,
};

/* A command with the two members that it holds in another form than the bus does. */
struct wire {
	struct command command;
	json_t *points, *args;
};

#define SHAPE_OF struct wire
#define MEMBER(name) FIELD_AS(#name, command.name, OPTIONAL)
static const struct shape_field wire_shape[] = {
	CHOICE("command", command.kind, command_names),
	MEMBER(task),
	MEMBER(job),
	FIELD_AS("lat", command.target.lat, OPTIONAL),
	FIELD_AS("lon", command.target.lon, OPTIONAL),
	MEMBER(height),
	MEMBER(speed),
	MEMBER(heading),
	MEMBER(radius),
	MEMBER(dwell),
	MEMBER(clockwise),
	MEMBER(face_center),
	MEMBER(loops),
	MEMBER(start),
	MEMBER(item),
	MEMBER(mode),
	FIELD(points, OPTIONAL, IS_ARRAY),
	FIELD(args, OPTIONAL, IS_OBJECT),
	{ 0 },
};
#undef SHAPE_OF

struct command command_of(enum command_kind kind)
{
	struct wire wire = { 0 };

	shape_clear(wire_shape, &wire);
	wire.command.kind = kind;
	wire.command.loops = 1;
	return wire.command;
}

int command_visits(const struct command *command)
{
	return *command->mode ? MODE_ITEMS : (int)command->route.count * command->loops;
}

struct mission_item command_waypoint(const struct command *command, int item)
{
	struct mission_item waypoint = command->route.items[(size_t)item % command->route.count];

	if (isnan(waypoint.altitude)) {
		waypoint.altitude = command->height;
		waypoint.datum = DATUM_HOME;
	}
	if (isnan(waypoint.speed))
		waypoint.speed = command->speed;
	if (isnan(waypoint.hold))
		waypoint.hold = command->dwell;
	return waypoint;
}

bool mode_name_is_valid(const char *name)
{
	size_t length = strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_");

	return *name >= 'A' && *name <= 'Z' && length >= 2 && length < NAME_SIZE && !name[length];
}

bool mode_name_is_reserved(const char *name)
{
	static const char *const words[] = { MODE_PATROL, "ORBIT", "OFFBOARD", "MANUAL",  "POSCTL",
					     "ALTCTL",	  "STAB",  "ACRO",     "UNKNOWN", NULL };

	return text_index(words, name) >= 0 || strncmp(name, "AUTO_", 5) == 0;
}

bool command_set_mode(struct command *command, const char *name, const json_t *args,
		      struct error *error)
{
	size_t room = sizeof(command->mode_args) - 1;

	if (!mode_name_is_valid(name))
		return FAIL(error, "a mode's name is " MODE_NAME_RULE);

	char *text = json_is_object(args) ? json_to_text(args) : xstrdup("");
	size_t length = strlen(text);

	TEXT_SET(command->mode_args, "%s", text);
	free(text);
	if (length > room)
		return FAIL(error, "a mode's args have at most %zu bytes", room);
	TEXT_SET(command->mode, "%s", name);
	return true;
}

bool command_is_safety(enum command_kind kind)
{
	return kind == COMMAND_HOLD || kind == COMMAND_LAND || kind == COMMAND_RETURN_HOME ||
	       kind == COMMAND_KILL;
}

bool command_moves(enum command_kind kind)
{
	return (kind >= COMMAND_TAKEOFF && kind <= COMMAND_PATROL) || kind == COMMAND_RETURN_HOME;
}

static bool has_route(enum command_kind kind)
{
	return kind == COMMAND_PATROL || kind == COMMAND_ADOPT;
}

int64_t command_patience_ms(enum command_kind kind)
{
	/* Under the 150 s and 30 s after which DroneOS's clients give up. A resume may have to
	 * upload the rest of a route. */
	return has_route(kind) || kind == COMMAND_RESUME ? 140000 : 25000;
}

/* [lat, lon, altitude, speed, hold, datum], as short as it can be: a route may have thousands. */
static json_t *waypoint_to_json(const struct mission_item *item)
{
	const double values[] = { item->point.lat, item->point.lon,
				  item->altitude,  item->speed,
				  item->hold,	   item->datum ? (double)item->datum : NAN };
	size_t count = ARRAY_LEN(values);
	json_t *json = json_array();

	while (count > 2 && isnan(values[count - 1]))
		count--;
	for (size_t i = 0; i < count; i++)
		json_array_append_new(json, json_number_or_null(values[i]));
	return json;
}

static bool waypoint_from_json(const json_t *json, struct mission_item *out)
{
	double values[6];

	for (size_t i = 0; i < ARRAY_LEN(values); i++) {
		const json_t *value = json_array_get(json, i);

		values[i] = json_is_number(value) ? json_number_value(value) : NAN;
	}
	*out = mission_item_of(MISSION_WAYPOINT);
	out->point = (struct geo_point){ values[0], values[1] };
	out->altitude = values[2];
	out->speed = values[3];
	out->hold = values[4];
	out->datum = isnan(values[5])	      ? DATUM_HOME
		     : values[5] == DATUM_SEA ? DATUM_SEA
					      : DATUM_GROUND;
	return geo_is_valid(out->point);
}

json_t *command_to_json(const struct command *command)
{
	struct wire wire = { .command = *command };
	bool has_points = has_route(command->kind) && !*command->mode;

	if (!has_points)
		wire.command.loops = 0;

	json_t *json = shape_to_json(wire_shape, &wire, 0);

	if (*command->mode)
		json_object_set_new(json, "args", json_loads(command->mode_args, 0, NULL));
	if (has_points) {
		json_t *points = json_array();

		for (size_t i = 0; i < command->route.count; i++)
			json_array_append_new(points, waypoint_to_json(&command->route.items[i]));
		json_object_set_new(json, "points", points);
	}
	return json;
}

static bool read_route(const json_t *points, struct command *out, struct error *error)
{
	int64_t count = (int64_t)json_array_size(points), loops = out->loops, start = out->start;

	if (count < 1 || loops < 1 || loops > MISSION_MAX_ITEMS / count)
		return FAIL(error, "points times loops must be 1 to %d", MISSION_MAX_ITEMS);
	if (start < 0 || start >= count)
		return FAIL(error, "start must be 0 to %d", (int)count - 1);
	for (int64_t i = 0; i < count; i++) {
		struct mission_item item;

		if (!waypoint_from_json(json_array_get(points, i), &item)) {
			mission_clear(&out->route);
			return FAIL(error, "point %d is not a latitude and longitude", (int)i + 1);
		}
		mission_append(&out->route, item);
	}
	return true;
}

bool command_from_json(const json_t *json, struct command *out, struct error *error)
{
	struct wire wire = { 0 };

	if (!shape_read(wire_shape, json, 0, &wire, error))
		return false;

	enum command_kind kind = wire.command.kind;

	*out = wire.command;
	*out->mode = '\0';
	if (has_route(kind) && !*wire.command.mode)
		return read_route(wire.points, out, error);
	out->loops = 1;
	if (has_route(kind))
		return command_set_mode(out, wire.command.mode, wire.args, error);
	return (kind != COMMAND_GOTO && kind != COMMAND_ORBIT) || geo_is_valid(out->target) ||
	       FAIL(error, "%s needs a latitude and longitude", command_names[kind]);
}
