#include "libcommon/http/signature.h"
#include "test/support/test.h"

#define BORN_MS 1798761600000

static const struct signed_call call = { HTTP_POST, "/jobs?a=1", "patrol", NULL, "{}", 2 };
static struct signature_key key;

static struct signature_checker *trusting_checker(void)
{
	struct signature_checker *checker = signature_checker_new(BORN_MS);

	signature_key_init(&key, NULL);
	ck_assert(signature_checker_trust(checker, key.public_text));
	return checker;
}

static const char *signed_at(int64_t wall_ms)
{
	char header[SIGNATURE_TEXT_SIZE];

	signature_sign(&key, &call, wall_ms, header);
	return test_text("%s", header);
}

static const struct signed_call others[] = {
	{ HTTP_PUT, "/jobs?a=1", "patrol", NULL, "{}", 2 },
	{ HTTP_POST, "/jobs?a=2", "patrol", NULL, "{}", 2 },
	{ HTTP_POST, "/jobs?a=1", "search", NULL, "{}", 2 },
	{ HTTP_POST, "/jobs?a=1", "patrol", "admin", "{}", 2 },
	{ HTTP_POST, "/jobs?a=1", "patrol", NULL, "[]", 2 },
	{ HTTP_POST, "/jobs?a=1", "patrol", NULL, NULL, 0 },
};

START_TEST(every_part_is_signed)
{
	struct signature_checker *checker = trusting_checker();
	const char *header = signed_at(BORN_MS);

	ck_assert_int_eq(signature_check(checker, &others[_i], header, BORN_MS), SIGNATURE_WRONG);
	ck_assert_int_eq(signature_check(checker, &call, test_text("2%s", header + 1), BORN_MS),
			 SIGNATURE_WRONG);
	ck_assert_int_eq(signature_check(checker, &call, header, BORN_MS), SIGNATURE_GOOD);
	signature_checker_free(checker);
}
END_TEST

START_TEST(only_the_trusted_key_counts)
{
	struct signature_checker *checker = signature_checker_new(BORN_MS);

	signature_key_init(&key, NULL);
	ck_assert_int_eq(signature_check(checker, &call, signed_at(BORN_MS), BORN_MS),
			 SIGNATURE_WRONG);
	ck_assert(signature_checker_trust(checker, key.public_text));
	ck_assert(!signature_checker_trust(checker, "c2hvcnQ"));
	ck_assert_int_eq(signature_check(checker, &call, signed_at(BORN_MS), BORN_MS),
			 SIGNATURE_GOOD);
	signature_key_init(&key, NULL);
	ck_assert_int_eq(signature_check(checker, &call, signed_at(BORN_MS), BORN_MS),
			 SIGNATURE_WRONG);
	signature_checker_free(checker);
}
END_TEST

static const char *const malformed[] = { NULL, "", ".", "1.2.3", "x.y.z", "fleet-api" };

START_TEST(a_malformed_header_is_refused)
{
	struct signature_checker *checker = trusting_checker();

	ck_assert_int_eq(signature_check(checker, &call, malformed[_i], BORN_MS),
			 SIGNATURE_MALFORMED);
	signature_checker_free(checker);
}
END_TEST

/* From a clock that is as far ahead as may be, which keeps a call good for longest. */
START_TEST(a_call_is_never_good_twice)
{
	struct signature_checker *checker = trusting_checker();
	const char *headers[30];

	for (size_t i = 0; i < ARRAY_LEN(headers); i++) {
		int64_t now_ms = BORN_MS + (int64_t)i * 10000;

		headers[i] = signed_at(now_ms + SIGNATURE_WINDOW_MS);
		ck_assert_int_eq(signature_check(checker, &call, headers[i], now_ms),
				 SIGNATURE_GOOD);
		for (size_t earlier = 0; earlier <= i; earlier++)
			ck_assert_int_eq(signature_check(checker, &call, headers[earlier], now_ms),
					 i - earlier <= 6 ? SIGNATURE_REPLAYED : SIGNATURE_STALE);
	}
	signature_checker_free(checker);
}
END_TEST

START_TEST(time_is_checked_but_may_be_set_back)
{
	struct signature_checker *checker = trusting_checker();
	int64_t yesterday_ms = BORN_MS - 86400000;

	ck_assert_int_eq(signature_check(checker, &call, signed_at(BORN_MS - 1), BORN_MS),
			 SIGNATURE_STALE);
	ck_assert_int_eq(signature_check(checker, &call, signed_at(BORN_MS + 30001), BORN_MS),
			 SIGNATURE_STALE);
	ck_assert_int_eq(signature_check(checker, &call, signed_at(yesterday_ms), yesterday_ms + 5),
			 SIGNATURE_GOOD);
	signature_checker_free(checker);
}
END_TEST

TEST_MAIN(30, EACH(every_part_is_signed, others), ONCE(only_the_trusted_key_counts),
	  EACH(a_malformed_header_is_refused, malformed), ONCE(a_call_is_never_good_twice),
	  ONCE(time_is_checked_but_may_be_set_back))
