#include "mspd/station/pin.h"

#include "libcommon/base/json.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 1024, WORD_DIGITS = 8 };

const char *pin_format(const struct msp_uid *uid, char out[PIN_TEXT_SIZE])
{
	text_format(out, PIN_TEXT_SIZE, "%08x%08x%08x", uid->words[0], uid->words[1],
		    uid->words[2]);
	return out;
}

static bool parse(const char *text, struct msp_uid *uid)
{
	size_t digits = strspn(text, "0123456789abcdef");

	if (digits != PIN_TEXT_SIZE - 1 || text[digits])
		return false;
	for (size_t i = 0; i < ARRAY_LEN(uid->words); i++) {
		char word[WORD_DIGITS + 1] = "";

		memcpy(word, text + i * WORD_DIGITS, WORD_DIGITS);
		uid->words[i] = strtoul(word, NULL, 16);
	}
	return true;
}

bool pin_read(const char *path, bool *pinned, struct msp_uid *uid, struct error *error)
{
	*pinned = false;
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return true;

	json_t *json = json_parse_file(path, MAX_FILE_BYTES, error);

	if (!json)
		return false;
	*pinned = json_get_integer(json, "version") == FORMAT_VERSION &&
		  parse(json_get_text(json, "uid"), uid);
	json_decref(json);
	return *pinned || FAIL(error, "%s is damaged, or from a later version of Muster", path);
}

bool pin_is_simulated(const struct msp_uid *uid)
{
	return uid->words[0] == 0 && uid->words[1] == 1 && uid->words[2] == 2;
}

char *pin_path(const char *dir, const char *name)
{
	return xasprintf("%s/link.%s.pin", dir, name);
}

static bool has_pinned(const char *dir, const char *name, const struct msp_uid *uid)
{
	char *path = pin_path(dir, name);
	struct msp_uid stored;
	struct error ignored;
	bool pinned = false;

	pin_read(path, &pinned, &stored, &ignored);
	free(path);
	return pinned && memcmp(&stored, uid, sizeof(stored)) == 0;
}

bool pin_find_owner(const char *dir, const char *own_name, const struct msp_uid *uid,
		    char owner[NAME_SIZE])
{
	DIR *folder = opendir(dir);
	bool found = false;

	if (!folder)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(folder));)
		found = sscanf(entry->d_name, "link.%32[^.]", owner) == 1 &&
			strcmp(owner, own_name) != 0 && has_pinned(dir, owner, uid);
	closedir(folder);
	return found;
}

char *pin_file_text(const struct msp_uid *uid)
{
	char digits[PIN_TEXT_SIZE];

	return xasprintf("{\"version\": %d, \"uid\": \"%s\"}\n", FORMAT_VERSION,
			 pin_format(uid, digits));
}
