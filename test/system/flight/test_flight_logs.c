#include "libcommon/flightlog/store.h"
#include "test/support/aircraft.h"
#include "test/support/fixture.h"
#include "test/support/rover.h"

#include <math.h>

static json_t *newest(const struct aircraft *aircraft)
{
	return json_array_get(aircraft_get(aircraft, "/flights"), 0);
}

static double position_age(const struct aircraft *aircraft)
{
	return json_get_number(json_object_get(aircraft_get(aircraft, ""), "ages"), "position");
}

START_TEST(a_killed_link_keeps_its_log_and_its_last_position)
{
	struct aircraft aircraft =
		aircraft_start((struct aircraft_kind){ "copter", false }, NULL, NULL);
	const struct api *api = &aircraft.stack.admin;
	const char *dir = aircraft.stack.dir;
	const char *job =
		aircraft_start_job(&aircraft, "patrol", "{\"route\": [[60, 0], [900, 0]]}");

	ck_assert_ptr_null(newest(&aircraft));
	aircraft_pilot(&aircraft, "arm");
	aircraft_pilot(&aircraft, "takeoff 15");
	aircraft_pilot(&aircraft, "ch 8 1500");
	WAIT_UNTIL_DOING(json_get_number(newest(&aircraft), "distance_m") > 50, 60, usleep(100000));

	/* The moment of the kill is taken from the link itself, however slow the machine is. */
	double seconds = json_get_number(newest(&aircraft), "seconds");

	process_kill(aircraft.mspd);

	int64_t killed_ms = clock_now_ms();

	API_EXPECT(api, 503, "GET", "/drones/craft/flights", NULL);
	aircraft_pilot(&aircraft, "link off");
	WAIT_UNTIL(clock_now_ms() - killed_ms > FLIGHT_GAP_MS, 10);
	process_restart(aircraft.mspd);
	WAIT_UNTIL(newest(&aircraft), 30);
	ck_assert_double_ge(json_get_number(newest(&aircraft), "seconds"), seconds);

	double least_s = (double)(clock_now_ms() - killed_ms) / 1000;
	json_t *view = aircraft_get(&aircraft, "");

	ck_assert(!json_get_bool(view, "online"));
	ck_assert_double_ge(position_age(&aircraft), least_s - 0.2);
	ck_assert_double_lt(position_age(&aircraft),
			    (double)(clock_now_ms() - killed_ms) / 1000 + 20);
	ck_assert_double_eq_tol(
		json_get_number(json_object_get(view, "gps"), "lat"),
		json_get_number(json_object_get(newest(&aircraft), "last_position"), "lat"), 1e-6);

	aircraft_pilot(&aircraft, "link on");
	WAIT_UNTIL_DOING(json_get_integer(newest(&aircraft), "gaps") > 0, 60, usleep(100000));
	aircraft_pilot(&aircraft, "disarm");
	WAIT_UNTIL_DOING(*json_get_text(newest(&aircraft), "end"), 60, usleep(100000));
	ck_assert_uint_eq(json_array_size(aircraft_get(&aircraft, "/flights")), 1);
	ck_assert_str_eq(json_get_text(aircraft_job(&aircraft, job), "flights_url"),
			 test_text("/api/v1/jobs/%s/flights", job));
	ck_assert(json_equal(API_GET(api, test_text("/jobs/%s/flights", job)),
			     aircraft_get(&aircraft, "/flights")));

	const char *id = json_get_text(newest(&aircraft), "id");
	const char *gpx = test_text("%s/out.gpx", dir);

	ASSERT_CONTAINS(process_run(dir, ARGS("fleetctl", "flights", "craft")).output, job);
	ASSERT_CONTAINS(process_run(dir, ARGS("fleetctl", "job", job)).output, id);
	ASSERT_CONTAINS(process_run(dir, ARGS("fleetctl", "export", job, gpx)).output, id);
	ASSERT_CONTAINS(fixture_text(gpx), "</trkseg>\n<trkseg>");
	ASSERT_CONTAINS(process_run(dir, ARGS("fleetctl", "export", "craft")).output, "\"NAV WP\"");
	API_EXPECT(api, 404, "GET", "/drones/craft/flights/20200101-000000", NULL);
	API_EXPECT(api, 404, "GET", "/drones/craft/flights/..%2Fposition", NULL);
	API_EXPECT(api, 404, "GET", "/jobs/none/flights", NULL);
	API_EXPECT(api, 422, "GET", test_text("/drones/craft/flights/%s?format=pdf", id), NULL);
	process_stop_all();
}
END_TEST

START_TEST(a_long_log_from_last_week_comes_whole_and_as_old_as_it_is)
{
	enum { SAMPLES = 5 * FLIGHT_PIECE_BYTES / FLIGHT_RECORD_SIZE - 2, WEEK_S = 7 * 86400 };
	struct aircraft aircraft = { .stack = stack_start(NULL) };
	const char *dir = aircraft.stack.dir;
	struct flight_store *store = flight_store_open(test_text("%s/flights/craft", dir), 1 << 20);
	struct flight_record record = flight_event_of(
		FLIGHT_HEADER, "craft", clock_wall_ms() - (WEEK_S + SAMPLES) * 1000LL);
	struct process *sim =
		process_start(dir, ARGS("mspsim", "--udp", "127.0.0.1:0", "--loss", "100"));

	flight_store_append(store, &record);
	for (int i = 0; i < SAMPLES; i++) {
		record = (struct flight_record){ FLIGHT_SAMPLE, record.wall_ms + 1000,
						 .values = { 470000000 + i, 80000000 } };
		flight_store_append(store, &record);
	}
	record.type = FLIGHT_END;
	TEXT_SET(record.text, "disarmed");
	flight_store_append(store, &record);
	flight_store_close(store);

	process_start(dir, ARGS("mspd", "--name", "craft", "--udp", sim->address, "--bind",
				"127.0.0.1:0"));
	WAIT_UNTIL(newest(&aircraft) && !isnan(position_age(&aircraft)), 30);
	ck_assert_double_eq_tol(position_age(&aircraft), WEEK_S + 30, 31);

	json_t *track = aircraft_get(
		&aircraft, test_text("/flights/%s", json_get_text(newest(&aircraft), "id")));

	ck_assert_uint_eq(json_array_size(json_object_get(track, "samples")), SAMPLES);
	process_stop_all();
}
END_TEST

START_TEST(a_rover_is_logged_too)
{
	struct stack stack = stack_start(NULL);

	rover_start_sim(stack.dir, "rovesim", ARGS("--time-scale", "4"));
	rover_start_link(stack.dir, "rovesim", ARGS("--log-budget", "1"));
	rover_await(&stack);
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/arm", NULL);
	API_EXPECT(&stack.admin, 200, "POST", "/drones/rover/goto",
		   "{\"north\": 200, \"east\": 0}");
	WAIT_UNTIL_DOING(
		json_get_number(json_array_get(API_GET(&stack.admin, "/drones/rover/flights"), 0),
				"distance_m") > 5,
		60, usleep(100000));
	ASSERT_CONTAINS(
		process_run(stack.dir, ARGS("fleetctl", "export", "rover", "--format", "gpx"))
			.output,
		"<trkpt");
	process_stop_all();
}
END_TEST

TEST_MAIN(180, ONCE(a_rover_is_logged_too), ONCE(a_killed_link_keeps_its_log_and_its_last_position),
	  ONCE(a_long_log_from_last_week_comes_whole_and_as_old_as_it_is))
