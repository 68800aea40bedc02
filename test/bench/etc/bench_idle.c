/* What the five daemons hold with one aircraft and one rover, both online and standing. A library's
 * pages count in part, as this program and the simulators map them too; Rss is the upper bound. */
#include "test/support/rover.h"
#include "test/support/stack.h"

#include <stdio.h>

enum { IDLE_S = 10, TARGET_MIB = 13 };

START_TEST(five_idle_daemons)
{
	struct stack stack = stack_start(NULL);
	const struct process *sim =
		process_start(stack.dir, ARGS("mspsim", "--udp", "127.0.0.1:0"));

	rover_start_sim(stack.dir, "rovesim", NULL);

	const struct process *daemons[] = {
		stack.brokerd,
		stack.jobd,
		stack.fleetd,
		process_start(stack.dir, ARGS("mspd", "--name", "wing1", "--udp", sim->address,
					      "--bind", "127.0.0.1:0")),
		rover_start_link(stack.dir, "rovesim", NULL),
	};
	double sum_mib = 0;

	rover_await(&stack);
	WAIT_UNTIL(
		json_get_bool(api_call(&stack.admin, "GET", "/drones/wing1", NULL).json, "online"),
		30);
	sleep(IDLE_S);
	printf("%-12s %8s %8s\n", "Idle, MiB", "Pss", "Rss");
	for (size_t i = 0; i < ARRAY_LEN(daemons); i++) {
		double mib = process_memory_mib(daemons[i], "Pss");

		printf("%-12s %8.1f %8.1f\n", basename(daemons[i]->argv[0]), mib,
		       process_memory_mib(daemons[i], "Rss"));
		sum_mib += mib;
	}
	printf("%-12s %8.1f (target %d)%s\n", "together", sum_mib, TARGET_MIB,
	       sum_mib > TARGET_MIB ? "  MISSED" : "");
	fflush(stdout);
	process_stop_all();
}
END_TEST

TEST_MAIN(120, ONCE(five_idle_daemons))
