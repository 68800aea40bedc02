#include "mspd/inav/flyable.h"

#include <stdlib.h>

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
	if (items[index].action == MSP_ACTION_RTH &&
	    (items[index].p1 > 0) != (items[count - 1].p1 > 0))
		return "iNAV takes whether an RTH lands from parameter 1 of the mission's last "
		       "item, "
		       "which says the opposite; make the RTH the last item";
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
