/* The simulated flight controller's waypoint list. */
#include "mspd/sim/mission.h"

#include <stdlib.h>

bool sim_mission_write(struct sim_mission *mission, const struct msp_waypoint *item)
{
	if (item->action < MSP_ACTION_WAYPOINT || item->action > MSP_ACTION_LAND ||
	    item->action == MSP_ACTION_POSHOLD_UNLIM)
		return false;
	if (item->number > MSP_MAX_WAYPOINTS ||
	    (item->number != 1 && item->number != mission->count + 1))
		return false;
	mission->items[item->number - 1] = *item;
	mission->count = item->number;
	mission->loaded = 0;
	mission->valid = item->flag == MSP_WP_FLAG_LAST;
	/* iNAV compares an index with a count here, so one past the end survives. */
	if (mission->valid && mission->index > mission->count)
		mission->index = 0;
	return true;
}

int sim_mission_shown(const struct sim_mission *mission, bool armed)
{
	return mission->loaded && !armed ? mission->loaded : mission->count;
}

struct msp_waypoint sim_mission_read(const struct sim_mission *mission, uint8_t number, bool armed)
{
	if (number >= 1 && number <= sim_mission_shown(mission, armed))
		return mission->items[number - 1];
	return (struct msp_waypoint){ .number = number,
				      .action = MSP_ACTION_RTH,
				      .flag = MSP_WP_FLAG_LAST };
}

void sim_mission_load(struct sim_mission *mission, const struct sim_mission *stored)
{
	mission->count = 0;
	mission->valid = false;
	for (int i = 0; i < stored->count && !mission->valid; i++)
		sim_mission_write(mission, &stored->items[i]);
	mission->loaded = sim_mission_shown(stored, false);
	memcpy(mission->items, stored->items, mission->loaded * sizeof(*mission->items));
}

void sim_mission_rewind(struct sim_mission *mission)
{
	mission->index = 0;
	for (int i = 0; i < mission->count; i++)
		if (mission->items[i].action == MSP_ACTION_JUMP)
			mission->items[i].p3 = mission->items[i].p2;
}

bool sim_mission_is_at_last(const struct sim_mission *mission)
{
	return mission->index >= mission->count - 1 ||
	       mission->items[mission->index].flag == MSP_WP_FLAG_LAST;
}

bool sim_mission_is_place(const struct msp_waypoint *item)
{
	return item->action == MSP_ACTION_WAYPOINT || item->action == MSP_ACTION_POSHOLD_TIME ||
	       item->action == MSP_ACTION_LAND;
}

bool sim_mission_has_bad_jump(const struct sim_mission *mission)
{
	for (int i = 0; i < mission->count; i++) {
		const struct msp_waypoint *item = &mission->items[i];
		int target = item->p1 - 1;

		if (item->action == MSP_ACTION_JUMP &&
		    (i == 0 || target < 0 || target >= mission->count || abs(target - i) < 2 ||
		     item->p2 < -1 || !sim_mission_is_place(&mission->items[target])))
			return true;
	}
	return false;
}

bool sim_mission_take_jump(struct sim_mission *mission)
{
	struct msp_waypoint *jump = &mission->items[mission->index];

	if (jump->p3 == 0 || jump->p1 < 1 || jump->p1 > MSP_MAX_WAYPOINTS) {
		jump->p3 = jump->p2;
		return false;
	}
	if (jump->p3 > 0)
		jump->p3--;
	mission->index = jump->p1 - 1;
	return true;
}
