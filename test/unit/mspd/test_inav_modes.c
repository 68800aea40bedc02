/* Selecting modes from the ground: consent, the fallback, waiting, and what ends it all. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

enum { GROUND_CHANNEL = 7, PILOTS_US = 1000 };

static const struct geo_point home = { 47, 8 };

static void start(enum sim_airframe airframe)
{
	struct sim_config config = sim_config_of(airframe);

	config.radio = SIM_RADIO_50HZ;
	inav_rig_start_at(&config, AUTHORITY_MODES);
}

static void hover(void)
{
	start(SIM_COPTER);
	inav_rig_hand_over();
}

static bool ask(enum command_kind kind)
{
	struct command command = inav_rig_order(kind, 0, 0, 15);

	TEXT_SET(command.job, "job");
	return inav_rig_command(&command);
}

static struct sim_truth truth(void)
{
	return sim_truth(inav_rig.sim);
}

static struct command patrol_under_way(void)
{
	struct command patrol = inav_rig_patrol(3, 1);

	TEXT_SET(patrol.job, "job");
	ck_assert_msg(inav_rig_command(&patrol), "%s", inav_rig.message);
	INAV_RIG_UNTIL(inav_rig.status.task.item == 1, 60);
	inav_rig_run(3);
	return patrol;
}

static void expect_to_stay(void)
{
	inav_rig_run(10);

	struct geo_point place = inav_rig_position();

	inav_rig_run(30);
	ck_assert_int_eq(truth().nav.mode, MSP_NAV_MODE_HOLD);
	ck_assert_double_lt(inav_rig_distance(place), 0.5);
}

static void expect_wait(const char *line, const char *words)
{
	inav_rig_pilot(line);
	inav_rig_run(4);
	ASSERT_CONTAINS(inav_rig.status.task.text, words);
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_WAITING);
	ck_assert_double_lt(truth().height, 0.1);
}

START_TEST(a_start_needs_consent_after_arming_and_a_safe_fallback)
{
	start(SIM_COPTER);
	ck_assert(ask(COMMAND_TAKEOFF));
	expect_wait("consent on", "to arm");
	expect_wait("arm", "consent off and on");
	expect_wait("consent off", "give consent");
	expect_wait("consent on", "select NAV POSHOLD");
	expect_wait("mode hold", "throttle to the middle");
	inav_rig_pilot("ch 3 1500");
	inav_rig_expect(OUTCOME_DONE, "reached its height");
	inav_rig_pilot("link off");
	expect_to_stay();
	ck_assert_double_eq_tol(truth().height, 15, 1);
	inav_rig_stop();
}
END_TEST

START_TEST(consent_withdrawn_before_the_start_ends_it)
{
	start(SIM_COPTER);
	ck_assert(ask(COMMAND_TAKEOFF));
	expect_wait("arm", "give consent");
	expect_wait("consent on", "select NAV POSHOLD");
	inav_rig_pilot("consent off");
	inav_rig_expect(OUTCOME_PILOT, "withdrew consent");
	inav_rig_stop();
}
END_TEST

START_TEST(a_plane_without_room_is_refused_before_anyone_arms)
{
	struct fence fence = { .set = true, .ceiling = 50, .inclusion.count = 4 };

	for (int i = 0; i < 4; i++)
		fence.inclusion.corners[i] = geo_point_towards(home, 45 + 90 * i, 300);
	start(SIM_PLANE);
	link_set_fence(&inav_rig.link, &fence, inav_rig.now_ms);
	ck_assert(!ask(COMMAND_TAKEOFF));
	ASSERT_CONTAINS(inav_rig.message, "no room to climb straight ahead");
	ck_assert_int_eq(inav_rig.frames, 0);

	inav_rig_pilot("arm");
	inav_rig_pilot("mode hold");
	inav_rig_run(5);
	ck_assert_double_gt(truth().speed, 5);
	ck_assert(!ask(COMMAND_HOLD));
	ASSERT_CONTAINS(inav_rig.message, "on the ground: use the radio");
	inav_rig_stop();
}
END_TEST

static const enum command_kind stops[] = { COMMAND_HOLD, COMMAND_LAND, COMMAND_RETURN_HOME,
					   COMMAND_KILL, COMMAND_ARM /* stands for none */ };

