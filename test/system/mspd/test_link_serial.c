#include "test/system/mspd/cable.h"

static struct stack stack;

static const char *start_sim(const char *way)
{
	return process_start(stack.dir, ARGS("mspsim", way, "127.0.0.1:0", "--fragment", "7"))
		->address;
}

static struct process *start_link(const char *name, const char *way, const char *address)
{
	return process_start(stack.dir, ARGS("mspd", "--name", name, way, address));
}

static json_t *view_of(const char *name)
{
	return API_GET(&stack.admin, test_text("/drones/%s", name));
}

START_TEST(every_transport_gives_the_same_aircraft)
{
	static const char *const names[] = { "serial", "udp", "tcp" };

	stack = stack_start(NULL);

	struct cable cable = cable_serial(test_text("%s/radio", stack.dir), start_sim("--tcp"));

	start_link("serial", "--serial", test_text("%s:57600", cable.path));
	start_link("udp", "--udp", start_sim("--udp"));
	start_link("tcp", "--tcp", start_sim("--tcp"));
	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		cable_await_online(&stack, names[i], true);
		WAIT_UNTIL(json_get_bool(view_of(names[i]), "home_valid"), 30);
		ck_assert_str_eq(json_get_text(view_of(names[i]), "model"), "iNAV 9.0.1");
		ck_assert_str_eq(json_get_text(view_of(names[i]), "kind"), "plane");
		ck_assert_double_eq_tol(
			json_get_number(json_object_get(view_of(names[i]), "gps"), "lat"), 47,
			1e-6);
		WAIT_UNTIL(cable_count_logged(&stack, names[i], "pinned the vehicle") == 1, 30);
	}

	start_link("second", "--serial", cable.path);
	WAIT_UNTIL(cable_count_logged(&stack, "second", "another program holds it"), 30);
	process_stop_all();
	cable_pull(&cable);
}
END_TEST

START_TEST(a_serial_radio_may_come_and_go)
{
	stack = stack_start(NULL);

	const char *sim = start_sim("--tcp");
	const char *path = test_text("%s/radio", stack.dir);
	const struct process *mspd = start_link("wing1", "--serial", path);

	start_link("other", "--udp", start_sim("--udp"));
	cable_await_state(&stack, "wing1", "waiting");
	ASSERT_CONTAINS(process_run(stack.dir, ARGS("fleetctl", "link", "wing1")).output,
			"No such file");

	struct cable cable = cable_serial(path, sim);

	cable_await_online(&stack, "wing1", true);
	cable_pull(&cable);
	cable_await_state(&stack, "wing1", "waiting");

	double cpu_s = process_cpu_s(mspd);

	sleep(10);
	ck_assert_double_lt(process_cpu_s(mspd) - cpu_s, 0.5);
	cable_await_online(&stack, "wing1", false);
	cable_await_online(&stack, "other", true);

	cable = cable_serial(path, sim);
	cable_await_online(&stack, "wing1", true);
	WAIT_UNTIL(cable_count_logged(&stack, "wing1", "valid frames are arriving") >= 2, 30);
	ck_assert_int_eq(cable_count_logged(&stack, "wing1", "No such file"), 2);
	ck_assert_int_eq(cable_count_logged(&stack, "wing1", "opened serial"), 2);
	process_stop_all();
	cable_pull(&cable);
}
END_TEST

TEST_MAIN(180, ONCE(every_transport_gives_the_same_aircraft), ONCE(a_serial_radio_may_come_and_go))
