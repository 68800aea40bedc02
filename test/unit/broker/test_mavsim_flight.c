/* The simulator must mislead a careless ground station as the real firmwares do. */
#include "test/unit/broker/mavsim_station.h"

static const enum mavsim_firmware copters[] = { MAVSIM_COPTER, MAVSIM_PX4 };
static const char *const returns[] = { "RTL", "Return" };

START_TEST(a_copter_goes_returns_lands_and_disarms)
{
	start_under_way(copters[_i]);
	ACCEPTED(command_int(goto_at(60, 30)));
	run(30);
	ASSERT_NORTH(60);
	ASSERT_HEIGHT(30);
	ck_assert_int_ne(command(MAV_CMD_COMPONENT_ARM_DISARM, 0, 0, 0, 0), 0);
	ACCEPTED(command(MAV_CMD_NAV_RETURN_TO_LAUNCH, 0, 0, 0, 0));
	run(70);
	ASSERT_NORTH(0);
	ck_assert(!vehicle.armed);
	ASSERT_MODE(_i ? "Hold" : "RTL");
}
END_TEST

START_TEST(a_killed_copter_says_that_it_is_on_the_ground_while_it_falls)
{
	start_under_way(copters[_i]);
	ACCEPTED(command(MAV_CMD_COMPONENT_ARM_DISARM, 0, 21196, 0, 0));
	run(1);
	ck_assert(vehicle.body.height > 5 && vehicle.body.climb < -5);
	ck_assert_int_eq(fetch(MAV_EXTENDED_SYS_STATE)->extended_sys_state.landed_state,
			 MAV_LANDED_STATE_ON_GROUND);
}
END_TEST

START_TEST(a_goto_on_the_ground_launches_only_px4)
{
	start(copters[_i]);
	say("arm");
	ACCEPTED(command_int(goto_at(0, 10)));
	run(15);
	ASSERT_HEIGHT(_i ? 10 : 0);
	ck_assert_int_eq(vehicle.armed, _i);
}
END_TEST

START_TEST(a_goto_overrides_the_pilot_and_a_failsafe_if_it_may_change_the_mode)
{
	struct mav_command_int polite;

	start_under_way(copters[_i]);
	polite = goto_at(200, 20);
	polite.param2 = 0;
	say("pilot loiter");
	ck_assert_int_eq(command_int(polite), MAV_RESULT_DENIED);
	ACCEPTED(command_int(goto_at(200, 20)));
	run(15);
	say("rc off");
	run(7);
	ASSERT_MODE(returns[_i]);
	ck_assert_int_eq(status(), MAV_STATE_CRITICAL);
	ACCEPTED(command_int(goto_at(200, 20)));
	run(50);
	ASSERT_NORTH(200);
}
END_TEST

START_TEST(a_silent_station_changes_nothing_by_default)
{
	start_under_way(copters[_i]);
	ACCEPTED(command_int(goto_at(100, 20)));
	station_is_silent = true;
	run(40);
	ASSERT_NORTH(100);
	say(_i ? "set NAV_DLL_ACT 2" : "set FS_GCS_ENABLE 1");
	run(6);
	ASSERT_MODE(returns[_i]);
	station_is_silent = false;
	run(1);
	ck_assert_int_eq(status(), _i ? MAV_STATE_CRITICAL : MAV_STATE_ACTIVE);
}
END_TEST

START_TEST(positions_keep_coming_without_gps)
{
	start_under_way(copters[_i]);
	say("gps off");
	run(9);
	ASSERT_MODE(_i ? "Land" : "LAND");
	ck_assert_int_lt(fetch(MAV_GPS_RAW_INT)->gps_raw_int.fix_type, 2);
	ck_assert_int_ne(fetch(MAV_GLOBAL_POSITION_INT)->global_position_int.lat, 0);
	ck_assert_int_ne(command(MAV_CMD_NAV_RETURN_TO_LAUNCH, 0, 0, 0, 0), 0);
}
END_TEST

