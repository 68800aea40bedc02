/* What comes from the cloud: the unit acts on some of it, and the modules get all of it. */
#include "broker/uplink/parts.h"
#include "libcommon/daemon/log.h"

enum { ASK_AGAIN_MS = 5000, MAX_SWITCH_S = 365 * 24 * 3600 };

/* `C` of a remote execute, beside the types that it can ask for. */
enum { EXECUTE_STREAM_VIDEO = 110, EXECUTE_ERASE_PLAN = 502 };

/* `a` of a configuration action. */
enum { CONFIG_RESTART = 0, CONFIG_FETCH_FORM = 2, CONFIG_POWER_OFF = 4, CONFIG_REBOOT = 5 };

static void on_plan(struct unit *unit, const struct unit_message *message)
{
	unit_replace_plan(unit, message, json_object_get(message->body, "j") ?: json_null());
}

static void on_remote_execute(struct unit *unit, const struct unit_message *message)
{
	const char *sender = message->envelope->sender;
	int64_t wish = json_get_integer(message->body, "C");

	if (wish == DE_TYPE_UNIT_ID)
		unit_send_id(unit, sender);
	else if (wish == DE_TYPE_CAMERA_LIST ||
		 (wish == EXECUTE_STREAM_VIDEO && json_get_bool(message->body, "Act")))
		unit_send_cameras(unit, sender);
	else if (wish == DE_TYPE_HOME)
		unit_send_home(unit, sender);
	else if (wish == EXECUTE_ERASE_PLAN)
		unit_replace_plan(unit, message, NULL);
}

static bool is_under_way(const struct unit *unit)
{
	const struct vehicle_status *status = &unit->vehicle.status;

	if (!unit->vehicle.known)
		return json_get_integer(unit->flight, "AR") & ARMED;
	return (status->task.phase != PHASE_NONE && status->task.phase != PHASE_ENDED) ||
	       (status->kind != KIND_ROVER && status->armed == TRUTH_YES);
}

static bool may_power(const struct unit *unit, const struct unit_message *message,
		      enum unit_power kind, struct error *error)
{
	if (!unit->settings.power_programs[kind])
		return FAIL(error, "it is not enabled on this unit");
	return unit_station_may(unit, message, MAY_DO_ALL, false, error) &&
	       (!is_under_way(unit) || FAIL(error, "the vehicle is armed or has a task"));
}

static void take_power_action(struct unit *unit, const struct unit_message *message,
			      enum unit_power kind)
{
	const char *what = unit_power_names[kind], *party = message->envelope->sender;
	struct error error;

	if (may_power(unit, message, kind, &error) &&
	    unit->actions->power(unit->context, kind, party, &error))
		unit_record(unit, party, true, "%s: its program is running", what);
	else
		unit_refuse(unit, message, what, error.text);
}

static void on_config_action(struct unit *unit, const struct unit_message *message)
{
	const json_t *action = json_object_get(message->body, "a");
	struct error error;

	/* With a key in `b`, it is for that module. */
	if (!json_is_integer(action) || json_is_string(json_object_get(message->body, "b")))
		return;
	switch (json_integer_value(action)) {
	case CONFIG_FETCH_FORM:
		unit_send(unit, message->envelope->sender, DE_TYPE_CONFIG_STATUS,
			  json_pack("{si s{} ss sb}", "a", 0, "b", "k", "", "R", true));
		break;
	case CONFIG_POWER_OFF:
		take_power_action(unit, message, UNIT_POWER_OFF);
		break;
	case CONFIG_REBOOT:
		take_power_action(unit, message, UNIT_REBOOT);
		break;
	case CONFIG_RESTART:
		if (unit_station_may(unit, message, MAY_DO_ALL, false, &error)) {
			log_info("%s has restarted the uplink", message->envelope->sender);
			unit_record(unit, message->envelope->sender, true, "restarted the uplink");
			unit_line_restart(unit);
		} else {
			unit_refuse(unit, message, "the restart", error.text);
		}
		break;
	default:
		unit_refuse(unit, message, "the change of settings",
			    "they are set on the unit itself");
	}
}

static void on_line_set(struct unit *unit, const struct unit_message *message)
{
	const json_t *on = json_object_get(message->body, "ws");
	int64_t seconds = json_get_integer(message->body, "wsd");
	bool by_plan = !*message->envelope->sender;
	struct error error;

	if (!json_is_boolean(on))
		return;
	if (!by_plan && !unit_sender_may(message, MAY_DO_ALL, &error)) {
		unit_refuse(unit, message, "the switch of the uplink", error.text);
	} else if (seconds < 0 || seconds > MAX_SWITCH_S) {
		unit_refuse(unit, message, "the switch of the uplink",
			    "the time is not 0 to a year");
	} else {
		unit_record(unit, message->envelope->sender, true, "switched the uplink %s",
			    json_is_true(on) ? "on" : "off");
		unit_line_switch(unit, json_is_true(on), seconds * 1000);
	}
}

static void on_event(struct unit *unit, const struct unit_message *message)
{
	unit_plan_fire(unit, json_get_text(message->body, "d"));
}

