#include "libcommon/base/backoff.h"
#include "libcommon/base/cursor.h"
#include "libcommon/base/file.h"
#include "libcommon/base/params.h"
#include "libcommon/base/table.h"
#include "libcommon/net/address.h"
#include "test/support/test.h"

#include <stdlib.h>

START_TEST(cut_text_stays_utf8)
{
	char text[6];

	TEXT_SET(text, "%s", "abc\u20acd");
	ck_assert_str_eq(text, "abc");
	TEXT_SET(text, "%s", "abcdefg");
	ck_assert_str_eq(text, "abcde");
}
END_TEST

START_TEST(cursor_stops_at_the_end)
{
	uint8_t bytes[5];
	struct writer writer = writer_of(bytes, sizeof(bytes));

	write_le(&writer, 2, 0x0102);
	write_be(&writer, 3, 0x030405);
	ck_assert(!writer.overrun);
	write_le(&writer, 1, 6);
	ck_assert(writer.overrun);
	ck_assert_mem_eq(bytes, "\2\1\3\4\5", 5);

	struct reader reader = reader_of(bytes, sizeof(bytes));

	ck_assert_uint_eq(read_be(&reader, 2), 0x0201);
	ck_assert_uint_eq(read_le(&reader, 2), 0x0403);
	ck_assert(!reader.overrun);
	ck_assert_uint_eq(read_le(&reader, 2), 0);
	ck_assert(reader.overrun);
}
END_TEST

START_TEST(table_stays_small_under_churn)
{
	static int values[5000];
	struct table table = { 0 };
	size_t visited = 0;

	for (int i = 0; i < 5000; i++) {
		ck_assert_ptr_null(table_put(&table, test_text("key%d", i), &values[i]));
		if (i >= 10)
			ck_assert_ptr_eq(table_remove(&table, test_text("key%d", i - 10)),
					 &values[i - 10]);
	}
	ck_assert_uint_le(table.capacity, 64);
	ck_assert_ptr_eq(table_get_bytes(&table, "key4995 and more", 7), &values[4995]);
	ck_assert_ptr_null(table_get(&table, "key1"));
	TABLE_FOREACH(slot, &table) {
		table_remove(&table, slot->key);
		visited++;
	}
	ck_assert_uint_eq(visited, 10);
	ck_assert_uint_eq(table.count, 0);
	table_clear(&table, NULL);
}
END_TEST

static const struct {
	const char *given, *expected;
} param_cases[] = {
	{ "{\"north\":\"2.5\",\"loops\":4.0}", "{\"north\":2.5,\"loops\":4}" },
	{ "{\"north\":1,\"loops\":null,\"fast\":\"1\"}",
	  "{\"north\":1.0,\"loops\":1,\"fast\":true}" },
	{ "{\"NORTH\":2,\"Loops\":4}", "{\"north\":2.0,\"loops\":4}" },
	{ "{\"north\":1,\"North\":2}", "north is given twice, in different letter case" },
	{ "{}", "north is required" },
	{ "{\"north\":\"nan\"}", "north must be a number" },
	{ "{\"north\":1,\"loops\":1.5}", "loops must be a whole number" },
	{ "{\"north\":1,\"loops\":51}", "loops must be 1 to 50, not 51" },
	{ "{\"north\":1,\"lops\":2}", "unknown argument 'lops'" },
	{ "[]", "expected a JSON object" },
};

START_TEST(params_are_converted_or_refused_by_name)
{
	static const struct param table[] = {
		{ "north", PARAM_NUMBER, .required = true },
		{ "loops", PARAM_INTEGER, .fallback = "1", .min = 1, .max = 50 },
		{ "fast", .type = PARAM_BOOL },
		{ 0 },
	};
	struct error error;
	json_t *given = json_loads(param_cases[_i].given, 0, NULL);
	json_t *checked = params_check(table, given, PARAMS_REFUSE_UNKNOWN, &error);
	char *result = checked ? json_to_text(checked) : xstrdup(error.text);

	ck_assert_str_eq(result, param_cases[_i].expected);
	free(result);
	json_decref(checked);
	json_decref(given);
}
END_TEST

START_TEST(json_files_read_as_windows_saves_them)
{
	const char *folder = test_folder();
	const char *marked = test_file(folder, "marked", "\xef\xbb\xbf{\r\n\"a\": 1}\r\n");
	struct error error;
	json_t *value = json_parse_file(marked, 100, &error);

	ck_assert_int_eq(json_get_integer(value, "a"), 1);
	json_decref(value);
	ck_assert_ptr_null(json_parse_file(marked, 5, &error));
	ASSERT_CONTAINS(error.text, "limit of 5 bytes");
	ck_assert_ptr_null(json_parse_file(test_file(folder, "torn", "{\n\"a\""), 100, &error));
	ASSERT_CONTAINS(error.text, "torn: line 2");
}
END_TEST

static const struct {
	const char *given, *expected;
} address_cases[] = {
	{ ":80", "127.0.0.1:80" },
	{ "127.0.0.2:0", "127.0.0.2:0" },
	{ "[::1]:8090", "[::1]:8090" },
	{ "::1:80", "in brackets" },
	{ "127.0.0.1:70000", "up to 65535" },
	{ "8090", "expected HOST:PORT" },
};

START_TEST(addresses_parse_or_say_why_not)
{
	struct address address;
	struct error error;
	char text[ADDRESS_TEXT_SIZE];
	bool ok =
		flag_listen(&(struct flag){ .target = &address }, address_cases[_i].given, &error);

	ASSERT_CONTAINS(ok ? address_format(&address, text) : error.text,
			address_cases[_i].expected);
}
END_TEST

START_TEST(backoff_doubles_up_to_its_limit)
{
	ck_assert_int_eq(backoff_ms(20, 250, 0), 20);
	ck_assert_int_eq(backoff_ms(20, 250, 3), 160);
	ck_assert_int_eq(backoff_ms(20, 250, 4), 250);
	ck_assert_int_eq(backoff_ms(20, 250, UINT64_MAX), 250);
}
END_TEST

TEST_MAIN(20, ONCE(backoff_doubles_up_to_its_limit), ONCE(cut_text_stays_utf8),
	  ONCE(cursor_stops_at_the_end), ONCE(table_stays_small_under_churn),
	  EACH(params_are_converted_or_refused_by_name, param_cases),
	  ONCE(json_files_read_as_windows_saves_them),
	  EACH(addresses_parse_or_say_why_not, address_cases))
