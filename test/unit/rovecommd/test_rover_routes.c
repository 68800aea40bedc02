/* Routes, and above all when they may be called done. */
#include "test/unit/rovecommd/rover_rig.h"

#include <math.h>

/* The legs that Autonomy set out on must be the route's, in order and once each. */
static void expect_patrol(struct rover_rig *rig, int loops, bool may_restart)
{
	struct command patrol = rover_rig_patrol(loops);
	size_t at = 0;

	rover_rig_do(rig, patrol);
	rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
	for (int item = 0; item <= 3 * loops; item++) {
		struct geo_point point =
			item < 3 * loops ? patrol.route.items[item % 3].point : ROVER_RIG_START;

		ck_assert_uint_lt(at, rig->leg_count);
		ck_assert_double_lt(geo_distance(rig->legs[at++], point), 0.01);
		while (may_restart && at < rig->leg_count &&
		       geo_distance(rig->legs[at], point) < 0.01)
			at++;
	}
	ck_assert_uint_eq(at, rig->leg_count);
	ck_assert_uint_eq(rig->longest_queue, 1);
	ck_assert_uint_eq(rig->sim.leg_count, 0);
	ck_assert_double_lt(geo_distance(rig->sim.position, ROVER_RIG_START), AUTONOMY_REACH_M);
	ck_assert_int_eq(rig->link.status.armed, TRUTH_NO);
	ck_assert_int_eq(rig->link.status.landed, TRUTH_YES);
	rover_rig_expect_standing(rig);
}

static const char *const shared_manifests[] = { "manifest.json", "manifest-2024-10.json" };

START_TEST(the_teams_manifests_drive_a_patrol)
{
	const char *path =
		test_need_shared(test_text("captures/rovecomm/%s", shared_manifests[_i]));
	struct rover_rig *rig =
		rover_rig_open((struct rover_rig_options){ path, .states_on_events = _i == 0 });

	expect_patrol(rig, 1, false);
	ck_assert_double_eq_tol(rig->link.telemetry.battery.voltage, 6 * 3.9, 0.01);
	ck_assert_double_eq(rig->link.telemetry.gps.fix, 3);
	rover_rig_do(rig, command_of(COMMAND_KILL));
	ck_assert_uint_eq(rig->sim.buses & BUS_MOTORS, 0);
}
END_TEST

START_TEST(at_a_fifth_lost_no_leg_is_driven_twice)
{
	for (uint64_t seed = 1; seed <= 20; seed++)
		expect_patrol(rover_rig_open((struct rover_rig_options){
				      .loss = 0.2, .seed = seed, .delay_ms = 10 }),
			      2, false);
}
END_TEST

/* When every word of a start is lost, the same leg is begun afresh from where the rover is. */
START_TEST(a_silent_autonomy_on_a_slow_lossy_radio_does_as_well)
{
	for (uint64_t seed = 1; seed <= 10; seed++)
		expect_patrol(
			rover_rig_open((struct rover_rig_options){ .loss = 0.2,
								   .seed = seed,
								   .delay_ms = 40 * (int64_t)seed,
								   .states_on_events = true }),
			1, true);
}
END_TEST

START_TEST(a_hold_in_the_last_metres_is_not_the_end)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });

	rover_rig_do(rig, rover_rig_patrol(1));
	ROVER_RIG_UNTIL(rig, rig->rover.goal == GOAL_AT_HOME, 200);
	rover_rig_do(rig, command_of(COMMAND_HOLD));
	rover_rig_expect_standing(rig);
	ck_assert_int_eq(rig->link.status.task.phase, PHASE_PAUSED);
	rover_rig_do(rig, command_of(COMMAND_RESUME));
	rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
}
END_TEST

START_TEST(a_wide_radius_and_a_long_dwell_still_end_at_home)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct command patrol = rover_rig_patrol(1);

	patrol.radius = 10;
	patrol.dwell = 50;
	rover_rig_do(rig, patrol);
	rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
	ck_assert_double_lt(geo_distance(rig->sim.position, ROVER_RIG_START), AUTONOMY_REACH_M);
}
END_TEST

START_TEST(a_goto_takes_its_speed_and_leaves_the_rover_standing)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct command command = rover_rig_goto(30, 0);

	command.speed = 1;
	rover_rig_do(rig, command);
	rover_rig_run(rig, 5000);
	ck_assert_double_eq_tol(rig->link.telemetry.motion.speed, 1, 0.05);
	rover_rig_expect_end(rig, OUTCOME_DONE, "reached");
	rover_rig_run(rig, 5000);
	ck_assert_double_le(geo_distance(rig->sim.position, command.target), 1);
	rover_rig_expect_standing(rig);
	ck_assert_int_eq(rig->link.status.armed, TRUTH_YES);
	rover_rig_do(rig, command_of(COMMAND_RETURN_HOME));
	rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
	ck_assert_int_eq(rig->link.status.armed, TRUTH_NO);
}
END_TEST

