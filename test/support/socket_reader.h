/* A blocking WebSocket client. It reads only while a test waits on it, so a test that leaves it
 * alone has a stalled reader. Messages live until it is closed. */
#pragma once

#include "libcommon/http/websocket.h"
#include "test/support/api.h"

struct socket_reader {
	struct event_base *base;
	struct websocket *socket; /* NULL once it has ended */
	bool opened;
	int code, http_status; /* of its end */
	const char *reason;
	json_t *messages;
	size_t taken;
};

/* Both return once it is open or has ended. `path` is under /api/v1; the token, if there is one,
 * goes as a bearer. */
struct socket_reader *socket_reader_open(const struct api *api, const char *path);
struct socket_reader *socket_reader_dial(const struct websocket_options *options);

/* The next message, parsed; NULL if the socket ends first. */
json_t *socket_reader_next(struct socket_reader *reader);

/* Passes over events until one has this command, and fails the test if none comes. */
json_t *socket_reader_await(struct socket_reader *reader, const char *command);

/* Waits for the end, and returns its code. */
int socket_reader_end(struct socket_reader *reader);

void socket_reader_close(struct socket_reader *reader);

/* A blocking socket that has sent the handshake and read nothing, for tests of bytes. */
#define SOCKET_READER_HANDSHAKE                                                      \
	"Upgrade: websocket\r\nConnection: Upgrade\r\nSec-WebSocket-Version: 13\r\n" \
	"Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
int socket_reader_raw(const struct api *api, const char *path);
