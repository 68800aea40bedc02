#include "fleetd/store/history.h"

#include "fleetd/store/insert.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/daemon/log.h"
#include "libcommon/jobs/protocol.h"

#include <event2/event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/queue.h>

/* What a refused request can put into the log. */
enum { WORD_SIZE = 65, MESSAGE_SIZE = 1025 };

enum {
	/* Published entries are written in batches, since nothing waits for them. */
	WRITE_WITHIN_MS = 200,
	WRITE_AT_ENTRIES = 256,
	/* An ended job is written at once, for scripts that read fleet.db, but no more often. */
	JOB_WRITE_SPACING_MS = 20,
	RETRY_MS = 500,
	MAX_WAITING = DB_QUEUE_LIMIT / 2,
};

static const struct error disk_hung = { "fleet.db: the disk does not answer" };

struct watch {
	history_watcher *watcher;
	void *context;
};

struct batch {
	STAILQ_ENTRY(batch) link;
	struct history *history;
	json_t *entries;
	char *journal, *arbiter; /* NULL for fleetd's own entries */
	int64_t stored;
	struct journal_mark last;
	db_done *done;
	void *context;
	db_work *work; /* or NULL */
};
STAILQ_HEAD(batches, batch);

struct history {
	struct db *db;
	struct watch *watches;
	size_t watch_count;

	/* Replayable batches go from `held`, without a seq, to `published`, and on to the commit.
	 */
	struct batches held, published;
	struct table ended_jobs; /* the published job_end entries that are not stored, by job id */
	int64_t last_seq, stored_seq;

	/* The others get their seq in the commit, and are published after it. */
	struct batches waiting;
	size_t waiting_count;

	/* The one commit under way. The writing thread sets the last two members. */
	struct {
		struct batches published, others;
		size_t tasks;
		int64_t published_seq; /* the highest in it, or 0 */
		int64_t began_ms;
		bool has_published;
		int64_t seq;
	} commit;

	struct event *commit_timer, *hung_timer;
	int64_t commit_due_ms;
	bool failing, hung, draining;
};

json_t *history_job_ended_by(const json_t *entry)
{
	json_t *job = json_object_get(entry, "job");

	return json_is_object(job) && json_has_text(entry, "command", "job_end") ? job : NULL;
}

static void set_seq(json_t *entry, int64_t seq)
{
	json_object_set_new_nocheck(entry, "seq", json_integer(seq));
	if (history_job_ended_by(entry))
		json_object_set_new_nocheck(history_job_ended_by(entry), "seq", json_integer(seq));
}

/* On the writing thread */

/* A seq is taken only if somebody has added rows by hand; the entry then gets the next free one. */
static void write_published(struct db_session *session, void *context)
{
	struct history *history = context;
	int64_t seq = insert_last_seq(session);
	const struct batch *batch;

	STAILQ_FOREACH(batch, &history->commit.published, link) {
		const struct batch *next = STAILQ_NEXT(batch, link);

		for (size_t i = 0; i < json_array_size(batch->entries); i++) {
			const json_t *entry = json_array_get(batch->entries, i);

			seq = MAX(seq + 1, json_get_integer(entry, "seq"));
			insert_entry(session, entry, batch->journal, seq);
		}
		if (!next || strcmp(next->journal, batch->journal) != 0)
			insert_journal_mark(session, batch->journal, batch->arbiter, batch->last);
	}
	history->commit.seq = seq;
	history->commit.has_published = !db_failed(session);
}

/* Nothing may be stored after a gap: neither in the seqs, nor in a journal's numbers. */
static void write_other(struct db_session *session, void *context)
{
	const struct batch *batch = context;
	int64_t seq = insert_last_seq(session);

	if (!batch->history->commit.has_published)
		db_fail(session, "fleet.db: earlier entries cannot be stored");
	if (batch->journal && insert_journal_number(session, batch->journal) != batch->stored)
		db_fail(session, "earlier entries of journal %s are not stored", batch->journal);
	if (batch->work)
		batch->work(session, batch->context);
	if (batch->journal)
		insert_journal_mark(session, batch->journal, batch->arbiter, batch->last);
	for (size_t i = 0; i < json_array_size(batch->entries); i++) {
		json_t *entry = json_array_get(batch->entries, i);
		const char *journal = json_object_get(entry, "number") ? batch->journal : NULL;

		if (journal && insert_has_entry(session, entry, journal)) {
			json_object_del(entry, "seq");
			continue;
		}
		set_seq(entry, ++seq);
		insert_entry(session, entry, journal, seq);
	}
}

