/* fleetctl against the real stack and the patrol plugin, with a scripted vehicle. */
#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <signal.h>
#include <stdlib.h>

#define CTL(...) process_run(stack.dir, ARGS("fleetctl", __VA_ARGS__))
#define CTL_EXPECT(status, part, ...) process_expect(CTL(__VA_ARGS__), status, part)

static struct stack stack;
static struct scripted_link *wing;

static json_t *json_of(struct outcome run)
{
	struct error error;
	json_t *json = json_parse(run.output, strlen(run.output), &error);

	ck_assert_msg(json && run.status == 0, "status %d: %s", run.status, run.output);
	return json;
}

static size_t length_of(struct outcome run)
{
	json_t *list = json_of(run);
	size_t length = json_array_size(list);

	ck_assert(json_is_array(list));
	json_decref(list);
	return length;
}

static void start(void)
{
	stack = stack_start(NULL);
	wing = scripted_link_start(stack.dir, "wing1");
	process_start(stack.dir, ARGS("muster-patrol"));
	WAIT_UNTIL(strstr(api_call(&stack.admin, "GET", "/drones/wing1", NULL).text,
			  "\"patrol\":true"),
		   20);
}

static void stop(void)
{
	scripted_link_stop(wing);
	process_stop_all();
}

/* Returns once it shows the vehicle's progress. */
static struct process *follow_a_patrol(void)
{
	struct process *patrol =
		process_spawn(stack.dir, ARGS("fleetctl", "patrol", "wing1", "50,0 50, 50",
					      "-20.5,50", "--alt", "40", "--loops", "2"));

	WAIT_UNTIL(scripted_link_count(wing, COMMAND_PATROL) == 1, 20);
	SCRIPT(wing, vehicle->status.task.item = 2;
	       TEXT_SET(vehicle->status.task.text, "to point \033[2J3"));
	WAIT_UNTIL(process_printed(patrol, "28%  to point ?[2J3"), 20);
	return patrol;
}

START_TEST(vehicles_are_shown_with_their_age)
{
	start();
	CTL_EXPECT(0, "NAME   KIND        STATE     MODE", "drones");
	CTL_EXPECT(0, "\nwing1  multirotor  disarmed  ", "drones");
	CTL_EXPECT(0, "(47.0000000, 8.0000000)", "status", "wing1");
	CTL_EXPECT(0, "{\"name\":\"wing1\"", "--json", "--dir", stack.dir, "status", "wing1");
	CTL_EXPECT(1, "wing2", "status", "wing2");
	ck_assert_uint_eq(length_of(CTL("drones", "--json")), 1);
	SCRIPT(wing, vehicle->silent = true; vehicle->status.at_ms -= 6000);
	WAIT_UNTIL(strstr(CTL("drones").output, "offline"), 20);
	CTL_EXPECT(0, "stale", "drones");
	CTL_EXPECT(0, "it is offline", "status", "wing1");
	stop();
}
END_TEST

static const struct {
	enum task_outcome outcome;
	int status;
	const char *result;
} endings[] = {
	{ OUTCOME_DONE, 0, "completed" },
	{ OUTCOME_PILOT, 4, "stopped" },
	{ OUTCOME_FAILSAFE, 5, "failsafe" },
	{ OUTCOME_FAILED, 6, "failed" },
};

START_TEST(the_exit_status_tells_how_a_patrol_ended)
{
	const char *result = endings[_i].result;

	start();

	struct process *patrol = follow_a_patrol();
	struct command command = scripted_link_last(wing, COMMAND_PATROL);

	ck_assert_uint_eq(command.route.count, 3);
	ck_assert_double_eq_tol(geo_offset_from(SCRIPTED_HOME, command.route.items[2].point).north,
				-20.5, 0.1);
	ck_assert_double_eq(command.height, 40);
	scripted_link_end_task(wing, endings[_i].outcome, "as scripted");
	ck_assert_int_eq(process_wait(patrol), endings[_i].status);
	ASSERT_CONTAINS(process_output(patrol), test_text("\n%s after ", result));
	CTL_EXPECT(0, result, "jobs");
	CTL_EXPECT(0, "job_end", "log", "--job", command.job);
	CTL_EXPECT(endings[_i].status, test_text("\"result\":\"%s\"", result), "job", command.job,
		   "--wait", "--json");
	ck_assert_uint_eq(length_of(CTL("jobs", "--result", "failed", "--json")),
			  endings[_i].outcome == OUTCOME_FAILED);
	ck_assert_uint_eq(length_of(CTL("log", "-n", "1", "--json")), 1);
	stop();
}
END_TEST

START_TEST(an_interrupt_leaves_the_job_running)
{
	start();

	struct process *patrol = follow_a_patrol();

	kill(patrol->pid, SIGINT);
	ck_assert_int_eq(process_wait(patrol), 128 + SIGINT);
	ASSERT_CONTAINS(process_output(patrol), "the job goes on");
	CTL_EXPECT(0, "running", "job", "wing1");
	CTL_EXPECT(0, "running", "jobs", "--active");
	CTL_EXPECT(0, "No jobs", "jobs", "--active", "--drone", "quad1");
	CTL_EXPECT(1, "busy", "patrol", "wing1", "10,0 10,10");
	CTL_EXPECT(0, "The job is over, but wing1 shows airborne", "job", "wing1", "--stop");
	CTL_EXPECT(0, "No active job", "job", "wing1");
	CTL_EXPECT(1, "wing1 has no active job", "job", "wing1", "--wait");
	stop();
}
END_TEST

