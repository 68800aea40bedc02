/* The driver against the firmwares' traps, under each authority. */
#include "test/unit/broker/mav_flight.h"

#include <math.h>

#define HOME ((struct geo_point){ 47, 8 })

static const enum mavsim_firmware all[] = { MAVSIM_COPTER, MAVSIM_PX4, MAVSIM_ROVER, MAVSIM_PLANE };
static const enum mavsim_firmware stoppers[] = { MAVSIM_COPTER, MAVSIM_PX4, MAVSIM_ROVER };
static const enum mavsim_firmware multirotors[] = { MAVSIM_COPTER, MAVSIM_PX4 };

static const struct vehicle_status *const status = &flight.link.status;

static struct geo_point place(double north, double east)
{
	double scale = status->kind == KIND_PLANE ? 8 : 1;

	return geo_point_at(HOME, (struct geo_offset){ north * scale, east * scale });
}

static struct command going_to(double north, double east, double height)
{
	struct command command = command_of(COMMAND_GOTO);

	command.target = place(north, east);
	command.height = height;
	return command;
}

static double distance_to(struct geo_point point)
{
	return geo_distance(mav_flight_truth().point, point);
}

static void expect_refusal(struct command command, const char *why)
{
	ck_assert_msg(!mav_flight_ask(command), "%s", flight.answer);
	ASSERT_CONTAINS(flight.answer, why);
}

static void expect_silent_refusal(struct command command, const char *why)
{
	unsigned int sent = flight.commands_sent;

	expect_refusal(command, why);
	mav_flight_run(2000);
	ck_assert_uint_eq(flight.commands_sent, sent);
}

static void expect_to_stay(void)
{
	struct mavsim_truth before = mav_flight_truth();

	mav_flight_run(30000);
	ck_assert_double_lt(distance_to(before.point), 2);
	ck_assert_double_eq_tol(mav_flight_truth().height, before.height, 1);
}

static void set_out(enum mavsim_firmware firmware)
{
	mav_flight_start(firmware, MAV_AUTHORITY_ARM);
	mav_flight_take_off(30);
	mav_flight_give(going_to(400, 0, 30));
	mav_flight_run(8000);
}

/* Guided commands */

START_TEST(heights_speeds_and_headings_are_flown_on_a_lossy_radio)
{
	struct command command;

	mav_flight_start(all[_i], MAV_AUTHORITY_ARM);
	flight.loss_percent = 15;
	mav_flight_take_off(25);
	command = going_to(100, 0, 35);
	command.speed = status->kind == KIND_PLANE ? 16 : 3;
	command.heading = 90;
	mav_flight_give(command);
	mav_flight_run(15000);
	ck_assert_double_eq_tol(mav_flight_truth().speed, command.speed, 0.5);
	mav_flight_expect_end(OUTCOME_DONE, "reached its target");
	ck_assert_double_le(distance_to(command.target), status->arrival.radius + 1);
	ck_assert(status->kind == KIND_ROVER ||
		  fabs(mav_flight_truth().height - 35) <= status->arrival.height + 0.5);
	ck_assert(!status->takes_heading || fabs(mav_flight_truth().heading - 90) < 5);
	mav_flight_stop();
}
END_TEST

START_TEST(a_hold_stops_it_whatever_the_throttle_stick)
{
	set_out(stoppers[_i]);
	mav_flight_say("throttle down");
	mav_flight_give(command_of(COMMAND_HOLD));
	expect_to_stay();
	mav_flight_stop();
}
END_TEST

START_TEST(no_target_is_sent_to_an_aircraft_on_the_ground)
{
	mav_flight_start(multirotors[_i], MAV_AUTHORITY_ARM);
	expect_silent_refusal(going_to(50, 0, 10), "disarmed");
	mav_flight_give(command_of(COMMAND_ARM));
	expect_silent_refusal(going_to(50, 0, 10), "on the ground");
	mav_flight_give(command_of(COMMAND_HOLD));
	expect_to_stay();
	mav_flight_stop();
}
END_TEST

START_TEST(a_copter_that_another_station_paused_still_goes)
{
	const struct mav_message pause = mav_long_command(MAV_CMD_DO_PAUSE_CONTINUE, 0, 0, 0);

	set_out(MAVSIM_COPTER);
	mavsim_vehicle_receive(&flight.vehicle, (struct mav_target){ 254, 190 }, &pause,
			       flight.now_ms);
	mav_flight_give(going_to(0, 50, 30));
	mav_flight_expect_end(OUTCOME_DONE, "reached");
	mav_flight_stop();
}
END_TEST

static const enum command_kind stops[] = { COMMAND_DISARM, COMMAND_KILL };

