#include "broker/mavlink/radio/outbox.h"
#include "broker/mavlink/radio/sequence.h"
#include "broker/mavlink/radio/sharing.h"
#include "broker/mavlink/radio/streams.h"
#include "test/support/test.h"
#include "test/support/tlog.h"

#include <stdlib.h>

/* The outbox. A frame's first byte is its priority. */

static struct mav_outbox outbox;

static void put(enum mav_priority priority, uint8_t sysid, size_t length, int64_t now_ms)
{
	mav_outbox_put(&outbox, (uint8_t[MAV_FRAME_MAX]){ priority }, length, priority, sysid,
		       now_ms);
}

/* The priorities of what leaves in that time, as digits. */
static const char *leaves(int64_t from_ms, int64_t to_ms)
{
	const char *order = "";

	for (int64_t now_ms = from_ms, due_ms; now_ms <= to_ms; now_ms = due_ms) {
		for (struct mav_outbox_frame *frame;
		     (frame = mav_outbox_take(&outbox, now_ms, &due_ms));) {
			order = test_text("%s%d", order, frame->bytes[0]);
			mav_outbox_sent(&outbox, frame);
		}
	}
	return order;
}

START_TEST(a_stop_passes_a_burst_of_corrections_within_a_frames_time)
{
	mav_outbox_init(&outbox, 57600);
	for (int i = 0; i < 20; i++)
		put(MAV_PRIORITY_CORRECTIONS, 0, 194, 1000);
	ck_assert_str_eq(leaves(1000, 1100), "4444");
	put(MAV_PRIORITY_STATION, 1, 20, 1101);
	put(MAV_PRIORITY_TRANSFER, 1, 50, 1101);
	put(MAV_PRIORITY_SAFETY, 1, 44, 1101);
	ck_assert_str_eq(leaves(1101, 1102), "0");
	ck_assert_str_eq(leaves(1102, 3000), "244444444444444445");
}
END_TEST

START_TEST(a_stop_withdraws_only_its_own_vehicles_commands)
{
	mav_outbox_init(&outbox, 57600);
	put(MAV_PRIORITY_COMMAND, 1, 44, 1000);
	put(MAV_PRIORITY_COMMAND, 2, 44, 1000);
	put(MAV_PRIORITY_SAFETY, 1, 44, 1000);
	ck_assert_str_eq(leaves(1000, 2000), "01");
}
END_TEST

START_TEST(nothing_leaves_late_or_piles_up)
{
	mav_outbox_init(&outbox, 9600);
	for (int i = 0; i < 1000; i++)
		put(MAV_PRIORITY_COMMAND, 1, 96, 1000);
	ck_assert_str_eq(leaves(1000, 60000), "111111");
	ck_assert_uint_eq(outbox.dropped, 994);
}
END_TEST

START_TEST(a_radio_that_is_full_slows_it_until_it_has_room_or_says_no_more)
{
	int64_t now_ms = 1000;

	mav_outbox_init(&outbox, 0);
	for (int i = 0; i < 2; i++)
		mav_outbox_hear_radio(&outbox, 10, now_ms += 1000);
	ck_assert_double_eq(outbox.bytes_per_s, 1440);
	for (int i = 0; i < 12; i++)
		mav_outbox_hear_radio(&outbox, 100, now_ms += 1000);
	ck_assert_double_eq(outbox.bytes_per_s, 5760);
	mav_outbox_hear_radio(&outbox, 10, now_ms);
	leaves(now_ms + 11000, now_ms + 11000);
	ck_assert_double_eq(outbox.bytes_per_s, 5760);
}
END_TEST

/* Sequence numbers */

static struct mav_frame frame_of(struct mav_sender sender, const struct mav_message *message)
{
	static uint8_t bytes[MAV_FRAME_MAX];
	struct mav_frame frame;

	ck_assert(mav_parse(bytes, mav_encode(&sender, message, bytes), &frame) == MAV_PARSED);
	return frame;
}

static bool hear(struct sequence *sequence, int seq, uint32_t content, int64_t now_ms)
{
	struct mav_frame frame =
		frame_of((struct mav_sender){ 1, 1, (uint8_t)seq, false },
			 &(struct mav_message){ MAV_ATTITUDE, .attitude.time_boot_ms = content });

	return sequence_hear(sequence, &frame, now_ms);
}

