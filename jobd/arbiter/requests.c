/* What the arbiter does with a caller's request. */
#include "jobd/arbiter/guards.h"

static void forward_command(struct vehicle_control *control, struct decision *decision,
			    enum command_kind kind)
{
	send_to_link(control, decision, ORDER_REQUESTED, kind);
	decision->order.replies = true;
}

static void keep(struct vehicle_control *control, struct decision *decision, enum command_kind kind)
{
	control->record.job.has_kept_command = decision->keep = true;
	control->record.job.kept = kind;
}

/* The person who wants this, or "" if a plugin acts by itself. */
static const char *person_behind(const struct caller *caller)
{
	return is_person(caller) ? caller->name : caller->pilot;
}

static void hold_job(struct vehicle_control *control, struct decision *decision,
		     const struct caller *caller)
{
	const char *person = person_behind(caller);

	job_hold(control, caller->name);
	forward_command(control, decision, COMMAND_HOLD);
	control->pending_hold = decision->order.task;
	if (*person) {
		control->record.job.held_by_person = true;
		stop_begin(control, decision, person, STOP_HOLD);
	}
}

/* Refuses a resume that the link's status says it cannot do. A status from before the hold's answer
 * may still say that nothing is paused, so in that case the link is left to decide. */
static bool refuse_without_consent(const struct vehicle_control *control, struct decision *decision)
{
	const struct job *job = &control->record.job;

	return decision->status_ms > control->pause_answered_ms &&
	       refuse_unable(decision, job->patrol ? COMMAND_RESUME : job->kept);
}

static void resume_job(struct vehicle_control *control, struct decision *decision,
		       const struct request *request)
{
	const struct caller *caller = &request->caller;
	struct job *job = &control->record.job;

	if (!job->held) {
		REFUSE(decision, REFUSAL_INVALID, "the job is not paused");
		return;
	}
	if (control->pending_hold) {
		REFUSE(decision, REFUSAL_CONFLICT, "a hold is still under way");
		return;
	}
	if (refuse_unreachable(decision) || refuse_failsafe(decision) ||
	    refuse_breach(decision, request))
		return;
	if (job->patrol ? !job->paused : !job->has_kept_command) {
		job_resume(control, decision, caller->name);
		stop_end(control, decision, person_behind(caller), "resumed");
		TEXT_SET(decision->message, "the job goes on");
		return;
	}
	if (refuse_without_consent(control, decision))
		return;
	if (job->patrol)
		send_to_link(control, decision, ORDER_BARE, COMMAND_RESUME);
	else
		send_to_link(control, decision, ORDER_KEPT, job->kept);
	decision->order.replies = true;
	TEXT_SET(decision->order.moved_by, "%s", person_behind(caller));
	control->pending_resume = decision->order.task;
	job->held = false;
	TEXT_SET(job->held_by, "%s", caller->name);
}

/* A held job's movement is accepted and kept, but not sent. A plugin that knows nothing of pausing
 * would take a refusal for a failure, and give up its job. */
static void keep_for_resume(struct vehicle_control *control, struct decision *decision,
			    enum command_kind kind)
{
	const struct job *job = &control->record.job;

	if (job->patrol || !(is_movement(kind) || is_homing(kind))) {
		REFUSE(decision, REFUSAL_CONFLICT, "the job is held by %s", job->held_by);
		return;
	}
	keep(control, decision, kind);
	TEXT_SET(decision->message, "not sent: the job is held by %s; kept for when it resumes",
		 job->held_by);
}

