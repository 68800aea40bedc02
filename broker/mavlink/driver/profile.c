#include "broker/mavlink/driver/profile.h"

#define PX4(main, sub) ((uint32_t)(sub) << 24 | (uint32_t)(main) << 16)

enum { FIRST_VTOL_TYPE = 19, LAST_VTOL_TYPE = 25 };

static const struct mav_mode copter_modes[] = {
	{ 0, "STABILIZE", MODE_MANUAL }, { 1, "ACRO", MODE_MANUAL },
	{ 2, "ALT_HOLD", MODE_MANUAL },	 { 3, "AUTO", MODE_MISSION },
	{ 4, "GUIDED", MODE_HOLD },	 { 5, "LOITER", MODE_MANUAL },
	{ 6, "RTL", MODE_RETURN },	 { 7, "CIRCLE", MODE_MANUAL },
	{ 9, "LAND", MODE_LAND },	 { 11, "DRIFT", MODE_MANUAL },
	{ 13, "SPORT", MODE_MANUAL },	 { 14, "FLIP", MODE_MANUAL },
	{ 15, "AUTOTUNE", MODE_MANUAL }, { 16, "POSHOLD", MODE_MANUAL },
	{ 17, "BRAKE", MODE_HOLD },	 { 21, "SMART_RTL", MODE_RETURN },
	{ 22, "FLOWHOLD", MODE_MANUAL }, { 24, "ZIGZAG", MODE_MANUAL },
	{ 27, "AUTO_RTL", MODE_RETURN }, { 0 },
};

static const struct mav_mode plane_modes[] = {
	{ 0, "MANUAL", MODE_MANUAL },
	{ 1, "CIRCLE", MODE_HOLD },
	{ 2, "STABILIZE", MODE_MANUAL },
	{ 3, "TRAINING", MODE_MANUAL },
	{ 4, "ACRO", MODE_MANUAL },
	{ 5, "FBWA", MODE_MANUAL },
	{ 6, "FBWB", MODE_MANUAL },
	{ 7, "CRUISE", MODE_MANUAL },
	{ 8, "AUTOTUNE", MODE_MANUAL },
	{ 10, "AUTO", MODE_MISSION },
	{ 11, "RTL", MODE_RETURN },
	{ 12, "LOITER", MODE_HOLD },
	{ 13, "TAKEOFF", MODE_TAKEOFF },
	{ 15, "GUIDED", MODE_HOLD },
	{ 16, "INITIALISING", MODE_UNKNOWN },
	{ 17, "QSTABILIZE", MODE_MANUAL },
	{ 18, "QHOVER", MODE_MANUAL },
	{ 19, "QLOITER", MODE_MANUAL },
	{ 20, "QLAND", MODE_LAND },
	{ 21, "QRTL", MODE_RETURN },
	{ 0 },
};

static const struct mav_mode rover_modes[] = {
	{ 0, "MANUAL", MODE_MANUAL },	      { 1, "ACRO", MODE_MANUAL },
	{ 3, "STEERING", MODE_MANUAL },	      { 4, "HOLD", MODE_HOLD },
	{ 5, "LOITER", MODE_HOLD },	      { 7, "SIMPLE", MODE_MANUAL },
	{ 10, "AUTO", MODE_MISSION },	      { 11, "RTL", MODE_RETURN },
	{ 12, "SMART_RTL", MODE_RETURN },     { 15, "GUIDED", MODE_HOLD },
	{ 16, "INITIALISING", MODE_UNKNOWN }, { 0 },
};

static const struct mav_mode px4_modes[] = {
	{ PX4(1, 0), "MANUAL", MODE_MANUAL },
	{ PX4(2, 0), "ALTITUDE", MODE_MANUAL },
	{ PX4(3, 0), "POSITION", MODE_MANUAL },
	{ PX4(3, 1), "ORBIT", MODE_ORBIT },
	{ PX4(3, 2), "POSITION_SLOW", MODE_MANUAL },
	{ PX4(4, 2), "TAKEOFF", MODE_TAKEOFF },
	{ PX4(4, 3), "HOLD", MODE_HOLD },
	{ PX4(4, 4), "MISSION", MODE_MISSION },
	{ PX4(4, 5), "RETURN", MODE_RETURN },
	{ PX4(4, 6), "LAND", MODE_LAND },
	{ PX4(4, 9), "PRECISION_LAND", MODE_LAND },
	{ PX4(5, 0), "ACRO", MODE_MANUAL },
	{ PX4(6, 0), "OFFBOARD", MODE_UNKNOWN },
	{ PX4(7, 0), "STABILIZED", MODE_MANUAL },
	{ PX4(10, 0), "TERMINATED", MODE_UNKNOWN },
	{ PX4(11, 0), "ALTITUDE_CRUISE", MODE_MANUAL },
	{ 0 },
};

