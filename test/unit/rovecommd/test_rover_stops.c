/* Every way in which a rover could be left driving. */
#include "test/unit/rovecommd/rover_rig.h"

#include <math.h>

static const bool both[] = { false, true };

static struct rover_rig *driving(struct rover_rig_options options)
{
	struct rover_rig *rig = rover_rig_open(options);

	rover_rig_do(rig, rover_rig_goto(500, 0));
	rover_rig_run(rig, 10000);
	ck_assert_str_eq(rig->sim.state, "Navigating");
	return rig;
}

static void expect_refusal(struct rover_rig *rig, struct command command, const char *words)
{
	const struct rover_rig_answer *answer = rover_rig_ask(rig, command);

	ck_assert_msg(!answer->ok, "%s", answer->message);
	ASSERT_CONTAINS(answer->message, words);
}

START_TEST(a_lost_fix_is_a_failsafe_though_positions_keep_coming)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ .states_on_events = both[_i] });

	rover_rig_say(rig, "fix off");
	rover_rig_run(rig, POSITION_LOST_MS + 100);
	ck_assert_str_eq(rig->sim.state, "Idle");
	rover_rig_expect_end(rig, OUTCOME_FAILSAFE, "position_lost");
	ck_assert_int_eq(rig->link.status.failsafes, 1);
	rover_rig_run(rig, 2000);
	expect_refusal(rig, command_of(COMMAND_RETURN_HOME), "no position");
	rover_rig_say(rig, "fix on");
	rover_rig_expect_standing(rig);
	rover_rig_do(rig, command_of(COMMAND_RETURN_HOME));
}
END_TEST

START_TEST(a_stop_is_repeated_through_an_outage)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ .states_on_events = both[_i] });

	rover_rig_say(rig, "radio off");
	rover_rig_run(rig, 30000);
	ck_assert_str_eq(rig->sim.state, "Navigating");
	expect_refusal(rig, command_of(COMMAND_HOLD), "not reached");
	rover_rig_run(rig, 30000);
	rover_rig_say(rig, "radio on");
	rover_rig_run(rig, 600);
	rover_rig_expect_standing(rig);
	ck_assert_uint_eq(rig->sim.leg_count, 0);
}
END_TEST

START_TEST(a_hold_that_does_not_arrive_is_not_confirmed)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ .states_on_events = both[_i] });

	rig->dropped[PACKET_DISABLE] = true;
	expect_refusal(rig, command_of(COMMAND_HOLD), "");
	ASSERT_CONTAINS(rig->link.status.warnings, "stop_not_shown");
	rig->dropped[PACKET_DISABLE] = false;
	rover_rig_run(rig, 600);
	rover_rig_expect_standing(rig);
}
END_TEST

/* An Idle from before the start is still on its way when the hold is given. */
START_TEST(a_hold_at_any_moment_of_a_start_leaves_it_standing)
{
	for (int64_t after_ms = 0; after_ms < 1200; after_ms += 37) {
		struct rover_rig *rig =
			rover_rig_open((struct rover_rig_options){ .loss = 0.2,
								   .seed = (uint64_t)after_ms,
								   .delay_ms = 150,
								   .states_on_events = both[_i] });

		rover_rig_give(rig, rover_rig_goto(100, 0));
		rover_rig_run(rig, after_ms);
		rover_rig_do(rig, command_of(COMMAND_HOLD));
		rover_rig_expect_standing(rig);
	}
}
END_TEST

START_TEST(a_restarted_link_stops_it_and_takes_no_patrol_up)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ .states_on_events = both[_i] });
	struct command adopt = rover_rig_patrol(1);

	rig->link_dead = true;
	rover_rig_run(rig, 10000);
	ck_assert_str_eq(rig->sim.state, "Navigating");
	rover_rig_restart_link(rig);
	rover_rig_run(rig, 100);
	adopt.kind = COMMAND_ADOPT;
	expect_refusal(rig, adopt, "stopped when its link restarted");
	rover_rig_expect_standing(rig);
}
END_TEST

START_TEST(it_is_stopped_without_the_arbiter_and_before_the_link_ends)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ 0 });

	link_set_arbiter(&rig->link, false, rig->now_ms);
	rover_rig_run(rig, LINK_ALONE_MS + 100);
	rover_rig_expect_standing(rig);

	rig = driving((struct rover_rig_options){ .loss = 0.2 });
	rover_close(&rig->rover, rig->now_ms);
	ck_assert(!rover_has_stopped(&rig->rover));
	expect_refusal(rig, rover_rig_goto(5, 5), "stopping");
	ROVER_RIG_UNTIL(rig, rover_has_stopped(&rig->rover), 3);
	rover_rig_expect_standing(rig);
}
END_TEST