START_TEST(a_rover_that_was_stopped_under_way_stays_when_it_is_armed)
{
	set_out(MAVSIM_ROVER);
	mav_flight_give(command_of(stops[_i]));
	mav_flight_run(5000);
	mav_flight_say("arm");
	expect_to_stay();
	mav_flight_stop();
}
END_TEST

START_TEST(a_kill_is_a_fall_although_the_vehicle_says_it_has_landed)
{
	set_out(multirotors[_i]);
	expect_refusal(command_of(COMMAND_DISARM), "in the air");
	mav_flight_give(command_of(COMMAND_KILL));
	FLIGHT_UNTIL(status->landing.verdict != LANDING_NONE, 20);
	ck_assert_int_eq(status->landing.verdict, LANDING_FELL);
	mav_flight_stop();
}
END_TEST

START_TEST(it_takes_off_again_from_the_mode_that_a_landing_left)
{
	set_out(multirotors[_i]);
	mav_flight_give(command_of(COMMAND_LAND));
	mav_flight_expect_end(OUTCOME_DONE, "landed and disarmed");
	mav_flight_take_off(12);
	ck_assert_double_eq_tol(mav_flight_truth().height, 12, 1.1);
	ck_assert_int_eq(status->takeovers, 0);
	mav_flight_stop();
}
END_TEST

START_TEST(a_plane_that_circles_home_has_not_landed)
{
	set_out(MAVSIM_PLANE);
	mav_flight_give(command_of(COMMAND_RETURN_HOME));
	mav_flight_expect_end(OUTCOME_DONE, "above home, for the pilot to land");
	expect_refusal(command_of(COMMAND_LAND), "no landing pattern");
	mav_flight_stop();
}
END_TEST

START_TEST(the_autopilot_says_why_it_will_not_arm)
{
	mav_flight_start(all[_i], MAV_AUTHORITY_ARM);
	mav_flight_say("battery critical");
	mav_flight_run(15000);
	expect_refusal(command_of(COMMAND_ARM), "refused to arm");
	ck_assert_ptr_nonnull(strcasestr(flight.answer, "battery"));
	mav_flight_run(1500);
	ASSERT_CONTAINS(status->warnings, "battery");
	mav_flight_stop();
}
END_TEST

/* Authority */

START_TEST(at_observe_nothing_is_commanded)
{
	mav_flight_start(all[_i], MAV_AUTHORITY_OBSERVE);
	mav_flight_say("arm");
	mav_flight_run(2000);
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++)
		if (kind != COMMAND_PATROL && mav_flight_ask(command_of(kind)))
			ASSERT_CONTAINS(flight.answer, "already holding");
	mav_flight_run(5000);
	ck_assert_uint_eq(flight.commands_sent, 0);
	mav_flight_stop();
}
END_TEST

START_TEST(at_guided_it_is_led_only_in_the_pilots_mode)
{
	mav_flight_start(multirotors[_i], MAV_AUTHORITY_GUIDED);
	mav_flight_say("pilot loiter");
	mav_flight_say("arm");
	mav_flight_say("takeoff 20");
	mav_flight_run(20000);
	expect_silent_refusal(going_to(300, 0, 20), "the pilot has it");
	mav_flight_say("pilot guided");
	mav_flight_run(2000);

	const char *mode = mav_flight_truth().mode;

	mav_flight_give(going_to(300, 0, 20));
	mav_flight_run(10000);
	mav_flight_give(command_of(COMMAND_HOLD));
	expect_to_stay();
	expect_refusal(command_of(COMMAND_LAND), "--authority modes");
	mav_flight_give(command_of(COMMAND_RETURN_HOME));
	mav_flight_expect_end(OUTCOME_DONE, "above home");
	ck_assert_str_eq(mav_flight_truth().mode, mode);
	mav_flight_stop();
}
END_TEST

START_TEST(at_modes_a_takeoff_waits_for_the_pilot_to_arm)
{
	mav_flight_start(multirotors[_i], MAV_AUTHORITY_MODES);
	expect_silent_refusal(command_of(COMMAND_ARM), "--authority arm");
	mav_flight_give(command_of(COMMAND_TAKEOFF));
	ASSERT_CONTAINS(flight.answer, "waiting for the pilot to arm");
	mav_flight_run(20000);
	ck_assert_uint_eq(flight.commands_sent, 0);
	mav_flight_say("arm");
	mav_flight_expect_end(OUTCOME_DONE, "reached its height");
	expect_refusal(command_of(COMMAND_KILL), "--authority arm");
	mav_flight_stop();
}
END_TEST

