#include "jobd/arbiter/guards.h"

bool is_person(const struct caller *caller)
{
	return caller->role == CALLER_PILOT || caller->role == CALLER_ADMIN;
}

bool is_its_plugin(const struct seat *seat, const struct caller *caller)
{
	return caller->role == CALLER_PLUGIN && has_job(seat) &&
	       same(caller->plugin, seat->record.job.plugin) &&
	       caller->from_centre == seat->record.from_centre;
}

/* By role and not only by name, so that no account can pass for a job's plugin. */
bool held_by_another(const struct seat *seat, const struct caller *caller)
{
	const char *controller = seat->record.controller;

	if (has_job(seat))
		return !is_its_plugin(seat, caller);
	return *controller && !(is_person(caller) && same(controller, caller->name) &&
				caller->from_centre == seat->record.from_centre);
}

bool refuse_another(const struct seat *seat, struct turn *turn, const struct caller *caller)
{
	const struct seat_record *record = &seat->record;
	const char *where = record->from_centre == caller->from_centre ? ""
			    : record->from_centre		       ? " at the centre"
								       : " at the site";
	char stop[NAME_SIZE + 32] = "";

	if (!held_by_another(seat, caller))
		return false;
	if (is_stopped(seat))
		TEXT_SET(stop, "; " STOPPED_FORMAT, record->stop.by,
			 stop_cause_names[record->stop.cause]);
	if (has_job(seat))
		REFUSE(turn, REFUSAL_CONFLICT, "busy with the %s job %s, and controlled by %s%s%s",
		       record->job.plugin, record->job.id, record->controller, where, stop);
	else
		REFUSE(turn, REFUSAL_CONFLICT, "controlled by %s%s%s", record->controller, where,
		       stop);
	return true;
}

bool refuse_unlinked(struct turn *turn)
{
	if (!turn->status)
		REFUSE(turn, REFUSAL_UNAVAILABLE, "not sent: the vehicle's link is not running");
	return !turn->status;
}

bool refuse_unreachable(struct turn *turn)
{
	if (!refuse_unlinked(turn) && !vehicle_is_online(turn->status, turn->now_ms))
		REFUSE(turn, REFUSAL_INVALID, "the vehicle is offline");
	return turn->refusal != REFUSAL_NONE;
}

bool refuse_failsafe(struct turn *turn)
{
	const struct vehicle_status *status = turn->status;

	if (*status->failsafe && status->armed != TRUTH_NO)
		REFUSE(turn, REFUSAL_INVALID, "the vehicle is in failsafe: %s", status->failsafe);
	return turn->refusal != REFUSAL_NONE;
}

bool refuse_unable(struct turn *turn, enum command_kind kind)
{
	const char *why = turn->status->refusals[kind];

	if (*why)
		REFUSE(turn, REFUSAL_INVALID, "the vehicle cannot %s: %s", command_names[kind],
		       why);
	return *why;
}

bool refuse_breach(struct turn *turn, const struct request *request)
{
	if (request->breach)
		REFUSE(turn, REFUSAL_INVALID, "refused: %s", request->breach);
	return request->breach;
}

bool refuse_grounded(const struct seat *seat, struct turn *turn)
{
	if (seat->record.grounded)
		REFUSE(turn, REFUSAL_CONFLICT, "the vehicle is out of service: %s",
		       seat->record.grounds);
	return seat->record.grounded;
}

bool refuse_overtaken(struct turn *turn, const struct request *request)
{
	if (request->overtaken)
		REFUSE(turn, REFUSAL_CONFLICT, "not sent: a later safety command came first");
	return request->overtaken;
}

bool refuse_stopped(const struct seat *seat, struct turn *turn)
{
	const struct stop *stop = &seat->record.stop;

	if (is_stopped(seat))
		REFUSE(turn, REFUSAL_CONFLICT, STOPPED_FORMAT ": a person must release it",
		       stop->by, stop_cause_names[stop->cause]);
	return is_stopped(seat);
}

/* Links refuse it too, but an aircraft must not fall for one driver's mistake. */
bool refuse_disarm_in_flight(struct turn *turn, enum command_kind kind)
{
	const struct vehicle_status *status = turn->status;
	bool falls = kind == COMMAND_DISARM && status->kind != KIND_ROVER &&
		     status->armed == TRUTH_YES && status->landed == TRUTH_NO;

	if (falls)
		REFUSE(turn, REFUSAL_INVALID, "it is in the air, and would fall: land it first");
	return falls;
}

void give_control(struct seat *seat, const struct turn *turn, const char *name,
		  const struct caller *caller)
{
	move_free(seat);
	seat->record.from_centre = caller->from_centre;
	TEXT_SET(seat->record.controller, "%s", name);
	seat->lapse_ms = turn->now_ms + CONTROL_LAPSE_MS;
}

void claim_control(struct seat *seat, const struct turn *turn, const struct caller *caller)
{
	if (!*seat->record.controller) {
		give_control(seat, turn, caller->name, caller);
		seat->claims.first_task = turn->order.task;
	}
	if (seat->claims.first_task)
		seat->claims.count++;
	seat->lapse_ms = turn->now_ms + CONTROL_LAPSE_MS;
}
