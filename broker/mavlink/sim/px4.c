/* The commands of a PX4 multicopter. It ignores their frame: an altitude is always above sea. NaN
 * means unchanged, and 0 is a value. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>

enum { CHANGE_MODE = 1 };
#define MAX_ORBIT_RADIUS 1000.0

static uint8_t result_of(bool done)
{
	return done ? MAV_RESULT_ACCEPTED : MAV_RESULT_TEMPORARILY_REJECTED;
}

static uint8_t set_mode(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	const struct mavsim_mode *mode = mavsim_mode_numbered(
		vehicle->traits, MAVSIM_PX4_MODE(sim_clamp(command->wire.param2, 0, UINT8_MAX),
						 sim_clamp(command->wire.param3, 0, UINT8_MAX)));

	if (!mode)
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Unsupported main mode");
	return result_of(mode && mavsim_enter(vehicle, mode));
}

static uint8_t take_off(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	if (!mavsim_switch_to(vehicle, MAVSIM_TAKEOFF))
		return MAV_RESULT_TEMPORARILY_REJECTED;
	if (isfinite(command->wire.z))
		mavsim_take_off(vehicle, command->wire.z - vehicle->config.altitude);
	if (isfinite(command->wire.param4))
		vehicle->nav.heading = command->wire.param4;
	return MAV_RESULT_ACCEPTED;
}

static bool has_point(const struct mav_command_int *wire)
{
	return wire->x != INT32_MAX && wire->y != INT32_MAX;
}

static struct mavsim_place place_of(const struct mavsim_vehicle *vehicle,
				    const struct mav_command_int *wire, struct mavsim_place place)
{
	if (has_point(wire))
		place.at = mavsim_offset_of(vehicle, wire->x, wire->y);
	if (isfinite(wire->z))
		place.height = wire->z - vehicle->config.altitude;
	return place;
}

/* With nothing in it, it stops the vehicle. With a height or a yaw alone, it keeps the old point.
 */
static uint8_t reposition(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	const struct mav_command_int *wire = &command->wire;
	bool may_change_mode = (int)sim_clamp(wire->param2, 0, UINT8_MAX) & CHANGE_MODE;
	bool keeps_point = !has_point(wire) && (isfinite(wire->z) || isfinite(wire->param4));

	if (!mavsim_in(vehicle, MAVSIM_GUIDED) && !may_change_mode)
		return MAV_RESULT_DENIED;
	if (may_change_mode && !mavsim_switch_to(vehicle, MAVSIM_GUIDED))
		return MAV_RESULT_TEMPORARILY_REJECTED;

	struct mavsim_place goal = place_of(
		vehicle, wire, keeps_point ? vehicle->nav.goal : mavsim_stopping_place(vehicle));

	if (mavsim_fence_breach(vehicle, goal)) {
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Reposition is outside geofence");
	} else if (vehicle->armed) {
		mavsim_begin_leg(vehicle, MAVSIM_GOING, goal);
		vehicle->nav.leg_speed = wire->param1 > 0 ? wire->param1 : 0;
		vehicle->nav.heading = isfinite(wire->param4) ? geo_degrees(wire->param4) : NAN;
	}
	return MAV_RESULT_ACCEPTED;
}

static uint8_t orbit(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	const struct mav_command_int *wire = &command->wire;
	double radius = isfinite(wire->param1) ? wire->param1 : 1;
	struct mavsim_nav *nav = &vehicle->nav;

	if (!mavsim_switch_to(vehicle, MAVSIM_ORBIT))
		return MAV_RESULT_TEMPORARILY_REJECTED;
	if (fabs(radius) > MAX_ORBIT_RADIUS) {
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Orbit radius limit exceeded");
		return MAV_RESULT_ACCEPTED;
	}
	mavsim_begin_leg(vehicle, MAVSIM_CIRCLING, place_of(vehicle, wire, mavsim_here(vehicle)));
	nav->radius = copysign(fmax(fabs(radius), 1), radius);
	nav->leg_speed = sim_clamp(isfinite(wire->param2) ? fabsf(wire->param2) : 1, 0.1,
				   sqrt(2 * fabs(nav->radius)));
	return MAV_RESULT_ACCEPTED;
}

static uint8_t change_speed(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	vehicle->nav.speed = command->wire.param2 > 0 ? command->wire.param2 : 0;
	vehicle->nav.leg_speed = 0;
	return MAV_RESULT_ACCEPTED;
}

/* It arms the vehicle too. */
static uint8_t start_mission(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	float first = command->wire.param1;

	if (!mavsim_has_mission(vehicle) ||
	    (first >= 0 && !mavsim_mission_set_index(vehicle, (size_t)fminf(first, UINT16_MAX)))) {
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL,
			    "Mission start denied! No valid mission");
		return MAV_RESULT_DENIED;
	}
	return result_of(mavsim_switch_to(vehicle, MAVSIM_AUTO) && mavsim_arm(vehicle, false));
}

static uint8_t terminate(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	return result_of(command->wire.param1 > 0.5 &&
			 mavsim_switch_to(vehicle, MAVSIM_TERMINATED));
}

const struct mavsim_handler mavsim_px4_handlers[] = {
	{ MAV_CMD_DO_SET_MODE, ON_PX4, set_mode },
	{ MAV_CMD_NAV_TAKEOFF, ON_PX4, take_off },
	{ MAV_CMD_DO_REPOSITION, ON_PX4, reposition },
	{ MAV_CMD_DO_ORBIT, ON_PX4, orbit },
	{ MAV_CMD_DO_CHANGE_SPEED, ON_PX4, change_speed },
	{ MAV_CMD_MISSION_START, ON_PX4, start_mission },
	{ MAV_CMD_DO_FLIGHTTERMINATION, ON_PX4, terminate },
	{ 0 },
};
