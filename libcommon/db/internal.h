/* What the files of libcommon/db share. */
#pragma once

#include "libcommon/base/table.h"
#include "libcommon/db/db.h"

struct db_session {
	sqlite3 *handle;
	char *name; /* of the file, for messages */
	struct table statements;
	bool failed;
	struct error error;
};

/* Even after a failure the session must be closed. */
void db_session_open(struct db_session *session, const char *path, int flags);
void db_session_close(struct db_session *session);

/* Ends the statements that work left before their last row. */
void db_session_reset(struct db_session *session);

/* Checks the file, and only then brings it to the schema's newest version. */
void db_schema_apply(struct db_session *session, const struct db_schema *schema);
