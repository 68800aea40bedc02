/* From an incident's POST to the chosen vehicle's first command, through the real daemons with
 * every write synced. The rest of the fleet reports at 10 Hz meanwhile, and is farther away. */
#include "test/bench/fleetd/load.h"
#include "test/support/scripted_link.h"

#include <stdio.h>

#define API "/plugins/dispatch/api"

enum { ROUNDS = 30 };

static const int fleets[] = { 10, 1000 };

static bool shows(const struct stack *stack, const char *path, const char *part)
{
	return strstr(api_call(&stack->admin, "GET", path, NULL).text, part);
}

static void make_able(int index UNUSED, int64_t now_ms UNUSED, struct telemetry *telemetry,
		      struct vehicle_status *status)
{
	telemetry->battery.percent = 100;
	telemetry->home.point = (struct geo_point){ 47.003, 8 };
	telemetry->position.point = telemetry->home.point;
	status->armed = TRUTH_NO;
	status->landed = TRUTH_YES;
}

START_TEST(incident_to_first_command)
{
	const struct stack stack = stack_start(NULL);
	struct scripted_link *near;
	double ms[ROUNDS];

	load_shape_fleet(make_able);

	struct event_base *base = load_start_fleet(&stack, fleets[_i] - 1);
	const struct process *plugin = process_start(stack.dir, ARGS("muster-dispatch"));
	const char *request =
		load_request(&stack.admin, "POST", API "/incidents", "{\"lat\":47.0005,\"lon\":8}");

	near = scripted_link_start(stack.dir, "near");
	LOOP_UNTIL(base, shows(&stack, API "/dispatch/status", "waiting"), 30);
	for (size_t round = 0; round < ROUNDS; round++) {
		scripted_link_end_task(near, OUTCOME_DONE, "landed");
		LOOP_UNTIL(base,
			   shows(&stack, "/drones/near", "\"LANDED\"") &&
				   shows(&stack, "/drones/near", "\"controller\":null"),
			   30);

		int fd = api_connect(&stack.admin);
		int64_t start_ns = clock_now_ns();

		load_send(fd, request);
		LOOP_UNTIL(base, scripted_link_count(near, COMMAND_TAKEOFF) > round, 30);
		ms[round] =
			(double)(scripted_link_heard_ns(near, COMMAND_TAKEOFF) - start_ns) / 1e6;
		load_await_reply(fd);
		close(fd);
		API_EXPECT(&stack.admin, 200, "POST",
			   test_text(API "/dispatch/resolve/%03zu", round + 1), NULL);
		LOOP_UNTIL(base, shows(&stack, "/drones/near", "\"job\":null"), 30);
	}

	struct load_times times = load_times_of(ms, ROUNDS);

	printf("%5d vehicles: incident to first command %6.1f ms (median), %6.1f ms (worst of %d); "
	       "%.1f ms of the plugin's CPU for each\n",
	       fleets[_i], times.p50_ms, ms[ROUNDS - 1], ROUNDS,
	       process_cpu_s(plugin) * 1e3 / ROUNDS);
	fflush(stdout);
	scripted_link_stop(near);
	load_stop_fleet();
	process_stop_all();
}

TEST_MAIN(200, EACH(incident_to_first_command, fleets))
