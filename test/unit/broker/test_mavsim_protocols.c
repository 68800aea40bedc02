/* The simulator's missions, fences, parameters and streams, with the real firmwares' traps. */
#include "test/unit/broker/mavsim_station.h"

static const enum mavsim_firmware copters[] = { MAVSIM_COPTER, MAVSIM_PX4 };

/* A takeoff, waypoints at one and two times `north`, and a last item. */
static int upload_route(double north, uint16_t last, size_t unsent)
{
	bool is_px4 = vehicle.config.firmware == MAVSIM_PX4;
	struct mav_mission_item_int items[] = {
		item_at(MAV_CMD_NAV_WAYPOINT, 0, 0, 0),
		item_at(MAV_CMD_NAV_TAKEOFF, 0, 0, 20),
		item_at(MAV_CMD_NAV_WAYPOINT, north, 0, 20),
		item_at(MAV_CMD_NAV_WAYPOINT, 2 * north, 0, 20),
		item_at(last, 3 * north, 0, 20),
	};
	size_t count = ARRAY_LEN(items) - is_px4;

	if (last == MAV_CMD_NAV_RETURN_TO_LAUNCH)
		items[4] = (struct mav_mission_item_int){ .command = last,
							  .frame = MAV_FRAME_MISSION };
	return upload(MAV_MISSION_TYPE_MISSION, items + is_px4, count, count - unsent);
}

static int32_t latitude_of_item(uint16_t seq)
{
	tell((struct mav_message){ MAV_MISSION_REQUEST_INT, .mission_request_int.seq = seq });
	return latest[MAV_MISSION_ITEM_INT].mission_item_int.x;
}

static struct mav_mission_current current(void)
{
	return fetch(MAV_MISSION_CURRENT)->mission_current;
}

static void start_mission(void)
{
	if (vehicle.config.firmware != MAVSIM_PX4)
		say("arm");
	ACCEPTED(command(MAV_CMD_MISSION_START, 0, 0, 0, 0));
}

START_TEST(an_abandoned_upload_leaves_a_mixture_only_on_ardupilot)
{
	start(copters[_i]);
	ACCEPTED(upload_route(50, MAV_CMD_NAV_WAYPOINT, 0));
	ck_assert_int_eq(upload_route(70, MAV_CMD_NAV_WAYPOINT, 2), -1);
	run(9);
	ck_assert_int_eq(heard[MAV_MISSION_ACK], !_i);
	ck_assert_int_eq(latitude_of_item(2 - _i), item_at(0, _i ? 50 : 70, 0, 0).x);
	ck_assert_int_eq(latitude_of_item(3 - _i), item_at(0, 100, 0, 0).x);
}
END_TEST

START_TEST(px4_calls_a_mission_complete_before_its_return)
{
	start(copters[_i]);
	ACCEPTED(upload_route(50, MAV_CMD_NAV_RETURN_TO_LAUNCH, 0));
	start_mission();
	for (int i = 0; i < 200 && current().mission_state != MAV_MISSION_STATE_COMPLETE; i++)
		run(1);
	ck_assert_int_eq(vehicle.armed, _i);
	ck_assert_int_eq(current().seq, _i ? 3 : 0);
	ASSERT_MODE(_i ? "Return" : "AUTO");
	ASSERT_NORTH(_i ? 100 : 0);
}
END_TEST

START_TEST(a_new_mission_goes_on_from_the_old_index)
{
	start(copters[_i]);
	ACCEPTED(upload_route(100, MAV_CMD_NAV_WAYPOINT, 0));
	start_mission();
	for (int i = 0; i < 200 && current().seq != 3 - _i; i++)
		run(1);
	say("pilot guided");
	ACCEPTED(upload_route(30, MAV_CMD_NAV_WAYPOINT, 0));
	say("pilot auto");
	ck_assert_int_eq(current().seq, 3 - _i);
	run(60);
	ASSERT_NORTH(90);
	ASSERT_MODE(_i ? "Hold" : "AUTO");
}
END_TEST

static const enum mavsim_firmware others[] = { MAVSIM_PLANE, MAVSIM_ROVER };

START_TEST(a_plane_lands_by_its_mission_and_a_rover_stands_at_the_end)
{
	start(others[_i]);
	ACCEPTED(upload_route(300, _i ? MAV_CMD_NAV_WAYPOINT : MAV_CMD_NAV_LAND, 0));
	start_mission();
	run(240);
	ck_assert_int_eq(current().mission_state, MAV_MISSION_STATE_COMPLETE);
	ck_assert(sim_body_is_at_rest(&vehicle.body));
	ck_assert_double_eq_tol(vehicle.body.position.north, 900, _i ? 2 : 120);
	ck_assert_int_eq(vehicle.armed, _i);
}
END_TEST

START_TEST(a_goto_flies_into_a_zone_on_its_way)
{
	start_under_way(copters[_i]);

	struct mav_mission_item_int zone = item_at(MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION, 50, 0, 0);

	zone.param1 = 10;
	ACCEPTED(upload(MAV_MISSION_TYPE_FENCE, &zone, 1, 1));
	if (!_i) {
		ACCEPTED(command_int(goto_at(50, 20)));
		ACCEPTED(command(MAV_CMD_DO_FENCE_ENABLE, 1, 0, 0, 0));
	}
	ck_assert_int_eq(command_int(goto_at(50, 20)),
			 _i ? MAV_RESULT_ACCEPTED : MAV_RESULT_FAILED);
	ACCEPTED(command_int(goto_at(100, 20)));
	run(12);
	ASSERT_MODE(_i ? "Hold" : "RTL");
	ck_assert_double_lt(vehicle.body.position.north, 60);
	ck_assert_int_eq(status(), _i ? MAV_STATE_CRITICAL : MAV_STATE_ACTIVE);
}
END_TEST

