/* Requests to a link's driver, grants to stream, and taking a vehicle out of service. */
#include "jobd/arbiter/guards.h"

static bool refuse_plugin(struct decision *decision, const struct caller *caller)
{
	if (!is_person(caller))
		REFUSE(decision, REFUSAL_FORBIDDEN, "only a pilot or an admin may do that");
	return !is_person(caller);
}

/* The vehicle may be offline: bringing its radio up is one such request. */
void request_driver(struct vehicle_control *control, struct decision *decision,
		    const struct request *request)
{
	const struct caller *caller = &request->caller;

	if (refuse_plugin(decision, caller) || refuse_breach(decision, request) ||
	    refuse_another(control, decision, caller) ||
	    (request->moves && refuse_grounded(control, decision)) || refuse_unlinked(decision))
		return;
	decision->order = (struct order){ .source = ORDER_DRIVER,
					  .task = ++control->last_task,
					  .replies = true };
	claim_control(control, decision, caller);
	if (request->moves) {
		TEXT_SET(decision->order.moved_by, "%s", caller->name);
		control->record.moving = control->last_task;
	}
}

static void open_grant(struct vehicle_control *control, struct decision *decision,
		       const struct request *request)
{
	const char *name = request->caller.name;

	revoke_grant(control, decision, name, "a new grant replaced it");
	control->grant.id = ++control->last_task;
	TEXT_SET(control->grant.stream, "%s", request->stream);
	stop_end(control, decision, name, "driven by hand");
	report_event(decision, EVENT_GRANT_START, name, "%s", request->stream);
}

void request_grant(struct vehicle_control *control, struct decision *decision,
		   const struct request *request)
{
	const struct caller *caller = &request->caller;
	struct control_grant *grant = &control->grant;
	bool current = grant->id && request->grant == grant->id &&
		       decision->now_ms < grant->until_ms && same(request->stream, grant->stream);

	if (refuse_plugin(decision, caller) || refuse_another(control, decision, caller))
		return;
	if (!request->lasts_ms) {
		if (current || !request->grant)
			revoke_grant(control, decision, caller->name, "it was given back");
		return;
	}
	if (request->grant && !current) {
		REFUSE(decision, REFUSAL_CONFLICT, "that grant has ended");
		return;
	}
	if (refuse_breach(decision, request) || refuse_grounded(control, decision) ||
	    refuse_unreachable(decision) || refuse_failsafe(decision)) {
		if (current)
			revoke_grant(control, decision, OPERATOR_SYSTEM, decision->message);
		return;
	}
	give_control(control, decision, caller->name, &request->caller);
	if (!current)
		open_grant(control, decision, request);
	grant->until_ms = decision->now_ms + request->lasts_ms;
}

/* Takes the vehicle out of service. A job that is already moving may finish, unless the request
 * says to stop it. One that has not begun is stopped. */
static void ground(struct vehicle_control *control, struct decision *decision,
		   const struct request *request)
{
	const char *name = request->caller.name;
	const struct job *job = &control->record.job;
	bool begun = job->patrol ? job->patrol >= PATROL_FLYING
				 : !decision->status || decision->status->armed != TRUTH_NO;

	revoke_grant(control, decision, name, "the vehicle is out of service");
	if (begun && !(request->force && has_job(control)))
		return;
	cancel_movement(control, decision);
	if (!has_job(control))
		return;
	job_end(control, decision, RESULT_STOPPED, name, "%s took the vehicle out of service",
		name);
	if (request->force)
		stop_begin(control, decision, name, STOP_JOB);
}

void request_service(struct vehicle_control *control, struct decision *decision,
		     const struct request *request)
{
	struct control_record *record = &control->record;
	const char *name = request->caller.name;

	if (refuse_plugin(decision, &request->caller))
		return;
	if (request->in_service) {
		report_event(decision, EVENT_IN_SERVICE, name, "%s",
			     record->grounded ? "back in service" : "already in service");
		memset(record->grounded_reason, 0, sizeof(record->grounded_reason));
	} else {
		if (*request->reason)
			TEXT_SET(record->grounded_reason, "%s", request->reason);
		else if (!record->grounded)
			TEXT_SET(record->grounded_reason, "grounded by %s", name);
		report_event(decision, EVENT_OUT_OF_SERVICE, name, "out of service: %s",
			     record->grounded_reason);
	}
	TEXT_SET(decision->message, "%s", decision->events[0].text);
	record->grounded = !request->in_service;
	if (record->grounded)
		ground(control, decision, request);
}
