/* Onboard modes, on an aircraft. */
#include "test/support/scripted_mode.h"
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

static const struct geo_point home = { 47, 8 };
static struct geo_point points[3];
static struct scripted_mode mode;
static struct fence fence;

static void on_tick(void)
{
	if (scripted_mode_step(&mode, &inav_rig.link, inav_rig.now_ms))
		inav_rig.due_ms = 0;
}

static void start(enum sim_airframe airframe, enum authority authority, bool auto_pilot)
{
	struct sim_config config = sim_config_of(airframe);

	for (int i = 0; i < 3; i++)
		points[i] = geo_point_towards(home, 60 * i, airframe == SIM_PLANE ? 500 : 80);
	config.radio = SIM_RADIO_50HZ;
	config.auto_pilot = auto_pilot;
	inav_rig_start_at(&config, authority);
	mode = scripted_mode_of(points, 3);
	inav_rig.on_tick = on_tick;
	inav_rig_run(1);
}

static bool select_mode(void)
{
	struct command command = scripted_mode_command();

	return inav_rig_command(&command);
}

static bool ask(enum command_kind kind)
{
	struct command command = command_of(kind);

	TEXT_SET(command.job, "job");
	return inav_rig_command(&command);
}

static void get_under_way(void)
{
	start(SIM_COPTER, AUTHORITY_MODES, true);
	ck_assert_msg(select_mode(), "%s", inav_rig.message);
	INAV_RIG_UNTIL(mode.beat.offer == 2, 120);
	inav_rig_run(4);
}

static void expect_home_after_failure(const char *words)
{
	INAV_RIG_UNTIL(inav_rig.status.task.kind == COMMAND_RETURN_HOME, 10);
	ck_assert_int_eq(inav_rig.status.last_patrol.outcome, OUTCOME_FAILED);
	ASSERT_CONTAINS(inav_rig.status.last_patrol.text, words);
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	ck_assert_double_lt(inav_rig_distance(home), 3);
}

static void set_fence(double radius)
{
	fence = (struct fence){ .set = true, .ceiling = 50, .inclusion.count = 16 };
	for (int i = 0; i < 16; i++)
		fence.inclusion.corners[i] = geo_point_towards(home, 22.5 * i, radius);
	link_set_fence(&inav_rig.link, &fence, inav_rig.now_ms);
}

static const enum sim_airframe airframes[] = { SIM_COPTER, SIM_PLANE };

START_TEST(a_mode_is_flown_from_the_ground_and_done_only_once_landed)
{
	start(airframes[_i], AUTHORITY_MODES, true);
	ck_assert_msg(select_mode(), "%s", inav_rig.message);
	for (int i = 0; i < 3; i++) {
		INAV_RIG_UNTIL(onboard_reached(&inav_rig.link) == i + 1, 200);
		ck_assert_double_lt(inav_rig_distance(points[i]), _i ? 110 : 3);
	}
	INAV_RIG_UNTIL(inav_rig.status.task.item == MODE_ITEMS, 10);

	/* Its work is over, so it is not missed. */
	mode.dead = true;
	INAV_RIG_UNTIL(!sim_truth(inav_rig.sim).armed, 400);
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_RUNNING);
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	ck_assert_str_eq(inav_rig.status.task.mode, "TOUR");
	inav_rig_stop();
}
END_TEST

START_TEST(at_guided_it_begins_in_the_air_and_the_pilot_lands)
{
	start(SIM_COPTER, AUTHORITY_GUIDED, false);
	ck_assert(!select_mode());
	ASSERT_CONTAINS(inav_rig.message, "from the ground: that takes --authority modes");
	inav_rig_hand_over();
	ck_assert_msg(select_mode(), "%s", inav_rig.message);
	INAV_RIG_UNTIL(strstr(inav_rig.status.task.text, "waiting for the pilot to land"), 300);
	inav_rig_pilot("mode rth");
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	inav_rig_stop();
}
END_TEST

START_TEST(at_observe_it_is_refused_and_nothing_is_written)
{
	start(SIM_COPTER, AUTHORITY_OBSERVE, true);
	ck_assert(!select_mode());
	ASSERT_CONTAINS(inav_rig.message, "only observes");
	ck_assert_int_eq(inav_rig.writes, 0);
	inav_rig_stop();
}
END_TEST

static const char *register_mode(const char *process, const char *name)
{
	static struct error reason;
	const struct onboard_beat beat = { .process = process, .name = name, .version = "2" };

	return onboard_hear(&inav_rig.link, &beat, inav_rig.now_ms, &reason) ? "" : reason.text;
}

