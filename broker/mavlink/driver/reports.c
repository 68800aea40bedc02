#include "broker/mavlink/driver/reports.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

enum {
	ESTIMATOR_POSITION_GOOD = 0x10,
	CHARGE_LOW = 2,
	CHARGE_CRITICAL = 3,
	CHARGE_UNHEALTHY = 6,
	TARGET_IGNORES_PLACE = 0x3,
	COMPLAINT_LIFE_MS = 35000, /* ArduPilot repeats why it will not arm every 30 s */
	COMPLAINT_WORD_SIZE = 64,
};
#define FALLING_M_S 2.0

static double unless(double value, double unknown, double scale)
{
	return value == unknown ? NAN : value / scale;
}

static struct geo_point point_of(int32_t lat, int32_t lon)
{
	struct geo_point point = { lat / 1e7, lon / 1e7 };

	return (lat || lon) && geo_is_valid(point) ? point : (struct geo_point){ NAN, NAN };
}

/* State */

static void name_model(const struct mav_reports *reports, struct vehicle_status *status,
		       uint8_t type)
{
	char version[16] = "", kind[32] = "";

	if (reports->version)
		TEXT_SET(version, " %u.%u.%u", reports->version >> 24,
			 reports->version >> 16 & 0xFF, reports->version >> 8 & 0xFF);
	if (reports->is_vtol)
		TEXT_SET(kind, " (VTOL)");
	else if (type == MAV_TYPE_SURFACE_BOAT)
		TEXT_SET(kind, " (boat)");
	else if (!reports->is_flown)
		TEXT_SET(kind, " (vehicle type %d)", type);
	TEXT_SET(status->model, "%s%s%s", reports->profile ? reports->profile->name : "MAVLink",
		 version, kind);
}

/* After a kill, Copter and PX4 say that they are on the ground while they fall. */
static enum truth judge_landed(const struct mav_reports *reports, const struct link *link,
			       int64_t now_ms)
{
	if (link->status.kind == KIND_ROVER)
		return TRUTH_YES;
	if (reports->landed_state == MAV_LANDED_STATE_UNDEFINED ||
	    !reported_within(reports->landed_ms, now_ms, AGE_STALE_MS))
		return TRUTH_UNKNOWN;
	return truth_of(reports->landed_state == MAV_LANDED_STATE_ON_GROUND &&
			!(link->telemetry.height.climb < -FALLING_M_S));
}

static void read_heartbeat(struct mav_reports *reports, struct link *link,
			   const struct mav_heartbeat *beat, int64_t now_ms)
{
	struct vehicle_status *status = &link->status;

	if (reports->heartbeat_ms && now_ms - reports->heartbeat_ms > VEHICLE_OFFLINE_MS)
		reports->contact_ms = now_ms;
	reports->heartbeat_ms = now_ms;
	reports->profile = mav_profile_of(beat, &reports->is_flown);
	reports->is_flown &= !reports->is_vtol;
	reports->mode = mav_mode_of(reports->profile, beat->custom_mode);
	reports->flags_failsafe = beat->system_status == MAV_STATE_CRITICAL ||
				  beat->system_status == MAV_STATE_EMERGENCY ||
				  beat->system_status == MAV_STATE_FLIGHT_TERMINATION;

	status->kind = reports->is_flown ? reports->profile->kind : KIND_UNKNOWN;
	status->hovers = reports->is_flown && status->kind != KIND_PLANE;
	status->takes_heading = status->kind == KIND_MULTIROTOR;
	reports->has_just_disarmed =
		status->armed == TRUTH_YES && !(beat->base_mode & MAV_MODE_FLAG_SAFETY_ARMED);
	if (reports->has_just_disarmed)
		reports->disarmed_unheard = reports->contact_ms == now_ms;
	status->armed = truth_of(beat->base_mode & MAV_MODE_FLAG_SAFETY_ARMED);
	status->landed = judge_landed(reports, link, now_ms);
	status->mode = reports->mode.kind;
	if (reports->landed_state == MAV_LANDED_STATE_LANDING &&
	    (status->mode == MODE_RETURN || status->mode == MODE_MISSION))
		status->mode = MODE_LAND;
	if (reports->mode.name)
		TEXT_SET(status->mode_name, "%s", reports->mode.name);
	else
		TEXT_SET(status->mode_name, "MODE %u", beat->custom_mode);
	name_model(reports, status, beat->type);
}

