/* jobd.db: a row for each vehicle, the fence, the keys of starts, the journal, its readers, and
 * the commands that are under way. It stores texts and knows nothing of what they say. These
 * functions are pieces of work for libcommon/db/db.h. */
#pragma once

#include "libcommon/db/db.h"
#include "libcommon/jobs/protocol.h"

#include <sys/queue.h>

/* How many acknowledged entries are kept, for a reader that has not registered yet. */
enum { STORE_KEPT_ENTRIES = 10000, STORE_PAGE_BYTES = 256 << 10 };

extern const struct db_schema store_schema;

enum change_kind {
	CHANGE_VEHICLE,	 /* name, text */
	CHANGE_ENTRY,	 /* number, text */
	CHANGE_SENT,	 /* number, text: the entry to write if no answer is ever recorded */
	CHANGE_ANSWERED, /* number */
	CHANGE_READER,	 /* name, number */
	CHANGE_FENCE,	 /* text */
	CHANGE_KEY,	 /* name, number (when it was first used), text */
	CHANGE_KEY_GONE, /* name */
	CHANGE_KEPT,	 /* name, text or NULL: the vehicle's kept movement */
	CHANGE_ROUTE,	 /* name, text or NULL: its last patrol outside a job */
	CHANGE_JOB_ARGS, /* name (the job's id), text */
	CHANGE_RUN,	 /* number */
};

struct change {
	STAILQ_ENTRY(change) link;
	enum change_kind kind;
	int64_t number;
	char *name, *text;
};
STAILQ_HEAD(changes, change);

/* Copies the name and takes over the text. Either may be NULL. */
void changes_add(struct changes *changes, enum change_kind kind, int64_t number, const char *name,
		 char *text);
void changes_clear(struct changes *changes);

void store_apply(struct db_session *session, const struct changes *changes);

struct stored {
	char journal[JOURNAL_ID_SIZE];
	int64_t last;	     /* the journal's last number */
	int64_t run;	     /* counts jobd's starts, from 1 */
	struct changes rows; /* each CHANGE_VEHICLE, CHANGE_FENCE, CHANGE_KEY and CHANGE_SENT */
};

/* Writes nothing, so that jobd starts on a full disk: store `run` as a CHANGE_RUN. `rows` must be
 * initialised. */
void store_load(struct db_session *session, struct stored *out);

/* The entries after a number, as a JSON array for free(). */
struct page {
	int64_t after, limit;
	const char *reader; /* the reader whose `acknowledged` is wanted, or "" */
	int64_t first, last, acknowledged;
	char *entries;
};

void store_read(struct db_session *session, struct page *page);

/* For free(), or NULL if none are stored for that job. */
char *store_read_job_args(struct db_session *session, const char *job);
