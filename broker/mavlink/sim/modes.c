/* Changing the mode, arming and disarming. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>

enum { LANDING_DETECTED_MS = 1000 };

static const char *mode_obstacle(const struct mavsim_vehicle *vehicle,
				 const struct mavsim_mode *mode)
{
	if (mavsim_in(vehicle, MAVSIM_TERMINATED))
		return "terminated";
	if (mode->needs_position && vehicle->failsafes.position_lost && vehicle->armed)
		return "requires position";
	if (mode->behaviour != MAVSIM_AUTO || mavsim_is(vehicle, ON_PLANE))
		return NULL;
	if (!mavsim_has_mission(vehicle) && (mavsim_is(vehicle, ON_ROVER) || vehicle->armed))
		return "init failed";
	if (mavsim_is(vehicle, ON_COPTER) && vehicle->armed && !vehicle->airborne &&
	    !mavsim_mission_begins_with_takeoff(vehicle))
		return "Missing Takeoff Cmd";
	return NULL;
}

static void begin_mode(struct mavsim_vehicle *vehicle)
{
	mavsim_stay(vehicle);
	switch (vehicle->mode->behaviour) {
	case MAVSIM_AUTO:
		vehicle->mission.waits_for_throttle =
			mavsim_is(vehicle, ON_COPTER) && !vehicle->airborne;
		mavsim_mission_run(vehicle);
		break;
	case MAVSIM_RETURN:
		mavsim_return(vehicle);
		break;
	case MAVSIM_LAND:
		mavsim_land(vehicle);
		break;
	case MAVSIM_TAKEOFF:
		mavsim_take_off(vehicle, vehicle->home.height +
						 mavsim_setting(vehicle, MAVSIM_TAKEOFF_HEIGHT));
		break;
	default:
		break;
	}
}

/* Asking for the present mode changes nothing, so PX4's Hold does not stop a goto. */
bool mavsim_enter(struct mavsim_vehicle *vehicle, const struct mavsim_mode *mode)
{
	const char *obstacle = mode == vehicle->mode ? NULL : mode_obstacle(vehicle, mode);

	if (obstacle && mavsim_is(vehicle, ON_PX4))
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL,
			    "Switching to %s is currently not available", mode->name);
	else if (obstacle)
		mavsim_text(vehicle, MAV_SEVERITY_WARNING, "Mode change to %s failed: %s",
			    mode->name, obstacle);
	if (obstacle)
		return false;
	vehicle->failsafes.latched = false;
	vehicle->failsafes.hold_until_ms = 0;
	if (mode == vehicle->mode)
		return true;
	vehicle->mode = mode;
	vehicle->mission.running = vehicle->nav.paused = vehicle->pilot.is_landing = false;
	vehicle->nav.speed = vehicle->nav.radius = vehicle->pilot.climb_to = 0;
	vehicle->nav.heading = NAN;
	begin_mode(vehicle);
	if (mavsim_is(vehicle, ON_ARDUPILOT))
		mavsim_report_now(vehicle, MAV_HEARTBEAT);
	return true;
}

bool mavsim_switch_to(struct mavsim_vehicle *vehicle, enum mavsim_behaviour behaviour)
{
	const struct mavsim_mode *mode = mavsim_mode_that(vehicle->traits, behaviour);

	return mode && mavsim_enter(vehicle, mode);
}

const char *mavsim_arming_obstacle(const struct mavsim_vehicle *vehicle)
{
	const struct mavsim_failsafes *failsafes = &vehicle->failsafes;
	bool is_px4 = mavsim_is(vehicle, ON_PX4);
	size_t index;

	if (mavsim_in(vehicle, MAVSIM_TERMINATED))
		return "Flight termination active";
	if (vehicle->faults.no_gps || failsafes->position_lost)
		return is_px4 ? "GPS fix too low" : "Need Position Estimate";
	if (failsafes->charge != MAVSIM_CHARGE_OK)
		return is_px4 ? "Low battery" : "Battery failsafe";
	if (is_px4)
		return NULL;
	if (failsafes->rc_lost)
		return "Radio failsafe on";
	if (failsafes->station_lost)
		return "GCS failsafe on";
	if (mavsim_fence_breach(vehicle, mavsim_here(vehicle)))
		return "Vehicle breaching Polygon fence";
	if (vehicle->mission.in_landing_sequence)
		return "In landing sequence";
	if (mavsim_is(vehicle, ON_PLANE) && !mavsim_setting(vehicle, MAVSIM_AUTOLAND) &&
	    mavsim_mission_find(vehicle, MAV_CMD_DO_LAND_START, &index))
		return "DO_LAND_START set and RTL_AUTOLAND disabled";
	return NULL;
}

void mavsim_report_checks(struct mavsim_vehicle *vehicle)
{
	const char *obstacle = mavsim_arming_obstacle(vehicle);

	vehicle->texts.checks_ms = vehicle->now_ms;
	if (obstacle)
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "%s: %s",
			    mavsim_is(vehicle, ON_PX4) ? "Preflight" : "PreArm", obstacle);
}

