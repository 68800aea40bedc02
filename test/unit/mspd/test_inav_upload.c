#include "test/unit/mspd/inav_rig.h"

static void start(void)
{
	struct sim_config config = sim_config_of(SIM_COPTER);

	inav_rig_start(&config);
}

static bool upload(int points, int loops)
{
	struct command patrol = inav_rig_patrol(points, loops);

	return inav_rig_command(&patrol);
}

static void cancel(void)
{
	struct command command = command_of(COMMAND_CANCEL);

	command.task = 1;
	inav_rig_command(&command);
}

/* Asks the aircraft directly, over a link made clean. */
static struct msp_frame ask(struct request request)
{
	struct msp_frame frame = { .direction = MSP_REQUEST,
				   .function = request.function,
				   .payload = request.payload,
				   .length = request.length };
	uint8_t bytes[SIM_MAX_DATAGRAM];

	sim_send(inav_rig.sim, bytes, msp_encode(&frame, bytes, sizeof(bytes)), inav_rig.now_ms);
	sim_advance(inav_rig.sim, inav_rig.now_ms += 200);
	for (size_t length; (length = sim_receive(inav_rig.sim, bytes, sizeof(bytes)));) {
		struct reader input = reader_of(bytes, length);

		while (msp_decode(&inav_rig.from_sim, &input, &frame))
			if (request_is_answered_by(&request, &frame))
				return frame;
	}
	ck_abort_msg("the aircraft does not answer");
	return frame;
}

static struct msp_waypoint stored(int number)
{
	struct msp_frame frame = ask(request_for_item(number));
	struct msp_waypoint item;

	ck_assert(msp_waypoint_decode(&frame, &item));
	return item;
}

static void assert_holds(int points)
{
	struct command patrol = inav_rig_patrol(points, 1);
	struct msp_mission_info info;

	inav_rig.cut = true;
	inav_rig_pilot("loss 0");
	inav_rig_run(1);

	struct msp_frame frame = ask(request_of(MSP_WP_GETINFO));

	ck_assert(msp_mission_info_decode(&frame, &info));
	ck_assert(info.valid && info.count == points + 1);
	for (int i = 0; i < points; i++) {
		struct msp_waypoint item = stored(i + 1);
		struct geo_point point = { item.lat_e7 / 1e7, item.lon_e7 / 1e7 };

		ck_assert(geo_distance(point, patrol.route.items[i].point) < 0.02 &&
			  item.altitude_cm == 2000);
	}
	ck_assert(stored(points + 1).action == MSP_ACTION_RTH && stored(points + 1).p1 == 1);
}

START_TEST(an_upload_at_20_percent_loss_is_verified_or_names_the_point)
{
	enum { SEEDS = 200 };
	int verified = 0;

	for (int seed = 1; seed <= SEEDS; seed++) {
		struct sim_config config = sim_config_of(SIM_COPTER);

		config.seed = seed;
		config.radio = seed % 2 ? SIM_RADIO_50HZ : SIM_RADIO_NONE;
		config.fragment = seed % 3 ? 0 : 7;
		inav_rig_start(&config);
		ck_assert(upload(60, 1));
		cancel();
		inav_rig_pilot("loss 20");
		if (upload(40, 1)) {
			assert_holds(40);
			verified++;
		} else {
			ASSERT_CONTAINS(inav_rig.message, "point ");
		}
		inav_rig_stop();
	}
	ck_assert_int_ge(verified, SEEDS * 95 / 100);
}
END_TEST

static bool cut_at_26(const struct msp_frame *request)
{
	inav_rig.cut |= request->function == MSP_SET_WP && request->payload[0] == 26;
	return true;
}

START_TEST(a_cut_upload_fails_naming_the_point_and_is_not_taken_up_late)
{
	start();
	inav_rig.on_request = cut_at_26;
	ck_assert(!upload(40, 1));
	ck_assert_str_eq(inav_rig.message, "no answer while uploading point 26 of 41");
	ck_assert_int_eq(inav_rig.status.task.outcome, OUTCOME_FAILED);

	inav_rig.cut = false;
	inav_rig.writes = 0;
	inav_rig_run(10);
	ck_assert_int_eq(inav_rig.writes, 0);
	ck_assert(vehicle_is_online(&inav_rig.status, inav_rig.now_ms));
	inav_rig_stop();
}
END_TEST

static const struct moment {
	enum msp_function function;
	int number;
} moments[] = { { MSP_SET_WP, 5 }, { MSP_WP, 1 }, { MSP_WP, 11 } };
static const struct moment *moment;

