/* Mission files of every format. What is read must read back as it was written, in its own format
 * and in each that it converts to. */
#include "libcommon/mission/path.h"
#include "test/fuzz/fuzz.h"

static void expect_round_trip(const struct mission_file *file)
{
	char *text = mission_file_write(file);
	struct mission_file again;
	struct error error;

	ck_assert_msg(mission_file_parse(text, strlen(text), &again, &error), "%s in %s",
		      error.text, text);

	char *text_again = mission_file_write(&again);

	ck_assert_msg(mission_file_item_count(&again) == mission_file_item_count(file) &&
			      strcmp(text, text_again) == 0,
		      "changed by %s", text);
	mission_file_clear(&again);
	free(text_again);
	free(text);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	for (int format = MISSION_XML; format <= MISSION_PLAN; format++) {
		struct mission_file file;
		struct error error = { "" };

		if (!mission_file_parse(data, size, &file, &error)) {
			fuzz_expect_reason(&error);
			return;
		}
		if (!mission_file_convert(&file, format, &error))
			fuzz_expect_reason(&error);
		json_decref(mission_file_path(&file, (struct geo_point){ 47, 8 }, 400));
		expect_round_trip(&file);
		mission_file_clear(&file);
	}
}
