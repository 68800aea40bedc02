/* Flies the stored mission. */
#include "broker/mavlink/sim/parts.h"
#include "libcommon/base/clock.h"

#include <math.h>

enum { LAST_NAV_COMMAND = 95, DELAY_COMMAND = 93, MAX_ITEMS_AT_ONCE = 1000 };

static size_t count_of(const struct mavsim_vehicle *vehicle)
{
	return vehicle->lists[MAV_MISSION_TYPE_MISSION].count;
}

static struct mavsim_item *item_at(const struct mavsim_vehicle *vehicle, size_t index)
{
	return &vehicle->lists[MAV_MISSION_TYPE_MISSION].items[index];
}

/* ArduPilot's item 0 is home. */
static size_t first_index(const struct mavsim_vehicle *vehicle)
{
	return mavsim_is(vehicle, ON_ARDUPILOT);
}

bool mavsim_has_mission(const struct mavsim_vehicle *vehicle)
{
	return count_of(vehicle) > first_index(vehicle) && !vehicle->mission.rejected;
}

static size_t next_nav_index(const struct mavsim_vehicle *vehicle, size_t index)
{
	while (index < count_of(vehicle) &&
	       item_at(vehicle, index)->wire.command > LAST_NAV_COMMAND)
		index++;
	return index;
}

size_t mavsim_mission_shown_index(const struct mavsim_vehicle *vehicle)
{
	size_t index = vehicle->mission.index, nav = next_nav_index(vehicle, index);

	return index && mavsim_is(vehicle, ON_ARDUPILOT) && nav < count_of(vehicle) ? nav : index;
}

bool mavsim_mission_begins_with_takeoff(const struct mavsim_vehicle *vehicle)
{
	const struct mavsim_mission *mission = &vehicle->mission;
	size_t index = next_nav_index(vehicle, mission->complete ? 1 : mission->index ?: 1);

	return index < count_of(vehicle) &&
	       item_at(vehicle, index)->wire.command == MAV_CMD_NAV_TAKEOFF;
}

bool mavsim_mission_find(const struct mavsim_vehicle *vehicle, uint16_t command, size_t *index)
{
	for (*index = first_index(vehicle); *index < count_of(vehicle); ++*index)
		if (item_at(vehicle, *index)->wire.command == command)
			return true;
	return false;
}

void mavsim_report_reached(struct mavsim_vehicle *vehicle, size_t index)
{
	vehicle->mission.last_reached = (int)index;
	mavsim_send(vehicle, &(struct mav_message){ .id = MAV_MISSION_ITEM_REACHED,
						    .mission_item_reached.seq = index });
}

static void finish(struct mavsim_vehicle *vehicle)
{
	vehicle->mission.running = false;
	vehicle->mission.complete = true;
	if (mavsim_is(vehicle, ON_PX4)) {
		mavsim_text(vehicle, MAV_SEVERITY_INFO, "Mission finished, %s",
			    vehicle->airborne ? "loitering" : "landed");
		if (vehicle->airborne)
			mavsim_switch_to(vehicle, MAVSIM_GUIDED);
	} else if (mavsim_is(vehicle, ON_PLANE) && vehicle->nav.leg != MAVSIM_LANDING) {
		mavsim_text(vehicle, MAV_SEVERITY_INFO, "Mission complete, changing mode to RTL");
		mavsim_switch_to(vehicle, MAVSIM_RETURN);
	}
}

static void acknowledge_to_itself(struct mavsim_vehicle *vehicle, uint16_t command)
{
	if (mavsim_is(vehicle, ON_PX4))
		mavsim_acknowledge(vehicle, command, MAV_RESULT_ACCEPTED,
				   (struct mav_target){ vehicle->config.sysid, 1 });
}

/* PX4 calls the mission complete, and leaves it for the return mode. */
static void begin_return(struct mavsim_vehicle *vehicle)
{
	if (mavsim_is(vehicle, ON_PX4)) {
		finish(vehicle);
		acknowledge_to_itself(vehicle, MAV_CMD_NAV_RETURN_TO_LAUNCH);
		mavsim_report_reached(vehicle, vehicle->mission.index);
	}
	if (mavsim_is(vehicle, ON_PX4 | ON_PLANE))
		mavsim_switch_to(vehicle, MAVSIM_RETURN);
	else
		mavsim_return(vehicle);
}

