/* The missions that mspd makes itself. */
#pragma once

#include "libcommon/vehicle/command.h"
#include "mspd/inav/identity.h"

#define MISSION_HEIGHT_M 30.0 /* of a patrol that names none */

/* Whether iNAV can fly a patrol's numbers and points. */
bool mission_check_patrol(const struct command *patrol, struct error *error);

/* The points, then a return that lands. Loops are written out where they fit, because the item
 * number alone then shows the progress; otherwise a JUMP follows the points. The same command and
 * aircraft always give the same mission. */
bool mission_for_patrol(const struct command *patrol, const struct identity *identity,
			struct msp_mission *out, struct error *error);

/* A patrol's JUMP, or NULL. */
const struct msp_waypoint *mission_patrol_jump(const struct msp_mission *mission);

/* A checked patrol from its item `first` on, as far as the aircraft holds it. The last stretch ends
 * with a return that lands. */
void mission_for_stretch(const struct command *patrol, const struct identity *identity, int first,
			 struct msp_mission *out);

void mission_for_landing(struct geo_point site, double height, struct msp_mission *out);
void mission_for_climb(struct geo_point end, double height, struct msp_mission *out);

/* iNAV has no way to clear a mission; this one at least never keeps it from arming. */
void mission_for_nothing(struct msp_mission *out);
