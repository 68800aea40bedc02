/* The replies to requests that carry no payload and change nothing. */
#include "mspd/sim/aircraft.h"

#include <math.h>

#define CELL_FULL 4.2
#define CELL_WARNING 3.5
#define CELL_EMPTY 3.3

static struct msp_box_mask active_boxes(const struct sim_aircraft *aircraft)
{
	struct msp_box_mask mask = { .size = 8 };

	for (size_t i = 0; i < aircraft->boxes.count; i++)
		if (sim_aircraft_shows_box(aircraft, aircraft->boxes.ids[i]))
			mask.bits[i / 8] |= 1 << i % 8;
	return mask;
}

static void report_status(const struct sim_aircraft *aircraft, struct writer *out)
{
	struct msp_status status = {
		.cycle_us = 2000,
		.sensors = MSP_SENSOR_ACC | MSP_SENSOR_BARO | MSP_SENSOR_MAG | MSP_SENSOR_GPS |
			   MSP_SENSOR_TEMPERATURE,
		.arming_flags = aircraft->firmware.flags,
		.boxes = active_boxes(aircraft),
		.mixer_profile = aircraft->mixer_profile,
	};

	msp_status_encode(&status, out);
}

static void report_home(const struct sim_aircraft *aircraft, struct writer *out)
{
	const struct sim_firmware *firmware = &aircraft->firmware;
	struct geo_offset position = aircraft->body.position, home = firmware->nav.home;
	struct msp_comp_gps gps = {
		.home_distance_m = lround(floor(sim_distance(position, home))),
		.home_bearing_deg = lround(sim_bearing(position, home)) % 360,
		.heartbeat = (aircraft->now_ms - firmware->boot_ms) / 100 % 2,
	};

	msp_comp_gps_encode(&gps, out);
}

static void report_attitude(const struct sim_body *body, struct writer *out)
{
	struct msp_attitude attitude = { lround(body->roll * 10), lround(-body->pitch * 10),
					 lround(body->heading) % 360 };

	msp_attitude_encode(&attitude, out);
}

static void report_altitude(const struct sim_body *body, struct writer *out)
{
	struct msp_altitude altitude = { lround(body->height * 100), lround(body->climb * 100),
					 lround(body->height * 100) };

	msp_altitude_encode(&altitude, out);
}

static void report_battery(const struct sim_body *body, struct writer *out)
{
	double cell = body->battery.volts / SIM_BATTERY_CELLS;
	double charge = sim_clamp((cell - CELL_EMPTY) / (CELL_FULL - CELL_EMPTY), 0, 1);
	int state = (cell <= CELL_WARNING) + (cell <= CELL_EMPTY);
	struct msp_analog analog = {
		.flags = SIM_BATTERY_CELLS << 4 | state << 2 | 1, /* full when plugged in */
		.voltage_cv = lround(body->battery.volts * 100),
		.current_ca = lround(body->battery.amps * 100),
		.power_cw = lround(body->battery.amps * body->battery.volts * 100),
		.drawn_mah = lround(body->battery.drawn_mah),
		.drawn_mwh = lround(body->battery.drawn_mwh),
		.percent = lround(floor(charge * 100)),
	};

	msp_analog_encode(&analog, out);
}

static void report_times(const struct sim_aircraft *aircraft, struct writer *out)
{
	const struct sim_firmware *firmware = &aircraft->firmware;
	double throttle = aircraft->body.throttle;
	bool idles = sim_aircraft_is_armed(aircraft) && aircraft->config.airframe == SIM_COPTER;
	struct msp_misc2 misc = {
		.uptime_s = (aircraft->now_ms - firmware->boot_ms) / 1000,
		.flight_time_s = firmware->flight_ms / 1000,
		.throttle_percent = throttle > 0 || idles ? lround(throttle * 100) : -8,
		.auto_throttle = firmware->nav.phase != SIM_IDLE,
	};

	msp_misc2_encode(&misc, out);
}

static void report_channels(const struct sim_rc *rc, struct writer *out)
{
	struct msp_channels channels = { .count = SIM_CHANNELS + 1 };

	memcpy(channels.us, rc->us, sizeof(rc->us));
	channels.us[SIM_THROTTLE] = rc->us[SIM_YAW];
	channels.us[SIM_YAW] = rc->us[SIM_THROTTLE];
	channels.us[SIM_CHANNELS] = 1500;
	msp_channels_encode(&channels, out);
}

