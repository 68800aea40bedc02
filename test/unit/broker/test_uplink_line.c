/* Login, pings, backoff and licences. */
#include "libcommon/daemon/flags.h"
#include "test/unit/broker/uplink_sandbox.h"

enum { NO_CALL_MS = 600000 }; /* how long time_to_next_call() waits */

static int64_t shown(const char *key)
{
	return json_get_integer(sandbox.state, key);
}

static void answer_login(const char *text)
{
	json_t *reply = text ? sandbox_json(text) : NULL;

	unit_take_login(&sandbox.unit, reply, "nothing answers", sandbox.now_ms);
	json_decref(reply);
}

static void answer_licence(const char *text)
{
	json_t *reply = text ? sandbox_json(text) : NULL;

	unit_take_licence(&sandbox.unit, reply, sandbox.now_ms);
	json_decref(reply);
}

static int64_t time_to_next_call(void)
{
	int64_t start_ms = sandbox.now_ms;

	json_array_clear(sandbox.calls);
	while (!json_array_size(sandbox.calls) && sandbox.now_ms - start_ms < NO_CALL_MS)
		sandbox_pass(UNIT_TICK_MS);
	return sandbox.now_ms - start_ms;
}

START_TEST(escapes_the_login_and_dials_the_offered_server)
{
	sandbox_open_online();
	ck_assert_str_eq(
		sandbox_take(sandbox.calls),
		test_text(
			"acc=a%%2Bb%%40example.com&pwd=x%%26y%%3Dz&gr=1&app=de&ver=%s&ex=de&at=d\n"
			"server.invalid:2/?f=K&s=7",
			muster_version));
	ck_assert_int_eq(shown("state"), DE_UPLINK_ONLINE);
	sandbox_close();
}
END_TEST

START_TEST(calls_nobody_by_default)
{
	sandbox_open();
	*sandbox.unit.settings.authenticator.host = '\0';
	sandbox_start();
	sandbox_pass(60000);
	ck_assert_str_eq(sandbox_take(sandbox.calls), "");
	ck_assert_int_eq(shown("state"), DE_UPLINK_DISCONNECTED);
	sandbox_close();
}
END_TEST

START_TEST(a_local_server_needs_no_login)
{
	sandbox_open();
	sandbox.unit.settings.local_server = (struct endpoint){ "near.invalid", 3 };
	sandbox_start();
	ck_assert_str_eq(sandbox_take(sandbox.calls), "near.invalid:3/?f=local&s=7&at=d");
	sandbox_close();
}
END_TEST

static const char *const bad_logins[] = {
	NULL,	   "{'e':2,'em':'Account Not Found.'}",	       "{'e':'0'}", "[]",
	"{'e':0}", "{'e':0,'cs':{'f':'K','g':'h','h':70000}}",
};

START_TEST(backs_off_and_never_gives_up)
{
	sandbox_open();
	sandbox_start();
	for (int i = 0; i < 50; i++) {
		answer_login(bad_logins[_i]);
		ck_assert_int_eq(shown("state"), DE_UPLINK_ERROR);
		ck_assert_int_eq(shown("failed_logins"), i + 1);
		ck_assert_int_eq(time_to_next_call(), 10000 << (i < 3 ? i : 3));
	}
	sandbox_go_online();
	unit_lose_line(&sandbox.unit, "cut", sandbox.now_ms);
	ck_assert_int_eq(time_to_next_call(), 10000);
	sandbox_close();
}
END_TEST

START_TEST(logs_in_at_once_after_a_cut)
{
	sandbox_open_online();
	sandbox_pass(60000);
	ck_assert_int_eq(shown("state"), DE_UPLINK_ONLINE);
	unit_lose_line(&sandbox.unit, "cut", sandbox.now_ms);
	ck_assert_int_eq(time_to_next_call(), UNIT_TICK_MS);
	sandbox_close();
}
END_TEST

START_TEST(silence_is_a_dead_line)
{
	sandbox_open_online();
	sandbox.pongs = false;
	ck_assert_int_eq(time_to_next_call(), 10000 + UNIT_TICK_MS);
	answer_login("{'e':0,'cs':{'f':'K','g':'h','h':'9'}}");
	sandbox_from_cloud("{'ty':'s','mt':9007,'ms':{'s':'REJ'}}");
	ck_assert_int_eq(sandbox.unit.line.phase, UNIT_WAITING);
	sandbox_close();
}
END_TEST

