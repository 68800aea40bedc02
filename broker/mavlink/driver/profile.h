/* How the firmwares differ, in one table. */
#pragma once

#include "broker/mavlink/codec/messages.h"
#include "libcommon/link/course.h"
#include "libcommon/vehicle/status.h"

/* Modes are a heartbeat's custom_mode. */
#define MAV_NO_MODE UINT32_MAX

struct mav_mode {
	uint32_t number;
	const char *name;
	enum vehicle_mode kind;
};

struct mav_profile {
	const char *name;
	enum vehicle_kind kind;
	bool is_px4;
	const struct mav_mode *modes; /* ends with a NULL name */

	/* The modes that Muster selects. In `arming` nothing moves when the vehicle is armed. */
	uint32_t guided, mission, stay, returning, landing, takeoff, arming;

	/* Changes of mode that it makes by itself in ordinary flight. */
	struct {
		uint32_t from, to;
	} successions[2];

	struct link_handling handling;
	double takeoff_height; /* unless a command names one */
	double stopped_speed;  /* m/s under which it stands */
	float speed_type;      /* for MAV_CMD_DO_CHANGE_SPEED */

	bool turns_by_command;	/* a heading is MAV_CMD_CONDITION_YAW, not part of the target */
	bool can_be_paused;	/* by another station, and then takes targets without moving */
	bool starts_by_command; /* on the ground, the mission mode alone starts nothing */
	bool waits_at_waypoints;
	bool has_home_item;	      /* as item 0 of each mission */
	const char *station_failsafe; /* the parameter that sets it */
};

/* The table for that vehicle's modes, or NULL. `is_flown` says whether Muster commands its kind. */
const struct mav_profile *mav_profile_of(const struct mav_heartbeat *heartbeat, bool *is_flown);

/* One that is not in the table has no name and is MODE_UNKNOWN. */
struct mav_mode mav_mode_of(const struct mav_profile *profile, uint32_t number);
