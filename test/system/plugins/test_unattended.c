/* What plugins do with nobody at hand: whose rights they use, and what they log. */
#include "test/support/scripted_link.h"
#include "test/support/stack.h"

#include <stdlib.h>

#define DISPATCH "/plugins/dispatch/api"
#define ROUND "/plugins/patrol/schedules/round"
#define HERE "{\"lat\":47.001,\"lon\":8}"

static struct stack stack;
static struct scripted_link *quad;
static struct api ada;

static const char *get(const char *path)
{
	return api_call(&stack.admin, "GET", path, NULL).text;
}

static json_t *send_as(const struct api *api, const char *method, const char *path,
		       const char *body)
{
	return API_EXPECT(api, 200, method, path, body ? test_requote(body) : NULL);
}

static void add_ada(void)
{
	ada = (struct api){ stack.admin.url, json_get_text(send_as(&stack.admin, "POST",
								   "/operators", "{'name':'ada'}"),
							   "token") };
}

static void start(const char *program)
{
	stack = stack_start(NULL);
	quad = scripted_link_start(stack.dir, "quad1");

	const struct process *plugin = process_start(stack.dir, ARGS(program));

	WAIT_UNTIL(process_printed(plugin, "announced") &&
			   strstr(get("/drones/quad1"), "\"goto\":true"),
		   20);
	add_ada();
}

static void finish(void)
{
	scripted_link_stop(quad);
	process_stop_all();
}

static void set_battery(int percent, int warning)
{
	SCRIPT(quad, vehicle->telemetry.battery.percent = percent;
	       vehicle->telemetry.battery.warning = warning);
	WAIT_UNTIL(strstr(get("/drones/quad1"), test_text("\"percent\":%d", percent)), 20);
}

#define AWAIT_LOG(part) WAIT_UNTIL(strstr(get("/log"), part), 30)

static void schedule_round(void)
{
	send_as(&ada, "PUT", ROUND,
		"{'drone':'quad1','every_minutes':0.05,'args':{'route':'10,0'}}");
}

static const struct {
	const char *method, *body, *reason;
} losses[] = {
	{ "DELETE", NULL, "ada is no longer an operator" },
	{ "PATCH", "{'role':'viewer'}", "ada now has the role viewer" },
	{ "PATCH", "{'sites':['north']}", "ada is now limited to north" },
};

START_TEST(a_schedule_has_its_owners_present_rights)
{
	start("muster-patrol");
	schedule_round();
	send_as(&stack.admin, losses[_i].method, "/operators/ada", losses[_i].body);
	AWAIT_LOG(test_text("schedule round of ada: skipped: %s", losses[_i].reason));
	ck_assert_uint_eq(scripted_link_count(quad, COMMAND_PATROL), 0);
	finish();
}

START_TEST(a_schedule_goes_on_at_its_owners_own_site)
{
	start("muster-patrol");
	schedule_round();
	send_as(&stack.admin, "PATCH", "/operators/ada", "{'sites':['local']}");
	AWAIT_LOG("schedule round of ada: started");
	finish();
}

START_TEST(a_key_has_its_owners_present_rights)
{
	start("muster-dispatch");

	const struct api alarm = {
		stack.admin.url,
		json_get_text(send_as(&ada, "POST", DISPATCH "/hooks/gate", NULL), "key")
	};

	set_battery(5, 0);
	send_as(&alarm, "POST", "/hooks/dispatch", HERE);
	AWAIT_LOG(
		"incident 001, from the key gate of ada: no vehicle can go; the closest is quad1");
	ck_assert_str_eq(stack_sql(&stack, "SELECT count(*) FROM activity WHERE operator = "
					   "'fleet-api' AND message LIKE '%hook%'"),
			 "0");
	send_as(&stack.admin, losses[_i].method, "/operators/ada", losses[_i].body);
	API_EXPECT(&alarm, 403, "POST", "/hooks/dispatch", HERE);
	AWAIT_LOG(test_text("the key gate of ada raised no incident: %s", losses[_i].reason));

	/* The incident that already waits needs another person's word. */
	set_battery(99, 0);
	send_as(&stack.admin, "POST", DISPATCH "/dispatch/resume", NULL);
	AWAIT_LOG("no vehicle is sent until someone says so");
	ck_assert_uint_eq(scripted_link_count(quad, COMMAND_TAKEOFF), 0);
	send_as(&stack.admin, "PATCH", DISPATCH "/incidents/001", "{'status':'new'}");
	WAIT_UNTIL(scripted_link_count(quad, COMMAND_TAKEOFF), 20);
	finish();
}

