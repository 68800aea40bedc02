/* The simulated flight controller's boot, arming and failsafe. */
#include "mspd/sim/aircraft.h"

#include <math.h>
#include <stdlib.h>

enum {
	FIRST_UPTIME_MS = 10000,
	REBOOT_MS = 1500,
	CALIBRATION_MS = 2000,
	RADIO_PERIOD_MS = 20,
	GPS_PERIOD_MS = 100,
	DISARM_DELAY_MS = 250,
	LANDING_DELAY_MS = 1500, /* not scaled, so that a landing can always be seen */
	REARM_DELAY_MS = 30000,	 /* of good radio, after a failsafe has disarmed it */
	FAILSAFE_STICK_US = 50,
	YAW_HIGH_US = 1900,
	MOTION_STEP_MS = 50,
	ESTIMATE_MARK = 99, /* in the satellites and the HDOP of a position from dead reckoning */
};
#define ESTIMATE_DRIFT_M_S 2.0

bool sim_aircraft_is_armed(const struct sim_aircraft *aircraft)
{
	return aircraft->firmware.flags & MSP_ARMED;
}

bool sim_aircraft_had_fix(const struct sim_aircraft *aircraft, int64_t within_ms)
{
	return aircraft->now_ms - aircraft->firmware.fix_ms < within_ms;
}

static struct geo_point origin(const struct sim_aircraft *aircraft)
{
	return (struct geo_point){ aircraft->config.home_lat, aircraft->config.home_lon };
}

struct geo_point sim_aircraft_point(const struct sim_aircraft *aircraft, struct geo_offset offset)
{
	return geo_point_at(origin(aircraft), offset);
}

struct geo_offset sim_aircraft_offset(const struct sim_aircraft *aircraft,
				      const struct msp_waypoint *item)
{
	return geo_offset_from(origin(aircraft), msp_waypoint_point(item));
}

static void boot(struct sim_aircraft *aircraft, int64_t boot_ms)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	const int64_t *values = aircraft->saved_settings.values;

	*firmware = (struct sim_firmware){
		.boot_ms = boot_ms,
		.fix_ms = boot_ms - SIM_COAST_MS,
		.settings = aircraft->saved_settings,
		.flags = MSP_SIMULATOR_HITL | MSP_BLOCKED_CALIBRATING,
		.msp_receiver = values[SIM_RECEIVER_TYPE] == MSP_RECEIVER_MSP,
	};
	sim_rc_init(&firmware->rc, boot_ms);
	firmware->approaches = aircraft->saved_approaches;
	if (values[SIM_LOAD_ON_BOOT])
		sim_mission_load(&firmware->mission, &aircraft->saved_mission);
}

void sim_aircraft_reboot(struct sim_aircraft *aircraft)
{
	boot(aircraft, aircraft->now_ms + REBOOT_MS);
}

static void read_gps(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	const struct sim_body *body = &aircraft->body;
	struct geo_point point = sim_aircraft_point(aircraft, body->position);
	double speed = sim_body_speed(body);
	double course = speed < 0.1 ? 0 : sim_bearing((struct geo_offset){ 0 }, body->velocity);
	const int64_t *values = firmware->settings.values;
	bool has_fix = aircraft->gps_on && aircraft->satellites >= values[SIM_MIN_SATELLITES];
	bool estimates = !has_fix && values[SIM_FIX_ESTIMATION] &&
			 aircraft->config.airframe == SIM_PLANE &&
			 (firmware->flags & MSP_WAS_EVER_ARMED);

	if (estimates)
		point = geo_point_towards(
			point, 90,
			ESTIMATE_DRIFT_M_S * (double)(aircraft->now_ms - firmware->real_fix_ms) /
				1000);
	if (!aircraft->gps_on && !estimates) {
		firmware->gps.fix = MSP_FIX_NONE;
		firmware->gps.satellites = 0;
		firmware->gps.hdop_e2 = 9999;
		return;
	}
	if (has_fix)
		firmware->real_fix_ms = aircraft->now_ms;
	if (has_fix || estimates)
		firmware->fix_ms = aircraft->now_ms;
	firmware->gps = (struct msp_gps){
		.fix = MSP_FIX_3D,
		.satellites = estimates ? ESTIMATE_MARK : aircraft->satellites,
		.lat_e7 = lround(point.lat * 1e7),
		.lon_e7 = lround(point.lon * 1e7),
		.altitude_m = lround(floor(aircraft->config.home_altitude + body->height)),
		.speed_cms = lround(speed * 100),
		.course_ddeg = lround(course * 10) % 3600,
		.hdop_e2 = estimates ? ESTIMATE_MARK : 100,
	};
	if (!(firmware->flags & MSP_WAS_EVER_ARMED)) {
		firmware->nav.home = body->position;
		firmware->nav.home_known = true;
	}
}

