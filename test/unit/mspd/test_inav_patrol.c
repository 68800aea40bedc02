#include "test/unit/mspd/inav_rig.h"

static struct command patrol;

static void prepare(struct sim_config config, int points, int loops)
{
	inav_rig_start(&config);
	patrol = inav_rig_patrol(points, loops);
	ck_assert_msg(inav_rig_command(&patrol), "%s", inav_rig.message);
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_WAITING);
}

static void take_off(void)
{
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	inav_rig_pilot("ch 8 1500");
}

/* Of a copter's three points; 3 is the way home. */
static void fly_to(int item)
{
	prepare(sim_config_of(SIM_COPTER), 3, 1);
	take_off();
	INAV_RIG_UNTIL(inav_rig.items_seen[item], 300);
}

static void finish(enum task_outcome outcome, const char *words)
{
	inav_rig_expect(outcome, words);
	inav_rig_stop();
}

/* The same number of items, with one point moved. */
static void tamper(void)
{
	struct msp_mission other = inav_rig.inav.patrol.mission;

	other.items[2].lat_e7 += 1000;
	inav_rig_write_behind(&other);
}

static const struct {
	enum sim_airframe airframe;
	enum sim_radio_mode radio;
	int firmware, points, loops;
	double loss_percent;
} flights[] = {
	{ SIM_COPTER, SIM_RADIO_NONE, 9, 3, 2, 0 },
	{ SIM_PLANE, SIM_RADIO_50HZ, 9, 4, 1, 0 },
	{ SIM_COPTER, SIM_RADIO_19HZ, 8, 1, 1, 10 },
	{ SIM_PLANE, SIM_RADIO_FLRC, 7, 3, 1, 20 },
};

START_TEST(a_patrol_is_tracked_point_by_point)
{
	struct sim_config config = sim_config_of(flights[_i].airframe);

	config.radio = flights[_i].radio;
	config.firmware = flights[_i].firmware;
	config.loss_percent = flights[_i].loss_percent;
	prepare(config, flights[_i].points, flights[_i].loops);
	take_off();
	inav_rig_expect(OUTCOME_DONE, "landed");
	ck_assert(!sim_truth(inav_rig.sim).armed && sim_truth(inav_rig.sim).height < 0.1);
	ck_assert_int_eq(inav_rig.status.landed, TRUTH_YES);
	ck_assert_int_eq(inav_rig.status.task.items, flights[_i].points * flights[_i].loops + 1);
	for (int item = 1; item < inav_rig.status.task.items; item++)
		ck_assert_msg(inav_rig.items_seen[item], "item %d was skipped", item);
	inav_rig_stop();
}
END_TEST

START_TEST(loops_by_jump_are_counted_across_a_silence)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	inav_rig_start(&config);
	patrol = inav_rig_patrol(2, 60);
	patrol.route.items[1].point = geo_point_towards(patrol.route.items[0].point, 0, 20);
	ck_assert(inav_rig_command(&patrol));
	take_off();

	int passed = 0;

	for (int number = 1; passed < 119; inav_rig_tick()) {
		int now_at = sim_truth(inav_rig.sim).nav.number;

		passed += now_at != number && now_at <= 2;
		number = now_at;
		inav_rig.cut = passed >= 10 && passed < 21;
		if (inav_rig.status.task.item > passed || !sim_truth(inav_rig.sim).armed)
			ck_abort_msg("item %d after %d points", inav_rig.status.task.item, passed);
	}
	inav_rig_expect(OUTCOME_DONE, "");
	for (int item = 22; item <= 120; item++)
		ck_assert_msg(inav_rig.items_seen[item], "item %d was skipped", item);
	inav_rig_stop();
}
END_TEST

