#include "fleetd/store/history.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>
#include <string.h>

/* What a refused request can put into the log. */
enum { ARGS_MAX_BYTES = 16384, WORD_SIZE = 65, MESSAGE_SIZE = 1025 };

struct watch {
	history_watcher *watcher;
	void *context;
};

struct history {
	struct db *db;
	struct watch *watches;
	size_t watch_count;
};

struct batch {
	struct history *history;
	json_t *entries;
	char *journal, *arbiter; /* NULL for fleetd's own entries */
	int64_t stored;
	struct journal_mark last;
	db_done *done;
	void *context;
	db_work *work; /* or NULL */
};

struct history *history_new(struct db *db)
{
	struct history *history = NEW(struct history);

	history->db = db;
	return history;
}

void history_free(struct history *history)
{
	free(history->watches);
	free(history);
}

void history_watch(struct history *history, history_watcher *watcher, void *context)
{
	history->watches =
		xreallocarray(history->watches, history->watch_count + 1, sizeof(struct watch));
	history->watches[history->watch_count++] = (struct watch){ watcher, context };
}

void history_unwatch_all(struct history *history)
{
	history->watch_count = 0;
}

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

static void insert_job(struct db_session *session, const json_t *entry, json_t *job)
{
	json_object_set(job, "seq", json_object_get(entry, "seq"));

	char *document = json_to_text(job);

	db_run(session,
	       "INSERT INTO job (seq, time_ms, site, id, vehicle, plugin, operator, started, ended,"
	       " result, reason, document) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       DB_VALUES(integer_of(entry, "seq"), integer_of(entry, "time_ms"),
			 text_or_null(entry, "site"), text_of(job, "id"), text_of(job, "drone"),
			 text_of(job, "plugin"), text_of(job, "operator"), text_of(job, "started"),
			 text_of(job, "ended"), text_of(job, "result"), text_of(job, "reason"),
			 DB_TEXT(document)));
	free(document);
	if (json_get_bool(entry, "notify"))
		db_run(session,
		       "REPLACE INTO notice (job_id, plugin, vehicle, reason) VALUES (?, ?, ?, ?)",
		       DB_VALUES(text_of(job, "id"), text_of(job, "plugin"), text_of(job, "drone"),
				 text_of(job, "reason")));
}

static bool is_stored(struct db_session *session, const json_t *entry, const char *journal)
{
	return db_integer(session,
			  "SELECT 1 FROM activity WHERE journal = ? AND number = ? AND time_ms = ?",
			  DB_VALUES(DB_TEXT(journal), integer_of(entry, "number"),
				    integer_of(entry, "time_ms")));
}

static void insert_entry(struct db_session *session, json_t *entry, const char *journal)
{
	json_t *args = json_object_get(entry, "args"), *job = json_object_get(entry, "job");
	char *args_text = json_is_object(args) ? json_to_text(args) : xstrdup("{}");

	db_run(session,
	       "INSERT INTO activity (time_ms, site, vehicle, operator, command, ok, message, args,"
	       " job_id, journal, number) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
	       DB_VALUES(integer_of(entry, "time_ms"), text_or_null(entry, "site"),
			 text_or_null(entry, "drone"), text_of(entry, "operator"),
			 text_of(entry, "command"), DB_INT(json_get_bool(entry, "ok")),
			 text_of(entry, "message"), DB_TEXT(args_text),
			 text_or_null(entry, "job_id"), DB_TEXT(journal),
			 journal ? integer_of(entry, "number") : DB_NULL));
	free(args_text);
	json_object_set_new(entry, "seq",
			    json_integer(db_integer(session, "SELECT last_insert_rowid()", NULL)));
	if (json_is_object(job) && strcmp(json_get_text(entry, "command"), "job_end") == 0)
		insert_job(session, entry, job);
}

/* A run that was queued behind one that failed must not be stored either, or it would leave a hole
 * that nobody fills. */
static void advance_journal(struct db_session *session, const struct batch *batch)
{
	if (db_integer(session, "SELECT number FROM journal WHERE id = ?",
		       DB_VALUES(DB_TEXT(batch->journal))) != batch->stored)
		db_fail(session, "earlier entries of journal %s are not stored", batch->journal);
	db_run(session, "REPLACE INTO journal (id, arbiter, number, time_ms) VALUES (?, ?, ?, ?)",
	       DB_VALUES(DB_TEXT(batch->journal), DB_TEXT(batch->arbiter),
			 DB_INT(batch->last.number), DB_INT(batch->last.time_ms)));
}

