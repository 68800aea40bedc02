/* A person's stop and refused requests, through the API and fleetctl. */
#include "test/system/fleetd/rig.h"

#include <signal.h>
#include <unistd.h>

#define SURVEY "{\"plugin\":\"survey\"}"
#define FOR_PILOT "{\"plugin\":\"survey\",\"for_pilot\":true}"
#define GOTO "{\"north\":20,\"east\":0,\"altitude\":10}"

static const char *stop_of(const char *vehicle)
{
	const json_t *stop =
		json_object_get(API_GET(&rig.vic, test_text("/drones/%s", vehicle)), "stopped");

	ck_assert(stop);
	return json_is_null(stop) ? ""
				  : test_text("%s %s", json_get_text(stop, "by"),
					      json_get_text(stop, "command"));
}

#define FLEETCTL(part, ...) \
	process_expect(process_run(rig.stack.dir, ARGS("fleetctl", __VA_ARGS__)), 0, part)

START_TEST(a_stop_is_shown_survives_a_crash_and_is_released_in_one_step)
{
	rig_start();
	rig_announce();
	rig_start_job("quad1");
	API_EXPECT(&rig.bob, 200, "POST", "/fleet/return_home", NULL);
	process_kill(rig.stack.jobd);
	process_restart(rig.stack.jobd);
	WAIT_UNTIL(api_call(&rig.survey, "POST", "/drones/quad1/job", SURVEY).status != 503, 20);
	API_SAYS(&rig.survey, 409, "POST", "/drones/quad1/job", SURVEY,
		 "stopped by bob (return_home)");
	API_SAYS(&rig.survey, 409, "POST", "/drones/quad2/job", SURVEY, "stopped by bob");
	ck_assert_str_eq(stop_of("quad1"), "bob return_home");
	FLEETCTL("stopped by bob (return_home)", "drones");
	FLEETCTL("by bob (return_home) at 20", "status", "quad1");
	ASSERT_CONTAINS(rig_get("/log"), "vehicle_stopped");

	API_EXPECT(&rig.survey, 403, "POST", "/fleet/release", NULL);
	FLEETCTL("released", "control", "quad1", "release");
	WAIT_UNTIL(api_call(&rig.survey, "POST", "/drones/quad1/job", SURVEY).status == 200, 20);
	FLEETCTL("it was not stopped", "all", "release");
	ck_assert_str_eq(stop_of("quad2"), "");
	ASSERT_CONTAINS(rig_get("/drones/quad1/job"), "running");
	ASSERT_CONTAINS(rig_get("/drones/quad2"), "\"controller\":null");
	ASSERT_CONTAINS(rig_get("/log"), "vehicle_released");

	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/goto", GOTO);
	scripted_link_end_task(rig.quad1, OUTCOME_PILOT, "the pilot withdrew consent");
	WAIT_UNTIL(*stop_of("quad1"), 20);
	ck_assert_str_eq(stop_of("quad1"), "pilot takeover");
	FLEETCTL("the pilot withdrew consent", "status", "quad1");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"outcome\":\"pilot\",\"reason\":\"the pilot");
	ASSERT_CONTAINS(rig_get("/log"), "task_ended_early");
	rig_stop();
}
END_TEST

START_TEST(a_plugin_acts_for_a_pilot_only_on_the_vehicle_that_was_named)
{
	rig_start();
	rig_announce();
	API_EXPECT(&rig.ada, 200, "POST", "/fleet/hold", NULL);
	API_EXPECT(&rig.survey, 409, "POST", "/drones/quad1/job", FOR_PILOT);
	rig.other_status = RIG_HANGS;

	int asking = rig_post(&rig.ada, "/plugins/survey/send", "", "{\"drone\":\"quad1\"}");

	WAIT_UNTIL(rig.others == 1, 20);
	API_EXPECT(&rig.survey, 409, "POST", "/drones/quad2/job", FOR_PILOT);
	API_EXPECT(&rig.survey, 409, "POST", "/drones/quad1/job", SURVEY);
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/job", FOR_PILOT);
	ck_assert_str_eq(stop_of("quad1"), "");

	rig_start_job("quad2");
	API_EXPECT(&rig.bob, 200, "POST", "/fleet/hold", NULL);
	API_EXPECT(&rig.survey, 403, "POST", "/drones/quad2/resume", NULL);
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/resume", NULL);
	ck_assert_str_eq(stop_of("quad2"), "bob hold");
	close(asking);
	rig_stop();
}
END_TEST

