/* muster-patrol under the real daemons, with a scripted vehicle. */
#include "test/support/fixture.h"
#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

#define SQUARE "\"route\":\"40,0 40,40 0,40 10,10\""

static struct stack stack;
static struct process *plugin;
static struct scripted_link *wing;
static const char *job_path;

static bool wing_is_online(void)
{
	return json_get_bool(api_call(&stack.admin, "GET", "/drones/wing1", NULL).json, "online");
}

static void start(void)
{
	stack = stack_start(NULL);
	wing = scripted_link_start(stack.dir, "wing1");
	plugin = process_start(stack.dir, ARGS("muster-patrol"));
	WAIT_UNTIL(process_printed(plugin, "announced") && wing_is_online(), 20);
}

static void finish(void)
{
	scripted_link_stop(wing);
	process_stop_all();
}

static struct api_reply request_patrol(const char *args)
{
	return api_call(&stack.admin, "POST", "/drones/wing1/job",
			test_text("{\"plugin\":\"patrol\",\"args\":{%s}}", args));
}

static void start_patrol(const char *args)
{
	struct api_reply reply = request_patrol(args);

	ck_assert_msg(reply.status == 200, "%s", reply.text);
	job_path = test_text("/jobs/%s", json_get_text(reply.json, "id"));
}

static const char *job_member(const char *key)
{
	return json_get_text(api_call(&stack.admin, "GET", job_path, NULL).json, key);
}

#define WAIT_FOR_JOB(key, text) WAIT_UNTIL(strstr(job_member(key), text), 30)

static void fly_to(int item)
{
	SCRIPT(wing, vehicle->status.armed = TRUTH_YES; vehicle->status.landed = TRUTH_NO;
	       vehicle->status.mode = MODE_MISSION; vehicle->status.task.phase = PHASE_RUNNING;
	       vehicle->status.task.item = item);
}

static void assert_flown_untouched(void)
{
	ck_assert_str_eq(job_member("status"), "running");
	scripted_link_end_task(wing, OUTCOME_DONE, "landed");
	WAIT_FOR_JOB("result", "completed");
	ck_assert_uint_eq(scripted_link_count(wing, COMMAND_PATROL), 1);
	ck_assert_uint_eq(scripted_link_count(wing, COMMAND_CANCEL), 0);
	ck_assert_uint_eq(scripted_link_count(wing, COMMAND_RETURN_HOME), 0);
}

START_TEST(the_text_follows_the_vehicle)
{
	start();
	SCRIPT(wing, vehicle->waits_for_pilot = true);
	start_patrol(SQUARE ",\"loops\":2,\"speed\":\"7\"");
	WAIT_FOR_JOB("text", "waiting for the pilot");

	struct command sent = scripted_link_last(wing, COMMAND_PATROL);

	ck_assert_uint_eq(sent.route.count, 4);
	ck_assert_double_eq_tol(geo_offset_from(SCRIPTED_HOME, sent.route.items[2].point).east, 40,
				0.1);
	ck_assert_double_eq(sent.height, 30);
	ck_assert_double_eq(sent.speed, 7);
	fly_to(5);
	WAIT_FOR_JOB("text", "point 2 of 4, loop 2 of 2");
	SCRIPT(wing, vehicle->status.task.phase = PHASE_PAUSED);
	WAIT_FOR_JOB("text", "paused: point 2 of 4");
	fly_to(6);
	WAIT_FOR_JOB("text", "point 3 of 4");
	SCRIPT(wing, vehicle->silent = true);
	WAIT_FOR_JOB("text", "no contact with the vehicle; last known: point 3 of 4");
	SCRIPT(wing, vehicle->silent = false);
	fly_to(8);
	WAIT_FOR_JOB("text", "returning home");
	assert_flown_untouched();
	WAIT_UNTIL(process_printed(plugin, "has ended"), 20);
	finish();
}
END_TEST

