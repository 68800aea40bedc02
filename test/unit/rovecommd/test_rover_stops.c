/* Every way in which a rover could be left driving. */
#include "test/unit/rovecommd/yard.h"

#include <math.h>

static const bool both[] = { false, true };

static struct yard *driving(struct yard_options options)
{
	struct yard *yard = yard_open(options);

	yard_do(yard, yard_goto(500, 0));
	yard_run(yard, 10000);
	ck_assert_str_eq(yard->sim.state, "Navigating");
	return yard;
}

static void expect_refusal(struct yard *yard, struct command command, const char *words)
{
	const struct yard_answer *answer = yard_ask(yard, command);

	ck_assert_msg(!answer->ok, "%s", answer->message);
	ASSERT_CONTAINS(answer->message, words);
}

START_TEST(a_lost_fix_is_a_failsafe_though_positions_keep_coming)
{
	struct yard *yard = driving((struct yard_options){ .states_on_events = both[_i] });

	yard_say(yard, "fix off");
	yard_run(yard, POSITION_LOST_MS + 100);
	ck_assert_str_eq(yard->sim.state, "Idle");
	yard_expect_end(yard, OUTCOME_FAILSAFE, "position_lost");
	ck_assert_int_eq(yard->link.status.failsafes, 1);
	yard_run(yard, 2000);
	expect_refusal(yard, command_of(COMMAND_RETURN_HOME), "no position");
	yard_say(yard, "fix on");
	yard_expect_standing(yard);
	yard_do(yard, command_of(COMMAND_RETURN_HOME));
}
END_TEST

START_TEST(a_stop_is_repeated_through_an_outage)
{
	struct yard *yard = driving((struct yard_options){ .states_on_events = both[_i] });

	yard_say(yard, "radio off");
	yard_run(yard, 30000);
	ck_assert_str_eq(yard->sim.state, "Navigating");
	expect_refusal(yard, command_of(COMMAND_HOLD), "not reached");
	yard_run(yard, 30000);
	yard_say(yard, "radio on");
	yard_run(yard, 600);
	yard_expect_standing(yard);
	ck_assert_uint_eq(yard->sim.leg_count, 0);
}
END_TEST

START_TEST(a_hold_that_does_not_arrive_is_not_confirmed)
{
	struct yard *yard = driving((struct yard_options){ .states_on_events = both[_i] });

	yard->dropped[PART_DISABLE] = true;
	expect_refusal(yard, command_of(COMMAND_HOLD), "");
	ASSERT_CONTAINS(yard->link.status.warnings, "stop_not_shown");
	yard->dropped[PART_DISABLE] = false;
	yard_run(yard, 600);
	yard_expect_standing(yard);
}
END_TEST

/* An Idle from before the start is still on its way when the hold is given. */
START_TEST(a_hold_at_any_moment_of_a_start_leaves_it_standing)
{
	for (int64_t after_ms = 0; after_ms < 1200; after_ms += 37) {
		struct yard *yard =
			yard_open((struct yard_options){ .loss = 0.2,
							 .seed = (uint64_t)after_ms,
							 .delay_ms = 150,
							 .states_on_events = both[_i] });

		yard_give(yard, yard_goto(100, 0));
		yard_run(yard, after_ms);
		yard_do(yard, command_of(COMMAND_HOLD));
		yard_expect_standing(yard);
	}
}
END_TEST

START_TEST(a_restarted_link_stops_it_and_takes_no_patrol_up)
{
	struct yard *yard = driving((struct yard_options){ .states_on_events = both[_i] });
	struct command adopt = yard_patrol(1);

	yard->link_dead = true;
	yard_run(yard, 10000);
	ck_assert_str_eq(yard->sim.state, "Navigating");
	yard_restart_link(yard);
	yard_run(yard, 100);
	adopt.kind = COMMAND_ADOPT;
	expect_refusal(yard, adopt, "stopped when its link restarted");
	yard_expect_standing(yard);
}
END_TEST

