#include "fleetd/plugins/manifest.h"
#include "libcommon/base/file.h"
#include "test/support/test.h"

static const struct {
	const char *text, *refusal;
} bad[] = {
	{ "[]", "expected a JSON object" },
	{ "{}", "id is required" },
	{ "{\"id\":\"../x\"}", "id must be 2 to 32" },
	{ "{\"id\":\"admin\"}", "'admin' is reserved" },
	{ "{\"id\":\"ab\",\"operator\":\"Ada\"}", "operator must be" },
	{ "{\"id\":\"ab\",\"version\":1.1}", "version must be text" },
	{ "{\"id\":\"ab\",\"service_url\":\"ftp://127.0.0.1\"}", "service_url:" },
	{ "{\"id\":\"ab\",\"ui\":\"job.js\"}", "ui must start" },
	{ "{\"id\":\"ab\",\"needs\":[\"cancel\"]}", "no such command: 'cancel'" },
	{ "{\"id\":\"ab\",\"needs\":[1]}", "names of commands" },
};

START_TEST(a_bad_member_is_named)
{
	json_t *given = json_loads(bad[_i].text, 0, NULL);
	struct error error;

	ck_assert_ptr_null(manifest_check(given, &error));
	ASSERT_CONTAINS(error.text, bad[_i].refusal);
	json_decref(given);
}
END_TEST

static void put(const char *folder, const char *name, const char *content)
{
	const char *path = test_text("%s/%s", folder, name);
	struct error error;

	ck_assert(file_make_folders(path, &error));
	test_file(path, MANIFEST_FILE, content);
}

START_TEST(one_bad_manifest_leaves_the_others)
{
	const char *folder = test_folder();
	size_t faults;

	put(folder, "a", "\xef\xbb\xbf{\"id\":\"first\",\r\n\"name\":\"\",\"extra\":1}\r\n");
	put(folder, "b", "{\"id\":\"first\",\"operator\":\"other\"}");
	put(folder, "c", "{\"id\":\"second\",\"operator\":\"first\"}");
	put(folder, "d", "{\"id\":");
	put(folder, "e", "{\"id\":\"third\",\"needs\":[\"goto\"]}");
	test_file(folder, "README", "not a plugin");

	json_t *known = manifest_read_all(folder, &faults);
	const json_t *first = json_object_get(known, "first");

	ck_assert_uint_eq(faults, 3);
	ck_assert_uint_eq(json_object_size(known), 2);
	ck_assert_str_eq(json_get_text(first, "name"), "first");
	ck_assert_str_eq(json_get_text(first, "operator"), "first");
	ck_assert_ptr_null(json_object_get(first, "extra"));
	json_decref(known);
}
END_TEST

TEST_MAIN(20, EACH(a_bad_member_is_named, bad), ONCE(one_bad_manifest_leaves_the_others))
