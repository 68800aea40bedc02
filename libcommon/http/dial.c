/* Opening a WebSocket as a client: lookup, connection, TLS and the handshake. */
#include "libcommon/base/clock.h"
#include "libcommon/http/handshake.h"
#include "libcommon/http/session.h"
#include "libcommon/net/lookup.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { DEFAULT_TIMEOUT_MS = 10000, DEFAULT_MESSAGE_BYTES = 16 << 20 };

struct dial {
	struct websocket *socket;
	struct lookup *lookup;
	struct tls *tls;
	struct bufferevent *stream;
	struct evbuffer *request;
	char authority[HTTP_AUTHORITY_SIZE];
	char key[HANDSHAKE_KEY_SIZE];
	size_t max_message_bytes;
};

static void release(void *context)
{
	struct dial *dial = context;

	lookup_cancel(dial->lookup);
	if (dial->stream)
		bufferevent_free(dial->stream);
	tls_free(dial->tls);
	evbuffer_free(dial->request);
	free(dial);
}

static void on_answer(struct bufferevent *stream, void *context)
{
	struct dial *dial = context;
	struct evbuffer *input = bufferevent_get_input(stream);
	ev_ssize_t end = evbuffer_search(input, "\r\n\r\n", 4, NULL).pos;
	char answer[HANDSHAKE_MAX_ANSWER + 1] = "";
	struct error error;
	int status;

	if (dial->socket->ended || (end < 0 && evbuffer_get_length(input) < HANDSHAKE_MAX_ANSWER))
		return;
	if (end >= 0 && end + 4 <= HANDSHAKE_MAX_ANSWER)
		evbuffer_remove(input, answer, (size_t)end + 4);
	if (handshake_check_answer(answer, dial->key, &status, &error)) {
		session_open(dial->socket, stream, dial->max_message_bytes);
	} else {
		dial->socket->http_status = status == 101 ? 0 : status;
		session_fail(dial->socket, "%s", error.text);
	}
}

static void on_change(struct bufferevent *stream, short what, void *context)
{
	struct dial *dial = context;

	if (what & BEV_EVENT_CONNECTED)
		bufferevent_write_buffer(stream, dial->request);
	else if (evbuffer_get_length(dial->request))
		session_fail(dial->socket, "could not connect to %s: %s", dial->authority,
			     tls_problem(stream) ?: "nothing answers there");
	else
		session_fail(dial->socket, "%s closed the connection without an answer",
			     dial->authority);
}

static void on_lookup(const struct address *address, const char *problem, void *context)
{
	struct dial *dial = context;

	dial->lookup = NULL;
	if (!address) {
		session_fail(dial->socket, "%s", problem);
		return;
	}
	bufferevent_setcb(dial->stream, on_answer, NULL, on_change, dial);
	if (bufferevent_socket_connect(dial->stream, &address->any, (int)address->length) == 0)
		bufferevent_enable(dial->stream, EV_READ | EV_WRITE);
	else
		session_fail(dial->socket, "could not connect to %s: %m", dial->authority);
}

static bool parse_url(const char *text, struct http_url *url, struct error *error)
{
	char *as_http = strncasecmp(text, "ws", 2) == 0 ? xasprintf("http%s", text + 2) : NULL;
	bool ok = http_url_parse(as_http ?: text, url, error);

	free(as_http);
	return ok;
}

static bool write_request(struct dial *dial, const struct http_url *url,
			  const struct websocket_options *options, struct error *error)
{
	const char *target = options->target ?: "";
	uint8_t nonce[16];

	if (!http_check_call(target, options->headers, error))
		return false;
	arc4random_buf(nonce, sizeof(nonce));
	sodium_bin2base64(dial->key, sizeof(dial->key), nonce, sizeof(nonce),
			  sodium_base64_VARIANT_ORIGINAL);
	http_url_authority(url, dial->authority);
	evbuffer_add_printf(dial->request,
			    "GET %s%s HTTP/1.1\r\nHost: %s\r\nUpgrade: websocket\r\n"
			    "Connection: Upgrade\r\nSec-WebSocket-Version: 13\r\n"
			    "Sec-WebSocket-Key: %s\r\n",
			    *url->prefix || *target == '/' ? url->prefix : "/", target,
			    dial->authority, dial->key);
	for (const struct http_header *each = options->headers; each && each->name; each++)
		evbuffer_add_printf(dial->request, "%s: %s\r\n", each->name, each->value);
	evbuffer_add(dial->request, "\r\n", 2);
	return true;
}

static bool start(struct dial *dial, struct event_base *base,
		  const struct websocket_options *options, struct error *error)
{
	struct http_url url;
	struct endpoint endpoint;

	if (!parse_url(options->url, &url, error) || !write_request(dial, &url, options, error))
		return false;
	dial->tls = url.tls ? tls_client_new(&options->trust, error) : NULL;
	if (url.tls && !dial->tls)
		return false;
	dial->stream = url.tls ? tls_connect(dial->tls, base, url.host)
			       : must(bufferevent_socket_new(base, -1, BEV_OPT_CLOSE_ON_FREE));
	endpoint.port = url.port;
	TEXT_SET(endpoint.host, "%s", url.host);
	dial->lookup = lookup_start(base, &endpoint, on_lookup, dial);
	return dial->lookup || FAIL(error, "could not start to look up the host");
}

struct websocket *websocket_dial(struct event_base *base, const struct websocket_options *options,
				 const struct websocket_handlers *handlers, void *context)
{
	struct websocket *socket = session_new(base, handlers, context);
	struct dial *dial = NEW(struct dial);
	struct error error;

	dial->socket = socket;
	dial->request = must(evbuffer_new());
	dial->max_message_bytes = options->max_message_bytes ?: DEFAULT_MESSAGE_BYTES;
	socket->client = true;
	socket->owner = dial;
	socket->release = release;
	timer_after(socket->timer, options->timeout_ms ?: DEFAULT_TIMEOUT_MS);
	if (!start(dial, base, options, &error))
		session_fail(socket, "%s", error.text);
	return socket;
}
