/* A gap in contact, a VTOL's profile switch and dead reckoning, on iNAV's own simulator. */
#include "test/support/aircraft.h"
#include "test/system/mspd/cable.h"

#include <math.h>
#include <signal.h>

#define AWAIT(condition, limit_s) WAIT_UNTIL_DOING(condition, limit_s, usleep(100000))
#define AT_MODES "--authority", "modes"
#define CLI(line) "--cli", line
#define RESTARTING CLI("set nav_wp_mission_restart = START")

static struct aircraft craft;

static json_t *view(const char *member)
{
	return json_object_get(aircraft_get(&craft, ""), member);
}

static bool view_is(const char *member, const char *text)
{
	return strcmp(json_string_value(view(member)) ?: "", text) == 0;
}

static double from_home(void)
{
	json_t *position = view("position");

	return hypot(json_get_number(position, "north"), json_get_number(position, "east"));
}

static bool task_says(const char *words)
{
	return strstr(json_get_text(view("task"), "text"), words) != NULL;
}

static void await_modes(void)
{
	AWAIT(strcmp(json_get_text(aircraft_get(&craft, "/doctor"), "ready_for"), "modes") == 0,
	      30);
}

static void command(const char *name, const char *args)
{
	API_EXPECT(&craft.stack.admin, 200, "POST", test_text("/drones/craft/%s", name), args);
}

static void take_off(void)
{
	await_modes();
	command("takeoff", "{\"altitude\": 20}");
	aircraft_hand_over(&craft);
	AWAIT(task_says("reached its height"), 120);
}

static void cut(const struct cable *cable, const char *wait)
{
	kill(cable->pid, SIGSTOP);
	aircraft_pilot(&craft, wait);
	ck_assert(task_says("no contact") || task_says("contact was lost"));
	kill(cable->pid, SIGCONT);
}

static struct cable take_off_on_a_cable(void)
{
	craft = aircraft_start((struct aircraft_kind){ "copter", .real = true }, ARGS(AT_MODES),
			       ARGS(RESTARTING));
	process_stop(craft.mspd);

	struct cable cable = cable_serial(test_text("%s/tty", craft.stack.dir), "127.0.0.1:5761");

	craft.mspd = process_start(
		craft.stack.dir, ARGS("mspd", "--name", "craft", "--serial", cable.path, AT_MODES));
	take_off();
	return cable;
}

START_TEST(a_patrol_and_a_return_go_on_after_a_gap)
{
	struct cable cable = take_off_on_a_cable();
	const char *id = aircraft_start_job(&craft, "patrol",
					    "{\"route\": [[60,0], [60,80]], \"altitude\": 20}");

	AWAIT(task_says("point 2 of 2"), 120);
	cut(&cable, "wait 5");
	AWAIT(task_says("returning home") && !task_says("paused"), 120);
	cut(&cable, "wait 35");
	aircraft_expect_result(&craft, id, "completed");
	ck_assert_double_lt(from_home(), 5);
	cable_pull(&cable);
	process_stop_all();
}
END_TEST

START_TEST(after_a_long_gap_the_job_has_failed_and_it_comes_home)
{
	struct cable cable = take_off_on_a_cable();
	const char *id = aircraft_start_job(&craft, "patrol",
					    "{\"route\": [[60,0], [60,80]], \"altitude\": 20}");

	AWAIT(task_says("point 2 of 2"), 120);
	cut(&cable, "wait 42");
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "failed"), "reason"),
			"contact was lost for 30 s");
	AWAIT(json_has_text(view("landing"), "verdict", "landed_at_home"), 120);
	ck_assert_double_lt(from_home(), 5);
	cable_pull(&cable);
	process_stop_all();
}
END_TEST

START_TEST(a_vtol_takes_off_as_the_copter_that_it_has_become)
{
	/* Channel 9 selects the plane's profile while it is low. */
	craft = aircraft_start((struct aircraft_kind){ "copter", .real = true }, ARGS(AT_MODES),
			       ARGS(RESTARTING, CLI("mixer_profile 2"),
				    CLI("set platform_type = AIRPLANE"), CLI("mmix 0 1 0 0 0"),
				    CLI("mixer_profile 1"), CLI("aux 10 62 4 900 1300")));
	AWAIT(view_is("kind", "plane"), 10);
	aircraft_pilot(&craft, "ch 9 2000");
	AWAIT(view_is("kind", "multirotor"), 10);
	take_off();
	ck_assert_double_lt(from_home(), 5);
	process_stop_all();
}
END_TEST

START_TEST(dead_reckoning_is_no_fix_and_ends_a_patrol)
{
	craft = aircraft_start((struct aircraft_kind){ "plane", .real = true }, ARGS(AT_MODES),
			       ARGS(RESTARTING, CLI("set inav_allow_gps_fix_estimation = ON")));
	take_off();

	const char *id = aircraft_start_job(&craft, "patrol",
					    "{\"route\": [[900,0], [900,900]], \"altitude\": 30}");

	AWAIT(task_says("point 1 of 2"), 60);
	aircraft_pilot(&craft, "gps off");
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "failed"), "reason"),
			"dead reckoning");
	AWAIT(view_is("mode", "AUTO_RTL") && !json_get_bool(view("gps"), "valid"), 10);
	ck_assert_str_eq(json_get_text(view("gps"), "fix"), "NONE");
	ASSERT_CONTAINS(json_to_text(view("health")), "dead_reckoning");
	ck_assert(json_is_string(json_object_get(view("commands"), "patrol")));
	process_stop_all();
}
END_TEST

TEST_MAIN(600, ONCE(a_patrol_and_a_return_go_on_after_a_gap),
	  ONCE(after_a_long_gap_the_job_has_failed_and_it_comes_home),
	  ONCE(a_vtol_takes_off_as_the_copter_that_it_has_become),
	  ONCE(dead_reckoning_is_no_fix_and_ends_a_patrol))
