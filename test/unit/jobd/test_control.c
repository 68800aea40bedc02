/* Who may command a vehicle. */
#include "test/unit/jobd/harness.h"

static struct harness harness;
static const char *const controller = harness.control.record.controller;
static const struct job *const job = &harness.control.record.job;

static const enum command_kind enders[] = { COMMAND_LAND, COMMAND_RETURN_HOME, COMMAND_KILL };
static const enum request_kind seizures[] = { REQUEST_TAKE, REQUEST_RELEASE };

START_TEST(a_command_claims_a_free_vehicle_unless_it_is_refused)
{
	harness_open(&harness);
	harness.silent = true;
	harness.now_ms += 5000;
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_GOTO), REFUSAL_INVALID);
	ASSERT_DECIDED(&harness, "", "");
	ck_assert_str_eq(controller, "");
	harness.silent = false;
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_GOTO), REFUSAL_NONE);
	ck_assert_int_eq(harness_command(&harness, BOB, COMMAND_GOTO), REFUSAL_CONFLICT);
	ck_assert_int_eq(harness_command(&harness, BOB, COMMAND_LAND), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "", "land");
	ck_assert_str_eq(controller, "ada");
}
END_TEST

START_TEST(control_lapses_after_the_last_command_but_never_in_a_job)
{
	harness_open(&harness);
	harness_command(&harness, ADA, COMMAND_ARM);
	ck_assert_int_eq(harness_wait(&harness, 600000), -1);
	harness_command(&harness, ADA, COMMAND_DISARM);
	ck_assert_int_eq(harness_wait(&harness, 3600000), CONTROL_LAPSE_MS);
	ck_assert_ptr_nonnull(harness_event(&harness, EVENT_RELEASE_CONTROL));
	ck_assert_str_eq(controller, "");

	harness_fly_goto(&harness);
	ck_assert_int_eq(harness_wait(&harness, 3600000), -1);
	ck_assert_str_eq(controller, "robot");
}
END_TEST

START_TEST(viewers_and_the_system_command_nothing)
{
	harness_open(&harness);
	ck_assert_int_eq(harness_command(&harness, (struct caller){ .name = "eve" }, COMMAND_KILL),
			 REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_command(&harness, SYSTEM, COMMAND_KILL), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_command(&harness, BOB, COMMAND_ADOPT), REFUSAL_INVALID);
	ASSERT_DECIDED(&harness, "", "");
}
END_TEST

START_TEST(a_start_needs_a_free_and_able_vehicle)
{
	harness_open(&harness);
	ck_assert_int_eq(harness_start(&harness, STRANGER, "j1", ""), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_start(&harness, ADA, "j1", "SWEEP"), REFUSAL_INVALID);
	TEXT_SET(harness.status.refusals[COMMAND_PATROL], "no home yet");
	ck_assert_int_eq(harness_start(&harness, ADA, "j1", "PATROL"), REFUSAL_INVALID);
	ASSERT_CONTAINS(harness.decision.message, "no home yet");
	harness.unlinked = true;
	ck_assert_int_eq(harness_start(&harness, ADA, "j1", ""), REFUSAL_UNAVAILABLE);
	harness.unlinked = false;

	harness_ask(&harness, (struct request){ REQUEST_TAKE, .caller = BOB });
	ck_assert_int_eq(harness_start(&harness, ADA, "j1", ""), REFUSAL_CONFLICT);
	ck_assert_int_eq(harness_start(&harness, PLUGIN, "j1", ""), REFUSAL_CONFLICT);
	ck_assert_int_eq(harness_start(&harness, BOB, "j1", ""), REFUSAL_NONE);
	ck_assert_str_eq(controller, "robot");
	ck_assert_int_eq(harness_start(&harness, BOB, "j2", ""), REFUSAL_CONFLICT);
	ck_assert_int_eq(harness_start(&harness, PLUGIN, "j2", ""), REFUSAL_CONFLICT);
	ck_assert_str_eq(job->id, "j1");
}
END_TEST

