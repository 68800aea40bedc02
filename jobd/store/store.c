#include "jobd/store/store.h"

#include "libcommon/base/json_writer.h"

#include <stdlib.h>

static const char *const migrations[] = {
	"CREATE TABLE arbiter (journal TEXT NOT NULL, runs INTEGER NOT NULL) STRICT;"
	"INSERT INTO arbiter VALUES (lower(hex(randomblob(8))), 0);"
	"CREATE TABLE vehicle (name TEXT PRIMARY KEY, state TEXT NOT NULL) STRICT;"
	"CREATE TABLE journal (number INTEGER PRIMARY KEY, entry TEXT NOT NULL) STRICT;"
	"CREATE TABLE unanswered (id INTEGER PRIMARY KEY, entry TEXT NOT NULL) STRICT;"
	"CREATE TABLE reader (name TEXT PRIMARY KEY, number INTEGER NOT NULL) STRICT;"
	"CREATE TABLE setting (name TEXT PRIMARY KEY, value TEXT NOT NULL) STRICT;"
	"CREATE TABLE start_key (digest TEXT PRIMARY KEY, time_ms INTEGER NOT NULL,"
	" state TEXT NOT NULL) STRICT;",

	/* What may be large is kept apart from the vehicle's row, which changes often. */
	"CREATE TABLE command (vehicle TEXT, kind TEXT, command TEXT, PRIMARY KEY (vehicle, kind)) "
	"STRICT;"
	"CREATE TABLE job_args (job TEXT PRIMARY KEY, args TEXT NOT NULL) STRICT;",
	NULL,
};

const struct db_schema store_schema = { .application_id = 0x4d4a4f42, .migrations = migrations };

void changes_add(struct changes *changes, enum change_kind kind, int64_t number, const char *name,
		 char *text)
{
	struct change *change = NEW(struct change);

	change->kind = kind;
	change->number = number;
	change->name = name ? xstrdup(name) : NULL;
	change->text = text;
	STAILQ_INSERT_TAIL(changes, change, link);
}

void changes_clear(struct changes *changes)
{
	for (struct change *change = STAILQ_FIRST(changes), *next; change; change = next) {
		next = STAILQ_NEXT(change, link);
		free(change->name);
		free(change->text);
		free(change);
	}
	STAILQ_INIT(changes);
}

static void acknowledge(struct db_session *session, const char *reader, int64_t number)
{
	db_run(session,
	       "INSERT INTO reader VALUES (?1, ?2) "
	       "ON CONFLICT (name) DO UPDATE SET number = max(number, ?2)",
	       DB_VALUES(DB_TEXT(reader), DB_INT(number)));
	db_run(session, "DELETE FROM journal WHERE number <= (SELECT min(number) - ? FROM reader)",
	       DB_VALUES(DB_INT(STORE_KEPT_ENTRIES)));
}

/* Each statement may be repeated: a commit that reported a failure can still have reached the
 * disk, and is then tried again. */
static void apply(struct db_session *session, const struct change *change)
{
	const struct db_value *numbered = DB_VALUES(DB_INT(change->number), DB_TEXT(change->text));

	switch (change->kind) {
	case CHANGE_VEHICLE:
		db_run(session,
		       "INSERT INTO vehicle VALUES (?1, ?2) "
		       "ON CONFLICT (name) DO UPDATE SET state = ?2",
		       DB_VALUES(DB_TEXT(change->name), DB_TEXT(change->text)));
		break;
	case CHANGE_ENTRY:
		db_run(session, "REPLACE INTO journal VALUES (?, ?)", numbered);
		break;
	case CHANGE_SENT:
		db_run(session, "REPLACE INTO unanswered VALUES (?, ?)", numbered);
		break;
	case CHANGE_ANSWERED:
		db_run(session, "DELETE FROM unanswered WHERE id = ?",
		       DB_VALUES(DB_INT(change->number)));
		break;
	case CHANGE_FENCE:
		db_run(session, "REPLACE INTO setting VALUES ('fence', ?)",
		       DB_VALUES(DB_TEXT(change->text)));
		break;
	case CHANGE_KEY:
		db_run(session, "REPLACE INTO start_key VALUES (?, ?, ?)",
		       DB_VALUES(DB_TEXT(change->name), DB_INT(change->number),
				 DB_TEXT(change->text)));
		break;
	case CHANGE_KEY_GONE:
		db_run(session, "DELETE FROM start_key WHERE digest = ?",
		       DB_VALUES(DB_TEXT(change->name)));
		break;
	case CHANGE_KEPT:
	case CHANGE_ROUTE:
		db_run(session,
		       "INSERT INTO command VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET command "
		       "= ?3",
		       DB_VALUES(DB_TEXT(change->name),
				 DB_TEXT(change->kind == CHANGE_KEPT ? "kept" : "route"),
				 DB_TEXT(change->text)));
		break;
	case CHANGE_JOB_ARGS:
		db_run(session, "REPLACE INTO job_args VALUES (?, ?)",
		       DB_VALUES(DB_TEXT(change->name), DB_TEXT(change->text)));
		break;
	case CHANGE_RUN:
		db_run(session, "UPDATE arbiter SET runs = ?", DB_VALUES(DB_INT(change->number)));
		break;
	case CHANGE_READER:
		acknowledge(session, change->name, change->number);
		break;
	}
}