START_TEST(following_outlasts_a_restart_of_the_api)
{
	start();

	struct process *patrol = follow_a_patrol();

	process_kill(stack.fleetd);
	WAIT_UNTIL(process_printed(patrol, "trying again"), 20);
	scripted_link_end_task(wing, OUTCOME_DONE, "landed");
	stack_start_fleetd(&stack, NULL);
	ck_assert_int_eq(process_wait(patrol), 0);
	stop();
}
END_TEST

/* Only jobd has them, so a poll that asked for them would hang while it is frozen. */
START_TEST(following_fetches_large_arguments_only_at_the_end)
{
	enum { POINTS = 2500 };
	json_t *points = json_array();

	for (int i = 0; i < POINTS; i++)
		json_array_append_new(points, json_pack("[ii]", i / 50 * 10, i % 50 * 10));

	char *text = json_to_text(points);

	start();
	API_EXPECT(&stack.admin, 200, "POST", "/drones/wing1/job",
		   test_text("{\"plugin\":\"patrol\",\"args\":{\"points\":%s}}", text));
	WAIT_UNTIL(scripted_link_count(wing, COMMAND_PATROL) == 1, 20);

	struct process *follower =
		process_spawn(stack.dir, ARGS("fleetctl", "job", "wing1", "--wait"));

	API_SAYS(&stack.admin, 200, "GET", "/drones/wing1/job", NULL, "\"args_omitted\":true");
	kill(stack.jobd->pid, SIGSTOP);
	for (int step = 0; step < 3; step++) {
		SCRIPT(wing, TEXT_SET(vehicle->status.task.text, "step %d", step));
		WAIT_UNTIL(process_printed(follower, test_text("step %d", step)), 20);
	}
	kill(stack.jobd->pid, SIGCONT);
	ck_assert(!process_printed(follower, "trying again"));
	scripted_link_end_task(wing, OUTCOME_DONE, "landed");
	ck_assert_int_eq(process_wait(follower), 0);
	free(text);
	json_decref(points);
	stop();
}
END_TEST

START_TEST(refusals_are_passed_on)
{
	start();
	CTL_EXPECT(1, "altitude", "patrol", "wing1", "10,0 10,10", "--alt", "5000");
	CTL_EXPECT(1, "token", "drones", "--token-file", test_file(stack.dir, "bad", "dop_bad"));
	ck_assert_uint_eq(scripted_link_count(wing, COMMAND_PATROL), 0);
	CTL_EXPECT(0, "\"status\":\"running\"", "patrol", "wing1", "10,0 10,10", "--no-wait",
		   "--json");
	stop();
}
END_TEST

START_TEST(the_bus_is_listed_and_watched)
{
	start();
	CTL_EXPECT(0, "\nlink.wing1 ", "bus");
	CTL_EXPECT(0, "\"name\":\"jobd\"", "bus", "modules", "--json");
	CTL_EXPECT(0, " vehicle.wing1.status ", "bus", "watch", "vehicle.*.status", "-n", "1");

	json_t *message = json_of(CTL("bus", "watch", "vehicle.*.telemetry", "-n", "1", "--json"));

	ck_assert_str_eq(json_get_text(message, "topic"), "vehicle.wing1.telemetry");
	ck_assert(json_is_object(json_object_get(message, "payload")));
	json_decref(message);
	stop();
}
END_TEST

static const struct {
	const char *words[7];
	int status;
	const char *expected;
} without_a_stack[] = {
	{ { "fleetctl", "--help" }, 0, "patrol" },
	{ { "fleetctl", "--version" }, 0, "fleetctl 0." },
	{ { "fleetctl", "jobs", "--help" }, 0, "--result" },
	{ { "fleetctl" }, 2, "give a verb" },
	{ { "fleetctl", "drone" }, 2, "unknown verb 'drone'" },
	{ { "fleetctl", "drones", "--jsn" }, 2, "unknown flag --jsn" },
	{ { "fleetctl", "status" }, 2, "expected VEHICLE" },
	{ { "fleetctl", "status", "a1", "a2" }, 2, "unexpected argument 'a2'" },
	{ { "fleetctl", "status", "../jobs" }, 2, "no vehicle's name" },
	{ { "fleetctl", "patrol", "wing1", "" }, 2, "give the route" },
	{ { "fleetctl", "patrol", "wing1", "1,2", "3" }, 2, "point 2, '3'" },
	{ { "fleetctl", "patrol", "wing1", "1,5,2,5" }, 2, "point 1, '1,5,2,5'" },
	{ { "fleetctl", "patrol", "wing1", "nan,2" }, 2, "point 1" },
	{ { "fleetctl", "patrol", "wing1", "1,2", "--alt", "high" }, 2, "--alt 'high'" },
	{ { "fleetctl", "bus", "watch", "a..b" }, 2, "is no topic" },
	{ { "fleetctl", "drones" }, 3, "fleetd" },
	{ { "fleetctl", "bus" }, 3, "no bus in" },
};

START_TEST(mistakes_are_named)
{
	process_expect(process_run(test_folder(), without_a_stack[_i].words),
		       without_a_stack[_i].status, without_a_stack[_i].expected);
}
END_TEST

TEST_MAIN(60, ONCE(vehicles_are_shown_with_their_age),
	  EACH(the_exit_status_tells_how_a_patrol_ended, endings),
	  ONCE(an_interrupt_leaves_the_job_running), ONCE(following_outlasts_a_restart_of_the_api),
	  ONCE(following_fetches_large_arguments_only_at_the_end), ONCE(refusals_are_passed_on),
	  ONCE(the_bus_is_listed_and_watched), EACH(mistakes_are_named, without_a_stack))
