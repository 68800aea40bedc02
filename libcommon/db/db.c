#include "libcommon/db/internal.h"

#include "libcommon/base/clock.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

enum { UNHURRIED_MS = 200 };

struct task {
	STAILQ_ENTRY(task) link;
	struct worker *worker;
	db_work *work;
	db_done *done;
	void *context;
	bool failed;
	struct error error;
};
STAILQ_HEAD(tasks, task);

struct worker {
	struct db *db;
	struct db_session session;
	pthread_t thread;
	pthread_cond_t wake;
	struct tasks waiting;
	size_t outstanding; /* the loop's own count */
};

struct db {
	struct worker writer, reader;
	pthread_mutex_t lock; /* over the three queues and `closing` */
	struct tasks finished;
	bool closing;
	int finished_fd;
	struct event *finished_event;
	struct tasks unhurried; /* the loop's own */
	struct event *unhurried_timer;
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
static void run_among_others(struct db_session *session, struct task *task)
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
			run_among_others(session, task);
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

static void *run_worker(void *context)
{
	struct worker *worker = context;
	struct db *db = worker->db;
	bool writes = worker == &db->writer;

	pthread_mutex_lock(&db->lock);
	while (!db->closing) {
		struct tasks batch = STAILQ_HEAD_INITIALIZER(batch);
		struct task *first = STAILQ_FIRST(&worker->waiting);

		if (!first) {
			pthread_cond_wait(&worker->wake, &db->lock);
			continue;
		}
		if (writes) {
			STAILQ_CONCAT(&batch, &worker->waiting);
		} else {
			STAILQ_REMOVE_HEAD(&worker->waiting, link);
			STAILQ_INSERT_TAIL(&batch, first, link);
		}
		pthread_mutex_unlock(&db->lock);
		run_transaction(&worker->session, writes ? "BEGIN IMMEDIATE" : "BEGIN", &batch);
		pthread_mutex_lock(&db->lock);
		STAILQ_CONCAT(&db->finished, &batch);
		pthread_mutex_unlock(&db->lock);
		eventfd_write(db->finished_fd, 1);
		pthread_mutex_lock(&db->lock);
	}
	pthread_mutex_unlock(&db->lock);
	return NULL;
}

static void deliver(UNUSED int fd, UNUSED short what, void *context)
{
	struct db *db = context;
	struct tasks finished = STAILQ_HEAD_INITIALIZER(finished);
	eventfd_t count;

	eventfd_read(db->finished_fd, &count);
	pthread_mutex_lock(&db->lock);
	STAILQ_CONCAT(&finished, &db->finished);
	pthread_mutex_unlock(&db->lock);
	for (struct task *task = STAILQ_FIRST(&finished), *next; task; task = next) {
		next = STAILQ_NEXT(task, link);
		task->worker->outstanding--;
		if (task->done)
			task->done(task->context, task->failed ? &task->error : NULL);
		free(task);
	}
}

static struct task task_of(struct worker *worker, db_work *work, db_done *done, void *context)
{
	return (struct task){ .worker = worker, .work = work, .done = done, .context = context };
}

static bool add_task(struct tasks *tasks, struct task task, struct error *error)
{
	if (task.worker->outstanding >= DB_QUEUE_LIMIT)
		return FAIL(error, "%s: the disk is too slow: %d requests are waiting for it",
			    task.worker->session.name, DB_QUEUE_LIMIT);

	struct task *copy = xmemdup(&task, sizeof(task));

	task.worker->outstanding++;
	STAILQ_INSERT_TAIL(tasks, copy, link);
	return true;
}

static void hand_over(struct worker *worker, struct tasks *tasks)
{
	pthread_mutex_lock(&worker->db->lock);
	STAILQ_CONCAT(&worker->waiting, tasks);
	pthread_mutex_unlock(&worker->db->lock);
	pthread_cond_signal(&worker->wake);
}

static void on_unhurried(UNUSED int fd, UNUSED short what, void *context)
{
	struct db *db = context;

	hand_over(&db->writer, &db->unhurried);
}

bool db_write_soon(struct db *db, db_work *work, db_done *done, void *context, struct error *error)
{
	if (!evtimer_pending(db->unhurried_timer, NULL))
		timer_after(db->unhurried_timer, UNHURRIED_MS);
	return add_task(&db->unhurried, task_of(&db->writer, work, done, context), error);
}

bool db_write(struct db *db, db_work *work, db_done *done, void *context, struct error *error)
{
	bool added = add_task(&db->unhurried, task_of(&db->writer, work, done, context), error);

	hand_over(&db->writer, &db->unhurried);
	return added;
}

bool db_read(struct db *db, db_work *work, db_done *done, void *context, struct error *error)
{
	struct tasks one = STAILQ_HEAD_INITIALIZER(one);
	bool added = add_task(&one, task_of(&db->reader, work, done, context), error);

	hand_over(&db->reader, &one);
	return added;
}

bool db_run_now(struct db *db, db_work *work, void *context, struct error *error)
{
	struct task task = { .work = work, .context = context };
	struct tasks batch = STAILQ_HEAD_INITIALIZER(batch);

	if (db->writer.outstanding)
		return FAIL(error, "%s: writes are still queued", db->writer.session.name);
	STAILQ_INSERT_TAIL(&batch, &task, link);
	run_transaction(&db->writer.session, "BEGIN IMMEDIATE", &batch);
	if (task.failed)
		*error = task.error;
	return !task.failed;
}

static bool open_sessions(struct db *db, const char *path, const struct db_schema *schema,
			  struct error *error)
{
	struct db_session *writer = &db->writer.session, *reader = &db->reader.session;
	/* SQLite would make a new file readable by all. */
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (fd >= 0)
		close(fd);
	else if (errno != EEXIST)
		return FAIL(error, "cannot create %s: %s", path, strerror(errno));
	db_session_open(writer, path, SQLITE_OPEN_READWRITE);
	if (sqlite3_db_readonly(writer->handle, "main") == 1)
		db_fail(writer, "%s is not writable", writer->name);
	/* A writer mostly appends, and would spend an hour filling 2 MB with pages it is done with.
	 */
	db_script(writer, "PRAGMA cache_size = -512");
	db_schema_apply(writer, schema);
	if (writer->failed)
		return FAIL(error, "%s", writer->error.text);
	db_session_open(reader, path, SQLITE_OPEN_READONLY);
	/* The first read opens the write-ahead log; later there may be no descriptor to spare. */
	db_integer(reader, "PRAGMA user_version", NULL);
	return !reader->failed || FAIL(error, "%s", reader->error.text);
}

static void start_worker(struct db *db, struct worker *worker)
{
	worker->db = db;
	STAILQ_INIT(&worker->waiting);
	pthread_cond_init(&worker->wake, NULL);
	must(pthread_create(&worker->thread, NULL, run_worker, worker) == 0 ? worker : NULL);
}

static void free_db(struct db *db)
{
	/* The last to close folds the write-ahead log into the file, which a reader cannot. */
	db_session_close(&db->reader.session);
	db_session_close(&db->writer.session);
	if (db->finished_fd >= 0)
		close(db->finished_fd);
	free(db);
}

/* Frees `db` if it cannot. */
static struct db *start(struct db *db, struct event_base *base, const char *path,
			struct error *error)
{
	db->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (db->finished_fd < 0) {
		error_set(error, "cannot open %s: %s", path, strerror(errno));
		free_db(db);
		return NULL;
	}
	pthread_mutex_init(&db->lock, NULL);
	STAILQ_INIT(&db->finished);
	db->finished_event =
		must(event_new(base, db->finished_fd, EV_READ | EV_PERSIST, deliver, db));
	event_add(db->finished_event, NULL);
	STAILQ_INIT(&db->unhurried);
	db->unhurried_timer = must(evtimer_new(base, on_unhurried, db));
	start_worker(db, &db->writer);
	start_worker(db, &db->reader);
	return db;
}

struct db *db_open(struct event_base *base, const char *path, const struct db_schema *schema,
		   struct error *error)
{
	struct db *db = NEW(struct db);

