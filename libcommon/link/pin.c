#include "libcommon/link/pin.h"

#include "libcommon/base/json.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FORMAT_VERSION = 1, MAX_FILE_BYTES = 1024 };

char *pin_path(const char *dir, const char *name)
{
	return xasprintf("%s/link.%s.pin", dir, name);
}

char *pin_file_text(const char *serial)
{
	return xasprintf("{\"version\": %d, \"uid\": \"%s\"}\n", FORMAT_VERSION, serial);
}

bool pin_read(const char *path, char serial[PIN_SIZE], struct error *error)
{
	*serial = '\0';
	if (access(path, F_OK) != 0 && errno == ENOENT)
		return true;

	json_t *json = json_parse_file(path, MAX_FILE_BYTES, error);

	if (!json)
		return false;

	const char *text = json_get_text(json, "uid");
	size_t digits = strspn(text, "0123456789abcdef");

	if (json_get_integer(json, "version") == FORMAT_VERSION && digits < PIN_SIZE &&
	    !text[digits])
		memcpy(serial, text, digits + 1);
	json_decref(json);
	return *serial || FAIL(error, "%s is damaged, or from a later version of Muster", path);
}

static bool has_pinned(const char *dir, const char *name, const char *serial)
{
	char *path = pin_path(dir, name);
	char stored[PIN_SIZE];
	struct error ignored;

	pin_read(path, stored, &ignored);
	free(path);
	return strcmp(stored, serial) == 0;
}

bool pin_find_owner(const char *dir, const char *own_name, const char *serial,
		    char owner[NAME_SIZE])
{
	DIR *folder = opendir(dir);
	bool found = false;

	if (!folder)
		return false;
	for (const struct dirent *entry; !found && (entry = readdir(folder));) {
		int end = 0;

		found = sscanf(entry->d_name, "link.%32[^.].pin%n", owner, &end) == 1 && end &&
			strcmp(owner, own_name) != 0 && has_pinned(dir, owner, serial);
	}
	closedir(folder);
	return found;
}
