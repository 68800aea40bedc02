#include "test/support/aircraft.h"
#include "test/support/fixture.h"

#define MISSION "/drones/craft/mission"
#define FENCE                                                                                    \
	"{\"inclusion\": [[46.998, 7.998], [46.998, 8.002], [47.002, 8.002], [47.002, 7.998]], " \
	"\"max_altitude_m\": 100}"
#define TAKEOFF_AND_POINT \
	"QGC WPL 110\n1 0 3 22 0 0 0 0 0 0 20 1\n2 0 3 19 5 0 0 0 47.0003 8 30 1\n"
#define LONE_POINT "QGC WPL 110\n1 0 3 16 0 0 0 0 47.0003 8 30 1\n"

static const struct aircraft_kind kinds[] = { { "plane", false }, { "plane", true } };

static const char *ctl(const char *dir, int status, const char *const *argv)
{
	struct outcome outcome = process_run(dir, argv);

	ck_assert_msg(outcome.status == status, "status %d: %s", outcome.status, outcome.output);
	return outcome.output;
}

static const char *detail(json_t *refusal)
{
	return json_get_text(refusal, "detail");
}

/* The file holds the bits of parameter 3 and an approach as well. */
static void assert_holds_every_action(const char *text)
{
	ck_assert_str_eq(fixture_mission_rows(text),
			 fixture_mission_rows(fixture_text(FIXTURE_EVERY_ACTION)));
}

static void assert_downloads_as_uploaded(const char *dir, const char *name)
{
	const char *path = test_text("%s/%s", dir, name);

	ctl(dir, 0, ARGS("fleetctl", "mission", "download", "craft", path));
	assert_holds_every_action(fixture_text(path));
}

START_TEST(every_action_goes_up_is_saved_and_comes_down)
{
	struct aircraft aircraft = aircraft_start(kinds[_i], NULL, NULL);
	const struct api *api = &aircraft.stack.admin;
	const char *dir = aircraft.stack.dir;

	ck_assert_str_eq(json_get_text(API_GET(api, MISSION), "state"), "empty");
	ASSERT_CONTAINS(
		ctl(dir, 0, ARGS("fleetctl", "mission", "upload", "craft", FIXTURE_EVERY_ACTION)),
		"craft: 12 items uploaded and read back; in memory only");
	assert_downloads_as_uploaded(dir, "memory.mission");
	ASSERT_CONTAINS(ctl(dir, 0, ARGS("fleetctl", "mission", "save", "craft")), "; saved.");
	assert_downloads_as_uploaded(dir, "saved.json");
	ASSERT_CONTAINS(ctl(dir, 0, ARGS("fleetctl", "mission", "show", "craft")), "2.4  LAND");
	ck_assert_str_eq(json_get_text(API_GET(api, MISSION "?cached=true"), "storage"), "saved");

	/* What is read can be sent again as it is. */
	json_t *again = API_EXPECT(api, 200, "PUT", MISSION "?save=true",
				   api_call(api, "GET", MISSION, NULL).text);

	ck_assert_str_eq(json_get_text(again, "storage"), "saved");
	assert_holds_every_action(api_call(api, "GET", MISSION "?format=mission", NULL).text);
	ASSERT_CONTAINS(detail(API_EXPECT(api, 422, "GET", MISSION "?format=plan", NULL)),
			"only the first of 2");
	ASSERT_CONTAINS(api_call(api, "GET", "/log", NULL).text, "mission_save");

	aircraft_start_job(&aircraft, "patrol", "{\"route\": [[80, 0], [80, 200]]}");
	API_EXPECT(api, 409, "PUT", MISSION "?partial=true", TAKEOFF_AND_POINT);
	process_stop_all();
}
END_TEST

static void assert_both_refuse(const struct api *api, const char *file, const char *words)
{
	json_t *preview = API_EXPECT(api, 200, "POST", "/missions/parse?drone=craft", file);
	const char *problem = json_get_text(preview, "problem");

	ASSERT_CONTAINS(problem, words);
	ASSERT_CONTAINS(detail(API_EXPECT(api, 422, "PUT", MISSION "?partial=true", file)),
			problem);
}

