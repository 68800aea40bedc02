/* A site loses its network connection to the centre, and gets it back. */
#include "test/system/sites/outage.h"

static void cut(void)
{
	wan_set_cut(sites_rig.north.wan, true);
}

static void mend(void)
{
	wan_set_cut(sites_rig.north.wan, false);
}

START_TEST(a_site_is_cut_off_from_a_centre_that_is_days_ahead)
{
	outage_run(INT64_C(3) * 86400, cut, mend, true);
}
END_TEST

TEST_MAIN(150, ONCE(a_site_is_cut_off_from_a_centre_that_is_days_ahead))
