/* The promises of muster(7), judged against what really happened in the model. */
#include "jobd/arbiter/guards.h"
#include "jobd/store/record.h"
#include "test/unit/jobd/world.h"

const char *world_breach;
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

static void check_one_holder(const struct seat_record *before, const struct seat *seat,
			     const struct turn *turn, const struct request *request)
{
	const struct seat_record *after = &seat->record;
	bool safety = command_is_safety(turn->order.kind);

	PROMISE(!*after->job.id || same(after->controller, after->job.plugin),
		"1: a job's vehicle has another controller");
	PROMISE(!*before->job.id || !*after->job.id || same(before->job.id, after->job.id),
		"1: one job replaced another");
	PROMISE(!seat->grant.id ||
			(!*after->job.id && same(before->controller, after->controller)) ||
			(request && request->kind == REQUEST_GRANT && !*after->job.id),
		"1: a grant outlived its holder's control");
	if (!request)
		return;
	PROMISE(request->kind != REQUEST_START || turn->refusal ||
			(!*before->job.id && !before->grounded),
		"1: a job started on a vehicle that is busy or out of service");
	PROMISE(*before->job.id || !*before->controller || request->force ||
			same(before->controller, after->controller) ||
			(request->kind == REQUEST_RELEASE && before->control_by_stop) ||
			same(before->controller, request->caller.name),
		"1: control was taken without force");
	PROMISE(turn->order.source != ORDER_REQUESTED || safety ||
			same(after->controller, request->caller.name),
		"1: a vehicle was commanded by one who does not control it");
}

static void check_safety(struct craft *craft, const struct turn *turn,
			 const struct request *request)
{
	const struct job *job = &craft->seat.record.job;

	PROMISE(!job->paused || craft->truth.held, "2: paused, though the vehicle never held");
	if (!by_person(request) || request->kind != REQUEST_COMMAND ||
	    !command_is_safety(request->command))
		return;
	PROMISE(!turn->refusal && turn->order.source && turn->order.kind == request->command,
		"2: a safety command was not sent at once");
	PROMISE(request->command == COMMAND_HOLD || !*job->id, "2: a job outlived a return");
	PROMISE(!craft->seat.grant.id, "2: a grant outlived a safety command");
	craft->truth.cut_off = *job->id;
}