START_TEST(what_is_refused_or_late_changes_nothing)
{
	rig_start();
	rig_announce();
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/control", NULL);
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/land", NULL);
	rig.start_status = 422;
	API_SAYS(&rig.ada, 422, "POST", "/drones/quad1/job", SURVEY, "too windy");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":\"ada\"");
	ck_assert_str_eq(stop_of("quad1"), "ada land");

	SCRIPT(rig.quad2, vehicle->manner = SCRIPTED_REFUSES);
	API_EXPECT(&rig.bob, 422, "POST", "/drones/quad2/goto", GOTO);
	ASSERT_CONTAINS(rig_get("/drones/quad2"), "\"controller\":null");

	kill(rig.stack.fleetd->pid, SIGSTOP);
	close(rig_post(&rig.ada, "/drones/quad1/goto", "", GOTO));
	close(rig_post(&rig.ada, "/drones/quad2/hold", "", ""));
	usleep(600000);
	kill(rig.stack.fleetd->pid, SIGCONT);
	WAIT_UNTIL(rig_shows("/log", "its client left"), 20);
	WAIT_UNTIL(scripted_link_count(rig.quad2, COMMAND_HOLD) == 1, 20);

	kill(rig.stack.fleetd->pid, SIGSTOP);

	int waiting = rig_post(&rig.ada, "/drones/quad1/goto", "", GOTO);

	usleep(3300000);
	kill(rig.stack.fleetd->pid, SIGCONT);
	ck_assert_int_eq(rig_await_status(waiting), 503);
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_GOTO), 0);
	rig_stop();
}
END_TEST

START_TEST(a_patrol_whose_start_fails_with_jobd_does_not_wait_for_the_pilot)
{
	rig_start();
	rig_announce();
	SCRIPT(rig.quad1, vehicle->waits_for_pilot = true);
	rig.start_status = 503;
	rig.stalls = true;

	int starting = rig_post(&rig.ada, "/drones/quad1/job", "", SURVEY);

	WAIT_UNTIL(rig.starts == 1, 20);
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/patrol",
		   "{\"route\":[[20,0],[20,20]]}");
	process_kill(rig.stack.jobd);
	rig.stalls = false;
	ck_assert_int_eq(rig_await_status(starting), 503);
	sleep(1); /* longer than fleetd keeps what it knows of a job that it no longer sees */
	process_restart(rig.stack.jobd);

	/* If jobd is slow to come back, the link ends the task by itself. */
	WAIT_UNTIL(rig_shows("/drones/quad1", "\"phase\":\"ended\""), 30);
	WAIT_UNTIL(rig_shows("/jobs", "too windy"), 20);
	rig_stop();
}
END_TEST

START_TEST(a_low_battery_ends_a_stopped_hover)
{
	rig_start();
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/goto", GOTO);
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/hold", NULL);
	SCRIPT(rig.quad1, vehicle->telemetry.battery.warning = 1);
	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_RETURN_HOME) == 1, 20);
	WAIT_UNTIL(rig_shows("/log", "battery_return"), 20);
	ck_assert_str_eq(stop_of("quad1"), "ada hold");
	rig_stop();
}
END_TEST

TEST_MAIN(120, ONCE(a_stop_is_shown_survives_a_crash_and_is_released_in_one_step),
	  ONCE(a_plugin_acts_for_a_pilot_only_on_the_vehicle_that_was_named),
	  ONCE(a_patrol_whose_start_fails_with_jobd_does_not_wait_for_the_pilot),
	  ONCE(what_is_refused_or_late_changes_nothing), ONCE(a_low_battery_ends_a_stopped_hover))