static void command_from_plugin(struct vehicle_control *control, struct decision *decision,
				const struct request *request)
{
	const struct caller *caller = &request->caller;
	enum command_kind kind = request->command;
	struct job *job = &control->record.job;

	if (!is_its_plugin(control, caller) || (*request->job && !same(request->job, job->id))) {
		REFUSE(decision, REFUSAL_FORBIDDEN,
		       "a plugin commands only the vehicle of its own job");
	} else if (kind == COMMAND_RESUME) {
		if (*caller->pilot)
			resume_job(control, decision, request);
		else
			REFUSE(decision, REFUSAL_FORBIDDEN, "only a pilot lifts a hold");
	} else if (kind == COMMAND_HOLD && job->held) {
		TEXT_SET(decision->message, "not sent: the job is already held by %s",
			 job->held_by);
		if (*caller->pilot)
			hold_job(control, decision, caller);
	} else if (kind == COMMAND_HOLD && (*caller->pilot || job->patrol)) {
		hold_job(control, decision, caller);
	} else if (!command_is_safety(kind) && refuse_breach(decision, request)) {
		return;
	} else if (job->held) {
		keep_for_resume(control, decision, kind);
	} else if (job->patrol && !command_is_safety(kind)) {
		REFUSE(decision, REFUSAL_INVALID, "a patrol is under way");
	} else if (command_is_safety(kind) ||
		   !(refuse_unreachable(decision) || refuse_disarm_in_flight(decision, kind))) {
		if (is_movement(kind) || is_homing(kind))
			keep(control, decision, kind);
		else
			job->has_kept_command = false;
		forward_command(control, decision, kind);
	}
}

static void safety_from_person(struct vehicle_control *control, struct decision *decision,
			       const struct caller *caller, enum command_kind kind)
{
	struct control_record *record = &control->record;

	if (has_job(control)) {
		job_end(control, decision, RESULT_STOPPED, caller->name, "%s: %s", caller->name,
			kind == COMMAND_RETURN_HOME ? "return home" : command_names[kind]);
	} else if (!held_by_another(control, caller)) {
		bool by_stop = !*record->controller || record->control_by_stop;

		give_control(control, decision, caller->name, caller);
		record->control_by_stop = by_stop;
	}
	revoke_grant(control, decision, caller->name, command_names[kind]);
	forward_command(control, decision, kind);
	stop_begin(control, decision, caller->name, stop_cause_of(kind));
}

static void command_outside_job(struct vehicle_control *control, struct decision *decision,
				const struct request *request)
{
	const struct caller *caller = &request->caller;
	enum command_kind kind = request->command;

	if (refuse_breach(decision, request) || refuse_another(control, decision, caller) ||
	    (kind != COMMAND_DISARM && refuse_grounded(control, decision)) ||
	    refuse_unreachable(decision) || refuse_disarm_in_flight(decision, kind))
		return;
	forward_command(control, decision, kind);
	claim_control(control, decision, caller);
	if (is_movement(kind) || kind == COMMAND_RESUME)
		TEXT_SET(decision->order.moved_by, "%s", caller->name);
}

static void command_from_person(struct vehicle_control *control, struct decision *decision,
				const struct request *request)
{
	const struct caller *caller = &request->caller;
	enum command_kind kind = request->command;

	if (has_job(control) && kind == COMMAND_HOLD) {
		hold_job(control, decision, caller);
	} else if (has_job(control) && kind == COMMAND_RESUME) {
		resume_job(control, decision, request);
	} else if (command_is_safety(kind)) {
		safety_from_person(control, decision, caller, kind);
	} else {
		command_outside_job(control, decision, request);
	}
}

static void command(struct vehicle_control *control, struct decision *decision,
		    const struct request *request)
{
	if ((int)request->command >= COMMAND_PUBLIC_KINDS)
		REFUSE(decision, REFUSAL_INVALID, "%s is the arbiter's own command",
		       command_names[request->command]);
	else if (request->caller.role == CALLER_PLUGIN)
		command_from_plugin(control, decision, request);
	else
		command_from_person(control, decision, request);
}

static bool mode_is_alive(const struct vehicle_status *status, const char *name)
{
	for (size_t i = 0; i < status->mode_count; i++)
		if (same(status->modes[i].name, name))
			return status->modes[i].alive;
	return false;
}