static void begin_nav_item(struct mavsim_vehicle *vehicle, const struct mav_mission_item_int *item)
{
	struct mavsim_place goal = mavsim_stopping_place(vehicle);

	if (item->x || item->y)
		goal.at = mavsim_offset_of(vehicle, item->x, item->y);
	if (item->z != 0 && !mavsim_is(vehicle, ON_ROVER))
		goal.height = mavsim_height_of(vehicle, item->frame, item->z);
	vehicle->mission.leave_flight_ms = NEVER;
	if (item->command == MAV_CMD_NAV_RETURN_TO_LAUNCH)
		begin_return(vehicle);
	else if (item->command == MAV_CMD_NAV_TAKEOFF)
		mavsim_take_off(vehicle, goal.height);
	else if (item->command == MAV_CMD_NAV_LAND && !mavsim_is(vehicle, ON_ROVER))
		mavsim_begin_leg(vehicle, MAVSIM_LANDING, (struct mavsim_place){ goal.at, 0 });
	else
		mavsim_begin_leg(vehicle, MAVSIM_GOING, goal);
}

/* Returns the index that follows it. */
static size_t do_item(struct mavsim_vehicle *vehicle, size_t index)
{
	struct mavsim_item *item = item_at(vehicle, index);
	const struct mav_mission_item_int *wire = &item->wire;

	if (wire->command == MAV_CMD_DO_JUMP) {
		if (wire->param2 >= 0 && (float)item->jumps_made >= wire->param2)
			return index + 1;
		item->jumps_made++;
		return (size_t)sim_clamp(wire->param1, (double)first_index(vehicle), UINT16_MAX);
	}
	if (wire->command == MAV_CMD_DO_CHANGE_SPEED && wire->param2 > 0) {
		vehicle->nav.speed = vehicle->mission.speed = wire->param2;
		acknowledge_to_itself(vehicle, wire->command);
	}
	if (wire->command == MAV_CMD_DO_LAND_START)
		vehicle->mission.in_landing_sequence = mavsim_is(vehicle, ON_PLANE);
	mavsim_report_reached(vehicle, index);
	return index + 1;
}

static void go_on_from(struct mavsim_vehicle *vehicle, size_t index)
{
	for (int i = 0; i < MAX_ITEMS_AT_ONCE && index < count_of(vehicle); i++) {
		const struct mav_mission_item_int *item = &item_at(vehicle, index)->wire;

		vehicle->mission.index = index;
		if (item->command <= LAST_NAV_COMMAND) {
			begin_nav_item(vehicle, item);
			return;
		}
		index = do_item(vehicle, index);
	}
	finish(vehicle);
}

void mavsim_mission_rewind(struct mavsim_vehicle *vehicle)
{
	vehicle->mission.index = 0;
	vehicle->mission.speed = 0;
	for (size_t i = 0; i < count_of(vehicle); i++)
		item_at(vehicle, i)->jumps_made = 0;
}

/* Both go on from the old index, even in a new mission. After a finished one ArduPilot starts
 * afresh, and PX4 does nothing. Only PX4 remembers the speed that the mission had set. */
void mavsim_mission_run(struct mavsim_vehicle *vehicle)
{
	struct mavsim_mission *mission = &vehicle->mission;

	if (mavsim_is(vehicle, ON_PX4)) {
		if (!vehicle->armed || !mavsim_has_mission(vehicle))
			return;
		if (mission->complete) {
			mavsim_text(vehicle, MAV_SEVERITY_INFO, "Mission finished, loitering");
			return;
		}
		mavsim_text(vehicle, MAV_SEVERITY_INFO, "Executing Mission");
		vehicle->nav.speed = mission->speed;
	} else if (mission->complete || mission->index >= count_of(vehicle)) {
		mavsim_mission_rewind(vehicle);
	}
	mission->running = mission->started = true;
	mission->complete = vehicle->pilot.mission_is_new = false;
	go_on_from(vehicle, mission->index ?: first_index(vehicle));
}

