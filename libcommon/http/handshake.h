/* The opening of a WebSocket (RFC 6455, section 4), for both sides. Text in, a verdict out. */
#pragma once

#include "libcommon/base/base.h"

enum { HANDSHAKE_KEY_SIZE = 25, HANDSHAKE_ACCEPT_SIZE = 29, HANDSHAKE_MAX_ANSWER = 16384 };

/* The values of a request's headers, each NULL if absent. */
struct handshake_offer {
	const char *upgrade, *connection;
	const char *version, *key; /* Sec-WebSocket-... */
};

/* The status to answer with: 101 with the value of Sec-WebSocket-Accept, or 426 or 400 with the
 * cause. */
int handshake_check_offer(const struct handshake_offer *offer, char accept[HANDSHAKE_ACCEPT_SIZE],
			  struct error *error);

/* Whether a server's answer, up to its empty line, opens the socket that `key` asked for. `status`
 * is 0 if it is not HTTP. */
bool handshake_check_answer(const char *answer, const char *key, int *status, struct error *error);

/* The first item of a header's comma-separated list that starts with `prefix`, in any case, and its
 * length. NULL if there is none, or no list. */
const char *handshake_find_item(const char *list, const char *prefix, size_t *length);
bool handshake_has_item(const char *list, const char *item);
