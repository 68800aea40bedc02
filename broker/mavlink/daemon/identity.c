#include "broker/mavlink/daemon/identity.h"

#include "libcommon/base/backoff.h"
#include "libcommon/base/clock.h"

#include <sodium.h>
#include <string.h>

enum {
	ASK_PERIOD_MS = 400,
	LONGEST_PAUSE_MS = 3000,
	ASKS_BEFORE_PAUSES = 8,
	ANSWER_WAIT_MS = 2500
};

/* Companion computers, gimbals, cameras and the like often claim a generic autopilot. */
static bool is_accessory(uint8_t type)
{
	enum { ONBOARD_CONTROLLER = 18, GIMBAL = 26, ADSB = 27, CAMERA = 30, ODID = 34 };
	enum { BATTERY = 36, WINCH = 42 };

	return type == MAV_TYPE_GCS || type == ONBOARD_CONTROLLER || type == GIMBAL ||
	       type == ADSB || (type >= CAMERA && type <= ODID) ||
	       (type >= BATTERY && type <= WINCH);
}

bool mav_is_autopilot_heartbeat(const struct mav_frame *frame)
{
	struct mav_message message;

	if (frame->id != MAV_HEARTBEAT)
		return false;
	mav_unpack(frame, &message);
	return message.heartbeat.autopilot != MAV_AUTOPILOT_INVALID &&
	       !is_accessory(message.heartbeat.type);
}

bool mav_is_armed_heartbeat(const struct mav_frame *frame)
{
	struct mav_message message;

	if (!mav_is_autopilot_heartbeat(frame))
		return false;
	mav_unpack(frame, &message);
	return message.heartbeat.base_mode & MAV_MODE_FLAG_SAFETY_ARMED;
}

/* The system id is part of it, as simulators on one machine share the rest. "" if there is none. */
static void format_serial(const struct mav_autopilot_version *version, uint8_t sysid,
			  char serial[PIN_SIZE])
{
	char digits[2 * sizeof(version->uid2) + 1] = "";

	if (!sodium_is_zero(version->uid2, sizeof(version->uid2)))
		sodium_bin2hex(digits, sizeof(digits), version->uid2, sizeof(version->uid2));
	else if (version->uid)
		TEXT_SET(digits, "%016llx", (unsigned long long)version->uid);
	*serial = '\0';
	if (*digits)
		text_format(serial, PIN_SIZE, "%s%02x", digits, sysid);
}

void identity_simulated_serial(uint8_t sysid, char serial[PIN_SIZE])
{
	format_serial(&(struct mav_autopilot_version){ .uid = 0x4954414c44494e4f }, sysid, serial);
}

void identity_doubt(struct identity *identity, int64_t now_ms)
{
	if (identity->state != IDENTITY_STRANGER || !*connector_pin(identity->connector))
		identity->state = IDENTITY_UNCHECKED;
	identity->doubted_ms = identity->ask_due_ms = now_ms;
	identity->asks = 0;
}

static bool is_ours(const struct identity *identity, const char *serial, struct error *refusal)
{
	const char *pin = connector_pin(identity->connector);

	if (!*pin)
		return !*serial || connector_may_pin(identity->connector, serial, refusal);
	return strcmp(pin, serial) == 0 ||
	       FAIL(refusal,
		    "another vehicle answers as system %d; if it replaces the pinned one, use "
		    "fleetctl link up with --new-aircraft",
		    identity->sysid);
}

void identity_hear(struct identity *identity, const struct mav_autopilot_version *version)
{
	char serial[PIN_SIZE];
	struct error refusal;

	format_serial(version, identity->sysid, serial);
	if (identity->pins && !is_ours(identity, serial, &refusal)) {
		identity->state = IDENTITY_STRANGER;
		connector_refuse(identity->connector, refusal.text);
		return;
	}
	identity->state = IDENTITY_CONFIRMED;
	connector_accept(identity->connector, identity->pins ? serial : "");
}

int64_t identity_step(struct identity *identity, int64_t now_ms)
{
	static const struct mav_message request = {
		.id = MAV_COMMAND_LONG,
		.command_long = { .command = MAV_CMD_REQUEST_MESSAGE,
				  .param1 = MAV_AUTOPILOT_VERSION },
	};

	if (identity->state == IDENTITY_CONFIRMED)
		return NEVER;
	if (now_ms >= identity->ask_due_ms) {
		mav_send(identity->out, &request, MAV_PRIORITY_BACKGROUND);
		identity->ask_due_ms = now_ms + backoff_ms(ASK_PERIOD_MS, LONGEST_PAUSE_MS,
							   identity->asks++ / ASKS_BEFORE_PAUSES);
	}
	return identity->ask_due_ms;
}

bool identity_is_trusted(const struct identity *identity)
{
	if (identity->state == IDENTITY_UNCHECKED)
		return !identity->pins || !*connector_pin(identity->connector);
	return identity->state == IDENTITY_CONFIRMED;
}

bool identity_is_shown(const struct identity *identity, int64_t now_ms)
{
	return identity_is_trusted(identity) || (identity->state == IDENTITY_UNCHECKED &&
						 now_ms - identity->doubted_ms >= ANSWER_WAIT_MS);
}
