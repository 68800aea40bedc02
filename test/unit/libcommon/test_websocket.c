#include "libcommon/http/handshake.h"
#include "test/unit/libcommon/echo.h"

#include <event2/event.h>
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

static const bool with_tls[] = { false, true };

START_TEST(messages_pass_both_ways)
{
	static const size_t lengths[] = { 2, 125, 126, 65535, 65536, 8 << 20 };
	struct certificate certificate = certificate_make("IP:127.0.0.1");

	echo_dial(test_text("ws%s", echo_start(with_tls[_i] ? &certificate : NULL) + 4),
		  certificate.file);
	ck_assert_msg(echo.near.open, "%s", echo.near.reason);
	ck_assert(websocket_send(echo.near.socket, "\xff\0", 2, true));
	LOOP_UNTIL(echo.base, echo.near.messages, 20);
	ck_assert_uint_eq(echo.near.length, 2);
	for (size_t i = 0; i < ARRAY_LEN(lengths); i++) {
		struct http_blob *blob = http_blob_new(xcalloc(1, lengths[i]), lengths[i] - 2);

		ck_assert(websocket_send_shared(echo.far.socket, "<", blob, ">"));
		http_blob_release(blob);
		LOOP_UNTIL(echo.base, echo.near.messages == i + 2, 20);
		ck_assert_uint_eq(echo.near.length, lengths[i]);
	}
	websocket_close(echo.far.socket, 4401, "no more");
	ck_assert(!websocket_send(echo.far.socket, "", 0, false));
	LOOP_UNTIL(echo.base, echo.near.code && echo.far.code, 20);
	ck_assert_int_eq(echo.near.code, 4401);
	ck_assert_str_eq(echo.near.reason, "no more");
	ck_assert_uint_eq(http_server_figures(echo.server)->sockets, 0);
	echo_stop();
}
END_TEST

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
	echo_start(NULL);

	int fd = loopback_connect(http_server_address(echo.server));

	loopback_send(echo.base, fd,
		      test_text("GET /socket HTTP/1.1\r\n" SOCKET_READER_HANDSHAKE
				"Sec-WebSocket-Protocol: other, muster\r\n\r\n%s",
				frames[_i].sent));
	ASSERT_CONTAINS(loopback_read(echo.base, fd, frames[_i].answer),
			test_text(ACCEPT "\r\nSec-WebSocket-Protocol: muster\r\n\r\n%s",
				  frames[_i].answer));
	if (_i)
		LOOP_UNTIL(echo.base, echo.far.code, 20);
	echo_stop();
	ck_assert_int_eq(echo.far.code, WEBSOCKET_BROKEN);
}
END_TEST

START_TEST(pings_that_are_never_read_end_the_socket)
{
	echo_start(NULL);

	int fd = echo_ask("/socket", SOCKET_READER_HANDSHAKE);
	const char *pings = "";

	for (int i = 0; i < 16; i++)
		pings = test_text("%s\x89\xfd\x01\x01\x01\x01%125s", pings, "");
	for (int i = 0; i < 20000 && !echo.far.code; i++) {
		loopback_send(echo.base, fd, pings);
		event_base_loop(echo.base, EVLOOP_NONBLOCK);
	}
	LOOP_UNTIL(echo.base, echo.far.code, 20);
	ASSERT_CONTAINS(echo.far.reason, "pings");
	echo_stop();
}
END_TEST

TEST_MAIN(60, EACH(offers_are_checked, offers), ONCE(answers_are_checked),
	  EACH(messages_pass_both_ways, with_tls),
	  EACH(frames_that_come_with_the_handshake_are_answered, frames),
	  ONCE(pings_that_are_never_read_end_the_socket))
