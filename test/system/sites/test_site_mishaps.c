/* Short cuts and restarts on the way between a site and the centre. */
#include "test/system/sites/sites_rig.h"

#define TO_CENTRE "{client=\"sitelinkd.centre\"}"

static void give_orders(int count)
{
	for (int i = 0; i < count; i++)
		API_EXPECT(&sites_rig.north.stack.admin, 200, "POST", "/drones/n1/hold", NULL);
}

/* The connection outlives this cut, so the command does arrive, well within its 30 s. */
START_TEST(a_command_that_the_line_held_is_dropped_by_the_site)
{
	sites_rig_start(-clock_now_ms() / 2000);
	wan_set_cut(sites_rig.north.wan, true);
	API_SAYS(sites_rig.admin, 503, "POST", "/drones/n1/kill", NULL, "may or may not");
	wan_set_cut(sites_rig.north.wan, false);
	WAIT_UNTIL(process_printed(sites_rig.north.sitelinkd, "it came too late"), 20);
	WAIT_UNTIL(sites_rig_is_ready("n1"), 20);
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/n1/hold", NULL);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n1, COMMAND_KILL), 0);
	sites_rig_stop();
}
END_TEST

/* The site is gone by the time that the centre is back, so only JetStream can have told it. */
START_TEST(jetstream_keeps_the_journal_for_a_centre_that_is_down)
{
	const struct api *local = &sites_rig.north.stack.admin;

	sites_rig_start(0);
	give_orders(3);
	WAIT_UNTIL(api_metric(sites_rig.admin, "sitelink_journal_pages_total" TO_CENTRE) > 0, 20);
	process_kill(sites_rig.centre.sitelinkd);
	process_kill(sites_rig.centre.stack.fleetd);
	give_orders(60);
	WAIT_UNTIL(api_metric(local, "sitelink_journal_backlog") == 0, 20);
	process_stop(sites_rig.north.sitelinkd);
	process_restart(sites_rig.centre.sitelinkd);
	stack_start_fleetd(&sites_rig.centre.stack, NULL);
	sites_rig_await_same_history();
	sites_rig_stop();
}
END_TEST

START_TEST(the_history_is_whole_even_if_jetstream_loses_its_store)
{
	sites_rig_start(0);

	const char *store = test_text("%s/nats-store", sites_rig.folder);

	process_stop(sites_rig.centre.stack.fleetd);
	give_orders(10);
	WAIT_UNTIL(api_metric(&sites_rig.north.stack.admin, "sitelink_journal_backlog") == 0, 20);
	process_kill(sites_rig.nats);
	process_expect(process_run(sites_rig.folder, ARGS("rm", "-r", store)), 0, "");
	give_orders(10);
	sites_rig_start_nats();
	stack_start_fleetd(&sites_rig.centre.stack, NULL);
	sites_rig_await_same_history();
	ck_assert(!sites_rig_shows("/log", "history_"));
	sites_rig_stop();
}
END_TEST

TEST_MAIN(150, ONCE(a_command_that_the_line_held_is_dropped_by_the_site),
	  ONCE(jetstream_keeps_the_journal_for_a_centre_that_is_down),
	  ONCE(the_history_is_whole_even_if_jetstream_loses_its_store))
