/* Commands, missions, parameters and the other exchanges with a vehicle. Each struct is its
 * payload, byte for byte. */
#pragma once

#include <stdint.h>

#pragma pack(push, 1)

struct mav_ping {
	uint64_t time_usec; /* us */
	uint32_t seq;
	uint8_t target_system, target_component;
};

struct mav_set_mode {
	uint32_t custom_mode;
	uint8_t target_system, base_mode;
};

struct mav_param_request_read {
	int16_t param_index;
	uint8_t target_system, target_component;
	char param_id[16];
};

struct mav_param_request_list {
	uint8_t target_system, target_component;
};

struct mav_param_value {
	float param_value;
	uint16_t param_count, param_index;
	char param_id[16];
	uint8_t param_type;
};

struct mav_param_set {
	float param_value;
	uint8_t target_system, target_component;
	char param_id[16];
	uint8_t param_type;
};

struct mav_mission_item {
	float param1, param2, param3, param4, x, y, z;
	uint16_t seq, command;
	uint8_t target_system, target_component, frame, current, autocontinue;
	/* extensions */
	uint8_t mission_type;
};

struct mav_mission_request {
	uint16_t seq;
	uint8_t target_system, target_component;
	/* extensions */
	uint8_t mission_type;
};

struct mav_mission_set_current {
	uint16_t seq;
	uint8_t target_system, target_component;
};

struct mav_mission_current {
	uint16_t seq;
	/* extensions */
	uint16_t total;
	uint8_t mission_state, mission_mode;
	uint32_t mission_id, fence_id, rally_points_id;
};

struct mav_mission_request_list {
	uint8_t target_system, target_component;
	/* extensions */
	uint8_t mission_type;
};

struct mav_mission_count {
	uint16_t count;
	uint8_t target_system, target_component;
	/* extensions */
	uint8_t mission_type;
	uint32_t opaque_id;
};

struct mav_mission_clear_all {
	uint8_t target_system, target_component;
	/* extensions */
	uint8_t mission_type;
};

struct mav_mission_item_reached {
	uint16_t seq;
};

struct mav_mission_ack {
	uint8_t target_system, target_component, type;
	/* extensions */
	uint8_t mission_type;
	uint32_t opaque_id;
};

struct mav_mission_request_int {
	uint16_t seq;
	uint8_t target_system, target_component;
	/* extensions */
	uint8_t mission_type;
};

struct mav_request_data_stream {
	uint16_t req_message_rate; /* Hz */
	uint8_t target_system, target_component, req_stream_id, start_stop;
};

struct mav_manual_control {
	int16_t x, y, z, r;
	uint16_t buttons;
	uint8_t target;
	/* extensions */
	uint16_t buttons2;
	uint8_t enabled_extensions;
	int16_t s, t, aux1, aux2, aux3, aux4, aux5, aux6;
};

struct mav_rc_channels_override {
	uint16_t chan1_raw, chan2_raw, chan3_raw, chan4_raw, chan5_raw, chan6_raw, chan7_raw,
		chan8_raw; /* us */
	uint8_t target_system, target_component;
	/* extensions */
	uint16_t chan9_raw, chan10_raw, chan11_raw, chan12_raw, chan13_raw, chan14_raw, chan15_raw,
		chan16_raw, chan17_raw, chan18_raw; /* us */
};

struct mav_mission_item_int {
	float param1, param2, param3, param4;
	int32_t x, y;
	float z;
	uint16_t seq, command;
	uint8_t target_system, target_component, frame, current, autocontinue;
	/* extensions */
	uint8_t mission_type;
};

struct mav_command_int {
	float param1, param2, param3, param4;
	int32_t x, y;
	float z;
	uint16_t command;
	uint8_t target_system, target_component, frame, current, autocontinue;
};

struct mav_command_long {
	float param1, param2, param3, param4, param5, param6, param7;
	uint16_t command;
	uint8_t target_system, target_component, confirmation;
};

struct mav_command_ack {
	uint16_t command;
	uint8_t result;
	/* extensions */
	uint8_t progress; /* % */
	int32_t result_param2;
	uint8_t target_system, target_component;
};

struct mav_set_position_target_local_ned {
	uint32_t time_boot_ms; /* ms */
	float x, y, z;	       /* m */
	float vx, vy, vz;      /* m/s */
	float afx, afy, afz;   /* m/s/s */
	float yaw;	       /* rad */
	float yaw_rate;	       /* rad/s */
	uint16_t type_mask;
	uint8_t target_system, target_component, coordinate_frame;
};

struct mav_set_position_target_global_int {
	uint32_t time_boot_ms;	  /* ms */
	int32_t lat_int, lon_int; /* degE7 */
	float alt;		  /* m */
	float vx, vy, vz;	  /* m/s */
	float afx, afy, afz;	  /* m/s/s */
	float yaw;		  /* rad */
	float yaw_rate;		  /* rad/s */
	uint16_t type_mask;
	uint8_t target_system, target_component, coordinate_frame;
};

struct mav_file_transfer_protocol {
	uint8_t target_network, target_system, target_component, payload[251];
};

struct mav_timesync {
	int64_t tc1, ts1; /* ns */
	/* extensions */
	uint8_t target_system, target_component;
};

struct mav_gps_rtcm_data {
	uint8_t flags;
	uint8_t len; /* bytes */
	uint8_t data[180];
};

struct mav_message_interval {
	int32_t interval_us; /* us */
	uint16_t message_id;
};

struct mav_setup_signing {
	uint64_t initial_timestamp;
	uint8_t target_system, target_component, secret_key[32];
};

struct mav_param_error {
	int16_t param_index;
	uint8_t target_system, target_component;
	char param_id[16];
	uint8_t error;
};

#pragma pack(pop)
