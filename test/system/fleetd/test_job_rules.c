/* The rules of jobs, as a client of the API meets them. */
#include "test/support/network.h"
#include "test/system/fleetd/rig.h"

#define QUAD "/drones/quad1"
#define JOB QUAD "/job"
#define ROUTE "{\"route\":[[20,0],[20,20],[0,20]]}"

static const char *fly_a_survey(void)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");

	API_EXPECT(&rig.survey, 200, "POST", QUAD "/takeoff", NULL);
	return id;
}

START_TEST(a_plugin_cannot_invent_a_result)
{
	fly_a_survey();
	API_EXPECT(&rig.survey, 422, "DELETE", JOB, "{\"result\":\"splendid\"}");
	API_SAYS(&rig.survey, 200, "DELETE", JOB, "{\"result\":\"stopped\"}",
		 "\"result\":\"failed\"");
	rig_stop();
}

START_TEST(progress_comes_from_the_vehicle)
{
	fly_a_survey();
	API_EXPECT(&rig.survey, 200, "POST", QUAD "/patrol", ROUTE);
	API_EXPECT(&rig.survey, 200, "PATCH", JOB, "{\"text\":\"on\",\"progress\":0.9}");
	ck_assert(!rig_shows(JOB, "0.9"));
	SCRIPT(rig.quad1, vehicle->status.task.item = 2);
	WAIT_UNTIL(rig_shows(JOB, "\"progress\":0.5"), 20);
	rig_stop();
}

START_TEST(a_hold_pauses_and_the_plugins_next_move_waits_for_the_resume)
{
	fly_a_survey();
	API_EXPECT(&rig.bob, 200, "POST", QUAD "/hold", NULL);
	WAIT_UNTIL(rig_shows(JOB, "\"paused\":true"), 20);
	API_EXPECT(&rig.survey, 200, "POST", QUAD "/goto", "{\"north\":30,\"east\":0}");
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_GOTO), 0);
	API_EXPECT(&rig.bob, 200, "POST", QUAD "/resume", NULL);
	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_GOTO) == 1, 20);
	WAIT_UNTIL(rig_shows(JOB, "\"paused\":false"), 20);
	rig_stop();
}

START_TEST(updates_and_failsafes_are_logged_with_their_job)
{
	const char *log = test_text("/log?job=%s", fly_a_survey());

	API_EXPECT(&rig.survey, 200, "PATCH", JOB, "{\"text\":\"row 2\"}");
	ASSERT_CONTAINS(rig_get(log), "\"job_update\"");
	SCRIPT(rig.quad1, vehicle->status.failsafes++,
	       TEXT_SET(vehicle->status.failsafe, "rc_lost"));
	WAIT_UNTIL(rig_shows(log, "\"failsafe_on\"") && rig_shows(log, "\"job_end\""), 20);
	SCRIPT(rig.quad1, vehicle->status.failsafe[0] = '\0');
	WAIT_UNTIL(rig_shows("/log", "\"failsafe_off\""), 20);
	rig_stop();
}

static const char *const endings[] = { "land", "return_home", "kill" };

START_TEST(a_safety_command_ends_the_job_though_the_vehicle_refuses)
{
	fly_a_survey();
	SCRIPT(rig.quad1, vehicle->manner = SCRIPTED_REFUSES);
	API_SAYS(&rig.bob, 422, "POST", test_text(QUAD "/%s", endings[_i]), NULL, "use the radio");
	ASSERT_CONTAINS(rig_get("/jobs"), "\"result\":\"stopped\"");
	rig_stop();
}

static const struct {
	const char *method, *path;
} interventions[] = {
	{ "POST", QUAD "/control?force=1" },
	{ "DELETE", QUAD "/control?force=1" },
	{ "DELETE", JOB },
};

START_TEST(a_takeover_or_stop_ends_the_job_and_leaves_the_vehicle_holding)
{
	fly_a_survey();
	API_EXPECT(&rig.survey, 200, "POST", QUAD "/orbit", "{\"north\":30,\"east\":0}");
	WAIT_UNTIL(rig_shows(QUAD, "\"ORBIT\""), 20);
	API_EXPECT(&rig.bob, 200, interventions[_i].method, interventions[_i].path, NULL);
	ASSERT_CONTAINS(rig_get("/jobs"), "\"result\":\"stopped\"");
	WAIT_UNTIL(rig_shows(QUAD, "\"AUTO_LOITER\"") && rig.stops, 20);
	rig_stop();
}

START_TEST(a_job_starts_only_on_a_vehicle_that_can_do_it)
{
	rig_start();
	rig_announce();
	SCRIPT(rig.quad1, vehicle->refusals[COMMAND_GOTO] = "it only observes");
	SCRIPT(rig.quad2, vehicle->silent = true);
	WAIT_UNTIL(json_get_number(json_object_get(API_GET(&rig.vic, "/drones/quad2"), "ages"),
				   "status") > 3.2,
		   20);
	API_SAYS(&rig.ada, 422, "POST", JOB, "{\"plugin\":\"survey\"}", "it only observes");
	API_SAYS(&rig.ada, 422, "POST", "/drones/quad2/job", "{\"plugin\":\"survey\"}", "offline");
	ck_assert_int_eq(rig.starts, 0);
	rig_stop();
}

