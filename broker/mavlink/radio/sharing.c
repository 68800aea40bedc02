#include "broker/mavlink/radio/sharing.h"

const char *const sharing_level_names[] = { "read", "write", "fly", NULL };

enum {
	MISSION_REQUEST_PARTIAL_LIST = 37,
	MISSION_WRITE_PARTIAL_LIST = 38,
	PREFLIGHT_CALIBRATION = 241,
	FTP_OPCODE_AT = 3,
	MUSTER_TURN_MS = 3000,
	STATION_TURN_MS = 8000, /* as long as ArduPilot waits */
};

struct effect_row {
	uint16_t number;
	enum sharing_effect effect;
};

static const struct effect_row message_effects[] = {
	{ MAV_HEARTBEAT, SHARING_KEPT_BACK },
	{ MAV_SYSTEM_TIME, SHARING_KEPT_BACK },
	{ MAV_REQUEST_DATA_STREAM, SHARING_KEPT_BACK },
	{ MAV_RADIO_STATUS, SHARING_KEPT_BACK },
	{ 166, SHARING_KEPT_BACK }, /* RADIO */
	{ MAV_PING, SHARING_READS },
	{ MAV_TIMESYNC, SHARING_READS },
	{ MAV_PARAM_REQUEST_READ, SHARING_READS },
	{ MAV_PARAM_REQUEST_LIST, SHARING_READS },
	{ MAV_MISSION_REQUEST_LIST, SHARING_READS },
	{ MISSION_REQUEST_PARTIAL_LIST, SHARING_READS },
	{ MAV_MISSION_REQUEST, SHARING_READS },
	{ MAV_MISSION_REQUEST_INT, SHARING_READS },
	{ MAV_MISSION_ACK, SHARING_READS },
	{ 122, SHARING_READS }, /* LOG_REQUEST_END */
	{ 135, SHARING_READS }, /* TERRAIN_CHECK */
	{ 161, SHARING_READS }, /* FENCE_FETCH_POINT */
	{ 176, SHARING_READS }, /* RALLY_FETCH_POINT */
	{ 183, SHARING_READS }, /* AUTOPILOT_VERSION_REQUEST */
	{ 320, SHARING_READS }, /* PARAM_EXT_REQUEST_READ */
	{ 321, SHARING_READS }, /* PARAM_EXT_REQUEST_LIST */
	{ 412, SHARING_READS }, /* REQUEST_EVENT */
	{ MAV_PARAM_SET, SHARING_CHANGES_SETUP },
	{ MAV_SETUP_SIGNING, SHARING_CHANGES_SETUP },
	{ MAV_COMMAND_ACK, SHARING_CHANGES_SETUP }, /* the next step of a calibration */
	/* ArduPilot does not arm while it hands out its logs. */
	{ 117, SHARING_CHANGES_SETUP }, /* LOG_REQUEST_LIST */
	{ 119, SHARING_CHANGES_SETUP }, /* LOG_REQUEST_DATA */
	{ 121, SHARING_CHANGES_SETUP }, /* LOG_ERASE */
	{ 160, SHARING_CHANGES_SETUP }, /* FENCE_POINT */
	{ 175, SHARING_CHANGES_SETUP }, /* RALLY_POINT */
	{ 323, SHARING_CHANGES_SETUP }, /* PARAM_EXT_SET */
	{ MAV_MISSION_COUNT, SHARING_CHANGES_MISSION },
	{ MAV_MISSION_CLEAR_ALL, SHARING_CHANGES_MISSION },
	{ MISSION_WRITE_PARTIAL_LIST, SHARING_CHANGES_MISSION },
	{ MAV_MISSION_SET_CURRENT, SHARING_CHANGES_MISSION },
	{ MAV_SET_MODE, SHARING_STEERS },
	{ 82, SHARING_STEERS }, /* SET_ATTITUDE_TARGET */
	{ MAV_SET_POSITION_TARGET_LOCAL_NED, SHARING_STEERS },
	{ MAV_SET_POSITION_TARGET_GLOBAL_INT, SHARING_STEERS },
};

