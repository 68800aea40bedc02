/* Point-mass motion over flat ground in a steady wind, and the battery that pays for it. */
#pragma once

#include "libcommon/geo/geo.h"
#include "libcommon/sim/battery.h"

enum sim_airframe { SIM_COPTER, SIM_PLANE, SIM_ROVER };

/* What the controls ask for. A multirotor follows the velocity over the ground and turns to the
 * heading. A plane banks towards the heading, and takes the velocity's length as its airspeed.
 * A rover steers towards the heading, and takes that length as its speed. */
struct sim_demand {
	bool powered;
	struct geo_offset velocity;
	double climb, heading;
};

struct sim_body {
	enum sim_airframe airframe;
	struct geo_offset position, velocity; /* from where it first stood */
	double height, climb;
	double roll, pitch, heading; /* degrees; right wing down and nose up are positive */
	double throttle;	     /* 0 to 1 */
	struct sim_battery battery;
};

/* On the ground at the origin, with a fresh battery. */
struct sim_body sim_body_of(enum sim_airframe airframe);

/* `wind` is the velocity of the air, which does not move a body that is on the ground. */
void sim_body_step(struct sim_body *body, const struct sim_demand *demand, struct geo_offset wind,
		   double seconds);

double sim_body_speed(const struct sim_body *body);
bool sim_body_is_at_rest(const struct sim_body *body);

double sim_distance(struct geo_offset from, struct geo_offset to);
double sim_bearing(struct geo_offset from, struct geo_offset to);
struct geo_offset sim_vector(double bearing, double length);

/* The shorter way round, -180 to 180. */
double sim_turn(double from, double to);
double sim_clamp(double value, double low, double high);
