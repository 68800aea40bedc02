#include "fleetd/store/backup.h"

#include "libcommon/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BUSY_TIMEOUT_MS = 10000 };

/* The history is frozen first, and the arbiter a moment later. An arbiter keeps entries for a while
 * after they are stored, so its copy has all that the history's copy lacks. */
static const char *const names[] = { "fleet.db", "jobd.db" };
enum { FILES = ARRAY_LEN(names) };

static bool run(sqlite3 *db, const char *sql)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* Leaves `out` NULL if there is no such file. */
static bool freeze(const char *dir, const char *name, sqlite3 **out, struct error *error)
{
	char *path = xasprintf("%s/%s", dir, name);
	bool ok = (access(path, F_OK) != 0 && errno == ENOENT) ||
		  (sqlite3_open_v2(path, out, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
		   sqlite3_busy_timeout(*out, BUSY_TIMEOUT_MS) == SQLITE_OK &&
		   run(*out, "BEGIN; SELECT count(*) FROM sqlite_schema")) ||
		  FAIL(error, "%s: %s", path, sqlite3_errmsg(*out));

	free(path);
	return ok;
}

static bool copy_pages(sqlite3 *from, sqlite3 *to)
{
	sqlite3_backup *backup = sqlite3_backup_init(to, "main", from, "main");
	bool whole = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;

	return sqlite3_backup_finish(backup) == SQLITE_OK && whole;
}

static int abort_unless_ok(void *context UNUSED, int count UNUSED, char **values,
			   char **columns UNUSED)
{
	return strcmp(values[0], "ok") != 0;
}

/* The copy is one file, with no write-ahead log beside it. */
static bool copy(sqlite3 *from, const char *folder, const char *name, json_t *sizes,
		 struct error *error)
{
	char *path = xasprintf("%s/%s", folder, name);
	struct stat file;
	sqlite3 *to;
	bool ok = (sqlite3_open(path, &to) == SQLITE_OK && copy_pages(from, to) &&
		   run(to, "PRAGMA journal_mode = DELETE")) ||
		  FAIL(error, "cannot copy %s: %s", name, sqlite3_errmsg(to));

	if (ok && sqlite3_exec(to, "PRAGMA quick_check(1)", abort_unless_ok, NULL, NULL))
		ok = FAIL(error, "%s is damaged", name);
	sqlite3_close(to);
	if (ok && (chmod(path, 0600) != 0 || stat(path, &file) != 0))
		ok = FAIL(error, "%s: %m", path);
	if (ok)
		json_object_set_new(sizes, name, json_integer(file.st_size));
	free(path);
	return ok;
}

static bool copy_history(const char *state_dir, const char *folder, json_t *sizes,
			 struct error *error)
{
	sqlite3 *sources[FILES] = { 0 };
	bool ok = true;

	for (size_t i = 0; ok && i < FILES; i++)
		ok = freeze(state_dir, names[i], &sources[i], error);
	for (size_t i = 0; i < FILES; i++) {
		if (ok && sources[i])
			ok = copy(sources[i], folder, names[i], sizes, error);
		sqlite3_close(sources[i]);
	}
	return ok && (json_object_size(sizes) ||
		      FAIL(error, "%s has neither fleet.db nor jobd.db", state_dir));
}

static bool copy_database(const char *state_dir, const char *folder, const char *name,
			  json_t *sizes, struct error *error)
{
	sqlite3 *source = NULL;
	bool ok = freeze(state_dir, name, &source, error) &&
		  (!source || copy(source, folder, name, sizes, error));

	sqlite3_close(source);
	return ok;
}

/* Adds its size to that of its folder. One that has just been deleted to make room is left out. */
static bool copy_file(const char *state_dir, const char *folder, const char *name, json_t *sizes,
		      struct error *error)
{
	char *source = xasprintf("%s/%s", state_dir, name),
	     *path = xasprintf("%s/%s", folder, name);
	char *group = must(strndup(name, strrchr(name, '/') + 1 - name));
	int from = open(source, O_RDONLY | O_CLOEXEC);
	bool gone = from < 0 && errno == ENOENT;
	int to = from < 0 ? -1 : open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
	ssize_t sent = -1;
	off_t size = 0;

	while (to >= 0 && (sent = sendfile(to, from, &size, 1 << 30)) > 0)
		continue;

	bool ok = gone || sent == 0 || FAIL(error, "cannot copy %s: %m", name);

	json_object_set_new(sizes, group, json_integer(json_get_integer(sizes, group) + size));
	if (from >= 0)
		close(from);
	if (to >= 0)
		close(to);
	free(group);
	free(path);
	free(source);
	return ok;
}

/* A photo is stored before its row, so photos are copied after their database. */
static const struct part {
	const char *pattern;
	bool (*copy)(const char *state_dir, const char *folder, const char *name, json_t *sizes,
		     struct error *error);
} parts[] = {
	{ "camera.db", copy_database },
	{ "plugin-*/plugin.db", copy_database },
	{ "plugin-*/photos/*.jpg", copy_file },
	{ "flights/*/*", copy_file },
};

/* The state folder's name may hold what glob() takes for a pattern. */
static char *pattern_under(const char *dir, const char *pattern)
{
	char *escaped = must(calloc(2, strlen(dir) + 1)), *at = escaped;

	for (; *dir; *at++ = *dir++)
		if (strchr("\\*?[", *dir))
			*at++ = '\\';

	char *whole = xasprintf("%s/%s", escaped, pattern);

	free(escaped);
	return whole;
}

static int is_unreadable(const char *path UNUSED, int problem)
{
	return problem != ENOENT && problem != ENOTDIR;
}

static bool copy_part(const struct part *part, const char *state_dir, const char *folder,
		      json_t *sizes, struct error *error)
{
	char *pattern = pattern_under(state_dir, part->pattern);
	glob_t found = { 0 };
	int result = glob(pattern, 0, is_unreadable, &found);
	bool ok = result == 0 || result == GLOB_NOMATCH ||
		  FAIL(error, "cannot list %s/%s", state_dir, part->pattern);

	for (size_t i = 0; ok && i < found.gl_pathc; i++) {
		const char *name = found.gl_pathv[i] + strlen(state_dir);

		name += strspn(name, "/");

		char *path = xasprintf("%s/%s", folder, name);

		ok = file_make_folders(dirname(path), error) &&
		     part->copy(state_dir, folder, name, sizes, error);
		free(path);
	}
	globfree(&found);
	free(pattern);
	return ok;
}

static bool copy_all(const char *state_dir, const char *folder, json_t *sizes, struct error *error)
{
	bool ok = copy_history(state_dir, folder, sizes, error);

	for (size_t i = 0; ok && i < ARRAY_LEN(parts); i++)
		ok = copy_part(&parts[i], state_dir, folder, sizes, error);
	return ok;
}

/* With all that is in it, and the rest of its file system. */
static bool sync_folder(const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = (fd >= 0 && syncfs(fd) == 0) || FAIL(error, "%s: %m", path);

	if (fd >= 0)
		close(fd);
	return ok;
}

/* rename() replaces an empty folder and nothing else. */
static bool publish(const char *draft, const char *target, struct error *error)
{
	if (!sync_folder(draft, error))
		return false;
	if (rename(draft, target) == 0)
		return true;
	if (errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR || errno == EBUSY)
		return FAIL(error, "%s is there already: name a new folder", target);
	return FAIL(error, "%s: %m", target);
}

static int discard(const char *path, const struct stat *file UNUSED, int kind UNUSED,
		   struct FTW *place UNUSED)
{
	return remove(path);
}

json_t *backup_make(const char *state_dir, const char *target, struct error *error)
{
	char *scratch = xstrdup(target);
	const char *parent = dirname(scratch);
	char *draft = xasprintf("%s/unfinished-backup-XXXXXX", parent);
	json_t *sizes = json_object();
	bool ok = mkdtemp(draft) || FAIL(error, "cannot make a folder in %s: %m", parent);

	if (ok && !(copy_all(state_dir, draft, sizes, error) && publish(draft, target, error))) {
		nftw(draft, discard, 8, FTW_DEPTH | FTW_PHYS);
		ok = false;
	}
	ok = ok && sync_folder(parent, error);
	free(draft);
	free(scratch);
	if (ok)
		return sizes;
	json_decref(sizes);
	return NULL;
}
