/* Makes sure that no vehicle is left out there unnoticed: reports each task that ends early, and
 * sends home an aircraft that is left hovering. */
#include "jobd/arbiter/moves.h"

static void report_early_end(struct seat *seat, struct turn *turn, enum command_kind kind,
			     enum task_outcome outcome, const char *reason)
{
	struct arbiter_event *event =
		move_report(turn, EVENT_ENDED_EARLY, OPERATOR_VEHICLE, "%s", reason);

	event->command = kind;
	event->outcome = outcome;
	seat->record.ended_early = true;
	seat->under_way.task = 0;
}

void unattended_lose_task(struct seat *seat, struct turn *turn, const char *reason)
{
	if (seat->under_way.task)
		report_early_end(seat, turn, seat->under_way.kind, OUTCOME_FAILED, reason);
}

static bool is_under_way(const struct task *task)
{
	return task->phase >= PHASE_WAITING && task->phase <= PHASE_PAUSED;
}

void unattended_observe(struct seat *seat, struct turn *turn)
{
	const struct vehicle_status *status = turn->status;
	const struct task *task = &status->task, *early = &status->early_end;
	struct seat_record *record = &seat->record;
	bool given_up = is_movement(task->kind) && task->id <= record->abandoned;
	bool running = task->phase == PHASE_RUNNING && !given_up;

	if (status->early_ends > record->early_ends)
		report_early_end(seat, turn, early->kind, early->outcome, early->text);
	else if (running && is_movement(task->kind) && task->id > early->id)
		record->ended_early = false;
	record->early_ends = status->early_ends;
	seat->under_way.task = is_under_way(task) && !given_up ? task->id : 0;
	seat->under_way.kind = task->kind;

	if (running && status->armed == TRUTH_YES)
		record->steered = true;
	else if (status->takeovers > record->takeovers || status->failsafes > record->failsafes ||
		 (!is_open(task) && task->id >= record->moving &&
		  (status->armed == TRUTH_NO || status->mode == MODE_MANUAL)))
		record->steered = false;
}

bool arbiter_is_hovering(const struct seat *seat, const struct turn *turn)
{
	const struct vehicle_status *status = turn->status;

	if (!seat->record.steered || !status || !vehicle_is_online(status, turn->now_ms))
		return false;

	/* An orbit never ends by itself. */
	bool on_its_way = is_open(&status->task) && status->task.phase != PHASE_PAUSED &&
			  status->task.kind != COMMAND_ORBIT;

	return status->kind != KIND_ROVER && status->armed == TRUTH_YES &&
	       status->landed != TRUTH_YES && !*status->failsafe && !on_its_way &&
	       (status->mode == MODE_HOLD || status->mode == MODE_ORBIT);
}

/* One that Muster may not send home is reported once, and sent as soon as that changes. */
static void send_home(struct seat *seat, struct turn *turn, enum event_kind kind, const char *why)
{
	const char *refusal = turn->status->refusals[COMMAND_RETURN_HOME];

	if (*refusal) {
		if (!seat->hovering.reported)
			move_report(turn, kind, OPERATOR_SYSTEM, "%s, and cannot be sent home: %s",
				    why, refusal);
		seat->hovering.reported = true;
		return;
	}
	move_report(turn, kind, OPERATOR_SYSTEM, "%s; sending it home", why);
	move_send(seat, turn, ORDER_BARE, COMMAND_RETURN_HOME);
	if (has_job(seat))
		move_end(seat, turn, RESULT_FAILED, OPERATOR_SYSTEM, "%s", why);
	memset(&seat->hovering, 0, sizeof(seat->hovering));
	seat->hovering.retry_ms = turn->now_ms + HOME_RETRY_MS;
}

void unattended_tick(struct seat *seat, struct turn *turn)
{
	bool stopped = is_stopped(seat);
	bool needs_home = stopped ? turn->battery_low : !*seat->record.controller;

	if (!turn->status && !has_job(seat) && turn->now_ms - seat->heard_ms >= JOB_SILENCE_MS)
		unattended_lose_task(seat, turn, "the vehicle's link is not running");

	/* A gap in the radio does not start the minute again. */
	if (needs_home && !(turn->status && vehicle_is_online(turn->status, turn->now_ms)))
		return;
	if (!needs_home || !arbiter_is_hovering(seat, turn)) {
		seat->hovering.since_ms = 0;
		seat->hovering.reported = false;
		return;
	}
	if (!seat->hovering.since_ms)
		seat->hovering.since_ms = turn->now_ms;
	if (turn->order.source || turn->now_ms < seat->hovering.retry_ms ||
	    turn->now_ms - seat->hovering.since_ms < (stopped ? BATTERY_LOW_MS : HOVER_LIMIT_MS))
		return;
	if (stopped)
		send_home(seat, turn, EVENT_BATTERY_RETURN,
			  "its battery ran low while it was stopped");
	else
		send_home(seat, turn, EVENT_LEFT_HOVERING,
			  "left hovering for a minute with no job and nobody in control");
}
