/* Several simulated vehicles behind one radio, and their signatures. */
#include "broker/mavlink/sim/sim.h"
#include "test/support/test.h"

static const int64_t wall_ms = 1800000000000;
static struct mavsim *sim;
static struct mavsim_vehicle *vehicles[2];
static int64_t now_ms = 1000;
static struct {
	size_t bytes, frames[256], signed_frames;
} heard;

static void to_ground(void *context UNUSED, const uint8_t *bytes, size_t length)
{
	struct mav_frame frame;

	ck_assert_int_eq(mav_parse(bytes, length, &frame), MAV_PARSED);
	heard.bytes += frame.sysid <= 2 ? length : 0;
	heard.frames[frame.sysid]++;
	heard.signed_frames += frame.is_signed;
}

static void start(struct mavsim_link link)
{
	link.wall_ms = wall_ms;
	link.to_ground = to_ground;
	sim = mavsim_new(&link, now_ms);
	vehicles[0] = mavsim_add(sim, mavsim_config_of(MAVSIM_COPTER, 1));
	vehicles[1] = mavsim_add(sim, mavsim_config_of(MAVSIM_PX4, 2));
}

static void run(int64_t duration_ms)
{
	for (int64_t end_ms = now_ms + duration_ms; now_ms < end_ms;)
		now_ms = mavsim_step(sim, now_ms);
}

static void send_command(struct mav_signer *signer, struct mav_command_long command)
{
	struct mav_sender sender = { .sysid = 255, .compid = 190 };
	struct mav_message message = { MAV_COMMAND_LONG, .command_long = command };
	uint8_t bytes[MAV_FRAME_MAX];
	size_t length = mav_encode(&sender, &message, bytes);

	mavsim_from_ground(sim, bytes, signer ? mav_sign(signer, bytes, length) : length, now_ms);
}

START_TEST(only_a_fresh_signature_with_the_right_key_is_obeyed)
{
	struct mav_command_long arm = { 1, .command = 400, .target_system = 1 };
	struct mav_signer good = { .key = { { 7 } }, .stamp = mav_stamp_at(wall_ms) };
	struct mav_signer wrong = { .key = { { 8 } }, .stamp = good.stamp };
	struct mav_signer old = { .key = good.key, .stamp = mav_stamp_at(wall_ms - 120000) };

	start((struct mavsim_link){ .key = &good.key });
	send_command(NULL, arm);
	send_command(&wrong, arm);
	send_command(&old, arm);
	ck_assert(!vehicles[0]->armed);
	send_command(&good, arm);
	ck_assert(vehicles[0]->armed && !vehicles[1]->armed);
	ck_assert_uint_eq(heard.signed_frames, heard.frames[1]);
	mavsim_free(sim);
}
END_TEST

START_TEST(the_radio_carries_no_more_than_its_baud_and_reports_itself)
{
	start((struct mavsim_link){ .radio = SIM_RADIO_57600 });
	for (int id = MAV_SYS_STATUS; id <= MAV_GLOBAL_POSITION_INT; id++)
		send_command(NULL, (struct mav_command_long){ (float)id, 10000, .command = 511 });
	run(10000);
	ck_assert(heard.bytes > 55000 && heard.bytes < 58000);
	ck_assert_uint_ge(heard.frames['3'], 9);
	ck_assert_int_gt(vehicles[0]->streams.slowdown_ms, 0);
	mavsim_free(sim);
}
END_TEST

START_TEST(a_line_goes_to_the_vehicle_that_it_names)
{
	struct error error;

	start((struct mavsim_link){ 0 });
	ck_assert(mavsim_say(sim, "2 radio off", &error));
	run(3000);
	ck_assert(heard.frames[1] >= 3 && !heard.frames[2]);
	ck_assert(!mavsim_say(sim, "3 arm", &error));
	ASSERT_CONTAINS(error.text, "sysid 3");
	ck_assert(!mavsim_say(sim, "gps sideways", &error));
	ASSERT_CONTAINS(error.text, "gps on|off");
	ck_assert(mavsim_say(sim, "loss 100", &error));
	heard.bytes = 0;
	run(3000);
	ck_assert_uint_eq(heard.bytes, 0);
	mavsim_free(sim);
}
END_TEST

TEST_MAIN(30, ONCE(only_a_fresh_signature_with_the_right_key_is_obeyed),
	  ONCE(the_radio_carries_no_more_than_its_baud_and_reports_itself),
	  ONCE(a_line_goes_to_the_vehicle_that_it_names))
