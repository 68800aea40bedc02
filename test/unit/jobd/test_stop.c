/* A person's stop, refusals that change nothing, and vehicles that are left out there. */
#include "test/unit/jobd/harness.h"

enum { HOUR_MS = 3600000 };

static struct harness harness;

static const char *stop_now(void)
{
	const struct stop *stop = &harness.control.record.stop;

	return stop->cause ? test_text("%s %s", stop->by, stop_cause_names[stop->cause]) : "";
}

static enum refusal release(struct caller caller)
{
	return harness_ask(&harness, (struct request){ .kind = REQUEST_RELEASE, .caller = caller });
}

static void end_task(enum task_outcome outcome, const char *why)
{
	struct task *task = &harness.status.task;

	task->phase = PHASE_ENDED;
	task->outcome = outcome;
	TEXT_SET(task->text, "%s", why);
	if (outcome != OUTCOME_DONE && outcome != OUTCOME_CANCELLED) {
		harness.status.early_end = *task;
		harness.status.early_ends++;
	}
	harness.status.takeovers += outcome == OUTCOME_PILOT;
	harness_observe(&harness);
}

static void hold(struct caller caller)
{
	ck_assert_int_eq(harness_command(&harness, caller, COMMAND_HOLD), REFUSAL_NONE);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	harness.status.task.phase = PHASE_PAUSED;
	harness.status.mode = MODE_HOLD;
	harness_observe(&harness);
}

/* Lets an hour pass, in which nothing but a cancel may go out. */
static void require_stillness(void)
{
	while (harness_wait(&harness, HOUR_MS) >= 0) {
		if (!*harness_sent(&harness))
			continue;
		ck_assert_str_eq(harness_sent(&harness), "cancel");
		end_task(OUTCOME_CANCELLED, "cancelled");
	}
}

static const enum command_kind job_enders[] = { COMMAND_LAND, COMMAND_RETURN_HOME, COMMAND_KILL };

START_TEST(a_safety_command_stops_even_an_offline_vehicle_for_good)
{
	const char *stop = test_text("bob %s", command_names[job_enders[_i]]);

	harness_fly_goto(&harness);
	harness.silent = true;
	harness.now_ms += 5000;
	harness_command(&harness, BOB, job_enders[_i]);
	ck_assert(harness_event(&harness, EVENT_STOPPED));
	harness_answer(&harness, harness.decision.order, ANSWER_REFUSED);
	harness.silent = false;
	harness_restart(&harness, &harness.control.record);
	require_stillness();
	ck_assert_str_eq(stop_now(), stop);
	ck_assert_int_eq(harness_start(&harness, PLUGIN, "j2", ""), REFUSAL_CONFLICT);
	ASSERT_CONTAINS(harness.decision.message, "stopped by bob");

	ck_assert_int_eq(release(PLUGIN), REFUSAL_NONE);
	ck_assert_str_eq(stop_now(), stop);
	ck_assert_int_eq(release(ADA), REFUSAL_NONE);
	ck_assert(harness_event(&harness, EVENT_RELEASED));
	ck_assert_int_eq(harness_start(&harness, PLUGIN, "j2", ""), REFUSAL_NONE);
}
END_TEST

