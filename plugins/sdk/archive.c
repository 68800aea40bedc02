#include "plugins/sdk/archive.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "libcommon/daemon/worker.h"
#include "libcommon/db/internal.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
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

/* Reports and photos are written on a worker, so that a slow or hung disk holds up neither a job's
 * start nor a job that is steering a vehicle. */
struct archive {
	char *path, *photos; /* of plugin.db, and of the photos' folder */
	int64_t photo_budget;
	struct worker *worker;
	atomic_bool closing;
	atomic_int late_photos; /* still being written, though their jobs have stopped waiting */

	pthread_mutex_t reports_lock; /* guards the next two */
	json_t *unwritten_reports;    /* [drone, text] by id */
	bool write_queued;

	pthread_mutex_t lock; /* guards the rest, and is held while the disk is waited for */
	struct db_session session;
	int64_t photo_bytes;
	bool reports_failing;
};

static void await_room(void *context);

struct archive *archive_open(const char *dir, const char *plugin_id, int64_t photo_budget_bytes)
{
	struct archive *archive = NEW(struct archive);
	struct db_session *session = &archive->session;
	struct error error;

	archive->path = xasprintf("%s/plugin-%s/plugin.db", dir, plugin_id);
	archive->photos = xasprintf("%s/plugin-%s/photos", dir, plugin_id);
	archive->photo_budget = photo_budget_bytes;
	archive->worker = worker_new(NULL, &error);
	if (!archive->worker || !file_make_folders(archive->photos, &error))
		log_fatal("%s", error.text);
	db_session_open_writer(session, archive->path, &schema);
	/* Reports are written once and seldom read, so they need little cache. */
	db_script(session, "PRAGMA cache_size = -64");
	archive->photo_bytes = db_integer(session, "SELECT sum(bytes) FROM photo", NULL);
	if (db_failed(session))
		log_fatal("%s/plugin-%s/%s", dir, plugin_id, session->error.text);
	archive->unwritten_reports = json_object();
	pthread_mutex_init(&archive->reports_lock, NULL);
	pthread_mutex_init(&archive->lock, NULL);
	if (session->exclusive)
		worker_submit(archive->worker, await_room, NULL, archive);
	return archive;
}

void archive_close(struct archive *archive)
{
	archive->closing = true;
	worker_free(archive->worker);
	db_session_close(&archive->session);
	json_decref(archive->unwritten_reports);
	pthread_mutex_destroy(&archive->reports_lock);
	pthread_mutex_destroy(&archive->lock);
	free(archive->photos);
	free(archive->path);
	free(archive);
}

/* Those that cannot be written are kept for the next try. */
static void write_reports(struct archive *archive)
{
	struct db_session *session = &archive->session;
	const char *id;
	json_t *report;

	pthread_mutex_lock(&archive->reports_lock);

	json_t *reports = archive->unwritten_reports;

	archive->unwritten_reports = json_object();
	archive->write_queued = false;
	pthread_mutex_unlock(&archive->reports_lock);
	json_object_foreach(reports, id, report)
		db_run(session,
		       "INSERT INTO report VALUES (?, ?, ?, NULL)"
		       " ON CONFLICT DO UPDATE SET body = excluded.body",
		       DB_VALUES(DB_TEXT(id), DB_TEXT(json_string_value(json_array_get(report, 0))),
				 DB_TEXT(json_string_value(json_array_get(report, 1)))));
	if (session->failed) {
		if (!archive->reports_failing)
			log_error("reports wait in memory: %s", session->error.text);
		pthread_mutex_lock(&archive->reports_lock);
		json_object_update_missing(archive->unwritten_reports, reports);
		pthread_mutex_unlock(&archive->reports_lock);
	}
	archive->reports_failing = session->failed;
	session->failed = false;
	json_decref(reports);
}

/* Takes the lock. What follows sees every report that was saved before. */
static struct db_session *enter(struct archive *archive, enum archive_sync sync)
{
	struct db_session *session = &archive->session;

