/* The MAVLink rows that .waypoints and .plan files share. Numbers are those of MAV_CMD and
 * MAV_FRAME in MAVLink's common.xml. */
#pragma once

#include "libcommon/mission/reading.h"

enum mavlink_command {
	MAVLINK_WAYPOINT = 16,
	MAVLINK_LOITER_UNLIM = 17,
	MAVLINK_LOITER_TIME = 19,
	MAVLINK_RETURN = 20,
	MAVLINK_LAND = 21,
	MAVLINK_LOITER_TO_ALT = 31,
	MAVLINK_SPLINE_WAYPOINT = 82,
	MAVLINK_VTOL_LAND = 85,
	MAVLINK_YAW = 115,
	MAVLINK_JUMP = 177,
	MAVLINK_CHANGE_SPEED = 178,
	MAVLINK_LAND_START = 189,
	MAVLINK_ROI_LOCATION = 195,
	MAVLINK_ROI_NONE = 197,
	MAVLINK_TRIGGER_DISTANCE = 206,
	MAVLINK_STOP_PHOTOS = 2001,
	MAVLINK_STOP_VIDEO = 2501,
};

enum { MAVLINK_ABOVE_SEA = 0, MAVLINK_NO_PLACE = 2, MAVLINK_ABOVE_HOME = 3 };
enum { MAVLINK_GROUND_SPEED = 1, MAVLINK_DEFAULT_SPEED = -2 }; /* for MAVLINK_CHANGE_SPEED */

/* Such as "NAV_TAKEOFF (MAVLink command 22)". */
struct mavlink_name {
	char text[64];
};
struct mavlink_name mavlink_name(int command);

/* The number of a parameter that is given and that the row's item does not show; or 0. */
int mavlink_extra_parameter(const struct mavlink_row *row, int after);

/* A row before it is checked. NAN is absent. */
struct mavlink_draft {
	double id; /* what a jump aims at */
	double command, frame, params[MAVLINK_PARAMS];
	bool pauses;
};

struct mavlink_reader {
	struct reading *reading;
	bool zero_is_a_height; /* as for PX4. To ArduPilot it means "keep the present height" */
	double speed;	       /* of the places that follow */
	json_t *indexes;       /* of the items, by id */
};

struct mavlink_reader mavlink_begin(struct reading *reading);

/* Adds a row, and the item that it means, to the open mission. */
bool mavlink_add(struct mavlink_reader *reader, const struct mavlink_draft *draft);

/* Makes jumps to this id go to the next item that is added. */
void mavlink_set_jump_target(struct mavlink_reader *reader, double id);

/* Always called. If all was `ok` so far, it aims the jumps and ends the mission. */
bool mavlink_end(struct mavlink_reader *reader, bool ok);

bool wpl_begins(const char *text, size_t length);
bool wpl_read(struct reading *reading, const char *text, size_t length);
char *wpl_write(const struct planned_mission *mission) NEVER_NULL;

bool plan_read(struct reading *reading, json_t *root);
json_t *plan_to_json(const struct mission_file *file);

/* Names what other formats cannot keep of this plan, which may be NULL, besides its items. */
void plan_note_settings(struct reading *reading, const json_t *plan);

bool mavlink_from_mwp(struct reading *reading, const struct mission_file *from);
bool mavlink_from_mavlink(struct reading *reading, const struct planned_mission *from);
