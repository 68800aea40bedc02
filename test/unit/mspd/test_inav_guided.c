/* Commands by targets, on the pilot's own NAV POSHOLD and GCS NAV. */
#include "test/unit/mspd/airfield.h"

#include <math.h>

static const struct geo_point home = { 47, 8 };

static void start(enum sim_airframe airframe)
{
	struct sim_config config = sim_config_of(airframe);

	airfield_start_at(&config, AUTHORITY_GUIDED);
}

static void hover(void)
{
	start(SIM_COPTER);
	airfield_hand_over();
}

static bool ask(enum command_kind kind)
{
	struct command command = airfield_order(kind, 0, 0, NAN);

	return airfield_command(&command);
}

static struct command set_off(void)
{
	struct command go = airfield_order(COMMAND_GOTO, 300, 0, 20);

	TEXT_SET(go.job, "job");
	ck_assert_msg(airfield_command(&go), "%s", airfield.message);
	airfield_run(5);
	return go;
}

static void expect_to_stay(void)
{
	airfield_run(10);

	struct geo_point place = airfield_position();

	airfield_run(20);
	ck_assert_double_lt(airfield_distance(place), 0.5);
}

START_TEST(a_goto_ends_within_a_metre_and_keeps_its_speed)
{
	hover();

	struct command go = airfield_order(COMMAND_GOTO, 90, -40, 35);

	go.speed = 3;
	ck_assert(airfield_command(&go));
	airfield_run(10);

	struct geo_point before = airfield_position();

	airfield_run(10);
	ck_assert_double_eq_tol(airfield_distance(before), 30, 3);
	airfield_expect(OUTCOME_DONE, "reached its target");
	airfield_run(3);
	ck_assert_double_lt(airfield_distance(go.target), 0.5);
	ck_assert_double_eq_tol(sim_truth(airfield.sim).height, 35, 0.5);
	airfield_stop();
}
END_TEST

START_TEST(a_missing_mode_is_named)
{
	struct command go = airfield_order(COMMAND_GOTO, 50, 0, 20);

	start(SIM_COPTER);
	airfield_pilot("arm");
	airfield_pilot("takeoff 20");
	ck_assert(!airfield_command(&go));
	ASSERT_CONTAINS(airfield.message, "NAV POSHOLD and GCS NAV");
	ASSERT_CONTAINS(airfield.status.refusals[COMMAND_ORBIT], "NAV POSHOLD and GCS NAV");
	ck_assert_int_eq(airfield.writes, 0);
	airfield_stop();
}
END_TEST

static void hide_gcs_nav(struct msp_frame *reply, uint8_t *payload)
{
	enum { MASK_OFFSET = 13 };
	int bit = msp_box_index(&airfield.inav.aircraft.identity.boxes, MSP_BOX_GCS_NAV);

	if (reply->function == MSP2_INAV_STATUS)
		payload[MASK_OFFSET + bit / 8] &= ~(1 << bit % 8);
}

START_TEST(gcs_nav_going_off_ends_it_and_says_so)
{
	hover();
	set_off();
	airfield.on_reply = hide_gcs_nav;
	airfield_expect(OUTCOME_PILOT, "switched GCS NAV off");
	ck_assert_str_eq(airfield.status.refusals[COMMAND_GOTO],
			 "the pilot must switch on GCS NAV");
	ck_assert(!ask(COMMAND_HOLD));
	airfield_stop();
}
END_TEST

static const struct {
	const char *line;
	enum task_outcome outcome;
	const char *words;
} interruptions[] = {
	{ "mode angle", OUTCOME_PILOT, "from NAV POSHOLD to ANGLE" },
	{ "ch 1 1800", OUTCOME_PILOT, "with the sticks" },
	{ "radio off", OUTCOME_FAILSAFE, "rc_link_lost" },
	{ "gps off", OUTCOME_FAILED, "position is not known" },
	{ "disarm", OUTCOME_FAILED, "disarmed" },
};