START_TEST(a_kill_is_latched_until_an_operator_arms)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ .kills_by_estop = both[_i] });
	struct command jobs_arm = command_of(COMMAND_ARM);
	struct error error;

	rover_rig_do(rig, command_of(COMMAND_KILL));
	ck_assert_uint_eq(rig->sim.buses & BUS_SWITCHABLE, both[_i] ? 0 : 6);
	rover_rig_expect_standing(rig);
	expect_refusal(rig, rover_rig_goto(5, 5), "killed");
	expect_refusal(rig, command_of(COMMAND_TAKEOFF), "killed");
	expect_refusal(rig, command_of(COMMAND_RETURN_HOME), "killed");
	TEXT_SET(jobs_arm.job, "a-job");
	expect_refusal(rig, jobs_arm, "an operator must arm");
	ck_assert(!rover_lets_send(&rig->rover, rig->packet_map.entry[PACKET_ENABLE_BUS], &error));

	rig->sim.buses |= BUS_SWITCHABLE;
	rover_rig_run(rig, 700);
	ck_assert_uint_eq(rig->sim.buses & BUS_MOTORS, 0);

	rover_rig_do(rig, command_of(COMMAND_ARM));
	ck_assert_uint_eq(rig->sim.buses & BUS_SWITCHABLE, BUS_SWITCHABLE);
	rover_rig_expect_standing(rig);
	rover_rig_do(rig, rover_rig_goto(0, 0));
}
END_TEST

START_TEST(a_kill_that_pms_does_not_show_is_not_done_and_goes_on)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ 0 });

	if (both[_i]) {
		rover_rig_say(rig, "radio off");
		rover_rig_run(rig, 4000);
	}
	rig->dropped[PACKET_DISABLE_BUS] = true;
	expect_refusal(rig, command_of(COMMAND_KILL), both[_i] ? "not reached" : "waiting for PMS");
	rover_rig_say(rig, "radio on");
	rig->dropped[PACKET_DISABLE_BUS] = false;
	rover_rig_run(rig, 600);
	ck_assert_uint_eq(rig->sim.buses & BUS_MOTORS, 0);
}
END_TEST

START_TEST(motors_that_pms_cuts_end_the_task)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ 0 });

	rover_rig_say(rig, "low cell");
	rover_rig_expect_end(rig, OUTCOME_FAILSAFE, "motors_off");
	ck_assert_double_eq(rig->link.telemetry.battery.warning, 1);
	rover_rig_run(rig, 500);
	rig->sim.buses |= BUS_SWITCHABLE;
	rover_rig_expect_standing(rig);
}
END_TEST

static bool ask_to_drive(struct rover_rig *rig, int64_t grant, struct error *error)
{
	static struct composed composed;
	json_t *values = json_pack("[ff]", 0.6, 0.6);

	ck_assert(compose(rig->packet_map.entry[PACKET_DRIVE], values, &composed, error));
	json_decref(values);
	rig->due_ms = 0;
	return rover_stream(&rig->rover, grant, &composed, STREAM_DRIVE_HZ, false, rig->now_ms,
			    error);
}

START_TEST(manual_drive_dies_with_its_sender)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct error error;

	rig->sim.watchdog_overridden = true;
	rig->sent[PACKET_DRIVE] = 0;
	for (int i = 0; i < 20; i++) {
		ck_assert(ask_to_drive(rig, 7, &error));
		rover_rig_run(rig, 100);
	}
	ck_assert_int_eq(rig->sent[PACKET_DRIVE], 120);
	ck_assert_float_eq((float)rig->sim.left, 0.6F);
	ck_assert_int_eq(rig->link.status.mode, MODE_MANUAL);

	int64_t last_asked_ms = rig->now_ms - 100;

	rover_rig_run(rig, 5000);
	ck_assert_double_eq(rig->sim.left, 0);
	ck_assert_int_lt(rig->last_sent_ms[PACKET_DRIVE] - last_asked_ms, 500);
	ck_assert(!ask_to_drive(rig, 7, &error));
	ASSERT_CONTAINS(error.text, "new grant");
	rover_rig_expect_standing(rig);

	ck_assert(ask_to_drive(rig, 8, &error));
	rover_rig_run(rig, 100);
	rover_rig_give(rig, command_of(COMMAND_HOLD));
	rover_rig_run(rig, 5);
	ck_assert_double_eq(rig->sim.left, 0);
	ck_assert(!ask_to_drive(rig, 8, &error));
}
END_TEST

START_TEST(manual_drive_neither_outlasts_an_outage_nor_fights_autonomy)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct error error;

	rover_rig_say(rig, "radio off");
	ck_assert_msg(ask_to_drive(rig, 7, &error), "%s", error.text);
	for (int i = 0; i < 30 && ask_to_drive(rig, 7, &error); i++)
		rover_rig_run(rig, 100);
	rover_rig_say(rig, "radio on");
	rover_rig_run(rig, 200);
	ck_assert(!ask_to_drive(rig, 7, &error));
	rover_rig_expect_standing(rig);

	ck_assert(!ask_to_drive(driving((struct rover_rig_options){ 0 }), 8, &error));
	ASSERT_CONTAINS(error.text, "hold first");
}
END_TEST

