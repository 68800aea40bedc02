/* What reaches the arbiter or a power action, and what the sender is told. */
#include "test/unit/broker/uplink_sandbox.h"

#include <math.h>

#define ALL UINT32_MAX

static void land(void)
{
	struct vehicle_status status = sandbox_status();

	status.armed = TRUTH_NO;
	status.landed = TRUTH_YES;
	unit_take_status(&sandbox.unit, &status, true, sandbox.now_ms);
}

static void begin(bool enabled)
{
	sandbox_open();
	sandbox.unit.settings.operator_name = enabled ? "cloud" : NULL;
	sandbox.unit.settings.power_programs[UNIT_POWER_OFF] = enabled ? "stand-in" : NULL;
	sandbox.unit.settings.power_programs[UNIT_REBOOT] = enabled ? "stand-in" : NULL;
	sandbox_start();
	sandbox_go_online();
	sandbox_report();
	sandbox_take(sandbox.cloud);
}

static const struct {
	uint32_t type;
	enum command_kind kind;
	const char *body;
	double lat, height;
} orders[] = {
	{ 1010, COMMAND_RETURN_HOME, "{'F':2}", 0, 0 },
	{ 1010, COMMAND_LAND, "{'F':12}", 0, 0 },
	{ 1010, COMMAND_HOLD, "{'F':17}", 0, 0 },
	{ 1010, COMMAND_RESUME, "{'F':5}", 0, 0 },
	{ 1010, COMMAND_TAKEOFF, "{'F':22}", 0, 10 },
	{ 1032, COMMAND_LAND, "{}", 0, 0 },
	{ 1030, COMMAND_ARM, "{'A':true}", 0, 0 },
	{ 1030, COMMAND_DISARM, "{'A':false,'D':true}", 0, 0 },
	{ 1031, COMMAND_GOTO, "{'a':'35.5'}", 47, 35.5 },
	{ 1033, COMMAND_GOTO, "{'a':47.001,'g':8,'l':30}", 47.001, 30 },
	{ 1033, COMMAND_GOTO, "{'a':47.001,'g':8,'l':0}", 47.001, 0 },
};

static double or_zero(double value)
{
	return isnan(value) ? 0 : value;
}

START_TEST(translates_a_command)
{
	begin(true);
	sandbox_ask("gcs", 0x201, orders[_i].type, orders[_i].body);
	ck_assert_int_eq(sandbox.commands, 1);
	ck_assert_int_eq(sandbox.command.kind, orders[_i].kind);
	ck_assert_double_eq(or_zero(sandbox.command.target.lat), orders[_i].lat);
	ck_assert_double_eq(or_zero(sandbox.command.height), orders[_i].height);
	ck_assert_str_eq(sandbox_take(sandbox.cloud), "");
	sandbox_close();
}
END_TEST

START_TEST(a_height_on_the_ground_is_a_takeoff)
{
	begin(true);
	land();
	sandbox_ask("gcs", ALL, DE_TYPE_ALTITUDE, "{'a':15}");
	ck_assert_int_eq(sandbox.command.kind, COMMAND_TAKEOFF);
	ck_assert_double_eq(sandbox.command.height, 15);
	sandbox_close();
}
END_TEST

struct request {
	uint32_t type;
	const char *body;
};

static const struct request unusable[] = {
	{ 1010, "{'F':28}" },
	{ 1010, "{}" },
	{ 1030, "{'A':1}" },
	{ 1031, "{'a':1}" },
	{ 1031, "{}" },
	{ 1033, "{'a':0,'g':0,'l':30}" },
	{ 1033, "{'a':47,'g':8,'l':'high'}" },
	{ 1033, "{'a':95,'g':8}" },
	{ 1052, "{'R':500}" },
	{ 1046, "{}" },
	{ 1010, "{'F':5,'F':2}" },
	{ 6525, "{'a':1}" },
};

START_TEST(refuses_aloud_what_it_cannot_do)
{
	begin(true);
	sandbox_ask("gcs", ALL, unusable[_i].type, unusable[_i].body);
	sandbox_ask("gcs", ALL, unusable[_i].type, unusable[_i].body);
	ck_assert_int_eq(sandbox.commands, 0);
	ck_assert_uint_eq(json_array_size(sandbox.cloud), 1);
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "was not carried out");
	sandbox_close();
}
END_TEST

static const struct request guarded[] = {
	{ 1010, "{'F':2}" },	    { 1030, "{'A':true}" }, { 1031, "{'a':15}" }, { 1032, "{}" },
	{ 1033, "{'a':47,'g':8}" }, { 6525, "{'a':4}" },    { 6525, "{'a':5}" },
};

START_TEST(is_off_by_default)
{
	begin(false);
	land();
	sandbox_ask("gcs", ALL, guarded[_i].type, guarded[_i].body);
	ck_assert_int_eq(sandbox.commands + sandbox.powers, 0);
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "was not carried out");
	sandbox_close();
}
END_TEST

