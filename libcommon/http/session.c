/* An open WebSocket: frames through wslay, pings and closing. */
#include "libcommon/http/session.h"

#include "libcommon/base/clock.h"
#include "libcommon/base/cursor.h"
#include "libcommon/http/request.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/bufferevent_ssl.h>
#include <event2/event.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <wslay/wslay.h>

enum {
	PERIOD_MS = 20000,
	MAX_SILENT_PERIODS = 3,
	LINGER_MS = 2000,
	MAX_UNASKED_BYTES = 64 << 10,
	MAX_REASON_SIZE = 124,
	KERNEL_UNSENT_BYTES = 64 << 10,
	SMALL_BLOB = 1024, /* cheaper to copy than to share */
};

static struct evbuffer *output_of(const struct websocket *socket)
{
	return bufferevent_get_output(socket->stream);
}

bool websocket_is_open(const struct websocket *socket)
{
	return socket->framer && !socket->closing;
}

size_t websocket_backlog(const struct websocket *socket)
{
	return socket->framer ? evbuffer_get_length(output_of(socket)) : 0;
}

static void note_end(struct websocket *socket, int code, const char *reason, size_t length)
{
	if (socket->code)
		return;
	socket->code = code;
	error_set(&socket->reason, "%.*s", (int)length, length ? reason : "");
}

void session_fail(struct websocket *socket, const char *format, ...)
{
	struct error cause;
	va_list args;

	va_start(args, format);
	text_vformat(cause.text, sizeof(cause.text), format, args);
	va_end(args);
	note_end(socket, WEBSOCKET_BROKEN, cause.text, strlen(cause.text));
	socket->closing = socket->ended = true;
	event_active(socket->attention, 0, 0);
}

static void on_output(struct evbuffer *output, const struct evbuffer_cb_info *change, void *context)
{
	struct websocket *socket = context;

	/* A slow reader cannot answer a ping that waits behind its backlog. */
	if (change->n_deleted && evbuffer_get_length(output) && socket->blocked)
		socket->silent_periods = 0;
}

static void destroy(struct websocket *socket)
{
	if (socket->framer) {
		evbuffer_remove_cb(output_of(socket), on_output, socket);
		wslay_event_context_free(socket->framer);
	}
	if (socket->release)
		socket->release(socket->owner);
	event_free(socket->attention);
	event_free(socket->timer);
	free(socket);
}

static void finish(struct websocket *socket)
{
	const struct websocket_end end = { socket->code, socket->reason.text, socket->http_status };

	socket->closing = socket->ended = socket->calling = true;
	if (socket->handlers->on_end)
		socket->handlers->on_end(socket->context, &end);
	destroy(socket);
}

void session_lose_stream(void *context)
{
	struct websocket *socket = context;

	socket->release = NULL;
	session_fail(socket, "the server closed the connection");
	finish(socket);
}

void websocket_free(struct websocket *socket)
{
	static const struct websocket_handlers none;

	if (!socket)
		return;
	socket->handlers = &none;
	if (socket->calling)
		session_fail(socket, "freed");
	else
		destroy(socket);
}

static void tell(struct websocket *socket, void (*handler)(void *context))
{
	if (!handler || socket->closing)
		return;
	socket->calling = true;
	handler(socket->context);
	socket->calling = false;
}

static void fail_for_breach(struct websocket *socket)
{
	if (wslay_event_get_status_code_sent(socket->framer) == WSLAY_CODE_MESSAGE_TOO_BIG)
		session_fail(socket, "the peer's message is over the limit of %zu bytes",
			     socket->max_message_bytes);
	else
		session_fail(socket, "the peer broke the WebSocket protocol");
}

static void on_drained(struct bufferevent *stream, void *context)
{
	struct websocket *socket = context;

	if (websocket_backlog(socket))
		return;
	if (socket->blocked && !socket->tls)
		bufferevent_disable(stream, EV_WRITE);
	socket->blocked = false;
	socket->unasked_bytes = 0;
	if (socket->closing && !wslay_event_want_read(socket->framer))
		fail_for_breach(socket);
	else
		tell(socket, socket->handlers->on_drained);
}

