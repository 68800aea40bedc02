/* The messages that Muster reads or writes. To add one, write its struct and a row here. Members
 * have the names of MAVLink's definitions. A char array that is full has no terminator. */
#pragma once

#include "broker/mavlink/codec/control.h"
#include "broker/mavlink/codec/numbers.h"
#include "broker/mavlink/codec/telemetry.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the structs are little-endian payloads");

enum { MAV_PAYLOAD_MAX = 255 };

#define MAV_MESSAGES(ROW)                                                       \
	ROW(0, HEARTBEAT, heartbeat)                                            \
	ROW(1, SYS_STATUS, sys_status)                                          \
	ROW(2, SYSTEM_TIME, system_time)                                        \
	ROW(4, PING, ping)                                                      \
	ROW(11, SET_MODE, set_mode)                                             \
	ROW(20, PARAM_REQUEST_READ, param_request_read)                         \
	ROW(21, PARAM_REQUEST_LIST, param_request_list)                         \
	ROW(22, PARAM_VALUE, param_value)                                       \
	ROW(23, PARAM_SET, param_set)                                           \
	ROW(24, GPS_RAW_INT, gps_raw_int)                                       \
	ROW(30, ATTITUDE, attitude)                                             \
	ROW(32, LOCAL_POSITION_NED, local_position_ned)                         \
	ROW(33, GLOBAL_POSITION_INT, global_position_int)                       \
	ROW(39, MISSION_ITEM, mission_item)                                     \
	ROW(40, MISSION_REQUEST, mission_request)                               \
	ROW(41, MISSION_SET_CURRENT, mission_set_current)                       \
	ROW(42, MISSION_CURRENT, mission_current)                               \
	ROW(43, MISSION_REQUEST_LIST, mission_request_list)                     \
	ROW(44, MISSION_COUNT, mission_count)                                   \
	ROW(45, MISSION_CLEAR_ALL, mission_clear_all)                           \
	ROW(46, MISSION_ITEM_REACHED, mission_item_reached)                     \
	ROW(47, MISSION_ACK, mission_ack)                                       \
	ROW(49, GPS_GLOBAL_ORIGIN, gps_global_origin)                           \
	ROW(51, MISSION_REQUEST_INT, mission_request_int)                       \
	ROW(62, NAV_CONTROLLER_OUTPUT, nav_controller_output)                   \
	ROW(65, RC_CHANNELS, rc_channels)                                       \
	ROW(66, REQUEST_DATA_STREAM, request_data_stream)                       \
	ROW(69, MANUAL_CONTROL, manual_control)                                 \
	ROW(70, RC_CHANNELS_OVERRIDE, rc_channels_override)                     \
	ROW(73, MISSION_ITEM_INT, mission_item_int)                             \
	ROW(74, VFR_HUD, vfr_hud)                                               \
	ROW(75, COMMAND_INT, command_int)                                       \
	ROW(76, COMMAND_LONG, command_long)                                     \
	ROW(77, COMMAND_ACK, command_ack)                                       \
	ROW(84, SET_POSITION_TARGET_LOCAL_NED, set_position_target_local_ned)   \
	ROW(86, SET_POSITION_TARGET_GLOBAL_INT, set_position_target_global_int) \
	ROW(87, POSITION_TARGET_GLOBAL_INT, position_target_global_int)         \
	ROW(109, RADIO_STATUS, radio_status)                                    \
	ROW(110, FILE_TRANSFER_PROTOCOL, file_transfer_protocol)                \
	ROW(111, TIMESYNC, timesync)                                            \
	ROW(133, TERRAIN_REQUEST, terrain_request)                              \
	ROW(141, ALTITUDE, altitude)                                            \
	ROW(147, BATTERY_STATUS, battery_status)                                \
	ROW(148, AUTOPILOT_VERSION, autopilot_version)                          \
	ROW(162, FENCE_STATUS, fence_status)                                    \
	ROW(168, WIND, wind)                                                    \
	ROW(180, CAMERA_FEEDBACK, camera_feedback)                              \
	ROW(193, EKF_STATUS_REPORT, ekf_status_report)                          \
	ROW(230, ESTIMATOR_STATUS, estimator_status)                            \
	ROW(231, WIND_COV, wind_cov)                                            \
	ROW(233, GPS_RTCM_DATA, gps_rtcm_data)                                  \
	ROW(241, VIBRATION, vibration)                                          \
	ROW(242, HOME_POSITION, home_position)                                  \
	ROW(244, MESSAGE_INTERVAL, message_interval)                            \
	ROW(245, EXTENDED_SYS_STATE, extended_sys_state)                        \
	ROW(253, STATUSTEXT, statustext)                                        \
	ROW(256, SETUP_SIGNING, setup_signing)                                  \
	ROW(263, CAMERA_IMAGE_CAPTURED, camera_image_captured)                  \
	ROW(345, PARAM_ERROR, param_error)                                      \
	ROW(360, ORBIT_EXECUTION_STATUS, orbit_execution_status)                \
	ROW(410, EVENT, event)

/* MAV_HEARTBEAT and so on. */
#define MAV_ID(id, NAME, name) MAV_##NAME = (id),
enum mav_id { MAV_MESSAGES(MAV_ID) };
#undef MAV_ID

/* Such as { .id = MAV_MISSION_COUNT, .mission_count = { .count = 3 } }. */
struct mav_message {
	uint32_t id;
	union {
		uint8_t payload[MAV_PAYLOAD_MAX];
#define MAV_MEMBER(id, NAME, name) struct mav_##name name;
		MAV_MESSAGES(MAV_MEMBER)
#undef MAV_MEMBER
	};
};
