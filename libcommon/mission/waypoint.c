#include "libcommon/mission/waypoint.h"

#include <stdlib.h>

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

const char *msp_action_name(int action)
{
	static const char *const names[] = {
		NULL,	   "WAYPOINT", "POSHOLD_UNLIM", "POSHOLD_TIME", "RTH",
		"SET_POI", "JUMP",     "SET_HEAD",	"LAND",
	};

	return action >= 0 && action < (int)ARRAY_LEN(names) ? names[action] : NULL;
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

bool mission_approach_is_set(const struct mission_approach *approach)
{
	return approach->headings[0] || approach->headings[1];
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

/* The rules of navigationIsBlockingArming(), which an upload in the air never meets. */
static const char *fault_of_jump(const struct msp_waypoint *items, int count, int index)
{
	int target = items[index].p1 - 1;

	if (index == 0)
		return "iNAV cannot begin with a JUMP";
	if (target < 0 || target >= count)
		return "the JUMP aims at an item that is not there";
	if (abs(target - index) < 2)
		return "iNAV cannot JUMP to the same or a neighbouring item";
	if (!msp_waypoint_is_place(&items[target]))
		return "iNAV can JUMP only to a WAYPOINT, POSHOLD_TIME or LAND";
	if (items[index].p2 < -1)
		return "a JUMP repeats 0 or more times, or -1 for ever";
	return NULL;
}

static const char *fault_of(const struct msp_waypoint *items, int count, int index)
{
	if (items[index].action == MSP_ACTION_POSHOLD_UNLIM)
		return "iNAV cannot fly POSHOLD_UNLIM; use POSHOLD_TIME, or end on a WAYPOINT";
	if (items[index].action == MSP_ACTION_JUMP)
		return fault_of_jump(items, count, index);
	return NULL;
}

bool msp_mission_is_flyable(const struct msp_mission *mission, struct error *error)
{
	MSP_FOREACH_PART(part, mission) {
		const struct msp_waypoint *items = &mission->items[part.first];

		if (part.index && part.count == 1 && items->action == MSP_ACTION_RTH)
			return FAIL(error,
				    "mission %d is a lone RTH, which iNAV takes for the list's end",
				    part.index + 1);
		for (int i = 0; i < part.count; i++) {
			const char *fault = fault_of(items, part.count, i);

			if (fault)
				return FAIL(error, "%s: %s", msp_label(mission, part, i).text,
					    fault);
		}
	}
	return true;
}

static bool is_passed_at_once(const struct msp_waypoint *item, const struct msp_waypoint *first,
			      double radius_m)
{
	bool waits = item->action == MSP_ACTION_POSHOLD_TIME && item->p1 > 0;
	bool flown = item->action == MSP_ACTION_WAYPOINT || item->action == MSP_ACTION_POSHOLD_TIME;

	/* Home may be anywhere. */
	return flown && !waits &&
	       (msp_waypoint_is_at_home(item) || msp_waypoint_is_at_home(first) ||
		geo_distance(msp_waypoint_point(first), msp_waypoint_point(item)) <= 2 * radius_m);
}

/* An item that is no place ends that instant, but only after moving on to the next. */
static bool can_overrun(const struct msp_waypoint *items, int count, double radius_m)
{
	const struct msp_waypoint *last = &items[count - 1];

	for (int i = 0; i < count - 1; i++)
		if (!is_passed_at_once(&items[i], items, radius_m))
			return false;
	return is_passed_at_once(last, items, radius_m) || last->action == MSP_ACTION_SET_HEAD ||
	       last->action == MSP_ACTION_SET_POI ||
	       (last->action == MSP_ACTION_JUMP && last->p2 == 0);
}

bool msp_mission_has_firm_end(const struct msp_mission *mission, double radius_m,
			      struct error *error)
{
	MSP_FOREACH_PART(part, mission)
		if (can_overrun(&mission->items[part.first], part.count, radius_m))
			return FAIL(
				error,
				"%s: iNAV can crash if NAV WP is selected where the mission has "
				"nowhere left to fly; end it with RTH, LAND or a POSHOLD_TIME of "
				"1 s or more",
				msp_label(mission, part, part.count - 1).text);
	return true;
}
