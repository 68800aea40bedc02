/* One SQLite connection, as given to the functions that db.h runs. Statements are prepared once
 * and cached. After the first failure all later calls do nothing, so such a function can run all
 * its statements without checking any of them:
 *
 *	db_run(session, "INSERT INTO pet VALUES (?, ?)", DB_VALUES(DB_TEXT(name), DB_INT(age)));
 *
 *	sqlite3_stmt *row = db_query(session, "SELECT name FROM pet", NULL);
 *	while (db_next(session, row))
 *		puts(db_column_text(row, 0));
 */
#pragma once

#include "libcommon/base/json.h"

#include <sqlite3.h>

struct db_session;

/* Text and bytes are borrowed while the statement runs; a NULL pointer is SQL's NULL. */
struct db_value {
	enum { DB_END, DB_IS_INT, DB_IS_REAL, DB_IS_TEXT, DB_IS_BLOB } type;
	union {
		int64_t integer;
		double real;
		const void *bytes;
	};
	size_t length;
};

#define DB_INT(value) ((struct db_value){ .type = DB_IS_INT, .integer = (value) })
#define DB_REAL(value) ((struct db_value){ .type = DB_IS_REAL, .real = (value) })
#define DB_TEXT(text) ((struct db_value){ .type = DB_IS_TEXT, .bytes = (text) })
#define DB_BLOB(data, size) \
	((struct db_value){ .type = DB_IS_BLOB, .bytes = (data), .length = (size) })
#define DB_NULL DB_TEXT(NULL)
#define DB_VALUES(...) ((const struct db_value[]){ __VA_ARGS__, { .type = DB_END } })

/* `sql` is one statement and never holds a user's text. `values` may be NULL. The result is the
 * session's, and lasts until the same SQL is used again or the work returns. */
sqlite3_stmt *db_query(struct db_session *session, const char *sql, const struct db_value *values);

/* Moves to the next row; false at the end or after a failure. */
bool db_next(struct db_session *session, sqlite3_stmt *statement);

/* "" for NULL. Read other types with sqlite3_column_*(). */
const char *db_column_text(sqlite3_stmt *row, int column) NEVER_NULL;

/* For json_decref(), or NULL if the column does not hold JSON that can be read. */
json_t *db_column_json(sqlite3_stmt *row, int column);

/* Returns how many rows an INSERT, UPDATE or DELETE changed. */
int64_t db_run(struct db_session *session, const char *sql, const struct db_value *values);

/* The first column of the first row, or 0. */
int64_t db_integer(struct db_session *session, const char *sql, const struct db_value *values);

/* Runs several statements, and keeps none. */
void db_script(struct db_session *session, const char *sql);

/* Fails the work, which undoes what it wrote. */
void db_fail(struct db_session *session, const char *format, ...) PRINTF_LIKE(2, 3);
bool db_failed(const struct db_session *session);