	pthread_mutex_lock(&archive->lock);
	if (session->exclusive)
		db_session_reopen_writer(session, archive->path);
	db_script(session, "PRAGMA synchronous = NORMAL");
	write_reports(archive);
	if (sync == ARCHIVE_WAIT)
		db_script(session, "PRAGMA synchronous = FULL");
	return session;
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

/* A file that was opened on a full disk keeps a backup out until enter() can open it again. */
static void await_room(void *context)
{
	struct archive *archive = context;

	usleep(500000);

	bool exclusive = enter(archive, ARCHIVE_NO_WAIT)->exclusive;

	leave(archive);
	if (exclusive && !archive->closing)
		worker_submit(archive->worker, await_room, NULL, archive);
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
		json_object_set_new(found, db_column_text(row, 0), db_column_json(row, 1));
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

static void run_report_writes(void *archive)
{
	enter(archive, ARCHIVE_NO_WAIT);
	leave(archive);
}

void archive_save_report(struct archive *archive, const json_t *report)
{
	char *text = json_to_text(report);

	pthread_mutex_lock(&archive->reports_lock);
	json_object_set_new(archive->unwritten_reports, json_get_text(report, "id"),
			    json_pack("[ss]", json_get_text(report, "drone"), text));
	if (!archive->write_queued)
		worker_submit(archive->worker, run_report_writes, NULL, archive);
	archive->write_queued = true;
	pthread_mutex_unlock(&archive->reports_lock);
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

	if (!limit)
		return pairs;

	struct db_session *session = enter(archive, ARCHIVE_NO_WAIT);
	sqlite3_stmt *row = db_query(session, sql, DB_VALUES(DB_TEXT(id ?: drone), DB_INT(limit)));

	while (db_next(session, row))
		json_array_append_new(
			pairs, json_pack("[oo?]", db_column_json(row, 0), db_column_json(row, 1)));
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

/* Shared by the job's thread and the worker; whichever is done with it last frees it. */
struct photo_write {
	struct archive *archive;
	char *report;
	int64_t number;
	void *jpeg;
	size_t length;
	bool saved, late;
	struct error error;
	sem_t finished;
	atomic_int users;
};

static void release_photo(struct photo_write *photo)
{
	if (--photo->users)
		return;
	if (photo->late)
		photo->archive->late_photos--;
	sem_destroy(&photo->finished);
	free(photo->report);
	free(photo->jpeg);
	free(photo);
}

static void add_photo_row(const struct photo_write *photo)
{
	struct archive *archive = photo->archive;
	struct db_session *session = enter(archive, ARCHIVE_NO_WAIT);
	int64_t bytes = (int64_t)photo->length;

	while (archive->photo_bytes + bytes > archive->photo_budget && drop_oldest_photo(archive))
		continue;
	if (db_run(session, "INSERT INTO photo VALUES (?, ?, ?)",
		   DB_VALUES(DB_TEXT(photo->report), DB_INT(photo->number), DB_INT(bytes))))
		archive->photo_bytes += bytes;
	leave(archive);
}

static void write_photo(void *context)
{
	struct photo_write *photo = context;
	char *path = photo_path(photo->archive, photo->report, photo->number);

	photo->saved = file_replace(path, photo->jpeg, photo->length, &photo->error);
	if (photo->saved)
		add_photo_row(photo);
	free(path);
	sem_post(&photo->finished);
	release_photo(photo);
}

bool archive_save_photo(struct archive *archive, const char *report, int64_t number,
			const void *jpeg, size_t length, struct error *error)
{
	if (archive->late_photos)
		return FAIL(error, "the disk does not answer");

	struct photo_write *photo = NEW(struct photo_write);
	const struct timespec deadline = clock_deadline(DB_HUNG_MS);
	int waited;

	*photo = (struct photo_write){ archive, xstrdup(report), number, xmemdup(jpeg, length),
				       length,	.users = 2 };
	sem_init(&photo->finished, 0, 0);
	worker_submit(archive->worker, write_photo, NULL, photo);
	do
		waited = sem_clockwait(&photo->finished, CLOCK_MONOTONIC, &deadline);
	while (waited != 0 && errno == EINTR);
	photo->late = waited != 0;
	archive->late_photos += photo->late;

	/* A late one is stored when the disk is back. */
	bool ok = photo->late || photo->saved || FAIL(error, "%s", photo->error.text);

	release_photo(photo);
	return ok;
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
