/* From the sticks, or from the navigation target, to what the airframe is asked to do. */
#include "mspd/sim/aircraft.h"

#include <math.h>
#include <stdlib.h>

#define STICK_SPEED 10.0
#define STICK_CLIMB 2.0
#define AUTO_CLIMB 5.0
#define PLANE_CRUISE 17.0
#define PLANE_CLIMB 4.0

enum { THROTTLE_DEADBAND_US = 50 };

static struct geo_offset stick_velocity(const struct sim_aircraft *aircraft)
{
	const struct sim_rc *rc = &aircraft->firmware.rc;
	double ahead = sim_rc_stick(rc, SIM_PITCH), right = sim_rc_stick(rc, SIM_ROLL);

	return sim_vector(aircraft->body.heading + geo_degrees(atan2(right, ahead)),
			  STICK_SPEED * hypot(ahead, right));
}

static struct sim_demand by_hand(const struct sim_aircraft *aircraft)
{
	const struct sim_rc *rc = &aircraft->firmware.rc;
	double throttle = sim_clamp((rc->us[SIM_THROTTLE] - 1000) / 1000.0, 0, 1);
	struct sim_demand demand = { .powered = true, .heading = aircraft->body.heading };

	if (aircraft->config.airframe == SIM_COPTER) {
		demand.velocity = stick_velocity(aircraft);
		demand.climb = 25 * (throttle - 0.5);
		demand.heading += 10 * sim_rc_stick(rc, SIM_YAW);
	} else {
		demand.velocity = sim_vector(demand.heading, sqrt(640 * throttle));
		demand.climb = -7 * sim_rc_stick(rc, SIM_PITCH);
		demand.heading += 18 * sim_rc_stick(rc, SIM_ROLL);
	}
	return demand;
}

/* In NAV POSHOLD the sticks move the held position. No MSP message reports that they did. */
static void let_sticks_move_hold(struct sim_aircraft *aircraft, double seconds)
{
	const struct sim_rc *rc = &aircraft->firmware.rc;
	const struct sim_body *body = &aircraft->body;
	struct sim_nav *nav = &aircraft->firmware.nav;
	struct geo_offset push = stick_velocity(aircraft);
	int throttle = rc->us[SIM_THROTTLE] - nav->neutral_throttle_us;

	if (body->airframe == SIM_PLANE) {
		nav->target_height -= STICK_CLIMB * sim_rc_stick(rc, SIM_PITCH) * seconds;
		return;
	}
	if (push.north != 0 || push.east != 0)
		nav->target = (struct geo_offset){ body->position.north + push.north,
						   body->position.east + push.east };
	if (abs(throttle) > THROTTLE_DEADBAND_US)
		nav->target_height = body->height + STICK_CLIMB * throttle / 500;
}

static void steer_copter(const struct sim_aircraft *aircraft, struct sim_demand *demand)
{
	const struct sim_nav *nav = &aircraft->firmware.nav;
	struct geo_offset position = aircraft->body.position;
	double distance = sim_distance(position, nav->target);
	double bearing = sim_bearing(position, nav->target);
	bool on_mission = sim_nav_mode(nav) == MSP_NAV_MODE_MISSION;

	demand->velocity = sim_vector(bearing, fmin(nav->speed, 0.65 * distance));
	if (on_mission && nav->facing == SIM_FACE_FIXED)
		demand->heading = nav->heading;
	else if (on_mission && nav->facing == SIM_FACE_POI)
		demand->heading = sim_bearing(position, nav->poi);
	else if (nav->phase == SIM_WP_ENROUTE || nav->phase == SIM_RTH_ENROUTE)
		demand->heading = bearing;

	/* In NAV POSHOLD on the ground, the motors stay at hover power unless the throttle stick is
	 * low. */
	demand->powered = nav->phase != SIM_HOLD || aircraft->body.height > 0 ||
			  aircraft->firmware.rc.us[SIM_THROTTLE] >= SIM_THROTTLE_LOW_US;
}

/* A plane cannot stop, so wherever it is not on its way it circles clockwise. */
static void steer_plane(const struct sim_aircraft *aircraft, bool landing,
			struct sim_demand *demand)
{
	const struct sim_nav *nav = &aircraft->firmware.nav;
	const struct sim_body *body = &aircraft->body;
	double radius =
		fmax(sim_settings_metres(&aircraft->firmware.settings, SIM_LOITER_RADIUS), 1);
	double outside = sim_distance(body->position, nav->target) - radius;
	double lead = geo_degrees(atan(PLANE_CRUISE * PLANE_CRUISE / 9.8 / radius)) / 2;

	if (nav->phase == SIM_WP_ENROUTE || nav->phase == SIM_RTH_ENROUTE)
		demand->heading = sim_bearing(body->position, nav->target);
	else if (nav->phase != SIM_RTH_CLIMB && nav->phase != SIM_EMERGENCY)
		demand->heading = sim_bearing(body->position, nav->target) - 90 +
				  fmin(geo_degrees(atan(outside / 30)) + lead, 90);
	demand->velocity = sim_vector(demand->heading, PLANE_CRUISE);
	demand->climb = sim_clamp(demand->climb, -PLANE_CLIMB, PLANE_CLIMB);
	demand->powered = !landing || body->height > 0;
}

struct sim_demand sim_steer(struct sim_aircraft *aircraft, double seconds)
{
	struct sim_nav *nav = &aircraft->firmware.nav;
	const struct sim_body *body = &aircraft->body;
	struct sim_demand demand = { .powered = true, .heading = body->heading };
	bool landing = nav->phase == SIM_WP_LANDING || nav->phase == SIM_RTH_LANDING ||
		       nav->phase == SIM_EMERGENCY;

	if (!sim_aircraft_is_armed(aircraft))
		return (struct sim_demand){ .powered = false };
	if (nav->phase == SIM_IDLE)
		return by_hand(aircraft);
	if (nav->phase == SIM_HOLD)
		let_sticks_move_hold(aircraft, seconds);
	demand.climb =
		landing ? -sim_clamp(body->height / 10, 0.5, 2)
			: sim_clamp(nav->target_height - body->height, -AUTO_CLIMB, AUTO_CLIMB);
	if (body->airframe == SIM_COPTER)
		steer_copter(aircraft, &demand);
	else
		steer_plane(aircraft, landing, &demand);
	if (nav->facing != SIM_FACE_FIXED)
		nav->heading = geo_wrap_heading(demand.heading);
	return demand;
}