START_TEST(bad_arguments_reach_no_vehicle)
{
	static const char *const cases[][2] = {
		{ "", "route is required" },
		{ "\"route\":\"40,0 40\"", "point 2, '40', is neither" },
		{ SQUARE ",\"altitude\":1", "altitude must be at least 2" },
		{ SQUARE ",\"altitude\":121", "altitude must be at most 120" },
		{ SQUARE ",\"start\":4", "past the route's last point" },
		{ SQUARE ",\"datum\":\"sea\"", "needs points in latitude" },
		{ SQUARE ",\"points\":\"1,1\"", "either points or route" },
		{ SQUARE ",\"alt\":20", "unknown argument 'alt'" },
	};

	start();
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct api_reply reply = request_patrol(cases[i][0]);

		ASSERT_CONTAINS(reply.text, cases[i][1]);
		ck_assert_int_eq(reply.status, 422);
	}
	ck_assert_uint_eq(scripted_link_count(wing, COMMAND_PATROL), 0);
	finish();
}
END_TEST

START_TEST(a_refused_route_fails_with_the_reason)
{
	start();
	SCRIPT(wing, vehicle->manner = SCRIPTED_REFUSES);
	start_patrol(SQUARE);
	WAIT_FOR_JOB("result", "failed");
	ASSERT_CONTAINS(job_member("reason"), "use the radio");
	ck_assert_uint_eq(scripted_link_count(wing, COMMAND_RETURN_HOME), 0);
	finish();
}
END_TEST

static void (*const endings[])(struct process *) = { process_kill, process_stop };

START_TEST(a_restarted_plugin_rejoins)
{
	start();
	start_patrol(SQUARE);
	WAIT_FOR_JOB("text", "point 1 of 4");
	endings[_i](plugin);
	fly_to(2);
	process_restart(plugin);
	WAIT_FOR_JOB("text", "point 3 of 4");
	assert_flown_untouched();
	finish();
}
END_TEST

START_TEST(a_restarted_fleetd_is_found_again)
{
	start();
	start_patrol(SQUARE);
	WAIT_FOR_JOB("text", "point 1 of 4");
	process_kill(stack.fleetd);
	fly_to(1);
	stack_start_fleetd(&stack, NULL);
	WAIT_FOR_JOB("text", "point 2 of 4");
	assert_flown_untouched();
	WAIT_UNTIL(request_patrol(SQUARE).status == 200, 20);
	finish();
}
END_TEST

START_TEST(it_may_start_before_fleetd)
{
	stack.dir = test_folder();
	plugin = process_start(stack.dir, ARGS("muster-patrol"));
	ASSERT_CONTAINS(plugin->address, "http://127.0.0.1:");
	ck_assert(!process_printed(plugin, "announced"));
	stack_start_fleetd(&stack, NULL);
	WAIT_UNTIL(process_printed(plugin, "announced"), 20);
	process_stop_all();
}
END_TEST

static json_t *report(void)
{
	return API_GET(&stack.admin, test_text("/plugins/patrol/reports/%s", job_member("id")));
}

static json_t *reported_point(size_t index)
{
	return json_array_get(json_object_get(report(), "points"), index);
}

START_TEST(the_report_credits_only_what_the_vehicle_showed)
{
	start();
	process_start(stack.dir, ARGS("camerad", "--simulate", "wing1"));
	start_patrol(SQUARE);
	WAIT_FOR_JOB("text", "point 1 of 4");
	SCRIPT(wing, vehicle->telemetry.position.point = geo_point_towards(SCRIPTED_HOME, 0, 38);
	       vehicle->status.task.item = 1);
	WAIT_FOR_JOB("text", "point 2 of 4");
	process_kill(plugin);
	fly_to(2);
	WAIT_UNTIL(json_get_number(API_GET(&stack.admin, job_path), "progress") > 0.3, 20);
	API_EXPECT(&stack.admin, 200, "POST", "/drones/wing1/return_home", NULL);
	process_restart(plugin);
	WAIT_UNTIL(process_printed(plugin, "announced"), 20);
	ck_assert_str_eq(json_get_text(report(), "status"), "stopped");
	ck_assert_str_eq(json_get_text(report(), "summary"),
			 "2 of 4 points reached (1 by the vehicle's count alone), 1 photo");
	ck_assert_int_eq(json_get_integer(reported_point(0), "photo"), 1);
	ck_assert(json_is_null(json_object_get(reported_point(1), "off_target_m")));
	ck_assert_str_eq(json_get_text(reported_point(2), "status"), "not_reached");
	ck_assert(!json_get_bool(report(), "landed"));
	ASSERT_CONTAINS(process_run(stack.dir, ARGS("fleetctl", "job", "wing1", "--photos",
						    test_text("%s/out", stack.dir)))
				.output,
			"saved 1 of 1 photos");
	finish();
}
END_TEST

