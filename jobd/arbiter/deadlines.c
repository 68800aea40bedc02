/* What the arbiter does when nothing happens for too long. */
#include "jobd/arbiter/moves.h"

struct seat arbiter_restore(const struct seat_record *record, int64_t serial, int64_t now_ms)
{
	bool adopting = record->job.patrol == PATROL_ADOPTING;
	struct seat seat = {
		.record = *record,
		.serial = serial,
		.lapse_ms = now_ms + CONTROL_LAPSE_MS,
		.lease_ms = now_ms + JOB_LEASE_MS,
		.show_ms =
			now_ms + (adopting ? command_patience_ms(COMMAND_ADOPT) : PATROL_SHOW_MS),
		.idle_ms = now_ms + 2 * JOB_IDLE_MS,
		.heard_ms = now_ms,
	};

	/* The answer to a resume may have been lost, and the stop then stands. */
	if (has_job(&seat) && is_stopped(&seat))
		seat.record.job.held = seat.record.job.held_by_person = true;
	return seat;
}

static bool needs_sending_home(const struct vehicle_status *status)
{
	return !status || (status->armed != TRUTH_NO && status->mode != MODE_RETURN &&
			   status->mode != MODE_LAND);
}

/* A patrol needs no plugin to fly on, or to be resumed by the person who holds it. */
static bool outlives_plugin(const struct seat *seat)
{
	const struct job *job = &seat->record.job;

	return job->onboard && job->patrol >= PATROL_FLYING && (!job->paused || is_stopped(seat));
}

static void lose_plugin(struct seat *seat, struct turn *turn)
{
	struct job *job = &seat->record.job;
	bool waiting = job->patrol == PATROL_SENT || job->patrol == PATROL_SHOWN;
	bool never_began = !job->task && (job->displaced.stop.cause || *job->displaced.controller);
	bool home =
		!waiting && !never_began && !is_stopped(seat) && needs_sending_home(turn->status);

	if (outlives_plugin(seat)) {
		job->lost = true;
		move_report(turn, EVENT_PLUGIN_LOST, OPERATOR_SYSTEM, "the plugin %s is lost; %s",
			    job->plugin,
			    job->paused ? "the patrol stays paused"
					: "the vehicle goes on by itself");
		return;
	}
	if (home)
		memset(&job->displaced, 0, sizeof(job->displaced));

	/* In the job's name, so that after a restart it is not taken for an operator's. */
	if (home)
		move_send(seat, turn, ORDER_BARE, COMMAND_RETURN_HOME);
	else
		move_stop(seat, turn);
	move_end(seat, turn, RESULT_FAILED, OPERATOR_SYSTEM, "the plugin %s was lost for %d s",
		 job->plugin, JOB_LEASE_MS / 1000);
}

static const char *overdue(const struct seat *seat, int64_t now_ms)
{
	const struct job *job = &seat->record.job;
	bool coming_home = job->keeps && is_homing(job->kept) && !job->held;
	bool flying = job->patrol >= PATROL_FLYING || coming_home;

	if (now_ms - seat->heard_ms >= (flying ? PATROL_SILENCE_MS : JOB_SILENCE_MS))
		return "contact with the vehicle was lost";
	if (job->patrol == PATROL_SENT && now_ms >= seat->show_ms)
		return "the vehicle never took up the patrol";
	if (job->patrol == PATROL_ADOPTING && now_ms >= seat->show_ms && seat->checked)
		return "the vehicle's link restarted and never found the patrol again";
	if (!job->patrol && now_ms >= seat->idle_ms)
		return job->onboard ? "the vehicle was given no patrol"
				    : "the vehicle stayed disarmed";
	return NULL;
}

static void tick_job(struct seat *seat, struct turn *turn)
{
	const char *reason = overdue(seat, turn->now_ms);

	if (turn->now_ms >= seat->lease_ms && !(seat->record.job.lost && outlives_plugin(seat))) {
		lose_plugin(seat, turn);
	} else if (reason) {
		move_stop(seat, turn);
		move_end(seat, turn, RESULT_FAILED, OPERATOR_SYSTEM, "%s", reason);
	}
}

bool arbiter_has_deadlines(const struct seat *seat)
{
	return *seat->record.controller || seat->record.steered || seat->under_way.task ||
	       seat->hovering.since_ms;
}

void arbiter_tick(struct seat *seat, struct turn *turn)
{
	const char *controller = seat->record.controller;

	if (turn->now_ms >= seat->grant.until_ms)
		move_revoke(seat, turn, OPERATOR_SYSTEM, "it expired");
	if (has_job(seat)) {
		tick_job(seat, turn);
	} else if (*controller && turn->now_ms >= seat->lapse_ms) {
		move_report(turn, EVENT_RELEASE_CONTROL, OPERATOR_SYSTEM, "%s's control lapsed%s",
			    controller, is_stopped(seat) ? "; the vehicle stays stopped" : "");
		move_free(seat);
	}
	unattended_tick(seat, turn);
}
