/* How a job ends: by evidence, by a deadline, or when something dies. */
#include "test/unit/jobd/harness.h"

static struct harness harness;
static const struct job *const job = &harness.control.record.job;

static void end_task(enum task_outcome outcome)
{
	harness.status.task.phase = PHASE_ENDED;
	harness.status.task.outcome = outcome;
	harness_observe(&harness);
}

static struct order send_patrol(void)
{
	harness_open(&harness);
	harness_start(&harness, ADA, "j1", "PATROL");
	harness_command(&harness, PLUGIN, COMMAND_PATROL);
	return harness.decision.order;
}

static void restart_link(void)
{
	TEXT_SET(harness.status.boot, "boot%d", (int)harness.now_ms);
	harness.status.task = (struct task){ 0 };
	harness.status.failsafes = harness.status.takeovers = 0;
	harness_observe(&harness);
}

static const struct {
	enum task_outcome outcome;
	int failsafes, takeovers;
	const char *result;
} endings[] = {
	{ OUTCOME_DONE, 0, 0, "completed" },	 { OUTCOME_PILOT, 0, 0, "stopped" },
	{ OUTCOME_FAILSAFE, 0, 0, "failsafe" },	 { OUTCOME_FAILED, 0, 0, "failed" },
	{ OUTCOME_CANCELLED, 0, 0, "failed" },	 { OUTCOME_NONE, 0, 0, "failed" },
	{ OUTCOME_DONE, 1, 0, "failsafe" },	 { OUTCOME_DONE, 0, 1, "stopped" },
	{ OUTCOME_PILOT, 1, 1, "stopped" },	 { OUTCOME_FAILSAFE, 1, 1, "failsafe" },
	{ OUTCOME_CANCELLED, 1, 0, "failsafe" },
};

START_TEST(the_vehicle_decides_a_patrol)
{
	harness_fly_patrol(&harness);
	ck_assert_int_eq(job->item, 2);
	harness.status.failsafes = endings[_i].failsafes;
	harness.status.takeovers = endings[_i].takeovers;
	end_task(endings[_i].outcome);
	ASSERT_DECIDED(&harness, endings[_i].result, "");
	ck_assert_str_eq(harness.control.record.controller, "");
	ck_assert_int_eq(harness_wait(&harness, 10000), -1);
}
END_TEST

START_TEST(an_earlier_patrols_end_is_no_evidence)
{
	harness_fly_patrol(&harness);
	end_task(OUTCOME_DONE);
	ck_assert_ptr_nonnull(harness_event(&harness, EVENT_MODE_COMPLETED));
	harness_start(&harness, ADA, "j2", "PATROL");
	harness_command(&harness, PLUGIN, COMMAND_PATROL);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	ck_assert_int_eq(harness_wait(&harness, 10000), -1);
	ck_assert_int_eq(job->items, 0);
}
END_TEST

START_TEST(a_plugin_cannot_complete_an_onboard_job)
{
	harness_fly_patrol(&harness);
	ck_assert_int_eq(harness_end(&harness, PLUGIN, "j1", RESULT_COMPLETED), REFUSAL_CONFLICT);
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_PATROL), REFUSAL_INVALID);
	harness_end(&harness, PLUGIN, "j1", RESULT_FAILED);
	ASSERT_DECIDED(&harness, "failed", "cancel");

	harness_start(&harness, ADA, "j2", "PATROL");
	harness_end(&harness, PLUGIN, "j2", RESULT_COMPLETED);
	ASSERT_DECIDED(&harness, "failed", "");

	harness_fly_patrol(&harness);
	harness_command(&harness, PLUGIN, COMMAND_LAND);
	harness_show(&harness, harness.decision.order, PHASE_RUNNING);
	end_task(OUTCOME_DONE);
	ASSERT_DECIDED(&harness, "", "");
	harness_end(&harness, PLUGIN, "j1", RESULT_COMPLETED);
	ASSERT_DECIDED(&harness, "failed", "");
}
END_TEST

START_TEST(the_pilot_and_a_failsafe_end_any_job)
{
	harness_fly_goto(&harness);
	harness.status.takeovers++;
	harness_observe(&harness);
	ASSERT_DECIDED(&harness, "stopped", "");
	ck_assert(harness_event(&harness, EVENT_JOB_END)->notify);
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_GOTO), REFUSAL_FORBIDDEN);

	/* Over before any status showed it. */
	harness_start(&harness, ADA, "j2", "");
	harness.status.failsafes++;
	harness_observe(&harness);
	ASSERT_DECIDED(&harness, "failsafe", "");
	ck_assert(harness_event(&harness, EVENT_FAILSAFE_ON) &&
		  harness_event(&harness, EVENT_FAILSAFE_OFF));

	TEXT_SET(harness.status.failsafe, "rc_lost");
	ck_assert_int_eq(harness_start(&harness, ADA, "j3", ""), REFUSAL_INVALID);
}
END_TEST

