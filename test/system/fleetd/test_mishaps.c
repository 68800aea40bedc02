/* What a client of the API sees when a command is lost, the pilot steps in, or jobd or the disk is
 * gone. */
#include "test/system/fleetd/rig.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/socket.h>

#define GOTO "/drones/quad1/goto"
#define NORTH "{\"north\":50,\"east\":0}"

static void await_result(const char *id, const char *result)
{
	WAIT_UNTIL(rig_shows(test_text("/jobs/%s", id), "\"status\":\"ended\""), 30);
	ASSERT_CONTAINS(rig_get(test_text("/jobs/%s", id)), result);
}

START_TEST(a_job_whose_command_was_lost_can_be_cancelled)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");
	const char *which = test_text("{\"id\":\"%s\"}", id);

	SCRIPT(rig.quad1, vehicle->manner = SCRIPTED_IGNORES);

	int lost = rig_post(&rig.survey, "/drones/quad1/patrol", "", "{\"route\":[[50,0]]}");

	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_PATROL), 20);
	API_SAYS(&rig.ada, 200, "DELETE", "/drones/quad1/job", which, "\"stopped\"");
	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_CANCEL), 20);
	SCRIPT(rig.quad1, vehicle->manner = SCRIPTED_OBEYS);

	const char *next = rig_start_job("quad1");

	API_EXPECT(&rig.ada, 404, "DELETE", "/drones/quad1/job", which);
	ASSERT_CONTAINS(rig_get("/drones/quad1/job"), next);
	close(lost);
	rig_stop();
}
END_TEST

START_TEST(the_pilots_radio_beats_a_plugin_that_keeps_sending)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");

	API_EXPECT(&rig.survey, 200, "POST", GOTO, NORTH);
	scripted_link_end_task(rig.quad1, OUTCOME_PILOT, "the pilot switched to ANGLE");
	await_result(id, "\"result\":\"stopped\",\"reason\":\"the pilot switched to ANGLE\"");
	WAIT_UNTIL(rig.stops == 1, 20);
	API_EXPECT(&rig.survey, 403, "POST", GOTO, NORTH);
	API_EXPECT(&rig.survey, 403, "POST", "/drones/quad1/return_home", NULL);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_GOTO), 1);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_RETURN_HOME), 0);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_CANCEL), 0);
	rig_stop();
}
END_TEST

START_TEST(a_plugins_end_leaves_nothing_moving)
{
	rig_start();
	rig_announce();
	rig_start_job("quad1");
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/orbit", NORTH);
	API_EXPECT(&rig.survey, 200, "DELETE", "/drones/quad1/job", NULL);
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"command\":\"hold\""), 20);

	rig_start_job("quad2");
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad2/takeoff", NULL);
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad2/hold", NULL);
	API_SAYS(&rig.survey, 200, "POST", "/drones/quad2/return_home", NULL, "not sent");
	API_SAYS(&rig.survey, 200, "DELETE", "/drones/quad2/job", NULL,
		 "held by ada, so the vehicle was not sent on");
	rig_stop();
}
END_TEST

static const char *const absent[] = { "jobd", "brokerd" };

START_TEST(commands_are_not_sent_and_never_played_late)
{
	rig_start();

	struct process *process = _i ? rig.stack.brokerd : rig.stack.jobd;

	process_kill(process);
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"arbiter_online\":false"), 20);
	API_SAYS(&rig.ada, 503, "POST", "/drones/quad1/land", NULL,
		 test_text("not sent: %s is away", absent[_i]));
	API_SAYS(&rig.ada, 200, "POST", "/fleet/return_home", NULL, "\"ok\":false,\"status\":503");
	process_restart(process);
	WAIT_UNTIL(api_call(&rig.ada, "POST", "/drones/quad1/hold", NULL).status == 200, 20);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_LAND), 0);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_RETURN_HOME), 0);
	rig_stop();
}
END_TEST

START_TEST(safety_commands_go_out_when_neither_file_can_grow)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");

	API_EXPECT(&rig.survey, 200, "POST", GOTO, NORTH);
	process_limit_files(rig.stack.jobd, 4096);
	process_limit_files(rig.stack.fleetd, 4096);

	/* The job is gone either before its plugin answers or after. */
	const char *why = json_get_text(
		API_EXPECT(&rig.ada, 503, "POST", "/drones/quad2/job", "{\"plugin\":\"survey\"}"),
		"detail");

	ck_assert_msg(strstr(why, "not started: ") || strstr(why, "not stored yet"), "%s", why);
	API_SAYS(&rig.survey, 503, "POST", GOTO, NORTH, "jobd.db");
	API_SAYS(&rig.ada, 200, "POST", "/drones/quad1/land", NULL,
		 "carried out, but not recorded");
	API_SAYS(&rig.ada, 200, "POST", "/fleet/hold", NULL, "carried out, but not recorded");
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_LAND), 1);
	ck_assert_uint_eq(scripted_link_count(rig.quad2, COMMAND_HOLD), 1);
	process_limit_files(rig.stack.jobd, RLIM_INFINITY);
	process_limit_files(rig.stack.fleetd, RLIM_INFINITY);
	await_result(id, "ada: land");
	WAIT_UNTIL(rig_shows("/log", "\"command\":\"land\""), 30);
	ck_assert_str_eq(rig_get("/drones/quad2/job"), "null");
	rig_stop();
}
END_TEST

/* With 128 descriptors, fleetd lets 16 other requests wait on one route. */
START_TEST(a_pause_is_let_in_however_many_commands_wait)
{
	int waiting[24];

	ck_assert_int_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 128, 128 }), 0);
	rig_start();
	kill(rig.stack.jobd->pid, SIGSTOP);
	for (size_t i = 0; i < ARRAY_LEN(waiting); i++)
		waiting[i] = rig_post(&rig.ada, "/drones/quad1/patrol_pause",
				      "Connection: close\r\n", "");
	API_GET(&rig.ada, "/me");
	kill(rig.stack.jobd->pid, SIGCONT);
	for (size_t i = 0; i < ARRAY_LEN(waiting); i++) {
		char answer[1024] = "";

		ck_assert_int_gt(recv(waiting[i], answer, sizeof(answer) - 1, MSG_WAITALL), 0);
		ck_assert_msg(!strstr(answer, "was not tried"), "%s", answer);
		close(waiting[i]);
	}
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(a_pause_is_let_in_however_many_commands_wait),
	  ONCE(a_job_whose_command_was_lost_can_be_cancelled),
	  ONCE(the_pilots_radio_beats_a_plugin_that_keeps_sending),
	  ONCE(a_plugins_end_leaves_nothing_moving),
	  EACH(commands_are_not_sent_and_never_played_late, absent),
	  ONCE(safety_commands_go_out_when_neither_file_can_grow))