START_TEST(each_way_to_stop_a_job_stops_the_vehicle)
{
	harness_fly_goto(&harness);
	harness_end(&harness, ADA, "j1", RESULT_COMPLETED);
	ck_assert_str_eq(stop_now(), "ada job_stop");

	harness_fly_goto(&harness);
	harness_ask(&harness, (struct request){ REQUEST_RELEASE, BOB, .force = true });
	ck_assert_str_eq(stop_now(), "bob job_stop");

	harness_fly_goto(&harness);
	harness_ask(&harness, (struct request){ REQUEST_SERVICE, BOB, .force = true });
	ck_assert_str_eq(stop_now(), "bob job_stop");

	harness_fly_goto(&harness);
	end_task(OUTCOME_PILOT, "the pilot withdrew consent");
	ck_assert_str_eq(stop_now(), "pilot takeover");

	harness_fly_goto(&harness);
	hold(PROXIED);
	ck_assert_str_eq(stop_now(), "ada hold");

	harness_fly_patrol(&harness);
	hold(PLUGIN);
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

START_TEST(a_stop_that_a_crash_kept_off_the_disk_is_found_again)
{
	harness_fly_goto(&harness);

	const struct control_record stored = harness.control.record;

	harness_command(&harness, ADA, COMMAND_LAND);

	const struct order landing = harness.decision.order;

	harness_restart(&harness, &stored);
	harness_show(&harness, landing, PHASE_RUNNING);
	ck_assert_str_eq(stop_now(), "operator land");
	release(ADA);
	harness_restart(&harness, &harness.control.record);
	harness_observe(&harness);
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

START_TEST(a_held_vehicle_stays_when_its_plugin_or_link_is_lost)
{
	harness_fly_patrol(&harness);
	hold(ADA);
	harness.plugin_dead = true;
	require_stillness();
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_RESUME), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "", "resume");

	harness_fly_goto(&harness);
	hold(ADA);
	harness.plugin_dead = true;
	require_stillness();
	ck_assert_str_eq(harness.control.record.job.id, "");
	ck_assert_str_eq(stop_now(), "ada hold");

	harness_fly_patrol(&harness);
	hold(ADA);
	TEXT_SET(harness.status.boot, "second");
	harness.status.task = (struct task){ 0 };
	harness_observe(&harness);
	ASSERT_DECIDED(&harness, "failed", "cancel");
}
END_TEST

START_TEST(anybody_releases_in_one_step_and_nothing_moves)
{
	harness_open(&harness);
	harness_command(&harness, ADA, COMMAND_HOLD);
	ck_assert_int_eq(harness_command(&harness, BOB, COMMAND_GOTO), REFUSAL_CONFLICT);
	ASSERT_CONTAINS(harness.decision.message, "stopped by ada (hold)");
	ck_assert_int_eq(
		harness_ask(&harness, (struct request){ REQUEST_RELEASE, BOB, .overtaken = true }),
		REFUSAL_CONFLICT);
	ck_assert_int_eq(release(BOB), REFUSAL_NONE);
	ck_assert_str_eq(harness.control.record.controller, "");

	harness_ask(&harness, (struct request){ .kind = REQUEST_TAKE, .caller = ADA });
	harness_command(&harness, ADA, COMMAND_HOLD);
	harness_ask(&harness,
		    (struct request){ REQUEST_RELEASE, BOB, .force = true, .of = "nobody" });
	ck_assert_str_eq(stop_now(), "ada hold");
	ck_assert_int_eq(release(BOB), REFUSAL_NONE);
	ck_assert_str_eq(harness.decision.message, "released, but ada still has control");

	harness_fly_patrol(&harness);
	hold(ADA);
	ck_assert_int_eq(release(BOB), REFUSAL_NONE);
	ASSERT_DECIDED(&harness, "", "");
	ck_assert_str_eq(stop_now(), "");
	ck_assert(harness.control.record.job.paused);
}
END_TEST

