/* Plugins that come, change and go while fleetd runs. */
#include "libcommon/base/file.h"
#include "test/system/fleetd/rig.h"
#include "test/system/fleetd/stock_plugin.h"

#define ADMIN (&rig.stack.admin)
#define JOB "/drones/quad1/job"
#define SPRAY "{\"plugin\":\"spray\"}"

static void start(void)
{
	rig_start();
	stock_start();
}

static void stop(void)
{
	rig_stop();
	stock_stop();
}

static struct api install(const char *query, const char *more)
{
	const json_t *reply = API_EXPECT(ADMIN, 200, "POST", test_text("/plugins%s", query),
					 stock_manifest("spray", more));

	ck_assert(json_get_bool(reply, "reachable"));
	return (struct api){ rig.stack.admin.url, json_get_text(reply, "token") };
}

/* Returns the manifest's path. */
static const char *bundle(const char *id, const char *manifest)
{
	const char *folder = test_text("%s/%s", rig.plugin_folder, id);
	struct error error;

	ck_assert(file_make_folders(folder, &error));
	return test_file(folder, "droneos-plugin.json", manifest);
}

START_TEST(an_installed_plugin_keeps_its_token_until_it_is_rotated)
{
	start();

	struct api first = install("", "");

	ck_assert(strncmp(first.token, "dpl_", 4) == 0 && strlen(first.token) == 47);
	API_SAYS(ADMIN, 200, "POST", "/plugins", stock_manifest("spray", ",\"version\":\"2\""),
		 "\"created\":false,\"token\":null");
	API_SAYS(&first, 200, "GET", "/me", NULL, "\"role\":\"plugin\",\"plugin\":\"spray\"");

	struct api second = install("?rotate_token=true", "");
	struct api third = install("", ",\"operator\":\"sprayer\"");

	API_EXPECT(&first, 401, "GET", "/me", NULL);
	API_EXPECT(&second, 401, "GET", "/me", NULL);
	process_kill(rig.stack.fleetd);
	rig_restart_fleetd();
	second.url = third.url = rig.stack.admin.url;
	API_EXPECT(&second, 401, "GET", "/me", NULL);
	API_SAYS(&third, 200, "GET", "/me", NULL, "sprayer");
	ASSERT_CONTAINS(rig_get("/plugins"), "\"source\":\"installed\",\"available\":true");
	ASSERT_CONTAINS(rig_get("/operators"), "\"source\":\"plugin\",\"plugin\":\"spray\"");
	ck_assert_ptr_null(strstr(rig_get("/log"), third.token));
	stop();
}

START_TEST(a_plugin_with_a_job_cannot_be_removed)
{
	start();

	struct api spray = install("", "");

	API_EXPECT(&rig.ada, 200, "POST", JOB, SPRAY);
	API_SAYS(ADMIN, 409, "DELETE", "/plugins/spray", NULL, "has a job on quad1");
	API_EXPECT(ADMIN, 409, "POST", "/plugins", stock_manifest("spray", ",\"operator\":\"xx\""));
	API_EXPECT(&spray, 200, "DELETE", JOB, NULL);
	API_EXPECT(&rig.ada, 403, "DELETE", "/plugins/spray", NULL);
	API_SAYS(ADMIN, 200, "DELETE", "/plugins/spray", NULL, "\"removed\":\"spray\"");
	API_EXPECT(&spray, 401, "GET", "/me", NULL);
	API_EXPECT(&rig.ada, 404, "POST", JOB, SPRAY);
	API_EXPECT(ADMIN, 404, "DELETE", "/plugins/spray", NULL);
	API_SAYS(ADMIN, 409, "DELETE", "/plugins/survey", NULL, "bundled");
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT name FROM operator WHERE role = 'plugin'"),
			 "");
	stop();
}

START_TEST(a_manifest_needs_only_an_id_and_cannot_take_anothers_name)
{
	start();
	API_SAYS(ADMIN, 200, "POST", "/plugins", "{\"id\":\"bare\"}", "\"reachable\":false");
	API_SAYS(ADMIN, 422, "POST", "/plugins", "{\"id\":\"survey\"}", "bundled");
	API_SAYS(ADMIN, 422, "POST", "/plugins", "{\"id\":\"ada\"}", "taken");
	API_SAYS(ADMIN, 422, "POST", "/plugins", "{\"id\":\"xx\",\"operator\":\"bare\"}", "taken");
	API_SAYS(ADMIN, 422, "POST", "/plugins", "{\"id\":\"xx\",\"operator\":\"admin\"}",
		 "reserved");
	API_EXPECT(ADMIN, 404, "DELETE", "/operators/bare", NULL);
	stop();
}