START_TEST(a_refused_or_lost_patrol_frees_the_vehicle)
{
	harness_answer(&harness, send_patrol(), ANSWER_REFUSED);
	ASSERT_DECIDED(&harness, "failed", "");
	ck_assert_str_eq(harness_event(&harness, EVENT_JOB_END)->text, "the link's words");

	harness_answer(&harness, send_patrol(), ANSWER_UNKNOWN);
	ASSERT_DECIDED(&harness, "", "");
	ck_assert_int_eq(harness_wait(&harness, 60000), PATROL_SHOW_MS);
	ASSERT_DECIDED(&harness, "failed", "cancel");
	ck_assert_int_eq(harness_start(&harness, ADA, "j2", "PATROL"), REFUSAL_NONE);
	ck_assert_int_eq(harness_wait(&harness, 600000), 2 * JOB_IDLE_MS);
	ASSERT_DECIDED(&harness, "failed", "");

	send_patrol();
	harness_end(&harness, ADA, "j1", RESULT_COMPLETED);
	ASSERT_DECIDED(&harness, "stopped", "cancel");
	ck_assert_int_eq(harness_end(&harness, ADA, "j1", RESULT_COMPLETED), REFUSAL_NOT_FOUND);
}
END_TEST

START_TEST(a_hold_stops_a_waiting_patrol)
{
	harness_show(&harness, send_patrol(), PHASE_WAITING);
	harness_command(&harness, BOB, COMMAND_HOLD);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	ck_assert(!job->paused);
	end_task(OUTCOME_CANCELLED);
	ASSERT_DECIDED(&harness, "stopped", "");
	ck_assert_str_eq(harness_event(&harness, EVENT_JOB_END)->text, "bob: hold");
}
END_TEST

START_TEST(a_lost_lease)
{
	harness_fly_goto(&harness);
	harness.plugin_dead = true;
	ck_assert_int_eq(harness_wait(&harness, 60000), JOB_LEASE_MS);
	ASSERT_DECIDED(&harness, "failed", "return_home");

	harness_fly_goto(&harness);
	harness.plugin_dead = true;
	harness_command(&harness, PLUGIN, COMMAND_LAND);
	harness.status.mode = MODE_LAND;
	end_task(OUTCOME_CANCELLED);
	harness_wait(&harness, JOB_LEASE_MS);
	ASSERT_DECIDED(&harness, "failed", "");

	harness_show(&harness, send_patrol(), PHASE_WAITING);
	harness.plugin_dead = true;
	harness_wait(&harness, 60000);
	ASSERT_DECIDED(&harness, "failed", "cancel");

	harness_show(&harness, harness_fly_patrol(&harness), PHASE_PAUSED);
	harness.plugin_dead = true;
	harness_wait(&harness, 60000);
	ASSERT_DECIDED(&harness, "failed", "return_home");

	harness_fly_patrol(&harness);
	harness.plugin_dead = true;
	harness_wait(&harness, 60000);
	ck_assert_ptr_nonnull(harness_event(&harness, EVENT_PLUGIN_LOST));
	ck_assert_int_eq(harness_wait(&harness, 600000), -1);
	end_task(OUTCOME_DONE);
	ASSERT_DECIDED(&harness, "completed", "");
}
END_TEST

START_TEST(no_job_lasts_for_ever)
{
	harness_fly_goto(&harness);
	harness.silent = true;
	ck_assert_int_eq(harness_wait(&harness, 600000), JOB_SILENCE_MS);
	ASSERT_DECIDED(&harness, "failed", "cancel");

	harness_fly_patrol(&harness);
	harness.silent = harness.unlinked = true;
	ck_assert_int_eq(harness_wait(&harness, 2 * PATROL_SILENCE_MS), PATROL_SILENCE_MS);
	ASSERT_DECIDED(&harness, "failed", "cancel");

	harness_fly_goto(&harness);
	ck_assert_int_eq(harness_wait(&harness, 300000), -1);
	harness.status.armed = TRUTH_NO;
	ck_assert_int_eq(harness_wait(&harness, 300000), JOB_IDLE_MS);
	ck_assert_str_eq(harness_result(&harness), "failed");
}
END_TEST