/* On the loop */

static void commit_by(struct history *history, int64_t due_ms)
{
	if (due_ms >= history->commit_due_ms)
		return;
	history->commit_due_ms = due_ms;
	if (!history->commit.tasks)
		timer_at(history->commit_timer, due_ms);
}

void history_flush(struct history *history)
{
	if (!history->failing && !STAILQ_EMPTY(&history->published))
		commit_by(history, 0);
}

static void tell_watchers(const struct history *history, const json_t *entry)
{
	for (size_t i = 0; i < history->watch_count; i++)
		history->watches[i].watcher(history->watches[i].context, entry);
}

static void publish(struct history *history, struct batch *batch)
{
	STAILQ_INSERT_TAIL(&history->published, batch, link);
	for (size_t i = 0; i < json_array_size(batch->entries); i++) {
		json_t *entry = json_array_get(batch->entries, i);
		const json_t *job = history_job_ended_by(entry);

		set_seq(entry, ++history->last_seq);
		if (job)
			table_put(&history->ended_jobs, json_get_text(job, "id"), entry);
		if (job && !history->failing)
			commit_by(history, history->commit.began_ms + JOB_WRITE_SPACING_MS);
		tell_watchers(history, entry);
	}
	commit_by(history, clock_now_ms() + WRITE_WITHIN_MS);
	if (history->last_seq - MAX(history->stored_seq, history->commit.published_seq) >=
	    WRITE_AT_ENTRIES)
		history_flush(history);
}

static struct batch *take_first(struct batches *batches)
{
	struct batch *batch = STAILQ_FIRST(batches);

	if (batch)
		STAILQ_REMOVE_HEAD(batches, link);
	return batch;
}

static void finish_batch(struct batch *batch, const struct error *error)
{
	const json_t *entry = json_array_get(batch->entries, 0);

	if (batch->done)
		batch->done(batch->context, error);
	if (error && !batch->journal && !batch->work)
		log_error("%s; not in the activity log: %s by %s on '%s': %s", error->text,
			  json_get_text(entry, "command"), json_get_text(entry, "operator"),
			  json_get_text(entry, "drone"), json_get_text(entry, "message"));
	json_decref(batch->entries);
	free(batch->journal);
	free(batch->arbiter);
	free(batch);
}

static void finish_published(struct history *history, struct batches *batches,
			     const struct error *error)
{
	for (struct batch *batch; (batch = take_first(batches));) {
		for (size_t i = 0; i < json_array_size(batch->entries); i++) {
			const json_t *job = history_job_ended_by(json_array_get(batch->entries, i));

			if (job)
				table_remove(&history->ended_jobs, json_get_text(job, "id"));
		}
		finish_batch(batch, error);
	}
}

static void start_commit(struct history *history);

static void end_task(struct history *history)
{
	if (--history->commit.tasks)
		return;
	history->hung = false;
	event_del(history->hung_timer);
	for (struct batch *batch; (batch = take_first(&history->held));)
		publish(history, batch);
	if (history->commit_due_ms <= clock_now_ms() || (history->draining && !history->failing))
		start_commit(history);
	else
		timer_at(history->commit_timer, history->commit_due_ms);
}

/* Published entries keep their seq, and are tried again until they are stored. */
static void on_published_written(void *context, const struct error *error)
{
	struct history *history = context;

	if (error && !history->failing)
		log_error("the history is falling behind, and jobd keeps it meanwhile: %s",
			  error->text);
	if (!error && history->failing)
		log_info("the history is being stored again");
	history->failing = error;
	if (error) {
		STAILQ_CONCAT(&history->commit.published, &history->published);
		STAILQ_CONCAT(&history->published, &history->commit.published);
		commit_by(history, clock_now_ms() + RETRY_MS);
	} else {
		history->stored_seq = history->commit.published_seq;
		history->last_seq = MAX(history->last_seq, history->commit.seq);
		finish_published(history, &history->commit.published, NULL);
	}
	history->commit.published_seq = 0;
	end_task(history);
}