void sim_aircraft_init(struct sim_aircraft *aircraft, const struct sim_config *config,
		       int64_t now_ms)
{
	*aircraft = (struct sim_aircraft){ .config = *config,
					   .boxes = sim_settings_boxes(config),
					   .body = sim_body_of(config->airframe),
					   .radio_on = true,
					   .gps_on = true,
					   .satellites = 14 };
	for (int i = 0; i < SIM_CHANNELS; i++)
		aircraft->transmitter[i] = i < SIM_STICKS && i != SIM_THROTTLE ? 1500 : 1000;
	sim_settings_init(&aircraft->saved_settings, config);
	boot(aircraft, now_ms - FIRST_UPTIME_MS);
	sim_aircraft_tick(aircraft, now_ms);
}

static bool navigation_is_unsafe(const struct sim_aircraft *aircraft)
{
	const struct sim_firmware *firmware = &aircraft->firmware;
	const struct sim_mission *mission = &firmware->mission;
	const struct sim_rc *rc = &firmware->rc;
	int64_t safe_m = firmware->settings.values[SIM_MAX_SAFE_DISTANCE];

	if (!sim_aircraft_had_fix(aircraft, SIM_TRUST_MS) || sim_rc_switch(rc, MSP_BOX_NAV_RTH) ||
	    sim_rc_switch(rc, MSP_BOX_NAV_WP) || sim_rc_switch(rc, MSP_BOX_NAV_POSHOLD))
		return true;
	if (mission->count && safe_m && rc->us[SIM_YAW] <= YAW_HIGH_US &&
	    sim_distance(aircraft->body.position, sim_nav_place(aircraft, &mission->items[0])) >
		    (double)safe_m)
		return true;
	return sim_mission_has_bad_jump(mission);
}

static void set_flag(struct sim_firmware *firmware, uint32_t flag, bool on)
{
	firmware->flags = on ? firmware->flags | flag : firmware->flags & ~flag;
}

static void try_to_arm(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	const struct sim_rc *rc = &firmware->rc;

	set_flag(firmware, MSP_BLOCKED_CALIBRATING,
		 aircraft->now_ms - firmware->boot_ms < CALIBRATION_MS);
	set_flag(firmware, MSP_BLOCKED_RC_LINK, !rc->receiver.up);
	set_flag(firmware, MSP_BLOCKED_THROTTLE, rc->us[SIM_THROTTLE] >= SIM_THROTTLE_LOW_US);
	set_flag(firmware, MSP_BLOCKED_NAVIGATION_UNSAFE, navigation_is_unsafe(aircraft));
	if (!sim_rc_switch(rc, MSP_BOX_ARM)) {
		set_flag(firmware, MSP_BLOCKED_ARM_SWITCH | MSP_BLOCKED_LANDED, false);
		if (aircraft->now_ms - firmware->radio_down_ms > REARM_DELAY_MS)
			set_flag(firmware, MSP_BLOCKED_FAILSAFE, false);
	} else if (firmware->flags & MSP_BLOCKED_ANY) {
		firmware->flags |= MSP_BLOCKED_ARM_SWITCH;
	} else {
		firmware->flags |= MSP_ARMED | MSP_WAS_EVER_ARMED;
		firmware->has_flown = false;
	}
}

static void disarm(struct sim_firmware *firmware, uint32_t blocker)
{
	firmware->flags = (firmware->flags & ~MSP_ARMED) | blocker | MSP_BLOCKED_ARM_SWITCH;
	firmware->failsafe = false;
}

static bool mission_outlasts_radio(const struct sim_aircraft *aircraft)
{
	const struct sim_firmware *firmware = &aircraft->firmware;
	int64_t delay_s = firmware->settings.values[SIM_FAILSAFE_MISSION_DELAY];

	return sim_nav_mode(&firmware->nav) == MSP_NAV_MODE_MISSION &&
	       (delay_s < 0 || aircraft->now_ms - firmware->radio_up_ms < delay_s * 1000);
}

static void watch_failsafe(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	const uint16_t *us = firmware->rc.us;
	int64_t procedure = firmware->settings.values[SIM_FAILSAFE_PROCEDURE];
	int moved = abs(us[SIM_ROLL] - 1500) + abs(us[SIM_PITCH] - 1500) + abs(us[SIM_YAW] - 1500);

	if (firmware->rc.receiver.up) {
		if (moved >= FAILSAFE_STICK_US)
			firmware->failsafe = false;
	} else if (procedure != MSP_FAILSAFE_NONE && !mission_outlasts_radio(aircraft)) {
		firmware->failsafe = true;
		if (procedure == MSP_FAILSAFE_DROP)
			disarm(firmware, MSP_BLOCKED_FAILSAFE);
	}
}

