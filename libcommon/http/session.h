/* Private to WebSockets: an open socket, and what accepting and dialling do to make one. */
#pragma once

#include "libcommon/http/websocket.h"

struct wslay_event_context;

struct websocket {
	const struct websocket_handlers *handlers;
	void *context;

	/* Frees the stream, and what else the way of opening left. */
	void (*release)(void *owner);
	void (*on_closing)(void *owner); /* or NULL */
	void *owner;

	struct bufferevent *stream;
	struct wslay_event_context *framer; /* NULL until it is open */
	struct event *attention;	    /* writes, or ends it, once the caller has returned */
	struct event *timer;
	size_t max_message_bytes;
	bool client, tls;
	bool blocked; /* the kernel would not take all, so the stream writes the rest */
	bool calling; /* a handler runs */
	bool closing, ended;
	int silent_periods;
	size_t unasked_bytes; /* of pongs, since the backlog was last nothing */

	int code, http_status;
	struct error reason;
};

struct websocket *session_new(struct event_base *base, const struct websocket_handlers *handlers,
			      void *context) NEVER_NULL;

/* Takes over the stream's callbacks. The handshake is read, and ours is written or queued. */
void session_open(struct websocket *socket, struct bufferevent *stream, size_t max_message_bytes);

/* on_end follows, from the loop. The reason counts unless there is one already. */
void session_fail(struct websocket *socket, const char *format, ...) PRINTF_LIKE(2, 3);

/* For an owner that has lost the stream: on_end at once, and no release. */
void session_lose_stream(void *context);