START_TEST(it_is_not_steered_unless_it_would_outlive_a_dead_radio)
{
	set_out(all[_i]);
	expect_refusal(command_of(COMMAND_ARM),
		       status->kind == KIND_ROVER ? "under way" : "in the air");
	flight.driver.station_failsafe = TRUTH_UNKNOWN;
	expect_refusal(going_to(0, 50, 30), "not been read yet");
	flight.driver.station_failsafe = TRUTH_NO;
	expect_silent_refusal(going_to(0, 50, 30), "if the radio died");
	ASSERT_CONTAINS(status->warnings, "no_ground_station_failsafe");
	mav_flight_give(command_of(COMMAND_HOLD));
	mav_flight_give(command_of(COMMAND_RETURN_HOME));
	mav_flight_stop();
}
END_TEST

static const uint8_t other_types[] = { MAV_TYPE_SURFACE_BOAT, MAV_TYPE_HELICOPTER, 20 };

START_TEST(another_kind_of_vehicle_is_shown_and_not_commanded)
{
	const struct mav_message heartbeat = {
		.id = MAV_HEARTBEAT,
		.heartbeat = { 3, other_types[_i], MAV_AUTOPILOT_ARDUPILOTMEGA,
			       MAV_MODE_FLAG_SAFETY_ARMED },
	};

	mav_flight_start(MAVSIM_COPTER, MAV_AUTHORITY_ARM);
	flight.radio_is_off = true;
	mav_flight_run(200);
	mav_driver_receive(&flight.driver, &heartbeat, flight.now_ms);
	mav_flight_run(100);
	ck_assert(status->armed == TRUTH_YES && status->kind == KIND_UNKNOWN);
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++)
		ASSERT_CONTAINS(status->refusals[kind],
				kind == COMMAND_RESUME ? "paused" : "does not command it");
	mav_flight_stop();
}
END_TEST

/* The pilot and failsafes */

static const char *const takeovers[] = { "pilot loiter", "pilot return" };

START_TEST(it_is_never_taken_back_from_the_pilot)
{
	set_out(stoppers[_i]);
	for (size_t i = 0; i < ARRAY_LEN(takeovers); i++) {
		mav_flight_say(takeovers[i]);
		mav_flight_expect_end(OUTCOME_PILOT, "the pilot selected");
		expect_silent_refusal(going_to(0, 50, 30), "the pilot has it");
		expect_silent_refusal(command_of(COMMAND_LAND),
				      status->kind == KIND_ROVER ? "rover" : "the pilot has it");
		mav_flight_say("pilot guided");
		mav_flight_run(2000);
		mav_flight_give(going_to(400, 0, 30));
		mav_flight_run(8000);
	}
	ck_assert_int_eq(status->takeovers, 2);
	mav_flight_stop();
}
END_TEST

static const struct {
	const char *line, *cause;
} faults[] = { { "rc off", "rc_link_lost" },
	       { "gps off", "position_lost" },
	       { "battery critical", "battery_critical" } };

START_TEST(a_failsafe_is_named_and_keeps_the_vehicle)
{
	for (size_t i = 0; i < ARRAY_LEN(all); i++) {
		flight = (struct mav_flight){ 0 };
		set_out(all[i]);
		if (all[i] != MAVSIM_PX4)
			mav_flight_say("set BATT_FS_CRT_ACT 2");
		mav_flight_say(faults[_i].line);
		mav_flight_expect_end(OUTCOME_FAILSAFE, faults[_i].cause);
		FLIGHT_UNTIL(!status->hovers || status->kind == KIND_ROVER ||
				     status->mode != MODE_HOLD,
			     15);
		mav_flight_run(3000);
		expect_silent_refusal(going_to(0, 50, 30), "in failsafe");
		ck_assert(status->failsafes == 1 && status->takeovers == 0);
		mav_flight_stop();
	}
}
END_TEST

START_TEST(a_failsafe_that_does_nothing_leaves_the_return_to_muster)
{
	set_out(MAVSIM_COPTER);
	mav_flight_say("battery critical");
	mav_flight_expect_end(OUTCOME_FAILSAFE, "battery");
	ck_assert_str_eq(mav_flight_truth().mode, "GUIDED");
	mav_flight_give(command_of(COMMAND_RETURN_HOME));
	mav_flight_expect_end(OUTCOME_DONE, "landed");
	mav_flight_stop();
}
END_TEST

