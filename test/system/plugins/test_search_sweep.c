#include "test/system/plugins/looking.h"

static const char *const bad_args[][2] = {
	{ "{}", "either points or area" },
	{ "{\"area\":\"0,0 9,9 0,9 9,0\"}", "edges cross" },
	{ "{\"area\":\"0,0 5,5 9,9\"}", "no ground" },
	{ "{\"points\":\"1,1\",\"look_altitude\":60}", "above altitude" },
};

START_TEST(a_copter_sweeps_a_polygon)
{
	const struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "copter", false }, "search");

	for (size_t i = 0; i < ARRAY_LEN(bad_args); i++) {
		const char *body = test_text("{\"plugin\":\"search\",\"args\":%s}", bad_args[i][0]);

		ASSERT_CONTAINS(
			api_call(&craft.stack.admin, "POST", "/drones/craft/job", body).text,
			bad_args[i][1]);
	}
	looking_start_camera(&craft.stack, "craft", 8, 36, "");

	const char *id =
		aircraft_start_job(&craft, "search",
				   "{\"area\":\"5,0 5,40 30,30 "
				   "35,0\",\"altitude\":15,\"look_altitude\":15,\"speed\":10}");

	aircraft_expect_result(&craft, id, "completed");

	const json_t *report = looking_report(&craft.stack, "search", id);

	looking_expect_found(&craft.stack, report, 8, 36);
	ck_assert_int_ge(json_get_integer(report, "covered"), 98);
	process_stop_all();
}

START_TEST(without_a_camera_it_says_that_nothing_was_seen)
{
	const struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "copter", false }, "search");
	const char *id = aircraft_start_job(
		&craft, "search",
		"{\"points\":\"10,0\",\"altitude\":10,\"look_altitude\":10,\"looks\":1,"
		"\"look_seconds\":1}");

	aircraft_expect_result(&craft, id, "completed");

	const json_t *report = looking_report(&craft.stack, "search", id);

	ASSERT_CONTAINS(json_get_text(report, "summary"), "with no camera, nothing was seen");
	ck_assert_int_eq(json_array_size(json_object_get(report, "photos")), 0);
	process_stop_all();
}

TEST_MAIN(200, ONCE(without_a_camera_it_says_that_nothing_was_seen),
	  ONCE(a_copter_sweeps_a_polygon))
