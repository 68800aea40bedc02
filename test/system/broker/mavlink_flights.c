#include "test/system/broker/mavlink_flights.h"

#include "test/system/plugins/looking.h"

#include <math.h>

enum { LEG_S = 120, TEST_S = 900 };

static struct mavlink_kind flown;
static struct mavlink_rig rig;

static bool is_plane(void)
{
	return flown.firmware == FIRMWARE_PLANE;
}

static bool is_rover(void)
{
	return flown.firmware == FIRMWARE_ROVER;
}

/* The side of the square that it travels, and its height, in metres. */
static double side(void)
{
	return is_plane() ? 400 : 30;
}

static double height(void)
{
	return is_plane() ? 50 : 8;
}

/* Reading the view */

static json_t *view(void)
{
	return aircraft_get(&rig.craft, "");
}

static json_t *part(const char *name)
{
	return json_object_get(view(), name);
}

static double distance_to(double north, double east)
{
	json_t *at = part("position");

	return hypot(json_get_number(at, "north") - north, json_get_number(at, "east") - east);
}

static double speed(void)
{
	json_t *velocity = part("velocity");

	return hypot(json_get_number(velocity, "north"), json_get_number(velocity, "east"));
}

static int64_t item(void)
{
	ck_assert_msg(!json_has_text(part("task"), "outcome", "failed"), "%s",
		      json_get_text(part("task"), "text"));
	return json_get_integer(part("task"), "item");
}

/* Commanding */

static void command(const char *name, const char *args)
{
	API_EXPECT(&rig.craft.stack.admin, 200, "POST", test_text("/drones/craft/%s", name), args);
}

static void expect_refusal(const char *name, const char *args, const char *why)
{
	API_SAYS(&rig.craft.stack.admin, 422, "POST", test_text("/drones/craft/%s", name), args,
		 why);
}

static void expect_done(void)
{
	AWAIT(json_has_text(part("task"), "phase", "ended"), 2 * LEG_S);
	ck_assert_msg(json_has_text(part("task"), "outcome", "done"), "not done: %s",
		      json_get_text(part("task"), "text"));
}

static const char *at(double north, double east, const char *more)
{
	return test_text("{\"north\": %g, \"east\": %g, \"altitude\": %g%s}", north, east, height(),
			 more);
}

static void take_off(void)
{
	if (is_rover())
		return;
	command("takeoff", test_text("{\"altitude\": %g}", height()));
	expect_done();
	AWAIT(fabs(json_get_number(part("position"), "altitude") - height()) <
		      (is_plane() ? 8 : 1.5),
	      5);
}

static void expect_to_stay(void)
{
	/* The telemetry may be published a moment after the answer. */
	AWAIT(is_plane() || speed() < 1, 3);

	json_t *start = part("position");

	for (int i = 0; i < 15; i++) {
		mavlink_rig_pause();
		ck_assert_double_lt(distance_to(json_get_number(start, "north"),
						json_get_number(start, "east")),
				    is_plane() ? 260 : 2);
		ck_assert_double_gt(json_get_number(part("position"), "altitude"),
				    json_get_number(start, "altitude") - (is_plane() ? 10 : 1));
	}
}

/* A plane lands only by a pattern in its mission. This one comes in from the south. */
static void give_landing_pattern(void)
{
	if (!is_plane())
		return;

	double lat = json_get_number(part("home"), "lat"),
	       lon = json_get_number(part("home"), "lon");
	const char *file =
		test_text("QGC WPL 110\n"
			  "0\t1\t0\t16\t0\t0\t0\t0\t%.7f\t%.7f\t488\t1\n"
			  "1\t0\t2\t189\t0\t0\t0\t0\t0\t0\t0\t1\n"
			  "2\t0\t3\t16\t0\t0\t0\t0\t%.7f\t%.7f\t45\t1\n"
			  "3\t0\t3\t16\t0\t0\t0\t0\t%.7f\t%.7f\t30\t1\n"
			  "4\t0\t3\t21\t0\t0\t0\t0\t%.7f\t%.7f\t0\t1\n",
			  lat, lon, lat - 0.006, lon + 0.002, lat - 0.004, lon, lat, lon);

	API_EXPECT(&rig.craft.stack.admin, 200, "PUT", "/drones/craft/mission", file);
}

static void start(const char *authority)
{
	rig = mavlink_rig_start(flown, authority);
}

/* Commands */

static double bearing_from(double north, double east)
{
	json_t *position = part("position");

	return atan2(json_get_number(position, "east") - east,
		     json_get_number(position, "north") - north);
}

