/* Both clients, against a peer whose every byte the test writes. */
#include "libcommon/http/fleet_client.h"
#include "test/support/loopback.h"
#include "test/support/network.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdlib.h>

#define OK "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: 2\r\n\r\n{}"
#define HEAD_END "\r\n\r\n"

static struct event_base *base;
static struct http_client *client;
static const char *url;
static int listener;

static void start(void)
{
	listener = network_listen("127.0.0.1:0", SOCK_STREAM);
	url = test_text("http://%s", network_name(listener));
	base = event_base_new();
	client = http_client_new(base);
	unsetenv("MUSTER_API");
	unsetenv("MUSTER_TOKEN");
}

static void finish(void)
{
	http_client_free(client);
	event_base_free(base);
}

/* Stays bound, so that no other program gets the port. */
static const char *url_that_refuses(void)
{
	struct address closed = loopback_any_port();
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	ck_assert_int_eq(bind(fd, &closed.any, closed.length), 0);
	closed = address_of_socket(fd);
	return loopback_url(&closed);
}

static struct http_call *get(const char *service, const char *target, int64_t timeout_ms,
			     struct kept_response *kept)
{
	const struct http_call_options options = { HTTP_GET, service, target,
						   .timeout_ms = timeout_ms,
						   .max_reply_bytes = 10 };

	*kept = (struct kept_response){ 0 };
	return http_client_call(client, &options, loopback_keep_response, kept);
}

static const char *answer(int fd, const char *request_end, const char *reply)
{
	const char *request = loopback_read(base, fd, request_end);

	loopback_send(base, fd, reply);
	return request;
}

START_TEST(calls_carry_their_parts_over_one_connection)
{
	struct kept_response kept = { 0 };

	start();

	const char *service = test_text("http://localhost%s/under/", strrchr(url, ':'));
	const struct http_header headers[] = { { "X-One", "1" }, { 0 } };
	const struct http_call_options options = { HTTP_DELETE,	       service,
						   "/a?b=c",	       headers,
						   .body = "[]",       .length = 2,
						   .timeout_ms = 20000 };

	http_client_call(client, &options, loopback_keep_response, &kept);

	int fd = loopback_accept(base, listener);
	const char *request = answer(fd, "[]", OK);

	ASSERT_CONTAINS(request, "DELETE /under/a?b=c HTTP/1.1\r\n");
	ASSERT_CONTAINS(request, "Content-Length: 2\r\n");
	ASSERT_CONTAINS(request, "Host: localhost:");
	ASSERT_CONTAINS(request, "X-One: 1\r\n");
	LOOP_UNTIL(base, kept.count, 20);
	ck_assert_str_eq(kept.is.body, "{}");
	ck_assert_str_eq(kept.is.content_type, HTTP_JSON);

	get(service, "/again", 20000, &kept);
	ASSERT_CONTAINS(answer(fd, HEAD_END, OK), "GET /under/again ");
	LOOP_UNTIL(base, kept.count, 20);
	ck_assert_int_eq(kept.is.status, 200);

	shutdown(fd, SHUT_WR);
	loopback_read(base, fd, NULL);
	get(service, "/anew", 20000, &kept);
	answer(loopback_accept(base, listener), HEAD_END, OK);
	LOOP_UNTIL(base, kept.count, 20);
	ck_assert_int_eq(kept.is.status, 200);
	finish();
}
END_TEST

static const struct {
	const char *bytes;
	enum http_outcome outcome;
	int status;
} answers[] = {
	{ "HTTP/1.0 200 OK\r\n\r\nto the end", HTTP_ANSWERED, 200 },
	{ "HTTP/1.1 302 Found\r\nLocation: /b\r\nContent-Length: 0\r\n\r\n", HTTP_ANSWERED, 302 },
	{ "HTTP/1.1 200 OK\r\nContent-Length: 11\r\n\r\n", HTTP_TOO_LARGE, 0 },
	{ "HTTP/1.0 200 OK\r\n\r\nlonger than allowed", HTTP_TOO_LARGE, 0 },
	{ "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\ncut", HTTP_NO_ANSWER, 0 },
	{ "SSH-2.0\r\n", HTTP_NO_ANSWER, 0 },
	{ "", HTTP_NO_ANSWER, 0 },
};