START_TEST(only_a_move_that_the_link_accepts_ends_a_stop)
{
	harness_fly_goto(&harness);
	harness_end(&harness, ADA, "j1", RESULT_COMPLETED);
	harness_command(&harness, BOB, COMMAND_GOTO);
	harness_answer(&harness, harness.decision.order, ANSWER_REFUSED);
	ck_assert_str_eq(stop_now(), "ada job_stop");
	ck_assert_str_eq(harness.control.record.controller, "");

	harness_ask(&harness, (struct request){ .kind = REQUEST_DRIVER, .caller = BOB });
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	ck_assert_str_eq(stop_now(), "ada job_stop");

	harness_command(&harness, BOB, COMMAND_GOTO);

	const struct order earlier = harness.decision.order;

	harness_command(&harness, ADA, COMMAND_HOLD);
	harness_answer(&harness, earlier, ANSWER_DONE);
	ck_assert_str_eq(stop_now(), "ada hold");

	harness_command(&harness, BOB, COMMAND_GOTO);
	harness_answer(&harness, harness.decision.order, ANSWER_DONE);
	ck_assert_str_eq(stop_now(), "");

	harness_command(&harness, ADA, COMMAND_HOLD);
	harness_ask(&harness,
		    (struct request){ REQUEST_GRANT, BOB, .stream = "drive", .lasts_ms = 900 });
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

static void drive_by_hand(void)
{
	harness_open(&harness);
	harness_ask(&harness,
		    (struct request){ REQUEST_GRANT, ADA, .stream = "drive", .lasts_ms = 900 });
	ck_assert(harness.control.grant.id);
}

static const enum answer_kind answers[] = { ANSWER_DONE, ANSWER_REFUSED, ANSWER_NOT_SENT,
					    ANSWER_UNKNOWN };

static bool is_refusal(enum answer_kind answer)
{
	return answer == ANSWER_REFUSED || answer == ANSWER_NOT_SENT;
}

START_TEST(a_grant_outlives_only_a_command_that_the_link_refuses)
{
	drive_by_hand();
	harness_command(&harness, ADA, COMMAND_GOTO);
	harness_answer(&harness, harness.decision.order, answers[_i]);
	ck_assert_int_eq(harness.control.grant.id != 0, is_refusal(answers[_i]));

	drive_by_hand();
	harness_ask(&harness, (struct request){ REQUEST_DRIVER, ADA, .moves = true });
	harness_answer(&harness, harness.decision.order, answers[_i]);
	ck_assert_int_eq(harness.control.grant.id != 0, is_refusal(answers[_i]));
}
END_TEST

START_TEST(a_grant_outlives_only_a_start_that_the_plugin_refuses)
{
	drive_by_hand();
	ck_assert_int_eq(harness_start(&harness, ADA, "j1", ""), REFUSAL_NONE);
	harness_end(&harness, SYSTEM, "j1", RESULT_FAILED);
	ck_assert(harness.control.grant.id);

	harness_start(&harness, ADA, "j2", "");
	harness_ask(&harness, (struct request){ REQUEST_UPDATE, SYSTEM, .job = "j2" });
	ck_assert(!harness.control.grant.id);

	drive_by_hand();
	harness_start(&harness, ADA, "j3", "");
	harness_command(&harness, PLUGIN, COMMAND_GOTO);
	ck_assert(!harness.control.grant.id);
}
END_TEST

START_TEST(a_refused_move_leaves_the_pilots_own_hover_alone)
{
	harness_open(&harness);
	harness_command(&harness, ADA, COMMAND_GOTO);
	harness_answer(&harness, harness.decision.order, ANSWER_REFUSED);
	harness_observe(&harness);
	harness.status.armed = TRUTH_YES;
	harness.status.landed = TRUTH_NO;
	harness.status.mode = MODE_HOLD;
	ck_assert_int_eq(harness_wait(&harness, HOUR_MS), -1);
}
END_TEST

START_TEST(a_start_that_its_plugin_refuses_puts_all_back)
{
	harness_open(&harness);
	harness_command(&harness, ADA, COMMAND_HOLD);

	const int64_t when = harness.control.record.stop.wall_ms;

	ck_assert_int_eq(harness_start(&harness, PROXIED, "j1", ""), REFUSAL_NONE);
	ck_assert_str_eq(stop_now(), "");
	harness_restart(&harness, &harness.control.record);
	harness_observe(&harness);
	harness_end(&harness, SYSTEM, "j1", RESULT_FAILED);
	ck_assert_str_eq(harness.control.record.controller, "ada");
	ck_assert_str_eq(stop_now(), "ada hold");
	ck_assert_int_eq(harness.control.record.stop.wall_ms, when);

	harness_start(&harness, ADA, "j2", "");
	harness_ask(&harness, (struct request){ REQUEST_UPDATE, SYSTEM, .job = "j2" });
	harness_end(&harness, PLUGIN, "j2", RESULT_FAILED);
	ck_assert_str_eq(harness.control.record.controller, "");
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

START_TEST(no_aircraft_is_disarmed_in_the_air)
{
	harness_fly_goto(&harness);
	harness.status.landed = TRUTH_NO;
	ck_assert_int_eq(harness_command(&harness, PLUGIN, COMMAND_DISARM), REFUSAL_INVALID);
	harness_end(&harness, ADA, "j1", RESULT_COMPLETED);
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_DISARM), REFUSAL_INVALID);
	harness.status.landed = TRUTH_YES;
	TEXT_SET(harness.status.failsafe, "rc_lost");
	ck_assert_int_eq(harness_command(&harness, ADA, COMMAND_DISARM), REFUSAL_NONE);
}
END_TEST

