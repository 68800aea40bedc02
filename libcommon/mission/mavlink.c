/* What MAVLink's rows mean, as ArduPilot and PX4 fly them. */
#include "libcommon/mission/mavlink.h"

#include <math.h>

enum { P1 = 1, P2 = 2, P3 = 4, P4 = 8, MAX_REPEATS = INT16_MAX };

static const struct known_command {
	int command;
	enum mission_action action;
	const char *name;
	unsigned shown; /* the parameters that its item shows, or that nothing reads */
} known_commands[] = {
	{ 16, MISSION_WAYPOINT, "NAV_WAYPOINT", P1 },
	{ 17, MISSION_WAYPOINT, "NAV_LOITER_UNLIM", P1 | P2 },
	{ 18, MISSION_CIRCLE, "NAV_LOITER_TURNS", 0 },
	{ 19, MISSION_WAYPOINT, "NAV_LOITER_TIME", P1 },
	{ 20, MISSION_RETURN, "NAV_RETURN_TO_LAUNCH", P1 | P2 | P3 | P4 },
	{ 21, MISSION_LAND, "NAV_LAND", P3 },
	{ 22, MISSION_TAKEOFF, "NAV_TAKEOFF", 0 },
	{ 30, MISSION_COMMAND, "NAV_CONTINUE_AND_CHANGE_ALT", 0 },
	{ 31, MISSION_CIRCLE, "NAV_LOITER_TO_ALT", 0 },
	{ 82, MISSION_WAYPOINT, "NAV_SPLINE_WAYPOINT", P1 | P2 | P3 | P4 },
	{ 84, MISSION_TAKEOFF, "NAV_VTOL_TAKEOFF", 0 },
	{ 85, MISSION_LAND, "NAV_VTOL_LAND", 0 },
	{ 93, MISSION_COMMAND, "NAV_DELAY", 0 },
	{ 94, MISSION_COMMAND, "NAV_PAYLOAD_PLACE", 0 },
	{ 112, MISSION_COMMAND, "CONDITION_DELAY", 0 },
	{ 114, MISSION_COMMAND, "CONDITION_DISTANCE", 0 },
	{ 115, MISSION_SET_HEADING, "CONDITION_YAW", P1 | P4 },
	{ 177, MISSION_JUMP, "DO_JUMP", P1 | P2 | P3 | P4 },
	{ 178, MISSION_SET_SPEED, "DO_CHANGE_SPEED", 0 },
	{ 179, MISSION_COMMAND, "DO_SET_HOME", 0 },
	{ 181, MISSION_COMMAND, "DO_SET_RELAY", 0 },
	{ 183, MISSION_COMMAND, "DO_SET_SERVO", 0 },
	{ 189, MISSION_COMMAND, "DO_LAND_START", 0 },
	{ 195, MISSION_LOOK_AT, "DO_SET_ROI_LOCATION", P1 | P2 | P3 | P4 },
	{ 197, MISSION_LOOK_AT, "DO_SET_ROI_NONE", P1 | P2 | P3 | P4 },
	{ 201, MISSION_LOOK_AT, "DO_SET_ROI", P1 | P2 | P3 | P4 },
	{ 203, MISSION_COMMAND, "DO_DIGICAM_CONTROL", 0 },
	{ 205, MISSION_COMMAND, "DO_MOUNT_CONTROL", 0 },
	{ 206, MISSION_COMMAND, "DO_SET_CAM_TRIGG_DIST", 0 },
	{ 530, MISSION_COMMAND, "SET_CAMERA_MODE", 0 },
	{ 600, MISSION_COMMAND, "JUMP_TAG", 0 },
	{ 601, MISSION_COMMAND, "DO_JUMP_TAG", 0 },
	{ 2000, MISSION_COMMAND, "IMAGE_START_CAPTURE", 0 },
	{ 2001, MISSION_COMMAND, "IMAGE_STOP_CAPTURE", 0 },
	{ 2500, MISSION_COMMAND, "VIDEO_START_CAPTURE", 0 },
	{ 2501, MISSION_COMMAND, "VIDEO_STOP_CAPTURE", 0 },
	{ 3000, MISSION_COMMAND, "DO_VTOL_TRANSITION", 0 },
};

