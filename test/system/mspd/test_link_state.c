#include "test/support/aircraft.h"
#include "test/system/mspd/cable.h"

static struct aircraft aircraft;
static const struct stack *const stack = &aircraft.stack;

static struct outcome fleetctl(const char *verb, const char *first, const char *second)
{
	return process_run(stack->dir, ARGS("fleetctl", verb, first, second));
}

START_TEST(silence_is_told_from_noise)
{
	aircraft = aircraft_start((struct aircraft_kind){ "copter", false }, NULL, NULL);
	aircraft_pilot(&aircraft, "arm");
	aircraft_pilot(&aircraft, "takeoff 15");
	WAIT_UNTIL(strstr(fleetctl("link", "craft", NULL).output, "position"), 30);

	aircraft_pilot(&aircraft, "link off");
	cable_await_state(stack, "craft", "no_bytes");
	WAIT_UNTIL_DOING(strstr(fleetctl("status", "craft", NULL).output, "stale"), 30,
			 usleep(300000));
	WAIT_UNTIL_DOING(json_get_integer(json_object_get(cable_report(stack, "craft"), "counts"),
					  "opens") > 1,
			 30, usleep(100000));

	aircraft_pilot(&aircraft, "corrupt 100");
	aircraft_pilot(&aircraft, "link on");
	cable_await_state(stack, "craft", "no_frames");

	const char *shown = fleetctl("link", "craft", NULL).output;

	ASSERT_CONTAINS(shown, "no bytes arrive");
	ASSERT_CONTAINS(shown, "bytes arrive, but no valid frames");
	ck_assert(!strstr(shown, " 0 bad checksums"));

	aircraft_pilot(&aircraft, "corrupt 0");
	cable_await_online(stack, "craft", true);
	process_stop_all();
}
END_TEST

START_TEST(a_slow_radio_says_that_its_rates_are_reduced)
{
	aircraft = aircraft_start((struct aircraft_kind){ "copter", false }, NULL,
				  ARGS("--radio", "50hz"));
	WAIT_UNTIL_DOING(strstr(fleetctl("link", "craft", NULL).output, "10.0 Hz  reduced"), 30,
			 usleep(300000));
	process_stop_all();
}
END_TEST

START_TEST(a_link_is_released_only_without_a_job)
{
	aircraft = aircraft_start((struct aircraft_kind){ "copter", false }, NULL, NULL);

	const char *viewer = stack_add_account(&aircraft.stack, "vera", "viewer");
	const char *local = aircraft.mspd->address;

	cable_await_state(stack, "craft", "up");
	API_EXPECT(&((struct api){ stack->admin.url, viewer }), 403, "POST",
		   "/drones/craft/link/down", NULL);
	ck_assert_int_eq(fleetctl("link", "down", "craft").status, 0);
	cable_await_state(stack, "craft", "released");
	close(cable_listen(local, SOCK_DGRAM));
	cable_await_online(stack, "craft", false);

	ck_assert_int_eq(fleetctl("link", "up", "craft").status, 0);
	cable_await_online(stack, "craft", true);
	ASSERT_CONTAINS(fleetctl("log", NULL, NULL).output, "link_down");

	WAIT_UNTIL_DOING(
		api_call(&stack->admin, "POST", "/drones/craft/job",
			 "{\"plugin\": \"patrol\", \"args\": {\"waypoints\": [[20, 0], [20, 20]]}}")
				.status == 200,
		30, usleep(300000));
	API_EXPECT(&stack->admin, 409, "POST", "/drones/craft/link/down", NULL);
	cable_await_state(stack, "craft", "up");
	ck_assert_int_eq(fleetctl("link", "sideways", "craft").status, 2);
	process_stop_all();
}
END_TEST

TEST_MAIN(180, ONCE(silence_is_told_from_noise), ONCE(a_slow_radio_says_that_its_rates_are_reduced),
	  ONCE(a_link_is_released_only_without_a_job))
