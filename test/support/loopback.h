/* Plain TCP on loopback, for tests of HTTP that need to say exactly which bytes pass. The waits run
 * an event loop, on which the other side lives. */
#pragma once

#include "libcommon/http/client.h"
#include "libcommon/http/server.h"
#include "test/support/test.h"

/* 127.0.0.1, on a port that the kernel picks. */
struct address loopback_any_port(void);

const char *loopback_url(const struct address *address);

/* Both return a non-blocking socket. */
int loopback_connect(const struct address *address);
int loopback_accept(struct event_base *base, int listener);

/* Stops early if the peer closes. */
void loopback_send(struct event_base *base, int fd, const char *text);

/* All that comes until `end` has, or with NULL, until the peer closes. At most 64 KiB. */
const char *loopback_read(struct event_base *base, int fd, const char *end);

/* A call's result, kept until the test ends. */
struct kept_response {
	int count; /* of callbacks */
	struct http_response is;
};
http_response_handler loopback_keep_response;