START_TEST(an_upload_needs_control_the_fence_and_a_file_that_flies)
{
	struct aircraft aircraft =
		aircraft_start((struct aircraft_kind){ "copter", false }, NULL, NULL);
	const char *viewer_token = stack_add_account(&aircraft.stack, "watcher", "viewer");
	const char *pilot_token = stack_add_account(&aircraft.stack, "second", "pilot");
	const struct api *api = &aircraft.stack.admin;
	const struct api viewer = { api->url, viewer_token }, pilot = { api->url, pilot_token };
	const char *dir = aircraft.stack.dir;
	const char *wpl = test_file(dir, "route.waypoints", TAKEOFF_AND_POINT);

	WAIT_UNTIL(json_get_bool(aircraft_get(&aircraft, ""), "home_valid"), 30);
	ASSERT_CONTAINS(api_call(&viewer, "POST", "/missions/parse", TAKEOFF_AND_POINT).text,
			"\"omitted\":[\"line 2: a .mission has no NAV_TAKEOFF");
	API_EXPECT(&viewer, 403, "PUT", MISSION "?partial=true", TAKEOFF_AND_POINT);
	ASSERT_CONTAINS(detail(API_EXPECT(api, 422, "PUT", MISSION, "<gpx/>")), "not a mission");
	ASSERT_CONTAINS(detail(API_EXPECT(api, 422, "PUT", MISSION, TAKEOFF_AND_POINT)),
			"NAV_TAKEOFF");
	ASSERT_CONTAINS(ctl(dir, 1, ARGS("fleetctl", "mission", "upload", "craft", wpl)),
			"--partial");
	ctl(dir, 1, ARGS("fleetctl", "mission", "download", "craft", wpl, "--format", "json"));
	ck_assert_str_eq(fixture_text(wpl), TAKEOFF_AND_POINT);

	API_EXPECT(api, 200, "POST", "/drones/craft/control", NULL);
	API_EXPECT(&pilot, 409, "PUT", MISSION "?partial=true", TAKEOFF_AND_POINT);
	API_EXPECT(api, 200, "PUT", "/geofence", FENCE);
	assert_both_refuse(api, "QGC WPL 110\n1 0 3 19 5 0 0 0 47.1 8 30 1\n", "fence");
	assert_both_refuse(api, "QGC WPL 110\n1 0 0 19 5 0 0 0 47.0003 8 2000 1\n", "fence");
	assert_both_refuse(
		api, "QGC WPL 110\n1 0 3 22 0 0 0 0 0 0 150 1\n2 0 3 19 5 0 0 0 47.0003 8 0 1\n",
		"fence");
	assert_both_refuse(api, "QGC WPL 110\n1 0 10 19 5 0 0 0 47.0003 8 30 1\n", "terrain");
	assert_both_refuse(api, LONE_POINT, "iNAV can crash");
	ASSERT_CONTAINS(
		json_get_text(API_EXPECT(&viewer, 200, "POST", "/missions/parse", LONE_POINT),
			      "problem"),
		"iNAV can crash");
	ASSERT_CONTAINS(
		api_call(&viewer, "POST", "/missions/parse?drone=craft", TAKEOFF_AND_POINT).text,
		"\"problem\":null");
	ck_assert_str_eq(json_get_text(API_GET(&viewer, MISSION), "state"), "empty");
	ASSERT_CONTAINS(
		ctl(dir, 0, ARGS("fleetctl", "mission", "upload", "craft", wpl, "--partial")),
		"left out: line 2");

	process_stop_all();
}
END_TEST

