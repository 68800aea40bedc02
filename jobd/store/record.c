#include "jobd/store/record.h"

#include <string.h>

static const char *const patrol_names[] = {
	"none", "sent", "shown", "flying", "orphaned", "adopting", NULL,
};

enum field_type { FIELD_TEXT, FIELD_BOOL, FIELD_INT, FIELD_INT64, FIELD_CHOICE };

#define PLACE(member) offsetof(struct seat_record, member), sizeof((struct seat_record){}.member)

static const struct field {
	const char *name;
	enum field_type type;
	size_t offset, size;
	const char *const *choices;
} fields[] = {
	{ "controller", FIELD_TEXT, PLACE(controller), NULL },
	{ "from_centre", FIELD_BOOL, PLACE(from_centre), NULL },
	{ "moving", FIELD_INT64, PLACE(moving), NULL },
	{ "abandoned", FIELD_INT64, PLACE(abandoned), NULL },
	{ "grounded", FIELD_BOOL, PLACE(grounded), NULL },
	{ "grounds", FIELD_TEXT, PLACE(grounds), NULL },
	{ "boot", FIELD_TEXT, PLACE(boot), NULL },
	{ "failsafes", FIELD_INT64, PLACE(failsafes), NULL },
	{ "takeovers", FIELD_INT64, PLACE(takeovers), NULL },
	{ "completed", FIELD_INT64, PLACE(completed), NULL },
	{ "failsafe", FIELD_BOOL, PLACE(failsafe), NULL },
	{ "job", FIELD_TEXT, PLACE(job.id), NULL },
	{ "plugin", FIELD_TEXT, PLACE(job.plugin), NULL },
	{ "onboard", FIELD_BOOL, PLACE(job.onboard), NULL },
	{ "lost", FIELD_BOOL, PLACE(job.lost), NULL },
	{ "held", FIELD_BOOL, PLACE(job.held), NULL },
	{ "paused", FIELD_BOOL, PLACE(job.paused), NULL },
	{ "held_by_person", FIELD_BOOL, PLACE(job.held_by_person), NULL },
	{ "held_by", FIELD_TEXT, PLACE(job.held_by), NULL },
	{ "keeps", FIELD_BOOL, PLACE(job.keeps), NULL },
	{ "kept", FIELD_CHOICE, PLACE(job.kept), command_names },
	{ "since", FIELD_INT64, PLACE(job.since), NULL },
	{ "task", FIELD_INT64, PLACE(job.task), NULL },
	{ "patrol", FIELD_CHOICE, PLACE(job.patrol), patrol_names },
	{ "item", FIELD_INT, PLACE(job.item), NULL },
	{ "items", FIELD_INT, PLACE(job.items), NULL },
	{ "control_by_stop", FIELD_BOOL, PLACE(control_by_stop), NULL },
	{ "stop", FIELD_CHOICE, PLACE(stop.cause), stop_cause_names },
	{ "stop_by", FIELD_TEXT, PLACE(stop.by), NULL },
	{ "stop_ms", FIELD_INT64, PLACE(stop.wall_ms), NULL },
	{ "stop_task", FIELD_INT64, PLACE(stop_task), NULL },
	{ "steered", FIELD_BOOL, PLACE(steered), NULL },
	{ "ended_early", FIELD_BOOL, PLACE(ended_early), NULL },
	{ "early_ends", FIELD_INT64, PLACE(early_ends), NULL },
	{ "displaced_controller", FIELD_TEXT, PLACE(job.displaced.controller), NULL },
	{ "displaced_from_centre", FIELD_BOOL, PLACE(job.displaced.from_centre), NULL },
	{ "displaced_control_by_stop", FIELD_BOOL, PLACE(job.displaced.control_by_stop), NULL },
	{ "displaced_stop", FIELD_CHOICE, PLACE(job.displaced.stop.cause), stop_cause_names },
	{ "displaced_stop_by", FIELD_TEXT, PLACE(job.displaced.stop.by), NULL },
	{ "displaced_stop_ms", FIELD_INT64, PLACE(job.displaced.stop.wall_ms), NULL },
};

/* Those after these may be absent, and are then zero: 0.2.0 did not store them. */
enum { REQUIRED_FIELDS = 26 };

static void write_field(struct json_writer *out, const struct field *field, const void *value)
{
	switch (field->type) {
	case FIELD_TEXT:
		json_write_text(out, field->name, value);
		break;
	case FIELD_BOOL:
		json_write_bool(out, field->name, *(const bool *)value);
		break;
	case FIELD_INT:
		json_write_integer(out, field->name, *(const int *)value);
		break;
	case FIELD_INT64:
		json_write_integer(out, field->name, *(const int64_t *)value);
		break;
	case FIELD_CHOICE:
		json_write_text(out, field->name, field->choices[*(const unsigned *)value]);
		break;
	}
}

static bool field_from_json(const struct field *field, const json_t *json, void *value)
{
	switch (field->type) {
	case FIELD_TEXT:
		text_format(value, field->size, "%s",
			    json_is_string(json) ? json_string_value(json) : "");
		return json_is_string(json);
	case FIELD_BOOL:
		*(bool *)value = json_is_true(json);
		return json_is_boolean(json);
	case FIELD_INT:
		*(int *)value = (int)json_integer_value(json);
		return json_is_integer(json);
	case FIELD_INT64:
		*(int64_t *)value = json_integer_value(json);
		return json_is_integer(json);
	default:
		*(int *)value = text_index(field->choices, json_string_value(json));
		return *(int *)value >= 0;
	}
}

void record_write(struct json_writer *out, const char *key, const struct seat_record *record)
{
	json_begin_object(out, key);
	for (const struct field *field = fields; field < fields + ARRAY_LEN(fields); field++)
		write_field(out, field, (const char *)record + field->offset);
	json_end_object(out);
}

bool record_from_json(const json_t *json, struct seat_record *out)
{
	memset(out, 0, sizeof(*out));
	for (const struct field *field = fields; field < fields + ARRAY_LEN(fields); field++) {
		const json_t *member = json_object_get(json, field->name);

		if ((member || field < fields + REQUIRED_FIELDS) &&
		    !field_from_json(field, member, (char *)out + field->offset))
			return false;
	}
	return true;
}

bool record_equals(const struct seat_record *left, const struct seat_record *right)
{
	for (const struct field *field = fields; field < fields + ARRAY_LEN(fields); field++) {
		const char *first = (const char *)left + field->offset;
		const char *second = (const char *)right + field->offset;

		if (field->type == FIELD_TEXT ? strcmp(first, second) != 0
					      : memcmp(first, second, field->size) != 0)
			return false;
	}
	return true;
}