static const struct {
	const char *line, *words;
	int item;
	enum task_outcome outcome;
} interruptions[] = {
	{ "ch 8 1000", "ANGLE while flying to point 2 of 3", 1, OUTCOME_PILOT },
	{ "ch 8 1250", "NAV POSHOLD", 1, OUTCOME_PILOT },
	{ "mode rth", "NAV RTH while flying to point 3", 2, OUTCOME_PILOT },
	{ "ch 8 1000", "while returning home", 3, OUTCOME_PILOT },
	{ "radio off", "rc_link_lost", 2, OUTCOME_FAILSAFE },
	{ "radio off", "rc_link_lost", 3, OUTCOME_FAILSAFE },
	{ "gps off", "emergency_landing", 1, OUTCOME_FAILSAFE },
	{ "disarm", "found disarmed", 2, OUTCOME_FAILED },
	{ "disarm", "and fell", 3, OUTCOME_FAILED },
	{ "reboot", "restarted", 1, OUTCOME_FAILED },
	{ "reboot", "restarted", 3, OUTCOME_FAILED },
};

START_TEST(an_interruption_is_told_for_what_it_is)
{
	fly_to(interruptions[_i].item);
	inav_rig_pilot(interruptions[_i].line);
	inav_rig_expect(interruptions[_i].outcome, interruptions[_i].words);
	inav_rig_run(120);
	ck_assert_int_eq(inav_rig.status.takeovers, interruptions[_i].outcome == OUTCOME_PILOT);
	ck_assert_int_eq(inav_rig.status.failsafes, interruptions[_i].outcome == OUTCOME_FAILSAFE);
	finish(interruptions[_i].outcome, "");
}
END_TEST

static int64_t early_until_ms;

static void return_early(struct msp_frame *reply, uint8_t *payload)
{
	if (reply->function == MSP_NAV_STATUS && inav_rig.now_ms < early_until_ms)
		payload[0] = MSP_NAV_MODE_RTH;
}

START_TEST(a_brief_disagreement_decides_nothing)
{
	fly_to(1);
	inav_rig.on_reply = return_early;
	early_until_ms = inav_rig.now_ms + 450;
	finish(OUTCOME_DONE, "");
}
END_TEST

static const struct {
	double height;
	enum task_outcome outcome;
} disarmings[] = { { 8, OUTCOME_FAILED }, { 0.05, OUTCOME_DONE } };

START_TEST(a_pilot_may_disarm_at_the_ground_but_not_above_it)
{
	fly_to(3);
	INAV_RIG_UNTIL(sim_truth(inav_rig.sim).height < disarmings[_i].height, 300);
	inav_rig_pilot("disarm");
	finish(disarmings[_i].outcome, "");
}
END_TEST

static void turn_over(struct msp_frame *reply, uint8_t *payload)
{
	struct writer writer = writer_of(payload, reply->length);

	if (reply->function == MSP_ATTITUDE)
		msp_attitude_encode(&(struct msp_attitude){ .roll_ddeg = 1750 }, &writer);
}

START_TEST(a_crash_that_disarms_it_is_no_landing)
{
	fly_to(3);
	inav_rig.on_reply = turn_over;
	finish(OUTCOME_FAILED, "not upright");
}
END_TEST

static void claim_a_landing(struct msp_frame *reply, uint8_t *payload)
{
	struct writer writer = writer_of(payload, reply->length);
	struct msp_status status;

	if (reply->function != MSP2_INAV_STATUS || !msp_status_decode(reply, &status) ||
	    (status.arming_flags & MSP_ARMED))
		return;
	status.arming_flags |= MSP_BLOCKED_LANDED;
	msp_status_encode(&status, &writer);
}

/* iNAV's detector can take a calm descent for a landing. */
START_TEST(a_landing_that_inav_finds_in_the_air_is_a_fall)
{
	fly_to(3);
	INAV_RIG_UNTIL(inav_rig.status.mode == MODE_LAND && sim_truth(inav_rig.sim).height < 12,
		       300);
	inav_rig.on_reply = claim_a_landing;
	inav_rig_pilot("disarm");
	inav_rig_run(0.7);
	ck_assert(inav_rig.status.armed == TRUTH_NO && sim_truth(inav_rig.sim).height > 5);
	ck_assert_int_ne(inav_rig.status.landed, TRUTH_YES);
	finish(OUTCOME_FAILED, "fell");
}
END_TEST

static void lower_the_ground(struct msp_frame *reply, uint8_t *payload)
{
	struct writer writer = writer_of(payload, reply->length);
	struct msp_altitude altitude;

	claim_a_landing(reply, payload);
	if (reply->function != MSP_ALTITUDE || !msp_altitude_decode(reply, &altitude))
		return;
	altitude.height_cm -= 1500;
	msp_altitude_encode(&altitude, &writer);
}

