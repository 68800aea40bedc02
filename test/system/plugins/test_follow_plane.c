#include "test/system/plugins/looking.h"

START_TEST(a_plane_keeps_passing_over_its_target)
{
	const struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "plane", false }, "follow");

	looking_start_camera(&craft.stack, "craft", 150, 200, ",5,1");

	const char *id = aircraft_start_job(
		&craft, "follow", "{\"north\":150,\"east\":200,\"minutes\":0.15,\"altitude\":45}");

	aircraft_expect_result(&craft, id, "completed");
	ck_assert_double_ge(
		json_get_number(looking_report(&craft.stack, "follow", id), "followed_s"), 9);
	process_stop_all();
}

TEST_MAIN(300, ONCE(a_plane_keeps_passing_over_its_target))
