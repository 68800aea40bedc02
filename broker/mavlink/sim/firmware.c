#include "broker/mavlink/sim/firmware.h"

#include "broker/mavlink/codec/numbers.h"

const char *const mavsim_firmware_names[] = { "copter", "plane", "rover", "px4", NULL };

/* The first row with a behaviour is the mode that the firmware itself chooses for it. */
static const struct mavsim_mode copter_modes[] = {
	{ "STABILIZE", 0, MAVSIM_MANUAL, 81, false, false },
	{ "ACRO", 1, MAVSIM_MANUAL, 81, false, false },
	{ "ALT_HOLD", 2, MAVSIM_MANUAL, 81, false, false },
	{ "AUTO", 3, MAVSIM_AUTO, 89, true, true },
	{ "GUIDED", 4, MAVSIM_GUIDED, 89, true, false },
	{ "LOITER", 5, MAVSIM_PILOT_HOLD, 89, true, false },
	{ "RTL", 6, MAVSIM_RETURN, 89, true, true },
	{ "CIRCLE", 7, MAVSIM_PILOT_HOLD, 89, true, true },
	{ "LAND", 9, MAVSIM_LAND, 89, false, true },
	{ "POSHOLD", 16, MAVSIM_PILOT_HOLD, 89, true, false },
	{ "BRAKE", 17, MAVSIM_STAY, 89, true, true },
	{ "SMART_RTL", 21, MAVSIM_RETURN, 89, true, true },
	{ 0 },
};

static const struct mavsim_mode plane_modes[] = {
	{ "MANUAL", 0, MAVSIM_MANUAL, 81, false, false },
	{ "STABILIZE", 2, MAVSIM_MANUAL, 81, false, false },
	{ "FBWA", 5, MAVSIM_PILOT_HOLD, 81, false, false },
	{ "FBWB", 6, MAVSIM_PILOT_HOLD, 81, false, false },
	{ "CRUISE", 7, MAVSIM_PILOT_HOLD, 81, false, false },
	{ "AUTO", 10, MAVSIM_AUTO, 89, false, false },
	{ "RTL", 11, MAVSIM_RETURN, 89, false, true },
	{ "LOITER", 12, MAVSIM_STAY, 89, false, false },
	{ "CIRCLE", 1, MAVSIM_STAY, 89, false, false },
	{ "TAKEOFF", 13, MAVSIM_TAKEOFF, 89, false, false },
	{ "GUIDED", 15, MAVSIM_GUIDED, 89, false, false },
	{ 0 },
};

static const struct mavsim_mode rover_modes[] = {
	{ "MANUAL", 0, MAVSIM_MANUAL, 65, false, false },
	{ "ACRO", 1, MAVSIM_MANUAL, 65, false, false },
	{ "STEERING", 3, MAVSIM_PILOT_HOLD, 65, true, false },
	{ "HOLD", 4, MAVSIM_STAY, 1, false, false },
	{ "LOITER", 5, MAVSIM_STAY, 9, true, false },
	{ "AUTO", 10, MAVSIM_AUTO, 9, true, false },
	{ "RTL", 11, MAVSIM_RETURN, 9, true, true },
	{ "SMART_RTL", 12, MAVSIM_RETURN, 9, true, true },
	{ "GUIDED", 15, MAVSIM_GUIDED, 9, true, false },
	{ 0 },
};

static const struct mavsim_mode px4_modes[] = {
	{ "Manual", MAVSIM_PX4_MODE(1, 0), MAVSIM_MANUAL, 81, false, false },
	{ "Altitude", MAVSIM_PX4_MODE(2, 0), MAVSIM_MANUAL, 81, false, false },
	{ "Stabilized", MAVSIM_PX4_MODE(7, 0), MAVSIM_MANUAL, 81, false, false },
	{ "Position", MAVSIM_PX4_MODE(3, 0), MAVSIM_PILOT_HOLD, 81, true, false },
	{ "Orbit", MAVSIM_PX4_MODE(3, 1), MAVSIM_ORBIT, 17, true, true },
	{ "Takeoff", MAVSIM_PX4_MODE(4, 2), MAVSIM_TAKEOFF, 29, true, false },
	{ "Hold", MAVSIM_PX4_MODE(4, 3), MAVSIM_GUIDED, 29, true, false },
	{ "Mission", MAVSIM_PX4_MODE(4, 4), MAVSIM_AUTO, 29, true, false },
	{ "Return", MAVSIM_PX4_MODE(4, 5), MAVSIM_RETURN, 29, true, true },
	{ "Land", MAVSIM_PX4_MODE(4, 6), MAVSIM_LAND, 29, false, true },
	{ "Termination", MAVSIM_PX4_MODE(10, 0), MAVSIM_TERMINATED, 1, false, true },
	{ 0 },
};

