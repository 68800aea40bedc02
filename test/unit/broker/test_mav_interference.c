/* A pilot, another station or the radio acts while the driver is in the middle of something. */
#include "broker/mavlink/daemon/vehicle.h"
#include "libcommon/daemon/worker.h"
#include "test/unit/broker/mav_flight.h"

#include <event2/event.h>
#include <unistd.h>
#include <utime.h>

#define HOME ((struct geo_point){ 47, 8 })

static const enum mavsim_firmware stoppers[] = { MAVSIM_COPTER, MAVSIM_PX4, MAVSIM_ROVER };
static const enum mavsim_firmware multirotors[] = { MAVSIM_COPTER, MAVSIM_PX4 };

static const struct vehicle_status *const status = &flight.link.status;
static const struct mavsim_list *const mission = &flight.vehicle.lists[MAV_MISSION_TYPE_MISSION];

static struct geo_point place(double north, double east)
{
	return geo_point_at(HOME, (struct geo_offset){ north, east });
}

static struct command patrol_of(int loops)
{
	static struct mission_item points[3];
	struct command command = command_of(COMMAND_PATROL);

	for (size_t i = 0; i < ARRAY_LEN(points); i++) {
		points[i] = mission_item_of(MISSION_WAYPOINT);
		points[i].point = place(i == 2 ? 0 : 200, i == 0 ? 0 : 200);
	}
	command.route = (struct mission){ points, ARRAY_LEN(points) };
	command.loops = loops;
	command.height = 30;
	return command;
}

static struct command going_north(void)
{
	struct command command = command_of(COMMAND_GOTO);

	command.target = place(400, 0);
	command.height = 30;
	return command;
}

static void give_without_waiting(struct command command)
{
	command.task = command.task ?: (int64_t)flight.sequence + 1;
	link_command(&flight.link, &(struct link_request){ &command, ++flight.sequence, NULL },
		     flight.now_ms);
}

static void expect_to_stay_disarmed(void)
{
	for (int second = 0; second < 30; second++) {
		mav_flight_run(1000);
		ck_assert(!flight.vehicle.armed);
	}
}

static void let_the_pilot_fly(enum mavsim_firmware firmware)
{
	mav_flight_start(firmware, MAV_AUTHORITY_ARM);
	mav_flight_say("pilot loiter");
	mav_flight_say("arm");
	mav_flight_say("takeoff 20");
	mav_flight_run(20000);
}

/* The pilot */

START_TEST(a_patrol_that_waited_for_the_pilot_does_not_arm_what_the_pilot_has_landed)
{
	let_the_pilot_fly(multirotors[_i]);
	mav_flight_give(patrol_of(1));
	ck_assert_int_eq(status->task.phase, PHASE_WAITING);
	mav_flight_say("land");
	FLIGHT_UNTIL(!flight.vehicle.armed, 90);
	expect_to_stay_disarmed();
	mav_flight_expect_end(OUTCOME_FAILED, "disarmed");
	mav_flight_stop();
}
END_TEST

START_TEST(a_takeoff_does_not_arm_again_what_someone_has_disarmed)
{
	mav_flight_start(multirotors[_i], MAV_AUTHORITY_ARM);
	give_without_waiting(command_of(COMMAND_TAKEOFF));
	FLIGHT_UNTIL(status->armed == TRUTH_YES, 10);
	mav_flight_say("disarm");
	expect_to_stay_disarmed();
	mav_flight_expect_end(OUTCOME_FAILED, "disarmed");
	mav_flight_stop();
}
END_TEST

START_TEST(a_return_that_ends_the_pilots_own_flight_is_the_pilots)
{
	let_the_pilot_fly(multirotors[_i]);
	mav_flight_say("pilot return");
	mav_flight_run(3000);
	ck_assert_msg(!mav_flight_ask(going_north()), "%s", flight.answer);
	ASSERT_CONTAINS(flight.answer, "the pilot has it");
	mav_flight_say("pilot guided");
	mav_flight_run(2000);
	mav_flight_give(going_north());
	mav_flight_stop();
}
END_TEST

