/* Where iNAV's reports mislead: a VTOL's airframe, dead reckoning, and a mission left aboard. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

static const struct geo_point home = { 47, 8 };
static const struct task *const task = &inav_rig.status.task;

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

static void say_all(const char *const *lines)
{
	for (; *lines; lines++) {
		inav_rig_pilot(*lines);
		inav_rig_run(1);
	}
}

static const char *const *const switchings[] = {
	(const char *const[]){ "profile copter", "arm", NULL },
	(const char *const[]){ "arm", "wait 3", "profile copter", NULL },
};

START_TEST(a_vtol_takes_off_as_what_it_is_now)
{
	start(SIM_PLANE, AUTHORITY_MODES);
	give(inav_rig_order(COMMAND_TAKEOFF, 0, 0, 15));
	say_all(switchings[_i]);
	ck_assert(inav_rig.status.kind == KIND_MULTIROTOR && inav_rig.status.hovers);
	say_all((const char *const[]){ "consent on", "mode hold", "ch 3 1500", NULL });
	inav_rig_expect(OUTCOME_DONE, "reached its height");
	ck_assert_double_lt(inav_rig_distance(home), 2);
	ck_assert_double_eq_tol(sim_truth(inav_rig.sim).height, 15, 1);
	inav_rig_stop();
}
END_TEST

START_TEST(a_vtol_that_has_become_a_plane_arrives_as_one)
{
	start(SIM_COPTER, AUTHORITY_GUIDED);
	say_all((const char *const[]){ "arm", "takeoff 40", "profile plane", "mode hold", NULL });
	ck_assert(inav_rig.status.kind == KIND_PLANE && !inav_rig.status.hovers);
	give(inav_rig_order(COMMAND_GOTO, 500, 0, 40));
	inav_rig_expect(OUTCOME_DONE, "reached its target");
	inav_rig_stop();
}
END_TEST

static void fly_a_plane_that_estimates(enum authority authority)
{
	start(SIM_PLANE, authority);
	inav_rig_pilot("set inav_allow_gps_fix_estimation ON");
	inav_rig_hand_over();
}

static const char *const gps_losses[] = { "gps off", "satellites 4" };

START_TEST(dead_reckoning_is_no_fix)
{
	fly_a_plane_that_estimates(AUTHORITY_MODES);
	inav_rig_pilot(gps_losses[_i]);
	inav_rig_run(6);
	ck_assert(inav_rig.telemetry.gps.fix == 0 && inav_rig.telemetry.gps.satellites == 0);
	ck_assert_int_lt(inav_rig.telemetry.position.at_ms, inav_rig.now_ms - AGE_STALE_MS);
	ASSERT_CONTAINS(inav_rig.status.warnings, "no_gps_fix dead_reckoning");
	ASSERT_CONTAINS(inav_rig.status.refusals[COMMAND_PATROL], "no 3D GPS fix");
	ASSERT_CONTAINS(inav_rig.status.refusals[COMMAND_GOTO], "no 3D GPS fix");
	ck_assert_str_eq(inav_rig.status.refusals[COMMAND_RETURN_HOME], "");
	inav_rig_stop();
}
END_TEST

START_TEST(a_patrol_on_dead_reckoning_fails_and_turns_home)
{
	fly_a_plane_that_estimates(AUTHORITY_MODES);
	give(inav_rig_patrol(3, 9));
	inav_rig_run(5);
	inav_rig_pilot("gps off");
	inav_rig_run(2);
	inav_rig_pilot("gps on");
	inav_rig_run(5);
	ck_assert_int_eq(inav_rig.status.early_ends, 0);

	inav_rig_pilot("gps off");
	INAV_RIG_UNTIL(sim_truth(inav_rig.sim).nav.mode == MSP_NAV_MODE_RTH, 8);
	ASSERT_CONTAINS(inav_rig.status.early_end.text, "flies by dead reckoning");

	/* Only a real position shows that it is above home. */
	inav_rig_run(90);
	ck_assert(task->kind == COMMAND_RETURN_HOME && task->phase == PHASE_RUNNING);
	inav_rig_pilot("gps on");
	inav_rig_expect(OUTCOME_DONE, "above home");
	inav_rig_stop();
}
END_TEST

START_TEST(a_fix_with_too_few_satellites_for_inav_starts_nothing)
{
	start(SIM_COPTER, AUTHORITY_OBSERVE);
	inav_rig_pilot("satellites 5");
	inav_rig_run(2);
	ASSERT_CONTAINS(inav_rig.status.warnings, "no_gps_fix");
	ASSERT_CONTAINS(inav_rig.status.refusals[COMMAND_PATROL], "no 3D GPS fix");
	inav_rig_stop();
}
END_TEST

static double farthest_in_nav_wp(void)
{
	double farthest = 0;

	say_all((const char *const[]){ "arm", "takeoff 15", "ch 8 1500", NULL });
	for (int i = 0; i < 30; i++) {
		inav_rig_run(1);
		farthest = fmax(farthest, inav_rig_distance(home));
	}
	return farthest;
}

static const enum command_kind endings[] = { COMMAND_CANCEL, COMMAND_HOLD, COMMAND_LAND,
					     COMMAND_ARM /* stands for a lost arbiter */ };

START_TEST(the_route_of_a_patrol_that_has_ended_cannot_be_flown)
{
	struct command ending = command_of(endings[_i]);

	start(SIM_COPTER, AUTHORITY_OBSERVE);
	give(inav_rig_patrol(3, 1));
	ending.task = task->id;
	if (ending.kind == COMMAND_ARM)
		link_hear_arbiter(&inav_rig.link, inav_rig.now_ms);
	else
		inav_rig_send(&ending);
	inav_rig_run(10);
	ck_assert_int_eq(task->phase, PHASE_ENDED);
	ck_assert_double_lt(farthest_in_nav_wp(), 5);
	inav_rig_stop();
}
END_TEST

START_TEST(a_mission_that_another_program_has_put_there_stays)
{
	struct command cancel = command_of(COMMAND_CANCEL);
	struct msp_mission other;

	start(SIM_COPTER, AUTHORITY_OBSERVE);
	give(inav_rig_patrol(3, 1));
	mission_for_climb(geo_point_towards(home, 0, 60), 20, &other);
	inav_rig_write_behind(&other);
	cancel.task = task->id;
	inav_rig_send(&cancel);
	inav_rig_run(10);
	ck_assert_double_gt(farthest_in_nav_wp(), 50);
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, EACH(a_vtol_takes_off_as_what_it_is_now, switchings),
	  ONCE(a_vtol_that_has_become_a_plane_arrives_as_one),
	  EACH(dead_reckoning_is_no_fix, gps_losses),
	  ONCE(a_patrol_on_dead_reckoning_fails_and_turns_home),
	  ONCE(a_fix_with_too_few_satellites_for_inav_starts_nothing),
	  EACH(the_route_of_a_patrol_that_has_ended_cannot_be_flown, endings),
	  ONCE(a_mission_that_another_program_has_put_there_stays))
