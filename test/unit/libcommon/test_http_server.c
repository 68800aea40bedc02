#include "libcommon/base/params.h"
#include "test/support/loopback.h"

#include <errno.h>
#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#define LAST "Connection: close\r\n"

enum { OPEN, GUARDED };

static struct event_base *base;
static struct http_server *server;
static struct http_request *deferred;
static struct http_blob *blob;

static void echo(struct http_request *request, void *context UNUSED)
{
	static const struct param table[] = { { "n", PARAM_INTEGER, .min = 1, .max = 5 }, { 0 } };
	struct error error;

	if (!http_checked_query(request, table) || !http_checked_body(request, table))
		return;
	http_reply_json(request, 200,
			json_pack("[ooOOs]", json_foreign_text(http_request_param(request, "name")),
				  json_foreign_text(http_request_param(request, "rest")),
				  http_request_query(request, &error),
				  http_request_json(request, &error), http_request_note(request)));
}

static void measure(struct http_request *request, void *context UNUSED)
{
	size_t length;

	http_request_body(request, &length);
	http_reply_json(request, 200, json_pack("[I]", (json_int_t)length));
}

static void defer(struct http_request *request, void *context UNUSED)
{
	deferred = request;
}

static void cached(struct http_request *request, void *context UNUSED)
{
	http_reply_header(request, "X-Split", "a\r\n Set-Cookie: b");
	http_reply_blob(request, 200, "text/plain", blob);
}

static bool guard(struct http_request *request, int access, void *context UNUSED)
{
	const char *token = http_request_bearer(request);

	if (access == GUARDED && !token) {
		http_reply_error(request, 401, "no token");
		return false;
	}
	text_format(http_request_note(request), HTTP_NOTE_SIZE, "%s", token ? token : "");
	return true;
}

static void start(struct http_limits limits)
{
	static const struct http_route routes[] = {
		{ HTTP_GET, "/echo/secret", echo, GUARDED },
		{ HTTP_GET | HTTP_DELETE | HTTP_PATCH, "/echo/{name}", echo, OPEN },
		{ HTTP_ANY, "/echo/{name}/{rest...}", echo, OPEN },
		{ HTTP_POST, "/measure", measure, OPEN },
		{ HTTP_GET, "/defer", defer, OPEN },
		{ HTTP_GET, "/cached", cached, OPEN },
		{ 0 },
	};
	const struct http_server_options options = { .guard = guard, .limits = limits };
	const struct address address = loopback_any_port();
	struct error error;

	base = event_base_new();
	server = http_server_new(base, &address, &options, &error);
	ck_assert_ptr_nonnull(server);
	http_server_route(server, routes, NULL);
	blob = http_blob_new(xstrdup("ready"), 5);
}

static void finish(void)
{
	http_server_free(server);
	http_blob_release(blob);
	event_base_free(base);
}

static int client_saying(const char *text)
{
	int fd = loopback_connect(http_server_address(server));

	loopback_send(base, fd, text);
	return fd;
}

static const char *exchange(const char *text)
{
	int fd = client_saying(text);
	const char *reply = loopback_read(base, fd, NULL);

	close(fd);
	return reply;
}

static const char *ask(const char *line, const char *headers, const char *body)
{
	return exchange(test_text("%s HTTP/1.1\r\n" LAST "%sContent-Length: %zu\r\n\r\n%s", line,
				  headers, strlen(body), body));
}

static void assert_serving(void)
{
	ASSERT_CONTAINS(ask("GET /cached", "", ""), "\r\n\r\nready");
}

static const struct {
	const char *line, *body;
	int status;
	const char *reply;
} requests[] = {
	{ "GET /echo/a", "", 200, "[\"a\",null,{},{},\"\"]" },
	{ "GET /echo/a%20b%2F+", "", 200, "[\"a b/+\",null," },
	{ "PUT /echo/a/b%2F/c", "", 200, "[\"a\",\"b%2F/c\"," },
	{ "GET /echo/a/", "", 200, "[\"a\",\"\"," },
	{ "GET /echo/a?x=1+2%26&empty=&bare&&n=4.0", "", 200, "{\"x\":\"1 2&\",\"n\":\"4.0\"}" },
	{ "DELETE /echo/a", "{\"id\":\"j\"}", 200, "{},{\"id\":\"j\"}" },
	{ "PATCH /echo/a", "\xEF\xBB\xBF{\"n\":2}\r\n", 200, "{\"n\":2}" },
	{ "PATCH /echo/a", "null", 200, "{},{}" },
	{ "PATCH /echo/a", "{\"n\":", 422, "{\"detail\":\"the body is not JSON: line 1" },
	{ "PATCH /echo/a", "[1]", 422, "must be a JSON object" },
	{ "PATCH /echo/a", "{\"n\":6}", 422, "n must be 1 to 5, not 6" },
	{ "GET /echo/a?n=x", "", 422, "n must be a whole number" },
	{ "GET /echo/a?x=%ff", "", 422, "not UTF-8" },
	{ "GET /echo/a?x=a%00b", "", 422, "not UTF-8" },
	{ "GET /echo/a%00b", "", 404, "no such path" },
	{ "GET /echo/", "", 404, "{\"detail\":\"no such path: /echo/\"}" },
	{ "GET /\xff", "", 404, "no such path: /?" },
	{ "POST /echo/a", "", 405, "Allow: GET, DELETE, PATCH\r\n" },
	{ "OPTIONS /measure", "", 405, "takes only POST" },
	{ "TRACE /measure", "", 501, "{\"detail\":\"the method" },
	{ "GET /echo/secret", "", 401, "no token" },
};

