/* One route in latitude and longitude is flown in one place, wherever each vehicle's home is. */
#include "test/support/aircraft.h"
#include "test/support/rover.h"

#include <math.h>

enum { POINTS = 3 };

static const struct {
	struct geo_offset place;
	double height;
} route[POINTS] = { { { 30, 0 }, 12 }, { { 30, 30 }, 24 }, { { 5, 30 }, 36 } };

struct follower {
	const char *name, *job;
	bool flies;
	int passed;
};

static struct geo_point origin;

/* The last height is given above sea. */
static const char *job_of_route(double origin_altitude)
{
	const char *points = "";

	for (int i = 0; i < POINTS; i++) {
		struct geo_point point = geo_point_at(origin, route[i].place);
		bool above_sea = i == POINTS - 1;

		points = test_text("%s%s{'lat': %.7f, 'lon': %.7f, 'altitude': %g, 'datum': '%s'}",
				   points, i ? "," : "", point.lat, point.lon,
				   route[i].height + (above_sea ? origin_altitude : 0),
				   above_sea ? "sea" : "home");
	}
	return test_requote(
		test_text("{'plugin': 'patrol', 'args': {'hold': 4, 'points': [%s]}}", points));
}

static bool has_ended(const struct api *api, struct follower *vehicle)
{
	const json_t *view = API_GET(api, test_text("/drones/%s", vehicle->name));
	const json_t *gps = json_object_get(view, "gps");
	struct geo_point at = { json_get_number(gps, "lat"), json_get_number(gps, "lon") };
	double height = json_get_number(json_object_get(view, "position"), "altitude");
	int next = vehicle->passed;

	if (next < POINTS && geo_distance(at, geo_point_at(origin, route[next].place)) < 4 &&
	    (!vehicle->flies || fabs(height - route[next].height) < 3))
		vehicle->passed++;
	return json_is_null(json_object_get(view, "job"));
}

static void start_jobs(const struct api *api, struct follower *vehicles, size_t count)
{
	const json_t *gps = json_object_get(API_GET(api, "/drones/craft"), "gps");

	origin = (struct geo_point){ json_get_number(gps, "lat"), json_get_number(gps, "lon") };
	for (size_t i = 0; i < count; i++)
		vehicles[i].job = json_get_text(
			API_EXPECT(api, 200, "POST", test_text("/drones/%s/job", vehicles[i].name),
				   job_of_route(json_get_number(gps, "alt_msl"))),
			"id");
}

static bool have_ended(const struct api *api, struct follower *vehicles, size_t count)
{
	bool all = true;

	for (size_t i = 0; i < count; i++)
		all &= has_ended(api, &vehicles[i]);
	return all;
}

static void expect_flown(const struct api *api, struct follower *vehicles, size_t count)
{
	WAIT_UNTIL_DOING(have_ended(api, vehicles, count), 280, usleep(50000));
	for (size_t i = 0; i < count; i++) {
		const json_t *job = API_GET(api, test_text("/jobs/%s", vehicles[i].job));

		ck_assert_msg(json_has_text(job, "result", "completed"), "%s: %s", vehicles[i].name,
			      json_get_text(job, "reason"));
		ck_assert_msg(vehicles[i].passed == POINTS, "%s passed %d points", vehicles[i].name,
			      vehicles[i].passed);
	}
}

START_TEST(two_aircraft_and_a_rover_follow_one_route)
{
	struct aircraft first = aircraft_start((struct aircraft_kind){ .airframe = "copter" }, NULL,
					       ARGS("--pilot", "auto"));
	const struct stack *stack = &first.stack;
	struct process *sim =
		process_start(stack->dir, ARGS("mspsim", "--airframe", "copter", "--udp",
					       "127.0.0.1:0", "--time-scale", "6", "--pilot",
					       "auto", "--uid", "2", "--home", "47,7.9997,400"));
	struct follower vehicles[] = { { "craft", .flies = true },
				       { "second", .flies = true },
				       { "rover", .flies = false } };

	process_start(stack->dir, ARGS("mspd", "--name", "second", "--udp", sim->address, "--bind",
				       "127.0.0.1:0"));
	rover_start_sim(stack->dir, "rovesim",
			ARGS("--time-scale", "6", "--start", "47.0001,8.0002"));
	rover_start_link(stack->dir, "rovesim", NULL);
	rover_await(stack);
	WAIT_UNTIL(json_get_bool(api_call(&stack->admin, "GET", "/drones/second", NULL).json,
				 "home_valid"),
		   60);
	start_jobs(&stack->admin, vehicles, ARRAY_LEN(vehicles));
	expect_flown(&stack->admin, vehicles, ARRAY_LEN(vehicles));
	process_stop_all();
}
END_TEST

START_TEST(the_real_firmware_follows_it)
{
	struct aircraft craft =
		aircraft_start((struct aircraft_kind){ "copter", .real = true }, NULL, NULL);
	struct follower vehicle = { "craft", .flies = true };

	start_jobs(&craft.stack.admin, &vehicle, 1);
	aircraft_pilot(&craft, "arm");
	aircraft_pilot(&craft, "takeoff 10");
	aircraft_pilot(&craft, "ch 8 1500");
	expect_flown(&craft.stack.admin, &vehicle, 1);
	process_stop_all();
}
END_TEST

TEST_MAIN(400, ONCE(two_aircraft_and_a_rover_follow_one_route), ONCE(the_real_firmware_follows_it))
