/* An aircraft that stops at guided, through the whole stack. */
#include "test/support/aircraft.h"

enum { POLL_US = 100000 };

#define AWAIT(condition) WAIT_UNTIL_DOING(condition, 60, usleep(POLL_US))

static const struct aircraft_kind copter = { "copter", .real = false };

static bool in_mode(const struct aircraft *craft, const char *mode)
{
	return strcmp(json_get_text(aircraft_get(craft, ""), "mode"), mode) == 0;
}

static struct outcome doctor(const struct aircraft *craft)
{
	return process_run(craft->stack.dir, ARGS("fleetctl", "doctor", "craft"));
}

START_TEST(the_doctor_prints_what_is_missing_until_it_is_set)
{
	struct aircraft craft = aircraft_start(copter, ARGS("--authority", "modes"), NULL);
	struct outcome outcome = doctor(&craft);

	ck_assert_int_eq(outcome.status, 1);
	ASSERT_CONTAINS(outcome.output, "is set up for guided");
	ASSERT_CONTAINS(outcome.output, "\nset nav_wp_mission_restart = START\nsave\n");
	aircraft_pilot(&craft, "set nav_wp_mission_restart START");
	outcome = doctor(&craft);
	ck_assert_int_eq(outcome.status, 0);
	ASSERT_CONTAINS(outcome.output, "needs nothing more");
	process_stop(craft.mspd);
	API_EXPECT(&craft.stack.admin, 503, "GET", "/drones/craft/doctor", NULL);
	process_stop_all();
}
END_TEST

START_TEST(a_missing_mode_is_named_and_a_job_comes_home_without_jobd)
{
	struct aircraft craft = aircraft_start(copter, ARGS("--authority", "guided"), NULL);

	aircraft_pilot(&craft, "arm");
	aircraft_pilot(&craft, "takeoff 15");
	AWAIT(strstr(api_call(&craft.stack.admin, "POST", "/drones/craft/goto",
			      "{\"north\": 9, \"east\": 0}")
			     .text,
		     "NAV POSHOLD and GCS NAV"));
	API_EXPECT(&craft.stack.admin, 200, "DELETE", "/drones/craft/control", NULL);
	aircraft_pilot(&craft, "mode hold");
	AWAIT(in_mode(&craft, "AUTO_LOITER"));

	const char *id = aircraft_start_job(&craft, "patrol", "{\"route\": [[280,0], [280,50]]}");

	AWAIT(strstr(json_get_text(aircraft_job(&craft, id), "text"), "point 1"));
	process_kill(craft.stack.jobd);
	AWAIT(in_mode(&craft, "AUTO_RTL"));
	process_restart(craft.stack.jobd);
	aircraft_expect_result(&craft, id, "failed");
	AWAIT(process_printed(craft.mspd, "done: holding above home"));
	process_stop_all();
}
END_TEST

static const bool reals[] = { false, true };

START_TEST(targets_are_flown_until_the_pilot_moves_a_stick)
{
	struct aircraft craft = aircraft_start((struct aircraft_kind){ "copter", reals[_i] },
					       ARGS("--authority", "guided"), NULL);
	const struct api *api = &craft.stack.admin;

	aircraft_pilot(&craft, "arm");
	aircraft_pilot(&craft, "takeoff 10");
	aircraft_pilot(&craft, "mode hold");
	AWAIT(in_mode(&craft, "AUTO_LOITER"));
	API_EXPECT(api, 200, "POST", "/drones/craft/goto",
		   "{\"north\": 12, \"east\": 0, \"altitude\": 15, \"speed\": 4}");
	AWAIT(process_printed(craft.mspd, "done: reached its target"));
	API_EXPECT(api, 200, "POST", "/drones/craft/goto", "{\"north\": 280, \"east\": 0}");
	aircraft_pilot(&craft, "ch 1 1800");
	AWAIT(process_printed(craft.mspd, "pilot: the pilot moved it with the sticks"));
	process_stop_all();
}
END_TEST

TEST_MAIN(200, EACH(targets_are_flown_until_the_pilot_moves_a_stick, reals),
	  ONCE(the_doctor_prints_what_is_missing_until_it_is_set),
	  ONCE(a_missing_mode_is_named_and_a_job_comes_home_without_jobd))
