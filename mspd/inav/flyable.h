/* What iNAV cannot fly, though it takes it. */
#pragma once

#include "mspd/msp/waypoint.h"

/* False if iNAV would drop or misread an item, or refuse to arm, with the first such item named. */
bool msp_mission_is_flyable(const struct msp_mission *mission, struct error *error);

/* False if iNAV, with this nav_wp_radius, could pass a whole mission in the instant that NAV WP is
 * selected. It then misses the end of the list, runs on into whatever follows, and may crash. */
bool msp_mission_has_firm_end(const struct msp_mission *mission, double radius_m,
			      struct error *error);
