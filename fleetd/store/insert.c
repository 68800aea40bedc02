#include "fleetd/store/insert.h"

#include <stdlib.h>

static struct db_value text_of(const json_t *object, const char *key)
{
	return DB_TEXT(json_get_text(object, key));
}

static struct db_value text_or_null(const json_t *object, const char *key)
{
	const char *text = json_get_text(object, key);

	return *text ? DB_TEXT(text) : DB_NULL;
}

static struct db_value integer_of(const json_t *object, const char *key)
{
	return DB_INT(json_get_integer(object, key));
}

int64_t insert_last_seq(struct db_session *session)
{
	return db_integer(session, "SELECT seq FROM sqlite_sequence WHERE name = 'activity'", NULL);
}

static void insert_job(struct db_session *session, const json_t *entry, const json_t *job,
		       int64_t seq)
{
	char *document = json_to_text(job);

	db_run(session,
	       "INSERT INTO job (seq, time_ms, site, id, vehicle, plugin, operator, started, ended,"
	       " result, reason, document) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       DB_VALUES(DB_INT(seq), integer_of(entry, "time_ms"), text_or_null(entry, "site"),
			 text_of(job, "id"), text_of(job, "drone"), text_of(job, "plugin"),
			 text_of(job, "operator"), text_of(job, "started"), text_of(job, "ended"),
			 text_of(job, "result"), text_of(job, "reason"), DB_TEXT(document)));
	free(document);
	if (json_get_bool(entry, "notify"))
		db_run(session,
		       "REPLACE INTO notice (job_id, plugin, vehicle, reason) VALUES (?, ?, ?, ?)",
		       DB_VALUES(text_of(job, "id"), text_of(job, "plugin"), text_of(job, "drone"),
				 text_of(job, "reason")));
}

void insert_entry(struct db_session *session, const json_t *entry, const char *journal, int64_t seq)
{
	const json_t *args = json_object_get(entry, "args"), *job = history_job_ended_by(entry);
	char *args_text = json_is_object(args) ? json_to_text(args) : xstrdup("{}");

	db_run(session,
	       "INSERT INTO activity (seq, time_ms, site, vehicle, operator, command, ok, message,"
	       " args, job_id, journal, number) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       DB_VALUES(DB_INT(seq), integer_of(entry, "time_ms"), text_or_null(entry, "site"),
			 text_or_null(entry, "drone"), text_of(entry, "operator"),
			 text_of(entry, "command"), DB_INT(json_get_bool(entry, "ok")),
			 text_of(entry, "message"), DB_TEXT(args_text),
			 text_or_null(entry, "job_id"), DB_TEXT(journal),
			 journal ? integer_of(entry, "number") : DB_NULL));
	free(args_text);
	if (job)
		insert_job(session, entry, job, seq);
}

bool insert_has_entry(struct db_session *session, const json_t *entry, const char *journal)
{
	return db_integer(session,
			  "SELECT 1 FROM activity WHERE journal = ? AND number = ? AND time_ms = ?",
			  DB_VALUES(DB_TEXT(journal), integer_of(entry, "number"),
				    integer_of(entry, "time_ms")));
}

int64_t insert_journal_number(struct db_session *session, const char *journal)
{
	return db_integer(session, "SELECT number FROM journal WHERE id = ?",
			  DB_VALUES(DB_TEXT(journal)));
}

void insert_journal_mark(struct db_session *session, const char *journal, const char *arbiter,
			 struct journal_mark mark)
{
	db_run(session, "REPLACE INTO journal (id, arbiter, number, time_ms) VALUES (?, ?, ?, ?)",
	       DB_VALUES(DB_TEXT(journal), DB_TEXT(arbiter), DB_INT(mark.number),
			 DB_INT(mark.time_ms)));
}
