/* Who may command a vehicle. */
#include "test/unit/jobd/desk.h"

static struct desk desk;
static const char *const controller = desk.seat.record.controller;
static const struct job *const job = &desk.seat.record.job;

static const enum command_kind enders[] = { COMMAND_LAND, COMMAND_RETURN_HOME, COMMAND_KILL };
static const enum request_kind seizures[] = { REQUEST_TAKE, REQUEST_RELEASE };

START_TEST(a_command_claims_a_free_vehicle_unless_it_is_refused)
{
	desk_open(&desk);
	desk.silent = true;
	desk.now_ms += 5000;
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_GOTO), REFUSAL_INVALID);
	ASSERT_TURN(&desk, "", "");
	ck_assert_str_eq(controller, "");
	desk.silent = false;
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_GOTO), REFUSAL_NONE);
	ck_assert_int_eq(desk_command(&desk, BOB, COMMAND_GOTO), REFUSAL_CONFLICT);
	ck_assert_int_eq(desk_command(&desk, BOB, COMMAND_LAND), REFUSAL_NONE);
	ASSERT_TURN(&desk, "", "land");
	ck_assert_str_eq(controller, "ada");
}
END_TEST

START_TEST(control_lapses_after_the_last_command_but_never_in_a_job)
{
	desk_open(&desk);
	desk_command(&desk, ADA, COMMAND_ARM);
	ck_assert_int_eq(desk_wait(&desk, 600000), -1);
	desk_command(&desk, ADA, COMMAND_DISARM);
	ck_assert_int_eq(desk_wait(&desk, 3600000), CONTROL_LAPSE_MS);
	ck_assert_ptr_nonnull(desk_event(&desk, EVENT_RELEASE_CONTROL));
	ck_assert_str_eq(controller, "");

	desk_fly_goto(&desk);
	ck_assert_int_eq(desk_wait(&desk, 3600000), -1);
	ck_assert_str_eq(controller, "robot");
}
END_TEST

START_TEST(viewers_and_the_system_command_nothing)
{
	desk_open(&desk);
	ck_assert_int_eq(desk_command(&desk, (struct caller){ .name = "eve" }, COMMAND_KILL),
			 REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_command(&desk, SYSTEM, COMMAND_KILL), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_command(&desk, BOB, COMMAND_ADOPT), REFUSAL_INVALID);
	ASSERT_TURN(&desk, "", "");
}
END_TEST

START_TEST(a_start_needs_a_free_and_able_vehicle)
{
	desk_open(&desk);
	ck_assert_int_eq(desk_start(&desk, STRANGER, "j1", ""), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_start(&desk, ADA, "j1", "SWEEP"), REFUSAL_INVALID);
	TEXT_SET(desk.status.refusals[COMMAND_PATROL], "no home yet");
	ck_assert_int_eq(desk_start(&desk, ADA, "j1", "PATROL"), REFUSAL_INVALID);
	ASSERT_CONTAINS(desk.turn.message, "no home yet");
	desk.unlinked = true;
	ck_assert_int_eq(desk_start(&desk, ADA, "j1", ""), REFUSAL_UNAVAILABLE);
	desk.unlinked = false;

	desk_ask(&desk, (struct request){ REQUEST_TAKE, .caller = BOB });
	ck_assert_int_eq(desk_start(&desk, ADA, "j1", ""), REFUSAL_CONFLICT);
	ck_assert_int_eq(desk_start(&desk, PLUGIN, "j1", ""), REFUSAL_CONFLICT);
	ck_assert_int_eq(desk_start(&desk, BOB, "j1", ""), REFUSAL_NONE);
	ck_assert_str_eq(controller, "robot");
	ck_assert_int_eq(desk_start(&desk, BOB, "j2", ""), REFUSAL_CONFLICT);
	ck_assert_int_eq(desk_start(&desk, PLUGIN, "j2", ""), REFUSAL_CONFLICT);
	ck_assert_str_eq(job->id, "j1");
}
END_TEST

