#include "jobd/arbiter/actions.h"

#include <assert.h>

static struct arbiter_event *add_event(struct decision *decision, enum event_kind kind,
				       const char *by)
{
	assert(decision->event_count < DECISION_MAX_EVENTS);

	struct arbiter_event *event = &decision->events[decision->event_count++];

	event->kind = kind;
	TEXT_SET(event->by, "%s", by);
	return event;
}

struct arbiter_event *report_event(struct decision *decision, enum event_kind kind, const char *by,
				   const char *format, ...)
{
	struct arbiter_event *event = add_event(decision, kind, by);
	va_list args;

	va_start(args, format);
	text_vformat(event->text, sizeof(event->text), format, args);
	va_end(args);
	return event;
}

void send_to_link(struct vehicle_control *control, struct decision *decision,
		  enum order_source source, enum command_kind kind)
{
	struct job *job = &control->record.job;

	decision->order =
		(struct order){ .source = source, .kind = kind, .task = ++control->last_task };
	TEXT_SET(decision->order.job, "%s", job->id);
	if (has_job(control))
		revoke_grant(control, decision, OPERATOR_SYSTEM, "a job started");
	if (is_homing(kind) || kind == COMMAND_KILL) {
		abandon_movements(control, decision);
		job->patrol = PATROL_NONE;
	} else if (is_movement(kind)) {
		control->record.moving = control->last_task;
	}
	if (has_job(control) && (is_movement(kind) || is_homing(kind)))
		job->task = control->last_task;
	if (has_job(control) && kind == COMMAND_PATROL) {
		job->patrol = PATROL_SENT;
		control->patrol_due_ms = decision->now_ms + PATROL_SHOW_MS;
	} else if (kind == COMMAND_ADOPT) {
		job->patrol = PATROL_ADOPTING;
		decision->order.item = job->item;
		control->patrol_due_ms = decision->now_ms + command_patience_ms(kind);
	}
}

void abandon_movements(struct vehicle_control *control, const struct decision *decision)
{
	control->record.abandoned = control->last_task;
	control->record.moving = 0;
	control->cancel_ms = decision->now_ms + CANCEL_REPEAT_MS;
}

void cancel_task(struct vehicle_control *control, struct decision *decision, int64_t task)
{
	decision->order =
		(struct order){ .source = ORDER_BARE, .kind = COMMAND_CANCEL, .task = task };
	TEXT_SET(decision->order.job, "%s", control->record.job.id);
	control->cancel_ms = decision->now_ms + CANCEL_REPEAT_MS;
}

void cancel_movement(struct vehicle_control *control, struct decision *decision)
{
	const struct task *task = decision->status ? &decision->status->task : NULL;

	/* A link that turns for home by itself does so under the number of the failed movement. */
	bool turned_home = task && task->id == control->record.moving && is_homing(task->kind);

	if (control->record.moving && !turned_home)
		cancel_task(control, decision, control->record.moving);
	abandon_movements(control, decision);
}

void revoke_grant(struct vehicle_control *control, struct decision *decision, const char *by,
		  const char *why)
{
	if (control->grant.id)
		report_event(decision, EVENT_GRANT_END, by, "%s: %s", control->grant.stream, why);
	memset(&control->grant, 0, sizeof(control->grant));
}

void free_control(struct vehicle_control *control)
{
	memset(control->record.controller, 0, sizeof(control->record.controller));
	control->record.control_by_stop = false;
	memset(&control->claims, 0, sizeof(control->claims));
}

void job_hold(struct vehicle_control *control, const char *by)
{
	control->record.job.held = true;
	control->pending_resume = 0;
	TEXT_SET(control->record.job.held_by, "%s", by);
}

void job_pause(struct vehicle_control *control, struct decision *decision)
{
	struct job *job = &control->record.job;

	if (!job->held)
		job_hold(control, OPERATOR_VEHICLE);
	if (!job->paused)
		report_event(decision, EVENT_JOB_PAUSE, job->held_by, "paused");
	job->paused = true;
}

void job_resume(struct vehicle_control *control, struct decision *decision, const char *by)
{
	struct job *job = &control->record.job;

	if (job->paused)
		report_event(decision, EVENT_JOB_RESUME, by, "resumed");
	job->held = job->paused = job->held_by_person = false;
	control->pending_resume = 0;
}

static void undo_start(struct vehicle_control *control, struct decision *decision,
		       const struct job *job)
{
	struct control_record *record = &control->record;

	if (*job->displaced.controller) {
		TEXT_SET(record->controller, "%s", job->displaced.controller);
		record->from_centre = job->displaced.from_centre;
		record->control_by_stop = job->displaced.control_by_stop;
	}
	stop_restore(control, decision, &job->displaced.stop);
}

struct arbiter_event *job_end(struct vehicle_control *control, struct decision *decision,
			      enum job_result result, const char *by, const char *format, ...)
{
	struct control_record *record = &control->record;
	char reason[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(reason, sizeof(reason), format, args);
	va_end(args);
	if (result == RESULT_FAILED && control->under_way.task > record->job.task_before_start &&
	    is_movement(control->under_way.kind))
		unattended_lose_task(control, decision, reason);

	struct arbiter_event *event = report_event(decision, EVENT_JOB_END, by, "%s", reason);

	event->result = result;
	event->notify = true;
	event->item = record->job.item;
	event->items = record->job.items;

	free_control(control);
	if (result == RESULT_FAILED)
		undo_start(control, decision, &record->job);
	if (!*record->controller)
		revoke_grant(control, decision, by, "a job started");
	memset(&record->job, 0, sizeof(record->job));
	control->pending_hold = control->pending_resume = 0;
	return event;
}
