#include "mspd/inav/aircraft.h"

#include <math.h>

enum {
	UPTIME_SLACK_S = 2,
	RSSI_FULL = 1023,
	ESTIMATED_SATELLITES = 99, /* iNAV's mark on a position from dead reckoning */
	PLATFORM_TRICOPTER = 3,	   /* the last that flies */
};

static const struct {
	enum msp_box box;
	enum vehicle_mode mode;
	const char *name;
} modes[] = {
	/* Navigation brings the plainer modes along, so it comes first. */
	{ MSP_BOX_NAV_RTH, MODE_RETURN, "NAV RTH" },
	{ MSP_BOX_NAV_WP, MODE_MISSION, "NAV WP" },
	{ MSP_BOX_NAV_LAUNCH, MODE_TAKEOFF, "NAV LAUNCH" },
	{ MSP_BOX_NAV_POSHOLD, MODE_HOLD, "NAV POSHOLD" },
	{ MSP_BOX_NAV_CRUISE, MODE_MANUAL, "NAV CRUISE" },
	{ MSP_BOX_NAV_COURSE_HOLD, MODE_MANUAL, "NAV COURSE HOLD" },
	{ MSP_BOX_NAV_ALTHOLD, MODE_MANUAL, "NAV ALTHOLD" },
	{ MSP_BOX_MANUAL, MODE_MANUAL, "MANUAL" },
	{ MSP_BOX_ANGLE, MODE_MANUAL, "ANGLE" },
	{ MSP_BOX_HORIZON, MODE_MANUAL, "HORIZON" },
};

static const struct {
	uint32_t flags;
	const char *word;
} blockers[] = {
	{ MSP_BLOCKED_RC_LINK | MSP_BLOCKED_FAILSAFE, "no_rc_link" },
	{ MSP_BLOCKED_NAVIGATION_UNSAFE, "navigation_unsafe" },
	{ MSP_BLOCKED_GEOZONE, "in_geozone" },
	{ MSP_BLOCKED_NOT_LEVEL, "not_level" },
	{ MSP_BLOCKED_CALIBRATING, "calibrating" },
	{ MSP_BLOCKED_OVERLOAD | MSP_BLOCKED_MEMORY, "overloaded" },
	{ MSP_BLOCKED_COMPASS, "compass_uncalibrated" },
	{ MSP_BLOCKED_ACCELEROMETER, "accelerometer_uncalibrated" },
	{ MSP_BLOCKED_ARM_SWITCH | MSP_BLOCKED_LANDED, "arm_switch_on" },
	{ MSP_BLOCKED_FAILSAFE_SWITCH, "failsafe_switch_on" },
	{ MSP_BLOCKED_THROTTLE, "throttle_up" },
	{ MSP_BLOCKED_STICKS, "sticks_off_centre" },
	{ MSP_BLOCKED_CLI | MSP_BLOCKED_CMS_MENU | MSP_BLOCKED_OSD_MENU, "menu_open" },
	{ MSP_BLOCKED_AUTOTRIM, "autotrim_on" },
	{ MSP_BLOCKED_SETTING | MSP_BLOCKED_OUTPUTS, "bad_configuration" },
	{ MSP_BLOCKED_NO_PREARM, "no_prearm" },
	{ MSP_BLOCKED_BEEPER, "beeper_on" },
};

bool aircraft_is_armed(const struct aircraft *aircraft)
{
	return aircraft->status.arming_flags & MSP_ARMED;
}

bool aircraft_is_landing(const struct aircraft *aircraft)
{
	return aircraft->nav.state == MSP_NAV_STATE_LANDING ||
	       aircraft->nav.state == MSP_NAV_STATE_LANDED;
}

bool aircraft_shows(const struct aircraft *aircraft, enum msp_box box)
{
	return msp_box_is_active(&aircraft->identity.boxes, &aircraft->status.boxes, box);
}

bool aircraft_is_guided(const struct aircraft *aircraft)
{
	return aircraft_shows(aircraft, MSP_BOX_NAV_POSHOLD) &&
	       aircraft_shows(aircraft, MSP_BOX_GCS_NAV);
}

bool aircraft_is_grounded(const struct aircraft *aircraft)
{
	return !aircraft_is_armed(aircraft) || aircraft->link->status.landed != TRUTH_NO;
}

/* The status */

