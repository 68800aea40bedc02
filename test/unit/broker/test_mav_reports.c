/* What the driver makes of a vehicle's reports, real ones included. */
#include "test/support/tlog.h"
#include "test/unit/broker/mav_flight.h"

#include <math.h>

static const struct vehicle_status *const status = &flight.link.status;

static void hear(struct mav_message message)
{
	mav_driver_receive(&flight.driver, &message, flight.now_ms);
}

static const struct {
	enum mavsim_firmware firmware;
	const char *file, *causes[5];
} recordings[] = {
	{ MAVSIM_COPTER,
	  "ap-copter-failsafes",
	  { "station_link_lost", "rc_link_lost", "battery_", "position_lost" } },
	{ MAVSIM_PX4, "px4-quad-failsafes", { "rc_link_lost", "battery_", "position_lost" } },
};

START_TEST(each_recorded_failsafe_is_named)
{
	struct tlog_entries log = tlog_read(
		test_need_shared(test_text("captures/mavlink/%s.tlog", recordings[_i].file)));
	const char *seen = "";

	mav_flight_start(recordings[_i].firmware, MAV_AUTHORITY_OBSERVE);

	int64_t start_ms = flight.now_ms;

	for (size_t i = 0; i < log.count; i++) {
		struct mav_message message;

		if (log.list[i].frame.sysid != 1 || !log.list[i].frame.type)
			continue;
		flight.now_ms = start_ms + (int64_t)(log.list[i].us - log.list[0].us) / 1000;
		mav_unpack(&log.list[i].frame, &message);
		hear(message);
		if (!strstr(seen, status->failsafe))
			seen = test_text("%s %s", seen, status->failsafe);
	}
	for (const char *const *cause = recordings[_i].causes; *cause; cause++)
		ASSERT_CONTAINS(seen, *cause);
	tlog_entries_free(&log);
	mav_flight_stop();
}
END_TEST

static void set_out(enum mavsim_firmware firmware)
{
	struct command going = command_of(COMMAND_GOTO);

	mav_flight_start(firmware, MAV_AUTHORITY_ARM);
	mav_flight_take_off(20);
	going.target = (struct geo_point){ 47.02, 8 };
	mav_flight_give(going);
}

START_TEST(a_fence_breach_is_a_failsafe_although_copter_flags_none)
{
	const struct mav_message returning = {
		.id = MAV_HEARTBEAT,
		.heartbeat = { 6, MAV_TYPE_QUADROTOR, MAV_AUTOPILOT_ARDUPILOTMEGA,
			       MAV_MODE_FLAG_SAFETY_ARMED, MAV_STATE_ACTIVE },
	};

	set_out(MAVSIM_COPTER);
	hear(returning);
	flight.now_ms += 1000;
	hear((struct mav_message){ .id = MAV_FENCE_STATUS, .fence_status.breach_status = 1 });
	hear(returning);
	mav_flight_expect_end(OUTCOME_FAILSAFE, "fence_breach");
	ck_assert_int_eq(status->takeovers, 0);
	mav_flight_stop();
}
END_TEST

START_TEST(a_position_without_gps_is_not_believed)
{
	set_out(MAVSIM_COPTER);
	mav_flight_say("gps off");
	mav_flight_run(4000);
	ck_assert_int_gt(flight.now_ms - flight.link.telemetry.position.at_ms, AGE_FRESH_MS);
	ck_assert_int_lt(flight.now_ms - flight.link.telemetry.height.at_ms, 1000);
	ck_assert(isnan(flight.link.telemetry.motion.speed));
	mav_flight_stop();
}
END_TEST

static char texts[256];

static void note_text(UNUSED void *context, UNUSED int severity, const char *text,
		      UNUSED int64_t now_ms)
{
	text_format(texts + strlen(texts), sizeof(texts) - strlen(texts), "[%s]", text);
}

START_TEST(a_long_text_is_joined_whatever_its_id)
{
	struct mav_message first = { .id = MAV_STATUSTEXT };

	mav_flight_start(MAVSIM_PX4, MAV_AUTHORITY_OBSERVE);
	flight.driver.reports.on_text = note_text;
	memset(first.statustext.text, 'a', sizeof(first.statustext.text));
	hear(first);
	hear((struct mav_message){ .id = MAV_STATUSTEXT,
				   .statustext = { .text = "b\033c\t", .chunk_seq = 1 } });
	hear(first);
	mav_flight_run(1000);
	ck_assert_str_eq(texts, test_text("[%.50sb c][%.50s]", first.statustext.text,
					  first.statustext.text));
	mav_flight_stop();
}
END_TEST

static const enum mavsim_firmware families[] = { MAVSIM_COPTER, MAVSIM_PX4 };

START_TEST(lost_heartbeats_alone_make_no_gap)
{
	mav_flight_start(families[_i], MAV_AUTHORITY_OBSERVE);
	flight.loss_percent = 20;
	for (int i = 0; i < 6000; i++) {
		mav_flight_run(100);
		if (!vehicle_is_online(status, flight.now_ms))
			ck_abort_msg("offline after %d s", i / 10);
	}
	mav_flight_stop();
}
END_TEST

TEST_MAIN(60, EACH(each_recorded_failsafe_is_named, recordings),
	  ONCE(a_fence_breach_is_a_failsafe_although_copter_flags_none),
	  ONCE(a_position_without_gps_is_not_believed), ONCE(a_long_text_is_joined_whatever_its_id),
	  EACH(lost_heartbeats_alone_make_no_gap, families))
