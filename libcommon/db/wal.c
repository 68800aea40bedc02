/* Looks after the write-ahead log between commits, so that no answer waits for that. */
#include "libcommon/db/internal.h"

/* SQLite's own default. A frame is a page with a header. */
enum { CHECKPOINT_FRAMES = 1000, FRAME_BYTES = 4096 + 24, SPARE_FRAMES = 50 };

static int note_log_size(void *context, sqlite3 *handle UNUSED, const char *name UNUSED, int frames)
{
	struct db_session *session = context;

	session->checkpoint_due = frames >= CHECKPOINT_FRAMES;
	return SQLITE_OK;
}

void db_session_defer_checkpoints(struct db_session *session)
{
	if (session->handle)
		sqlite3_wal_hook(session->handle, note_log_size, session);
}

/* One that fails, or that a reader holds up, is due again after the next commit. */
void db_session_checkpoint(struct db_session *session)
{
	session->checkpoint_due = false;
	sqlite3_wal_checkpoint(session->handle, NULL);
}

/* SQLite ignores zeros after the last frame. The write lock keeps others from adding frames. */
void db_session_extend_log(struct db_session *session)
{
	static const char zeros[4096];
	sqlite3_file *log = NULL;
	sqlite3_int64 size;

	db_script(session, "BEGIN IMMEDIATE");
	if (!session->failed)
		sqlite3_file_control(session->handle, "main", SQLITE_FCNTL_JOURNAL_POINTER, &log);
	if (log && log->pMethods && log->pMethods->xFileSize(log, &size) == SQLITE_OK) {
		while (size < (CHECKPOINT_FRAMES + SPARE_FRAMES) * FRAME_BYTES &&
		       log->pMethods->xWrite(log, zeros, sizeof(zeros), size) == SQLITE_OK)
			size += sizeof(zeros);
		log->pMethods->xSync(log, SQLITE_SYNC_NORMAL);
	}
	db_script(session, "COMMIT");
	session->failed = false;
}
