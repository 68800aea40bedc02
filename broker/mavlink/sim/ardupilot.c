/* The commands and targets of ArduPilot Copter, Plane and Rover. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>

enum { CHANGE_MODE = 1, IGNORE_POSITION = 0x7, IGNORE_ALTITUDE = 0x4, IGNORE_YAW = 0x400 };

static uint8_t result_of(bool done)
{
	return done ? MAV_RESULT_ACCEPTED : MAV_RESULT_FAILED;
}

static uint8_t set_mode(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	uint32_t number = (uint32_t)sim_clamp(command->wire.param2, 0, UINT8_MAX);
	const struct mavsim_mode *mode = mavsim_mode_numbered(vehicle->traits, number);

	if (!mode)
		mavsim_text(vehicle, MAV_SEVERITY_WARNING, "No such mode %u", number);
	return result_of(mode && mavsim_enter(vehicle, mode));
}

static uint8_t take_off(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	if (mavsim_is(vehicle, ON_PLANE))
		return MAV_RESULT_FAILED;
	if (command->wire.frame != MAV_FRAME_GLOBAL_RELATIVE_ALT)
		return MAV_RESULT_DENIED;
	if (!vehicle->armed || vehicle->airborne || !mavsim_in(vehicle, MAVSIM_GUIDED) ||
	    !(command->wire.z > 0))
		return MAV_RESULT_FAILED;
	vehicle->mission.waits_for_throttle = false;
	mavsim_take_off(vehicle, vehicle->home.height + command->wire.z);
	return MAV_RESULT_ACCEPTED;
}

static bool is_on_earth(int32_t lat, int32_t lon)
{
	return geo_is_valid((struct geo_point){ lat / 1e7, lon / 1e7 }) && (lat || lon);
}

static void go_to(struct mavsim_vehicle *vehicle, struct mavsim_place goal)
{
	vehicle->nav.heading = NAN;
	mavsim_begin_leg(vehicle, MAVSIM_GOING, goal);
}

static uint8_t reposition(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	const struct mav_command_int *wire = &command->wire;
	bool may_change_mode = (int)sim_clamp(wire->param2, 0, UINT8_MAX) & CHANGE_MODE;
	bool lacks_height = isnan(wire->z) || (wire->z == 0 && wire->frame != MAV_FRAME_GLOBAL);
	struct mavsim_place goal = { mavsim_offset_of(vehicle, wire->x, wire->y),
				     mavsim_height_of(vehicle, wire->frame, wire->z) };

	if (command->was_long)
		return MAV_RESULT_UNSUPPORTED;
	if (!mavsim_in(vehicle, MAVSIM_GUIDED) && !may_change_mode)
		return mavsim_is(vehicle, ON_PLANE) ? MAV_RESULT_FAILED : MAV_RESULT_DENIED;
	if (!is_on_earth(wire->x, wire->y) || (lacks_height && !mavsim_is(vehicle, ON_ROVER)))
		return MAV_RESULT_DENIED;
	if (mavsim_is(vehicle, ON_ROVER))
		goal.height = 0;
	if (mavsim_fence_breach(vehicle, goal) || !mavsim_switch_to(vehicle, MAVSIM_GUIDED))
		return MAV_RESULT_FAILED;
	if (mavsim_is(vehicle, ON_ROVER) && wire->param1 > 0) {
		if (vehicle->nav.leg != MAVSIM_GOING)
			return MAV_RESULT_FAILED;
		vehicle->nav.speed = wire->param1;
	}
	if (wire->frame >= MAV_FRAME_GLOBAL_TERRAIN_ALT) { /* it has no terrain data */
		mavsim_stay(vehicle);
		vehicle->nav.has_target = false;
		return MAV_RESULT_ACCEPTED;
	}
	go_to(vehicle, goal);
	if (mavsim_is(vehicle, ON_PLANE))
		vehicle->nav.radius =
			(wire->param3 > 0 ? wire->param3
					  : mavsim_setting(vehicle, MAVSIM_LOITER_RADIUS)) *
			(wire->param4 == 1 ? -1 : 1);
	return MAV_RESULT_ACCEPTED;
}

void mavsim_on_position_target(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	const struct mav_set_position_target_global_int *target =
		&message->set_position_target_global_int;
	struct mavsim_place goal = {
		mavsim_offset_of(vehicle, target->lat_int, target->lon_int),
		mavsim_is(vehicle, ON_ROVER)
			? 0
			: mavsim_height_of(vehicle, target->coordinate_frame, target->alt),
	};

	if (!mavsim_in(vehicle, MAVSIM_GUIDED) || !isfinite(goal.height))
		return;
	if (mavsim_is(vehicle, ON_PLANE)) {
		if (!(target->type_mask & IGNORE_ALTITUDE))
			vehicle->nav.goal.height = vehicle->nav.target.height = goal.height;
	} else if (!(target->type_mask & IGNORE_POSITION) &&
		   is_on_earth(target->lat_int, target->lon_int) &&
		   !mavsim_fence_breach(vehicle, goal)) {
		go_to(vehicle, goal);
		if (!(target->type_mask & IGNORE_YAW) && isfinite(target->yaw))
			vehicle->nav.heading = geo_degrees(target->yaw);
	}
}