START_TEST(a_rover_whose_pilot_stops_for_a_moment_is_still_the_pilots)
{
	mav_flight_start(MAVSIM_ROVER, MAV_AUTHORITY_ARM);
	mav_flight_say("pilot manual");
	mav_flight_say("arm");
	mav_flight_run(2000);

	/* The simulator's pilot has no throttle for a rover. */
	flight.link.telemetry.motion.speed = 2;
	mav_driver_receive(&flight.driver,
			   &(struct mav_message){ .id = MAV_HEARTBEAT,
						  .heartbeat = flight.driver.transfer.vehicle },
			   flight.now_ms);
	mav_flight_run(3000);
	ck_assert_msg(!mav_flight_ask(going_north()), "%s", flight.answer);
	ASSERT_CONTAINS(flight.answer, "the pilot has it");
	mav_flight_stop();
}
END_TEST

/* Another station, on a radio of its own */

static void tell_vehicle(struct mav_message message)
{
	mavsim_vehicle_receive(&flight.vehicle, (struct mav_target){ 254, 190 }, &message,
			       flight.now_ms);
}

static void store_mission(const struct mav_items *list)
{
	flight.radio_is_off = true;
	tell_vehicle((struct mav_message){ .id = MAV_MISSION_COUNT,
					   .mission_count.count = (uint16_t)list->count });
	for (size_t seq = 0; seq < list->count; seq++) {
		struct mav_message item = { .id = MAV_MISSION_ITEM_INT,
					    .mission_item_int = list->items[seq] };

		item.mission_item_int.seq = (uint16_t)seq;
		tell_vehicle(item);
	}
	flight.radio_is_off = false;
}

static void await_pilot_with_patrol(enum mavsim_firmware firmware, enum mav_authority authority)
{
	mav_flight_start(firmware, authority);
	mav_flight_give(patrol_of(1));
	mav_flight_run(5000);
	ck_assert_int_eq(status->task.phase, PHASE_WAITING);
}

START_TEST(another_mission_of_the_same_length_does_not_pass_for_the_patrol)
{
	await_pilot_with_patrol(MAVSIM_ROVER, MAV_AUTHORITY_OBSERVE);

	const struct mav_items *route = &flight.driver.patrol.route.list;
	struct mav_items other = mav_items_copy(route->items, route->count);

	for (size_t i = 0; i < other.count; i++)
		other.items[i].x -= other.items[i].x ? 30000 : 0;
	store_mission(&other);
	mav_flight_say("arm");
	mav_flight_say("pilot auto");
	mav_flight_expect_end(OUTCOME_FAILED, "skipped");
	mav_items_clear(&other);
	mav_flight_stop();
}
END_TEST

START_TEST(a_patrol_does_not_start_a_mission_that_has_taken_its_place)
{
	await_pilot_with_patrol(stoppers[_i], MAV_AUTHORITY_MODES);

	struct mav_items shorter = flight.driver.patrol.route.list;

	shorter.count--;
	store_mission(&shorter);
	mav_flight_run(5000);
	mav_flight_expect_end(OUTCOME_PILOT, "another mission");
	mav_flight_stop();
}
END_TEST

/* Uploads and starts that are cut short */

static void upload_a_little(void)
{
	give_without_waiting(patrol_of(40));
	FLIGHT_UNTIL(flight.driver.transfer.questions[0].seq > 20, 30);
}

START_TEST(half_a_mission_is_cleared_although_a_station_has_set_a_parameter)
{
	mav_flight_start(MAVSIM_COPTER, MAV_AUTHORITY_ARM);
	upload_a_little();
	flight.out.station_writes++;
	mav_flight_ask(command_of(COMMAND_HOLD));
	mav_flight_run(15000);
	ck_assert_uint_le(mission->count, 1);
	mav_flight_stop();
}
END_TEST

