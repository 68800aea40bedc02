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

struct msp_mission fixture_mission(const char *text)
{
	struct mission_file file;
	struct error error;

	ck_assert_msg(mission_file_parse(text, strlen(text), &file, &error), "%s", error.text);
	mission_file_clear(&file);
	return file.mission;
}
