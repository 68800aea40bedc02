/* muster-dispatch under the real daemons, with scripted vehicles. */
#include "test/support/scripted_link.h"
#include "test/system/plugins/looking.h"

#include <math.h>

#define API "/plugins/dispatch/api"
#define HERE "\"lat\":47.001,\"lon\":8"

enum { MAX_LINKS = 53 };

static struct stack stack;
static struct process *plugin;
static struct scripted_link *links[MAX_LINKS];
static size_t link_count;

static const char *get(const char *path)
{
	return api_call(&stack.admin, "GET", path, NULL).text;
}

static json_t *post(int status, const char *path, const char *body)
{
	return API_EXPECT(&stack.admin, status, "POST", path, body);
}

/* Named v0 and on, each 10 m farther from the incidents than the last. */
static void start(size_t vehicles)
{
	stack = stack_start(NULL);
	for (link_count = 0; link_count < vehicles; link_count++) {
		struct geo_point at =
			geo_point_towards(SCRIPTED_HOME, 180, 10.0 * (double)link_count);

		links[link_count] = scripted_link_start(stack.dir, test_text("v%zu", link_count));
		SCRIPT(links[link_count], vehicle->telemetry.position.point = at;
		       vehicle->telemetry.home.point = at);
		WAIT_UNTIL(strstr(get(test_text("/drones/v%zu", link_count)), "\"goto\":true"), 20);
	}
	plugin = process_start(stack.dir, ARGS("muster-dispatch"));
	WAIT_UNTIL(strstr(get(API "/dispatch/status"), "waiting"), 20);
}

static void finish(void)
{
	for (size_t i = 0; i < link_count; i++)
		scripted_link_stop(links[i]);
	process_stop_all();
}

static json_t *incident(const char *id)
{
	return api_call(&stack.admin, "GET", test_text(API "/incidents/%s", id), NULL).json;
}

#define AWAIT_INCIDENT(id, key, part) WAIT_UNTIL(strstr(json_get_text(incident(id), key), part), 30)

static const char *why_not(const char *id, const char *drone)
{
	json_t *each;
	size_t index;
	const json_t *passed = json_object_get(incident(id), "passed_over");

	json_array_foreach(passed, index, each)
		if (strcmp(json_get_text(each, "drone"), drone) == 0)
			return json_get_text(each, "reason");
	return "";
}

/* Waits for the command, and shows it done. */
static void carry_out(struct scripted_link *link, enum command_kind kind)
{
	WAIT_UNTIL(scripted_link_count(link, kind), 20);
	SCRIPT(link, vehicle->status.task.phase = PHASE_ENDED;
	       vehicle->status.task.outcome = OUTCOME_DONE);
}

#define CTL(status, ...) \
	process_expect(process_run(stack.dir, ARGS("fleetctl", __VA_ARGS__)), status, "")

