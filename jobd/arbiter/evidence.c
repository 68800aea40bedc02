/* What the arbiter concludes from a link's status and answers. The two travel apart and either may
 * come first, so nothing is concluded about a task until the status carries its number. */
#include "jobd/arbiter/moves.h"

static bool is_jobs(const struct task *task, const struct job *job)
{
	return task->phase != PHASE_NONE && same(task->job, job->id) && task->id >= job->task;
}

static void fail(struct seat *seat, struct turn *turn, const char *reason)
{
	move_stop(seat, turn);
	move_end(seat, turn, RESULT_FAILED, OPERATOR_SYSTEM, "%s", reason);
}

/* A hold cancels a patrol that has not begun, or that cannot be paused. A job that is not onboard
 * outlives its patrol. */
static void patrol_fell_through(struct seat *seat, struct turn *turn, bool cancelled,
				const char *reason)
{
	struct job *job = &seat->record.job;

	if (!job->onboard) {
		job->patrol = PATROL_NONE;
		job->keeps = false;
		return;
	}
	move_abandon(seat, turn);
	if (cancelled && job->held && job->held_by_person)
		move_end(seat, turn, RESULT_STOPPED, job->held_by, "%s: hold", job->held_by);
	else
		move_end(seat, turn, RESULT_FAILED, OPERATOR_VEHICLE, "%s",
			 *reason ? reason : "the vehicle gave up its patrol");
}

static void patrol_done(struct seat *seat, struct turn *turn, const struct task *task)
{
	struct job *job = &seat->record.job;

	job->patrol = PATROL_NONE;
	job->keeps = false;
	seat->record.moving = 0;
	if (job->onboard)
		move_end(seat, turn, RESULT_COMPLETED, OPERATOR_VEHICLE, "%s", task->text);
}

/* The vehicle may be obeying a resume from before a person's latest hold, so that one stands. */
static void moves_again(struct seat *seat, struct turn *turn, const char *by)
{
	struct job *job = &seat->record.job;
	bool stays_held = job->held && job->held_by_person;

	move_resume(seat, turn, by);
	job->held = job->held_by_person = stays_held;
}

static void follow_pause(struct seat *seat, struct turn *turn, const struct task *task)
{
	const struct job *job = &seat->record.job;

	if (turn->status_ms <= seat->settled_ms || seat->resume)
		return;
	if (task->phase == PHASE_PAUSED)
		move_pause(seat, turn);
	else if (task->phase == PHASE_RUNNING && job->paused && !seat->hold)
		moves_again(seat, turn, OPERATOR_VEHICLE);
}

/* A link whose onboard mode fails turns for home by itself, under the patrol's number. */
static const struct task *patrol_shown(const struct vehicle_status *status, const struct job *job)
{
	const struct task *last = &status->last_patrol;
	bool turned = is_homing(status->task.kind) && last->id == status->task.id;

	return turned && is_jobs(last, job) && last->outcome == OUTCOME_FAILED ? last
									       : &status->task;
}

static void follow_patrol(struct seat *seat, struct turn *turn)
{
	struct job *job = &seat->record.job;
	const struct task *task = patrol_shown(turn->status, job);

	if (!is_jobs(task, job) || !is_route(task->kind)) {
		if (task->id > job->task || job->patrol == PATROL_SHOWN ||
		    job->patrol == PATROL_FLYING)
			patrol_fell_through(seat, turn, job->patrol < PATROL_FLYING,
					    "another command replaced its patrol");
		return;
	}
	job->task = seat->record.moving = task->id;
	if (task->phase >= PHASE_RUNNING || job->patrol < PATROL_FLYING) {
		job->item = task->item;
		job->items = task->items;
	}
	if (task->phase == PHASE_RUNNING || task->phase == PHASE_PAUSED) {
		job->patrol = PATROL_FLYING;
		follow_pause(seat, turn, task);
	} else if (task->phase != PHASE_ENDED) {
		if (job->patrol == PATROL_SENT)
			job->patrol = PATROL_SHOWN;
	} else if (task->outcome == OUTCOME_DONE) {
		patrol_done(seat, turn, task);
	} else {
		patrol_fell_through(seat, turn, task->outcome == OUTCOME_CANCELLED, task->text);
	}
}

/* Commands leave before they are stored, and a link acts alone when it loses the arbiter. So after
 * a gap the vehicle may be doing something that the record does not know. */