START_TEST(a_namesake_does_not_revive_a_key)
{
	start("muster-dispatch");
	stack_sql(&stack, "UPDATE operator SET created = '2026-01-01T00:00:00Z'");

	const struct api alarm = {
		stack.admin.url,
		json_get_text(send_as(&ada, "POST", DISPATCH "/hooks/gate", NULL), "key")
	};

	send_as(&stack.admin, "DELETE", "/operators/ada", NULL);
	add_ada();
	API_EXPECT(&alarm, 403, "POST", "/hooks/dispatch", HERE);
	finish();
}

START_TEST(a_limited_pilot_reaches_only_incidents_of_her_sites)
{
	start("muster-dispatch");
	send_as(&stack.admin, "PATCH", "/operators/ada", "{'sites':['local']}");
	send_as(&stack.admin, "POST", DISPATCH "/dispatch/pause", NULL);
	send_as(&stack.admin, "POST", DISPATCH "/incidents",
		"{'lat':47.001,'lon':8,'site':'north'}");
	send_as(&stack.admin, "POST", DISPATCH "/incidents", HERE);
	send_as(&stack.admin, "POST", DISPATCH "/incidents",
		"{'lat':47.001,'lon':8,'site':'local'}");
	for (int id = 1; id <= 2; id++)
		API_SAYS(&ada, 422, "POST", "/drones/quad1/job",
			 test_requote(test_text(
				 "{'plugin':'dispatch','args':{'incident_id':'00%d'}}", id)),
			 "no such incident");
	API_EXPECT(&ada, 403, "POST", DISPATCH "/dispatch/resolve/001", NULL);
	AWAIT_LOG("incident 003");
	ck_assert(!strstr(api_call(&ada, "GET", "/log", NULL).text, "incident 001 of"));
	send_as(&ada, "POST", "/drones/quad1/job",
		"{'plugin':'dispatch','args':{'incident_id':'003'}}");
	finish();
}

START_TEST(skipped_turns_and_refusals_are_logged)
{
	start("muster-patrol");
	set_battery(9, 1);
	schedule_round();
	AWAIT_LOG("schedule round of ada: skipped: its battery is low");
	ck_assert_str_eq(stack_sql(&stack, "SELECT DISTINCT vehicle, ok, args ->> 'owner' FROM "
					   "activity WHERE command = 'patrol.turn_skipped'"),
			 "quad1|0|ada");
	API_EXPECT(&ada, 422, "PATCH", ROUND, "{\"at\":[\"25:00\"]}");
	AWAIT_LOG("422, at: time 1 must be HH:MM");
	finish();
}

START_TEST(a_release_sets_off_no_skipped_turn)
{
	start("muster-patrol");
	send_as(&ada, "POST", "/drones/quad1/hold", NULL);
	send_as(&ada, "PUT", ROUND,
		"{'drone':'quad1','every_minutes':0.1,'args':{'route':'10,0'}}");
	AWAIT_LOG("skipped: stopped by ada (hold), until a person releases it");
	ck_assert_uint_eq(scripted_link_count(quad, COMMAND_PATROL), 0);
	send_as(&ada, "DELETE", "/drones/quad1/control", NULL);
	AWAIT_LOG("schedule round of ada: started");
	ck_assert_str_eq(stack_sql(&stack, "SELECT count(*) FROM activity a, activity b WHERE "
					   "a.command = 'patrol.turn_started'"
					   " AND b.command = 'patrol.turn_skipped' AND a.args ->> "
					   "'due' = b.args ->> 'due'"),
			 "0");
	finish();
}

START_TEST(only_a_plugin_logs_and_under_its_own_id)
{
	start("muster-patrol");

	const struct api patrol = stack_plugin(&stack, "patrol");

	API_EXPECT(&ada, 403, "POST", "/me/log", "{\"kind\":\"x\",\"message\":\"m\"}");
	API_EXPECT(&patrol, 422, "POST", "/me/log", "{\"kind\":\"../x\",\"message\":\"m\"}");
	finish();
}

