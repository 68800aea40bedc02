/* Frames that wait for a socket. It does no I/O: it says what to write and is told how much went.
 * A frame that has begun to leave is never replaced, passed or withdrawn. */
#pragma once

#include "libcommon/base/table.h"
#include "libcommon/bus/frame.h"

#include <sys/queue.h>
#include <sys/uio.h>

struct outbox {
	TAILQ_HEAD(parcel_list, parcel) parcels;
	struct table states; /* topic to the parcel that a newer value would replace */
	size_t bytes;	     /* not yet written */
	size_t parcel_count;
	size_t written; /* of the first parcel */
};

void outbox_init(struct outbox *outbox);
void outbox_clear(struct outbox *outbox);

/* Room at the end for whole frames, which the caller fills at once. */
uint8_t *outbox_extend(struct outbox *outbox, size_t size) NEVER_NULL;

/* Adds state that a later value may replace. True if it has itself replaced one, in its place, so
 * that a topic which changes often still gets its turn. */
bool outbox_put_state(struct outbox *outbox, const struct frame *frame);
bool outbox_has_state(const struct outbox *outbox, const char *topic);

/* Adds a frame by itself; an urgent one goes ahead of all but earlier urgent ones. */
void outbox_put(struct outbox *outbox, const struct frame *frame, bool urgent);

/* Takes back a request; false if any of it has left. */
bool outbox_withdraw(struct outbox *outbox, uint64_t request_id);

/* Roughly the memory in use, which many small frames make far more than their bytes. */
static inline size_t outbox_weight(const struct outbox *outbox)
{
	return outbox->bytes + outbox->parcel_count * 128;
}

size_t outbox_peek(const struct outbox *outbox, struct iovec *pieces, size_t max_pieces);
void outbox_consume(struct outbox *outbox, size_t bytes);
