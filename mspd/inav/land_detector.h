/* Whether an aircraft flies or stands. iNAV does not report that, so it is judged from the height
 * and the motors, and often left open. A barometer drifts by a metre or two. Idle motors show that
 * a multirotor stands, but running ones do not show that it flies: in NAV POSHOLD on the ground
 * iNAV may give the very throttle of a hover. */
#pragma once

#include "libcommon/vehicle/status.h"

struct aircraft;

/* Zeroed, it has seen nothing. */
struct land_detector {
	bool guided; /* mspd's targets keep it in the air; set by control.c */

	bool airborne, has_stood;
	double ground_m; /* the height at which it last stood; 0, home's height, once it is airborne
			  */
	int64_t armed_ms;

	int64_t throttle_ms; /* of the last reading */
	int64_t idle_ms;     /* when the throttle was first read at idle at this height, or 0 */
	double idle_m;
};

/* Call at each status. Returns whether it has landed. */
enum truth land_detector_update(struct aircraft *aircraft, int64_t now_ms);

/* Whether only the throttle could show that it has come to stand. */
bool land_detector_needs_throttle(const struct aircraft *aircraft);

/* Whether a multirotor whose landed state is unknown reads high enough to be hovering. */
bool land_detector_may_hover(const struct aircraft *aircraft);
