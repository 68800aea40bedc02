/* Near the ground: what is said of an aircraft there, and that none is launched unasked. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

#define CANNOT_TELL "cannot tell whether it flies or stands"

static double drift_m, highest_m;

static struct sim_truth truth(void)
{
	return sim_truth(inav_rig.sim);
}

static void add_drift(struct msp_frame *reply, uint8_t *payload)
{
	struct writer writer = writer_of(payload, reply->length);
	struct msp_altitude altitude;

	if (reply->function != MSP_ALTITUDE || !msp_altitude_decode(reply, &altitude))
		return;
	altitude.height_cm += (int32_t)lround(drift_m * 100);
	msp_altitude_encode(&altitude, &writer);
}

static void note_height(void)
{
	highest_m = fmax(highest_m, truth().height);
}

static void start(enum sim_airframe airframe, bool auto_pilot)
{
	struct sim_config config = sim_config_of(airframe);

	config.radio = SIM_RADIO_50HZ;
	config.auto_pilot = auto_pilot;
	inav_rig_start_at(&config, AUTHORITY_MODES);
	drift_m = 0;
	inav_rig.on_reply = add_drift;
	inav_rig.on_tick = note_height;
}

static bool ask(enum command_kind kind, double north, double height)
{
	struct command command = inav_rig_order(kind, north, 0, height);

	return inav_rig_command(&command);
}

static void fly_to(double north, double height)
{
	ck_assert_msg(ask(COMMAND_GOTO, north, height), "%s", inav_rig.message);
	inav_rig_expect(OUTCOME_DONE, "reached");
}

static void expect_refusal(enum command_kind kind, const char *words)
{
	ck_assert(!ask(kind, 50, 15));
	ASSERT_CONTAINS(inav_rig.message, words);
}

static void restart(void)
{
	inav_rig_restart_link();
	inav_rig_run(8);
	highest_m = 0;
}

static void land_down_to(double north, double height)
{
	start(SIM_COPTER, false);
	inav_rig_hand_over();
	fly_to(north, 6);
	ck_assert(ask(COMMAND_LAND, 0, 0));
	INAV_RIG_UNTIL(truth().height < height, 60);
}

static const struct {
	double north;
	enum command_kind kind;
} ways_down[] = { { 0, COMMAND_LAND }, { 0, COMMAND_RETURN_HOME }, { 40, COMMAND_LAND } };

START_TEST(a_landing_cut_short_by_a_restart_can_be_finished)
{
	land_down_to(ways_down[_i].north, 1.8);
	restart();
	ck_assert_double_eq_tol(truth().height, 1.3, 0.3);
	ck_assert_int_eq(inav_rig.status.landed, TRUTH_UNKNOWN);
	expect_refusal(COMMAND_GOTO, CANNOT_TELL);
	if (ways_down[_i].north > 0)
		expect_refusal(COMMAND_RETURN_HOME, CANNOT_TELL);
	ck_assert_msg(ask(ways_down[_i].kind, 0, 0), "%s", inav_rig.message);
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	ck_assert_double_lt(highest_m, 1.7);
	inav_rig_stop();
}
END_TEST

static const struct {
	double drift_m;
	const char *throttle, *words;
	bool restarts;
} stands[] = {
	{ 0, "ch 3 1500", CANNOT_TELL, false },	    { 0, "ch 3 1500", CANNOT_TELL, true },
	{ 1.7, "ch 3 1500", CANNOT_TELL, false },   { 1.7, "ch 3 1500", CANNOT_TELL, true },
	{ 0, "ch 3 1000", "on the ground", false }, { 8, "ch 3 1000", "on the ground", false },
	{ 8, "ch 3 1000", "on the ground", true },  { -8, "ch 3 1000", "on the ground", true },
};

START_TEST(one_that_its_pilot_has_set_down_is_not_launched)
{
	start(SIM_COPTER, false);
	inav_rig_pilot("set nav_disarm_on_landing OFF");
	inav_rig_hand_over();
	fly_to(40, 6);
	drift_m = stands[_i].drift_m;
	inav_rig_pilot("ch 3 1200");
	INAV_RIG_UNTIL(truth().height <= 0, 60);
	inav_rig_pilot(stands[_i].throttle);
	inav_rig_run(4);
	highest_m = 0;
	if (stands[_i].restarts)
		restart();
	expect_refusal(COMMAND_RETURN_HOME, stands[_i].words);
	expect_refusal(COMMAND_GOTO, stands[_i].words);
	if (stands[_i].drift_m != 1.7)
		expect_refusal(COMMAND_LAND, stands[_i].words);
	inav_rig_run(10);
	ck_assert(truth().armed);
	ck_assert_double_lt(highest_m, 0.05);
	inav_rig_stop();
}
END_TEST

START_TEST(a_hold_does_not_settle_the_doubt)
{
	land_down_to(40, 1.8);
	restart();
	ck_assert_msg(ask(COMMAND_HOLD, 0, 0), "%s", inav_rig.message);
	inav_rig_run(5);
	expect_refusal(COMMAND_RETURN_HOME, CANNOT_TELL);
	ck_assert_double_lt(highest_m, 1.7);
	inav_rig_stop();
}
END_TEST

START_TEST(after_a_restart_a_takeoff_from_a_low_hover_waits_for_new_consent)
{
	land_down_to(0, 1.8);
	restart();
	ck_assert(ask(COMMAND_TAKEOFF, 0, 15));
	inav_rig_run(10);
	ASSERT_CONTAINS(inav_rig.status.task.text, "consent off and on");
	ck_assert_double_lt(highest_m, 1.7);
	inav_rig_pilot("consent off");
	inav_rig_run(1);
	inav_rig_pilot("consent on");
	inav_rig_expect(OUTCOME_DONE, "reached its height");
	inav_rig_stop();
}
END_TEST

START_TEST(a_patrol_paused_just_above_the_ground_resumes_by_landing)
{
	struct command patrol = inav_rig_patrol(2, 1);

	start(SIM_COPTER, false);
	inav_rig_pilot("set nav_min_rth_distance 0");
	inav_rig_hand_over();
	ck_assert(inav_rig_command(&patrol));
	INAV_RIG_UNTIL(truth().height < 1.5, 300);
	ck_assert(ask(COMMAND_HOLD, 0, 0));
	inav_rig_run(3);
	highest_m = 0;
	ck_assert(ask(COMMAND_RESUME, 0, 0));
	inav_rig_expect(OUTCOME_DONE, "passed every point, landed");
	ck_assert_double_lt(highest_m, 1.7);
	inav_rig_stop();
}
END_TEST

START_TEST(one_that_the_ground_leads_low_is_known_to_fly)
{
	start(SIM_COPTER, true);
	ck_assert(ask(COMMAND_TAKEOFF, 0, ORDER_MIN_HEIGHT_M));
	inav_rig_expect(OUTCOME_DONE, "reached its height");
	fly_to(20, 10);
	fly_to(40, 1.2);
	inav_rig_run(30);
	ck_assert_double_eq_tol(truth().height, 1.2, 0.2);
	ck_assert_int_eq(inav_rig.status.landed, TRUTH_NO);
	ck_assert(ask(COMMAND_RETURN_HOME, 0, 0));
	inav_rig_expect(OUTCOME_DONE, "landed and disarmed");
	inav_rig_stop();
}
END_TEST

static const enum sim_radio_mode radios[] = { SIM_RADIO_NONE, SIM_RADIO_50HZ, SIM_RADIO_19HZ };

START_TEST(a_hold_just_after_takeoff_stays_where_it_is_said_to_hold)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.radio = radios[_i];
	config.auto_pilot = true;
	for (int from_m = 3; from_m <= 9; from_m += 2) {
		inav_rig_start_at(&config, AUTHORITY_MODES);
		ck_assert(ask(COMMAND_TAKEOFF, 0, 40));
		INAV_RIG_UNTIL(truth().height > from_m, 60);
		ck_assert_msg(ask(COMMAND_HOLD, 0, 0), "%s", inav_rig.message);

		double held_m = truth().height;

		inav_rig_run(15);
		ck_assert_double_gt(truth().height, from_m);
		ck_assert_double_eq_tol(truth().height, held_m, 2);
		ck_assert_int_eq(inav_rig.status.landed, TRUTH_NO);
		inav_rig_stop();
	}
}
END_TEST

START_TEST(a_pilots_low_hover_is_not_called_the_ground)
{
	start(SIM_COPTER, false);
	inav_rig_pilot("arm");
	inav_rig_run(3);
	ck_assert_int_eq(inav_rig.status.landed, TRUTH_YES);
	inav_rig_pilot("takeoff 0.6");
	inav_rig_run(3);
	ck_assert_double_eq_tol(truth().height, 1, 0.45);
	ck_assert_int_eq(inav_rig.status.landed, TRUTH_UNKNOWN);
	inav_rig_stop();
}
END_TEST

static const enum sim_airframe airframes[] = { SIM_COPTER, SIM_PLANE };

START_TEST(one_that_flies_below_its_home_is_known_to_after_a_restart)
{
	start(airframes[_i], false);
	inav_rig_hand_over();
	drift_m = -50;
	restart();
	ck_assert_int_eq(inav_rig.status.landed, TRUTH_NO);
	ck_assert_msg(ask(COMMAND_RETURN_HOME, 0, 0), "%s", inav_rig.message);
	inav_rig_stop();
}
END_TEST

START_TEST(a_closed_throttle_in_the_air_is_no_landing)
{
	start(SIM_COPTER, false);
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 60");
	inav_rig_pilot("ch 3 2000");
	inav_rig_run(3);
	inav_rig_pilot("ch 3 1000");
	while (truth().height > 10) {
		inav_rig_run(0.05);
		ck_assert_int_ne(inav_rig.status.landed, TRUTH_YES);
	}
	inav_rig_stop();
}
END_TEST

START_TEST(the_simulated_pilot_lands_what_the_ground_has_left_hovering)
{
	start(SIM_COPTER, true);
	ck_assert(ask(COMMAND_TAKEOFF, 0, 5));
	inav_rig_expect(OUTCOME_DONE, "reached its height");
	ck_assert(ask(COMMAND_LAND, 0, 0));
	INAV_RIG_UNTIL(truth().height < 1.8, 60);
	restart();
	ck_assert(truth().armed && truth().height > 0.5);
	INAV_RIG_UNTIL(!truth().armed, 30);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, EACH(a_landing_cut_short_by_a_restart_can_be_finished, ways_down),
	  EACH(one_that_its_pilot_has_set_down_is_not_launched, stands),
	  ONCE(a_hold_does_not_settle_the_doubt),
	  ONCE(after_a_restart_a_takeoff_from_a_low_hover_waits_for_new_consent),
	  ONCE(a_patrol_paused_just_above_the_ground_resumes_by_landing),
	  ONCE(one_that_the_ground_leads_low_is_known_to_fly),
	  EACH(a_hold_just_after_takeoff_stays_where_it_is_said_to_hold, radios),
	  ONCE(a_pilots_low_hover_is_not_called_the_ground),
	  EACH(one_that_flies_below_its_home_is_known_to_after_a_restart, airframes),
	  ONCE(a_closed_throttle_in_the_air_is_no_landing),
	  ONCE(the_simulated_pilot_lands_what_the_ground_has_left_hovering))
