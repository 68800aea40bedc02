/* A ground station's commands for Muster's own vehicle, and what it is told of them. */
#include "broker/uplink/modes.h"
#include "broker/uplink/parts.h"
#include "libcommon/base/params.h"
#include "libcommon/daemon/log.h"
#include "libcommon/jobs/protocol.h"

#include <math.h>

enum { TAKEOFF_HEIGHT_M = 10 };

/* The web client sends some numbers as the user typed them. */
static double number_in(const json_t *body, const char *key)
{
	double value;

	return params_number(json_object_get(body, key), &value) ? value : NAN;
}

static bool read_mode(const json_t *body, struct command *out, struct error *error)
{
	static const struct {
		int mode;
		enum command_kind kind;
	} modes[] = {
		{ FLIGHT_RETURN, COMMAND_RETURN_HOME },
		{ FLIGHT_SMART_RETURN, COMMAND_RETURN_HOME },
		{ FLIGHT_LAND, COMMAND_LAND },
		{ FLIGHT_GUIDED, COMMAND_HOLD },
		{ FLIGHT_LOITER, COMMAND_HOLD },
		{ FLIGHT_POSITION_HOLD, COMMAND_HOLD },
		{ FLIGHT_BRAKE, COMMAND_HOLD },
		{ FLIGHT_ROVER_HOLD, COMMAND_HOLD },
		{ FLIGHT_AUTO, COMMAND_RESUME },
		{ FLIGHT_TAKEOFF, COMMAND_TAKEOFF },
	};

	for (size_t i = 0; i < ARRAY_LEN(modes); i++) {
		if (number_in(body, "F") != modes[i].mode)
			continue;
		*out = command_of(modes[i].kind);
		out->height = out->kind == COMMAND_TAKEOFF ? TAKEOFF_HEIGHT_M : NAN;
		return true;
	}
	return FAIL(error, "Muster selects only hold, auto, take-off, land and return home");
}

static bool set_height(double height, struct command *out, struct error *error)
{
	if (!(height >= ORDER_MIN_HEIGHT_M))
		return FAIL(error, "the height must be at least %d m above home",
			    ORDER_MIN_HEIGHT_M);
	out->height = height;
	return true;
}

static bool read_altitude(const struct unit *unit, const json_t *body, struct command *out,
			  struct error *error)
{
	const struct unit_vehicle *vehicle = &unit->vehicle;
	bool landed = vehicle->status.landed == TRUTH_YES;

	*out = command_of(landed ? COMMAND_TAKEOFF : COMMAND_GOTO);
	if (vehicle->status.kind == KIND_ROVER)
		return FAIL(error, "a rover has no height");
	if (!landed &&
	    !reported_within(vehicle->telemetry.position.at_ms, unit->now_ms, AGE_FRESH_MS))
		return FAIL(error, "the vehicle's position is not known");
	if (!landed)
		out->target = vehicle->telemetry.position.point;
	return set_height(number_in(body, "a"), out, error);
}

static bool read_go_to(const struct unit *unit, const json_t *body, struct command *out,
		       struct error *error)
{
	const struct telemetry *now = &unit->vehicle.telemetry;
	struct geo_point origin =
		geo_is_valid(now->home.point) ? now->home.point : now->position.point;
	const json_t *height = json_object_get(body, "l");

	*out = command_of(COMMAND_GOTO);
	out->target = (struct geo_point){ number_in(body, "a"), number_in(body, "g") };
	if (!geo_is_valid(out->target))
		return FAIL(error, "it has no latitude and longitude");
	if (!geo_is_valid(origin))
		return FAIL(error, "the vehicle's position is not known");

	struct geo_offset offset = geo_offset_from(origin, out->target);

	if (fmax(fabs(offset.north), fabs(offset.east)) > ORDER_RANGE_M)
		return FAIL(error, "that is more than %.0f m from home", ORDER_RANGE_M);
	/* The web client sends 0 for a height that it does not know. */
	if (unit->vehicle.status.kind == KIND_ROVER || !height || number_in(body, "l") == 0)
		return true;
	return set_height(number_in(body, "l"), out, error);
}

static bool read_order(const struct unit *unit, const struct unit_message *message,
		       struct command *out, struct error *error)
{
	const json_t *body = message->body;

	switch (message->envelope->type) {
	case DE_TYPE_FLIGHT_MODE:
		return read_mode(body, out, error);
	case DE_TYPE_LAND:
		*out = command_of(COMMAND_LAND);
		return true;
	case DE_TYPE_ARM:
		*out = command_of(json_get_bool(body, "A") ? COMMAND_ARM : COMMAND_DISARM);
		return json_is_boolean(json_object_get(body, "A")) ||
		       FAIL(error, "it says neither arm nor disarm");
	case DE_TYPE_ALTITUDE:
		return read_altitude(unit, body, out, error);
	case DE_TYPE_GO_TO:
		return read_go_to(unit, body, out, error);
	default:
		return FAIL(error, "Muster does not take that from the cloud");
	}
}

void unit_take_order(struct unit *unit, const struct unit_message *message)
{
	struct command command;
	struct error error;
	char what[32];

	/* Without a vehicle of Muster's, it is a flight module's business. */
	if (!unit->vehicle.known)
		return;

	bool readable = read_order(unit, message, &command, &error);

	if (readable)
		TEXT_SET(what, "%s", command_names[command.kind]);
	else
		TEXT_SET(what, "command %u", message->envelope->type);
	if (!unit->settings.operator_name) {
		unit_refuse(unit, message, what, "commands from the cloud are off");
	} else if (!readable || !unit_station_may(unit, message, MAY_COMMAND,
						  command_is_safety(command.kind), &error)) {
		unit_refuse(unit, message, what, error.text);
	} else {
		unit->actions->command(unit->context, &command, message->envelope->sender);
		log_info("%s from %s goes to the arbiter", what, message->envelope->sender);
	}
}

void unit_take_verdict(struct unit *unit, enum command_kind kind, const char *party,
		       const struct bus_reply *reply)
{
	const char *name = command_names[kind];
	const char *text = reply->json ? json_get_text(reply->json, "message")
				       : bus_outcome_text(reply->outcome);
	bool unanswered = !reply->json || unit_text_is(json_get_text(reply->json, "refusal"),
						       refusal_names[REFUSAL_UNAVAILABLE]);
	bool doubtful = unanswered && !bus_outcome_not_delivered(reply->outcome);
	bool ok = json_get_bool(reply->json, "ok");
	const char *verdict = ok ? "" : doubtful ? " is not confirmed" : " was not carried out";

	/* The arbiter's own words: a take-off that it accepts may still wait for the pilot. */
	log_info("%s from %s%s: %s", name, party, verdict, text);
	if (!reply->json)
		unit_record(unit, party, false, "%s from %s%s: %s", name, party, verdict, text);
	unit_notice(unit, party, ok ? UNIT_INFO : UNIT_ERROR, "%s%s: %s", name, verdict, text);
}