START_TEST(routes_and_refusals)
{
	start((struct http_limits){ 0 });

	const char *reply = ask(requests[_i].line, "", requests[_i].body);

	ASSERT_CONTAINS(reply, test_text("HTTP/1.1 %d ", requests[_i].status));
	ASSERT_CONTAINS(reply, "Content-Type: application/json");
	ASSERT_CONTAINS(reply, requests[_i].reply);
	finish();
}
END_TEST

START_TEST(the_guard_leaves_a_note)
{
	start((struct http_limits){ 0 });
	ASSERT_CONTAINS(ask("GET /echo/secret", "authorization: bearer  abc\r\n", ""), "\"abc\"]");
	ASSERT_CONTAINS(ask("GET /echo/secret", "Authorization: Basic abc\r\n", ""), " 401 ");
	finish();
}
END_TEST

START_TEST(head_has_no_body_and_headers_do_not_split)
{
	start((struct http_limits){ 0 });

	const char *reply = ask("HEAD /cached", "", "");

	ASSERT_CONTAINS(reply, "Content-Length: 5\r\n");
	ck_assert_str_eq(strstr(reply, "\r\n\r\n"), "\r\n\r\n");
	ck_assert_ptr_null(strstr(reply, "Set-Cookie"));
	ck_assert_uint_eq(blob->references, 1);
	finish();
}
END_TEST

START_TEST(sizes_are_limited)
{
	start((struct http_limits){ 0 });
	ASSERT_CONTAINS(ask("POST /measure", "", test_text("%*s", 1 << 20, "")), "[1048576]");
	ASSERT_CONTAINS(ask("POST /measure", "", test_text("%*s", 3 << 20, "")),
			"\r\n\r\n{\"detail\":\"the body is over 1048576 bytes");
	ASSERT_CONTAINS(ask("GET /cached", test_text("A: %0*d\r\n", 16 << 10, 0), ""),
			"header is over 16384 bytes\"}");
	ASSERT_CONTAINS(exchange("hello\r\n\r\n"), "HTTP/1.1 400 ");
	assert_serving();
	finish();
}
END_TEST

START_TEST(chunks_and_expectations_work)
{
	start((struct http_limits){ 0 });

	int fd = client_saying("POST /measure HTTP/1.1\r\nExpect: 100-continue\r\n"
			       "Transfer-Encoding: chunked\r\n\r\n");

	ck_assert_str_eq(loopback_read(base, fd, "\r\n\r\n"), "HTTP/1.1 100 Continue\r\n\r\n");
	loopback_send(base, fd, "3\r\nabc\r\n1\r\nd\r\n0\r\n\r\n");
	ASSERT_CONTAINS(loopback_read(base, fd, "]"), "[4]");
	finish();
}
END_TEST

START_TEST(a_deferred_reply_keeps_its_place_and_has_no_deadline)
{
	start((struct http_limits){ .idle_ms = 1000, .request_ms = 1000, .reply_ms = 1000 });

	int fd = client_saying("GET /defer HTTP/1.1\r\n\r\n");

	LOOP_UNTIL(base, deferred, 20);
	loopback_send(base, fd, "GET /cached HTTP/1.1\r\n" LAST "\r\n");
	ck_assert_str_eq(exchange(""), "");
	http_reply_json(deferred, 200, json_string("late"));

	const char *first = strstr(loopback_read(base, fd, NULL), "\"late\"");

	ck_assert_ptr_nonnull(first);
	ASSERT_CONTAINS(first, "ready");
	finish();
}
END_TEST

START_TEST(a_deferred_reply_outlives_its_client_and_its_server)
{
	start((struct http_limits){ 0 });
	close(client_saying("GET /defer HTTP/1.1\r\n\r\n"));
	LOOP_UNTIL(base, deferred, 20);
	assert_serving();
	http_reply_blob(deferred, 200, "text/plain", blob);
	LOOP_UNTIL(base, blob->references == 1, 20);

	deferred = NULL;
	client_saying("GET /defer?x=1 HTTP/1.1\r\n\r\n");
	LOOP_UNTIL(base, deferred, 20);
	http_server_free(server);
	server = NULL;
	ck_assert_str_eq(http_request_query_text(deferred), "x=1");
	http_reply_blob(deferred, 200, "text/plain", blob);
	ck_assert_uint_eq(blob->references, 1);
	finish();
}
END_TEST

static bool refuses_more(int fd, const char *text)
{
	return send(fd, text, strlen(text), MSG_NOSIGNAL) < 0 && errno != EAGAIN;
}

