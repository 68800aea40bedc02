/* What the files of libcommon/db share. */
#pragma once

#include "libcommon/base/table.h"
#include "libcommon/db/db.h"

struct db_session {
	sqlite3 *handle;
	char *name; /* of the file, for messages */
	struct table statements;
	bool exclusive; /* opened on a full disk, in a way that keeps other processes out */
	bool checkpoint_due;
	bool failed;
	int failure_code; /* SQLite's extended one */
	struct error error;
};

/* Even after a failure the session must be closed. */
void db_session_open(struct db_session *session, const char *path, int flags);
void db_session_close(struct db_session *session);

/* Resets the statements that were not read to their last row. */
void db_session_reset(struct db_session *session);

/* Creates the file if it is missing, checks it, and only then migrates it. */
void db_session_open_writer(struct db_session *session, const char *path,
			    const struct db_schema *schema);

/* Call before a write while the session is exclusive: it stops being so once the disk has room.
 * Close the reader first. */
void db_session_reopen_writer(struct db_session *session, const char *path);

void db_session_open_reader(struct db_session *session, const char *path,
			    const struct db_session *writer);

/* wal.c */

/* From now on a commit only sets `checkpoint_due`, and the caller makes the checkpoint. */
void db_session_defer_checkpoints(struct db_session *session);
void db_session_checkpoint(struct db_session *session);

void db_session_extend_log(struct db_session *session);
