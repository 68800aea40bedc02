/* Private to the server: the limits that evhttp lacks. It has no hook for a new connection, no
 * deadline for a whole request and no bound on connections or on unread input, so this module
 * supplies each connection's buffers and watches the bytes that pass through them. */
#pragma once

#include "libcommon/http/server.h"

struct evhttp;
struct evhttp_request;
struct http_connections;
struct http_connection;

/* Serves the listening socket `fd`, which `evhttp` then owns. */
struct http_connections *http_connections_new(struct event_base *base, struct evhttp *evhttp,
					      int fd, const struct http_limits *limits);

/* Closes them all. Call it before evhttp_free(). */
void http_connections_free(struct http_connections *all);

/* A whole request has come. *holder is its connection until the answer, or NULL once that has
 * closed; `raw` is then the holder's to free. */
void http_connection_await_answer(struct http_connections *all, struct evhttp_request *raw,
				  struct http_connection **holder);

void http_connection_answered(struct http_connection *connection);
