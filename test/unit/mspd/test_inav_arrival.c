/* What the link publishes of arrival, and of how a flight ended, whoever flew it. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

static const struct geo_point home = { 47, 8 };
static const struct task *const task = &inav_rig.status.task;
static const struct landing_report *const landing = &inav_rig.status.landing;

static void start(enum sim_airframe airframe, enum authority authority)
{
	struct sim_config config = sim_config_of(airframe);

	config.radio = SIM_RADIO_50HZ;
	inav_rig_start_at(&config, authority);
}

static void give(struct command command)
{
	ck_assert_msg(inav_rig_command(&command), "%s", inav_rig.message);
}

static const struct {
	const char *lines[6];
	enum landing_verdict verdict;
	const char *words;
} flights[] = {
	{ { "land", "disarm" }, LANDING_AT_HOME, "at home" },
	{ { "ch 2 1900", "wait 15", "ch 2 1500", "land", "disarm" },
	  LANDING_LANDED,
	  "m from home" },
	{ { "gps off", "land", "disarm" }, LANDING_LANDED, "at a place unknown" },
	{ { "mode rth", "wait 90" }, LANDING_AT_HOME, "at home" },
	{ { "disarm" }, LANDING_FELL, "and fell" },
	{ { "link off", "disarm", "wait 20", "link on" }, LANDING_UNKNOWN, "no landing shown" },
};

START_TEST(a_pilots_own_flight_gets_a_verdict)
{
	start(SIM_COPTER, AUTHORITY_OBSERVE);
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 20");
	ck_assert_int_eq(landing->verdict, LANDING_NONE);
	for (const char *const *line = flights[_i].lines; *line; line++)
		inav_rig_pilot(*line);
	INAV_RIG_UNTIL(landing->verdict != LANDING_NONE, 15);
	ck_assert_msg(landing->verdict == flights[_i].verdict, "%s", landing->text);
	ASSERT_CONTAINS(landing->text, flights[_i].words);
	if (strstr(landing->text, "home"))
		ck_assert_double_eq_tol(landing->from_home, inav_rig_distance(home), 1);

	inav_rig_run(10);
	inav_rig_pilot("gps on");
	inav_rig_pilot("mode angle");
	inav_rig_pilot("arm");
	INAV_RIG_UNTIL(landing->verdict == LANDING_NONE, 2);
	inav_rig_stop();
}
END_TEST

static const struct {
	enum sim_airframe airframe;
	enum command_kind kind;
	double least, most; /* from the goal, on arrival */
} goals[] = {
	{ SIM_COPTER, COMMAND_GOTO, 0, 1.5 },	     { SIM_PLANE, COMMAND_GOTO, 0, 75 },
	{ SIM_COPTER, COMMAND_ORBIT, 23, 37 },	     { SIM_PLANE, COMMAND_ORBIT, 0, 75 },
	{ SIM_COPTER, COMMAND_RETURN_HOME, 0, 3.5 }, { SIM_PLANE, COMMAND_RETURN_HOME, 0, 150 },
};

START_TEST(a_task_has_arrived_only_at_its_goal)
{
	struct command command = inav_rig_order(goals[_i].kind, 0, 0, 35);

	start(goals[_i].airframe, AUTHORITY_MODES);
	inav_rig_hand_over();
	give(inav_rig_order(COMMAND_GOTO, 400, 0, 20));
	inav_rig_expect(OUTCOME_DONE, "reached");
	command.radius = 30;
	give(command);
	ck_assert(!task->arrived);
	INAV_RIG_UNTIL(task->arrived, 300);
	ck_assert_double_ge(inav_rig_distance(home), goals[_i].least);
	ck_assert_double_le(inav_rig_distance(home), goals[_i].most + 0.5);
	if (command.kind != COMMAND_RETURN_HOME)
		ck_assert_double_eq_tol(sim_truth(inav_rig.sim).height, 35,
					inav_rig.status.arrival.height + 0.5);
	inav_rig_stop();
}
END_TEST

static void drive_on_wheels(struct msp_frame *reply, uint8_t *payload)
{
	enum { PLATFORM_OFFSET = 3, PLATFORM_ROVER = 4 };

	if (reply->function == MSP2_INAV_MIXER)
		payload[PLATFORM_OFFSET] = PLATFORM_ROVER;
}

START_TEST(an_inav_rover_has_missions_and_no_rovecomm)
{
	start(SIM_COPTER, AUTHORITY_OBSERVE);
	inav_rig.on_reply = drive_on_wheels;
	inav_rig_restart_link();
	INAV_RIG_UNTIL(inav_rig.status.kind == KIND_ROVER, 10);
	ck_assert(inav_rig.status.features[FEATURE_MISSIONS]);
	ck_assert(!inav_rig.status.features[FEATURE_ROVECOMM]);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, EACH(a_pilots_own_flight_gets_a_verdict, flights),
	  EACH(a_task_has_arrived_only_at_its_goal, goals),
	  ONCE(an_inav_rover_has_missions_and_no_rovecomm))