static const char *const steps[] = { "-86400", "86400" };

START_TEST(a_step_of_the_clock_changes_no_turn)
{
	const char *link = test_text("%s/offset", test_folder());

	setenv("WALL_CLOCK_LINK", link, 1);
	process_preload("other_clock");
	start("muster-patrol");
	schedule_round();
	ck_assert_int_eq(symlink(steps[_i], link), 0);
	AWAIT_LOG("schedule round of ada");
	ck_assert_str_eq(
		stack_sql(&stack,
			  "SELECT command FROM activity WHERE command LIKE 'patrol.%' LIMIT 1"),
		"patrol.turn_started");
	finish();
}

START_TEST(a_schedule_follows_its_route_and_keeps_it)
{
	start("muster-patrol");
	send_as(&ada, "PUT", "/plugins/patrol/routes/fence", "{'points':'10,0 20,0'}");
	send_as(&ada, "PUT", "/plugins/patrol/drafts/quad1", "{'points':'1,1 2,2 3,3'}");
	ck_assert_uint_eq(json_object_size(API_GET(&ada, "/plugins/patrol/routes")), 1);

	json_t *shown = send_as(
		&ada, "PUT", ROUND,
		"{'drone':'quad1','every_minutes':90,'args':{'saved':'fence','altitude':12}}");
	char *text = json_to_text(shown);

	ASSERT_CONTAINS(json_get_text(shown, "time_zone"), ", UTC");
	API_EXPECT(&ada, 200, "PUT", ROUND, text);
	free(text);
	API_SAYS(&ada, 409, "DELETE", "/plugins/patrol/routes/fence", NULL, "round");
	send_as(&ada, "PUT", "/plugins/patrol/routes/fence", "{'points':'30,0'}");
	send_as(&ada, "PATCH", ROUND, "{'at':['06:30']}");
	shown = send_as(&stack.admin, "PATCH", ROUND, "{'every_minutes':0.05}");
	ck_assert_str_eq(json_get_text(json_object_get(shown, "route"), "name"), "fence");
	ck_assert_int_eq(json_get_integer(json_object_get(shown, "route"), "count"), 1);
	ck_assert_double_eq(json_get_number(shown, "altitude"), 12);
	AWAIT_LOG("schedule round of admin: started");
	WAIT_UNTIL(scripted_link_count(quad, COMMAND_PATROL), 20);
	ck_assert_uint_eq(scripted_link_last(quad, COMMAND_PATROL).route.count, 1);
	finish();
}

START_TEST(a_rover_does_not_climb)
{
	start("muster-inspect");
	SCRIPT(quad, vehicle->status.kind = KIND_ROVER);
	WAIT_UNTIL(strstr(get("/drones/quad1"), "\"kind\":\"rover\""), 20);
	send_as(&ada, "POST", "/drones/quad1/job",
		"{'plugin':'inspect','args':{'north':30,'east':0}}");
	WAIT_UNTIL(scripted_link_count(quad, COMMAND_ORBIT), 20);
	WAIT_UNTIL(strstr(stack_sql(&stack, "SELECT message, args FROM activity"), "on the way"),
		   20);
	ck_assert(!strstr(stack_sql(&stack, "SELECT message, args FROM activity"), "climbing"));
	finish();
}

TEST_MAIN(90, EACH(a_schedule_has_its_owners_present_rights, losses),
	  ONCE(a_schedule_goes_on_at_its_owners_own_site),
	  EACH(a_key_has_its_owners_present_rights, losses), ONCE(a_namesake_does_not_revive_a_key),
	  ONCE(a_limited_pilot_reaches_only_incidents_of_her_sites),
	  ONCE(skipped_turns_and_refusals_are_logged),
	  ONCE(only_a_plugin_logs_and_under_its_own_id),
	  EACH(a_step_of_the_clock_changes_no_turn, steps),
	  ONCE(a_release_sets_off_no_skipped_turn), ONCE(a_schedule_follows_its_route_and_keeps_it),
	  ONCE(a_rover_does_not_climb))