START_TEST(a_rover_that_is_stuck_fails)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });

	rover_rig_do(rig, rover_rig_patrol(1));
	rover_rig_say(rig, "blocked on");
	rover_rig_run(rig, 30000);
	ck_assert_int_eq(rig->link.status.task.phase, PHASE_RUNNING);
	rover_rig_expect_end(rig, OUTCOME_FAILED, "");
	rover_rig_say(rig, "blocked off");
	rover_rig_run(rig, 500);
	rover_rig_expect_standing(rig);
}
END_TEST

static void queue_foreign_leg(struct rover_rig *rig, enum packet_kind packet_kind,
			      struct geo_point point)
{
	rig->sim.legs[0] = (struct sim_leg){ packet_kind, point };
	rig->sim.leg_count = 1;
	rig->dropped[PACKET_CLEAR] = true;
}

START_TEST(a_leg_that_will_not_clear_is_never_taken_for_ours)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });

	queue_foreign_leg(rig, PACKET_POSITION_LEG, rover_rig_point(-1000, 0));
	rover_rig_do(rig, rover_rig_goto(20, 0));
	rover_rig_expect_end(rig, OUTCOME_FAILED, "somewhere else");
	rover_rig_run(rig, 500);
	rover_rig_expect_standing(rig);
}
END_TEST

static void search(struct rover_rig *rig)
{
	const struct leg leg = { PACKET_MARKER_LEG, rover_rig_point(40, 0), 1, 5, NAN };
	struct rover_rig_answer *answer = &rig->answers[0];
	struct error error;

	rig->tasks++;
	ck_assert(rover_search(&rig->rover, &leg, rig->tasks, (uint64_t)rig->tasks, answer,
			       rig->now_ms, &error));
	ROVER_RIG_UNTIL(rig, answer->given, 30);
	ck_assert_msg(answer->ok, "%s", answer->message);
}

START_TEST(a_search_is_done_only_on_the_signal)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });

	search(rig);
	rover_rig_do(rig, command_of(COMMAND_HOLD));
	rover_rig_expect_standing(rig);
	rover_rig_do(rig, command_of(COMMAND_RESUME));
	ROVER_RIG_UNTIL(rig, strcmp(rig->sim.state, "VerifyingMarker") == 0, 60);
	ck_assert_int_eq(rig->link.status.task.phase, PHASE_RUNNING);
	rover_rig_expect_end(rig, OUTCOME_DONE, "found");

	rig = rover_rig_open((struct rover_rig_options){ 0 });
	rig->dropped[PACKET_STATE_DISPLAY] = true;
	search(rig);
	rover_rig_expect_end(rig, OUTCOME_FAILED, "without signalling");
}
END_TEST

START_TEST(the_signal_of_another_search_is_not_ours)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });

	queue_foreign_leg(rig, PACKET_MARKER_LEG, rover_rig_point(2, 0));
	search(rig);
	rover_rig_expect_end(rig, OUTCOME_DONE, "found");
	ck_assert_double_lt(geo_distance(rig->sim.position, rover_rig_point(40, 0)), 2);
}
END_TEST

START_TEST(a_search_must_lie_wholly_inside_the_fence)
{
	static struct fence fence = { .set = true, .ceiling = 100, .inclusion.count = 4 };
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct error error;

	for (int i = 0; i < 4; i++)
		fence.inclusion.corners[i] = rover_rig_point(i < 2 ? -50 : 46, i % 3 ? 50 : -50);
	search(rig);
	link_set_fence(&rig->link, &fence, rig->now_ms);
	rover_rig_expect_end(rig, OUTCOME_FAILED, "a search of 5 m");
	rover_rig_run(rig, 100);
	rover_rig_expect_standing(rig);
	ck_assert(!rover_search(&rig->rover, &rig->rover.autonomy.leg, 9, 9, rig->answers,
				rig->now_ms, &error));
	ASSERT_CONTAINS(error.text, "a search of 5 m");
}
END_TEST

