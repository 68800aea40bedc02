/* Takes a lease's length of real time, and so is a program of its own. */
#include "libcommon/jobs/protocol.h"
#include "test/system/fleetd/rig.h"

START_TEST(a_job_outlives_its_lease_and_a_restart_while_its_plugin_answers)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");
	int64_t lapsed_ms = clock_now_ms() + JOB_LEASE_MS + 2000;

	process_kill(rig.stack.fleetd);
	rig_restart_fleetd();
	rig_announce();
	WAIT_UNTIL(clock_now_ms() > lapsed_ms, 30);
	ASSERT_CONTAINS(rig_get("/drones/quad1/job"), id);
	ck_assert_int_gt(rig.probes, 0);
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(a_job_outlives_its_lease_and_a_restart_while_its_plugin_answers))