static bool may_arm(struct mavsim_vehicle *vehicle)
{
	const char *obstacle = mavsim_arming_obstacle(vehicle);

	if (!obstacle && !vehicle->mode->refuses_arming)
		return true;
	if (mavsim_is(vehicle, ON_PX4)) {
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL,
			    "Arming denied: Resolve system health failures first");
		if (obstacle)
			mavsim_text(vehicle, MAV_SEVERITY_WARNING, "Preflight: %s", obstacle);
	} else if (obstacle) {
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Arm: %s", obstacle);
	} else {
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Arm: %s mode not armable",
			    vehicle->mode->name);
	}
	return false;
}

/* Only Rover keeps a target from before, and drives off to it. */
bool mavsim_arm(struct mavsim_vehicle *vehicle, bool forced)
{
	if (vehicle->armed)
		return true;
	if (!forced && !may_arm(vehicle))
		return false;
	vehicle->armed = true;
	vehicle->has_flown = vehicle->pilot.mission_is_new = false;
	vehicle->armed_ms = vehicle->now_ms;
	vehicle->home = mavsim_here(vehicle);
	mavsim_text(vehicle, MAV_SEVERITY_INFO, "%s", vehicle->traits->armed_text);
	mavsim_report_now(vehicle, MAV_HOME_POSITION);
	if (mavsim_is(vehicle, ON_PX4) && mavsim_in(vehicle, MAVSIM_AUTO))
		mavsim_mission_run(vehicle);
	else if (mavsim_is(vehicle, ON_COPTER | ON_PX4) && !mavsim_in(vehicle, MAVSIM_TAKEOFF))
		mavsim_stay(vehicle);
	return true;
}

static void disarm_saying(struct mavsim_vehicle *vehicle, const char *text)
{
	if (!vehicle->armed)
		return;
	vehicle->armed = vehicle->pilot.throttle_centred = vehicle->pilot.is_landing = false;
	vehicle->pilot.climb_to = 0;
	mavsim_text(vehicle, MAV_SEVERITY_INFO, "%s",
		    mavsim_is(vehicle, ON_PX4) ? text : vehicle->traits->disarmed_text);
	if (!mavsim_is(vehicle, ON_COPTER | ON_PX4))
		return;
	vehicle->airborne = false; /* even while it is still falling */
	vehicle->mission.running = false;
	if (mavsim_is(vehicle, ON_COPTER))
		mavsim_mission_rewind(vehicle);
	else if (vehicle->mode->behaviour > MAVSIM_PILOT_HOLD &&
		 !mavsim_in(vehicle, MAVSIM_TERMINATED))
		mavsim_switch_to(vehicle, MAVSIM_GUIDED);
	mavsim_stay(vehicle);
}

void mavsim_disarm(struct mavsim_vehicle *vehicle)
{
	disarm_saying(vehicle, vehicle->traits->disarmed_text);
}

static void detect_flight(struct mavsim_vehicle *vehicle)
{
	bool was_airborne = vehicle->airborne;

	if (!sim_body_is_at_rest(&vehicle->body)) {
		vehicle->landed_flight_ms = vehicle->flight_ms + LANDING_DETECTED_MS;
		vehicle->has_flown |= vehicle->armed;
	}
	if (vehicle->armed && vehicle->body.height > 0)
		vehicle->airborne = true;
	else if (vehicle->flight_ms >= vehicle->landed_flight_ms)
		vehicle->airborne = false;
	if (vehicle->airborne != was_airborne && mavsim_is(vehicle, ON_PX4))
		mavsim_text(vehicle, MAV_SEVERITY_INFO, "%s detected",
			    vehicle->airborne ? "Takeoff" : "Landing");
}

void mavsim_watch_ground(struct mavsim_vehicle *vehicle)
{
	double idle_ms = 1000 * mavsim_setting(vehicle, MAVSIM_IDLE_DISARM);
	bool has_landed = vehicle->has_flown &&
			  (vehicle->nav.leg == MAVSIM_LANDING || mavsim_is(vehicle, ON_PX4));

	if (!vehicle->armed && mavsim_is(vehicle, ON_PLANE | ON_ROVER) && !vehicle->faults.no_gps)
		vehicle->home = mavsim_here(vehicle);
	detect_flight(vehicle);
	if (vehicle->airborne)
		vehicle->armed_ms = vehicle->now_ms;
	if (!vehicle->armed || vehicle->airborne || mavsim_in(vehicle, MAVSIM_TERMINATED))
		return;
	if (has_landed && vehicle->flight_ms - vehicle->landed_flight_ms >=
				  vehicle->traits->disarm_after_landing_ms) {
		vehicle->nav.arrived = true;
		mavsim_mission_step(vehicle);
		disarm_saying(vehicle, "Disarmed by landing");
	} else if (idle_ms > 0 && (double)(vehicle->now_ms - vehicle->armed_ms) >= idle_ms) {
		disarm_saying(vehicle, "Disarmed by auto preflight disarming");
	}
}
