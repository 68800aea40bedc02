/* Mission files in and out (muster-mission(5)). Bytes go in and values come out, with no I/O.
 *
 * The four formats are of two families: iNAV's planners write rows of mwp's kind, and
 * QGroundControl and Mission Planner write MAVLink's. A file is kept both as the items that it
 * means and as the rows that spell them, so that nothing is lost within a family. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/mission/mission.h"

enum { MISSION_FILE_MAX_BYTES = 8 << 20, MISSION_FILE_MAX_MISSIONS = 200 };

enum mission_format { MISSION_XML, MISSION_JSON, MISSION_WPL, MISSION_PLAN };
extern const char *const mission_format_names[];

/* The format with that name or file ending, in any letter case; or -1. */
int mission_format_named(const char *name);

/* Some commands mean one thing to a copter and another to a plane. */
enum mission_vehicle { PLANNED_FOR_ANY, PLANNED_FOR_COPTER, PLANNED_FOR_PLANE, PLANNED_FOR_ROVER };

enum mwp_action {
	MWP_WAYPOINT = 1,
	MWP_POSHOLD_UNLIM,
	MWP_POSHOLD_TIME,
	MWP_RTH,
	MWP_SET_POI,
	MWP_JUMP,
	MWP_SET_HEAD,
	MWP_LAND,
};

enum { MWP_FLAG_HOME = 72, MWP_FLAG_LAST = 165, MWP_P3_ABOVE_SEA = 1 };

/* Such as WAYPOINT; NULL for a number that is no action. */
const char *mwp_action_name(int action);

struct mwp_row {
	enum mwp_action action;
	double lat, lon, alt;
	int p1, p2, p3, flag;
};

enum { MAVLINK_LAT = 4, MAVLINK_LON, MAVLINK_ALT, MAVLINK_PARAMS };

struct mavlink_row {
	int command, frame;
	bool pauses;		       /* autocontinue is off */
	double params[MAVLINK_PARAMS]; /* NAN is absent */
};

struct mission_row {
	char where[32]; /* in the file that was read, such as "line 7" */
	union {
		struct mwp_row mwp;
		struct mavlink_row mavlink;
		char pattern[48]; /* the planner's name for a MISSION_PATTERN */
	};
};

/* How a plane comes in to land. It is unset while both headings are 0. */
struct mission_approach {
	int32_t approach_cm, land_cm;
	int16_t headings[2]; /* negative: in that direction only */
	bool from_right, above_sea;
};

bool mission_approach_is_set(const struct mission_approach *approach);

struct planned_mission {
	struct mission route;
	struct mission_row *rows; /* one for each item */
	struct geo_point home;	  /* 0, 0 for none */
	double home_altitude;	  /* above sea; 0 for none */
	struct mission_approach approach;
};

/* A polygon, or a circle round its one point. */
struct mission_zone {
	bool stay_inside;
	double radius;
	struct mission points;
};

/* All zeros is an empty one. Only this folder changes items and rows, so that they agree. */
struct mission_file {
	enum mission_format format;
	enum mission_vehicle vehicle; /* a link sets its own before it converts */
	bool is_for_px4; /* to which a height or a heading of 0 is one, and not "as it is" */
	struct planned_mission *missions;
	size_t count;
	struct mission_zone *zones;
	size_t zone_count;
	struct mission rally_points;
	json_t *plan; /* a .plan as it was read, with all that only QGroundControl uses */

	/* Arrays of sentences, or NULL: what reading or converting has left out or would fly
	 * differently; and what else a pilot should know. */
	json_t *omitted, *notes;
};

/* Tells the format from the content. On success, end with mission_file_clear(). */
bool mission_file_parse(const void *bytes, size_t length, struct mission_file *out,
			struct error *error);

/* The same for either of the JSON formats. Other members are ignored. */
bool mission_file_from_json(json_t *json, struct mission_file *out, struct error *error);

/* Makes a file of mwp's family from rows that a vehicle holds, which are taken as they are. The
 * flag "last" ends a mission. */
struct mission_file mission_file_of_rows(const struct mwp_row *rows, size_t count);

void mission_file_clear(struct mission_file *file);

/* In all its missions. */
size_t mission_file_item_count(const struct mission_file *file);

/* Turns it into another format, and adds to `omitted` and `notes` whatever that cannot hold. It
 * refuses, and changes nothing, where no height could be written that is safe to fly. */
bool mission_file_convert(struct mission_file *file, enum mission_format format,
			  struct error *error);

/* Makes it a .plan of MAVLink's rows alone, with its fence and rally points, as a vehicle would
 * hold it. A refusal changes nothing that would be flown. */
bool mission_file_to_rows(struct mission_file *file, struct error *error);

/* Its text in the format that it has, for free(). */
char *mission_file_write(const struct mission_file *file) NEVER_NULL;

/* The API's form, which is mwp's {"missions": [...]}. MAVLink's rows are only shown there, and come
 * whole as the member `plan`, which is what a reader takes. A .plan must hold only rows. */
json_t *mission_file_to_json(const struct mission_file *file);
