/* Inspect, search and patrol on iNAV's own firmware, with a simulated camera. */
#include "test/system/plugins/looking.h"

#include <fnmatch.h>
#include <stdio.h>

/* A summary is a pattern: it gives the time really spent, which a busy machine stretches. */
static const struct {
	const char *plugin, *args, *summary;
} jobs[] = {
	{ "inspect",
	  "{\"north\":25,\"east\":0,\"radius\":12,\"altitude\":12,\"minutes\":0.2,\"photo_every\":"
	  "5}",
	  "orbited for 1[2-4] s and took 3 photos" },
	{ "search",
	  "{\"points\":\"25,0\",\"altitude\":12,\"look_altitude\":12,\"looks\":2,"
	  "\"look_seconds\":2}",
	  "looked at 1 of 1 point; 1 sighting" },
	{ "patrol", "{\"route\":\"25,0 25,25\",\"altitude\":12}",
	  "2 of 2 points reached, 2 photos" },
};

START_TEST(it_completes_with_a_true_report)
{
	struct aircraft craft = aircraft_start((struct aircraft_kind){ "copter", .real = true },
					       ARGS("--authority", "modes"),
					       ARGS("--cli", "set nav_wp_mission_restart = START"));

	looking_start_plugin(&craft.stack, "inspect");
	looking_start_plugin(&craft.stack, "search");
	looking_start_camera(&craft.stack, "craft", 25, 0, "");
	WAIT_UNTIL(json_get_bool(json_object_get(aircraft_get(&craft, ""), "commands"), "takeoff"),
		   60);

	const char *id = aircraft_start_job(&craft, jobs[_i].plugin, jobs[_i].args);

	looking_await_text(&craft.stack, id, "waiting for the pilot");
	aircraft_hand_over(&craft);
	aircraft_expect_result(&craft, id, "completed");
	puts(process_run(craft.stack.dir, ARGS("fleetctl", "job", id, "--report")).output);
	fflush(stdout);

	const char *summary =
		json_get_text(looking_report(&craft.stack, jobs[_i].plugin, id), "summary");

	ck_assert_msg(fnmatch(jobs[_i].summary, summary, 0) == 0, "the summary is '%s'", summary);
	ck_assert(aircraft_is_disarmed(&craft));
	process_stop_all();
}

TEST_MAIN(600, EACH(it_completes_with_a_true_report, jobs))
