/* A real link and camerad at a site that joins through a leaf node of its own. */
#include "test/system/sites/sites_rig.h"

/* The hub gets a port for leaves, and south the rights that muster-sites(7) gives for a leaf. */
static int start_leaf(void)
{
	static const char marker[] = "Listening for leafnode connections on 127.0.0.1:";
	static const char widen[] = "s/\"muster.south.up.>\"/{ allow: \"muster.*.up.>\", deny: "
				    "\"muster.north.up.>\" }/";
	int port;

	process_run(sites_rig.folder,
		    ARGS("sed", "-i", widen, test_text("%s/nats-server.conf", sites_rig.folder)));
	test_file(sites_rig.folder, "hub.conf",
		  "include nats-server.conf\nleafnodes { host: \"127.0.0.1\", port: -1 }\n");
	sites_rig.nats = sites_rig_spawn_nats("hub.conf", &sites_rig.nats_port);
	WAIT_UNTIL(process_printed(sites_rig.nats, marker), 20);

	const char *at = strstr(process_output(sites_rig.nats), marker) + strlen(marker);

	test_file(sites_rig.folder, "leaf.conf",
		  test_text("max_payload: 5MB\nleafnodes { remotes: [{ url: "
			    "\"nats://south:of%%20south@127.0.0.1:%.*s\" }] }\n",
			    (int)strcspn(at, "\n"), at));
	sites_rig_spawn_nats("leaf.conf", &port);
	return port;
}

START_TEST(the_centre_reads_from_a_site_behind_a_leaf_node)
{
	sites_rig_prepare();

	int port = start_leaf();
	struct stack centre = { .dir = test_folder() };
	const char *site = test_folder();

	process_start(centre.dir, ARGS("brokerd"));
	sites_rig_start_sitelinkd(centre.dir, NULL, "centre", sites_rig.nats_port);
	stack_start_fleetd(&centre, NULL);
	sites_rig.admin = &centre.admin;
	process_start(site, ARGS("brokerd"));
	process_start(site, ARGS("jobd"));
	process_start(site, ARGS("sitelinkd", "--site", "south", "--nats",
				 test_text("nats://127.0.0.1:%d", port)));

	const struct process *sim = process_start(site, ARGS("mspsim", "--udp", "127.0.0.1:0"));

	process_start(site, ARGS("mspd", "--name", "wing1", "--udp", sim->address, "--bind",
				 "127.0.0.1:0"));
	process_start(site, ARGS("camerad", "--simulate", "wing1"));
	WAIT_UNTIL_DOING(sites_rig_is_ready("wing1") &&
				 sites_rig_shows("/cameras", "\"site\":\"south\""),
			 60, usleep(100000));

	WAIT_UNTIL(sites_rig_shows("/drones/wing1/link", "round_trip_ms"), 20);
	API_SAYS(sites_rig.admin, 200, "GET", "/drones/wing1/doctor", NULL, "findings");
	API_SAYS(sites_rig.admin, 200, "GET", "/drones/wing1/mission", NULL, "capacity");
	ck_assert(json_is_array(API_GET(sites_rig.admin, "/drones/wing1/flights")));
	API_SAYS(sites_rig.admin, 200, "GET", "/drones/wing1/snapshot", NULL, "\xff\xd8\xff");

	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/wing1/control", NULL);
	WAIT_UNTIL(sites_rig_shows("/log?site=south", "take_control"), 20);
	WAIT_UNTIL(api_metric(sites_rig.admin, "sitelink_journal_pages_total") > 0, 30);
	process_stop_all();
}
END_TEST

TEST_MAIN(150, ONCE(the_centre_reads_from_a_site_behind_a_leaf_node))
