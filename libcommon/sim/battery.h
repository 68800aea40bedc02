/* A simulated flight battery, whose voltage falls in a straight line as charge is drawn. */
#pragma once

#include <stdbool.h>

enum { SIM_BATTERY_CELLS = 3, SIM_BATTERY_MAH = 5000 };

struct sim_battery {
	double volts, amps, drawn_mah, drawn_mwh;
};

struct sim_battery sim_battery_fresh(void);
void sim_battery_draw(struct sim_battery *battery, double amps, double seconds);

/* Whether it can no longer turn a motor. */
bool sim_battery_is_dead(const struct sim_battery *battery);
