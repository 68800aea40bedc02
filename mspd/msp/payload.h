/* MSP payloads as structs, in the wire's own units. For each `struct msp_NAME` there are
 *
 *	bool msp_NAME_decode(const struct msp_frame *frame, struct msp_NAME *out);
 *	void msp_NAME_encode(const struct msp_NAME *value, struct writer *writer);
 *
 * Decoding fails on a payload that is too short and ignores the rest of a longer one, because
 * newer firmware appends fields. It does not look at the function or the direction. */
#pragma once

#include "mspd/msp/frame.h"
#include "mspd/msp/protocol.h"

enum {
	MSP_WAYPOINT_SIZE = 21,
	MSP_MAX_BOXES = 128,
	MSP_MAX_CHANNELS = 34,
	MSP_TEXT_SIZE = 33,
};

struct msp_api_version {
	uint8_t protocol, major, minor;
};

struct msp_fc_version {
	uint8_t major, minor, patch;
};

/* MSP_FC_VARIANT and MSP_NAME. All text here is terminated, and may hold any bytes. */
struct msp_text {
	char text[MSP_TEXT_SIZE];
};

struct msp_board_info {
	char board[5];
	uint16_t revision;
	uint8_t osd, capabilities;
	char target[MSP_TEXT_SIZE];
};

struct msp_build_info {
	char date[12], time[9], revision[9];
};

struct msp_uid {
	uint32_t words[3];
};

struct msp_mixer {
	uint8_t motors_inverted, reserved, motor_stop;
	uint8_t platform; /* enum msp_platform */
	uint8_t has_flaps;
	int16_t preset;
	uint8_t max_motors, max_servos;
};

/* MSP_RAW_GPS. Without a fix the old position stays. */
struct msp_gps {
	uint8_t fix; /* enum msp_fix */
	uint8_t satellites;
	int32_t lat_e7, lon_e7;
	int16_t altitude_m; /* above sea */
	uint16_t speed_cms, course_ddeg, hdop_e2;
};

struct msp_comp_gps {
	uint16_t home_distance_m;
	int16_t home_bearing_deg;
	uint8_t heartbeat; /* toggles with each GPS update */
};

struct msp_attitude {
	int16_t roll_ddeg, pitch_ddeg; /* right wing down and nose DOWN are positive */
	int16_t yaw_deg;
};

struct msp_altitude {
	int32_t height_cm; /* above the arming point */
	int16_t climb_cms;
	int32_t barometer_cm;
};

/* MSP_ACTIVEBOXES; read it with msp_box_is_active(). */
struct msp_box_mask {
	uint8_t bits[MSP_MAX_BOXES / 8];
	size_t size; /* in bytes; 8 in iNAV 7 to 9 */
};

struct msp_box_ids {
	uint8_t ids[MSP_MAX_BOXES];
	size_t count;
};

/* MSP2_INAV_STATUS */
struct msp_status {
	uint16_t cycle_us, i2c_errors;
	uint16_t sensors; /* enum msp_sensor */
	uint16_t load_percent;
	uint8_t profiles;
	uint32_t arming_flags; /* enum msp_arming_flag */
	struct msp_box_mask boxes;
	uint8_t mixer_profile;
};

/* Unused when start >= end. */
struct msp_mode_range {
	uint8_t box, aux, start, end;
};

struct msp_mode_ranges {
	struct msp_mode_range slots[MSP_MODE_SLOTS];
	size_t count;
};

struct msp_analog {
	uint8_t flags; /* see msp_battery_state() */
	uint16_t voltage_cv;
	int16_t current_ca;
	uint32_t power_cw, drawn_mah, drawn_mwh, remaining;
	uint8_t percent;
	uint16_t rssi; /* 0 to 1023 */
};

struct msp_nav_status {
	uint8_t mode, state;	/* enum msp_nav_mode, enum msp_nav_state */
	uint8_t action, number; /* of the item being flown to; the number is 1 when idle */
	uint8_t error;		/* enum msp_nav_error */
	int16_t heading_target_deg;
};

struct msp_misc2 {
	uint32_t uptime_s, flight_time_s;
	int8_t throttle_percent;
	uint8_t auto_throttle;
};

struct msp_air_speed {
	uint32_t speed_cms;
};

/* Each sensor: 0 none, 1 ok, 2 missing, 3 unhealthy. */
struct msp_sensor_status {
	uint8_t healthy, gyro, acc, mag, baro, gps, range, pitot, flow;
};

/* MSP_RC is roll, pitch, yaw, throttle, aux. MSP_SET_RAW_RC is in the receiver's order. */
struct msp_channels {
	uint16_t us[MSP_MAX_CHANNELS];
	size_t count;
};

/* The receiver's channel, from 0, for roll, pitch, yaw and throttle. */
struct msp_rx_map {
	uint8_t channels[4];
};

/* MSP_WP_GETINFO */
struct msp_mission_info {
	uint8_t reserved, capacity, valid, count;
};

/* MSP2_INAV_FW_APPROACH and MSP2_INAV_SET_FW_APPROACH */
struct msp_approach {
	uint8_t slot;
	struct mission_approach approach;
};

/* A numeric setting, whose width depends on the firmware. */
struct msp_setting {
	uint32_t value;
	size_t width;
};

struct msp_geozone {
	uint8_t zone, type, shape;
	int32_t min_altitude_cm, max_altitude_cm;
	uint8_t above_sea, action, vertex_count;
};

struct msp_geozone_vertex {
	uint8_t zone, vertex;
	int32_t lat_e7, lon_e7;
	bool has_radius; /* a circle */
	uint32_t radius_cm;
};

#define MSP_PAYLOADS(X)  \
	X(api_version)   \
	X(fc_version)    \
	X(text)          \
	X(board_info)    \
	X(build_info)    \
	X(uid)           \
	X(mixer)         \
	X(gps)           \
	X(comp_gps)      \
	X(attitude)      \
	X(altitude)      \
	X(box_mask)      \
	X(box_ids)       \
	X(status)        \
	X(mode_ranges)   \
	X(analog)        \
	X(nav_status)    \
	X(misc2)         \
	X(air_speed)     \
	X(sensor_status) \
	X(channels)      \
	X(rx_map)        \
	X(mission_info)  \
	X(waypoint)      \
	X(approach)      \
	X(setting)       \
	X(geozone)       \
	X(geozone_vertex)

#define MSP_DECLARE_PAYLOAD(name)                                                        \
	bool msp_##name##_decode(const struct msp_frame *frame, struct msp_##name *out); \
	void msp_##name##_encode(const struct msp_##name *value, struct writer *writer);
MSP_PAYLOADS(MSP_DECLARE_PAYLOAD)

/* The box's place in the bitmask, or -1 if this aircraft lacks it. */
int msp_box_index(const struct msp_box_ids *ids, enum msp_box box);
bool msp_box_is_active(const struct msp_box_ids *ids, const struct msp_box_mask *mask,
		       enum msp_box box);

/* The pulse width at a mode range's start or end; the end is not part of the range. */
int msp_step_us(uint8_t step);
bool msp_mode_range_covers(const struct msp_mode_range *range, int us);

enum msp_battery_state msp_battery_state(const struct msp_analog *analog);