#define CTL(...) process_run(stack.dir, ARGS("fleetctl", __VA_ARGS__))
#define CTL_EXPECT(status, part, ...) process_expect(CTL(__VA_ARGS__), status, part)

START_TEST(a_saved_route_is_flown_on_schedule)
{
	start();
	CTL_EXPECT(1, "none is saved", "schedule", "add", "round", "wing1", "--every", "1");
	CTL_EXPECT(1, "HH:MM", "schedule", "add", "round", "wing1", "1,1", "--at", "25:00");
	CTL_EXPECT(0, "", "route", "save", "wing1", "10,0 10,-20.5");
	process_kill(plugin);
	process_restart(plugin);
	WAIT_UNTIL(strstr(CTL("route").output, "wing1: 10,0 10,-20.5"), 20);
	CTL_EXPECT(0, "every 0.05 min", "schedule", "add", "round", "wing1", "--every", "0.05",
		   "--alt", "12");
	WAIT_UNTIL(scripted_link_count(wing, COMMAND_PATROL), 20);
	ck_assert_uint_eq(scripted_link_last(wing, COMMAND_PATROL).route.count, 2);
	ck_assert_double_eq(scripted_link_last(wing, COMMAND_PATROL).height, 12);
	WAIT_UNTIL_DOING(strstr(CTL("schedule").output, "skipped: "), 20, usleep(200000));
	CTL_EXPECT(0, "Removed", "route", "remove", "wing1");
	CTL_EXPECT(0, "  off  ", "schedule", "off", "round");
	ck_assert_uint_eq(scripted_link_count(wing, COMMAND_PATROL), 1);

	/* The patrol under way keeps the route that it started with. */
	job_path = "/drones/wing1/job";
	process_kill(plugin);
	fly_to(1);
	process_restart(plugin);
	WAIT_FOR_JOB("text", "point 2 of 2");
	API_EXPECT(&stack.admin, 200, "POST", "/plugins/patrol/drones/wing1/pause", NULL);
	WAIT_FOR_JOB("text", "paused");
	API_EXPECT(&stack.admin, 200, "POST", "/plugins/patrol/drones/wing1/resume", NULL);
	finish();
}
END_TEST

/* Has the vehicle fly a saved route, and returns the first point that it was sent. */
static struct geo_point first_point(struct scripted_link *link, const char *name, const char *route)
{
	size_t before = scripted_link_count(link, COMMAND_PATROL);

	CTL_EXPECT(0, "", "patrol", name, "--route", route, "--no-wait");
	WAIT_UNTIL(scripted_link_count(link, COMMAND_PATROL) > before, 20);

	struct geo_point point = scripted_link_last(link, COMMAND_PATROL).route.items[0].point;

	CTL_EXPECT(0, "", "job", name, "--stop");
	return point;
}

static void store_as_0_2_0(void)
{
	sqlite3 *db;

	sqlite3_open(test_text("%s/plugin-patrol/plugin.db", stack.dir), &db);
	sqlite3_busy_timeout(db, 10000);
	ck_assert_int_eq(
		sqlite3_exec(db,
			     "INSERT INTO state VALUES ('route', 'old', "
			     "'{\"points\":[[40.0,0.0]],\"operator\":\"admin\"}'),"
			     " ('schedule', 'old', "
			     "'{\"name\":\"old\",\"drone\":\"wing1\",\"every_minutes\":60.0,"
			     "\"args\":{\"route\":[[40.0,0.0]]},\"enabled\":false,\"next\":null,"
			     "\"last\":null,"
			     "\"operator\":\"admin\",\"updated\":\"2027-01-01T00:00:00Z\"}')",
			     NULL, NULL, NULL),
		SQLITE_OK);
	sqlite3_close(db);
}

