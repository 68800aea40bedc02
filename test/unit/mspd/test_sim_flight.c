/* The simulator in virtual time, seen as the ground sees it. */
#include "libcommon/geo/geo.h"
#include "mspd/sim/sim.h"
#include "test/support/test.h"

#include <math.h>

enum { NO_STREAM = 0, HOLD_US = 1250 };

static const struct geo_point home = { 47, 8 };
static const enum sim_airframe airframes[] = { SIM_COPTER, SIM_PLANE };
static struct sim *sim;
static struct msp_decoder decoder;
static struct msp_frame reply;
static int64_t now_ms;
static int stream_us, stream_period_ms = 100;
static const char *last_failure;

static void note_done(void *context UNUSED, const char *line UNUSED, const char *failure)
{
	last_failure = failure;
}

static void start(struct sim_config config)
{
	config.on_done = note_done;
	sim = sim_new(&config, now_ms);
}

static void transmit(uint16_t function, uint8_t flag, const void *payload, size_t length)
{
	struct msp_frame frame = { MSP_REQUEST, false, flag, function, payload, length };
	uint8_t bytes[SIM_MAX_DATAGRAM];

	sim_send(sim, bytes, msp_encode(&frame, bytes, sizeof(bytes)), now_ms);
}

static void run(int64_t span_ms)
{
	for (int64_t end_ms = now_ms + span_ms; now_ms < end_ms;) {
		sim_advance(sim, ++now_ms);
		if (!stream_us || now_ms % stream_period_ms)
			continue;

		struct msp_channels rc = { { 1500, 1500, 1000, 1500, 1000, 1000, 1000, stream_us },
					   8 };
		uint8_t bytes[16];
		struct writer writer = writer_of(bytes, sizeof(bytes));

		msp_channels_encode(&rc, &writer);
		transmit(MSP_SET_RAW_RC, MSP_FLAG_NO_REPLY, bytes, writer.length);
	}
}

