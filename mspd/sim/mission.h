/* The firmware's waypoint list. Items past the count stay in memory and can still be flown, and the
 * index survives an upload, as on the real thing. */
#pragma once

#include "mspd/sim/sim.h"

struct sim_mission {
	struct msp_waypoint items[MSP_MAX_WAYPOINTS];
	int count, index;
	int loaded; /* the items of all missions, if the list came from storage; else 0 */
	bool valid;
};

/* False if the item was dropped, which iNAV never reports over MSP. */
bool sim_mission_write(struct sim_mission *mission, const struct msp_waypoint *item);

/* How many items can be read: while armed, only those of the mission that would be flown. */
int sim_mission_shown(const struct sim_mission *mission, bool armed);

/* Past the end comes an RTH item that is marked last. */
struct msp_waypoint sim_mission_read(const struct sim_mission *mission, uint8_t number, bool armed);

/* Takes over a stored list, and selects its first mission. */
void sim_mission_load(struct sim_mission *mission, const struct sim_mission *stored);

void sim_mission_rewind(struct sim_mission *mission);
bool sim_mission_is_at_last(const struct sim_mission *mission);
bool sim_mission_has_bad_jump(const struct sim_mission *mission);

/* Counts a pass of the JUMP at the index. True if it moved the index to its target. */
bool sim_mission_take_jump(struct sim_mission *mission);

/* Whether the aircraft flies to such an item. */
bool sim_mission_is_place(const struct msp_waypoint *item);
