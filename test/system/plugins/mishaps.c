#include "test/system/plugins/mishaps.h"

#include "test/system/plugins/looking.h"

#include <math.h>

enum { POLL_US = 100000, HELD_POLLS = 40, TEST_S = 400 };

#define AWAIT(condition) WAIT_UNTIL_DOING(condition, 120, usleep(POLL_US))

static struct aircraft craft;

static void raise_incident(void)
{
	API_EXPECT(&craft.stack.admin, 200, "POST", "/plugins/dispatch/api/dispatch/mode",
		   "{\"mode\":\"manual\"}");
	API_EXPECT(&craft.stack.admin, 200, "POST", "/plugins/dispatch/api/incidents",
		   "{\"north\":15,\"east\":0,\"origin\":\"craft\"}");
}

static void place_a_person(void)
{
	looking_start_camera(&craft.stack, "craft", 15, 0, ",2,0.5");
}

static const struct subject {
	const char *plugin, *args;
	const char *at_work;   /* in its text, at a stage that takes under the 4 s of the hold */
	const char *completed; /* in the summary of a job that was seen through */
	void (*prepare)(void); /* or NULL */
	bool outlives_its_plugin;
} subjects[] = {
	{ "patrol", "{\"route\":\"10,0 70,0 70,30\",\"altitude\":10,\"speed\":5}", "point 2 of 3",
	  "3 of 3 points reached", .outlives_its_plugin = true },
	{ "inspect", "{\"north\":15,\"east\":0,\"radius\":8,\"altitude\":8,\"minutes\":0.05}",
	  "orbiting", .completed = "orbited for 3 s" },
	{ "dispatch", "{\"incident_id\":\"001\",\"altitude\":8,\"scene_seconds\":3}",
	  "on the scene", "stayed 3 s", .prepare = raise_incident },
	{ "search",
	  "{\"points\":\"15,0 15,25\",\"altitude\":10,\"look_altitude\":10,\"speed\":10,"
	  "\"looks\":2,\"look_seconds\":1}",
	  "point 1 of 2, look 2", "looked at 2 of 2 points", .prepare = place_a_person },
	{ "follow",
	  "{\"north\":15,\"east\":0,\"altitude\":10,\"transit_altitude\":10,\"minutes\":0.05}",
	  "following the person", "for the whole 3 s", .prepare = place_a_person },
};

static const struct subject *subject;
static struct process *plugin;

static json_t *view(void)
{
	return aircraft_get(&craft, "");
}

static double position(const char *axis)
{
	return json_get_number(json_object_get(view(), "position"), axis);
}

static bool plugin_answers(void)
{
	return api_call(&craft.stack.admin, "GET", test_text("/plugins/%s/args", subject->plugin),
			NULL)
		       .status == 200;
}

static void prepare(void)
{
	craft = aircraft_start((struct aircraft_kind){ "copter", false },
			       ARGS("--authority", "modes"),
			       ARGS("--home", "47,8,450", "--pilot", "auto", "--set",
				    "nav_wp_mission_restart=START"));
	plugin = strcmp(subject->plugin, "patrol") == 0
			 ? craft.patrol
			 : process_start(craft.stack.dir,
					 ARGS(test_text("muster-%s", subject->plugin)));
	AWAIT(plugin_answers() && json_get_bool(json_object_get(view(), "commands"), "takeoff"));
	if (subject->prepare)
		subject->prepare();
}

static const char *start_job(void)
{
	const char *id = aircraft_start_job(&craft, subject->plugin, subject->args);

	looking_await_text(&craft.stack, id, subject->at_work);
	return id;
}

static void order(const char *method, const char *what, const char *body)
{
	API_EXPECT(&craft.stack.admin, 200, method, test_text("/drones/craft/%s", what), body);
}

static const char *plugins_commands(void)
{
	return stack_sql(
		&craft.stack,
		test_text("SELECT group_concat(command) FROM activity WHERE operator = '%s' AND "
			  "command IN ('takeoff', 'goto', 'orbit', 'patrol', 'return_home', "
			  "'land')",
			  subject->plugin));
}

