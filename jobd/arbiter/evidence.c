/* What the arbiter concludes from a link's status and answers. The two travel apart and either may
 * come first, so nothing is concluded about a task until the status carries its number. */
#include "jobd/arbiter/actions.h"

static bool is_jobs(const struct task *task, const struct job *job)
{
	return task->phase != PHASE_NONE && same(task->job, job->id) && task->id >= job->task;
}

static void fail(struct vehicle_control *control, struct decision *decision, const char *reason)
{
	cancel_movement(control, decision);
	job_end(control, decision, RESULT_FAILED, OPERATOR_SYSTEM, "%s", reason);
}

/* The job's patrol was refused, cancelled or failed. That ends an onboard job, while any other job
 * goes on. A person's hold cancels a patrol that cannot be paused, and the job then counts as
 * stopped. */
static void give_up_patrol(struct vehicle_control *control, struct decision *decision,
			   bool cancelled, const char *reason)
{
	struct job *job = &control->record.job;

	if (!job->onboard) {
		job->patrol = PATROL_NONE;
		job->has_kept_command = false;
		return;
	}
	abandon_movements(control, decision);
	if (cancelled && job->held && job->held_by_person)
		job_end(control, decision, RESULT_STOPPED, job->held_by, "%s: hold", job->held_by);
	else
		job_end(control, decision, RESULT_FAILED, OPERATOR_VEHICLE, "%s",
			*reason ? reason : "the vehicle gave up its patrol");
}

static void patrol_done(struct vehicle_control *control, struct decision *decision,
			const struct task *task)
{
	struct job *job = &control->record.job;

	job->patrol = PATROL_NONE;
	job->has_kept_command = false;
	control->record.moving = 0;
	if (job->onboard)
		job_end(control, decision, RESULT_COMPLETED, OPERATOR_VEHICLE, "%s", task->text);
}

/* The vehicle is moving again. It may be obeying a resume from before a person's latest hold, so a
 * job that a person holds stays held. */
static void moves_again(struct vehicle_control *control, struct decision *decision, const char *by)
{
	struct job *job = &control->record.job;
	bool stays_held = job->held && job->held_by_person;

	job_resume(control, decision, by);
	job->held = job->held_by_person = stays_held;
}

static void follow_pause(struct vehicle_control *control, struct decision *decision,
			 const struct task *task)
{
	const struct job *job = &control->record.job;

	if (decision->status_ms <= control->pause_answered_ms || control->pending_resume)
		return;
	if (task->phase == PHASE_PAUSED)
		job_pause(control, decision);
	else if (task->phase == PHASE_RUNNING && job->paused && !control->pending_hold)
		moves_again(control, decision, OPERATOR_VEHICLE);
}

/* A link whose onboard mode fails turns for home by itself, under the patrol's number. */
static const struct task *patrol_shown(const struct vehicle_status *status, const struct job *job)
{
	const struct task *last = &status->last_patrol;
	bool turned = is_homing(status->task.kind) && last->id == status->task.id;

	return turned && is_jobs(last, job) && last->outcome == OUTCOME_FAILED ? last
									       : &status->task;
}

static void follow_patrol(struct vehicle_control *control, struct decision *decision)
{
	struct job *job = &control->record.job;
	const struct task *task = patrol_shown(decision->status, job);

	if (!is_jobs(task, job) || !is_route(task->kind)) {
		if (task->id > job->task || job->patrol == PATROL_SHOWN ||
		    job->patrol == PATROL_FLYING)
			give_up_patrol(control, decision, job->patrol < PATROL_FLYING,
				       "another command replaced its patrol");
		return;
	}
	job->task = control->record.moving = task->id;
	if (task->phase >= PHASE_RUNNING || job->patrol < PATROL_FLYING) {
		job->item = task->item;
		job->items = task->items;
	}
	if (task->phase == PHASE_RUNNING || task->phase == PHASE_PAUSED) {
		job->patrol = PATROL_FLYING;
		follow_pause(control, decision, task);
	} else if (task->phase != PHASE_ENDED) {
		if (job->patrol == PATROL_SENT)
			job->patrol = PATROL_SHOWN;
	} else if (task->outcome == OUTCOME_DONE) {
		patrol_done(control, decision, task);
	} else {
		give_up_patrol(control, decision, task->outcome == OUTCOME_CANCELLED, task->text);
	}
}

