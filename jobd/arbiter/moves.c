#include "jobd/arbiter/moves.h"

#include <assert.h>

static struct arbiter_event *add_event(struct turn *turn, enum event_kind kind, const char *by)
{
	assert(turn->event_count < TURN_MAX_EVENTS);

	struct arbiter_event *event = &turn->events[turn->event_count++];

	event->kind = kind;
	TEXT_SET(event->by, "%s", by);
	return event;
}

struct arbiter_event *move_report(struct turn *turn, enum event_kind kind, const char *by,
				  const char *format, ...)
{
	struct arbiter_event *event = add_event(turn, kind, by);
	va_list args;

	va_start(args, format);
	text_vformat(event->text, sizeof(event->text), format, args);
	va_end(args);
	return event;
}

void move_send(struct seat *seat, struct turn *turn, enum order_source source,
	       enum command_kind kind)
{
	struct job *job = &seat->record.job;

	turn->order = (struct order){ .source = source, .kind = kind, .task = ++seat->serial };
	TEXT_SET(turn->order.job, "%s", job->id);
	if (is_homing(kind) || kind == COMMAND_KILL) {
		move_abandon(seat, turn);
		job->patrol = PATROL_NONE;
	} else if (is_movement(kind)) {
		seat->record.moving = seat->serial;
		seat->record.steered = true;
	}
	if (has_job(seat) && (is_movement(kind) || is_homing(kind)))
		job->task = seat->serial;
	if (has_job(seat) && kind == COMMAND_PATROL) {
		job->patrol = PATROL_SENT;
		seat->show_ms = turn->now_ms + PATROL_SHOW_MS;
	} else if (kind == COMMAND_ADOPT) {
		job->patrol = PATROL_ADOPTING;
		turn->order.item = job->item;
		seat->show_ms = turn->now_ms + command_patience_ms(kind);
	}
}

void move_abandon(struct seat *seat, const struct turn *turn)
{
	seat->record.abandoned = seat->serial;
	seat->record.moving = 0;
	seat->cancel_ms = turn->now_ms + CANCEL_REPEAT_MS;
}

void move_cancel(struct seat *seat, struct turn *turn, int64_t task)
{
	turn->order = (struct order){ .source = ORDER_BARE, .kind = COMMAND_CANCEL, .task = task };
	TEXT_SET(turn->order.job, "%s", seat->record.job.id);
	seat->cancel_ms = turn->now_ms + CANCEL_REPEAT_MS;
}

void move_stop(struct seat *seat, struct turn *turn)
{
	const struct task *task = turn->status ? &turn->status->task : NULL;

	/* A link that turns for home by itself does so under the number of the failed movement. */
	bool turned_home = task && task->id == seat->record.moving && is_homing(task->kind);

	if (seat->record.moving && !turned_home)
		move_cancel(seat, turn, seat->record.moving);
	move_abandon(seat, turn);
}

void move_revoke(struct seat *seat, struct turn *turn, const char *by, const char *why)
{
	if (seat->grant.id)
		move_report(turn, EVENT_GRANT_END, by, "%s: %s", seat->grant.stream, why);
	memset(&seat->grant, 0, sizeof(seat->grant));
}

void move_free(struct seat *seat)
{
	memset(seat->record.controller, 0, sizeof(seat->record.controller));
	seat->record.control_by_stop = false;
	memset(&seat->claims, 0, sizeof(seat->claims));
}

void move_hold(struct seat *seat, const char *by)
{
	seat->record.job.held = true;
	seat->resume = 0;
	TEXT_SET(seat->record.job.held_by, "%s", by);
}

void move_pause(struct seat *seat, struct turn *turn)
{
	struct job *job = &seat->record.job;

	if (!job->held)
		move_hold(seat, OPERATOR_VEHICLE);
	if (!job->paused)
		move_report(turn, EVENT_JOB_PAUSE, job->held_by, "paused");
	job->paused = true;
}

void move_resume(struct seat *seat, struct turn *turn, const char *by)
{
	struct job *job = &seat->record.job;

	if (job->paused)
		move_report(turn, EVENT_JOB_RESUME, by, "resumed");
	job->held = job->paused = job->held_by_person = false;
	seat->resume = 0;
}

static void undo_start(struct seat *seat, struct turn *turn, const struct job *job)
{
	struct seat_record *record = &seat->record;

	if (*job->displaced.controller) {
		TEXT_SET(record->controller, "%s", job->displaced.controller);
		record->from_centre = job->displaced.from_centre;
		record->control_by_stop = job->displaced.control_by_stop;
	}
	stop_restore(seat, turn, &job->displaced.stop);
}

struct arbiter_event *move_end(struct seat *seat, struct turn *turn, enum job_result result,
			       const char *by, const char *format, ...)
{
	struct seat_record *record = &seat->record;
	char reason[MESSAGE_SIZE];
	va_list args;

	va_start(args, format);
	text_vformat(reason, sizeof(reason), format, args);
	va_end(args);
	if (result == RESULT_FAILED && seat->under_way.task > record->job.since &&
	    is_movement(seat->under_way.kind))
		unattended_lose_task(seat, turn, reason);

	struct arbiter_event *event = move_report(turn, EVENT_JOB_END, by, "%s", reason);

	event->result = result;
	event->notify = true;
	event->item = record->job.item;
	event->items = record->job.items;

	move_free(seat);
	if (result == RESULT_FAILED)
		undo_start(seat, turn, &record->job);
	memset(&record->job, 0, sizeof(record->job));
	seat->hold = seat->resume = 0;
	return event;
}
