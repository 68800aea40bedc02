/* What a vehicle or its radio reports. Each struct is its payload, byte for byte. */
#pragma once

#include <stdint.h>

#pragma pack(push, 1)

struct mav_heartbeat {
	uint32_t custom_mode;
	uint8_t type, autopilot, base_mode, system_status, mavlink_version;
};

struct mav_sys_status {
	uint32_t onboard_control_sensors_present, onboard_control_sensors_enabled,
		onboard_control_sensors_health;
	uint16_t load;		  /* d% */
	uint16_t voltage_battery; /* mV */
	int16_t current_battery;  /* cA */
	uint16_t drop_rate_comm;  /* c% */
	uint16_t errors_comm, errors_count1, errors_count2, errors_count3, errors_count4;
	int8_t battery_remaining; /* % */
	/* extensions */
	uint32_t onboard_control_sensors_present_extended, onboard_control_sensors_enabled_extended,
		onboard_control_sensors_health_extended;
};

struct mav_system_time {
	uint64_t time_unix_usec; /* us */
	uint32_t time_boot_ms;	 /* ms */
};

struct mav_gps_raw_int {
	uint64_t time_usec; /* us */
	int32_t lat, lon;   /* degE7 */
	int32_t alt;	    /* mm */
	uint16_t eph, epv;
	uint16_t vel; /* cm/s */
	uint16_t cog; /* cdeg */
	uint8_t fix_type, satellites_visible;
	/* extensions */
	int32_t alt_ellipsoid; /* mm */
	uint32_t h_acc, v_acc; /* mm */
	uint32_t vel_acc;      /* mm/s */
	uint32_t hdg_acc;      /* degE5 */
	uint16_t yaw;	       /* cdeg */
};

struct mav_attitude {
	uint32_t time_boot_ms;		       /* ms */
	float roll, pitch, yaw;		       /* rad */
	float rollspeed, pitchspeed, yawspeed; /* rad/s */
};

struct mav_local_position_ned {
	uint32_t time_boot_ms; /* ms */
	float x, y, z;	       /* m */
	float vx, vy, vz;      /* m/s */
};

struct mav_global_position_int {
	uint32_t time_boot_ms;	   /* ms */
	int32_t lat, lon;	   /* degE7 */
	int32_t alt, relative_alt; /* mm */
	int16_t vx, vy, vz;	   /* cm/s */
	uint16_t hdg;		   /* cdeg */
};

struct mav_gps_global_origin {
	int32_t latitude, longitude; /* degE7 */
	int32_t altitude;	     /* mm */
	/* extensions */
	uint64_t time_usec; /* us */
};

struct mav_nav_controller_output {
	float nav_roll, nav_pitch;	     /* deg */
	float alt_error;		     /* m */
	float aspd_error;		     /* m/s */
	float xtrack_error;		     /* m */
	int16_t nav_bearing, target_bearing; /* deg */
	uint16_t wp_dist;		     /* m */
};

struct mav_rc_channels {
	uint32_t time_boot_ms; /* ms */
	uint16_t chan1_raw, chan2_raw, chan3_raw, chan4_raw, chan5_raw, chan6_raw, chan7_raw,
		chan8_raw, chan9_raw, chan10_raw, chan11_raw, chan12_raw, chan13_raw, chan14_raw,
		chan15_raw, chan16_raw, chan17_raw, chan18_raw; /* us */
	uint8_t chancount, rssi;
};

struct mav_vfr_hud {
	float airspeed, groundspeed; /* m/s */
	float alt;		     /* m */
	float climb;		     /* m/s */
	int16_t heading;	     /* deg */
	uint16_t throttle;	     /* % */
};

struct mav_position_target_global_int {
	uint32_t time_boot_ms;	  /* ms */
	int32_t lat_int, lon_int; /* degE7 */
	float alt;		  /* m */
	float vx, vy, vz;	  /* m/s */
	float afx, afy, afz;	  /* m/s/s */
	float yaw;		  /* rad */
	float yaw_rate;		  /* rad/s */
	uint16_t type_mask;
	uint8_t coordinate_frame;
};

struct mav_radio_status {
	uint16_t rxerrors, fixed;
	uint8_t rssi, remrssi;
	uint8_t txbuf; /* % */
	uint8_t noise, remnoise;
};