/* Writes straight to the socket, because a bufferevent adds two system calls to each write. */
static void write_now(struct websocket *socket)
{
	struct evbuffer *output = output_of(socket);

	if (socket->tls)
		socket->blocked = evbuffer_get_length(output) > KERNEL_UNSENT_BYTES;
	if (socket->tls || socket->blocked)
		return;
	evbuffer_unfreeze(output, 1);
	evbuffer_write(output, bufferevent_getfd(socket->stream));
	evbuffer_freeze(output, 1);
	socket->blocked = evbuffer_get_length(output) > 0;
	if (socket->blocked)
		bufferevent_enable(socket->stream, EV_WRITE);
}

static void on_attention(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct websocket *socket = context;

	if (socket->ended) {
		finish(socket);
		return;
	}
	write_now(socket);
	on_drained(socket->stream, socket);
}

static void frame_queued(struct websocket *socket)
{
	if (wslay_event_send(socket->framer) != 0)
		session_fail(socket, "cannot frame a message");
	event_active(socket->attention, 0, 0);
}

static void begin_closing(struct websocket *socket)
{
	if (!socket->closing)
		timer_after(socket->timer, LINGER_MS);
	socket->closing = true;
}

static void on_readable(struct bufferevent *stream, void *context)
{
	struct websocket *socket = context;
	size_t before;

	socket->silent_periods = 0;
	if (!socket->ended && wslay_event_recv(socket->framer) != 0)
		session_fail(socket, "cannot read a message");
	if (!socket->ended && wslay_event_want_write(socket->framer)) {
		before = websocket_backlog(socket);
		frame_queued(socket);
		socket->unasked_bytes += websocket_backlog(socket) - before;
	}
	if (socket->unasked_bytes > MAX_UNASKED_BYTES)
		session_fail(socket, "the peer sends pings and does not read");
	if (socket->ended || !wslay_event_want_read(socket->framer)) {
		evbuffer_drain(bufferevent_get_input(stream), SIZE_MAX);
		begin_closing(socket);
		event_active(socket->attention, 0, 0);
	}
}

static void on_trouble(struct bufferevent *stream UNUSED, short what UNUSED, void *socket)
{
	session_fail(socket, "the connection broke");
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	static const struct wslay_event_msg ping = { .opcode = WSLAY_PING };
	struct websocket *socket = context;

	if (!socket->framer || socket->closing || ++socket->silent_periods > MAX_SILENT_PERIODS) {
		session_fail(socket, "the peer does not answer");
		return;
	}
	wslay_event_queue_msg(socket->framer, &ping);
	frame_queued(socket);
	timer_after(socket->timer, PERIOD_MS);
}

static ssize_t take_bytes(wslay_event_context_ptr framer, uint8_t *out, size_t size,
			  int flags UNUSED, void *context)
{
	const struct websocket *socket = context;
	int got = evbuffer_remove(bufferevent_get_input(socket->stream), out, size);

	if (got > 0)
		return got;
	wslay_event_set_error(framer, WSLAY_ERR_WOULDBLOCK);
	return -1;
}

/* Accepts all of wslay's bytes at once, so that a frame written without wslay never lands inside
 * one of wslay's. */
static ssize_t give_bytes(wslay_event_context_ptr framer UNUSED, const uint8_t *bytes,
			  size_t length, int flags UNUSED, void *socket)
{
	evbuffer_add(output_of(socket), bytes, length);
	return (ssize_t)length;
}

static int make_mask(wslay_event_context_ptr framer UNUSED, uint8_t *out, size_t size,
		     void *context UNUSED)
{
	arc4random_buf(out, size);
	return 0;
}

static void on_message(wslay_event_context_ptr framer UNUSED,
		       const struct wslay_event_on_msg_recv_arg *message, void *context)
{
	struct websocket *socket = context;
	const char *bytes = message->msg_length ? (const char *)message->msg : "";

	if (message->opcode == WSLAY_CONNECTION_CLOSE) {
		size_t skip = message->msg_length < 2 ? 0 : 2;

		note_end(socket, message->status_code ?: WSLAY_CODE_NO_STATUS_RCVD, bytes + skip,
			 message->msg_length - skip);
	} else if (!wslay_is_ctrl_frame(message->opcode) && !socket->closing &&
		   socket->handlers->on_message) {
		socket->calling = true;
		socket->handlers->on_message(socket->context, bytes, message->msg_length,
					     message->opcode == WSLAY_BINARY_FRAME);
		socket->calling = false;
	}
}

