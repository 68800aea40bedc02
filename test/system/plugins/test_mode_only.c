/* A plugin that is only an onboard mode, installed as muster-mode(7) says. */
#include "plugins/mode/muster_mode.h"
#include "test/support/rover.h"

#include <pthread.h>
#include <signal.h>

#define CTL(status, part, ...) \
	process_expect(process_run(stack.dir, ARGS("fleetctl", __VA_ARGS__)), status, part)

static struct stack stack;

static void start(struct muster_run *run, void *memory UNUSED)
{
	if (strstr(muster_mode_args(run), "word"))
		muster_mode_fail(run, "it was given %s", muster_mode_args(run));
	muster_mode_offer(run, (struct muster_offer){ .north = 50 });
}

static void step(struct muster_run *run, void *memory UNUSED)
{
	muster_mode_say(run, 0.5, "visiting");
}

static void *run_mode(void *context UNUSED)
{
	static const struct muster_mode mode = { "VISIT", "1.0", .start = start, .step = step };
	const char *argv[] = { "visit", "--vehicle", "rover", "--dir", stack.dir, NULL };

	muster_mode_main(&mode, ARRAY_LEN(argv) - 1, (char **)argv);
	return NULL;
}

static bool shows(const char *path, const char *part)
{
	return strstr(api_call(&stack.admin, "GET", path, NULL).text, part);
}

START_TEST(it_is_installed_without_a_service_and_gets_the_jobs_arguments)
{
	pthread_t mode;

	stack = stack_start(NULL);
	rover_start_sim(stack.dir, "rovesim", NULL);
	rover_start_link(stack.dir, "rovesim", NULL);
	rover_await(&stack);

	const char *manifest = test_file(stack.dir, "visit.json",
					 "{\"id\": \"visit\", \"onboard_mode\": \"VISIT\"}");

	ck_assert(!strstr(CTL(0, "installed visit", "plugins", "install", manifest), "service"));
	CTL(1, "VISIT", "start", "rover", "visit");
	pthread_create(&mode, NULL, run_mode, NULL);
	WAIT_UNTIL(shows("/drones/rover", "\"VISIT\""), 20);
	CTL(1, "it was given {\"word\":[\"a\",1]}", "start", "rover", "visit", "word=[\"a\",1]");
	WAIT_UNTIL(shows("/drones/rover", "\"controller\":null"), 20);
	CTL(0, "visit on rover", "start", "rover", "visit");
	WAIT_UNTIL(shows("/drones/rover/job", "visiting"), 20);
	CTL(1, "job", "plugins", "remove", "visit");
	CTL(0, "stopped", "job", "rover", "--stop");
	CTL(0, "Removed visit", "plugins", "remove", "visit");
	pthread_kill(mode, SIGINT);
	pthread_join(mode, NULL);
	process_stop_all();
}
END_TEST

TEST_MAIN(90, ONCE(it_is_installed_without_a_service_and_gets_the_jobs_arguments))
