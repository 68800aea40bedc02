#include "libcommon/sim/body.h"

#include <math.h>

#define GRAVITY 9.80665
#define FALL_SPEED 20.0
#define COPTER_ACCELERATION 4.0
#define COPTER_DRAG 0.3
#define COPTER_TOP_AIRSPEED 20.0
#define COPTER_TURN_RATE 90.0
#define PLANE_ACCELERATION 4.0
#define PLANE_STALL_SPEED 9.0
#define PLANE_MAX_BANK 35.0
#define ROVER_ACCELERATION 2.0
#define ROVER_TURN_RATE 90.0

double sim_clamp(double value, double low, double high)
{
	return fmin(fmax(value, low), high);
}

double sim_distance(struct geo_offset from, struct geo_offset to)
{
	return hypot(to.north - from.north, to.east - from.east);
}

double sim_bearing(struct geo_offset from, struct geo_offset to)
{
	return geo_wrap_heading(geo_degrees(atan2(to.east - from.east, to.north - from.north)));
}

struct geo_offset sim_vector(double bearing, double length)
{
	return (struct geo_offset){ length * cos(geo_radians(bearing)),
				    length * sin(geo_radians(bearing)) };
}

double sim_turn(double from, double to)
{
	return remainder(to - from, 360);
}

struct sim_body sim_body_of(enum sim_airframe airframe)
{
	return (struct sim_body){ .airframe = airframe, .battery = sim_battery_fresh() };
}

double sim_body_speed(const struct sim_body *body)
{
	return hypot(body->velocity.north, body->velocity.east);
}

bool sim_body_is_at_rest(const struct sim_body *body)
{
	return body->height <= 0 && sim_body_speed(body) < 0.1;
}

static double approach(double value, double goal, double most)
{
	return value + sim_clamp(goal - value, -most, most);
}

/* The velocity over the ground nearest to the wanted one that the wind allows. */
static struct geo_offset attainable(struct geo_offset wanted, struct geo_offset wind)
{
	double limit = fmax(COPTER_TOP_AIRSPEED, hypot(wanted.north, wanted.east));

	if (sim_distance(wind, wanted) <= limit)
		return wanted;

	struct geo_offset air = sim_vector(sim_bearing(wind, wanted), limit);

	return (struct geo_offset){ air.north + wind.north, air.east + wind.east };
}

static void fly_copter(struct sim_body *body, const struct sim_demand *demand,
		       struct geo_offset wind, double seconds)
{
	struct geo_offset *velocity = &body->velocity;

	body->climb = approach(body->climb, demand->climb, GRAVITY * seconds);

	/* Leaning against the drag takes more thrust for the same lift. */
	double lean = hypot(1, COPTER_DRAG * sim_distance(wind, *velocity) / GRAVITY);

	body->throttle = sim_clamp((0.5 + 0.04 * demand->climb) * lean, 0, 1);
	if (body->height <= 0) {
		*velocity = (struct geo_offset){ 0 };
		body->roll = body->pitch = 0;
		return;
	}

	struct geo_offset wanted = attainable(demand->velocity, wind);
	double gap = sim_distance(*velocity, wanted);
	struct geo_offset push =
		sim_vector(sim_bearing(*velocity, wanted), fmin(2 * gap, COPTER_ACCELERATION));
	double north = push.north + COPTER_DRAG * (velocity->north - wind.north);
	double east = push.east + COPTER_DRAG * (velocity->east - wind.east);
	struct geo_offset nose = sim_vector(body->heading, 1);

	velocity->north += push.north * seconds;
	velocity->east += push.east * seconds;
	body->pitch = -geo_degrees(atan((north * nose.north + east * nose.east) / GRAVITY));
	body->roll = geo_degrees(atan((east * nose.north - north * nose.east) / GRAVITY));
	body->heading +=
		approach(0, sim_turn(body->heading, demand->heading), COPTER_TURN_RATE * seconds);
}

static void fly_plane(struct sim_body *body, const struct sim_demand *demand,
		      struct geo_offset wind, double seconds)
{
	double wanted = hypot(demand->velocity.north, demand->velocity.east);
	double speed =
		approach(sim_distance(wind, body->velocity), wanted, PLANE_ACCELERATION * seconds);
	double bank = sim_clamp(2 * sim_turn(body->heading, demand->heading), -PLANE_MAX_BANK,
				PLANE_MAX_BANK);
	double climb =
		speed < PLANE_STALL_SPEED ? 0.7 * (speed - PLANE_STALL_SPEED) : demand->climb;

	body->roll = body->height > 0 ? approach(body->roll, bank, 90 * seconds) : 0;
	body->heading += seconds * geo_degrees(GRAVITY * tan(geo_radians(body->roll)) /
					       fmax(speed, PLANE_STALL_SPEED));
	body->velocity = sim_vector(body->heading, speed);
	body->velocity.north += wind.north;
	body->velocity.east += wind.east;
	body->climb = approach(body->climb, climb, PLANE_ACCELERATION * seconds);
	body->pitch = body->height > 0 ? geo_degrees(atan2(body->climb, speed)) : 0;
	body->throttle = sim_clamp(wanted * wanted / 640 + 0.05 * demand->climb, 0, 1);
}

static void drive_rover(struct sim_body *body, const struct sim_demand *demand, double seconds)
{
	double wanted = hypot(demand->velocity.north, demand->velocity.east);
	double speed = approach(sim_body_speed(body), wanted, ROVER_ACCELERATION * seconds);

	if (speed > 0)
		body->heading += approach(0, sim_turn(body->heading, demand->heading),
					  ROVER_TURN_RATE * seconds);
	body->velocity = sim_vector(body->heading, speed);
	body->throttle = sim_clamp(wanted / 15, 0, 1);
}

void sim_body_step(struct sim_body *body, const struct sim_demand *demand, struct geo_offset wind,
		   double seconds)
{
	struct sim_demand dead = { .climb = -FALL_SPEED, .heading = body->heading };
	double full_amps = body->airframe == SIM_COPTER ? 48 : 25;

	if (!demand->powered || sim_battery_is_dead(&body->battery))
		demand = &dead;
	if (body->height <= 0)
		wind = (struct geo_offset){ 0 };
	if (body->airframe == SIM_COPTER)
		fly_copter(body, demand, wind, seconds);
	else if (body->airframe == SIM_PLANE)
		fly_plane(body, demand, wind, seconds);
	else
		drive_rover(body, demand, seconds);
	body->heading = geo_wrap_heading(body->heading);
	body->position.north += body->velocity.north * seconds;
	body->position.east += body->velocity.east * seconds;
	body->height += body->climb * seconds;
	if (body->height <= 0)
		body->height = body->climb = 0;
	sim_battery_draw(&body->battery, full_amps * body->throttle * body->throttle, seconds);
}