START_TEST(a_fall_from_the_height_of_home_is_no_landing)
{
	fly_to(3);
	inav_rig.on_reply = lower_the_ground;
	INAV_RIG_UNTIL(inav_rig.status.mode == MODE_LAND && sim_truth(inav_rig.sim).height < 15,
		       300);
	inav_rig_pilot("disarm");
	finish(OUTCOME_FAILED, "fell");
}
END_TEST

static const double gaps_s[] = { 1.5, 1.7, 2.5, 4 };

START_TEST(a_fall_that_began_in_a_silence_is_no_landing)
{
	fly_to(3);
	INAV_RIG_UNTIL(inav_rig.status.mode == MODE_LAND, 300);
	inav_rig.on_reply = claim_a_landing;
	inav_rig.cut = true;
	inav_rig_run(gaps_s[_i]);
	inav_rig_pilot("disarm");
	inav_rig.cut = false;
	INAV_RIG_UNTIL(inav_rig.status.armed == TRUTH_NO, 5);
	ck_assert_double_gt(sim_truth(inav_rig.sim).height, 10);
	finish(OUTCOME_FAILED, "fell");
}
END_TEST

static const struct {
	const char *line, *words;
	int item;
	enum task_outcome outcome;
} silences[] = {
	{ "wait 0", "landed", 3, OUTCOME_DONE },
	{ "disarm", "no landing shown", 3, OUTCOME_FAILED },
	{ "reboot", "restarted", 3, OUTCOME_FAILED },
	{ "wait 0", "last seen flying to point 3", 2, OUTCOME_FAILED },
	{ "mode rth", "last seen flying to point 2", 1, OUTCOME_FAILED },
};

START_TEST(a_silence_over_the_landing_needs_evidence)
{
	fly_to(silences[_i].item);
	inav_rig.cut = true;
	inav_rig_pilot(silences[_i].line);
	inav_rig_run(300);
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_RUNNING);
	inav_rig.cut = false;
	finish(silences[_i].outcome, silences[_i].words);
}
END_TEST

START_TEST(a_silence_over_the_points_loses_nothing)
{
	fly_to(0);
	inav_rig.cut = true;
	INAV_RIG_UNTIL(sim_truth(inav_rig.sim).nav.mode == MSP_NAV_MODE_RTH, 300);
	inav_rig.cut = false;
	finish(OUTCOME_DONE, "");
}
END_TEST

START_TEST(a_mission_changed_while_waiting_is_noticed)
{
	prepare(sim_config_of(SIM_COPTER), 3, 1);
	tamper();
	finish(OUTCOME_FAILED, "changed: point 3");
}
END_TEST

START_TEST(a_mission_changed_just_before_the_switch_is_noticed)
{
	prepare(sim_config_of(SIM_COPTER), 3, 1);
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	tamper();
	inav_rig_pilot("ch 8 1500");
	finish(OUTCOME_FAILED, "changed: point 3");
}
END_TEST

START_TEST(a_mission_changed_in_a_silence_is_noticed)
{
	fly_to(1);
	inav_rig.cut = true;
	inav_rig_pilot("ch 8 1250");
	inav_rig_run(2);
	tamper();
	inav_rig_pilot("ch 8 1500");
	inav_rig_run(2);
	inav_rig.cut = false;
	finish(OUTCOME_FAILED, "changed: point 3");
}
END_TEST

START_TEST(a_surviving_item_index_refuses_the_next_patrol)
{
	fly_to(2);
	inav_rig_pilot("ch 8 1250");
	inav_rig_expect(OUTCOME_PILOT, "");
	ck_assert(!inav_rig_command(&patrol));
	ASSERT_CONTAINS(inav_rig.message, "would begin at point 3");
	inav_rig_stop();
}
END_TEST