static void on_other_written(void *context, const struct error *error)
{
	struct batch *batch = context;
	struct history *history = batch->history;
	const json_t *entries = batch->entries;

	/* It leaves the list last, so that what its callback adds is held until then. */
	if (batch->done)
		batch->done(batch->context, error);
	batch->done = NULL;
	for (size_t i = 0; !error && i < json_array_size(entries); i++) {
		const json_t *entry = json_array_get(entries, i);

		if (!json_object_get(entry, "seq"))
			continue;
		history->last_seq = history->stored_seq = json_get_integer(entry, "seq");
		tell_watchers(history, entry);
	}
	STAILQ_REMOVE(&history->commit.others, batch, batch, link);
	finish_batch(batch, error);
	end_task(history);
}

static void submit_task(struct history *history, db_work *work, db_done *done, void *context)
{
	struct error error;

	history->commit.tasks++;
	if (!db_write(history->db, work, done, context, &error))
		done(context, &error);
}

/* The database puts all the writes of one turn of the loop into one transaction. */
static void start_commit(struct history *history)
{
	struct batches others = STAILQ_HEAD_INITIALIZER(others);

	history->commit_due_ms = NEVER;
	event_del(history->commit_timer);
	if (STAILQ_EMPTY(&history->published) && STAILQ_EMPTY(&history->waiting))
		return;
	history->commit.tasks = 1;
	history->commit.began_ms = clock_now_ms();
	history->commit.has_published = STAILQ_EMPTY(&history->published);
	timer_after(history->hung_timer, DB_HUNG_MS);
	STAILQ_CONCAT(&others, &history->waiting);
	history->waiting_count = 0;
	if (!STAILQ_EMPTY(&history->published)) {
		STAILQ_CONCAT(&history->commit.published, &history->published);
		history->commit.published_seq = history->last_seq;
		submit_task(history, write_published, on_published_written, history);
	}
	for (struct batch *batch; (batch = take_first(&others));) {
		STAILQ_INSERT_TAIL(&history->commit.others, batch, link);
		submit_task(history, write_other, on_other_written, batch);
	}
	end_task(history);
}

static void on_commit_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *history)
{
	start_commit(history);
}

/* Whoever only logs something is not kept waiting for a hung disk. The entry is stored later. */
static void release_logger(struct batch *batch)
{
	db_done *done = batch->done;

	if (!done || batch->journal || batch->work)
		return;
	batch->done = NULL;
	done(batch->context, &disk_hung);
}

static void on_hung(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct history *history = context;
	struct batch *batch;

	log_error("%s", disk_hung.text);
	history->hung = true;
	STAILQ_FOREACH(batch, &history->commit.others, link)
		release_logger(batch);
	STAILQ_FOREACH(batch, &history->waiting, link)
		release_logger(batch);
}

static void add_other(struct history *history, struct batch *batch)
{
	if (history->waiting_count >= MAX_WAITING) {
		finish_batch(batch, &(struct error){ "fleet.db: the disk is too slow" });
		return;
	}
	if (history->hung && batch->work) {
		finish_batch(batch, &disk_hung);
		return;
	}
	STAILQ_INSERT_TAIL(&history->waiting, batch, link);
	history->waiting_count++;
	if (history->hung)
		release_logger(batch);
	if (history->draining && !history->commit.tasks)
		start_commit(history);
	else
		commit_by(history, 0);
}

void history_append(struct history *history, const struct journal_run *run, db_done *done,
		    void *context)
{
	struct batch *batch = NEW(struct batch);

	*batch = (struct batch){ .history = history,
				 .entries = run->entries,
				 .journal = xstrdup(run->journal),
				 .arbiter = xstrdup(run->arbiter),
				 .stored = run->stored,
				 .last = run->last,
				 .done = done,
				 .context = context };
	if (!run->replayable)
		add_other(history, batch);
	else if (STAILQ_EMPTY(&history->commit.others) && STAILQ_EMPTY(&history->held))
		publish(history, batch);
	else
		STAILQ_INSERT_TAIL(&history->held, batch, link);
}