struct websocket *session_new(struct event_base *base, const struct websocket_handlers *handlers,
			      void *context)
{
	struct websocket *socket = NEW(struct websocket);

	socket->handlers = handlers;
	socket->context = context;
	socket->attention = must(event_new(base, -1, 0, on_attention, socket));
	socket->timer = must(evtimer_new(base, on_timer, socket));
	return socket;
}

void session_open(struct websocket *socket, struct bufferevent *stream, size_t max_message_bytes)
{
	static const struct wslay_event_callbacks callbacks = {
		.recv_callback = take_bytes,
		.send_callback = give_bytes,
		.genmask_callback = make_mask,
		.on_msg_recv_callback = on_message,
	};
	static const int on = 1, unsent = KERNEL_UNSENT_BYTES;
	int fd = bufferevent_getfd(stream);

	(socket->client ? wslay_event_context_client_init
			: wslay_event_context_server_init)(&socket->framer, &callbacks, socket);
	socket->max_message_bytes = max_message_bytes;
	wslay_event_config_set_max_recv_msg_length(must(socket->framer), max_message_bytes);
	socket->stream = stream;
	socket->tls = bufferevent_openssl_get_ssl(stream);
	setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on));
	/* Otherwise megabytes of stale messages queue in the kernel, unseen by
	 * websocket_backlog(). */
	setsockopt(fd, IPPROTO_TCP, TCP_NOTSENT_LOWAT, &unsent, sizeof(unsent));
	must(evbuffer_add_cb(output_of(socket), on_output, socket));
	bufferevent_setcb(stream, on_readable, on_drained, on_trouble, socket);
	bufferevent_enable(stream, EV_READ | EV_WRITE);
	if (!socket->tls)
		bufferevent_disable(stream, EV_WRITE);
	timer_after(socket->timer, PERIOD_MS);
	event_active(socket->attention, 0, 0);
	if (socket->client)
		tell(socket, socket->handlers->on_open);
	if (evbuffer_get_length(bufferevent_get_input(stream)))
		bufferevent_trigger(stream, EV_READ, BEV_TRIG_DEFER_CALLBACKS);
}

bool websocket_send(struct websocket *socket, const void *bytes, size_t length, bool binary)
{
	const struct wslay_event_msg message = { binary ? WSLAY_BINARY_FRAME : WSLAY_TEXT_FRAME,
						 bytes, length };

	if (!websocket_is_open(socket) || wslay_event_queue_msg(socket->framer, &message) != 0)
		return false;
	frame_queued(socket);
	return true;
}

/* wslay would copy the message for each reader, so this frame's header is written here. */
bool websocket_send_shared(struct websocket *socket, const char *before, struct http_blob *blob,
			   const char *after)
{
	size_t length = strlen(before) + blob->length + strlen(after);
	uint8_t bytes[10];
	struct writer header = writer_of(bytes, sizeof(bytes));

	if (socket->closing)
		return false;
	write_be(&header, 1, 0x80 | WSLAY_TEXT_FRAME);
	write_be(&header, 1, length < 126 ? length : length <= UINT16_MAX ? 126 : 127);
	if (length >= 126)
		write_be(&header, length <= UINT16_MAX ? 2 : 8, length);

	struct evbuffer *output = output_of(socket);

	evbuffer_add(output, bytes, header.length);
	evbuffer_add(output, before, strlen(before));
	if (blob->length <= SMALL_BLOB)
		evbuffer_add(output, blob->bytes, blob->length);
	else
		http_blob_lend(blob, output);
	evbuffer_add(output, after, strlen(after));
	event_active(socket->attention, 0, 0);
	return true;
}

void websocket_close(struct websocket *socket, int code, const char *reason)
{
	char cut[MAX_REASON_SIZE];

	if (socket->closing)
		return;
	TEXT_SET(cut, "%s", reason);
	note_end(socket, code, cut, strlen(cut));
	if (!socket->framer) {
		session_fail(socket, "closed");
		return;
	}
	begin_closing(socket);
	wslay_event_queue_close(socket->framer, (uint16_t)code, (const uint8_t *)cut, strlen(cut));
	frame_queued(socket);
	write_now(socket);
	if (socket->on_closing)
		socket->on_closing(socket->owner);
}