START_TEST(a_task_that_ends_early_is_reported_once)
{
	harness_open(&harness);
	harness_command(&harness, ADA, COMMAND_GOTO);
	harness_show(&harness, harness.decision.order, PHASE_RUNNING);
	end_task(OUTCOME_FAILED, "it came no nearer");
	ck_assert_str_eq(harness_event(&harness, EVENT_ENDED_EARLY)->text, "it came no nearer");
	harness_restart(&harness, &harness.control.record);
	harness_observe(&harness);
	ck_assert(!harness_event(&harness, EVENT_ENDED_EARLY) &&
		  harness.control.record.ended_early);

	harness_command(&harness, ADA, COMMAND_GOTO);
	harness_show(&harness, harness.decision.order, PHASE_RUNNING);
	ck_assert(!harness.control.record.ended_early);
	TEXT_SET(harness.status.boot, "second");
	harness.status.task = harness.status.early_end = (struct task){ 0 };
	harness.status.early_ends = 0;
	harness_observe(&harness);
	ASSERT_CONTAINS(harness_event(&harness, EVENT_ENDED_EARLY)->text, "link restarted");

	harness_fly_goto(&harness);
	harness.plugin_dead = true;
	harness_wait(&harness, HOUR_MS);
	ASSERT_CONTAINS(harness_event(&harness, EVENT_ENDED_EARLY)->text, "was lost");
}
END_TEST

static void leave_hovering(void)
{
	harness_fly_goto(&harness);
	end_task(OUTCOME_DONE, "arrived");
	harness_end(&harness, PLUGIN, "j1", RESULT_COMPLETED);
}

START_TEST(an_aircraft_left_hovering_goes_home_after_a_minute)
{
	leave_hovering();
	harness_restart(&harness, &harness.control.record);
	ck_assert_int_eq(harness_wait(&harness, HOUR_MS), HOVER_LIMIT_MS + 1000);
	ASSERT_DECIDED(&harness, "", "return_home");
	ck_assert(harness_event(&harness, EVENT_LEFT_HOVERING));
	ck_assert_str_eq(stop_now(), "");

	leave_hovering();
	TEXT_SET(harness.status.refusals[COMMAND_RETURN_HOME], "no consent");
	harness_wait(&harness, HOUR_MS);
	ASSERT_CONTAINS(harness_event(&harness, EVENT_LEFT_HOVERING)->text, "no consent");
	ck_assert_int_eq(harness_wait(&harness, HOUR_MS), -1);
	*harness.status.refusals[COMMAND_RETURN_HOME] = '\0';
	ck_assert_int_eq(harness_wait(&harness, HOUR_MS), 1000);
	ASSERT_DECIDED(&harness, "", "return_home");
}
END_TEST