START_TEST(a_start_that_was_cancelled_or_has_lapsed_never_happens)
{
	start(SIM_COPTER);
	ck_assert(ask(COMMAND_TAKEOFF));
	if (command_is_safety(stops[_i]))
		ask(stops[_i]);
	else
		inav_rig_expect(OUTCOME_FAILED, "within 120 s");
	inav_rig_pilot("arm");
	inav_rig_run(1);
	inav_rig.frames = 0;
	inav_rig_pilot("consent on");
	inav_rig_pilot("mode hold");
	inav_rig_pilot("wait 1");
	inav_rig_pilot("ch 3 1500");
	inav_rig_run(20);
	ck_assert_double_lt(truth().height, 0.1);
	ck_assert_int_eq(inav_rig.frames, 0);
	inav_rig_stop();
}
END_TEST

static const struct {
	const char *line, *words;
	enum command_kind kind;
} obstacles[] = {
	{ "consent off", "consent switch", COMMAND_LAND },
	{ "mode angle", "must rest on NAV POSHOLD", COMMAND_RETURN_HOME },
	{ "mode rth", "must rest on NAV POSHOLD", COMMAND_GOTO },
	{ "ch 3 1000", "throttle is at idle", COMMAND_GOTO },
	{ "gps off", "no 3D GPS fix", COMMAND_RETURN_HOME },
};

START_TEST(it_takes_command_only_with_consent_and_a_safe_fallback)
{
	hover();
	inav_rig_pilot(obstacles[_i].line);
	inav_rig_run(1.5);
	ck_assert(!ask(obstacles[_i].kind));
	ASSERT_CONTAINS(inav_rig.message, obstacles[_i].words);
	ck_assert_int_eq(inav_rig.frames, 0);
	inav_rig_stop();
}
END_TEST

static const struct {
	const char *line, *undo;
	enum task_outcome outcome;
	const char *words;
} interruptions[] = {
	{ "consent off", "consent on", OUTCOME_PILOT, "withdrew consent" },
	{ "mode angle", "mode hold", OUTCOME_PILOT, "left NAV POSHOLD" },
	{ "mode rth", "mode hold", OUTCOME_PILOT, "left NAV POSHOLD" },
	{ "radio off", "radio on", OUTCOME_FAILSAFE, "rc_link_lost" },
};

START_TEST(what_was_asked_is_forgotten)
{
	hover();
	patrol_under_way();
	inav_rig_pilot(interruptions[_i].line);

	int64_t since_ms = inav_rig.now_ms;

	inav_rig_expect(interruptions[_i].outcome, interruptions[_i].words);
	ck_assert_int_lt(inav_rig.now_ms - since_ms, _i < 3 ? 1000 : 4000);
	inav_rig_run(0.1);
	inav_rig_pilot(interruptions[_i].undo);
	inav_rig_run(1);

	/* A stick ends the failsafe. */
	inav_rig_pilot("ch 1 1600");
	inav_rig_pilot("wait 0.2");
	inav_rig_pilot("ch 1 1500");
	expect_to_stay();
	ck_assert_int_eq(inav_rig.frame.us[GROUND_CHANNEL], PILOTS_US);
	inav_rig_stop();
}
END_TEST

START_TEST(withdrawn_consent_stops_a_goto_and_rules_out_the_next)
{
	struct command go = inav_rig_order(COMMAND_GOTO, 300, 0, 20);

	hover();
	ck_assert(inav_rig_command(&go));
	inav_rig_run(5);
	inav_rig_pilot("consent off");
	inav_rig_expect(OUTCOME_PILOT, "withdrew consent");
	expect_to_stay();
	ck_assert_double_gt(inav_rig_distance(go.target), 200);
	ck_assert(!inav_rig_command(&go));
	ASSERT_CONTAINS(inav_rig.message, "consent");
	inav_rig_stop();
}
END_TEST

