/* The contract of muster-link(7), as tests that every driver must pass. A driver's test program
 * joins it to the link core and a simulated vehicle in virtual time, and describes that here. */
#pragma once

#include "libcommon/link/link.h"

struct link_subject {
	/* Returns once the vehicle is online at 47 N, 8 E, which is home, and can be sent
	 * somewhere. The suite then replaces the link's output. */
	struct link *(*start)(void);
	void (*stop)(void); /* may be NULL */

	/* Steps the link at once, lets that much time pass, and returns the time. */
	int64_t (*run)(int64_t duration_ms);

	/* What happens to the vehicle. */
	void (*set_radio)(bool works);
	void (*take_over)(void); /* by its pilot, or another operator */
	void (*enter_failsafe)(void);

	/* What is really so, whatever the link believes. */
	struct geo_point (*position)(void);
	bool (*is_moving)(void);

	double far_m; /* a distance that takes it one to two minutes */
};

/* The main() of that program. */
int conformance_run(const char *name, const struct link_subject *tested);