START_TEST(two_senders_are_noticed_however_far_apart_their_numbers_are)
{
	for (int offset = 0; offset < 256; offset++) {
		struct sequence sequence = { 0 };
		bool noticed = false;

		for (int n = 0; n < 100; n++) {
			int sender = n / 5 % 2, seq = n / 10 * 5 + n % 5;

			noticed |= hear(&sequence, seq + sender * offset, n + 1, 1000 + 20 * n);
		}
		ck_assert_msg(noticed, "%d apart", offset);
	}
}
END_TEST

START_TEST(loss_reordering_duplicates_and_reboots_are_one_sender)
{
	struct sequence sequence = { 0 };
	unsigned int seed = 1;
	int64_t now_ms = 1000;

	for (int boot = 0; boot < 60; boot++, now_ms += 5000) {
		for (int n = 0; n < 260 + boot * 7; n++) {
			int seq = rand_r(&seed) % 5 || n < 8 ? n : n - rand_r(&seed) % 8;

			if (rand_r(&seed) % 3)
				ck_assert(!hear(&sequence, seq, boot * 1000 + seq, now_ms += 20));
		}
	}
}
END_TEST

START_TEST(a_late_frame_is_not_lost)
{
	struct sequence sequence = { 0 };
	const int order[] = { 254, 255, 3, 1, 4 };

	for (size_t i = 0; i < ARRAY_LEN(order); i++)
		hear(&sequence, order[i], 1, 1000);
	ck_assert_uint_eq(sequence.lost, 2);
}
END_TEST

START_TEST(dropouts_of_a_fast_stream_are_one_sender)
{
	struct sequence sequence = { 0 };

	for (int n = 0, lost = 0; lost < 600; lost++, n += lost)
		for (int end = n + 100; n < end; n++)
			ck_assert(!hear(&sequence, n, n, 1000 + n * 5 / 2));
}
END_TEST

static const char *const recordings[] = { "ap-copter-failsafes", "ap-copter-params-missions",
					  "px4-quad-failsafes", "px4-quad-mission" };

START_TEST(so_is_each_recorded_vehicle)
{
	struct tlog_entries log =
		tlog_read(test_need_shared(test_text("captures/mavlink/%s.tlog", recordings[_i])));
	struct sequence sequence = { 0 };

	for (const struct tlog_entry *entry = log.list; entry < log.list + log.count; entry++)
		ck_assert(entry->frame.sysid != 1 ||
			  !sequence_hear(&sequence, &entry->frame, (int64_t)entry->us / 1000));
	tlog_entries_free(&log);
}
END_TEST

/* Stream rates, with a vehicle that sends what it has been asked for. */

static struct {
	struct streams streams;
	int64_t now_ms, period_ms[512];
	size_t requests;
	bool is_deaf, owes_answer;
} vehicle;

static void on_request(UNUSED void *context, const struct mav_message *message,
		       UNUSED enum mav_priority priority)
{
	vehicle.requests++;
	if (vehicle.is_deaf)
		return;
	vehicle.period_ms[(int)message->command_long.param1] =
		(int64_t)message->command_long.param2 / 1000;
	vehicle.owes_answer = true;
}

static void start_streams(uint8_t autopilot)
{
	static const struct mav_out out = { .send = on_request };

	vehicle.streams = (struct streams){ .out = &out, .autopilot = autopilot };
}

/* Returns the bytes a second that it sends at the end. */
static double run_streams(double bytes_per_s, int seconds)
{
	static const struct mav_message accepted = { MAV_COMMAND_ACK,
						     .command_ack.command =
							     MAV_CMD_SET_MESSAGE_INTERVAL };
	double sent = 0;

	for (int tick = 0; tick < 50 * seconds; tick++) {
		vehicle.now_ms += 20;
		sent = 0;
		for (uint32_t id = 0; id < ARRAY_LEN(vehicle.period_ms); id++) {
			if (!vehicle.period_ms[id])
				continue;
			sent += (mav_type_of(id)->length + 12) * 1000.0 /
				(double)vehicle.period_ms[id];
			if (vehicle.now_ms % vehicle.period_ms[id] == 0)
				streams_hear(&vehicle.streams, &(struct mav_message){ .id = id },
					     vehicle.now_ms);
		}
		if (vehicle.owes_answer)
			ck_assert(streams_hear(&vehicle.streams, &accepted, vehicle.now_ms));
		vehicle.owes_answer = false;
		streams_step(&vehicle.streams, bytes_per_s, vehicle.now_ms);
	}
	return sent;
}

