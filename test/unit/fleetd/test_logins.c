#include "fleetd/page/logins.h"
#include "test/support/test.h"

#include <stdlib.h>

static bool gives(struct logins *logins, const char *code, int64_t now_ms, const char *wanted)
{
	char *token = logins_redeem(logins, code, now_ms);
	bool same = token && strcmp(token, wanted) == 0;

	free(token);
	return same;
}

START_TEST(a_code_works_once_and_not_for_long)
{
	struct logins *logins = logins_new();
	char code[LOGIN_CODE_SIZE], late[LOGIN_CODE_SIZE];

	logins_issue(logins, "one", 0, code);
	logins_issue(logins, "one", 0, late);
	ck_assert(!gives(logins, "", 0, "one"));
	ck_assert(gives(logins, code, LOGIN_LASTS_MS - 1, "one"));
	ck_assert(!gives(logins, code, LOGIN_LASTS_MS - 1, "one"));
	ck_assert(!gives(logins, late, LOGIN_LASTS_MS, "one"));
	logins_free(logins);
}
END_TEST

START_TEST(many_codes_push_out_only_their_own_tokens)
{
	struct logins *logins = logins_new();
	char other[LOGIN_CODE_SIZE], codes[LOGINS_PER_TOKEN + 1][LOGIN_CODE_SIZE];

	logins_issue(logins, "other", 0, other);
	for (size_t i = 0; i < ARRAY_LEN(codes); i++)
		logins_issue(logins, "eager", 0, codes[i]);
	ck_assert(!gives(logins, codes[0], 0, "eager"));
	ck_assert(gives(logins, codes[1], 0, "eager"));
	ck_assert(gives(logins, other, 0, "other"));
	logins_free(logins);
}
END_TEST

TEST_MAIN(10, ONCE(a_code_works_once_and_not_for_long),
	  ONCE(many_codes_push_out_only_their_own_tokens))
