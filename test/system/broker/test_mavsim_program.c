/* mavsim as a process: its flags. The demo's test and the page's fly it. */
#include "test/support/process.h"

static const struct {
	const char *flag, *value, *expected;
} mistakes[] = {
	{ "--udp", "192.0.2.1:14550", "only to this machine's loopback" },
	{ "--udp", ":0", "the port on which" },
	{ "--firmware", "boat", "copter, plane, rover or px4" },
	{ "--set", "NAV_DLL_ACT=2", "copter has no parameter NAV_DLL_ACT" },
	{ "--set", "FS_GCS_ENABLE", "NAME=NUMBER" },
	{ "--home", "47,8", "LAT,LON,METRES" },
	{ "--sysid", "254", "sysids up to 254" },
};

/* With --check it opens no socket, whatever it makes of the address. */
START_TEST(a_mistake_is_named)
{
	struct outcome run =
		process_run(test_folder(), ARGS("mavsim", "--check", "--count", "2",
						mistakes[_i].flag, mistakes[_i].value));

	ASSERT_CONTAINS(run.output, mistakes[_i].expected);
	ck_assert_int_eq(run.status, 2);
}
END_TEST

TEST_MAIN(30, EACH(a_mistake_is_named, mistakes))
