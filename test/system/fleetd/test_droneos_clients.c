/* DroneOS's command line and SDK, unchanged, with a scripted vehicle. */
#include "test/support/scripted_link.h"
#include "test/system/fleetd/droneos.h"

#define CLI(status, part, ...) DRONEOS_EXPECT(&stack, status, part, __VA_ARGS__)

static struct stack stack;
static struct scripted_link *drone;
static const char *sdk;

static const char *get(const char *path)
{
	return api_call(&stack.admin, "GET", path, NULL).text;
}

static void start_with(const char *const *fleetd_flags)
{
	sdk = droneos_start(&stack, fleetd_flags);
	drone = scripted_link_start(stack.dir, "drone1");
	WAIT_UNTIL(strstr(get("/drones/drone1"), "\"trusted\":true") &&
			   strstr(get("/drones/drone1"), "\"hold\":true"),
		   20);
}

static void start(void)
{
	start_with(NULL);
}

static void stop(void)
{
	scripted_link_stop(drone);
	process_stop_all();
}

/* Runs a program that ends once the vehicle, having had that command, has landed. */
static const char *run_until_landed(const char *const *argv, enum command_kind last)
{
	size_t before = scripted_link_count(drone, last);
	struct process *program = process_spawn(stack.dir, argv);

	WAIT_UNTIL(scripted_link_count(drone, last) > before, 60);
	scripted_link_end_task(drone, OUTCOME_DONE, "landed");
	ck_assert_msg(process_wait(program) == 0, "%s", process_output(program));
	return process_output(program);
}

START_TEST(its_command_line_flies)
{
	start();
	CLI(0, "drone1   landed", "drones");
	CLI(0, "\"online\": true", "status", "drone1", "--json");
	CLI(0, "ARMED", "arm", "drone1");
	CLI(0, "landed", "disarm", "drone1");
	CLI(0, "alt  12.0 m", "takeoff", "drone1", "--alt", "12");
	CLI(0, "N  -20.0 E    5.0", "goto", "drone1", "-20", "5", "--alt", "15", "--heading", "90");
	CLI(0, "drone1", "orbit", "drone1", "10", "10", "--ccw");
	ck_assert(!scripted_link_last(drone, COMMAND_ORBIT).clockwise);
	CLI(0, "control admin", "hold", "drone1");
	ASSERT_CONTAINS(run_until_landed(DRONEOS_CLI("home", "drone1"), COMMAND_RETURN_HOME),
			"landed");
	CLI(0, "landed", "kill", "drone1", "--yes");
	CLI(0, "control -", "control", "drone1", "release");
	CLI(0, "control admin", "control", "drone1", "take", "--force");
	CLI(1, "above the ceiling of 120 m", "takeoff", "drone1", "--alt", "500");
	CLI(1, "error: no such drone", "status", "drone9");
	CLI(0, "takeoff {\"altitude\": 12.0}  ok", "log", "--drone", "drone1", "-n", "50");
	stop();
}

START_TEST(its_command_line_manages_accounts)
{
	start();
	CLI(0, "admin (admin)", "me");
	CLI(0, "dop_", "operators", "add", "ada", "--role", "viewer");
	CLI(0, "ada is now pilot", "operators", "role", "ada", "pilot");
	CLI(0, "dop_", "operators", "token", "ada");
	CLI(0, "ada          pilot   added by admin", "operators");
	CLI(0, "removed ada", "operators", "remove", "ada");
	CLI(0, "operator_remove", "log");
	stop();
}

START_TEST(its_examples_run)
{
	start();
	process_start(stack.dir, ARGS("muster-patrol"));
	run_until_landed(ARGS(DRONEOS_PYTHON, test_text("%s/examples/square.py", sdk)),
			 COMMAND_LAND);
	ck_assert_uint_eq(scripted_link_count(drone, COMMAND_GOTO), 4);
	ASSERT_CONTAINS(get("/drones/drone1"), "\"controller\":null");
	run_until_landed(ARGS(DRONEOS_PYTHON, test_text("%s/examples/patrol.py", sdk)),
			 COMMAND_PATROL);
	CLI(0, "patrol    completed", "jobs");
	ASSERT_CONTAINS(
		run_until_landed(DRONEOS_CLI("patrol", "drone1", "40,0 40,30"), COMMAND_PATROL),
		"patrol completed");
	stop();
}

START_TEST(its_plugin_is_installed_started_and_stopped)
{
	start_with(ARGS("--plugins", test_folder()));
	droneos_start_inspect(&stack, sdk, NULL);
	CLI(0, "inspect    Inspect      0.1.0   installed", "plugins");
	CLI(1, "error: east is required", "start", "drone1", "inspect", "north=20");
	CLI(0, "started: circle N20 E30", "start", "drone1", "inspect", "north=20", "east=30");
	WAIT_UNTIL(scripted_link_count(drone, COMMAND_ORBIT), 30);
	CLI(0, "inspect job since", "job", "drone1");
	CLI(1, "has a job", "plugins", "remove", "inspect");
	CLI(0, "drone1", "land", "drone1", "--no-wait");
	WAIT_UNTIL(strstr(get("/plugins/inspect/reports?drone=drone1"), "\"status\":\"stopped\""),
		   30);
	CLI(0, "inspect   stopped", "jobs", "--drone", "drone1");
	CLI(0, "removed inspect", "plugins", "remove", "inspect");
	stop();
}

START_TEST(its_route_and_dispatch_verbs_reach_the_bundled_plugins)
{
	start();
	process_start(stack.dir, ARGS("muster-patrol"));
	process_start(stack.dir, ARGS("muster-dispatch"));
	WAIT_UNTIL(strstr(get("/plugins/patrol/args"), "route") &&
			   strstr(get("/plugins/dispatch/args"), "incident_id"),
		   20);
	CLI(0, "2 points  40,0 40,30  (by admin", "route", "drone1", "40,0 40,30");
	CLI(0, "0 points", "route", "drone1", "clear");
	API_EXPECT(&stack.admin, 200, "POST", "/plugins/dispatch/api/dispatch/pause", NULL);
	API_EXPECT(&stack.admin, 200, "POST", "/plugins/dispatch/api/incidents",
		   "{\"lat\":47.001,\"lon\":8}");
	CLI(0, "started", "dispatch", "drone1", "001");
	WAIT_UNTIL(strstr(get("/plugins/dispatch/api/incidents/001"), "\"dispatched\""), 20);
	stop();
}

TEST_MAIN(180, ONCE(its_route_and_dispatch_verbs_reach_the_bundled_plugins),
	  ONCE(its_command_line_flies), ONCE(its_command_line_manages_accounts),
	  ONCE(its_examples_run), ONCE(its_plugin_is_installed_started_and_stopped))
