#include "libcommon/http/handshake.h"
#include "test/support/certificate.h"
#include "test/support/loopback.h"
#include "test/support/socket_reader.h"

#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>

/* The example of RFC 6455. */
#define KEY "dGhlIHNhbXBsZSBub25jZQ=="
#define ACCEPT "s3pPLMBiTxaQ9kYGzzhZRbK+xOo="
#define SWITCH "HTTP/1.1 101 OK\r\nupgrade: WebSocket\r\nConnection: a, upgrade\r\n"

static const struct {
	struct handshake_offer offer;
	int status;
} offers[] = {
	{ { "websocket", "Upgrade", "13", KEY }, 101 },
	{ { "WebSocket", "keep-alive, upgrade", "13", KEY }, 101 },
	{ { NULL, NULL, NULL, NULL }, 426 },
	{ { "websockets", "Upgrade", "13", KEY }, 426 },
	{ { "websocket", ", ,", "13", KEY }, 426 },
	{ { "websocket", "Upgrade", "8", KEY }, 426 },
	{ { "websocket", "Upgrade", "13", NULL }, 400 },
	{ { "websocket", "Upgrade", "13", "c2hvcnQ=" }, 400 },
	{ { "websocket", "Upgrade", "13", KEY "x" }, 400 },
};

START_TEST(offers_are_checked)
{
	char accept[HANDSHAKE_ACCEPT_SIZE] = "";
	struct error error;

	ck_assert_int_eq(handshake_check_offer(&offers[_i].offer, accept, &error),
			 offers[_i].status);
	ck_assert_str_eq(accept, offers[_i].status == 101 ? ACCEPT : "");
}
END_TEST

START_TEST(answers_are_checked)
{
	static const char good[] = SWITCH "Sec-WebSocket-Accept:" ACCEPT " \r\n\r\n";
	struct error error;
	int status;

	ck_assert(handshake_check_answer(good, KEY, &status, &error));
	ck_assert(!handshake_check_answer(good, "another key", &status, &error));
	ck_assert(!handshake_check_answer(SWITCH "Sec-WebSocket-Accept: " ACCEPT
						 "\r\nSec-WebSocket-Extensions: x\r\n\r\n",
					  KEY, &status, &error));
	for (int cut = 0; cut < strstr(good, "= ") - good; cut++)
		ck_assert(!handshake_check_answer(test_text("%.*s", cut, good), KEY, &status,
						  &error));
	ck_assert(!handshake_check_answer("HTTP/1.0 403 No\r\n\r\n", KEY, &status, &error));
	ck_assert_int_eq(status, 403);
}
END_TEST

static struct event_base *base;
static struct http_server *server;
static struct tls *tls;
static struct http_request *deferred[32];
static size_t deferred_count;

static struct side {
	struct websocket *socket;
	bool open;
	size_t messages, length;
	int code;
	const char *reason;
} near, far;

static void on_open(void *context)
{
	((struct side *)context)->open = true;
}

static void on_message(void *context, const void *bytes, size_t length, bool binary)
{
	struct side *side = context;

	side->messages++;
	side->length = length;
	if (side == &far)
		websocket_send(far.socket, bytes, length, binary);
}

static void on_end(void *context, const struct websocket_end *end)
{
	struct side *side = context;

	side->code = end->code;
	side->reason = test_text("%s", end->reason);
}

static const struct websocket_handlers handlers = { on_open, on_message, .on_end = on_end };

static void upgrade(struct http_request *request, void *context UNUSED)
{
	far.socket = websocket_accept(request, "muster", &handlers, &far);
}

static void defer(struct http_request *request, void *context UNUSED)
{
	deferred[deferred_count++] = request;
}

static void bulk(struct http_request *request, void *context UNUSED)
{
	enum { BYTES = 30 << 20 };
	struct http_blob *blob = http_blob_new(xcalloc(1, BYTES), BYTES);

	http_reply_blob(request, 200, "text/plain", blob);
	http_blob_release(blob);
}

static void greet(struct http_request *request, void *context UNUSED)
{
	http_reply_json(request, 200, json_string("hello"));
}

static bool is_urgent(struct http_request *request)
{
	return http_request_query_text(request);
}

static const char *start(const struct certificate *certificate)
{
	static const struct http_route routes[] = {
		{ HTTP_GET, "/socket", upgrade, 0 }, { HTTP_GET, "/defer", defer, 0 },
		{ HTTP_GET, "/later", defer, 0 },    { HTTP_GET, "/bulk", bulk, 0 },
		{ HTTP_GET, "/", greet, 0 },	     { 0 },
	};
	const struct address address = loopback_any_port();
	struct error error;

	signal(SIGPIPE, SIG_IGN);
	base = must(event_base_new());
	if (certificate)
		tls = must(tls_server_new(certificate->file, certificate->key_file, &error));
	server = must(http_server_new(base, &address,
				      &(struct http_server_options){ .limits.connections = 32,
								     .is_urgent = is_urgent,
								     .tls = tls },
				      &error));
	http_server_route(server, routes, NULL);
	return test_text("http%s%s", tls ? "s" : "", loopback_url(http_server_address(server)) + 4);
}