START_TEST(modes_are_named_at_most_eight_and_registered_while_disarmed)
{
	start(SIM_COPTER, AUTHORITY_MODES, false);
	ck_assert_str_eq(inav_rig.status.modes[0].name, "PATROL");
	ck_assert_str_eq(inav_rig.status.modes[1].version, "1.2");
	ASSERT_CONTAINS(register_mode("second", ""), "a mode's name is");
	ASSERT_CONTAINS(register_mode("second", "lower"), "a mode's name is");
	ASSERT_CONTAINS(register_mode("second", "PATROL"), "built-in");
	ASSERT_CONTAINS(register_mode("second", "AUTO_RTL"), "built-in");
	ASSERT_CONTAINS(register_mode("second", "TOUR"), "another process");
	for (int i = 2; i < 8; i++)
		ck_assert_str_eq(register_mode("second", test_text("M%d", i)), "");
	ASSERT_CONTAINS(register_mode("second", "NINTH"), "8 modes already");
	inav_rig_run(1.1);
	ck_assert(inav_rig.status.modes[1].alive && !inav_rig.status.modes[2].alive);
	ck_assert_str_eq(register_mode("second", "NINTH"), "");
	ck_assert_uint_eq(inav_rig.link.status.mode_count, 8);

	inav_rig_pilot("arm");
	inav_rig_run(1.1);
	ASSERT_CONTAINS(register_mode("third", "LATE"), "disarmed");
	ASSERT_CONTAINS(register_mode("third", "NINTH"), "disarmed");
	ck_assert_str_eq(mode.refusal.text, "");
	inav_rig_stop();
}
END_TEST

START_TEST(targets_count_only_while_the_mode_is_selected)
{
	start(SIM_COPTER, AUTHORITY_MODES, false);
	inav_rig_hand_over();
	mode.beat.offer = 1;
	mode.beat.target.point = points[0];
	inav_rig_run(10);
	ck_assert_int_eq(inav_rig.writes, 0);

	/* What it says of another task does not count either. */
	mode.beat.task = -1;
	ck_assert(!select_mode());
	ASSERT_CONTAINS(inav_rig.message, "offered no target");

	mode.beat.offer = 0;
	ck_assert(select_mode());
	inav_rig_run(5);
	ck_assert(ask(COMMAND_LAND));
	mode.beat.offer++;
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	ck_assert_double_gt(inav_rig_distance(points[0]), 20);
	inav_rig_stop();
}
END_TEST

START_TEST(its_death_turns_the_aircraft_for_home_within_a_second)
{
	get_under_way();
	mode.dead = true;

	int64_t since_ms = inav_rig.now_ms;

	INAV_RIG_UNTIL(sim_truth(inav_rig.sim).nav.mode == MSP_NAV_MODE_RTH, 10);
	ck_assert_int_lt(inav_rig.now_ms - since_ms, 1400);
	expect_home_after_failure("the onboard mode TOUR fell silent");
	ck_assert(!inav_rig.status.modes[1].alive);
	ck_assert(!select_mode());
	ASSERT_CONTAINS(inav_rig.message, "does not run the onboard mode TOUR");
	inav_rig_stop();
}
END_TEST

START_TEST(its_death_on_the_ground_starts_nothing_and_ends_after_three_seconds)
{
	start(SIM_COPTER, AUTHORITY_MODES, false);
	ck_assert(select_mode());
	inav_rig_pilot("arm");
	inav_rig_run(1);
	inav_rig_pilot("consent on");
	inav_rig_pilot("mode hold");
	inav_rig_run(3);
	mode.dead = true;
	inav_rig_run(1.1);
	inav_rig_pilot("ch 3 1500");
	inav_rig_run(1.5);
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_WAITING);
	inav_rig_run(0.5);
	ck_assert_int_eq(inav_rig.status.task.outcome, OUTCOME_FAILED);
	inav_rig_run(10);
	ck_assert_int_eq(inav_rig.status.mode, MODE_HOLD);
	ck_assert_double_lt(sim_truth(inav_rig.sim).height, 0.1);
	inav_rig_stop();
}
END_TEST

static const double pauses_after_m[] = { 3, 14.9 };

START_TEST(a_hold_stops_it_and_resume_goes_on)
{
	start(SIM_COPTER, AUTHORITY_MODES, true);
	ck_assert(select_mode());
	INAV_RIG_UNTIL(sim_truth(inav_rig.sim).height > pauses_after_m[_i], 60);
	ck_assert(ask(COMMAND_HOLD));
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_PAUSED);

	struct geo_point place = inav_rig_position();

	points[0] = geo_point_towards(home, 180, 50);
	mode.beat.target.point = points[0];
	mode.beat.offer++;
	inav_rig_run(20);
	ck_assert_double_lt(inav_rig_distance(place), 3);
	ck_assert_msg(ask(COMMAND_RESUME), "%s", inav_rig.message);
	INAV_RIG_UNTIL(inav_rig_distance(points[0]) < 3, 90);
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	inav_rig_stop();
}
END_TEST