#define RUN_UNTIL(condition, limit_s)                                                  \
	for (int64_t end_ms = now_ms + (int64_t)(limit_s)*1000; !(condition); run(10)) \
		if (now_ms > end_ms)                                                   \
	ck_abort_msg("never saw %s", #condition)

static bool hear(void)
{
	uint8_t byte;

	while (sim_receive(sim, &byte, 1))
		if (msp_decode(&decoder, &(struct reader){ .at = &byte, .left = 1 }, &reply))
			return true;
	return false;
}

static bool ask(uint16_t function, const void *payload, size_t length)
{
	transmit(function, 0, payload, length);
	for (int waited_ms = 0; waited_ms < 500; waited_ms++, run(1))
		if (hear())
			return reply.direction == MSP_REPLY;
	return false;
}

static bool try_to(const char *line)
{
	struct error error;

	ck_assert_msg(sim_say(sim, line, &error), "%s", error.text);
	RUN_UNTIL(!sim_lines_waiting(sim), 700);
	run(30);
	return !last_failure;
}

static void say(const char *line)
{
	ck_assert_msg(try_to(line), "%s: %s", line, last_failure);
}

static struct msp_waypoint item(int action, double north, double east, int p1)
{
	struct geo_point point = geo_point_at(home, (struct geo_offset){ north, east });

	return (struct msp_waypoint){ .action = action,
				      .lat_e7 = lround(point.lat * 1e7),
				      .lon_e7 = lround(point.lon * 1e7),
				      .altitude_cm = 4000,
				      .p1 = p1 };
}

static void write_item(int number, struct msp_waypoint waypoint)
{
	uint8_t bytes[MSP_WAYPOINT_SIZE];
	struct writer writer = writer_of(bytes, sizeof(bytes));

	waypoint.number = number;
	msp_waypoint_encode(&waypoint, &writer);
	ck_assert(ask(MSP_SET_WP, bytes, sizeof(bytes)));
}

static struct msp_waypoint read_item(uint8_t number)
{
	struct msp_waypoint waypoint;

	ck_assert(ask(MSP_WP, &number, 1) && msp_waypoint_decode(&reply, &waypoint));
	return waypoint;
}

static void upload(struct msp_waypoint *items, int count)
{
	items[count - 1].flag = MSP_WP_FLAG_LAST;
	for (int i = 0; i < count; i++)
		write_item(i + 1, items[i]);
}

static void upload_patrol(void)
{
	upload((struct msp_waypoint[]){ item(MSP_ACTION_WAYPOINT, 90, 0, 0),
					item(MSP_ACTION_WAYPOINT, 400, 0, 0),
					item(MSP_ACTION_POSHOLD_TIME, 400, 300, 5),
					item(MSP_ACTION_RTH, 0, 0, 1) },
	       4);
}

static struct msp_status status(void)
{
	struct msp_status out;

	ck_assert(ask(MSP2_INAV_STATUS, NULL, 0) && msp_status_decode(&reply, &out));
	return out;
}

static bool shows(enum msp_box box)
{
	struct msp_status now = status();
	struct msp_box_ids ids;

	ck_assert(ask(MSP_BOXIDS, NULL, 0) && msp_box_ids_decode(&reply, &ids));
	return msp_box_is_active(&ids, &now.boxes, box);
}

static struct msp_nav_status nav(void)
{
	return sim_truth(sim).nav;
}

static double distance_to(double north, double east)
{
	struct sim_truth truth = sim_truth(sim);

	return geo_distance((struct geo_point){ truth.lat, truth.lon },
			    geo_point_at(home, (struct geo_offset){ north, east }));
}

static void fly_patrol_to_item(enum sim_airframe airframe, int number)
{
	start(sim_config_of(airframe));
	upload_patrol();
	say("arm");
	say("takeoff 15");
	say("ch 8 1500");
	RUN_UNTIL(nav().number == number, 200);
}

START_TEST(a_patrol_is_flown_and_ends_landed)
{
	struct msp_analog battery;

	fly_patrol_to_item(airframes[_i], 3);
	ck_assert(distance_to(400, 0) < 21 && shows(MSP_BOX_NAV_WP));
	RUN_UNTIL(nav().state == MSP_NAV_STATE_HOLD_TIMED, 100);
	ck_assert_double_lt(distance_to(400, 300), 21);
	ck_assert_double_eq_tol(sim_truth(sim).height, 40, 1);
	RUN_UNTIL(nav().mode == MSP_NAV_MODE_RTH, 6);
	ck_assert(nav().action == MSP_ACTION_RTH && shows(MSP_BOX_NAV_RTH) &&
		  !shows(MSP_BOX_NAV_WP));
	RUN_UNTIL(nav().state == MSP_NAV_STATE_LANDING, 100);
	RUN_UNTIL(!sim_truth(sim).armed, 100);
	run(20);
	ck_assert_uint_eq(status().arming_flags, 0x40084818); /* as recorded */
	ck_assert(nav().mode == MSP_NAV_MODE_NONE && nav().number == 1);
	ck_assert_double_lt(distance_to(0, 0), airframes[_i] == SIM_COPTER ? 1 : 110);
	ck_assert(ask(MSP2_INAV_ANALOG, NULL, 0) && msp_analog_decode(&reply, &battery));
	ck_assert(battery.drawn_mah > 50 && battery.percent < 92 && battery.percent > 60);
	say("disarm");
	ck_assert(!(status().arming_flags & MSP_BLOCKED_LANDED));
}
END_TEST

START_TEST(jumps_repeat_and_a_last_waypoint_is_held)
{
	struct msp_waypoint items[] = { item(MSP_ACTION_WAYPOINT, 50, 0, 0),
					item(MSP_ACTION_SET_HEAD, 0, 0, 270),
					item(MSP_ACTION_WAYPOINT, 50, 50, 0),
					item(MSP_ACTION_JUMP, 0, 0, 1),
					item(MSP_ACTION_WAYPOINT, 0, 50, 0) };
	static const int order[] = { 1, 3, 1, 3, 1, 3, 5 };

	items[3].p2 = 2;
	start(sim_config_of(SIM_COPTER));
	upload(items, 5);
	say("arm");
	say("ch 8 1500"); /* from the ground, with the throttle at idle */
	for (size_t i = 0; i + 1 < ARRAY_LEN(order); i++) {
		RUN_UNTIL(nav().number != order[i], 60);
		ck_assert_int_eq(nav().number, order[i + 1]);
	}
	RUN_UNTIL(nav().error == MSP_NAV_ERROR_FINISH, 60);
	run(10000);
	ck_assert(distance_to(0, 50) < 0.5 && lround(sim_truth(sim).heading) == 270);
}
END_TEST

START_TEST(writes_are_dropped_in_a_mission_and_the_index_survives_an_upload)
{
	struct msp_waypoint other = item(MSP_ACTION_WAYPOINT, -300, 0, 0);

	fly_patrol_to_item(SIM_COPTER, 2);
	upload(&other, 1);
	ck_assert_int_ne(read_item(1).lat_e7, other.lat_e7);
	say("ch 8 1250");
	upload(&other, 1);
	ck_assert_int_eq(read_item(1).lat_e7, other.lat_e7);
	say("ch 8 1500");
	RUN_UNTIL(distance_to(400, 0) < 3, 100); /* the old item 2 */
}
END_TEST

START_TEST(start_set_in_flight_acts_from_the_second_entry)
{
	static const char setting[] = "nav_wp_mission_restart\0";

	fly_patrol_to_item(SIM_COPTER, 2);
	run(10000);
	ck_assert(ask(MSP2_COMMON_SET_SETTING, setting, sizeof(setting)));
	for (int number = 2; number >= 1; number--) {
		say("ch 8 1250");
		say("ch 8 1500");
		ck_assert_int_eq(nav().number, number);
	}
}
END_TEST

START_TEST(a_target_is_taken_only_in_a_guided_hold)
{
	struct msp_waypoint target = item(MSP_ACTION_WAYPOINT, 300, -200, 0);

	start(sim_config_of(airframes[_i]));
	say("arm");
	say("takeoff 15");
	write_item(MSP_WP_POSITION, target);
	ck_assert_int_eq(read_item(MSP_WP_TARGET).lat_e7, 0);
	say("mode hold");
	write_item(MSP_WP_POSITION, target);
	ck_assert_int_eq(read_item(MSP_WP_TARGET).lon_e7, target.lon_e7);
	ck_assert_int_eq(read_item(MSP_WP_TARGET).altitude_cm, 44000);
	run(120000);
	ck_assert_double_eq_tol(distance_to(300, -200), airframes[_i] == SIM_PLANE ? 60 : 0, 3);
	ck_assert_int_eq(read_item(MSP_WP_POSITION).altitude_cm, 44000);
	write_item(MSP_WP_HOME, target);
	ck_assert_int_eq(read_item(MSP_WP_HOME).lat_e7, target.lat_e7);
}
END_TEST

START_TEST(the_override_needs_consent_and_a_steady_stream)
{
	start(sim_config_of(SIM_COPTER));
	say("arm");
	say("takeoff 15");
	say("consent on");
	stream_us = HOLD_US;
	stream_period_ms = 250;
	run(5000);
	ck_assert(!shows(MSP_BOX_NAV_POSHOLD));
	stream_period_ms = 100;
	run(450);
	ck_assert(!shows(MSP_BOX_NAV_POSHOLD));
	run(500);
	ck_assert(shows(MSP_BOX_NAV_POSHOLD));
	say("consent off");
	ck_assert(!shows(MSP_BOX_NAV_POSHOLD) && !shows(MSP_BOX_MSP_RC_OVERRIDE));
	say("consent on");
	stream_us = NO_STREAM;
	run(750);
	ck_assert(shows(MSP_BOX_NAV_POSHOLD));
	run(200);
	ck_assert(!shows(MSP_BOX_NAV_POSHOLD) && shows(MSP_BOX_MSP_RC_OVERRIDE));
}
END_TEST

START_TEST(modes_have_their_priorities)
{
	fly_patrol_to_item(SIM_COPTER, 2);
	say("mode hold");
	ck_assert_int_eq(nav().mode, MSP_NAV_MODE_MISSION);
	say("mode rth");
	ck_assert_int_eq(nav().mode, MSP_NAV_MODE_RTH);
	say("ch 8 1000");
	run(10000);
	for (int i = 0; i < 5; i++) {
		ck_assert_int_ne(nav().mode, MSP_NAV_MODE_EMERGENCY);
		say("mode angle");
		say("mode hold");
	}
	ck_assert_int_eq(nav().mode, MSP_NAV_MODE_EMERGENCY);
}
END_TEST

START_TEST(failsafe_outlasts_the_radio_until_a_stick_moves)
{
	fly_patrol_to_item(SIM_PLANE, 2);
	say("radio off");
	run(650);
	ck_assert(!shows(MSP_BOX_FAILSAFE));
	run(200);
	ck_assert(shows(MSP_BOX_FAILSAFE) && nav().mode == MSP_NAV_MODE_RTH && nav().number == 2);
	say("radio on");
	RUN_UNTIL(nav().state == MSP_NAV_STATE_ABOVE_HOME, 100);
	ck_assert(shows(MSP_BOX_FAILSAFE));
	say("ch 1 1700");
	ck_assert(!shows(MSP_BOX_FAILSAFE));
}
END_TEST

START_TEST(a_failsafe_landing_is_told_from_a_planned_one)
{
	fly_patrol_to_item(SIM_COPTER, 3);
	say("radio off");
	RUN_UNTIL(!sim_truth(sim).armed, 200);
	run(20);
	ck_assert_uint_eq(status().arming_flags, 0xC4898); /* as iNAV 9.0.1 shows */
	say("radio on");
	say("disarm");
	say("ch 8 1000");
	run(2000);
	ck_assert(shows(MSP_BOX_FAILSAFE) && !try_to("arm"));
	run(30000);
	say("arm");
}
END_TEST

START_TEST(a_mission_outlasts_a_short_loss_of_gps_only)
{
	fly_patrol_to_item(SIM_COPTER, 2);
	say("gps off");
	run(7000);
	ck_assert_int_eq(nav().mode, MSP_NAV_MODE_MISSION);
	run(1500);
	ck_assert_int_eq(nav().mode, MSP_NAV_MODE_EMERGENCY);
	say("gps on");
	run(200);
	ck_assert_int_eq(nav().mode, MSP_NAV_MODE_RTH);
}
END_TEST

START_TEST(a_multirotor_sinks_in_a_hold_with_the_throttle_at_idle)
{
	fly_patrol_to_item(SIM_COPTER, 3);
	say("ch 3 1000");
	say("ch 8 1250");
	run(5000);
	ck_assert_double_eq_tol(sim_truth(sim).height, 30, 1.5);
}
END_TEST

START_TEST(a_disarm_in_the_air_is_no_landing)
{
	fly_patrol_to_item(SIM_COPTER, 2);
	say("disarm");
	RUN_UNTIL(sim_truth(sim).height <= 0, 10);
	run(5000);
	ck_assert(!(status().arming_flags & (MSP_ARMED | MSP_BLOCKED_LANDED)));
}
END_TEST

START_TEST(a_reboot_keeps_only_what_was_saved)
{
	static const uint8_t range[] = { 20, MSP_BOX_NAV_LAUNCH, 1, 0, 48 };

	start(sim_config_of(SIM_PLANE));
	upload_patrol();
	for (int saved = 0; saved < 2; saved++) {
		ck_assert(ask(MSP_SET_MODE_RANGE, range, sizeof(range)));
		ck_assert(!saved || ask(MSP_EEPROM_WRITE, NULL, 0));
		say("reboot");
		ck_assert(!ask(MSP_API_VERSION, NULL, 0));
		run(1500);
		ck_assert(status().arming_flags & MSP_BLOCKED_CALIBRATING);
		ck_assert_int_eq(shows(MSP_BOX_NAV_LAUNCH), saved);
		ck_assert_int_eq(read_item(1).action, MSP_ACTION_RTH);
	}
	say("gps off");
	run(4000);
	ck_assert(!try_to("arm"));
	say("gps on");
	say("arm");
	ck_assert(!ask(MSP_EEPROM_WRITE, NULL, 0));
}
END_TEST

START_TEST(the_automatic_pilot_flies_each_mission_that_was_read_back)
{
	struct sim_config config = sim_config_of(airframes[_i]);

	config.auto_pilot = true;
	config.time_scale = 20;
	start(config);
	for (int flight = 0; flight < 3; flight++) {
		upload_patrol();
		run(10000);
		ck_assert(!sim_truth(sim).armed);
		for (int number = 1; number <= 4; number++)
			read_item(number);
		RUN_UNTIL(nav().number == 4, 30);
		RUN_UNTIL(status().arming_flags & MSP_BLOCKED_LANDED, 30);
		RUN_UNTIL(!(status().arming_flags & MSP_BLOCKED_ANY), 10);
	}
}
END_TEST

static const struct {
	enum sim_radio_mode mode;
	double round_trip_ms;
} radios[] = {
	{ SIM_RADIO_FLRC, 40 },
	{ SIM_RADIO_50HZ, 60 },
	{ SIM_RADIO_31HZ, 96 },
	{ SIM_RADIO_19HZ, 159 },
};

START_TEST(each_radio_mode_has_its_round_trip)
{
	struct sim_config config = sim_config_of(SIM_PLANE);

	config.radio = radios[_i].mode;
	config.fragment = 5;
	start(config);
	for (int i = 0; i < 200; i++)
		ck_assert(ask(MSP_RAW_GPS, NULL, 0) && reply.function == MSP_RAW_GPS);
	ck_assert_double_eq_tol((double)now_ms / 200, radios[_i].round_trip_ms, 3);
	ck_assert(ask(MSP_MODE_RANGES, NULL, 0) && reply.length == 160);
}
END_TEST

static int answered(int requests)
{
	int count = 0;

	while (requests--)
		count += ask(MSP_ATTITUDE, NULL, 0);
	return count;
}

START_TEST(faults_of_the_link_cost_what_they_say)
{
	start(sim_config_of(SIM_PLANE));
	say("loss 20");
	ck_assert_double_eq_tol(answered(1000), 640, 50);
	say("loss 0");
	say("noise 100");
	ck_assert_int_eq(answered(20), 20);
	say("noise 0");
	say("corrupt 100");
	ck_assert_int_eq(answered(20), 0);
	ck_assert_uint_eq(decoder.bad_checksums, 20);
	say("corrupt 0");
	say("link off");
	ck_assert_int_eq(answered(5), 0);
	say("link on");
	ck_assert_int_eq(answered(5), 5);
	sim_send(sim, "#", 1, now_ms);
	run(200);
	ck_assert_int_eq(answered(5), 0);
}
END_TEST

START_TEST(behind_a_radio_only_inav_7_replies_unasked)
{
	for (int firmware = 7; firmware <= 9; firmware++) {
		struct sim_config config = sim_config_of(SIM_PLANE);

		config.radio = SIM_RADIO_50HZ;
		config.firmware = firmware;
		sim_free(sim);
		start(config);
		run(1000);
		ck_assert_int_eq(hear(), firmware == 7);
	}
}
END_TEST

TEST_MAIN(60, EACH(a_patrol_is_flown_and_ends_landed, airframes),
	  ONCE(jumps_repeat_and_a_last_waypoint_is_held),
	  ONCE(writes_are_dropped_in_a_mission_and_the_index_survives_an_upload),
	  ONCE(start_set_in_flight_acts_from_the_second_entry),
	  EACH(a_target_is_taken_only_in_a_guided_hold, airframes),
	  ONCE(the_override_needs_consent_and_a_steady_stream), ONCE(modes_have_their_priorities),
	  ONCE(failsafe_outlasts_the_radio_until_a_stick_moves),
	  ONCE(a_failsafe_landing_is_told_from_a_planned_one),
	  ONCE(a_mission_outlasts_a_short_loss_of_gps_only),
	  ONCE(a_multirotor_sinks_in_a_hold_with_the_throttle_at_idle),
	  ONCE(a_disarm_in_the_air_is_no_landing), ONCE(a_reboot_keeps_only_what_was_saved),
	  EACH(the_automatic_pilot_flies_each_mission_that_was_read_back, airframes),
	  EACH(each_radio_mode_has_its_round_trip, radios),
	  ONCE(faults_of_the_link_cost_what_they_say),
	  ONCE(behind_a_radio_only_inav_7_replies_unasked))
