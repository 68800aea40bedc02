#include "test/system/plugins/looking.h"

#include <math.h>

#define LOW "\"altitude\":15,\"transit_altitude\":15,\"speed\":10,\"slack\":2"

START_TEST(a_copter_keeps_its_distance_from_a_walker)
{
	const struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "copter", false }, "follow");

	looking_start_camera(&craft.stack, "craft", 10, 10, ",7,2");

	const char *id = aircraft_start_job(&craft, "follow",
					    "{\"north\":10,\"east\":10,\"minutes\":0.2," LOW "}");

	looking_await_text(&craft.stack, id, "following the person: 1");

	const json_t *view = aircraft_get(&craft, ""), *at = json_object_get(view, "position");
	const json_t *person = json_object_get(
		json_array_get(json_object_get(json_object_get(view, "detections"), "tracks"), 0),
		"ground");

	ck_assert_double_eq_tol(json_get_number(person, "north") - json_get_number(at, "north"), 15,
				6);
	ck_assert_double_eq_tol(json_get_number(person, "east") - json_get_number(at, "east"), 0,
				6);
	aircraft_expect_result(&craft, id, "completed");

	const json_t *report = looking_report(&craft.stack, "follow", id);
	const json_t *path = json_object_get(report, "path");

	ck_assert_double_eq_tol(json_get_number(report, "followed_s"), 13, 2);
	ck_assert_double_eq_tol(json_get_number(report, "walked_m"), 23, 7);
	ck_assert_int_ge(json_get_integer(report, "moves"), 4);
	ck_assert_int_eq(json_get_integer(report, "lost_count"), 0);
	for (size_t i = 0; i < json_array_size(path); i++)
		ck_assert_double_eq_tol(
			hypot(json_number_value(json_array_get(json_array_get(path, i), 0)) - 10,
			      json_number_value(json_array_get(json_array_get(path, i), 1)) - 10),
			7, 3);
	ck_assert(aircraft_is_disarmed(&craft));
	process_stop_all();
}

TEST_MAIN(200, ONCE(a_copter_keeps_its_distance_from_a_walker))