START_TEST(the_closest_able_vehicle_goes_and_the_others_are_explained)
{
	start(7);
	SCRIPT(links[0], vehicle->telemetry.battery.percent = 30);
	SCRIPT(links[1], vehicle->refusals[COMMAND_TAKEOFF] = "no consent");
	SCRIPT(links[2], vehicle->telemetry.battery.percent = NAN);
	post(200, "/drones/v3/control", NULL);
	SCRIPT(links[4], vehicle->status.kind = KIND_ROVER;
	       vehicle->telemetry.battery.percent = NAN; vehicle->telemetry.battery.voltage = 21.5);
	WAIT_UNTIL(strstr(get("/drones/v4"), "rover") && strstr(get("/drones/v4"), "21.5"), 20);
	CTL(0, "incidents", "set", "scene_seconds=0");
	CTL(0, "dispatch", "47.001, 8", "--type", "fire");
	AWAIT_INCIDENT("001", "assigned_to", "v5");
	ASSERT_CONTAINS(why_not("001", "v0"), "has 30%, and 223 m there and back takes 36%");
	ASSERT_CONTAINS(why_not("001", "v1"), "cannot take off: no consent");
	ASSERT_CONTAINS(why_not("001", "v2"), "unknown");
	ASSERT_CONTAINS(why_not("001", "v3"), "controlled by admin");
	ASSERT_CONTAINS(why_not("001", "v4"), "its battery has 11%");
	ASSERT_CONTAINS(CTL(0, "incidents", "show", "1"), "not v6: farther, at 171 m");

	carry_out(links[5], COMMAND_TAKEOFF);
	WAIT_UNTIL(scripted_link_count(links[5], COMMAND_GOTO), 20);
	ck_assert_double_lt(geo_distance(scripted_link_last(links[5], COMMAND_GOTO).target,
					 (struct geo_point){ 47.001, 8 }),
			    0.2);
	ck_assert_str_eq(json_get_text(incident("001"), "status"), "dispatched");
	carry_out(links[5], COMMAND_GOTO);
	AWAIT_INCIDENT("001", "status", "resolved");

	/* The same rover, once its pack is described; it needs no takeoff. */
	CTL(0, "incidents", "endurance", "v4", "empty_volts=18", "full_volts=22");
	CTL(0, "dispatch", "20,0", "--origin", "v0", "--kind", "rover");
	WAIT_UNTIL(scripted_link_count(links[4], COMMAND_GOTO), 20);
	ck_assert_uint_eq(scripted_link_count(links[4], COMMAND_TAKEOFF), 0);
	finish();
}

START_TEST(the_most_urgent_goes_first_and_the_queue_survives_a_kill)
{
	start(1);
	post(200, API "/dispatch/pause", NULL);
	post(200, API "/incidents", "{" HERE ",\"priority\":4}");
	post(200, API "/incidents", "{" HERE ",\"priority\":2}");
	process_kill(plugin);
	process_restart(plugin);
	WAIT_UNTIL(strstr(get(API "/dispatch/status"), "\"waiting\":2"), 20);
	post(200, API "/dispatch/resume", NULL);
	AWAIT_INCIDENT("002", "assigned_to", "v0");
	WAIT_UNTIL(strstr(why_not("001", "v0"), "busy with a job of dispatch"), 20);

	/* Called back on its way, it has not completed; the next incident then gets it. */
	const char *job = test_text("/jobs/%s", json_get_text(incident("002"), "job"));

	carry_out(links[0], COMMAND_TAKEOFF);
	CTL(0, "incidents", "cancel", "002");
	WAIT_UNTIL(strstr(get(job), "\"failed\""), 20);
	ASSERT_CONTAINS(get(job), "called back: incident 002 was cancelled by admin");
	ck_assert_uint_eq(scripted_link_count(links[0], COMMAND_RETURN_HOME), 1);
	WAIT_UNTIL(strstr(why_not("001", "v0"), "returning home"), 20);
	scripted_link_end_task(links[0], OUTCOME_DONE, "landed");
	AWAIT_INCIDENT("001", "assigned_to", "v0");
	post(200, API "/dispatch/clear", NULL);
	ck_assert_str_eq(json_get_text(post(200, API "/incidents", "{" HERE "}"), "id"), "003");
	finish();
}

START_TEST(a_failure_sends_the_next_vehicle_and_a_stop_does_not)
{
	start(3);
	SCRIPT(links[0], vehicle->manner = SCRIPTED_REFUSES);
	post(200, API "/incidents", "{" HERE "}");
	AWAIT_INCIDENT("001", "assigned_to", "v1");
	ASSERT_CONTAINS(why_not("001", "v0"), "was sent before");
	WAIT_UNTIL(scripted_link_count(links[1], COMMAND_TAKEOFF), 20);
	post(200, "/drones/v1/return_home", NULL);
	AWAIT_INCIDENT("001", "note", "until someone says so");
	post(200, API "/dispatch/resume", NULL);
	ck_assert_str_eq(json_get_text(incident("001"), "status"), "new");
	ASSERT_CONTAINS(CTL(1, "incidents", "send", "1", "v1"), "v1: returning home");
	ASSERT_CONTAINS(CTL(0, "incidents", "send", "1", "v2"), "dispatched");
	finish();
}

