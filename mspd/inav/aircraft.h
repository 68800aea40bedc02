/* What the aircraft has reported, kept in iNAV's terms and put into the link's. */
#pragma once

#include "libcommon/link/link.h"
#include "mspd/inav/filter.h"
#include "mspd/inav/land_detector.h"
#include "mspd/inav/setup.h"

/* NAV_STATUS can run 0.2 s ahead of the status that explains it, plus the radio's delay. */
enum { AIRCRAFT_CONFIRM_MS = 700 };

struct aircraft {
	struct link *link;
	struct identity identity;
	struct setup setup; /* read only above observe, or when asked for */
	struct msp_status status;
	struct msp_nav_status nav;
	int64_t clock_ms, status_ms, nav_ms; /* when each was reported; 0 for never */
	struct land_detector land_detector;
	struct filter filter;
	bool has_current_sensor;
	bool dead_reckons; /* iNAV has no GPS fix, and navigates by its own estimate */

	/* A VTOL has a mixer profile for each of its airframes, and switches without a reboot. */
	bool knows_airframe; /* of the profile that it last reported */
};

/* Both return false, and end the link's task, if the aircraft has rebooted. aircraft_take_reply()
 * takes any reply, whoever asked for it. */
bool aircraft_take_identity(struct aircraft *aircraft, const struct identity *identity,
			    int64_t now_ms);
bool aircraft_take_reply(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms);

/* What must be asked before anything else, to settle a doubt. False if there is nothing. */
bool aircraft_request(const struct aircraft *aircraft, struct request *out);

bool aircraft_is_armed(const struct aircraft *aircraft);

/* Flight modes show while they are in force; GCS NAV and MSP RC OVERRIDE show only their switch. */
bool aircraft_shows(const struct aircraft *aircraft, enum msp_box box);

/* Whether it takes targets: NAV POSHOLD and GCS NAV. */
bool aircraft_is_guided(const struct aircraft *aircraft);

/* Whether it might have to take off. */
bool aircraft_is_grounded(const struct aircraft *aircraft);

/* Whether it is coming down under its own control, or is down. */
bool aircraft_is_landing(const struct aircraft *aircraft);
