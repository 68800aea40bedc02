/* Takes a lease's length of real time, and so is a program of its own. */
#include "test/system/fleetd/rig.h"

START_TEST(unanswered_checks_end_a_job_unless_it_is_still_starting)
{
	rig_start();
	rig_announce();

	struct scripted_link *slow = scripted_link_start(rig.stack.dir, "slow");

	WAIT_UNTIL(rig_shows("/drones/slow", "\"hold\":true"), 20);
	rig.start_status = rig.probe_status = RIG_HANGS;

	int waiting = rig_post(&rig.ada, "/drones/slow/job", "", "{\"plugin\":\"survey\"}");

	WAIT_UNTIL(rig.starts, 20);
	rig.start_status = 200;
	rig_start_job("quad1");
	rig_start_job("quad2");
	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/takeoff", NULL);
	WAIT_UNTIL(rig.probes >= 2, 30);
	rig.probe_status = 404;
	WAIT_UNTIL_DOING(!rig_shows("/jobs/active", "quad"), 60, usleep(200000));
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT result FROM job_report"), "failed\nfailed");
	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_RETURN_HOME) == 1 && rig.stops == 2, 20);
	ASSERT_CONTAINS(rig_get("/jobs/active"), "slow");
	scripted_link_stop(slow);
	rig_stop();
	close(waiting);
}
END_TEST

TEST_MAIN(120, ONCE(unanswered_checks_end_a_job_unless_it_is_still_starting))
