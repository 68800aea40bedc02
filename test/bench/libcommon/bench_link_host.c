/* What the link kit costs for 250 flying vehicles at 10 Hz, with their flight logs. */
#include "test/support/crowd.h"
#include "test/support/stack.h"

#include <stdio.h>

enum { COUNT = 250, SECONDS = 5 };

START_TEST(many_vehicles_in_one_process)
{
	struct stack stack = stack_start(NULL);
	struct crowd *crowd = crowd_start(stack.dir);
	const struct process *host = crowd_process(crowd);
	double empty_mib = process_memory_mib(host, "Rss");

	crowd_set_count(crowd, COUNT);
	for (size_t i = 0; i < COUNT; i++)
		WAIT_UNTIL(
			api_call(&stack.admin, "POST", test_text("/drones/v%zu/takeoff", i), NULL)
					.status == 200,
			60);

	double cpu_s = process_cpu_s(host);
	int64_t start_ms = clock_now_ms();

	sleep(SECONDS);

	double share = (process_cpu_s(host) - cpu_s) * 1000 / (double)(clock_now_ms() - start_ms);
	double mib = process_memory_mib(host, "Rss");

	printf("%d vehicles at 10 Hz: %.1f%% of a core, %.1f MiB resident, %.0f KiB a vehicle\n",
	       COUNT, 100 * share, mib, (mib - empty_mib) * 1024 / COUNT);
	fflush(stdout);
	crowd_stop(crowd);
	process_stop_all();
}
END_TEST

TEST_MAIN(180, ONCE(many_vehicles_in_one_process))
