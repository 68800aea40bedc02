/* An SQLite file that never makes the event loop wait. One thread writes: it commits whatever has
 * queued in one synced transaction. Another reads. Both call back on the loop. */
#pragma once

#include "libcommon/db/session.h"

struct event_base;
struct db;

struct db_schema {
	int32_t application_id; /* tells this kind of file from all others */
	/* SQL scripts, NULL-terminated. The file's user_version counts those that it has had, so a
	 * released script never changes. */
	const char *const *migrations;
};

/* The most reads, and the most writes, whose callbacks may be outstanding. */
enum { DB_QUEUE_LIMIT = 4096 };

/* After this long, callers treat the disk as hung and stop waiting for a commit. */
enum { DB_HUNG_MS = 3000 };

/* Creates or migrates the file. One that is empty, damaged, of another kind or newer is refused
 * and left as it is. A file that is up to date opens on a full disk too, and without a sync.
 * Blocks, and reads the whole file. */
struct db *db_open(struct event_base *base, const char *path, const struct db_schema *schema,
		   struct error *error);

/* Opens a file that another program made, for db_read() alone. `inspect` runs first, on the
 * caller's thread, and may refuse the file with db_fail(). */
struct db *db_open_foreign(struct event_base *base, const char *path,
			   void (*inspect)(struct db_session *session, void *context),
			   void *context, struct error *error);

/* Gives the write-ahead log its full 4 MB after the next commit. A sync takes about half as long
 * when the file need not grow, and commits go on for a while after the disk has filled up. */
void db_reserve_log(struct db *db);

/* Blocks until all that is queued has been done and called back. Not from a callback. */
void db_drain(struct db *db);

/* Drains first. Accepts NULL. */
void db_close(struct db *db);

/* Runs on another thread, so it may touch only what `context` owns until `done` is called. */
typedef void db_work(struct db_session *session, void *context);

/* Runs on the loop, never inside the call that queued the work. `error` is NULL on success. */
typedef void db_done(void *context, const struct error *error);

/* Writes run and are answered in order. Each is stored whole and synced, or not at all; one that
 * fails (a full disk, say) does not stop later ones. A full queue returns false, and then neither
 * function is called. `done` may be NULL. */
bool db_write(struct db *db, db_work *work, db_done *done, void *context, struct error *error);

/* The same for a write that nobody waits for. It goes with the next commit, within 0.2 s. */
bool db_write_soon(struct db *db, db_work *work, db_done *done, void *context, struct error *error);

/* Reads a consistent snapshot, which includes every write whose `done` has been called. */
bool db_read(struct db *db, db_work *work, db_done *done, void *context, struct error *error);

/* Runs one transaction on the caller's thread. For loading at start, while no write is queued. */
bool db_run_now(struct db *db, db_work *work, void *context, struct error *error);
