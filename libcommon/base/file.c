#include "libcommon/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *file_read_bytes(const char *path, size_t max_bytes, size_t *length, struct error *error)
{
	FILE *file = fopen(path, "re");

	if (!file) {
		error_set(error, "%s: %m", path);
		return NULL;
	}

	/* Pages that the file does not fill are never touched. */
	char *text = xmalloc(max_bytes + 1);
	size_t size = fread(text, 1, max_bytes + 1, file);
	bool ok = true;

	if (ferror(file))
		ok = FAIL(error, "%s: %m", path);
	else if (size > max_bytes)
		ok = FAIL(error, "%s: larger than the limit of %zu bytes", path, max_bytes);
	fclose(file);
	if (!ok) {
		free(text);
		return NULL;
	}
	text[size] = '\0';
	*length = size;
	return xreallocarray(text, size + 1, 1);
}

char *file_read_text(const char *path, size_t max_bytes, size_t *length, struct error *error)
{
	size_t size;
	char *text = file_read_bytes(path, max_bytes, &size, error);

	if (!text)
		return NULL;
	if (memchr(text, '\0', size)) {
		error_set(error, "%s: not UTF-8 text; if it is UTF-16, save it as UTF-8", path);
		free(text);
		return NULL;
	}

	size_t skip = text_bom_length(text, size);

	size -= skip;
	memmove(text, text + skip, size + 1);
	if (length)
		*length = size;
	return text;
}

bool file_sync_folder_of(const char *path)
{
	char *copy = xstrdup(path);
	int folder = open(dirname(copy), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = folder >= 0 && fsync(folder) == 0;

	if (folder >= 0)
		close(folder);
	free(copy);
	return ok;
}

bool file_replace(const char *path, const void *data, size_t length, struct error *error)
{
	char *draft = xasprintf("%s.XXXXXX", path);
	int fd = mkostemp(draft, O_CLOEXEC);
	FILE *file = fd < 0 ? NULL : must(fdopen(fd, "w"));
	bool ok = file && fwrite(data, 1, length, file) == length && fflush(file) == 0 &&
		  fsync(fd) == 0 && rename(draft, path) == 0 && file_sync_folder_of(path);

	if (!ok)
		error_set(error, "cannot write %s: %m", path);
	if (file) {
		fclose(file);
		if (!ok)
			unlink(draft);
	}
	free(draft);
	return ok;
}

bool file_remove(const char *path, struct error *error)
{
	if (unlink(path) == 0 ? file_sync_folder_of(path) : errno == ENOENT)
		return true;
	return FAIL(error, "cannot remove %s: %m", path);
}

static bool make_folder(const char *path)
{
	return mkdir(path, 0700) == 0 ? file_sync_folder_of(path) : errno == EEXIST;
}

bool file_make_folders(const char *path, struct error *error)
{
	if (make_folder(path))
		return true;
	if (errno != ENOENT || !*path)
		return FAIL(error, "cannot make the folder %s: %m", path);

	char *copy = xstrdup(path);
	bool ok = file_make_folders(dirname(copy), error);

	free(copy);
	return ok && (make_folder(path) || FAIL(error, "cannot make the folder %s: %m", path));
}

char *file_beside(const char *path, const char *name)
{
	const char *slash = *name == '/' ? NULL : strrchr(path, '/');

	return xasprintf("%.*s%s", slash ? (int)(slash - path + 1) : 0, path, name);
}

char *file_default_state_dir(void)
{
	const char *chosen = getenv("MUSTER_DIR");
	const char *state = getenv("XDG_STATE_HOME");
	const char *home = getenv("HOME");

	if (chosen && *chosen)
		return xstrdup(chosen);
	if (state && *state)
		return xasprintf("%s/muster", state);
	return xasprintf("%s/.local/state/muster", home ? home : "");
}

char *file_shared_path(const char *relative)
{
	/* Not realpath(), which fails once an upgrade has replaced the running program. */
	char program[PATH_MAX] = "";

	must(readlink("/proc/self/exe", program, sizeof(program) - 1) > 0 ? program : NULL);
	return xasprintf("%s/share/muster/%s", dirname(dirname(program)), relative);
}