START_TEST(rates_fall_at_once_to_fit_the_radio_and_rise_slowly)
{
	start_streams(MAV_AUTOPILOT_ARDUPILOTMEGA);
	run_streams(5760, 2);
	ck_assert_int_eq(vehicle.period_ms[MAV_GLOBAL_POSITION_INT], 200);
	ck_assert(vehicle.period_ms[MAV_EKF_STATUS_REPORT] &&
		  !vehicle.period_ms[MAV_ESTIMATOR_STATUS]);

	size_t requests = vehicle.requests;

	run_streams(5760, 120);
	ck_assert_uint_eq(vehicle.requests, requests);
	ck_assert_double_le(run_streams(5760 / 4.0, 2), 5760 / 4.0 * 0.4);
	ck_assert_int_eq(vehicle.period_ms[MAV_GLOBAL_POSITION_INT], 500);
	run_streams(5760, 10);
	ck_assert_int_eq(vehicle.period_ms[MAV_GLOBAL_POSITION_INT], 500);
	run_streams(5760, 10);
	ck_assert_int_eq(vehicle.period_ms[MAV_GLOBAL_POSITION_INT], 200);
}
END_TEST

START_TEST(a_stream_that_falls_silent_is_asked_for_again)
{
	start_streams(MAV_AUTOPILOT_PX4);
	run_streams(0, 2);
	vehicle.period_ms[MAV_GLOBAL_POSITION_INT] = 0;
	run_streams(0, 7);
	ck_assert_int_eq(vehicle.period_ms[MAV_GLOBAL_POSITION_INT], 200);
}
END_TEST

START_TEST(what_nobody_needs_is_slowed_only_on_a_narrow_radio)
{
	start_streams(MAV_AUTOPILOT_PX4);
	vehicle.period_ms[MAV_LOCAL_POSITION_NED] = 20;
	run_streams(0, 12);
	ck_assert_int_eq(vehicle.period_ms[MAV_LOCAL_POSITION_NED], 20);
	run_streams(5760, 2);
	ck_assert_int_eq(vehicle.period_ms[MAV_LOCAL_POSITION_NED], 5000);
}
END_TEST

START_TEST(a_vehicle_that_never_answers_is_asked_ever_less_often)
{
	start_streams(MAV_AUTOPILOT_PX4);
	vehicle.is_deaf = true;
	run_streams(0, 60);
	vehicle.requests = 0;
	run_streams(0, 60);
	ck_assert_uint_eq(vehicle.requests, 12);
}
END_TEST

/* Other stations */

#define COMMAND(...)                                              \
	{                                                         \
		MAV_COMMAND_LONG, .command_long = { __VA_ARGS__ } \
	}

/* `passes` has a letter for each of: read, write, write while armed, fly while armed. */
static const struct {
	struct mav_message message;
	const char *passes;
	bool takes_over;
} requests[] = {
	{ { .id = MAV_PARAM_REQUEST_LIST }, "yyyy", false },
	{ { .id = MAV_MISSION_REQUEST_INT }, "yyyy", false },
	{ COMMAND(.command = MAV_CMD_REQUEST_MESSAGE), "yyyy", false },
	{ { MAV_FILE_TRANSFER_PROTOCOL, .file_transfer_protocol.payload[3] = 15 }, "yyyy", false },
	{ { MAV_FILE_TRANSFER_PROTOCOL, .file_transfer_protocol.payload[3] = 7 }, "-y-y", true },
	{ { .id = MAV_HEARTBEAT }, "----", false },
	{ { .id = MAV_REQUEST_DATA_STREAM }, "----", false },
	{ COMMAND(.command = MAV_CMD_SET_MESSAGE_INTERVAL), "----", false },
	{ { .id = MAV_PARAM_SET }, "-y-y", false },
	{ { .id = MAV_MISSION_COUNT }, "-y-y", true },
	{ COMMAND(.command = 241, .param1 = 1), "-y-y", false },
	{ COMMAND(.command = 241, .param6 = 1), "---y", false },
	{ { MAV_MISSION_ITEM_INT, .mission_item_int.current = 2 }, "---y", true },
	{ COMMAND(.command = MAV_CMD_COMPONENT_ARM_DISARM), "---y", true },
	{ { MAV_COMMAND_INT, .command_int.command = MAV_CMD_DO_REPOSITION }, "---y", true },
	{ COMMAND(.command = MAV_CMD_NAV_LAND), "---y", true },
	{ { .id = MAV_MANUAL_CONTROL }, "---y", false },
	{ { .id = 12345 }, "---y", false },
};

