#include "libcommon/daemon/worker.h"
#include "test/support/test.h"

#include <event2/event.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/resource.h>

static struct event_base *base;
static struct worker *worker;
static pthread_t loop_thread;
static struct error error;
static int runs, callbacks;

struct task {
	int ran_as, called_back_as;
	sem_t *wait_for;
};

static void start(void)
{
	base = event_base_new();
	loop_thread = pthread_self();
	worker = worker_new(base, &error);
	ck_assert_ptr_nonnull(worker);
}

static void run(void *context)
{
	struct task *task = context;

	if (task->wait_for)
		sem_wait(task->wait_for);
	task->ran_as = pthread_equal(pthread_self(), loop_thread) ? -1 : ++runs;
}

static void done(void *context)
{
	((struct task *)context)->called_back_as =
		pthread_equal(pthread_self(), loop_thread) ? ++callbacks : -1;
}

START_TEST(tasks_run_off_the_loop_and_come_back_in_order)
{
	static struct task tasks[1000];
	sem_t gate;

	start();
	sem_init(&gate, 0, 0);
	tasks[0].wait_for = &gate;
	for (size_t i = 0; i < ARRAY_LEN(tasks); i++)
		worker_submit(worker, run, done, &tasks[i]);
	test_run_loop_once(base);
	ck_assert_int_eq(callbacks, 0);
	sem_post(&gate);
	LOOP_UNTIL(base, callbacks == ARRAY_LEN(tasks), 20);
	for (int i = 0; i < callbacks; i++) {
		ck_assert_int_eq(tasks[i].ran_as, i + 1);
		ck_assert_int_eq(tasks[i].called_back_as, i + 1);
	}
	worker_free(worker);
}
END_TEST

static void submit_another(void *context)
{
	worker_submit(worker, run, NULL, context);
}

START_TEST(freeing_waits_for_what_callbacks_submit)
{
	struct task task = { 0 };

	start();
	worker_submit(worker, run, submit_another, &task);
	worker_free(worker);
	ck_assert_int_eq(task.ran_as, 2);
}
END_TEST

static void free_worker(void *context)
{
	worker_free(worker);
	done(context);
}

START_TEST(the_only_task_may_free_its_worker)
{
	struct task task = { 0 };

	start();
	worker_submit(worker, run, free_worker, &task);
	LOOP_UNTIL(base, task.called_back_as == 1, 20);
}
END_TEST

START_TEST(a_want_of_descriptors_is_an_error)
{
	struct rlimit limit;

	base = event_base_new();
	getrlimit(RLIMIT_NOFILE, &limit);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, limit.rlim_max });
	worker = worker_new(base, &error);
	setrlimit(RLIMIT_NOFILE, &limit);
	ck_assert_ptr_null(worker);
	ASSERT_CONTAINS(error.text, "Too many open files");
}
END_TEST

TEST_MAIN(30, ONCE(tasks_run_off_the_loop_and_come_back_in_order),
	  ONCE(freeing_waits_for_what_callbacks_submit), ONCE(the_only_task_may_free_its_worker),
	  ONCE(a_want_of_descriptors_is_an_error))
