#include "test/system/plugins/looking.h"

START_TEST(a_plane_finds_a_person_by_flying_over_the_point)
{
	const struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "plane", false }, "search");

	looking_start_camera(&craft.stack, "craft", 155, 205, "");

	const char *id = aircraft_start_job(
		&craft, "search",
		"{\"points\":\"150,200\",\"looks\":2,\"altitude\":50,\"look_altitude\":45}");

	aircraft_expect_result(&craft, id, "completed");
	looking_expect_found(&craft.stack, looking_report(&craft.stack, "search", id), 155, 205);
	process_stop_all();
}

TEST_MAIN(300, ONCE(a_plane_finds_a_person_by_flying_over_the_point))