static uint8_t change_speed(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	bool is_steered = mavsim_in(vehicle, MAVSIM_GUIDED) || mavsim_in(vehicle, MAVSIM_AUTO);

	if (!is_steered || !(command->wire.param2 > 0) ||
	    (mavsim_is(vehicle, ON_ROVER) && vehicle->nav.leg == MAVSIM_IDLE))
		return MAV_RESULT_FAILED;
	if (command->wire.param1 <= 1) /* 2 and 3 are the rates of climb and descent */
		vehicle->nav.speed = command->wire.param2;
	return MAV_RESULT_ACCEPTED;
}

static uint8_t turn(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	const struct mav_command_int *wire = &command->wire;

	if (!(wire->param1 >= 0 && wire->param1 <= 360) || (wire->param4 != 0 && wire->param4 != 1))
		return MAV_RESULT_FAILED;
	vehicle->nav.heading =
		wire->param4 ? vehicle->body.heading + copysignf(wire->param1, wire->param3)
			     : wire->param1;
	if (vehicle->nav.leg == MAVSIM_IDLE && mavsim_in(vehicle, MAVSIM_GUIDED))
		vehicle->nav.leg = MAVSIM_GOING;
	return MAV_RESULT_ACCEPTED;
}

/* A pause outlasts later targets. */
static uint8_t pause_or_continue(struct mavsim_vehicle *vehicle,
				 const struct mavsim_command *command)
{
	if (!mavsim_in(vehicle, MAVSIM_GUIDED) && !mavsim_in(vehicle, MAVSIM_AUTO))
		return MAV_RESULT_FAILED;
	vehicle->nav.paused = command->wire.param1 == 0;
	return MAV_RESULT_ACCEPTED;
}

static uint8_t loiter(struct mavsim_vehicle *vehicle, const struct mavsim_command *command UNUSED)
{
	return result_of(mavsim_switch_to(vehicle, mavsim_is(vehicle, ON_COPTER) ? MAVSIM_PILOT_HOLD
										 : MAVSIM_STAY));
}

static uint8_t start_mission(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	if (command->wire.param1 != 0 || command->wire.param2 != 0)
		return MAV_RESULT_DENIED;
	if (!mavsim_switch_to(vehicle, MAVSIM_AUTO))
		return MAV_RESULT_FAILED;
	vehicle->mission.waits_for_throttle = false;
	if (!vehicle->mission.running && mavsim_in(vehicle, MAVSIM_AUTO))
		mavsim_mission_run(vehicle);
	return MAV_RESULT_ACCEPTED;
}

static uint8_t set_current(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	size_t index = (size_t)sim_clamp(command->wire.param1, 0, UINT16_MAX);

	if (index >= vehicle->lists[MAV_MISSION_TYPE_MISSION].count)
		return MAV_RESULT_DENIED;
	if (command->wire.param2 == 1)
		mavsim_mission_rewind(vehicle);
	mavsim_mission_set_index(vehicle, index);
	mavsim_report_now(vehicle, MAV_MISSION_CURRENT);
	return MAV_RESULT_ACCEPTED;
}

static uint8_t start_landing(struct mavsim_vehicle *vehicle,
			     const struct mavsim_command *command UNUSED)
{
	size_t index;

	return result_of(mavsim_mission_find(vehicle, MAV_CMD_DO_LAND_START, &index) &&
			 mavsim_mission_set_index(vehicle, index) &&
			 mavsim_switch_to(vehicle, MAVSIM_AUTO));
}

static uint8_t enable_fence(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	vehicle->failsafes.fence_enabled = command->wire.param1 == 1;
	return MAV_RESULT_ACCEPTED;
}

static uint8_t terminate(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	if (mavsim_is(vehicle, ON_PLANE) || !(command->wire.param1 > 0.5))
		return MAV_RESULT_FAILED;
	mavsim_disarm(vehicle);
	return MAV_RESULT_ACCEPTED;
}

const struct mavsim_handler mavsim_ardupilot_handlers[] = {
	{ MAV_CMD_DO_SET_MODE, ON_ARDUPILOT, set_mode },
	{ MAV_CMD_NAV_TAKEOFF, ON_COPTER | ON_PLANE, take_off },
	{ MAV_CMD_DO_REPOSITION, ON_ARDUPILOT, reposition },
	{ MAV_CMD_DO_CHANGE_SPEED, ON_ARDUPILOT, change_speed },
	{ MAV_CMD_CONDITION_YAW, ON_COPTER, turn },
	{ MAV_CMD_DO_PAUSE_CONTINUE, ON_COPTER, pause_or_continue },
	{ MAV_CMD_NAV_LOITER_UNLIM, ON_COPTER | ON_PLANE, loiter },
	{ MAV_CMD_MISSION_START, ON_ARDUPILOT, start_mission },
	{ MAV_CMD_DO_SET_MISSION_CURRENT, ON_ARDUPILOT, set_current },
	{ MAV_CMD_DO_LAND_START, ON_PLANE, start_landing },
	{ MAV_CMD_DO_FENCE_ENABLE, ON_ARDUPILOT, enable_fence },
	{ MAV_CMD_DO_FLIGHTTERMINATION, ON_COPTER | ON_PLANE, terminate },
	{ 0 },
};