static void describe_mode(const struct aircraft *aircraft, struct vehicle_status *status)
{
	bool armed = aircraft_is_armed(aircraft);
	bool emergency = armed && aircraft->nav.mode == MSP_NAV_MODE_EMERGENCY;
	const char *name = "ACRO";
	const char *failsafe = emergency ? "emergency_landing" : "";

	status->mode = MODE_MANUAL;
	for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
		if (aircraft_shows(aircraft, modes[i].box)) {
			status->mode = modes[i].mode;
			name = modes[i].name;
			break;
		}
	}
	if (emergency || (armed && aircraft_is_landing(aircraft))) {
		status->mode = MODE_LAND;
		name = emergency ? "EMERGENCY LANDING" : "LANDING";
	}
	if (armed && aircraft_shows(aircraft, MSP_BOX_FAILSAFE))
		failsafe = "rc_link_lost";
	TEXT_SET(status->mode_name, "%s", name);
	TEXT_SET(status->failsafe, "%s", failsafe);
}

static void add_warning(struct vehicle_status *status, bool applies, const char *word)
{
	size_t used = strlen(status->warnings);

	if (applies && used + 1 + strlen(word) < sizeof(status->warnings))
		text_format(status->warnings + used, sizeof(status->warnings) - used, "%s%s",
			    used ? " " : "", word);
}

static void describe_warnings(const struct aircraft *aircraft, struct vehicle_status *status)
{
	const struct telemetry *telemetry = &aircraft->link->telemetry;
	uint32_t blocked = aircraft_is_armed(aircraft) ? 0 : aircraft->status.arming_flags;

	memset(status->warnings, 0, sizeof(status->warnings));
	add_warning(status, telemetry->battery.warning == MSP_BATTERY_WARNING, "battery_low");
	add_warning(status, telemetry->battery.warning == MSP_BATTERY_CRITICAL, "battery_critical");
	add_warning(status, telemetry->gps.fix < 3, "no_gps_fix");
	add_warning(status, aircraft->dead_reckons, "dead_reckoning");
	add_warning(status,
		    (aircraft->status.sensors & MSP_SENSOR_FAILURE) ||
			    (blocked & MSP_BLOCKED_HARDWARE),
		    "sensor_failure");
	for (size_t i = 0; i < ARRAY_LEN(blockers); i++)
		add_warning(status, blocked & blockers[i].flags, blockers[i].word);
}

static void note_landing(const struct aircraft *aircraft)
{
	aircraft->link->autopilot_found_landing =
		aircraft_is_armed(aircraft)
			? aircraft->nav.state == MSP_NAV_STATE_LANDED
			: (aircraft->status.arming_flags & MSP_BLOCKED_LANDED) != 0;
}

static void take_status(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct vehicle_status *status = &aircraft->link->status;
	struct msp_status reported;

	if (!msp_status_decode(reply, &reported))
		return;
	aircraft->knows_airframe &= reported.mixer_profile == aircraft->identity.mixer_profile;
	aircraft->identity.mixer_profile = reported.mixer_profile;
	aircraft->status = reported;
	aircraft->status_ms = now_ms;

	bool armed = aircraft_is_armed(aircraft);

	status->armed = truth_of(armed);
	status->can_arm = truth_of(!armed && !(reported.arming_flags & MSP_BLOCKED_ANY));
	status->landed = land_detector_update(aircraft, now_ms);
	note_landing(aircraft);
	describe_mode(aircraft, status);
	describe_warnings(aircraft, status);
	link_state_reported(aircraft->link, now_ms);
}

static void take_nav(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct msp_nav_status nav;

	if (!msp_nav_status_decode(reply, &nav))
		return;
	aircraft->nav = nav;
	aircraft->nav_ms = now_ms;
	note_landing(aircraft);
	if (nav.mode == MSP_NAV_MODE_NONE)
		aircraft->link->telemetry.target = telemetry_unknown().target;
}

/* The telemetry */

