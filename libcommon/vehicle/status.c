#include "libcommon/vehicle/status.h"

#include "libcommon/vehicle/telemetry.h"

#include <string.h>

const char *const vehicle_kind_names[] = { "unknown", "multirotor", "plane", "rover", NULL };
const char *const vehicle_mode_names[] = {
	"unknown", "manual", "takeoff", "hold", "orbit", "mission", "return", "land", NULL,
};
const char *const task_phase_names[] = {
	"none", "preparing", "waiting", "running", "paused", "ended", NULL,
};
const char *const task_outcome_names[] = {
	"none", "done", "pilot", "failsafe", "cancelled", "failed", NULL,
};

#define COPY_TEXT(array, json, key) TEXT_SET(array, "%s", json_get_text(json, key))

bool vehicle_is_online(const struct vehicle_status *status, int64_t now_ms)
{
	return reported_within(status->at_ms, now_ms, VEHICLE_OFFLINE_MS);
}

enum truth truth_of(bool known_value)
{
	return known_value ? TRUTH_YES : TRUTH_NO;
}

json_t *truth_to_json(enum truth truth)
{
	return truth == TRUTH_UNKNOWN ? json_null() : json_boolean(truth == TRUTH_YES);
}

static enum truth get_truth(const json_t *json, const char *key)
{
	const json_t *value = json_object_get(json, key);

	return json_is_boolean(value) ? truth_of(json_is_true(value)) : TRUTH_UNKNOWN;
}

/* A word from a newer link reads as the first name, which claims nothing. */
static int get_choice(const json_t *json, const char *key, const char *const *names)
{
	int index = text_index(names, json_get_text(json, key));

	return index < 0 ? 0 : index;
}

json_t *task_to_json(const struct task *task)
{
	if (task->phase == PHASE_NONE)
		return json_null();
	return json_pack("{sI ss ss ss* ss ss si si sb so}", "id", (json_int_t)task->id, "job",
			 task->job, "command", command_names[task->kind], "mode",
			 *task->mode ? task->mode : NULL, "phase", task_phase_names[task->phase],
			 "outcome", task_outcome_names[task->outcome], "item", task->item, "items",
			 task->items, "interrupted", task->interrupted, "text",
			 json_foreign_text(task->text));
}

static void task_from_json(const json_t *json, struct task *task)
{
	task->id = json_get_integer(json, "id");
	task->kind = get_choice(json, "command", command_names);
	task->phase = get_choice(json, "phase", task_phase_names);
	task->outcome = get_choice(json, "outcome", task_outcome_names);
	task->item = (int)json_get_integer(json, "item");
	task->items = (int)json_get_integer(json, "items");
	task->interrupted = json_get_bool(json, "interrupted");
	COPY_TEXT(task->job, json, "job");
	COPY_TEXT(task->mode, json, "mode");
	COPY_TEXT(task->text, json, "text");
}

static json_t *commands_to_json(const struct vehicle_status *status)
{
	json_t *commands = json_object();

	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++)
		json_object_set_new(commands, command_names[kind],
				    *status->refusals[kind]
					    ? json_foreign_text(status->refusals[kind])
					    : json_true());
	return commands;
}

static void commands_from_json(const json_t *commands, struct vehicle_status *status)
{
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		const char *reason = json_get_text(commands, command_names[kind]);

		if (!json_get_bool(commands, command_names[kind]))
			TEXT_SET(status->refusals[kind], "%s",
				 *reason ? reason : "its link does not offer that");
	}
}

static json_t *modes_to_json(const struct vehicle_status *status)
{
	json_t *modes = json_array();

	for (size_t i = 0; i < status->mode_count; i++) {
		const struct onboard_mode *mode = &status->modes[i];

		json_array_append_new(modes,
				      json_pack("{so so sb}", "name", json_foreign_text(mode->name),
						"version", json_foreign_text(mode->version),
						"alive", mode->alive));
	}
	return modes;
}