START_TEST(a_stopped_vehicle_goes_only_when_released_or_named)
{
	start(2);
	post(200, "/fleet/hold", NULL);
	WAIT_UNTIL(strstr(get("/drones/v0"), "\"stopped\":{") &&
			   strstr(get("/drones/v1"), "\"stopped\":{"),
		   20);
	post(200, API "/incidents", "{" HERE "}");
	post(200, API "/incidents", "{" HERE "}");
	WAIT_UNTIL(
		strstr(why_not("002", "v0"), "stopped by admin (hold), until a person releases it"),
		20);
	ASSERT_CONTAINS(CTL(1, "incidents", "send", "1"), "stopped by admin");
	CTL(0, "control", "v1", "release");
	AWAIT_INCIDENT("001", "assigned_to", "v1");
	ck_assert_uint_eq(scripted_link_count(links[0], COMMAND_TAKEOFF), 0);
	ASSERT_CONTAINS(CTL(0, "incidents", "send", "2", "v0"), "dispatched");
	finish();
}

START_TEST(a_grounded_group_is_passed_over)
{
	start(13);
	post(200, API "/incidents", "{" HERE "}");
	post(200, API "/incidents", "{" HERE "}");
	AWAIT_INCIDENT("002", "assigned_to", "v1");
	SCRIPT(links[2], vehicle->silent = true);
	WAIT_UNTIL(strstr(get("/drones/v2"), "\"online\":false"), 20);
	ASSERT_CONTAINS(CTL(0, "service", "out", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7",
			    "v8", "v9", "v10", "v11", "--reason", "storm"),
			"v11");
	post(200, API "/incidents", "{" HERE "}");
	AWAIT_INCIDENT("003", "assigned_to", "v12");
	for (int i = 0; i < 12; i++)
		ck_assert_str_eq(why_not("003", test_text("v%d", i)), "out of service: storm");
	post(200, "/drones/v0/return_home", NULL);

	/* One that waits is served as soon as a vehicle is back. */
	post(200, API "/incidents", "{" HERE "}");
	AWAIT_INCIDENT("004", "note", "no vehicle can go");
	CTL(0, "service", "in", "v7");
	AWAIT_INCIDENT("004", "assigned_to", "v7");
	finish();
}

START_TEST(nothing_takes_off_for_a_place_outside_the_fence)
{
	start(1);
	API_EXPECT(&stack.admin, 200, "PUT", "/geofence",
		   "{\"inclusion\":[[46.999,7.999],[47.0005,7.999],[47.0005,8.001],[46.999,8.001]],"
		   "\"max_altitude_m\":30}");
	post(200, API "/incidents", "{" HERE "}");
	WAIT_UNTIL(strstr(why_not("001", "v0"), "geofence"), 20);
	post(200, API "/incidents", "{\"lat\":47.0002,\"lon\":8}");
	WAIT_UNTIL(scripted_link_count(links[0], COMMAND_TAKEOFF), 20);
	ck_assert_double_eq(scripted_link_last(links[0], COMMAND_TAKEOFF).height, 30);
	finish();
}