static void take_gps(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct telemetry *telemetry = &aircraft->link->telemetry;
	struct msp_gps gps;

	if (!msp_gps_decode(reply, &gps))
		return;

	struct geo_point point = { gps.lat_e7 / 1e7, gps.lon_e7 / 1e7 };
	bool estimated = gps.satellites == ESTIMATED_SATELLITES;
	bool has_fix = gps.fix != MSP_FIX_NONE && !estimated && geo_is_valid(point);

	/* With too few satellites iNAV passes on the receiver's 3D, but does not navigate by it. */
	bool is_3d = gps.fix != MSP_FIX_2D && gps.satellites >= aircraft->identity.least_satellites;

	aircraft->dead_reckons = estimated;
	telemetry->gps.at_ms = now_ms;
	telemetry->gps.fix = !has_fix ? 0 : is_3d ? 3 : 2;
	telemetry->gps.satellites = estimated ? 0 : gps.satellites;
	telemetry->gps.hdop = has_fix ? gps.hdop_e2 / 100.0 : NAN;
	if (!has_fix) {
		telemetry->motion = telemetry_unknown().motion;
		return;
	}
	telemetry->position.at_ms = now_ms;
	telemetry->position.point = point;
	telemetry->position.altitude = is_3d ? (double)gps.altitude_m : NAN;
	telemetry->motion.at_ms = now_ms;
	telemetry->motion.speed = gps.speed_cms / 100.0;
	telemetry->motion.course = geo_wrap_heading(gps.course_ddeg / 10.0);
}

static void take_attitude(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct telemetry *telemetry = &aircraft->link->telemetry;
	struct msp_attitude attitude;

	if (!msp_attitude_decode(reply, &attitude))
		return;
	telemetry->attitude.at_ms = now_ms;
	telemetry->attitude.roll = attitude.roll_ddeg / 10.0;
	telemetry->attitude.pitch = -attitude.pitch_ddeg / 10.0;
	telemetry->attitude.heading = geo_wrap_heading(attitude.yaw_deg);
}

static void take_altitude(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct telemetry *telemetry = &aircraft->link->telemetry;
	struct msp_altitude altitude;

	if (!msp_altitude_decode(reply, &altitude))
		return;
	telemetry->height.at_ms = now_ms;
	telemetry->height.above_home = altitude.height_cm / 100.0;
	telemetry->height.climb = altitude.climb_cms / 100.0;
}

/* iNAV reports 0 for a sensor that it lacks, so one counts only once it has shown something. */
static void take_analog(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct telemetry *telemetry = &aircraft->link->telemetry;
	struct msp_analog analog;

	if (!msp_analog_decode(reply, &analog))
		return;
	if (analog.rssi || telemetry->signal.at_ms) {
		telemetry->signal.at_ms = now_ms;
		telemetry->signal.percent = round(100.0 * analog.rssi / RSSI_FULL);
	}
	telemetry->battery = telemetry_unknown().battery;
	if (msp_battery_state(&analog) == MSP_BATTERY_ABSENT)
		return;
	telemetry->battery.at_ms = now_ms;
	telemetry->battery.voltage = analog.voltage_cv / 100.0;
	telemetry->battery.percent = analog.percent;
	telemetry->battery.warning = msp_battery_state(&analog);
	aircraft->has_current_sensor |= analog.current_ca || analog.drawn_mah;
	if (aircraft->has_current_sensor) {
		telemetry->battery.current = analog.current_ca / 100.0;
		telemetry->battery.used_mah = analog.drawn_mah;
	}
}

static void take_home(struct aircraft *aircraft, const struct msp_waypoint *item, int64_t now_ms)
{
	struct telemetry *telemetry = &aircraft->link->telemetry;

	if (item->lat_e7 || item->lon_e7) {
		telemetry->home.at_ms = now_ms;
		telemetry->home.point = msp_waypoint_point(item);
		telemetry->home.altitude = item->altitude_cm / 100.0;
	} else if (!aircraft_is_armed(aircraft) && telemetry->gps.fix == 3) {
		/* Arming will set it here. */
		telemetry->home.at_ms = telemetry->position.at_ms;
		telemetry->home.point = telemetry->position.point;
		telemetry->home.altitude = telemetry->position.altitude;
	} else {
		telemetry->home = telemetry_unknown().home;
	}
}

static void take_item(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct telemetry *telemetry = &aircraft->link->telemetry;
	struct msp_waypoint item;

	if (!msp_waypoint_decode(reply, &item))
		return;
	if (item.number == MSP_WP_HOME) {
		take_home(aircraft, &item, now_ms);
	} else if (item.number == MSP_WP_TARGET && (item.lat_e7 || item.lon_e7)) {
		telemetry->target.at_ms = now_ms;
		telemetry->target.point = msp_waypoint_point(&item);
		telemetry->target.above_home = item.altitude_cm / 100.0 - telemetry->home.altitude;
	} else if (item.number == MSP_WP_TARGET) {
		telemetry->target = telemetry_unknown().target;
	}
}

/* The airframe */

