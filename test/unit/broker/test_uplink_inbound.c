/* Identity, plans, and the telemetry of Muster's own vehicle. */
#include "test/unit/broker/uplink_sandbox.h"

#define ALL UINT32_MAX
#define PLAN(steps) "{'j':{'fileType':'de_plan','de_mission':{'modules':[" steps "]}}}"

START_TEST(is_renamed_only_if_that_is_stored)
{
	sandbox_open_online();
	sandbox_ask("gcs", 0x1, DE_TYPE_RENAME, "{'UN':'two','DS':''}");
	sandbox.disk_full = true;
	sandbox_ask("gcs", ALL, DE_TYPE_RENAME, "{'UN':'two','DS':''}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "not carried out: the disk is full");
	ck_assert_str_eq(sandbox.unit.identity.name, "one");

	sandbox.disk_full = false;
	sandbox_ask("gcs", ALL, DE_TYPE_RENAME, "{'UN':'two','DS':'','PR':true}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'sd':'7','ms':{'GS':false,'VR':0,'UD':'two'");

	const char *party = sandbox_take(sandbox.disk) + strlen("two ");

	ck_assert_uint_eq(strlen(party), 12);
	sandbox_ask("gcs", ALL, DE_TYPE_CONFIG_ACTION, "{'a':0}");
	ck_assert_str_eq(json_get_text(sandbox.state, "party_id"), party);
	sandbox_close();
}
END_TEST

START_TEST(a_flood_of_refusals_is_counted_and_hides_no_action)
{
	int answered = 0;

	sandbox_open_online();
	sandbox_pass(UNIT_TICK_MS);
	for (int i = 0; i < 1000; i++)
		sandbox_ask(test_text("stranger%d", i % 50), 0, DE_TYPE_CONFIG_ACTION, "{'a':4}");
	for (const char *at = sandbox_take(sandbox.cloud); (at = strstr(at, "not carried")); at++)
		answered++;
	ck_assert_int_eq(answered, 20);
	ck_assert_uint_eq(json_array_size(sandbox.activity), 20);
	ASSERT_CONTAINS(sandbox_take(sandbox.activity),
			"refused power-off from stranger0: it is not enabled on this unit");
	sandbox_ask("gcs", ALL, DE_TYPE_REMOTE_EXECUTE, "{'C':502}");
	sandbox_pass(180000);
	ck_assert_str_eq(sandbox_take(sandbox.activity),
			 "erased the plan\nfurther requests that were refused: 980");
	sandbox_close();
}
END_TEST

static void expect_refusal(uint32_t type, const char *body, const char *why)
{
	sandbox_ask("gcs", ALL, type, body);
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), why);
	ck_assert_str_eq(sandbox_take(sandbox.disk), "");
}

START_TEST(a_plan_or_name_past_its_limit_is_refused)
{
	const char *steps = "{}";

	for (int i = 0; i < 1000; i++)
		steps = test_text("%s,{}", steps);
	sandbox_open_online();
	expect_refusal(DE_TYPE_PLAN, test_text(PLAN("%s"), steps), "over 1000 steps");
	expect_refusal(DE_TYPE_PLAN, test_text(PLAN("%*s"), 1 << 20, ""), "over 1 MiB");
	expect_refusal(DE_TYPE_RENAME, test_text("{'UN':'%0256d','DS':''}", 0), "255 bytes");
	sandbox_close();
}
END_TEST

START_TEST(the_party_longest_silent_is_forgotten)
{
	sandbox_open_online();
	sandbox_pass(UNIT_TICK_MS);
	for (int i = 0; i < UNIT_MAX_PARTIES; i++)
		sandbox_ask(test_text("other%d", i), 0, DE_TYPE_UNIT_ID, "{'GS':true}");
	sandbox_take(sandbox.cloud);
	sandbox_ask("other0", 0, 7001, "{}");
	ck_assert_str_eq(sandbox_take(sandbox.cloud), "");
	sandbox_ask("gcs", 0, 7001, "{}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'mt':1005,'tg':'gcs'");
	sandbox_close();
}
END_TEST