START_TEST(a_hooks_key_raises_incidents_and_nothing_else)
{
	start(0);

	const char *key = json_get_text(post(200, API "/hooks/alarm", NULL), "key");
	const struct api nobody = { stack.admin.url, NULL }, alarm = { stack.admin.url, key };
	const struct api guesser = { stack.admin.url, "0123" };
	const char *body = "{" HERE ",\"reference\":\"gate-7\"}";

	API_EXPECT(&nobody, 403, "POST", "/hooks/dispatch", body);
	API_EXPECT(&guesser, 403, "POST", "/hooks/dispatch", body);
	API_EXPECT(&stack.admin, 403, "POST", "/hooks/dispatch", body);
	API_EXPECT(&alarm, 404, "POST", "/hooks/patrol", body);
	API_EXPECT(&alarm, 401, "GET", API "/incidents", NULL);
	API_EXPECT(&alarm, 422, "POST", "/hooks/dispatch", "{\"lat\":47}");
	API_EXPECT(&alarm, 200, "POST", "/hooks/dispatch", body);
	API_EXPECT(&nobody, 200, "POST", test_text("/hooks/dispatch?key=%s", key), body);
	ck_assert_uint_eq(json_array_size(API_GET(&stack.admin, API "/incidents")), 1);
	ck_assert_str_eq(json_get_text(incident("001"), "source"), "hook:alarm");
	WAIT_UNTIL(strstr(get("/log"), "POST dispatch/hook: 200"), 20);
	ck_assert(!strstr(get("/log"), key) && !strstr(get(API "/hooks"), key) &&
		  !strstr(get(API "/dispatch/status"), "sha256"));
	CTL(0, "incidents", "unhook", "alarm");
	API_EXPECT(&alarm, 403, "POST", "/hooks/dispatch", body);
	finish();
}

START_TEST(one_step_sends_a_rover_to_a_sighting)
{
	start(2);
	SCRIPT(links[0], vehicle->telemetry.height.above_home = 20);
	SCRIPT(links[1], vehicle->status.kind = KIND_ROVER);
	looking_start_camera(&stack, "v0", 0, 20, "");
	WAIT_UNTIL(strstr(get("/drones/v0/sightings"), "\"v0-1\""), 30);
	CTL(0, "dispatch", "v0-1", "--kind", "rover");
	WAIT_UNTIL(scripted_link_count(links[1], COMMAND_GOTO), 20);
	ck_assert_double_lt(geo_distance(scripted_link_last(links[1], COMMAND_GOTO).target,
					 geo_point_towards(SCRIPTED_HOME, 90, 20)),
			    4);
	ASSERT_CONTAINS(CTL(0, "dispatch", "v0-1", "--kind", "rover"), "incident 001: person");
	finish();
}

START_TEST(a_vehicle_beyond_the_closest_fifty_is_found)
{
	start(MAX_LINKS);
	for (size_t i = 0; i < MAX_LINKS - 1; i++) {
		SCRIPT(links[i], vehicle->status.kind = KIND_ROVER);
		WAIT_UNTIL(strstr(get(test_text("/drones/v%zu", i)), "\"kind\":\"rover\""), 20);
	}
	ASSERT_CONTAINS(get("/drones?nearest=1&lat=46&lon=8"), "[{\"name\":\"v52\"");
	post(200, API "/incidents", "{\"lat\":47,\"lon\":8,\"kind\":\"aircraft\"}");
	AWAIT_INCIDENT("001", "assigned_to", "v52");
	post(200, API "/incidents", "{" HERE "}");
	AWAIT_INCIDENT("002", "assigned_to", "v0");
	finish();
}

START_TEST(a_newcomer_does_not_take_the_vehicle_of_a_more_urgent_one)
{
	start(1);
	SCRIPT(links[0], vehicle->telemetry.battery.percent = 5);
	WAIT_UNTIL(strstr(get("/drones/v0"), "\"percent\":5"), 20);
	post(200, API "/incidents", "{" HERE ",\"priority\":1}");
	AWAIT_INCIDENT("001", "note", "no vehicle can go");
	SCRIPT(links[0], vehicle->telemetry.battery.percent = 99);
	WAIT_UNTIL(strstr(get("/drones/v0"), "\"percent\":99"), 20);
	post(200, API "/incidents", "{" HERE ",\"priority\":5}");
	ck_assert_str_eq(json_get_text(incident("001"), "assigned_to"), "v0");
	finish();
}

