/* Decides whether a return or a landing ended well. Being disarmed proves little: so is an
 * aircraft that was cut in the air, and iNAV also disarms by itself after a crash, or in a descent
 * so calm that it takes it for a landing. */
#pragma once

#include "mspd/inav/aircraft.h"

/* Zeroed at the start of the flight. */
struct landing {
	bool by_hand;	/* the pilot lands it, so iNAV shows no landing */
	bool elsewhere; /* at `site` instead of home */
	struct geo_point site;

	bool began;	   /* it reached home and started down */
	bool touched_down; /* and iNAV found that it had landed */
	int64_t low_ms;	   /* when it was last seen armed, landing and at the ground */
	int64_t disarmed_ms;
	double disarmed_m; /* its height then; NAN until that is known */
	bool disarmed_itself;
};

enum landing_verdict { LANDING_UNDECIDED, LANDING_SHOWN, LANDING_NOT_SHOWN };

/* Call while the aircraft is armed and on its way home or down. */
void landing_watch(struct landing *landing, const struct aircraft *aircraft);

/* Call once it is disarmed, until there is a verdict. `doubt` goes with LANDING_NOT_SHOWN. */
enum landing_verdict landing_judge(struct landing *landing, const struct aircraft *aircraft,
				   struct error *doubt);
