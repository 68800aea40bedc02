#include "libcommon/mission/path.h"
#include "test/support/fixture.h"
#include "test/unit/broker/mav_radio_rig.h"

#include <stdio.h>
#include <stdlib.h>

#define WPL "QGC WPL 110\n"
#define POINT "1 0 3 16 0 0 0 0 47.0003 8 30 1\n"
#define FENCED_PLAN fixture_text("test/fixtures/missions/fenced.plan")

static const enum mavsim_firmware firmwares[] = { MAVSIM_COPTER, MAVSIM_PX4 };

static const char *survey(int count, int height)
{
	static char text[100000];
	int length = sprintf(text, WPL);

	for (int i = 1; i <= count; i++)
		length += sprintf(text + length, "%d 0 3 16 0 0 0 0 %.7f 8 %d 1\n", i,
				  47 + i * 1e-5, height);
	return text;
}

static bool begin_upload(struct radio_rig *rig, const char *text)
{
	struct mission_file file = fixture_mission(text);
	bool ok = mav_stored_change(&rig->stored, &file, rig->now_ms + 138000, rig->now_ms,
				    &rig->message);

	rig->is_done = false;
	mission_file_clear(&file);
	return ok;
}

static bool finish(struct radio_rig *rig)
{
	RADIO_RIG_UNTIL(rig, rig->is_done);
	rig->is_done = false;
	return rig->ok;
}

static void upload(struct radio_rig *rig, const char *text)
{
	ck_assert_msg(begin_upload(rig, text) && finish(rig), "%s", rig->message.text);
}

static const char *text_of(json_t *json)
{
	char *text = json_to_text(json);
	const char *kept = test_swap(text, '"', '\'');

	free(text);
	json_decref(json);
	return kept;
}

static const char *download(struct radio_rig *rig)
{
	ck_assert(mav_stored_read(&rig->stored, rig->now_ms, &rig->message) && finish(rig));
	return text_of(mav_stored_describe(&rig->stored, rig->now_ms));
}

static size_t held(const struct radio_rig *rig)
{
	size_t count = rig->vehicle.lists[MAV_MISSION_TYPE_MISSION].count;

	return count ? count - mav_first_item(&rig->transfer.vehicle, MAV_MISSION_TYPE_MISSION) : 0;
}

START_TEST(a_plan_comes_down_as_it_went_up_whatever_is_lost)
{
	for (unsigned seed = 1; seed <= 40; seed++) {
		struct radio_rig *rig = radio_rig_start(firmwares[_i], 20, seed);

		upload(rig, FENCED_PLAN);
		ck_assert_str_eq(rig->message.text,
				 "7 items, the fence and the rally points uploaded and read back");

		const char *back = download(rig);

		ASSERT_CONTAINS(back, "47.3981234,8.5456789,30.5]");
		ASSERT_CONTAINS(back,
				"'command':206,'frame':2,'autoContinue':true,'params':[25.0,");
		ASSERT_CONTAINS(back, "'command':19,'frame':0");
		ASSERT_CONTAINS(back,
				"'command':177,'frame':2,'autoContinue':true,'params':[3.0,2.0,");
		ASSERT_CONTAINS(
			back,
			"'inclusion':false,'polygon':[[47.4,8.543],[47.4005,8.543],[47.4,8.544]]");
		ASSERT_CONTAINS(back, "'circle':{'center':[47.396,8.549],'radius':25.0}");
		ASSERT_CONTAINS(back, "'points':[[47.3975,8.545,35.0]]");

		/* The jump's target is item 3, which only ArduPilot counts after home. */
		ck_assert_float_eq(rig->vehicle.lists[0].items[_i ? 5 : 6].wire.param1, _i ? 2 : 3);
		upload(rig, test_requote(back));
		upload(rig, WPL "1 0 3 16 0 0 0 0 47.398 8.546 30 1\n");
		ck_assert_uint_eq(rig->vehicle.lists[MAV_MISSION_TYPE_FENCE].count, 8);
		radio_rig_stop(rig);
	}
}
END_TEST

START_TEST(a_long_mission_does_not_wait_for_the_vehicle_to_ask_again)
{
	struct radio_rig *rig = radio_rig_start(firmwares[_i], 10, 7);
	int64_t began_ms = rig->now_ms;

	upload(rig, survey(500, 30));
	ck_assert_uint_eq(held(rig), 500);
	ck_assert_int_lt(rig->now_ms - began_ms, 70000);
	radio_rig_stop(rig);
}
END_TEST

