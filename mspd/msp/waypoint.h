/* A mission, item for item as MSP carries it. */
#pragma once

#include "libcommon/mission/file.h"

enum {
	MSP_MAX_WAYPOINTS = 120,
	MSP_MAX_PARTS = 9,
	MSP_MIN_SPEED_CMS = 50,
	MSP_FIRST_APPROACH = 8, /* the slots before it are for safe homes */
};

/* Mission files use the same numbers: see mwp_action_name(). */
enum msp_action {
	MSP_ACTION_WAYPOINT = 1,
	MSP_ACTION_POSHOLD_UNLIM = 2, /* acknowledged and dropped */
	MSP_ACTION_POSHOLD_TIME = 3,
	MSP_ACTION_RTH = 4,
	MSP_ACTION_SET_POI = 5,
	MSP_ACTION_JUMP = 6,
	MSP_ACTION_SET_HEAD = 7,
	MSP_ACTION_LAND = 8,
};

enum {
	MSP_WP_FLAG_HOME = 0x48,
	MSP_WP_FLAG_LAST = 0xA5,
	MSP_WP_P3_ABOVE_SEA = 1,
};

/* MSP_WP and MSP_SET_WP */
struct msp_waypoint {
	uint8_t number;
	uint8_t action; /* enum msp_action */
	int32_t lat_e7, lon_e7, altitude_cm;
	int16_t p1, p2, p3;
	uint8_t flag;
};

/* A multi-mission has several parts. Each ends with MSP_WP_FLAG_LAST, and its JUMPs count from its
 * own first item. */
struct msp_mission {
	struct msp_waypoint items[MSP_MAX_WAYPOINTS];
	int count;
	struct mission_approach approaches[MSP_MAX_PARTS];
};

struct msp_part {
	int index;	  /* from 0 */
	int first, count; /* of its items; a count of 0 is past the last part */
};

struct msp_part msp_first_part(const struct msp_mission *mission);
struct msp_part msp_next_part(const struct msp_mission *mission, struct msp_part part);

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define MSP_FOREACH_PART(part, mission)                                    \
	for (struct msp_part part = msp_first_part(mission); (part).count; \
	     (part) = msp_next_part(mission, part))
/* NOLINTEND(bugprone-macro-parentheses) */

int msp_part_count(const struct msp_mission *mission);

/* Whether the aircraft flies to the item; and whether that place is home, wherever that will be. */
bool msp_waypoint_is_place(const struct msp_waypoint *item);
bool msp_waypoint_is_at_home(const struct msp_waypoint *item);
struct geo_point msp_waypoint_point(const struct msp_waypoint *item);

/* Whether an item reads back as it was written. A JUMP's p3 is a live counter and is ignored. */
bool msp_waypoint_equal(const struct msp_waypoint *a, const struct msp_waypoint *b);
bool msp_mission_items_equal(const struct msp_mission *a, const struct msp_mission *b);

/* "item 3", or "mission 2, item 3" in a multi-mission. */
struct msp_label {
	char text[40];
};
struct msp_label msp_label(const struct msp_mission *mission, struct msp_part part, int index);
