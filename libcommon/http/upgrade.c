/* Turning a request into a WebSocket. evhttp knows nothing of it: it keeps the request, unanswered,
 * until the connection is freed. */
#include "libcommon/http/handshake.h"
#include "libcommon/http/request.h"
#include "libcommon/http/session.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>

enum { MAX_MESSAGE_BYTES = 4096 };

static bool check_or_refuse(struct http_request *request, char accept[HANDSHAKE_ACCEPT_SIZE])
{
	const struct handshake_offer offer = {
		.upgrade = http_request_header(request, "Upgrade"),
		.connection = http_request_header(request, "Connection"),
		.version = http_request_header(request, "Sec-WebSocket-Version"),
		.key = http_request_header(request, "Sec-WebSocket-Key"),
	};
	struct error error;
	int status = handshake_check_offer(&offer, accept, &error);

	if (status == 101 && evhttp_request_get_command(request->raw) != EVHTTP_REQ_GET) {
		error_set(&error, "a WebSocket opens with GET");
		status = 400;
	}
	if (status == 101 &&
	    !(request->connection && http_connection_may_upgrade(request->connection))) {
		error_set(&error, "too many WebSockets are open");
		status = 503;
	}
	if (status == 101)
		return true;
	if (status == 426) {
		http_reply_header(request, "Upgrade", "websocket");
		http_reply_header(request, "Sec-WebSocket-Version", "13");
	}
	http_reply_error(request, status, "%s", error.text);
	return false;
}

struct websocket *websocket_accept(struct http_request *request, const char *protocol,
				   const struct websocket_handlers *handlers, void *context)
{
	char accept[HANDSHAKE_ACCEPT_SIZE];

	if (!check_or_refuse(request, accept))
		return NULL;

	struct bufferevent *stream =
		evhttp_connection_get_bufferevent(evhttp_request_get_connection(request->raw));
	struct evbuffer *output = bufferevent_get_output(stream);
	struct websocket *socket = session_new(bufferevent_get_base(stream), handlers, context);

	socket->owner = request->connection;
	socket->on_closing = http_connection_give_way;
	socket->release = http_connection_release;
	http_connection_upgrade(request->connection, session_lose_stream, socket);
	evbuffer_add_printf(output,
			    "HTTP/1.1 101 Switching Protocols\r\nUpgrade: websocket\r\n"
			    "Connection: Upgrade\r\nSec-WebSocket-Accept: %s\r\n",
			    accept);
	if (protocol &&
	    handshake_has_item(http_request_header(request, "Sec-WebSocket-Protocol"), protocol))
		evbuffer_add_printf(output, "Sec-WebSocket-Protocol: %s\r\n", protocol);
	evbuffer_add(output, "\r\n", 2);
	http_request_free(request);
	session_open(socket, stream, MAX_MESSAGE_BYTES);
	return socket;
}
