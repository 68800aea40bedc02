/* Joins datagrams into messages, for each sender apart. Does no I/O. */
#pragma once

#include "libcommon/de/envelope.h"
#include "libcommon/net/address.h"

enum {
	CHUNK_HEADER_SIZE = 2,
	CHUNK_LAST = 0xffff,
	CHUNKS_MAX_PARTIALS = 64,
	CHUNKS_MAX_BYTES = 16 << 20,
	CHUNKS_PATIENCE_MS = 2000,
};

struct chunks_partial;

/* A zeroed one is ready. */
struct chunks {
	struct chunks_partial *partials[CHUNKS_MAX_PARTIALS];
	size_t count, bytes;
	uint64_t malformed, gaps, over_limit; /* messages dropped */
	const char *problem;		      /* why the latest malformed one was */
};

struct chunks_message {
	const uint8_t *bytes;
	size_t length;
	struct de_envelope envelope;
	void *joined; /* for free(); NULL if `bytes` point into the datagram */
};

enum chunks_result { CHUNKS_MESSAGE, CHUNKS_NEED_MORE, CHUNKS_DROPPED };

enum chunks_result chunks_take(struct chunks *chunks, const struct address *source,
			       const uint8_t *datagram, size_t length, int64_t now_ms,
			       struct chunks_message *out);

/* Gives up the messages whose next chunk is overdue; with NEVER, all of them. */
void chunks_expire(struct chunks *chunks, int64_t now_ms);

/* Compares UDP and Unix addresses alike, as the kernel gave them. */
bool chunks_same_source(const struct address *a, const struct address *b);
