/* A plugin is asked about only so many jobs at a time. */
#include "libcommon/http/client.h"
#include "test/system/fleetd/rig.h"

START_TEST(the_last_of_many_jobs_has_its_turn)
{
	struct scripted_link *links[HTTP_CALLS_PER_SERVICE / 4 + 1];
	const char *last = NULL;

	rig_start();
	rig_announce();
	rig.probe_status = RIG_HANGS;
	for (size_t i = 0; i < ARRAY_LEN(links); i++)
		links[i] = scripted_link_start(rig.stack.dir, test_text("v%03zu", i));
	for (size_t i = 0; i < ARRAY_LEN(links); i++) {
		WAIT_UNTIL(rig_shows(test_text("/drones/v%03zu", i), "\"arbiter_online\":true"),
			   20);
		last = rig_start_job(test_text("v%03zu", i));
	}
	rig.unprobed = last;
	WAIT_UNTIL(!rig.unprobed, 30);
	ASSERT_CONTAINS(rig_get("/jobs/active"), "\"v000\"");
	for (size_t i = 0; i < ARRAY_LEN(links); i++)
		scripted_link_stop(links[i]);
	rig_stop();
}
END_TEST

TEST_MAIN(90, ONCE(the_last_of_many_jobs_has_its_turn))