/* Compares the job with the link's status after jobd or the link was away. Commands are sent before
 * they are stored, and a link acts alone when it loses the arbiter, so the vehicle may be doing
 * something that the record does not know. */
static void check_job(struct vehicle_control *control, struct decision *decision)
{
	const struct vehicle_status *status = decision->status;
	const struct task *task = &status->task;
	struct job *job = &control->record.job;
	bool unrecorded = is_jobs(task, job) && task->id > job->task;
	bool sent_home =
		unrecorded ? is_homing(task->kind) : job->has_kept_command && is_homing(job->kept);

	if (job->patrol)
		return;
	if (unrecorded && task->kind == COMMAND_PATROL) {
		job->patrol = PATROL_SENT;
		job->has_kept_command = false; /* its route was never stored */
	} else if (job->task && status->armed != TRUTH_NO && (!sent_home || job->held) &&
		   (status->mode == MODE_RETURN || status->mode == MODE_LAND)) {
		abandon_movements(control, decision);
		job_end(control, decision, RESULT_FAILED, OPERATOR_VEHICLE,
			"the vehicle turned for home while the arbiter was out of touch");
	} else if (unrecorded && is_movement(task->kind)) {
		job->task = control->record.moving = task->id;
		job->has_kept_command = false;
		if (task->phase == PHASE_PAUSED)
			job_pause(control, decision);
		else if (job->paused && task->phase == PHASE_RUNNING)
			moves_again(control, decision, OPERATOR_SYSTEM);
	} else if (is_jobs(task, job) && job->has_kept_command &&
		   (task->phase == PHASE_PAUSED || task->kind == COMMAND_HOLD) &&
		   !control->pending_resume) {
		if (status->mode == MODE_HOLD)
			job_pause(control, decision);
		else if (!job->held)
			job_hold(control, OPERATOR_VEHICLE);
	}
}

/* Ends the job if the pilot or a failsafe has taken the vehicle. They are in charge, so nothing is
 * sent to the link. */
static bool end_if_pilot_or_failsafe(struct vehicle_control *control, struct decision *decision)
{
	const struct vehicle_status *status = decision->status;
	const struct task *task = &status->task;
	struct control_record *record = &control->record;
	struct job *job = &record->job;
	bool ended = is_jobs(task, job) && task->phase == PHASE_ENDED;
	bool pilot = ended && task->outcome == OUTCOME_PILOT;
	bool failsafe = ended && task->outcome == OUTCOME_FAILSAFE;

	if (!pilot && !failsafe) {
		failsafe = status->failsafes > record->failsafes;
		pilot = status->takeovers > record->takeovers;
	}
	if (!pilot && !failsafe)
		return false;
	if (ended && is_route(task->kind) && task->outcome != OUTCOME_DONE) {
		job->item = task->item;
		job->items = task->items;
	}
	abandon_movements(control, decision);
	if (ended && *task->text && task->outcome == (failsafe ? OUTCOME_FAILSAFE : OUTCOME_PILOT))
		job_end(control, decision, failsafe ? RESULT_FAILSAFE : RESULT_STOPPED,
			OPERATOR_VEHICLE, "%s", task->text);
	else if (failsafe)
		job_end(control, decision, RESULT_FAILSAFE, OPERATOR_VEHICLE, "failsafe%s%s",
			*status->failsafe ? ": " : "", status->failsafe);
	else
		job_end(control, decision, RESULT_STOPPED, OPERATOR_VEHICLE, "%s",
			*status->takeover ? status->takeover : "the pilot took over");
	return true;
}

