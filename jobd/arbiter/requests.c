/* What the arbiter does with a caller's request. */
#include "jobd/arbiter/guards.h"

static void pass_on(struct seat *seat, struct turn *turn, enum command_kind kind)
{
	move_send(seat, turn, ORDER_REQUESTED, kind);
	turn->order.replies = true;
}

static void keep(struct seat *seat, struct turn *turn, enum command_kind kind)
{
	seat->record.job.keeps = turn->keep = true;
	seat->record.job.kept = kind;
}

/* The person who wants this, or "" if a plugin acts by itself. */
static const char *person_behind(const struct caller *caller)
{
	return is_person(caller) ? caller->name : caller->pilot;
}

static void hold_job(struct seat *seat, struct turn *turn, const struct caller *caller)
{
	const char *person = person_behind(caller);

	move_hold(seat, caller->name);
	pass_on(seat, turn, COMMAND_HOLD);
	seat->hold = turn->order.task;
	if (*person) {
		seat->record.job.held_by_person = true;
		stop_begin(seat, turn, person, STOP_HOLD);
	}
}

/* A status from before the hold's answer may still say that there is nothing to resume; the link
 * then has the last word. */
static bool refuse_without_consent(const struct seat *seat, struct turn *turn)
{
	const struct job *job = &seat->record.job;

	return turn->status_ms > seat->settled_ms &&
	       refuse_unable(turn, job->patrol ? COMMAND_RESUME : job->kept);
}

static void resume_job(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	struct job *job = &seat->record.job;

	if (!job->held) {
		REFUSE(turn, REFUSAL_INVALID, "the job is not paused");
		return;
	}
	if (seat->hold) {
		REFUSE(turn, REFUSAL_CONFLICT, "a hold is still under way");
		return;
	}
	if (refuse_unreachable(turn) || refuse_failsafe(turn) || refuse_breach(turn, request))
		return;
	if (job->patrol ? !job->paused : !job->keeps) {
		move_resume(seat, turn, caller->name);
		stop_end(seat, turn, person_behind(caller), "resumed");
		TEXT_SET(turn->message, "the job goes on");
		return;
	}
	if (refuse_without_consent(seat, turn))
		return;
	if (job->patrol)
		move_send(seat, turn, ORDER_BARE, COMMAND_RESUME);
	else
		move_send(seat, turn, ORDER_KEPT, job->kept);
	turn->order.replies = true;
	TEXT_SET(turn->order.mover, "%s", person_behind(caller));
	seat->resume = turn->order.task;
	job->held = false;
	TEXT_SET(job->held_by, "%s", caller->name);
}

/* A refusal would fail a plugin that knows nothing of pausing, and it would send the vehicle home.
 */
static void keep_for_resume(struct seat *seat, struct turn *turn, enum command_kind kind)
{
	const struct job *job = &seat->record.job;

	if (job->patrol || !(is_movement(kind) || is_homing(kind))) {
		REFUSE(turn, REFUSAL_CONFLICT, "the job is held by %s", job->held_by);
		return;
	}
	keep(seat, turn, kind);
	TEXT_SET(turn->message, "not sent: the job is held by %s; kept for when it resumes",
		 job->held_by);
}

static void command_from_plugin(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	enum command_kind kind = request->command;
	struct job *job = &seat->record.job;

	if (!is_its_plugin(seat, caller) || (*request->job && !same(request->job, job->id))) {
		REFUSE(turn, REFUSAL_FORBIDDEN,
		       "a plugin commands only the vehicle of its own job");
	} else if (kind == COMMAND_RESUME) {
		if (*caller->pilot)
			resume_job(seat, turn, request);
		else
			REFUSE(turn, REFUSAL_FORBIDDEN, "only a pilot lifts a hold");
	} else if (kind == COMMAND_HOLD && job->held) {
		TEXT_SET(turn->message, "not sent: the job is already held by %s", job->held_by);
		if (*caller->pilot)
			hold_job(seat, turn, caller);
	} else if (kind == COMMAND_HOLD && (*caller->pilot || job->patrol)) {
		hold_job(seat, turn, caller);
	} else if (!command_is_safety(kind) && refuse_breach(turn, request)) {
		return;
	} else if (job->held) {
		keep_for_resume(seat, turn, kind);
	} else if (job->patrol && !command_is_safety(kind)) {
		REFUSE(turn, REFUSAL_INVALID, "a patrol is under way");
	} else if (command_is_safety(kind) ||
		   !(refuse_unreachable(turn) || refuse_disarm_in_flight(turn, kind))) {
		if (is_movement(kind) || is_homing(kind))
			keep(seat, turn, kind);
		else
			job->keeps = false;
		pass_on(seat, turn, kind);
	}
}

static void safety_from_person(struct seat *seat, struct turn *turn, const struct caller *caller,
			       enum command_kind kind)
{
	struct seat_record *record = &seat->record;