static struct known_command look_up(int command)
{
	for (size_t i = 0; i < ARRAY_LEN(known_commands); i++)
		if (known_commands[i].command == command)
			return known_commands[i];
	return (struct known_command){ .action = MISSION_COMMAND };
}

struct mavlink_name mavlink_name(int command)
{
	const char *known = look_up(command).name;
	struct mavlink_name name;

	if (known)
		TEXT_SET(name.text, "%s (MAVLink command %d)", known, command);
	else
		TEXT_SET(name.text, "MAVLink command %d", command);
	return name;
}

static bool is_given(double value)
{
	return !isnan(value) && value != 0;
}

int mavlink_extra_parameter(const struct mavlink_row *row, int after)
{
	for (int i = after; i < MAVLINK_LAT; i++)
		if (is_given(row->params[i]) && !(look_up(row->command).shown & 1U << i))
			return i + 1;
	return 0;
}

static int datum_of(int frame)
{
	switch (frame) {
	case 0:
	case 5:
		return DATUM_SEA;
	case 3:
	case 6:
		return DATUM_HOME;
	case 10:
	case 11:
		return DATUM_GROUND;
	default:
		return -1;
	}
}

/* Zeros are no place and no height, but mean "as it is by then". */
static bool read_place(struct mavlink_reader *reader, const struct mavlink_draft *draft,
		       struct mission_item *item)
{
	struct geo_point point = { draft->params[MAVLINK_LAT], draft->params[MAVLINK_LON] };
	double altitude = draft->params[MAVLINK_ALT];
	bool has_point = is_given(point.lat) || is_given(point.lon);

	if (isnan(draft->frame))
		return REFUSE(reader->reading, "the item has no frame");

	int datum = datum_of((int)draft->frame);

	if (datum < 0 && (has_point || is_given(altitude)))
		return REFUSE(reader->reading,
			      "frame %g is not one of latitude, longitude and height",
			      draft->frame);
	if (!reading_is_place(reader->reading, point.lat, point.lon, altitude))
		return false;
	if (has_point && !geo_is_valid(point))
		return REFUSE(reader->reading, "the item has no %s",
			      isnan(point.lat) ? "lat" : "lon");
	if (has_point)
		item->point = point;
	item->datum = datum < 0 ? DATUM_HOME : (enum mission_datum)datum;
	if (is_given(altitude) || (reader->zero_is_a_height && datum >= 0))
		item->altitude = altitude;
	return true;
}

static struct mission_item other_command(int command)
{
	struct mission_item item = mission_item_of(MISSION_COMMAND);

	item.command = command;
	return item;
}

/* A change of the rate of climb, or of the throttle alone, is no speed of travel. */
static void read_speed(struct mavlink_reader *reader, const double *params,
		       struct mission_item *item)
{
	if (params[0] > MAVLINK_GROUND_SPEED ||
	    !(params[1] > 0 || params[1] == MAVLINK_DEFAULT_SPEED))
		*item = other_command(MAVLINK_CHANGE_SPEED);
	else
		item->speed = reader->speed = params[1] > 0 ? params[1] : NAN;
}

static bool read_look_at(struct mavlink_reader *reader, const struct mavlink_draft *draft,
			 struct mission_item *item)
{
	if (draft->command != MAVLINK_ROI_NONE &&
	    (is_given(draft->params[MAVLINK_LAT]) || is_given(draft->params[MAVLINK_LON])))
		return read_place(reader, draft, item);
	item->action = MISSION_SET_HEADING;
	item->heading = NAN;
	return true;
}

static bool read_item(struct mavlink_reader *reader, const struct mavlink_draft *draft,
		      struct mission_item *item)
{
	const double *params = draft->params;
	int command = (int)draft->command;

