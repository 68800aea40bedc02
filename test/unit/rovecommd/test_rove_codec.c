/* Decoding and encoding RoveComm packets, and writing them as JSON. */
#include "rovecommd/service/render.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#include <math.h>
#include <sodium.h>
#include <stdlib.h>

static uint8_t bytes[ROVE_MAX_PACKET + 8];

static size_t unhex(const char *hex)
{
	size_t length;

	ck_assert_int_eq(sodium_hex2bin(bytes, sizeof(bytes), hex, strlen(hex), " ", &length, NULL),
			 0);
	return length;
}

/* What a reader of the bus gets must be the very same values. */
static void expect_rendered_exactly(const struct rove_packet *packet)
{
	struct json_writer out = { 0 };
	struct error error;

	json_begin_object(&out, NULL);
	render_members(&out, &(struct packet_record){ .packet = *packet });
	json_end_object(&out);

	json_t *json = json_parse(out.text, out.length, &error);

	free(out.text);
	ck_assert_msg(json, "%s", error.text);

	const json_t *values = json_object_get(json, "values");

	ck_assert_uint_eq(json_array_size(values), packet->count);
	for (size_t i = 0; i < packet->count; i++) {
		double sent = rove_packet_value(packet, i);
		double read = json_number_value(json_array_get(values, i));

		if (isfinite(sent)
			    ? sent != (packet->type == ROVE_FLOAT ? (double)(float)read : read)
			    : !json_is_null(json_array_get(values, i)))
			ck_abort_msg("%a came back as %a", sent, read);
	}
	json_decref(json);
}

static void check_recorded(const json_t *line)
{
	static double values[ROVE_MAX_PAYLOAD];
	static uint8_t written[ROVE_MAX_PACKET];
	const json_t *expected = json_object_get(line, "values");
	size_t length = unhex(json_get_text(line, "hex"));
	struct rove_packet packet;

	ck_assert_int_eq(rove_datagram_read(bytes, length, &packet), ROVE_WHOLE);
	ck_assert_int_eq(packet.id, json_get_integer(line, "id"));
	ck_assert_str_eq(rove_type_names[packet.type], json_get_text(line, "type"));
	ck_assert_uint_eq(packet.count, json_array_size(expected));
	for (size_t i = 0; i < packet.count; i++) {
		values[i] = json_number_value(json_array_get(expected, i));
		ck_assert_double_eq(rove_packet_value(&packet, i), values[i]);
	}
	ck_assert_double_nan(rove_packet_value(&packet, packet.count));
	ck_assert_uint_eq(rove_packet_write(written, sizeof(written), packet.id, packet.type,
					    values, packet.count)
				  .length,
			  length);
	ck_assert_mem_eq(written, bytes, length);
	expect_rendered_exactly(&packet);
	for (size_t shorter = 0; shorter < length; shorter++)
		if (rove_datagram_read(bytes, shorter, &packet) != ROVE_SHORT)
			ck_abort_msg("%zu of %zu bytes were not short", shorter, length);
}

START_TEST(every_recorded_packet_decodes_and_encodes)
{
	struct error error;
	char *rest = (char *)fixture_text("test/fixtures/rovecomm/packets.jsonl");
	size_t count = 0;

	for (const char *line; (line = strsep(&rest, "\n")) && *line; count++) {
		json_t *json = json_parse(line, strlen(line), &error);

		check_recorded(json);
		json_decref(json);
	}
	ck_assert_uint_eq(count, 120);
}
END_TEST

START_TEST(the_recorded_stream_falls_into_its_packets)
{
	struct error error;
	json_t *json = json_parse_file("test/fixtures/rovecomm/tcp_stream.jsonl", 1 << 20, &error);
	size_t length = unhex(json_get_text(json, "hex")), at = 0, i;
	struct rove_packet packet;
	const json_t *id;

	json_array_foreach(json_object_get(json, "ids"), i, id) {
		ck_assert_int_eq(rove_packet_read(bytes + at, length - at, &packet), ROVE_WHOLE);
		ck_assert_int_eq(packet.id, json_integer_value(id));
		at += packet.length;
	}
	ck_assert_uint_eq(at, length);
	json_decref(json);
}
END_TEST

static const struct {
	const char *hex;
	enum rove_verdict verdict;
} faulty[] = {
	{ "02 0bb8 01 01 01", ROVE_WRONG_VERSION },  { "19 0bb8 0001 01 01", ROVE_WRONG_VERSION },
	{ "03 0bb8 0001 09 01", ROVE_WRONG_TYPE },   { "03 0bb8 ffff 07 01", ROVE_OVERSIZED },
	{ "03 0bb8 0001 01 01 00", ROVE_OVERSIZED }, { "03 0bb8 0002 06 3f000000", ROVE_SHORT },
};

START_TEST(a_faulty_datagram_is_named)
{
	struct rove_packet packet;

	ck_assert_int_eq(rove_datagram_read(bytes, unhex(faulty[_i].hex), &packet),
			 faulty[_i].verdict);
}
END_TEST

START_TEST(any_bits_of_any_type_reach_the_bus_unchanged)
{
	static const uint8_t seed[randombytes_SEEDBYTES] = { 1 };
	static double near[1000];
	struct rove_packet packet;

	for (int type = 0; type < ROVE_TYPES; type++) {
		size_t count = ROVE_MAX_PAYLOAD / rove_type_size(type);

		randombytes_buf_deterministic(bytes, sizeof(bytes), seed);
		unhex(test_text("03 1000 %04zx %02x", count, (unsigned)type));
		ck_assert_int_eq(rove_packet_read(bytes, sizeof(bytes), &packet), ROVE_WHOLE);
		expect_rendered_exactly(&packet);
	}
	for (size_t i = 0; i < ARRAY_LEN(near); i++)
		near[i] = ((double)i - 500) * pow(10, (double)(i % 16) - 10) * 1.2345;
	for (int type = ROVE_FLOAT; type <= ROVE_DOUBLE; type++) {
		packet = rove_packet_write(bytes, sizeof(bytes), 9, type, near, ARRAY_LEN(near));
		expect_rendered_exactly(&packet);
	}
}
END_TEST

START_TEST(doubles_of_a_coordinates_size_keep_every_digit)
{
	enum { COUNT = 2000 };
	static double values[COUNT];
	unsigned short seed[3] = { 1, 2, 3 };

	for (int power = 0; power < 42; power++) {
		for (size_t i = 0; i < COUNT; i += 4) {
			values[i] = ldexp(1 + erand48(seed) + erand48(seed) / 1e14, power);
			values[i + 1] = -round(values[i] * 1e7) / 1e7;
			values[i + 2] = nextafter(floor(values[i]), 0);
			values[i + 3] = nextafter(floor(values[i]), INFINITY);
		}

		struct rove_packet packet =
			rove_packet_write(bytes, sizeof(bytes), 1, ROVE_DOUBLE, values, COUNT);

		expect_rendered_exactly(&packet);
	}
}
END_TEST

TEST_MAIN(30, ONCE(every_recorded_packet_decodes_and_encodes),
	  ONCE(the_recorded_stream_falls_into_its_packets),
	  EACH(a_faulty_datagram_is_named, faulty),
	  ONCE(any_bits_of_any_type_reach_the_bus_unchanged),
	  ONCE(doubles_of_a_coordinates_size_keep_every_digit))
