/* What the arbiter does when nothing happens for too long. */
#include "jobd/arbiter/actions.h"

struct vehicle_control arbiter_restore(const struct control_record *record, int64_t last_task,
				       int64_t now_ms)
{
	bool adopting = record->job.patrol == PATROL_ADOPTING;
	struct vehicle_control control = {
		.record = *record,
		.last_task = last_task,
		.lapse_ms = now_ms + CONTROL_LAPSE_MS,
		.lease_ms = now_ms + JOB_LEASE_MS,
		.patrol_due_ms =
			now_ms + (adopting ? command_patience_ms(COMMAND_ADOPT) : PATROL_SHOW_MS),
		.idle_ms = now_ms + 2 * JOB_IDLE_MS,
		.heard_ms = now_ms,
	};

	/* The answer to a resume may have been lost, and the stop then stands. */
	if (has_job(&control) && is_stopped(&control))
		control.record.job.held = control.record.job.held_by_person = true;
	return control;
}

static bool needs_sending_home(const struct vehicle_status *status)
{
	return !status || (status->armed != TRUTH_NO && status->mode != MODE_RETURN &&
			   status->mode != MODE_LAND);
}

/* A patrol needs no plugin to fly on, or to be resumed by the person who holds it. */
static bool outlives_plugin(const struct vehicle_control *control)
{
	const struct job *job = &control->record.job;

	return job->onboard && job->patrol >= PATROL_FLYING &&
	       (!job->paused || is_stopped(control));
}

static void lose_plugin(struct vehicle_control *control, struct decision *decision)
{
	struct job *job = &control->record.job;
	bool waiting = job->patrol == PATROL_SENT || job->patrol == PATROL_SHOWN;
	bool never_began = !job->task && (job->displaced.stop.cause || *job->displaced.controller);
	bool home = !waiting && !never_began && !is_stopped(control) &&
		    needs_sending_home(decision->status);

	if (outlives_plugin(control)) {
		job->plugin_lost = true;
		report_event(decision, EVENT_PLUGIN_LOST, OPERATOR_SYSTEM,
			     "the plugin %s is lost; %s", job->plugin,
			     job->paused ? "the patrol stays paused"
					 : "the vehicle goes on by itself");
		return;
	}
	if (home)
		memset(&job->displaced, 0, sizeof(job->displaced));

	/* Sent before the job ends, so that it carries the job's id. After a restart it would
	 * otherwise be taken for a person's command. */
	if (home)
		send_to_link(control, decision, ORDER_BARE, COMMAND_RETURN_HOME);
	else
		cancel_movement(control, decision);
	job_end(control, decision, RESULT_FAILED, OPERATOR_SYSTEM,
		"the plugin %s was lost for %d s", job->plugin, JOB_LEASE_MS / 1000);
}

static const char *overdue(const struct vehicle_control *control, int64_t now_ms)
{
	const struct job *job = &control->record.job;
	bool coming_home = job->has_kept_command && is_homing(job->kept) && !job->held;
	bool flying = job->patrol >= PATROL_FLYING || coming_home;

	if (now_ms - control->heard_ms >= (flying ? PATROL_SILENCE_MS : JOB_SILENCE_MS))
		return "contact with the vehicle was lost";
	if (job->patrol == PATROL_SENT && now_ms >= control->patrol_due_ms)
		return "the vehicle never took up the patrol";
	if (job->patrol == PATROL_ADOPTING && now_ms >= control->patrol_due_ms && control->checked)
		return "the vehicle's link restarted and never found the patrol again";
	if (!job->patrol && now_ms >= control->idle_ms)
		return job->onboard ? "the vehicle was given no patrol"
				    : "the vehicle stayed disarmed";
	return NULL;
}

static void tick_job(struct vehicle_control *control, struct decision *decision)
{
	const char *reason = overdue(control, decision->now_ms);

	if (decision->now_ms >= control->lease_ms &&
	    !(control->record.job.plugin_lost && outlives_plugin(control))) {
		lose_plugin(control, decision);
	} else if (reason) {
		cancel_movement(control, decision);
		job_end(control, decision, RESULT_FAILED, OPERATOR_SYSTEM, "%s", reason);
	}
}

bool arbiter_has_deadlines(const struct vehicle_control *control)
{
	return *control->record.controller || control->record.steered || control->under_way.task ||
	       control->hovering.since_ms;
}

void arbiter_tick(struct vehicle_control *control, struct decision *decision)
{
	const char *controller = control->record.controller;

	if (decision->now_ms >= control->grant.until_ms)
		revoke_grant(control, decision, OPERATOR_SYSTEM, "it expired");
	if (has_job(control)) {
		tick_job(control, decision);
	} else if (*controller && decision->now_ms >= control->lapse_ms) {
		report_event(decision, EVENT_RELEASE_CONTROL, OPERATOR_SYSTEM,
			     "%s's control lapsed%s", controller,
			     is_stopped(control) ? "; the vehicle stays stopped" : "");
		free_control(control);
	}
	unattended_tick(control, decision);
}
