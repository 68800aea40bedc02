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
	struct api central_survey = install(realm.admin, "survey", "");
	struct api local_survey = install(local, "survey", "");
	struct api rounds = install(realm.admin, "rounds", ",\"onboard_mode\":\"PATROL\"");

	patrol = realm_start_job(realm.admin, "n1", "{\"plugin\":\"rounds\"}");
	API_EXPECT(&rounds, 200, "POST", "/drones/n1/patrol", PATROL);
	SCRIPT(realm.n1, vehicle->status.armed = TRUTH_YES; vehicle->status.landed = TRUTH_NO);
	survey = realm_start_job(realm.admin, "n2", "{\"plugin\":\"survey\"}");
	API_EXPECT(&central_survey, 200, "POST", "/drones/n2/takeoff", NULL);
	ck_assert_str_eq(json_string_value(realm_member("/drones/n2/job", "site")), "north");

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
	int fds[] = { rig_post(realm.admin, "/drones/n3/takeoff", "", "{}"),
		      rig_post(realm.admin, "/drones/n3/kill", "", "{}"),
		      rig_post(realm.admin, "/drones/n1/land", "", "{}") };

	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		ck_assert_int_eq(rig_await_status(fds[i]), 503);
}

static void check_the_centre_meanwhile(bool south_is_spared)
{
	WAIT_UNTIL(realm_shows("/sites?site=north", "\"online\":false") &&
			   json_is_true(realm_member("/drones/n2/job", "stale")) &&
			   json_is_false(realm_member("/drones/n1", "online")),
		   20);
	ck_assert(realm_shows("/drones/n1", "its site is cut off"));
	API_SAYS(realm.admin, 503, "POST", "/drones/n3/land", NULL,
		 "not sent: the site is cut off");
	if (south_is_spared)
		API_EXPECT(realm.admin, 200, "POST", "/drones/s1/takeoff", NULL);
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
	WAIT_UNTIL(scripted_link_count(realm.n2, COMMAND_RETURN_HOME) == 1, 20);

	WAIT_UNTIL(strstr(api_call(local, "GET", "/log?drone=n1", NULL).text, "plugin_lost"), 20);
	ck_assert_str_eq(result_at(local, patrol), "");
	scripted_link_end_task(realm.n1, OUTCOME_DONE, "");
	WAIT_UNTIL(*result_at(local, patrol), 20);
	ck_assert_str_eq(result_at(local, patrol), "completed");
	ck_assert_int_eq(stock.stops, 0);
}

static void check_nothing_was_played_late(void)
{
	/* This follows whatever the line still held. */
	API_EXPECT(realm.admin, 200, "POST", "/drones/n3/hold", NULL);
	ck_assert_uint_eq(scripted_link_count(realm.n3, COMMAND_TAKEOFF), 1);
	ck_assert_uint_eq(scripted_link_count(realm.n3, COMMAND_KILL), 0);
	ck_assert_uint_eq(scripted_link_count(realm.n3, COMMAND_LAND), 0);
	ck_assert_uint_eq(scripted_link_count(realm.n1, COMMAND_LAND), 0);
	ck_assert_uint_eq(scripted_link_count(realm.n1, COMMAND_RETURN_HOME), 0);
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
	realm_start(clock_offset_s);
	stock_start();
	local = &realm.north.stack.admin;

	struct socket_reader *reader = socket_reader_open(realm.admin, "/events?site=north");
	struct socket_reader *clock = socket_reader_open(realm.admin, "/telemetry");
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

	WAIT_UNTIL(realm_is_ready("n3") && realm_is_ready("s1"), 40);
	check_nothing_was_played_late();
	realm_await_same_history();
	check_events(reader);
	WAIT_UNTIL(!json_object_size(API_GET(realm.admin, "/jobs/active")), 20);
	ck_assert_str_eq(result_at(realm.admin, patrol), "completed");
	ck_assert_str_eq(result_at(realm.admin, survey), "failed");
	WAIT_UNTIL(stock.stops >= 2, 20);
	socket_reader_close(reader);
	realm_stop();
	stock_stop();
}
