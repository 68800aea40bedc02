/* The unit's life, and what its modules tell it. */
#include "broker/uplink/parts.h"

#include <stdlib.h>

enum { ID_PERIOD_MS = 10000, MAX_SPECIAL_BYTES = 64 << 10 };

const char *const unit_power_names[] = { [UNIT_POWER_OFF] = "power-off", [UNIT_REBOOT] = "reboot" };

void unit_make_id(char out[DE_TEXT_SIZE])
{
	text_format(out, DE_TEXT_SIZE, "%u%06u", 100000 + arc4random_uniform(900000),
		    arc4random_uniform(1000000));
}

void unit_start(struct unit *unit, int64_t now_ms)
{
	unit->now_ms = now_ms;
	unit->id_ms = now_ms + ID_PERIOD_MS;
	unit->activity.waiting = must(json_array());
	unit->licences.verdicts = must(json_array());
	unit->licences.to_recheck = must(json_array());
	unit->vehicle.telemetry = telemetry_unknown();
	TEXT_SET(unit->next_party_id, "%s", unit->identity.party_id);
	unit_line_start(unit);
}

void unit_clear(struct unit *unit)
{
	json_t *const held[] = {
		unit->activity.waiting, unit->licences.verdicts, unit->licences.to_recheck,
		unit->licences.asked,	unit->modules,		 unit->flight,
		unit->location,		unit->shown_id,		 unit->plan
	};

	for (size_t i = 0; i < ARRAY_LEN(held); i++)
		json_decref(held[i]);
}

void unit_tick(struct unit *unit, int64_t now_ms)
{
	bool new_second = now_ms >= unit->second_ms;

	unit->now_ms = now_ms;
	unit_activity_tick(unit);
	unit_line_tick(unit);
	unit_licences_check(unit);
	unit_vehicle_tick(unit, new_second);
	if (new_second) {
		unit->second_ms = now_ms + 1000 - UNIT_TICK_MS / 2;
		unit->refusals_told = 0;
		unit_send_location(unit);
	}
	if (now_ms >= unit->id_ms) {
		unit->id_ms = now_ms + ID_PERIOD_MS;
		unit_send_id(unit, "");
		unit_send_home(unit, "");
	}
}

static void keep(json_t **slot, json_t *value)
{
	json_decref(*slot);
	*slot = json_incref(value);
}

static void load_tasks(struct unit *unit, uint32_t type)
{
	unit_send_system(unit, DE_TYPE_LOAD_TASKS,
			 json_pack("{so so sb si si ss ss ss}", "ai",
				   json_foreign_text(unit->identity.name), "gn",
				   json_foreign_text(unit->settings.group), "ip", true, "lts", 0,
				   "mt", (int)type, "ps", "_any_", "r", "_drone_", "s", ""));
}

static void act_on_special(struct unit *unit, uint32_t type, json_t *body)
{
	switch (type) {
	case DE_TYPE_UNIT_ID:
		keep(&unit->flight, body);
		unit_send_id(unit, "");
		break;
	case DE_TYPE_LOCATION:
		keep(&unit->location, body);
		break;
	case DE_TYPE_EVENT:
		unit_plan_fire(unit, json_get_text(body, "d"));
		break;
	case DE_TYPE_MISSION_ITEM:
		unit_plan_reach(unit, json_get_text(body, "s"));
		break;
	case DE_TYPE_MODULE_EXECUTE:
		if (json_get_integer(body, "C") == DE_TYPE_LOAD_TASKS) {
			load_tasks(unit, DE_TYPE_FENCE);
			load_tasks(unit, DE_TYPE_WAYPOINTS);
		}
		break;
	default:
		break;
	}
}

void unit_take_special(struct unit *unit, const void *bytes, size_t length, int64_t now_ms)
{
	struct de_envelope envelope;
	bool readable = length <= MAX_SPECIAL_BYTES && !de_envelope_parse(bytes, length, &envelope);
	json_t *body = readable ? de_envelope_body(&envelope) : NULL;

	unit->now_ms = now_ms;
	if (json_is_object(body))
		act_on_special(unit, envelope.type, body);
	else
		unit->malformed++;
	json_decref(body);
}

void unit_take_modules(struct unit *unit, json_t *modules, int64_t now_ms)
{
	unit->now_ms = now_ms;
	keep(&unit->modules, modules);
	unit_licences_check(unit);
	unit_send_id_if_changed(unit);
}