	if (has_job(seat)) {
		move_end(seat, turn, RESULT_STOPPED, caller->name, "%s: %s", caller->name,
			 kind == COMMAND_RETURN_HOME ? "return home" : command_names[kind]);
	} else if (!held_by_another(seat, caller)) {
		bool by_stop = !*record->controller || record->control_by_stop;

		give_control(seat, turn, caller->name, caller);
		record->control_by_stop = by_stop;
	}
	move_revoke(seat, turn, caller->name, command_names[kind]);
	pass_on(seat, turn, kind);
	stop_begin(seat, turn, caller->name, stop_cause_of(kind));
}

static void command_outside_job(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	enum command_kind kind = request->command;

	if (refuse_breach(turn, request) || refuse_another(seat, turn, caller) ||
	    (kind != COMMAND_DISARM && refuse_grounded(seat, turn)) || refuse_unreachable(turn) ||
	    refuse_disarm_in_flight(turn, kind))
		return;
	move_revoke(seat, turn, caller->name, command_names[kind]);
	pass_on(seat, turn, kind);
	claim_control(seat, turn, caller);
	if (is_movement(kind) || kind == COMMAND_RESUME)
		TEXT_SET(turn->order.mover, "%s", caller->name);
}

static void command_from_person(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	enum command_kind kind = request->command;

	if (has_job(seat) && kind == COMMAND_HOLD) {
		hold_job(seat, turn, caller);
	} else if (has_job(seat) && kind == COMMAND_RESUME) {
		resume_job(seat, turn, request);
	} else if (command_is_safety(kind)) {
		safety_from_person(seat, turn, caller, kind);
	} else {
		command_outside_job(seat, turn, request);
	}
}

static void command(struct seat *seat, struct turn *turn, const struct request *request)
{
	if ((int)request->command >= COMMAND_PUBLIC_KINDS)
		REFUSE(turn, REFUSAL_INVALID, "%s is the arbiter's own command",
		       command_names[request->command]);
	else if (request->caller.role == CALLER_PLUGIN)
		command_from_plugin(seat, turn, request);
	else
		command_from_person(seat, turn, request);
}

static bool mode_is_alive(const struct vehicle_status *status, const char *name)
{
	for (size_t i = 0; i < status->mode_count; i++)
		if (same(status->modes[i].name, name))
			return status->modes[i].alive;
	return false;
}

static bool refuse_unfit(struct turn *turn, const struct request *request)
{
	const struct vehicle_status *status = turn->status;
	const char *mode = request->onboard_mode;
	bool patrols = same(mode, MODE_PATROL);
	unsigned needs = request->needs | (patrols ? 1U << COMMAND_PATROL : 0);

	/* On the ground an aircraft can do nothing else yet, but one that can take off will. */
	if (needs & 1U << COMMAND_TAKEOFF && status->landed != TRUTH_NO)
		needs &= ~(1U << COMMAND_GOTO | 1U << COMMAND_ORBIT | 1U << COMMAND_HOLD |
			   1U << COMMAND_LAND | 1U << COMMAND_RETURN_HOME);
	if (!refuse_failsafe(turn) && *mode && !patrols && !mode_is_alive(status, mode))
		REFUSE(turn, REFUSAL_INVALID, "the vehicle does not run the onboard mode %s", mode);
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS && !turn->refusal; kind++)
		if (needs & 1U << kind)
			refuse_unable(turn, kind);
	return turn->refusal != REFUSAL_NONE;
}

static bool refuse_start(const struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct job *job = &seat->record.job;
	struct caller starter = request->caller;

	if (starter.role == CALLER_PLUGIN && !same(starter.plugin, request->plugin)) {
		REFUSE(turn, REFUSAL_FORBIDDEN, "a plugin starts only its own kind of job");
		return true;
	}
	if (*starter.pilot) {
		TEXT_SET(starter.name, "%s", request->caller.pilot);
		starter.role = CALLER_PILOT;
	}
	if (!is_person(&starter) && refuse_stopped(seat, turn))
		return true;
	if (has_job(seat)) {
		REFUSE(turn, REFUSAL_CONFLICT, "busy with the %s job %s", job->plugin, job->id);
		return true;
	}
	return refuse_grounded(seat, turn) || refuse_another(seat, turn, &starter) ||
	       refuse_unreachable(turn) || refuse_unfit(turn, request);
}