START_TEST(it_is_stopped_without_the_arbiter_and_before_the_link_ends)
{
	struct yard *yard = driving((struct yard_options){ 0 });

	link_set_arbiter(&yard->link, false, yard->now_ms);
	yard_run(yard, LINK_ALONE_MS + 100);
	yard_expect_standing(yard);

	yard = driving((struct yard_options){ .loss = 0.2 });
	rover_close(&yard->rover, yard->now_ms);
	ck_assert(!rover_has_stopped(&yard->rover));
	expect_refusal(yard, yard_goto(5, 5), "stopping");
	YARD_UNTIL(yard, rover_has_stopped(&yard->rover), 3);
	yard_expect_standing(yard);
}
END_TEST

START_TEST(a_kill_is_latched_until_an_operator_arms)
{
	struct yard *yard = driving((struct yard_options){ .kills_by_estop = both[_i] });
	struct command jobs_arm = command_of(COMMAND_ARM);
	struct error error;

	yard_do(yard, command_of(COMMAND_KILL));
	ck_assert_uint_eq(yard->sim.buses & BUS_SWITCHABLE, both[_i] ? 0 : 6);
	yard_expect_standing(yard);
	expect_refusal(yard, yard_goto(5, 5), "killed");
	expect_refusal(yard, command_of(COMMAND_TAKEOFF), "killed");
	expect_refusal(yard, command_of(COMMAND_RETURN_HOME), "killed");
	TEXT_SET(jobs_arm.job, "a-job");
	expect_refusal(yard, jobs_arm, "an operator must arm");
	ck_assert(!rover_lets_send(&yard->rover, yard->parts.entry[PART_ENABLE_BUS], &error));

	yard->sim.buses |= BUS_SWITCHABLE;
	yard_run(yard, 700);
	ck_assert_uint_eq(yard->sim.buses & BUS_MOTORS, 0);

	yard_do(yard, command_of(COMMAND_ARM));
	ck_assert_uint_eq(yard->sim.buses & BUS_SWITCHABLE, BUS_SWITCHABLE);
	yard_expect_standing(yard);
	yard_do(yard, yard_goto(0, 0));
}
END_TEST

START_TEST(a_kill_that_pms_does_not_show_is_not_done_and_goes_on)
{
	struct yard *yard = driving((struct yard_options){ 0 });

	if (both[_i]) {
		yard_say(yard, "radio off");
		yard_run(yard, 4000);
	}
	yard->dropped[PART_DISABLE_BUS] = true;
	expect_refusal(yard, command_of(COMMAND_KILL),
		       both[_i] ? "not reached" : "waiting for PMS");
	yard_say(yard, "radio on");
	yard->dropped[PART_DISABLE_BUS] = false;
	yard_run(yard, 600);
	ck_assert_uint_eq(yard->sim.buses & BUS_MOTORS, 0);
}
END_TEST

START_TEST(motors_that_pms_cuts_end_the_task)
{
	struct yard *yard = driving((struct yard_options){ 0 });

	yard_say(yard, "low cell");
	yard_expect_end(yard, OUTCOME_FAILSAFE, "motors_off");
	ck_assert_double_eq(yard->link.telemetry.battery.warning, 1);
	yard_run(yard, 500);
	yard->sim.buses |= BUS_SWITCHABLE;
	yard_expect_standing(yard);
}
END_TEST

static bool ask_to_drive(struct yard *yard, int64_t grant, struct error *error)
{
	static struct composed composed;
	json_t *values = json_pack("[ff]", 0.6, 0.6);

	ck_assert(compose(yard->parts.entry[PART_DRIVE], values, &composed, error));
	json_decref(values);
	yard->due_ms = 0;
	return rover_stream(&yard->rover, grant, &composed, STREAM_DRIVE_HZ, false, yard->now_ms,
			    error);
}

