#include "plugins/sdk/archive.h"

#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "libcommon/db/internal.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_PHOTO_BYTES = 8 << 20 };

static const char *const migrations[] = {
	"CREATE TABLE state (shelf TEXT NOT NULL, key TEXT NOT NULL, value TEXT NOT NULL,"
	" UNIQUE (shelf, key));"
	"CREATE TABLE report (id TEXT NOT NULL UNIQUE, drone TEXT NOT NULL, body TEXT NOT NULL,"
	" ended_job TEXT);"
	"CREATE INDEX report_by_drone ON report (drone);"
	"CREATE TABLE photo (report TEXT NOT NULL, number INTEGER NOT NULL,"
	" bytes INTEGER NOT NULL);",
	NULL,
};

static const struct db_schema schema = {
	.application_id = 0x4d504c47, /* "MPLG" */
	.migrations = migrations,
};

struct archive {
	char *photos; /* their folder */
	int64_t photo_budget;
	pthread_mutex_t lock; /* over the rest */
	struct db_session session;
	int64_t photo_bytes;
};

struct archive *archive_open(const char *dir, const char *plugin_id, int64_t photo_budget_bytes)
{
	struct archive *archive = NEW(struct archive);
	struct db_session *session = &archive->session;
	char *path = xasprintf("%s/plugin-%s/plugin.db", dir, plugin_id);
	struct error error;

	archive->photos = xasprintf("%s/plugin-%s/photos", dir, plugin_id);
	archive->photo_budget = photo_budget_bytes;
	if (!file_make_folders(archive->photos, &error))
		log_fatal("%s", error.text);
	db_session_open(session, path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
	/* Reports are written once and seldom read, and would spend hours filling the usual 2 MB.
	 */
	db_script(session, "PRAGMA cache_size = -64");
	db_schema_apply(session, &schema);
	archive->photo_bytes = db_integer(session, "SELECT sum(bytes) FROM photo", NULL);
	if (db_failed(session))
		log_fatal("%s/plugin-%s/%s", dir, plugin_id, session->error.text);
	pthread_mutex_init(&archive->lock, NULL);
	free(path);
	return archive;
}

void archive_close(struct archive *archive)
{
	db_session_close(&archive->session);
	pthread_mutex_destroy(&archive->lock);
	free(archive->photos);
	free(archive);
}

static struct db_session *enter(struct archive *archive, enum archive_sync sync)
{
	pthread_mutex_lock(&archive->lock);
	db_script(&archive->session, sync == ARCHIVE_NO_WAIT ? "PRAGMA synchronous = NORMAL"
							     : "PRAGMA synchronous = FULL");
	return &archive->session;
}

static bool leave(struct archive *archive)
{
	struct db_session *session = &archive->session;
	bool ok = !db_failed(session);

	db_session_reset(session);
	if (!ok)
		log_error("%s", session->error.text);
	session->failed = false;
	pthread_mutex_unlock(&archive->lock);
	return ok;
}

static json_t *column_json(sqlite3_stmt *row, int column)
{
	return json_loads(db_column_text(row, column), JSON_DECODE_ANY, NULL);
}

bool archive_put(struct archive *archive, const char *shelf, const char *key, const json_t *value,
		 enum archive_sync sync)
{
	char *text = value ? json_to_text(value) : NULL;
	struct db_session *session = enter(archive, sync);

