/* Routes, and above all when they may be called done. */
#include "test/unit/rovecommd/yard.h"

#include <math.h>

/* The legs that Autonomy set out on must be the route's, in order and once each. */
static void expect_patrol(struct yard *yard, int loops, bool may_restart)
{
	struct command patrol = yard_patrol(loops);
	size_t at = 0;

	yard_do(yard, patrol);
	yard_expect_end(yard, OUTCOME_DONE, "idle at home");
	for (int item = 0; item <= 3 * loops; item++) {
		struct geo_point point =
			item < 3 * loops ? patrol.route.items[item % 3].point : YARD_START;

		ck_assert_uint_lt(at, yard->leg_count);
		ck_assert_double_lt(geo_distance(yard->legs[at++], point), 0.01);
		while (may_restart && at < yard->leg_count &&
		       geo_distance(yard->legs[at], point) < 0.01)
			at++;
	}
	ck_assert_uint_eq(at, yard->leg_count);
	ck_assert_uint_eq(yard->longest_queue, 1);
	ck_assert_uint_eq(yard->sim.leg_count, 0);
	ck_assert_double_lt(geo_distance(yard->sim.position, YARD_START), PILOT_REACH_M);
	ck_assert_int_eq(yard->link.status.armed, TRUTH_NO);
	ck_assert_int_eq(yard->link.status.landed, TRUTH_YES);
	yard_expect_standing(yard);
}

static const char *const shared_manifests[] = { "manifest.json", "manifest-2024-10.json" };

START_TEST(the_teams_manifests_drive_a_patrol)
{
	const char *path =
		test_need_shared(test_text("captures/rovecomm/%s", shared_manifests[_i]));
	struct yard *yard = yard_open((struct yard_options){ path, .states_on_events = _i == 0 });

	expect_patrol(yard, 1, false);
	ck_assert_double_eq_tol(yard->link.telemetry.battery.voltage, 6 * 3.9, 0.01);
	ck_assert_double_eq(yard->link.telemetry.gps.fix, 3);
	yard_do(yard, command_of(COMMAND_KILL));
	ck_assert_uint_eq(yard->sim.buses & BUS_MOTORS, 0);
}
END_TEST

START_TEST(at_a_fifth_lost_no_leg_is_driven_twice)
{
	for (uint64_t seed = 1; seed <= 20; seed++)
		expect_patrol(yard_open((struct yard_options){
				      .loss = 0.2, .seed = seed, .delay_ms = 10 }),
			      2, false);
}
END_TEST

/* When every word of a start is lost, the same leg is begun afresh from where the rover is. */
START_TEST(a_silent_autonomy_on_a_slow_lossy_radio_does_as_well)
{
	for (uint64_t seed = 1; seed <= 10; seed++)
		expect_patrol(yard_open((struct yard_options){ .loss = 0.2,
							       .seed = seed,
							       .delay_ms = 40 * (int64_t)seed,
							       .states_on_events = true }),
			      1, true);
}
END_TEST

START_TEST(a_hold_in_the_last_metres_is_not_the_end)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });

	yard_do(yard, yard_patrol(1));
	YARD_UNTIL(yard, yard->rover.goal == GOAL_AT_HOME, 200);
	yard_do(yard, command_of(COMMAND_HOLD));
	yard_expect_standing(yard);
	ck_assert_int_eq(yard->link.status.task.phase, PHASE_PAUSED);
	yard_do(yard, command_of(COMMAND_RESUME));
	yard_expect_end(yard, OUTCOME_DONE, "idle at home");
}
END_TEST

START_TEST(a_wide_radius_and_a_long_dwell_still_end_at_home)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });
	struct command patrol = yard_patrol(1);

	patrol.radius = 10;
	patrol.dwell = 50;
	yard_do(yard, patrol);
	yard_expect_end(yard, OUTCOME_DONE, "idle at home");
	ck_assert_double_lt(geo_distance(yard->sim.position, YARD_START), PILOT_REACH_M);
}
END_TEST

