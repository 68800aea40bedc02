#include "broker/de/hub.h"
#include "test/support/network.h"
#include "test/support/test.h"

#include <stdlib.h>

static char notes[8192];
static int64_t now_ms;

static void note(const char *text)
{
	text_format(notes + strlen(notes), sizeof(notes) - strlen(notes), "%s;", text);
}

static void deliver(void *context UNUSED, struct hub_module *to, const void *bytes UNUSED,
		    size_t length UNUSED, bool given)
{
	note(test_text("%s%s", given ? "" : "ID to ", to->id));
}

static void to_uplink(void *context UNUSED, bool cloud, const void *bytes UNUSED,
		      size_t length UNUSED)
{
	note(cloud ? "cloud" : "uplinkd");
}

static void notice(void *context UNUSED, enum hub_severity severity, const char *text)
{
	note(test_text("%d %s", severity, text));
}

static void cut_off(void *context UNUSED, struct hub_module *module UNUSED, bool forgotten UNUSED)
{
}

static const struct hub_actions actions = { deliver, to_uplink, notice, cut_off };
static struct hub hub = { .actions = &actions };

#define EXPECT(expected)                           \
	do {                                       \
		ck_assert_str_eq(notes, expected); \
		*notes = '\0';                     \
	} while (0)

static void take(int port, const char *message)
{
	const char *text = test_requote(message);
	const struct address source = network_address(test_text("127.0.0.1:%d", port));
	struct de_envelope envelope;

	ck_assert_ptr_null(de_envelope_parse(text, strlen(text), &envelope));
	hub_take(&hub, &source, &envelope, text, strlen(text), now_ms);
}

static void introduce(int port, const char *id, const char *more)
{
	take(port,
	     test_text("{'ty':'uv','mt':9100,'ms':{'a':'%s','e':'%s-key',%s}}", id, id, more));
}

static void set_uplink(const char *state)
{
	hub_set_uplink(&hub, must(json_loads(test_requote(state), 0, NULL)), true);
}

#define PLAIN "{'GU':'x','ty':'uv','mt':7,'ms':{}}"

static const char *const routes[][2] = {
	{ "'GU':'x','ty':'uv','mt':7", "sub;" },
	{ "'GU':'x','ty':'g','mt':7", "sub;cloud;" },
	{ "'GU':'x','ty':'i','tg':'gcs','mt':7", "sub;cloud;" },
	{ "'ty':'s','mt':7", "cloud;" },
	{ "'ty':'uv','mt':7", "" },
	{ "'GU':'x','ty':'odd','mt':7", "sub;" },
	{ "'e':'x','ty':'uv','mt':7", "sub;" },
	{ "'GU':'sub-key','ty':'uv','mt':7", "" },
	{ "'GU':'sub-k','ty':'uv','mt':7", "sub;" },
	{ "'GU':'x','ty':'g','mt':1004", "uplinkd;" },
	{ "'GU':'x','ty':'uv','mt':1006", "cloud;" },
	{ "'ty':'uv','mt':1044", "sub;cloud;" },
	{ "'GU':'x','ty':'uv','mt':1061", "uplinkd;" },
	{ "'GU':'x','ty':'g','mt':1061", "cloud;uplinkd;" },
	{ "'GU':'x','ty':'uv','mt':6503", "cloud;" },
	{ "'GU':'x','ty':'g','mt':6518", "uplinkd;" },
	{ "'GU':'x','ty':'g','mt':9101", "uplinkd;" },
	{ "'GU':'x','ty':'g','mt':9102", "sub;uplinkd;" },
};

START_TEST(each_type_takes_its_route)
{
	set_uplink("{'state':6}");
	introduce(1, "sub", "'b':'gen','c':[9102,9101,7,1004,1006,1044,1061,6503,6518]");
	EXPECT("ID to sub;");
	take(2, test_text("{%s,'ms':{'la':1,'ln':2}}", routes[_i][0]));
	EXPECT(routes[_i][1]);
	hub_clear(&hub);
}
END_TEST

START_TEST(a_silent_module_dies_and_returns_with_one_entry)
{
	introduce(1, "sub", "'b':'gen','c':[7,7],'u':1");
	hub_expire(&hub, HUB_SILENCE_MS - 1);
	take(9, PLAIN);
	EXPECT("ID to sub;sub;");
	hub_expire(&hub, HUB_SILENCE_MS);
	take(9, PLAIN);
	hub_expire(&hub, now_ms = 65000);
	EXPECT("0 module sub is not responding;");
	introduce(2, "sub", "'b':'gen','c':[7,7],'u':1");
	take(9, PLAIN);
	EXPECT("5 module sub is back;sub;");
	ck_assert_uint_eq(hub.count, 1);

	hub_hear_chunk(&hub, &hub.modules[0]->address, now_ms + 4000);
	hub_expire(&hub, now_ms + 8000);
	EXPECT("");
	hub_clear(&hub);
}
END_TEST

START_TEST(a_restart_replaces_all_that_was_known)
{
	introduce(1, "cam", "'b':'camera','c':[7],'u':1.5,'m':[{'id':'b'},{'id':'a'}]");
	ck_assert_str_eq(
		json_get_text(json_array_get(json_object_get(hub.modules[0]->facts, "cameras"), 0),
			      "id"),
		"a");
	introduce(1, "cam", "'b':'camera','c':[8],'u':1.75,'m':[{'id':'b'}],'z':true");
	take(9, PLAIN);
	take(9, "{'GU':'x','ty':'uv','mt':8,'ms':{}}");
	EXPECT("ID to cam;1 module cam has restarted;ID to cam;cam;");
	ck_assert_uint_eq(json_array_size(json_object_get(hub.modules[0]->facts, "cameras")), 1);

	introduce(1, "other", "'b':'gen','c':[8]");
	take(9, "{'GU':'x','ty':'uv','mt':8,'ms':{}}");
	EXPECT("0 module cam has lost its address to another;ID to other;other;");
	set_uplink("{'state':6}");
	EXPECT("ID to other;");
	hub_clear(&hub);
}
END_TEST

