/* Turns the present leg into what the controls ask of the body, and notices its end. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>

#define BRAKING 1.5	       /* m/s/s, on the way to a point */
#define HARD_BRAKING 3.0       /* m/s/s, when told to stop */
#define STICK_DESCENT 2.5      /* m/s, with the throttle stick down */
#define SLOW_DESCENT_M 10.0    /* a landing slows below this height */
#define PLANE_CIRCLE_ERROR 1.1 /* a plane flies wider than the radius that it is given */

enum { SPIN_UP_MS = 2000 }; /* from Copter's takeoff command until it leaves the ground */

void mavsim_begin_leg(struct mavsim_vehicle *vehicle, enum mavsim_leg leg, struct mavsim_place goal)
{
	struct mavsim_nav *nav = &vehicle->nav;

	nav->leg = leg;
	nav->from = vehicle->body.position;
	nav->began_flight_ms = vehicle->flight_ms;
	nav->goal = goal;
	nav->arrived = false;
	nav->leg_speed = 0;

	/* ArduPilot goes on showing its old target while it stays, lands or takes off. */
	if (mavsim_is(vehicle, ON_PX4 | ON_PLANE) || leg == MAVSIM_GOING ||
	    leg == MAVSIM_RETURNING) {
		nav->target = goal;
		nav->has_target = true;
	}
}

struct mavsim_place mavsim_stopping_place(const struct mavsim_vehicle *vehicle)
{
	const struct sim_body *body = &vehicle->body;
	double seconds = sim_body_speed(body) / (2 * HARD_BRAKING);
	struct mavsim_place place = mavsim_here(vehicle);

	if (!mavsim_is(vehicle, ON_PLANE)) {
		place.at.north += body->velocity.north * seconds;
		place.at.east += body->velocity.east * seconds;
	}
	return place;
}

void mavsim_stay(struct mavsim_vehicle *vehicle)
{
	mavsim_begin_leg(vehicle, MAVSIM_IDLE, mavsim_stopping_place(vehicle));
}

void mavsim_take_off(struct mavsim_vehicle *vehicle, double height)
{
	struct mavsim_place goal = mavsim_stopping_place(vehicle);

	if (height < goal.height && mavsim_is(vehicle, ON_PX4))
		mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Already higher than takeoff altitude");
	goal.height = fmax(height, goal.height);
	mavsim_begin_leg(vehicle, MAVSIM_CLIMBING_OUT, goal);
}

/* ArduPilot's aircraft prefer a rally point that is nearer than home, and so does PX4. */
static struct geo_offset return_point(const struct mavsim_vehicle *vehicle)
{
	const struct mavsim_list *rally = &vehicle->lists[MAV_MISSION_TYPE_RALLY];
	struct geo_offset here = vehicle->body.position, best = vehicle->home.at;

	for (size_t i = 0; i < rally->count; i++) {
		struct geo_offset point =
			mavsim_offset_of(vehicle, rally->items[i].wire.x, rally->items[i].wire.y);

		if (sim_distance(here, point) < sim_distance(here, best))
			best = point;
	}
	return best;
}

void mavsim_return(struct mavsim_vehicle *vehicle)
{
	struct mavsim_place goal = mavsim_stopping_place(vehicle);
	double height = vehicle->home.height + mavsim_setting(vehicle, MAVSIM_RETURN_HEIGHT);
	double distance = sim_distance(goal.at, return_point(vehicle));

	vehicle->nav.heading = NAN;
	if (mavsim_is(vehicle, ON_PLANE | ON_ROVER)) {
		mavsim_begin_leg(vehicle, MAVSIM_RETURNING,
				 (struct mavsim_place){ return_point(vehicle), height });
	} else if (vehicle->airborne) {
		/* Near home, neither climbs all the way. */
		goal.height = fmax(goal.height, fmin(height, 3 * distance));
		mavsim_begin_leg(vehicle, MAVSIM_CLIMBING_TO_RETURN, goal);
	}
}

void mavsim_land(struct mavsim_vehicle *vehicle)
{
	mavsim_begin_leg(vehicle, MAVSIM_LANDING,
			 (struct mavsim_place){ mavsim_stopping_place(vehicle).at, 0 });
}

static double cruise_speed(const struct mavsim_vehicle *vehicle)
{
	const struct mavsim_nav *nav = &vehicle->nav;
	double speed = nav->leg_speed > 0 ? nav->leg_speed : nav->speed;

	return sim_clamp(speed > 0 ? speed : mavsim_setting(vehicle, MAVSIM_CRUISE_SPEED),
			 mavsim_is(vehicle, ON_PLANE) ? 10 : 0, 30);
}