static void judge_job(struct vehicle_control *control, struct decision *decision, bool online)
{
	const struct vehicle_status *status = decision->status;
	const struct task *task = &status->task;
	struct job *job = &control->record.job;

	if (end_if_pilot_or_failsafe(control, decision))
		return;
	if (task->id > job->task_before_start && !same(task->job, job->id)) {
		job_end(control, decision, RESULT_STOPPED, OPERATOR_SYSTEM,
			"an operator's %s reached the vehicle", command_names[task->kind]);
		return;
	}
	if (!control->checked)
		check_job(control, decision);
	if (job->patrol == PATROL_ORPHANED && is_jobs(task, job))
		job->patrol = PATROL_FLYING;
	if (job->patrol == PATROL_ORPHANED) {
		/* A link that adopts a patrol may steer it on. */
		if (is_stopped(control))
			fail(control, decision,
			     "the vehicle's link restarted while it was stopped");
		else if (online)
			send_to_link(control, decision, ORDER_KEPT, COMMAND_ADOPT);
	} else if (job->patrol) {
		follow_patrol(control, decision);
	} else if (is_jobs(task, job) && task->id == control->record.moving &&
		   is_homing(task->kind)) {
		fail(control, decision,
		     status->early_end.id == task->id ? status->early_end.text
						      : "the vehicle's link turned it for home");
	} else if (job->held && is_jobs(task, job) && task->phase == PHASE_PAUSED) {
		follow_pause(control, decision, task);
	}

	bool busy = job->patrol || (is_open(task) && task->phase <= PHASE_WAITING) ||
		    (status->armed != TRUTH_NO && (!job->onboard || job->held));

	if (busy && control->idle_ms < decision->now_ms + JOB_IDLE_MS)
		control->idle_ms = decision->now_ms + JOB_IDLE_MS;
}

static void link_restarted(struct vehicle_control *control, struct decision *decision)
{
	struct control_record *record = &control->record;
	struct job *job = &record->job;

	TEXT_SET(record->boot, "%s", decision->status->boot);
	record->failsafes = record->takeovers = record->early_ends = 0;
	revoke_grant(control, decision, OPERATOR_SYSTEM, "the vehicle's link restarted");
	if (job->patrol >= PATROL_FLYING && job->has_kept_command) {
		job->patrol = PATROL_ORPHANED;
		return;
	}
	unattended_lose_task(control, decision, "the vehicle's link restarted");
	if (has_job(control))
		fail(control, decision, "the vehicle's link restarted");
}

static void report_vehicle(struct vehicle_control *control, struct decision *decision, bool online)
{
	const struct vehicle_status *status = decision->status;
	const struct task *task = &status->task;
	struct control_record *record = &control->record;
	bool active = *status->failsafe && status->armed != TRUTH_NO;

	if (status->failsafes > record->failsafes) {
		report_event(decision, EVENT_FAILSAFE_ON, OPERATOR_VEHICLE, "failsafe%s%s",
			     *status->failsafe ? ": " : "", status->failsafe);
		record->failsafe = true;
		revoke_grant(control, decision, OPERATOR_VEHICLE, "failsafe");
	}
	if (status->takeovers > record->takeovers)
		revoke_grant(control, decision, OPERATOR_VEHICLE, "the pilot took over");
	if (record->failsafe && !active && online) {
		report_event(decision, EVENT_FAILSAFE_OFF, OPERATOR_VEHICLE, "failsafe is over");
		record->failsafe = false;
	}
	if (task->outcome == OUTCOME_DONE && task->id > record->completed &&
	    (task->kind == COMMAND_TAKEOFF || task->kind == COMMAND_LAND || is_route(task->kind))) {
		report_event(decision, EVENT_MODE_COMPLETED, OPERATOR_VEHICLE, "%s",
			     is_route(task->kind) ? "mission" : command_names[task->kind]);
		record->completed = task->id;
	}
}

/* Cancels an unwanted movement that the link still shows. The first cancel may have been lost, or
 * may have named a later task that the link refused. Or a job may have ended with a movement that
 * was never stored, because jobd restarted. */
