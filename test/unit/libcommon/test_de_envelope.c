#include "libcommon/base/scan.h"
#include "libcommon/de/envelope.h"
#include "test/support/test.h"

#include <stdlib.h>

#define WITH_BODY(body) "{\"ty\":\"uv\",\"mt\":1,\"ms\":" body "}"

static const char *const refused[][2] = {
	{ "", "empty" },
	{ "[]", "JSON" },
	{ WITH_BODY("1") "x", "JSON" },
	{ WITH_BODY("tru"), "JSON" },
	{ WITH_BODY("01"), "JSON" },
	{ WITH_BODY("NaN"), "JSON" },
	{ WITH_BODY("[1,]"), "JSON" },
	{ WITH_BODY("{\"a\":1,}"), "JSON" },
	{ WITH_BODY("[}"), "JSON" },
	{ WITH_BODY("\"\xc0\xaf\""), "JSON" },
	{ WITH_BODY("\"\xed\xa0\x80\""), "JSON" },
	{ "{\"ty\":\"uv\",\"1\":7002,\"k\":\"a\",\"ms\":{}}", "mt" },
	{ "{\"ty\":\"uv\",\"mt\":\"7002\",\"ms\":{}}", "mt" },
	{ "{\"ty\":\"uv\",\"mt\":7002.0,\"ms\":{}}", "mt" },
	{ "{\"ty\":\"uv\",\"mt\":4294967296,\"ms\":{}}", "mt" },
	{ "{\"ty\":\"uv\",\"mt\":1}", "no ms" },
	{ "{\"mt\":1,\"ms\":{\"ty\":\"uv\"}}", "ty" },
	{ "{\"ty\":\"uv\",\"tg\":null,\"mt\":1,\"ms\":{}}", "tg" },
};

START_TEST(a_bad_message_is_refused_with_its_cause)
{
	struct de_envelope envelope;
	const char *problem = de_envelope_parse(refused[_i][0], strlen(refused[_i][0]), &envelope);

	ASSERT_CONTAINS(problem ?: "(accepted)", refused[_i][1]);
}
END_TEST

START_TEST(a_message_is_read_and_written_again)
{
	static const char message[] =
		" { \"ms\": [1, 2.50], \"p\": 4294967295, \"mt\": 7001, \"GU\": "
		"\"k\\u00e9y\", \"sd\":\"a\\\"b\", \"ty\": \"i\", \"tg\": \"x\" }\0\0\1";
	static const char rebuilt[] = "{\"ty\":\"i\",\"mt\":7001,\"tg\":\"x\",\"sd\":\"a\\\"b\","
				      "\"p\":4294967295,\"ms\":[1, 2.50]}\0\0\1";
	struct de_envelope envelope;
	size_t length;

	ck_assert_ptr_null(de_envelope_parse(message, sizeof(message) - 1, &envelope));
	ck_assert_str_eq(envelope.key, "k\xc3\xa9y");
	ck_assert_uint_eq(envelope.tail_length, 2);
	envelope.has_key = false;

	char *written = de_envelope_write(&envelope, &length);

	ck_assert_uint_eq(length, sizeof(rebuilt) - 1);
	ck_assert_mem_eq(written, rebuilt, length);
	free(written);
}
END_TEST

START_TEST(nesting_has_a_limit)
{
	char opening[SCAN_MAX_DEPTH + 2] = "", closing[SCAN_MAX_DEPTH + 2] = "";
	struct de_envelope envelope;

	memset(opening, '[', SCAN_MAX_DEPTH + 1);
	memset(closing, ']', SCAN_MAX_DEPTH + 1);

	const char *fits = test_text(WITH_BODY("%s%s"), opening + 1, closing + 1);
	const char *over = test_text(WITH_BODY("%s%s"), opening, closing);

	ck_assert_ptr_null(de_envelope_parse(fits, strlen(fits), &envelope));
	ck_assert_ptr_nonnull(de_envelope_parse(over, strlen(over), &envelope));
}
END_TEST

static void ignore_member(void *context UNUSED, const struct scan_member *member UNUSED)
{
}

/* jansson also refuses valid JSON that it cannot hold. */
static bool is_beyond_jansson(const json_error_t *cause)
{
	return json_error_code(cause) == json_error_numeric_overflow ||
	       json_error_code(cause) == json_error_null_byte_in_key ||
	       strstr(cause->text, "invalid Unicode");
}

START_TEST(the_scanner_agrees_with_jansson_on_damaged_text)
{
	static const char sample[] =
		WITH_BODY("{\"a\":[-1.5e+3,0,true,false,null,{},[[]]], \"b\" : "
			  "\"\\n\\u00e9\xc3\xa9\xe2\x82\xac\xf0\x9f\x9a\x81\"}");
	static const char marks[] = "{}[]\",:\\ \t-+.0e1u\x80\xbf\xc2\xe0\xed\xf4\x90\x1f";
	unsigned seed = 1, accepted = 0;

	for (int round = 0; round < 100000; round++) {
		size_t length = sizeof(sample) - 1;
		char edited[sizeof(sample)];

		memcpy(edited, sample, sizeof(sample));
		for (int edits = rand_r(&seed) % 3; edits >= 0; edits--) {
			size_t at = rand_r(&seed) % length;

			if (rand_r(&seed) % 3)
				edited[at] = marks[rand_r(&seed) % (sizeof(marks) - 1)];
			else
				memmove(edited + at, edited + at + 1, length-- - at);
		}
		length -= round % 8 ? 0 : rand_r(&seed) % length;

		char *text = xmemdup(edited, length);
		json_error_t cause;
		json_t *value = json_loadb(text, length, JSON_ALLOW_NUL, &cause);
		bool scanned =
			scan_object(text, text + length, ignore_member, NULL) == text + length;

		if (scanned != json_is_object(value) && (value || !is_beyond_jansson(&cause)))
			ck_abort_msg("they differ on %.*s", (int)length, text);
		accepted += scanned;
		json_decref(value);
		free(text);
	}
	ck_assert_uint_gt(accepted, 1000);
}
END_TEST

TEST_MAIN(60, EACH(a_bad_message_is_refused_with_its_cause, refused),
	  ONCE(a_message_is_read_and_written_again), ONCE(nesting_has_a_limit),
	  ONCE(the_scanner_agrees_with_jansson_on_damaged_text))
