/* Taking and releasing control. A person's release also ends a stop. */
#include "jobd/arbiter/guards.h"

/* A plugin has control for exactly as long as its job lasts, so it can neither gain nor lose it. */
static void control_from_plugin(const struct vehicle_control *control, struct decision *decision,
				const struct request *request)
{
	if (request->force)
		REFUSE(decision, REFUSAL_FORBIDDEN, "a plugin never forces control");
	else if (!refuse_another(control, decision, &request->caller) && !has_job(control) &&
		 request->kind == REQUEST_TAKE)
		REFUSE(decision, REFUSAL_FORBIDDEN, "a plugin gets control by starting a job");
}

/* Passes control to the caller, or to nobody. That ends any job. */
static void hand_over(struct vehicle_control *control, struct decision *decision,
		      const struct request *request)
{
	const struct caller *caller = &request->caller;
	bool take = request->kind == REQUEST_TAKE;
	bool seized = held_by_another(control, caller);

	report_event(decision, take ? EVENT_TAKE_CONTROL : EVENT_RELEASE_CONTROL, caller->name,
		     "%s control%s%s", take ? "took" : "released", seized ? " from " : "",
		     seized ? control->record.controller : "");
	if (seized || !take)
		revoke_grant(control, decision, caller->name, "control changed");
	if (seized && (take || request->force))
		cancel_movement(control, decision);
	if (has_job(control))
		job_end(control, decision, RESULT_STOPPED, caller->name, "%s %s control",
			caller->name, take ? "took" : "released");
	give_control(control, decision, take ? caller->name : "", caller);
}

/* Any person may release a stop. A release moves nothing, so a held job stays held. */
static void release_stop(struct vehicle_control *control, struct decision *decision,
			 const struct request *request)
{
	const struct control_record *record = &control->record;

	if (*record->controller && (request->force || record->control_by_stop ||
				    !held_by_another(control, &request->caller)))
		hand_over(control, decision, request);
	stop_end(control, decision, request->caller.name, "released");
	if (has_job(control))
		TEXT_SET(decision->message, "released; its %s job stays paused until you resume it",
			 record->job.plugin);
	else if (*record->controller)
		TEXT_SET(decision->message, "released, but %s still has control",
			 record->controller);
	else
		TEXT_SET(decision->message, "released");
}

void request_control(struct vehicle_control *control, struct decision *decision,
		     const struct request *request)
{
	const struct caller *caller = &request->caller;
	const struct control_record *record = &control->record;
	bool take = request->kind == REQUEST_TAKE, ends_job = has_job(control);

	if (caller->role == CALLER_PLUGIN) {
		control_from_plugin(control, decision, request);
	} else if (!take && request->of) {
		/* An account was removed. That neither makes nor ends a stop. */
		if (same(record->controller, request->of) &&
		    caller->from_centre == record->from_centre &&
		    (request->force || !refuse_another(control, decision, caller)))
			hand_over(control, decision, request);
	} else if (!take && is_stopped(control)) {
		if (!refuse_overtaken(decision, request))
			release_stop(control, decision, request);
	} else if (request->if_able) {
		if (*record->controller && !held_by_another(control, caller))
			hand_over(control, decision, request);
		TEXT_SET(decision->message, "it was not stopped");
	} else if ((take || *record->controller) &&
		   (request->force || !refuse_another(control, decision, caller))) {
		hand_over(control, decision, request);
		if (ends_job) {
			stop_begin(control, decision, caller->name, STOP_JOB);
			TEXT_SET(decision->message, "its job has ended, and it is stopped");
		}
	}
}
