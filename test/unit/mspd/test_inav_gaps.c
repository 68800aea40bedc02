/* A gap in contact, or one bad report, changes no result. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

static const struct geo_point home = { 47, 8 };
static const struct task *const task = &inav_rig.status.task;

static void hover(enum sim_airframe airframe, enum authority authority, enum sim_radio_mode radio)
{
	struct sim_config config = sim_config_of(airframe);

	config.radio = radio;
	inav_rig_start_at(&config, authority);
	inav_rig_hand_over();
}

static void give(struct command command)
{
	TEXT_SET(command.job, "job");
	ck_assert_msg(inav_rig_command(&command), "%s", inav_rig.message);
}

/* Leaves that kind of task under way, far from home. */
static void start_task(enum command_kind kind)
{
	double far = inav_rig.status.hovers ? 200 : 1200;

	if (kind == COMMAND_PATROL) {
		give(inav_rig_patrol(3, inav_rig.status.hovers ? 1 : 3));
		INAV_RIG_UNTIL(task->item == 1, 60);
	} else {
		give(inav_rig_order(COMMAND_GOTO, far, 0, 40));
		if (kind != COMMAND_GOTO) {
			inav_rig_expect(OUTCOME_DONE, "reached");
			give(inav_rig_order(kind, far, 0, 40));
		}
	}
	inav_rig_run(3);
}

static void cut_for(double seconds)
{
	inav_rig.cut = true;
	inav_rig_run(seconds);
	inav_rig.cut = false;
}

static void expect_home(void)
{
	INAV_RIG_UNTIL(task->kind == COMMAND_RETURN_HOME, 20);
	inav_rig_expect(OUTCOME_DONE, "");
	ck_assert_double_lt(inav_rig_distance(home), 3);
}

static void expect_to_stay(void)
{
	inav_rig_run(15);

	struct geo_point place = inav_rig_position();

	inav_rig_run(60);
	ck_assert_double_lt(inav_rig_distance(place), 1);
	ck_assert_double_gt(inav_rig_distance(home), 15);
	ck_assert_double_gt(sim_truth(inav_rig.sim).height, 5);
}

static const struct {
	enum sim_airframe airframe;
	enum authority authority;
	enum command_kind kind;
} tasks[] = {
	{ SIM_COPTER, AUTHORITY_MODES, COMMAND_PATROL },
	{ SIM_COPTER, AUTHORITY_MODES, COMMAND_GOTO },
	{ SIM_COPTER, AUTHORITY_GUIDED, COMMAND_GOTO },
	{ SIM_PLANE, AUTHORITY_MODES, COMMAND_PATROL },
	{ SIM_PLANE, AUTHORITY_GUIDED, COMMAND_GOTO },
	{ SIM_COPTER, AUTHORITY_MODES, COMMAND_RETURN_HOME },
	{ SIM_COPTER, AUTHORITY_MODES, COMMAND_LAND },
	{ SIM_COPTER, AUTHORITY_GUIDED, COMMAND_RETURN_HOME },
	{ SIM_PLANE, AUTHORITY_MODES, COMMAND_RETURN_HOME },
};

static void expect_done_after(int row, enum sim_radio_mode radio, double gap_s)
{
	hover(tasks[row].airframe, tasks[row].authority, radio);
	start_task(tasks[row].kind);

	int64_t id = task->id;

	cut_for(gap_s);
	INAV_RIG_UNTIL(task->phase == PHASE_ENDED, 600);
	ck_assert_msg(task->outcome == OUTCOME_DONE && task->id == id &&
			      task->kind == tasks[row].kind && !inav_rig.status.early_ends,
		      "after %g s on radio %d: %s; %s", gap_s, radio, task->text,
		      inav_rig.status.early_end.text);
	inav_rig_stop();
}

START_TEST(a_task_goes_on_after_a_short_gap)
{
	static const double gaps_s[] = { 0.5, 1, 1.5, 2, 2.5, 2.9, 3.2, 4, 10, 25 };

	for (size_t i = 0; i < ARRAY_LEN(gaps_s); i++) {
		expect_done_after(_i, SIM_RADIO_NONE, gaps_s[i]);
		expect_done_after(_i, i % 2 ? SIM_RADIO_19HZ : SIM_RADIO_50HZ, gaps_s[i]);
	}
}
END_TEST

