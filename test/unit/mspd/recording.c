#include "test/unit/mspd/recording.h"

#include "libcommon/base/file.h"

#include <sodium.h>
#include <stdlib.h>

json_t *recording_load(const char *name)
{
	struct error error;
	char *text = file_read_text(test_text("test/fixtures/msp/%s.jsonl", name), 1 << 20, NULL,
				    &error);
	json_t *lines = json_array();

	ck_assert_msg(text, "%s", error.text);
	for (char *rest = text, *line; (line = strtok_r(rest, "\n", &rest));)
		ck_assert_int_eq(json_array_append_new(lines, json_loads(line, 0, NULL)), 0);
	free(text);
	return lines;
}

bool recording_is(const json_t *line, const char *direction)
{
	return strcmp(json_get_text(line, "dir"), direction) == 0;
}

size_t recording_bytes(const json_t *line, uint8_t *out, size_t capacity)
{
	const char *hex = json_get_text(line, "hex");
	size_t length = 0;

	ck_assert_int_eq(sodium_hex2bin(out, capacity, hex, strlen(hex), NULL, &length, NULL), 0);
	return length;
}