static double climb_to(const struct mavsim_vehicle *vehicle, double height)
{
	return sim_clamp(height - vehicle->body.height, -vehicle->traits->descent,
			 vehicle->traits->climb);
}

static double landing_climb(const struct mavsim_vehicle *vehicle)
{
	return vehicle->body.height > SLOW_DESCENT_M ? -vehicle->traits->descent
						     : -vehicle->traits->landing_descent;
}

static bool pilot_has_it(const struct mavsim_vehicle *vehicle)
{
	return vehicle->mode->behaviour <= MAVSIM_PILOT_HOLD;
}

/* The bearing that joins a circle and then follows it. */
static double bearing_round(const struct mavsim_vehicle *vehicle, double radius, double sharpness)
{
	struct geo_offset here = vehicle->body.position, centre = vehicle->nav.goal.at;
	double outside = sim_distance(here, centre) - fabs(radius);

	return sim_bearing(centre, here) +
	       copysign(1, radius) * (90 + geo_degrees(atan(outside * sharpness)));
}

static double approach_speed(const struct mavsim_vehicle *vehicle, double distance)
{
	return fmin(cruise_speed(vehicle), fmin(0.7 * distance, sqrt(2 * BRAKING * distance)));
}

static void steer_copter(const struct mavsim_vehicle *vehicle, struct sim_demand *demand)
{
	const struct mavsim_nav *nav = &vehicle->nav;
	const struct mavsim_pilot *pilot = &vehicle->pilot;
	double distance = sim_distance(vehicle->body.position, nav->goal.at);
	double bearing = sim_bearing(vehicle->body.position, nav->goal.at);
	bool stays_down = !vehicle->airborne && mavsim_is(vehicle, ON_COPTER) &&
			  (nav->leg != MAVSIM_CLIMBING_OUT || vehicle->mission.waits_for_throttle ||
			   vehicle->flight_ms - nav->began_flight_ms < SPIN_UP_MS);

	if (pilot_has_it(vehicle)) {
		if (pilot->is_landing)
			demand->climb = landing_climb(vehicle);
		else if (pilot->climb_to)
			demand->climb = climb_to(vehicle, pilot->climb_to);
		else if (!pilot->throttle_centred && mavsim_is(vehicle, ON_COPTER))
			demand->climb = -STICK_DESCENT;
		return;
	}
	if (stays_down || nav->paused || nav->leg == MAVSIM_IDLE)
		return;
	demand->velocity = sim_vector(bearing, approach_speed(vehicle, distance));
	demand->climb = climb_to(vehicle, nav->goal.height);
	if (nav->leg == MAVSIM_LANDING)
		demand->climb = distance < 2 || vehicle->failsafes.position_lost
					? landing_climb(vehicle)
					: 0;
	if (nav->leg == MAVSIM_CIRCLING) {
		double speed = cruise_speed(vehicle);
		double lead = geo_degrees(atan(speed / (2 * nav->radius)));

		demand->velocity =
			sim_vector(bearing_round(vehicle, nav->radius, 0.5 / speed) + lead, speed);
	}
	if (!isnan(nav->heading))
		demand->heading = nav->heading;
	else if (distance > 3 && nav->leg >= MAVSIM_GOING && nav->leg != MAVSIM_CLIMBING_TO_RETURN)
		demand->heading = bearing;
}

static void steer_plane(const struct mavsim_vehicle *vehicle, struct sim_demand *demand)
{
	const struct mavsim_nav *nav = &vehicle->nav;
	double radius = nav->radius ? nav->radius : mavsim_setting(vehicle, MAVSIM_LOITER_RADIUS);
	double distance = sim_distance(vehicle->body.position, nav->goal.at);
	double speed = cruise_speed(vehicle);
	bool is_landing = nav->leg == MAVSIM_LANDING || vehicle->pilot.is_landing;
	bool is_launching = nav->leg == MAVSIM_CLIMBING_OUT || vehicle->pilot.climb_to;
	bool passes_through = mavsim_in(vehicle, MAVSIM_AUTO) && !nav->arrived &&
			      (nav->leg == MAVSIM_GOING || (is_landing && distance > 20));

	if (vehicle->body.height <= 0 && !is_launching)
		return;
	demand->velocity = sim_vector(0, speed);
	demand->climb = climb_to(vehicle, vehicle->pilot.climb_to ?: nav->goal.height);
	if (is_landing)
		demand->climb = fmin(fmax(-vehicle->body.height * speed / fmax(distance, 1),
					  -vehicle->traits->descent),
				     -vehicle->traits->landing_descent);
	if (passes_through)
		demand->heading = sim_bearing(vehicle->body.position, nav->goal.at);
	else if (!is_landing && nav->leg != MAVSIM_CLIMBING_OUT)
		demand->heading = bearing_round(vehicle, PLANE_CIRCLE_ERROR * radius, 0.02) +
				  geo_degrees(atan(speed * speed / (9.8 * 1.1 * radius))) / 2;
}

