/* How far a patrol has come. No one report tells: the item's number can be set by anyone, "item
 * reached" is repeated, skipped or lost, and "complete" may be about the mission before. */
#include "broker/mavlink/driver/internal.h"

#include <math.h>
#include <sys/param.h>

enum { UNWATCHED_MS = 8000 };
#define CORNER_M 15.0
#define LAG_S 4.0

static bool is_tracked(const struct mav_driver *driver)
{
	return driver->activity == MAV_PATROLLING && driver->patrol.stage >= MAV_PATROL_RESUMING;
}

/* By the vehicle's own clock. Where it went while nobody heard it cannot be checked. */
static bool may_have_passed(const struct mav_driver *driver, size_t seq)
{
	const struct link *link = driver->link;
	const struct mav_patrol *patrol = &driver->patrol;
	uint32_t elapsed_ms = driver->reports.uptime_ms - patrol->seq_uptime_ms;
	double speed = fmax(link->telemetry.motion.speed, 0);
	double allowed = CORNER_M + 2 * link->handling.reach + speed * (LAG_S + elapsed_ms / 1e3);

	return seq + 1 == patrol->reached || elapsed_ms > UNWATCHED_MS ||
	       !reported_within(link->telemetry.position.at_ms, driver->now_ms, AGE_FRESH_MS) ||
	       geo_distance(link->telemetry.position.point, mav_route_place(&patrol->route, seq)) <=
		       allowed;
}

static void advance(struct mav_driver *driver, size_t seq)
{
	struct mav_patrol *patrol = &driver->patrol;
	const struct mav_route *route = &patrol->route;
	char name[64];

	for (; patrol->seq < MIN(seq, route->list.count); patrol->seq++) {
		if (patrol->seq >= route->end ||
		    route->list.items[patrol->seq].command != MAV_CMD_NAV_WAYPOINT ||
		    may_have_passed(driver, patrol->seq))
			continue;
		course_name_item(&driver->command, mav_route_visit(route, patrol->seq), name,
				 sizeof(name));
		mav_fail(driver, "the vehicle skipped %s", name);
		return;
	}
	patrol->seq_uptime_ms = driver->reports.uptime_ms;
	if (link_is_interrupted(driver->link) && driver->link->status.task.phase == PHASE_RUNNING)
		link_task_run(driver->link, mav_route_visit(route, patrol->seq));
}

/* At the end Copter goes back to item 0, and PX4 may stay at its last waypoint. */
static void hear_current(struct mav_driver *driver, const struct mav_mission_current *current)
{
	struct mav_patrol *patrol = &driver->patrol;
	bool is_complete =
		patrol->was_active && current->mission_state == MAV_MISSION_STATE_COMPLETE;

	patrol->was_active |= current->mission_state == MAV_MISSION_STATE_ACTIVE;
	if (is_complete && !is_armed(driver) && driver->link->status.landed == TRUTH_YES &&
	    fabs(driver->link->telemetry.height.above_home) < LINK_LOW_M)
		driver->link->autopilot_found_landing = true;
	if (is_complete)
		advance(driver, patrol->route.list.count);
	else if (current->seq < patrol->route.list.count)
		advance(driver, current->seq);
}

/* Another station may reach the vehicle by a radio of its own. Only PX4 reports an id. */
static bool is_replaced(const struct mav_patrol *patrol, const struct mav_mission_current *current)
{
	return patrol->stage >= MAV_PATROL_STARTING && patrol->stage != MAV_PATROL_ADOPTING &&
	       patrol->seq < patrol->route.end &&
	       (current->total != patrol->stored.total ||
		(patrol->stored.mission_id && current->mission_id != patrol->stored.mission_id));
}

void mav_patrol_hear(struct mav_driver *driver, const struct mav_message *message)
{
	struct mav_patrol *patrol = &driver->patrol;

	if (message->id == MAV_MISSION_CURRENT && is_replaced(patrol, &message->mission_current)) {
		link_taken_over(driver->link, "another mission was stored on the vehicle");
	} else if (!is_tracked(driver)) {
		patrol->seq_uptime_ms = driver->reports.uptime_ms;
	} else if (message->id == MAV_MISSION_CURRENT) {
		hear_current(driver, &message->mission_current);
	} else if (message->mission_item_reached.seq == patrol->seq &&
		   patrol->seq < patrol->route.end && may_have_passed(driver, patrol->seq)) {
		patrol->reached = patrol->seq + 1;
	}
}

bool mav_patrol_explains_mode(const struct mav_driver *driver)
{
	const struct mav_patrol *patrol = &driver->patrol;

	return is_tracked(driver) && !driver->reports.flags_failsafe &&
	       patrol->seq >= patrol->route.end &&
	       is_in_mode(driver, profile_of(driver)->returning) &&
	       !(patrol->route.is_last_part && patrol->landing.count);
}
