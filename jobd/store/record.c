#include "jobd/store/record.h"

#include <string.h>

static const char *const patrol_names[] = {
	"none", "sent", "shown", "flying", "orphaned", "adopting", NULL,
};

#define SHAPE_OF struct control_record
const struct shape_field record_shape[] = {
	FIELD(controller),
	FIELD(from_centre),
	FIELD(moving),
	FIELD(abandoned),
	FIELD(grounded),
	FIELD_AS("grounds", grounded_reason),
	FIELD(boot),
	FIELD(failsafes),
	FIELD(takeovers),
	FIELD(completed),
	FIELD(failsafe),
	FIELD_AS("job", job.id),
	FIELD_AS("plugin", job.plugin),
	FIELD_AS("onboard", job.onboard),
	FIELD_AS("lost", job.plugin_lost),
	FIELD_AS("held", job.held),
	FIELD_AS("paused", job.paused),
	FIELD_AS("held_by_person", job.held_by_person),
	FIELD_AS("held_by", job.held_by),
	FIELD_AS("keeps", job.has_kept_command),
	CHOICE("kept", job.kept, command_names),
	FIELD_AS("since", job.task_before_start),
	FIELD_AS("task", job.task),
	CHOICE("patrol", job.patrol, patrol_names),
	FIELD_AS("item", job.item),
	FIELD_AS("items", job.items),

	/* 0.2.0 did not store these. */
	FIELD(control_by_stop, OPTIONAL),
	CHOICE("stop", stop.cause, stop_cause_names, OPTIONAL),
	FIELD_AS("stop_by", stop.by, OPTIONAL),
	FIELD_AS("stop_ms", stop.wall_ms, OPTIONAL),
	FIELD(stop_task, OPTIONAL),
	FIELD(steered, OPTIONAL),
	FIELD(ended_early, OPTIONAL),
	FIELD(early_ends, OPTIONAL),
	FIELD_AS("displaced_controller", job.displaced.controller, OPTIONAL),
	FIELD_AS("displaced_from_centre", job.displaced.from_centre, OPTIONAL),
	FIELD_AS("displaced_control_by_stop", job.displaced.control_by_stop, OPTIONAL),
	CHOICE("displaced_stop", job.displaced.stop.cause, stop_cause_names, OPTIONAL),
	FIELD_AS("displaced_stop_by", job.displaced.stop.by, OPTIONAL),
	FIELD_AS("displaced_stop_ms", job.displaced.stop.wall_ms, OPTIONAL),
	{ 0 },
};
#undef SHAPE_OF

bool record_equals(const struct control_record *left, const struct control_record *right)
{
	for (const struct shape_field *field = record_shape; field->name; field++) {
		const char *first = (const char *)left + field->offset;
		const char *second = (const char *)right + field->offset;

		if (field->type == SHAPE_TEXT ? strcmp(first, second) != 0
					      : memcmp(first, second, field->size) != 0)
			return false;
	}
	return true;
}