static bool refuse_unfit(struct decision *decision, const struct request *request)
{
	const struct vehicle_status *status = decision->status;
	const char *mode = request->onboard_mode;
	bool patrols = same(mode, MODE_PATROL);
	unsigned needs = request->needs | (patrols ? 1U << COMMAND_PATROL : 0);

	/* On the ground an aircraft refuses the commands of flight. If it can take off, it will be
	 * able to carry them out by the time the job needs them. */
	if (needs & 1U << COMMAND_TAKEOFF && status->landed != TRUTH_NO)
		needs &= ~(1U << COMMAND_GOTO | 1U << COMMAND_ORBIT | 1U << COMMAND_HOLD |
			   1U << COMMAND_LAND | 1U << COMMAND_RETURN_HOME);
	if (!refuse_failsafe(decision) && *mode && !patrols && !mode_is_alive(status, mode))
		REFUSE(decision, REFUSAL_INVALID, "the vehicle does not run the onboard mode %s",
		       mode);
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS && !decision->refusal; kind++)
		if (needs & 1U << kind)
			refuse_unable(decision, kind);
	return decision->refusal != REFUSAL_NONE;
}

static bool refuse_start(const struct vehicle_control *control, struct decision *decision,
			 const struct request *request)
{
	const struct job *job = &control->record.job;
	struct caller starter = request->caller;

	if (starter.role == CALLER_PLUGIN && !same(starter.plugin, request->plugin)) {
		REFUSE(decision, REFUSAL_FORBIDDEN, "a plugin starts only its own kind of job");
		return true;
	}
	if (*starter.pilot) {
		TEXT_SET(starter.name, "%s", request->caller.pilot);
		starter.role = CALLER_PILOT;
	}
	if (!is_person(&starter) && refuse_stopped(control, decision))
		return true;
	if (has_job(control)) {
		REFUSE(decision, REFUSAL_CONFLICT, "busy with the %s job %s", job->plugin, job->id);
		return true;
	}
	return refuse_grounded(control, decision) || refuse_another(control, decision, &starter) ||
	       refuse_unreachable(decision) || refuse_unfit(decision, request);
}

static void start(struct vehicle_control *control, struct decision *decision,
		  const struct request *request)
{
	const struct caller *caller = &request->caller;
	struct control_record *record = &control->record;
	struct job *job = &record->job;

	if (refuse_start(control, decision, request))
		return;
	if (*record->controller) {
		TEXT_SET(job->displaced.controller, "%s", record->controller);
		job->displaced.from_centre = record->from_centre;
		job->displaced.control_by_stop = record->control_by_stop;
	}
	job->displaced.stop = record->stop;
	stop_end(control, decision, person_behind(caller), "given a job");
	TEXT_SET(job->id, "%s", request->job);
	TEXT_SET(job->plugin, "%s", request->plugin);
	job->onboard = *request->onboard_mode;
	job->task_before_start = control->last_task;
	give_control(control, decision, request->plugin_operator, &request->caller);
	control->lease_ms = decision->now_ms + JOB_LEASE_MS;
	control->idle_ms = decision->now_ms + 2 * JOB_IDLE_MS;
	report_event(decision, EVENT_JOB_START, caller->name, "started %s", job->plugin);
}

/* Whether the job's last movement may still be going on, or waiting to begin. */
static bool leaves_work(const struct vehicle_control *control, const struct vehicle_status *status)
{
	const struct job *job = &control->record.job;

	return job->patrol || (job->task && !(status && status->task.id == control->record.moving &&
					      status->task.phase == PHASE_ENDED));
}

