/* The onboard mode SPIRAL on an aircraft, through the whole stack. */
#include "test/support/aircraft.h"

enum { POLL_US = 100000 };

#define AWAIT(condition) WAIT_UNTIL_DOING(condition, 120, usleep(POLL_US))

static const bool reals[] = { false, true };
static struct aircraft craft;

static json_t *listed_mode(size_t index)
{
	json_t *capabilities = json_object_get(aircraft_get(&craft, ""), "capabilities");

	return json_array_get(json_object_get(capabilities, "modes"), index);
}

static bool job_says(const char *id, const char *words)
{
	return strstr(json_get_text(aircraft_job(&craft, id), "text"), words);
}

static struct process *prepare(bool real)
{
	craft = aircraft_start((struct aircraft_kind){ "copter", real },
			       ARGS("--authority", "modes"),
			       real ? ARGS("--cli", "set nav_wp_mission_restart = START")
				    : ARGS("--set", "nav_wp_mission_restart=START"));
	AWAIT(strcmp(json_get_text(aircraft_get(&craft, "/doctor"), "ready_for"), "modes") == 0);
	ASSERT_CONTAINS(api_call(&craft.stack.admin, "POST", "/drones/craft/job",
				 "{\"plugin\": \"spiral\"}")
				.text,
			"does not run the onboard mode SPIRAL");

	struct process *spiral =
		process_start(craft.stack.dir, ARGS("muster-spiral", "--vehicle", "craft"));

	AWAIT(json_get_bool(listed_mode(1), "heartbeat_fresh"));
	ck_assert_str_eq(json_get_text(listed_mode(0), "name"), "PATROL");
	ck_assert_str_eq(json_get_text(listed_mode(1), "name"), "SPIRAL");
	ck_assert_str_eq(json_get_text(listed_mode(1), "version"), "0.1.0");
	return spiral;
}

static const char *get_under_way(const char *args)
{
	const char *id = aircraft_start_job(&craft, "spiral", args);

	AWAIT(job_says(id, "waiting for the pilot"));
	aircraft_hand_over(&craft);
	AWAIT(job_says(id, "on leg"));
	return id;
}

START_TEST(a_job_with_no_service_is_held_resumed_and_finished_without_fleetd)
{
	prepare(reals[_i]);

	struct api_reply refused = api_call(&craft.stack.admin, "POST", "/drones/craft/job",
					    "{\"plugin\": \"spiral\", \"args\": {\"legs\": 0}}");

	ck_assert_int_eq(refused.status, 422);
	ASSERT_CONTAINS(refused.text, "legs must be a number from 1 to 100");

	const char *id = get_under_way("{\"legs\": 3, \"spacing\": 15, \"altitude\": 8}");

	API_EXPECT(&craft.stack.admin, 200, "POST", "/drones/craft/hold", NULL);
	AWAIT(json_get_bool(aircraft_job(&craft, id), "paused"));
	API_EXPECT(&craft.stack.admin, 200, "POST", "/drones/craft/resume", NULL);
	process_kill(craft.stack.fleetd);
	AWAIT(process_printed(craft.mspd, "on leg 3 of 3"));
	AWAIT(process_printed(craft.mspd, "done: "));
	stack_start_fleetd(&craft.stack, NULL);
	AWAIT(api_call(&craft.stack.admin, "GET", test_text("/jobs/%s", id), NULL).status == 200);
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "completed"), "reason"),
			"landed and disarmed");
	process_stop_all();
}
END_TEST

START_TEST(its_death_fails_the_job_and_brings_the_aircraft_home)
{
	struct process *spiral = prepare(reals[_i]);
	const char *id = get_under_way("{\"legs\": 100, \"north\": 20, \"altitude\": 8}");

	ck_assert_str_eq(json_get_text(aircraft_get(&craft, ""), "mode"), "SPIRAL");
	process_kill(spiral);
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "failed"), "reason"),
			"the onboard mode SPIRAL fell silent");
	process_restart(spiral);
	AWAIT(process_printed(spiral, "only while the vehicle shows it is disarmed"));
	AWAIT(process_printed(craft.mspd, "done: landed and disarmed"));
	AWAIT(json_get_bool(listed_mode(1), "heartbeat_fresh"));
	process_stop_all();
}
END_TEST

TEST_MAIN(600, EACH(a_job_with_no_service_is_held_resumed_and_finished_without_fleetd, reals),
	  EACH(its_death_fails_the_job_and_brings_the_aircraft_home, reals))