static const struct effect_row command_effects[] = {
	{ MAV_CMD_SET_MESSAGE_INTERVAL, SHARING_KEPT_BACK },
	{ MAV_CMD_RUN_PREARM_CHECKS, SHARING_READS },
	{ MAV_CMD_GET_HOME_POSITION, SHARING_READS },
	{ MAV_CMD_GET_MESSAGE_INTERVAL, SHARING_READS },
	{ MAV_CMD_REQUEST_MESSAGE, SHARING_READS },
	{ MAV_CMD_REQUEST_PROTOCOL_VERSION, SHARING_READS },
	{ MAV_CMD_REQUEST_AUTOPILOT_CAPABILITIES, SHARING_READS },
	{ 521, SHARING_READS },	  /* REQUEST_CAMERA_INFORMATION */
	{ 42428, SHARING_READS }, /* DO_SEND_BANNER */
	{ MAV_CMD_DO_FENCE_ENABLE, SHARING_CHANGES_SETUP },
	{ PREFLIGHT_CALIBRATION, SHARING_CHANGES_SETUP },
	{ 245, SHARING_CHANGES_SETUP }, /* PREFLIGHT_STORAGE */
	{ MAV_CMD_PREFLIGHT_REBOOT_SHUTDOWN, SHARING_CHANGES_SETUP },
	{ 42006, SHARING_CHANGES_SETUP }, /* FIXED_MAG_CAL_YAW */
	{ 42424, SHARING_CHANGES_SETUP }, /* DO_START_MAG_CAL */
	{ 42425, SHARING_CHANGES_SETUP }, /* DO_ACCEPT_MAG_CAL */
	{ 42426, SHARING_CHANGES_SETUP }, /* DO_CANCEL_MAG_CAL */
	{ 42429, SHARING_CHANGES_SETUP }, /* ACCELCAL_VEHICLE_POS */
	{ MAV_CMD_DO_SET_MISSION_CURRENT, SHARING_CHANGES_MISSION },
	{ MAV_CMD_CONDITION_YAW, SHARING_STEERS },
	{ MAV_CMD_DO_SET_MODE, SHARING_STEERS },
	{ MAV_CMD_DO_CHANGE_SPEED, SHARING_STEERS },
	{ MAV_CMD_DO_SET_HOME, SHARING_STEERS },
	{ MAV_CMD_DO_FLIGHTTERMINATION, SHARING_STEERS },
	{ 186, SHARING_STEERS }, /* DO_CHANGE_ALTITUDE */
	{ MAV_CMD_DO_LAND_START, SHARING_STEERS },
	{ 191, SHARING_STEERS }, /* DO_GO_AROUND */
	{ MAV_CMD_DO_REPOSITION, SHARING_STEERS },
	{ MAV_CMD_DO_PAUSE_CONTINUE, SHARING_STEERS },
	{ MAV_CMD_MISSION_START, SHARING_STEERS },
	{ MAV_CMD_COMPONENT_ARM_DISARM, SHARING_STEERS },
	{ 43000, SHARING_STEERS }, /* GUIDED_CHANGE_SPEED */
	{ 43001, SHARING_STEERS }, /* GUIDED_CHANGE_ALTITUDE */
	{ 43002, SHARING_STEERS }, /* GUIDED_CHANGE_HEADING */
};

static enum sharing_effect look_up(const struct effect_row *rows, size_t count, uint32_t number)
{
	for (size_t i = 0; i < count; i++)
		if (rows[i].number == number)
			return rows[i].effect;
	return SHARING_OPERATES;
}

/* COMMAND_INT and COMMAND_LONG differ only in the types of the fifth and sixth parameters. */
static enum sharing_effect command_effect(const struct mav_command_long *command)
{
	if (command->command <= MAV_CMD_NAV_LAST)
		return SHARING_STEERS;
	/* The calibrations of motor interference and of ESCs turn the motors. */
	if (command->command == PREFLIGHT_CALIBRATION &&
	    (command->param7 != 0 || (command->param6 != 0 && command->param6 != 2)))
		return SHARING_OPERATES;
	return look_up(command_effects, ARRAY_LEN(command_effects), command->command);
}

/* ArduPilot keeps its mission as a file too. */
static enum sharing_effect file_effect(uint8_t opcode)
{
	enum { READ_FILE = 5, CHECKSUM = 14, BURST_READ = 15 };

	return opcode <= READ_FILE || opcode == CHECKSUM || opcode == BURST_READ
		       ? SHARING_READS
		       : SHARING_CHANGES_MISSION;
}

