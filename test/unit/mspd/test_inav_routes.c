/* Routes whose points have their own height, speed and hold, however the aircraft is led. */
#include "test/unit/mspd/inav_rig.h"

#include <math.h>

static const enum authority authorities[] = { AUTHORITY_OBSERVE, AUTHORITY_GUIDED,
					      AUTHORITY_MODES };

static void start(enum authority authority)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	if (authority == AUTHORITY_OBSERVE) {
		inav_rig_start(&config);
	} else {
		inav_rig_start_at(&config, authority);
		inav_rig_hand_over();
	}
	INAV_RIG_UNTIL(inav_rig.telemetry.home.at_ms, 10);
}

static void set_out(const struct command *patrol)
{
	ck_assert_msg(inav_rig_command(patrol), "%s", inav_rig.message);
	if (inav_rig.authority != AUTHORITY_OBSERVE)
		return;
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	inav_rig_pilot("ch 8 1500");
}

/* Returns the highest speed on the way. */
static double expect_visit(struct geo_point point, double height)
{
	int64_t give_up_ms = inav_rig.now_ms + 300000;
	double fastest = 0;

	while (inav_rig_distance(point) > 3 || fabs(sim_truth(inav_rig.sim).height - height) > 2) {
		if (inav_rig.now_ms > give_up_ms)
			ck_abort_msg("never at %g m; it is %s", height, inav_rig.status.task.text);
		fastest = fmax(fastest, inav_rig.telemetry.motion.speed);
		inav_rig_tick();
	}
	return fastest;
}

START_TEST(each_point_has_its_own_height_speed_and_hold)
{
	struct command patrol = inav_rig_patrol(3, 1);
	struct mission_item *points = patrol.route.items;

	start(authorities[_i]);
	patrol.height = 20;
	patrol.speed = 5;
	points[0].altitude = 30;
	points[1].speed = 2;
	points[1].hold = 20;
	points[2].datum = DATUM_SEA;
	points[2].altitude = telemetry_home_altitude(&inav_rig.telemetry) + 45;
	set_out(&patrol);
	expect_visit(points[0].point, 30);
	inav_rig_run(10);
	ck_assert_double_lt(expect_visit(points[1].point, 20), 3);
	inav_rig_run(15);
	ck_assert_double_lt(inav_rig_distance(points[1].point), 3);
	ck_assert_double_gt(expect_visit(points[2].point, 45), 4);
	inav_rig_stop();
}
END_TEST

START_TEST(a_route_begins_at_any_point_and_later_loops_are_whole)
{
	struct command patrol = inav_rig_patrol(4, 2);

	start(authorities[_i]);
	patrol.start = 2;
	patrol.route.items[2].point = geo_point_towards((struct geo_point){ 47, 8 }, 200, 60);
	set_out(&patrol);
	for (int item = 2; item < 8; item++) {
		INAV_RIG_UNTIL(inav_rig_distance(command_waypoint(&patrol, item).point) < 8, 200);
		ck_assert_int_ge(inav_rig.status.task.item, item);
		ck_assert_int_le(inav_rig.status.task.item, item + 1);
	}
	ck_assert(!inav_rig.items_seen[1]);
	inav_rig_stop();
}
END_TEST

START_TEST(a_long_route_is_flown_in_parts_or_refused_with_the_reason)
{
	struct command patrol = inav_rig_patrol(300, 1);

	start(authorities[_i]);
	for (size_t i = 0; i < patrol.route.count; i++)
		patrol.route.items[i].point = geo_point_towards(
			(struct geo_point){ 47, 8 }, i % 2 ? 0 : 30, 40 + (double)i / 10);
	if (authorities[_i] == AUTHORITY_OBSERVE) {
		ck_assert(!inav_rig_command(&patrol));
		ASSERT_CONTAINS(inav_rig.message, "guided or modes");
	} else {
		set_out(&patrol);
		INAV_RIG_UNTIL(inav_rig.status.task.item == 300, 6000);
		for (int item = 0; item < 300; item++)
			ck_assert_msg(inav_rig.items_seen[item], "item %d", item);
	}
	inav_rig_stop();
}
END_TEST

START_TEST(a_height_that_cannot_be_worked_out_is_refused)
{
	struct command patrol = inav_rig_patrol(3, 1);

	start(authorities[_i]);
	patrol.route.items[1].datum = DATUM_GROUND;
	patrol.route.items[1].altitude = 30;
	ck_assert(!inav_rig_command(&patrol));
	ASSERT_CONTAINS(inav_rig.message, "point 2 is above the ground");
	inav_rig_stop();
}
END_TEST

TEST_MAIN(60, EACH(each_point_has_its_own_height_speed_and_hold, authorities),
	  EACH(a_route_begins_at_any_point_and_later_loops_are_whole, authorities),
	  EACH(a_long_route_is_flown_in_parts_or_refused_with_the_reason, authorities),
	  EACH(a_height_that_cannot_be_worked_out_is_refused, authorities))
