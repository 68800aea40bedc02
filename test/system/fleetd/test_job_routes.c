#include "test/system/fleetd/rig.h"

#define JOB "/drones/quad1/job"
#define SURVEY "{\"plugin\":\"survey\"}"

START_TEST(a_job_runs_from_start_to_history)
{
	rig_start();
	API_SAYS(&rig.ada, 503, "POST", JOB, SURVEY, "has not announced itself");
	API_SAYS(&rig.ada, 404, "POST", JOB, "{\"plugin\":\"nope\"}", "no such plugin: nope");
	API_SAYS(&rig.ada, 422, "POST", JOB, NULL, "plugin is required");
	rig_announce();

	const char *id = rig_start_job("quad1");
	const char *by_id = test_text("/jobs/%s", id);

	ASSERT_CONTAINS(rig_get(JOB), "\"text\":\"warming up\"");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":\"surveyor\",\"job\":\"survey\"");
	ASSERT_CONTAINS(rig_get("/jobs/active"), id);
	ASSERT_CONTAINS(rig_get(by_id), "\"status\":\"running\"");

	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/takeoff", NULL);
	API_EXPECT(&rig.ada, 403, "PATCH", JOB, "{\"text\":\"mine\"}");
	API_EXPECT(&rig.survey, 404, "PATCH", JOB, "{\"id\":\"older\",\"text\":\"late\"}");
	API_SAYS(&rig.survey, 200, "PATCH", JOB, "{\"links\":{\"incident\":\"7\"}}",
		 "\"report\":\"r1\"");
	ASSERT_CONTAINS(rig_get(JOB), "\"incident\":\"7\"");

	API_EXPECT(&rig.survey, 404, "DELETE", JOB, "{\"id\":\"older\"}");
	API_SAYS(&rig.survey, 200, "DELETE", JOB, NULL, "\"result\":\"completed\"");
	ck_assert_str_eq(rig_get(JOB), "null");
	ck_assert_str_eq(rig_get("/jobs/active"), "{}");
	ASSERT_CONTAINS(rig_get("/jobs"), id);
	ASSERT_CONTAINS(rig_get(by_id), "\"status\":\"ended\"");
	API_EXPECT(&rig.survey, 404, "DELETE", JOB, NULL);
	ck_assert_int_eq(rig.stops, 0);
	rig_stop();
}
END_TEST

START_TEST(a_second_job_on_a_busy_vehicle_gets_409)
{
	int sockets[8], started = 0;

	rig_start();
	rig_announce();
	for (size_t i = 0; i < ARRAY_LEN(sockets); i++)
		sockets[i] = rig_post(i % 2 ? &rig.ada : &rig.bob, JOB, "", SURVEY);
	for (size_t i = 0; i < ARRAY_LEN(sockets); i++) {
		int status = rig_await_status(sockets[i]);

		if (status == 200)
			started++;
		else
			ck_assert_int_eq(status, 409);
	}
	ck_assert_int_eq(started, 1);
	ck_assert_int_eq(rig.starts, 1);
	rig_start_job("quad2");
	rig_stop();
}
END_TEST

START_TEST(a_refused_start_frees_the_vehicle)
{
	rig_start();
	rig_announce();
	rig.start_status = 422;
	API_SAYS(&rig.ada, 422, "POST", JOB, SURVEY, "too windy");
	ASSERT_CONTAINS(rig_get("/jobs"), "\"result\":\"failed\"");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":null,\"job\":null");
	rig.start_status = 401;
	API_EXPECT(&rig.ada, 502, "POST", JOB, SURVEY);

	SCRIPT(rig.quad2, vehicle->refusals[COMMAND_GOTO] = "it only observes");
	WAIT_UNTIL(rig_shows("/drones/quad2", "it only observes"), 20);
	WAIT_UNTIL(strstr(api_call(&rig.ada, "POST", "/drones/quad2/job", SURVEY).text,
			  "it only observes"),
		   20);
	rig.start_status = 200;
	rig_start_job("quad1");
	rig_stop();
}
END_TEST

START_TEST(a_stopped_plugin_is_told_and_cut_off)
{
	rig_start();
	rig_announce();

	const char *first = rig_start_job("quad1");
	const char *header = test_text("X-Muster-Job: %s\r\n", first);

	ck_assert_int_eq(
		rig_await_status(rig_post(&rig.survey, "/drones/quad1/takeoff", header, "")), 200);
	rig.stop_status = 500;
	API_EXPECT(&rig.bob, 200, "POST", "/drones/quad1/return_home", NULL);
	ck_assert_str_eq(rig_get(JOB), "null");
	ASSERT_CONTAINS(rig_get("/jobs"), "\"result\":\"stopped\"");
	WAIT_UNTIL(rig.stops >= 2, 20);
	rig.stop_status = 200;
	ck_assert_int_ge(api_call(&rig.survey, "POST", "/drones/quad1/takeoff", NULL).status, 400);

	API_EXPECT(&rig.bob, 200, "DELETE", "/drones/quad1/control", NULL);
	rig_start_job("quad1");
	ck_assert_int_eq(
		rig_await_status(rig_post(&rig.survey, "/drones/quad1/takeoff", header, "")) / 100,
		4);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_TAKEOFF), 1);
	rig_stop();
}
END_TEST