START_TEST(a_goto_takes_its_speed_and_leaves_the_rover_standing)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });
	struct command command = yard_goto(30, 0);

	command.speed = 1;
	yard_do(yard, command);
	yard_run(yard, 5000);
	ck_assert_double_eq_tol(yard->link.telemetry.motion.speed, 1, 0.05);
	yard_expect_end(yard, OUTCOME_DONE, "reached");
	yard_run(yard, 5000);
	ck_assert_double_le(geo_distance(yard->sim.position, command.target), 1);
	yard_expect_standing(yard);
	ck_assert_int_eq(yard->link.status.armed, TRUTH_YES);
	yard_do(yard, command_of(COMMAND_RETURN_HOME));
	yard_expect_end(yard, OUTCOME_DONE, "idle at home");
	ck_assert_int_eq(yard->link.status.armed, TRUTH_NO);
}
END_TEST

START_TEST(a_rover_that_is_stuck_fails)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });

	yard_do(yard, yard_patrol(1));
	yard_say(yard, "blocked on");
	yard_run(yard, 30000);
	ck_assert_int_eq(yard->link.status.task.phase, PHASE_RUNNING);
	yard_expect_end(yard, OUTCOME_FAILED, "");
	yard_say(yard, "blocked off");
	yard_run(yard, 500);
	yard_expect_standing(yard);
}
END_TEST

static void queue_foreign_leg(struct yard *yard, enum part part, struct geo_point point)
{
	yard->sim.legs[0] = (struct sim_leg){ part, point };
	yard->sim.leg_count = 1;
	yard->dropped[PART_CLEAR] = true;
}

START_TEST(a_leg_that_will_not_clear_is_never_taken_for_ours)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });

	queue_foreign_leg(yard, PART_POSITION_LEG, yard_point(-1000, 0));
	yard_do(yard, yard_goto(20, 0));
	yard_expect_end(yard, OUTCOME_FAILED, "somewhere else");
	yard_run(yard, 500);
	yard_expect_standing(yard);
}
END_TEST

static void search(struct yard *yard)
{
	const struct leg leg = { PART_MARKER_LEG, yard_point(40, 0), 1, 5, NAN };
	struct yard_answer *answer = &yard->answers[0];
	struct error error;

	yard->tasks++;
	ck_assert(rover_search(&yard->rover, &leg, yard->tasks, (uint64_t)yard->tasks, answer,
			       yard->now_ms, &error));
	YARD_UNTIL(yard, answer->given, 30);
	ck_assert_msg(answer->ok, "%s", answer->message);
}

START_TEST(a_search_is_done_only_on_the_signal)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });

	search(yard);
	yard_do(yard, command_of(COMMAND_HOLD));
	yard_expect_standing(yard);
	yard_do(yard, command_of(COMMAND_RESUME));
	YARD_UNTIL(yard, strcmp(yard->sim.state, "VerifyingMarker") == 0, 60);
	ck_assert_int_eq(yard->link.status.task.phase, PHASE_RUNNING);
	yard_expect_end(yard, OUTCOME_DONE, "found");

	yard = yard_open((struct yard_options){ 0 });
	yard->dropped[PART_STATE_DISPLAY] = true;
	search(yard);
	yard_expect_end(yard, OUTCOME_FAILED, "without signalling");
}
END_TEST

START_TEST(the_signal_of_another_search_is_not_ours)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });

	queue_foreign_leg(yard, PART_MARKER_LEG, yard_point(2, 0));
	search(yard);
	yard_expect_end(yard, OUTCOME_DONE, "found");
	ck_assert_double_lt(geo_distance(yard->sim.position, yard_point(40, 0)), 2);
}
END_TEST