static void modes_from_json(const json_t *modes, struct vehicle_status *status)
{
	for (size_t i = 0; i < json_array_size(modes) && i < VEHICLE_MAX_MODES; i++) {
		const json_t *json = json_array_get(modes, i);
		struct onboard_mode *mode = &status->modes[status->mode_count++];

		COPY_TEXT(mode->name, json, "name");
		COPY_TEXT(mode->version, json, "version");
		mode->alive = json_get_bool(json, "alive");
	}
}

json_t *vehicle_status_to_json(const struct vehicle_status *status, int64_t stamp_ms)
{
	json_t *json = json_object();

	json_object_set_new(json, "age_ms", age_to_json(status->at_ms, stamp_ms));
	json_object_set_new(json, "boot", json_string(status->boot));
	json_object_set_new(json, "authority", json_string(status->authority));
	json_object_set_new(json, "kind", json_string(vehicle_kind_names[status->kind]));
	json_object_set_new(json, "model", json_foreign_text(status->model));
	json_object_set_new(json, "hovers", json_boolean(status->hovers));
	json_object_set_new(json, "takes_heading", json_boolean(status->takes_heading));
	json_object_set_new(json, "armed", truth_to_json(status->armed));
	json_object_set_new(json, "landed", truth_to_json(status->landed));
	json_object_set_new(json, "can_arm", truth_to_json(status->can_arm));
	json_object_set_new(json, "mode", json_string(vehicle_mode_names[status->mode]));
	json_object_set_new(json, "mode_name", json_foreign_text(status->mode_name));
	json_object_set_new(json, "failsafe", json_string(status->failsafe));
	json_object_set_new(json, "failsafes", json_integer(status->failsafes));
	json_object_set_new(json, "takeovers", json_integer(status->takeovers));
	if (*status->takeover)
		json_object_set_new(json, "takeover", json_foreign_text(status->takeover));
	json_object_set_new(json, "warnings", json_string(status->warnings));
	json_object_set_new(json, "task", task_to_json(&status->task));
	if (status->last_patrol.phase != PHASE_NONE && status->task.kind != COMMAND_PATROL)
		json_object_set_new(json, "last_patrol", task_to_json(&status->last_patrol));
	json_object_set_new(json, "early_ends", json_integer(status->early_ends));
	if (status->early_ends)
		json_object_set_new(json, "early_end", task_to_json(&status->early_end));
	json_object_set_new(json, "commands", commands_to_json(status));
	json_object_set_new(json, "modes", modes_to_json(status));
	return json;
}

void vehicle_status_from_json(const json_t *json, int64_t stamp_ms, struct vehicle_status *out)
{
	memset(out, 0, sizeof(*out));
	out->at_ms = age_from_json(json_object_get(json, "age_ms"), stamp_ms);
	out->kind = get_choice(json, "kind", vehicle_kind_names);
	out->mode = get_choice(json, "mode", vehicle_mode_names);
	out->hovers = json_get_bool(json, "hovers");
	out->takes_heading = json_get_bool(json, "takes_heading");
	out->armed = get_truth(json, "armed");
	out->landed = get_truth(json, "landed");
	out->can_arm = get_truth(json, "can_arm");
	out->failsafes = json_get_integer(json, "failsafes");
	out->takeovers = json_get_integer(json, "takeovers");
	COPY_TEXT(out->boot, json, "boot");
	COPY_TEXT(out->authority, json, "authority");
	COPY_TEXT(out->model, json, "model");
	COPY_TEXT(out->mode_name, json, "mode_name");
	COPY_TEXT(out->takeover, json, "takeover");
	COPY_TEXT(out->failsafe, json, "failsafe");
	COPY_TEXT(out->warnings, json, "warnings");
	task_from_json(json_object_get(json, "task"), &out->task);
	task_from_json(json_object_get(json, "last_patrol"), &out->last_patrol);
	out->early_ends = json_get_integer(json, "early_ends");
	task_from_json(json_object_get(json, "early_end"), &out->early_end);
	commands_from_json(json_object_get(json, "commands"), out);
	modes_from_json(json_object_get(json, "modes"), out);
}