START_TEST(a_plugin_has_only_its_own_job)
{
	struct caller namesake = { .name = "robot", .role = CALLER_PILOT };

	harness_open(&harness);
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_KILL), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_ask(&harness, (struct request){ REQUEST_TAKE, .caller = PLUGIN }),
			 REFUSAL_FORBIDDEN);
	harness_fly_goto(&harness);
	ck_assert_int_eq(harness_command(&harness, STRANGER, COMMAND_KILL), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_command(&harness, namesake, COMMAND_GOTO), REFUSAL_CONFLICT);
	ck_assert_int_eq(harness_end(&harness, STRANGER, "j1", RESULT_FAILED), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(
		harness_ask(&harness, (struct request){ REQUEST_UPDATE, ADA, .job = "j1" }),
		REFUSAL_FORBIDDEN);
	ck_assert_int_eq(
		harness_ask(&harness, (struct request){ REQUEST_TAKE, STRANGER, .force = true }),
		REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_ask(&harness, (struct request){ REQUEST_COMMAND, PLUGIN, "j0",
								 .command = COMMAND_GOTO }),
			 REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_end(&harness, SYSTEM, "j0", RESULT_FAILED), REFUSAL_NOT_FOUND);

	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_RETURN_HOME), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "", "return_home");
	harness_end(&harness, PLUGIN, "j1", RESULT_COMPLETED);
	ASSERT_DECIDED(&harness, "completed", "");
	ck_assert(!harness_event(&harness, EVENT_JOB_END)->notify);
	ck_assert_str_eq(controller, "");
}
END_TEST

START_TEST(a_safety_command_ends_the_job_even_with_no_link)
{
	harness_fly_goto(&harness);
	harness.unlinked = true;
	ck_assert_int_eq(harness_command(&harness, BOB, enders[_i]), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "stopped", command_names[enders[_i]]);
	ck_assert(harness_event(&harness, EVENT_JOB_END)->notify);
	harness.unlinked = false;
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_GOTO), REFUSAL_FORBIDDEN);
	ASSERT_DECIDED(&harness, "", "");

	/* The link never heard, so it still has the route. */
	ck_assert_int_gt(harness_wait(&harness, 5000), 0);
	ASSERT_DECIDED(&harness, "", "cancel");
	ck_assert_int_eq(harness.decision.order.task, harness.status.task.id);
}
END_TEST

START_TEST(force_ends_the_job_and_stops_the_vehicle)
{
	struct order patrol = harness_fly_patrol(&harness);
	struct request request = { seizures[_i], .caller = BOB };

	ck_assert_int_eq(harness_ask(&harness, request), REFUSAL_CONFLICT);
	request.force = true;
	ck_assert_int_eq(harness_ask(&harness, request), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "stopped", "cancel");
	ck_assert_int_eq(harness.decision.order.task, patrol.task);
	ck_assert_str_eq(controller, request.kind == REQUEST_TAKE ? "bob" : "");
}
END_TEST

START_TEST(a_stop_does_not_interrupt_a_return)
{
	harness_fly_goto(&harness);
	harness_command(&harness, PLUGIN, COMMAND_RETURN_HOME);
	harness_end(&harness, ADA, "j1", RESULT_COMPLETED);
	ASSERT_DECIDED(&harness, "stopped", "");
	ck_assert_str_eq(harness_event(&harness, EVENT_JOB_END)->text, "stopped by ada");
}
END_TEST

START_TEST(an_overtaken_command_is_never_played)
{
	harness_open(&harness);
	ck_assert_int_eq(
		harness_ask(&harness, (struct request){ REQUEST_COMMAND, ADA, .overtaken = true,
							.command = COMMAND_GOTO }),
		REFUSAL_CONFLICT);
	ASSERT_DECIDED(&harness, "", "");
}
END_TEST

START_TEST(hold_cuts_off_at_once_and_pauses_when_shown)
{
	harness_fly_goto(&harness);
	harness_command(&harness, BOB, COMMAND_HOLD);

	struct order hold = harness.decision.order;

	ck_assert(!job->paused);
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_ORBIT), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "", "");
	ck_assert(harness.decision.keep);
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_KILL), REFUSAL_CONFLICT);
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_RESUME), REFUSAL_CONFLICT);
	harness_answer(&harness, hold, ANSWER_DONE);
	ck_assert(job->paused);
	ck_assert_str_eq(harness_event(&harness, EVENT_JOB_PAUSE)->by, "bob");

	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_RESUME), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_RESUME), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "", "orbit");
	ck_assert_int_eq(harness.decision.order.source, ORDER_KEPT);
	harness_answer(&harness, harness.decision.order, ANSWER_REFUSED);
	ck_assert(job->held && job->paused);

	harness_command(&harness, PROXIED, COMMAND_RESUME);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	ck_assert(!job->held && !job->paused);
	harness_answer(&harness, hold, ANSWER_DONE);
	ck_assert(!job->paused);
}
END_TEST