struct mav_terrain_request {
	uint64_t mask;
	int32_t lat, lon;      /* degE7 */
	uint16_t grid_spacing; /* m */
};

struct mav_altitude {
	uint64_t time_usec; /* us */
	float altitude_monotonic, altitude_amsl, altitude_local, altitude_relative,
		altitude_terrain, bottom_clearance; /* m */
};

struct mav_battery_status {
	int32_t current_consumed; /* mAh */
	int32_t energy_consumed;  /* hJ */
	int16_t temperature;	  /* cdegC */
	uint16_t voltages[10];	  /* mV */
	int16_t current_battery;  /* cA */
	uint8_t id, battery_function, type;
	int8_t battery_remaining; /* % */
	/* extensions */
	int32_t time_remaining; /* s */
	uint8_t charge_state;
	uint16_t voltages_ext[4]; /* mV */
	uint8_t mode;
	uint32_t fault_bitmask;
};

struct mav_autopilot_version {
	uint64_t capabilities, uid;
	uint32_t flight_sw_version, middleware_sw_version, os_sw_version, board_version;
	uint16_t vendor_id, product_id;
	uint8_t flight_custom_version[8], middleware_custom_version[8], os_custom_version[8];
	/* extensions */
	uint8_t uid2[18];
};

struct mav_fence_status {
	uint32_t breach_time; /* ms */
	uint16_t breach_count;
	uint8_t breach_status, breach_type;
	/* extensions */
	uint8_t breach_mitigation;
};

struct mav_wind {
	float direction;      /* deg */
	float speed, speed_z; /* m/s */
};

struct mav_camera_feedback {
	uint64_t time_usec;	/* us */
	int32_t lat, lng;	/* degE7 */
	float alt_msl, alt_rel; /* m */
	float roll, pitch, yaw; /* deg */
	float foc_len;		/* mm */
	uint16_t img_idx;
	uint8_t target_system, cam_idx, flags;
	/* extensions */
	uint16_t completed_captures;
};

struct mav_ekf_status_report {
	float velocity_variance, pos_horiz_variance, pos_vert_variance, compass_variance,
		terrain_alt_variance;
	uint16_t flags;
	/* extensions */
	float airspeed_variance;
};

struct mav_estimator_status {
	uint64_t time_usec; /* us */
	float vel_ratio, pos_horiz_ratio, pos_vert_ratio, mag_ratio, hagl_ratio, tas_ratio;
	float pos_horiz_accuracy, pos_vert_accuracy; /* m */
	uint16_t flags;
};

struct mav_wind_cov {
	uint64_t time_usec;				   /* us */
	float wind_x, wind_y, wind_z, var_horiz, var_vert; /* m/s */
	float wind_alt;					   /* m */
	float horiz_accuracy, vert_accuracy;		   /* m/s */
};

struct mav_vibration {
	uint64_t time_usec; /* us */
	float vibration_x, vibration_y, vibration_z;
	uint32_t clipping_0, clipping_1, clipping_2;
};

struct mav_home_position {
	int32_t latitude, longitude; /* degE7 */
	int32_t altitude;	     /* mm */
	float x, y, z;		     /* m */
	float q[4];
	float approach_x, approach_y, approach_z; /* m */
	/* extensions */
	uint64_t time_usec; /* us */
};

struct mav_extended_sys_state {
	uint8_t vtol_state, landed_state;
};

struct mav_statustext {
	uint8_t severity;
	char text[50];
	/* extensions */
	uint16_t id;
	uint8_t chunk_seq;
};

struct mav_camera_image_captured {
	uint64_t time_utc;	   /* us */
	uint32_t time_boot_ms;	   /* ms */
	int32_t lat, lon;	   /* degE7 */
	int32_t alt, relative_alt; /* mm */
	float q[4];
	int32_t image_index;
	uint8_t camera_id;
	int8_t capture_result;
	char file_url[205];
};

struct mav_orbit_execution_status {
	uint64_t time_usec; /* us */
	float radius;	    /* m */
	int32_t x, y;
	float z; /* m */
	uint8_t frame;
};

struct mav_event {
	uint32_t id;
	uint32_t event_time_boot_ms; /* ms */
	uint16_t sequence;
	uint8_t destination_component, destination_system, log_levels, arguments[40];
};

#pragma pack(pop)
