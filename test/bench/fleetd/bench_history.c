/* How long a page of history takes as fleet.db grows, seen by one client that keeps its connection
 * and only counts the bytes. */
#include "test/bench/fleetd/load.h"
#include "test/support/filled_history.h"

#include <stdio.h>

static const char *const paths[] = {
	"/log?limit=100",
	"/log?limit=100&drone=v7",
	"/log?limit=100&before=1000",
	"/log?limit=100&to=2026-01-01T00:30:00Z",
	"/jobs?limit=50",
	"/jobs?limit=50&drone=v7",
	"/jobs?result=failsafe",
};

static void measure(const struct stack *stack, int entries, const char *path)
{
	ck_assert_uint_gt(json_array_size(API_GET(&stack->admin, path)), 0);

	double cpu_s = process_cpu_s(stack->fleetd);
	struct load_times took = load_time_get(&stack->admin, path);

	printf("%9d  %-42s %7.3f %7.3f %7.3f\n", entries, path, took.p50_ms, took.p99_ms,
	       (process_cpu_s(stack->fleetd) - cpu_s) * 1000 / LOAD_CALLS);
}

START_TEST(pages_of_history)
{
	static const int sizes[] = { 100000, 1000000 };
	struct stack stack = { .dir = test_folder() };

	stack_start_fleetd(&stack, NULL);
	printf("%9s  %-42s %7s %7s %7s\n", "entries", "GET", "p50 ms", "p99 ms", "CPU ms");
	for (size_t i = 0; i < ARRAY_LEN(sizes); i++) {
		process_stop(stack.fleetd);
		stack_sql(&stack, filled_history_sql(i ? sizes[i - 1] + 1 : 1, sizes[i]));
		stack_start_fleetd(&stack, NULL);
		printf("%9d  %-42s %23.0f\n", sizes[i], "(start, which checks the file)",
		       process_cpu_s(stack.fleetd) * 1000);
		for (size_t j = 0; j < ARRAY_LEN(paths); j++)
			measure(&stack, sizes[i], paths[j]);
	}
	fflush(stdout);
	process_stop_all();
}
END_TEST

TEST_MAIN(300, ONCE(pages_of_history))
