/* What the arbiter does when nothing happens for too long. */
#include "jobd/arbiter/moves.h"

struct seat arbiter_restore(const struct seat_record *record, int64_t serial, int64_t now_ms)
{
	bool adopting = record->job.patrol == PATROL_ADOPTING;

	return (struct seat){
		.record = *record,
		.serial = serial,
		.lapse_ms = now_ms + CONTROL_LAPSE_MS,
		.lease_ms = now_ms + JOB_LEASE_MS,
		.show_ms =
			now_ms + (adopting ? command_patience_ms(COMMAND_ADOPT) : PATROL_SHOW_MS),
		.idle_ms = now_ms + 2 * JOB_IDLE_MS,
		.heard_ms = now_ms,
	};
}

static bool needs_sending_home(const struct vehicle_status *status)
{
	return !status || (status->armed != TRUTH_NO && status->mode != MODE_RETURN &&
			   status->mode != MODE_LAND);
}

static void lose_plugin(struct seat *seat, struct turn *turn)
{
	struct job *job = &seat->record.job;
	bool waiting = job->patrol == PATROL_SENT || job->patrol == PATROL_SHOWN;
	bool home = !waiting && needs_sending_home(turn->status);

	if (job->onboard && job->patrol >= PATROL_FLYING && !job->paused) {
		job->lost = true;
		move_report(turn, EVENT_PLUGIN_LOST, OPERATOR_SYSTEM,
			    "the plugin %s is lost; the vehicle goes on by itself", job->plugin);
		return;
	}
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
	bool flying = job->patrol >= PATROL_FLYING;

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

void arbiter_tick(struct seat *seat, struct turn *turn)
{
	struct seat_record *record = &seat->record;

	if (turn->now_ms >= seat->grant.until_ms)
		move_revoke(seat, turn, OPERATOR_SYSTEM, "it expired");
	if (!has_job(seat)) {
		if (*record->controller && turn->now_ms >= seat->lapse_ms) {
			move_report(turn, EVENT_RELEASE_CONTROL, OPERATOR_SYSTEM,
				    "%s's control lapsed", record->controller);
			memset(record->controller, 0, sizeof(record->controller));
		}
		return;
	}

	const char *reason = overdue(seat, turn->now_ms);

	if (turn->now_ms >= seat->lease_ms && !record->job.lost) {
		lose_plugin(seat, turn);
	} else if (reason) {
		move_stop(seat, turn);
		move_end(seat, turn, RESULT_FAILED, OPERATOR_SYSTEM, "%s", reason);
	}
}
