/* A real link and camerad at a site that joins through a leaf node of its own. */
#include "test/system/sites/realm.h"

/* The hub gets a port for leaves, and south the rights that muster-sites(7) gives for a leaf. */
static int start_leaf(void)
{
	static const char marker[] = "Listening for leafnode connections on 127.0.0.1:";
	static const char widen[] = "s/\"muster.south.up.>\"/{ allow: \"muster.*.up.>\", deny: "
				    "\"muster.north.up.>\" }/";
	int port;

	process_run(realm.folder,
		    ARGS("sed", "-i", widen, test_text("%s/nats-server.conf", realm.folder)));
	test_file(realm.folder, "hub.conf",
		  "include nats-server.conf\nleafnodes { host: \"127.0.0.1\", port: -1 }\n");
	realm.nats = realm_spawn_nats("hub.conf", &realm.nats_port);
	WAIT_UNTIL(process_printed(realm.nats, marker), 20);

	const char *at = strstr(process_output(realm.nats), marker) + strlen(marker);

	test_file(realm.folder, "leaf.conf",
		  test_text("max_payload: 5MB\nleafnodes { remotes: [{ url: "
			    "\"nats://south:of%%20south@127.0.0.1:%.*s\" }] }\n",
			    (int)strcspn(at, "\n"), at));
	realm_spawn_nats("leaf.conf", &port);
	return port;
}

START_TEST(the_centre_reads_from_a_site_behind_a_leaf_node)
{
	realm_prepare();

	int port = start_leaf();
	struct stack centre = { .dir = test_folder() };
	const char *site = test_folder();

	process_start(centre.dir, ARGS("brokerd"));
	realm_start_sitelinkd(centre.dir, NULL, "centre", realm.nats_port);
	stack_start_fleetd(&centre, NULL);
	realm.admin = &centre.admin;
	process_start(site, ARGS("brokerd"));
	process_start(site, ARGS("jobd"));
	process_start(site, ARGS("sitelinkd", "--site", "south", "--nats",
				 test_text("nats://127.0.0.1:%d", port)));

	const struct process *sim = process_start(site, ARGS("mspsim", "--udp", "127.0.0.1:0"));

	process_start(site, ARGS("mspd", "--name", "wing1", "--udp", sim->address, "--bind",
				 "127.0.0.1:0"));
	process_start(site, ARGS("camerad", "--simulate", "wing1"));
	WAIT_UNTIL_DOING(realm_is_ready("wing1") && realm_shows("/cameras", "\"site\":\"south\""),
			 60, usleep(100000));

	WAIT_UNTIL(realm_shows("/drones/wing1/link", "round_trip_ms"), 20);
	API_SAYS(realm.admin, 200, "GET", "/drones/wing1/doctor", NULL, "findings");
	API_SAYS(realm.admin, 200, "GET", "/drones/wing1/mission", NULL, "capacity");
	ck_assert(json_is_array(API_GET(realm.admin, "/drones/wing1/flights")));
	API_SAYS(realm.admin, 200, "GET", "/drones/wing1/snapshot", NULL, "\xff\xd8\xff");

	API_EXPECT(realm.admin, 200, "POST", "/drones/wing1/control", NULL);
	WAIT_UNTIL(realm_shows("/log?site=south", "take_control"), 20);
	WAIT_UNTIL(api_metric(realm.admin, "sitelink_journal_pages_total") > 0, 30);
	process_stop_all();
}
END_TEST

TEST_MAIN(150, ONCE(the_centre_reads_from_a_site_behind_a_leaf_node))