START_TEST(a_job_that_the_vehicle_ends_is_in_the_history_once_it_is_gone)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");

	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/takeoff", NULL);
	SCRIPT(rig.quad1, vehicle->status.failsafes++,
	       TEXT_SET(vehicle->status.failsafe, "rc_lost"));
	WAIT_UNTIL_DOING(!rig_shows(JOB, id), 20, 0);
	ASSERT_CONTAINS(rig_get("/jobs"), "\"result\":\"failsafe\"");
	WAIT_UNTIL(rig.stops, 20);
	rig_stop();
}
END_TEST

START_TEST(a_running_job_is_never_said_to_be_gone)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");

	process_kill(rig.stack.jobd);
	WAIT_UNTIL(rig_shows(JOB, "\"stale\":true"), 20);
	API_SAYS(&rig.ada, 503, "DELETE", JOB, NULL, "not sent");
	process_kill(rig.stack.brokerd);
	process_stop(rig.stack.fleetd);
	stack_start_fleetd(&rig.stack, NULL);
	API_EXPECT(&rig.stack.admin, 503, "GET", JOB, NULL);
	API_EXPECT(&rig.stack.admin, 503, "GET", "/jobs/active", NULL);
	API_EXPECT(&rig.stack.admin, 503, "GET", test_text("/jobs/%s", id), NULL);
	process_restart(rig.stack.brokerd);
	process_restart(rig.stack.jobd);
	WAIT_UNTIL(rig_shows(JOB, id), 30);
	API_EXPECT(&rig.stack.admin, 404, "GET", "/jobs/none", NULL);
	rig_stop();
}
END_TEST

START_TEST(a_hung_plugin_holds_up_nothing)
{
	rig_start();
	rig_announce();
	rig.start_status = rig.stop_status = RIG_HANGS;

	int waiting = rig_post(&rig.ada, JOB, "", SURVEY);

	WAIT_UNTIL(rig.starts, 20);
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/takeoff", NULL);
	API_EXPECT(&rig.bob, 200, "POST", "/drones/quad1/land", NULL);
	WAIT_UNTIL(rig.stops, 20);
	API_EXPECT(&rig.bob, 200, "POST", "/drones/quad2/kill", NULL);
	ASSERT_CONTAINS(rig_get("/jobs"), "\"result\":\"stopped\"");
	rig_stop(); /* with both calls still open */
	close(waiting);
}
END_TEST

START_TEST(plugins_are_listed_announced_and_proxied)
{
	static const char *const barred[] = { "jobs",	  "JOBS/1/stopped", "%6aobs",
					      "%256aobs", "a/%2e%2e/jobs",  "/jobs" };

	rig_start();
	ASSERT_CONTAINS(rig_get("/plugins"), "\"available\":false");
	API_EXPECT(&rig.ada, 503, "GET", "/plugins/survey/reports", NULL);
	API_EXPECT(&rig.ada, 403, "PUT", "/me/service", "{\"url\":\"http://127.0.0.1:1\"}");
	API_SAYS(&rig.survey, 422, "PUT", "/me/service", "{\"url\":\"nonsense\"}", "url:");
	rig_announce();
	ASSERT_CONTAINS(rig_get("/plugins"), "\"source\":\"bundled\",\"available\":true");

	API_SAYS(&rig.ada, 200, "PUT", "/plugins/survey/route?a=b%20c", "{\"x\":1}",
		 "\"target\":\"/route?a=b%20c\",\"operator\":\"ada\",\"body\":{\"x\":1}");
	API_EXPECT(&rig.vic, 403, "POST", "/plugins/survey/route", NULL);
	API_EXPECT(&rig.vic, 404, "GET", "/plugins/nope/route", NULL);
	for (size_t i = 0; i < ARRAY_LEN(barred); i++)
		API_SAYS(&rig.ada, 403, "POST", test_text("/plugins/survey/%s", barred[i]), NULL,
			 "not passed on");
	rig.other_status = 401;
	API_EXPECT(&rig.vic, 502, "GET", "/plugins/survey/reports", NULL);
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(a_job_runs_from_start_to_history), ONCE(a_second_job_on_a_busy_vehicle_gets_409),
	  ONCE(a_refused_start_frees_the_vehicle), ONCE(a_stopped_plugin_is_told_and_cut_off),
	  ONCE(a_job_that_the_vehicle_ends_is_in_the_history_once_it_is_gone),
	  ONCE(a_running_job_is_never_said_to_be_gone), ONCE(a_hung_plugin_holds_up_nothing),
	  ONCE(plugins_are_listed_announced_and_proxied))
