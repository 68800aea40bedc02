/* Whether an aircraft flies or stands. iNAV does not report that, so it is judged from the height
 * and the motors, and often left open. A barometer drifts by a metre or two. Idle motors show that
 * a multirotor stands, but running ones do not show that it flies: in NAV POSHOLD on the ground
 * iNAV may give the very throttle of a hover. */
#pragma once

#include "libcommon/vehicle/status.h"

struct aircraft;

/* Zeroed, it has seen nothing. */
struct footing {
	bool led; /* by the ground, whose targets keep it in the air; set by the helm */

	bool aloft, has_stood;
	double ground_m; /* the height at which it stood, until it is aloft; else home's */
	int64_t armed_ms;

	int64_t throttle_ms; /* of the last reading */
	int64_t idle_ms;     /* of the first in a row that were idle at one height, or 0 */
	double idle_m;
};

/* Call at each status. Returns whether it has landed. */
enum truth footing_judge(struct aircraft *aircraft, int64_t now_ms);

/* Whether only the throttle could show that it has come to stand. */
bool footing_hangs_on_throttle(const struct aircraft *aircraft);

/* For a multirotor of which it is not known: whether it reads high enough to be hovering. */
bool footing_may_hover(const struct aircraft *aircraft);