static bool lose_frames(const struct msp_frame *request)
{
	return request->function != MSP_SET_RAW_RC;
}

static struct geo_point first_point;
static double nearest_to_first = INFINITY;

static void measure_from_first(void)
{
	nearest_to_first = fmin(nearest_to_first, inav_rig_distance(first_point));
}

START_TEST(an_interrupted_override_does_not_start_the_mission_again)
{
	hover();

	struct command patrol = patrol_under_way();

	first_point = patrol.route.items[0].point;
	inav_rig.on_tick = measure_from_first;

	double before = inav_rig_distance(first_point);

	inav_rig.on_request = lose_frames;
	inav_rig_run(1.3);
	inav_rig.on_request = NULL;
	INAV_RIG_UNTIL(inav_rig.status.task.item == 2, 60);
	ck_assert_double_lt(inav_rig_distance(patrol.route.items[1].point), 6);
	ck_assert_double_gt(nearest_to_first, before - 1);
	inav_rig_expect(OUTCOME_DONE, "passed every point");
	inav_rig_stop();
}
END_TEST

START_TEST(a_restarted_link_is_neutral_and_adopts_nothing)
{
	hover();

	struct command patrol = patrol_under_way();

	inav_rig_restart_link();
	inav_rig.frames = 0;
	patrol.kind = COMMAND_ADOPT;
	patrol.item = 1;
	ck_assert(!inav_rig_command(&patrol));
	ASSERT_CONTAINS(inav_rig.message, "fell back");
	expect_to_stay();
	ck_assert_int_eq(inav_rig.frames, 0);
	inav_rig_stop();
}
END_TEST

START_TEST(a_resume_uploads_only_what_remains)
{
	hover();

	struct command patrol = patrol_under_way();

	ck_assert(ask(COMMAND_HOLD));
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_PAUSED);
	expect_to_stay();
	inav_rig.writes = 0;
	ck_assert(ask(COMMAND_RESUME));
	ck_assert_int_eq(inav_rig.writes, 3);
	INAV_RIG_UNTIL(inav_rig.status.task.item == 2, 60);
	ck_assert_double_lt(inav_rig_distance(patrol.route.items[1].point), 6);
	inav_rig_expect(OUTCOME_DONE, "passed every point");
	inav_rig_stop();
}
END_TEST

START_TEST(a_patrol_longer_than_a_mission_is_flown_in_stretches)
{
	struct command patrol = inav_rig_patrol(50, 3);

	hover();
	ck_assert(inav_rig_command(&patrol));
	inav_rig_expect(OUTCOME_DONE, "passed every point");
	for (int item = 0; item <= 150; item++)
		ck_assert_msg(inav_rig.items_seen[item], "item %d", item);
	inav_rig_stop();
}
END_TEST

START_TEST(no_stretch_can_be_completed_without_moving)
{
	struct command patrol = inav_rig_patrol(3, 50);
	struct error error;

	patrol.route.items[1].point = patrol.route.items[2].point = patrol.route.items[0].point;
	hover();
	ck_assert(inav_rig_command(&patrol));
	ck_assert_int_gt(inav_rig.inav.mode_task.runner.mission.count, 100);
	ck_assert(msp_mission_has_firm_end(&inav_rig.inav.mode_task.runner.mission, 1, &error));
	inav_rig_expect(OUTCOME_DONE, "passed every point");
	inav_rig_stop();
}
END_TEST

static const char *const after_gps_loss[] = { "wait 0", "gps on", "consent off", "mode angle" };

