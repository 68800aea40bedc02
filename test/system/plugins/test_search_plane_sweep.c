#include "test/system/plugins/looking.h"

START_TEST(a_plane_sweeps_a_polygon)
{
	/* Any faster, a busy machine leaves gaps between the positions that the plugin sees. */
	aircraft_time_scale = "3";

	const struct aircraft craft =
		looking_start_aircraft((struct aircraft_kind){ "plane", false }, "search");

	looking_start_camera(&craft.stack, "craft", 155, 205, "");

	const char *id = aircraft_start_job(&craft, "search",
					    "{\"area\":\"100,170 220,170 220,240 "
					    "100,240\",\"altitude\":50,\"look_altitude\":45}");

	aircraft_expect_result(&craft, id, "completed");
	looking_expect_found(&craft.stack, looking_report(&craft.stack, "search", id), 155, 205);
	process_stop_all();
}

TEST_MAIN(300, ONCE(a_plane_sweeps_a_polygon))