START_TEST(home_moves_to_where_it_is_armed)
{
	start_under_way(copters[_i]);
	ACCEPTED(command_int(goto_at(50, 20)));
	run(20);
	ACCEPTED(command(MAV_CMD_NAV_LAND, 0, 0, 0, 0));
	run(40);
	say("pilot guided");
	say("arm");
	ck_assert_int_eq(fetch(MAV_HOME_POSITION)->home_position.latitude / 100,
			 item_at(0, 50, 0, 0).x / 100);
}
END_TEST

START_TEST(copter_sinks_in_loiter_and_holds_in_brake)
{
	start_under_way(MAVSIM_COPTER);
	say("throttle down");
	ACCEPTED(command(MAV_CMD_DO_SET_MODE, 1, 17, 0, 0));
	run(10);
	ASSERT_HEIGHT(20);
	ACCEPTED(command(MAV_CMD_NAV_LOITER_UNLIM, 0, 0, 0, 0));
	run(9);
	ASSERT_HEIGHT(0);
}
END_TEST

START_TEST(copters_pause_outlasts_a_new_goto)
{
	start_under_way(MAVSIM_COPTER);
	ACCEPTED(command(MAV_CMD_DO_PAUSE_CONTINUE, 0, 0, 0, 0));
	ACCEPTED(command_int(goto_at(50, 20)));
	run(20);
	ASSERT_NORTH(0);
	ACCEPTED(command(MAV_CMD_DO_PAUSE_CONTINUE, 1, 0, 0, 0));
	run(20);
	ASSERT_NORTH(50);
}
END_TEST

START_TEST(a_low_battery_is_a_failsafe_on_copter_even_with_no_action)
{
	start_under_way(MAVSIM_COPTER);
	say("battery low");
	run(11);
	ASSERT_MODE("GUIDED");
	ck_assert_int_eq(status(), MAV_STATE_CRITICAL);
	say("disarm");
	ck_assert_int_eq(command(MAV_CMD_COMPONENT_ARM_DISARM, 1, 0, 0, 0), MAV_RESULT_FAILED);
	ck_assert_str_eq(latest[MAV_STATUSTEXT].statustext.text, "Arm: Battery failsafe");
}
END_TEST

START_TEST(px4_takes_every_altitude_as_above_sea)
{
	start(MAVSIM_PX4);
	say("arm");
	ACCEPTED(command(MAV_CMD_NAV_TAKEOFF, NAN, NAN, NAN, 10));
	run(8);
	ASSERT_HEIGHT(0);
	ASSERT_MODE("Takeoff");
	ACCEPTED(command(MAV_CMD_NAV_TAKEOFF, NAN, NAN, NAN, GROUND_M + 30));
	run(20);
	ASSERT_MODE("Hold");

	struct mav_command_int above_home = goto_at(0, 40 - GROUND_M);

	above_home.frame = MAV_FRAME_GLOBAL_RELATIVE_ALT_INT;
	ACCEPTED(command_int(above_home));
	run(25);
	ASSERT_HEIGHT(0);
}
END_TEST

START_TEST(px4_flies_on_in_hold_until_an_empty_goto)
{
	start_under_way(MAVSIM_PX4);
	ACCEPTED(command_int(goto_at(500, 20)));
	ACCEPTED(command(MAV_CMD_DO_SET_MODE, 1, 4, 3, 0));
	run(5);
	ck_assert_double_gt(sim_body_speed(&vehicle.body), 4);
	ACCEPTED(command_int((struct mav_command_int){ -1, 0, 0, NAN, INT32_MAX, INT32_MAX, NAN,
						       .command = MAV_CMD_DO_REPOSITION }));
	run(6);
	ck_assert_double_lt(sim_body_speed(&vehicle.body), 0.2);
}
END_TEST

START_TEST(px4_orbits_at_the_radius_and_stays_armed_when_terminated)
{
	start_under_way(MAVSIM_PX4);

	struct mav_command_int orbit = goto_at(30, 20);

	orbit.command = MAV_CMD_DO_ORBIT;
	orbit.param1 = 15;
	orbit.param2 = 4;
	ACCEPTED(command_int(orbit));
	run(40);
	ck_assert_double_eq_tol(sim_distance(vehicle.body.position, (struct geo_offset){ 30, 0 }),
				15, 1);
	ck_assert_float_eq(fetch(MAV_ORBIT_EXECUTION_STATUS)->orbit_execution_status.radius, 15);
	ACCEPTED(command(MAV_CMD_DO_FLIGHTTERMINATION, 1, 0, 0, 0));
	run(30);
	ASSERT_HEIGHT(0);
	ck_assert(vehicle.armed);
	ck_assert_int_eq(status(), MAV_STATE_FLIGHT_TERMINATION);
}
END_TEST

