/* The promises of muster(7), judged against what really happened in the model. */
#include "jobd/arbiter/guards.h"
#include "jobd/store/record.h"
#include "test/unit/jobd/world.h"

const char *world_broken_promise;
long world_results[RESULT_FAILED + 1];

uint8_t promises_job_number(const char *id)
{
	return *id ? (uint8_t)(*id - 'a' + 1) : 0;
}

static bool by_person(const struct request *request)
{
	return request && is_person(&request->caller);
}

bool promises_person_wants(const struct request *request)
{
	return by_person(request) || (request && *request->caller.pilot);
}

static bool is_command(const struct request *request, enum command_kind kind)
{
	return request && request->kind == REQUEST_COMMAND && request->command == kind;
}

/* The person who has control, or who gets it back if a job's plugin refuses the job. */
static const char *holder_of(const struct control_record *record)
{
	return *record->job.id ? record->job.displaced.controller : record->controller;
}

static void check_one_holder(const struct control_record *before,
			     const struct vehicle_control *control, const struct decision *decision,
			     const struct request *request)
{
	const struct control_record *after = &control->record;
	bool safety = command_is_safety(decision->order.kind);

	PROMISE(!*after->job.id || same(after->controller, after->job.plugin),
		"1: a job's vehicle has another controller");
	PROMISE(!*before->job.id || !*after->job.id || same(before->job.id, after->job.id),
		"1: one job replaced another");
	PROMISE(!control->grant.id ||
			(*holder_of(after) && same(holder_of(before), holder_of(after)) &&
			 !after->job.task) ||
			(request && request->kind == REQUEST_GRANT && !*after->job.id),
		"1: a grant outlived its holder's control");
	if (!request)
		return;
	PROMISE(request->kind != REQUEST_START || decision->refusal ||
			(!*before->job.id && !before->grounded),
		"1: a job started on a vehicle that is busy or out of service");
	PROMISE(*before->job.id || !*before->controller || request->force ||
			same(before->controller, after->controller) ||
			(request->kind == REQUEST_RELEASE && before->control_by_stop) ||
			same(before->controller, request->caller.name),
		"1: control was taken without force");
	PROMISE(decision->order.source != ORDER_REQUESTED || safety ||
			same(after->controller, request->caller.name),
		"1: a vehicle was commanded by one who does not control it");
}

static void check_safety(struct model_vehicle *modelled, const struct decision *decision,
			 const struct request *request)
{
	const struct job *job = &modelled->control.record.job;

	PROMISE(!job->paused || modelled->truth.held, "2: paused, though the vehicle never held");
	if (!by_person(request) || request->kind != REQUEST_COMMAND ||
	    !command_is_safety(request->command))
		return;
	PROMISE(!decision->refusal && decision->order.source &&
			decision->order.kind == request->command,
		"2: a safety command was not sent at once");
	PROMISE(request->command == COMMAND_HOLD || !*job->id, "2: a job outlived a return");
	PROMISE(!modelled->control.grant.id, "2: a grant outlived a safety command");
	modelled->truth.cut_off = *job->id;
}

static void check_plugin(struct model_vehicle *modelled, const struct job *before,
			 const struct decision *decision, const struct request *request)
{
	const struct order *order = &decision->order;

	if (is_command(request, COMMAND_RESUME) && !decision->refusal &&
	    promises_person_wants(request))
		modelled->truth.cut_off = false;
	PROMISE(!order->source || !*order->job || same(order->job, before->id),
		"4: an order went out for a job that is not active");
	if (!request || request->caller.role != CALLER_PLUGIN || !order->source)
		return;
	PROMISE(*before->id && same(before->plugin, request->caller.plugin) &&
			(!*request->job || same(request->job, before->id)),
		"4: a plugin commanded a vehicle that is not its job's");
	PROMISE(!modelled->truth.cut_off || order->kind == COMMAND_CANCEL ||
			(*request->caller.pilot && order->kind == COMMAND_HOLD),
		"2: a plugin that was cut off reached the vehicle");
}

static void check_result(const struct truth_of_job *truth, const struct job *job,
			 enum job_result result, const struct request *request)
{
	bool plugin_said = request && !by_person(request) && request->kind == REQUEST_END &&
			   same(request->caller.plugin, job->plugin);

	world_results[result]++;
	PROMISE(result != RESULT_COMPLETED || !job->onboard || truth->flown,
		"5: completed, though the vehicle did not fly it");
	PROMISE(result != RESULT_COMPLETED || job->onboard ||
			(plugin_said && request->result == RESULT_COMPLETED),
		"5: completed, though its plugin did not say so");
	PROMISE(result != RESULT_STOPPED || truth->stepped_in,
		"5: stopped, though nobody stepped in");
	PROMISE(result != RESULT_FAILSAFE || truth->failsafe, "5: failsafe, though there was none");
	PROMISE(!by_person(request) || result == RESULT_STOPPED,
		"5: an operator's end is not stopped");
}

static bool stops(const struct vehicle_control *before, const struct vehicle_control *after,
		  const struct request *request)
{
	if (request->kind == REQUEST_COMMAND)
		return by_person(request) ? command_is_safety(request->command)
					  : request->command == COMMAND_HOLD;
	return has_job(before) && !has_job(after) && request->kind != REQUEST_SERVICE &&
	       !(request->kind == REQUEST_RELEASE && is_stopped(before));
}