static void start(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	struct seat_record *record = &seat->record;
	struct job *job = &record->job;

	if (refuse_start(seat, turn, request))
		return;
	if (*record->controller) {
		TEXT_SET(job->displaced.controller, "%s", record->controller);
		job->displaced.from_centre = record->from_centre;
		job->displaced.control_by_stop = record->control_by_stop;
	}
	job->displaced.stop = record->stop;
	stop_end(seat, turn, person_behind(caller), "given a job");
	move_revoke(seat, turn, caller->name, "a job started");
	TEXT_SET(job->id, "%s", request->job);
	TEXT_SET(job->plugin, "%s", request->plugin);
	job->onboard = *request->onboard_mode;
	job->since = seat->serial;
	give_control(seat, turn, request->plugin_operator, &request->caller);
	seat->lease_ms = turn->now_ms + JOB_LEASE_MS;
	seat->idle_ms = turn->now_ms + 2 * JOB_IDLE_MS;
	move_report(turn, EVENT_JOB_START, caller->name, "started %s", job->plugin);
}

/* Whether the job's last movement may still be going on, or waiting to begin. */
static bool leaves_work(const struct seat *seat, const struct vehicle_status *status)
{
	const struct job *job = &seat->record.job;

	return job->patrol || (job->task && !(status && status->task.id == seat->record.moving &&
					      status->task.phase == PHASE_ENDED));
}

static void end_from_plugin(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct job *job = &seat->record.job;
	bool completed = request->result == RESULT_COMPLETED;
	const char *reason = request->reason;

	if (job->onboard && job->patrol && request->result != RESULT_FAILED) {
		REFUSE(turn, REFUSAL_CONFLICT,
		       "the vehicle has not shown the end of its patrol; the job ends when it "
		       "does");
		return;
	}
	if (job->onboard && completed) {
		reason = "its plugin said completed, but the vehicle did not show that";
		completed = false;
	}
	if (leaves_work(seat, turn->status))
		move_stop(seat, turn);

	/* What its plugin sent while it was held, such as the trip home, was never carried out. */
	char note[NAME_SIZE + 64] = "";

	if (job->held && !job->patrol)
		TEXT_SET(note, "%sheld by %s, so the vehicle was not sent on", *reason ? "; " : "",
			 job->held_by);
	move_end(seat, turn, completed ? RESULT_COMPLETED : RESULT_FAILED, request->caller.name,
		 "%s%s", reason, note)
		->notify = false;
}

static void end(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	bool stopped = is_person(caller);

	if (caller->role == CALLER_PLUGIN) {
		end_from_plugin(seat, turn, request);
		return;
	}
	if (stopped || seat->record.job.task)
		move_stop(seat, turn);
	if (stopped && !*request->reason)
		move_end(seat, turn, RESULT_STOPPED, caller->name, "stopped by %s", caller->name);
	else
		move_end(seat, turn, stopped ? RESULT_STOPPED : RESULT_FAILED, caller->name, "%s",
			 request->reason);
	if (stopped)
		stop_begin(seat, turn, caller->name, STOP_JOB);
}

static void change_job(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	bool trusted = is_its_plugin(seat, caller) || caller->role == CALLER_SYSTEM;

	if (!has_job(seat) || !same(request->job, seat->record.job.id))
		REFUSE(turn, REFUSAL_NOT_FOUND, "the job %s is not active", request->job);
	else if (request->kind == REQUEST_END && (trusted || is_person(caller)))
		end(seat, turn, request);
	else if (!trusted)
		REFUSE(turn, REFUSAL_FORBIDDEN, "the job belongs to the plugin %s",
		       seat->record.job.plugin);
	else if (caller->role ==
		 CALLER_SYSTEM) /* it updates a job once its plugin has taken it on */
		memset(&seat->record.job.displaced, 0, sizeof(seat->record.job.displaced));
}

void arbiter_request(struct seat *seat, struct turn *turn, const struct request *request)
{
	enum request_kind kind = request->kind;

	if (request->caller.role == CALLER_VIEWER)
		REFUSE(turn, REFUSAL_FORBIDDEN, "a viewer may only read");
	else if (kind == REQUEST_UPDATE || kind == REQUEST_END)
		change_job(seat, turn, request);
	else if (request->caller.role == CALLER_SYSTEM)
		REFUSE(turn, REFUSAL_FORBIDDEN, "the system may only update and end jobs");
	else if (kind == REQUEST_TAKE || kind == REQUEST_RELEASE)
		control_change(seat, turn, request);
	else if (kind == REQUEST_SERVICE)
		upkeep_service(seat, turn, request);
	else if (refuse_overtaken(turn, request))
		return;
	else if (kind == REQUEST_START)
		start(seat, turn, request);
	else if (kind == REQUEST_DRIVER)
		upkeep_driver(seat, turn, request);
	else if (kind == REQUEST_GRANT)
		upkeep_grant(seat, turn, request);
	else
		command(seat, turn, request);
}

bool arbiter_renew(struct seat *seat, const char *job, int64_t now_ms)
{
	if (!has_job(seat) || !same(job, seat->record.job.id))
		return false;
	seat->lease_ms = now_ms + JOB_LEASE_MS;
	seat->record.job.lost = false;
	return true;
}
