/* Whatever dies, the rover ends up standing and the job says so. */
#include "test/system/rovecommd/patrol.h"

#include <signal.h>
#include <stdlib.h>

static struct stack stack;
static struct process *sim, *link_process;
static const char *job;

static void start_driving(void)
{
	stack = stack_start(NULL);
	sim = rover_start_sim(stack.dir, "rovesim",
			      ARGS("--time-scale", "4", "--states", "events"));
	process_start(stack.dir, ARGS("muster-patrol"));
	link_process = rover_start_link(stack.dir, "rovesim", NULL);
	rover_await(&stack);
	job = patrol_start(&stack, "rover", LONG_ROUTE);
	WAIT_UNTIL_DOING(patrol_gone_north(&stack) > 6, 30, usleep(100000));
}

START_TEST(a_link_that_is_stopped_stops_the_rover_first)
{
	start_driving();
	process_stop(link_process);
	ck_assert(process_printed(sim, "Autonomy is Idle"));
	patrol_expect(&stack, job, "failed");
	process_stop_all();
}
END_TEST

START_TEST(a_killed_link_comes_back_stops_it_and_knows_its_home)
{
	start_driving();
	WAIT_UNTIL(access(test_text("%s/rover.rover.json", stack.dir), F_OK) == 0, 30);
	process_kill(link_process);
	ck_assert(!process_printed(sim, "Autonomy is Idle"));

	/* It comes back to a clock that has been set a year on. */
	process_preload("other_clock");
	setenv("WALL_CLOCK_OFFSET_S", "31536000", 1);
	process_restart(link_process);
	process_preload(NULL);
	WAIT_UNTIL(process_printed(sim, "Autonomy is Idle"), 30);
	patrol_expect(&stack, job, "failed");
	rover_await(&stack);
	ck_assert_double_gt(patrol_gone_north(&stack), 6);
	process_stop_all();
}
END_TEST

START_TEST(a_lost_fix_ends_the_job_as_a_failsafe)
{
	start_driving();
	process_say(sim, "fix off");
	patrol_expect(&stack, job, "failsafe");
	WAIT_UNTIL(process_printed(sim, "Autonomy is Idle"), 30);
	process_stop_all();
}
END_TEST

static const char *const arbiters[] = { "jobd", "brokerd" };

/* With two seconds to spare for a loaded machine. */
START_TEST(a_hung_arbiter_stops_it_within_five_seconds)
{
	start_driving();

	struct process *hung = strcmp(arbiters[_i], "jobd") == 0 ? stack.jobd : stack.brokerd;
	int64_t since_ms = clock_now_ms();

	kill(hung->pid, SIGSTOP);
	WAIT_UNTIL(process_printed(sim, "Autonomy is Idle"), 30);
	ck_assert_int_lt(clock_now_ms() - since_ms, 5000 + 2000);
	kill(hung->pid, SIGCONT);
	patrol_expect(&stack, job, "failed");
	process_stop_all();
}
END_TEST

START_TEST(a_kill_outlasts_the_link)
{
	start_driving();
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/kill", NULL);
	ck_assert(process_printed(sim, "buses 0x3e"));
	patrol_expect(&stack, job, "stopped");
	process_stop(link_process);
	process_restart(link_process);
	WAIT_UNTIL(strstr(api_call(&stack.admin, "GET", "/drones/rover", NULL).text,
			  "it was killed") &&
			   json_get_bool(API_GET(&stack.admin, "/drones/rover"), "online"),
		   30);
	ASSERT_CONTAINS(ROVE(&stack, 1, "send", "EnableBus", "1"), "killed");
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/arm", NULL);
	ck_assert(process_printed(sim, "buses 0x3f"));
	process_stop_all();
}
END_TEST

TEST_MAIN(240, ONCE(a_link_that_is_stopped_stops_the_rover_first),
	  ONCE(a_killed_link_comes_back_stops_it_and_knows_its_home),
	  ONCE(a_lost_fix_ends_the_job_as_a_failsafe),
	  EACH(a_hung_arbiter_stops_it_within_five_seconds, arbiters),
	  ONCE(a_kill_outlasts_the_link))
