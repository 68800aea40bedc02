/* The API at a centre: sites, their fences, names that two use, and callers who are limited. */
#include "test/support/socket_reader.h"
#include "test/system/fleetd/stock_plugin.h"
#include "test/system/sites/sites_rig.h"

#define FENCE "{\"inclusion\":[[46.999,7.999],[46.999,8.001],[47.001,8.001],[47.001,7.999]]}"
#define FAR "{\"north\":500,\"east\":0,\"altitude\":20}"
#define CTL(part, ...)                                                                            \
	process_expect(process_run(sites_rig.centre.stack.dir, ARGS("fleetctl", __VA_ARGS__)), 0, \
		       part)

START_TEST(each_site_has_its_fence_and_its_arbiter)
{
	const struct api *local = &sites_rig.north.stack.admin;

	sites_rig_start(0);
	ck_assert_str_eq(json_string_value(sites_rig_member("/drones/s1", "site")), "south");
	ck_assert_uint_eq(json_array_size(API_GET(sites_rig.admin, "/drones?site=north")), 3);
	CTL("in reach", "sites");
	CTL("s1@south", "drones");

	API_SAYS(sites_rig.admin, 422, "PUT", "/geofence", FENCE, "say which site");
	API_SAYS(sites_rig.admin, 404, "PUT", "/geofence?site=west", FENCE, "no such site");
	CTL("", "fence", "--site", "north", "set", test_file(sites_rig.folder, "f.json", FENCE));
	ck_assert(json_is_object(sites_rig_member("/geofence?site=north", "fence")));
	WAIT_UNTIL(json_is_null(sites_rig_member("/geofence?site=south", "fence")), 20);
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/n1/takeoff", NULL);
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/s1/takeoff", NULL);
	API_SAYS(sites_rig.admin, 422, "POST", "/drones/n1/goto", FAR, "refused");
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/s1/goto", FAR);

	/* Both are called admin. */
	API_SAYS(local, 409, "POST", "/drones/n1/takeoff", NULL, "admin at the centre");
	API_EXPECT(local, 200, "POST", "/drones/n1/control", "{\"force\":true}");
	API_SAYS(sites_rig.admin, 409, "POST", "/drones/n1/takeoff", NULL, "admin at the site");

	json_t *held =
		API_EXPECT(sites_rig.admin, 200, "POST", "/fleet/hold", "{\"site\":\"south\"}");

	ck_assert_uint_eq(json_array_size(json_object_get(held, "results")), 1);
	ck_assert_uint_eq(scripted_link_count(sites_rig.s1, COMMAND_HOLD), 1);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n2, COMMAND_HOLD), 0);
	sites_rig_stop();
}
END_TEST

START_TEST(a_name_at_two_sites_is_reported_and_never_guessed)
{
	sites_rig_start(0);

	struct scripted_link *twin = scripted_link_start(sites_rig.south.stack.dir, "n1");
	struct api nora = sites_rig_add_operator("nora", "pilot", "[\"north\"]");

	WAIT_UNTIL(sites_rig_is_ready("n1@south") && sites_rig_shows("/log?drone=n1", "name_clash"),
		   20);
	ck_assert(sites_rig_shows("/sites?site=north", "\"name_clashes\":[\"n1\"]"));
	ck_assert(json_is_true(sites_rig_member("/drones/n1@north", "name_clash")));
	API_SAYS(sites_rig.admin, 409, "POST", "/drones/n1/land", NULL, "NAME@SITE");
	API_SAYS(sites_rig.admin, 200, "POST", "/fleet/hold", "{\"drones\":[\"n1\"]}", "409");
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/n1@south/hold", NULL);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n1, COMMAND_HOLD), 0);
	API_EXPECT(&nora, 200, "POST", "/drones/n1/hold", NULL);
	CTL("", "hold", "n1@north");
	ck_assert_uint_eq(scripted_link_count(sites_rig.n1, COMMAND_HOLD), 2);
	ck_assert_uint_eq(scripted_link_count(twin, COMMAND_HOLD), 1);
	ck_assert_uint_eq(scripted_link_count(twin, COMMAND_LAND) +
				  scripted_link_count(sites_rig.n1, COMMAND_LAND),
			  0);

	/* A link that dies shows as down, and keeps its claim until its site forgets it. */
	scripted_link_stop(twin);
	WAIT_UNTIL(sites_rig_shows("/drones/n1@south", "its link is down"), 20);
	API_EXPECT(sites_rig.admin, 409, "GET", "/drones/n1", NULL);
	process_stop(sites_rig.south.stack.brokerd);
	process_restart(sites_rig.south.stack.brokerd);
	WAIT_UNTIL_DOING(sites_rig_is_ready("n1") && sites_rig_is_ready("s1"), 40, usleep(100000));
	ck_assert(json_is_false(sites_rig_member("/drones/n1", "name_clash")));
	sites_rig_stop();
}
END_TEST

