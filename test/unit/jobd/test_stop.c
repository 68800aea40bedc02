/* A person's stop, refusals that change nothing, and vehicles that are left out there. */
#include "test/unit/jobd/desk.h"

enum { HOUR_MS = 3600000 };

static struct desk desk;

static const char *stop_now(void)
{
	const struct stop *stop = &desk.seat.record.stop;

	return stop->cause ? test_text("%s %s", stop->by, stop_cause_names[stop->cause]) : "";
}

static enum refusal release(struct caller caller)
{
	return desk_ask(&desk, (struct request){ .kind = REQUEST_RELEASE, .caller = caller });
}

static void end_task(enum task_outcome outcome, const char *why)
{
	struct task *task = &desk.status.task;

	task->phase = PHASE_ENDED;
	task->outcome = outcome;
	TEXT_SET(task->text, "%s", why);
	if (outcome != OUTCOME_DONE && outcome != OUTCOME_CANCELLED) {
		desk.status.early_end = *task;
		desk.status.early_ends++;
	}
	desk.status.takeovers += outcome == OUTCOME_PILOT;
	desk_observe(&desk);
}

static void hold(struct caller caller)
{
	ck_assert_int_eq(desk_command(&desk, caller, COMMAND_HOLD), REFUSAL_NONE);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	desk.status.task.phase = PHASE_PAUSED;
	desk.status.mode = MODE_HOLD;
	desk_observe(&desk);
}

/* Lets an hour pass, in which nothing but a cancel may go out. */
static void require_stillness(void)
{
	while (desk_wait(&desk, HOUR_MS) >= 0) {
		if (!*desk_sent(&desk))
			continue;
		ck_assert_str_eq(desk_sent(&desk), "cancel");
		end_task(OUTCOME_CANCELLED, "cancelled");
	}
}

static const enum command_kind job_enders[] = { COMMAND_LAND, COMMAND_RETURN_HOME, COMMAND_KILL };

START_TEST(a_safety_command_stops_even_an_offline_vehicle_for_good)
{
	const char *stop = test_text("bob %s", command_names[job_enders[_i]]);

	desk_fly_goto(&desk);
	desk.silent = true;
	desk.now_ms += 5000;
	desk_command(&desk, BOB, job_enders[_i]);
	ck_assert(desk_event(&desk, EVENT_STOPPED));
	desk_answer(&desk, desk.turn.order, ANSWER_REFUSED);
	desk.silent = false;
	desk_restart(&desk, &desk.seat.record);
	require_stillness();
	ck_assert_str_eq(stop_now(), stop);
	ck_assert_int_eq(desk_start(&desk, PLUGIN, "j2", ""), REFUSAL_CONFLICT);
	ASSERT_CONTAINS(desk.turn.message, "stopped by bob");

	ck_assert_int_eq(release(PLUGIN), REFUSAL_NONE);
	ck_assert_str_eq(stop_now(), stop);
	ck_assert_int_eq(release(ADA), REFUSAL_NONE);
	ck_assert(desk_event(&desk, EVENT_RELEASED));
	ck_assert_int_eq(desk_start(&desk, PLUGIN, "j2", ""), REFUSAL_NONE);
}
END_TEST

