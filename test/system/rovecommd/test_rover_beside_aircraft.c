#include "test/support/aircraft.h"
#include "test/system/rovecommd/patrol.h"

START_TEST(one_plugin_patrols_with_a_rover_and_an_aircraft_at_once)
{
	struct aircraft aircraft = aircraft_start((struct aircraft_kind){ .airframe = "copter" },
						  NULL, ARGS("--pilot", "auto"));
	const struct stack *stack = &aircraft.stack;

	rover_start_sim(stack->dir, "rovesim", ARGS("--time-scale", "4"));
	rover_start_link(stack->dir, "rovesim", NULL);
	rover_await(stack);

	const char *flight = patrol_start(stack, "craft", SHORT_ROUTE);
	const char *drive = patrol_start(stack, "rover", SHORT_ROUTE);

	ck_assert_uint_eq(json_object_size(API_GET(&stack->admin, "/jobs/active")), 2);
	patrol_expect(stack, drive, "completed");
	patrol_expect(stack, flight, "completed");
	ck_assert_str_eq(
		stack_sql(stack, "select vehicle, plugin, result from job_report order by 1"),
		"craft|patrol|completed\nrover|patrol|completed");
	ck_assert(!json_get_bool(API_GET(&stack->admin, "/drones/rover"), "armed"));
	ASSERT_CONTAINS(api_call(&stack->admin, "GET", "/drones/craft/rove", NULL).text,
			"not a RoveComm rover");
	process_stop_all();
}
END_TEST

START_TEST(two_links_to_one_rover_do_not_move_it)
{
	const struct stack stack = stack_start(NULL);

	rover_start_sim(stack.dir, "rovesim", NULL);
	rover_start_link(stack.dir, "rovesim", NULL);
	rover_await(&stack);

	struct process *second = process_start(
		stack.dir, ARGS("rovecommd", "--name", "second", "--manifest", "rovesim", "--bind",
				rover_host(HOST_STRANGER), "--all-boards", rover_host(HOST_CORE)));

	WAIT_UNTIL(
		strstr(api_call(&stack.admin, "GET", "/drones/rover", NULL).text, "shared_vehicle"),
		20);
	ASSERT_CONTAINS(
		api_call(&stack.admin, "POST", "/drones/rover/goto", "{\"north\": 9, \"east\": 0}")
			.text,
		"also linked as second");
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/hold", NULL);
	process_kill(second);
	rover_await(&stack);
	process_stop_all();
}
END_TEST

TEST_MAIN(300, ONCE(one_plugin_patrols_with_a_rover_and_an_aircraft_at_once),
	  ONCE(two_links_to_one_rover_do_not_move_it))