START_TEST(what_is_saved_lies_in_one_place_for_every_vehicle)
{
	const struct geo_point other_home = geo_point_towards(SCRIPTED_HOME, 90, 23);
	const struct geo_point north = geo_point_towards(SCRIPTED_HOME, 0, 40);
	const struct geo_point other_north = geo_point_towards(other_home, 0, 40);

	start();

	struct scripted_link *other = scripted_link_start(stack.dir, "wing2");

	SCRIPT(other,
	       vehicle->telemetry.position.point = vehicle->telemetry.home.point = other_home);
	WAIT_UNTIL(strstr(api_call(&stack.admin, "GET", "/drones/wing2", NULL).text, "8.0003"), 20);
	CTL_EXPECT(0, "fixed at 47.0003593,8.0000000", "route", "save", "fence", "40,0", "--origin",
		   "wing1");
	ck_assert_double_lt(geo_distance(first_point(other, "wing2", "fence"), north), 0.1);

	/* Where the homes differ and none is named, the first flight decides. */
	CTL_EXPECT(0, "first vehicle that flies it", "route", "save", "gate", "40,0");
	ck_assert_double_lt(geo_distance(first_point(other, "wing2", "gate"), other_north), 0.1);
	ck_assert_double_lt(geo_distance(first_point(wing, "wing1", "gate"), other_north), 0.1);
	ASSERT_CONTAINS(
		CTL("schedule", "add", "new", "wing1", "40,0", "--every", "60", "--json").output,
		"\"points\":[{\"lat\":47.000359");

	store_as_0_2_0();
	ck_assert_double_lt(geo_distance(first_point(wing, "wing1", "old"), north), 0.1);
	ck_assert_double_lt(geo_distance(first_point(other, "wing2", "old"), other_north), 0.1);
	CTL_EXPECT(0, "40,0 (relative to the home of the vehicle that flies it)", "route", "show",
		   "old");
	CTL_EXPECT(0, "1 point, relative", "schedule", "on", "old");
	scripted_link_stop(other);
	finish();
}

START_TEST(degrees_are_flown_as_degrees_from_the_start_index)
{
	start();
	CTL_EXPECT(2, "could be metres or degrees", "patrol", "wing1", "47.01,8.01");
	CTL_EXPECT(0, "", "patrol", "wing1", "47.0010,8.0010@20", "47.0020,8.0010@35", "47.0020,8",
		   "--start", "1", "--speed", "18", "--no-wait");
	WAIT_UNTIL(scripted_link_count(wing, COMMAND_PATROL), 20);

	struct command sent = scripted_link_last(wing, COMMAND_PATROL);

	ck_assert_double_eq(sent.route.items[1].point.lat, 47.002);
	ck_assert_double_eq(sent.route.items[1].altitude, 35);
	ck_assert_double_eq(sent.speed, 18);
	ck_assert_int_eq(sent.start, 1);
	job_path = test_text("/jobs/%s", sent.job);
	fly_to(2);
	WAIT_FOR_JOB("text", "point 3 of 3");
	assert_flown_untouched();
	ck_assert_str_eq(json_get_text(reported_point(0), "status"), "skipped");
	ck_assert_double_eq(json_get_number(json_object_get(reported_point(1), "target"), "north"),
			    222.6);
	ASSERT_CONTAINS(json_get_text(report(), "summary"), "2 of 3 points reached");
	finish();
}

static const char *longest_route(void)
{
	char *text;
	size_t length;
	FILE *out = must(open_memstream(&text, &length));

	for (int i = 0; i < 10000; i++)
		fprintf(out,
			"%s{\"lat\": %.7f, \"lon\": %.7f, \"altitude\": 42.125, \"speed\": 5.125, "
			"\"hold\": 1.125}%30s",
			i ? "," : "", 47.0003 + (i - i % 100) * 1.1e-7, 8.0003 + i % 100 * 1.1e-5,
			"");
	fclose(out);

	const char *args = test_text("\"points\":[%s]", text);

	free(text);
	return args;
}

