/* Makes sure that no vehicle is left out there unnoticed: reports each task that ends early, and
 * sends home an aircraft that is left hovering. */
#include "jobd/arbiter/actions.h"

static void report_early_end(struct vehicle_control *control, struct decision *decision,
			     enum command_kind kind, enum task_outcome outcome, const char *reason)
{
	struct arbiter_event *event =
		report_event(decision, EVENT_ENDED_EARLY, OPERATOR_VEHICLE, "%s", reason);

	event->command = kind;
	event->outcome = outcome;
	control->record.ended_early = true;
	control->under_way.task = 0;
}

void unattended_lose_task(struct vehicle_control *control, struct decision *decision,
			  const char *reason)
{
	if (control->under_way.task)
		report_early_end(control, decision, control->under_way.kind, OUTCOME_FAILED,
				 reason);
}

static bool is_under_way(const struct task *task)
{
	return task->phase >= PHASE_WAITING && task->phase <= PHASE_PAUSED;
}

void unattended_observe(struct vehicle_control *control, struct decision *decision)
{
	const struct vehicle_status *status = decision->status;
	const struct task *task = &status->task, *early = &status->early_end;
	struct control_record *record = &control->record;
	bool given_up = is_movement(task->kind) && task->id <= record->abandoned;
	bool running = task->phase == PHASE_RUNNING && !given_up;

	if (status->early_ends > record->early_ends)
		report_early_end(control, decision, early->kind, early->outcome, early->text);
	else if (running && is_movement(task->kind) && task->id > early->id)
		record->ended_early = false;
	record->early_ends = status->early_ends;
	control->under_way.task = is_under_way(task) && !given_up ? task->id : 0;
	control->under_way.kind = task->kind;

	if (running && status->armed == TRUTH_YES)
		record->steered = true;
	else if (status->takeovers > record->takeovers || status->failsafes > record->failsafes ||
		 (!is_open(task) && (status->armed == TRUTH_NO || status->mode == MODE_MANUAL)))
		record->steered = false;
}

bool arbiter_is_hovering(const struct vehicle_control *control, const struct decision *decision)
{
	const struct vehicle_status *status = decision->status;

	if (!control->record.steered || !status || !vehicle_is_online(status, decision->now_ms))
		return false;

	/* An orbit never ends by itself. */
	bool on_its_way = is_open(&status->task) && status->task.phase != PHASE_PAUSED &&
			  status->task.kind != COMMAND_ORBIT;

	return status->kind != KIND_ROVER && status->armed == TRUTH_YES &&
	       status->landed != TRUTH_YES && !*status->failsafe && !on_its_way &&
	       (status->mode == MODE_HOLD || status->mode == MODE_ORBIT);
}

bool arbiter_waits_for_person(const struct vehicle_control *control)
{
	return is_stopped(control) || control->record.job.held;
}

/* One that Muster may not send home is reported once, and sent as soon as that changes. */
static void send_home(struct vehicle_control *control, struct decision *decision,
		      enum event_kind kind, const char *why)
{
	const char *refusal = decision->status->refusals[COMMAND_RETURN_HOME];

	if (*refusal) {
		if (!control->hovering.reported)
			report_event(decision, kind, OPERATOR_SYSTEM,
				     "%s, and cannot be sent home: %s", why, refusal);
		control->hovering.reported = true;
		return;
	}
	report_event(decision, kind, OPERATOR_SYSTEM, "%s; sending it home", why);
	send_to_link(control, decision, ORDER_BARE, COMMAND_RETURN_HOME);
	if (has_job(control))
		job_end(control, decision, RESULT_FAILED, OPERATOR_SYSTEM, "%s", why);
	memset(&control->hovering, 0, sizeof(control->hovering));
	control->hovering.retry_ms = decision->now_ms + HOME_RETRY_MS;
}

void unattended_tick(struct vehicle_control *control, struct decision *decision)
{
	bool waits = arbiter_waits_for_person(control);
	bool needs_home = waits ? decision->battery_low : !*control->record.controller;

	if (!decision->status && !has_job(control) &&
	    decision->now_ms - control->heard_ms >= JOB_SILENCE_MS)
		unattended_lose_task(control, decision, "the vehicle's link is not running");

	/* A gap in the radio does not start the minute again. */
	if (needs_home &&
	    !(decision->status && vehicle_is_online(decision->status, decision->now_ms)))
		return;
	if (!needs_home || !arbiter_is_hovering(control, decision)) {
		control->hovering.since_ms = 0;
		control->hovering.reported = false;
		return;
	}
	if (!control->hovering.since_ms)
		control->hovering.since_ms = decision->now_ms;
	if (decision->order.source || decision->now_ms < control->hovering.retry_ms ||
	    decision->now_ms - control->hovering.since_ms <
		    (waits ? BATTERY_LOW_MS : HOVER_LIMIT_MS))
		return;
	if (waits)
		send_home(control, decision, EVENT_BATTERY_RETURN,
			  is_stopped(control) ? "its battery ran low while it was stopped"
					      : "its battery ran low while its job was paused");
	else
		send_home(control, decision, EVENT_LEFT_HOVERING,
			  "left hovering for a minute with no job and nobody in control");
}