static void steer_rover(const struct mavsim_vehicle *vehicle, struct sim_demand *demand)
{
	const struct mavsim_nav *nav = &vehicle->nav;
	double distance = sim_distance(vehicle->body.position, nav->goal.at);

	if (nav->leg == MAVSIM_IDLE || (nav->arrived && distance < 0.5))
		return;
	demand->heading = sim_bearing(vehicle->body.position, nav->goal.at);

	bool is_turning = fabs(sim_turn(vehicle->body.heading, demand->heading)) > 30;

	demand->velocity =
		sim_vector(0, fmin(approach_speed(vehicle, distance), is_turning ? 1 : 30));
}

static bool has_arrived(const struct mavsim_vehicle *vehicle)
{
	const struct mavsim_nav *nav = &vehicle->nav;
	struct geo_offset here = vehicle->body.position;
	bool is_near = sim_distance(here, nav->goal.at) <= vehicle->traits->arrival_m;
	double below = nav->goal.height - vehicle->body.height;

	if (nav->leg == MAVSIM_IDLE || nav->leg == MAVSIM_LANDING || nav->leg == MAVSIM_CIRCLING)
		return false;
	if (mavsim_is(vehicle, ON_ROVER))
		return is_near;
	if (nav->leg == MAVSIM_CLIMBING_OUT || nav->leg == MAVSIM_CLIMBING_TO_RETURN)
		return vehicle->airborne && below < (mavsim_is(vehicle, ON_PLANE) ? 2 : 0.3);
	if (!mavsim_is(vehicle, ON_PLANE))
		return is_near && fabs(below) < 0.8;

	/* A plane that cannot turn tightly enough has arrived once it is past the point. */
	return is_near || fabs(sim_turn(sim_bearing(nav->from, nav->goal.at),
					sim_bearing(here, nav->goal.at))) > 90;
}

static void arrive(struct mavsim_vehicle *vehicle)
{
	struct mavsim_nav *nav = &vehicle->nav;
	struct mavsim_place goal = nav->goal;

	if (nav->leg == MAVSIM_CLIMBING_TO_RETURN) {
		goal.at = return_point(vehicle);
		mavsim_begin_leg(vehicle, MAVSIM_RETURNING, goal);
	} else if (nav->leg == MAVSIM_RETURNING && mavsim_is(vehicle, ON_COPTER | ON_PX4)) {
		mavsim_begin_leg(vehicle, MAVSIM_LANDING, (struct mavsim_place){ goal.at, 0 });
	} else if (mavsim_in(vehicle, MAVSIM_TAKEOFF) && nav->leg == MAVSIM_CLIMBING_OUT) {
		if (mavsim_is(vehicle, ON_PX4))
			mavsim_switch_to(vehicle, MAVSIM_GUIDED);
		else
			goal.at = vehicle->body.position;
		mavsim_begin_leg(vehicle, MAVSIM_GOING, goal);
	} else {
		nav->arrived = true;
		if (mavsim_in(vehicle, MAVSIM_GUIDED) && mavsim_is(vehicle, ON_PLANE | ON_ROVER))
			mavsim_report_reached(vehicle, 0);
		if (nav->leg == MAVSIM_RETURNING && mavsim_is(vehicle, ON_ROVER))
			mavsim_text(vehicle, MAV_SEVERITY_INFO, "Reached destination");
	}
}

void mavsim_move(struct mavsim_vehicle *vehicle)
{
	static void (*const steer[])(const struct mavsim_vehicle *, struct sim_demand *) = {
		[SIM_COPTER] = steer_copter, [SIM_PLANE] = steer_plane, [SIM_ROVER] = steer_rover
	};
	struct sim_demand demand = {
		.powered = vehicle->armed && !mavsim_in(vehicle, MAVSIM_TERMINATED),
		.heading = vehicle->body.heading,
	};

	if (!demand.powered && sim_body_is_at_rest(&vehicle->body)) {
		vehicle->body.velocity = (struct geo_offset){ 0 };
		vehicle->body.throttle = vehicle->body.battery.amps = 0;
		return;
	}
	steer[vehicle->body.airframe](vehicle, &demand);
	sim_body_step(&vehicle->body, &demand, vehicle->config.wind,
		      MAVSIM_FLIGHT_STEP_MS / 1000.0);
	if (demand.powered && !vehicle->nav.arrived && !vehicle->nav.paused && has_arrived(vehicle))
		arrive(vehicle);
}