START_TEST(manual_drive_dies_with_its_sender)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });
	struct error error;

	yard->sim.watchdog_overridden = true;
	yard->sent[PART_DRIVE] = 0;
	for (int i = 0; i < 20; i++) {
		ck_assert(ask_to_drive(yard, 7, &error));
		yard_run(yard, 100);
	}
	ck_assert_int_eq(yard->sent[PART_DRIVE], 120);
	ck_assert_float_eq((float)yard->sim.left, 0.6F);
	ck_assert_int_eq(yard->link.status.mode, MODE_MANUAL);

	int64_t last_asked_ms = yard->now_ms - 100;

	yard_run(yard, 5000);
	ck_assert_double_eq(yard->sim.left, 0);
	ck_assert_int_lt(yard->last_sent_ms[PART_DRIVE] - last_asked_ms, 500);
	ck_assert(!ask_to_drive(yard, 7, &error));
	ASSERT_CONTAINS(error.text, "new grant");
	yard_expect_standing(yard);

	ck_assert(ask_to_drive(yard, 8, &error));
	yard_run(yard, 100);
	yard_give(yard, command_of(COMMAND_HOLD));
	yard_run(yard, 5);
	ck_assert_double_eq(yard->sim.left, 0);
	ck_assert(!ask_to_drive(yard, 8, &error));
}
END_TEST

START_TEST(manual_drive_neither_outlasts_an_outage_nor_fights_autonomy)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });
	struct error error;

	yard_say(yard, "radio off");
	ck_assert_msg(ask_to_drive(yard, 7, &error), "%s", error.text);
	for (int i = 0; i < 30 && ask_to_drive(yard, 7, &error); i++)
		yard_run(yard, 100);
	yard_say(yard, "radio on");
	yard_run(yard, 200);
	ck_assert(!ask_to_drive(yard, 7, &error));
	yard_expect_standing(yard);

	ck_assert(!ask_to_drive(driving((struct yard_options){ 0 }), 8, &error));
	ASSERT_CONTAINS(error.text, "hold first");
}
END_TEST

START_TEST(without_autonomy_it_can_be_driven_but_not_sent)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });
	struct error error;

	yard->dropped[PART_STATE] = true;
	yard_restart_link(yard);
	yard_run(yard, 10000);
	ck_assert_int_eq(yard->link.status.armed, TRUTH_UNKNOWN);
	ck_assert_int_gt(yard->now_ms - yard->last_sent_ms[PART_DRIVE], 5000);
	expect_refusal(yard, yard_goto(5, 5), "Autonomy has not answered");
	ck_assert(ask_to_drive(yard, 7, &error));
}
END_TEST

START_TEST(a_rover_whose_autonomy_died_on_the_way_can_be_fetched_by_hand)
{
	struct yard *yard = driving((struct yard_options){ 0 });
	struct error error;

	yard->dropped[PART_STATE] = true;
	yard_say(yard, "low cell");
	yard_expect_end(yard, OUTCOME_FAILSAFE, "motors_off");
	yard_run(yard, 5000);
	yard_do(yard, command_of(COMMAND_ARM));
	ck_assert_msg(ask_to_drive(yard, 7, &error), "%s", error.text);
	yard_run(yard, 300);
	ck_assert_float_eq((float)yard->sim.left, 0.6F);
	expect_refusal(yard, command_of(COMMAND_HOLD), "");
}
END_TEST

START_TEST(a_kill_on_the_heels_of_an_arm_waits_for_a_fresh_report)
{
	for (int64_t after_ms = 0; after_ms < 500; after_ms += 50) {
		struct yard *yard = yard_open((struct yard_options){ .delay_ms = 200 });

		yard_do(yard, command_of(COMMAND_KILL));
		yard_run(yard, after_ms);
		yard_give(yard, command_of(COMMAND_ARM));
		yard_run(yard, 10);
		yard->dropped[PART_DISABLE_BUS] = true;
		expect_refusal(yard, command_of(COMMAND_KILL), "waiting for PMS");
	}
}
END_TEST

