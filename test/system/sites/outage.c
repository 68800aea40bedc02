/* The scenario that the tests of a site's outage share. */
#include "test/system/sites/outage.h"

#include "test/support/socket_reader.h"
#include "test/system/fleetd/rig.h"
#include "test/system/fleetd/stock_plugin.h"

#include <math.h>

#define GOTO "{\"north\":10,\"east\":10,\"altitude\":20}"
#define PATROL "{\"route\":[[40,0],[40,40]]}"

static const char *patrol, *survey;
static const struct api *local;

static struct api install(const struct api *admin, const char *id, const char *more)
{
	json_t *answer = API_EXPECT(admin, 200, "POST", "/plugins", stock_manifest(id, more));

	return (struct api){ admin->url, json_get_text(answer, "token") };
}

/* Both fleetds have a plugin survey that answers, so north's could keep the job alive by mistake.
 */
static void start_jobs(void)
{
	struct api central_survey = install(sites_rig.admin, "survey", "");
	struct api local_survey = install(local, "survey", "");
	struct api rounds = install(sites_rig.admin, "rounds", ",\"onboard_mode\":\"PATROL\"");

	patrol = sites_rig_start_job(sites_rig.admin, "n1", "{\"plugin\":\"rounds\"}");
	API_EXPECT(&rounds, 200, "POST", "/drones/n1/patrol", PATROL);
	SCRIPT(sites_rig.n1, vehicle->status.armed = TRUTH_YES; vehicle->status.landed = TRUTH_NO);
	survey = sites_rig_start_job(sites_rig.admin, "n2", "{\"plugin\":\"survey\"}");
	API_EXPECT(&central_survey, 200, "POST", "/drones/n2/takeoff", NULL);
	ck_assert_str_eq(json_string_value(sites_rig_member("/drones/n2/job", "site")), "north");

	WAIT_UNTIL(json_object_size(API_GET(local, "/jobs/active")) == 2, 20);
	ck_assert_uint_eq(json_object_size(API_GET(&local_survey, "/jobs/active")), 0);
	ck_assert_int_eq(api_call(&local_survey, "POST", "/drones/n2/goto", GOTO).status / 100, 4);

	struct api_reply ending =
		api_call(&local_survey, "DELETE", "/drones/n2/job", "{\"result\":\"failed\"}");

	ck_assert_int_eq(ending.status / 100, 4);
}

/* They leave the centre before it can know of the outage. */
static void command_into_the_outage(void)
{
	int fds[] = { rig_post(sites_rig.admin, "/drones/n3/takeoff", "", "{}"),
		      rig_post(sites_rig.admin, "/drones/n3/kill", "", "{}"),
		      rig_post(sites_rig.admin, "/drones/n1/land", "", "{}") };

	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		ck_assert_int_eq(rig_await_status(fds[i]), 503);
}

static void check_the_centre_meanwhile(bool south_is_spared)
{
	WAIT_UNTIL(sites_rig_shows("/sites?site=north", "\"online\":false") &&
			   json_is_true(sites_rig_member("/drones/n2/job", "stale")) &&
			   json_is_false(sites_rig_member("/drones/n1", "online")),
		   20);
	ck_assert(sites_rig_shows("/drones/n1", "its site is cut off"));
	API_SAYS(sites_rig.admin, 503, "POST", "/drones/n3/land", NULL,
		 "not sent: the site is cut off");
	if (south_is_spared)
		API_EXPECT(sites_rig.admin, 200, "POST", "/drones/s1/takeoff", NULL);
}

static const char *result_at(const struct api *api, const char *job)
{
	return json_get_text(API_GET(api, test_text("/jobs/%s", job)), "result");
}

static void work_at_the_site(void)
{
	API_EXPECT(local, 200, "POST", "/drones/n3/takeoff", NULL);
	for (int i = 0; i < 20; i++)
		API_EXPECT(local, 200, "POST", "/drones/n3/goto", GOTO);

	WAIT_UNTIL_DOING(*result_at(local, survey), 30, usleep(100000));
	ck_assert_str_eq(result_at(local, survey), "failed");
	WAIT_UNTIL(scripted_link_count(sites_rig.n2, COMMAND_RETURN_HOME) == 1, 20);

	WAIT_UNTIL(strstr(api_call(local, "GET", "/log?drone=n1", NULL).text, "plugin_lost"), 20);
	ck_assert_str_eq(result_at(local, patrol), "");
	scripted_link_end_task(sites_rig.n1, OUTCOME_DONE, "");
	WAIT_UNTIL(*result_at(local, patrol), 20);
	ck_assert_str_eq(result_at(local, patrol), "completed");
	ck_assert_int_eq(stock.stops, 0);
}

static void check_nothing_was_played_late(void)
{
	/* This follows whatever the line still held. */
	API_EXPECT(sites_rig.admin, 200, "POST", "/drones/n3/hold", NULL);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n3, COMMAND_TAKEOFF), 1);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n3, COMMAND_KILL), 0);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n3, COMMAND_LAND), 0);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n1, COMMAND_LAND), 0);
	ck_assert_uint_eq(scripted_link_count(sites_rig.n1, COMMAND_RETURN_HOME), 0);
}

static void check_events(struct socket_reader *reader)
{
	const json_t *event;
	int gotos = 0, ends = 0, lost = 0, back = 0;

	do {
		event = socket_reader_next(reader);
		ck_assert_str_eq(json_get_text(event, "site"), "north");
		gotos += strcmp(json_get_text(event, "command"), "goto") == 0 &&
			 json_get_bool(event, "ok");
		ends += json_object_get(event, "job") != NULL;
		lost += strcmp(json_get_text(event, "command"), "site_lost") == 0;
		back += strcmp(json_get_text(event, "command"), "site_back") == 0;
	} while (strcmp(json_get_text(event, "command"), "hold") != 0);
	ck_assert_int_eq(gotos, 20);
	ck_assert_int_eq(ends, 2);
	ck_assert(lost > 0 && lost == back);
}

void outage_run(int64_t clock_offset_s, void (*begin)(void), void (*end)(void),
		bool south_is_spared)
{
	sites_rig_start(clock_offset_s);
	stock_start();
	local = &sites_rig.north.stack.admin;

	struct socket_reader *reader = socket_reader_open(sites_rig.admin, "/events?site=north");
	struct socket_reader *clock = socket_reader_open(sites_rig.admin, "/telemetry");
	double ahead_s =
		json_get_number(socket_reader_next(clock), "time") - (double)clock_wall_ms() / 1000;

	ck_assert_double_lt(fabs(ahead_s - (double)clock_offset_s), 10);
	socket_reader_close(clock);

	start_jobs();
	begin();
	command_into_the_outage();
	check_the_centre_meanwhile(south_is_spared);
	work_at_the_site();
	end();

	WAIT_UNTIL(sites_rig_is_ready("n3") && sites_rig_is_ready("s1"), 40);
	check_nothing_was_played_late();
	sites_rig_await_same_history();
	check_events(reader);
	WAIT_UNTIL(!json_object_size(API_GET(sites_rig.admin, "/jobs/active")), 20);
	ck_assert_str_eq(result_at(sites_rig.admin, patrol), "completed");
	ck_assert_str_eq(result_at(sites_rig.admin, survey), "failed");
	WAIT_UNTIL(stock.stops >= 2, 20);
	socket_reader_close(reader);
	sites_rig_stop();
	stock_stop();
}