START_TEST(a_plugins_token_is_no_pilots)
{
	fly_a_survey();
	API_EXPECT(&rig.bob, 200, "POST", "/drones/quad2/control", NULL);
	API_EXPECT(&rig.survey, 403, "POST", "/drones/quad2/control", "{\"force\":true}");
	API_EXPECT(&rig.bob, 200, "DELETE", "/drones/quad2/control", NULL);
	API_EXPECT(&rig.survey, 403, "POST", "/drones/quad2/takeoff", NULL);
	API_EXPECT(&rig.survey, 403, "POST", "/drones/quad2/kill", NULL);
	ck_assert_uint_eq(scripted_link_count(rig.quad2, COMMAND_TAKEOFF) +
				  scripted_link_count(rig.quad2, COMMAND_KILL),
			  0);
	rig_stop();
}

START_TEST(a_plugin_on_another_machine_cannot_point_the_proxy_at_this_one)
{
	static const char body[] = "{\"url\":\"http://127.0.0.1:1\"}";

	network_isolate();
	rig_start();

	struct address elsewhere = network_address("10.9.9.2:0"),
		       api = network_address(rig.survey.url + strlen("http://"));
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char answer[16] = "";

	network_add_address(&elsewhere);
	ck_assert(!bind(fd, &elsewhere.any, elsewhere.length));
	ck_assert(!connect(fd, &api.any, api.length));
	dprintf(fd,
		"PUT /api/v1/me/service HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n"
		"Content-Type: application/json\r\nContent-Length: %zu\r\n\r\n%s",
		rig.survey.token, strlen(body), body);
	ck_assert_int_gt(recv(fd, answer, sizeof(answer) - 1, MSG_WAITALL), 0);
	close(fd);
	ASSERT_CONTAINS(answer, " 403 ");
	ck_assert(rig_shows("/plugins", "\"available\":false"));
	rig_announce();
	ck_assert(rig_shows("/plugins", "\"available\":true"));
	rig_stop();
}
END_TEST

START_TEST(a_mistyped_command_or_query_is_logged)
{
	rig_start();
	API_EXPECT(&rig.ada, 404, "POST", "/drones/quad1/lnad", NULL);
	ASSERT_CONTAINS(rig_get("/log?drone=quad1&limit=1"), "no such command: lnad");
	API_EXPECT(&rig.ada, 422, "POST", "/drones/quad1/control?force=perhaps", NULL);
	ASSERT_CONTAINS(rig_get("/log?drone=quad1&limit=1"), "take_control");
	API_EXPECT(&rig.ada, 422, "PUT", "/drones/quad1/mission?save=perhaps", "{}");
	ASSERT_CONTAINS(rig_get("/log?drone=quad1&limit=1"), "mission_upload");
	rig_stop();
}
END_TEST

START_TEST(what_is_no_number_is_refused_and_leaves_the_log_readable)
{
	static const char *const bodies[] = {
		"{\"north\":0,\"east\":0,\"altitude\":\"abc\"}",
		"{\"north\":\"nan\",\"east\":0}",
		"{\"north\":NaN,\"east\":0}",
		"{\"north\":1e999,\"east\":0}",
		"{\"north\":2000000,\"east\":0}",
		"{\"north\":\"\xff",
	};

	rig_start();
	for (size_t i = 0; i < ARRAY_LEN(bodies); i++)
		API_EXPECT(&rig.ada, 422, "POST", QUAD "/goto", bodies[i]);
	ck_assert_uint_eq(json_array_size(API_GET(&rig.vic, "/log")), ARRAY_LEN(bodies));
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_GOTO), 0);
	rig_stop();
}

TEST_MAIN(90, ONCE(a_plugin_cannot_invent_a_result), ONCE(progress_comes_from_the_vehicle),
	  ONCE(a_hold_pauses_and_the_plugins_next_move_waits_for_the_resume),
	  ONCE(updates_and_failsafes_are_logged_with_their_job),
	  EACH(a_safety_command_ends_the_job_though_the_vehicle_refuses, endings),
	  EACH(a_takeover_or_stop_ends_the_job_and_leaves_the_vehicle_holding, interventions),
	  ONCE(a_job_starts_only_on_a_vehicle_that_can_do_it), ONCE(a_plugins_token_is_no_pilots),
	  ONCE(a_plugin_on_another_machine_cannot_point_the_proxy_at_this_one),
	  ONCE(a_mistyped_command_or_query_is_logged),
	  ONCE(what_is_no_number_is_refused_and_leaves_the_log_readable))
