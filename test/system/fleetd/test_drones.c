#include "test/system/fleetd/rig.h"

#define GOTO "{\"north\":111.32,\"east\":0,\"altitude\":20}"

START_TEST(vehicles_are_listed_and_follow_their_links)
{
	rig_start();

	const json_t *list = API_GET(&rig.vic, "/drones");

	ck_assert_uint_eq(json_array_size(list), 2);
	ck_assert_str_eq(json_get_text(json_array_get(list, 0), "name"), "quad1");
	ASSERT_CONTAINS(rig_get("/health"), "\"connected\":true,\"drones\":2");
	ASSERT_CONTAINS(rig_get("/drones/quad1?raw=1"), "\"arming_state\":\"DISARMED\"");
	API_SAYS(&rig.vic, 422, "GET", "/drones/quad1?raw=maybe", NULL, "raw must be");
	API_SAYS(&rig.vic, 404, "GET", "/drones/quad9", NULL, "no such drone: quad9");
	API_SAYS(&rig.vic, 404, "GET", "/drones/%ff", NULL, "no such drone");

	SCRIPT(rig.quad1, vehicle->waits_for_pilot = true);
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/patrol", "{\"route\":[[10,0],[10,10]]}");
	WAIT_UNTIL(rig_shows("/drones", "\"phase\":\"waiting\""), 20);
	ASSERT_CONTAINS(rig_get("/drones/quad1/patrol"), "\"items\":3");

	scripted_link_stop(rig.quad1);
	rig.quad1 = NULL;
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"hold\":\"its link is down\""), 20);
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"online\":false");
	API_SAYS(&rig.vic, 422, "GET", "/drones/quad1/patrol", NULL, "offline");
	rig_stop();
}
END_TEST

START_TEST(commands_reach_the_link_in_latitude_and_longitude)
{
	rig_start();
	API_SAYS(&rig.ada, 200, "POST", "/drones/quad1/takeoff", NULL,
		 "{\"drone\":\"quad1\",\"command\":\"takeoff\",\"ok\":true,\"message\":");
	ck_assert_double_eq(scripted_link_last(rig.quad1, COMMAND_TAKEOFF).height, 10);
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":\"ada\"");
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/goto", GOTO);
	ck_assert_double_eq_tol(scripted_link_last(rig.quad1, COMMAND_GOTO).target.lat, 47.001,
				1e-7);
	ASSERT_CONTAINS(rig_get("/log?limit=1"), "\"north\":111.32");
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"north\":111.32,"), 20);

	API_SAYS(&rig.ada, 422, "POST", "/drones/quad1/goto", "{\"north\":1}", "east is required");
	ASSERT_CONTAINS(rig_get("/log?limit=1"), "east is required");
	API_EXPECT(&rig.ada, 422, "POST", "/drones/quad1/goto", "{");
	API_EXPECT(&rig.ada, 404, "POST", "/drones/quad1/cancel", NULL);
	API_EXPECT(&rig.vic, 403, "POST", "/drones/quad1/land", NULL);
	API_EXPECT(&rig.bob, 409, "POST", "/drones/quad1/goto", GOTO);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_GOTO), 1);

	API_EXPECT(&rig.bob, 200, "POST", "/drones/quad1/land", "{ a broken body");
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_LAND), 1);
	SCRIPT(rig.quad1, vehicle->manner = SCRIPTED_REFUSES);
	API_SAYS(&rig.ada, 422, "POST", "/drones/quad1/hold", NULL, "use the radio");
	rig_stop();
}
END_TEST

START_TEST(control_has_one_holder)
{
	const char *path = "/drones/quad1/control";

	rig_start();
	API_SAYS(&rig.ada, 200, "POST", path, NULL, "{\"drone\":\"quad1\",\"controller\":\"ada\"}");
	API_EXPECT(&rig.bob, 409, "POST", path, "{\"force\":false}");
	API_EXPECT(&rig.bob, 409, "DELETE", path, NULL);
	API_EXPECT(&rig.bob, 200, "POST", path, "{\"force\":true}");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":\"bob\"");
	API_SAYS(&rig.ada, 200, "DELETE", "/drones/quad1/control?force=1", NULL,
		 "\"controller\":null");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":null");
	rig_stop();
}
END_TEST

START_TEST(without_jobd_or_brokerd_nothing_is_sent)
{
	rig_start();
	process_kill(rig.stack.jobd);
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"arbiter_online\":false"), 20);
	API_SAYS(&rig.ada, 503, "POST", "/drones/quad1/land", NULL, "not sent: jobd is away");
	ASSERT_CONTAINS(rig_get("/log?limit=1"), "not sent");

	process_kill(rig.stack.brokerd);
	WAIT_UNTIL(rig_shows("/health", "\"connected\":false"), 20);
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"online\":false");
	API_SAYS(&rig.ada, 503, "POST", "/drones/quad1/land", NULL, "not sent: brokerd is away");

	process_restart(rig.stack.jobd);
	process_restart(rig.stack.brokerd);
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"takeoff\":true"), 30);
	WAIT_UNTIL(api_call(&rig.ada, "POST", "/drones/quad1/takeoff", NULL).status == 200, 20);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_LAND), 0);
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(vehicles_are_listed_and_follow_their_links),
	  ONCE(commands_reach_the_link_in_latitude_and_longitude), ONCE(control_has_one_holder),
	  ONCE(without_jobd_or_brokerd_nothing_is_sent))
