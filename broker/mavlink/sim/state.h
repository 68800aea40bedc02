/* The parts of a simulated vehicle's state. */
#pragma once

#include "broker/mavlink/codec/frame.h"
#include "broker/mavlink/sim/firmware.h"

struct mavsim_place {
	struct geo_offset at;
	double height; /* above the ground */
};

enum mavsim_leg {
	MAVSIM_IDLE, /* stops, or flies straight on if it is a plane */
	MAVSIM_CLIMBING_OUT,
	MAVSIM_GOING,
	MAVSIM_CIRCLING,
	MAVSIM_CLIMBING_TO_RETURN,
	MAVSIM_RETURNING,
	MAVSIM_LANDING,
};

struct mavsim_nav {
	enum mavsim_leg leg;
	struct geo_offset from;
	int64_t began_flight_ms;
	struct mavsim_place goal;
	double radius;		 /* negative is anticlockwise; 0 is the parameter's */
	double speed, leg_speed; /* of the mode, and of this leg alone; 0 is the default */
	double heading;		 /* NAN faces the way that it goes */
	bool paused, arrived;
	bool has_target;
	struct mavsim_place target; /* what it reports, which may be an old goal */
};

struct mavsim_item {
	struct mav_mission_item_int wire; /* as it reads back */
	int jumps_made;
};

struct mavsim_list {
	struct mavsim_item *items;
	size_t count;
	uint32_t id;
};

struct mavsim_upload {
	bool active;
	uint8_t type;
	struct mav_target station;
	size_t count;
	struct mavsim_list received;
	int64_t asked_ms, heard_ms;
};

struct mavsim_mission {
	size_t index;
	bool running, started, complete;
	bool rejected;		  /* PX4 has stored it, and will not fly it */
	bool waits_for_throttle;  /* Copter on the ground, until command 300 or the pilot */
	bool in_landing_sequence; /* Plane, which then refuses to arm */
	int64_t leave_flight_ms;  /* when the wait at this item ends, or NEVER before it begins */
	double speed;
	int last_reached; /* or -1 */
};

/* The parameters that change what the simulator does, in metres and seconds. */
enum mavsim_setting {
	MAVSIM_NO_EFFECT,
	MAVSIM_SYSID,
	MAVSIM_STATION_SYSID,
	MAVSIM_ONLY_THAT_STATION,
	MAVSIM_STATION_FAILSAFE,
	MAVSIM_STATION_TIMEOUT,
	MAVSIM_RC_FAILSAFE,
	MAVSIM_FAILSAFE_ACTION,
	MAVSIM_FAILSAFE_OPTIONS,
	MAVSIM_FAILSAFE_DELAY,
	MAVSIM_LOW_VOLTS,
	MAVSIM_CRITICAL_VOLTS,
	MAVSIM_LOW_SHARE,
	MAVSIM_CRITICAL_SHARE,
	MAVSIM_LOW_ACTION,
	MAVSIM_CRITICAL_ACTION,
	MAVSIM_FENCE_ENABLED,
	MAVSIM_FENCE_KINDS,
	MAVSIM_FENCE_ACTION,
	MAVSIM_FENCE_RADIUS,
	MAVSIM_FENCE_CEILING,
	MAVSIM_CRUISE_SPEED,
	MAVSIM_RETURN_HEIGHT,
	MAVSIM_TAKEOFF_HEIGHT,
	MAVSIM_LOITER_RADIUS,
	MAVSIM_IDLE_DISARM,
	MAVSIM_AUTOLAND,
	MAVSIM_STORED_RATE,
	MAVSIM_SETTING_COUNT,
};

enum { MAVSIM_MAX_PARAMETERS = 96, MAVSIM_MAX_STREAMS = 24 };

struct mavsim_parameters {
	size_t count;
	uint8_t rows[MAVSIM_MAX_PARAMETERS];
	double values[MAVSIM_MAX_PARAMETERS];
	double settings[MAVSIM_SETTING_COUNT];
	size_t left_to_list;
	int64_t list_ms;
};

struct mavsim_streams {
	int interval_ms[MAVSIM_MAX_STREAMS]; /* 0 is off */
	int64_t due_ms[MAVSIM_MAX_STREAMS];
	int slowdown_ms; /* ArduPilot adds it to each interval while its radio is full */
};

/* Texts wait here, so that they follow the answer to the command that caused them. */
struct mavsim_texts {
	struct mav_statustext chunks[16];
	size_t count;
	uint16_t next_id;
	int64_t checks_ms; /* when it last said why it will not arm */
};

enum mavsim_charge { MAVSIM_CHARGE_OK = 1, MAVSIM_CHARGE_LOW, MAVSIM_CHARGE_CRITICAL };

struct mavsim_failsafes {
	int64_t station_ms, rc_ms, gps_ms, charge_ms; /* when each was last good */
	bool station_seen;
	bool station_lost, rc_lost, position_lost;
	enum mavsim_charge charge;
	bool latched;	       /* PX4 shows a failsafe until the next mode or goto */
	int64_t hold_until_ms; /* PX4 holds before it acts; 0 if it is not waiting */
	enum mavsim_behaviour after_hold;
	bool fence_enabled;
	uint8_t breach; /* FENCE_STATUS's kind, or 0 */
	uint16_t breach_count;
};

struct mavsim_faults {
	bool no_gps, no_rc, no_radio;
	enum mavsim_charge charge; /* the least that the battery shows */
};

struct mavsim_pilot {
	bool throttle_centred; /* otherwise the stick is down, as it is left after arming */
	bool is_landing;
	double climb_to; /* above the ground, or 0 */
	bool mission_is_new, mission_was_read, flies_mission;
	int64_t mission_ms, busy_ms;
};
