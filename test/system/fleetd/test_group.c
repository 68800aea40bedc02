/* Calls for many vehicles. */
#include "test/system/fleetd/rig.h"

#define SURVEY "{\"plugin\":\"survey\"}"

static const char *result_of(const json_t *answer, const char *name)
{
	const json_t *results = json_object_get(answer, "results");

	for (size_t i = 0; i < json_array_size(results); i++) {
		const json_t *result = json_array_get(results, i);

		if (strcmp(json_get_text(result, "drone"), name) == 0)
			return test_text("%d %s", (int)json_get_integer(result, "status"),
					 json_get_text(json_object_get(result, "job"), "fate"));
	}
	return "none";
}

static const char *fly_job(const char *vehicle)
{
	const char *id = rig_start_job(vehicle);

	API_EXPECT(&rig.survey, 200, "POST", test_text("/drones/%s/takeoff", vehicle), NULL);
	WAIT_UNTIL(rig_shows(test_text("/drones/%s", vehicle), "\"armed\":true"), 20);
	return id;
}

START_TEST(the_fleet_holds_and_returns)
{
	rig_start();
	rig_announce();

	const char *id = fly_job("quad1");

	API_EXPECT(&rig.survey, 403, "POST", "/fleet/hold", NULL);
	API_SAYS(&rig.bob, 422, "POST", "/fleet/hold", "{\"drone\":[\"quad1\"]}", "drone");
	API_SAYS(&rig.bob, 422, "POST", "/fleet/hold", "{\"drones\":[]}", "drones");
	API_SAYS(&rig.bob, 422, "POST", "/fleet/hold", "{\"site\":\"mars\"}", "at the site mars");
	ck_assert(json_get_bool(API_EXPECT(&rig.bob, 200, "POST", "/fleet/hold", NULL), "ok"));
	ck_assert_uint_eq(scripted_link_count(rig.quad2, COMMAND_HOLD), 1);
	ASSERT_CONTAINS(rig_get("/drones/quad1/job"), "\"paused\":true");

	SCRIPT(rig.quad2, vehicle->manner = SCRIPTED_REFUSES; vehicle->status.armed = TRUTH_YES);

	json_t *answer = API_EXPECT(&rig.bob, 200, "POST", "/fleet/return_home",
				    "{\"drones\":[\"quad2\",\"quad1\",\"quad1\",\"ghost\"]}");

	ck_assert(!json_get_bool(answer, "ok"));
	ck_assert_str_eq(result_of(answer, "quad1"), "200 ");
	ck_assert_str_eq(result_of(answer, "quad2"), "422 ");
	ck_assert_str_eq(result_of(answer, "ghost"), "404 ");
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_RETURN_HOME), 1);
	ASSERT_CONTAINS(rig_get(test_text("/jobs/%s", id)), "bob: return home");

	struct outcome all = process_run(rig.stack.dir, ARGS("fleetctl", "all", "home"));

	ck_assert_int_eq(all.status, 1);
	ASSERT_CONTAINS(all.output, "use the radio");
	rig_stop();
}
END_TEST

static const struct {
	const char *jobs, *fate;
	size_t cancels, returns;
} policies[] = {
	{ "finish", "200 continues", 0, 0 },
	{ "stop", "200 stopped", 1, 0 },
	{ "return", "200 sent_home", 0, 1 },
};

START_TEST(twelve_vehicles_are_grounded_in_one_call)
{
	struct scripted_link *others[10];

	rig_start();
	rig_announce();
	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		others[i] = scripted_link_start(rig.stack.dir, test_text("wing%zu", i));
	for (size_t i = 0; i < ARRAY_LEN(others); i++)
		WAIT_UNTIL(rig_shows(test_text("/drones/wing%zu", i), "\"hold\":true"), 20);
	scripted_link_stop(others[0]);
	fly_job("quad1");
	rig_start_job("quad2");

	json_t *answer =
		API_EXPECT(&rig.bob, 200, "PUT", "/fleet/service",
			   test_text("{\"in_service\":false,\"reason\":\"hail\",\"jobs\":\"%s\"}",
				     policies[_i].jobs));

	ck_assert(json_get_bool(answer, "ok"));
	ck_assert_uint_eq(json_array_size(json_object_get(answer, "results")), 12);
	ck_assert_str_eq(result_of(answer, "quad1"), policies[_i].fate);
	ck_assert_str_eq(result_of(answer, "quad2"), "200 stopped");
	ck_assert_str_eq(result_of(answer, "wing0"), "200 ");
	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_CANCEL) >= policies[_i].cancels, 20);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_RETURN_HOME),
			  policies[_i].returns);
	API_EXPECT(&rig.survey, _i ? 403 : 200, "POST", "/drones/quad1/takeoff", NULL);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_CANCEL), policies[_i].cancels);

	process_kill(rig.stack.jobd);
	process_restart(rig.stack.jobd);
	WAIT_UNTIL(api_call(&rig.ada, "POST", "/drones/wing1/land", NULL).status == 200, 20);
	API_SAYS(&rig.survey, 409, "POST", "/drones/wing2/job", SURVEY, "out of service: hail");
	API_SAYS(&rig.ada, 409, "POST", "/drones/wing2/takeoff", NULL, "out of service: hail");
	ASSERT_CONTAINS(rig_get("/drones/wing2"), "\"out_of_service\":\"hail\"");
	API_EXPECT(&rig.survey, 403, "PUT", "/drones/wing2/service", "{\"in_service\":true}");
	API_EXPECT(&rig.ada, 404, "PUT", "/drones/ghost/service", "{\"in_service\":true}");
	ASSERT_CONTAINS(
		process_run(rig.stack.dir, ARGS("fleetctl", "service", "in", "wing2")).output,
		"back in service");
	WAIT_UNTIL(api_call(&rig.survey, "POST", "/drones/wing2/job", SURVEY).status == 200, 20);
	for (size_t i = 1; i < ARRAY_LEN(others); i++)
		scripted_link_stop(others[i]);
	rig_stop();
}
END_TEST

START_TEST(a_misplaced_selection_does_not_mean_everything)
{
	rig_start();
	API_SAYS(&rig.ada, 422, "POST", "/fleet/return_home?drone=quad1", NULL, "'drone'");
	API_SAYS(&rig.ada, 422, "POST", "/fleet/return_home?Site=north", NULL, "no vehicle");
	API_SAYS(&rig.stack.admin, 422, "DELETE", "/geofence?sites=north", NULL, "'sites'");
	ck_assert_uint_eq(scripted_link_count(rig.quad2, COMMAND_RETURN_HOME), 0);
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(a_misplaced_selection_does_not_mean_everything),
	  ONCE(the_fleet_holds_and_returns),
	  EACH(twelve_vehicles_are_grounded_in_one_call, policies))
