/* Commands by targets, on the pilot's own NAV POSHOLD and GCS NAV. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

static const struct geo_point home = { 47, 8 };

static void start(enum sim_airframe airframe)
{
	struct sim_config config = sim_config_of(airframe);

	inav_rig_start_at(&config, AUTHORITY_GUIDED);
}

static void hover(void)
{
	start(SIM_COPTER);
	inav_rig_hand_over();
}

static bool ask(enum command_kind kind)
{
	struct command command = inav_rig_order(kind, 0, 0, NAN);

	return inav_rig_command(&command);
}

static struct command set_off(void)
{
	struct command go = inav_rig_order(COMMAND_GOTO, 300, 0, 20);

	TEXT_SET(go.job, "job");
	ck_assert_msg(inav_rig_command(&go), "%s", inav_rig.message);
	inav_rig_run(5);
	return go;
}

static void expect_to_stay(void)
{
	inav_rig_run(10);

	struct geo_point place = inav_rig_position();

	inav_rig_run(20);
	ck_assert_double_lt(inav_rig_distance(place), 0.5);
}

START_TEST(a_goto_ends_within_a_metre_and_keeps_its_speed)
{
	hover();

	struct command go = inav_rig_order(COMMAND_GOTO, 90, -40, 35);

	go.speed = 3;
	ck_assert(inav_rig_command(&go));
	inav_rig_run(10);

	struct geo_point before = inav_rig_position();

	inav_rig_run(10);
	ck_assert_double_eq_tol(inav_rig_distance(before), 30, 3);
	inav_rig_expect(OUTCOME_DONE, "reached its target");
	inav_rig_run(3);
	ck_assert_double_lt(inav_rig_distance(go.target), 0.5);
	ck_assert_double_eq_tol(sim_truth(inav_rig.sim).height, 35, 0.5);
	inav_rig_stop();
}
END_TEST

START_TEST(a_missing_mode_is_named)
{
	struct command go = inav_rig_order(COMMAND_GOTO, 50, 0, 20);

	start(SIM_COPTER);
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 20");
	ck_assert(!inav_rig_command(&go));
	ASSERT_CONTAINS(inav_rig.message, "NAV POSHOLD and GCS NAV");
	ASSERT_CONTAINS(inav_rig.status.refusals[COMMAND_ORBIT], "NAV POSHOLD and GCS NAV");
	ck_assert_int_eq(inav_rig.writes, 0);
	inav_rig_stop();
}
END_TEST

static void hide_gcs_nav(struct msp_frame *reply, uint8_t *payload)
{
	enum { MASK_OFFSET = 13 };
	int bit = msp_box_index(&inav_rig.inav.aircraft.identity.boxes, MSP_BOX_GCS_NAV);

	if (reply->function == MSP2_INAV_STATUS)
		payload[MASK_OFFSET + bit / 8] &= ~(1 << bit % 8);
}

START_TEST(gcs_nav_going_off_ends_it_and_says_so)
{
	hover();
	set_off();
	inav_rig.on_reply = hide_gcs_nav;
	inav_rig_expect(OUTCOME_PILOT, "switched GCS NAV off");
	ck_assert_str_eq(inav_rig.status.refusals[COMMAND_GOTO],
			 "the pilot must switch on GCS NAV");
	ck_assert(!ask(COMMAND_HOLD));
	inav_rig_stop();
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
	inav_rig_pilot(interruptions[_i].line);
	inav_rig_expect(interruptions[_i].outcome, interruptions[_i].words);
	inav_rig.writes = 0;
	inav_rig_pilot("link on");
	inav_rig_pilot("mode hold");
	inav_rig_run(20);
	ck_assert_int_eq(inav_rig.writes, 0);
	inav_rig_stop();
}
END_TEST

START_TEST(a_moving_target_does_not_fight_the_sticks)
{
	struct command orbit = inav_rig_order(COMMAND_ORBIT, 20, 0, 20);

	hover();
	ck_assert(inav_rig_command(&orbit));
	inav_rig_run(20);
	inav_rig_pilot("ch 2 1700");
	INAV_RIG_UNTIL(inav_rig.status.task.phase == PHASE_ENDED, 2);
	inav_rig_expect(OUTCOME_PILOT, "with the sticks");
	inav_rig_stop();
}
END_TEST

START_TEST(a_takeover_between_two_commands_counts)
{
	hover();
	set_off();
	inav_rig_expect(OUTCOME_DONE, "reached");
	inav_rig_pilot("mode angle");
	inav_rig_run(2);
	ck_assert_int_eq(inav_rig.status.takeovers, 1);
	inav_rig_stop();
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
	struct command go = inav_rig_order(COMMAND_GOTO, 50, 0, 20);

	hover();
	inav_rig.on_reply = keep_old_target;
	ck_assert(!inav_rig_command(&go));
	ASSERT_CONTAINS(inav_rig.message, "did not take its target");
	inav_rig_stop();
}
END_TEST

static const bool directions[] = { false, true };

START_TEST(an_orbit_keeps_its_radius_speed_and_direction)
{
	struct command orbit = inav_rig_order(COMMAND_ORBIT, 60, 0, 25);
	double turned = 0;

	hover();
	orbit.radius = 20;
	orbit.speed = 3;
	orbit.clockwise = directions[_i];
	ck_assert(inav_rig_command(&orbit));
	inav_rig_run(30);
	ck_assert_int_eq(inav_rig.status.mode, MODE_ORBIT);
	for (int second = 0; second < 60; second++) {
		double bearing = geo_bearing(orbit.target, inav_rig_position());

		inav_rig_run(1);
		turned += remainder(geo_bearing(orbit.target, inav_rig_position()) - bearing, 360);
		ck_assert_double_eq_tol(inav_rig_distance(orbit.target), 20, 1);
	}
	ck_assert_double_eq_tol(geo_radians(turned) * 20 / 60, orbit.clockwise ? 3 : -3, 0.2);
	inav_rig_stop();
}
END_TEST

START_TEST(a_patrol_by_targets_pauses_and_is_done_when_the_pilot_has_landed)
{
	struct command patrol = inav_rig_patrol(3, 2);

	hover();
	patrol.dwell = 2;
	ck_assert(inav_rig_command(&patrol));
	INAV_RIG_UNTIL(inav_rig.status.task.item == 4, 300);
	inav_rig_run(5);
	ck_assert(ask(COMMAND_HOLD));
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_PAUSED);
	ck_assert_double_lt(sim_truth(inav_rig.sim).speed, 1);
	expect_to_stay();
	ck_assert(ask(COMMAND_RESUME));
	INAV_RIG_UNTIL(inav_rig.status.task.item == 5, 60);
	ck_assert_double_lt(inav_rig_distance(patrol.route.items[1].point), 2);
	INAV_RIG_UNTIL(strstr(inav_rig.status.task.text, "pilot to land"), 300);
	inav_rig_run(60);
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_RUNNING);
	inav_rig_pilot("land");
	inav_rig_expect(OUTCOME_DONE, "passed every point, landed and disarmed");
	ck_assert_int_eq(inav_rig.status.takeovers, 0);
	inav_rig_stop();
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

	ck_assert(*inav_rig.status.refusals[impossible[_i].kind]);
	ck_assert(!ask(impossible[_i].kind));
	ASSERT_CONTAINS(inav_rig.message, impossible[_i].words);
	ck_assert_int_eq(inav_rig.status.task.outcome, OUTCOME_CANCELLED);
	expect_to_stay();
	ck_assert_double_gt(inav_rig_distance(go.target), 200);
	inav_rig_stop();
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
	struct command high = inav_rig_order(COMMAND_GOTO, 10, 0, 60);

	hover();
	link_set_fence(&inav_rig.link, &fence, inav_rig.now_ms);
	ck_assert(!inav_rig_command(&high));
	ASSERT_CONTAINS(inav_rig.message, "the target");
	set_off();
	fence = square(100);
	link_set_fence(&inav_rig.link, &fence, inav_rig.now_ms);
	inav_rig_expect(OUTCOME_FAILED, "outside the geofence");
	expect_to_stay();
	ck_assert_double_lt(inav_rig_distance(home), 100);
	ck_assert_double_lt(sim_truth(inav_rig.sim).height, 30);
	inav_rig_stop();
}
END_TEST

START_TEST(without_the_arbiter_a_job_comes_home)
{
	hover();
	set_off();
	link_set_arbiter(&inav_rig.link, false, inav_rig.now_ms);
	inav_rig_run(4);
	link_set_arbiter(&inav_rig.link, true, inav_rig.now_ms);
	inav_rig_run(4);
	ck_assert_int_eq(inav_rig.status.task.kind, COMMAND_GOTO);
	link_set_arbiter(&inav_rig.link, false, inav_rig.now_ms);
	inav_rig_run(6);
	ck_assert_int_eq(inav_rig.status.mode, MODE_RETURN);
	inav_rig_expect(OUTCOME_DONE, "holding above home");
	ck_assert_double_lt(inav_rig_distance(home), 2);
	inav_rig_stop();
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
