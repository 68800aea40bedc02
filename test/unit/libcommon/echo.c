#include "test/unit/libcommon/echo.h"

#include <event2/event.h>

struct echo echo;

static void on_open(void *context)
{
	((struct echo_side *)context)->open = true;
}

static void on_message(void *context, const void *bytes, size_t length, bool binary)
{
	struct echo_side *side = context;

	side->messages++;
	side->length = length;
	if (side == &echo.far)
		websocket_send(echo.far.socket, bytes, length, binary);
}

static void on_end(void *context, const struct websocket_end *end)
{
	struct echo_side *side = context;

	side->code = end->code;
	side->reason = test_text("%s", end->reason);
}

static const struct websocket_handlers handlers = { on_open, on_message, .on_end = on_end };

static void upgrade(struct http_request *request, void *context UNUSED)
{
	echo.far.socket = websocket_accept(request, "muster", &handlers, &echo.far);
}

static void greet(struct http_request *request, void *context UNUSED)
{
	http_reply_json(request, 200, json_string("hello"));
}

static bool is_urgent(struct http_request *request)
{
	return http_request_query_text(request);
}

const char *echo_start(const struct certificate *certificate)
{
	static const struct http_route routes[] = {
		{ HTTP_GET, "/socket", upgrade, 0 },
		{ HTTP_GET, "/", greet, 0 },
		{ 0 },
	};
	struct http_server_options options = { .limits.connections = 32, .is_urgent = is_urgent };
	const struct address address = loopback_any_port();
	struct error error;

	echo.base = must(event_base_new());
	if (certificate)
		echo.tls = must(tls_server_new(certificate->file, certificate->key_file, &error));
	options.tls = echo.tls;
	echo.server = must(http_server_new(echo.base, &address, &options, &error));
	http_server_route(echo.server, routes, NULL);
	return test_text("http%s%s", echo.tls ? "s" : "",
			 loopback_url(http_server_address(echo.server)) + strlen("http"));
}

void echo_stop(void)
{
	http_server_free(echo.server);
	event_base_loop(echo.base, EVLOOP_NONBLOCK);
	tls_free(echo.tls);
	event_base_free(echo.base);
}

void echo_dial(const char *url, const char *ca_file)
{
	const struct websocket_options options = { url, "/socket", .trust.ca_file = ca_file };

	echo.near = (struct echo_side){ 0 };
	echo.near.socket = websocket_dial(echo.base, &options, &handlers, &echo.near);
	LOOP_UNTIL(echo.base, echo.near.open || echo.near.code, 20);
}

int echo_ask(const char *target, const char *headers)
{
	int fd = loopback_connect(http_server_address(echo.server));

	loopback_send(echo.base, fd, test_text("GET %s HTTP/1.1\r\n%s\r\n", target, headers));
	return fd;
}
