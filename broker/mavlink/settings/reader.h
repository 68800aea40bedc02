/* Keeps up with the few parameters on which safe flying depends. It knows no socket and no clock.
 */
#pragma once

#include "broker/mavlink/settings/query.h"

enum mav_family { MAV_OTHER_FAMILY, MAV_COPTER, MAV_PLANE, MAV_ROVER, MAV_PX4 };

enum mav_family mav_family_of(const struct mav_heartbeat *vehicle);

enum { MAV_MAX_SETTINGS = 10 };

/* Zero it, and set the first two. */
struct mav_settings {
	const struct mav_out *out;
	int station_sysid;

	enum mav_family family;
	struct parameter values[MAV_MAX_SETTINGS]; /* no name: not known */
	uint64_t readings;			   /* rises as each one ends */
	bool is_whole;				   /* the last one had an answer about each name */

	/* The rest is private. */
	int autopilot;
	struct mav_query *queries; /* during a reading */
	uint64_t station_writes;
	int64_t due_ms;
};

/* Under either of its names. NULL while it is not known, or if the firmware lacks it. */
const struct parameter *mav_setting(const struct mav_settings *settings, const char *name);

/* NAN in place of NULL. */
double mav_setting_value(const struct mav_settings *settings, const char *name);

/* Begins a new reading at the next step. */
void mav_settings_refresh(struct mav_settings *settings);

/* After a reboot, when another vehicle may have come, and at the end. */
void mav_settings_forget(struct mav_settings *settings);

/* Takes every message of the vehicle. */
void mav_settings_receive(struct mav_settings *settings, const struct mav_message *message);

/* Step it only while the settings are wanted, and the vehicle is online. */
int64_t mav_settings_step(struct mav_settings *settings, int64_t now_ms);