START_TEST(an_emergency_landing_goes_on_until_the_fix_or_the_pilot_is_back)
{
	hover();
	patrol_under_way();
	inav_rig_pilot("gps off");
	inav_rig_expect(OUTCOME_FAILSAFE, "emergency_landing");
	inav_rig_run(3);
	ck_assert_int_eq(truth().nav.mode, MSP_NAV_MODE_EMERGENCY);
	ck_assert(!ask(COMMAND_HOLD));
	inav_rig_run(1);
	ck_assert_int_eq(truth().nav.mode, MSP_NAV_MODE_EMERGENCY);
	inav_rig_pilot(after_gps_loss[_i]);
	inav_rig_run(2.5);
	if (_i < 2) {
		ck_assert_int_eq(truth().nav.mode, _i ? MSP_NAV_MODE_RTH : MSP_NAV_MODE_EMERGENCY);
		INAV_RIG_UNTIL(truth().height < 0.1, 200);
	} else {
		ck_assert_int_eq(truth().nav.mode, MSP_NAV_MODE_NONE);
		ck_assert_int_eq(inav_rig.frame.us[GROUND_CHANNEL], PILOTS_US);
	}
	inav_rig_stop();
}
END_TEST

static const bool fix_returns[] = { false, true };

/* As iNAV does for some seconds, the simulator flies on: only its reports lose the fix. */
static void hide_fix(struct msp_frame *reply, uint8_t *payload)
{
	if (reply->function == MSP_RAW_GPS)
		payload[0] = MSP_FIX_NONE;
}

START_TEST(a_command_refused_for_want_of_a_fix_does_not_drop_it_out_of_navigation)
{
	hover();
	patrol_under_way();
	inav_rig.on_reply = hide_fix;
	inav_rig_run(1);
	ck_assert(!ask(COMMAND_RETURN_HOME));
	inav_rig_run(3);
	ck_assert_int_eq(truth().nav.mode, MSP_NAV_MODE_MISSION);
	inav_rig.on_reply = NULL;
	if (fix_returns[_i]) {
		expect_to_stay();
	} else {
		inav_rig_pilot("gps off");
		INAV_RIG_UNTIL(truth().nav.mode == MSP_NAV_MODE_EMERGENCY, 10);
		inav_rig_run(3);
		inav_rig_pilot("gps on");
		inav_rig_run(3);
		ck_assert_int_eq(truth().nav.mode, MSP_NAV_MODE_RTH);
	}
	inav_rig_stop();
}
END_TEST

START_TEST(without_a_fix_it_is_not_said_to_hold)
{
	hover();
	ck_assert(ask(COMMAND_HOLD));
	inav_rig_pilot("gps off");
	inav_rig_run(3);
	ck_assert(!ask(COMMAND_HOLD));
	ASSERT_CONTAINS(inav_rig.message, "no 3D GPS fix");
	inav_rig_stop();
}
END_TEST

START_TEST(one_that_sinks_is_not_said_to_hold)
{
	hover();
	inav_rig_pilot("ch 3 1000");
	inav_rig_run(3);
	ck_assert_double_lt(inav_rig.telemetry.height.climb, -1);
	ck_assert_msg(!ask(COMMAND_HOLD), "%s", inav_rig.message);
	ASSERT_CONTAINS(inav_rig.message, "would sink");
	inav_rig_stop();
}
END_TEST

static bool lose_targets(const struct msp_frame *request)
{
	return request->function != MSP_SET_WP;
}

START_TEST(a_plane_is_said_to_hold_only_at_its_target)
{
	struct command go = inav_rig_order(COMMAND_GOTO, 1500, 0, 30);

	start(SIM_PLANE);
	inav_rig_hand_over();
	ck_assert(inav_rig_command(&go));
	inav_rig.on_request = lose_targets;
	inav_rig_pilot("consent off");
	inav_rig_run(10);
	ck_assert_double_gt(inav_rig_distance(go.target), 1000);
	ck_assert_msg(!ask(COMMAND_HOLD), "%s", inav_rig.message);
	ASSERT_CONTAINS(inav_rig.message, "use the radio");
	INAV_RIG_UNTIL(inav_rig_distance(go.target) < 80, 200);
	ck_assert(ask(COMMAND_HOLD));
	ck_assert_str_eq(inav_rig.message, "already holding");
	inav_rig_stop();
}
END_TEST