START_TEST(resume_needs_the_pilots_consent_again)
{
	struct order patrol = harness_fly_patrol(&harness);

	harness_command(&harness, ADA, COMMAND_HOLD);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	TEXT_SET(harness.status.refusals[COMMAND_RESUME], "the consent switch is off");
	harness_show(&harness, patrol, PHASE_PAUSED);
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_RESUME), REFUSAL_INVALID);
	ASSERT_CONTAINS(harness.decision.message, "consent switch");
	ASSERT_DECIDED(&harness, "", "");
	ck_assert(harness.control.record.job.held);
	*harness.status.refusals[COMMAND_RESUME] = '\0';
	harness_command(&harness, ADA, COMMAND_RESUME);
	ASSERT_DECIDED(&harness, "", "resume");
}
END_TEST

START_TEST(a_refused_hold_is_no_pause)
{
	harness_fly_patrol(&harness);
	harness_command(&harness, BOB, COMMAND_HOLD);
	harness_answer(&harness, harness.decision.order, ANSWER_REFUSED);
	ck_assert_int_eq(harness_wait(&harness, 10000), -1);
	ck_assert(!job->paused);
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_LAND), REFUSAL_CONFLICT);
}
END_TEST

START_TEST(a_late_answer_to_resume_does_not_lift_a_newer_hold)
{
	struct order patrol = harness_fly_patrol(&harness);

	harness_command(&harness, BOB, COMMAND_HOLD);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	harness_show(&harness, patrol, PHASE_PAUSED);
	harness_command(&harness, BOB, COMMAND_RESUME);
	ASSERT_DECIDED(&harness, "", "resume");

	struct order resume = harness.decision.order;

	harness_command(&harness, ADA, COMMAND_HOLD);
	harness_answer(&harness, resume, ANSWER_DONE);
	harness_show(&harness, patrol, PHASE_RUNNING);
	ck_assert(job->held);
}
END_TEST

START_TEST(a_plugins_own_hover_is_no_pause)
{
	harness_fly_goto(&harness);
	harness_command(&harness, PLUGIN, COMMAND_HOLD);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	harness.status.task.phase = PHASE_PAUSED;
	harness_restart(&harness, &harness.control.record);
	harness_observe(&harness);
	harness_command(&harness, PLUGIN, COMMAND_GOTO);
	ASSERT_DECIDED(&harness, "", "goto");
}
END_TEST

START_TEST(a_release_that_names_a_holder_touches_no_other)
{
	struct request release = { REQUEST_RELEASE, BOB, .force = true, .of = "ada" };

	harness_open(&harness);
	harness_command(&harness, ADA, COMMAND_ARM);
	harness_ask(&harness, release);
	ck_assert_str_eq(controller, "");
	harness_fly_goto(&harness);
	harness_ask(&harness, release);
	ASSERT_DECIDED(&harness, "", "");
	ck_assert_str_eq(controller, "robot");
}
END_TEST

TEST_MAIN(20, ONCE(a_release_that_names_a_holder_touches_no_other),
	  ONCE(a_command_claims_a_free_vehicle_unless_it_is_refused),
	  ONCE(control_lapses_after_the_last_command_but_never_in_a_job),
	  ONCE(viewers_and_the_system_command_nothing), ONCE(a_start_needs_a_free_and_able_vehicle),
	  ONCE(a_plugin_has_only_its_own_job),
	  EACH(a_safety_command_ends_the_job_even_with_no_link, enders),
	  EACH(force_ends_the_job_and_stops_the_vehicle, seizures),
	  ONCE(a_stop_does_not_interrupt_a_return), ONCE(an_overtaken_command_is_never_played),
	  ONCE(hold_cuts_off_at_once_and_pauses_when_shown),
	  ONCE(resume_needs_the_pilots_consent_again), ONCE(a_refused_hold_is_no_pause),
	  ONCE(a_late_answer_to_resume_does_not_lift_a_newer_hold),
	  ONCE(a_plugins_own_hover_is_no_pause))