static void orbit(double north, double east)
{
	double turned = 0, last;

	command("orbit", at(north, east, ", \"radius\": 10, \"speed\": 3"));
	AWAIT(json_get_bool(part("task"), "arrived"), LEG_S);
	last = bearing_from(north, east);
	for (int64_t limit_ms = clock_now_ms() + LEG_S * INT64_C(1000);
	     fabs(turned) < M_PI * 2 / 3;) {
		mavlink_rig_pause();

		double now = bearing_from(north, east);

		turned += remainder(now - last, 2 * M_PI);
		last = now;
		ck_assert_double_lt(distance_to(north, east), is_plane() ? 200 : 16);
		ck_assert_int_lt(clock_now_ms(), limit_ms);
	}
}

START_TEST(every_command_shows_on_the_vehicle)
{
	bool turns = !is_plane() && !is_rover();
	double wanted = is_plane() ? 18 : 2;

	start("arm");
	command("arm", NULL);
	ck_assert(json_get_bool(view(), "armed"));
	if (!is_rover())
		expect_refusal("goto", at(side(), 0, ""), "on the ground");
	command("disarm", NULL);
	ck_assert(aircraft_is_disarmed(&rig.craft));
	take_off();

	command("goto",
		at(side(), side(),
		   test_text(", \"speed\": %g%s", wanted, turns ? ", \"heading\": 270" : "")));
	AWAIT(distance_to(0, 0) > side() / 2 && fabs(speed() - wanted) < wanted / 5, LEG_S);
	command("hold", NULL);
	expect_to_stay();
	command("resume", NULL);
	expect_done();

	/* The view's position may trail its task by one report. */
	AWAIT(distance_to(side(), side()) < (is_plane() ? 160 : 3.5), 2);
	if (turns)
		AWAIT(fabs(json_get_number(part("position"), "heading") - 270) < 10, 20);
	orbit(side(), side() / 2);

	command("return_home", NULL);
	expect_done();
	ck_assert_double_lt(distance_to(0, 0), is_plane() ? 200 : 6);
	ck_assert(aircraft_is_disarmed(&rig.craft) != is_plane());
	if (is_plane()) {
		expect_refusal("land", NULL, "no landing pattern");
	} else if (is_rover()) {
		command("goto", at(side(), 0, ""));
	} else {
		take_off();
		command("land", NULL);
		expect_done();
		ck_assert(aircraft_is_disarmed(&rig.craft));
		take_off();
		expect_refusal("disarm", NULL, "in the air");
	}
	command("kill", "{\"confirm\": true}");
	ck_assert(aircraft_is_disarmed(&rig.craft));
	mavlink_rig_stop(&rig);
}
END_TEST

/* Patrols */

static const char *start_patrol(int loops)
{
	return aircraft_start_job(&rig.craft, "patrol",
				  test_text("{\"route\": [[%g,0], [%g,%g], [0,%g]], \"altitude\": "
					    "%g, \"speed\": %d, \"loops\": %d}",
					    side(), side(), side(), side(), height(),
					    is_plane() ? 20 : 4, loops));
}

static const char *patrol_under_way(void)
{
	const char *id = start_patrol(9);

	AWAIT(json_has_text(part("task"), "phase", "running") &&
		      json_has_text(view(), "mode_kind", "mission") &&
		      distance_to(0, 0) > side() / 3 && speed() > 1,
	      LEG_S);
	return id;
}

static void expect_to_pass(int index, double north, double east)
{
	double nearest = INFINITY;

	/* On a busy machine it may have passed already, but then it must be out on the route. */
	if (item() > index) {
		ck_assert_double_gt(distance_to(0, 0), side() / 2);
		return;
	}
	WAIT_UNTIL_DOING(item() > index, LEG_S,
			 (usleep(40000), nearest = fmin(nearest, distance_to(north, east))));
	ck_assert_double_lt(nearest, side() / 2.5);
}

START_TEST(a_patrol_is_held_resumed_adopted_and_completed)
{
	start("arm");
	give_landing_pattern();

	const char *id = start_patrol(2);

	expect_to_pass(0, side(), 0);
	command("hold", NULL);
	AWAIT(json_get_bool(aircraft_job(&rig.craft, id), "paused"), 10);
	expect_to_stay();
	command("resume", NULL);
	expect_to_pass(1, side(), side());
	process_kill(rig.craft.mspd);
	process_restart(rig.craft.mspd);
	ASSERT_CONTAINS(
		json_get_text(aircraft_expect_result(&rig.craft, id, "completed"), "reason"),
		"passed every point");
	ck_assert(aircraft_is_disarmed(&rig.craft));
	ck_assert_double_lt(distance_to(0, 0), is_plane() ? 200 : 6);
	mavlink_rig_stop(&rig);
}
END_TEST

/* Failsafes and the pilot */

static void expect_end(const char *id, const char *result, const char *reason)
{
	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&rig.craft, id, result), "reason"),
			reason);
}