/* A person's order ends a stop too, but only when the link obeys it. */
static void follow_stop(struct model_vehicle *modelled, const struct vehicle_control *before,
			const struct decision *decision, const struct request *request)
{
	struct truth_of_stop *truth = &modelled->stop;
	bool agreed = promises_person_wants(request) && !decision->refusal;
	bool taken_over = decision->status && decision->status->takeovers > truth->takeovers_heard;

	if (taken_over || (agreed && stops(before, &modelled->control, request))) {
		truth->stopped = true;
		truth->task = (int32_t)modelled->control.last_task;
	} else if (agreed && (request->kind == REQUEST_RELEASE || request->kind == REQUEST_START ||
			      request->kind == REQUEST_GRANT ||
			      (is_command(request, COMMAND_RESUME) && !decision->order.source))) {
		PROMISE(!is_stopped(&modelled->control), "10: a stop outlived its release");
		truth->stopped = false;
	}
	if (taken_over)
		truth->takeovers_heard = (uint8_t)decision->status->takeovers;
}

static void check_stop(const struct model_vehicle *modelled, const struct vehicle_control *before,
		       const struct decision *decision, const struct request *request)
{
	const struct order *order = &decision->order;

	if (!modelled->stop.stopped)
		return;
	PROMISE(is_stopped(&modelled->control), "10: a stop ended, though no person ended it");
	if (promises_person_wants(request))
		return;
	PROMISE(has_job(before) || !has_job(&modelled->control), "10: a job started by itself");
	/* A job that a person is resuming may go on before the link has answered. */
	PROMISE(!order->source || order->kind == COMMAND_CANCEL ||
			(request && before->pending_resume),
		"10: something automatic commanded a stopped vehicle");
}

static void check_refusal(const struct vehicle_control *before, const struct vehicle_control *after,
			  const struct decision *decision)
{
	PROMISE(!decision->refusal || (record_equals(&before->record, &after->record) &&
				       before->grant.id == after->grant.id &&
				       before->lapse_ms == after->lapse_ms &&
				       !decision->order.source && !decision->event_count),
		"11: a refused request changed something");
}

/* Follows the requests that the link or a plugin may still refuse. */
static void check_late_refusal(struct model_vehicle *modelled, const struct vehicle_control *before,
			       const struct decision *decision, const struct request *request)
{
	struct before_request *pending = &modelled->pending;
	const struct control_record *after = &modelled->control.record;
	bool agreed = request && !decision->refusal;

	if (agreed && request->caller.role == CALLER_SYSTEM && request->kind == REQUEST_END) {
		PROMISE(*after->controller == pending->controller,
			"11: a start that was refused changed who has control");
		modelled->stop.stopped |= pending->stopped;
	}
	if (agreed || !*after->controller)
		pending->claim = agreed && !*before->record.controller && decision->order.replies &&
						 !command_is_safety(decision->order.kind)
					 ? (int32_t)decision->order.task
					 : 0;
	if (agreed && request->kind == REQUEST_START)
		*pending = (struct before_request){ .job = promises_job_number(after->job.id),
						    .controller = *before->record.controller,
						    .stopped = modelled->stop.stopped };
	else if (!*after->job.id || (agreed && request->caller.role == CALLER_SYSTEM))
		*pending = (struct before_request){ .claim = pending->claim };
}

void promises_check_refused(const struct model_vehicle *modelled, struct model_message order)
{
	PROMISE(modelled->pending.claim != order.task,
		"11: a command that the link refused took control");
}

void promises_check_decision(struct model_vehicle *modelled, const struct vehicle_control *before,
			     const struct decision *decision, const struct request *request)
{
	const struct job *job = &before->record.job;
	int ends = 0;

	if (request && !decision->refusal && request->kind != REQUEST_START &&
	    promises_person_wants(request))
		modelled->truth.stepped_in = true;
	check_one_holder(&before->record, &modelled->control, decision, request);
	check_safety(modelled, decision, request);
	check_plugin(modelled, job, decision, request);
	check_refusal(before, &modelled->control, decision);
	check_late_refusal(modelled, before, decision, request);
	follow_stop(modelled, before, decision, request);
	check_stop(modelled, before, decision, request);
	for (size_t i = 0; i < decision->event_count; i++) {
		if (decision->events[i].kind != EVENT_JOB_END)
			continue;
		check_result(&modelled->truth, job, decision->events[i].result, request);
		ends++;
	}
	PROMISE(ends == (*job->id && !*modelled->control.record.job.id),
		"5: a job did not end exactly once");
}

void promises_check_rest(const struct model_vehicle *modelled)
{
	const struct model_status *link = &modelled->real;
	const struct job *job = &modelled->control.record.job;
	bool active = *job->id && link->job == promises_job_number(job->id);

	PROMISE(!link->job || active || !model_is_open(link) || !is_movement(link->kind),
		"4: an ended job still moves the vehicle, or waits to");
	PROMISE(!active || (link->outcome != OUTCOME_PILOT && link->outcome != OUTCOME_FAILSAFE),
		"4: a job outlived the pilot's takeover or a failsafe");
	PROMISE(!active || !job->onboard || link->kind != COMMAND_PATROL ||
			link->outcome != OUTCOME_DONE || job->patrol != PATROL_FLYING,
		"5: a patrol that was flown is still running");
}