static const char *const odd_messages[] = {
	"{'ty':'g','sd':'x','mt':1004,'ms':{'VT':'4','GS':7}}",
	"{'ty':'g','sd':'x','mt':1004,'ms':null}",
	"{'ty':'i','sd':'_SYS_','mt':1046,'ms':'Error'}",
	"{'ty':'g','sd':'x','mt':1072,'ms':[]}",
	"{'ty':'s','mt':9005,'ms':{'t':9223372036854775807}}",
	"{",
	"",
};

START_TEST(an_odd_message_does_not_deafen_it)
{
	sandbox_open_online();
	sandbox_from_cloud(odd_messages[_i]);
	sandbox_ask("gcs", 0, DE_TYPE_REMOTE_EXECUTE, "{'C':1004}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'mt':1004,'tg':'gcs'");
	ck_assert_int_eq(shown("state"), DE_UPLINK_ONLINE);
	sandbox_close();
}
END_TEST

START_TEST(is_switched_off_for_a_time)
{
	sandbox_open_online();
	sandbox_ask("gcs", 0x1, DE_TYPE_LINE_SET, "{'ws':false}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "lacks the permission");
	sandbox_ask("gcs", 0xf00, DE_TYPE_LINE_SET, "{'ws':false,'wsd':120}");
	ASSERT_CONTAINS(sandbox_take(sandbox.cloud), "'mt':6510,'sd':'7','ms':{'ws':false}");
	ck_assert_int_eq(shown("state"), DE_UPLINK_DISCONNECTED);
	ck_assert_int_eq(time_to_next_call(), 120000 + UNIT_TICK_MS);
	sandbox_go_online();
	sandbox_ask("gcs", 0xf00, DE_TYPE_LINE_SET, "{'ws':true,'wsd':5}");
	ck_assert_int_eq(time_to_next_call(), NO_CALL_MS);
	ck_assert_int_eq(shown("state"), DE_UPLINK_DISCONNECTED);
	sandbox_close();
}
END_TEST

static void expect_licences(const char *text)
{
	json_t *expected = sandbox_json(text);

	ck_assert(json_equal(json_object_get(sandbox.state, "licences"), expected));
	json_decref(expected);
}

START_TEST(only_a_refusal_bars_a_module)
{
	sandbox_open();
	sandbox_start();
	sandbox_list_modules(
		"[{'alive':true,'serial':'a b','hardware_type':1},{'alive':true,'serial':null},"
		"{'alive':true,'serial':'ok','hardware_type':1}]");
	sandbox_go_online();
	ASSERT_CONTAINS(sandbox_take(sandbox.calls), "sid=S&hi=a%20b&ht=1&scm=vh");
	answer_licence(NULL);
	ck_assert_int_eq(time_to_next_call(), 30000);
	answer_licence("{'e':3}");
	expect_licences("[]");
	time_to_next_call();
	answer_licence("{'e':10}");
	answer_licence("{'e':0}");
	expect_licences("[{'serial':'a b','hardware_type':1,'verified':false},"
			"{'serial':'ok','hardware_type':1,'verified':true}]");

	unit_lose_line(&sandbox.unit, "cut", sandbox.now_ms);
	time_to_next_call();
	sandbox_go_online();
	answer_licence("{'e':0}");
	expect_licences("[{'serial':'ok','hardware_type':1,'verified':true},"
			"{'serial':'a b','hardware_type':1,'verified':true}]");
	ck_assert_int_eq(time_to_next_call(), NO_CALL_MS);
	sandbox_close();
}
END_TEST

START_TEST(verdicts_are_bounded)
{
	sandbox_open_online();
	for (int i = 0; i < 300; i++) {
		sandbox_list_modules(test_text("[{'alive':true,'serial':'s%d'}]", i));
		answer_licence("{'e':0}");
	}
	ck_assert_uint_eq(json_array_size(json_object_get(sandbox.state, "licences")), 128);
	sandbox_close();
}
END_TEST

TEST_MAIN(60, ONCE(escapes_the_login_and_dials_the_offered_server), ONCE(calls_nobody_by_default),
	  ONCE(a_local_server_needs_no_login), EACH(backs_off_and_never_gives_up, bad_logins),
	  ONCE(logs_in_at_once_after_a_cut), ONCE(silence_is_a_dead_line),
	  EACH(an_odd_message_does_not_deafen_it, odd_messages), ONCE(is_switched_off_for_a_time),
	  ONCE(only_a_refusal_bars_a_module), ONCE(verdicts_are_bounded))