START_TEST(its_death_leaves_an_operators_hold_alone)
{
	get_under_way();
	ck_assert(ask(COMMAND_HOLD));

	struct geo_point place = inav_rig_position();

	mode.dead = true;
	inav_rig_expect(OUTCOME_FAILED, "fell silent");
	inav_rig_run(20);
	ck_assert_double_lt(inav_rig_distance(place), 3);
	inav_rig_stop();
}
END_TEST

START_TEST(a_target_beyond_the_fence_is_never_flown_to)
{
	get_under_way();
	set_fence(120);
	points[2] = geo_point_towards(home, 60, 200);
	INAV_RIG_UNTIL(mode.beat.offer == 3, 60);
	inav_rig_run(4);
	ck_assert_double_lt(inav_rig_distance(points[1]), 2);
	expect_home_after_failure("was refused: the target is outside the geofence");
	inav_rig_stop();
}
END_TEST

static const struct {
	double distance, height, speed;
	const char *words;
} bad_targets[] = {
	{ NAN, NAN, NAN, "not a latitude" }, { 60000, NAN, NAN, "from home" },
	{ 50, -3, NAN, "a height is" },	     { 50, 60, NAN, "ceiling" },
	{ 50, NAN, 101, "a speed is" },	     { 200, NAN, NAN, "outside the geofence" },
};

START_TEST(a_bad_first_target_is_refused_before_anyone_arms)
{
	start(SIM_COPTER, AUTHORITY_MODES, false);
	set_fence(120);
	points[0] = geo_point_towards(home, 0, bad_targets[_i].distance);
	mode.beat.target.height = bad_targets[_i].height;
	mode.beat.target.speed = bad_targets[_i].speed;
	ck_assert(!select_mode());
	ASSERT_CONTAINS(inav_rig.message, bad_targets[_i].words);
	ck_assert_int_eq(inav_rig.writes, 0);
	inav_rig_stop();
}
END_TEST

START_TEST(a_mode_that_gives_up_sends_it_home_and_is_not_done)
{
	get_under_way();
	mode.beat.state = ONBOARD_FAILED;
	mode.beat.text = "the sensor is gone";
	expect_home_after_failure("TOUR failed: the sensor is gone");
	inav_rig_stop();
}
END_TEST

START_TEST(a_mode_that_finishes_early_still_has_its_last_target_visited)
{
	get_under_way();
	mode.beat.state = ONBOARD_FINISHED;
	INAV_RIG_UNTIL(inav_rig.status.task.item == MODE_ITEMS, 60);
	ck_assert_double_lt(inav_rig_distance(points[1]), 4);
	inav_rig_run(5);
	inav_rig_pilot("disarm");
	inav_rig_expect(OUTCOME_FAILED, "disarmed");
	inav_rig_stop();
}
END_TEST

START_TEST(a_stream_of_targets_is_followed_at_a_pace_that_the_radio_bears)
{
	get_under_way();
	inav_rig.writes = 0;
	for (int i = 0; i < 600; i++) {
		mode.beat.offer++;
		mode.beat.target.point = geo_point_towards(points[1], 90, 0.2 * i);
		inav_rig_run(0.1);
	}
	ck_assert_int_le(inav_rig.writes, 120);
	ck_assert_double_lt(inav_rig_distance(mode.beat.target.point), 10);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, EACH(a_mode_is_flown_from_the_ground_and_done_only_once_landed, airframes),
	  ONCE(at_guided_it_begins_in_the_air_and_the_pilot_lands),
	  ONCE(at_observe_it_is_refused_and_nothing_is_written),
	  ONCE(modes_are_named_at_most_eight_and_registered_while_disarmed),
	  ONCE(targets_count_only_while_the_mode_is_selected),
	  ONCE(its_death_turns_the_aircraft_for_home_within_a_second),
	  ONCE(its_death_on_the_ground_starts_nothing_and_ends_after_three_seconds),
	  EACH(a_hold_stops_it_and_resume_goes_on, pauses_after_m),
	  ONCE(its_death_leaves_an_operators_hold_alone),
	  ONCE(a_target_beyond_the_fence_is_never_flown_to),
	  EACH(a_bad_first_target_is_refused_before_anyone_arms, bad_targets),
	  ONCE(a_mode_that_gives_up_sends_it_home_and_is_not_done),
	  ONCE(a_mode_that_finishes_early_still_has_its_last_target_visited),
	  ONCE(a_stream_of_targets_is_followed_at_a_pace_that_the_radio_bears))
