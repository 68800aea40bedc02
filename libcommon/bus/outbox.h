/* Frames that wait for a socket. The outbox does no I/O: outbox_peek() says what to write, and
 * outbox_consume() how much was written. A frame that is partly written is never replaced, passed
 * or withdrawn. */
#pragma once

#include "libcommon/base/table.h"
#include "libcommon/bus/frame.h"

#include <sys/queue.h>
#include <sys/uio.h>

struct outbox {
	TAILQ_HEAD(chunk_list, chunk) chunks;
	struct table states; /* topic to the chunk that a newer value would replace */
	size_t bytes;	     /* not yet written */
	size_t chunk_count;
	size_t written; /* of the first chunk */
};

void outbox_init(struct outbox *outbox);
void outbox_clear(struct outbox *outbox);

/* Room at the end for whole frames, which the caller fills at once. */
uint8_t *outbox_extend(struct outbox *outbox, size_t size) NEVER_NULL;

/* Adds a retained value. If an older one of that topic still waits, the new one takes its place in
 * the queue, so a topic that changes often is still sent; it then returns true. */
bool outbox_put_state(struct outbox *outbox, const struct frame *frame);
bool outbox_has_state(const struct outbox *outbox, const char *topic);

/* Adds a frame by itself; an urgent one goes ahead of all but earlier urgent ones. */
void outbox_put(struct outbox *outbox, const struct frame *frame, bool urgent);

/* Takes back a request; false if any of it has been written. */
bool outbox_withdraw(struct outbox *outbox, uint64_t request_id);

/* Roughly the memory in use, including the overhead of each chunk. */
static inline size_t outbox_weight(const struct outbox *outbox)
{
	return outbox->bytes + outbox->chunk_count * 128;
}

size_t outbox_peek(const struct outbox *outbox, struct iovec *pieces, size_t max_pieces);
void outbox_consume(struct outbox *outbox, size_t bytes);
