/* An HTTP server for 32 connections, and a WebSocket client on the same loop. It says "hello" at /
 * and echoes messages at /socket. A request with a query is urgent. */
#pragma once

#include "test/support/certificate.h"
#include "test/support/loopback.h"
#include "test/support/socket_reader.h"

struct echo_side {
	struct websocket *socket;
	bool open;
	size_t messages, length; /* how many, and of the last */
	int code;		 /* of its end */
	const char *reason;
};

extern struct echo {
	struct event_base *base;
	struct http_server *server;
	struct tls *tls;
	struct echo_side near, far; /* the client's, and the server's latest */
} echo;

/* Without TLS if `certificate` is NULL. Returns its URL. */
const char *echo_start(const struct certificate *certificate);
void echo_stop(void);

/* Returns once `near` is open or has ended. */
void echo_dial(const char *url, const char *ca_file);

/* Sends a GET on a new connection, which it returns. */
int echo_ask(const char *target, const char *headers);
