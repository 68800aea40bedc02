#include "test/support/fixture.h"

#include "libcommon/base/file.h"
#include "test/support/test.h"

#include <stdlib.h>

const char *fixture_text(const char *path)
{
	struct error error;
	char *text = file_read_text(path, 16 << 20, NULL, &error);

	ck_assert_msg(text, "%s", error.text);

	const char *kept = test_text("%s", text);

	free(text);
	return kept;
}

struct mission_file fixture_mission(const char *text)
{
	struct mission_file file;
	struct error error;

	ck_assert_msg(mission_file_parse(text, strlen(text), &file, &error), "%s", error.text);
	return file;
}

const char *fixture_mission_rows(const char *text)
{
	struct mission_file file = fixture_mission(text);
	struct error error;

	ck_assert_msg(mission_file_convert(&file, MISSION_JSON, &error), "%s", error.text);

	json_t *json = mission_file_to_json(&file);

	for (size_t i = 0; i < file.count; i++)
		json_object_del(json_array_get(json_object_get(json, "missions"), i), "meta");

	char *rows = json_to_text(json);
	const char *kept = test_text("%s", rows);

	free(rows);
	json_decref(json);
	mission_file_clear(&file);
	return kept;
}