START_TEST(px4_stores_an_integers_bytes_and_ardupilot_its_value)
{
	struct mav_message set = { MAV_PARAM_SET,
				   .param_set = { 300, .param_type = MAV_PARAM_TYPE_INT32 } };

	start(copters[_i]);
	TEXT_SET(set.param_set.param_id, "%s", _i ? "NAV_DLL_ACT" : "FS_GCS_ENABLE");
	tell(set);
	ck_assert_double_eq(vehicle.parameters.settings[MAVSIM_STATION_FAILSAFE],
			    _i ? 0x43960000 : 127);
	ck_assert_float_eq(latest[MAV_PARAM_VALUE].param_value.param_value, _i ? 300 : 127);
	set.param_set.param_id[0] = 'X';
	tell(set);
	ck_assert_int_eq(heard[MAV_PARAM_ERROR], _i);
	tell((struct mav_message){ .id = MAV_PARAM_REQUEST_LIST });
	run(2);
	ck_assert_int_eq(heard[MAV_PARAM_VALUE],
			 1 + latest[MAV_PARAM_VALUE].param_value.param_count);
}
END_TEST

static int positions_in_ten_seconds(void)
{
	heard[MAV_GLOBAL_POSITION_INT] = 0;
	run(10);
	return heard[MAV_GLOBAL_POSITION_INT];
}

static void report_room(int times, uint8_t percent)
{
	for (int i = 0; i < times; i++)
		tell((struct mav_message){ MAV_RADIO_STATUS, .radio_status.txbuf = percent });
	run(1);
}

START_TEST(copter_streams_only_when_asked_and_stays_slow_after_a_full_radio)
{
	start(MAVSIM_COPTER);
	ck_assert_int_eq(positions_in_ten_seconds(), 0);
	ACCEPTED(command(MAV_CMD_SET_MESSAGE_INTERVAL, MAV_GLOBAL_POSITION_INT, 1e5F, 0, 0));
	report_room(10, 10);
	ck_assert_int_lt(positions_in_ten_seconds(), 20);
	report_room(15, 100);
	ck_assert_int_eq(positions_in_ten_seconds(), 100);
	say("reboot");
	ck_assert_int_eq(positions_in_ten_seconds(), 0);
}
END_TEST

START_TEST(rover_stores_the_rate_of_a_data_stream)
{
	start(MAVSIM_ROVER);
	tell((struct mav_message){ MAV_REQUEST_DATA_STREAM,
				   .request_data_stream = { 4, .start_stop = 1 } });
	say("reboot");
	run(1);
	ck_assert_int_eq(positions_in_ten_seconds(), 40);
}
END_TEST

START_TEST(ardupilot_obeys_what_is_meant_for_another_component)
{
	struct mav_message arm = { MAV_COMMAND_LONG,
				   .command_long = { 1, .command = MAV_CMD_COMPONENT_ARM_DISARM } };

	start(copters[_i]);
	mav_set_target(&arm, (struct mav_target){ 2, 1 });
	tell(arm);
	ck_assert(!vehicle.armed);
	mav_set_target(&arm, (struct mav_target){ 1, 100 });
	tell(arm);
	ck_assert_int_eq(vehicle.armed, !_i);
}
END_TEST

static const enum mavsim_firmware all[] = { MAVSIM_COPTER, MAVSIM_PLANE, MAVSIM_ROVER, MAVSIM_PX4 };

START_TEST(the_automatic_pilot_flies_a_mission_that_was_read_back_and_packs_up)
{
	start(all[_i]);
	vehicle.config.auto_pilot = true;
	ACCEPTED(upload_route(100, MAV_CMD_NAV_WAYPOINT, 0));
	run(10);
	ck_assert(!vehicle.armed);
	latitude_of_item(vehicle.lists[0].count - 1);
	run(10);
	ck_assert(vehicle.armed);
	run(200);
	ck_assert(vehicle.mission.complete && !vehicle.armed && sim_body_is_at_rest(&vehicle.body));
	ck_assert_double_eq(vehicle.body.battery.drawn_mah, 0);
}
END_TEST

TEST_MAIN(30, EACH(an_abandoned_upload_leaves_a_mixture_only_on_ardupilot, copters),
	  EACH(px4_calls_a_mission_complete_before_its_return, copters),
	  EACH(a_new_mission_goes_on_from_the_old_index, copters),
	  EACH(a_plane_lands_by_its_mission_and_a_rover_stands_at_the_end, others),
	  EACH(a_goto_flies_into_a_zone_on_its_way, copters),
	  EACH(px4_stores_an_integers_bytes_and_ardupilot_its_value, copters),
	  ONCE(copter_streams_only_when_asked_and_stays_slow_after_a_full_radio),
	  ONCE(rover_stores_the_rate_of_a_data_stream),
	  EACH(ardupilot_obeys_what_is_meant_for_another_component, copters),
	  EACH(the_automatic_pilot_flies_a_mission_that_was_read_back_and_packs_up, all))