static void read_landed(struct mav_reports *reports, struct link *link,
			const struct mav_extended_sys_state *state, int64_t now_ms)
{
	bool was_landing = reports->landed_state == MAV_LANDED_STATE_LANDING &&
			   reported_within(reports->landed_ms, now_ms, AGE_FRESH_MS);

	/* A QuadPlane may call itself a plane. Copter reports a VTOL's state too. */
	reports->is_vtol |=
		state->vtol_state && reports->profile && reports->profile->kind == KIND_PLANE;
	reports->landed_state = state->landed_state;
	reports->landed_ms = now_ms;
	link->status.landed = judge_landed(reports, link, now_ms);

	/* A disarmed autopilot says "on the ground" wherever it is, so that alone is no landing. */
	if (link->status.landed != TRUTH_YES)
		link->autopilot_found_landing = false;
	else if (link->status.armed == TRUTH_YES || was_landing)
		link->autopilot_found_landing |= link_is_still(link);
}

static void read_system(struct mav_reports *reports, struct link *link,
			const struct mav_sys_status *system, int64_t now_ms)
{
	uint32_t health = system->onboard_control_sensors_health;
	uint32_t faults = system->onboard_control_sensors_enabled & ~health;
	bool has_rc = health & system->onboard_control_sensors_present &
		      MAV_SYS_STATUS_SENSOR_RC_RECEIVER;
	struct telemetry *telemetry = &link->telemetry;

	reports->had_rc |= has_rc;
	reports->lacks_rc = reports->had_rc && !has_rc;
	reports->breaches_fence = faults & MAV_SYS_STATUS_GEOFENCE;
	link->status.can_arm = truth_of(health & MAV_SYS_STATUS_PREARM_CHECK);
	if (link->status.can_arm == TRUTH_YES && link->status.armed == TRUTH_NO &&
	    strncmp(reports->complaint, "Pre", 3) == 0 &&
	    now_ms - reports->complaint_ms > AGE_STALE_MS)
		reports->complaint_ms = 0;
	if (system->voltage_battery == UINT16_MAX || system->voltage_battery == 0)
		return;
	telemetry->battery.at_ms = now_ms;
	telemetry->battery.voltage = system->voltage_battery / 1e3;
	telemetry->battery.current = unless(system->current_battery, -1, 100);
	telemetry->battery.percent = unless(system->battery_remaining, -1, 1);
}

/* Voltage, current and percentage come from SYS_STATUS, which is about the first battery. */
static void read_battery(struct mav_reports *reports, struct telemetry *telemetry,
			 const struct mav_battery_status *battery)
{
	uint8_t charge = battery->charge_state;

	if (reports->has_battery_status && battery->id > reports->battery_id)
		return;
	reports->has_battery_status = true;
	reports->battery_id = battery->id;
	telemetry->battery.used_mah = unless(battery->current_consumed, -1, 1);
	telemetry->battery.warning = charge >= CHARGE_CRITICAL && charge <= CHARGE_UNHEALTHY ? 2
				     : charge == CHARGE_LOW				     ? 1
											     : 0;
}

/* Position */

static void judge_location(struct mav_reports *reports, int64_t now_ms)
{
	if (!reports->estimator_is_lost && !(reports->had_fix && reports->lacks_fix))
		reports->unlocated_ms = 0;
	else if (!reports->unlocated_ms)
		reports->unlocated_ms = now_ms;
}

