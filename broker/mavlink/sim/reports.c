/* What each message of telemetry says. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>
#include <string.h>

enum {
	POSITION_GOOD = 0x33F,
	POSITION_LOST = 0x25,
	BATTERY_HEALTH = 0x2000000,
	PX4_EXTRA_HEALTH = 0x1200810,
};

static uint32_t uptime_ms(const struct mavsim_vehicle *vehicle)
{
	return (uint32_t)(vehicle->now_ms - vehicle->boot_ms);
}

static uint8_t system_status(const struct mavsim_vehicle *vehicle)
{
	bool is_active = vehicle->airborne;

	if (mavsim_in(vehicle, MAVSIM_TERMINATED))
		return MAV_STATE_FLIGHT_TERMINATION;
	if (mavsim_in_failsafe(vehicle))
		return MAV_STATE_CRITICAL;
	if (mavsim_is(vehicle, ON_PX4) && !vehicle->armed && mavsim_arming_obstacle(vehicle))
		return MAV_STATE_UNINIT;
	if (mavsim_is(vehicle, ON_PX4))
		is_active = vehicle->armed;
	if (mavsim_is(vehicle, ON_ROVER))
		is_active = !mavsim_in(vehicle, MAVSIM_STAY);
	return is_active ? MAV_STATE_ACTIVE : MAV_STATE_STANDBY;
}

static bool heartbeat(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	out->heartbeat = (struct mav_heartbeat){
		.custom_mode = vehicle->mode->number,
		.type = vehicle->traits->type,
		.autopilot = vehicle->traits->autopilot,
		.base_mode = vehicle->mode->base_mode | vehicle->armed * MAV_MODE_FLAG_SAFETY_ARMED,
		.system_status = system_status(vehicle),
		.mavlink_version = 3,
	};
	return true;
}

static bool sys_status(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	const struct mavsim_failsafes *failsafes = &vehicle->failsafes;
	uint32_t present = vehicle->traits->sensors, health = present | MAV_SYS_STATUS_PREARM_CHECK;
	bool is_px4 = mavsim_is(vehicle, ON_PX4);

	if (is_px4)
		health |= PX4_EXTRA_HEALTH;
	if (vehicle->faults.no_gps)
		health &= ~MAV_SYS_STATUS_SENSOR_GPS;
	if (vehicle->faults.no_rc)
		health &= ~MAV_SYS_STATUS_SENSOR_RC_RECEIVER;
	if (vehicle->faults.no_rc && is_px4)
		present &= ~MAV_SYS_STATUS_SENSOR_RC_RECEIVER;
	if (failsafes->breach && !is_px4)
		health &= ~MAV_SYS_STATUS_GEOFENCE;
	if (failsafes->charge != MAVSIM_CHARGE_OK)
		health &= ~BATTERY_HEALTH;
	if (!vehicle->armed && mavsim_arming_obstacle(vehicle))
		health &= ~MAV_SYS_STATUS_PREARM_CHECK;
	out->sys_status = (struct mav_sys_status){
		.onboard_control_sensors_present = present,
		.onboard_control_sensors_enabled =
			vehicle->traits->sensors &
			~(failsafes->fence_enabled ? 0 : MAV_SYS_STATUS_GEOFENCE),
		.onboard_control_sensors_health = health,
		.voltage_battery = lround(vehicle->body.battery.volts * 1000),
		.current_battery = (int16_t)(vehicle->body.battery.amps * 100),
		.battery_remaining = (int8_t)lround(100 * mavsim_battery_share(vehicle)),
	};
	return true;
}

static bool gps(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	struct mavsim_global here = mavsim_global_of(vehicle, mavsim_here(vehicle));
	bool is_px4 = mavsim_is(vehicle, ON_PX4), lost = vehicle->faults.no_gps;

	out->gps_raw_int = (struct mav_gps_raw_int){
		.time_usec = uptime_ms(vehicle) * 1000ULL,
		.lat = here.lat,
		.lon = here.lon,
		.alt = (int32_t)lround(here.altitude * 1000.0),
		.eph = is_px4 ? 70 : 121,
		.epv = 200,
		.vel = lround(sim_body_speed(&vehicle->body) * 100),
		.cog = (uint16_t)(100 *
				  sim_bearing((struct geo_offset){ 0 }, vehicle->body.velocity)),
		.fix_type = is_px4 ? (lost ? 0 : 3) : (lost ? 1 : 6),
		.satellites_visible = lost ? 0 : 10,
	};
	return true;
}

static bool attitude(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	out->attitude = (struct mav_attitude){
		.time_boot_ms = uptime_ms(vehicle),
		.roll = (float)geo_radians(vehicle->body.roll),
		.pitch = (float)geo_radians(vehicle->body.pitch),
		.yaw = (float)geo_radians(sim_turn(0, vehicle->body.heading)),
	};
	return true;
}

/* It keeps coming without GPS. */
static bool position(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	const struct sim_body *body = &vehicle->body;
	struct mavsim_global here = mavsim_global_of(vehicle, mavsim_here(vehicle));

	out->global_position_int = (struct mav_global_position_int){
		.time_boot_ms = uptime_ms(vehicle),
		.lat = here.lat,
		.lon = here.lon,
		.alt = (int32_t)lround(here.altitude * 1000.0),
		.relative_alt = (int32_t)lround((body->height - vehicle->home.height) * 1000),
		.vx = (int16_t)(body->velocity.north * 100),
		.vy = (int16_t)(body->velocity.east * 100),
		.vz = (int16_t)(body->climb * -100),
		.hdg = (uint16_t)(body->heading * 100),
	};
	return true;
}

