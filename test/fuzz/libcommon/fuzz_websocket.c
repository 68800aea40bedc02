/* The HTTP server and its WebSockets, with each piece as one write of a client. The input is also
 * read as a server's answer to a handshake, and as a URL. */
#include "libcommon/http/handshake.h"
#include "libcommon/http/websocket.h"
#include "test/fuzz/fuzz.h"
#include "test/support/loopback.h"

#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

static struct event_base *base;
static struct http_server *server;

static void on_message(void *context, const void *bytes, size_t length, bool binary)
{
	websocket_send(*(struct websocket **)context, bytes, length, binary);
}

static void on_end(void *context, const struct websocket_end *end UNUSED)
{
	free(context);
}

static void serve_socket(struct http_request *request, void *context UNUSED)
{
	static const struct websocket_handlers echo = { .on_message = on_message,
							.on_end = on_end };
	struct websocket **socket = NEW(struct websocket *);

	*socket = websocket_accept(request, "muster", &echo, socket);
	if (!*socket)
		free(socket);
}

static void serve_echo(struct http_request *request, void *context UNUSED)
{
	struct error error;
	json_t *query = http_request_query(request, &error);
	json_t *body = query ? http_request_json(request, &error) : NULL;

	http_reply_header(request, "X-Token", http_request_bearer(request) ?: "");
	if (body)
		http_reply_json(request, 200, json_pack("[OO]", query, body));
	else
		http_reply_error(request, 422, "%s: %s", http_request_param(request, "name"),
				 error.text);
}

void fuzz_start(void)
{
	static const struct http_route routes[] = {
		{ .methods = HTTP_GET, .path = "/socket", .handle = serve_socket },
		{ .methods = HTTP_ANY, .path = "/echo/{name}/{rest...}", .handle = serve_echo },
		{ 0 },
	};
	const struct address address = loopback_any_port();
	struct error error;

	base = must(event_base_new());
	server = must(http_server_new(base, &address, &(struct http_server_options){ 0 }, &error));
	http_server_route(server, routes, NULL);
}

static void read_as_client(const uint8_t *data, size_t size)
{
	char *text = fuzz_text(data, size);
	struct http_url url;
	struct error error;
	int status;

	handshake_check_answer(text, "dGhlIHNhbXBsZSBub25jZQ==", &status, &error);
	if (http_url_parse(text, &url, &error))
		http_url_is_loopback(&url);
	free(text);
}

void fuzz_one(const uint8_t *data, size_t size)
{
	struct reader input = reader_of(data, size), piece;
	int fd = fuzz_connect(http_server_address(server));

	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	while (fuzz_next_piece(&input, &piece)) {
		send(fd, piece.at, piece.left, MSG_DONTWAIT);
		event_base_loop(base, EVLOOP_NONBLOCK);
	}
	close(fd);
	LOOP_UNTIL(base, http_server_figures(server)->connections == 0, 10);
	read_as_client(data, size);
}
