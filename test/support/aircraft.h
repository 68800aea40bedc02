/* A whole stack with one aircraft named "craft": mspsim, or iNAV's own SITL. Both take the same
 * pilot's lines, so one script flies either. */
#pragma once

#include "test/support/stack.h"

struct aircraft_kind {
	const char *airframe; /* copter or plane */
	bool real;	      /* the SITL that INAV_SITL names; skips the test without it */
};

/* How much faster than real time mspsim flies. A test may lower it before aircraft_start(). */
extern const char *aircraft_time_scale;

struct aircraft {
	struct stack stack;
	struct process *pilot, *mspd, *patrol;
	size_t lines_said;
};

/* Returns once the API shows it online, with a home. Both lists of flags may be NULL; the pilot's
 * go to mspsim or to the SITL's world. */
struct aircraft aircraft_start(struct aircraft_kind kind, const char *const *mspd_flags,
			       const char *const *pilot_flags);

/* Has the pilot carry out a line, such as "takeoff 15", and waits until it worked. */
void aircraft_pilot(struct aircraft *aircraft, const char *line);

/* The pilot arms, consents, and leaves a multirotor's switch and throttle as mspd needs them. */
void aircraft_hand_over(struct aircraft *aircraft);

/* GET /drones/craft followed by `suffix`; NULL unless it is answered with 200. */
json_t *aircraft_get(const struct aircraft *aircraft, const char *suffix);

/* False while that is unknown. */
bool aircraft_is_disarmed(const struct aircraft *aircraft);

/* Starts a job and returns its id. */
const char *aircraft_start_job(const struct aircraft *aircraft, const char *plugin,
			       const char *args);
json_t *aircraft_job(const struct aircraft *aircraft, const char *id);

/* Waits for a job's end, requires this result, and returns the job. */
json_t *aircraft_expect_result(const struct aircraft *aircraft, const char *id, const char *result);
