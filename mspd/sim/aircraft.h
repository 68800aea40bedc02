/* The simulated flight controller on its airframe. aircraft.c boots, arms and fails safe, nav.c
 * chooses and runs the modes, steer.c turns them into motion, and answer.c speaks MSP. */
#pragma once

#include "mspd/sim/mission.h"
#include "mspd/sim/rc.h"
#include "mspd/sim/sim.h"

enum {
	SIM_TICK_MS = 10,
	/* After the last GPS fix, the position counts as good for SIM_TRUST_MS. A mission or a
	 * return that is under way goes on for SIM_COAST_MS. */
	SIM_TRUST_MS = 3800,
	SIM_COAST_MS = 7900,
};

enum sim_phase {
	SIM_IDLE, /* the sticks fly it */
	SIM_HOLD,
	SIM_WP_ENROUTE,
	SIM_WP_HOLD,
	SIM_WP_LANDING,
	SIM_WP_FINISHED,
	SIM_RTH_CLIMB,
	SIM_RTH_ENROUTE,
	SIM_RTH_SETTLE,
	SIM_RTH_ABOVE_HOME,
	SIM_RTH_LANDING,
	SIM_EMERGENCY,
};

struct sim_nav {
	enum sim_phase phase;
	double phase_s; /* in simulated seconds */
	struct geo_offset target, home, poi;
	double target_height, leg_bearing, speed, heading;
	bool home_known;
	enum { SIM_FACE_AHEAD, SIM_FACE_FIXED, SIM_FACE_POI } facing;
	int neutral_throttle_us;

	bool restart_mission; /* decided on one entry into NAV WP, for the next */
	bool mission_used;    /* since the switch last went on */

	/* Five entries into NAV POSHOLD in quick succession toggle an emergency landing. */
	int hold_entries;
	int64_t hold_window_ms;
	bool hold_switch, emergency;
};

struct sim_approaches {
	struct mission_approach slots[MSP_FIRST_APPROACH + MSP_MAX_PARTS];
};

/* The firmware's state in RAM, which a reboot clears. */
struct sim_firmware {
	int64_t boot_ms, flight_ms, arm_switch_ms, rest_ms, radio_up_ms, radio_down_ms;
	int64_t fix_ms, real_fix_ms; /* the first may be an estimate */
	struct sim_settings settings;
	struct sim_rc rc;
	struct sim_mission mission;
	struct sim_approaches approaches; /* kept and read back, but not flown */
	struct sim_nav nav;
	uint32_t flags; /* enum msp_arming_flag */
	bool failsafe, has_flown, msp_receiver;
	struct msp_gps gps;

	/* The serial port: a request so far, or the stray byte that will silence it. */
	uint8_t request[MSP_MAX_REQUEST + MSP_OVERHEAD];
	size_t request_length;
	bool stray;
	int64_t last_byte_ms;
};

struct sim_aircraft {
	struct sim_config config;
	struct msp_box_ids boxes;
	int64_t now_ms;
	struct sim_body body;
	struct sim_firmware firmware;
	struct sim_settings saved_settings;
	struct sim_mission saved_mission;
	struct sim_approaches saved_approaches;

	/* The world, which the pilot changes. */
	uint16_t transmitter[SIM_CHANNELS];
	bool radio_on, gps_on;
	int satellites;
	uint8_t mixer_profile;

	/* The last upload: items 1 to items_read have been read back. */
	bool upload_is_new;
	int items_read;
	int64_t upload_ms;
};

/* aircraft.c */
void sim_aircraft_init(struct sim_aircraft *aircraft, const struct sim_config *config,
		       int64_t now_ms);
void sim_aircraft_tick(struct sim_aircraft *aircraft, int64_t now_ms);
void sim_aircraft_reboot(struct sim_aircraft *aircraft);
bool sim_aircraft_is_armed(const struct sim_aircraft *aircraft);
bool sim_aircraft_had_fix(const struct sim_aircraft *aircraft, int64_t within_ms);
bool sim_aircraft_shows_box(const struct sim_aircraft *aircraft, enum msp_box box);
struct geo_point sim_aircraft_point(const struct sim_aircraft *aircraft, struct geo_offset offset);
struct geo_offset sim_aircraft_offset(const struct sim_aircraft *aircraft,
				      const struct msp_waypoint *item);

/* nav.c */
void sim_nav_select(struct sim_aircraft *aircraft);
void sim_nav_progress(struct sim_aircraft *aircraft, double seconds);
enum msp_nav_mode sim_nav_mode(const struct sim_nav *nav);
struct msp_nav_status sim_nav_status(const struct sim_aircraft *aircraft);

/* Where an item leads; both 0,0 and its flag can mean home. */
struct geo_offset sim_nav_place(const struct sim_aircraft *aircraft,
				const struct msp_waypoint *item);

/* steer.c */
struct sim_demand sim_steer(struct sim_aircraft *aircraft, double seconds);

/* answer.c. Feeds the serial port; true when a request is complete, borrowed until the next byte.
 * This parser has the firmware's faults, so it is not msp_decode(). */
bool sim_port_take(struct sim_aircraft *aircraft, uint8_t byte, struct msp_frame *request);

/* Carries out a request. False if it gets no reply; else the reply's payload is in `payload`. */
bool sim_answer(struct sim_aircraft *aircraft, const struct msp_frame *request,
		struct writer *payload, struct msp_frame *reply);

/* report.c. False if the function is none of the plain reads. */
bool sim_report(const struct sim_aircraft *aircraft, uint16_t function, struct writer *out);