START_TEST(entries_wait_for_the_arbiter_up_to_a_bound)
{
	sandbox_open_online();
	sandbox.arbiter_away = true;
	for (int i = 0; i < 130; i++) {
		sandbox_ask("gcs", 0, DE_TYPE_CONFIG_ACTION, "{'a':5}");
		sandbox_pass(5000);
	}
	sandbox.arbiter_away = false;
	sandbox_pass(65000);
	ck_assert_uint_eq(json_array_size(sandbox.activity), 101);
	ASSERT_CONTAINS(sandbox_take(sandbox.activity), "further requests that were refused: 30");
	sandbox_close();
}
END_TEST

START_TEST(asks_a_stranger_who_it_is_but_not_at_each_message)
{
	sandbox_open_online();
	for (int i = 0; i < 10; i++)
		sandbox_ask("new", 0, 7001, "{}");
	sandbox_ask("gcs", 0, 7001, "{}");
	ck_assert_str_eq(sandbox_take(sandbox.cloud),
			 "{'ty':'i','mt':1005,'tg':'new','sd':'7','ms':{'C':1004}}");
	ck_assert_uint_eq(json_array_size(sandbox.modules), 11);
	sandbox_close();
}
END_TEST

START_TEST(passes_down_only_what_a_party_can_send)
{
	sandbox_open_online();
	sandbox_from_cloud("{'ty':'uv','sd':'gcs','mt':1030,'ms':{'A':true}}");
	sandbox_from_cloud("{'ty':'g','mt':1030,'ms':{'A':true}}");
	sandbox_from_cloud("{'ty':'s','sd':'gcs','mt':1030,'ms':{'A':true}}");
	ck_assert_str_eq(sandbox_take(sandbox.modules), "");
	sandbox_ask("gcs", ALL, DE_TYPE_CONFIG_ACTION, "{'a':4,'b':'cam-key'}");
	ck_assert_str_eq(sandbox_take(sandbox.cloud), "");
	ASSERT_CONTAINS(sandbox_take(sandbox.modules), "cam-key");
	sandbox_ask("gcs", 0, DE_TYPE_CONFIG_ACTION, "{'a':2}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud),
			"6526,'tg':'gcs','sd':'7','ms':{'a':0,'b':{},'k':'','R':true}");
	sandbox_close();
}
END_TEST

START_TEST(a_plan_runs_on_events_and_items)
{
	sandbox_open_online();
	sandbox_ask("gcs", 0x100, DE_TYPE_PLAN,
		    PLAN("{'ew':'a','c':[{'mt':7001,'ms':1,'p':4095,'sd':'_SYS_'},{'mt':1061,'ms':{"
			 "'d':'b'}}]},"
			 "{'ew':'b','ls':'3','c':[{'mt':7002}]},{'ew':'b','c':[{'mt':1061,'ms':{'d'"
			 ":'a'}}]}"));
	ck_assert_str_eq(sandbox_take(sandbox.disk), "plan");
	sandbox_take(sandbox.modules);
	sandbox_from_module(DE_TYPE_EVENT, "{'d':'a'}");
	ck_assert_str_eq(sandbox_take(sandbox.modules),
			 "{'ty':'uv','mt':7001,'ms':1}\n{'ty':'uv','mt':1061,'ms':{'d':'b'}}\n"
			 "{'ty':'uv','mt':7002,'ms':{}}\n{'ty':'uv','mt':1061,'ms':{'d':'a'}}");
	for (const char *item = "3343"; *item; item++)
		sandbox_from_module(DE_TYPE_MISSION_ITEM, test_text("{'s':'%c'}", *item));
	sandbox_from_module(DE_TYPE_EVENT, "{}");
	ck_assert_str_eq(sandbox_take(sandbox.modules),
			 "{'ty':'uv','mt':7002,'ms':{}}\n{'ty':'uv','mt':7002,'ms':{}}");
	sandbox_ask("gcs", 0, DE_TYPE_EVENT, "{'d':'b'}");
	ASSERT_CONTAINS(sandbox_take(sandbox.modules), "7002");

	sandbox_ask("gcs", 0x100, DE_TYPE_REMOTE_EXECUTE, "{'C':502}");
	ck_assert_str_eq(sandbox_take(sandbox.disk), "no plan");
	sandbox_take(sandbox.modules);
	sandbox_from_module(DE_TYPE_EVENT, "{'d':'a'}");
	ck_assert_str_eq(sandbox_take(sandbox.modules), "");
	sandbox_close();
}
END_TEST

