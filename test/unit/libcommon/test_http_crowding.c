/* The HTTP server under more than it can serve. */
#include "test/unit/libcommon/echo.h"

static struct http_request *deferred[32];
static size_t deferred_count;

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

static void start(void)
{
	static const struct http_route routes[] = {
		{ HTTP_GET, "/defer", defer, 0 },
		{ HTTP_GET, "/later", defer, 0 },
		{ HTTP_GET, "/bulk", bulk, 0 },
		{ 0 },
	};

	echo_start(NULL);
	http_server_route(echo.server, routes, NULL);
}

static void finish(void)
{
	http_server_free(echo.server);
	echo.server = NULL;
	while (deferred_count)
		http_reply_json(deferred[--deferred_count], 200, NULL);
	echo_stop();
}

static void assert_answer(int fd, const char *status)
{
	ASSERT_CONTAINS(loopback_read(echo.base, fd, "\r\n\r\n"), status);
}

START_TEST(a_body_is_refused_before_it_is_sent)
{
	start();

	int fd = echo_ask("/", "Content-Length: 10000000000\r\n");

	assert_answer(fd, " 413 ");
	close(fd);
	LOOP_UNTIL(echo.base, !http_server_figures(echo.server)->connections, 10);
	finish();
}
END_TEST

START_TEST(room_is_kept_for_an_urgent_request)
{
	start();
	for (int i = 0; i < 8; i++) {
		assert_answer(echo_ask("/socket", SOCKET_READER_HANDSHAKE), " 101 ");
		echo_ask("/defer", "");
	}
	LOOP_UNTIL(echo.base, deferred_count == 8, 20);
	assert_answer(echo_ask("/socket", SOCKET_READER_HANDSHAKE), " 503 ");
	assert_answer(echo_ask("/defer", ""), " 503 ");
	assert_answer(echo_ask("/", ""), " 200 ");
	for (int i = 0; i < 8; i++)
		echo_ask("/later", "");
	LOOP_UNTIL(echo.base, deferred_count == 16, 20);
	assert_answer(echo_ask("/", ""), " 503 ");
	for (int i = 0; i < 20; i++)
		loopback_connect(http_server_address(echo.server));
	assert_answer(echo_ask("/?urgent", ""), " 200 ");
	ck_assert_uint_eq(http_server_figures(echo.server)->sockets, 8);
	ck_assert_uint_eq(http_server_figures(echo.server)->waiting, 16);
	http_reply_json(deferred[--deferred_count], 200, NULL);
	assert_answer(echo_ask("/", ""), " 200 ");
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

	start();
	for (size_t i = 0; i < ARRAY_LEN(fds); i++)
		fds[i] = echo_ask("/", "");

	int newcomer = echo_ask("/", "");

	LOOP_UNTIL(echo.base, ask_again(fds, ARRAY_LEN(fds), newcomer), 20);
	finish();
}
END_TEST

START_TEST(replies_that_nobody_takes_are_bounded)
{
	start();
	for (int i = 0; i < 4; i++)
		echo_ask("/bulk", "");
	LOOP_UNTIL(echo.base, http_server_figures(echo.server)->dropped == 2, 20);
	ck_assert_uint_eq(http_server_figures(echo.server)->connections, 2);
	finish();
}
END_TEST

TEST_MAIN(60, ONCE(a_body_is_refused_before_it_is_sent), ONCE(room_is_kept_for_an_urgent_request),
	  ONCE(busy_connections_make_way), ONCE(replies_that_nobody_takes_are_bounded))