START_TEST(an_observer_does_not_say_that_a_plane_on_its_way_holds)
{
	struct command go = inav_rig_order(COMMAND_GOTO, 1500, 0, 30);

	start(SIM_PLANE);
	inav_rig_hand_over();
	ck_assert(inav_rig_command(&go));
	inav_rig.authority = AUTHORITY_OBSERVE;
	inav_rig_restart_link();
	inav_rig_run(5);
	ck_assert_double_gt(inav_rig_distance(go.target), 1000);
	ck_assert_int_eq(inav_rig.status.mode, MODE_HOLD);
	ck_assert_msg(!ask(COMMAND_HOLD), "%s", inav_rig.message);
	inav_rig_stop();
}
END_TEST

START_TEST(a_planes_pilot_is_warned_and_a_plane_on_the_ground_never_holds)
{
	start(SIM_PLANE);
	ck_assert(ask(COMMAND_TAKEOFF));
	expect_wait("arm", "NAV POSHOLD comes last, as it powers the plane up");
	expect_wait("consent on", "select NAV POSHOLD: stand clear, the plane then powers up");
	inav_rig_pilot("consent off");
	inav_rig_pilot("mode hold");
	for (int i = 0; i < 40 && truth().height < 1; i++) {
		ck_assert_msg(!ask(COMMAND_HOLD), "%s", inav_rig.message);
		inav_rig_run(0.1);
	}
	inav_rig_stop();
}
END_TEST

START_TEST(quick_holds_and_resumes_start_no_emergency_landing)
{
	struct command patrol = inav_rig_patrol(3, 9);

	start(SIM_COPTER);
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 20");
	inav_rig_pilot("ch 8 1250");
	inav_rig_pilot("consent on");
	inav_rig_run(3);
	ck_assert(inav_rig_command(&patrol));
	for (int i = 0; i < 100; i++) {
		struct command order = command_of(i % 2 ? COMMAND_HOLD : COMMAND_RETURN_HOME);

		inav_rig_send(&order);
		inav_rig_run(0.3);
		ck_assert_int_ne(truth().nav.mode, MSP_NAV_MODE_EMERGENCY);
	}
	inav_rig_stop();
}
END_TEST

START_TEST(a_landing_far_away_leaves_no_mission_that_blocks_arming)
{
	struct command go = inav_rig_order(COMMAND_GOTO, 300, 0, 20);
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.auto_pilot = true;
	config.radio = SIM_RADIO_19HZ;
	inav_rig_start_at(&config, AUTHORITY_MODES);
	for (int flight = 0; flight < 2; flight++) {
		ck_assert(ask(COMMAND_TAKEOFF));
		INAV_RIG_UNTIL(truth().height > 1, 15);
		inav_rig_expect(OUTCOME_DONE, "reached its height");
		ck_assert(inav_rig_command(&go));
		inav_rig_expect(OUTCOME_DONE, "reached its target");
		ck_assert(ask(COMMAND_LAND));
		INAV_RIG_UNTIL(!truth().armed, 120);
		ck_assert_double_lt(inav_rig_distance(go.target), 3);
		inav_rig_expect(OUTCOME_DONE, "landed and disarmed");

		/* The pilot carries it back. */
		inav_rig_run(10);
		ck_assert_double_lt(inav_rig_distance(home), 1);
		ck_assert_msg(inav_rig.status.can_arm == TRUTH_YES, "armed %d: %s", truth().armed,
			      inav_rig.status.warnings);
	}
	inav_rig_stop();
}
END_TEST

static const bool pauses[] = { false, true };