static void check_job(struct seat *seat, struct turn *turn)
{
	const struct vehicle_status *status = turn->status;
	const struct task *task = &status->task;
	struct job *job = &seat->record.job;
	bool unrecorded = is_jobs(task, job) && task->id > job->task;
	bool sent_home = unrecorded ? is_homing(task->kind) : job->keeps && is_homing(job->kept);

	if (job->patrol)
		return;
	if (unrecorded && task->kind == COMMAND_PATROL) {
		job->patrol = PATROL_SENT;
		job->keeps = false; /* its route was never stored */
	} else if (job->task && status->armed != TRUTH_NO && (!sent_home || job->held) &&
		   (status->mode == MODE_RETURN || status->mode == MODE_LAND)) {
		move_abandon(seat, turn);
		move_end(seat, turn, RESULT_FAILED, OPERATOR_VEHICLE,
			 "the vehicle turned for home while the arbiter was out of touch");
	} else if (unrecorded && is_movement(task->kind)) {
		job->task = seat->record.moving = task->id;
		job->keeps = false;
		if (task->phase == PHASE_PAUSED)
			move_pause(seat, turn);
		else if (job->paused && task->phase == PHASE_RUNNING)
			moves_again(seat, turn, OPERATOR_SYSTEM);
	} else if (is_jobs(task, job) && job->keeps &&
		   (task->phase == PHASE_PAUSED || task->kind == COMMAND_HOLD) && !seat->resume) {
		if (status->mode == MODE_HOLD)
			move_pause(seat, turn);
		else if (!job->held)
			move_hold(seat, OPERATOR_VEHICLE);
	}
}

/* The pilot and a failsafe are in charge, so nothing is sent. */
static bool end_if_overruled(struct seat *seat, struct turn *turn)
{
	const struct vehicle_status *status = turn->status;
	const struct task *task = &status->task;
	struct seat_record *record = &seat->record;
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
	move_abandon(seat, turn);
	if (ended && *task->text && task->outcome == (failsafe ? OUTCOME_FAILSAFE : OUTCOME_PILOT))
		move_end(seat, turn, failsafe ? RESULT_FAILSAFE : RESULT_STOPPED, OPERATOR_VEHICLE,
			 "%s", task->text);
	else if (failsafe)
		move_end(seat, turn, RESULT_FAILSAFE, OPERATOR_VEHICLE, "failsafe%s%s",
			 *status->failsafe ? ": " : "", status->failsafe);
	else
		move_end(seat, turn, RESULT_STOPPED, OPERATOR_VEHICLE, "%s",
			 *status->takeover ? status->takeover : "the pilot took over");
	return true;
}

static void judge_job(struct seat *seat, struct turn *turn, bool online)
{
	const struct vehicle_status *status = turn->status;
	const struct task *task = &status->task;
	struct job *job = &seat->record.job;

	if (end_if_overruled(seat, turn))
		return;
	if (task->id > job->since && !same(task->job, job->id)) {
		move_end(seat, turn, RESULT_STOPPED, OPERATOR_SYSTEM,
			 "an operator's %s reached the vehicle", command_names[task->kind]);
		return;
	}
	if (!seat->checked)
		check_job(seat, turn);
	if (job->patrol == PATROL_ORPHANED && is_jobs(task, job))
		job->patrol = PATROL_FLYING;
	if (job->patrol == PATROL_ORPHANED) {
		/* A link that adopts a patrol may steer it on. */
		if (is_stopped(seat))
			fail(seat, turn, "the vehicle's link restarted while it was stopped");
		else if (online)
			move_send(seat, turn, ORDER_KEPT, COMMAND_ADOPT);
	} else if (job->patrol) {
		follow_patrol(seat, turn);
	} else if (is_jobs(task, job) && task->id == seat->record.moving && is_homing(task->kind)) {
		fail(seat, turn,
		     status->early_end.id == task->id ? status->early_end.text
						      : "the vehicle's link turned it for home");
	} else if (job->held && is_jobs(task, job) && task->phase == PHASE_PAUSED) {
		follow_pause(seat, turn, task);
	}

	bool busy = job->patrol || (is_open(task) && task->phase <= PHASE_WAITING) ||
		    (status->armed != TRUTH_NO && (!job->onboard || job->held));

	if (busy && seat->idle_ms < turn->now_ms + JOB_IDLE_MS)
		seat->idle_ms = turn->now_ms + JOB_IDLE_MS;
}

static void link_restarted(struct seat *seat, struct turn *turn)
{
	struct seat_record *record = &seat->record;
	struct job *job = &record->job;

	TEXT_SET(record->boot, "%s", turn->status->boot);
	record->failsafes = record->takeovers = record->early_ends = 0;
	move_revoke(seat, turn, OPERATOR_SYSTEM, "the vehicle's link restarted");
	if (job->patrol >= PATROL_FLYING && job->keeps) {
		job->patrol = PATROL_ORPHANED;
		return;
	}
	unattended_lose_task(seat, turn, "the vehicle's link restarted");
	if (has_job(seat))
		fail(seat, turn, "the vehicle's link restarted");
}