static void check_plugin(struct craft *craft, const struct job *before, const struct turn *turn,
			 const struct request *request)
{
	const struct order *order = &turn->order;

	if (is_command(request, COMMAND_RESUME) && !turn->refusal && promises_person_wants(request))
		craft->truth.cut_off = false;
	PROMISE(!order->source || !*order->job || same(order->job, before->id),
		"4: an order went out for a job that is not active");
	if (!request || request->caller.role != CALLER_PLUGIN || !order->source)
		return;
	PROMISE(*before->id && same(before->plugin, request->caller.plugin) &&
			(!*request->job || same(request->job, before->id)),
		"4: a plugin commanded a vehicle that is not its job's");
	PROMISE(!craft->truth.cut_off || order->kind == COMMAND_CANCEL ||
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

static bool stops(const struct seat *before, const struct seat *after,
		  const struct request *request)
{
	if (request->kind == REQUEST_COMMAND)
		return by_person(request) ? command_is_safety(request->command)
					  : request->command == COMMAND_HOLD;
	return has_job(before) && !has_job(after) && request->kind != REQUEST_SERVICE &&
	       !(request->kind == REQUEST_RELEASE && is_stopped(before));
}

/* A person's order ends a stop too, but only when the link obeys it. */
static void follow_stop(struct craft *craft, const struct seat *before, const struct turn *turn,
			const struct request *request)
{
	struct truth_of_stop *truth = &craft->stop;
	bool agreed = promises_person_wants(request) && !turn->refusal;
	bool taken_over = turn->status && turn->status->takeovers > truth->takeovers_heard;

	if (taken_over || (agreed && stops(before, &craft->seat, request))) {
		truth->stopped = true;
		truth->task = (int32_t)craft->seat.serial;
	} else if (agreed && (request->kind == REQUEST_RELEASE || request->kind == REQUEST_START ||
			      request->kind == REQUEST_GRANT ||
			      (is_command(request, COMMAND_RESUME) && !turn->order.source))) {
		PROMISE(!is_stopped(&craft->seat), "10: a stop outlived its release");
		truth->stopped = false;
	}
	if (taken_over)
		truth->takeovers_heard = (uint8_t)turn->status->takeovers;
}

static void check_stop(const struct craft *craft, const struct seat *before,
		       const struct turn *turn, const struct request *request)
{
	const struct order *order = &turn->order;

	if (!craft->stop.stopped)
		return;
	PROMISE(is_stopped(&craft->seat), "10: a stop ended, though no person ended it");
	if (promises_person_wants(request))
		return;
	PROMISE(has_job(before) || !has_job(&craft->seat), "10: a job started by itself");
	/* A job that a person is resuming may go on before the link has answered. */
	PROMISE(!order->source || order->kind == COMMAND_CANCEL || (request && before->resume),
		"10: something automatic commanded a stopped vehicle");
}

static void check_refusal(const struct seat *before, const struct seat *after,
			  const struct turn *turn)
{
	PROMISE(!turn->refusal || (record_equals(&before->record, &after->record) &&
				   before->grant.id == after->grant.id &&
				   before->lapse_ms == after->lapse_ms && !turn->order.source &&
				   !turn->event_count),
		"11: a refused request changed something");
}

/* Follows the requests that the link or a plugin may still refuse. */
static void check_late_refusal(struct craft *craft, const struct seat *before,
			       const struct turn *turn, const struct request *request)
{
	struct before_request *pending = &craft->pending;
	const struct seat_record *after = &craft->seat.record;
	bool agreed = request && !turn->refusal;

	if (agreed && request->caller.role == CALLER_SYSTEM && request->kind == REQUEST_END) {
		PROMISE(*after->controller == pending->controller,
			"11: a start that was refused changed who has control");
		craft->stop.stopped |= pending->stopped;
	}
	if (agreed || !*after->controller)
		pending->claim = agreed && !*before->record.controller && turn->order.replies &&
						 !command_is_safety(turn->order.kind)
					 ? (int32_t)turn->order.task
					 : 0;
	if (agreed && request->kind == REQUEST_START)
		*pending = (struct before_request){ .job = promises_job_number(after->job.id),
						    .controller = *before->record.controller,
						    .stopped = craft->stop.stopped };
	else if (!*after->job.id || (agreed && request->caller.role == CALLER_SYSTEM))
		*pending = (struct before_request){ .claim = pending->claim };
}

void promises_check_refused(const struct craft *craft, struct letter order)
{
	PROMISE(craft->pending.claim != order.task,
		"11: a command that the link refused took control");
}

void promises_check_turn(struct craft *craft, const struct seat *before, const struct turn *turn,
			 const struct request *request)
{
	const struct job *job = &before->record.job;
	int ends = 0;

	if (request && !turn->refusal && request->kind != REQUEST_START &&
	    promises_person_wants(request))
		craft->truth.stepped_in = true;
	check_one_holder(&before->record, &craft->seat, turn, request);
	check_safety(craft, turn, request);
	check_plugin(craft, job, turn, request);
	check_refusal(before, &craft->seat, turn);
	check_late_refusal(craft, before, turn, request);
	follow_stop(craft, before, turn, request);
	check_stop(craft, before, turn, request);
	for (size_t i = 0; i < turn->event_count; i++) {
		if (turn->events[i].kind != EVENT_JOB_END)
			continue;
		check_result(&craft->truth, job, turn->events[i].result, request);
		ends++;
	}
	PROMISE(ends == (*job->id && !*craft->seat.record.job.id),
		"5: a job did not end exactly once");
}

void promises_check_rest(const struct craft *craft)
{
	const struct sight *link = &craft->real;
	const struct job *job = &craft->seat.record.job;
	bool active = *job->id && link->job == promises_job_number(job->id);

	PROMISE(!link->job || active || !model_is_open(link) || !is_movement(link->kind),
		"4: an ended job still moves the vehicle, or waits to");
	PROMISE(!active || (link->outcome != OUTCOME_PILOT && link->outcome != OUTCOME_FAILSAFE),
		"4: a job outlived the pilot's takeover or a failsafe");
	PROMISE(!active || !job->onboard || link->kind != COMMAND_PATROL ||
			link->outcome != OUTCOME_DONE || job->patrol != PATROL_FLYING,
		"5: a patrol that was flown is still running");
}