START_TEST(without_the_arbiter_a_mission_finishes_and_a_paused_one_comes_home)
{
	hover();
	patrol_under_way();
	if (pauses[_i])
		ck_assert(ask(COMMAND_HOLD));
	link_set_arbiter(&inav_rig.link, false, inav_rig.now_ms);
	inav_rig_run(8);
	ck_assert_int_eq(inav_rig.status.task.kind,
			 pauses[_i] ? COMMAND_RETURN_HOME : COMMAND_PATROL);
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	ck_assert_double_lt(inav_rig_distance(home), 3);
	inav_rig_stop();
}
END_TEST

static const struct {
	enum sim_receiver receiver;
	int firmware;
	const char *line, *words;
} setups[] = {
	{ SIM_RECEIVER_MSP, 9, "wait 0", "receiver_type is MSP" },
	{ SIM_RECEIVER_CRSF, 8, "wait 0", "built with MSP RC OVERRIDE" },
	{ SIM_RECEIVER_CRSF, 9, "set msp_override_channels 144", "arm channel" },
	{ SIM_RECEIVER_CRSF, 9, "set msp_override_channels 136", "a stick" },
	{ SIM_RECEIVER_CRSF, 9, "set nav_wp_mission_restart RESUME", "is not START" },
};

START_TEST(an_unfit_aircraft_stops_at_guided_and_gets_no_frame)
{
	struct sim_config config = sim_config_of(SIM_COPTER);
	struct command go = inav_rig_order(COMMAND_GOTO, 30, 0, 20);

	config.receiver = setups[_i].receiver;
	config.firmware = setups[_i].firmware;
	inav_rig_start_at(&config, AUTHORITY_MODES);
	inav_rig_pilot(setups[_i].line);
	inav_rig_hand_over();
	ck_assert(!ask(COMMAND_LAND));
	ASSERT_CONTAINS(inav_rig.message, "stops at guided");
	ASSERT_CONTAINS(inav_rig.message, setups[_i].words);
	ck_assert(inav_rig_command(&go));
	inav_rig_expect(OUTCOME_DONE, "reached");
	ck_assert_int_eq(inav_rig.frames, 0);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, ONCE(a_start_needs_consent_after_arming_and_a_safe_fallback),
	  ONCE(consent_withdrawn_before_the_start_ends_it),
	  ONCE(a_plane_without_room_is_refused_before_anyone_arms),
	  EACH(a_start_that_was_cancelled_or_has_lapsed_never_happens, stops),
	  EACH(it_takes_command_only_with_consent_and_a_safe_fallback, obstacles),
	  EACH(what_was_asked_is_forgotten, interruptions),
	  ONCE(withdrawn_consent_stops_a_goto_and_rules_out_the_next),
	  ONCE(an_interrupted_override_does_not_start_the_mission_again),
	  ONCE(a_restarted_link_is_neutral_and_adopts_nothing),
	  ONCE(a_resume_uploads_only_what_remains),
	  ONCE(a_patrol_longer_than_a_mission_is_flown_in_stretches),
	  ONCE(no_stretch_can_be_completed_without_moving),
	  EACH(an_emergency_landing_goes_on_until_the_fix_or_the_pilot_is_back, after_gps_loss),
	  EACH(a_command_refused_for_want_of_a_fix_does_not_drop_it_out_of_navigation, fix_returns),
	  ONCE(without_a_fix_it_is_not_said_to_hold), ONCE(one_that_sinks_is_not_said_to_hold),
	  ONCE(a_plane_is_said_to_hold_only_at_its_target),
	  ONCE(an_observer_does_not_say_that_a_plane_on_its_way_holds),
	  ONCE(a_planes_pilot_is_warned_and_a_plane_on_the_ground_never_holds),
	  ONCE(quick_holds_and_resumes_start_no_emergency_landing),
	  ONCE(a_landing_far_away_leaves_no_mission_that_blocks_arming),
	  EACH(without_the_arbiter_a_mission_finishes_and_a_paused_one_comes_home, pauses),
	  EACH(an_unfit_aircraft_stops_at_guided_and_gets_no_frame, setups))
