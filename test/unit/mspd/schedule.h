/* What a polling schedule gets out of the radio model, in virtual time, with an aircraft flying. */
#pragma once

#include "mspd/sim/sim.h"

enum schedule {
	SCHEDULE_MSPD,
	/* One request open, in turn: status, navigation, position, distance to home, home, attitude
	 * and height; the battery every 2.5 s; a timeout of 900 ms. */
	SCHEDULE_MWP,
};

struct schedule_yield {
	/* For mspd, new positions in what it publishes; for mwp, every reply with one. */
	double position_hz;
	double attitude_hz, height_hz, navigation_hz, power_hz, status_hz;
	double status_mean_ms, status_p99_ms; /* its age, sampled every millisecond */
	int overlaps; /* requests sent while the reply to an earlier one was still to come */
};

struct schedule_yield schedule_measure(enum schedule schedule, struct sim_config config,
				       int seconds);
