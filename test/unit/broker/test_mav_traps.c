/* Messages that a firmware takes amiss, and answers of its own that mean less than they say. */
#include "test/unit/broker/mav_flight.h"

#include <math.h>

#define HOME ((struct geo_point){ 47, 8 })

static const enum mavsim_firmware all[] = { MAVSIM_COPTER, MAVSIM_PX4, MAVSIM_ROVER, MAVSIM_PLANE };
static const enum mavsim_firmware stoppers[] = { MAVSIM_COPTER, MAVSIM_PX4, MAVSIM_ROVER };

static const struct vehicle_status *const status = &flight.link.status;

static struct command going_north(double metres)
{
	struct command command = command_of(COMMAND_GOTO);

	command.target = geo_point_at(HOME, (struct geo_offset){ metres, 0 });
	command.height = 30;
	return command;
}

static struct command patrol_north(void)
{
	static struct mission_item points[2];
	struct command command = command_of(COMMAND_PATROL);

	for (size_t i = 0; i < ARRAY_LEN(points); i++) {
		points[i] = mission_item_of(MISSION_WAYPOINT);
		points[i].point = going_north(600 * (double)(i + 1)).target;
	}
	command.route = (struct mission){ points, ARRAY_LEN(points) };
	command.loops = 1;
	command.height = 30;
	return command;
}

static int targets_sent;

static void refuse_harmful(const struct mav_message *sent)
{
	const struct mav_command_long *as_long = &sent->command_long;
	const struct mav_command_int *as_int = &sent->command_int;
	bool is_px4 = flight.vehicle.config.firmware == MAVSIM_PX4;

	ck_assert_msg(sent->id != MAV_REQUEST_DATA_STREAM, "Plane and Rover store its rates");
	ck_assert_msg(sent->id != MAV_SET_POSITION_TARGET_GLOBAL_INT,
		      "Plane takes only its height");
	ck_assert_msg(sent->id != MAV_SETUP_SIGNING, "it carries the key in clear");
	if (sent->id == MAV_COMMAND_LONG) {
		ck_assert_msg(is_px4 || !isnan(as_long->param1 + as_long->param2 + as_long->param3 +
					       as_long->param4 + as_long->param5 + as_long->param6 +
					       as_long->param7),
			      "NaN in command %d", as_long->command);
		ck_assert_msg(!is_px4 || as_long->command != MAV_CMD_MISSION_START, "it arms PX4");
		ck_assert_msg(as_long->command != MAV_CMD_DO_FLIGHTTERMINATION, "PX4 stays armed");
	} else if (sent->id == MAV_COMMAND_INT) {
		ck_assert_msg(is_px4 || !isnan(as_int->param1 + as_int->param3 + as_int->param4 +
					       as_int->z),
			      "NaN in a target");
		ck_assert_msg(as_int->param2 == 0, "a target that may change the mode");
		targets_sent++;
	}
}

START_TEST(no_command_sends_what_a_firmware_takes_amiss)
{
	flight.watch = refuse_harmful;
	mav_flight_start(all[_i], MAV_AUTHORITY_ARM);
	mav_flight_take_off(30);
	mav_flight_give(going_north(400));
	mav_flight_run(8000);
	mav_flight_give(command_of(COMMAND_HOLD));
	mav_flight_give(patrol_north());
	mav_flight_run(8000);
	mav_flight_give(command_of(COMMAND_RETURN_HOME));
	mav_flight_give(command_of(COMMAND_KILL));
	ck_assert_int_gt(targets_sent, 0);
	mav_flight_stop();
}
END_TEST

/* PX4 accepts a target inside a zone of its fence, and objects only in a text. */
START_TEST(a_target_that_is_accepted_and_not_flown_to_is_a_failure)
{
	const struct command going = going_north(100);
	const struct mav_mission_item_int zone = { .command = MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION,
						   .param1 = 10,
						   .x = (int32_t)lround(going.target.lat * 1e7),
						   .y = (int32_t)lround(going.target.lon * 1e7) };

	mav_flight_start(MAVSIM_PX4, MAV_AUTHORITY_ARM);
	mav_transfer_upload(&flight.driver.transfer, MAV_MISSION_TYPE_FENCE, &zone, 1,
			    flight.now_ms);
	FLIGHT_UNTIL(flight.driver.transfer.state == MAV_TRANSFER_DONE, 10);
	mav_flight_take_off(30);
	ck_assert_msg(!mav_flight_ask(going), "%s", flight.answer);
	ck_assert_int_eq(status->task.outcome, OUTCOME_FAILED);
	ck_assert_double_lt(geo_distance(mav_flight_truth().point, HOME), 2);
	mav_flight_stop();
}
END_TEST

START_TEST(an_accepted_request_for_home_is_no_home)
{
	const struct mav_message accepted = { MAV_COMMAND_ACK,
					      .command_ack.command = MAV_CMD_REQUEST_MESSAGE };

	mav_flight_start(MAVSIM_COPTER, MAV_AUTHORITY_ARM);
	flight.radio_is_off = true;
	mav_flight_run(100);
	flight.link.telemetry.home = telemetry_unknown().home;
	mav_driver_receive(&flight.driver, &accepted, flight.now_ms);
	ck_assert(!mav_flight_ask(patrol_north()));
	ASSERT_CONTAINS(flight.answer, "no home yet");
	flight.radio_is_off = false;
	FLIGHT_UNTIL(flight.link.telemetry.home.at_ms, 10);
	mav_flight_give(patrol_north());
	mav_flight_stop();
}
END_TEST

START_TEST(reports_of_reached_items_do_not_move_a_patrol_on)
{
	struct mav_message reached = { .id = MAV_MISSION_ITEM_REACHED };

	mav_flight_start(stoppers[_i], MAV_AUTHORITY_ARM);
	mav_flight_give(patrol_north());
	FLIGHT_UNTIL(geo_distance(mav_flight_truth().point, HOME) > 20, 100);
	for (size_t i = 0; i < 2 * flight.driver.patrol.route.list.count; i++) {
		reached.mission_item_reached.seq = (uint16_t)(i / 2);
		mav_driver_receive(&flight.driver, &reached, flight.now_ms);
		mav_flight_run(100);
	}
	ck_assert(status->task.phase == PHASE_RUNNING && status->task.item == 0);
	mav_flight_stop();
}
END_TEST

TEST_MAIN(60, EACH(no_command_sends_what_a_firmware_takes_amiss, all),
	  ONCE(a_target_that_is_accepted_and_not_flown_to_is_a_failure),
	  ONCE(an_accepted_request_for_home_is_no_home),
	  EACH(reports_of_reached_items_do_not_move_a_patrol_on, stoppers))
