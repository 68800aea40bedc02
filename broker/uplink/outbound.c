/* Messages out: to the cloud, and down to the modules. Nothing is kept for a line that is down. */
#include "broker/uplink/parts.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>

enum { FROM_THE_UNIT = 13, REPEAT_MS = 2000, REFUSALS_A_SECOND = 20 };

static struct de_envelope addressed(const struct unit *unit, const char *party, uint32_t type)
{
	struct de_envelope envelope = { .routing = *party ? DE_INDIVIDUAL : DE_GROUP,
					.type = type };

	TEXT_SET(envelope.target, "%s", party);
	TEXT_SET(envelope.sender, "%s", unit->identity.party_id);
	return envelope;
}

enum { UP = 1, DOWN = 2 };

static void post(struct unit *unit, unsigned ways, const struct de_envelope *envelope, json_t *body)
{
	bool telemetry = ways == (UP | DOWN) && envelope->type != DE_TYPE_UNIT_ID;
	size_t length;
	char *message = de_envelope_write_json(envelope, body, &length);

	if (ways & UP && unit->line.phase == UNIT_ONLINE)
		unit->actions->to_cloud(unit->context, message, length, false, telemetry);
	if (ways & DOWN)
		unit->actions->to_modules(unit->context, message, length);
	free(message);
}

void unit_send(struct unit *unit, const char *party, uint32_t type, json_t *body)
{
	const struct de_envelope envelope = addressed(unit, party, type);

	post(unit, UP, &envelope, body);
}

void unit_send_to_both(struct unit *unit, const char *party, uint32_t type, json_t *body)
{
	const struct de_envelope envelope = addressed(unit, party, type);

	post(unit, UP | DOWN, &envelope, body);
}

void unit_send_system(struct unit *unit, uint32_t type, json_t *body)
{
	post(unit, UP, &(struct de_envelope){ .routing = DE_SYSTEM, .type = type }, body);
}

void unit_send_to_modules(struct unit *unit, enum de_routing routing, uint32_t type, json_t *body)
{
	post(unit, DOWN, &(struct de_envelope){ .routing = routing, .type = type }, body);
}

void unit_notice(struct unit *unit, const char *party, int severity, const char *format, ...)
{
	char text[512];
	va_list args;

	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	unit_send(unit, party, DE_TYPE_NOTICE,
		  json_pack("{si si si so}", "EN", 0, "IT", FROM_THE_UNIT, "NT", severity, "DS",
			    json_foreign_text(text)));
}

void unit_refuse_party(struct unit *unit, const char *party, const char *what, const char *why)
{
	char line[sizeof(unit->last_refusal)];

	unit->refused++;
	TEXT_SET(line, "%s from %s: %s", what, *party ? party : "the plan", why);

	/* A joystick repeats itself many times a second. */
	bool repeats = unit_text_is(line, unit->last_refusal) &&
		       unit->now_ms - unit->refusal_ms < REPEAT_MS;

	if (repeats || unit->refusals_told++ >= REFUSALS_A_SECOND) {
		unit_count_refusal(unit);
		return;
	}
	TEXT_SET(unit->last_refusal, "%s", line);
	unit->refusal_ms = unit->now_ms;
	log_warning("refused %s", line);
	unit_record(unit, party, false, "refused %s", line);
	if (*party && !unit_text_is(party, UNIT_SERVER_PARTY))
		unit_notice(unit, party, UNIT_ERROR, "%s was not carried out: %s", what, why);
}

void unit_refuse(struct unit *unit, const struct unit_message *message, const char *what,
		 const char *why)
{
	unit_refuse_party(unit, message->envelope->sender, what, why);
}

void unit_take_up(struct unit *unit, const void *bytes, size_t length)
{
	struct de_envelope given;

	if (unit->line.phase != UNIT_ONLINE)
		return;
	if (de_envelope_parse(bytes, length, &given)) {
		unit->malformed++;
		return;
	}

	struct de_envelope envelope = { .routing = DE_SYSTEM, .type = given.type };

	if (given.routing != DE_SYSTEM)
		envelope =
			addressed(unit, given.routing == DE_GROUP ? "" : given.target, given.type);
	envelope.body = given.body;
	envelope.body_length = given.body_length;
	envelope.tail = given.tail;
	envelope.tail_length = given.tail_length;

	char *message = de_envelope_write(&envelope, &length);

	unit->actions->to_cloud(unit->context, message, length, envelope.tail, true);
	free(message);
}
