/* A DroneEngage plan: commands for modules, which wait for an event or a mission item. */
#include "broker/uplink/parts.h"
#include "libcommon/daemon/log.h"

enum { MAX_COMMANDS = 1000 };

static json_t *steps_of(const json_t *plan)
{
	return json_object_get(json_object_get(plan, "de_mission"), "modules");
}

static bool is_command(const json_t *command)
{
	const json_t *type = json_object_get(command, "mt");

	return json_is_integer(type) && json_integer_value(type) >= 0 &&
	       json_integer_value(type) <= UINT32_MAX;
}

bool unit_plan_check(const json_t *plan, struct error *error)
{
	const json_t *steps = steps_of(plan);
	size_t count = json_array_size(steps);

	if (!strstr(json_get_text(plan, "fileType"), "de_plan"))
		return FAIL(error, "its fileType is not de_plan");
	if (steps && !json_is_array(steps))
		return FAIL(error, "its de_mission.modules is not a list");
	for (size_t i = 0; i < json_array_size(steps); i++) {
		const json_t *commands = json_object_get(json_array_get(steps, i), "c");

		count += json_array_size(commands);
		for (size_t k = 0; k < json_array_size(commands); k++)
			if (!is_command(json_array_get(commands, k)))
				return FAIL(error, "command %zu of step %zu has no type in mt",
					    k + 1, i + 1);
	}
	return count <= MAX_COMMANDS ||
	       FAIL(error, "it has over %d steps and commands", MAX_COMMANDS);
}

bool unit_load_plan(struct unit *unit, json_t *plan, struct error *error)
{
	if (plan && !unit_plan_check(plan, error)) {
		json_decref(plan);
		return false;
	}
	json_decref(unit->plan);
	unit->plan = plan;
	*unit->mission_item = '\0';
	return true;
}

/* Each event fires at most once in a run, so that events which fire one another come to an end. */
struct events {
	const char *names[MAX_COMMANDS + 1];
	size_t count;
};

static void add_event(struct events *events, const char *name)
{
	for (size_t i = 0; i < events->count; i++)
		if (unit_text_is(events->names[i], name))
			return;
	if (*name && events->count < ARRAY_LEN(events->names))
		events->names[events->count++] = name;
}

/* Only the type and the body are taken, so a plan can claim no sender and no permissions. */
static void run_command(struct unit *unit, const json_t *command, struct events *events)
{
	const struct de_envelope envelope = { .type = json_get_integer(command, "mt") };
	json_t *body = json_object_get(command, "ms");

	if (envelope.type == DE_TYPE_EVENT)
		add_event(events, json_get_text(body, "d"));
	else
		unit_act(unit, &(struct unit_message){ .envelope = &envelope, .body = body });
	unit_send_to_modules(unit, DE_INTERMODULE, envelope.type, json_incref(body));
}

static void run_steps(struct unit *unit, const char *key, const char *trigger,
		      struct events *events)
{
	const json_t *steps = steps_of(unit->plan);

	for (size_t i = 0; i < json_array_size(steps); i++) {
		const json_t *step = json_array_get(steps, i);
		const json_t *commands = json_object_get(step, "c");

		if (!unit_text_is(json_get_text(step, key), trigger))
			continue;
		log_debug("step %zu of the plan is due", i + 1);
		for (size_t k = 0; k < json_array_size(commands); k++)
			run_command(unit, json_array_get(commands, k), events);
	}
}

static void run_events(struct unit *unit, struct events *events)
{
	for (size_t i = 0; i < events->count; i++)
		run_steps(unit, "ew", events->names[i], events);
}

void unit_plan_fire(struct unit *unit, const char *event)
{
	struct events events = { 0 };

	add_event(&events, event);
	run_events(unit, &events);
}

/* A flight module reports the item in hand again and again. */
void unit_plan_reach(struct unit *unit, const char *item)
{
	struct events events = { 0 };

	if (!*item || unit_text_is(item, unit->mission_item))
		return;
	TEXT_SET(unit->mission_item, "%s", item);
	run_steps(unit, "ls", item, &events);
	run_events(unit, &events);
}