START_TEST(a_radio_that_dies_leaves_no_mixture)
{
	struct radio_rig *rig = radio_rig_start(firmwares[_i], 0, 1);
	bool is_px4 = firmwares[_i] == MAVSIM_PX4;

	upload(rig, survey(40, 30));
	ck_assert(begin_upload(rig, survey(40, 60)));
	RADIO_RIG_UNTIL(rig,
			rig->vehicle.upload.active && rig->vehicle.upload.received.count == 20);
	rig->loss_percent = 100;
	ck_assert(!finish(rig));
	ASSERT_CONTAINS(rig->message.text, is_px4 ? "stopped answering" : "must not be flown");
	ck_assert_int_eq(mav_transfer_is_half_written(&rig->transfer, 0), !is_px4);
	rig->loss_percent = 10;
	radio_rig_run(rig, 5000);
	ck_assert_uint_eq(held(rig), is_px4 ? 40 : 0);
	ck_assert(!mav_transfer_is_half_written(&rig->transfer, 0));
	ck_assert(!strstr(download(rig), "60.0"));
	radio_rig_stop(rig);
}
END_TEST

static void lower_item_3(struct mav_message *message)
{
	if (message->id == MAV_MISSION_ITEM_INT && message->mission_item_int.seq == 3)
		message->mission_item_int.z -= 0.5F;
}

START_TEST(a_mission_that_reads_back_otherwise_is_cleared)
{
	struct radio_rig *rig = radio_rig_start(firmwares[_i], 10, 3);

	rig->alter = lower_item_3;
	ck_assert(begin_upload(rig, survey(5, 30)) && !finish(rig));
	ASSERT_CONTAINS(rig->message.text, "has another height; its mission is now empty");
	ck_assert_uint_eq(held(rig), 0);
	radio_rig_stop(rig);
}
END_TEST

START_TEST(a_mission_too_long_for_the_vehicle_leaves_the_old_one)
{
	struct radio_rig *rig = radio_rig_start(MAVSIM_COPTER, 10, 3);

	upload(rig, survey(5, 30));
	ck_assert(begin_upload(rig, survey(800, 30)) && !finish(rig));
	ASSERT_CONTAINS(rig->message.text, "no room");
	radio_rig_run(rig, 3000);
	ck_assert_uint_eq(held(rig), 5);
	ck_assert(!begin_upload(rig, survey(1501, 30)));
	ASSERT_CONTAINS(rig->message.text, "limit of 1500");
	radio_rig_stop(rig);
}
END_TEST

START_TEST(a_new_mission_begins_at_its_first_item)
{
	struct radio_rig *rig = radio_rig_start(firmwares[_i], 10, 5);

	upload(rig, survey(9, 30));
	rig->vehicle.mission.index = 6;
	radio_rig_run(rig, 3000);
	upload(rig, survey(9, 40));
	ck_assert_uint_le(rig->vehicle.mission.index, 1);
	radio_rig_stop(rig);
}
END_TEST

START_TEST(an_upload_gives_way_to_flying)
{
	struct radio_rig *rig = radio_rig_start(MAVSIM_COPTER, 0, 1);

	rig->link.status.armed = TRUTH_YES;
	ck_assert(!begin_upload(rig, FENCED_PLAN));
	ASSERT_CONTAINS(rig->message.text, "only while it is disarmed");
	ck_assert(begin_upload(rig, survey(50, 30)));
	ck_assert(!begin_upload(rig, survey(50, 30)));
	radio_rig_run(rig, 500);
	rig->link.status.mode = MODE_MISSION;
	ck_assert(!finish(rig));
	radio_rig_run(rig, 1000);
	ck_assert_uint_eq(held(rig), 0);
	ck_assert(!begin_upload(rig, WPL POINT));

	rig->link.status.armed = TRUTH_NO;
	ck_assert(begin_upload(rig, survey(50, 30)));
	radio_rig_run(rig, 500);
	mav_transfer_upload(&rig->transfer, 0, rig->stored.work.lists[0].items, 3, rig->now_ms);
	ck_assert(!finish(rig));
	ASSERT_CONTAINS(download(rig), "'items':2,");
	rig->out.station_writes++;
	radio_rig_run(rig, 5);
	ASSERT_CONTAINS(text_of(mav_stored_describe(&rig->stored, rig->now_ms)),
			"'state':'unknown'");

	rig->speaks_v2 = false;
	ck_assert(!begin_upload(rig, FENCED_PLAN));
	ASSERT_CONTAINS(rig->message.text, "MAVLink 1");
	radio_rig_stop(rig);
}
END_TEST

static void lose_questions_about_the_fence(struct mav_message *message)
{
	if (message->id == MAV_MISSION_REQUEST_LIST &&
	    message->mission_request_list.mission_type == MAV_MISSION_TYPE_FENCE)
		*message = (struct mav_message){ .id = MAV_PING };
}