static uint8_t mission_state(const struct mavsim_vehicle *vehicle)
{
	const struct mavsim_mission *mission = &vehicle->mission;

	if (!mavsim_has_mission(vehicle))
		return MAV_MISSION_STATE_NO_MISSION;
	if (mission->complete)
		return MAV_MISSION_STATE_COMPLETE;
	if (mission->running)
		return vehicle->nav.paused ? MAV_MISSION_STATE_PAUSED : MAV_MISSION_STATE_ACTIVE;
	if (mavsim_is(vehicle, ON_PX4) && mavsim_in(vehicle, MAVSIM_TAKEOFF))
		return MAV_MISSION_STATE_ACTIVE;
	return mavsim_is(vehicle, ON_PX4) && mission->started ? MAV_MISSION_STATE_PAUSED
							      : MAV_MISSION_STATE_NOT_STARTED;
}

static bool mission_current(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	size_t count = vehicle->lists[MAV_MISSION_TYPE_MISSION].count;
	bool is_px4 = mavsim_is(vehicle, ON_PX4);

	out->mission_current = (struct mav_mission_current){
		.seq = mavsim_mission_shown_index(vehicle),
		.total = is_px4 ? (count ?: UINT16_MAX) : count - (count > 0),
		.mission_state = mission_state(vehicle),
		.mission_mode = mavsim_in(vehicle, MAVSIM_AUTO) ? 1 : 2 * is_px4,
		.mission_id = vehicle->lists[MAV_MISSION_TYPE_MISSION].id,
		.fence_id = vehicle->lists[MAV_MISSION_TYPE_FENCE].id,
		.rally_points_id = vehicle->lists[MAV_MISSION_TYPE_RALLY].id,
	};
	return true;
}

static bool last_reached(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	out->mission_item_reached.seq = vehicle->mission.last_reached;
	return vehicle->mission.last_reached >= 0 && vehicle->mission.running;
}

