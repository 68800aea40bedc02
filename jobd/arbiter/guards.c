#include "jobd/arbiter/guards.h"

bool is_person(const struct caller *caller)
{
	return caller->role == CALLER_PILOT || caller->role == CALLER_ADMIN;
}

bool is_its_plugin(const struct vehicle_control *control, const struct caller *caller)
{
	return caller->role == CALLER_PLUGIN && has_job(control) &&
	       same(caller->plugin, control->record.job.plugin) &&
	       caller->from_centre == control->record.from_centre;
}

/* By role and not only by name, so that no account can pass for a job's plugin. */
bool held_by_another(const struct vehicle_control *control, const struct caller *caller)
{
	const char *controller = control->record.controller;

	if (has_job(control))
		return !is_its_plugin(control, caller);
	return *controller && !(is_person(caller) && same(controller, caller->name) &&
				caller->from_centre == control->record.from_centre);
}

bool refuse_another(const struct vehicle_control *control, struct decision *decision,
		    const struct caller *caller)
{
	const struct control_record *record = &control->record;
	const char *where = record->from_centre == caller->from_centre ? ""
			    : record->from_centre		       ? " at the centre"
								       : " at the site";
	char stop[NAME_SIZE + 32] = "";

	if (!held_by_another(control, caller))
		return false;
	if (is_stopped(control))
		TEXT_SET(stop, "; " STOPPED_FORMAT, record->stop.by,
			 stop_cause_names[record->stop.cause]);
	if (has_job(control))
		REFUSE(decision, REFUSAL_CONFLICT,
		       "busy with the %s job %s, and controlled by %s%s%s", record->job.plugin,
		       record->job.id, record->controller, where, stop);
	else
		REFUSE(decision, REFUSAL_CONFLICT, "controlled by %s%s%s", record->controller,
		       where, stop);
	return true;
}

bool refuse_unlinked(struct decision *decision)
{
	if (!decision->status)
		REFUSE(decision, REFUSAL_UNAVAILABLE,
		       "not sent: the vehicle's link is not running");
	return !decision->status;
}

bool refuse_unreachable(struct decision *decision)
{
	if (!refuse_unlinked(decision) && !vehicle_is_online(decision->status, decision->now_ms))
		REFUSE(decision, REFUSAL_INVALID, "the vehicle is offline");
	return decision->refusal != REFUSAL_NONE;
}

bool refuse_failsafe(struct decision *decision)
{
	const struct vehicle_status *status = decision->status;

	if (*status->failsafe && status->armed != TRUTH_NO)
		REFUSE(decision, REFUSAL_INVALID, "the vehicle is in failsafe: %s",
		       status->failsafe);
	return decision->refusal != REFUSAL_NONE;
}

bool refuse_unable(struct decision *decision, enum command_kind kind)
{
	const char *why = decision->status->refusals[kind];

	if (*why)
		REFUSE(decision, REFUSAL_INVALID, "the vehicle cannot %s: %s", command_names[kind],
		       why);
	return *why;
}

bool refuse_breach(struct decision *decision, const struct request *request)
{
	if (request->breach)
		REFUSE(decision, REFUSAL_INVALID, "refused: %s", request->breach);
	return request->breach;
}

bool refuse_grounded(const struct vehicle_control *control, struct decision *decision)
{
	if (control->record.grounded)
		REFUSE(decision, REFUSAL_CONFLICT, "the vehicle is out of service: %s",
		       control->record.grounded_reason);
	return control->record.grounded;
}

bool refuse_overtaken(struct decision *decision, const struct request *request)
{
	if (request->overtaken)
		REFUSE(decision, REFUSAL_CONFLICT, "not sent: a later safety command came first");
	return request->overtaken;
}

bool refuse_stopped(const struct vehicle_control *control, struct decision *decision)
{
	const struct stop *stop = &control->record.stop;

	if (is_stopped(control))
		REFUSE(decision, REFUSAL_CONFLICT, STOPPED_FORMAT ": a person must release it",
		       stop->by, stop_cause_names[stop->cause]);
	return is_stopped(control);
}

/* Links refuse it too, but an aircraft must not fall for one driver's mistake. */
bool refuse_disarm_in_flight(struct decision *decision, enum command_kind kind)
{
	const struct vehicle_status *status = decision->status;
	bool falls = kind == COMMAND_DISARM && status->kind != KIND_ROVER &&
		     status->armed == TRUTH_YES && status->landed == TRUTH_NO;

	if (falls)
		REFUSE(decision, REFUSAL_INVALID,
		       "it is in the air, and would fall: land it first");
	return falls;
}

void give_control(struct vehicle_control *control, const struct decision *decision,
		  const char *name, const struct caller *caller)
{
	free_control(control);
	control->record.from_centre = caller->from_centre;
	TEXT_SET(control->record.controller, "%s", name);
	control->lapse_ms = decision->now_ms + CONTROL_LAPSE_MS;
}

void claim_control(struct vehicle_control *control, const struct decision *decision,
		   const struct caller *caller)
{
	if (!*control->record.controller) {
		give_control(control, decision, caller->name, caller);
		control->claims.first_task = decision->order.task;
	}
	if (control->claims.first_task)
		control->claims.count++;
	control->lapse_ms = decision->now_ms + CONTROL_LAPSE_MS;
}
