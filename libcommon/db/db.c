#include "libcommon/db/internal.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/worker.h"

#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { LAZY_WRITE_DELAY_MS = 200, REOPEN_EVERY_MS = 1000 };

struct task {
	STAILQ_ENTRY(task) link;
	struct connection *connection;
	db_work *work;
	db_done *done;
	void *context;
	bool failed;
	struct error error;
};
STAILQ_HEAD(tasks, task);

struct connection {
	struct db_session session;
	pthread_mutex_t lock; /* the reader's is held during a read, and while it is reopened */
	struct worker *worker;
	size_t outstanding;
};

struct db {
	char *path;
	struct connection writer, reader;
	struct tasks waiting; /* writes for the next transaction */
	struct tasks writing; /* the transaction that the writer's thread has */
	bool commit_due;      /* the waiting writes go as soon as the thread is free */
	bool reserve_log;
	struct event *commit_event;
	struct event *reopen_timer; /* runs while the file is open exclusively */
};

/* Moves the session's failure, if it has one, to the task. */
static bool take_failure(struct db_session *session, struct task *task)
{
	if (!session->failed)
		return false;
	task->failed = true;
	task->error = session->error;
	session->failed = false;
	return true;
}

static bool in_transaction(const struct db_session *session)
{
	return !sqlite3_get_autocommit(session->handle);
}

/* A task that fails is undone alone, unless SQLite has given up the whole transaction. */
static void run_in_savepoint(struct db_session *session, struct task *task)
{
	db_run(session, "SAVEPOINT task", NULL);
	task->work(session, task->context);
	db_session_reset(session);
	if (take_failure(session, task)) {
		if (in_transaction(session))
			db_run(session, "ROLLBACK TO task", NULL);
		else
			db_fail(session, "%s", task->error.text);
	}
	db_run(session, "RELEASE task", NULL);
}

static void run_transaction(struct db_session *session, const char *begin, struct tasks *batch)
{
	struct task *task = STAILQ_FIRST(batch);

	db_run(session, begin, NULL);
	if (STAILQ_NEXT(task, link)) {
		for (; task && !session->failed; task = STAILQ_NEXT(task, link))
			run_in_savepoint(session, task);
	} else if (!session->failed) {
		task->work(session, task->context);
		db_session_reset(session);
	}
	db_run(session, "COMMIT", NULL);
	if (!session->failed)
		return;
	STAILQ_FOREACH(task, batch, link) {
		task->failed = true;
		task->error = session->error;
	}
	session->failed = false;
	if (in_transaction(session))
		db_run(session, "ROLLBACK", NULL);
	session->failed = false;
}

static void finish_task(void *context)
{
	struct task *task = context;

	task->connection->outstanding--;
	if (task->done)
		task->done(task->context, task->failed ? &task->error : NULL);
	free(task);
}

static struct task *new_task(struct connection *connection, db_work *work, db_done *done,
			     void *context, struct error *error)
{
	if (connection->outstanding >= DB_QUEUE_LIMIT) {
		error_set(error, "%s: the disk is too slow: %d requests are waiting for it",
			  connection->session.name, DB_QUEUE_LIMIT);
		return NULL;
	}

	struct task *task = NEW(struct task);

	*task = (struct task){
		.connection = connection, .work = work, .done = done, .context = context
	};
	connection->outstanding++;
	return task;
}

/* Other processes, such as a backup, get in again as soon as the disk has room. */
static void reopen(struct db *db)
{
	pthread_mutex_lock(&db->reader.lock);
	db_session_close(&db->reader.session);
	db_session_reopen_writer(&db->writer.session, db->path);
	db_session_defer_checkpoints(&db->writer.session);
	db_session_open_reader(&db->reader.session, db->path, &db->writer.session);
	pthread_mutex_unlock(&db->reader.lock);
}

static void run_writes(void *context)
{
	struct db *db = context;

	if (db->writer.session.exclusive)
		reopen(db);
	run_transaction(&db->writer.session, "BEGIN IMMEDIATE", &db->writing);
}

static void run_checkpoint(void *db)
{
	db_session_checkpoint(&((struct db *)db)->writer.session);
}

static void run_extend_log(void *db)
{
	db_session_extend_log(&((struct db *)db)->writer.session);
}

/* Call while the writer's thread is idle. */
static void start_upkeep(struct db *db)
{
	const struct db_session *session = &db->writer.session;
	bool checkpoint_due = session->checkpoint_due, exclusive = session->exclusive;

	if (exclusive)
		timer_after(db->reopen_timer, REOPEN_EVERY_MS);
	if (checkpoint_due)
		worker_submit(db->writer.worker, run_checkpoint, NULL, db);
	if (db->reserve_log && !exclusive) {
		db->reserve_log = false;
		worker_submit(db->writer.worker, run_extend_log, NULL, db);
	}
}

void db_reserve_log(struct db *db)
{
	db->reserve_log = true;
}

static void start_commit(struct db *db);

static void on_committed(void *context)
{
	struct db *db = context;
	struct task *task = STAILQ_FIRST(&db->writing);

	STAILQ_INIT(&db->writing);
	start_upkeep(db);
	for (struct task *next; task; task = next) {
		next = STAILQ_NEXT(task, link);
		finish_task(task);
	}
	if (db->commit_due)
		start_commit(db);
}

