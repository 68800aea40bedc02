#include "libcommon/bus/outbox.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_CHUNK_SIZE = 4096, MAX_CHUNK_SIZE = 64 << 10 };

/* Holds either several frames, with room for more, or one that can be passed, replaced or
 * withdrawn. */
struct chunk {
	TAILQ_ENTRY(chunk) link;
	size_t length, capacity;
	uint64_t request_id;
	bool urgent, replaceable;
	uint8_t bytes[];
};

void outbox_init(struct outbox *outbox)
{
	*outbox = (struct outbox){ 0 };
	TAILQ_INIT(&outbox->chunks);
}

static struct chunk *chunk_new(struct outbox *outbox, size_t capacity)
{
	struct chunk *chunk = xmalloc(sizeof(*chunk) + capacity);

	*chunk = (struct chunk){ .capacity = capacity };
	outbox->chunk_count++;
	return chunk;
}

static struct chunk *chunk_of(struct outbox *outbox, const struct frame *frame)
{
	struct chunk *chunk = chunk_new(outbox, frame_size(frame));

	frame_encode(frame, chunk->bytes);
	chunk->length = chunk->capacity;
	outbox->bytes += chunk->length;
	return chunk;
}

static void chunk_free(struct outbox *outbox, struct chunk *chunk)
{
	TAILQ_REMOVE(&outbox->chunks, chunk, link);
	outbox->chunk_count--;
	free(chunk);
}

void outbox_clear(struct outbox *outbox)
{
	outbox_consume(outbox, outbox->bytes);
	table_clear(&outbox->states, NULL);
}

uint8_t *outbox_extend(struct outbox *outbox, size_t size)
{
	struct chunk *last = TAILQ_LAST(&outbox->chunks, chunk_list);

	if (!last || last->capacity - last->length < size) {
		size_t room = last ? MIN(2 * last->length, MAX_CHUNK_SIZE) : FIRST_CHUNK_SIZE;

		last = chunk_new(outbox, MAX(room, size));
		TAILQ_INSERT_TAIL(&outbox->chunks, last, link);
	}
	last->length += size;
	outbox->bytes += size;
	return last->bytes + last->length - size;
}

bool outbox_put_state(struct outbox *outbox, const struct frame *frame)
{
	struct chunk *chunk = chunk_of(outbox, frame);
	struct chunk *older = table_put(&outbox->states, frame->topic, chunk);

	chunk->replaceable = true;
	if (!older) {
		TAILQ_INSERT_TAIL(&outbox->chunks, chunk, link);
		return false;
	}
	TAILQ_INSERT_BEFORE(older, chunk, link);
	outbox->bytes -= older->length;
	chunk_free(outbox, older);
	return true;
}

bool outbox_has_state(const struct outbox *outbox, const char *topic)
{
	return outbox->states.count && table_get(&outbox->states, topic);
}

static struct chunk *first_unsent(const struct outbox *outbox)
{
	struct chunk *first = TAILQ_FIRST(&outbox->chunks);

	return outbox->written ? TAILQ_NEXT(first, link) : first;
}

void outbox_put(struct outbox *outbox, const struct frame *frame, bool urgent)
{
	struct chunk *chunk = chunk_of(outbox, frame);
	struct chunk *passed = urgent ? first_unsent(outbox) : NULL;

	chunk->urgent = urgent;
	if (frame->type == FRAME_REQUEST)
		chunk->request_id = frame->id;
	while (passed && passed->urgent)
		passed = TAILQ_NEXT(passed, link);
	if (passed)
		TAILQ_INSERT_BEFORE(passed, chunk, link);
	else
		TAILQ_INSERT_TAIL(&outbox->chunks, chunk, link);
}

bool outbox_withdraw(struct outbox *outbox, uint64_t request_id)
{
	struct chunk *chunk = first_unsent(outbox);

	while (chunk && chunk->request_id != request_id)
		chunk = TAILQ_NEXT(chunk, link);
	if (!chunk)
		return false;
	outbox->bytes -= chunk->length;
	chunk_free(outbox, chunk);
	return true;
}

size_t outbox_peek(const struct outbox *outbox, struct iovec *pieces, size_t max_pieces)
{
	size_t count = 0, skip = outbox->written;

	for (struct chunk *chunk = TAILQ_FIRST(&outbox->chunks); chunk && count < max_pieces;
	     chunk = TAILQ_NEXT(chunk, link), skip = 0)
		pieces[count++] = (struct iovec){ chunk->bytes + skip, chunk->length - skip };
	return count;
}

void outbox_consume(struct outbox *outbox, size_t bytes)
{
	struct chunk *chunk = TAILQ_FIRST(&outbox->chunks);

	outbox->bytes -= bytes;
	outbox->written += bytes;
	while (chunk && outbox->written) {
		struct chunk *next = TAILQ_NEXT(chunk, link);

		if (chunk->replaceable)
			table_remove(&outbox->states, (char *)chunk->bytes + FRAME_HEADER_SIZE);
		chunk->replaceable = false;
		if (outbox->written < chunk->length)
			break;
		outbox->written -= chunk->length;
		chunk_free(outbox, chunk);
		chunk = next;
	}
}