START_TEST(a_search_must_lie_wholly_inside_the_fence)
{
	static struct fence fence = { .set = true, .ceiling = 100, .inclusion.count = 4 };
	struct yard *yard = yard_open((struct yard_options){ 0 });
	struct error error;

	for (int i = 0; i < 4; i++)
		fence.inclusion.corners[i] = yard_point(i < 2 ? -50 : 46, i % 3 ? 50 : -50);
	search(yard);
	link_set_fence(&yard->link, &fence, yard->now_ms);
	yard_expect_end(yard, OUTCOME_FAILED, "a search of 5 m");
	yard_run(yard, 100);
	yard_expect_standing(yard);
	ck_assert(!rover_search(&yard->rover, &yard->rover.pilot.leg, 9, 9, yard->answers,
				yard->now_ms, &error));
	ASSERT_CONTAINS(error.text, "a search of 5 m");
}
END_TEST

START_TEST(one_position_that_is_far_off_reaches_no_point)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });

	yard_do(yard, yard_patrol(1));
	yard->sim.next_fix_error = geo_offset_from(yard->sim.position, yard_point(20, 0));
	yard_run(yard, 1000);
	ck_assert_int_eq(yard->link.status.task.item, 0);
	ck_assert_double_le(yard->link.telemetry.motion.speed, 2.1);

	/* Nor does one make the rover seem to drive the wrong way. */
	yard->sim.next_fix_error = (struct geo_offset){ -500000, 0 };
	yard_expect_end(yard, OUTCOME_DONE, "idle at home");
	ck_assert_uint_eq(yard->leg_count, 4);
}
END_TEST

START_TEST(a_bad_first_position_is_not_home)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });

	yard_restart_link(yard);
	yard->sim.next_fix_error = (struct geo_offset){ 19, 0 };
	yard_run(yard, 1000);
	ck_assert_double_lt(geo_distance(yard->link.telemetry.home.point, YARD_START), 0.01);
}
END_TEST

START_TEST(with_a_metre_of_noise_it_patrols_holds_and_stays_disarmed)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		struct yard *yard = yard_open((struct yard_options){
			.noise = 1, .seed = seed, .loss = 0.1 * (double)(seed % 3) });

		yard_do(yard, yard_patrol(1));
		yard_run(yard, 5000);
		yard_do(yard, command_of(COMMAND_HOLD));
		yard_expect_standing(yard);
		yard_do(yard, command_of(COMMAND_RESUME));
		yard_expect_end(yard, OUTCOME_DONE, "idle at home");
		for (int second = 0; second < 120; second++) {
			yard_run(yard, 1000);
			ck_assert_int_eq(yard->link.status.armed, TRUTH_NO);
		}
	}
}
END_TEST

/* Another station drives it slowly by hand, so only its positions show that it moves. */
START_TEST(noise_does_not_hide_a_rover_that_creeps_on)
{
	for (uint64_t seed = 1; seed <= 10; seed++) {
		struct yard *yard = yard_open((struct yard_options){ .noise = 1, .seed = seed });

		yard->dropped[PART_DRIVE] = yard->sim.watchdog_overridden = true;
		sim_drive(&yard->sim, 0.4, 0.4);
		ck_assert(!yard_ask(yard, command_of(COMMAND_HOLD))->ok);
	}
}
END_TEST

START_TEST(a_speed_is_for_one_command_only)
{
	struct yard *yard = yard_open((struct yard_options){ 0 });
	struct command slow = yard_goto(10, 0);
	json_t *values = json_pack("[f]", 0.75);
	static struct composed own;
	struct error error;

	slow.speed = 0.5;
	yard_do(yard, slow);
	yard_expect_end(yard, OUTCOME_DONE, "reached");
	ck_assert_double_eq(yard->sim.power, 0.25);
	yard_do(yard, yard_goto(20, 0));
	yard_expect_end(yard, OUTCOME_DONE, "reached");
	ck_assert_double_eq(yard->sim.power, 1);

	/* The limit that an operator sends by hand stays. */
	ck_assert(compose(yard->parts.entry[PART_MAX_SPEED], values, &own, &error));
	json_decref(values);
	rover_note_sent(&yard->rover, own.entry, &own.packet, yard->now_ms);
	yard_do(yard, command_of(COMMAND_RETURN_HOME));
	yard_expect_end(yard, OUTCOME_DONE, "idle at home");
	ck_assert_double_eq(yard->sim.power, 0.75);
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