static void finish(void)
{
	http_server_free(server);
	while (deferred_count)
		http_reply_json(deferred[--deferred_count], 200, NULL);
	event_base_loop(base, EVLOOP_NONBLOCK);
	tls_free(tls);
	event_base_free(base);
}

static void dial(const char *url, const char *ca_file)
{
	near = (struct side){ 0 };
	near.socket = websocket_dial(
		base, &(struct websocket_options){ url, "/socket", .trust.ca_file = ca_file },
		&handlers, &near);
	LOOP_UNTIL(base, near.open || near.code, 20);
}

static const bool with_tls[] = { false, true };

START_TEST(messages_pass_both_ways)
{
	static const size_t lengths[] = { 2, 125, 126, 65535, 65536, 8 << 20 };
	struct certificate certificate = certificate_make("IP:127.0.0.1");

	dial(test_text("ws%s", start(with_tls[_i] ? &certificate : NULL) + 4), certificate.file);
	ck_assert_msg(near.open, "%s", near.reason);
	ck_assert(websocket_send(near.socket, "\xff\0", 2, true));
	LOOP_UNTIL(base, near.messages, 20);
	ck_assert_uint_eq(near.length, 2);
	for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
		struct http_blob *blob = http_blob_new(xcalloc(1, lengths[i]), lengths[i] - 2);

		ck_assert(websocket_send_shared(far.socket, "<", blob, ">"));
		http_blob_release(blob);
		LOOP_UNTIL(base, near.messages == i + 2, 20);
		ck_assert_uint_eq(near.length, lengths[i]);
	}
	websocket_close(far.socket, 4401, "no more");
	ck_assert(!websocket_send(far.socket, "", 0, false));
	LOOP_UNTIL(base, near.code && far.code, 20);
	ck_assert_int_eq(near.code, 4401);
	ck_assert_str_eq(near.reason, "no more");
	ck_assert_uint_eq(http_server_figures(server)->sockets, 0);
	finish();
}
END_TEST

static struct http_response call(const char *url)
{
	struct http_client *client = http_client_new(base);
	struct kept_response kept = { 0 };

	/* The second finds the first's connection. */
	for (int count = 1; count <= 2; count++) {
		http_client_call(
			client,
			&(struct http_call_options){ HTTP_GET, url, "/", .timeout_ms = 20000 },
			loopback_keep_response, &kept);
		LOOP_UNTIL(base, kept.count == count, 30);
	}
	http_client_free(client);
	return kept.is;
}

static const struct {
	const char *names;
	bool trusted;
	const char *complaint;
} certificates[] = {
	{ "IP:127.0.0.1", true, NULL },
	{ "IP:127.0.0.1", false, "self-signed" },
	{ "IP:127.0.0.2,DNS:base.example", true, "mismatch" },
};

START_TEST(clients_verify_certificates)
{
	struct certificate certificate = certificate_make(certificates[_i].names);
	const char *url = start(&certificate), *complaint = certificates[_i].complaint;

	if (certificates[_i].trusted)
		setenv("SSL_CERT_FILE", certificate.file, 1);

	struct http_response response = call(url);

	dial(url, NULL);
	if (complaint) {
		ck_assert_int_eq(response.outcome, HTTP_NOT_SENT);
		ASSERT_CONTAINS(response.problem, complaint);
		ASSERT_CONTAINS(near.reason, complaint);
		ck_assert_uint_eq(http_server_figures(server)->replies[2], 0);
	} else {
		ck_assert_str_eq(response.body, "\"hello\"");
		ck_assert(near.open);
		websocket_free(near.socket);
	}
	ck_assert_int_ne(call(test_text("http%s", url + 5)).outcome, HTTP_ANSWERED);
	finish();
}
END_TEST

START_TEST(tls_never_falls_back)
{
	const char *url = test_text("https%s", start(NULL) + 4);
	struct http_client *client = http_client_new(base);
	struct kept_response kept = { 0 };

	http_client_call(client,
			 &(struct http_call_options){ HTTP_GET, url, "/", .timeout_ms = 300 },
			 loopback_keep_response, &kept);
	LOOP_UNTIL(base, kept.count, 20);
	ck_assert_int_eq(kept.is.outcome, HTTP_NOT_SENT);
	http_client_free(client);
	dial("ftp://127.0.0.1", NULL);
	ck_assert_int_eq(near.code, WEBSOCKET_BROKEN);
	finish();
}
END_TEST

static int ask(const char *target, const char *headers)
{
	int fd = loopback_connect(http_server_address(server));

	loopback_send(base, fd, test_text("GET %s HTTP/1.1\r\n%s\r\n", target, headers));
	return fd;
}

static const struct {
	const char *sent, *answer;
} frames[] = {
	{ "\x89\x82\x01\x01\x01\x01ih", "\x8a\x02hi" },		     /* a ping */
	{ "\x81\x02hi", "\x88\x02\x03\xea" },			     /* no mask */
	{ "\x81\x81\x01\x01\x01\x01\xfe", "\x88\x02\x03\xef" },	     /* not UTF-8 */
	{ "\x82\xfe\x10\x01\x01\x01\x01\x01x", "\x88\x02\x03\xf1" }, /* 4097 bytes */
};