#define ARDUPILOT                                                                            \
	.autopilot = MAV_AUTOPILOT_ARDUPILOTMEGA, .first_mode = MAVSIM_MANUAL,               \
	.refusal = MAV_RESULT_FAILED, .no_such_stream = MAV_RESULT_DENIED,                   \
	.no_such_message = MAV_RESULT_FAILED, .version = 0x040602FF, .capabilities = 0xFBEF, \
	.capacity = { 650, 84, 10 }, .ask_again_ms = 1000, .give_up_ms = 8000,               \
	.position_lost_ms = 8000

const struct mavsim_traits mavsim_traits[] = {
	[MAVSIM_COPTER] = { ARDUPILOT, .modes = copter_modes, .airframe = SIM_COPTER,
			    .type = MAV_TYPE_QUADROTOR, .sensors = 0x5271FC2F, .arrival_m = 2,
			    .climb = 2.5, .descent = 1.5, .landing_descent = 0.5,
			    .armed_text = "Arming motors", .disarmed_text = "Disarming motors" },
	[MAVSIM_PLANE] = { ARDUPILOT, .modes = plane_modes, .airframe = SIM_PLANE,
			   .type = MAV_TYPE_FIXED_WING, .sensors = 0x1271FC3F, .arrival_m = 50,
			   .climb = 5, .descent = 4, .landing_descent = 1,
			   .disarm_after_landing_ms = 20000, .armed_text = "Throttle armed",
			   .disarmed_text = "Throttle disarmed" },
	[MAVSIM_ROVER] = { ARDUPILOT, .modes = rover_modes, .airframe = SIM_ROVER,
			   .type = MAV_TYPE_GROUND_ROVER, .sensors = 0x1231DC2F, .arrival_m = 2,
			   .armed_text = "Throttle armed", .disarmed_text = "Throttle disarmed" },
	[MAVSIM_PX4] = { .modes = px4_modes,
			 .first_mode = MAVSIM_GUIDED,
			 .airframe = SIM_COPTER,
			 .autopilot = MAV_AUTOPILOT_PX4,
			 .type = MAV_TYPE_QUADROTOR,
			 .refusal = MAV_RESULT_TEMPORARILY_REJECTED,
			 .no_such_stream = MAV_RESULT_FAILED,
			 .no_such_message = MAV_RESULT_DENIED,
			 .version = 0x011200FF,
			 .capabilities = 0xE8FF,
			 .sensors = 0x0201C02F,
			 .capacity = { 10000, 64, 32 },
			 .ask_again_ms = 250,
			 .give_up_ms = 5000,
			 .position_lost_ms = 5000,
			 .disarm_after_landing_ms = 2000,
			 .arrival_m = 2,
			 .climb = 3,
			 .descent = 1.5,
			 .landing_descent = 0.7,
			 .armed_text = "Armed by external command",
			 .disarmed_text = "Disarmed by external command" },
};

const struct mavsim_mode *mavsim_mode_numbered(const struct mavsim_traits *traits, uint32_t number)
{
	for (const struct mavsim_mode *mode = traits->modes; mode->name; mode++)
		if (mode->number == number)
			return mode;
	return NULL;
}

const struct mavsim_mode *mavsim_mode_that(const struct mavsim_traits *traits,
					   enum mavsim_behaviour behaviour)
{
	for (const struct mavsim_mode *mode = traits->modes; mode->name; mode++)
		if (mode->behaviour == behaviour)
			return mode;
	return NULL;
}