START_TEST(a_restarted_link_adopts_only_a_flying_patrol)
{
	harness_fly_patrol(&harness);
	harness.silent = true;
	harness.status.at_ms = 0;
	restart_link();
	ck_assert_int_eq(harness_wait(&harness, 300000), -1);
	harness.silent = false;
	harness_observe(&harness);
	ASSERT_DECIDED(&harness, "", "adopt");
	ck_assert_int_eq(harness.decision.order.item, 2);

	struct order adopt = harness.decision.order;

	harness_show(&harness, adopt, PHASE_PREPARING);
	ck_assert_int_eq(job->item, 2);
	harness_show(&harness, adopt, PHASE_RUNNING);
	end_task(OUTCOME_DONE);
	ASSERT_DECIDED(&harness, "completed", "");

	harness_fly_patrol(&harness);
	restart_link();
	harness_answer(&harness, harness.decision.order, ANSWER_REFUSED);
	ASSERT_DECIDED(&harness, "failed", "");

	harness_show(&harness, send_patrol(), PHASE_WAITING);
	restart_link();
	ck_assert_str_eq(harness_result(&harness), "failed");

	harness_fly_goto(&harness);
	restart_link();
	ck_assert_str_eq(harness_result(&harness), "failed");
}
END_TEST

START_TEST(a_restart_keeps_a_pause_and_finds_an_end)
{
	struct order patrol = harness_fly_patrol(&harness);

	harness_show(&harness, patrol, PHASE_PAUSED);
	harness_restart(&harness, &harness.control.record);
	ck_assert_int_eq(harness_wait(&harness, 600000), -1);
	ck_assert(job->paused);

	harness_restart(&harness, &harness.control.record);
	end_task(OUTCOME_DONE);
	ASSERT_DECIDED(&harness, "completed", "");
}
END_TEST

START_TEST(a_restart_finds_commands_that_were_sent_but_not_stored)
{
	struct control_record stored;

	harness_fly_goto(&harness);
	stored = harness.control.record;
	harness_command(&harness, BOB, COMMAND_RETURN_HOME);
	harness_show(&harness, harness.decision.order, PHASE_RUNNING);
	harness_restart(&harness, &stored);
	harness_observe(&harness);
	ASSERT_DECIDED(&harness, "stopped", "");

	/* A cancel leaves a hold that has no number. */
	harness_fly_patrol(&harness);
	harness_restart(&harness, &harness.control.record);
	harness_show(&harness, (struct order){ .kind = COMMAND_HOLD }, PHASE_RUNNING);
	ASSERT_DECIDED(&harness, "failed", "");

	harness_fly_goto(&harness);
	harness_restart(&harness, &harness.control.record);
	harness.status.mode = MODE_RETURN;
	end_task(OUTCOME_FAILED);
	ASSERT_DECIDED(&harness, "failed", "");

	harness_fly_goto(&harness);
	harness_restart(&harness, &harness.control.record);
	harness.status.task.phase = PHASE_PAUSED;
	harness_observe(&harness);
	ck_assert(job->held && job->paused);

	harness_open(&harness);
	harness_start(&harness, ADA, "j1", "PATROL");
	stored = harness.control.record;
	harness_command(&harness, PLUGIN, COMMAND_PATROL);
	harness_show(&harness, harness.decision.order, PHASE_RUNNING);
	harness_restart(&harness, &stored);
	ck_assert_int_eq(harness_wait(&harness, 600000), -1);
	end_task(OUTCOME_DONE);
	ASSERT_DECIDED(&harness, "completed", "");
}
END_TEST

TEST_MAIN(20, EACH(the_vehicle_decides_a_patrol, endings),
	  ONCE(an_earlier_patrols_end_is_no_evidence),
	  ONCE(a_plugin_cannot_complete_an_onboard_job), ONCE(the_pilot_and_a_failsafe_end_any_job),
	  ONCE(a_refused_or_lost_patrol_frees_the_vehicle), ONCE(a_hold_stops_a_waiting_patrol),
	  ONCE(a_lost_lease), ONCE(no_job_lasts_for_ever),
	  ONCE(a_restarted_link_adopts_only_a_flying_patrol),
	  ONCE(a_restart_keeps_a_pause_and_finds_an_end),
	  ONCE(a_restart_finds_commands_that_were_sent_but_not_stored))