static void read_gps(struct mav_reports *reports, struct telemetry *telemetry,
		     const struct mav_gps_raw_int *gps, int64_t now_ms)
{
	telemetry->gps.at_ms = now_ms;
	telemetry->gps.fix = gps->fix_type >= 3 ? 3 : gps->fix_type == 2 ? 2 : 0;
	telemetry->gps.satellites = unless(gps->satellites_visible, UINT8_MAX, 1);
	telemetry->gps.hdop = unless(gps->eph, UINT16_MAX, 100);
	reports->lacks_fix = gps->fix_type < 3;
	reports->had_fix |= !reports->lacks_fix;
	judge_location(reports, now_ms);
}

/* Each ratio is 1 where the estimator begins to reject that sensor. */
static void read_estimator(struct mav_reports *reports, uint16_t flags, float velocity,
			   float position, float compass, int64_t now_ms)
{
	reports->estimator_is_lost = !(flags & ESTIMATOR_POSITION_GOOD);
	reports->estimator_is_strained = velocity > 1 || position > 1 || compass > 1;
	judge_location(reports, now_ms);
}

/* This keeps coming without GPS, and then only its height means anything. */
static void read_position(struct mav_reports *reports, struct link *link,
			  const struct mav_global_position_int *at, int64_t now_ms)
{
	struct telemetry *telemetry = &link->telemetry;
	struct geo_point point = point_of(at->lat, at->lon);

	/* Rover's first home may be at sea level, and it has no use for a height. */
	double height = link->status.kind == KIND_ROVER ? 0 : at->relative_alt / 1e3;

	reports->uptime_ms = at->time_boot_ms;
	telemetry->height.at_ms = now_ms;
	telemetry->height.above_home = height;
	telemetry->height.climb = -at->vz / 1e2;
	if (reports->unlocated_ms || !geo_is_valid(point)) {
		telemetry->motion.speed = telemetry->motion.course = NAN;
		return;
	}
	telemetry->position.at_ms = telemetry->motion.at_ms = now_ms;
	telemetry->position.point = point;
	telemetry->position.altitude = at->alt / 1e3;
	telemetry->motion.speed = hypot(at->vx, at->vy) / 1e2;
	telemetry->motion.course = geo_wrap_heading(geo_degrees(atan2(at->vy, at->vx)));
	reports->home_altitude = telemetry->position.altitude - height;
}

static void read_attitude(struct telemetry *telemetry, const struct mav_attitude *attitude,
			  int64_t now_ms)
{
	if (!isfinite(attitude->roll + attitude->pitch + attitude->yaw))
		return;
	telemetry->attitude.at_ms = now_ms;
	telemetry->attitude.roll = geo_degrees(attitude->roll);
	telemetry->attitude.pitch = geo_degrees(attitude->pitch);
	telemetry->attitude.heading = geo_wrap_heading(geo_degrees(attitude->yaw));
}

static void read_home(struct telemetry *telemetry, const struct mav_home_position *home,
		      int64_t now_ms)
{
	struct geo_point point = point_of(home->latitude, home->longitude);

	if (!geo_is_valid(point))
		return;
	telemetry->home.at_ms = now_ms;
	telemetry->home.point = point;
	telemetry->home.altitude = home->altitude / 1e3;
}

static void read_target(const struct mav_reports *reports, struct telemetry *telemetry,
			const struct mav_position_target_global_int *target, int64_t now_ms)
{
	struct geo_point point = point_of(target->lat_int, target->lon_int);

	if (!geo_is_valid(point) || target->type_mask & TARGET_IGNORES_PLACE)
		return;
	telemetry->target.at_ms = now_ms;
	telemetry->target.point = point;
	telemetry->target.above_home =
		isfinite(target->alt) && reports->profile && reports->profile->kind != KIND_ROVER
			? target->alt - reports->home_altitude
			: NAN;
}