START_TEST(an_interrupted_goto_says_why_and_writes_no_more)
{
	hover();
	set_off();
	airfield_pilot(interruptions[_i].line);
	airfield_expect(interruptions[_i].outcome, interruptions[_i].words);
	airfield.writes = 0;
	airfield_pilot("link on");
	airfield_pilot("mode hold");
	airfield_run(20);
	ck_assert_int_eq(airfield.writes, 0);
	airfield_stop();
}
END_TEST

START_TEST(a_moving_target_does_not_fight_the_sticks)
{
	struct command orbit = airfield_order(COMMAND_ORBIT, 20, 0, 20);

	hover();
	ck_assert(airfield_command(&orbit));
	airfield_run(20);
	airfield_pilot("ch 2 1700");
	AIRFIELD_UNTIL(airfield.status.task.phase == PHASE_ENDED, 2);
	airfield_expect(OUTCOME_PILOT, "with the sticks");
	airfield_stop();
}
END_TEST

START_TEST(a_takeover_between_two_commands_counts)
{
	hover();
	set_off();
	airfield_expect(OUTCOME_DONE, "reached");
	airfield_pilot("mode angle");
	airfield_run(2);
	ck_assert_int_eq(airfield.status.takeovers, 1);
	airfield_stop();
}
END_TEST

/* As if the write, which iNAV acknowledges all the same, had been dropped. */
static void keep_old_target(struct msp_frame *reply, uint8_t *payload)
{
	enum { LATITUDE_OFFSET = 2 };
	struct writer writer = writer_of(payload + LATITUDE_OFFSET, sizeof(int32_t));

	if (reply->function == MSP_WP && payload[0] == MSP_WP_TARGET)
		write_le(&writer, sizeof(int32_t), 470000000);
}

START_TEST(a_target_that_item_254_does_not_show_is_not_taken)
{
	struct command go = airfield_order(COMMAND_GOTO, 50, 0, 20);

	hover();
	airfield.on_reply = keep_old_target;
	ck_assert(!airfield_command(&go));
	ASSERT_CONTAINS(airfield.message, "did not take its target");
	airfield_stop();
}
END_TEST

static const bool directions[] = { false, true };

START_TEST(an_orbit_keeps_its_radius_speed_and_direction)
{
	struct command orbit = airfield_order(COMMAND_ORBIT, 60, 0, 25);
	double turned = 0;

	hover();
	orbit.radius = 20;
	orbit.speed = 3;
	orbit.clockwise = directions[_i];
	ck_assert(airfield_command(&orbit));
	airfield_run(30);
	ck_assert_int_eq(airfield.status.mode, MODE_ORBIT);
	for (int second = 0; second < 60; second++) {
		double bearing = geo_bearing(orbit.target, airfield_position());

		airfield_run(1);
		turned += remainder(geo_bearing(orbit.target, airfield_position()) - bearing, 360);
		ck_assert_double_eq_tol(airfield_distance(orbit.target), 20, 1);
	}
	ck_assert_double_eq_tol(geo_radians(turned) * 20 / 60, orbit.clockwise ? 3 : -3, 0.2);
	airfield_stop();
}
END_TEST

START_TEST(a_patrol_by_targets_pauses_and_is_done_when_the_pilot_has_landed)
{
	struct command patrol = airfield_patrol(3, 2);

	hover();
	patrol.dwell = 2;
	ck_assert(airfield_command(&patrol));
	AIRFIELD_UNTIL(airfield.status.task.item == 4, 300);
	airfield_run(5);
	ck_assert(ask(COMMAND_HOLD));
	ck_assert_int_eq(airfield.status.task.phase, PHASE_PAUSED);
	ck_assert_double_lt(sim_truth(airfield.sim).speed, 1);
	expect_to_stay();
	ck_assert(ask(COMMAND_RESUME));
	AIRFIELD_UNTIL(airfield.status.task.item == 5, 60);
	ck_assert_double_lt(airfield_distance(patrol.route.items[1].point), 2);
	AIRFIELD_UNTIL(strstr(airfield.status.task.text, "pilot to land"), 300);
	airfield_run(60);
	ck_assert_int_eq(airfield.status.task.phase, PHASE_RUNNING);
	airfield_pilot("land");
	airfield_expect(OUTCOME_DONE, "passed every point, landed and disarmed");
	ck_assert_int_eq(airfield.status.takeovers, 0);
	airfield_stop();
}
END_TEST