	*item = mission_item_of(look_up(command).action);
	if (mission_item_is_place(item)) {
		if (!read_place(reader, draft, item))
			return false;
		item->speed = reader->speed;
	}
	switch (item->action) {
	case MISSION_WAYPOINT:
		item->hold = command == MAVLINK_LOITER_UNLIM ? INFINITY : fmax(params[0], 0);
		break;
	case MISSION_LAND:
		/* Its height is the ground's. The vehicle arrives at the height that it has. */
		item->ground = is_given(item->altitude) ? item->altitude : NAN;
		item->altitude = NAN;
		break;
	case MISSION_JUMP:
		if (!reading_is_whole(reader->reading, "the count of repeats", params[1], -1,
				      MAX_REPEATS))
			return false;
		item->jump.repeats = (int)number_or_zero(params[1]);
		break;
	case MISSION_SET_SPEED:
		read_speed(reader, params, item);
		break;
	case MISSION_SET_HEADING:
		if (is_given(params[3]) || isnan(params[0]))
			*item = other_command(command); /* a turn by an angle */
		else
			item->heading = geo_wrap_heading(params[0]);
		break;
	case MISSION_LOOK_AT:
		return read_look_at(reader, draft, item);
	case MISSION_COMMAND:
		item->command = command;
		break;
	default:
		break;
	}
	return true;
}

struct mavlink_reader mavlink_begin(struct reading *reading)
{
	return (struct mavlink_reader){ .reading = reading,
					.speed = NAN,
					.indexes = json_object() };
}

struct id_key {
	char text[32];
};

static struct id_key key_of(double id)
{
	struct id_key key;

	TEXT_SET(key.text, "%.17g", id);
	return key;
}

void mavlink_set_jump_target(struct mavlink_reader *reader, double id)
{
	if (!isnan(id) && !json_object_get(reader->indexes, key_of(id).text))
		json_object_set_new(reader->indexes, key_of(id).text,
				    json_integer((json_int_t)reader->reading->open.route.count));
}

bool mavlink_add(struct mavlink_reader *reader, const struct mavlink_draft *draft)
{
	struct reading *reading = reader->reading;
	struct mission_item item;

	if (isnan(draft->command))
		return REFUSE(reading, "the item has no command");
	if (!reading_is_whole(reading, "the command", draft->command, 0, UINT16_MAX) ||
	    !reading_is_whole(reading, "the frame", draft->frame, 0, UINT8_MAX) ||
	    !read_item(reader, draft, &item))
		return false;

	struct mavlink_row row = {
		.command = (int)draft->command,
		.frame = isnan(draft->frame) ? MAVLINK_NO_PLACE : (int)draft->frame,
		.pauses = draft->pauses,
	};

	for (int i = 0; i < MAVLINK_PARAMS; i++)
		row.params[i] = draft->params[i];
	mavlink_set_jump_target(reader, draft->id);
	return reading_add(reading, item, (struct mission_row){ .mavlink = row });
}

/* Rows are written with the numbers 1, 2, 3 and so on, so a jump's row is aimed by those. */
static bool aim_jump(const struct mavlink_reader *reader, struct mission_item *item,
		     struct mission_row *row)
{
	struct reading *reading = reader->reading;
	double *id = &row->mavlink.params[0];
	const json_t *index = json_object_get(reader->indexes, key_of(*id).text);

	reading_at(reading, row);
	if (!index || json_integer_value(index) == (json_int_t)reading->open.route.count)
		return REFUSE(reading, "the DO_JUMP aims at item %g, which is not there", *id);
	if (reading->misnumbered)
		reading_note(reading, "the rows are numbered out of sequence, and the jump counts "
				      "them in the file's order, as an autopilot does");
	item->jump.target = (int)json_integer_value(index);
	*id = item->jump.target + 1;
	return true;
}

bool mavlink_end(struct mavlink_reader *reader, bool ok)
{
	struct planned_mission *mission = &reader->reading->open;

	for (size_t i = 0; ok && i < mission->route.count; i++)
		if (mission->route.items[i].action == MISSION_JUMP)
			ok = aim_jump(reader, &mission->route.items[i], &mission->rows[i]);
	json_decref(reader->indexes);
	reading_end_mission(reader->reading);
	return ok;
}