static bool repeat_item_1(const struct msp_frame *request)
{
	struct msp_mission first = inav_rig.inav.patrol.mission;

	if (moment && request->function == moment->function &&
	    request->payload[0] == moment->number) {
		first.count = 1;
		inav_rig_write_behind(&first);
		moment = NULL;
	}
	return true;
}

START_TEST(a_late_repeat_of_point_1_starts_the_upload_over)
{
	start();
	moment = &moments[_i];
	inav_rig.on_request = repeat_item_1;
	ck_assert_msg(upload(10, 1), "%s", inav_rig.message);
	ck_assert_int_eq(inav_rig.writes, 22);
	assert_holds(10);
	inav_rig_stop();
}
END_TEST

static void spoil_item_7(struct msp_frame *reply, uint8_t *payload)
{
	if (reply->function == MSP_WP && payload[0] == 7)
		payload[10]++;
}

START_TEST(a_point_that_never_reads_back_is_named)
{
	start();
	inav_rig.on_reply = spoil_item_7;
	ck_assert(!upload(10, 1));
	ASSERT_CONTAINS(inav_rig.message, "point 7 reads back differently");
	inav_rig_stop();
}
END_TEST

START_TEST(an_upload_is_refused_in_a_mission_and_taken_in_a_hold)
{
	start();
	ck_assert(upload(3, 1));
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	inav_rig_pilot("ch 8 1500");
	inav_rig_run(1);
	cancel();
	ck_assert_str_eq(inav_rig.message, "still flying its mission: use the radio");
	ck_assert(!upload(5, 1));
	ASSERT_CONTAINS(inav_rig.message, "NAV WP");

	inav_rig_pilot("ch 8 1250");
	inav_rig_run(1);
	ck_assert_msg(upload(5, 1), "%s", inav_rig.message);
	assert_holds(5);
	inav_rig_stop();
}
END_TEST

START_TEST(a_switch_that_is_already_on_starts_nothing)
{
	start();
	inav_rig_pilot("arm");
	inav_rig_pilot("takeoff 15");
	inav_rig_pilot("ch 8 1500");
	inav_rig_run(1);
	ck_assert(!upload(3, 1));
	ASSERT_CONTAINS(inav_rig.message, "NAV RTH");
	ck_assert_int_eq(inav_rig.writes, 0);
	inav_rig_stop();
}
END_TEST

START_TEST(a_mission_that_would_block_arming_is_not_uploaded)
{
	struct command patrol = inav_rig_patrol(3, 1);

	start();
	patrol.route.items[0].point = geo_point_towards((struct geo_point){ 47, 8 }, 90, 150);
	ck_assert(!inav_rig_command(&patrol));
	ASSERT_CONTAINS(inav_rig.message,
			"150 m away, beyond its nav_wp_max_safe_distance of 100 m");
	ck_assert_int_eq(inav_rig.writes, 0);

	inav_rig_pilot("arm");
	inav_rig_run(1);
	ck_assert(inav_rig_command(&patrol));
	inav_rig_stop();
}
END_TEST

START_TEST(dwell_speed_and_loops_reach_the_aircraft)
{
	struct command patrol = inav_rig_patrol(100, 5);

	start();
	patrol.dwell = 2.5;
	ck_assert(inav_rig_command(&patrol));
	ck_assert_int_eq(inav_rig.status.task.items, 501);

	struct msp_waypoint point = stored(100);
	struct msp_waypoint jump = stored(101);

	ck_assert(point.action == MSP_ACTION_POSHOLD_TIME && point.p1 == 3 && point.p2 == 800);
	ck_assert(jump.action == MSP_ACTION_JUMP && jump.p1 == 1 && jump.p2 == 4);
	cancel();
	ck_assert(!upload(1, 200));
	ASSERT_CONTAINS(inav_rig.message, "holds 120 mission items");
	inav_rig_stop();
}
END_TEST

TEST_MAIN(120, ONCE(an_upload_at_20_percent_loss_is_verified_or_names_the_point),
	  ONCE(a_cut_upload_fails_naming_the_point_and_is_not_taken_up_late),
	  EACH(a_late_repeat_of_point_1_starts_the_upload_over, moments),
	  ONCE(a_point_that_never_reads_back_is_named),
	  ONCE(an_upload_is_refused_in_a_mission_and_taken_in_a_hold),
	  ONCE(a_switch_that_is_already_on_starts_nothing),
	  ONCE(a_mission_that_would_block_arming_is_not_uploaded),
	  ONCE(dwell_speed_and_loops_reach_the_aircraft))
