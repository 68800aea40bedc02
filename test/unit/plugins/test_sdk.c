/* A small plugin on a thread, and a stand-in for fleetd that records what it asks. */
#include "libcommon/http/signature.h"
#include "plugins/sdk/muster_plugin.h"
#include "test/support/loopback.h"

#include <event2/event.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

#define JOB(args) \
	"{\"job\":{\"id\":\"j1\",\"drone\":\"quad1\",\"operator\":\"ada\"},\"args\":" args "}"

static struct {
	struct event_base *base;
	struct http_server *server;
	struct http_client *client;
	struct signature_key key;
	const char *dir, *plugin_url, *heard;
	const char *refused_command, *landed_state, *job_status;
	int ends_to_drop, entries_to_drop;
	pthread_t plugin;
} fleetd;

static atomic_int runs_ended;

static void hop(struct muster_job *job)
{
	muster_command(job, "takeoff", json_pack("{sf}", "altitude", muster_number(job, "height")));
	muster_say(job, "hovering over %s", muster_job_drone(job));
	muster_say(job, "hovering over %s", muster_job_drone(job));
	if (muster_bool(job, "greets")) {
		muster_say(job, "hello, %s", muster_job_operator(job));
		muster_record(muster_of(job), (struct muster_entry){ .kind = "greeted" },
			      "greeted");
	}
	muster_wait(job, muster_number(job, "seconds"));
	muster_command(job, "land", NULL);
	runs_ended++;
}

static void *run_plugin(void *context UNUSED)
{
	static const struct muster_arg args[] = {
		{ "height", MUSTER_NUMBER, false, "5", 2, 20, NULL },
		{ "seconds", MUSTER_NUMBER, false, "0", 0, 600, NULL },
		{ "greets", MUSTER_BOOL, false, NULL, 0, 0, NULL },
		{ 0 },
	};
	static const struct muster_plugin plugin = { .id = "hop", .args = args, .run = hop };
	const char *argv[] = { "muster-hop", "--dir", fleetd.dir, "--log-level", "error", NULL };

	muster_plugin_main(&plugin, ARRAY_LEN(argv) - 1, (char **)argv);
	return NULL;
}

static void on_announce(struct http_request *request, void *context UNUSED)
{
	struct error error;

	ck_assert_str_eq(http_request_bearer(request), "token-of-hop");
	fleetd.plugin_url =
		test_text("%s", json_get_text(http_request_json(request, &error), "url"));
	http_reply_json(
		request, 200,
		json_pack("{ss ss}", "plugin", "hop", "public_key", fleetd.key.public_text));
}

static void on_read(struct http_request *request, void *context UNUSED)
{
	http_reply_json(request, 200,
			json_pack("{ss ss}", "landed_state", fleetd.landed_state, "status",
				  fleetd.job_status));
}

static void on_change(struct http_request *request, void *context UNUSED)
{
	const char *what = http_request_param(request, "what");
	enum http_method method = http_request_method(request);
	size_t length;
	const char *body = http_request_body(request, &length);

	ck_assert_str_eq(http_request_header(request, "X-Muster-Job"), "j1");
	fleetd.heard = test_text("%s%s %s %.*s\n", fleetd.heard, http_method_name(method), what,
				 (int)length, body);
	if (strcmp(what, fleetd.refused_command) == 0)
		http_reply_error(request, 422, "outside the fence");
	else if (method == HTTP_DELETE && fleetd.ends_to_drop-- > 0)
		http_reply_error(request, 503, "not sent");
	else
		http_reply_json(request, 200, json_object());
}

static void on_entry(struct http_request *request, void *context UNUSED)
{
	if (fleetd.entries_to_drop-- > 0) {
		http_reply_error(request, 503, "not logged");
		return;
	}
	fleetd.heard = test_text("%sLOGGED\n", fleetd.heard);
	http_reply_json(request, 200, json_object());
}