static void watch_landing(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	bool meant = firmware->nav.phase != SIM_IDLE ||
		     firmware->rc.us[SIM_THROTTLE] < SIM_THROTTLE_LOW_US;

	firmware->has_flown |= aircraft->body.height > 1;
	if (!sim_body_is_at_rest(&aircraft->body) || !meant ||
	    !(firmware->has_flown || firmware->failsafe))
		firmware->rest_ms = aircraft->now_ms;
	if (aircraft->now_ms - firmware->rest_ms < LANDING_DELAY_MS)
		return;
	if (firmware->failsafe)
		disarm(firmware, MSP_BLOCKED_FAILSAFE);
	else if (firmware->settings.values[SIM_DISARM_ON_LANDING])
		disarm(firmware, MSP_BLOCKED_LANDED);
}

static void run_firmware(struct sim_aircraft *aircraft)
{
	struct sim_firmware *firmware = &aircraft->firmware;
	struct sim_rc *rc = &firmware->rc;
	int64_t now_ms = aircraft->now_ms, uptime_ms = now_ms - firmware->boot_ms;

	if (aircraft->radio_on && uptime_ms % RADIO_PERIOD_MS < SIM_TICK_MS)
		sim_rc_frame(&rc->receiver, aircraft->transmitter, SIM_CHANNELS, now_ms);
	if (uptime_ms % GPS_PERIOD_MS < SIM_TICK_MS)
		read_gps(aircraft);
	sim_rc_step(rc, &firmware->settings, aircraft->config.firmware >= 9, now_ms);
	if (rc->receiver.up)
		firmware->radio_up_ms = now_ms;
	if (!rc->receiver.up || firmware->failsafe)
		firmware->radio_down_ms = now_ms;
	if (sim_rc_switch(rc, MSP_BOX_ARM) || firmware->failsafe)
		firmware->arm_switch_ms = now_ms;
	if (!sim_aircraft_is_armed(aircraft)) {
		try_to_arm(aircraft);
	} else if (now_ms - firmware->arm_switch_ms > DISARM_DELAY_MS) {
		disarm(firmware, 0);
	} else {
		firmware->flight_ms += SIM_TICK_MS;
		watch_failsafe(aircraft);
		watch_landing(aircraft);
	}
	sim_nav_select(aircraft);
}

void sim_aircraft_tick(struct sim_aircraft *aircraft, int64_t now_ms)
{
	double motion_ms = SIM_TICK_MS * aircraft->config.time_scale;
	int steps = (int)ceil(motion_ms / MOTION_STEP_MS);
	double seconds = motion_ms / steps / 1000;
	struct geo_offset wind =
		sim_vector(aircraft->config.wind_from + 180, aircraft->config.wind_speed);

	aircraft->now_ms = now_ms;
	if (now_ms >= aircraft->firmware.boot_ms)
		run_firmware(aircraft);
	while (steps--) {
		struct sim_demand demand = sim_steer(aircraft, seconds);

		sim_body_step(&aircraft->body, &demand, wind, seconds);
		sim_nav_progress(aircraft, seconds);
	}
}

bool sim_aircraft_shows_box(const struct sim_aircraft *aircraft, enum msp_box box)
{
	const struct sim_firmware *firmware = &aircraft->firmware;
	enum msp_nav_mode mode = sim_nav_mode(&firmware->nav);
	bool navigating = mode != MSP_NAV_MODE_NONE, on = sim_rc_switch(&firmware->rc, box);
	bool manual = !navigating && sim_rc_switch(&firmware->rc, MSP_BOX_MANUAL);

	switch (box) {
	case MSP_BOX_ARM:
		return sim_aircraft_is_armed(aircraft);
	case MSP_BOX_ANGLE:
		return navigating || (on && !manual);
	case MSP_BOX_MANUAL:
		return manual;
	case MSP_BOX_NAV_ALTHOLD:
		return navigating && mode != MSP_NAV_MODE_EMERGENCY;
	case MSP_BOX_TURN_ASSIST:
		return on || (navigating && aircraft->config.airframe == SIM_PLANE);
	case MSP_BOX_NAV_POSHOLD:
		return mode == MSP_NAV_MODE_HOLD;
	case MSP_BOX_NAV_RTH:
		return mode == MSP_NAV_MODE_RTH;
	case MSP_BOX_NAV_WP:
		return mode == MSP_NAV_MODE_MISSION;
	case MSP_BOX_FAILSAFE:
		if (sim_aircraft_is_armed(aircraft))
			return firmware->failsafe;
		return !firmware->rc.receiver.up || (firmware->flags & MSP_BLOCKED_FAILSAFE);
	default:
		return on;
	}
}
