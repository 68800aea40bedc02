/* Requests to a link's driver, grants to stream, and taking a vehicle out of service. */
#include "jobd/arbiter/guards.h"

static bool refuse_plugin(struct turn *turn, const struct caller *caller)
{
	if (!is_person(caller))
		REFUSE(turn, REFUSAL_FORBIDDEN, "only a pilot or an admin may do that");
	return !is_person(caller);
}

/* The vehicle may be offline: bringing its radio up is one such request. */
void upkeep_driver(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;

	if (refuse_plugin(turn, caller) || refuse_breach(turn, request) ||
	    refuse_another(seat, turn, caller) || (request->moves && refuse_grounded(seat, turn)) ||
	    refuse_unlinked(turn))
		return;
	turn->order =
		(struct order){ .source = ORDER_DRIVER, .task = ++seat->serial, .replies = true };
	claim_control(seat, turn, caller);
	if (request->moves) {
		TEXT_SET(turn->order.mover, "%s", caller->name);
		move_revoke(seat, turn, caller->name, "a command was sent");
		seat->record.moving = seat->serial;
	}
}

static void open_grant(struct seat *seat, struct turn *turn, const struct request *request)
{
	const char *name = request->caller.name;

	move_revoke(seat, turn, name, "a new grant replaced it");
	seat->grant.id = ++seat->serial;
	TEXT_SET(seat->grant.stream, "%s", request->stream);
	stop_end(seat, turn, name, "driven by hand");
	move_report(turn, EVENT_GRANT_START, name, "%s", request->stream);
}

void upkeep_grant(struct seat *seat, struct turn *turn, const struct request *request)
{
	const struct caller *caller = &request->caller;
	struct seat_grant *grant = &seat->grant;
	bool current = grant->id && request->grant == grant->id && turn->now_ms < grant->until_ms &&
		       same(request->stream, grant->stream);

	if (refuse_plugin(turn, caller) || refuse_another(seat, turn, caller))
		return;
	if (!request->lasts_ms) {
		if (current || !request->grant)
			move_revoke(seat, turn, caller->name, "it was given back");
		return;
	}
	if (request->grant && !current) {
		REFUSE(turn, REFUSAL_CONFLICT, "that grant has ended");
		return;
	}
	if (refuse_breach(turn, request) || refuse_grounded(seat, turn) ||
	    refuse_unreachable(turn) || refuse_failsafe(turn)) {
		if (current)
			move_revoke(seat, turn, OPERATOR_SYSTEM, turn->message);
		return;
	}
	give_control(seat, turn, caller->name, &request->caller);
	if (!current)
		open_grant(seat, turn, request);
	grant->until_ms = turn->now_ms + request->lasts_ms;
}

/* A job may finish what it is doing in the air, but nothing that waits may start. */
static void ground(struct seat *seat, struct turn *turn, const struct request *request)
{
	const char *name = request->caller.name;
	const struct job *job = &seat->record.job;
	bool begun = job->patrol ? job->patrol >= PATROL_FLYING
				 : !turn->status || turn->status->armed != TRUTH_NO;

	move_revoke(seat, turn, name, "the vehicle is out of service");
	if (begun && !(request->force && has_job(seat)))
		return;
	move_stop(seat, turn);
	if (!has_job(seat))
		return;
	move_end(seat, turn, RESULT_STOPPED, name, "%s took the vehicle out of service", name);
	if (request->force)
		stop_begin(seat, turn, name, STOP_JOB);
}

void upkeep_service(struct seat *seat, struct turn *turn, const struct request *request)
{
	struct seat_record *record = &seat->record;
	const char *name = request->caller.name;

	if (refuse_plugin(turn, &request->caller))
		return;
	if (request->in_service) {
		move_report(turn, EVENT_IN_SERVICE, name, "%s",
			    record->grounded ? "back in service" : "already in service");
		memset(record->grounds, 0, sizeof(record->grounds));
	} else {
		if (*request->reason)
			TEXT_SET(record->grounds, "%s", request->reason);
		else if (!record->grounded)
			TEXT_SET(record->grounds, "grounded by %s", name);
		move_report(turn, EVENT_OUT_OF_SERVICE, name, "out of service: %s",
			    record->grounds);
	}
	TEXT_SET(turn->message, "%s", turn->events[0].text);
	record->grounded = !request->in_service;
	if (record->grounded)
		ground(seat, turn, request);
}
