/* How a job ends: by evidence, by a deadline, or when something dies. */
#include "test/unit/jobd/desk.h"

static struct desk desk;
static const struct job *const job = &desk.seat.record.job;

static void end_task(enum task_outcome outcome)
{
	desk.status.task.phase = PHASE_ENDED;
	desk.status.task.outcome = outcome;
	desk_observe(&desk);
}

static struct order send_patrol(void)
{
	desk_open(&desk);
	desk_start(&desk, ADA, "j1", "PATROL");
	desk_command(&desk, PLUGIN, COMMAND_PATROL);
	return desk.turn.order;
}

static void restart_link(void)
{
	TEXT_SET(desk.status.boot, "boot%d", (int)desk.now_ms);
	desk.status.task = (struct task){ 0 };
	desk.status.failsafes = desk.status.takeovers = 0;
	desk_observe(&desk);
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
	desk_fly_patrol(&desk);
	ck_assert_int_eq(job->item, 2);
	desk.status.failsafes = endings[_i].failsafes;
	desk.status.takeovers = endings[_i].takeovers;
	end_task(endings[_i].outcome);
	ASSERT_TURN(&desk, endings[_i].result, "");
	ck_assert_str_eq(desk.seat.record.controller, "");
	ck_assert_int_eq(desk_wait(&desk, 10000), -1);
}
END_TEST

START_TEST(an_earlier_patrols_end_is_no_evidence)
{
	desk_fly_patrol(&desk);
	end_task(OUTCOME_DONE);
	ck_assert_ptr_nonnull(desk_event(&desk, EVENT_MODE_COMPLETED));
	desk_start(&desk, ADA, "j2", "PATROL");
	desk_command(&desk, PLUGIN, COMMAND_PATROL);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	ck_assert_int_eq(desk_wait(&desk, 10000), -1);
	ck_assert_int_eq(job->items, 0);
}
END_TEST

START_TEST(a_plugin_cannot_complete_an_onboard_job)
{
	desk_fly_patrol(&desk);
	ck_assert_int_eq(desk_end(&desk, PLUGIN, "j1", RESULT_COMPLETED), REFUSAL_CONFLICT);
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_PATROL), REFUSAL_INVALID);
	desk_end(&desk, PLUGIN, "j1", RESULT_FAILED);
	ASSERT_TURN(&desk, "failed", "cancel");

	desk_start(&desk, ADA, "j2", "PATROL");
	desk_end(&desk, PLUGIN, "j2", RESULT_COMPLETED);
	ASSERT_TURN(&desk, "failed", "");

	desk_fly_patrol(&desk);
	desk_command(&desk, PLUGIN, COMMAND_LAND);
	desk_show(&desk, desk.turn.order, PHASE_RUNNING);
	end_task(OUTCOME_DONE);
	ASSERT_TURN(&desk, "", "");
	desk_end(&desk, PLUGIN, "j1", RESULT_COMPLETED);
	ASSERT_TURN(&desk, "failed", "");
}
END_TEST

START_TEST(the_pilot_and_a_failsafe_end_any_job)
{
	desk_fly_goto(&desk);
	desk.status.takeovers++;
	desk_observe(&desk);
	ASSERT_TURN(&desk, "stopped", "");
	ck_assert(desk_event(&desk, EVENT_JOB_END)->notify);
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_GOTO), REFUSAL_FORBIDDEN);

	/* Over before any status showed it. */
	desk_start(&desk, ADA, "j2", "");
	desk.status.failsafes++;
	desk_observe(&desk);
	ASSERT_TURN(&desk, "failsafe", "");
	ck_assert(desk_event(&desk, EVENT_FAILSAFE_ON) && desk_event(&desk, EVENT_FAILSAFE_OFF));

	TEXT_SET(desk.status.failsafe, "rc_lost");
	ck_assert_int_eq(desk_start(&desk, ADA, "j3", ""), REFUSAL_INVALID);
}
END_TEST

START_TEST(a_refused_or_lost_patrol_frees_the_vehicle)
{
	desk_answer(&desk, send_patrol(), ANSWER_REFUSED);
	ASSERT_TURN(&desk, "failed", "");
	ck_assert_str_eq(desk_event(&desk, EVENT_JOB_END)->text, "the link's words");

	desk_answer(&desk, send_patrol(), ANSWER_UNKNOWN);
	ASSERT_TURN(&desk, "", "");
	ck_assert_int_eq(desk_wait(&desk, 60000), PATROL_SHOW_MS);
	ASSERT_TURN(&desk, "failed", "cancel");
	ck_assert_int_eq(desk_start(&desk, ADA, "j2", "PATROL"), REFUSAL_NONE);
	ck_assert_int_eq(desk_wait(&desk, 600000), 2 * JOB_IDLE_MS);
	ASSERT_TURN(&desk, "failed", "");

	send_patrol();
	desk_end(&desk, ADA, "j1", RESULT_COMPLETED);
	ASSERT_TURN(&desk, "stopped", "cancel");
	ck_assert_int_eq(desk_end(&desk, ADA, "j1", RESULT_COMPLETED), REFUSAL_NOT_FOUND);
}
END_TEST

START_TEST(a_hold_stops_a_waiting_patrol)
{
	desk_show(&desk, send_patrol(), PHASE_WAITING);
	desk_command(&desk, BOB, COMMAND_HOLD);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	ck_assert(!job->paused);
	end_task(OUTCOME_CANCELLED);
	ASSERT_TURN(&desk, "stopped", "");
	ck_assert_str_eq(desk_event(&desk, EVENT_JOB_END)->text, "bob: hold");
}
END_TEST