static void set_platform(struct aircraft *aircraft, enum msp_platform platform)
{
	struct vehicle_status *status = &aircraft->link->status;

	aircraft->identity.platform = platform;
	status->kind = KIND_MULTIROTOR;
	if (platform == MSP_PLATFORM_AIRPLANE)
		status->kind = KIND_PLANE;
	else if ((int)platform > PLATFORM_TRICOPTER)
		status->kind = KIND_ROVER;
	status->hovers = status->kind != KIND_PLANE;
}

static void take_mixer(struct aircraft *aircraft, const struct msp_frame *reply,
		       UNUSED int64_t now_ms)
{
	struct msp_mixer mixer;

	if (!msp_mixer_decode(reply, &mixer))
		return;
	set_platform(aircraft, mixer.platform);
	aircraft->knows_airframe = true;
}

bool aircraft_request(const struct aircraft *aircraft, struct request *out)
{
	*out = request_of(MSP2_INAV_MIXER);
	return filter_request(&aircraft->filter, out) || !aircraft->knows_airframe;
}

/* Reboots */

static const char rebooted[] = "the flight controller restarted";

static void forget_aircraft(struct aircraft *aircraft, const char *cause)
{
	struct link *link = aircraft->link;

	link_task_end(link, OUTCOME_FAILED, "%s", cause);
	link->telemetry.home = telemetry_unknown().home;
	*aircraft = (struct aircraft){ .link = link };
}

/* Only a reboot clears MSP_WAS_EVER_ARMED. The status is polled more often than the uptime, so it
 * shows a reboot first. */
static bool forgot_arming(const struct aircraft *aircraft, const struct msp_frame *reply)
{
	struct msp_status status;

	return reply->function == MSP2_INAV_STATUS && msp_status_decode(reply, &status) &&
	       (aircraft->status.arming_flags & ~status.arming_flags & MSP_WAS_EVER_ARMED);
}

static bool take_clock(struct aircraft *aircraft, const struct msp_misc2 *clock, int64_t now_ms)
{
	/* After a long silence, a new uptime may well be above the old one. Half the silence is
	 * allowed for, because a simulator's clock may lag. */
	int64_t least_s = (int64_t)aircraft->identity.clock.uptime_s - UPTIME_SLACK_S +
			  (now_ms - aircraft->clock_ms) / 2000;

	if (aircraft->clock_ms && clock->uptime_s < least_s) {
		forget_aircraft(aircraft, rebooted);
		return false;
	}
	aircraft->identity.clock = *clock;
	aircraft->clock_ms = now_ms;
	return true;
}

bool aircraft_take_identity(struct aircraft *aircraft, const struct identity *identity,
			    int64_t now_ms)
{
	struct vehicle_status *status = &aircraft->link->status;

	if (aircraft->clock_ms &&
	    memcmp(&identity->uid, &aircraft->identity.uid, sizeof(identity->uid)) != 0) {
		forget_aircraft(aircraft, "another aircraft answers on this link");
		return false;
	}
	if (!take_clock(aircraft, &identity->clock, now_ms))
		return false;
	aircraft->identity = *identity;
	aircraft->knows_airframe = true;
	status->features[FEATURE_MISSIONS] = status->features[FEATURE_DOCTOR] = true;
	set_platform(aircraft, identity->platform);
	TEXT_SET(status->model, "iNAV %d.%d.%d", identity->version.major, identity->version.minor,
		 identity->version.patch);
	return true;
}

static const struct {
	enum msp_function function;
	void (*take)(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms);
} handlers[] = {
	{ MSP2_INAV_STATUS, take_status },
	{ MSP_NAV_STATUS, take_nav },
	{ MSP_RAW_GPS, take_gps },
	{ MSP_ATTITUDE, take_attitude },
	{ MSP_ALTITUDE, take_altitude },
	{ MSP2_INAV_ANALOG, take_analog },
	{ MSP_WP, take_item },
	{ MSP2_INAV_MIXER, take_mixer },
};

bool aircraft_take_reply(struct aircraft *aircraft, const struct msp_frame *reply, int64_t now_ms)
{
	struct msp_misc2 clock;

	if (!filter_accepts(&aircraft->filter, reply, now_ms) || reply->direction != MSP_REPLY)
		return true;
	if (forgot_arming(aircraft, reply)) {
		forget_aircraft(aircraft, rebooted);
		return false;
	}
	if (reply->function == MSP2_INAV_MISC2 && msp_misc2_decode(reply, &clock))
		return take_clock(aircraft, &clock, now_ms);
	for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
		if (handlers[i].function == reply->function)
			handlers[i].take(aircraft, reply, now_ms);
	return true;
}