static void start(void)
{
	static const struct http_route routes[] = {
		{ HTTP_PUT, "/api/v1/me/service", on_announce, 0 },
		{ HTTP_POST, "/api/v1/me/log", on_entry, 0 },
		{ HTTP_GET, "/api/v1/{rest...}", on_read, 0 },
		{ HTTP_ANY, "/api/v1/drones/quad1/{what}", on_change, 0 },
		{ 0 },
	};
	const struct address address = loopback_any_port();
	struct error error;

	unsetenv("MUSTER_API");
	unsetenv("MUSTER_TOKEN");
	fleetd.base = event_base_new();
	fleetd.server = http_server_new(fleetd.base, &address, NULL, &error);
	fleetd.client = http_client_new(fleetd.base);
	fleetd.dir = test_folder();
	fleetd.heard = fleetd.refused_command = "";
	fleetd.landed_state = "AIRBORNE";
	fleetd.job_status = "running";
	signature_key_init(&fleetd.key, NULL);
	http_server_route(fleetd.server, routes, NULL);
	test_file(fleetd.dir, "api.url", loopback_url(http_server_address(fleetd.server)));
	test_file(fleetd.dir, "plugin-hop.token", "token-of-hop");
	pthread_create(&fleetd.plugin, NULL, run_plugin, NULL);
	LOOP_UNTIL(fleetd.base, fleetd.plugin_url, 20);
}

static void finish(void)
{
	pthread_kill(fleetd.plugin, SIGINT);
	LOOP_UNTIL(fleetd.base, pthread_tryjoin_np(fleetd.plugin, NULL) == 0, 20);
	http_client_free(fleetd.client);
	http_server_free(fleetd.server);
	event_base_free(fleetd.base);
}

static struct http_response deliver(const struct signed_call *call, const char *signature)
{
	struct kept_response kept = { 0 };
	const struct http_header headers[] = {
		{ SIGNATURE_HEADER, signature },
		{ call->operator_name ? OPERATOR_HEADER : NULL, call->operator_name },
		{ 0 },
	};
	const struct http_call_options options = { call->method,       fleetd.plugin_url,
						   call->target,       headers,
						   .body = call->body, .length = call->length,
						   .timeout_ms = 20000 };

	http_client_call(fleetd.client, &options, loopback_keep_response, &kept);
	LOOP_UNTIL(fleetd.base, kept.count, 30);
	return kept.is;
}

static const char *sign(const struct signature_key *key, const struct signed_call *call)
{
	char signature[SIGNATURE_TEXT_SIZE];

	signature_sign(key, call, clock_wall_ms(), signature);
	return test_text("%s", signature);
}

static struct http_response call_plugin(enum http_method method, const char *target,
					const char *body)
{
	const struct signed_call call = { method, target, "hop", NULL, body, strlen(body) };

	return deliver(&call, sign(&fleetd.key, &call));
}

static void run_to_the_end(const char *job)
{
	ck_assert_int_eq(call_plugin(HTTP_POST, "/jobs", job).status, 200);
	LOOP_UNTIL(fleetd.base, call_plugin(HTTP_GET, "/jobs/j1", "").status == 404, 20);
}

static void start_hovering(void)
{
	ck_assert_int_eq(call_plugin(HTTP_POST, "/jobs", JOB("{\"seconds\":600}")).status, 200);
	LOOP_UNTIL(fleetd.base, strstr(fleetd.heard, "hovering"), 20);
	fleetd.heard = "";
}

START_TEST(a_job_runs_straight_through)
{
	start();
	fleetd.ends_to_drop = 1;
	run_to_the_end(JOB("{\"height\":\"7\"}"));
	ck_assert_str_eq(fleetd.heard,
			 "POST takeoff {\"altitude\":7.0}\n"
			 "PATCH job {\"id\":\"j1\",\"text\":\"hovering over quad1\"}\n"
			 "POST land \n"
			 "DELETE job {\"id\":\"j1\",\"result\":\"completed\",\"reason\":\"\"}\n"
			 "DELETE job {\"id\":\"j1\",\"result\":\"completed\",\"reason\":\"\"}\n");
	finish();
}
END_TEST

START_TEST(a_job_knows_its_switches_and_its_operator)
{
	start();
	run_to_the_end(JOB("{\"greets\":true}"));
	ASSERT_CONTAINS(fleetd.heard, "hello, ada");
	finish();
}
END_TEST

START_TEST(an_entry_is_kept_until_fleetd_has_stored_it)
{
	start();
	fleetd.entries_to_drop = 1;
	run_to_the_end(JOB("{\"greets\":true}"));
	LOOP_UNTIL(fleetd.base, strstr(fleetd.heard, "LOGGED"), 20);
	finish();
}
END_TEST

static const struct {
	const char *landed_state, *way_home;
} failures[] = {
	{ "AIRBORNE", "POST return_home \n" },
	{ "UNKNOWN", "POST return_home \n" },
	{ "LANDED", "" },
};