START_TEST(a_link_that_stops_during_an_upload_leaves_no_half_mission)
{
	mav_flight_start(MAVSIM_COPTER, MAV_AUTHORITY_ARM);
	upload_a_little();
	mav_flight_restart_link(MAV_AUTHORITY_ARM);
	mav_flight_run(15000);
	ck_assert_uint_le(mission->count, 1);
	mav_flight_stop();
}
END_TEST

static void fly_plane_with_landing(void)
{
	const int32_t lat = 470000000, lon = 80000000;
	const uint8_t frame = MAV_FRAME_GLOBAL_RELATIVE_ALT;
	struct mav_mission_item_int pattern[] = {
		{ .command = MAV_CMD_NAV_WAYPOINT, .x = lat, .y = lon },
		{ .command = MAV_CMD_DO_LAND_START },
		{ .command = MAV_CMD_NAV_WAYPOINT,
		  .frame = frame,
		  .x = lat - 50000,
		  .y = lon,
		  .z = 30 },
		{ .command = MAV_CMD_NAV_LAND, .frame = frame, .x = lat, .y = lon },
	};

	mav_flight_start(MAVSIM_PLANE, MAV_AUTHORITY_ARM);
	mav_flight_take_off(40);
	store_mission(&(struct mav_items){ pattern, ARRAY_LEN(pattern) });
}

START_TEST(a_patrol_does_not_end_in_a_landing_that_leaves_the_geofence)
{
	struct fence fence = { .set = true, .ceiling = 120, .inclusion.count = 4 };

	for (int i = 0; i < 4; i++)
		fence.inclusion.corners[i] = place(i < 2 ? -400 : 900, i % 3 ? 900 : -900);
	fly_plane_with_landing();
	link_set_fence(&flight.link, &fence, flight.now_ms);
	ck_assert(!mav_flight_ask(patrol_of(1)));
	ASSERT_CONTAINS(flight.answer, "its landing pattern");
	ASSERT_CONTAINS(flight.answer, "geofence");
	ck_assert_uint_eq(mission->count, 4);
	mav_flight_stop();
}
END_TEST

static const bool pauses[] = { false, true };

START_TEST(a_hold_during_an_upload_leaves_a_plane_its_landing)
{
	fly_plane_with_landing();
	upload_a_little();
	give_without_waiting(command_of(COMMAND_HOLD));
	if (pauses[_i]) {
		mav_flight_run(15000);
		ck_assert_uint_lt(mission->count, 10);
	} else {
		mav_flight_give(patrol_of(1));
	}
	mav_flight_give(command_of(COMMAND_LAND));
	mav_flight_expect_end(OUTCOME_DONE, "landed");
	mav_flight_stop();
}
END_TEST

START_TEST(a_patrol_that_is_cancelled_as_it_starts_is_not_flown)
{
	struct command cancel = command_of(COMMAND_CANCEL);

	mav_flight_start(stoppers[_i], MAV_AUTHORITY_ARM);
	mav_flight_take_off(30);
	give_without_waiting(patrol_of(1));
	for (int tick = 0;
	     flight.driver.control.asked_mode != flight.driver.reports.profile->mission; tick++) {
		ck_assert_int_lt(tick, 1000);
		mav_flight_run(50);
	}
	cancel.task = status->task.id;
	give_without_waiting(cancel);
	mav_flight_run(30000);
	ck_assert_double_lt(geo_distance(mav_flight_truth().point, HOME), 20);
	mav_flight_stop();
}
END_TEST

static const struct {
	enum mavsim_firmware firmware;
	enum mav_authority authority;
} takeoffs[] = { { MAVSIM_COPTER, MAV_AUTHORITY_ARM },
		 { MAVSIM_COPTER, MAV_AUTHORITY_GUIDED },
		 { MAVSIM_PX4, MAV_AUTHORITY_ARM } };