START_TEST(a_return_that_began_in_a_silence_is_the_failsafes)
{
	static const char *const timeouts[] = { "set FS_GCS_TIMEOUT 5", "set COM_DL_LOSS_T 5",
						"set FS_GCS_TIMEOUT 5" };

	set_out(stoppers[_i]);
	mav_flight_say(timeouts[_i]);
	flight.radio_is_off = true;
	mav_flight_run(14000);
	flight.radio_is_off = false;
	mav_flight_expect_end(OUTCOME_FAILSAFE, "station_link_lost");

	const char *mode = mav_flight_truth().mode;

	mav_flight_run(5000);
	ck_assert_str_eq(mav_flight_truth().mode, mode);
	ck_assert_int_eq(status->takeovers, 0);
	mav_flight_stop();
}
END_TEST

/* Patrols */

static struct command patrol_of(int loops, double east)
{
	static struct mission_item points[3];
	struct command command = command_of(COMMAND_PATROL);

	for (size_t i = 0; i < ARRAY_LEN(points); i++) {
		points[i] = mission_item_of(MISSION_WAYPOINT);
		points[i].point = place(i == 2 ? 0 : 80, i == 0 ? 0 : east);
	}
	command.route = (struct mission){ points, ARRAY_LEN(points) };
	command.loops = loops;
	command.height = 30;
	return command;
}

/* Returns for how many seconds it was at the point. */
static double expect_visit(const struct command *patrol, int visit)
{
	struct mission_item point = command_waypoint(patrol, visit);
	double near = status->kind == KIND_PLANE ? 120 : 5;

	FLIGHT_UNTIL(distance_to(point.point) < near, 300);
	ck_assert(status->kind != KIND_MULTIROTOR ||
		  fabs(mav_flight_truth().height - point.altitude) < 3);

	int64_t since_ms = flight.now_ms;

	FLIGHT_UNTIL(distance_to(point.point) >= near, 300);
	return (double)(flight.now_ms - since_ms) / 1000;
}

START_TEST(each_point_has_its_own_height_speed_and_hold)
{
	mav_flight_start(stoppers[_i], MAV_AUTHORITY_ARM);

	struct command patrol = patrol_of(2, 80);

	patrol.start = 1;
	patrol.route.items[1].altitude = 20;
	patrol.route.items[1].hold = 20;
	patrol.route.items[2].speed = 1.5;
	mav_flight_give(patrol);
	ck_assert_int_eq(status->task.item, 1);
	ck_assert_double_gt(expect_visit(&patrol, 1), 20);
	mav_flight_give(command_of(COMMAND_HOLD));
	mav_flight_give(command_of(COMMAND_RESUME));
	mav_flight_run(10000);
	ck_assert_double_eq_tol(mav_flight_truth().speed, 1.5, 0.3);
	for (int visit = 2; visit < 6; visit++)
		expect_visit(&patrol, visit);
	ck_assert(status->task.phase == PHASE_RUNNING && status->armed == TRUTH_YES);
	mav_flight_expect_end(OUTCOME_DONE, "passed every point");
	ck_assert(!mav_flight_truth().armed && distance_to(HOME) < 6);
	mav_flight_stop();
}
END_TEST

START_TEST(a_new_patrol_begins_at_its_first_point)
{
	mav_flight_start(all[_i], MAV_AUTHORITY_ARM);
	mav_flight_give(patrol_of(1, 80));
	FLIGHT_UNTIL(status->task.item == 2, 400);
	mav_flight_give(command_of(COMMAND_HOLD));

	struct command second = patrol_of(1, -80);

	mav_flight_give(second);
	for (int visit = 0; visit < 3; visit++)
		expect_visit(&second, visit);
	FLIGHT_UNTIL(status->task.arrived, 300);
	ck_assert_int_eq(status->early_ends, 0);
	mav_flight_stop();
}
END_TEST

START_TEST(a_route_that_does_not_fit_is_flown_in_parts)
{
	static struct mavsim_traits small;

	mav_flight_start(stoppers[_i], MAV_AUTHORITY_ARM);
	small = *flight.vehicle.traits;
	small.capacity[MAV_MISSION_TYPE_MISSION] = 12;
	flight.vehicle.traits = &small;

	struct command patrol = patrol_of(6, 80);

	mav_flight_give(patrol);
	for (int visit = 0; visit < 18; visit++)
		expect_visit(&patrol, visit);
	mav_flight_expect_end(OUTCOME_DONE, "passed every point");
	mav_flight_stop();
}
END_TEST