START_TEST(a_lost_lease)
{
	desk_fly_goto(&desk);
	desk.plugin_dead = true;
	ck_assert_int_eq(desk_wait(&desk, 60000), JOB_LEASE_MS);
	ASSERT_TURN(&desk, "failed", "return_home");

	desk_fly_goto(&desk);
	desk.plugin_dead = true;
	desk_command(&desk, PLUGIN, COMMAND_LAND);
	desk.status.mode = MODE_LAND;
	end_task(OUTCOME_CANCELLED);
	desk_wait(&desk, JOB_LEASE_MS);
	ASSERT_TURN(&desk, "failed", "");

	desk_show(&desk, send_patrol(), PHASE_WAITING);
	desk.plugin_dead = true;
	desk_wait(&desk, 60000);
	ASSERT_TURN(&desk, "failed", "cancel");

	desk_show(&desk, desk_fly_patrol(&desk), PHASE_PAUSED);
	desk.plugin_dead = true;
	desk_wait(&desk, 60000);
	ASSERT_TURN(&desk, "failed", "return_home");

	desk_fly_patrol(&desk);
	desk.plugin_dead = true;
	desk_wait(&desk, 60000);
	ck_assert_ptr_nonnull(desk_event(&desk, EVENT_PLUGIN_LOST));
	ck_assert_int_eq(desk_wait(&desk, 600000), -1);
	end_task(OUTCOME_DONE);
	ASSERT_TURN(&desk, "completed", "");
}
END_TEST

START_TEST(no_job_lasts_for_ever)
{
	desk_fly_goto(&desk);
	desk.silent = true;
	ck_assert_int_eq(desk_wait(&desk, 600000), JOB_SILENCE_MS);
	ASSERT_TURN(&desk, "failed", "cancel");

	desk_fly_patrol(&desk);
	desk.silent = desk.unlinked = true;
	ck_assert_int_eq(desk_wait(&desk, 2 * PATROL_SILENCE_MS), PATROL_SILENCE_MS);
	ASSERT_TURN(&desk, "failed", "cancel");

	desk_fly_goto(&desk);
	ck_assert_int_eq(desk_wait(&desk, 300000), -1);
	desk.status.armed = TRUTH_NO;
	ck_assert_int_eq(desk_wait(&desk, 300000), JOB_IDLE_MS);
	ck_assert_str_eq(desk_result(&desk), "failed");
}
END_TEST

START_TEST(a_restarted_link_adopts_only_a_flying_patrol)
{
	desk_fly_patrol(&desk);
	desk.silent = true;
	desk.status.at_ms = 0;
	restart_link();
	ck_assert_int_eq(desk_wait(&desk, 300000), -1);
	desk.silent = false;
	desk_observe(&desk);
	ASSERT_TURN(&desk, "", "adopt");
	ck_assert_int_eq(desk.turn.order.item, 2);

	struct order adopt = desk.turn.order;

	desk_show(&desk, adopt, PHASE_PREPARING);
	ck_assert_int_eq(job->item, 2);
	desk_show(&desk, adopt, PHASE_RUNNING);
	end_task(OUTCOME_DONE);
	ASSERT_TURN(&desk, "completed", "");

	desk_fly_patrol(&desk);
	restart_link();
	desk_answer(&desk, desk.turn.order, ANSWER_REFUSED);
	ASSERT_TURN(&desk, "failed", "");

	desk_show(&desk, send_patrol(), PHASE_WAITING);
	restart_link();
	ck_assert_str_eq(desk_result(&desk), "failed");

	desk_fly_goto(&desk);
	restart_link();
	ck_assert_str_eq(desk_result(&desk), "failed");
}
END_TEST

START_TEST(a_restart_keeps_a_pause_and_finds_an_end)
{
	struct order patrol = desk_fly_patrol(&desk);

	desk_show(&desk, patrol, PHASE_PAUSED);
	desk_restart(&desk, &desk.seat.record);
	ck_assert_int_eq(desk_wait(&desk, 600000), -1);
	ck_assert(job->paused);

	desk_restart(&desk, &desk.seat.record);
	end_task(OUTCOME_DONE);
	ASSERT_TURN(&desk, "completed", "");
}
END_TEST

START_TEST(a_restart_finds_commands_that_were_sent_but_not_stored)
{
	struct seat_record stored;

	desk_fly_goto(&desk);
	stored = desk.seat.record;
	desk_command(&desk, BOB, COMMAND_RETURN_HOME);
	desk_show(&desk, desk.turn.order, PHASE_RUNNING);
	desk_restart(&desk, &stored);
	desk_observe(&desk);
	ASSERT_TURN(&desk, "stopped", "");

	/* A cancel leaves a hold that has no number. */
	desk_fly_patrol(&desk);
	desk_restart(&desk, &desk.seat.record);
	desk_show(&desk, (struct order){ .kind = COMMAND_HOLD }, PHASE_RUNNING);
	ASSERT_TURN(&desk, "failed", "");

	desk_fly_goto(&desk);
	desk_restart(&desk, &desk.seat.record);
	desk.status.mode = MODE_RETURN;
	end_task(OUTCOME_FAILED);
	ASSERT_TURN(&desk, "failed", "");

	desk_fly_goto(&desk);
	desk_restart(&desk, &desk.seat.record);
	desk.status.task.phase = PHASE_PAUSED;
	desk_observe(&desk);
	ck_assert(job->held && job->paused);

	desk_open(&desk);
	desk_start(&desk, ADA, "j1", "PATROL");
	stored = desk.seat.record;
	desk_command(&desk, PLUGIN, COMMAND_PATROL);
	desk_show(&desk, desk.turn.order, PHASE_RUNNING);
	desk_restart(&desk, &stored);
	ck_assert_int_eq(desk_wait(&desk, 600000), -1);
	end_task(OUTCOME_DONE);
	ASSERT_TURN(&desk, "completed", "");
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