START_TEST(each_answer_has_its_outcome)
{
	struct kept_response kept;

	start();
	get(url, "/", 20000, &kept);

	int fd = loopback_accept(base, listener);

	answer(fd, HEAD_END, answers[_i].bytes);
	close(fd);
	LOOP_UNTIL(base, kept.count, 10);
	ck_assert_int_eq(kept.is.outcome, answers[_i].outcome);
	ck_assert_int_eq(kept.is.status, answers[_i].status);
	ck_assert_int_eq(kept.count, 1);
	finish();
}
END_TEST

static void assert_not_sent(const char *service, const char *target, const char *problem)
{
	struct kept_response kept;

	get(service, target, 20000, &kept);
	ck_assert_int_eq(kept.count, 0);
	LOOP_UNTIL(base, kept.count, 10);
	ck_assert_int_eq(kept.is.outcome, HTTP_NOT_SENT);
	ASSERT_CONTAINS(kept.is.problem, problem);
}

START_TEST(what_was_not_sent_says_why)
{
	start();
	assert_not_sent(url_that_refuses(), "/", "could not connect to 127.0.0.1:");
	assert_not_sent("127.0.0.1", "/", "expected a URL");
	assert_not_sent(test_text("http://me:secret@%s", url + strlen("http://")), "/", "no user");
	assert_not_sent(url, "/a HTTP/1.1\r\nB: c", "control character");
	finish();
}
END_TEST

START_TEST(a_silent_call_holds_up_no_other)
{
	struct kept_response silent;
	struct kept_response cancelled;
	struct kept_response quick;

	start();

	struct http_call *call = get(url, "/", 60000, &cancelled);
	int first = loopback_accept(base, listener);

	get(url, "/", 20000, &quick);
	answer(loopback_accept(base, listener), HEAD_END, OK);
	LOOP_UNTIL(base, quick.count, 20);
	get(url, "/", 100, &silent);
	LOOP_UNTIL(base, silent.count, 20);
	ck_assert_int_eq(silent.is.outcome, HTTP_NO_ANSWER);
	ck_assert_str_eq(silent.is.problem, "no answer within 0.1 s");
	http_call_cancel(call);
	loopback_read(base, first, NULL);

	get(url, "/", 60000, &silent);
	finish();
	ck_assert_int_eq(cancelled.count + silent.count, 0);
}
END_TEST

struct blocking_call {
	struct fleet_client *client;
	struct fleet_request request;
	struct fleet_reply reply;
	pthread_t thread;
};

static void *make_call(void *context)
{
	struct blocking_call *call = context;

	fleet_client_call(call->client, &call->request, &call->reply);
	json_decref(call->reply.json);
	return NULL;
}

static void begin(struct blocking_call *call, enum http_method method)
{
	call->request.method = method;
	call->request.path = "/me";
	pthread_create(&call->thread, NULL, make_call, call);
}

static const char *end(struct blocking_call *call, enum http_outcome outcome)
{
	pthread_join(call->thread, NULL);
	ck_assert_int_eq(call->reply.outcome, outcome);
	return call->reply.error.text;
}

static struct blocking_call caller_in(const char *dir)
{
	const struct fleet_access access = { .dir = dir, .token_name = "admin.token" };

	return (struct blocking_call){ .client = fleet_client_new(&access) };
}

static const char *folder_with_access(void)
{
	const char *dir = test_folder();

	test_file(dir, "api.url", url);
	test_file(dir, "admin.token", "first\n");
	return dir;
}