	db->finished_fd = -1;
	if (open_sessions(db, path, schema, error))
		return start(db, base, path, error);
	free_db(db);
	return NULL;
}

struct db *db_open_foreign(struct event_base *base, const char *path, db_work *inspect,
			   void *context, struct error *error)
{
	struct db *db = NEW(struct db);
	struct db_session *reader = &db->reader.session;

	db->finished_fd = -1;
	db_session_open(reader, path, SQLITE_OPEN_READONLY);
	inspect(reader, context);
	db_session_reset(reader);
	if (!reader->failed)
		return start(db, base, path, error);
	*error = reader->error;
	free_db(db);
	return NULL;
}

static void join_worker(struct worker *worker)
{
	pthread_cond_signal(&worker->wake);
	pthread_join(worker->thread, NULL);
	pthread_cond_destroy(&worker->wake);
}

void db_drain(struct db *db)
{
	while (db->writer.outstanding || db->reader.outstanding) {
		hand_over(&db->writer, &db->unhurried);
		poll(&(struct pollfd){ .fd = db->finished_fd, .events = POLLIN }, 1, -1);
		deliver(db->finished_fd, EV_READ, db);
	}
}

void db_close(struct db *db)
{
	if (!db)
		return;
	db_drain(db);
	pthread_mutex_lock(&db->lock);
	db->closing = true;
	pthread_mutex_unlock(&db->lock);
	join_worker(&db->writer);
	join_worker(&db->reader);
	pthread_mutex_destroy(&db->lock);
	event_free(db->finished_event);
	event_free(db->unhurried_timer);
	free_db(db);
}
