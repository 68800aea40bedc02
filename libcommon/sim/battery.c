#include "libcommon/sim/battery.h"

#define FRESH_VOLTS 12.4
#define VOLTS_FULL_TO_EMPTY 2.7
#define DEAD_VOLTS 8.0

struct sim_battery sim_battery_fresh(void)
{
	return (struct sim_battery){ .volts = FRESH_VOLTS };
}

void sim_battery_draw(struct sim_battery *battery, double amps, double seconds)
{
	double mah = amps * seconds / 3.6;

	battery->amps = amps;
	battery->drawn_mah += mah;
	battery->drawn_mwh += mah * battery->volts;
	battery->volts -= VOLTS_FULL_TO_EMPTY * mah / SIM_BATTERY_MAH;
}

bool sim_battery_is_dead(const struct sim_battery *battery)
{
	return battery->volts < DEAD_VOLTS;
}