START_TEST(a_trickling_request_has_a_deadline)
{
	start((struct http_limits){ .request_ms = 200 });

	int fd = client_saying("POST /measure HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n");

	LOOP_UNTIL(base, refuses_more(fd, "x"), 10);
	finish();
}
END_TEST

static void use_large_blob(void)
{
	http_blob_release(blob);
	blob = http_blob_new(xcalloc(64 << 20, 1), 64 << 20);
}

START_TEST(a_reply_that_is_not_read_is_dropped)
{
	start((struct http_limits){ .reply_ms = 500 });
	use_large_blob();
	client_saying("GET /cached HTTP/1.1\r\n\r\n");
	LOOP_UNTIL(base, blob->references == 2, 10);
	LOOP_UNTIL(base, blob->references == 1, 10);
	finish();
}
END_TEST

START_TEST(unread_requests_are_bounded)
{
	start((struct http_limits){ .body_bytes = 1000, .reply_ms = 600000 });
	use_large_blob();

	int fd = client_saying("GET /cached HTTP/1.1\r\n\r\n");
	const char *more = test_text("GET /cached HTTP/1.1\r\nA: %0*d\r\n\r\n", 8000, 0);

	LOOP_UNTIL(base, refuses_more(fd, more), 20);
	finish();
}
END_TEST

/* Sends each client a little more of its body. Returns whether all have sent it or are closed. */
static bool send_in_step(const int *fds, size_t *left, size_t count)
{
	static const char zeros[4096];
	bool finished = true;

	for (size_t i = 0; i < count; i++) {
		ssize_t sent = send(fds[i], zeros, MIN(left[i], sizeof(zeros)), MSG_NOSIGNAL);

		if (sent >= 0)
			left[i] -= (size_t)sent;
		else if (errno != EAGAIN)
			left[i] = 0;
		finished &= !left[i];
	}
	return finished;
}

START_TEST(only_the_large_requests_that_do_not_fit_are_closed)
{
	enum { CLIENTS = 50, FITTING = 32, BODY = 1000000 };
	size_t left[CLIENTS];
	int fds[CLIENTS];

	start((struct http_limits){ .request_ms = 600000 });
	for (size_t i = 0; i < CLIENTS; i++) {
		fds[i] = client_saying(
			test_text("POST /cached HTTP/1.1\r\nContent-Length: %d\r\n\r\n", BODY + 1));
		left[i] = BODY;
	}
	LOOP_UNTIL(base, send_in_step(fds, left, CLIENTS), 30);
	LOOP_UNTIL(base, http_server_figures(server)->connections <= FITTING + 1, 20);
	ck_assert_uint_ge(http_server_figures(server)->connections, FITTING);
	finish();
}
END_TEST

START_TEST(the_quietest_connection_gives_way)
{
	start((struct http_limits){ .connections = 3 });

	int waiting = client_saying("GET /defer HTTP/1.1\r\n\r\n");

	LOOP_UNTIL(base, deferred, 20);

	int quiet = client_saying("GET /cached HTTP/1.1\r\n\r\n");

	loopback_read(base, quiet, "ready");
	for (int i = 0; i < 4; i++)
		client_saying("");
	assert_serving();
	ck_assert_str_eq(loopback_read(base, quiet, NULL), "");
	http_reply_json(deferred, 200, json_string("late"));
	ASSERT_CONTAINS(loopback_read(base, waiting, "late"), "late");
	finish();
}
END_TEST

START_TEST(it_recovers_from_a_want_of_descriptors)
{
	struct rlimit usual;

	start((struct http_limits){ 0 });

	int fd = client_saying("GET /cached HTTP/1.1\r\n\r\n");
	int64_t until_ms = clock_now_ms() + 300;
	int turns = 0;

	getrlimit(RLIMIT_NOFILE, &usual);
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ (rlim_t)fd + 1, usual.rlim_max });
	for (; clock_now_ms() < until_ms; turns++)
		event_base_loop(base, EVLOOP_ONCE);
	setrlimit(RLIMIT_NOFILE, &usual);
	ck_assert_int_lt(turns, 10);
	ASSERT_CONTAINS(loopback_read(base, fd, "ready"), "ready");
	finish();
}
END_TEST

TEST_MAIN(60, EACH(routes_and_refusals, requests), ONCE(the_guard_leaves_a_note),
	  ONCE(head_has_no_body_and_headers_do_not_split), ONCE(sizes_are_limited),
	  ONCE(chunks_and_expectations_work),
	  ONCE(a_deferred_reply_keeps_its_place_and_has_no_deadline),
	  ONCE(a_deferred_reply_outlives_its_client_and_its_server),
	  ONCE(a_trickling_request_has_a_deadline), ONCE(a_reply_that_is_not_read_is_dropped),
	  ONCE(unread_requests_are_bounded),
	  ONCE(only_the_large_requests_that_do_not_fit_are_closed),
	  ONCE(the_quietest_connection_gives_way), ONCE(it_recovers_from_a_want_of_descriptors))