START_TEST(a_takeoff_that_is_cancelled_as_it_starts_does_not_climb)
{
	struct command takeoff = command_of(COMMAND_TAKEOFF), cancel = command_of(COMMAND_CANCEL);

	mav_flight_start(takeoffs[_i].firmware, takeoffs[_i].authority);
	mav_flight_say("pilot guided");
	mav_flight_say("arm");
	takeoff.height = 40;
	give_without_waiting(takeoff);
	FLIGHT_UNTIL(flight.driver.request.message.command_long.command == MAV_CMD_NAV_TAKEOFF, 9);
	ck_assert_int_eq(status->task.phase, PHASE_PREPARING);
	cancel.task = status->task.id;
	give_without_waiting(cancel);
	mav_flight_run(30000);
	ck_assert_double_lt(mav_flight_truth().height, 8);
	ck_assert_int_eq(status->takeovers, 0);
	mav_flight_stop();
}
END_TEST

static const struct {
	bool is_killed, is_flown, is_old, is_cleared;
} endings[] = { { .is_killed = true, .is_cleared = true },
		{ .is_killed = true, .is_flown = true },
		{ .is_killed = true, .is_old = true },
		{ .is_killed = false } };

static void run_with_mark(struct upload_mark *mark, int seconds)
{
	for (int tick = 0; tick < 10 * seconds; tick++)
		upload_mark_step(mark, &flight.driver.transfer, mav_flight_run(100));
	saver_drain(mark->saver);
}

START_TEST(the_next_start_clears_what_a_killed_link_left_half_written)
{
	struct event_base *base = event_base_new();
	struct worker *disk = worker_new(base, &(struct error){ "" });
	const char *dir = test_folder();
	struct upload_mark mark = upload_mark_open(disk, dir, "quad");

	mav_flight_start(MAVSIM_COPTER, MAV_AUTHORITY_MODES);
	upload_a_little();
	run_with_mark(&mark, endings[_i].is_killed ? 1 : 30);
	ck_assert_int_eq(access(mark.path, F_OK) == 0, endings[_i].is_killed);
	if (endings[_i].is_old)
		ck_assert(utime(mark.path, &(struct utimbuf){ 1, time(NULL) - 601 }) == 0);
	upload_mark_close(&mark);
	flight.radio_is_off = true;
	mav_flight_restart_link(MAV_AUTHORITY_MODES);
	mav_flight_run(10000);
	ck_assert_uint_gt(mission->count, 20);
	if (endings[_i].is_flown) {
		mav_flight_say("pilot guided");
		mav_flight_say("arm");
		mav_flight_say("pilot auto");
	}
	flight.radio_is_off = false;
	mark = upload_mark_open(disk, dir, "quad");
	run_with_mark(&mark, 5);
	ck_assert_int_eq(mission->count <= 1, endings[_i].is_cleared);
	ck_assert(access(mark.path, F_OK) != 0);
	upload_mark_close(&mark);
	worker_free(disk);
	event_base_free(base);
	mav_flight_stop();
}
END_TEST

/* Out of reach */

static const struct {
	enum mavsim_firmware firmware;
	const char *lines[2];
	enum task_outcome outcome;
	const char *words;
} landings[] = {
	{ MAVSIM_COPTER,
	  { "set BATT_FS_CRT_ACT 1", "battery critical" },
	  OUTCOME_FAILSAFE,
	  "battery_critical" },
	{ MAVSIM_COPTER,
	  { "set FS_GCS_ENABLE 5", "set FS_GCS_TIMEOUT 5" },
	  OUTCOME_FAILSAFE,
	  "station_link_lost" },
	{ MAVSIM_PX4, { "set NAV_DLL_ACT 2", "gps off" }, OUTCOME_FAILSAFE, "position_lost" },
	{ MAVSIM_COPTER, { "pilot loiter", "land" }, OUTCOME_FAILED, "disarmed on the way" },
};

