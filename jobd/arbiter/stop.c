/* A person's stop. While it lasts, nothing automatic moves the vehicle or starts a job on it. */
#include "jobd/arbiter/moves.h"

const char *const stop_cause_names[] = {
	"none", "hold", "land", "return_home", "kill", "job_stop", "takeover", NULL,
};

enum stop_cause stop_cause_of(enum command_kind kind)
{
	return command_is_safety(kind) ? text_index(stop_cause_names, command_names[kind])
				       : STOP_NONE;
}

static void put_in_force(struct seat *seat, struct turn *turn, const struct stop *stop)
{
	seat->record.stop = *stop;
	move_report(turn, EVENT_STOPPED, stop->by, STOPPED_FORMAT, stop->by,
		    stop_cause_names[stop->cause])
		->cause = stop->cause;
}

void stop_begin(struct seat *seat, struct turn *turn, const char *by, enum stop_cause cause)
{
	struct stop stop = { .cause = cause, .wall_ms = turn->wall_ms };

	TEXT_SET(stop.by, "%s", by);
	seat->record.stop_task = seat->serial;
	if (seat->record.stop.cause != cause || !same(seat->record.stop.by, by))
		put_in_force(seat, turn, &stop);
}

void stop_restore(struct seat *seat, struct turn *turn, const struct stop *earlier)
{
	if (earlier->cause && !is_stopped(seat))
		put_in_force(seat, turn, earlier);
}

void stop_end(struct seat *seat, struct turn *turn, const char *by, const char *how)
{
	struct stop *stop = &seat->record.stop;

	if (is_stopped(seat))
		move_report(turn, EVENT_RELEASED, by, "%s; it was " STOPPED_FORMAT, how, stop->by,
			    stop_cause_names[stop->cause]);
	memset(stop, 0, sizeof(*stop));
}

void stop_observe(struct seat *seat, struct turn *turn)
{
	const struct seat_record *record = &seat->record;
	const struct task *task = &turn->status->task;

	/* A safety command leaves before it is stored, so a restart can lose the stop that it made.
	 * Only a person's has no job and a number that the record does not know. */
	if (!seat->checked && task->phase != PHASE_NONE && command_is_safety(task->kind) &&
	    !*task->job && task->id > record->stop_task && task->id > record->moving &&
	    task->id > record->abandoned && task->id > record->job.since)
		stop_begin(seat, turn, STOPPED_BY_UNKNOWN, stop_cause_of(task->kind));
	if (turn->status->takeovers > record->takeovers)
		stop_begin(seat, turn, STOPPED_BY_PILOT, STOP_TAKEOVER);
}