static const char *expect_end(const char *id, const char *result)
{
	const json_t *job = aircraft_expect_result(&craft, id, result);

	AWAIT(plugin_answers());

	const json_t *report = looking_report(&craft.stack, subject->plugin, id);

	ck_assert_str_eq(json_get_text(json_object_get(job, "links"), "report"), id);
	ck_assert_str_eq(json_get_text(report, "status"), result);
	ck_assert_str_eq(json_get_text(report, "ended"), json_get_text(job, "ended"));
	ck_assert_uint_eq(json_array_size(json_object_get(report, "photos")) > 0,
			  json_array_size(API_GET(&craft.stack.admin, "/cameras")) > 0);
	return json_get_text(report, "summary");
}

static void expect_at_home(void)
{
	AWAIT(aircraft_is_disarmed(&craft));
	ck_assert_double_lt(hypot(position("north"), position("east")), 5);
}

static bool is_holding(void)
{
	return strcmp(json_get_text(view(), "mode"), "AUTO_LOITER") == 0;
}

/* For longer than the job's present stage, so that a timer that ran on would show. */
static void expect_left_alone(void)
{
	usleep(5 * POLL_US);
	WAIT_UNTIL_DOING(is_holding(), 10, usleep(POLL_US));

	const char *before = plugins_commands();

	for (int i = 0; i < HELD_POLLS; i++) {
		usleep(POLL_US);
		ck_assert(is_holding());
	}
	ck_assert_str_eq(plugins_commands(), before);
}

START_TEST(a_hold_stops_its_clock_and_it_completes_after_resume)
{
	prepare();

	const char *id = start_job();

	order("POST", "hold", NULL);
	AWAIT(json_get_bool(aircraft_job(&craft, id), "paused"));
	expect_left_alone();
	ck_assert(!strstr(json_get_text(aircraft_job(&craft, id), "text"), "returning"));
	order("POST", "resume", NULL);
	ASSERT_CONTAINS(expect_end(id, "completed"), subject->completed);
	ck_assert(aircraft_is_disarmed(&craft));
	expect_at_home();
	process_stop_all();
}

START_TEST(a_takeover_and_a_failsafe_each_end_it)
{
	prepare();

	const char *id = start_job();

	order("POST", "control", "{\"force\":true}");
	ck_assert(!strstr(expect_end(id, "stopped"), subject->completed));
	expect_left_alone();

	/* The next job finds the aircraft in the air. */
	id = start_job();
	process_say(craft.pilot, "radio off");
	expect_end(id, "failsafe");
	expect_at_home();
	process_stop_all();
}

START_TEST(its_death_leaves_no_vehicle_in_the_air)
{
	const char *result = subject->outlives_its_plugin ? "completed" : "failed";

	prepare();

	const char *id = start_job();

	process_kill(plugin);
	aircraft_expect_result(&craft, id, result);
	expect_at_home();
	process_restart(plugin);
	ck_assert_int_eq(strstr(expect_end(id, result), subject->completed) != NULL,
			 subject->outlives_its_plugin);
	process_stop_all();
}

static int run(const char *name, const struct test_entry *entries, size_t count)
{
	for (subject = subjects; strcmp(subject->plugin, name) != 0;)
		if (++subject == subjects + ARRAY_LEN(subjects))
			return 1;
	return test_run_all(__FILE__, TEST_S, entries, count);
}

int mishaps_run_interruptions(const char *name)
{
	const struct test_entry entries[] = {
		ONCE(a_hold_stops_its_clock_and_it_completes_after_resume),
		ONCE(a_takeover_and_a_failsafe_each_end_it),
	};

	return run(name, entries, ARRAY_LEN(entries));
}

int mishaps_run_death(const char *name)
{
	return run(name, &ONCE(its_death_leaves_no_vehicle_in_the_air), 1);
}
