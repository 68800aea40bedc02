/* What differs between the simulated firmwares, as tables. */
#pragma once

#include "libcommon/sim/body.h"

#include <stdint.h>

enum mavsim_firmware { MAVSIM_COPTER, MAVSIM_PLANE, MAVSIM_ROVER, MAVSIM_PX4 };
extern const char *const mavsim_firmware_names[]; /* copter, plane, rover, px4 and NULL */

/* For a table's row that holds for several firmwares. */
enum {
	ON_COPTER = 1 << MAVSIM_COPTER,
	ON_PLANE = 1 << MAVSIM_PLANE,
	ON_ROVER = 1 << MAVSIM_ROVER,
	ON_PX4 = 1 << MAVSIM_PX4,
	ON_ARDUPILOT = ON_COPTER | ON_PLANE | ON_ROVER,
	ON_ALL = ON_ARDUPILOT | ON_PX4,
};

/* What a mode does. PX4's Hold is MAVSIM_GUIDED, since it takes targets. */
enum mavsim_behaviour {
	MAVSIM_MANUAL,
	MAVSIM_PILOT_HOLD, /* keeps its place, and obeys the throttle stick */
	MAVSIM_GUIDED,
	MAVSIM_AUTO,
	MAVSIM_STAY,
	MAVSIM_RETURN,
	MAVSIM_TAKEOFF,
	MAVSIM_LAND,
	MAVSIM_ORBIT,
	MAVSIM_TERMINATED,
};

struct mavsim_mode {
	const char *name; /* NULL ends a table */
	uint32_t number;  /* as in the heartbeat */
	enum mavsim_behaviour behaviour;
	uint8_t base_mode;
	bool needs_position, refuses_arming;
};

struct mavsim_traits {
	const struct mavsim_mode *modes;
	enum mavsim_behaviour first_mode;
	enum sim_airframe airframe;
	uint8_t autopilot, type;
	uint8_t refusal; /* the usual result of a command that cannot be done now */
	uint8_t no_such_stream, no_such_message;
	uint32_t version, capabilities, sensors;
	size_t capacity[3]; /* of the mission, the fence and the rally points */
	int ask_again_ms, give_up_ms;
	int position_lost_ms, disarm_after_landing_ms;
	double arrival_m, climb, descent, landing_descent;
	const char *armed_text, *disarmed_text;
};

extern const struct mavsim_traits mavsim_traits[];

#define MAVSIM_PX4_MODE(main, sub) ((uint32_t)(sub) << 24 | (uint32_t)(main) << 16)

/* Both return NULL if the firmware has no such mode. */
const struct mavsim_mode *mavsim_mode_numbered(const struct mavsim_traits *traits, uint32_t number);
const struct mavsim_mode *mavsim_mode_that(const struct mavsim_traits *traits,
					   enum mavsim_behaviour behaviour);