START_TEST(an_aircraft_that_restarts_missions_takes_the_next_patrol)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	inav_rig_start(&config);
	inav_rig_pilot("set nav_wp_mission_restart START");
	inav_rig_restart_link();
	inav_rig_run(2);
	patrol = inav_rig_patrol(3, 1);
	ck_assert(inav_rig_command(&patrol));
	take_off();
	INAV_RIG_UNTIL(inav_rig.items_seen[2], 300);
	inav_rig_pilot("ch 8 1250");
	inav_rig_expect(OUTCOME_PILOT, "");

	ck_assert_msg(inav_rig_command(&patrol), "%s", inav_rig.message);
	inav_rig_run(2);
	ck_assert_int_eq(inav_rig.status.task.phase, PHASE_WAITING);
	inav_rig_pilot("ch 8 1500");
	inav_rig_run(2);
	ck_assert(inav_rig.status.task.phase == PHASE_RUNNING && inav_rig.status.task.item == 0);
	finish(OUTCOME_DONE, "");
}
END_TEST

static void claim_restart(struct msp_frame *reply, uint8_t *payload)
{
	if (reply->function == MSP2_COMMON_SETTING && reply->length == 1)
		payload[0] = MSP_RESTART_START;
}

/* As when the setting was changed in flight, which iNAV obeys one mission late. */
START_TEST(a_mission_that_begins_in_the_middle_fails)
{
	fly_to(1);
	inav_rig_pilot("ch 8 1250");
	inav_rig.on_reply = claim_restart;
	inav_rig_restart_link();
	inav_rig_run(2);
	ck_assert_msg(inav_rig_command(&patrol), "%s", inav_rig.message);
	inav_rig_pilot("ch 8 1500");
	finish(OUTCOME_FAILED, "began at point 2");
}
END_TEST

static bool adopt(void)
{
	patrol.kind = COMMAND_ADOPT;
	patrol.item = inav_rig.status.task.item;
	inav_rig_restart_link();
	inav_rig.writes = 0;
	return inav_rig_command(&patrol);
}

static const int adoptions[] = { 1, 3 };

START_TEST(a_restarted_link_adopts_the_patrol)
{
	fly_to(adoptions[_i]);
	ck_assert_msg(adopt(), "%s", inav_rig.message);
	ck_assert_int_eq(inav_rig.status.task.item, adoptions[_i]);
	ck_assert_int_eq(inav_rig.writes, 0);
	finish(OUTCOME_DONE, "");
}
END_TEST

START_TEST(only_that_very_mission_in_flight_is_adopted)
{
	fly_to(1);
	patrol.height++;
	ck_assert(!adopt());
	ASSERT_CONTAINS(inav_rig.message, "no longer holds");
	patrol.height--;
	inav_rig_pilot("mode rth");
	inav_rig_run(1);
	ck_assert(!adopt());
	finish(OUTCOME_FAILED, "no longer flying");
}
END_TEST

TEST_MAIN(120, EACH(a_patrol_is_tracked_point_by_point, flights),
	  EACH(an_interruption_is_told_for_what_it_is, interruptions),
	  ONCE(loops_by_jump_are_counted_across_a_silence),
	  ONCE(a_mission_that_begins_in_the_middle_fails),
	  ONCE(a_brief_disagreement_decides_nothing),
	  EACH(a_pilot_may_disarm_at_the_ground_but_not_above_it, disarmings),
	  ONCE(a_crash_that_disarms_it_is_no_landing),
	  ONCE(a_landing_that_inav_finds_in_the_air_is_a_fall),
	  ONCE(a_fall_from_the_height_of_home_is_no_landing),
	  EACH(a_fall_that_began_in_a_silence_is_no_landing, gaps_s),
	  EACH(a_silence_over_the_landing_needs_evidence, silences),
	  ONCE(a_silence_over_the_points_loses_nothing),
	  ONCE(a_mission_changed_while_waiting_is_noticed),
	  ONCE(a_mission_changed_just_before_the_switch_is_noticed),
	  ONCE(a_mission_changed_in_a_silence_is_noticed),
	  ONCE(a_surviving_item_index_refuses_the_next_patrol),
	  ONCE(an_aircraft_that_restarts_missions_takes_the_next_patrol),
	  EACH(a_restarted_link_adopts_the_patrol, adoptions),
	  ONCE(only_that_very_mission_in_flight_is_adopted))