START_TEST(bundled_plugins_follow_their_folder_but_not_during_a_job)
{
	start();

	struct api installed = install("", "");
	const char *path = bundle("spray", stock_manifest("spray", ",\"version\":\"one\""));

	WAIT_UNTIL(rig_shows("/plugins", "\"one\""), 20);

	struct api bundled = stack_plugin(&rig.stack, "spray");

	API_EXPECT(&installed, 401, "GET", "/me", NULL);
	API_EXPECT(&rig.ada, 200, "POST", JOB, SPRAY);
	bundle("spray", stock_manifest("spray", ",\"version\":\"two\""));
	WAIT_UNTIL(rig_shows("/plugins", "\"two\""), 20);
	bundle("spray", "{\"id\": \"spr");
	WAIT_UNTIL(process_printed(rig.stack.fleetd, "has to wait: spray has a job"), 20);
	API_EXPECT(&bundled, 200, "DELETE", JOB, NULL);
	unlink(path);
	WAIT_UNTIL(rig_shows("/plugins", "\"installed\""), 20);
	API_EXPECT(&bundled, 401, "GET", "/me", NULL);
	API_GET(&installed, "/me");
	API_GET(&rig.survey, "/me");
	stop();
}

START_TEST(a_stop_notice_outlasts_a_kill_and_holds_back_the_next_job)
{
	start();
	install("", "");
	stock.stop_status = 500;
	API_EXPECT(&rig.ada, 200, "POST", JOB, SPRAY);
	API_EXPECT(&rig.ada, 200, "DELETE", JOB, NULL);
	WAIT_UNTIL(stock.stops >= 2, 20);
	API_SAYS(&rig.ada, 503, "POST", JOB, SPRAY, "has not yet heard");
	process_kill(rig.stack.fleetd);
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT plugin FROM notice"), "spray");
	stock.stop_status = 200;
	stock.stops = 0;
	rig_restart_fleetd();
	WAIT_UNTIL(!*stack_sql(&rig.stack, "SELECT plugin FROM notice"), 20);
	ck_assert_int_ge(stock.stops, 1);
	API_EXPECT(&rig.ada, 200, "POST", JOB, SPRAY);
	stop();
}

START_TEST(the_proxy_follows_no_redirect_and_bounds_the_answer)
{
	start();
	install("", "");
	stock.others = 0;
	stock.other_status = 307;
	API_EXPECT(&rig.ada, 307, "POST", "/plugins/spray/route", NULL);
	ck_assert(stock.others == 1 && stock.starts == 0);
	stock.other_status = STOCK_FLOODS;
	API_EXPECT(&rig.vic, 502, "GET", "/plugins/spray/photo", NULL);
	API_EXPECT(&rig.ada, 403, "POST", "/plugins/spray/%256aobs", NULL);
	ASSERT_CONTAINS(rig_get("/log?limit=1"), "plugin_request");
	stop();
}

START_TEST(a_dropped_start_frees_the_vehicle)
{
	start();
	install("", "");
	stock.start_status = STOCK_DROPS;
	API_EXPECT(&rig.ada, 502, "POST", JOB, SPRAY);
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"controller\":null");
	ck_assert_str_eq(rig_get(JOB), "null");
	ASSERT_CONTAINS(rig_get("/jobs"), "\"result\":\"failed\"");
	stop();
}

START_TEST(a_slow_refusal_ends_no_newer_job)
{
	char byte;

	start();
	rig_announce();
	install("", "");
	stock.start_status = STOCK_WAITS;

	int slow = rig_post(&rig.ada, JOB, "", SPRAY);

	WAIT_UNTIL(stock.starts, 20);
	API_EXPECT(&rig.ada, 200, "DELETE", JOB, NULL);

	const char *newer = rig_start_job("quad1");

	stock_answer_waiting(422);
	ck_assert_int_eq(read(slow, &byte, 1), 1);
	ASSERT_CONTAINS(rig_get(JOB), newer);
	close(slow);
	stop();
}

TEST_MAIN(90, ONCE(an_installed_plugin_keeps_its_token_until_it_is_rotated),
	  ONCE(a_plugin_with_a_job_cannot_be_removed),
	  ONCE(a_manifest_needs_only_an_id_and_cannot_take_anothers_name),
	  ONCE(bundled_plugins_follow_their_folder_but_not_during_a_job),
	  ONCE(a_stop_notice_outlasts_a_kill_and_holds_back_the_next_job),
	  ONCE(the_proxy_follows_no_redirect_and_bounds_the_answer),
	  ONCE(a_dropped_start_frees_the_vehicle), ONCE(a_slow_refusal_ends_no_newer_job))