void store_apply(struct db_session *session, const struct changes *changes)
{
	const struct change *change;

	STAILQ_FOREACH(change, changes, link)
		apply(session, change);
}

static void load_rows(struct db_session *session, enum change_kind kind, const char *sql,
		      struct stored *out)
{
	sqlite3_stmt *row = db_query(session, sql, NULL);

	while (db_next(session, row))
		changes_add(&out->rows, kind, sqlite3_column_int64(row, 0), db_column_text(row, 1),
			    xstrdup(db_column_text(row, 2)));
}

void store_load(struct db_session *session, struct stored *out)
{
	sqlite3_stmt *row = db_query(session, "SELECT journal, runs + 1 FROM arbiter", NULL);

	if (!db_next(session, row)) {
		db_fail(session, "the journal has no id");
		return;
	}
	TEXT_SET(out->journal, "%s", db_column_text(row, 0));
	out->run = sqlite3_column_int64(row, 1);
	out->last = db_integer(session, "SELECT max(number) FROM journal", NULL);

	/* A row that 0.2.0 wrote has its commands in it already. */
	load_rows(session, CHANGE_VEHICLE,
		  "SELECT 0, name, iif(json_valid(state), json_insert(state,"
		  " '$.kept', json((SELECT command FROM command WHERE vehicle = name AND kind = "
		  "'kept')),"
		  " '$.route', json((SELECT command FROM command WHERE vehicle = name AND kind = "
		  "'route'))"
		  "), state) FROM vehicle",
		  out);
	load_rows(session, CHANGE_FENCE, "SELECT 0, name, value FROM setting WHERE name = 'fence'",
		  out);
	load_rows(session, CHANGE_KEY,
		  "SELECT time_ms, digest, state FROM start_key ORDER BY time_ms", out);
	load_rows(session, CHANGE_SENT, "SELECT id, '', entry FROM unanswered ORDER BY id", out);
}

/* An entry that cannot be read would stop every reader at its number for good. */
static void write_entry(struct json_writer *out, sqlite3_stmt *row)
{
	json_t *entry = db_column_json(row, 0);
	int64_t number = sqlite3_column_int64(row, 1);

	if (json_get_integer(entry, "number") == number) {
		json_write_raw(out, NULL, db_column_text(row, 0), sqlite3_column_bytes(row, 0));
	} else {
		json_begin_object(out, NULL);
		json_write_integer(out, "number", number);
		json_write_integer(out, "time_ms", 0);
		json_write_text(out, "operator", OPERATOR_SYSTEM);
		json_write_text(out, "command", "entries_lost");
		json_write_bool(out, "ok", false);
		json_write_text(out, "message", "an entry of jobd.db is damaged");
		json_end_object(out);
	}
	json_decref(entry);
}

void store_read(struct db_session *session, struct page *page)
{
	struct json_writer out = { 0 };
	sqlite3_stmt *row = db_query(session, JOURNAL_SQL_AFTER,
				     DB_VALUES(DB_INT(page->after), DB_INT(page->limit)));

	json_begin_array(&out, NULL);
	while (out.length < STORE_PAGE_BYTES && db_next(session, row))
		write_entry(&out, row);
	json_end_array(&out);
	page->entries = json_writer_finish(&out);
	page->acknowledged = db_integer(session, "SELECT number FROM reader WHERE name = ?",
					DB_VALUES(DB_TEXT(page->reader)));
	page->first = db_integer(session, "SELECT coalesce(min(number), 1) FROM journal", NULL);
	page->last = db_integer(session, "SELECT max(number) FROM journal", NULL);
}

char *store_read_job_args(struct db_session *session, const char *job)
{
	sqlite3_stmt *row = db_query(session, "SELECT args FROM job_args WHERE job = ?",
				     DB_VALUES(DB_TEXT(job)));

	return db_next(session, row) ? xstrdup(db_column_text(row, 0)) : NULL;
}
