/* fleetctl's waits, against what mspd really reports of a simulated copter. */
#include "test/support/aircraft.h"

#include <math.h>

static struct aircraft craft;

/* Where the copter is as soon as the verb has succeeded. */
static void expect_at(const char *const *argv, double north, double altitude, bool armed)
{
	struct outcome run = process_run(craft.stack.dir, argv);
	const json_t *view = aircraft_get(&craft, ""),
		     *position = json_object_get(view, "position");

	ck_assert_msg(run.status == 0, "status %d: %s", run.status, run.output);
	ck_assert_double_lt(fabs(json_get_number(position, "north") - north), 3);
	ck_assert_double_lt(fabs(json_get_number(position, "altitude") - altitude), 3);
	ck_assert_int_eq(json_get_bool(view, "armed"), armed);
}

START_TEST(each_wait_ends_when_the_copter_is_there)
{
	craft = aircraft_start((struct aircraft_kind){ "copter", false },
			       ARGS("--authority", "modes"),
			       ARGS("--pilot", "auto", "--set", "nav_wp_mission_restart=START"));
	WAIT_UNTIL(json_get_bool(json_object_get(aircraft_get(&craft, ""), "commands"), "takeoff"),
		   60);
	expect_at(ARGS("fleetctl", "takeoff", "craft"), 0, 10, true);
	expect_at(ARGS("fleetctl", "goto", "craft", "40", "0"), 40, 10, true);
	expect_at(ARGS("fleetctl", "home", "craft"), 0, 0, false);
	process_stop_all();
}

TEST_MAIN(300, ONCE(each_wait_ends_when_the_copter_is_there))