static const struct {
	const char *sender;
	uint32_t permissions, type;
	const char *body;
} harmless[] = {
	{ "gcs", 0xeff, DE_TYPE_PLAN, PLAN("") },
	{ "7", ALL, DE_TYPE_PLAN, PLAN("") },
	{ "_SYS_", ALL, DE_TYPE_PLAN, PLAN("") },
	{ "gcs", ALL, DE_TYPE_PLAN, "{}" },
	{ "gcs", ALL, DE_TYPE_PLAN, "{'j':{'fileType':'Plan'}}" },
	{ "gcs", ALL, DE_TYPE_PLAN, PLAN("{'c':[{'mt':'1'}]}") },
	{ "gcs", 0xeff, DE_TYPE_REMOTE_EXECUTE, "{'C':502}" },
	{ "_SYS_", ALL, DE_TYPE_REMOTE_EXECUTE, "{'C':502}" },
};

START_TEST(a_refused_change_keeps_the_plan)
{
	sandbox_open_online();
	sandbox_ask("gcs", ALL, DE_TYPE_PLAN,
		    PLAN("{'ew':'a','c':[{'mt':1005,'ms':{'C':502}},{'mt':7001}]}"));
	sandbox_take(sandbox.disk);
	sandbox_ask(harmless[_i].sender, harmless[_i].permissions, harmless[_i].type,
		    harmless[_i].body);
	ck_assert_uint_eq(sandbox.unit.refused, 1);
	sandbox_take(sandbox.modules);
	sandbox_from_module(DE_TYPE_EVENT, "{'d':'a'}");
	ASSERT_CONTAINS(sandbox_take(sandbox.modules), "7001");
	ck_assert_str_eq(sandbox_take(sandbox.disk), "");
	sandbox_close();
}
END_TEST

START_TEST(a_control_unit_tells_its_place)
{
	json_t *fixed = sandbox_json("{'lat':470000000,'lng':80000000,'alt_abs':120000}");
	json_t *base = sandbox_json("{'lat':30000000,'lng':40000000}");

	sandbox_open_online();
	sandbox.unit.settings.control_unit = true;
	sandbox.unit.settings.location = fixed;
	sandbox_pass(3000);
	ck_assert_uint_eq(json_array_size(sandbox.cloud), 3);
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'la':47.0,'ln':8.0,'a':120.0,'r':0.0");
	sandbox_from_module(DE_TYPE_LOCATION, "{'la':10000000,'ln':20000000,'r':1500}");
	sandbox_pass(1000);
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'la':1.0,'ln':2.0,'a':0.0,'r':1.5");
	sandbox.unit.settings.base_location = base;
	sandbox_pass(10000);
	ASSERT_CONTAINS(json_string_value(json_array_get(sandbox.cloud, 0)), "'la':3.0,'ln':4.0");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'VT':10001");
	sandbox_report();
	sandbox_pass(1000);
	ck_assert(!strstr(sandbox_take(sandbox.cloud), "'la':3.0"));
	sandbox_close();
	json_decref(fixed);
	json_decref(base);
}
END_TEST

static const bool with_cloud[] = { true, false };