START_TEST(a_plugin_has_only_its_own_job)
{
	struct caller namesake = { .name = "robot", .role = CALLER_PILOT };

	desk_open(&desk);
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_KILL), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_ask(&desk, (struct request){ REQUEST_TAKE, .caller = PLUGIN }),
			 REFUSAL_FORBIDDEN);
	desk_fly_goto(&desk);
	ck_assert_int_eq(desk_command(&desk, STRANGER, COMMAND_KILL), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_command(&desk, namesake, COMMAND_GOTO), REFUSAL_CONFLICT);
	ck_assert_int_eq(desk_end(&desk, STRANGER, "j1", RESULT_FAILED), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_ask(&desk, (struct request){ REQUEST_UPDATE, ADA, .job = "j1" }),
			 REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_ask(&desk, (struct request){ REQUEST_TAKE, STRANGER, .force = true }),
			 REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_ask(&desk, (struct request){ REQUEST_COMMAND, PLUGIN, "j0",
							   .command = COMMAND_GOTO }),
			 REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_end(&desk, SYSTEM, "j0", RESULT_FAILED), REFUSAL_NOT_FOUND);

	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_RETURN_HOME), REFUSAL_NONE);
	ASSERT_TURN(&desk, "", "return_home");
	desk_end(&desk, PLUGIN, "j1", RESULT_COMPLETED);
	ASSERT_TURN(&desk, "completed", "");
	ck_assert(!desk_event(&desk, EVENT_JOB_END)->notify);
	ck_assert_str_eq(controller, "");
}
END_TEST

START_TEST(a_safety_command_ends_the_job_even_with_no_link)
{
	desk_fly_goto(&desk);
	desk.unlinked = true;
	ck_assert_int_eq(desk_command(&desk, BOB, enders[_i]), REFUSAL_NONE);
	ASSERT_TURN(&desk, "stopped", command_names[enders[_i]]);
	ck_assert(desk_event(&desk, EVENT_JOB_END)->notify);
	desk.unlinked = false;
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_GOTO), REFUSAL_FORBIDDEN);
	ASSERT_TURN(&desk, "", "");

	/* The link never heard, so it still has the route. */
	ck_assert_int_gt(desk_wait(&desk, 5000), 0);
	ASSERT_TURN(&desk, "", "cancel");
	ck_assert_int_eq(desk.turn.order.task, desk.status.task.id);
}
END_TEST

START_TEST(force_ends_the_job_and_stops_the_vehicle)
{
	struct order patrol = desk_fly_patrol(&desk);
	struct request request = { seizures[_i], .caller = BOB };

	ck_assert_int_eq(desk_ask(&desk, request), REFUSAL_CONFLICT);
	request.force = true;
	ck_assert_int_eq(desk_ask(&desk, request), REFUSAL_NONE);
	ASSERT_TURN(&desk, "stopped", "cancel");
	ck_assert_int_eq(desk.turn.order.task, patrol.task);
	ck_assert_str_eq(controller, request.kind == REQUEST_TAKE ? "bob" : "");
}
END_TEST

START_TEST(a_stop_does_not_interrupt_a_return)
{
	desk_fly_goto(&desk);
	desk_command(&desk, PLUGIN, COMMAND_RETURN_HOME);
	desk_end(&desk, ADA, "j1", RESULT_COMPLETED);
	ASSERT_TURN(&desk, "stopped", "");
	ck_assert_str_eq(desk_event(&desk, EVENT_JOB_END)->text, "stopped by ada");
}
END_TEST

START_TEST(an_overtaken_command_is_never_played)
{
	desk_open(&desk);
	ck_assert_int_eq(desk_ask(&desk, (struct request){ REQUEST_COMMAND, ADA, .overtaken = true,
							   .command = COMMAND_GOTO }),
			 REFUSAL_CONFLICT);
	ASSERT_TURN(&desk, "", "");
}
END_TEST