START_TEST(plane_circles_its_target_and_home_and_takes_only_a_height_from_message_86)
{
	start_under_way(MAVSIM_PLANE);

	struct mav_command_int circle = goto_at(600, 60);

	circle.param3 = 120;
	ACCEPTED(command_int(circle));
	tell((struct mav_message){ MAV_SET_POSITION_TARGET_GLOBAL_INT,
				   .set_position_target_global_int = {
					   .lat_int = 1, .lon_int = 1, .alt = GROUND_M + 80 } });
	run(120);
	ASSERT_HEIGHT(80);
	ck_assert_double_eq_tol(sim_distance(vehicle.body.position, (struct geo_offset){ 600, 0 }),
				134, 6);
	ACCEPTED(command(MAV_CMD_NAV_RETURN_TO_LAUNCH, 0, 0, 0, 0));
	run(300);
	ASSERT_HEIGHT(100);
	ck_assert_double_eq_tol(sim_distance(vehicle.body.position, vehicle.home.at), 88, 8);
}
END_TEST

START_TEST(plane_stays_guided_in_a_failsafe)
{
	start_under_way(MAVSIM_PLANE);
	say("set FS_GCS_ENABL 1");
	station_is_silent = true;
	run(6);
	ck_assert_int_eq(status(), MAV_STATE_CRITICAL);
	ASSERT_MODE("GUIDED");
}
END_TEST

START_TEST(rover_drives_off_when_armed_unless_it_was_in_hold)
{
	start(MAVSIM_ROVER);

	struct mav_command_int with_speed = goto_at(50, 0);

	with_speed.param1 = 2;
	ck_assert_int_eq(command_int(with_speed), MAV_RESULT_FAILED);
	ASSERT_MODE("GUIDED");
	ACCEPTED(command_int(goto_at(50, 0)));
	run(5);
	ASSERT_NORTH(0);
	say("arm");
	run(20);
	ASSERT_NORTH(50);
	ACCEPTED(command_int(goto_at(100, 0)));
	ACCEPTED(command(MAV_CMD_COMPONENT_ARM_DISARM, 0, 0, 0, 0));
	ACCEPTED(command(MAV_CMD_DO_SET_MODE, 1, 4, 0, 0));
	say("pilot guided");
	say("arm");
	run(20);
	ASSERT_NORTH(50);
}
END_TEST

TEST_MAIN(30, EACH(a_copter_goes_returns_lands_and_disarms, copters),
	  EACH(a_killed_copter_says_that_it_is_on_the_ground_while_it_falls, copters),
	  EACH(a_goto_on_the_ground_launches_only_px4, copters),
	  EACH(a_goto_overrides_the_pilot_and_a_failsafe_if_it_may_change_the_mode, copters),
	  EACH(a_silent_station_changes_nothing_by_default, copters),
	  EACH(positions_keep_coming_without_gps, copters),
	  EACH(home_moves_to_where_it_is_armed, copters),
	  ONCE(copter_sinks_in_loiter_and_holds_in_brake), ONCE(copters_pause_outlasts_a_new_goto),
	  ONCE(a_low_battery_is_a_failsafe_on_copter_even_with_no_action),
	  ONCE(px4_takes_every_altitude_as_above_sea),
	  ONCE(px4_flies_on_in_hold_until_an_empty_goto),
	  ONCE(px4_orbits_at_the_radius_and_stays_armed_when_terminated),
	  ONCE(plane_circles_its_target_and_home_and_takes_only_a_height_from_message_86),
	  ONCE(plane_stays_guided_in_a_failsafe),
	  ONCE(rover_drives_off_when_armed_unless_it_was_in_hold))