START_TEST(at_observe_the_pilot_starts_a_patrol_and_muster_tracks_it)
{
	mav_flight_start(stoppers[_i], MAV_AUTHORITY_OBSERVE);
	mav_flight_give(patrol_of(1, 80));
	ASSERT_CONTAINS(flight.answer, "waiting for the pilot to arm and select");

	unsigned int sent = flight.commands_sent;

	mav_flight_run(10000);
	mav_flight_say("arm");
	mav_flight_say("pilot auto");
	FLIGHT_UNTIL(status->task.item == 1, 200);
	flight.radio_is_off = true;
	mav_flight_run(35000);
	flight.radio_is_off = false;
	mav_flight_expect_end(OUTCOME_DONE, "passed every point");
	ck_assert_uint_eq(flight.commands_sent, sent);
	mav_flight_stop();
}
END_TEST

START_TEST(a_restarted_link_adopts_only_that_very_route)
{
	mav_flight_start(stoppers[_i], MAV_AUTHORITY_ARM);
	mav_flight_give(patrol_of(2, 80));
	FLIGHT_UNTIL(status->task.item == 4, 600);
	for (int east = 81; east >= 80; east--) {
		struct command adopt = patrol_of(2, east);

		adopt.kind = COMMAND_ADOPT;
		adopt.item = 3;
		mav_flight_restart_link(MAV_AUTHORITY_ARM);
		ck_assert_int_eq(mav_flight_ask(adopt), east == 80);
	}
	ck_assert_int_eq(status->task.item, 4);
	mav_flight_expect_end(OUTCOME_DONE, "passed every point");
	mav_flight_stop();
}
END_TEST

START_TEST(a_point_that_was_skipped_is_not_counted)
{
	mav_flight_start(stoppers[_i], MAV_AUTHORITY_ARM);
	mav_flight_give(patrol_of(1, 80));
	FLIGHT_UNTIL(distance_to(HOME) > 5, 100);

	const struct mav_message skip = {
		.id = MAV_MISSION_SET_CURRENT,
		.mission_set_current.seq = (uint16_t)(flight.driver.patrol.route.end - 1),
	};

	mavsim_vehicle_receive(&flight.vehicle, (struct mav_target){ 254, 190 }, &skip,
			       flight.now_ms);
	mav_flight_expect_end(OUTCOME_FAILED, "skipped point");
	mav_flight_stop();
}
END_TEST

START_TEST(a_return_before_the_last_point_is_the_pilots)
{
	mav_flight_start(all[_i], MAV_AUTHORITY_ARM);
	mav_flight_give(patrol_of(1, 80));
	FLIGHT_UNTIL(status->task.item == 2, 400);
	mav_flight_say("pilot return");
	mav_flight_expect_end(OUTCOME_PILOT, "the pilot selected");
	mav_flight_stop();
}
END_TEST

TEST_MAIN(60, EACH(heights_speeds_and_headings_are_flown_on_a_lossy_radio, all),
	  EACH(a_hold_stops_it_whatever_the_throttle_stick, stoppers),
	  EACH(no_target_is_sent_to_an_aircraft_on_the_ground, multirotors),
	  ONCE(a_copter_that_another_station_paused_still_goes),
	  EACH(a_rover_that_was_stopped_under_way_stays_when_it_is_armed, stops),
	  EACH(a_kill_is_a_fall_although_the_vehicle_says_it_has_landed, multirotors),
	  EACH(it_takes_off_again_from_the_mode_that_a_landing_left, multirotors),
	  ONCE(a_plane_that_circles_home_has_not_landed),
	  EACH(the_autopilot_says_why_it_will_not_arm, all),
	  EACH(at_observe_nothing_is_commanded, all),
	  EACH(at_guided_it_is_led_only_in_the_pilots_mode, multirotors),
	  EACH(at_modes_a_takeoff_waits_for_the_pilot_to_arm, multirotors),
	  EACH(it_is_not_steered_unless_it_would_outlive_a_dead_radio, all),
	  EACH(another_kind_of_vehicle_is_shown_and_not_commanded, other_types),
	  EACH(it_is_never_taken_back_from_the_pilot, stoppers),
	  EACH(a_failsafe_is_named_and_keeps_the_vehicle, faults),
	  ONCE(a_failsafe_that_does_nothing_leaves_the_return_to_muster),
	  EACH(a_return_that_began_in_a_silence_is_the_failsafes, stoppers),
	  EACH(each_point_has_its_own_height_speed_and_hold, stoppers),
	  EACH(a_new_patrol_begins_at_its_first_point, all),
	  EACH(a_route_that_does_not_fit_is_flown_in_parts, stoppers),
	  EACH(at_observe_the_pilot_starts_a_patrol_and_muster_tracks_it, stoppers),
	  EACH(a_restarted_link_adopts_only_that_very_route, stoppers),
	  EACH(a_point_that_was_skipped_is_not_counted, stoppers),
	  EACH(a_return_before_the_last_point_is_the_pilots, all))
