/* A person's stop. While it lasts, nothing automatic moves the vehicle or starts a job on it. */
#include "jobd/arbiter/actions.h"

const char *const stop_cause_names[] = {
	"none", "hold", "land", "return_home", "kill", "job_stop", "takeover", NULL,
};

enum stop_cause stop_cause_of(enum command_kind kind)
{
	return command_is_safety(kind) ? text_index(stop_cause_names, command_names[kind])
				       : STOP_NONE;
}

static void put_in_force(struct vehicle_control *control, struct decision *decision,
			 const struct stop *stop)
{
	control->record.stop = *stop;
	report_event(decision, EVENT_STOPPED, stop->by, STOPPED_FORMAT, stop->by,
		     stop_cause_names[stop->cause])
		->cause = stop->cause;
}

void stop_begin(struct vehicle_control *control, struct decision *decision, const char *by,
		enum stop_cause cause)
{
	struct stop stop = { .cause = cause, .wall_ms = decision->wall_ms };

	TEXT_SET(stop.by, "%s", by);
	control->record.stop_task = control->last_task;
	if (control->record.stop.cause != cause || !same(control->record.stop.by, by))
		put_in_force(control, decision, &stop);
}

void stop_restore(struct vehicle_control *control, struct decision *decision,
		  const struct stop *earlier)
{
	if (earlier->cause && !is_stopped(control))
		put_in_force(control, decision, earlier);
}

void stop_end(struct vehicle_control *control, struct decision *decision, const char *by,
	      const char *how)
{
	struct stop *stop = &control->record.stop;

	if (is_stopped(control))
		report_event(decision, EVENT_RELEASED, by, "%s; it was " STOPPED_FORMAT, how,
			     stop->by, stop_cause_names[stop->cause]);
	memset(stop, 0, sizeof(*stop));
}

void stop_observe(struct vehicle_control *control, struct decision *decision)
{
	const struct control_record *record = &control->record;
	const struct task *task = &decision->status->task;

	/* A safety command is sent before it is stored, so a restart can lose the stop that it
	 * made. The link's status still shows it, as a task with no job and a number that the
	 * record does not know. */
	if (!control->checked && task->phase != PHASE_NONE && command_is_safety(task->kind) &&
	    !*task->job && task->id > record->stop_task && task->id > record->moving &&
	    task->id > record->abandoned && task->id > record->job.task_before_start)
		stop_begin(control, decision, STOPPED_BY_UNKNOWN, stop_cause_of(task->kind));
	if (decision->status->takeovers > record->takeovers)
		stop_begin(control, decision, STOPPED_BY_PILOT, STOP_TAKEOVER);
}
