/* The demo as a new user meets it. Its ports are fixed, so it gets a network of its own. */
#include "test/support/network.h"
#include "test/support/process.h"

#include <stdlib.h>

/* The test support always sets MUSTER_DIR, and a new user has none. */
#define AS_NEW_USER(...) ARGS("env", "-u", "MUSTER_DIR", __VA_ARGS__)

START_TEST(the_first_flight_completes_and_stays_out_of_the_real_history)
{
	const char *home = test_folder();
	const char *bin = test_built("bin");

	network_isolate();
	setenv("XDG_STATE_HOME", home, 1);

	struct process *demo = process_spawn(home, AS_NEW_USER("etc/first-flight", bin));

	WAIT_UNTIL(process_printed(demo, "Ctrl-C") || process_printed(demo, "did not") ||
			   process_printed(demo, "error"),
		   150);
	ASSERT_CONTAINS(process_output(demo), "\ncompleted after ");
	ASSERT_CONTAINS(process_output(demo), "The API is at http://127.0.0.1:8090/api/v1");
	ASSERT_CONTAINS(process_run(home, AS_NEW_USER("fleetctl", "drones")).output, "\nquad2 ");
	for (const char *const *name = ARGS("ardu1", "pixhawk1"); *name; name++) {
		struct outcome run =
			process_run(home, AS_NEW_USER("fleetctl", "takeoff", *name, "--alt", "3"));

		ck_assert_msg(run.status == 0, "%s: %s", *name, run.output);
	}
	ASSERT_CONTAINS(process_run(home, AS_NEW_USER("fleetctl", "jobs")).output, "completed");
	ck_assert_int_eq(process_run(home, AS_NEW_USER("muster", "status")).status, 0);
	ASSERT_CONTAINS(process_run(home, AS_NEW_USER("muster-patrol")).output, "/muster-demo");
	ck_assert_int_eq(access(test_text("%s/muster-demo/fleet.db", home), F_OK), 0);
	ck_assert_int_ne(access(test_text("%s/muster", home), F_OK), 0);
	process_stop(demo);
	ck_assert_int_eq(process_run(home, AS_NEW_USER("muster", "status")).status, 3);
	ck_assert_int_eq(process_run(home, AS_NEW_USER("fleetctl", "drones")).status, 3);
	ck_assert(!process_printed(demo, "warning"));
}
END_TEST

TEST_MAIN(200, ONCE(the_first_flight_completes_and_stays_out_of_the_real_history))
