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
const char *const landing_verdict_names[] = {
	"none", "landed_at_home", "landed", "fell", "unknown", NULL,
};
const char *const link_feature_names[] = { "missions", "doctor",     "rovecomm",
					   "drive",    "parameters", NULL };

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

static void write_truth(struct json_writer *out, const char *key, const void *value)
{
	json_write_value(out, key, truth_to_json(*(const enum truth *)value));
}

static bool read_truth(const json_t *json, void *value)
{
	*(enum truth *)value = json_is_boolean(json) ? truth_of(json_is_true(json)) : TRUTH_UNKNOWN;
	return json_is_boolean(json) || json_is_null(json);
}

/* For each command, true if it can be carried out, or else the reason. */
static void write_refusals(struct json_writer *out, const char *key, const void *value)
{
	const char(*refusals)[REASON_SIZE] = value;

	json_begin_object(out, key);
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		if (*refusals[kind])
			json_write_text(out, command_names[kind], refusals[kind]);
		else
			json_write_bool(out, command_names[kind], true);
	}
	json_end_object(out);
}

static bool read_refusals(const json_t *json, void *value)
{
	char(*refusals)[REASON_SIZE] = value;
	bool whole = json_object_size(json) == COMMAND_PUBLIC_KINDS;

	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		const json_t *member = json_object_get(json, command_names[kind]);

		whole &= json_is_true(member) || json_string_length(member);
		if (json_is_true(member))
			*refusals[kind] = '\0';
		else
			TEXT_SET(refusals[kind], "%s",
				 json_string_value(member) ?: "its link has not said that it can");
	}
	return whole;
}

json_t *link_features_to_json(const bool features[FEATURE_COUNT])
{
	json_t *names = json_array();

	for (int i = 0; i < FEATURE_COUNT; i++)
		if (features[i])
			json_array_append_new(names, json_string(link_feature_names[i]));
	return names;
}

static void write_features(struct json_writer *out, const char *key, const void *value)
{
	json_t *names = link_features_to_json(value);

	json_write_value(out, key, names);
	json_decref(names);
}

static bool read_features(const json_t *json, void *value)
{
	bool *features = memset(value, 0, FEATURE_COUNT * sizeof(bool));

	for (size_t i = 0; i < json_array_size(json); i++) {
		int index = text_index(link_feature_names,
				       json_string_value(json_array_get(json, i)) ?: "");

		if (index < 0)
			return false;
		features[index] = true;
	}
	return json_is_array(json);
}

static const struct shape_codec features_codec = { write_features, read_features };
static const struct shape_codec truth_codec = { write_truth, read_truth };
static const struct shape_codec refusals_codec = { write_refusals, read_refusals };

#define SHAPE_OF struct task
const struct shape_field task_shape[] = {
	CHOICE("phase", phase, task_phase_names),
	FIELD(id),
	FIELD(job),
	CHOICE("command", kind, command_names),
	FIELD(mode, OPTIONAL),
	CHOICE("outcome", outcome, task_outcome_names),
	FIELD(item),
	FIELD(items),
	FIELD(interrupted),
	FIELD(arrived),
	FIELD(text),
	{ 0 },
};
#undef SHAPE_OF

#define SHAPE_OF struct onboard_mode
static const struct shape_field mode_shape[] = { FIELD(name), FIELD(version), FIELD(alive), { 0 } };
#undef SHAPE_OF

#define SHAPE_OF struct arrival
static const struct shape_field arrival_shape[] = { FIELD(radius), FIELD(height), { 0 } };
#undef SHAPE_OF

#define SHAPE_OF struct landing_report
static const struct shape_field landing_shape[] = {
	CHOICE("verdict", verdict, landing_verdict_names),
	FIELD(from_home),
	FIELD(text),
	{ 0 },
};
#undef SHAPE_OF

#define SHAPE_OF struct vehicle_status
const struct shape_field vehicle_status_shape[] = {
	AGE("age_ms", at_ms),
	FIELD(boot),
	FIELD(authority),
	CHOICE("kind", kind, vehicle_kind_names),
	FIELD(model),
	FIELD(hovers),
	FIELD(takes_heading),
	CUSTOM("armed", armed, truth_codec),
	CUSTOM("landed", landed, truth_codec),
	CUSTOM("can_arm", can_arm, truth_codec),
	CHOICE("mode", mode, vehicle_mode_names),
	FIELD(mode_name),
	FIELD(failsafe),
	FIELD(failsafes),
	FIELD(takeovers),
	FIELD(takeover, OPTIONAL),
	FIELD(warnings),
	NESTED("task", task, task_shape, NULLABLE),
	NESTED("last_patrol", last_patrol, task_shape, OPTIONAL),
	FIELD(early_ends),
	NESTED("early_end", early_end, task_shape, OPTIONAL),
	CUSTOM("features", features, features_codec),
	NESTED("arrival", arrival, arrival_shape, NULLABLE),
	NESTED("landing", landing, landing_shape, NULLABLE),
	CUSTOM("commands", refusals, refusals_codec),
	LIST("modes", modes, mode_count, mode_shape),
	{ 0 },
};
#undef SHAPE_OF

json_t *task_to_json(const struct task *task)
{
	return task->phase == PHASE_NONE ? json_null() : shape_to_json(task_shape, task, 0);
}

/* A plane spirals down around its home, and a rover brakes after coming within reach. */
double vehicle_near_home_m(enum vehicle_kind kind)
{
	return kind == KIND_PLANE ? 200 : kind == KIND_ROVER ? 6 : 25;
}

json_t *arrival_to_json(const struct arrival *arrival)
{
	return arrival->radius > 0 ? shape_to_json(arrival_shape, arrival, 0) : json_null();
}

json_t *landing_to_json(const struct landing_report *landing)
{
	return landing->verdict ? shape_to_json(landing_shape, landing, 0) : json_null();
}

json_t *vehicle_status_to_json(const struct vehicle_status *status, int64_t stamp_ms)
{
	return shape_to_json(vehicle_status_shape, status, stamp_ms);
}