START_TEST(after_a_long_gap_only_a_return_or_landing_goes_on)
{
	if (command_is_safety(tasks[_i].kind)) {
		expect_done_after(_i, SIM_RADIO_50HZ, 120);
		return;
	}
	hover(tasks[_i].airframe, tasks[_i].authority, SIM_RADIO_50HZ);
	start_task(tasks[_i].kind);
	cut_for(45);
	inav_rig_expect(OUTCOME_FAILED, "contact was lost for 30 s, while flying to");

	/* As jobd does when it has failed the job. */
	struct command cancel = command_of(COMMAND_CANCEL);

	cancel.task = task->id;
	inav_rig_send(&cancel);
	INAV_RIG_UNTIL(task->kind == COMMAND_RETURN_HOME, 20);
	ck_assert_str_eq(task->job, "job");
	inav_rig_expect(OUTCOME_DONE, "");
	ck_assert_double_lt(inav_rig_distance(home), inav_rig.status.hovers ? 3 : 150);
	ck_assert_int_eq(inav_rig.status.early_ends, 1);
	inav_rig_stop();
}
END_TEST

START_TEST(a_patrols_trip_home_goes_on_after_any_gap)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_PATROL);
	INAV_RIG_UNTIL(task->item == 3, 120);
	cut_for(90);
	inav_rig_expect(OUTCOME_DONE, "passed every point");
	ck_assert_double_lt(inav_rig_distance(home), 3);
	inav_rig_stop();
}
END_TEST

START_TEST(a_takeoff_goes_on_after_a_gap)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.auto_pilot = true;
	inav_rig_start_at(&config, AUTHORITY_MODES);
	give(inav_rig_patrol(3, 1));
	INAV_RIG_UNTIL(sim_truth(inav_rig.sim).height > 3, 30);
	cut_for(6);
	INAV_RIG_UNTIL(inav_rig_distance(home) > 5, 60);
	ck_assert_double_gt(sim_truth(inav_rig.sim).height, 17);
	inav_rig_expect(OUTCOME_DONE, "passed every point");
	inav_rig_stop();
}
END_TEST

static const struct {
	enum command_kind kind;
	const char *line, *undo;
	enum task_outcome outcome;
	const char *words;
} meanwhile[] = {
	{ COMMAND_PATROL, "consent off", "wait 0", OUTCOME_PILOT, "withdrew consent" },
	{ COMMAND_RETURN_HOME, "consent off", "wait 0", OUTCOME_PILOT, "withdrew consent" },
	{ COMMAND_PATROL, "ch 1 1900", "ch 1 1500", OUTCOME_PILOT, "was moved" },
	{ COMMAND_RETURN_HOME, "ch 1 1900", "ch 1 1500", OUTCOME_PILOT, "was moved" },
	{ COMMAND_PATROL, "ch 3 1900", "ch 3 1500", OUTCOME_PILOT, "height was changed" },
	{ COMMAND_GOTO, "ch 1 1650", "ch 1 1500", OUTCOME_PILOT, "sticks" },
	{ COMMAND_PATROL, "mode angle", "wait 0", OUTCOME_PILOT, "left NAV POSHOLD" },
	{ COMMAND_PATROL, "radio off", "wait 0", OUTCOME_FAILSAFE, "rc_link_lost" },
	{ COMMAND_PATROL, "gps off", "wait 0", OUTCOME_FAILED, "could not go on" },
	{ COMMAND_GOTO, "disarm", "wait 0", OUTCOME_FAILED, "disarmed" },
};

START_TEST(what_happened_in_the_gap_ends_the_task)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(meanwhile[_i].kind);
	inav_rig.cut = true;
	inav_rig_run(2);
	inav_rig_pilot(meanwhile[_i].line);
	inav_rig_run(16);
	inav_rig_pilot(meanwhile[_i].undo);
	cut_for(4);
	inav_rig_expect(meanwhile[_i].outcome, meanwhile[_i].words);
	inav_rig_run(30);
	ck_assert(task->kind == meanwhile[_i].kind && task->phase == PHASE_ENDED);
	if (meanwhile[_i].outcome == OUTCOME_PILOT)
		ck_assert_int_lt(sim_truth(inav_rig.sim).nav.mode, MSP_NAV_MODE_RTH);
	inav_rig_stop();
}
END_TEST

START_TEST(one_that_was_flown_in_a_long_gap_is_not_sent_home)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_PATROL);
	inav_rig.cut = true;
	inav_rig_run(35);
	inav_rig_pilot("ch 1 1900");
	inav_rig_run(20);
	inav_rig_pilot("ch 1 1500");
	cut_for(3);
	expect_to_stay();
	ck_assert_int_eq(inav_rig.status.takeovers, 1);
	inav_rig_stop();
}
END_TEST

