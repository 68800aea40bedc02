#include "libcommon/daemon/worker.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

struct task {
	STAILQ_ENTRY(task) link;
	worker_function *run, *done;
	void *context;
};
STAILQ_HEAD(tasks, task);

struct worker {
	pthread_t thread;
	int finished_fd;
	struct event *finished_event;

	pthread_mutex_t lock; /* guards the members below */
	pthread_cond_t has_work, is_idle;
	struct tasks waiting; /* a task stays at the head while it runs */
	struct tasks finished;
	bool closing;
};

static void *run_tasks(void *context)
{
	struct worker *worker = context;

	pthread_mutex_lock(&worker->lock);
	while (!worker->closing) {
		struct task *task = STAILQ_FIRST(&worker->waiting);

		if (!task) {
			pthread_cond_signal(&worker->is_idle);
			pthread_cond_wait(&worker->has_work, &worker->lock);
			continue;
		}
		pthread_mutex_unlock(&worker->lock);
		task->run(task->context);
		pthread_mutex_lock(&worker->lock);
		STAILQ_REMOVE_HEAD(&worker->waiting, link);
		if (!task->done) {
			free(task);
			continue;
		}
		STAILQ_INSERT_TAIL(&worker->finished, task, link);
		/* Unlocked, or the woken loop would at once wait for the lock. */
		pthread_mutex_unlock(&worker->lock);
		eventfd_write(worker->finished_fd, 1);
		pthread_mutex_lock(&worker->lock);
	}
	pthread_mutex_unlock(&worker->lock);
	return NULL;
}

/* Returns whether there were any. A callback may free the worker. */
static bool call_back_finished(struct worker *worker)
{
	pthread_mutex_lock(&worker->lock);

	struct task *task = STAILQ_FIRST(&worker->finished);
	bool any = task;

	STAILQ_INIT(&worker->finished);
	pthread_mutex_unlock(&worker->lock);
	for (struct task *next; task; task = next) {
		next = STAILQ_NEXT(task, link);
		task->done(task->context);
		free(task);
	}
	return any;
}

static void on_finished(evutil_socket_t fd, short what UNUSED, void *context)
{
	eventfd_t count;

	eventfd_read(fd, &count);
	call_back_finished(context);
}

struct worker *worker_new(struct event_base *base, struct error *error)
{
	struct worker *worker = NEW(struct worker);

	STAILQ_INIT(&worker->waiting);
	STAILQ_INIT(&worker->finished);
	pthread_mutex_init(&worker->lock, NULL);
	pthread_cond_init(&worker->has_work, NULL);
	pthread_cond_init(&worker->is_idle, NULL);
	worker->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);

	int failure = worker->finished_fd < 0
			      ? errno
			      : pthread_create(&worker->thread, NULL, run_tasks, worker);

	if (failure) {
		error_set(error, "cannot start a thread: %s", strerror(failure));
		if (worker->finished_fd >= 0)
			close(worker->finished_fd);
		free(worker);
		return NULL;
	}
	if (!base)
		return worker;
	worker->finished_event = must(
		event_new(base, worker->finished_fd, EV_READ | EV_PERSIST, on_finished, worker));
	event_add(worker->finished_event, NULL);
	return worker;
}

void worker_submit(struct worker *worker, worker_function *run, worker_function *done,
		   void *context)
{
	struct task *task = NEW(struct task);

	*task = (struct task){ .run = run, .done = done, .context = context };
	pthread_mutex_lock(&worker->lock);
	STAILQ_INSERT_TAIL(&worker->waiting, task, link);
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->has_work);
}

void worker_drain(struct worker *worker)
{
	do {
		pthread_mutex_lock(&worker->lock);
		while (!STAILQ_EMPTY(&worker->waiting))
			pthread_cond_wait(&worker->is_idle, &worker->lock);
		pthread_mutex_unlock(&worker->lock);
	} while (call_back_finished(worker));
}

void worker_free(struct worker *worker)
{
	if (!worker)
		return;
	worker_drain(worker);
	pthread_mutex_lock(&worker->lock);
	worker->closing = true;
	pthread_mutex_unlock(&worker->lock);
	pthread_cond_signal(&worker->has_work);
	pthread_join(worker->thread, NULL);
	if (worker->finished_event)
		event_free(worker->finished_event);
	close(worker->finished_fd);
	pthread_cond_destroy(&worker->has_work);
	pthread_cond_destroy(&worker->is_idle);
	pthread_mutex_destroy(&worker->lock);
	free(worker);
}
