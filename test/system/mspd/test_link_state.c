#include "test/support/aircraft.h"
#include "test/support/network.h"
#include "test/system/mspd/cable.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>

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
	ASSERT_CONTAINS(fleetctl("link", "craft", NULL).output, "\nposition ");
	WAIT_UNTIL(api_metric(&stack->admin, "msp_round_trip_seconds") > 0.04, 30);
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
	close(network_listen(local, SOCK_DGRAM));
	cable_await_online(stack, "craft", false);

	ck_assert_int_eq(fleetctl("link", "up", "craft").status, 0);
	cable_await_online(stack, "craft", true);
	ASSERT_CONTAINS(fleetctl("log", NULL, NULL).output, "link_down");

	WAIT_UNTIL_DOING(
		api_call(&stack->admin, "POST", "/drones/craft/job",
			 "{\"plugin\": \"patrol\", \"args\": {\"route\": [[20, 0], [20, 20]]}}")
				.status == 200,
		30, usleep(300000));
	API_EXPECT(&stack->admin, 409, "POST", "/drones/craft/link/down", NULL);
	cable_await_state(stack, "craft", "up");
	ck_assert_int_eq(fleetctl("link", "sideways", "craft").status, 2);
	process_stop_all();
}
END_TEST

/* Makes this look like a machine with systemd. The file that it returns exists while a lock is
 * held. */
static const char *pose_as_systemd(void)
{
	const char *folder = test_folder();
	const char *lock = test_text("%s/lock", folder);

	network_isolate();
	if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
	    mount("none", "/run", "tmpfs", 0, NULL) != 0)
		test_skip("cannot have a /run of its own: %m");
	ck_assert(mkdir("/run/systemd", 0700) == 0 && mkdir("/run/systemd/system", 0700) == 0);
	chmod(test_file(folder, "systemd-inhibit",
			test_text("#!/bin/sh\ntouch %s; cat; rm %s\n", lock, lock)),
	      0700);
	setenv("PATH", test_text("%s:/usr/bin:/bin", folder), 1);
	return lock;
}

START_TEST(an_armed_aircraft_keeps_its_link_and_the_machine_awake)
{
	const char *lock = pose_as_systemd();

	aircraft = aircraft_start((struct aircraft_kind){ "copter", false },
				  ARGS("--authority", "guided"), NULL);
	ck_assert_int_ne(access(lock, F_OK), 0);
	aircraft_pilot(&aircraft, "arm");
	WAIT_UNTIL(access(lock, F_OK) == 0, 30);
	ASSERT_CONTAINS(fleetctl("link", "down", "craft").output, "it is armed");
	aircraft_pilot(&aircraft, "disarm");
	WAIT_UNTIL(access(lock, F_OK) != 0, 30);
	process_stop_all();
}
END_TEST

TEST_MAIN(180, ONCE(an_armed_aircraft_keeps_its_link_and_the_machine_awake),
	  ONCE(silence_is_told_from_noise), ONCE(a_slow_radio_says_that_its_rates_are_reduced),
	  ONCE(a_link_is_released_only_without_a_job))
