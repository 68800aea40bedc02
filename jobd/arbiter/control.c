/* Taking and releasing control. A person's release also ends a stop. */
#include "jobd/arbiter/guards.h"

/* A plugin has control for exactly as long as its job lasts, so it can neither gain nor lose it. */
static void control_from_plugin(const struct seat *seat, struct turn *turn,
				const struct request *request)
{
	if (request->force)
		REFUSE(turn, REFUSAL_FORBIDDEN, "a plugin never forces control");
	else if (!refuse_another(seat, turn, &request->caller) && !has_job(seat) &&
		 request->kind == REQUEST_TAKE)
		REFUSE(turn, REFUSAL_FORBIDDEN, "a plugin gets control by starting a job");
}

/* Passes control to the caller, or to nobody. That ends any job. */
static void hand_over(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	bool take = request->kind == REQUEST_TAKE;
	bool seized = held_by_another(seat, caller);

	move_report(turn, take ? EVENT_TAKE_CONTROL : EVENT_RELEASE_CONTROL, caller->name,
		    "%s control%s%s", take ? "took" : "released", seized ? " from " : "",
		    seized ? seat->record.controller : "");
	if (seized || !take)
		move_revoke(seat, turn, caller->name, "control changed");
	if (seized && (take || request->force))
		move_stop(seat, turn);
	if (has_job(seat))
		move_end(seat, turn, RESULT_STOPPED, caller->name, "%s %s control", caller->name,
			 take ? "took" : "released");
	give_control(seat, turn, take ? caller->name : "", caller);
}

/* Any person may. Nothing starts to move by it, so a held job stays held. */
static void release_stop(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct seat_record *record = &seat->record;

	if (*record->controller &&
	    (request->force || record->control_by_stop || !held_by_another(seat, &request->caller)))
		hand_over(seat, turn, request);
	stop_end(seat, turn, request->caller.name, "released");
	if (has_job(seat))
		TEXT_SET(turn->message, "released; its %s job stays paused until you resume it",
			 record->job.plugin);
	else if (*record->controller)
		TEXT_SET(turn->message, "released, but %s still has control", record->controller);
	else
		TEXT_SET(turn->message, "released");
}

void control_change(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	const struct seat_record *record = &seat->record;
	bool take = request->kind == REQUEST_TAKE, ends_job = has_job(seat);

	if (caller->role == CALLER_PLUGIN) {
		control_from_plugin(seat, turn, request);
	} else if (!take && request->of) {
		/* An account was removed. That neither makes nor ends a stop. */
		if (same(record->controller, request->of) &&
		    caller->from_centre == record->from_centre &&
		    (request->force || !refuse_another(seat, turn, caller)))
			hand_over(seat, turn, request);
	} else if (!take && is_stopped(seat)) {
		if (!refuse_overtaken(turn, request))
			release_stop(seat, turn, request);
	} else if (request->if_able) {
		if (*record->controller && !held_by_another(seat, caller))
			hand_over(seat, turn, request);
		TEXT_SET(turn->message, "it was not stopped");
	} else if ((take || *record->controller) &&
		   (request->force || !refuse_another(seat, turn, caller))) {
		hand_over(seat, turn, request);
		if (ends_job) {
			stop_begin(seat, turn, caller->name, STOP_JOB);
			TEXT_SET(turn->message, "its job has ended, and it is stopped");
		}
	}
}