static bool report_identity(const struct sim_config *config, uint16_t function, struct writer *out)
{
	static const struct msp_fc_version versions[] = { { 7, 1, 0 }, { 8, 0, 0 }, { 9, 0, 1 } };
	bool plane = config->airframe == SIM_PLANE;
	const struct msp_mixer mixer = { .motor_stop = plane,
					 .platform = plane,
					 .preset = -1,
					 .max_motors = 12,
					 .max_servos = config->firmware < 8 ? 16 : 18 };

	switch (function) {
	case MSP_API_VERSION:
		msp_api_version_encode(&(struct msp_api_version){ 0, 2, 5 }, out);
		break;
	case MSP_FC_VARIANT:
		msp_text_encode(&(struct msp_text){ "INAV" }, out);
		break;
	case MSP_FC_VERSION:
		msp_fc_version_encode(&versions[config->firmware - 7], out);
		break;
	case MSP_BOARD_INFO:
		msp_board_info_encode(&(struct msp_board_info){ "SITL", 0, 2, 0, "SITL" }, out);
		break;
	case MSP_BUILD_INFO:
		msp_build_info_encode(
			&(struct msp_build_info){ "Jan  1 2027", "00:00:00", "00000000" }, out);
		break;
	case MSP_NAME:
		msp_text_encode(&(struct msp_text){ "MSPSIM" }, out);
		break;
	case MSP_UID:
		msp_uid_encode(&(struct msp_uid){ { config->uid, 1, 2 } }, out);
		break;
	case MSP2_INAV_MIXER:
		msp_mixer_encode(&mixer, out);
		break;
	case MSP_RX_MAP:
		msp_rx_map_encode(&(struct msp_rx_map){ { 0, 1, 3, 2 } }, out);
		break;
	case MSP_SENSOR_STATUS:
		msp_sensor_status_encode(&(struct msp_sensor_status){ 1, 1, 1, 1, 1, 1, 0, 0, 0 },
					 out);
		break;
	default:
		return false;
	}
	return true;
}

bool sim_report(const struct sim_aircraft *aircraft, uint16_t function, struct writer *out)
{
	const struct sim_firmware *firmware = &aircraft->firmware;
	struct msp_mission_info info = { 0, MSP_MAX_WAYPOINTS, firmware->mission.valid,
					 sim_mission_shown(&firmware->mission,
							   sim_aircraft_is_armed(aircraft)) };
	struct msp_nav_status nav = sim_nav_status(aircraft);
	struct msp_box_mask boxes;

	switch (function) {
	case MSP2_INAV_STATUS:
		report_status(aircraft, out);
		break;
	case MSP_ACTIVEBOXES:
		boxes = active_boxes(aircraft);
		msp_box_mask_encode(&boxes, out);
		break;
	case MSP_BOXIDS:
		msp_box_ids_encode(&aircraft->boxes, out);
		break;
	case MSP_MODE_RANGES:
		msp_mode_ranges_encode(&firmware->settings.ranges, out);
		break;
	case MSP_RAW_GPS:
		msp_gps_encode(&firmware->gps, out);
		break;
	case MSP_COMP_GPS:
		report_home(aircraft, out);
		break;
	case MSP_ATTITUDE:
		report_attitude(&aircraft->body, out);
		break;
	case MSP_ALTITUDE:
		report_altitude(&aircraft->body, out);
		break;
	case MSP2_INAV_ANALOG:
		report_battery(&aircraft->body, out);
		break;
	case MSP_NAV_STATUS:
		msp_nav_status_encode(&nav, out);
		break;
	case MSP2_INAV_MISC2:
		report_times(aircraft, out);
		break;
	case MSP2_INAV_AIR_SPEED:
		msp_air_speed_encode(&(struct msp_air_speed){ 0 }, out);
		break;
	case MSP_RC:
		report_channels(&firmware->rc, out);
		break;
	case MSP_WP_GETINFO:
		msp_mission_info_encode(&info, out);
		break;
	default:
		return report_identity(&aircraft->config, function, out);
	}
	return true;
}