START_TEST(a_patrol_that_came_down_in_a_gap_is_a_failsafe_only_if_the_cause_shows)
{
	struct command patrol = patrol_of(1);

	mav_flight_start(landings[_i].firmware, MAV_AUTHORITY_ARM);
	patrol.height = 5;
	mav_flight_give(patrol);
	FLIGHT_UNTIL(geo_distance(mav_flight_truth().point, HOME) > 20, 60);
	flight.radio_is_off = true;
	mav_flight_say(landings[_i].lines[0]);
	mav_flight_say(landings[_i].lines[1]);
	FLIGHT_UNTIL(!flight.vehicle.armed, 60);
	flight.radio_is_off = false;
	mav_flight_expect_end(landings[_i].outcome, landings[_i].words);
	mav_flight_stop();
}
END_TEST

/* The flight's vehicle speaks from a second source, while the first is heard too. */
static void run_as_twin(struct mav_vehicle *vehicle, struct mav_source *source)
{
	const struct mav_message heartbeat = { .id = MAV_HEARTBEAT,
					       .heartbeat = flight.driver.transfer.vehicle };
	struct mav_sender sender = { .sysid = 1, .compid = MAV_COMP_ID_AUTOPILOT1 };
	uint8_t bytes[MAV_FRAME_MAX];
	struct mav_frame frame;

	ck_assert(mav_parse(bytes, mav_encode(&sender, &heartbeat, bytes), &frame) == MAV_PARSED);
	vehicle->heard_ms = vehicle->rival_ms = source->rival_ms = flight.now_ms;
	mav_vehicle_receive(vehicle, source, &frame, flight.now_ms);
	flight.heartbeats_are_off = !mav_source_gets_heartbeats(source, flight.now_ms);
	mav_flight_run(1000);
}

START_TEST(one_of_two_with_the_same_id_is_brought_back_by_its_failsafe)
{
	static struct mav_source first, second;
	static struct mav_vehicle vehicle = { .source = &first, .compid = MAV_COMP_ID_AUTOPILOT1 };

	mav_flight_start(multirotors[_i], MAV_AUTHORITY_ARM);
	mav_flight_say(_i ? "set COM_DL_LOSS_T 10" : "set FS_GCS_TIMEOUT 5");
	mav_flight_take_off(30);
	mav_flight_give(going_north());
	for (int i = 0; i < 20; i++)
		run_as_twin(&vehicle, &second);
	ck_assert_int_eq(status->failsafes, 0);
	vehicle.is_stranded = true;
	for (int i = 0; i < 300; i++)
		run_as_twin(&vehicle, &second);
	ck_assert(!flight.vehicle.armed && geo_distance(mav_flight_truth().point, HOME) < 5);
	ck_assert(!flight.heartbeats_are_off);
	mav_flight_stop();
}
END_TEST

TEST_MAIN(60, EACH(a_takeoff_that_is_cancelled_as_it_starts_does_not_climb, takeoffs),
	  EACH(the_next_start_clears_what_a_killed_link_left_half_written, endings),
	  EACH(a_patrol_that_came_down_in_a_gap_is_a_failsafe_only_if_the_cause_shows, landings),
	  EACH(one_of_two_with_the_same_id_is_brought_back_by_its_failsafe, multirotors),
	  EACH(a_patrol_that_waited_for_the_pilot_does_not_arm_what_the_pilot_has_landed,
	       multirotors),
	  EACH(a_takeoff_does_not_arm_again_what_someone_has_disarmed, multirotors),
	  EACH(a_return_that_ends_the_pilots_own_flight_is_the_pilots, multirotors),
	  ONCE(a_rover_whose_pilot_stops_for_a_moment_is_still_the_pilots),
	  ONCE(another_mission_of_the_same_length_does_not_pass_for_the_patrol),
	  EACH(a_patrol_does_not_start_a_mission_that_has_taken_its_place, stoppers),
	  ONCE(half_a_mission_is_cleared_although_a_station_has_set_a_parameter),
	  ONCE(a_link_that_stops_during_an_upload_leaves_no_half_mission),
	  ONCE(a_patrol_does_not_end_in_a_landing_that_leaves_the_geofence),
	  EACH(a_hold_during_an_upload_leaves_a_plane_its_landing, pauses),
	  EACH(a_patrol_that_is_cancelled_as_it_starts_is_not_flown, stoppers))