static void write_batch(struct db_session *session, void *context)
{
	const struct batch *batch = context;
	size_t index;
	json_t *entry;

	if (batch->work)
		batch->work(session, batch->context);
	if (batch->journal)
		advance_journal(session, batch);
	json_array_foreach(batch->entries, index, entry) {
		const char *journal = json_object_get(entry, "number") ? batch->journal : NULL;

		if (!journal || !is_stored(session, entry, journal))
			insert_entry(session, entry, journal);
	}
}

static void tell_watchers(const struct history *history, const json_t *entries)
{
	size_t index;
	const json_t *entry;

	json_array_foreach(entries, index, entry) {
		for (size_t i = 0; i < history->watch_count && json_object_get(entry, "seq"); i++)
			history->watches[i].watcher(history->watches[i].context, entry);
	}
}

static void report_unstored(const json_t *entry, const struct error *error)
{
	log_error("%s; not in the activity log: %s by %s on '%s': %s", error->text,
		  json_get_text(entry, "command"), json_get_text(entry, "operator"),
		  json_get_text(entry, "drone"), json_get_text(entry, "message"));
}

static void finish_batch(void *context, const struct error *error)
{
	struct batch *batch = context;

	if (batch->done)
		batch->done(batch->context, error);
	if (!error)
		tell_watchers(batch->history, batch->entries);
	else if (!batch->journal && !batch->work)
		report_unstored(json_array_get(batch->entries, 0), error);
	json_decref(batch->entries);
	free(batch->journal);
	free(batch->arbiter);
	free(batch);
}

static void submit(const struct batch *filled)
{
	struct batch *batch = xmemdup(filled, sizeof(*filled));
	struct error error;

	if (!db_write(batch->history->db, write_batch, finish_batch, batch, &error))
		finish_batch(batch, &error);
}

void history_append(struct history *history, const struct journal_run *run, db_done *done,
		    void *context)
{
	submit(&(struct batch){ history, run->entries, xstrdup(run->journal), xstrdup(run->arbiter),
				run->stored, run->last, done, context, NULL });
}

static json_t *bounded_text(const char *text, size_t size)
{
	char cut[MESSAGE_SIZE];

	if (!text)
		return json_null();
	text_format(cut, size, "%s", text);
	return json_foreign_text(cut);
}

static json_t *bounded_args(const json_t *args)
{
	size_t bytes = json_is_object(args) ? json_dumpb(args, NULL, 0, JSON_WIRE) : 0;

	if (bytes > ARGS_MAX_BYTES)
		return json_pack("{sI}", "omitted_bytes", (json_int_t)bytes);
	return bytes ? json_deep_copy(args) : json_object();
}

json_t *history_entry(const struct activity *activity)
{
	int64_t now_ms = clock_wall_ms();
	char now[CLOCK_TEXT_SIZE];

	clock_format(now_ms, now);
	return must(json_pack(
		"{ss sI so so so sb so so so ss*}", "time", now, "time_ms", (json_int_t)now_ms,
		"operator", bounded_text(activity->operator_name, WORD_SIZE), "drone",
		bounded_text(activity->vehicle, WORD_SIZE), "command",
		bounded_text(activity->command, WORD_SIZE), "ok", activity->ok, "message",
		bounded_text(activity->message ? activity->message : "", MESSAGE_SIZE), "job_id",
		bounded_text(activity->job_id, WORD_SIZE), "args", bounded_args(activity->args),
		"site", activity->site && *activity->site ? activity->site : NULL));
}

void history_log(struct history *history, const struct activity *activity, db_done *done,
		 void *context)
{
	history_log_change(history, activity, NULL, done, context);
}

void history_log_change(struct history *history, const struct activity *activity, db_work *work,
			db_done *done, void *context)
{
	submit(&(struct batch){ .history = history,
				.entries = json_pack("[o]", history_entry(activity)),
				.work = work,
				.done = done,
				.context = context });
}