START_TEST(a_plan_without_its_fence_never_passes_for_a_whole_one)
{
	struct radio_rig *rig = radio_rig_start(MAVSIM_COPTER, 0, 1);

	rig->alter = lose_questions_about_the_fence;
	upload(rig, WPL POINT);

	struct mission_file file = fixture_mission(
		test_requote(text_of(mav_stored_describe(&rig->stored, rig->now_ms))));

	ASSERT_CONTAINS(json_string_value(json_array_get(file.omitted, 0)),
			"its fence has not been read");
	ck_assert(mav_stored_read(&rig->stored, rig->now_ms, &rig->message) && !finish(rig));
	mission_file_clear(&file);
	radio_rig_stop(rig);
}
END_TEST

START_TEST(a_mission_that_px4_takes_and_will_not_fly_is_a_failure)
{
	struct radio_rig *rig = radio_rig_start(MAVSIM_PX4, 10, 1);

	ck_assert(begin_upload(rig, WPL "1 0 3 21 0 0 0 0 47 8 0 1\n") && !finish(rig));
	ASSERT_CONTAINS(rig->message.text, "will not fly it");

	/* Before it is ready, it says the same of every mission. */
	rig->link.status.can_arm = TRUTH_NO;
	upload(rig, WPL "1 0 3 21 0 0 0 0 47 8 0 1\n");
	ASSERT_CONTAINS(download(rig), "would not fly this mission now");
	radio_rig_stop(rig);
}
END_TEST

static const struct {
	enum mavsim_firmware firmware;
	bool is_fenced;
	const char *rows, *words;
} verdicts[] = {
	{ MAVSIM_PX4, false, "1 0 10 16 0 0 0 0 47 8 30 1\n",
	  "line 2: PX4 has no height above terrain" },
	{ MAVSIM_PX4, false, "1 0 3 18 2 0 9 0 47 8 30 1\n", "PX4 cannot fly NAV_LOITER_TURNS" },
	{ MAVSIM_PX4, false, "1 0 3 16 0 0 0 0 47 8 0 1\n", "but descends" },
	{ MAVSIM_PX4, false, "1 0 3 19 5 0 0 0 0 0 30 1\n", "PX4 needs a place" },
	{ MAVSIM_PX4, false, POINT "2 0 0 177 1 -1 0 0 0 0 0 1\n", "for ever" },
	{ MAVSIM_PX4, false, "1 0 3 22 0 0 0 0 0 0 20 1\n", "[0.0,0.0,0.0,null,47.0,8.0,20.0]" },
	{ MAVSIM_PX4, false, POINT "2 0 3 20 0 0 0 0 0 0 0 1\n", "'command':20,'frame':2" },
	{ MAVSIM_PX4, false, "1 0 0 183 9 1500 0 0 0 0 0 1\n" POINT "3 0 0 177 2 4 0 0 0 0 0 1\n",
	  "'params':[1.0,4.0," },
	{ MAVSIM_PX4, false, "1 0 0 183 9 1500 0 0 0 0 0 1\n" POINT,
	  "line 2: PX4 has no DO_SET_SERVO" },
	{ MAVSIM_PLANE, false, "1 0 3 82 0 0 0 0 47 8 30 1\n", "ArduPlane cannot fly NAV_SPLINE" },
	{ MAVSIM_PLANE, false, "1 0 3 16 9 0 0 0 47 8 30 1\n", "does not wait at a waypoint" },
	{ MAVSIM_ROVER, false, POINT "2 0 3 21 0 0 0 0 47 8 0 1\n",
	  "ArduRover cannot fly NAV_LAND" },
	{ MAVSIM_COPTER, false, "1 0 0 16 0 0 0 0 47 8 30 1\n", "lower than this vehicle's home" },
	{ MAVSIM_COPTER, false, POINT "2 0 3 203 0 0 0 0 1 0 0 1\n", "0.0,1.0,0.0,0.0]" },
	{ MAVSIM_COPTER, false, "1 0 3 94 0 0 0 0 48 8 30 1\n", "'command':94" },
	{ MAVSIM_COPTER, true, "1 0 3 94 0 0 0 0 48 8 30 1\n",
	  "cannot be checked against the geofence" },
	{ MAVSIM_COPTER, true, "1 0 3 18 2 0 200 0 47 8 30 1\n", "its circle of 200 m" },
	{ MAVSIM_COPTER, true, "1 0 3 18 2 0 20 0 47 8 30 1\n", "'command':18" },
};