static size_t points_of_job(void)
{
	const json_t *job = API_GET(&stack.admin, job_path);

	ck_assert_ptr_null(json_object_get(job, "args_omitted"));
	return json_array_size(json_object_get(json_object_get(job, "args"), "points"));
}

static int64_t bytes_written_by_jobd(void)
{
	const char *io = fixture_text(test_text("/proc/%d/io", stack.jobd->pid));

	return strtoll(strstr(io, "wchar: ") + strlen("wchar: "), NULL, 10);
}

START_TEST(the_longest_route_is_stored_once_and_burdens_no_list)
{
	start();
	start_patrol(longest_route());
	WAIT_UNTIL(scripted_link_count(wing, COMMAND_PATROL), 30);
	ck_assert_uint_eq(scripted_link_last(wing, COMMAND_PATROL).route.count, 10000);
	ck_assert_uint_eq(points_of_job(), 10000);
	process_kill(stack.jobd);
	process_restart(stack.jobd);
	fly_to(1);
	WAIT_UNTIL(strstr(api_call(&stack.admin, "GET", "/jobs/active", NULL).text, "point 2 of"),
		   30);

	int64_t written = bytes_written_by_jobd();

	for (int item = 2; item < 12; item++) {
		fly_to(item);
		WAIT_UNTIL(strstr(api_call(&stack.admin, "GET", "/jobs/active", NULL).text,
				  test_text("point %d of", item + 1)),
			   30);
	}
	/* This leaves room for its log's reserve of 4 MB, and for one checkpoint. */
	ck_assert_int_lt(bytes_written_by_jobd() - written, 8 << 20);
	API_EXPECT(&stack.admin, 200, "POST", "/drones/wing1/hold", NULL);
	API_EXPECT(&stack.admin, 200, "POST", "/drones/wing1/resume", NULL);
	API_EXPECT(&stack.admin, 200, "DELETE", "/drones/wing1/job", NULL);
	ck_assert_uint_eq(points_of_job(), 10000);
	API_SAYS(&stack.admin, 200, "GET", "/jobs", NULL, "\"args_omitted\":true");
	ck_assert_uint_lt(strlen(api_call(&stack.admin, "GET", "/log", NULL).text), 64 << 10);
	finish();
}
END_TEST

START_TEST(a_saved_route_may_have_ten_thousand_points)
{
	start();
	API_EXPECT(&stack.admin, 200, "PUT", "/plugins/patrol/routes/long",
		   test_text("{%s}", longest_route()));
	API_SAYS(&stack.admin, 422, "POST", "/drones/wing1/job",
		 test_requote("{'plugin':'patrol','args':{'saved':'long','loops':2}}"),
		 "at most 10,000");
	start_patrol("\"saved\":\"long\"");
	WAIT_FOR_JOB("text", "point 1 of 10000");
	ck_assert_uint_eq(scripted_link_last(wing, COMMAND_PATROL).route.count, 10000);
	fly_to(9000);
	WAIT_FOR_JOB("text", "point 9001 of 10000");
	assert_flown_untouched();
	ASSERT_CONTAINS(json_get_text(report(), "summary"), "10000 of 10000");
	finish();
}

TEST_MAIN(90, ONCE(a_saved_route_may_have_ten_thousand_points),
	  ONCE(the_longest_route_is_stored_once_and_burdens_no_list),
	  ONCE(what_is_saved_lies_in_one_place_for_every_vehicle),
	  ONCE(degrees_are_flown_as_degrees_from_the_start_index),
	  ONCE(the_report_credits_only_what_the_vehicle_showed),
	  ONCE(a_saved_route_is_flown_on_schedule), ONCE(the_text_follows_the_vehicle),
	  ONCE(bad_arguments_reach_no_vehicle), ONCE(a_refused_route_fails_with_the_reason),
	  EACH(a_restarted_plugin_rejoins, endings), ONCE(a_restarted_fleetd_is_found_again),
	  ONCE(it_may_start_before_fleetd))
