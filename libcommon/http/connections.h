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
					      int fd, const struct http_server_options *options);

const struct http_figures *http_connections_figures(const struct http_connections *all);

/* Closes them all. Call it before evhttp_free(). */
void http_connections_free(struct http_connections *all);

/* A whole request has come. *holder is its connection until the answer, or NULL once that has
 * closed; `raw` is then the holder's to free. */
void http_connection_await_answer(struct http_connections *all, struct evhttp_request *raw,
				  struct http_connection **holder);

/* Counts the request in its route's `waiting` until the answer. False if too many wait. */
bool http_connection_join_queue(struct http_connection *connection, size_t *waiting);

/* False if there are too many connections, so that this one should close after the reply. */
bool http_connection_answered(struct http_connection *connection, int status);

/* In place of an answer: the stream is the caller's until it releases the connection, or is told
 * that it is lost. */
bool http_connection_may_upgrade(const struct http_connection *connection);
void http_connection_upgrade(struct http_connection *connection, void (*on_lost)(void *context),
			     void *context);

/* Both take an upgraded connection. The first allows it to be dropped for a newer one, and the
 * second frees it. */
void http_connection_give_way(void *context);
void http_connection_release(void *context);