static const struct handler {
	uint32_t type;
	void (*act)(struct unit *unit, const struct unit_message *message);
} handlers[] = {
	{ DE_TYPE_REMOTE_EXECUTE, on_remote_execute },
	{ DE_TYPE_RENAME, unit_rename },
	{ DE_TYPE_CONFIG_ACTION, on_config_action },
	{ DE_TYPE_LINE_SET, on_line_set },
	{ DE_TYPE_PLAN, on_plan },
	{ DE_TYPE_EVENT, on_event },
	{ DE_TYPE_FLIGHT_MODE, unit_take_order },
	{ DE_TYPE_ARM, unit_take_order },
	{ DE_TYPE_ALTITUDE, unit_take_order },
	{ DE_TYPE_LAND, unit_take_order },
	{ DE_TYPE_GO_TO, unit_take_order },
	/* These are only ever refused, so that nobody takes silence for obedience. */
	{ DE_TYPE_CIRCLE, unit_take_order },
	{ DE_TYPE_YAW, unit_take_order },
	{ DE_TYPE_SPEED, unit_take_order },
	{ DE_TYPE_FENCE, unit_take_order },
	{ DE_TYPE_WAYPOINTS, unit_take_order },
	{ DE_TYPE_SET_HOME, unit_take_order },
	{ DE_TYPE_STICKS, unit_take_order },
	{ DE_TYPE_SERVO, unit_take_order },
};

static const struct handler *handler_of(uint32_t type)
{
	for (size_t i = 0; i < ARRAY_LEN(handlers); i++)
		if (handlers[i].type == type)
			return &handlers[i];
	return NULL;
}

void unit_act(struct unit *unit, const struct unit_message *message)
{
	const struct handler *handler = handler_of(message->envelope->type);

	if (handler)
		handler->act(unit, message);
}

/* When the table is full, the party that has been silent longest is replaced. */
static struct unit_party *party_named(struct unit *unit, const char *id)
{
	struct unit_party *oldest = unit->parties;

	for (struct unit_party *party = oldest; party < unit->parties + UNIT_MAX_PARTIES; party++) {
		if (unit_text_is(party->id, id))
			return party;
		if (party->heard_ms < oldest->heard_ms)
			oldest = party;
	}
	*oldest = (struct unit_party){ 0 };
	TEXT_SET(oldest->id, "%s", id);
	return oldest;
}

static const struct unit_party *meet(struct unit *unit, const struct de_envelope *envelope,
				     const json_t *body)
{
	if (unit_text_is(envelope->sender, UNIT_SERVER_PARTY))
		return NULL;

	struct unit_party *party = party_named(unit, envelope->sender);
	bool is_self = unit_text_is(party->id, unit->identity.party_id);
	/* A request for our ID is not answered with a request for the sender's, or two units would
	 * ask each other for ever. */
	bool asks_who = envelope->type == DE_TYPE_REMOTE_EXECUTE &&
			json_get_integer(body, "C") == DE_TYPE_UNIT_ID;

	party->heard_ms = unit->now_ms;
	if (envelope->type == DE_TYPE_UNIT_ID || is_self) {
		party->introduced = true;
		party->ground_station = !is_self && json_get_bool(body, "GS");
	} else if (!party->introduced && !asks_who &&
		   (!party->asked_ms || unit->now_ms - party->asked_ms >= ASK_AGAIN_MS)) {
		party->asked_ms = unit->now_ms;
		unit_ask_for_id(unit, party->id);
	}
	return party;
}

static void take_message(struct unit *unit, const struct de_envelope *envelope)
{
	bool wanted = envelope->type == DE_TYPE_UNIT_ID || handler_of(envelope->type);
	bool fits = envelope->body_length <= UNIT_MAX_PLAN_BYTES;
	json_t *body = wanted && fits ? de_envelope_body(envelope) : NULL;
	const struct unit_message message = { envelope, body, meet(unit, envelope, body) };

	if (body)
		unit_act(unit, &message);
	else if (wanted)
		unit_refuse(unit, &message, "the request",
			    fits ? "its body cannot be read" : "it is over 1 MiB");
	json_decref(body);
}

void unit_take_cloud(struct unit *unit, const void *bytes, size_t length, int64_t now_ms)
{
	struct de_envelope envelope;
	bool readable = !de_envelope_parse(bytes, length, &envelope);

	unit->now_ms = unit->line.heard_ms = now_ms;
	unit->received++;
	if (readable && envelope.routing == DE_SYSTEM) {
		unit_line_take_system(unit, &envelope);
	} else if (readable && *envelope.sender && unit->line.phase == UNIT_ONLINE &&
		   (envelope.routing == DE_GROUP || envelope.routing == DE_INDIVIDUAL)) {
		/* Modules trust `uv` messages as coming from the vehicle itself, so none is passed
		 * on from the cloud.
		 */
		take_message(unit, &envelope);
		unit->actions->to_modules(unit->context, bytes, length);
	} else {
		unit->malformed++;
	}
}