/* Copter stays in BRAKE, because its LOITER sinks when the pilot's throttle is down. */
static const struct mav_profile copter = {
	"ArduCopter",
	KIND_MULTIROTOR,
	.modes = copter_modes,
	.guided = 4,
	.mission = 3,
	.stay = 17,
	.returning = 6,
	.landing = 9,
	.takeoff = 4,
	.arming = 4,
	.handling = { .reach = 2, .reach_height = 1 },
	.takeoff_height = TAKEOFF_HEIGHT_M,
	.stopped_speed = 0.7,
	.speed_type = 1,
	.turns_by_command = true,
	.can_be_paused = true,
	.starts_by_command = true,
	.waits_at_waypoints = true,
	.has_home_item = true,
	.station_failsafe = "FS_GCS_ENABLE",
};

/* With RTL_AUTOLAND, a return goes on into the mission's landing. */
static const struct mav_profile plane = {
	"ArduPlane",
	KIND_PLANE,
	.modes = plane_modes,
	.guided = 15,
	.mission = 10,
	.stay = 12,
	.returning = 11,
	.landing = MAV_NO_MODE,
	.takeoff = 13,
	.arming = 0,
	.successions = { { 11, 10 } },
	.handling = { .reach = 120, .reach_height = 5, .detour = 150, .circles = true },
	.takeoff_height = 40,
	.speed_type = 0,
	.has_home_item = true,
	.station_failsafe = "FS_GCS_ENABL and FS_LONG_ACTN",
};

/* In GUIDED, Rover would drive to its last target as soon as it is armed. */
static const struct mav_profile rover = {
	"ArduRover",
	KIND_ROVER,
	.modes = rover_modes,
	.guided = 15,
	.mission = 10,
	.stay = 4,
	.returning = 11,
	.landing = MAV_NO_MODE,
	.takeoff = MAV_NO_MODE,
	.arming = 4,
	.handling = { .reach = 3, .detour = 5 },
	.stopped_speed = 0.3,
	.speed_type = 1,
	.waits_at_waypoints = true,
	.has_home_item = true,
	.station_failsafe = "FS_GCS_ENABLE",
};

static const struct mav_profile px4 = {
	"PX4",
	KIND_MULTIROTOR,
	.is_px4 = true,
	.modes = px4_modes,
	.guided = PX4(4, 3),
	.mission = PX4(4, 4),
	.stay = PX4(4, 3),
	.returning = PX4(4, 5),
	.landing = PX4(4, 6),
	.takeoff = PX4(4, 2),
	.arming = PX4(4, 3),
	.successions = { { PX4(4, 2), PX4(4, 3) }, { PX4(4, 5), PX4(4, 9) } },
	.handling = { .reach = 2, .reach_height = 1 },
	.takeoff_height = TAKEOFF_HEIGHT_M,
	.stopped_speed = 0.7,
	.speed_type = 1,
	.waits_at_waypoints = true,
	.station_failsafe = "NAV_DLL_ACT",
};

static bool is_multirotor(uint8_t type)
{
	return type == MAV_TYPE_QUADROTOR || type == MAV_TYPE_HEXAROTOR ||
	       type == MAV_TYPE_OCTOROTOR || type == MAV_TYPE_TRICOPTER ||
	       type == MAV_TYPE_DODECAROTOR || type == MAV_TYPE_DECAROTOR;
}

const struct mav_profile *mav_profile_of(const struct mav_heartbeat *heartbeat, bool *is_flown)
{
	uint8_t type = heartbeat->type;
	bool is_ardupilot = heartbeat->autopilot == MAV_AUTOPILOT_ARDUPILOTMEGA;

	*is_flown =
		is_multirotor(type) && (is_ardupilot || heartbeat->autopilot == MAV_AUTOPILOT_PX4);
	if (!is_ardupilot)
		return heartbeat->autopilot == MAV_AUTOPILOT_PX4 ? &px4 : NULL;
	if (*is_flown || type == MAV_TYPE_COAXIAL || type == MAV_TYPE_HELICOPTER)
		return &copter;
	*is_flown = type == MAV_TYPE_FIXED_WING || type == MAV_TYPE_GROUND_ROVER;
	if (type == MAV_TYPE_FIXED_WING || (type >= FIRST_VTOL_TYPE && type <= LAST_VTOL_TYPE))
		return &plane;
	return type == MAV_TYPE_GROUND_ROVER || type == MAV_TYPE_SURFACE_BOAT ? &rover : NULL;
}

struct mav_mode mav_mode_of(const struct mav_profile *profile, uint32_t number)
{
	for (const struct mav_mode *mode = profile ? profile->modes : NULL; mode && mode->name;
	     mode++)
		if (mode->number == number)
			return *mode;
	return (struct mav_mode){ number, NULL, MODE_UNKNOWN };
}