/* Every route that the server describes, so that a new one is covered too. */
static void check_every_route(const struct api *api, const char *job)
{
	const char *path, *method;
	json_t *paths = json_object_get(API_GET(api, "/openapi.json"), "paths");
	json_t *methods, *operation;
	int vehicle_routes = 0;

	json_object_foreach(paths, path, methods) {
		const char *rest = path + strlen("/api/v1"), *open = strchr(path, '{');
		bool of_drone = open && strncmp(open, "{drone}", strlen("{drone}")) == 0;

		if (of_drone)
			rest = test_text("/drones/s1%.*s", (int)strcspn(open + 7, "{"), open + 7);
		else if (open)
			rest = test_text("%.*s%s%s", (int)(open - rest), rest,
					 strstr(path, "/jobs/") ? job : "vehicle",
					 strchr(open, '}') + 1);
		if (rest[strlen(rest) - 1] == '/')
			rest = test_text("%sland", rest);
		json_object_foreach(methods, method, operation) {
			char verb[8] = "";

			for (size_t i = 0; method[i]; i++)
				verb[i] = (char)(method[i] - 'a' + 'A');
			if (strchr(rest, '{') || !json_object_get(operation, "x-roles") ||
			    (!of_drone && strcmp(verb, "GET") != 0))
				continue;

			struct api_reply reply = api_call(api, verb, rest, NULL);

			vehicle_routes += of_drone;
			ck_assert_msg(of_drone ? reply.status == 404 || reply.status == 403
					       : !strstr(reply.text, "south") &&
							 !strstr(reply.text, "\"s1\""),
				      "%s %s: %d %.300s", verb, rest, reply.status, reply.text);
		}
	}
	ck_assert_int_gt(vehicle_routes, 30);
}

static void check_sockets(const struct api *api)
{
	struct socket_reader *events = socket_reader_open(api, "/events?since=0");
	struct socket_reader *frames = socket_reader_open(api, "/telemetry");
	struct socket_reader *refused = socket_reader_open(api, "/telemetry?site=south");
	const json_t *event;

	ck_assert_int_eq(refused->http_status, 403);
	ck_assert_uint_eq(json_array_size(json_object_get(socket_reader_next(frames), "drones")),
			  3);
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/s1/hold", NULL);
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/n3/kill", NULL);
	do {
		event = socket_reader_next(events);
		ck_assert_str_eq(json_get_text(event, "site"), "north");
	} while (strcmp(json_get_text(event, "drone"), "n3") != 0);

	CTL("", "operators", "sites", "nora", "south");
	ck_assert_int_eq(socket_reader_end(events), 4401);
	ck_assert_uint_eq(json_array_size(API_GET(api, "/drones")), 1);
	socket_reader_close(events);
	socket_reader_close(frames);
	socket_reader_close(refused);
}

START_TEST(an_operator_is_kept_to_its_sites)
{
	sites_rig_start(0);
	stock_start();
	API_EXPECT(sites_rig.admin, 200, "POST", "/plugins", stock_manifest("survey", ""));
	sites_rig_add_operator("nora", "admin", "[\"north\",\"west\"]");

	const char *token = json_get_text(
		API_EXPECT(sites_rig.admin, 200, "POST", "/operators/nora/token", NULL), "token");

	process_stop(sites_rig.centre.stack.fleetd);
	stack_start_fleetd(&sites_rig.centre.stack, NULL);
	WAIT_UNTIL(sites_rig_is_ready("s1") && sites_rig_is_ready("n3"), 20);

	const struct api nora = { sites_rig.admin->url, token };
	const char *ended = sites_rig_start_job(sites_rig.admin, "s1", "{\"plugin\":\"survey\"}");

	API_EXPECT(sites_rig.admin, 200, "DELETE", "/drones/s1/job", NULL);
	WAIT_UNTIL(stock.stops > 0, 20);
	check_every_route(&nora, ended);
	check_every_route(&nora,
			  sites_rig_start_job(sites_rig.admin, "s1", "{\"plugin\":\"survey\"}"));
	ck_assert(sites_rig_shows("/reports/vehicle", "\"s1\"") &&
		  sites_rig_shows("/jobs", "south"));
	ck_assert_int_eq(api_metrics(&nora).status, 403);
	API_EXPECT(&nora, 403, "POST", "/operators", "{\"name\":\"eve\"}");
	API_EXPECT(&nora, 403, "PUT", "/geofence?site=south", FENCE);
	API_EXPECT(&nora, 403, "GET", "/plugins/survey/report", NULL);
	API_EXPECT(&nora, 422, "POST", "/fleet/hold", "{\"site\":\"south\"}");
	API_SAYS(&nora, 200, "POST", "/fleet/hold", "{\"drones\":[\"s1@south\"]}", "404");
	API_EXPECT(&nora, 200, "POST", "/fleet/hold", NULL);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n2, COMMAND_HOLD), 1);
	ck_assert_uint_eq(scripted_link_count(sites_rig.s1, COMMAND_HOLD), 0);
	check_sockets(&nora);
	sites_rig_stop();
	stock_stop();
}
END_TEST

START_TEST(a_plugin_is_kept_to_its_sites)
{
	sites_rig_start(0);
	stock_start();

	json_t *installed = API_EXPECT(sites_rig.admin, 200, "POST", "/plugins",
				       stock_manifest("survey", ",\"sites\":[\"north\"]"));
	const struct api survey = { sites_rig.admin->url, json_get_text(installed, "token") };
	struct api nora = sites_rig_add_operator("nora", "pilot", "[\"north\"]");

	ck_assert_uint_eq(json_array_size(API_GET(&survey, "/drones")), 3);
	API_EXPECT(&survey, 404, "POST", "/drones/s1/job", "{\"plugin\":\"survey\"}");
	API_SAYS(sites_rig.admin, 403, "POST", "/drones/s1/job", "{\"plugin\":\"survey\"}",
		 "limited to north");
	sites_rig_start_job(&survey, "n1", "{\"plugin\":\"survey\"}");
	API_EXPECT(&nora, 200, "GET", "/plugins/survey/report", NULL);
	API_SAYS(sites_rig.admin, 422, "POST", "/plugins", stock_manifest("other", ",\"sites\":[]"),
		 "sites must list");
	sites_rig_stop();
	stock_stop();
}
END_TEST

TEST_MAIN(150, ONCE(each_site_has_its_fence_and_its_arbiter),
	  ONCE(a_name_at_two_sites_is_reported_and_never_guessed),
	  ONCE(an_operator_is_kept_to_its_sites), ONCE(a_plugin_is_kept_to_its_sites))