static bool target(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	struct mavsim_global place = mavsim_global_of(vehicle, vehicle->nav.target);
	bool is_px4 = mavsim_is(vehicle, ON_PX4);

	out->position_target_global_int = (struct mav_position_target_global_int){
		.time_boot_ms = uptime_ms(vehicle),
		.lat_int = place.lat,
		.lon_int = place.lon,
		.alt = place.altitude,
		.type_mask = is_px4 ? 0 : 0xFDF8,
		.coordinate_frame = is_px4 ? MAV_FRAME_GLOBAL_INT : MAV_FRAME_GLOBAL,
	};
	return vehicle->nav.has_target && vehicle->mode->behaviour > MAVSIM_PILOT_HOLD &&
	       (!is_px4 || (vehicle->armed && !mavsim_in(vehicle, MAVSIM_ORBIT)));
}

static bool orbit(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	struct mavsim_global centre = mavsim_global_of(vehicle, vehicle->nav.goal);

	out->orbit_execution_status = (struct mav_orbit_execution_status){
		.time_usec = uptime_ms(vehicle) * 1000ULL,
		.radius = (float)vehicle->nav.radius,
		.x = centre.lat,
		.y = centre.lon,
		.z = centre.altitude,
	};
	return vehicle->nav.leg == MAVSIM_CIRCLING;
}

static bool hud(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	const struct sim_body *body = &vehicle->body;
	double speed = sim_body_speed(body);

	out->vfr_hud = (struct mav_vfr_hud){
		.airspeed = (float)(mavsim_is(vehicle, ON_PLANE)
					    ? sim_distance(vehicle->config.wind, body->velocity)
					    : speed),
		.groundspeed = (float)speed,
		.alt = (float)(vehicle->config.altitude + body->height),
		.climb = (float)body->climb,
		.heading = (int16_t)body->heading,
		.throttle = (uint16_t)(100 * body->throttle),
	};
	return true;
}

static bool navigation(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	struct geo_offset here = vehicle->body.position, goal = vehicle->nav.goal.at;

	out->nav_controller_output = (struct mav_nav_controller_output){
		.target_bearing = (int16_t)sim_bearing(here, goal),
		.wp_dist = (uint16_t)fmin(sim_distance(here, goal), UINT16_MAX),
	};
	return true;
}

/* The count and the signal stay as they are when the pilot's radio is lost. */
static bool sticks(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	out->rc_channels = (struct mav_rc_channels){ uptime_ms(vehicle),
						     1500,
						     1500,
						     vehicle->pilot.throttle_centred ? 1500 : 1000,
						     1500,
						     .chancount = 4,
						     .rssi = UINT8_MAX };
	return true;
}

/* ArduPilot has the whole pack's voltage in the first cell. */
static bool battery(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	const struct sim_battery *pack = &vehicle->body.battery;
	size_t cells = mavsim_is(vehicle, ON_PX4) ? SIM_BATTERY_CELLS : 1;

	out->battery_status = (struct mav_battery_status){
		.current_consumed = (int32_t)pack->drawn_mah,
		.energy_consumed = (int32_t)(pack->drawn_mwh * 0.036),
		.temperature = INT16_MAX,
		.current_battery = (int16_t)(pack->amps * 100),
		.battery_remaining = (int8_t)lround(100 * mavsim_battery_share(vehicle)),
		.charge_state = vehicle->failsafes.charge,
	};
	for (size_t i = 0; i < ARRAY_LEN(out->battery_status.voltages); i++)
		out->battery_status.voltages[i] =
			i < cells ? lround(pack->volts * 1000 / (double)cells) : UINT16_MAX;
	return true;
}

static bool version(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	out->autopilot_version.capabilities = vehicle->traits->capabilities;
	out->autopilot_version.flight_sw_version = vehicle->traits->version;
	if (mavsim_is(vehicle, ON_PX4))
		out->autopilot_version.uid = vehicle->config.serial;
	else
		memcpy(out->autopilot_version.uid2, &vehicle->config.serial, sizeof(uint64_t));
	return true;
}

