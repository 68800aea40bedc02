#include "libcommon/db/internal.h"

#include <stdlib.h>
#include <string.h>

/* How long to wait for someone who writes to the file by hand. */
enum { BUSY_TIMEOUT_MS = 5000 };

void db_fail(struct db_session *session, const char *format, ...)
{
	va_list args;

	if (session->failed)
		return;
	session->failed = true;
	va_start(args, format);
	text_vformat(session->error.text, sizeof(session->error.text), format, args);
	va_end(args);
}

bool db_failed(const struct db_session *session)
{
	return session->failed;
}

static bool succeeded(struct db_session *session, int code)
{
	const char *cause;

	if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
		return true;
	cause = sqlite3_errmsg(session->handle);
	if (!session->failed)
		session->failure_code = sqlite3_extended_errcode(session->handle);
	if (code == SQLITE_FULL)
		db_fail(session, "%s: the disk is full", session->name);
	else if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB)
		db_fail(session, "%s is damaged: %s", session->name, cause);
	else if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) &&
		 sqlite3_system_errno(session->handle))
		db_fail(session, "%s: %s: %s", session->name, cause,
			strerror(sqlite3_system_errno(session->handle)));
	else
		db_fail(session, "%s: %s", session->name, cause);
	return false;
}

void db_session_open(struct db_session *session, const char *path, int flags)
{
	const char *slash = strrchr(path, '/');

	session->name = xstrdup(slash ? slash + 1 : path);
	if (succeeded(session, sqlite3_open_v2(path, &session->handle, flags | SQLITE_OPEN_NOMUTEX,
					       session->exclusive ? "unix-excl" : NULL)))
		sqlite3_busy_timeout(session->handle, BUSY_TIMEOUT_MS);
	/* Sorting and savepoints must not depend on room in /tmp. */
	db_script(session, "PRAGMA temp_store = MEMORY");
}

static void finalize(void *statement)
{
	sqlite3_finalize(statement);
}

void db_session_close(struct db_session *session)
{
	table_clear(&session->statements, finalize);
	sqlite3_close(session->handle);
	free(session->name);
}

void db_session_reset(struct db_session *session)
{
	TABLE_FOREACH(slot, &session->statements)
		if (sqlite3_stmt_busy(slot->value))
			sqlite3_reset(slot->value);
}

static int bind_value(sqlite3_stmt *statement, int place, const struct db_value *value)
{
	switch (value->type) {
	case DB_IS_INT:
		return sqlite3_bind_int64(statement, place, value->integer);
	case DB_IS_REAL:
		return sqlite3_bind_double(statement, place, value->real);
	case DB_IS_TEXT:
		return sqlite3_bind_text(statement, place, value->bytes, -1, SQLITE_STATIC);
	default:
		return sqlite3_bind_blob64(statement, place, value->bytes, value->length,
					   SQLITE_STATIC);
	}
}

sqlite3_stmt *db_query(struct db_session *session, const char *sql, const struct db_value *values)
{
	sqlite3_stmt *statement = table_get(&session->statements, sql);
	int count = 0;

	if (session->failed)
		return NULL;
	if (!statement) {
		if (!succeeded(session,
			       sqlite3_prepare_v3(session->handle, sql, -1,
						  SQLITE_PREPARE_PERSISTENT, &statement, NULL)))
			return NULL;
		table_put(&session->statements, sql, statement);
	}
	sqlite3_reset(statement);
	for (; values && values[count].type != DB_END; count++)
		succeeded(session, bind_value(statement, count + 1, &values[count]));
	if (count != sqlite3_bind_parameter_count(statement))
		db_fail(session, "too few values for: %s", sql);
	return statement;
}

bool db_next(struct db_session *session, sqlite3_stmt *statement)
{
	int code;

	if (session->failed)
		return false;
	code = sqlite3_step(statement);
	return succeeded(session, code) && code == SQLITE_ROW;
}

const char *db_column_text(sqlite3_stmt *row, int column)
{
	const unsigned char *text = sqlite3_column_text(row, column);

	return text ? (const char *)text : "";
}

json_t *db_column_json(sqlite3_stmt *row, int column)
{
	const char *text = db_column_text(row, column);
	struct error ignored;

	return json_parse(text, sqlite3_column_bytes(row, column), &ignored);
}

int64_t db_run(struct db_session *session, const char *sql, const struct db_value *values)
{
	sqlite3_stmt *statement = db_query(session, sql, values);

	while (db_next(session, statement))
		continue;
	return session->failed ? 0 : sqlite3_changes64(session->handle);
}

int64_t db_integer(struct db_session *session, const char *sql, const struct db_value *values)
{
	sqlite3_stmt *row = db_query(session, sql, values);
	int64_t value = db_next(session, row) ? sqlite3_column_int64(row, 0) : 0;

	sqlite3_reset(row);
	return value;
}

void db_script(struct db_session *session, const char *sql)
{
	if (!session->failed)
		succeeded(session, sqlite3_exec(session->handle, sql, NULL, NULL, NULL));
}