START_TEST(without_autonomy_it_can_be_driven_but_not_sent)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct error error;

	rig->dropped[PACKET_STATE] = true;
	rover_rig_restart_link(rig);
	rover_rig_run(rig, 10000);
	ck_assert_int_eq(rig->link.status.armed, TRUTH_UNKNOWN);
	ck_assert_int_gt(rig->now_ms - rig->last_sent_ms[PACKET_DRIVE], 5000);
	expect_refusal(rig, rover_rig_goto(5, 5), "Autonomy has not answered");
	ck_assert(ask_to_drive(rig, 7, &error));
}
END_TEST

START_TEST(a_rover_whose_autonomy_died_on_the_way_can_be_fetched_by_hand)
{
	struct rover_rig *rig = driving((struct rover_rig_options){ 0 });
	struct error error;

	rig->dropped[PACKET_STATE] = true;
	rover_rig_say(rig, "low cell");
	rover_rig_expect_end(rig, OUTCOME_FAILSAFE, "motors_off");
	rover_rig_run(rig, 5000);
	rover_rig_do(rig, command_of(COMMAND_ARM));
	ck_assert_msg(ask_to_drive(rig, 7, &error), "%s", error.text);
	rover_rig_run(rig, 300);
	ck_assert_float_eq((float)rig->sim.left, 0.6F);
	expect_refusal(rig, command_of(COMMAND_HOLD), "");
}
END_TEST

START_TEST(a_kill_on_the_heels_of_an_arm_waits_for_a_fresh_report)
{
	for (int64_t after_ms = 0; after_ms < 500; after_ms += 50) {
		struct rover_rig *rig =
			rover_rig_open((struct rover_rig_options){ .delay_ms = 200 });

		rover_rig_do(rig, command_of(COMMAND_KILL));
		rover_rig_run(rig, after_ms);
		rover_rig_give(rig, command_of(COMMAND_ARM));
		rover_rig_run(rig, 10);
		rig->dropped[PACKET_DISABLE_BUS] = true;
		expect_refusal(rig, command_of(COMMAND_KILL), "waiting for PMS");
	}
}
END_TEST

/* Another station drives it by hand, so Autonomy is idle all along. */
START_TEST(an_outage_does_not_confirm_the_hold_of_a_rover_that_was_moving)
{
	struct rover_rig *rig =
		rover_rig_open((struct rover_rig_options){ .states_on_events = both[_i] });

	rig->dropped[PACKET_DRIVE] = rig->sim.watchdog_overridden = true;
	sim_drive(&rig->sim, 0.5, 0.5);
	rover_rig_run(rig, 2000);

	const struct rover_rig_answer *answer = rover_rig_give(rig, command_of(COMMAND_HOLD));

	rover_rig_run(rig, 1000);
	rover_rig_say(rig, "radio off");
	ROVER_RIG_UNTIL(rig, answer->given, 60);
	ck_assert_msg(!answer->ok, "%s", answer->message);
	rig->dropped[PACKET_DRIVE] = false;
	rover_rig_say(rig, "radio on");
	rover_rig_run(rig, 600);
	rover_rig_expect_standing(rig);
}
END_TEST

static void start_a_strangers_leg(struct rover_rig *rig)
{
	rig->sim.legs[0] = (struct sim_leg){ PACKET_POSITION_LEG, rover_rig_point(500, 0) };
	rig->sim.leg_count = 1;
	autonomy_receive(&rig->sim, PACKET_START, &(struct rove_packet){ 0 });
}

START_TEST(motors_stay_off_while_autonomy_would_drive_off_with_them)
{
	struct rover_rig *rig =
		rover_rig_open((struct rover_rig_options){ .states_on_events = both[_i] });

	start_a_strangers_leg(rig);
	rover_rig_run(rig, 1000);
	rover_rig_say(rig, "low cell");
	rover_rig_run(rig, 3000);
	expect_refusal(rig, command_of(COMMAND_ARM), "hold first");
	rover_rig_do(rig, command_of(COMMAND_HOLD));
	rover_rig_do(rig, command_of(COMMAND_ARM));
	rover_rig_expect_standing(rig);
}
END_TEST

START_TEST(an_operators_start_is_undone_when_the_link_ends_before_it_shows)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ .delay_ms = 100 });

	start_a_strangers_leg(rig);
	rover_note_sent(&rig->rover, rig->packet_map.entry[PACKET_START], NULL, rig->now_ms);
	rover_close(&rig->rover, rig->now_ms);
	ROVER_RIG_UNTIL(rig, rover_has_stopped(&rig->rover), 3);
	rover_rig_expect_standing(rig);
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