START_TEST(only_a_permitted_ground_station_gets_through)
{
	uint32_t type = guarded[_i].type;
	const char *body = guarded[_i].body;

	begin(true);
	land();
	sandbox_ask("gcs", ALL & ~0x200U, type, body);
	sandbox_ask("gcs", ALL & ~0x1U, type, body);
	sandbox_from_cloud(test_text("{'ty':'i','sd':'gcs','tg':'7','mt':%u,'ms':%s}", type, body));
	sandbox_ask("stranger", ALL, type, body);

	/* As a module's message comes back from the server, from another unit or from this one. */
	sandbox_ask("rover", ALL, DE_TYPE_UNIT_ID, "{'GS':false}");
	sandbox_ask("rover", ALL, type, body);
	sandbox_ask("7", ALL, DE_TYPE_UNIT_ID, "{'GS':true}");
	sandbox_ask("7", ALL, type, body);

	sandbox_ask("_SYS_", ALL, DE_TYPE_UNIT_ID, "{'GS':true}");
	sandbox_ask("_SYS_", ALL, type, body);
	sandbox_ask("\\u005fSYS_", ALL, type, body);
	sandbox_from_module(type, body);

	sandbox_ask(
		"gcs", ALL, DE_TYPE_PLAN,
		test_text("{'j':{'fileType':'de_plan','de_mission':{'modules':[{'ew':'e','ls':'1','"
			  "c':"
			  "[{'ty':'i','sd':'gcs','tg':'7','p':4294967295,'mt':%u,'ms':%s}]}]}}}",
			  type, body));
	sandbox_from_module(DE_TYPE_EVENT, "{'d':'e'}");
	sandbox_from_module(DE_TYPE_MISSION_ITEM, "{'s':'1'}");
	sandbox_ask("gcs", ALL, DE_TYPE_EVENT, "{'d':'e'}");
	ck_assert_int_eq(sandbox.commands + sandbox.powers, 0);
	ck_assert_uint_eq(sandbox.unit.refused, 11);

	sandbox_ask("gcs", ALL, type, body);
	ck_assert_int_eq(sandbox.commands + sandbox.powers, 1);
	sandbox_close();
}
END_TEST

START_TEST(only_safety_commands_may_be_late_or_for_all)
{
	begin(true);
	sandbox_from_cloud("{'ty':'g','sd':'gcs','p':4095,'mt':1010,'ms':{'F':5}}");
	sandbox_from_cloud("{'ty':'i','sd':'gcs','tg':'_AGN_','p':4095,'mt':1010,'ms':{'F':5}}");
	sandbox.pongs = false;
	sandbox_pass(5000);
	sandbox_ask("gcs", ALL, DE_TYPE_FLIGHT_MODE, "{'F':5}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "may be seconds old");
	ck_assert_int_eq(sandbox.commands, 0);
	sandbox_from_cloud("{'ty':'g','sd':'gcs','p':4095,'mt':1010,'ms':{'F':2}}");
	ck_assert_int_eq(sandbox.commands, 1);
	sandbox.pongs = true;
	sandbox_pass(1500);
	sandbox_ask("gcs", ALL, DE_TYPE_FLIGHT_MODE, "{'F':5}");
	ck_assert_int_eq(sandbox.commands, 2);
	sandbox_close();
}
END_TEST

START_TEST(the_power_stays_on_in_flight)
{
	begin(true);
	sandbox_ask("gcs", ALL, DE_TYPE_CONFIG_ACTION, "{'a':4}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "the vehicle is armed");
	ck_assert_int_eq(sandbox.powers, 0);
	sandbox_close();
}
END_TEST

static const struct {
	enum bus_outcome outcome;
	const char *reply, *told;
} verdicts[] = {
	{ BUS_ANSWERED, "{'ok':true,'message':'waiting for the pilot'}",
	  "'NT':6,'DS':'takeoff: waiting for the pilot'" },
	{ BUS_ANSWERED, "{'ok':false,'refusal':'invalid','message':'use the radio'}",
	  "'NT':3,'DS':'takeoff was not carried out: use the radio'" },
	{ BUS_ANSWERED, "{'ok':false,'refusal':'unavailable','message':'no answer'}",
	  "'NT':3,'DS':'takeoff is not confirmed" },
	{ BUS_NO_CLIENT, NULL, "'NT':3,'DS':'takeoff was not carried out" },
	{ BUS_TIMED_OUT, NULL, "'NT':3,'DS':'takeoff is not confirmed" },
};

START_TEST(tells_the_arbiters_verdict)
{
	struct bus_reply reply = { .outcome = verdicts[_i].outcome };

	begin(true);
	reply.json = verdicts[_i].reply ? sandbox_json(verdicts[_i].reply) : NULL;
	unit_take_verdict(&sandbox.unit, COMMAND_TAKEOFF, "gcs", &reply);
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), verdicts[_i].told);
	json_decref(reply.json);
	sandbox_close();
}
END_TEST

TEST_MAIN(60, EACH(translates_a_command, orders), ONCE(a_height_on_the_ground_is_a_takeoff),
	  EACH(refuses_aloud_what_it_cannot_do, unusable), EACH(is_off_by_default, guarded),
	  EACH(only_a_permitted_ground_station_gets_through, guarded),
	  ONCE(only_safety_commands_may_be_late_or_for_all), ONCE(the_power_stays_on_in_flight),
	  EACH(tells_the_arbiters_verdict, verdicts))