static bool fence(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	out->fence_status = (struct mav_fence_status){
		.breach_count = vehicle->failsafes.breach_count,
		.breach_status = vehicle->failsafes.breach != 0,
		.breach_type = vehicle->failsafes.breach,
	};
	return vehicle->failsafes.fence_enabled;
}

static bool estimator(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	uint16_t flags = vehicle->failsafes.position_lost ? POSITION_LOST : POSITION_GOOD;

	if (out->id == MAV_EKF_STATUS_REPORT)
		out->ekf_status_report.flags = flags;
	else
		out->estimator_status.flags = flags;
	return true;
}

/* A vehicle that has had no GPS since it started has no home, and says nothing of one. */
static bool home(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	struct mavsim_global place = mavsim_global_of(vehicle, vehicle->home);

	out->home_position =
		(struct mav_home_position){ place.lat, place.lon,
					    .altitude = (int32_t)lround(place.altitude * 1000.0) };
	return !vehicle->faults.no_gps || vehicle->failsafes.gps_ms > vehicle->boot_ms;
}

static bool landed(const struct mavsim_vehicle *vehicle, struct mav_message *out)
{
	uint8_t state = MAV_LANDED_STATE_IN_AIR;

	if (mavsim_is(vehicle, ON_ROVER))
		state = MAV_LANDED_STATE_UNDEFINED;
	else if (!vehicle->airborne)
		state = MAV_LANDED_STATE_ON_GROUND;
	else if (vehicle->nav.leg == MAVSIM_LANDING)
		state = MAV_LANDED_STATE_LANDING;
	else if (vehicle->nav.leg == MAVSIM_CLIMBING_OUT && !vehicle->nav.arrived &&
		 !mavsim_is(vehicle, ON_PLANE))
		state = MAV_LANDED_STATE_TAKEOFF;
	out->extended_sys_state.landed_state = state;
	return true;
}

const struct mavsim_report mavsim_reports[] = {
	{ MAV_HEARTBEAT, ON_ALL, heartbeat, 1000, false },
	{ MAV_SYS_STATUS, ON_ALL, sys_status, 1000, true },
	{ MAV_GPS_RAW_INT, ON_ALL, gps, 1000, true },
	{ MAV_ATTITUDE, ON_ALL, attitude, 100, true },
	{ MAV_GLOBAL_POSITION_INT, ON_ALL, position, 200, true },
	{ MAV_MISSION_CURRENT, ON_ALL, mission_current, 1000, true },
	{ MAV_MISSION_ITEM_REACHED, ON_PX4, last_reached, 1000, false },
	{ MAV_NAV_CONTROLLER_OUTPUT, ON_ALL, navigation, 1000, true },
	{ MAV_RC_CHANNELS, ON_ALL, sticks, 1000, true },
	{ MAV_VFR_HUD, ON_ALL, hud, 500, true },
	{ MAV_POSITION_TARGET_GLOBAL_INT, ON_ALL, target, 1000, true },
	{ MAV_BATTERY_STATUS, ON_ALL, battery, 2000, true },
	{ MAV_AUTOPILOT_VERSION, ON_ALL, version, 0, false },
	{ MAV_FENCE_STATUS, ON_ARDUPILOT, fence, 0, true },
	{ MAV_EKF_STATUS_REPORT, ON_ARDUPILOT, estimator, 0, true },
	{ MAV_ESTIMATOR_STATUS, ON_PX4, estimator, 2000, false },
	{ MAV_HOME_POSITION, ON_ALL, home, 2000, false },
	{ MAV_EXTENDED_SYS_STATE, ON_ALL, landed, 1000, false },
	{ MAV_ORBIT_EXECUTION_STATUS, ON_PX4, orbit, 500, false },
};
const size_t mavsim_report_count = ARRAY_LEN(mavsim_reports);
_Static_assert(ARRAY_LEN(mavsim_reports) <= MAVSIM_MAX_STREAMS, "each report needs a rate");
