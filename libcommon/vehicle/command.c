#include "libcommon/vehicle/command.h"

#include <math.h>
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
	return *command->mode ? MODE_ITEMS : (int)command->point_count * command->loops;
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
	size_t length =
		json_is_object(args) ? json_dumpb(args, command->mode_args, room, JSON_WIRE) : 0;

	if (!mode_name_is_valid(name))
		return FAIL(error, "a mode's name is " MODE_NAME_RULE);
	if (length > room)
		return FAIL(error, "a mode's args have at most %zu bytes", room);
	command->mode_args[length] = '\0';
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

		for (size_t i = 0; i < command->point_count; i++)
			json_array_append_new(
				points,
				json_pack("[oo]", json_number_or_null(command->points[i].lat),
					  json_number_or_null(command->points[i].lon)));
		json_object_update_new(json, json_pack("{so si si}", "points", points, "loops",
						       command->loops, "item", command->item));
	}
	return json;
}

static bool route_from_json(const json_t *json, struct command *out, struct error *error)
{
	const json_t *points = json_object_get(json, "points");
	int64_t loops = json_get_integer(json, "loops");
	int64_t count = (int64_t)json_array_size(points);

	if (count < 1 || count > ROUTE_MAX_POINTS)
		return FAIL(error, "a route has 1 to %d points", ROUTE_MAX_POINTS);
	if (loops < 1 || loops > ROUTE_MAX_ITEMS / count)
		return FAIL(error, "points times loops must be 1 to %d", ROUTE_MAX_ITEMS);
	for (int64_t i = 0; i < count; i++) {
		struct geo_point *point = &out->points[i];

		if (json_unpack(json_array_get(points, i), "[FF!]", &point->lat, &point->lon) ||
		    !geo_is_valid(*point))
			return FAIL(error, "point %d is not a latitude and longitude", (int)i + 1);
	}
	out->point_count = count;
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
	return !has_route(kind) || route_from_json(json, out, error);
}