START_TEST(an_upload_shows_its_progress_and_a_cut_one_fails)
{
	struct aircraft aircraft = aircraft_start((struct aircraft_kind){ "copter", false }, NULL,
						  ARGS("--radio", "19hz"));
	const char *dir = aircraft.stack.dir, *text = "QGC WPL 110\n";

	for (int i = 1; i <= 120; i++)
		text = test_text("%s%d 0 3 16 0 0 0 0 47.%06d 8 30 1\n", text, i, 300 + i);

	struct process *upload = process_spawn(dir, ARGS("fleetctl", "mission", "upload", "craft",
							 test_file(dir, "long.txt", text)));

	WAIT_UNTIL(process_printed(upload, " of 120\n"), 60);
	process_stop(aircraft.mspd);
	ck_assert_int_ne(process_wait(upload), 0);
	ck_assert(!process_printed(upload, "read back"));
	process_stop_all();
}
END_TEST

START_TEST(a_write_through_the_shared_port_is_read_unasked)
{
	/* MSP_SET_WP: one waypoint, marked last. */
	static const uint8_t frame[] = {
		0x24, 0x58, 0x3c, 0x00, 0xd1, 0x00, 0x15, 0x00, 0x01, 0x01,
		0x38, 0xad, 0x03, 0x1c, 0x00, 0xb4, 0xc4, 0x04, 0xd0, 0x07,
		0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0xa5, 0xe4
	};
	struct aircraft aircraft =
		aircraft_start((struct aircraft_kind){ "plane", false },
			       ARGS("--share-write", "--share", "127.0.0.1:0"), NULL);

	API_EXPECT(&aircraft.stack.admin, 200, "PUT", MISSION "?save=true",
		   fixture_text(FIXTURE_EVERY_ACTION));

	int other =
		api_connect(&(struct api){ .url = test_text("http://%s", aircraft.mspd->address) });

	ck_assert_int_eq(write(other, frame, sizeof(frame)), sizeof(frame));
	WAIT_UNTIL_DOING(
		json_get_integer(aircraft_get(&aircraft, "/mission?cached=true"), "items") == 1, 30,
		usleep(100000));
	ck_assert_str_eq(json_get_text(aircraft_get(&aircraft, "/mission?cached=true"), "storage"),
			 "unknown");
	close(other);
	process_stop_all();
}
END_TEST

START_TEST(convert_needs_no_stack_and_harms_no_file)
{
	const char *dir = test_folder();
	const char *json = test_text("%s/a.json", dir), *xml = test_text("%s/b.mission", dir);
	const char *plan = test_text("%s/c.plan", dir), *wpl = test_text("%s/d.waypoints", dir);

	ctl(dir, 0, ARGS("fleetctl", "mission", "convert", FIXTURE_EVERY_ACTION, json));
	ctl(dir, 0, ARGS("fleetctl", "mission", "convert", json, xml));
	ASSERT_CONTAINS(
		ctl(dir, 1,
		    ARGS("fleetctl", "mission", "convert", test_file(dir, "bad", "{"), xml)),
		"bad: line 1");
	ctl(dir, 2, ARGS("fleetctl", "mission", "convert", json, test_text("%s/c.kml", dir)));
	assert_holds_every_action(fixture_text(xml));
	ASSERT_CONTAINS(ctl(dir, 0, ARGS("fleetctl", "mission", "convert", xml, plan)),
			"left out: the format holds one mission");
	ctl(dir, 0, ARGS("fleetctl", "mission", "convert", plan, wpl));
	ASSERT_CONTAINS(fixture_text(wpl), "QGC WPL 110\n0\t1\t0\t16\t0\t0\t0\t0\t47\t8\t");
}
END_TEST

TEST_MAIN(180, EACH(every_action_goes_up_is_saved_and_comes_down, kinds),
	  ONCE(an_upload_needs_control_the_fence_and_a_file_that_flies),
	  ONCE(an_upload_shows_its_progress_and_a_cut_one_fails),
	  ONCE(a_write_through_the_shared_port_is_read_unasked),
	  ONCE(convert_needs_no_stack_and_harms_no_file))
