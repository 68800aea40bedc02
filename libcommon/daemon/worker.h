/* A thread for work that may block, such as disk writes, so that the event loop never waits for it.
 * Tasks run one at a time, in the order given, and are then called back on the loop in that order.
 * Any number of users may share one worker. It has no limit of its own: each user bounds the tasks
 * that it has outstanding. */
#pragma once

#include "libcommon/base/base.h"

struct event_base;
struct worker;

typedef void worker_function(void *context);

/* NULL if the process is out of threads or descriptors. `base` may be NULL if no task has a
 * callback. */
struct worker *worker_new(struct event_base *base, struct error *error);

/* `run` is called on the worker's thread, and then `done` on the loop, never inside this call.
 * `done` may be NULL, which spares the loop a wake-up. Any thread may submit. */
void worker_submit(struct worker *worker, worker_function *run, worker_function *done,
		   void *context);

/* Blocks the loop until every user's tasks have run and been called back, including those that the
 * callbacks submit. Not from a callback. */
void worker_drain(struct worker *worker);

/* Drains first. The callback of a worker's only task may call this. Accepts NULL. */
void worker_free(struct worker *worker);
