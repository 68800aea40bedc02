/* Writes the activity log and the ended jobs. Each entry gets the next sequence number, `seq`, of
 * this fleet.db, whether it comes from an arbiter's journal or from fleetd itself. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/db/db.h"

struct history;

struct history *history_new(struct db *db) NEVER_NULL;

/* Only after db_close(), which finishes the writes. */
void history_free(struct history *history);

/* Something that no arbiter saw. Members may be NULL, but for the operator and the command. */
struct activity {
	const char *operator_name, *vehicle, *command, *job_id, *message;
	const json_t *args;
	bool ok;
	const char *site;
};

/* The activity as an entry made now, for json_decref(). */
json_t *history_entry(const struct activity *activity) NEVER_NULL;

/* Copies the entry. `done` may be NULL; else it is called once, after the commit or the failure,
 * and at once if the queue is full. An entry that cannot be stored goes to stderr. */
void history_log(struct history *history, const struct activity *activity, db_done *done,
		 void *context);

/* The same, with `work` in the entry's transaction: a change and its record are stored together. */
void history_log_change(struct history *history, const struct activity *activity, db_work *work,
			db_done *done, void *context);

/* Told of each entry once it is stored, in order: an entry of muster-jobs(7) with `seq` added. */
typedef void history_watcher(void *context, const json_t *entry);
void history_watch(struct history *history, history_watcher *watcher, void *context);

/* fleetd does this before it frees the watchers. */
void history_unwatch_all(struct history *history);

/* How far a journal is stored. The entry's time, 0 if unknown, tells it from another entry that
 * has its number after jobd.db was restored from a copy. */
struct journal_mark {
	int64_t number, time_ms;
};

/* A run of one journal's entries. */
struct journal_run {
	const char *journal, *arbiter;
	int64_t stored; /* where the journal must stand in fleet.db, or nothing is written */
	struct journal_mark last; /* where it stands afterwards */
	json_t *entries;
};

/* Takes over the entries, which nothing else may touch from now on. One that is there already is
 * left out. `done` is called as by history_log(). */
void history_append(struct history *history, const struct journal_run *run, db_done *done,
		    void *context);