START_TEST(each_way_to_stop_a_job_stops_the_vehicle)
{
	desk_fly_goto(&desk);
	desk_end(&desk, ADA, "j1", RESULT_COMPLETED);
	ck_assert_str_eq(stop_now(), "ada job_stop");

	desk_fly_goto(&desk);
	desk_ask(&desk, (struct request){ REQUEST_RELEASE, BOB, .force = true });
	ck_assert_str_eq(stop_now(), "bob job_stop");

	desk_fly_goto(&desk);
	desk_ask(&desk, (struct request){ REQUEST_SERVICE, BOB, .force = true });
	ck_assert_str_eq(stop_now(), "bob job_stop");

	desk_fly_goto(&desk);
	end_task(OUTCOME_PILOT, "the pilot withdrew consent");
	ck_assert_str_eq(stop_now(), "pilot takeover");

	desk_fly_goto(&desk);
	hold(PROXIED);
	ck_assert_str_eq(stop_now(), "ada hold");

	desk_fly_patrol(&desk);
	hold(PLUGIN);
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

START_TEST(a_stop_that_a_crash_kept_off_the_disk_is_found_again)
{
	desk_fly_goto(&desk);

	const struct seat_record stored = desk.seat.record;

	desk_command(&desk, ADA, COMMAND_LAND);

	const struct order landing = desk.turn.order;

	desk_restart(&desk, &stored);
	desk_show(&desk, landing, PHASE_RUNNING);
	ck_assert_str_eq(stop_now(), "operator land");
	release(ADA);
	desk_restart(&desk, &desk.seat.record);
	desk_observe(&desk);
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

START_TEST(a_held_vehicle_stays_when_its_plugin_or_link_is_lost)
{
	desk_fly_patrol(&desk);
	hold(ADA);
	desk.plugin_dead = true;
	require_stillness();
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_RESUME), REFUSAL_NONE);
	ASSERT_TURN(&desk, "", "resume");

	desk_fly_goto(&desk);
	hold(ADA);
	desk.plugin_dead = true;
	require_stillness();
	ck_assert_str_eq(desk.seat.record.job.id, "");
	ck_assert_str_eq(stop_now(), "ada hold");

	desk_fly_patrol(&desk);
	hold(ADA);
	TEXT_SET(desk.status.boot, "second");
	desk.status.task = (struct task){ 0 };
	desk_observe(&desk);
	ASSERT_TURN(&desk, "failed", "cancel");
}
END_TEST

START_TEST(anybody_releases_in_one_step_and_nothing_moves)
{
	desk_open(&desk);
	desk_command(&desk, ADA, COMMAND_HOLD);
	ck_assert_int_eq(desk_command(&desk, BOB, COMMAND_GOTO), REFUSAL_CONFLICT);
	ASSERT_CONTAINS(desk.turn.message, "stopped by ada (hold)");
	ck_assert_int_eq(
		desk_ask(&desk, (struct request){ REQUEST_RELEASE, BOB, .overtaken = true }),
		REFUSAL_CONFLICT);
	ck_assert_int_eq(release(BOB), REFUSAL_NONE);
	ck_assert_str_eq(desk.seat.record.controller, "");

	desk_ask(&desk, (struct request){ .kind = REQUEST_TAKE, .caller = ADA });
	desk_command(&desk, ADA, COMMAND_HOLD);
	desk_ask(&desk, (struct request){ REQUEST_RELEASE, BOB, .force = true, .of = "nobody" });
	ck_assert_str_eq(stop_now(), "ada hold");
	ck_assert_int_eq(release(BOB), REFUSAL_NONE);
	ck_assert_str_eq(desk.turn.message, "released, but ada still has control");

	desk_fly_patrol(&desk);
	hold(ADA);
	ck_assert_int_eq(release(BOB), REFUSAL_NONE);
	ASSERT_TURN(&desk, "", "");
	ck_assert_str_eq(stop_now(), "");
	ck_assert(desk.seat.record.job.paused);
}
END_TEST

