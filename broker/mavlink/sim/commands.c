/* Commands: their two forms, their answers, and those that both autopilots treat alike. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>

enum { FORCE = 21196, MAX_MESSAGE_ID = 0xFFFFFF };

void mavsim_acknowledge(struct mavsim_vehicle *vehicle, uint16_t command, uint8_t result,
			struct mav_target to)
{
	struct mav_message ack = { .id = MAV_COMMAND_ACK,
				   .command_ack = { .command = command, .result = result } };

	mav_set_target(&ack, to);
	mavsim_send(vehicle, &ack);
}

static uint8_t arm_or_disarm(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	bool forced = command->wire.param2 == FORCE;

	if (command->wire.param1 == 1)
		return mavsim_arm(vehicle, forced && mavsim_is(vehicle, ON_ARDUPILOT))
			       ? MAV_RESULT_ACCEPTED
			       : vehicle->traits->refusal;
	if (command->wire.param1 != 0)
		return MAV_RESULT_UNSUPPORTED;
	if (vehicle->airborne && !forced) {
		if (mavsim_is(vehicle, ON_PX4))
			mavsim_text(vehicle, MAV_SEVERITY_CRITICAL, "Disarming denied: not landed");
		return vehicle->traits->refusal;
	}
	mavsim_disarm(vehicle);
	return MAV_RESULT_ACCEPTED;
}

static uint8_t run_checks(struct mavsim_vehicle *vehicle,
			  const struct mavsim_command *command UNUSED)
{
	if (vehicle->armed)
		return MAV_RESULT_TEMPORARILY_REJECTED;
	mavsim_report_checks(vehicle);
	return MAV_RESULT_ACCEPTED;
}

static uint8_t go_home(struct mavsim_vehicle *vehicle, const struct mavsim_command *command UNUSED)
{
	return mavsim_switch_to(vehicle, MAVSIM_RETURN) ? MAV_RESULT_ACCEPTED
							: vehicle->traits->refusal;
}

/* The position that the command gives is ignored. */
static uint8_t land(struct mavsim_vehicle *vehicle, const struct mavsim_command *command UNUSED)
{
	return mavsim_switch_to(vehicle, MAVSIM_LAND) ? MAV_RESULT_ACCEPTED
						      : vehicle->traits->refusal;
}

static uint32_t message_id(const struct mavsim_command *command)
{
	return (uint32_t)sim_clamp(command->wire.param1, 0, MAX_MESSAGE_ID);
}

static uint8_t set_interval(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	if (mavsim_is(vehicle, ON_ARDUPILOT) && command->wire.param3 != 0)
		return MAV_RESULT_DENIED;
	return mavsim_set_interval(vehicle, message_id(command), command->wire.param2)
		       ? MAV_RESULT_ACCEPTED
		       : vehicle->traits->no_such_stream;
}

static uint8_t request_message(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	uint32_t id = message_id(command);

	if (command->wire.command == MAV_CMD_GET_HOME_POSITION)
		id = MAV_HOME_POSITION;
	if (command->wire.command == MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES)
		id = MAV_AUTOPILOT_VERSION;
	return mavsim_report_now(vehicle, id) ? MAV_RESULT_ACCEPTED
					      : vehicle->traits->no_such_message;
}

static uint8_t reboot(struct mavsim_vehicle *vehicle, const struct mavsim_command *command)
{
	if (vehicle->armed || command->wire.param1 != 1)
		return vehicle->traits->refusal;
	mavsim_reboot(vehicle);
	return MAV_RESULT_ACCEPTED;
}

static const struct mavsim_handler common_handlers[] = {
	{ MAV_CMD_COMPONENT_ARM_DISARM, ON_ALL, arm_or_disarm },
	{ MAV_CMD_RUN_PREARM_CHECKS, ON_ALL, run_checks },
	{ MAV_CMD_NAV_RETURN_TO_LAUNCH, ON_ALL, go_home },
	{ MAV_CMD_NAV_LAND, ON_COPTER | ON_PX4, land },
	{ MAV_CMD_SET_MESSAGE_INTERVAL, ON_ALL, set_interval },
	{ MAV_CMD_REQUEST_MESSAGE, ON_ALL, request_message },
	{ MAV_CMD_GET_HOME_POSITION, ON_ALL, request_message },
	{ MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES, ON_ALL, request_message },
	{ MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, ON_ALL, reboot },
	{ 0 },
};

static const struct mavsim_handler *find_handler(const struct mavsim_vehicle *vehicle, uint16_t id)
{
	const struct mavsim_handler *tables[] = { common_handlers, mavsim_ardupilot_handlers,
						  mavsim_px4_handlers };

	for (size_t i = 0; i < ARRAY_LEN(tables); i++)
		for (const struct mavsim_handler *row = tables[i]; row->command; row++)
			if (row->command == id && mavsim_is(vehicle, row->firmwares))
				return row;
	return NULL;
}

static int32_t degrees_e7(float degrees)
{
	return fabsf(degrees) <= 180 ? (int32_t)lround(degrees * 1e7) : INT32_MAX;
}

static struct mavsim_command from_long(const struct mav_command_long *given)
{
	return (struct mavsim_command){
		.wire = { given->param1, given->param2, given->param3, given->param4,
			  degrees_e7(given->param5), degrees_e7(given->param6), given->param7,
			  given->command, .frame = MAV_FRAME_GLOBAL_RELATIVE_ALT },
		.was_long = true,
	};
}

void mavsim_on_command(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	struct mavsim_command command =
		message->id == MAV_COMMAND_LONG
			? from_long(&message->command_long)
			: (struct mavsim_command){ message->command_int, false };
	const struct mavsim_handler *handler = find_handler(vehicle, command.wire.command);

	mavsim_acknowledge(vehicle, command.wire.command,
			   handler ? handler->run(vehicle, &command) : MAV_RESULT_UNSUPPORTED,
			   vehicle->station);
}