	if (text)
		db_run(session,
		       "INSERT INTO state VALUES (?, ?, ?)"
		       " ON CONFLICT DO UPDATE SET value = excluded.value",
		       DB_VALUES(DB_TEXT(shelf), DB_TEXT(key), DB_TEXT(text)));
	else
		db_run(session, "DELETE FROM state WHERE shelf = ? AND key = ?",
		       DB_VALUES(DB_TEXT(shelf), DB_TEXT(key)));
	free(text);
	return leave(archive);
}

json_t *archive_get(struct archive *archive, const char *shelf, const char *key)
{
	json_t *found = must(json_object());
	struct db_session *session = enter(archive, ARCHIVE_NO_WAIT);
	sqlite3_stmt *row =
		key ? db_query(session, "SELECT key, value FROM state WHERE shelf = ? AND key = ?",
			       DB_VALUES(DB_TEXT(shelf), DB_TEXT(key)))
		    : db_query(session,
			       "SELECT key, value FROM state WHERE shelf = ? ORDER BY rowid",
			       DB_VALUES(DB_TEXT(shelf)));

	while (db_next(session, row))
		json_object_set_new(found, db_column_text(row, 0), column_json(row, 1));
	leave(archive);
	return found;
}

size_t archive_count(struct archive *archive, const char *shelf)
{
	int64_t count =
		db_integer(enter(archive, ARCHIVE_NO_WAIT),
			   "SELECT count(*) FROM state WHERE shelf = ?", DB_VALUES(DB_TEXT(shelf)));

	leave(archive);
	return (size_t)count;
}

void archive_save_report(struct archive *archive, const json_t *report)
{
	char *text = json_to_text(report);

	db_run(enter(archive, ARCHIVE_NO_WAIT),
	       "INSERT INTO report VALUES (?, ?, ?, NULL)"
	       " ON CONFLICT DO UPDATE SET body = excluded.body",
	       DB_VALUES(DB_TEXT(json_get_text(report, "id")),
			 DB_TEXT(json_get_text(report, "drone")), DB_TEXT(text)));
	leave(archive);
	free(text);
}

void archive_save_end(struct archive *archive, const json_t *job)
{
	char *text = json_to_text(job);

	db_run(enter(archive, ARCHIVE_WAIT), "UPDATE report SET ended_job = ? WHERE id = ?",
	       DB_VALUES(DB_TEXT(text), DB_TEXT(json_get_text(job, "id"))));
	leave(archive);
	free(text);
}

json_t *archive_reports(struct archive *archive, const char *id, const char *drone, int64_t limit)
{
#define REPORTS(which) \
	"SELECT body, ended_job FROM report WHERE " which " ORDER BY rowid DESC LIMIT ?2"
	const char *sql = id ? REPORTS("id = ?1") : drone ? REPORTS("drone = ?1") : REPORTS("1");
	json_t *pairs = must(json_array());
	struct db_session *session = enter(archive, ARCHIVE_NO_WAIT);
	sqlite3_stmt *row = db_query(session, sql, DB_VALUES(DB_TEXT(id ?: drone), DB_INT(limit)));

	while (db_next(session, row))
		json_array_append_new(pairs,
				      json_pack("[oo?]", column_json(row, 0), column_json(row, 1)));
	leave(archive);
	return pairs;
}

static char *photo_path(const struct archive *archive, const char *report, int64_t number)
{
	return xasprintf("%s/%s-%" PRId64 ".jpg", archive->photos, report, number);
}

static bool drop_oldest_photo(struct archive *archive)
{
	struct db_session *session = &archive->session;
	sqlite3_stmt *row =
		db_query(session,
			 "DELETE FROM photo WHERE rowid = (SELECT min(rowid) FROM photo)"
			 " RETURNING report, number, bytes",
			 NULL);
	bool dropped = false;

	while (db_next(session, row)) {
		char *path =
			photo_path(archive, db_column_text(row, 0), sqlite3_column_int64(row, 1));

		unlink(path);
		archive->photo_bytes -= sqlite3_column_int64(row, 2);
		dropped = true;
		free(path);
	}
	return dropped;
}

bool archive_save_photo(struct archive *archive, const char *report, int64_t number,
			const void *jpeg, size_t length, struct error *error)
{
	char *path = photo_path(archive, report, number);
	bool saved = file_replace(path, jpeg, length, error);

	free(path);
	if (!saved)
		return false;

	struct db_session *session = enter(archive, ARCHIVE_NO_WAIT);

	while (archive->photo_bytes + (int64_t)length > archive->photo_budget &&
	       drop_oldest_photo(archive))
		continue;
	if (db_run(session, "INSERT INTO photo VALUES (?, ?, ?)",
		   DB_VALUES(DB_TEXT(report), DB_INT(number), DB_INT((int64_t)length))))
		archive->photo_bytes += (int64_t)length;
	leave(archive);
	return true;
}

char *archive_photo(const struct archive *archive, const char *report, int64_t number,
		    size_t *length)
{
	char *path = photo_path(archive, report, number);
	struct error ignored;
	char *jpeg = file_read_bytes(path, MAX_PHOTO_BYTES, length, &ignored);

	free(path);
	return jpeg;
}