START_TEST(only_a_move_that_the_link_accepts_ends_a_stop)
{
	desk_fly_goto(&desk);
	desk_end(&desk, ADA, "j1", RESULT_COMPLETED);
	desk_command(&desk, BOB, COMMAND_GOTO);
	desk_answer(&desk, desk.turn.order, ANSWER_REFUSED);
	ck_assert_str_eq(stop_now(), "ada job_stop");
	ck_assert_str_eq(desk.seat.record.controller, "");

	desk_ask(&desk, (struct request){ .kind = REQUEST_DRIVER, .caller = BOB });
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	ck_assert_str_eq(stop_now(), "ada job_stop");

	desk_command(&desk, BOB, COMMAND_GOTO);

	const struct order earlier = desk.turn.order;

	desk_command(&desk, ADA, COMMAND_HOLD);
	desk_answer(&desk, earlier, ANSWER_DONE);
	ck_assert_str_eq(stop_now(), "ada hold");

	desk_command(&desk, BOB, COMMAND_GOTO);
	desk_answer(&desk, desk.turn.order, ANSWER_DONE);
	ck_assert_str_eq(stop_now(), "");

	desk_command(&desk, ADA, COMMAND_HOLD);
	desk_ask(&desk, (struct request){ REQUEST_GRANT, BOB, .stream = "drive", .lasts_ms = 900 });
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

START_TEST(a_start_that_its_plugin_refuses_puts_all_back)
{
	desk_open(&desk);
	desk_command(&desk, ADA, COMMAND_HOLD);

	const int64_t when = desk.seat.record.stop.wall_ms;

	ck_assert_int_eq(desk_start(&desk, PROXIED, "j1", ""), REFUSAL_NONE);
	ck_assert_str_eq(stop_now(), "");
	desk_restart(&desk, &desk.seat.record);
	desk_observe(&desk);
	desk_end(&desk, SYSTEM, "j1", RESULT_FAILED);
	ck_assert_str_eq(desk.seat.record.controller, "ada");
	ck_assert_str_eq(stop_now(), "ada hold");
	ck_assert_int_eq(desk.seat.record.stop.wall_ms, when);

	desk_start(&desk, ADA, "j2", "");
	desk_ask(&desk, (struct request){ REQUEST_UPDATE, SYSTEM, .job = "j2" });
	desk_end(&desk, PLUGIN, "j2", RESULT_FAILED);
	ck_assert_str_eq(desk.seat.record.controller, "");
	ck_assert_str_eq(stop_now(), "");
}
END_TEST

START_TEST(no_aircraft_is_disarmed_in_the_air)
{
	desk_fly_goto(&desk);
	desk.status.landed = TRUTH_NO;
	ck_assert_int_eq(desk_command(&desk, PLUGIN, COMMAND_DISARM), REFUSAL_INVALID);
	desk_end(&desk, ADA, "j1", RESULT_COMPLETED);
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_DISARM), REFUSAL_INVALID);
	desk.status.landed = TRUTH_YES;
	TEXT_SET(desk.status.failsafe, "rc_lost");
	ck_assert_int_eq(desk_command(&desk, ADA, COMMAND_DISARM), REFUSAL_NONE);
}
END_TEST

START_TEST(a_task_that_ends_early_is_reported_once)
{
	desk_open(&desk);
	desk_command(&desk, ADA, COMMAND_GOTO);
	desk_show(&desk, desk.turn.order, PHASE_RUNNING);
	end_task(OUTCOME_FAILED, "it came no nearer");
	ck_assert_str_eq(desk_event(&desk, EVENT_ENDED_EARLY)->text, "it came no nearer");
	desk_restart(&desk, &desk.seat.record);
	desk_observe(&desk);
	ck_assert(!desk_event(&desk, EVENT_ENDED_EARLY) && desk.seat.record.ended_early);

	desk_command(&desk, ADA, COMMAND_GOTO);
	desk_show(&desk, desk.turn.order, PHASE_RUNNING);
	ck_assert(!desk.seat.record.ended_early);
	TEXT_SET(desk.status.boot, "second");
	desk.status.task = desk.status.early_end = (struct task){ 0 };
	desk.status.early_ends = 0;
	desk_observe(&desk);
	ASSERT_CONTAINS(desk_event(&desk, EVENT_ENDED_EARLY)->text, "link restarted");

	desk_fly_goto(&desk);
	desk.plugin_dead = true;
	desk_wait(&desk, HOUR_MS);
	ASSERT_CONTAINS(desk_event(&desk, EVENT_ENDED_EARLY)->text, "was lost");
}
END_TEST

static void leave_hovering(void)
{
	desk_fly_goto(&desk);
	end_task(OUTCOME_DONE, "arrived");
	desk_end(&desk, PLUGIN, "j1", RESULT_COMPLETED);
}

