#include "libcommon/base/json.h"
#include "libcommon/base/json_writer.h"
#include "test/support/test.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static const char *finished(struct json_writer *out)
{
	const char *text = test_text("%s", json_writer_finish(out));

	ck_assert_uint_eq(out->length, strlen(text));
	free(out->text);
	return text;
}

START_TEST(members_get_their_commas_and_unknown_values_are_null)
{
	struct json_writer out = { 0 };

	json_begin_object(&out, NULL);
	json_write_text(&out, "ends", "{");
	json_begin_array(&out, "list");
	json_write_fixed(&out, NULL, -0.126, 2);
	json_write_fixed(&out, NULL, NAN, 2);
	json_write_fixed(&out, NULL, 1e300, 2);
	json_write_float(&out, NULL, 0.1F);
	json_write_double(&out, NULL, INFINITY);
	json_write_integer(&out, NULL, INT64_MIN);
	json_end_array(&out);
	json_write_raw(&out, NULL, "\"a\":1,\"b\":2", 11);
	json_write_text(&out, "none", NULL);
	json_end_object(&out);
	ck_assert_str_eq(finished(&out),
			 test_requote("{'ends':'{','list':[-0.13,null,null,0.1,null,"
				      "-9223372036854775808],'a':1,'b':2,'none':null}"));
}
END_TEST

START_TEST(a_value_is_written_as_jansson_writes_it)
{
	json_t *value =
		json_loads(test_requote("{'a:':[1,-2.5,0.0,-0.0,100.0,47.1234567,0.25,[],{}],"
					"'\\n\\u0001\\\\':'\\'é€😀\\t/','':null,'t':true,"
					"'r':[0.3333333333333,9.99999999999,123456789.25]}"),
			   0, NULL);
	char *ours = json_to_text(must(value)), *theirs = json_dumps(value, JSON_WIRE);

	ck_assert_str_eq(ours, theirs);
	free(ours);
	free(theirs);
	json_decref(value);
}
END_TEST

START_TEST(any_bytes_give_text_that_jansson_reads)
{
	static const uint8_t tricky[] = { '"',	'\\', 1,    'a',  0x80, 0x8f, 0x90, 0x9f, 0xa0,
					  0xbf, 0xc0, 0xc2, 0xe0, 0xed, 0xf0, 0xf4, 0xf5, 0xff };

	for (int round = 0; round < 100000; round++) {
		struct json_writer out = { 0 };
		char text[5] = "";

		for (size_t i = 0; i < 4; i++)
			text[i] = (char)tricky[random() % ARRAY_LEN(tricky)];
		json_write_text(&out, NULL, text);

		json_t *read = json_loadb(out.text, out.length, JSON_DECODE_ANY, NULL);
		json_t *valid = json_string(text);

		if (!read || (valid && !json_equal(read, valid)))
			ck_abort_msg("wrote %s", json_writer_finish(&out));
		json_decref(read);
		json_decref(valid);
		free(out.text);
	}
}
END_TEST

static void assert_reads_back(double number)
{
	json_t *value = json_real(number);
	char *text = json_to_text(value);
	json_t *read = json_loads(text, JSON_DECODE_ANY, NULL);

	if (!json_is_real(read) || fabs(json_real_value(read) - number) > fabs(number) * 5.001e-10)
		ck_abort_msg("%.17g became %s", number, text);
	json_decref(read);
	json_decref(value);
	free(text);
}

START_TEST(every_real_reads_back_to_ten_digits)
{
	assert_reads_back(DBL_MAX);
	assert_reads_back(-DBL_MAX);
	assert_reads_back(999999999.99);
	for (int round = 0; round < 100000; round++)
		assert_reads_back((drand48() - 0.5) * pow(10, (int)(random() % 30) - 15));
}
END_TEST

TEST_MAIN(60, ONCE(members_get_their_commas_and_unknown_values_are_null),
	  ONCE(a_value_is_written_as_jansson_writes_it),
	  ONCE(any_bytes_give_text_that_jansson_reads), ONCE(every_real_reads_back_to_ten_digits))