bool mavsim_mission_set_index(struct mavsim_vehicle *vehicle, size_t index)
{
	struct mavsim_mission *mission = &vehicle->mission;

	if (index >= count_of(vehicle))
		return false;
	if (!index || mission->complete)
		mavsim_mission_rewind(vehicle);
	mission->index = index ?: first_index(vehicle);
	mission->complete = mission->in_landing_sequence = false;
	mission->last_reached = -1;
	if (mission->running)
		go_on_from(vehicle, mission->index);
	else if (mavsim_is(vehicle, ON_PX4) && mavsim_in(vehicle, MAVSIM_AUTO))
		mavsim_mission_run(vehicle);
	return true;
}

/* PX4 will not fly a mission that lands first, takes off late or too low, or leaves the fence. */
static bool is_feasible(const struct mavsim_vehicle *vehicle)
{
	for (size_t i = 0; i < count_of(vehicle); i++) {
		const struct mav_mission_item_int *item = &item_at(vehicle, i)->wire;
		struct mavsim_place place = { mavsim_offset_of(vehicle, item->x, item->y),
					      mavsim_height_of(vehicle, item->frame, item->z) };

		if (item->command == MAV_CMD_NAV_LAND && !i && !vehicle->airborne)
			return false;
		if (item->command == MAV_CMD_NAV_TAKEOFF &&
		    (place.height < 1 || i != next_nav_index(vehicle, 0)))
			return false;
		if (item->command <= LAST_NAV_COMMAND && item->frame != MAV_FRAME_MISSION &&
		    mavsim_fence_breach(vehicle, place))
			return false;
	}
	return true;
}

void mavsim_mission_changed(struct mavsim_vehicle *vehicle)
{
	struct mavsim_mission *mission = &vehicle->mission;

	vehicle->pilot.mission_is_new = !vehicle->armed;
	vehicle->pilot.mission_was_read = false;
	mission->last_reached = -1;
	if (mavsim_is(vehicle, ON_PX4)) {
		mission->rejected = !is_feasible(vehicle);
		mission->started = mission->running;
		if (mission->index >= count_of(vehicle))
			mission->index = 0;
	} else if (!count_of(vehicle)) {
		mission->index = 0;
		mission->complete = false;
	}
	if (mission->running && mavsim_has_mission(vehicle))
		go_on_from(vehicle, mission->index);
	else if (mission->running)
		finish(vehicle);
}

static double wait_seconds(const struct mavsim_vehicle *vehicle,
			   const struct mav_mission_item_int *item)
{
	if (item->command == MAV_CMD_NAV_LOITER_UNLIM)
		return 1e9;
	if (item->command == MAV_CMD_NAV_LOITER_TIME || item->command == DELAY_COMMAND ||
	    (item->command == MAV_CMD_NAV_WAYPOINT && !mavsim_is(vehicle, ON_PLANE)))
		return sim_clamp(item->param1, 0, UINT16_MAX);
	return 0;
}

/* Neither reports a takeoff, Plane no landing, and PX4 not the waypoint before a return. */
static bool is_reported(const struct mavsim_vehicle *vehicle, size_t index)
{
	uint16_t command = item_at(vehicle, index)->wire.command;

	if (command == MAV_CMD_NAV_TAKEOFF ||
	    (command == MAV_CMD_NAV_LAND && mavsim_is(vehicle, ON_PLANE)))
		return false;
	return !mavsim_is(vehicle, ON_PX4) || index + 1 == count_of(vehicle) ||
	       item_at(vehicle, index + 1)->wire.command != MAV_CMD_NAV_RETURN_TO_LAUNCH;
}

void mavsim_mission_step(struct mavsim_vehicle *vehicle)
{
	struct mavsim_mission *mission = &vehicle->mission;

	if (!mission->running || !vehicle->nav.arrived || vehicle->nav.paused)
		return;
	if (mission->index >= count_of(vehicle)) {
		finish(vehicle);
		return;
	}

	double wait_ms = 1000 * wait_seconds(vehicle, &item_at(vehicle, mission->index)->wire);

	if (mission->leave_flight_ms == NEVER)
		mission->leave_flight_ms = vehicle->flight_ms + (int64_t)wait_ms;
	if (vehicle->flight_ms < mission->leave_flight_ms)
		return;
	if (is_reported(vehicle, mission->index))
		mavsim_report_reached(vehicle, mission->index);
	go_on_from(vehicle, mission->index + 1);
}