enum sharing_effect sharing_effect_of(const struct mav_message *message)
{
	switch (message->id) {
	case MAV_COMMAND_INT:
	case MAV_COMMAND_LONG:
		return command_effect(&message->command_long);
	case MAV_MISSION_ITEM:
	case MAV_MISSION_ITEM_INT: /* ArduPilot flies to one whose `current` is 2 or 3 */
		return message->mission_item.current > 1 ? SHARING_STEERS : SHARING_CHANGES_MISSION;
	case MAV_FILE_TRANSFER_PROTOCOL:
		return file_effect(message->file_transfer_protocol.payload[FTP_OPCODE_AT]);
	default:
		return look_up(message_effects, ARRAY_LEN(message_effects), message->id);
	}
}

bool sharing_allows(enum sharing_level level, enum sharing_effect effect, const struct link *link,
		    int64_t now_ms, struct error *reason)
{
	if (effect == SHARING_KEPT_BACK)
		return FAIL(reason, "it sets the stream rates itself");
	if (effect == SHARING_READS)
		return true;
	if (level == SHARING_READ)
		return FAIL(reason, "this connection is read-only");
	if (level == SHARING_WRITE && effect >= SHARING_OPERATES)
		return FAIL(reason, "this connection may not fly");
	if (!link)
		return effect == SHARING_OPERATES || FAIL(reason, "it names no one vehicle");
	if (level == SHARING_FLY)
		return true;
	if (link->status.armed != TRUTH_NO || !vehicle_is_online(&link->status, now_ms))
		return FAIL(reason, "the vehicle is armed or not heard");
	return !(link_has_task(link) || *link->job) || FAIL(reason, "the vehicle has a job");
}

bool sharing_takes_over(enum sharing_effect effect, const struct link *link)
{
	bool is_in_use = link_has_task(link) || *link->job;

	return (effect == SHARING_CHANGES_MISSION && is_in_use) ||
	       (effect == SHARING_STEERS && (is_in_use || link->status.armed == TRUTH_YES));
}

/* Which list a message of the mission protocol is about; that is its first extension. */
static uint8_t list_of(const struct mav_message *message)
{
	return message->payload[mav_type_of(message->id)->base_length];
}

bool sharing_refusal(const struct mav_message *request, struct mav_message *answer)
{
	if (request->id == MAV_COMMAND_LONG || request->id == MAV_COMMAND_INT) {
		*answer = (struct mav_message){ .id = MAV_COMMAND_ACK,
						.command_ack = {
							.command = request->command_long.command,
							.result = MAV_RESULT_DENIED } };
		return true;
	}
	if (!mission_turn_covers(request->id))
		return false;
	*answer = (struct mav_message){ .id = MAV_MISSION_ACK,
					.mission_ack = { .type = MAV_MISSION_DENIED,
							 .mission_type = list_of(request) } };
	return true;
}

bool mission_turn_covers(uint32_t id)
{
	return (id >= MISSION_REQUEST_PARTIAL_LIST && id <= MAV_MISSION_REQUEST) ||
	       (id >= MAV_MISSION_REQUEST_LIST && id <= MAV_MISSION_CLEAR_ALL) ||
	       id == MAV_MISSION_ACK || id == MAV_MISSION_REQUEST_INT || id == MAV_MISSION_ITEM_INT;
}

bool mission_turn_take(struct mission_turn *turn, struct mav_message *cancel, int64_t now_ms)
{
	bool interrupts =
		turn->station_is_busy && reported_within(turn->station_ms, now_ms, STATION_TURN_MS);

	*cancel = (struct mav_message){ .id = MAV_MISSION_ACK,
					.mission_ack = { .type = MAV_MISSION_OPERATION_CANCELLED,
							 .mission_type = turn->station_list } };
	turn->muster_ms = now_ms;
	turn->station_ms = 0;
	turn->station_is_busy = false;
	return interrupts;
}

bool mission_turn_admit(struct mission_turn *turn, const struct mav_frame *frame, int64_t now_ms)
{
	struct mav_message message;

	if (reported_within(turn->muster_ms, now_ms, MUSTER_TURN_MS))
		return false;
	mav_unpack(frame, &message);
	*turn = (struct mission_turn){
		.station_ms = now_ms,
		.station_is_busy = frame->id != MAV_MISSION_ACK,
		.station = { frame->sysid, frame->compid, (uint8_t)(frame->seq + 1), false },
		.station_list = list_of(&message),
	};
	return true;
}

bool mission_turn_is_stations(struct mission_turn *turn, uint32_t id, int64_t now_ms)
{
	if (id == MAV_MISSION_ACK)
		turn->station_is_busy = false;
	else if (reported_within(turn->muster_ms, now_ms, MUSTER_TURN_MS))
		turn->muster_ms = now_ms;
	return turn->station_ms != 0;
}
