#include "broker/mavlink/codec/signing.h"
#include "test/support/test.h"
#include "test/support/tlog.h"

#include <sodium.h>
#include <stdlib.h>

#define FIXTURES "test/fixtures/mavlink/"

static const struct mav_message station_heartbeat = {
	.id = MAV_HEARTBEAT,
	.heartbeat = { .type = MAV_TYPE_GCS,
		       .autopilot = MAV_AUTOPILOT_INVALID,
		       .system_status = MAV_STATE_ACTIVE,
		       .mavlink_version = 3 },
};

START_TEST(each_struct_is_as_long_as_its_payload)
{
#define CHECK(id, NAME, member)                         \
	ck_assert_str_eq(mav_type_of(id)->name, #NAME); \
	ck_assert_uint_eq(mav_type_of(id)->length, sizeof(struct mav_##member));
	MAV_MESSAGES(CHECK)
}
END_TEST

START_TEST(a_heartbeat_has_the_known_bytes)
{
	struct mav_sender sender = { .sysid = 255, .compid = 190 };
	uint8_t bytes[MAV_FRAME_MAX];
	char hex[2 * MAV_FRAME_MAX + 1];

	sodium_bin2hex(hex, sizeof(hex), bytes, mav_encode(&sender, &station_heartbeat, bytes));
	ck_assert_str_eq(hex, "fd09000000ffbe0000000000000006080004033d48");
}
END_TEST

START_TEST(version_1_keeps_zeros_and_drops_extensions)
{
	struct mav_sender sender = { .sysid = 1, .speaks_v1 = true };
	struct mav_message message = { .id = MAV_MISSION_COUNT,
				       .mission_count = { .count = 7, .mission_type = 1 } };
	uint8_t bytes[MAV_FRAME_MAX];
	struct mav_frame frame;

	mav_set_target(&message, (struct mav_target){ 9, 0 });
	ck_assert_int_eq(mav_parse(bytes, mav_encode(&sender, &message, bytes), &frame),
			 MAV_PARSED);
	ck_assert(frame.version == 1 && frame.length == 12 && mav_target_of(&frame).sysid == 9);
	mav_unpack(&frame, &message);
	ck_assert(message.mission_count.count == 7 && message.mission_count.mission_type == 0);
}
END_TEST

static const char *const recordings[] = {
	"ap-copter-failsafes", "ap-copter-guided",   "ap-copter-params-missions",
	"ap-copter-mission",   "ap-plane-guided",    "ap-three-vehicles-one-port",
	"ap-rover-drive",      "px4-quad-failsafes", "px4-quad-params-missions",
	"px4-quad-guided",     "px4-quad-mission",
};

static void assert_encodes_alike(const char *path)
{
	struct tlog_entries log = tlog_read(path);
	size_t alike = 0;

	for (size_t i = 0; i < log.count; i++) {
		const struct mav_frame *frame = &log.list[i].frame;
		struct mav_sender sender = { frame->sysid, frame->compid, frame->seq,
					     frame->version == 1 };
		struct mav_message message;
		uint8_t bytes[MAV_FRAME_MAX];

		if (!frame->type)
			continue;
		mav_unpack(frame, &message);
		if (mav_encode(&sender, &message, bytes) != frame->length ||
		    memcmp(bytes, frame->bytes, frame->length) != 0)
			ck_abort_msg("frame %zu, %s, differs", i, frame->type->name);
		alike++;
	}
	ck_assert_uint_gt(alike, log.count * 9 / 10);
	tlog_entries_free(&log);
}

START_TEST(both_firmwares_frames_encode_to_the_same_bytes)
{
	assert_encodes_alike(FIXTURES "ap-copter-connect.tlog");
	assert_encodes_alike(FIXTURES "px4-quad-connect.tlog");
}
END_TEST

START_TEST(so_do_those_of_whole_flights)
{
	assert_encodes_alike(
		test_need_shared(test_text("captures/mavlink/%s.tlog", recordings[_i])));
}
END_TEST

START_TEST(a_recorded_home_reads_as_the_place)
{
	struct tlog_entries log = tlog_read(FIXTURES "px4-quad-connect.tlog");
	struct mav_message message = { 0 };

	for (size_t i = 0; i < log.count && message.id != MAV_HOME_POSITION; i++)
		mav_unpack(&log.list[i].frame, &message);
	ck_assert_double_eq_tol(message.home_position.latitude / 1e7, 47.397742, 1e-4);
	ck_assert_double_eq_tol(message.home_position.longitude / 1e7, 8.545594, 1e-4);
	tlog_entries_free(&log);
}
END_TEST

struct expected {
	const struct tlog_entries *log;
	size_t next;
};

static void expect_next(void *context, const struct mav_frame *frame)
{
	struct expected *expected = context;

	if (!frame->type || expected->next == expected->log->count)
		return;

	const struct mav_frame *wanted = &expected->log->list[expected->next++].frame;

	if (frame->length != wanted->length ||
	    memcmp(frame->bytes, wanted->bytes, frame->length) != 0)
		ck_abort_msg("frame %zu was lost", expected->next - 1);
}

static const size_t piece_sizes[] = { 1, 2, 7, 64, 281, 600, 5000 };

/* The noise is rich in start bytes and zeros, and so in headers that look real. */
START_TEST(noise_costs_no_frame_however_the_stream_is_cut)
{
	static const uint8_t likely[] = { MAV_START_V2, MAV_START_V1, 0, 0, 0, 1 };
	struct tlog_entries log = tlog_read(FIXTURES "ap-copter-connect.tlog");
	uint8_t *stream = xcalloc(log.count + 2, 2 * (size_t)MAV_FRAME_MAX);
	struct expected expected = { &log, 0 };
	struct mav_decoder decoder = { 0 };
	unsigned int seed = 1;
	size_t length = 0;

	for (size_t i = 0; i < log.count; i++) {
		for (int n = rand_r(&seed) % 24; n > 0; n--)
			stream[length++] = rand_r(&seed) % 4 ? likely[rand_r(&seed) % 6]
							     : (uint8_t)rand_r(&seed);
		memcpy(stream + length, log.list[i].frame.bytes, log.list[i].frame.length);
		length += log.list[i].frame.length;
	}
	length += 2 * (size_t)MAV_FRAME_MAX;
	for (size_t at = 0, size = piece_sizes[_i]; at < length; at += size)
		mav_decode_stream(&decoder, stream + at, length - at < size ? length - at : size,
				  expect_next, &expected);
	ck_assert_uint_eq(expected.next, log.count);
	ck_assert(decoder.noise_bytes > 0 && decoder.bad_crcs > 0);
	free(stream);
	tlog_entries_free(&log);
}
END_TEST

static void ignore_frame(void *context UNUSED, const struct mav_frame *frame UNUSED)
{
}

START_TEST(an_unknown_id_needs_a_frame_or_the_datagrams_end_after_it)
{
	static const uint8_t unknown[] = { 0xFD, 1, 0, 0, 0, 1, 1, 0x39, 0x30, 0, 7, 1, 2 };
	struct mav_decoder decoder = { 0 };

	ck_assert_uint_eq(
		mav_decode_datagram(&decoder, unknown, sizeof(unknown), ignore_frame, NULL), 0);
	ck_assert_uint_eq(decoder.unknown_frames, 1);
	mav_decode_stream(&decoder, unknown, sizeof(unknown), ignore_frame, NULL);
	ck_assert_uint_eq(decoder.unknown_frames, 1);
	mav_decode_stream(&decoder, unknown, sizeof(unknown), ignore_frame, NULL);
	ck_assert_uint_eq(decoder.unknown_frames, 2);
	mav_decode_stream(&decoder, (const uint8_t *)"x", 1, ignore_frame, NULL);
	ck_assert_uint_eq(decoder.unknown_frames, 2);
}
END_TEST

static struct mav_signer signer_from(const char *key_text)
{
	struct mav_signer signer = { 0 };
	struct error error;

	ck_assert(mav_key_load(test_file(test_folder(), "key", key_text), &signer.key, &error));
	return signer;
}

START_TEST(px4s_signatures_verify_and_ours_are_the_same)
{
	struct mav_signer signer =
		signer_from("000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f\n");
	struct mav_signer stranger = signer_from("another key");
	struct tlog_entries log = tlog_read(FIXTURES "px4-signing.tlog");
	struct mav_streams streams = { 0 };
	size_t good = 0;

	for (size_t i = 0; i < log.count; i++) {
		const struct mav_frame *frame = &log.list[i].frame;
		uint8_t bytes[MAV_FRAME_MAX];

		if (frame->sysid != 1 || !frame->is_signed || !frame->type)
			continue;
		ck_assert_int_eq(mav_verify(&stranger, &streams, frame, 0), MAV_WRONG_KEY);
		ck_assert_int_eq(mav_verify(&signer, &streams, frame, 0), MAV_SIGNATURE_GOOD);
		ck_assert_int_eq(mav_verify(&signer, &streams, frame, 0), MAV_REPLAYED);

		size_t unsigned_length = frame->length - MAV_SIGNATURE_LENGTH;

		memcpy(bytes, frame->bytes, unsigned_length);
		bytes[2] = 0;
		mav_write_crc(bytes, frame->type);
		signer.link_id = frame->bytes[unsigned_length];
		signer.stamp--;
		ck_assert_uint_eq(mav_sign(&signer, bytes, unsigned_length), frame->length);
		ck_assert_mem_eq(bytes, frame->bytes, frame->length);
		good++;
	}
	ck_assert_uint_gt(good, 50);
	tlog_entries_free(&log);
}
END_TEST

START_TEST(a_key_file_may_hold_a_passphrase_but_not_nothing)
{
	struct mav_signer signer = signer_from("abc\r\n");
	struct error error;

	ck_assert_mem_eq(signer.key.bytes, "\xba\x78\x16\xbf\x8f\x01\xcf\xea", 8);
	ck_assert(!mav_key_load(test_file(test_folder(), "key", " \n"), &signer.key, &error));
	ASSERT_CONTAINS(error.text, "holds no key");
}
END_TEST

TEST_MAIN(30, ONCE(each_struct_is_as_long_as_its_payload), ONCE(a_heartbeat_has_the_known_bytes),
	  ONCE(version_1_keeps_zeros_and_drops_extensions),
	  ONCE(both_firmwares_frames_encode_to_the_same_bytes),
	  EACH(so_do_those_of_whole_flights, recordings), ONCE(a_recorded_home_reads_as_the_place),
	  EACH(noise_costs_no_frame_however_the_stream_is_cut, piece_sizes),
	  ONCE(an_unknown_id_needs_a_frame_or_the_datagrams_end_after_it),
	  ONCE(px4s_signatures_verify_and_ours_are_the_same),
	  ONCE(a_key_file_may_hold_a_passphrase_but_not_nothing))