static const struct {
	enum command_kind kind;
	const char *words;
} impossible[] = {
	{ COMMAND_KILL, "no command to stop its motors: use the radio; told it to hold" },
	{ COMMAND_LAND, "takes --authority modes: use the radio; told it to hold" },
};

START_TEST(what_cannot_be_done_is_refused_aloud_and_it_holds)
{
	hover();

	struct command go = set_off();

	ck_assert(*airfield.status.refusals[impossible[_i].kind]);
	ck_assert(!ask(impossible[_i].kind));
	ASSERT_CONTAINS(airfield.message, impossible[_i].words);
	ck_assert_int_eq(airfield.status.task.outcome, OUTCOME_CANCELLED);
	expect_to_stay();
	ck_assert_double_gt(airfield_distance(go.target), 200);
	airfield_stop();
}
END_TEST

static struct fence square(double half_side)
{
	struct fence fence = { .set = true, .ceiling = 50, .inclusion.count = 4 };

	for (int i = 0; i < 4; i++)
		fence.inclusion.corners[i] =
			geo_point_towards(home, 45 + 90 * i, half_side * M_SQRT2);
	return fence;
}

START_TEST(the_fence_is_checked_for_each_target_and_when_it_changes)
{
	struct fence fence = square(500);
	struct command high = airfield_order(COMMAND_GOTO, 10, 0, 60);

	hover();
	link_set_fence(&airfield.link, &fence, airfield.now_ms);
	ck_assert(!airfield_command(&high));
	ASSERT_CONTAINS(airfield.message, "the target");
	set_off();
	fence = square(100);
	link_set_fence(&airfield.link, &fence, airfield.now_ms);
	airfield_expect(OUTCOME_FAILED, "outside the geofence");
	expect_to_stay();
	ck_assert_double_lt(airfield_distance(home), 100);
	ck_assert_double_lt(sim_truth(airfield.sim).height, 30);
	airfield_stop();
}
END_TEST

START_TEST(without_the_arbiter_a_job_comes_home)
{
	hover();
	set_off();
	link_set_arbiter(&airfield.link, false, airfield.now_ms);
	airfield_run(4);
	link_set_arbiter(&airfield.link, true, airfield.now_ms);
	airfield_run(4);
	ck_assert_int_eq(airfield.status.task.kind, COMMAND_GOTO);
	link_set_arbiter(&airfield.link, false, airfield.now_ms);
	airfield_run(6);
	ck_assert_int_eq(airfield.status.mode, MODE_RETURN);
	airfield_expect(OUTCOME_DONE, "holding above home");
	ck_assert_double_lt(airfield_distance(home), 2);
	airfield_stop();
}
END_TEST

TEST_MAIN(60, ONCE(a_goto_ends_within_a_metre_and_keeps_its_speed), ONCE(a_missing_mode_is_named),
	  ONCE(gcs_nav_going_off_ends_it_and_says_so),
	  EACH(an_interrupted_goto_says_why_and_writes_no_more, interruptions),
	  ONCE(a_moving_target_does_not_fight_the_sticks),
	  ONCE(a_takeover_between_two_commands_counts),
	  ONCE(a_target_that_item_254_does_not_show_is_not_taken),
	  EACH(an_orbit_keeps_its_radius_speed_and_direction, directions),
	  ONCE(a_patrol_by_targets_pauses_and_is_done_when_the_pilot_has_landed),
	  EACH(what_cannot_be_done_is_refused_aloud_and_it_holds, impossible),
	  ONCE(the_fence_is_checked_for_each_target_and_when_it_changes),
	  ONCE(without_the_arbiter_a_job_comes_home))
