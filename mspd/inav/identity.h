/* What is asked at each connect, before anything else is believed: a reboot may have changed the
 * firmware, the settings, and the meaning of every bit of the mode mask. */
#pragma once

#include "mspd/inav/request.h"

struct identity {
	struct msp_fc_version version;
	struct msp_uid uid;
	enum msp_platform platform;
	uint8_t mixer_profile; /* that was in force just before the platform was read */
	struct msp_box_ids boxes;
	struct msp_misc2 clock;
	int capacity;	       /* of a mission, in items */
	int safe_distance_m;   /* to item 1, for arming; 0 for no limit, or none known */
	int wp_radius_cm;      /* within which a point is reached; 0 if not known */
	int least_satellites;  /* for a fix that iNAV uses; 0 if not known */
	bool restarts_mission; /* at item 1, each time that NAV WP is selected */
};

/* A zeroed reader is at its start. */
struct identity_reader {
	struct identity identity;
	size_t step;
	int misses;
};

bool identity_reader_is_complete(const struct identity_reader *identity_reader);
struct request identity_reader_request(const struct identity_reader *identity_reader);

/* False, and back at the start, if this is no aircraft that mspd can work with. */
bool identity_reader_take_reply(struct identity_reader *identity_reader,
				const struct msp_frame *reply, struct error *error);
void identity_reader_take_timeout(struct identity_reader *identity_reader);
