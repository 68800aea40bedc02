#include "mspd/msp/payload.h"
#include "test/support/test.h"

#include <stdlib.h>

static struct msp_decoder decoder;
static const uint8_t version_reply[] = { '$', 'X', '>', 0, 1, 0, 3, 0, 0, 2, 5, 0xA6 };

/* Returns how many frames came out. */
static int feed(const void *bytes, size_t length, struct msp_frame *last)
{
	struct reader input = reader_of(bytes, length);
	struct msp_frame frame;
	int count = 0;

	while (msp_decode(&decoder, &input, &frame)) {
		*last = frame;
		count++;
	}
	return count;
}

static bool next_good_frame_arrives(void)
{
	struct msp_frame frame = { 0 };

	feed(version_reply, sizeof(version_reply), &frame);
	return frame.function == MSP_API_VERSION && frame.length == 3 && frame.payload[2] == 5;
}

#define BYTES(text)                    \
	{                              \
		text, sizeof(text) - 1 \
	}
static const struct {
	const char *bytes;
	size_t length;
} damage[] = {
	BYTES("\x00\xff\x55"),
	BYTES("$"),
	BYTES("$X"),
	BYTES("$X>"),
	BYTES("$$$$$$$$$$$$$$$$$$$$"),
	BYTES("$X>\x00\x6a\x00\x00\x10"),		  /* claims 4096 bytes */
	BYTES("$X>\x00\x6a\x00\xff\xff"),		  /* claims too many */
	BYTES("$X>\x00\x6a\x00\x0b\x00"),		  /* ends with the good frame */
	BYTES("$M>\xff\x6a\x00\x08"),			  /* a jumbo frame */
	BYTES("$X>\x00\x01\x00\x03\x00\x00\x02\x05\xa7"), /* a bad checksum */
	BYTES("$M>\xf0\x01$M>\xf0\x01$M>\xf0\x01$M>\xf0\x01$M>\xf0\x01$M>\xf0\x01$M>\xf0\x01"
	      "$M>\xf0\x01$M>\xf0\x01$M>\xf0\x01"),
};

START_TEST(damage_neither_hides_nor_delays_the_next_frame)
{
	struct msp_frame frame;

	ck_assert_int_eq(feed(damage[_i].bytes, damage[_i].length, &frame), 0);
	for (int i = 0; i < 1000; i++)
		ck_assert(next_good_frame_arrives());
	ck_assert_uint_eq(decoder.frames, 1000);
}
END_TEST

START_TEST(a_truncated_frame_that_passes_its_checksum_hides_nothing)
{
	struct msp_frame frame;

	for (int byte = 0; byte < 256; byte++) {
		const uint8_t truncated[] = { '$', 'X', '>', 0, MSP_ATTITUDE, 0, 6, 0, byte };

		feed(truncated, sizeof(truncated), &frame);
		ck_assert(next_good_frame_arrives());
	}
	ck_assert_uint_eq(decoder.frames, 256 + 1);
}
END_TEST

START_TEST(no_frame_is_lost_in_noise_that_looks_like_msp)
{
	static const uint8_t alphabet[] = { '$', '$', 'X', 'M', '>', '<', 0, 1, 15, 255 };
	unsigned short seed[3] = { 1, 2, 3 };
	static uint8_t noise[20000];
	struct msp_frame frame;
	int arrived = 0;

	for (int round = 0; round < 20000; round++) {
		size_t length = nrand48(seed) % (round % 1000 ? 40 : sizeof(noise));

		for (size_t i = 0; i < length; i++)
			noise[i] = alphabet[nrand48(seed) % sizeof(alphabet)];
		feed(noise, length, &frame);
		arrived += next_good_frame_arrives();
	}
	ck_assert_int_eq(arrived, 20000);
}
END_TEST

static const size_t sizes[] = { 0, 1, 254, 255, 256, MSP_MAX_PAYLOAD };

START_TEST(both_versions_carry_every_size)
{
	static uint8_t payload[MSP_MAX_PAYLOAD], bytes[MSP_MAX_FRAME];

	for (size_t i = 0; i < sizeof(payload); i++)
		payload[i] = i;
	for (int v1 = 0; v1 < 2; v1++) {
		struct msp_frame sent = { MSP_REPLY, v1, 0, MSP_NAME, payload, sizes[_i] };
		struct msp_frame got = { 0 };
		size_t length = msp_encode(&sent, bytes, sizeof(bytes));

		ck_assert_int_eq(feed(bytes, length, &got), 1);
		ck_assert_int_eq(got.v1, v1);
		ck_assert_uint_eq(got.length, sent.length);
		ck_assert_mem_eq(got.payload, payload, got.length);
		ck_assert_uint_eq(msp_encode(&sent, bytes, length - 1), 0);
	}
}
END_TEST

START_TEST(version_1_refuses_a_wide_function)
{
	struct msp_frame frame = { MSP_REQUEST, true, 0, MSP2_INAV_STATUS, NULL, 0 };
	uint8_t bytes[16];

	ck_assert_uint_eq(msp_encode(&frame, bytes, sizeof(bytes)), 0);
}
END_TEST

START_TEST(a_short_payload_changes_nothing_and_a_long_one_is_read)
{
	const uint8_t bytes[32] = { MSP_FIX_3D, 14 };
	struct msp_frame frame = { .payload = bytes, .length = 17 };
	struct msp_gps gps = { .satellites = 9 };
	struct msp_status status;

	ck_assert(!msp_gps_decode(&frame, &gps));
	ck_assert_int_eq(gps.satellites, 9);
	frame.length = sizeof(bytes);
	ck_assert(msp_gps_decode(&frame, &gps));
	ck_assert_int_eq(gps.satellites, 14);
	frame.length = 13; /* all but the modes */
	ck_assert(!msp_status_decode(&frame, &status));
}
END_TEST

TEST_MAIN(60, EACH(damage_neither_hides_nor_delays_the_next_frame, damage),
	  ONCE(a_truncated_frame_that_passes_its_checksum_hides_nothing),
	  ONCE(no_frame_is_lost_in_noise_that_looks_like_msp),
	  EACH(both_versions_carry_every_size, sizes), ONCE(version_1_refuses_a_wide_function),
	  ONCE(a_short_payload_changes_nothing_and_a_long_one_is_read))
