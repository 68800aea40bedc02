/* The activity log and the ended jobs. Each entry gets the next sequence number, `seq`, of this
 * fleet.db, whether it comes from an arbiter's journal or from fleetd itself.
 *
 * A seq that was published must mean the same entry after a crash or a power loss. The local
 * arbiter's entries are safe in jobd.db already, so they are published at once and stored later:
 * at its next start fleetd replays them before anything else, and they get the same seqs again.
 * Any other entry is published only once it is stored, along with all that came before it. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/db/db.h"

struct history;

struct history *history_open(struct event_base *base, struct db *db, struct error *error);

/* Blocks until all is stored, or has failed. */
void history_drain(struct history *history);

/* Only after history_drain(). */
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
 * or when the disk has hung, and at once if the queue is full. An entry that cannot be stored goes
 * to stderr. */
void history_log(struct history *history, const struct activity *activity, db_done *done,
		 void *context);

/* The same, with `work` in the entry's transaction: a change and its record are stored together. */
void history_log_change(struct history *history, const struct activity *activity, db_work *work,
			db_done *done, void *context);

/* Told of each entry as it is published, in order: an entry of muster-jobs(7) with `seq` added. */
typedef void history_watcher(void *context, const json_t *entry);
void history_watch(struct history *history, history_watcher *watcher, void *context);

/* fleetd does this before it frees the watchers. */
void history_unwatch_all(struct history *history);

/* The job that an entry ends, or NULL. */
json_t *history_job_ended_by(const json_t *entry);

/* The last entry that was published, and the last that a read of fleet.db is sure to see. */
int64_t history_last_seq(const struct history *history);
int64_t history_stored_seq(const struct history *history);

/* Shows the published entries after a seq that are not stored yet, in order, for as long as the
 * visitor returns true. Returns whether it saw them all. */
typedef bool history_visitor(void *context, const json_t *entry);
bool history_visit_unstored(const struct history *history, int64_t after, history_visitor *visitor,
			    void *context);

/* A job whose end is published but not stored yet, borrowed, or NULL. */
json_t *history_unstored_job(const struct history *history, const char *id);

/* Stores the published entries now, for somebody who waits to read them. */
void history_flush(struct history *history);

/* Whether the disk is failing or hung. */
bool history_cannot_write(const struct history *history);

/* The job's plugin has been told of its end, so a restart need not tell it again. */
void history_forget_notice(struct history *history, const char *job_id);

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
	bool replayable; /* from jobd.db at the next start, and none of them is in fleet.db */
};

/* Takes over the entries. One that fleet.db has already is left out. `done` is called once, after
 * the commit or the failure; a replayable run is tried again until fleetd stops. */
void history_append(struct history *history, const struct journal_run *run, db_done *done,
		    void *context);