START_TEST(hold_cuts_off_at_once_and_pauses_when_shown)
{
	desk_fly_goto(&desk);
	desk_command(&desk, BOB, COMMAND_HOLD);

	struct order hold = desk.turn.order;

	ck_assert(!job->paused);
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_ORBIT), REFUSAL_NONE);
	ASSERT_TURN(&desk, "", "");
	ck_assert(desk.turn.keep);
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_KILL), REFUSAL_CONFLICT);
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_RESUME), REFUSAL_CONFLICT);
	desk_answer(&desk, hold, ANSWER_DONE);
	ck_assert(job->paused);
	ck_assert_str_eq(desk_event(&desk, EVENT_JOB_PAUSE)->by, "bob");

	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_RESUME), REFUSAL_FORBIDDEN);
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_RESUME), REFUSAL_NONE);
	ASSERT_TURN(&desk, "", "orbit");
	ck_assert_int_eq(desk.turn.order.source, ORDER_KEPT);
	desk_answer(&desk, desk.turn.order, ANSWER_REFUSED);
	ck_assert(job->held && job->paused);

	desk_command(&desk, PROXIED, COMMAND_RESUME);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	ck_assert(!job->held && !job->paused);
	desk_answer(&desk, hold, ANSWER_DONE);
	ck_assert(!job->paused);
}
END_TEST

START_TEST(resume_needs_the_pilots_consent_again)
{
	struct order patrol = desk_fly_patrol(&desk);

	desk_command(&desk, ADA, COMMAND_HOLD);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	TEXT_SET(desk.status.refusals[COMMAND_RESUME], "the consent switch is off");
	desk_show(&desk, patrol, PHASE_PAUSED);
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_RESUME), REFUSAL_INVALID);
	ASSERT_CONTAINS(desk.turn.message, "consent switch");
	ASSERT_TURN(&desk, "", "");
	ck_assert(desk.seat.record.job.held);
	*desk.status.refusals[COMMAND_RESUME] = '\0';
	desk_command(&desk, ADA, COMMAND_RESUME);
	ASSERT_TURN(&desk, "", "resume");
}
END_TEST

START_TEST(a_refused_hold_is_no_pause)
{
	desk_fly_patrol(&desk);
	desk_command(&desk, BOB, COMMAND_HOLD);
	desk_answer(&desk, desk.turn.order, ANSWER_REFUSED);
	ck_assert_int_eq(desk_wait(&desk, 10000), -1);
	ck_assert(!job->paused);
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_LAND), REFUSAL_CONFLICT);
}
END_TEST

START_TEST(a_late_answer_to_resume_does_not_lift_a_newer_hold)
{
	struct order patrol = desk_fly_patrol(&desk);

	desk_command(&desk, BOB, COMMAND_HOLD);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	desk_show(&desk, patrol, PHASE_PAUSED);
	desk_command(&desk, BOB, COMMAND_RESUME);
	ASSERT_TURN(&desk, "", "resume");

	struct order resume = desk.turn.order;

	desk_command(&desk, ADA, COMMAND_HOLD);
	desk_answer(&desk, resume, ANSWER_DONE);
	desk_show(&desk, patrol, PHASE_RUNNING);
	ck_assert(job->held);
}
END_TEST

START_TEST(a_plugins_own_hover_is_no_pause)
{
	desk_fly_goto(&desk);
	desk_command(&desk, PLUGIN, COMMAND_HOLD);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	desk.status.task.phase = PHASE_PAUSED;
	desk_restart(&desk, &desk.seat.record);
	desk_observe(&desk);
	desk_command(&desk, PLUGIN, COMMAND_GOTO);
	ASSERT_TURN(&desk, "", "goto");
}
END_TEST

START_TEST(a_release_that_names_a_holder_touches_no_other)
{
	struct request release = { REQUEST_RELEASE, BOB, .force = true, .of = "ada" };

	desk_open(&desk);
	desk_command(&desk, ADA, COMMAND_ARM);
	desk_ask(&desk, release);
	ck_assert_str_eq(controller, "");
	desk_fly_goto(&desk);
	desk_ask(&desk, release);
	ASSERT_TURN(&desk, "", "");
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
