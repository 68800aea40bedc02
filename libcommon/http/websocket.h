/* WebSockets on the event loop, accepted by an http_server or dialled. Pings are answered, and a
 * peer that for a minute neither answers one nor takes anything is dropped. Callbacks come from the
 * loop, never from inside a call made here, and may call anything here. Ignore SIGPIPE. */
#pragma once

#include "libcommon/http/server.h"
#include "libcommon/http/tls.h"

struct websocket;

enum websocket_code {
	WEBSOCKET_NORMAL = 1000,
	WEBSOCKET_GOING_AWAY = 1001,
	WEBSOCKET_BROKEN = 1006, /* it ended without a close frame, or never opened */
	WEBSOCKET_SERVER_ERROR = 1011,
};

/* All that is given to a callback is borrowed until it returns. */
struct websocket_end {
	int code;	    /* the first that either side gave */
	const char *reason; /* the peer's own text, or ours; may be "" */
	int http_status;    /* if a server refused the handshake; else 0 */
};

/* Any may be NULL. The table must outlive the socket. */
struct websocket_handlers {
	void (*on_open)(void *context); /* a dialled one only */
	void (*on_message)(void *context, const void *bytes, size_t length, bool binary);
	void (*on_drained)(void *context); /* the backlog has come down to nothing */

	/* The last, and called once. The socket is freed when it returns. */
	void (*on_end)(void *context, const struct websocket_end *end);
};

/* Answers a request. NULL means that it was refused: no handshake, or too many sockets. `protocol`,
 * if not NULL, is chosen if the client offers it. A message of over 4 KiB closes the socket.
 * http_server_free() ends those that are left, with on_end. */
struct websocket *websocket_accept(struct http_request *request, const char *protocol,
				   const struct websocket_handlers *handlers, void *context);

/* Copied by websocket_dial(). */
struct websocket_options {
	const char *url;		   /* ws, wss, http or https://HOST[:PORT][/PREFIX] */
	const char *target;		   /* "/path?query", escaped; follows the prefix */
	const struct http_header *headers; /* or NULL */
	struct tls_trust trust;
	int64_t timeout_ms;	  /* until it is open; 0 for 10 s */
	size_t max_message_bytes; /* 0 for 16 MiB */
};

/* Every failure, a bad URL too, comes as on_end. It does not dial again by itself. */
struct websocket *websocket_dial(struct event_base *base, const struct websocket_options *options,
				 const struct websocket_handlers *handlers,
				 void *context) NEVER_NULL;

/* False while it is being dialled, and from the moment that it starts to close. */
bool websocket_is_open(const struct websocket *socket);

/* Copies a message; text must be UTF-8. False if the socket is not open. Nothing
 * bounds the backlog but the sender, who paces itself by it. */
bool websocket_send(struct websocket *socket, const void *bytes, size_t length, bool binary);

/* An accepted socket only. One text message: `before`, the blob without a copy, and `after`. */
bool websocket_send_shared(struct websocket *socket, const char *before, struct http_blob *blob,
			   const char *after);

/* Bytes that the kernel has not yet taken. */
size_t websocket_backlog(const struct websocket *socket);

/* Sends the backlog and a close frame. Only on_end follows, within two seconds. */
void websocket_close(struct websocket *socket, int code, const char *reason);

/* Drops it at once, with no callback. Accepts NULL, and does no harm within on_end. */
void websocket_free(struct websocket *socket);