static void report_vehicle(struct seat *seat, struct turn *turn, bool online)
{
	const struct vehicle_status *status = turn->status;
	const struct task *task = &status->task;
	struct seat_record *record = &seat->record;
	bool active = *status->failsafe && status->armed != TRUTH_NO;

	if (status->failsafes > record->failsafes) {
		move_report(turn, EVENT_FAILSAFE_ON, OPERATOR_VEHICLE, "failsafe%s%s",
			    *status->failsafe ? ": " : "", status->failsafe);
		record->failsafe = true;
		move_revoke(seat, turn, OPERATOR_VEHICLE, "failsafe");
	}
	if (status->takeovers > record->takeovers)
		move_revoke(seat, turn, OPERATOR_VEHICLE, "the pilot took over");
	if (record->failsafe && !active && online) {
		move_report(turn, EVENT_FAILSAFE_OFF, OPERATOR_VEHICLE, "failsafe is over");
		record->failsafe = false;
	}
	if (task->outcome == OUTCOME_DONE && task->id > record->completed &&
	    (task->kind == COMMAND_TAKEOFF || task->kind == COMMAND_LAND || is_route(task->kind))) {
		move_report(turn, EVENT_MODE_COMPLETED, OPERATOR_VEHICLE, "%s",
			    is_route(task->kind) ? "mission" : command_names[task->kind]);
		record->completed = task->id;
	}
}

/* The first cancel may have been lost, or have named a later task that the link then refused.
 * And a job may have ended with a movement that a restart kept out of the record. */
static void cancel_abandoned(struct seat *seat, struct turn *turn)
{
	const struct task *task = &turn->status->task;
	bool unwanted = task->id <= seat->record.abandoned ||
			(*task->job && !same(task->job, seat->record.job.id));

	if (is_open(task) && is_movement(task->kind) && unwanted &&
	    turn->now_ms >= seat->cancel_ms && !turn->order.source) {
		move_cancel(seat, turn, task->id);
		turn->order.repeat = true;
	}
}

void arbiter_observe(struct seat *seat, struct turn *turn)
{
	const struct vehicle_status *status = turn->status;

	if (!status) {
		seat->checked = false;
		move_revoke(seat, turn, OPERATOR_SYSTEM, "the vehicle's link was lost");
		return;
	}

	bool online = vehicle_is_online(status, turn->now_ms);

	if (seat->serial < status->task.id)
		seat->serial = status->task.id;
	if (seat->heard_ms < status->at_ms)
		seat->heard_ms = status->at_ms;
	if (!same(seat->record.boot, status->boot))
		link_restarted(seat, turn);
	report_vehicle(seat, turn, online);
	unattended_observe(seat, turn);
	if (has_job(seat))
		judge_job(seat, turn, online);
	stop_observe(seat, turn);
	cancel_abandoned(seat, turn);
	seat->record.failsafes = status->failsafes;
	seat->record.takeovers = status->takeovers;
	seat->checked = true;
}

/* A person's order gains control and ends a stop only if the link accepts it. */
static void settle_request(struct seat *seat, struct turn *turn, const struct order *order,
			   enum answer_kind answer)
{
	bool refused = answer == ANSWER_REFUSED || answer == ANSWER_NOT_SENT;

	if (seat->claims.count && order->replies && order->task >= seat->claims.first_task &&
	    !command_is_safety(order->kind)) {
		if (!refused)
			memset(&seat->claims, 0, sizeof(seat->claims));
		else if (!--seat->claims.count)
			move_free(seat);
	}
	if (*order->mover && answer == ANSWER_DONE && order->task > seat->record.stop_task &&
	    same(order->job, seat->record.job.id)) {
		seat->record.control_by_stop = false;
		stop_end(seat, turn, order->mover,
			 *order->job || order->kind == COMMAND_RESUME ? "resumed" : "moved");
	}
}

void arbiter_answer(struct seat *seat, struct turn *turn, const struct order *order,
		    enum answer_kind answer, const char *message)
{
	struct job *job = &seat->record.job;

	settle_request(seat, turn, order, answer);
	if (!has_job(seat) || !same(order->job, job->id) || order->kind == COMMAND_CANCEL)
		return;
	if (order->task == seat->hold) {
		seat->hold = 0;
		seat->settled_ms = turn->now_ms;
		/* A patrol that had not begun is cancelled, which its status will tell. */
		if (answer == ANSWER_DONE && job->patrol != PATROL_SENT &&
		    job->patrol != PATROL_SHOWN)
			move_pause(seat, turn);
	} else if (order->task == seat->resume) {
		seat->resume = 0;
		seat->settled_ms = turn->now_ms;
		if (answer == ANSWER_DONE)
			move_resume(seat, turn, job->held_by);
		else
			job->held = true;
	}
	if (!is_route(order->kind) || order->task != job->task || !job->patrol ||
	    job->patrol == PATROL_FLYING || job->patrol == PATROL_ORPHANED)
		return;
	if (answer == ANSWER_NOT_SENT && order->kind == COMMAND_ADOPT)
		job->patrol = PATROL_ORPHANED;
	else if (answer == ANSWER_NOT_SENT || answer == ANSWER_REFUSED)
		patrol_fell_through(seat, turn, order->source == ORDER_REQUESTED, message);
}
