/* The team's manifests name real private addresses, so these run in a network of their own. */
#include "test/support/network.h"
#include "test/system/rovecommd/patrol.h"

static const struct {
	const char *file, *states;
} years[] = { { "manifest.json", "events" }, { "manifest-2024-10.json", "periodic" } };

START_TEST(a_patrol_completes_with_a_fifth_of_the_packets_lost)
{
	const char *manifest = test_need_shared(test_text("captures/rovecomm/%s", years[_i].file));

	network_isolate();

	struct stack stack = stack_start(NULL);
	struct process *sim = rover_start_sim(
		stack.dir, manifest,
		ARGS("--time-scale", "8", "--loss", "20", "--states", years[_i].states));

	process_start(stack.dir, ARGS("muster-patrol"));
	rover_start_link(stack.dir, manifest, NULL);
	rover_await(&stack);
	patrol_expect(&stack, patrol_start(&stack, "rover", SHORT_ROUTE), "completed");
	ck_assert_uint_eq(patrol_count_printed(sim, "leg to"),
			  patrol_count_printed(sim, "with 1 queued"));
	ck_assert_ptr_null(strstr(strstr(process_output(sim), "leg to 47.0001078,8.0001"),
				  "47.0001078,8.0000000"));
	process_stop_all();
}
END_TEST

TEST_MAIN(240, EACH(a_patrol_completes_with_a_fifth_of_the_packets_lost, years))
