#include "mspd/msp/waypoint.h"

struct msp_part msp_next_part(const struct msp_mission *mission, struct msp_part part)
{
	struct msp_part next = { .index = part.index + 1, .first = part.first + part.count };

	while (next.first + next.count < mission->count)
		if (mission->items[next.first + next.count++].flag == MSP_WP_FLAG_LAST)
			break;
	return next;
}

struct msp_part msp_first_part(const struct msp_mission *mission)
{
	return msp_next_part(mission, (struct msp_part){ .index = -1 });
}

int msp_part_count(const struct msp_mission *mission)
{
	int count = 0;

	MSP_FOREACH_PART(part, mission)
		count++;
	return count;
}

bool msp_waypoint_is_place(const struct msp_waypoint *item)
{
	return item->action == MSP_ACTION_WAYPOINT || item->action == MSP_ACTION_POSHOLD_UNLIM ||
	       item->action == MSP_ACTION_POSHOLD_TIME || item->action == MSP_ACTION_LAND;
}

bool msp_waypoint_is_at_home(const struct msp_waypoint *item)
{
	return item->flag == MSP_WP_FLAG_HOME || (!item->lat_e7 && !item->lon_e7);
}

struct geo_point msp_waypoint_point(const struct msp_waypoint *item)
{
	return (struct geo_point){ item->lat_e7 / 1e7, item->lon_e7 / 1e7 };
}

bool msp_waypoint_equal(const struct msp_waypoint *a, const struct msp_waypoint *b)
{
	return a->number == b->number && a->action == b->action && a->lat_e7 == b->lat_e7 &&
	       a->lon_e7 == b->lon_e7 && a->altitude_cm == b->altitude_cm && a->p1 == b->p1 &&
	       a->p2 == b->p2 && (a->p3 == b->p3 || a->action == MSP_ACTION_JUMP) &&
	       a->flag == b->flag;
}

bool msp_mission_items_equal(const struct msp_mission *a, const struct msp_mission *b)
{
	if (a->count != b->count)
		return false;
	for (int i = 0; i < a->count; i++)
		if (!msp_waypoint_equal(&a->items[i], &b->items[i]))
			return false;
	return true;
}

struct msp_label msp_label(const struct msp_mission *mission, struct msp_part part, int index)
{
	struct msp_label label;

	if (part.count == mission->count)
		TEXT_SET(label.text, "item %d", index + 1);
	else
		TEXT_SET(label.text, "mission %d, item %d", part.index + 1, index + 1);
	return label;
}
