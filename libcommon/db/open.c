/* Creates, checks and migrates a database of our own. */
#include "libcommon/base/file.h"
#include "libcommon/db/internal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SMALLEST_PAGE_BYTES = 512 };

#define RESTORE_ADVICE "restore it from a backup, or move it and its -wal away to start afresh"

static void check_pages(struct db_session *session)
{
	sqlite3_stmt *row = db_query(session, "PRAGMA quick_check(1)", NULL);

	if (db_next(session, row) && strcmp(db_column_text(row, 0), "ok") != 0) {
		const char *finding = db_column_text(row, 0);
		const char *last_line = strrchr(finding, '\n');

		db_fail(session, "%s is damaged: %s", session->name,
			last_line ? last_line + 1 : finding);
	}
	sqlite3_reset(row);
}

/* Returns the file's version. */
static int64_t check_file(struct db_session *session, int32_t application_id, int64_t newest)
{
	int64_t kind = db_integer(session, "PRAGMA application_id", NULL);
	int64_t version = db_integer(session, "PRAGMA user_version", NULL);

	if (!kind && !version && !db_integer(session, "SELECT count(*) FROM sqlite_schema", NULL))
		db_fail(session, "%s is damaged: it is empty; " RESTORE_ADVICE, session->name);
	if (kind != application_id || version < 1)
		db_fail(session, "%s is another program's database", session->name);
	if (version > newest)
		db_fail(session,
			"%s is from a newer Muster: its schema version is %" PRId64
			", and this program knows up to %" PRId64,
			session->name, version, newest);
	check_pages(session);
	return version;
}

static void migrate(struct db_session *session, const struct db_schema *schema, int64_t version)
{
	char *stamp;

	db_script(session, "BEGIN IMMEDIATE");
	for (; schema->migrations[version]; version++)
		db_script(session, schema->migrations[version]);
	stamp = xasprintf("PRAGMA application_id = %" PRId32 "; PRAGMA user_version = %" PRId64
			  "; COMMIT",
			  schema->application_id, version);
	db_script(session, stamp);
	free(stamp);
}

static int64_t newest_version(const struct db_schema *schema)
{
	int64_t newest = 0;

	while (schema->migrations[newest])
		newest++;
	return newest;
}

/* The file gets its name only once it is whole, so an empty one is always a damaged one. */
static bool create(const char *path, const struct db_schema *schema, struct error *error)
{
	char *draft = xasprintf("%s.new", path);
	struct db_session session = { 0 };
	/* SQLite would make the file readable by all. */
	int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	bool ok = fd >= 0 || FAIL(error, "cannot create %s: %m", path);

	if (ok) {
		db_session_open(&session, draft, SQLITE_OPEN_READWRITE);
		db_script(&session, "PRAGMA synchronous = OFF; PRAGMA journal_mode = MEMORY");
		migrate(&session, schema, 0);
		db_script(&session, "PRAGMA journal_mode = WAL");
		ok = !session.failed || FAIL(error, "%s", session.error.text);
		db_session_close(&session);
	}
	if (ok && (fsync(fd) != 0 || rename(draft, path) != 0 || !file_sync_folder_of(path)))
		ok = FAIL(error, "cannot create %s: %m", path);
	if (fd >= 0)
		close(fd);
	if (!ok)
		unlink(draft);
	free(draft);
	return ok;
}

/* Before SQLite sees it, which would take an empty file for a new one and delete its log. */
static bool find_or_create(const char *path, const struct db_schema *schema, struct error *error)
{
	struct stat file;

	if (stat(path, &file) == 0)
		return file.st_size >= SMALLEST_PAGE_BYTES ||
		       FAIL(error, "%s is damaged: it has only %jd bytes; " RESTORE_ADVICE,
			    basename(path), (intmax_t)file.st_size);
	if (errno != ENOENT)
		return FAIL(error, "%s: %m", path);
	if (lstat(path, &file) == 0)
		return FAIL(error, "%s is a link to a file that is not there", path);

	char *log = xasprintf("%s-wal", path);
	bool has_log = stat(log, &file) == 0 && file.st_size > 0;

	free(log);
	if (has_log)
		return FAIL(error,
			    "%s is missing, though its -wal file is there; restore it from a "
			    "backup, or move the -wal away to start afresh",
			    basename(path));
	return create(path, schema, error);
}

/* Closing a refused file must not fold its write-ahead log into it. */
static void keep_log_on_close(struct db_session *session, bool keep)
{
	if (session->handle)
		sqlite3_db_config(session->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, keep, NULL);
}

/* The first read opens the write-ahead log; later there may be no descriptor to spare. */
static void open_with_log(struct db_session *session, const char *path, int flags)
{
	db_session_open(session, path, flags);
	keep_log_on_close(session, true);
	db_integer(session, "PRAGMA user_version", NULL);
}

/* SQLite keeps an index of the log in a -shm file, which it makes anew at each start. On a full
 * disk it cannot, so the index is kept in memory, and other processes are locked out meanwhile. */
static void open_writer(struct db_session *session, const char *path)
{
	*session = (struct db_session){ 0 };
	open_with_log(session, path, SQLITE_OPEN_READWRITE);
	if (session->failed && (session->failure_code == SQLITE_IOERR_SHMSIZE ||
				session->failure_code == SQLITE_IOERR_SHMOPEN)) {
		db_session_close(session);
		*session = (struct db_session){ .exclusive = true };
		open_with_log(session, path, SQLITE_OPEN_READWRITE);
	}
	if (!session->failed && sqlite3_db_readonly(session->handle, "main") == 1)
		db_fail(session, "%s is not writable", session->name);
}

/* A writer mostly appends, so the usual 2 MB of cache would fill with pages that it is done with.
 */
static void configure_writer(struct db_session *session)
{
	db_script(session, "PRAGMA cache_size = -512; PRAGMA synchronous = FULL;"
			   "PRAGMA journal_mode = WAL; PRAGMA journal_size_limit = 16777216");
}

static void finish_opening(struct db_session *session)
{
	db_script(session, "PRAGMA foreign_keys = ON");
	keep_log_on_close(session, session->failed);
}

void db_session_open_writer(struct db_session *session, const char *path,
			    const struct db_schema *schema)
{
	int64_t newest = newest_version(schema);

	if (!find_or_create(path, schema, &session->error)) {
		session->failed = true;
		return;
	}
	open_writer(session, path);

	int64_t version = check_file(session, schema->application_id, newest);

	configure_writer(session);
	if (version < newest && !session->failed)
		migrate(session, schema, version);
	finish_opening(session);
}

void db_session_reopen_writer(struct db_session *session, const char *path)
{
	keep_log_on_close(session, true);
	db_session_close(session);
	open_writer(session, path);
	configure_writer(session);
	finish_opening(session);
	session->exclusive |= session->failed; /* so that it is tried again */
}

void db_session_open_reader(struct db_session *session, const char *path,
			    const struct db_session *writer)
{
	*session = (struct db_session){ .exclusive = writer->exclusive };
	/* SQLite takes the exclusive lock, which both must share, only on a writable connection. */
	open_with_log(session, path,
		      writer->exclusive ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);
}
