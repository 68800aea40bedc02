#include "test/system/fleetd/rig.h"

#include <math.h>

/* About 220 m north and south of home and 150 m east and west; the zone is 55 to 90 m north. */
#define SQUARE "\"inclusion\":[[46.998,7.998],[46.998,8.002],[47.002,8.002],[47.002,7.998]]"
#define ZONE "[[47.0005,7.9998],[47.0005,8.0002],[47.0008,8.0002],[47.0008,7.9998]]"
#define FENCE "{" SQUARE ",\"max_altitude_m\":40}"
#define ZONED "{" SQUARE ",\"exclusions\":[" ZONE "]}"

#define GOTO "/drones/quad1/goto"
#define NORTH "{\"north\":150,\"east\":0}"

static void set_fence(const char *text)
{
	API_EXPECT(&rig.stack.admin, 200, "PUT", "/geofence", text);
}

static bool refusal_says(const char *path, const char *body, const char *part)
{
	return strstr(api_call(&rig.ada, "POST", path, body).text, part);
}

START_TEST(it_is_set_kept_and_cleared)
{
	rig_start();
	WAIT_UNTIL(rig_shows("/geofence", "\"fence\":null"), 20);
	API_EXPECT(&rig.ada, 403, "PUT", "/geofence", FENCE);
	API_SAYS(&rig.stack.admin, 422, "PUT", "/geofence", "{}", "inclusion is required");
	API_SAYS(&rig.stack.admin, 422, "PUT", "/geofence", "[]", "object");
	SCRIPT(rig.quad2, vehicle->telemetry.home.point.lat = 48);
	set_fence(FENCE);
	ASSERT_CONTAINS(rig_get("/geofence"), "\"by\":\"admin\"");
	ASSERT_CONTAINS(rig_get("/geofence"), "\"quad1\":{\"applies\":true,\"onboard\":null");
	WAIT_UNTIL(rig_shows("/geofence", "\"quad2\":{\"applies\":false"), 20);

	process_kill(rig.stack.jobd);
	process_restart(rig.stack.jobd);
	WAIT_UNTIL(refusal_says("/drones/quad1/takeoff", "{\"altitude\":41}",
				"refused: the altitude is 41 m"),
		   20);
	API_SAYS(&rig.ada, 422, "POST", GOTO, "{\"north\":300,\"east\":0}", "is outside");
	ASSERT_CONTAINS(rig_get("/log?limit=1"), "refused: the target is outside");
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_GOTO), 0);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_TAKEOFF), 0);

	API_SAYS(&rig.stack.admin, 200, "DELETE", "/geofence", NULL, "\"fence\":null");
	ASSERT_CONTAINS(rig_get("/log?limit=1"), "geofence_clear");
	WAIT_UNTIL(api_call(&rig.ada, "POST", GOTO, "{\"north\":300,\"east\":0}").status == 200,
		   20);
	rig_stop();
}
END_TEST

START_TEST(without_a_position_only_safety_commands_pass)
{
	rig_start();
	set_fence(FENCE);
	SCRIPT(rig.quad1, vehicle->telemetry.position.point.lat = NAN);
	WAIT_UNTIL(refusal_says("/drones/quad1/takeoff", NULL, "has no position"), 20);
	API_SAYS(&rig.ada, 422, "POST", GOTO, NORTH, "has no position");
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/hold", NULL);
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/return_home", NULL);
	rig_stop();
}
END_TEST

START_TEST(resume_checks_the_fence_again)
{
	rig_start();
	rig_announce();
	rig_start_job("quad1");
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/patrol", "{\"route\":[[150,0]]}");
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/patrol_pause", NULL);
	WAIT_UNTIL(rig_shows("/drones/quad1/patrol", "\"paused\":true"), 20);
	API_SAYS(&rig.stack.admin, 200, "PUT", "/geofence", ZONED,
		 "\"conflicts\":{\"quad1\":\"the way to point 1 crosses");
	API_SAYS(&rig.ada, 422, "POST", "/drones/quad1/resume", NULL, "exclusion zone 1");
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_RESUME), 0);
	ASSERT_CONTAINS(rig_get("/drones/quad1/job"), "\"paused\":true");
	set_fence(FENCE);
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/patrol_resume", NULL);
	ASSERT_CONTAINS(rig_get("/drones/quad1/job"), "\"paused\":false");

	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/land", NULL);
	API_EXPECT(&rig.ada, 200, "POST", GOTO, NORTH);
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"command\":\"goto\""), 20);
	ASSERT_CONTAINS(rig_get("/drones/quad1/patrol"), "\"running\":false,\"finished\":true");
	rig_stop();
}
END_TEST

START_TEST(so_does_a_pilots_own_patrol)
{
	rig_start();
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/patrol", "{\"route\":[[150,0]]}");
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/hold", NULL);
	set_fence(ZONED);
	process_kill(rig.stack.jobd);
	process_restart(rig.stack.jobd);
	WAIT_UNTIL(refusal_says("/drones/quad1/resume", NULL, "exclusion zone 1"), 20);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_RESUME), 0);
	rig_stop();
}
END_TEST

START_TEST(fleetctl_sets_it_from_a_file)
{
	rig_start();

	const char *dir = rig.stack.dir;
	struct outcome set =
		process_run(dir, ARGS("fleetctl", "fence", "set", test_file(dir, "f.json", ZONED)));

	ck_assert_msg(set.status == 0, "%s", set.output);
	ASSERT_CONTAINS(set.output, "4 points, 1 exclusion zones, ceiling 60 m; set by admin");

	const char *saved = test_file(dir, "saved.json",
				      process_run(dir, ARGS("fleetctl", "fence", "--json")).output);

	ASSERT_CONTAINS(process_run(dir, ARGS("fleetctl", "fence", "clear")).output, "No geofence");
	ASSERT_CONTAINS(process_run(dir, ARGS("fleetctl", "fence", "set", saved)).output,
			"quad1    applies");
	ck_assert_int_eq(process_run(dir, ARGS("fleetctl", "fence", "set")).status, 2);
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(it_is_set_kept_and_cleared), ONCE(without_a_position_only_safety_commands_pass),
	  ONCE(resume_checks_the_fence_again), ONCE(so_does_a_pilots_own_patrol),
	  ONCE(fleetctl_sets_it_from_a_file))