START_TEST(one_position_that_is_far_off_reaches_no_point)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });

	rover_rig_do(rig, rover_rig_patrol(1));
	rig->sim.next_fix_error = geo_offset_from(rig->sim.position, rover_rig_point(20, 0));
	rover_rig_run(rig, 1000);
	ck_assert_int_eq(rig->link.status.task.item, 0);
	ck_assert_double_le(rig->link.telemetry.motion.speed, 2.1);

	/* Nor does one make the rover seem to drive the wrong way. */
	rig->sim.next_fix_error = (struct geo_offset){ -500000, 0 };
	rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
	ck_assert_uint_eq(rig->leg_count, 4);
}
END_TEST

START_TEST(a_bad_first_position_is_not_home)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });

	rover_rig_restart_link(rig);
	rig->sim.next_fix_error = (struct geo_offset){ 19, 0 };
	rover_rig_run(rig, 1000);
	ck_assert_double_lt(geo_distance(rig->link.telemetry.home.point, ROVER_RIG_START), 0.01);
}
END_TEST

START_TEST(with_a_metre_of_noise_it_patrols_holds_and_stays_disarmed)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		struct rover_rig *rig = rover_rig_open((struct rover_rig_options){
			.noise = 1, .seed = seed, .loss = 0.1 * (double)(seed % 3) });

		rover_rig_do(rig, rover_rig_patrol(1));
		rover_rig_run(rig, 5000);
		rover_rig_do(rig, command_of(COMMAND_HOLD));
		rover_rig_expect_standing(rig);
		rover_rig_do(rig, command_of(COMMAND_RESUME));
		rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
		for (int second = 0; second < 120; second++) {
			rover_rig_run(rig, 1000);
			ck_assert_int_eq(rig->link.status.armed, TRUTH_NO);
		}
	}
}
END_TEST

/* Another station drives it slowly by hand, so only its positions show that it moves. */
START_TEST(noise_does_not_hide_a_rover_that_creeps_on)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		struct rover_rig *rig =
			rover_rig_open((struct rover_rig_options){ .noise = 1, .seed = seed });

		rig->dropped[PACKET_DRIVE] = rig->sim.watchdog_overridden = true;
		sim_drive(&rig->sim, 0.4, 0.4);
		ck_assert(!rover_rig_ask(rig, command_of(COMMAND_HOLD))->ok);
	}
}
END_TEST

START_TEST(a_speed_is_for_one_command_only)
{
	struct rover_rig *rig = rover_rig_open((struct rover_rig_options){ 0 });
	struct command slow = rover_rig_goto(10, 0);
	json_t *values = json_pack("[f]", 0.75);
	static struct composed own;
	struct error error;

	slow.speed = 0.5;
	rover_rig_do(rig, slow);
	rover_rig_expect_end(rig, OUTCOME_DONE, "reached");
	ck_assert_double_eq(rig->sim.power, 0.25);
	rover_rig_do(rig, rover_rig_goto(20, 0));
	rover_rig_expect_end(rig, OUTCOME_DONE, "reached");
	ck_assert_double_eq(rig->sim.power, 1);

	/* The limit that an operator sends by hand stays. */
	ck_assert(compose(rig->packet_map.entry[PACKET_MAX_SPEED], values, &own, &error));
	json_decref(values);
	rover_note_sent(&rig->rover, own.entry, &own.packet, rig->now_ms);
	rover_rig_do(rig, command_of(COMMAND_RETURN_HOME));
	rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
	ck_assert_double_eq(rig->sim.power, 0.75);
}
END_TEST

TEST_MAIN(120, ONCE(one_position_that_is_far_off_reaches_no_point),
	  ONCE(a_bad_first_position_is_not_home),
	  ONCE(with_a_metre_of_noise_it_patrols_holds_and_stays_disarmed),
	  ONCE(noise_does_not_hide_a_rover_that_creeps_on), ONCE(a_speed_is_for_one_command_only),
	  ONCE(a_search_must_lie_wholly_inside_the_fence),
	  EACH(the_teams_manifests_drive_a_patrol, shared_manifests),
	  ONCE(at_a_fifth_lost_no_leg_is_driven_twice),
	  ONCE(a_silent_autonomy_on_a_slow_lossy_radio_does_as_well),
	  ONCE(a_hold_in_the_last_metres_is_not_the_end),
	  ONCE(a_wide_radius_and_a_long_dwell_still_end_at_home),
	  ONCE(a_goto_takes_its_speed_and_leaves_the_rover_standing),
	  ONCE(a_rover_that_is_stuck_fails),
	  ONCE(a_leg_that_will_not_clear_is_never_taken_for_ours),
	  ONCE(a_search_is_done_only_on_the_signal), ONCE(the_signal_of_another_search_is_not_ours))