START_TEST(what_a_station_may_send)
{
	static const enum sharing_level levels[] = { SHARING_READ, SHARING_WRITE, SHARING_WRITE,
						     SHARING_FLY };
	static struct link link = { .status.at_ms = 1000 };
	enum sharing_effect effect = sharing_effect_of(&requests[_i].message);
	struct error reason;

	for (size_t i = 0; i < ARRAY_LEN(levels); i++) {
		link.status.armed = truth_of(i >= 2);
		ck_assert_int_eq(sharing_allows(levels[i], effect, &link, 1000, &reason) ? 'y'
											 : '-',
				 requests[_i].passes[i]);
	}
	link.status.armed = TRUTH_NO;
	TEXT_SET(link.job, "waiting");
	ck_assert(sharing_allows(SHARING_WRITE, effect, &link, 1000, &reason) ==
		  (effect == SHARING_READS));
	ck_assert(sharing_takes_over(effect, &link) == requests[_i].takes_over);
}
END_TEST

START_TEST(muster_ends_a_stations_transfer_and_keeps_it_out_of_its_own)
{
	struct mav_frame request =
		frame_of((struct mav_sender){ .sysid = 255, .compid = 230 },
			 &(struct mav_message){ MAV_MISSION_REQUEST_LIST,
						.mission_request_list.mission_type =
							MAV_MISSION_TYPE_FENCE });
	struct mission_turn turn = { 0 };
	struct mav_message cancel;

	ck_assert(mission_turn_admit(&turn, &request, 1000));
	ck_assert(mission_turn_is_stations(&turn, MAV_MISSION_COUNT, 1100));
	ck_assert(mission_turn_take(&turn, &cancel, 1200));
	ck_assert(turn.station.compid == 230 &&
		  cancel.mission_ack.mission_type == MAV_MISSION_TYPE_FENCE);
	ck_assert(!mission_turn_take(&turn, &cancel, 1300));
	ck_assert(!mission_turn_is_stations(&turn, MAV_MISSION_REQUEST, 4000));
	ck_assert(!mission_turn_admit(&turn, &request, 6000));
	ck_assert(mission_turn_admit(&turn, &request, 7100));
}
END_TEST

TEST_MAIN(30, ONCE(a_stop_passes_a_burst_of_corrections_within_a_frames_time),
	  ONCE(a_stop_withdraws_only_its_own_vehicles_commands),
	  ONCE(nothing_leaves_late_or_piles_up),
	  ONCE(a_radio_that_is_full_slows_it_until_it_has_room_or_says_no_more),
	  ONCE(two_senders_are_noticed_however_far_apart_their_numbers_are),
	  ONCE(loss_reordering_duplicates_and_reboots_are_one_sender),
	  ONCE(a_late_frame_is_not_lost), ONCE(dropouts_of_a_fast_stream_are_one_sender),
	  EACH(so_is_each_recorded_vehicle, recordings),
	  ONCE(rates_fall_at_once_to_fit_the_radio_and_rise_slowly),
	  ONCE(a_stream_that_falls_silent_is_asked_for_again),
	  ONCE(what_nobody_needs_is_slowed_only_on_a_narrow_radio),
	  ONCE(a_vehicle_that_never_answers_is_asked_ever_less_often),
	  EACH(what_a_station_may_send, requests),
	  ONCE(muster_ends_a_stations_transfer_and_keeps_it_out_of_its_own))