START_TEST(what_is_not_musters_to_fetch_stays)
{
	leave_hovering();
	harness_ask(&harness, (struct request){ .kind = REQUEST_TAKE, .caller = ADA });
	ck_assert_int_eq(harness_wait(&harness, CONTROL_LAPSE_MS - 2000), -1);

	leave_hovering();
	harness.status.kind = KIND_ROVER;
	require_stillness();

	leave_hovering();
	harness.status.takeovers++;
	harness_observe(&harness);
	release(ADA);
	require_stillness();

	leave_hovering();
	harness.status.mode = MODE_MANUAL;
	harness_observe(&harness);
	harness.status.mode = MODE_HOLD;
	require_stillness();
}
END_TEST

START_TEST(a_low_battery_sends_a_stopped_aircraft_home)
{
	harness_fly_patrol(&harness);
	hold(ADA);
	harness.battery_low = true;
	ck_assert_int_eq(harness_wait(&harness, 1000), -1);
	harness.battery_low = false;
	require_stillness();
	harness.battery_low = true;
	ck_assert_int_eq(harness_wait(&harness, HOUR_MS), BATTERY_LOW_MS + 1000);
	ASSERT_DECIDED(&harness, "failed", "return_home");
	ck_assert_str_eq(stop_now(), "ada hold");
}
END_TEST

START_TEST(a_release_leaves_no_held_job_to_hover_its_battery_empty)
{
	harness_fly_patrol(&harness);
	hold(ADA);
	release(ADA);
	require_stillness();
	harness.battery_low = true;
	ck_assert_int_eq(harness_wait(&harness, HOUR_MS), BATTERY_LOW_MS + 1000);
	ASSERT_DECIDED(&harness, "failed", "return_home");
}
END_TEST

START_TEST(the_arbiter_outwaits_the_links_rule_for_gaps)
{
	struct order order = harness_fly_goto(&harness);

	harness.silent = true;
	ck_assert_int_eq(harness_wait(&harness, 35000), -1);
	harness.silent = false;
	end_task(OUTCOME_FAILED, "contact was lost for 30 s");
	order.kind = COMMAND_RETURN_HOME;
	harness_show(&harness, order, PHASE_RUNNING);
	ASSERT_DECIDED(&harness, "failed", "");
	ck_assert_str_eq(harness_event(&harness, EVENT_JOB_END)->text, "contact was lost for 30 s");

	harness_fly_goto(&harness);
	harness_command(&harness, PLUGIN, COMMAND_RETURN_HOME);
	harness_show(&harness, harness.decision.order, PHASE_RUNNING);
	harness.silent = true;
	ck_assert_int_eq(harness_wait(&harness, 600000), -1);
}
END_TEST

TEST_MAIN(60, EACH(a_safety_command_stops_even_an_offline_vehicle_for_good, job_enders),
	  ONCE(each_way_to_stop_a_job_stops_the_vehicle),
	  ONCE(a_stop_that_a_crash_kept_off_the_disk_is_found_again),
	  ONCE(a_held_vehicle_stays_when_its_plugin_or_link_is_lost),
	  ONCE(anybody_releases_in_one_step_and_nothing_moves),
	  ONCE(only_a_move_that_the_link_accepts_ends_a_stop),
	  ONCE(a_start_that_its_plugin_refuses_puts_all_back),
	  EACH(a_grant_outlives_only_a_command_that_the_link_refuses, answers),
	  ONCE(a_grant_outlives_only_a_start_that_the_plugin_refuses),
	  ONCE(a_refused_move_leaves_the_pilots_own_hover_alone),
	  ONCE(no_aircraft_is_disarmed_in_the_air), ONCE(a_task_that_ends_early_is_reported_once),
	  ONCE(an_aircraft_left_hovering_goes_home_after_a_minute),
	  ONCE(what_is_not_musters_to_fetch_stays),
	  ONCE(a_low_battery_sends_a_stopped_aircraft_home),
	  ONCE(a_release_leaves_no_held_job_to_hover_its_battery_empty),
	  ONCE(the_arbiter_outwaits_the_links_rule_for_gaps))
