/* The rows that .mission XML and mwp's JSON share. */
#pragma once

#include "libcommon/mission/reading.h"

enum { MWP_FIRST_APPROACH = 8 }; /* the number of the first mission's fwapproach */

/* A row before it is checked. NAN is absent. */
struct mwp_draft {
	int action;
	double number, lat, lon, alt, p1, p2, p3, flag;
};

struct mwp_approach_draft {
	double approach_cm, land_cm, headings[2];
	bool from_right, above_sea;
};

bool mwp_read_action(struct reading *reading, const char *given, int *out);
bool mwp_read_approach(struct reading *reading, const struct mwp_approach_draft *draft,
		       struct mission_approach *out);

/* Adds a row, and the item that it means, to the open mission. The flag "last" ends that. */
bool mwp_add(struct reading *reading, const struct mwp_draft *draft);
bool mwp_end_mission(struct reading *reading);

/* Where a planner should centre its map: the first place, or 0, 0. */
struct geo_point mwp_map_centre(const struct mission *route);

bool mwp_read_xml(struct reading *reading, const char *text, size_t length);
char *mwp_write_xml(const struct mission_file *file) NEVER_NULL;

bool mwp_read_json(struct reading *reading, const json_t *root);
json_t *mwp_mission_to_json(const struct mission_file *file, size_t index);
json_t *mwp_file_to_json(const struct mission_file *file);

bool mwp_from_mavlink(struct reading *reading, const struct planned_mission *from);