static void end_from_plugin(struct vehicle_control *control, struct decision *decision,
			    const struct request *request)
{
	const struct job *job = &control->record.job;
	bool completed = request->result == RESULT_COMPLETED;
	const char *reason = request->reason;

	if (job->onboard && job->patrol && request->result != RESULT_FAILED) {
		REFUSE(decision, REFUSAL_CONFLICT,
		       "the vehicle has not shown the end of its patrol; the job ends when it "
		       "does");
		return;
	}
	if (job->onboard && completed) {
		reason = "its plugin said completed, but the vehicle did not show that";
		completed = false;
	}
	if (leaves_work(control, decision->status))
		cancel_movement(control, decision);

	/* What its plugin sent while it was held, such as the trip home, was never carried out. */
	char note[NAME_SIZE + 64] = "";

	if (job->held && !job->patrol)
		TEXT_SET(note, "%sheld by %s, so the vehicle was not sent on", *reason ? "; " : "",
			 job->held_by);
	job_end(control, decision, completed ? RESULT_COMPLETED : RESULT_FAILED,
		request->caller.name, "%s%s", reason, note)
		->notify = false;
}

static void end(struct vehicle_control *control, struct decision *decision,
		const struct request *request)
{
	const struct caller *caller = &request->caller;
	bool stopped = is_person(caller);

	if (caller->role == CALLER_PLUGIN) {
		end_from_plugin(control, decision, request);
		return;
	}
	if (stopped || control->record.job.task)
		cancel_movement(control, decision);
	if (stopped && !*request->reason)
		job_end(control, decision, RESULT_STOPPED, caller->name, "stopped by %s",
			caller->name);
	else
		job_end(control, decision, stopped ? RESULT_STOPPED : RESULT_FAILED, caller->name,
			"%s", request->reason);
	if (stopped)
		stop_begin(control, decision, caller->name, STOP_JOB);
}

/* fleetd sends an update once the plugin has accepted the job. Its start can then not be undone. */
static void accept_job(struct vehicle_control *control, struct decision *decision)
{
	memset(&control->record.job.displaced, 0, sizeof(control->record.job.displaced));
	revoke_grant(control, decision, OPERATOR_SYSTEM, "a job started");
}

static void change_job(struct vehicle_control *control, struct decision *decision,
		       const struct request *request)
{
	const struct caller *caller = &request->caller;
	bool trusted = is_its_plugin(control, caller) || caller->role == CALLER_SYSTEM;

	if (!has_job(control) || !same(request->job, control->record.job.id))
		REFUSE(decision, REFUSAL_NOT_FOUND, "the job %s is not active", request->job);
	else if (request->kind == REQUEST_END && (trusted || is_person(caller)))
		end(control, decision, request);
	else if (!trusted)
		REFUSE(decision, REFUSAL_FORBIDDEN, "the job belongs to the plugin %s",
		       control->record.job.plugin);
	else if (caller->role == CALLER_SYSTEM)
		accept_job(control, decision);
}

void arbiter_request(struct vehicle_control *control, struct decision *decision,
		     const struct request *request)
{
	enum request_kind kind = request->kind;

	if (request->caller.role == CALLER_VIEWER)
		REFUSE(decision, REFUSAL_FORBIDDEN, "a viewer may only read");
	else if (kind == REQUEST_UPDATE || kind == REQUEST_END)
		change_job(control, decision, request);
	else if (request->caller.role == CALLER_SYSTEM)
		REFUSE(decision, REFUSAL_FORBIDDEN, "the system may only update and end jobs");
	else if (kind == REQUEST_TAKE || kind == REQUEST_RELEASE)
		request_control(control, decision, request);
	else if (kind == REQUEST_SERVICE)
		request_service(control, decision, request);
	else if (refuse_overtaken(decision, request))
		return;
	else if (kind == REQUEST_START)
		start(control, decision, request);
	else if (kind == REQUEST_DRIVER)
		request_driver(control, decision, request);
	else if (kind == REQUEST_GRANT)
		request_grant(control, decision, request);
	else
		command(control, decision, request);
}

bool arbiter_renew(struct vehicle_control *control, const char *job, int64_t now_ms)
{
	if (!has_job(control) || !same(job, control->record.job.id))
		return false;
	control->lease_ms = now_ms + JOB_LEASE_MS;
	control->record.job.plugin_lost = false;
	return true;
}