START_TEST(an_aircraft_left_hovering_goes_home_after_a_minute)
{
	leave_hovering();
	desk_restart(&desk, &desk.seat.record);
	ck_assert_int_eq(desk_wait(&desk, HOUR_MS), HOVER_LIMIT_MS + 1000);
	ASSERT_TURN(&desk, "", "return_home");
	ck_assert(desk_event(&desk, EVENT_LEFT_HOVERING));
	ck_assert_str_eq(stop_now(), "");

	leave_hovering();
	TEXT_SET(desk.status.refusals[COMMAND_RETURN_HOME], "no consent");
	desk_wait(&desk, HOUR_MS);
	ASSERT_CONTAINS(desk_event(&desk, EVENT_LEFT_HOVERING)->text, "no consent");
	ck_assert_int_eq(desk_wait(&desk, HOUR_MS), -1);
	*desk.status.refusals[COMMAND_RETURN_HOME] = '\0';
	ck_assert_int_eq(desk_wait(&desk, HOUR_MS), 1000);
	ASSERT_TURN(&desk, "", "return_home");
}
END_TEST

START_TEST(what_is_not_musters_to_fetch_stays)
{
	leave_hovering();
	desk_ask(&desk, (struct request){ .kind = REQUEST_TAKE, .caller = ADA });
	ck_assert_int_eq(desk_wait(&desk, CONTROL_LAPSE_MS - 2000), -1);

	leave_hovering();
	desk.status.kind = KIND_ROVER;
	require_stillness();

	leave_hovering();
	desk.status.takeovers++;
	desk_observe(&desk);
	release(ADA);
	require_stillness();

	leave_hovering();
	desk.status.mode = MODE_MANUAL;
	desk_observe(&desk);
	desk.status.mode = MODE_HOLD;
	require_stillness();
}
END_TEST

START_TEST(a_low_battery_sends_a_stopped_aircraft_home)
{
	desk_fly_patrol(&desk);
	hold(ADA);
	desk.battery_low = true;
	ck_assert_int_eq(desk_wait(&desk, 1000), -1);
	desk.battery_low = false;
	require_stillness();
	desk.battery_low = true;
	ck_assert_int_eq(desk_wait(&desk, HOUR_MS), BATTERY_LOW_MS + 1000);
	ASSERT_TURN(&desk, "failed", "return_home");
	ck_assert_str_eq(stop_now(), "ada hold");
}
END_TEST

START_TEST(the_arbiter_outwaits_the_links_rule_for_gaps)
{
	struct order order = desk_fly_goto(&desk);

	desk.silent = true;
	ck_assert_int_eq(desk_wait(&desk, 35000), -1);
	desk.silent = false;
	end_task(OUTCOME_FAILED, "contact was lost for 30 s");
	order.kind = COMMAND_RETURN_HOME;
	desk_show(&desk, order, PHASE_RUNNING);
	ASSERT_TURN(&desk, "failed", "");
	ck_assert_str_eq(desk_event(&desk, EVENT_JOB_END)->text, "contact was lost for 30 s");

	desk_fly_goto(&desk);
	desk_command(&desk, PLUGIN, COMMAND_RETURN_HOME);
	desk_show(&desk, desk.turn.order, PHASE_RUNNING);
	desk.silent = true;
	ck_assert_int_eq(desk_wait(&desk, 600000), -1);
}
END_TEST

TEST_MAIN(60, EACH(a_safety_command_stops_even_an_offline_vehicle_for_good, job_enders),
	  ONCE(each_way_to_stop_a_job_stops_the_vehicle),
	  ONCE(a_stop_that_a_crash_kept_off_the_disk_is_found_again),
	  ONCE(a_held_vehicle_stays_when_its_plugin_or_link_is_lost),
	  ONCE(anybody_releases_in_one_step_and_nothing_moves),
	  ONCE(only_a_move_that_the_link_accepts_ends_a_stop),
	  ONCE(a_start_that_its_plugin_refuses_puts_all_back),
	  ONCE(no_aircraft_is_disarmed_in_the_air), ONCE(a_task_that_ends_early_is_reported_once),
	  ONCE(an_aircraft_left_hovering_goes_home_after_a_minute),
	  ONCE(what_is_not_musters_to_fetch_stays),
	  ONCE(a_low_battery_sends_a_stopped_aircraft_home),
	  ONCE(the_arbiter_outwaits_the_links_rule_for_gaps))
