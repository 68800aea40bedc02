/* The mission that flies a patrol. */
#pragma once

#include "libcommon/vehicle/command.h"
#include "mspd/inav/identity.h"

/* The points, then a return that lands. Loops are written out where they fit, because the item
 * number alone then shows the progress; otherwise a JUMP follows the points. The same command and
 * aircraft always give the same mission. */
bool mission_for_patrol(const struct command *patrol, const struct identity *identity,
			struct mission *out, struct error *error);

/* A patrol's JUMP, or NULL. */
const struct msp_waypoint *mission_patrol_jump(const struct mission *mission);