START_TEST(frames_that_come_with_the_handshake_are_answered)
{
	start(NULL);

	int fd = loopback_connect(http_server_address(server));

	loopback_send(base, fd,
		      test_text("GET /socket HTTP/1.1\r\n" SOCKET_READER_HANDSHAKE
				"Sec-WebSocket-Protocol: other, muster\r\n\r\n%s",
				frames[_i].sent));
	ASSERT_CONTAINS(loopback_read(base, fd, frames[_i].answer),
			test_text(ACCEPT "\r\nSec-WebSocket-Protocol: muster\r\n\r\n%s",
				  frames[_i].answer));
	if (_i)
		LOOP_UNTIL(base, far.code, 20);
	finish();
	ck_assert_int_eq(far.code, WEBSOCKET_BROKEN);
}
END_TEST

START_TEST(pings_that_are_never_read_end_the_socket)
{
	start(NULL);

	int fd = ask("/socket", SOCKET_READER_HANDSHAKE);
	const char *ping = test_text("\x89\xfd\x01\x01\x01\x01%125s", "");

	for (int i = 0; i < 200000 && !far.code; i++) {
		loopback_send(base, fd, ping);
		event_base_loop(base, EVLOOP_NONBLOCK);
	}
	LOOP_UNTIL(base, far.code, 20);
	ASSERT_CONTAINS(far.reason, "pings");
	finish();
}
END_TEST

static void assert_answer(int fd, const char *status)
{
	ASSERT_CONTAINS(loopback_read(base, fd, "\r\n\r\n"), status);
}

START_TEST(a_body_is_refused_before_it_is_sent)
{
	start(NULL);

	int fd = ask("/", "Content-Length: 10000000000\r\n");

	assert_answer(fd, " 413 ");
	close(fd);
	LOOP_UNTIL(base, !http_server_figures(server)->connections, 10);
	finish();
}
END_TEST

START_TEST(room_is_kept_for_an_urgent_request)
{
	start(NULL);
	for (int i = 0; i < 8; i++) {
		assert_answer(ask("/socket", SOCKET_READER_HANDSHAKE), " 101 ");
		ask("/defer", "");
	}
	LOOP_UNTIL(base, deferred_count == 8, 20);
	assert_answer(ask("/socket", SOCKET_READER_HANDSHAKE), " 503 ");
	assert_answer(ask("/defer", ""), " 503 ");
	assert_answer(ask("/", ""), " 200 ");
	for (int i = 0; i < 8; i++)
		ask("/later", "");
	LOOP_UNTIL(base, deferred_count == 16, 20);
	assert_answer(ask("/", ""), " 503 ");
	for (int i = 0; i < 20; i++)
		loopback_connect(http_server_address(server));
	assert_answer(ask("/?urgent", ""), " 200 ");
	ck_assert_uint_eq(http_server_figures(server)->sockets, 8);
	ck_assert_uint_eq(http_server_figures(server)->waiting, 16);
	http_reply_json(deferred[--deferred_count], 200, NULL);
	assert_answer(ask("/", ""), " 200 ");
	finish();
}
END_TEST

/* Keeps each connection busy. Returns whether `newcomer` has been answered. */
static bool ask_again(const int *fds, size_t count, int newcomer)
{
	static const char request[] = "GET / HTTP/1.1\r\n\r\n";
	char bytes[512];

	for (size_t i = 0; i < count; i++)
		if (read(fds[i], bytes, sizeof(bytes)) > 0)
			send(fds[i], request, strlen(request), 0);
	return read(newcomer, bytes, sizeof(bytes)) > 0;
}

START_TEST(busy_connections_make_way)
{
	int fds[40];

	start(NULL);
	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		fds[i] = ask("/", "");

	int newcomer = ask("/", "");

	LOOP_UNTIL(base, ask_again(fds, ARRAY_LEN(fds), newcomer), 20);
	finish();
}
END_TEST

START_TEST(replies_that_nobody_takes_are_bounded)
{
	start(NULL);
	for (int i = 0; i < 4; i++)
		ask("/bulk", "");
	LOOP_UNTIL(base, http_server_figures(server)->dropped == 2, 20);
	ck_assert_uint_eq(http_server_figures(server)->connections, 2);
	finish();
}
END_TEST

TEST_MAIN(60, EACH(offers_are_checked, offers), ONCE(answers_are_checked),
	  EACH(messages_pass_both_ways, with_tls), EACH(clients_verify_certificates, certificates),
	  ONCE(tls_never_falls_back),
	  EACH(frames_that_come_with_the_handshake_are_answered, frames),
	  ONCE(pings_that_are_never_read_end_the_socket), ONCE(room_is_kept_for_an_urgent_request),
	  ONCE(a_body_is_refused_before_it_is_sent), ONCE(busy_connections_make_way),
	  ONCE(replies_that_nobody_takes_are_bounded))
