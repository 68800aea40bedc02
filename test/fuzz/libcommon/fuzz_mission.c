/* Mission files of every format. What is read must survive both formats that are written. */
#include "libcommon/mission/file.h"
#include "test/fuzz/fuzz.h"

static void expect_round_trip(const struct mission_file *file, enum mission_format format)
{
	char *text = mission_file_write(file, format);
	struct mission_file again;
	struct error error;

	ck_assert_msg(mission_file_parse(text, strlen(text), &again, &error), "%s in %s",
		      error.text, text);
	ck_assert_msg(msp_mission_items_equal(&file->mission, &again.mission), "changed by %s",
		      text);
	mission_file_clear(&again);
	free(text);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct mission_file file;
	struct error error = { "" };

	if (!mission_file_parse(data, size, &file, &error)) {
		fuzz_expect_reason(&error);
		return;
	}
	if (!msp_mission_is_flyable(&file.mission, &error))
		fuzz_expect_reason(&error);
	expect_round_trip(&file, MISSION_XML);
	expect_round_trip(&file, MISSION_JSON);
	mission_file_clear(&file);
}
