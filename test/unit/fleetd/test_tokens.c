#include "fleetd/store/schema.h"
#include "fleetd/store/tokens.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#include <event2/event.h>

#define TOKEN "0123456789abcdefghijklmnopqrstuv"

static const char *dir;
static struct error error;

static struct tokens *open_tokens(void)
{
	struct event_base *base = event_base_new();
	struct db *db = db_open(base, test_text("%s/fleet.db", dir), &fleet_schema, &error);
	struct tokens *tokens = tokens_open(db, dir, &error);

	db_close(db);
	event_base_free(base);
	return tokens;
}

static const char *token_in(const char *name)
{
	const char *text = fixture_text(test_text("%s/%s", dir, name));

	return test_text("%.*s", (int)strcspn(text, "\n"), text);
}

static const struct {
	const char *content;
	bool accepted;
} files[] = {
	{ TOKEN, true },
	{ "\xef\xbb\xbf  " TOKEN " \r\n\r\n", true },
	{ "", false },
	{ "\n", false },
	{ "secret\n", false },
	{ "\"" TOKEN "\"", false },
	{ TOKEN "\n" TOKEN "\n", false },
};

START_TEST(a_token_file_is_read_as_people_save_it_or_refused)
{
	dir = test_folder();
	test_file(dir, "admin.token", files[_i].content);

	struct tokens *tokens = open_tokens();

	ck_assert_int_eq(tokens != NULL, files[_i].accepted);
	if (!tokens) {
		ASSERT_CONTAINS(error.text, "admin.token must hold one token");
		ck_assert_ptr_null(strstr(error.text, TOKEN));
		return;
	}
	ck_assert_int_eq(tokens_find(tokens, TOKEN)->role, CALLER_ADMIN);
	ck_assert_ptr_null(tokens_find(tokens, TOKEN "w"));
	ck_assert_ptr_null(tokens_find(tokens, ""));
	tokens_free(tokens);
}
END_TEST

START_TEST(a_plugin_keeps_its_token_until_the_file_is_deleted)
{
	dir = test_folder();

	struct tokens *tokens = open_tokens();

	ck_assert(tokens_ensure_plugin(tokens, "patrol", "guard", &error));

	const char *first = token_in("plugin-patrol.token");

	ck_assert_uint_eq(strlen(first), strlen("dpl_") + 43);
	ck_assert(tokens_ensure_plugin(tokens, "patrol", "warden", &error));
	ck_assert_int_eq(tokens_find(tokens, first)->role, CALLER_PLUGIN);
	ck_assert_str_eq(tokens_find(tokens, first)->name, "warden");
	ck_assert_str_eq(tokens_find(tokens, first)->plugin, "patrol");

	unlink(test_text("%s/plugin-patrol.token", dir));
	ck_assert(tokens_ensure_plugin(tokens, "patrol", "warden", &error));
	ck_assert_ptr_null(tokens_find(tokens, first));
	ck_assert_ptr_nonnull(tokens_find(tokens, token_in("plugin-patrol.token")));
	tokens_free(tokens);
}
END_TEST

START_TEST(a_plugin_cannot_become_someone_else)
{
	dir = test_folder();

	struct tokens *tokens = open_tokens();

	ck_assert(tokens_ensure_plugin(tokens, "patrol", "guard", &error));
	ck_assert(!tokens_ensure_plugin(tokens, "other", "guard", &error));
	ASSERT_CONTAINS(error.text, "taken");
	ck_assert(!tokens_ensure_plugin(tokens, "other", "admin", &error));
	ASSERT_CONTAINS(error.text, "reserved");
	ck_assert(!tokens_ensure_plugin(tokens, "../other", "other", &error));
	test_file(dir, "plugin-other.token", token_in("admin.token"));
	ck_assert(!tokens_ensure_plugin(tokens, "other", "other", &error));
	ASSERT_CONTAINS(error.text, "holds the token of admin");
	ck_assert_int_eq(tokens_find(tokens, token_in("admin.token"))->role, CALLER_ADMIN);
	tokens_free(tokens);
}
END_TEST

TEST_MAIN(60, EACH(a_token_file_is_read_as_people_save_it_or_refused, files),
	  ONCE(a_plugin_keeps_its_token_until_the_file_is_deleted),
	  ONCE(a_plugin_cannot_become_someone_else))
