/* A new plan or name from the cloud, which takes effect once it is stored. */
#include "broker/uplink/parts.h"
#include "libcommon/daemon/log.h"

#define PLAN_CHANGE "the change of plan"
#define RENAMING "the renaming"

void unit_replace_plan(struct unit *unit, const struct unit_message *message, json_t *plan)
{
	struct unit_change change = { .plan = plan };
	struct error error;

	TEXT_SET(change.party, "%s", message->envelope->sender);
	if (!unit_sender_may(message, MAY_PLAN, &error) ||
	    (plan && !unit_plan_check(plan, &error)) ||
	    !unit->actions->store(unit->context, &change, &error))
		unit_refuse(unit, message, PLAN_CHANGE, error.text);
}

static bool read_identity(const struct unit *unit, const json_t *body, struct unit_identity *out,
			  struct error *error)
{
	const char *name = json_get_text(body, "UN");
	const char *description = json_string_value(json_object_get(body, "DS"));

	if (!*name || !description || strlen(name) >= UNIT_NAME_SIZE ||
	    strlen(description) >= UNIT_NAME_SIZE)
		return FAIL(error, "it needs a name and a description, of up to %d bytes each",
			    UNIT_NAME_SIZE - 1);
	if (unit->renaming)
		return FAIL(error, "the last one is still being stored");
	TEXT_SET(out->name, "%s", name);
	TEXT_SET(out->description, "%s", description);
	TEXT_SET(out->party_id, "%s", unit->next_party_id);
	if (json_get_bool(body, "PR"))
		unit_make_id(out->party_id);
	return true;
}

void unit_rename(struct unit *unit, const struct unit_message *message)
{
	struct unit_change change = { .renames = true };
	struct error error;

	TEXT_SET(change.party, "%s", message->envelope->sender);
	if (unit_sender_may(message, MAY_DO_ALL, &error) &&
	    read_identity(unit, message->body, &change.identity, &error) &&
	    unit->actions->store(unit->context, &change, &error))
		unit->renaming = true;
	else
		unit_refuse(unit, message, RENAMING, error.text);
}

static void adopt_plan(struct unit *unit, const char *party, json_t *plan)
{
	const char *done = plan ? "replaced" : "erased";
	struct error checked_before;

	unit_load_plan(unit, json_incref(plan), &checked_before);
	log_info("%s has %s the plan", party, done);
	unit_record(unit, party, true, "%s the plan", done);
	if (plan && unit->vehicle.known)
		unit_notice(unit, party, UNIT_WARNING,
			    "the plan's commands for modules are stored; its waypoints were not "
			    "sent to %s",
			    unit->settings.vehicle);
}

static void adopt_identity(struct unit *unit, const char *party, const struct unit_identity *stored)
{
	TEXT_SET(unit->next_party_id, "%s", stored->party_id);
	TEXT_SET(unit->identity.name, "%s", stored->name);
	TEXT_SET(unit->identity.description, "%s", stored->description);
	log_info("%s has named the unit %s", party, stored->name);
	unit_record(unit, party, true, "named the unit %s", stored->name);
	unit_send_id(unit, party);
}

void unit_take_stored(struct unit *unit, const struct unit_change *change,
		      const struct error *error)
{
	if (change->renames)
		unit->renaming = false;
	if (error)
		unit_refuse_party(unit, change->party, change->renames ? RENAMING : PLAN_CHANGE,
				  error->text);
	else if (change->renames)
		adopt_identity(unit, change->party, &change->identity);
	else
		adopt_plan(unit, change->party, change->plan);
}