START_TEST(the_pilot_takes_over_and_then_the_radio_fails)
{
	start("arm");

	const char *id = patrol_under_way();

	mavlink_rig_say(&rig, "pilot loiter");
	expect_end(id, "stopped", "the pilot selected");
	expect_refusal("goto", at(0, 0, ""), "the pilot has it");
	expect_refusal("return_home", NULL, "the pilot has it");
	mavlink_rig_say(&rig, "pilot guided");
	AWAIT(json_get_bool(part("commands"), "goto"), 10);

	id = patrol_under_way();
	mavlink_rig_say(&rig, "radio off");
	AWAIT(!json_get_bool(view(), "online"), 10);
	sleep(flown.real || flown.firmware == FIRMWARE_PX4
		      ? 13
		      : 5); /* past the vehicle's own timeout */
	mavlink_rig_say(&rig, "radio on");
	expect_end(id, "failsafe", "station_link_lost");
	mavlink_rig_stop(&rig);
}
END_TEST

static const struct {
	const char *line, *cause;
} faults[] = { { "battery critical", "battery" },
	       { "gps off", "position_lost" },
	       { "rc off", "rc_link_lost" } };

START_TEST(a_failsafe_ends_the_job_with_its_cause)
{
	start("arm");

	const char *id = patrol_under_way();

	mavlink_rig_say(&rig, faults[_i].line);
	expect_end(id, "failsafe", faults[_i].cause);
	expect_refusal("goto", at(0, 0, ""), "failsafe");
	mavlink_rig_stop(&rig);
}
END_TEST

/* Plugins */

static const struct {
	const char *plugin, *args, *summary;
} jobs[] = {
	{ "inspect", "{'north':15,'east':0,'radius':8,'altitude':8,'minutes':0.05}",
	  " s and took 1 photo" },
	{ "dispatch", "{'incident_id':'001','altitude':8,'scene_seconds':3}", "stayed 3 s" },
	{ "search",
	  "{'points':'15,0 "
	  "15,25','altitude':10,'look_altitude':10,'speed':10,'looks':2,'look_seconds':1}",
	  "looked at 2 of 2 points" },
	{ "follow", "{'north':15,'east':0,'altitude':10,'transit_altitude':10,'minutes':0.05}",
	  "for the whole 3 s" },
};

static void raise_incident(void)
{
	API_EXPECT(&rig.craft.stack.admin, 200, "POST", "/plugins/dispatch/api/dispatch/mode",
		   "{\"mode\":\"manual\"}");
	API_EXPECT(&rig.craft.stack.admin, 200, "POST", "/plugins/dispatch/api/incidents",
		   "{\"north\":15,\"east\":0,\"origin\":\"craft\"}");
}

START_TEST(a_plugins_job_is_completed)
{
	start("arm");
	looking_start_plugin(&rig.craft.stack, jobs[_i].plugin);
	if (strcmp(jobs[_i].plugin, "dispatch") == 0)
		raise_incident();
	else
		looking_start_camera(&rig.craft.stack, "craft", 15, 0, ",2,0.5");

	const char *id =
		aircraft_start_job(&rig.craft, jobs[_i].plugin, test_requote(jobs[_i].args));

	aircraft_expect_result(&rig.craft, id, "completed");
	ASSERT_CONTAINS(
		json_get_text(looking_report(&rig.craft.stack, jobs[_i].plugin, id), "summary"),
		jobs[_i].summary);
	AWAIT(aircraft_is_disarmed(&rig.craft), LEG_S);
	ck_assert_double_lt(distance_to(0, 0), 6);
	mavlink_rig_stop(&rig);
}
END_TEST

#define RUN(kind, ...)                                       \
	const struct test_entry entries[] = { __VA_ARGS__ }; \
	flown = kind;                                        \
	return test_run_all(__FILE__, TEST_S, entries, ARRAY_LEN(entries))

int mavlink_flights_run_commands(struct mavlink_kind kind)
{
	RUN(kind, ONCE(every_command_shows_on_the_vehicle));
}

int mavlink_flights_run_patrols(struct mavlink_kind kind)
{
	RUN(kind, ONCE(a_patrol_is_held_resumed_adopted_and_completed));
}

int mavlink_flights_run_failsafes(struct mavlink_kind kind)
{
	kind.time_scale = 3; /* so that it is still in the air when the radio is back */
	RUN(kind, ONCE(the_pilot_takes_over_and_then_the_radio_fails),
	    EACH(a_failsafe_ends_the_job_with_its_cause, faults));
}

int mavlink_flights_run_plugins(struct mavlink_kind kind)
{
	RUN(kind, EACH(a_plugins_job_is_completed, jobs));
}
