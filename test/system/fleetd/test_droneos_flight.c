/* DroneOS's SDK and example plugin, unchanged, fly a simulated iNAV copter through mspd. */
#include "test/system/fleetd/droneos.h"

static struct stack stack;

static bool shows(const char *path, const char *part)
{
	return strstr(api_call(&stack.admin, "GET", path, NULL).text, part);
}

static const char *start(const char *name)
{
	const char *sdk = droneos_start(&stack, NULL);
	const struct process *sim =
		process_start(stack.dir, ARGS("mspsim", "--airframe", "copter", "--udp",
					      "127.0.0.1:0", "--time-scale", "8", "--pilot", "auto",
					      "--set", "nav_wp_mission_restart=START"));

	process_start(stack.dir, ARGS("mspd", "--name", name, "--udp", sim->address, "--bind",
				      "127.0.0.1:0", "--authority", "modes"));
	WAIT_UNTIL(shows(test_text("/drones/%s", name), "\"takeoff\":true"), 60);
	return sdk;
}

START_TEST(its_square_is_flown)
{
	const char *sdk = start("drone1");

	process_expect(process_run(stack.dir,
				   ARGS(DRONEOS_PYTHON, test_text("%s/examples/square.py", sdk))),
		       0, "");
	ck_assert_str_eq(
		stack_sql(&stack, "SELECT count(*) FROM activity WHERE command = 'goto' AND ok"),
		"4");
	ck_assert(shows("/drones/drone1", "\"armed\":false"));
	process_stop_all();
}

START_TEST(its_inspection_is_completed_and_the_copter_comes_home)
{
	const char *sdk = start("quad1");

	process_start(stack.dir, ARGS("camerad", "--simulate", "quad1"));
	droneos_start_inspect(&stack, sdk, "stock");
	DRONEOS_EXPECT(&stack, 0, "started", "start", "quad1", "stock", "north=20", "east=30",
		       "minutes=0.2", "photo_every=7");
	WAIT_UNTIL_DOING(shows("/drones/quad1", "\"ORBIT\""), 120, usleep(100000));
	WAIT_UNTIL_DOING(shows("/jobs", "\"ended\""), 120, usleep(100000));
	DRONEOS_EXPECT(&stack, 0, "stock     completed", "jobs");
	ck_assert(shows("/plugins/stock/reports", "\"status\":\"completed\""));

	const char *id = json_get_text(json_array_get(API_GET(&stack.admin, "/jobs"), 0), "id");

	ck_assert(shows(test_text("/plugins/stock/reports/%s/photos/1.jpg", id), "\xff\xd8"));
	WAIT_UNTIL_DOING(shows("/drones/quad1", "\"armed\":false"), 120, usleep(100000));
	process_stop_all();
}

START_TEST(its_command_line_takes_off_goes_and_comes_home)
{
	start("quad1");
	DRONEOS_EXPECT(&stack, 0, "", "takeoff", "quad1", "--alt", "12");
	DRONEOS_EXPECT(&stack, 0, "", "goto", "quad1", "30", "10");
	ck_assert_double_eq_tol(
		json_get_number(json_object_get(API_GET(&stack.admin, "/drones/quad1"), "position"),
				"north"),
		30, 4);
	DRONEOS_EXPECT(&stack, 0, "", "home", "quad1");
	ck_assert(shows("/drones/quad1", "\"armed\":false"));
	process_stop_all();
}

TEST_MAIN(400, ONCE(its_command_line_takes_off_goes_and_comes_home), ONCE(its_square_is_flown),
	  ONCE(its_inspection_is_completed_and_the_copter_comes_home))