START_TEST(a_return_ordered_again_in_a_gap_is_not_lost)
{
	struct command again = inav_rig_order(COMMAND_RETURN_HOME, 0, 0, NAN);

	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_RETURN_HOME);
	link_set_stopped(&inav_rig.link, true);
	inav_rig.cut = true;
	inav_rig_run(5);
	ck_assert(!inav_rig_command(&again));
	ASSERT_CONTAINS(inav_rig.message, "goes on once contact is back");
	cut_for(5);
	expect_home();
	inav_rig_stop();
}
END_TEST

START_TEST(losing_the_arbiter_in_a_gap_sends_it_home_afterwards)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_GOTO);
	link_hear_arbiter(&inav_rig.link, inav_rig.now_ms);
	cut_for(8);
	expect_home();
	inav_rig_stop();
}
END_TEST

/* One bad report */

static const struct damage {
	enum msp_function function;
	int offset;
	uint8_t flipped;
} damages[] = {
	{ MSP_RAW_GPS, 3, 0x08 },	/* 23 m to the north or south */
	{ MSP_RAW_GPS, 5, 0x01 },	/* 190 km */
	{ MSP_RAW_GPS, 0, 0x02 },	/* no fix */
	{ MSP_RAW_GPS, 13, 0x10 },	/* 41 m/s */
	{ MSP_ALTITUDE, 1, 0x08 },	/* 20 m */
	{ MSP_ALTITUDE, 5, 0x08 },	/* 20 m/s */
	{ MSP_ATTITUDE, 1, 0x04 },	/* on its side */
	{ MSP_NAV_STATUS, 0, 0x0c },	/* an emergency landing, in a mission */
	{ MSP_NAV_STATUS, 3, 0x02 },	/* another item */
	{ MSP2_INAV_STATUS, 9, 0x04 },	/* disarmed */
	{ MSP2_INAV_STATUS, 9, 0x08 },	/* rebooted */
	{ MSP2_INAV_STATUS, 16, 0xff }, /* other modes */
	{ MSP2_INAV_STATUS, 17, 0xff }, { MSP2_INAV_MISC2, 0, 0x10 }, /* another uptime */
	{ MSP_RC, 11, 0x01 },					      /* the pilot's mode switch */
};

static const struct damage *damage;
static int replies, damaged;

/* Every seventh, so that in one flight it strikes in every stage. */
static void damage_some(struct msp_frame *reply, uint8_t *payload)
{
	if (reply->function == damage->function && ++replies % 7 == 0) {
		payload[damage->offset] ^= damage->flipped;
		damaged++;
	}
}

static void compare_with_truth(void)
{
	const struct telemetry *shown = &inav_rig.telemetry;

	if (!(inav_rig_distance(shown->position.point) < 10 && shown->gps.fix == 3 &&
	      shown->motion.speed < 15 &&
	      fabs(shown->height.above_home - sim_truth(inav_rig.sim).height) < 5 &&
	      fabs(shown->height.climb) < 10 && fabs(shown->attitude.roll) < 60))
		ck_abort_msg("a bad report was published");
}

START_TEST(single_bad_reports_change_no_result)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_FLRC);
	damage = &damages[_i];
	inav_rig.on_reply = damage_some;
	inav_rig.on_tick = compare_with_truth;

	struct command go = inav_rig_order(COMMAND_GOTO, 100, 0, 40);

	give(go);
	inav_rig_expect(OUTCOME_DONE, "reached its target");
	ck_assert_double_lt(inav_rig_distance(go.target), 2);
	ck_assert_double_eq_tol(sim_truth(inav_rig.sim).height, 40, 1.5);
	give(inav_rig_patrol(3, 1));
	inav_rig_expect(OUTCOME_DONE, "passed every point");
	ck_assert(!inav_rig.status.takeovers && !inav_rig.status.failsafes);
	ck_assert_int_gt(damaged, 5);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(120, EACH(a_task_goes_on_after_a_short_gap, tasks),
	  EACH(after_a_long_gap_only_a_return_or_landing_goes_on, tasks),
	  ONCE(a_patrols_trip_home_goes_on_after_any_gap), ONCE(a_takeoff_goes_on_after_a_gap),
	  EACH(what_happened_in_the_gap_ends_the_task, meanwhile),
	  ONCE(one_that_was_flown_in_a_long_gap_is_not_sent_home),
	  ONCE(a_return_ordered_again_in_a_gap_is_not_lost),
	  ONCE(losing_the_arbiter_in_a_gap_sends_it_home_afterwards),
	  EACH(single_bad_reports_change_no_result, damages))