void mav_reports_read(struct mav_reports *reports, struct link *link,
		      const struct mav_message *message, int64_t now_ms)
{
	const struct mav_ekf_status_report *ekf = &message->ekf_status_report;
	const struct mav_estimator_status *estimator = &message->estimator_status;

	mav_texts_flush(reports, now_ms);
	switch (message->id) {
	case MAV_HEARTBEAT:
		read_heartbeat(reports, link, &message->heartbeat, now_ms);
		break;
	case MAV_SYS_STATUS:
		read_system(reports, link, &message->sys_status, now_ms);
		break;
	case MAV_EXTENDED_SYS_STATE:
		read_landed(reports, link, &message->extended_sys_state, now_ms);
		break;
	case MAV_BATTERY_STATUS:
		read_battery(reports, &link->telemetry, &message->battery_status);
		break;
	case MAV_GPS_RAW_INT:
		read_gps(reports, &link->telemetry, &message->gps_raw_int, now_ms);
		break;
	case MAV_EKF_STATUS_REPORT:
		read_estimator(reports, ekf->flags, ekf->velocity_variance, ekf->pos_horiz_variance,
			       ekf->compass_variance, now_ms);
		break;
	case MAV_ESTIMATOR_STATUS:
		read_estimator(reports, estimator->flags, estimator->vel_ratio,
			       estimator->pos_horiz_ratio, estimator->mag_ratio, now_ms);
		break;
	case MAV_GLOBAL_POSITION_INT:
		read_position(reports, link, &message->global_position_int, now_ms);
		break;
	case MAV_ATTITUDE:
		read_attitude(&link->telemetry, &message->attitude, now_ms);
		break;
	case MAV_HOME_POSITION:
		read_home(&link->telemetry, &message->home_position, now_ms);
		break;
	case MAV_POSITION_TARGET_GLOBAL_INT:
		read_target(reports, &link->telemetry, &message->position_target_global_int,
			    now_ms);
		break;
	case MAV_FENCE_STATUS:
		reports->breaches_fence |= message->fence_status.breach_status;
		break;
	case MAV_MISSION_CURRENT:
		reports->mission = message->mission_current;
		reports->mission_ms = now_ms;
		break;
	case MAV_AUTOPILOT_VERSION:
		reports->version = message->autopilot_version.flight_sw_version;
		break;
	case MAV_STATUSTEXT:
		mav_texts_read(reports, &message->statustext, now_ms);
		break;
	default:
		break;
	}
}

/* Warnings */

static void to_snake_case(const char *text, char *out, size_t size)
{
	size_t length = 0;

	for (; *text && length + 1 < size; text++)
		if (isalnum((uint8_t)*text))
			out[length++] = (char)tolower((uint8_t)*text);
		else if (length && out[length - 1] != '_')
			out[length++] = '_';
	out[length - (length && out[length - 1] == '_')] = '\0';
}

void mav_reports_list_warnings(const struct mav_reports *reports, struct link *link,
			       const char *extra, int64_t now_ms)
{
	char complaint[COMPLAINT_WORD_SIZE] = "", words[REASON_SIZE] = "";

	if (reported_within(reports->complaint_ms, now_ms, COMPLAINT_LIFE_MS))
		to_snake_case(reports->complaint, complaint, sizeof(complaint));

	const char *const warnings[] = {
		reports->estimator_is_lost ? "estimator_has_no_position" : NULL,
		reports->estimator_is_strained ? "estimator_rejects_a_sensor" : NULL,
		reports->lacks_rc ? "rc_link_lost" : NULL,
		reports->breaches_fence ? "fence_breach" : NULL,
		extra,
		*complaint ? complaint : NULL,
	};

	for (size_t i = 0; i < ARRAY_LEN(warnings); i++) {
		size_t used = strlen(words);

		if (warnings[i])
			text_format(words + used, sizeof(words) - used, "%s%s", used ? " " : "",
				    warnings[i]);
	}
	memcpy(link->status.warnings, words, sizeof(words));
}
