/* The NATS server between the sites and the centre is killed and restarted. */
#include "test/system/sites/outage.h"

static void kill_nats(void)
{
	process_kill(sites_rig.nats);
}

START_TEST(nats_is_killed_under_a_centre_that_has_just_booted)
{
	outage_run(20 - clock_now_ms() / 1000, kill_nats, sites_rig_start_nats, false);
}
END_TEST

TEST_MAIN(150, ONCE(nats_is_killed_under_a_centre_that_has_just_booted))
