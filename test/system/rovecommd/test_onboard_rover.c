/* The onboard mode SPIRAL on a rover, through the whole stack. */
#include "test/system/rovecommd/patrol.h"

enum { POLL_US = 100000 };

#define AWAIT(condition) WAIT_UNTIL_DOING(condition, 90, usleep(POLL_US))

static struct stack stack;
static struct process *rover_link, *spiral;

static const char *start_spiral(const char *args)
{
	stack = stack_start(NULL);
	rover_start_sim(stack.dir, "rovesim", ARGS("--time-scale", "4"));
	rover_link = rover_start_link(stack.dir, "rovesim", NULL);
	spiral = process_start(stack.dir, ARGS("muster-spiral", "--vehicle", "rover"));
	rover_await(&stack);
	AWAIT(strstr(api_call(&stack.admin, "GET", "/drones/rover", NULL).text, "SPIRAL"));
	return json_get_text(API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/job",
					test_text("{\"plugin\": \"spiral\", \"args\": %s}", args)),
			     "id");
}

START_TEST(a_rover_follows_a_mode_through_a_hold_and_ends_idle_at_home)
{
	const char *id = start_spiral("{\"legs\": 2, \"spacing\": 12}");

	AWAIT(process_printed(rover_link, "on leg 1"));
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/hold", NULL);
	AWAIT(json_get_bool(API_GET(&stack.admin, test_text("/jobs/%s", id)), "paused"));
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/resume", NULL);
	ASSERT_CONTAINS(patrol_expect(&stack, id, "completed"), "idle at home");
	ck_assert(process_printed(rover_link, "on leg 2"));
	process_stop_all();
}
END_TEST

START_TEST(its_death_sends_the_rover_home)
{
	const char *id = start_spiral("{\"north\": 900}");

	AWAIT(patrol_gone_north(&stack) > 10);
	process_kill(spiral);
	ASSERT_CONTAINS(patrol_expect(&stack, id, "failed"), "SPIRAL fell silent");
	AWAIT(process_printed(rover_link, "done: idle at home"));
	process_stop_all();
}
END_TEST

START_TEST(without_the_bus_the_rover_stops_where_it_is)
{
	const char *id = start_spiral("{\"north\": 900}");

	AWAIT(patrol_gone_north(&stack) > 10);
	process_kill(stack.brokerd);
	AWAIT(process_printed(rover_link, "SPIRAL fell silent"));
	process_restart(stack.brokerd);
	AWAIT(strstr(api_call(&stack.admin, "GET", test_text("/jobs/%s", id), NULL).text,
		     "failed"));
	ck_assert(!process_printed(rover_link, "return_home"));
	process_stop_all();
}
END_TEST

TEST_MAIN(200, ONCE(a_rover_follows_a_mode_through_a_hold_and_ends_idle_at_home),
	  ONCE(its_death_sends_the_rover_home), ONCE(without_the_bus_the_rover_stops_where_it_is))
