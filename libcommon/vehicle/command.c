#include "libcommon/vehicle/command.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const char *const command_names[] = {
	"arm",	"disarm", "takeoff",	 "goto", "orbit",  "patrol", "resume",
	"hold", "land",	  "return_home", "kill", "cancel", "adopt",  NULL,
};

static const struct {
	const char *name;
	size_t offset;
} numbers[] = {
	{ "lat", offsetof(struct command, target.lat) },
	{ "lon", offsetof(struct command, target.lon) },
	{ "height", offsetof(struct command, height) },
	{ "speed", offsetof(struct command, speed) },
	{ "heading", offsetof(struct command, heading) },
	{ "radius", offsetof(struct command, radius) },
	{ "dwell", offsetof(struct command, dwell) },
};

static double *number_in(const struct command *command, size_t index)
{
	return (double *)((const char *)command + numbers[index].offset);
}

struct command command_of(enum command_kind kind)
{
	struct command command = { .kind = kind, .loops = 1 };

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		*number_in(&command, i) = NAN;
	return command;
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
	json_t *json = json_pack("{ss sI ss}", "command", command_names[command->kind], "task",
				 (json_int_t)command->task, "job", command->job);

	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		if (isfinite(*number_in(command, i)))
			json_object_set_new(json, numbers[i].name,
					    json_real(*number_in(command, i)));
	if (command->kind == COMMAND_ORBIT)
		json_object_update_new(json, json_pack("{sb sb}", "clockwise", command->clockwise,
						       "face_center", command->face_center));
	if (*command->mode) {
		json_object_update_new(json, json_pack("{ss so*}", "mode", command->mode, "args",
						       json_loads(command->mode_args, 0, NULL)));
	} else if (has_route(command->kind)) {
		json_t *points = json_array();

		for (size_t i = 0; i < command->route.count; i++)
			json_array_append_new(points, waypoint_to_json(&command->route.items[i]));
		json_object_update_new(json, json_pack("{so si si si}", "points", points, "loops",
						       command->loops, "start", command->start,
						       "item", command->item));
	}
	return json;
}

static bool read_route(const json_t *json, struct command *out, struct error *error)
{
	const json_t *points = json_object_get(json, "points");
	int64_t loops = json_get_integer(json, "loops"), start = json_get_integer(json, "start");
	int64_t count = (int64_t)json_array_size(points);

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
	out->start = (int)start;
	out->loops = (int)loops;
	out->item = (int)json_get_integer(json, "item");
	return true;
}

bool command_from_json(const json_t *json, struct command *out, struct error *error)
{
	const char *name = json_get_text(json, "command");
	int kind = text_index(command_names, name);

	if (kind < 0)
		return FAIL(error, "no such command: '%s'", name);
	*out = command_of(kind);
	out->task = json_get_integer(json, "task");
	out->clockwise = json_get_bool(json, "clockwise");
	out->face_center = json_get_bool(json, "face_center");
	TEXT_SET(out->job, "%s", json_get_text(json, "job"));
	for (size_t i = 0; i < ARRAY_LEN(numbers); i++)
		*number_in(out, i) = json_get_number(json, numbers[i].name);
	if ((kind == COMMAND_GOTO || kind == COMMAND_ORBIT) && !geo_is_valid(out->target))
		return FAIL(error, "%s needs a latitude and longitude", name);
	if (has_route(kind) && json_object_get(json, "mode"))
		return command_set_mode(out, json_get_text(json, "mode"),
					json_object_get(json, "args"), error);
	return !has_route(kind) || read_route(json, out, error);
}
