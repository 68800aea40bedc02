/* Sets the target of NAV POSHOLD by writing item 255. iNAV acknowledges a write that it drops, and
 * item 255 reads as the position, so only item 254 shows that a target was taken. It is read on,
 * because the pilot's sticks move it too. */
#pragma once

#include "mspd/inav/scheduler.h"

#define TURNING_HEIGHT_M 15.0 /* the least at which a plane is made to circle unasked */

enum guide_stage {
	GUIDE_IDLE,
	GUIDE_WRITING,
	GUIDE_READING,
	GUIDE_SHOWN,
	GUIDE_MOVED, /* by the pilot */
};

struct guide {
	struct aircraft *aircraft;
	struct scheduler *scheduler;
	struct source source, locator;
	enum guide_stage stage;
	bool halts, has_target;
	struct link_target target;
	int reads, strays;
	struct msp_waypoint shown;
	int64_t asked_ms, shown_ms, watched_ms;
	int64_t halt_ms; /* when a halt could first have been written, or 0 */
};

void guide_init(struct guide *guide, struct aircraft *aircraft, struct scheduler *scheduler);

/* Nothing is written unless the aircraft shows NAV POSHOLD and GCS NAV. A halt takes its place from
 * where the aircraft is by then. */
void guide_go(struct guide *guide, const struct link_target *target);
void guide_halt(struct guide *guide);
void guide_drop(struct guide *guide);

/* Whether it took the halt, and has come to rest unless it is a plane. */
bool guide_is_holding(const struct guide *guide);