START_TEST(tells_what_the_vehicle_reports)
{
	sandbox_open();
	sandbox_start();
	if (with_cloud[_i])
		sandbox_go_online();
	sandbox_report();

	struct telemetry now = sandbox_telemetry();

	now.attitude.at_ms = now.battery.at_ms = now.motion.at_ms = sandbox.now_ms;
	now.position.point = (struct geo_point){ -33.8567844, 151.2152967 };
	now.motion.speed = 4.5;
	now.attitude.roll = 10;
	now.attitude.heading = 270;
	now.battery.voltage = 12.4;
	now.battery.percent = 80;
	unit_take_telemetry(&sandbox.unit, &now);
	sandbox_pass(1000);

	const char *local = sandbox_take(sandbox.modules), *cloud = sandbox_take(sandbox.cloud);
	const char *heard = with_cloud[_i] ? cloud : local;

	ASSERT_CONTAINS(heard, "'p':'XXXXTXRXXXXX','m1':[],'VT':2,'FM':9,");
	ASSERT_CONTAINS(heard, "'FL':true,'AR':3,'FI':true");
	ASSERT_CONTAINS(heard, "1002,'sd':'7','ms':{'la':-33.8567844,'ln':151.2152967,'a':470.0,'r'"
			       ":20.0,'3D':3,'SC':12,'s':4.5,'p':0}");
	ASSERT_CONTAINS(heard, "1036,'sd':'7','ms':{'a':0.1745,'y':-1.5708}");
	ASSERT_CONTAINS(heard, "1003,'sd':'7','ms':{'FV':12400,'FR':80}");
	ASSERT_CONTAINS(heard, "1022,'sd':'7','ms':{'T':47.0,'O':8.0}");
	ASSERT_CONTAINS(
		local,
		"9102,'ms':{'la':-338567844,'ln':1512152967,'a':470000,'r':20000,'y':27000}");
	ck_assert(!strstr(cloud, "9102"));
	sandbox_close();
}
END_TEST

START_TEST(an_old_report_is_never_sent_as_new)
{
	sandbox_open_online();
	sandbox_report();
	sandbox_pass(1000);
	sandbox_take(sandbox.cloud);
	sandbox_from_module(DE_TYPE_UNIT_ID, "{'VT':4,'FM':2,'FI':true}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'VT':2,'FM':9");
	sandbox_pass(4000);

	const char *heard = sandbox_take(sandbox.cloud);

	ASSERT_CONTAINS(heard, "craft is offline");
	ASSERT_CONTAINS(heard, "'3D':0");
	ASSERT_CONTAINS(heard, "'FM':0");
	ck_assert(!strstr(heard, "'3D':3") && !strstr(heard, "'FI'"));
	sandbox_pass(20000);
	ck_assert(!strstr(sandbox_take(sandbox.cloud), "'mt':1002"));
	sandbox_close();
}
END_TEST

/* As the web client's button for an event sends it. */
START_TEST(a_group_message_may_have_null_for_its_target)
{
	sandbox_open_online();
	sandbox_ask("gcs", ALL, DE_TYPE_PLAN, PLAN("{'ew':'go','c':[{'mt':7001,'ms':{}}]}"));
	sandbox_take(sandbox.modules);
	sandbox_from_cloud("{'ty':'g','sd':'gcs','st':'w','tg':null,'mt':1061,'ms':{'d':'go'}}");
	ASSERT_CONTAINS(sandbox_take(sandbox.modules), "'mt':7001");
	sandbox_close();
}
END_TEST

TEST_MAIN(60, ONCE(a_flood_of_refusals_is_counted_and_hides_no_action),
	  ONCE(entries_wait_for_the_arbiter_up_to_a_bound), ONCE(is_renamed_only_if_that_is_stored),
	  ONCE(asks_a_stranger_who_it_is_but_not_at_each_message),
	  ONCE(passes_down_only_what_a_party_can_send), ONCE(a_plan_runs_on_events_and_items),
	  EACH(a_refused_change_keeps_the_plan, harmless), ONCE(a_control_unit_tells_its_place),
	  EACH(tells_what_the_vehicle_reports, with_cloud),
	  ONCE(a_plan_or_name_past_its_limit_is_refused),
	  ONCE(the_party_longest_silent_is_forgotten), ONCE(an_old_report_is_never_sent_as_new),
	  ONCE(a_group_message_may_have_null_for_its_target))