/* Another station drives it by hand, so Autonomy is idle all along. */
START_TEST(an_outage_does_not_confirm_the_hold_of_a_rover_that_was_moving)
{
	struct yard *yard = yard_open((struct yard_options){ .states_on_events = both[_i] });

	yard->dropped[PART_DRIVE] = yard->sim.watchdog_overridden = true;
	sim_drive(&yard->sim, 0.5, 0.5);
	yard_run(yard, 2000);

	const struct yard_answer *answer = yard_give(yard, command_of(COMMAND_HOLD));

	yard_run(yard, 1000);
	yard_say(yard, "radio off");
	YARD_UNTIL(yard, answer->given, 60);
	ck_assert_msg(!answer->ok, "%s", answer->message);
	yard->dropped[PART_DRIVE] = false;
	yard_say(yard, "radio on");
	yard_run(yard, 600);
	yard_expect_standing(yard);
}
END_TEST

static void start_a_strangers_leg(struct yard *yard)
{
	yard->sim.legs[0] = (struct sim_leg){ PART_POSITION_LEG, yard_point(500, 0) };
	yard->sim.leg_count = 1;
	autonomy_receive(&yard->sim, PART_START, &(struct rove_packet){ 0 });
}

START_TEST(motors_stay_off_while_autonomy_would_drive_off_with_them)
{
	struct yard *yard = yard_open((struct yard_options){ .states_on_events = both[_i] });

	start_a_strangers_leg(yard);
	yard_run(yard, 1000);
	yard_say(yard, "low cell");
	yard_run(yard, 3000);
	expect_refusal(yard, command_of(COMMAND_ARM), "hold first");
	yard_do(yard, command_of(COMMAND_HOLD));
	yard_do(yard, command_of(COMMAND_ARM));
	yard_expect_standing(yard);
}
END_TEST

START_TEST(an_operators_start_is_undone_when_the_link_ends_before_it_shows)
{
	struct yard *yard = yard_open((struct yard_options){ .delay_ms = 100 });

	start_a_strangers_leg(yard);
	rover_note_sent(&yard->rover, yard->parts.entry[PART_START], NULL, yard->now_ms);
	rover_close(&yard->rover, yard->now_ms);
	YARD_UNTIL(yard, rover_has_stopped(&yard->rover), 3);
	yard_expect_standing(yard);
}
END_TEST

TEST_MAIN(120, ONCE(a_kill_on_the_heels_of_an_arm_waits_for_a_fresh_report),
	  ONCE(a_rover_whose_autonomy_died_on_the_way_can_be_fetched_by_hand),
	  EACH(a_lost_fix_is_a_failsafe_though_positions_keep_coming, both),
	  EACH(a_stop_is_repeated_through_an_outage, both),
	  EACH(a_hold_that_does_not_arrive_is_not_confirmed, both),
	  EACH(a_hold_at_any_moment_of_a_start_leaves_it_standing, both),
	  EACH(a_restarted_link_stops_it_and_takes_no_patrol_up, both),
	  ONCE(it_is_stopped_without_the_arbiter_and_before_the_link_ends),
	  EACH(a_kill_is_latched_until_an_operator_arms, both),
	  EACH(a_kill_that_pms_does_not_show_is_not_done_and_goes_on, both),
	  ONCE(motors_that_pms_cuts_end_the_task), ONCE(manual_drive_dies_with_its_sender),
	  ONCE(manual_drive_neither_outlasts_an_outage_nor_fights_autonomy),
	  ONCE(without_autonomy_it_can_be_driven_but_not_sent),
	  EACH(an_outage_does_not_confirm_the_hold_of_a_rover_that_was_moving, both),
	  EACH(motors_stay_off_while_autonomy_would_drive_off_with_them, both),
	  ONCE(an_operators_start_is_undone_when_the_link_ends_before_it_shows))