static void start_commit(struct db *db)
{
	db->commit_due = !STAILQ_EMPTY(&db->waiting);
	if (!db->commit_due || !STAILQ_EMPTY(&db->writing))
		return;
	db->commit_due = false;
	event_del(db->commit_event);
	STAILQ_CONCAT(&db->writing, &db->waiting);
	worker_submit(db->writer.worker, run_writes, on_committed, db);
}

static void on_commit_event(UNUSED int fd, UNUSED short what, void *context)
{
	start_commit(context);
}

static bool queue_write(struct db *db, db_work *work, db_done *done, void *context,
			struct error *error)
{
	struct task *task = new_task(&db->writer, work, done, context, error);

	if (task)
		STAILQ_INSERT_TAIL(&db->waiting, task, link);
	return task;
}

bool db_write_soon(struct db *db, db_work *work, db_done *done, void *context, struct error *error)
{
	if (!evtimer_pending(db->commit_event, NULL))
		timer_after(db->commit_event, LAZY_WRITE_DELAY_MS);
	return queue_write(db, work, done, context, error);
}

bool db_write(struct db *db, db_work *work, db_done *done, void *context, struct error *error)
{
	/* At the end of the loop's turn, so that all the writes of one turn share a sync. */
	event_active(db->commit_event, EV_TIMEOUT, 0);
	return queue_write(db, work, done, context, error);
}

static void write_nothing(struct db_session *session UNUSED, void *context UNUSED)
{
}

static void on_reopen_timer(UNUSED int fd, UNUSED short what, void *db)
{
	db_write(db, write_nothing, NULL, NULL, &(struct error){ 0 });
}

static void run_read(void *context)
{
	struct task *task = context;
	struct tasks one = STAILQ_HEAD_INITIALIZER(one);

	STAILQ_INSERT_TAIL(&one, task, link);
	pthread_mutex_lock(&task->connection->lock);
	run_transaction(&task->connection->session, "BEGIN", &one);
	pthread_mutex_unlock(&task->connection->lock);
}

bool db_read(struct db *db, db_work *work, db_done *done, void *context, struct error *error)
{
	struct task *task = new_task(&db->reader, work, done, context, error);

	if (task)
		worker_submit(db->reader.worker, run_read, finish_task, task);
	return task;
}

bool db_run_now(struct db *db, db_work *work, void *context, struct error *error)
{
	struct task task = { .work = work, .context = context };
	struct tasks batch = STAILQ_HEAD_INITIALIZER(batch);

	if (db->writer.outstanding)
		return FAIL(error, "%s: writes are still queued", db->writer.session.name);
	worker_drain(db->writer.worker);
	STAILQ_INSERT_TAIL(&batch, &task, link);
	run_transaction(&db->writer.session, "BEGIN IMMEDIATE", &batch);
	if (task.failed)
		*error = task.error;
	return !task.failed;
}

static struct db *new_db(const char *path)
{
	struct db *db = NEW(struct db);

	db->path = xstrdup(path);
	pthread_mutex_init(&db->reader.lock, NULL);
	return db;
}

static void free_db(struct db *db)
{
	worker_free(db->reader.worker);
	worker_free(db->writer.worker);
	/* The last to close folds the write-ahead log into the file, which a reader cannot. */
	db_session_close(&db->reader.session);
	db_session_close(&db->writer.session);
	free(db->path);
	free(db);
}

/* Frees `db` if it cannot. */
static struct db *start(struct db *db, struct event_base *base, struct error *error)
{
	db->writer.worker = worker_new(base, error);
	db->reader.worker = worker_new(base, error);
	if (!db->writer.worker || !db->reader.worker) {
		free_db(db);
		return NULL;
	}
	STAILQ_INIT(&db->waiting);
	STAILQ_INIT(&db->writing);
	db->commit_event = must(evtimer_new(base, on_commit_event, db));
	db->reopen_timer = must(evtimer_new(base, on_reopen_timer, db));
	if (db->writer.session.exclusive)
		timer_after(db->reopen_timer, REOPEN_EVERY_MS);
	return db;
}

struct db *db_open(struct event_base *base, const char *path, const struct db_schema *schema,
		   struct error *error)
{
	struct db *db = new_db(path);
	struct db_session *writer = &db->writer.session, *reader = &db->reader.session;

	db_session_open_writer(writer, path, schema);
	db_session_defer_checkpoints(writer);
	if (!writer->failed)
		db_session_open_reader(reader, path, writer);
	if (!writer->failed && !reader->failed)
		return start(db, base, error);
	*error = writer->failed ? writer->error : reader->error;
	free_db(db);
	return NULL;
}

struct db *db_open_foreign(struct event_base *base, const char *path, db_work *inspect,
			   void *context, struct error *error)
{
	struct db *db = new_db(path);
	struct db_session *reader = &db->reader.session;

	db_session_open(reader, path, SQLITE_OPEN_READONLY);
	inspect(reader, context);
	db_session_reset(reader);
	if (!reader->failed)
		return start(db, base, error);
	*error = reader->error;
	free_db(db);
	return NULL;
}

void db_drain(struct db *db)
{
	while (db->writer.outstanding || db->reader.outstanding) {
		start_commit(db);
		worker_drain(db->writer.worker);
		worker_drain(db->reader.worker);
	}
}

void db_close(struct db *db)
{
	if (!db)
		return;
	db_drain(db);
	event_free(db->commit_event);
	event_free(db->reopen_timer);
	free_db(db);
}