static json_t *bounded_text(const char *text, size_t size)
{
	char cut[MESSAGE_SIZE];

	if (!text)
		return json_null();
	text_format(cut, size, "%s", text);
	return json_foreign_text(cut);
}

/* A copy, since the writing thread reads it. */
static json_t *bounded_args(const json_t *args)
{
	json_t *shown = json_is_object(args) ? args_as_shown((json_t *)args) : json_object();
	json_t *copy = json_deep_copy(shown);

	json_decref(shown);
	return copy;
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
	struct batch *batch = NEW(struct batch);

	*batch = (struct batch){ .history = history,
				 .entries = json_pack("[o]", history_entry(activity)),
				 .work = work,
				 .done = done,
				 .context = context };
	add_other(history, batch);
}

int64_t history_last_seq(const struct history *history)
{
	return history->last_seq;
}

int64_t history_stored_seq(const struct history *history)
{
	return history->stored_seq;
}

bool history_cannot_write(const struct history *history)
{
	return history->failing || history->hung;
}

static bool visit_batches(const struct batches *batches, int64_t after, history_visitor *visitor,
			  void *context)
{
	const struct batch *batch;

	STAILQ_FOREACH(batch, batches, link) {
		for (size_t i = 0; i < json_array_size(batch->entries); i++) {
			const json_t *entry = json_array_get(batch->entries, i);

			if (json_get_integer(entry, "seq") > after && !visitor(context, entry))
				return false;
		}
	}
	return true;
}

bool history_visit_unstored(const struct history *history, int64_t after, history_visitor *visitor,
			    void *context)
{
	return visit_batches(&history->commit.published, after, visitor, context) &&
	       visit_batches(&history->published, after, visitor, context);
}

json_t *history_unstored_job(const struct history *history, const char *id)
{
	return history_job_ended_by(table_get(&history->ended_jobs, id));
}

static void delete_notice(struct db_session *session, void *job_id)
{
	db_run(session, "DELETE FROM notice WHERE job_id = ?", DB_VALUES(DB_TEXT(job_id)));
}

/* A row that stays only makes the next start repeat the notice. */
static void on_notice_deleted(void *job_id, const struct error *error UNUSED)
{
	free(job_id);
}

void history_forget_notice(struct history *history, const char *job_id)
{
	json_t *entry = table_get(&history->ended_jobs, job_id);
	struct error error;

	if (entry && json_get_integer(entry, "seq") > history->commit.published_seq) {
		json_object_del(entry, "notify");
		return;
	}

	char *copy = xstrdup(job_id);

	if (!db_write_soon(history->db, delete_notice, on_notice_deleted, copy, &error))
		free(copy);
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

static void load_last_seq(struct db_session *session, void *context)
{
	struct history *history = context;

	history->last_seq = history->stored_seq = insert_last_seq(session);
}

struct history *history_open(struct event_base *base, struct db *db, struct error *error)
{
	struct history *history = NEW(struct history);

	if (!db_run_now(db, load_last_seq, history, error)) {
		free(history);
		return NULL;
	}
	history->db = db;
	history->commit_due_ms = NEVER;
	history->commit_timer = must(evtimer_new(base, on_commit_timer, history));
	history->hung_timer = must(evtimer_new(base, on_hung, history));
	STAILQ_INIT(&history->held);
	STAILQ_INIT(&history->published);
	STAILQ_INIT(&history->waiting);
	STAILQ_INIT(&history->commit.published);
	STAILQ_INIT(&history->commit.others);
	return history;
}

void history_drain(struct history *history)
{
	history->draining = true;
	if (!history->commit.tasks)
		start_commit(history);
	db_drain(history->db);
	history->draining = false;
}

void history_free(struct history *history)
{
	finish_published(history, &history->published, &(struct error){ "fleetd is stopping" });
	table_clear(&history->ended_jobs, NULL);
	event_free(history->commit_timer);
	event_free(history->hung_timer);
	free(history->watches);
	free(history);
}