START_TEST(each_firmware_gets_only_what_it_can_fly)
{
	static struct fence fence;
	struct radio_rig *rig = radio_rig_start(verdicts[_i].firmware, 0, 1);
	struct mission_file file = fixture_mission(test_text(WPL "%s", verdicts[_i].rows));
	json_t *answer = json_object();
	json_t *square = json_loads("{\"inclusion\": [[46.999, 7.999], [46.999, 8.001], [47.001, "
				    "8.001], [47.001, 7.999]]}",
				    0, NULL);
	struct error error = { "" };

	ck_assert(fence_from_json(square, &fence, &error));
	rig->link.fence = verdicts[_i].is_fenced ? &fence : NULL;
	mav_stored_check(&rig->stored, &file, answer, &error);
	json_object_set(answer, "omitted", file.omitted);
	json_object_set(answer, "notes", file.notes);
	ASSERT_CONTAINS(test_text("%s%s", error.text, text_of(answer)), verdicts[_i].words);
	json_decref(square);
	mission_file_clear(&file);
	radio_rig_stop(rig);
}
END_TEST

START_TEST(a_breach_return_point_is_not_left_out_in_silence)
{
	struct radio_rig *rig = radio_rig_start(firmwares[_i], 0, 1);
	struct mission_file file = fixture_mission(FENCED_PLAN);
	json_t *answer = json_object();

	json_object_set_new(json_object_get(file.plan, "geoFence"), "breachReturn",
			    json_pack("[ffi]", 47.398, 8.546, 30));
	ck_assert(mav_stored_check(&rig->stored, &file, answer, &rig->message));
	ASSERT_CONTAINS(text_of(json_incref(file.omitted)), "breach return point is not uploaded");
	json_decref(answer);
	mission_file_clear(&file);
	radio_rig_stop(rig);
}
END_TEST

START_TEST(the_geofence_is_shown_rally_points_and_both_ways_from_a_takeoff)
{
	struct mission_file plan = fixture_mission(FENCED_PLAN);
	struct mission_file wpl = fixture_mission(WPL "1 0 3 22 0 0 0 0 47.1 8 20 1\n" POINT);
	const struct geo_point home = { 47, 8 };
	const char *path = text_of(mission_file_path(&plan, home, 488));

	ASSERT_CONTAINS(path, "[[47.3975,8.545],[47.0,8.0],");
	ASSERT_CONTAINS(path, "'heights':[35.0,20.0,30.5,32.0]");
	ASSERT_CONTAINS(text_of(mission_file_path(&wpl, home, 488)),
			"[[47.0003,8.0],[47.0,8.0],[47.1,8.0],[47.0003,8.0]]");
	mission_file_clear(&plan);
	mission_file_clear(&wpl);
}
END_TEST

START_TEST(a_pushed_fence_is_in_force_and_brings_no_other_limit)
{
	struct radio_rig *rig = radio_rig_start(firmwares[_i], 10, 2);
	struct mission_file plan = fixture_mission(FENCED_PLAN);
	bool is_px4 = firmwares[_i] == MAVSIM_PX4;
	const double *settings = rig->vehicle.parameters.settings;

	ck_assert(!is_px4 || mavsim_vehicle_set(&rig->vehicle, "GF_ACTION", 0, &rig->message));
	ck_assert(mav_stored_push_fence(&rig->stored, plan.zones, plan.zone_count, NEVER,
					rig->now_ms, &rig->message));
	ck_assert_msg(finish(rig), "%s", rig->message.text);
	ck_assert_uint_eq(rig->vehicle.lists[MAV_MISSION_TYPE_FENCE].count, 8);
	ck_assert(is_px4 ? settings[MAVSIM_FENCE_ACTION] == 2
			 : settings[MAVSIM_FENCE_ENABLED] == 1 &&
				   settings[MAVSIM_FENCE_KINDS] == 4);
	mission_file_clear(&plan);
	radio_rig_stop(rig);
}
END_TEST

TEST_MAIN(60, EACH(a_plan_comes_down_as_it_went_up_whatever_is_lost, firmwares),
	  EACH(a_long_mission_does_not_wait_for_the_vehicle_to_ask_again, firmwares),
	  EACH(a_radio_that_dies_leaves_no_mixture, firmwares),
	  EACH(a_mission_that_reads_back_otherwise_is_cleared, firmwares),
	  ONCE(a_mission_too_long_for_the_vehicle_leaves_the_old_one),
	  EACH(a_new_mission_begins_at_its_first_item, firmwares),
	  ONCE(an_upload_gives_way_to_flying),
	  ONCE(a_plan_without_its_fence_never_passes_for_a_whole_one),
	  ONCE(a_mission_that_px4_takes_and_will_not_fly_is_a_failure),
	  EACH(each_firmware_gets_only_what_it_can_fly, verdicts),
	  EACH(a_breach_return_point_is_not_left_out_in_silence, firmwares),
	  ONCE(the_geofence_is_shown_rally_points_and_both_ways_from_a_takeoff),
	  EACH(a_pushed_fence_is_in_force_and_brings_no_other_limit, firmwares))
