/* The copter's nose points north throughout, and the person is south of it. */
#include "test/system/plugins/looking.h"

#define LOW "\"altitude\":20,\"look_altitude\":15,\"speed\":10,\"look_seconds\":1"

static struct aircraft start(void)
{
	struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "copter", false }, "search");

	looking_start_camera(&craft.stack, "craft", -12, 6, "");
	return craft;
}

START_TEST(a_person_behind_the_copter_is_found)
{
	const struct aircraft craft = start();
	const char *id =
		aircraft_start_job(&craft, "search", "{\"points\":\"-10,5\",\"looks\":2," LOW "}");

	aircraft_expect_result(&craft, id, "completed");

	const json_t *report = looking_report(&craft.stack, "search", id);

	looking_expect_found(&craft.stack, report, -12, 6);
	ck_assert_str_eq(json_get_text(report, "summary"), "looked at 1 of 1 point; 1 sighting");
	ck_assert_int_eq(json_array_size(json_object_get(report, "photos")), 3);
	ck_assert(aircraft_is_disarmed(&craft));
	process_stop_all();
}

START_TEST(a_point_that_the_fence_keeps_out_of_view_fails_the_job)
{
	const struct aircraft craft = start();

	looking_set_fence(&craft.stack, -12, 50, -50, 50);

	const char *id = aircraft_start_job(&craft, "search",
					    "{\"points\":\"15,0 -12,6\",\"looks\":1," LOW "}");

	ASSERT_CONTAINS(json_get_text(aircraft_expect_result(&craft, id, "failed"), "reason"),
			"1 of 2 points were not seen, the first being point 2");
	ck_assert_int_eq(json_get_integer(looking_report(&craft.stack, "search", id), "visited"),
			 1);
	process_stop_all();
}

TEST_MAIN(200, ONCE(a_person_behind_the_copter_is_found),
	  ONCE(a_point_that_the_fence_keeps_out_of_view_fails_the_job))