START_TEST(a_refused_module_is_announced_once_and_can_still_send)
{
	introduce(1, "bad", "'b':'gen','c':[7],'s':'01','t':1");
	introduce(2, "good", "'b':'gen','c':[7],'s':'02','t':1");
	introduce(3, "plain", "'b':'gen','c':[7]");
	EXPECT("ID to bad;ID to good;ID to plain;");
	set_uplink("{'state':4,'licences':[{'serial':'01','hardware_type':1,'verified':false},"
		   "{'serial':'02','hardware_type':1,'verified':true}]}");
	take(9, PLAIN);
	take(1, "{'GU':'bad-key','ty':'uv','mt':7,'ms':{}}");
	introduce(1, "bad", "'b':'gen','c':[7],'s':'01','t':1,'z':true");
	EXPECT("1 module bad was refused a licence;good;plain;good;plain;ID to bad;");
	hub_set_uplink(&hub, NULL, false);
	ck_assert(hub.modules[0]->licence == HUB_REFUSED &&
		  hub.modules[1]->licence == HUB_VERIFIED &&
		  hub.modules[2]->licence == HUB_NOT_VERIFIED);
	hub_clear(&hub);
}
END_TEST

START_TEST(modules_work_on_through_an_hour_without_a_cloud)
{
	introduce(1, "sub", "'b':'gen','c':[7]");
	EXPECT("ID to sub;");
	for (int failures = 1; failures <= 360; failures++) {
		now_ms += 10000;
		introduce(1, "sub", "'b':'gen','c':[7]");
		hub_expire(&hub, now_ms);
		set_uplink(test_text("{'state':8,'failed_logins':%d}", failures));
		take(9, "{'GU':'x','ty':'g','mt':7,'ms':{}}");
		EXPECT("ID to sub;sub;");
	}
	hub_clear(&hub);
}
END_TEST

START_TEST(a_full_registry_gives_way_only_among_the_dead)
{
	for (int i = 1; i <= HUB_MAX_MODULES + 1; i++)
		introduce(i, test_text("m%d", i), "'b':'gen'");
	ck_assert(hub.count == HUB_MAX_MODULES && hub.over_limit == 1);
	hub_expire(&hub, now_ms = HUB_SILENCE_MS);
	*notes = '\0';
	introduce(100, "late", "'b':'gen'");
	EXPECT("ID to late;");
	introduce(101, "huge", test_text("'b':'gen','x':'%*s'", HUB_MAX_ID_BYTES, ""));
	introduce(102, "odd", "'b':'gen','c':['7']");
	EXPECT("");
	ck_assert(hub.count == HUB_MAX_MODULES && hub.over_limit == 2 && hub.malformed == 1);
	hub_clear(&hub);
}
END_TEST

/* Two copies of one configuration also share a port. */
static const int second_ports[] = { 1, 2 };

START_TEST(two_modules_with_one_id_are_reported_and_sent_nothing)
{
	introduce(1, "fcb", "'b':'fcb','c':[7],'u':1");
	introduce(second_ports[_i], "fcb", "'b':'fcb','c':[7],'u':2");
	EXPECT("ID to fcb;1 module fcb has restarted;");
	for (int second = 0; second < 20; second++) {
		hub_expire(&hub, now_ms += 1000);
		introduce(1, "fcb", "'b':'fcb','c':[7],'u':1");
		take(9, PLAIN);
		introduce(second_ports[_i], "fcb", "'b':'fcb','c':[7],'u':2");
		take(9, PLAIN);
	}
	EXPECT("0 module fcb shares its id with another module, so neither is sent anything;");
	ck_assert_int_eq(hub.modules[0]->restarts, 1);
	for (int second = 0; second < 7; second++) {
		hub_expire(&hub, now_ms += 1000);
		introduce(1, "fcb", "'b':'fcb','c':[7],'u':1");
	}
	take(9, PLAIN);
	EXPECT("5 module fcb has its id to itself again;fcb;");
	hub_clear(&hub);
}
END_TEST

START_TEST(restarts_in_a_row_are_no_clash)
{
	for (int start = 1; start <= 10; start++) {
		*notes = '\0';
		introduce(1 + start % 2, "fcb", test_text("'b':'fcb','c':[7],'u':%d", start));
		take(9, PLAIN);
	}
	EXPECT("1 module fcb has restarted;fcb;");
	hub_clear(&hub);
}
END_TEST

TEST_MAIN(60, EACH(each_type_takes_its_route, routes),
	  ONCE(a_silent_module_dies_and_returns_with_one_entry),
	  ONCE(a_restart_replaces_all_that_was_known),
	  ONCE(a_refused_module_is_announced_once_and_can_still_send),
	  ONCE(modules_work_on_through_an_hour_without_a_cloud),
	  ONCE(a_full_registry_gives_way_only_among_the_dead),
	  EACH(two_modules_with_one_id_are_reported_and_sent_nothing, second_ports),
	  ONCE(restarts_in_a_row_are_no_clash))
