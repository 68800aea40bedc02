/* A gap in contact, or one bad report, changes no result. */
#include "test/unit/mspd/airfield.h"

#include <math.h>

static const struct geo_point home = { 47, 8 };
static const struct task *const task = &airfield.status.task;

static void hover(enum sim_airframe airframe, enum authority authority, enum sim_radio_mode radio)
{
	struct sim_config config = sim_config_of(airframe);

	config.radio = radio;
	airfield_start_at(&config, authority);
	airfield_hand_over();
}

static void give(struct command command)
{
	TEXT_SET(command.job, "job");
	ck_assert_msg(airfield_command(&command), "%s", airfield.message);
}

/* Leaves that kind of task under way, far from home. */
static void start_task(enum command_kind kind)
{
	double far = airfield.status.hovers ? 200 : 1200;

	if (kind == COMMAND_PATROL) {
		give(airfield_patrol(3, airfield.status.hovers ? 1 : 3));
		AIRFIELD_UNTIL(task->item == 1, 60);
	} else {
		give(airfield_order(COMMAND_GOTO, far, 0, 40));
		if (kind != COMMAND_GOTO) {
			airfield_expect(OUTCOME_DONE, "reached");
			give(airfield_order(kind, far, 0, 40));
		}
	}
	airfield_run(3);
}

static void cut_for(double seconds)
{
	airfield.cut = true;
	airfield_run(seconds);
	airfield.cut = false;
}

static void expect_home(void)
{
	AIRFIELD_UNTIL(task->kind == COMMAND_RETURN_HOME, 20);
	airfield_expect(OUTCOME_DONE, "");
	ck_assert_double_lt(airfield_distance(home), 3);
}

static void expect_to_stay(void)
{
	airfield_run(15);

	struct geo_point place = airfield_position();

	airfield_run(60);
	ck_assert_double_lt(airfield_distance(place), 1);
	ck_assert_double_gt(airfield_distance(home), 15);
	ck_assert_double_gt(sim_truth(airfield.sim).height, 5);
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
	AIRFIELD_UNTIL(task->phase == PHASE_ENDED, 600);
	ck_assert_msg(task->outcome == OUTCOME_DONE && task->id == id &&
			      task->kind == tasks[row].kind && !airfield.status.early_ends,
		      "after %g s on radio %d: %s; %s", gap_s, radio, task->text,
		      airfield.status.early_end.text);
	airfield_stop();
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
	airfield_expect(OUTCOME_FAILED, "contact was lost for 30 s, while flying to");

	/* As jobd does when it has failed the job. */
	struct command cancel = command_of(COMMAND_CANCEL);

	cancel.task = task->id;
	airfield_send(&cancel);
	AIRFIELD_UNTIL(task->kind == COMMAND_RETURN_HOME, 20);
	ck_assert_str_eq(task->job, "job");
	airfield_expect(OUTCOME_DONE, "");
	ck_assert_double_lt(airfield_distance(home), airfield.status.hovers ? 3 : 150);
	ck_assert_int_eq(airfield.status.early_ends, 1);
	airfield_stop();
}
END_TEST

START_TEST(a_patrols_trip_home_goes_on_after_any_gap)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_PATROL);
	AIRFIELD_UNTIL(task->item == 3, 120);
	cut_for(90);
	airfield_expect(OUTCOME_DONE, "passed every point");
	ck_assert_double_lt(airfield_distance(home), 3);
	airfield_stop();
}
END_TEST

START_TEST(a_takeoff_goes_on_after_a_gap)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	config.auto_pilot = true;
	airfield_start_at(&config, AUTHORITY_MODES);
	give(airfield_patrol(3, 1));
	AIRFIELD_UNTIL(sim_truth(airfield.sim).height > 3, 30);
	cut_for(6);
	AIRFIELD_UNTIL(airfield_distance(home) > 5, 60);
	ck_assert_double_gt(sim_truth(airfield.sim).height, 17);
	airfield_expect(OUTCOME_DONE, "passed every point");
	airfield_stop();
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
	airfield.cut = true;
	airfield_run(2);
	airfield_pilot(meanwhile[_i].line);
	airfield_run(16);
	airfield_pilot(meanwhile[_i].undo);
	cut_for(4);
	airfield_expect(meanwhile[_i].outcome, meanwhile[_i].words);
	airfield_run(30);
	ck_assert(task->kind == meanwhile[_i].kind && task->phase == PHASE_ENDED);
	if (meanwhile[_i].outcome == OUTCOME_PILOT)
		ck_assert_int_lt(sim_truth(airfield.sim).nav.mode, MSP_NAV_MODE_RTH);
	airfield_stop();
}
END_TEST

START_TEST(one_that_was_flown_in_a_long_gap_is_not_sent_home)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_PATROL);
	airfield.cut = true;
	airfield_run(35);
	airfield_pilot("ch 1 1900");
	airfield_run(20);
	airfield_pilot("ch 1 1500");
	cut_for(3);
	expect_to_stay();
	ck_assert_int_eq(airfield.status.takeovers, 1);
	airfield_stop();
}
END_TEST

START_TEST(a_return_ordered_again_in_a_gap_is_not_lost)
{
	struct command again = airfield_order(COMMAND_RETURN_HOME, 0, 0, NAN);

	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_RETURN_HOME);
	link_set_stopped(&airfield.link, true);
	airfield.cut = true;
	airfield_run(5);
	ck_assert(!airfield_command(&again));
	ASSERT_CONTAINS(airfield.message, "goes on once contact is back");
	cut_for(5);
	expect_home();
	airfield_stop();
}
END_TEST

START_TEST(losing_the_arbiter_in_a_gap_sends_it_home_afterwards)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_50HZ);
	start_task(COMMAND_GOTO);
	link_hear_arbiter(&airfield.link, airfield.now_ms);
	cut_for(8);
	expect_home();
	airfield_stop();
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

START_TEST(single_bad_reports_change_no_result)
{
	hover(SIM_COPTER, AUTHORITY_MODES, SIM_RADIO_FLRC);
	damage = &damages[_i];
	airfield.on_reply = damage_some;

	struct command go = airfield_order(COMMAND_GOTO, 100, 0, 40);

	give(go);
	airfield_expect(OUTCOME_DONE, "reached its target");
	ck_assert_double_lt(airfield_distance(go.target), 2);
	ck_assert_double_eq_tol(sim_truth(airfield.sim).height, 40, 1.5);
	give(airfield_patrol(3, 1));
	airfield_expect(OUTCOME_DONE, "passed every point");
	ck_assert(!airfield.status.takeovers && !airfield.status.failsafes);
	ck_assert_int_gt(damaged, 5);
	airfield_stop();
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
