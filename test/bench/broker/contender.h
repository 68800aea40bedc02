/* The servers that the bus benchmark compares, each behind the same minimal client: blocking
 * sockets, large reads and writes, and no work beyond framing. */
#pragma once

#include "test/support/process.h"

struct contender_socket {
	int fd, spare_fd;
};

struct contender {
	const char *name;
	struct process *(*start)(const char *dir);

	/* A connection; unless `pattern` is NULL, its subscription is in force on return. */
	struct contender_socket (*join)(const struct process *server, const char *pattern);

	/* Writes a message with a payload of zeros; returns its size, and where the payload is. */
	size_t (*encode)(uint8_t *out, const char *topic, size_t length, size_t *payload_at);

	/* The size of what `bytes` start with, or 0 if it is not all there. The payload is NULL if
	 * that is not a message. */
	size_t (*decode)(const uint8_t *bytes, size_t size, const uint8_t **payload,
			 size_t *length);
};

extern const struct contender contender_brokerd, contender_nats;

void contender_leave(struct contender_socket socket);