START_TEST(the_state_folder_is_read_at_each_call)
{
	const char *dir = test_folder();

	start();
	setenv("http_proxy", url_that_refuses(), 1);
	unsetenv("no_proxy");
	unsetenv("NO_PROXY");

	struct blocking_call call = caller_in(dir);

	begin(&call, HTTP_GET);
	ASSERT_CONTAINS(end(&call, HTTP_NOT_SENT), "fleetd is not running here");
	test_file(dir, "api.url", url_that_refuses());
	begin(&call, HTTP_GET);
	ASSERT_CONTAINS(end(&call, HTTP_NOT_SENT), "no token");
	test_file(dir, "admin.token", "two\nlines\n");
	begin(&call, HTTP_GET);
	ASSERT_CONTAINS(end(&call, HTTP_NOT_SENT), "admin.token must hold one token");
	test_file(dir, "admin.token", "\xEF\xBB\xBF second \r\n");
	begin(&call, HTTP_GET);
	ASSERT_CONTAINS(end(&call, HTTP_NOT_SENT), "cannot reach fleetd at http://127.0.0.1:");

	test_file(dir, "api.url", test_text("%s/\r\n", url));
	call.request.job = "j1";
	begin(&call, HTTP_GET);

	const char *request =
		answer(loopback_accept(base, listener), HEAD_END,
		       "HTTP/1.1 409 No\r\nContent-Length: 17\r\n\r\n{\"detail\":\"busy\"}");

	ASSERT_CONTAINS(request, "GET /api/v1/me ");
	ASSERT_CONTAINS(request, "Authorization: Bearer second\r\n");
	ASSERT_CONTAINS(request, "X-Muster-Job: j1\r\n");
	ck_assert_str_eq(end(&call, HTTP_ANSWERED), "busy");
	ck_assert_int_eq(call.reply.status, 409);
	fleet_client_free(call.client);
	finish();
}
END_TEST

START_TEST(the_environment_beats_the_folder)
{
	start();

	const char *dir = folder_with_access();

	test_file(dir, "api.url", url_that_refuses());
	setenv("MUSTER_API", url, 1);
	setenv("MUSTER_TOKEN", "mine", 1);

	struct blocking_call call = caller_in(dir);

	begin(&call, HTTP_GET);
	ASSERT_CONTAINS(answer(loopback_accept(base, listener), HEAD_END,
			       "HTTP/1.1 200 OK\r\nContent-Length: 6\r\n\r\n<html>"),
			"Bearer mine\r\n");
	ASSERT_CONTAINS(end(&call, HTTP_ANSWERED), "is that the fleet API?");
	fleet_client_free(call.client);
	finish();
}
END_TEST

/* 127.1 is this machine too, but not in a form that counts as loopback. */
START_TEST(the_folders_token_stays_on_this_machine)
{
	start();
	setenv("MUSTER_API", test_text("http://127.1%s", strrchr(url, ':')), 1);
	setenv("no_proxy", "*", 1);

	struct blocking_call call = caller_in(folder_with_access());

	begin(&call, HTTP_GET);
	ASSERT_CONTAINS(end(&call, HTTP_NOT_SENT), "is not sent to http://127.1:");
	fleet_client_free(call.client);
	finish();
}
END_TEST

START_TEST(a_command_is_never_sent_twice)
{
	start();

	struct blocking_call call = caller_in(folder_with_access());

	begin(&call, HTTP_GET);

	int fd = loopback_accept(base, listener);

	answer(fd, HEAD_END, OK);
	end(&call, HTTP_ANSWERED);
	begin(&call, HTTP_POST);
	ASSERT_CONTAINS(loopback_read(base, fd, HEAD_END), "POST /api/v1/me ");
	close(fd);
	ck_assert_str_eq(loopback_read(base, loopback_accept(base, listener), HEAD_END), "");
	ASSERT_CONTAINS(end(&call, HTTP_NO_ANSWER), "it may have acted");
	fleet_client_free(call.client);
	finish();
}
END_TEST

START_TEST(an_abort_ends_a_call)
{
	start();

	struct blocking_call call = caller_in(folder_with_access());

	call.request.timeout_ms = 600000;
	begin(&call, HTTP_GET);
	loopback_read(base, loopback_accept(base, listener), HEAD_END);
	fleet_client_abort(call.client);
	end(&call, HTTP_NO_ANSWER);
	begin(&call, HTTP_GET);
	end(&call, HTTP_NOT_SENT);
	fleet_client_free(call.client);
	finish();
}
END_TEST

TEST_MAIN(60, ONCE(calls_carry_their_parts_over_one_connection),
	  EACH(each_answer_has_its_outcome, answers), ONCE(what_was_not_sent_says_why),
	  ONCE(a_silent_call_holds_up_no_other), ONCE(the_state_folder_is_read_at_each_call),
	  ONCE(the_environment_beats_the_folder), ONCE(the_folders_token_stays_on_this_machine),
	  ONCE(a_command_is_never_sent_twice), ONCE(an_abort_ends_a_call))
