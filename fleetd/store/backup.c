#include "fleetd/store/backup.h"

#include "libcommon/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <fts.h>
#include <ftw.h>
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
static const char *const names[] = { "fleet.db", "jobd.db", NULL };
enum { FILES = ARRAY_LEN(names) - 1 };

/* All else in the state folder is copied, so that no kind of state can be forgotten. Left out are
 * the secrets that fleetd makes anew, and what only a running process needs. */
static const char *const left_out[] = {
	"*.token",	 "api.url",
	"api.pin",	 "*.lock",
	"link.*.upload", "*.log",
	"*.log.1",	 "muster.status*",
	"*.db-wal",	 "*.db-shm",
	"*.db.new",	 "*.db-journal",
	"lost+found",	 "unfinished-backup-*",
};

static bool run(sqlite3 *db, const char *sql)
{
	return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK;
}

/* Leaves `out` NULL if there is no such file. */
static bool freeze(const char *dir, const char *name, sqlite3 **out, struct error *error)
{
	char *path = xasprintf("%s/%s", dir, name);
	struct stat file;
	bool ok;

	if (stat(path, &file) != 0)
		ok = errno == ENOENT || FAIL(error, "%s: %m", path);
	else if (file.st_size <= 1) /* which SQLite would take for a new database */
		ok = FAIL(error, "%s is damaged: it is empty", path);
	else
		ok = (sqlite3_open_v2(path, out, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK &&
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

/* A file in a subfolder is counted under the folder's name. One that has just been deleted to make
 * room is left out. */
static bool copy_file(const char *state_dir, const char *folder, const char *name, json_t *sizes,
		      struct error *error)
{
	char *source = xasprintf("%s/%s", state_dir, name),
	     *path = xasprintf("%s/%s", folder, name);
	const char *slash = strrchr(name, '/');
	char *group = must(strndup(name, slash ? (size_t)(slash + 1 - name) : strlen(name)));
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

/* An earlier backup, or another stack's state folder. */
static bool has_own_history(const char *folder)
{
	bool found = false;

	for (size_t i = 0; i < FILES; i++) {
		char *path = xasprintf("%s/%s", folder, names[i]);

		found |= access(path, F_OK) == 0;
		free(path);
	}
	return found;
}

static bool is_left_out(const FTSENT *entry)
{
	for (size_t i = 0; i < ARRAY_LEN(left_out); i++)
		if (fnmatch(left_out[i], entry->fts_name, 0) == 0)
			return true;
	return entry->fts_info == FTS_D ? has_own_history(entry->fts_path)
					: text_index(names, entry->fts_name) >= 0;
}

/* A photo is stored before its row, so a folder's databases are copied before the rest. */
static bool is_database(const FTSENT *entry)
{
	return fnmatch("*.db", entry->fts_name, 0) == 0;
}

static int databases_first(const FTSENT **left, const FTSENT **right)
{
	return is_database(*right) - is_database(*left)
		       ?: strcmp((*left)->fts_name, (*right)->fts_name);
}

static bool copy_entry(const FTSENT *entry, const char *state_dir, const char *folder,
		       json_t *sizes, struct error *error)
{
	const char *name = entry->fts_path + strlen(state_dir);

	if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS)
		return entry->fts_errno == ENOENT ||
		       FAIL(error, "%s: %s", entry->fts_path, strerror(entry->fts_errno));
	if (entry->fts_info != FTS_F)
		return true;
	name += strspn(name, "/");

	char *path = xasprintf("%s/%s", folder, name);
	bool ok = file_make_folders(dirname(path), error) &&
		  (is_database(entry) ? copy_database : copy_file)(state_dir, folder, name, sizes,
								   error);

	free(path);
	return ok;
}

static bool copy_all(const char *state_dir, const char *folder, json_t *sizes, struct error *error)
{
	if (!copy_history(state_dir, folder, sizes, error))
		return false;

	FTS *walk = fts_open((char *[]){ (char *)state_dir, NULL }, FTS_LOGICAL | FTS_NOCHDIR,
			     databases_first);
	bool ok = true;

	if (!walk)
		return FAIL(error, "%s: %m", state_dir);
	for (FTSENT *entry; ok && (entry = fts_read(walk));) {
		if (entry->fts_level > FTS_ROOTLEVEL && is_left_out(entry))
			fts_set(walk, entry, FTS_SKIP);
		else
			ok = copy_entry(entry, state_dir, folder, sizes, error);
	}
	fts_close(walk);
	return ok;
}

/* Syncs the whole file system that the folder is on. */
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