static void cancel_abandoned(struct vehicle_control *control, struct decision *decision)
{
	const struct task *task = &decision->status->task;
	bool unwanted = task->id <= control->record.abandoned ||
			(*task->job && !same(task->job, control->record.job.id));

	if (is_open(task) && is_movement(task->kind) && unwanted &&
	    decision->now_ms >= control->cancel_ms && !decision->order.source) {
		cancel_task(control, decision, task->id);
		decision->order.repeat = true;
	}
}

void arbiter_observe(struct vehicle_control *control, struct decision *decision)
{
	const struct vehicle_status *status = decision->status;

	if (!status) {
		control->checked = false;
		revoke_grant(control, decision, OPERATOR_SYSTEM, "the vehicle's link was lost");
		return;
	}

	bool online = vehicle_is_online(status, decision->now_ms);

	if (control->last_task < status->task.id)
		control->last_task = status->task.id;
	if (control->heard_ms < status->at_ms)
		control->heard_ms = status->at_ms;
	if (!same(control->record.boot, status->boot))
		link_restarted(control, decision);
	report_vehicle(control, decision, online);
	unattended_observe(control, decision);
	if (has_job(control))
		judge_job(control, decision, online);
	stop_observe(control, decision);
	cancel_abandoned(control, decision);
	control->record.failsafes = status->failsafes;
	control->record.takeovers = status->takeovers;
	control->checked = true;
}

/* An order gains control, ends a stop or a grant, and steers only if the link accepts it. */
static void settle_request(struct vehicle_control *control, struct decision *decision,
			   const struct order *order, enum answer_kind answer)
{
	bool refused = answer == ANSWER_REFUSED || answer == ANSWER_NOT_SENT;
	bool is_command = order->source != ORDER_DRIVER;

	if (control->claims.count && order->replies && order->task >= control->claims.first_task &&
	    !command_is_safety(order->kind)) {
		if (!refused)
			memset(&control->claims, 0, sizeof(control->claims));
		else if (!--control->claims.count)
			free_control(control);
	}
	if (!refused && order->task > control->grant.id &&
	    (is_command ? order->source == ORDER_REQUESTED : *order->moved_by))
		revoke_grant(control, decision, control->record.controller,
			     is_command ? command_names[order->kind] : "a command was sent");
	if (!refused && is_command && is_movement(order->kind) &&
	    order->task == control->record.moving && order->task > control->record.stop_task)
		control->record.steered = true;
	if (*order->moved_by && answer == ANSWER_DONE && order->task > control->record.stop_task &&
	    same(order->job, control->record.job.id)) {
		control->record.control_by_stop = false;
		stop_end(control, decision, order->moved_by,
			 *order->job || order->kind == COMMAND_RESUME ? "resumed" : "moved");
	}
}

void arbiter_answer(struct vehicle_control *control, struct decision *decision,
		    const struct order *order, enum answer_kind answer, const char *message)
{
	struct job *job = &control->record.job;

	settle_request(control, decision, order, answer);
	if (!has_job(control) || !same(order->job, job->id) || order->kind == COMMAND_CANCEL)
		return;
	if (order->task == control->pending_hold) {
		control->pending_hold = 0;
		control->pause_answered_ms = decision->now_ms;
		/* A patrol that had not begun is cancelled, which its status will tell. */
		if (answer == ANSWER_DONE && job->patrol != PATROL_SENT &&
		    job->patrol != PATROL_SHOWN)
			job_pause(control, decision);
	} else if (order->task == control->pending_resume) {
		control->pending_resume = 0;
		control->pause_answered_ms = decision->now_ms;
		if (answer == ANSWER_DONE)
			job_resume(control, decision, job->held_by);
		else
			job->held = true;
	}
	if (!is_route(order->kind) || order->task != job->task || !job->patrol ||
	    job->patrol == PATROL_FLYING || job->patrol == PATROL_ORPHANED)
		return;
	if (answer == ANSWER_NOT_SENT && order->kind == COMMAND_ADOPT)
		job->patrol = PATROL_ORPHANED;
	else if (answer == ANSWER_NOT_SENT || answer == ANSWER_REFUSED)
		give_up_patrol(control, decision, order->source == ORDER_REQUESTED, message);
}