START_TEST(a_refused_command_fails_the_job)
{
	start();
	fleetd.refused_command = "takeoff";
	fleetd.landed_state = failures[_i].landed_state;
	run_to_the_end(JOB("{\"seconds\":600}"));
	ck_assert_str_eq(fleetd.heard,
			 test_text("POST takeoff {\"altitude\":5.0}\n%sDELETE job {\"id\":\"j1\","
				   "\"result\":\"failed\",\"reason\":\"outside the fence\"}\n",
				   failures[_i].way_home));
	finish();
}
END_TEST

START_TEST(a_stopped_job_sends_nothing_more)
{
	start();
	start_hovering();
	ck_assert_int_eq(call_plugin(HTTP_GET, "/jobs/j1", "").status, 200);
	ck_assert_int_eq(call_plugin(HTTP_POST, "/jobs", JOB("{}")).status, 409);
	ck_assert_int_eq(call_plugin(HTTP_POST, "/jobs/j1/stopped", "{}").status, 200);
	LOOP_UNTIL(fleetd.base, runs_ended, 20);
	finish();
	ck_assert_str_eq(fleetd.heard, "");
}
END_TEST

START_TEST(a_missed_stop_notice_is_noticed)
{
	start();
	start_hovering();
	fleetd.job_status = "ended";
	LOOP_UNTIL(fleetd.base, runs_ended, 20);
	finish();
	ck_assert_str_eq(fleetd.heard, "");
}
END_TEST

START_TEST(shutting_down_completes_nothing)
{
	start();
	start_hovering();
	finish();
	ck_assert_int_eq(runs_ended, 1);
	ck_assert_str_eq(fleetd.heard, "");
}
END_TEST

static void assert_refused(struct http_response response, int status, const char *detail)
{
	ck_assert_int_eq(response.status, status);
	ASSERT_CONTAINS(response.body, detail);
}

START_TEST(bad_jobs_are_refused)
{
	start();
	assert_refused(call_plugin(HTTP_POST, "/jobs", JOB("{\"height\":1}")), 422, "height must");
	assert_refused(call_plugin(HTTP_POST, "/jobs", "{"), 422, "not JSON");
	assert_refused(
		call_plugin(HTTP_POST, "/jobs", "{\"job\":{\"id\":\"../a\",\"drone\":\"quad1\"}}"),
		422, "valid id");
	finish();
	ck_assert_int_eq(runs_ended, 0);
}
END_TEST

START_TEST(only_fleetd_is_obeyed)
{
	struct signed_call call = { HTTP_POST, "/jobs", "hop", NULL, JOB("{}"), strlen(JOB("{}")) };
	struct signature_key other;

	start();
	signature_key_init(&other, NULL);
	assert_refused(deliver(&call, ""), 403, "not signed");
	assert_refused(deliver(&call, sign(&other, &call)), 403, "not that of");
	call.operator_name = "pilot1";
	assert_refused(deliver(&call, sign(&fleetd.key, &call)), 403, "only fleetd itself");

	call = (struct signed_call){ HTTP_GET, "/args", "hop", "pilot1", NULL, 0 };

	const char *signature = sign(&fleetd.key, &call);

	ASSERT_CONTAINS(deliver(&call, signature).body, "\"height\"");
	assert_refused(deliver(&call, signature), 403, "already made");
	finish();
	ck_assert_int_eq(runs_ended, 0);
}
END_TEST

START_TEST(a_new_key_costs_no_call)
{
	start();
	for (int i = 0; i < 3; i++) {
		ck_assert_int_eq(call_plugin(HTTP_GET, "/args", "").status, 200);
		signature_key_init(&fleetd.key, NULL);
	}
	finish();
}
END_TEST

TEST_MAIN(60, ONCE(an_entry_is_kept_until_fleetd_has_stored_it),
	  ONCE(a_job_knows_its_switches_and_its_operator), ONCE(a_job_runs_straight_through),
	  EACH(a_refused_command_fails_the_job, failures), ONCE(a_stopped_job_sends_nothing_more),
	  ONCE(a_missed_stop_notice_is_noticed), ONCE(shutting_down_completes_nothing),
	  ONCE(bad_jobs_are_refused), ONCE(only_fleetd_is_obeyed), ONCE(a_new_key_costs_no_call))