/* Returns the path of the job, whose vehicle has been told to come home from 111 m away. */
static const char *fly_until_the_return(void)
{
	start(1);
	CTL(0, "incidents", "set", "scene_seconds=0");
	post(200, API "/incidents", "{" HERE "}");
	carry_out(links[0], COMMAND_TAKEOFF);
	carry_out(links[0], COMMAND_GOTO);
	WAIT_UNTIL(scripted_link_count(links[0], COMMAND_RETURN_HOME), 20);
	return test_text("/jobs/%s", json_get_text(incident("001"), "job"));
}

static void expect_failure(const char *job, const char *reason)
{
	WAIT_UNTIL(strstr(get(job), "\"status\":\"ended\""), 20);
	ASSERT_CONTAINS(get(job), "\"result\":\"failed\"");
	ASSERT_CONTAINS(get(job), reason);
	finish();
}

START_TEST(a_landing_away_from_home_completes_no_job)
{
	const char *job = fly_until_the_return();

	SCRIPT(links[0], vehicle->status.armed = TRUTH_NO; vehicle->status.landed = TRUTH_YES);
	expect_failure(job, "came down 111 m from home");
}

START_TEST(a_crash_at_home_completes_no_job)
{
	const char *job = fly_until_the_return();
	struct task task = { .id = scripted_link_last(links[0], COMMAND_RETURN_HOME).task,
			     .kind = COMMAND_RETURN_HOME,
			     .phase = PHASE_RUNNING };

	TEXT_SET(task.job, "%s", basename(job));
	SCRIPT(links[0], vehicle->status.task = task;
	       vehicle->telemetry.position.point = SCRIPTED_HOME; vehicle->status.armed = TRUTH_NO;
	       vehicle->status.landed = TRUTH_YES);
	/* The link takes some of the plugin's looks to come to its verdict. */
	usleep(400000);
	scripted_link_end_task(links[0], OUTCOME_FAILED, "came down, but is not upright");
	expect_failure(job, "not upright");
}

START_TEST(bad_incidents_are_refused)
{
	static const char *const cases[][2] = {
		{ "{}", "give the place" },
		{ "{\"north\":1,\"east\":2}", "give the place" },
		{ "{\"lat\":91,\"lon\":8}", "lat must be" },
		{ "{" HERE ",\"priority\":0}", "priority must be" },
		{ "{" HERE ",\"kind\":\"boat\"}", "kind must be" },
		{ "{" HERE ",\"prio\":1}", "unknown argument 'prio'" },
		{ "{\"sighting\":\"../x-1\"}", "no such sighting" },
		{ "{\"sighting\":7}", "give the place" },
		{ "[", "JSON" },
	};

	start(0);
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct api_reply reply =
			api_call(&stack.admin, "POST", API "/incidents", cases[i][0]);

		ASSERT_CONTAINS(reply.text, cases[i][1]);
		ck_assert_int_eq(reply.status / 100, 4);
	}
	ck_assert_str_eq(get(API "/incidents"), "[]");
	finish();
}

TEST_MAIN(90, ONCE(a_newcomer_does_not_take_the_vehicle_of_a_more_urgent_one),
	  ONCE(a_landing_away_from_home_completes_no_job), ONCE(a_crash_at_home_completes_no_job),
	  ONCE(a_vehicle_beyond_the_closest_fifty_is_found),
	  ONCE(one_step_sends_a_rover_to_a_sighting),
	  ONCE(the_closest_able_vehicle_goes_and_the_others_are_explained),
	  ONCE(the_most_urgent_goes_first_and_the_queue_survives_a_kill),
	  ONCE(a_failure_sends_the_next_vehicle_and_a_stop_does_not),
	  ONCE(a_stopped_vehicle_goes_only_when_released_or_named),
	  ONCE(a_grounded_group_is_passed_over),
	  ONCE(nothing_takes_off_for_a_place_outside_the_fence),
	  ONCE(a_hooks_key_raises_incidents_and_nothing_else), ONCE(bad_incidents_are_refused))
