#include "libcommon/db/internal.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
		return 0;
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

void db_schema_apply(struct db_session *session, const struct db_schema *schema)
{
	int64_t newest = 0, version;

	if (session->failed)
		return;
	while (schema->migrations[newest])
		newest++;
	/* Closing a refused file must not fold its write-ahead log into it. */
	sqlite3_db_config(session->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
	version = check_file(session, schema->application_id, newest);
	db_script(session, "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL;"
			   "PRAGMA journal_size_limit = 16777216");
	if (version < newest && !session->failed)
		migrate(session, schema, version);
	db_script(session, "PRAGMA foreign_keys = ON");
	sqlite3_db_config(session->handle, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, session->failed, NULL);
}
