/* Takes a lease's length of real time, and so is a program of its own. */
#include "test/system/fleetd/rig.h"

START_TEST(a_hung_and_a_forgetful_plugin_both_lose_their_jobs)
{
	rig_start();
	rig_announce();
	rig.probe_status = RIG_HANGS;
	rig_start_job("quad1");
	rig_start_job("quad2");
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/takeoff", NULL);
	WAIT_UNTIL(rig.probes >= 2, 30);
	rig.probe_status = 404;
	WAIT_UNTIL_DOING(strcmp(rig_get("/jobs/active"), "{}") == 0, 60, usleep(200000));
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT result FROM job_report"), "failed\nfailed");
	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_RETURN_HOME) == 1 && rig.stops == 2, 20);
	rig_stop();
}
END_TEST

TEST_MAIN(120, ONCE(a_hung_and_a_forgetful_plugin_both_lose_their_jobs))
