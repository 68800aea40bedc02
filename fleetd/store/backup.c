#include "fleetd/store/backup.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

static bool copy_all(const char *state_dir, const char *folder, json_t *sizes, struct error *error)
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

static bool sync_folder(const char *path, struct error *error)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool ok = (fd >= 0 && fsync(fd) == 0) || FAIL(error, "%s: %m", path);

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

static void discard(const char *draft)
{
	for (size_t i = 0; i < FILES; i++) {
		char *path = xasprintf("%s/%s", draft, names[i]);

		unlink(path);
		free(path);
	}
	rmdir(draft);
}

json_t *backup_make(const char *state_dir, const char *target, struct error *error)
{
	char *scratch = xstrdup(target);
	const char *parent = dirname(scratch);
	char *draft = xasprintf("%s/unfinished-backup-XXXXXX", parent);
	json_t *sizes = json_object();
	bool ok = mkdtemp(draft) || FAIL(error, "cannot make a folder in %s: %m", parent);

	if (ok && !(copy_all(state_dir, draft, sizes, error) && publish(draft, target, error))) {
		discard(draft);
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
