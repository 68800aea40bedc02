#include "libcommon/bus/outbox.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_RUN_SIZE = 4096, MAX_RUN_SIZE = 64 << 10 };

/* Either a run of frames, with room to add more, or a single frame. */
struct parcel {
	TAILQ_ENTRY(parcel) link;
	size_t length, capacity;
	uint64_t request_id;
	bool urgent, replaceable;
	uint8_t bytes[];
};

void outbox_init(struct outbox *outbox)
{
	*outbox = (struct outbox){ 0 };
	TAILQ_INIT(&outbox->parcels);
}

static struct parcel *parcel_new(struct outbox *outbox, size_t capacity)
{
	struct parcel *parcel = xmalloc(sizeof(*parcel) + capacity);

	*parcel = (struct parcel){ .capacity = capacity };
	outbox->parcel_count++;
	return parcel;
}

static struct parcel *parcel_of(struct outbox *outbox, const struct frame *frame)
{
	struct parcel *parcel = parcel_new(outbox, frame_size(frame));

	frame_encode(frame, parcel->bytes);
	parcel->length = parcel->capacity;
	outbox->bytes += parcel->length;
	return parcel;
}

static void parcel_free(struct outbox *outbox, struct parcel *parcel)
{
	TAILQ_REMOVE(&outbox->parcels, parcel, link);
	outbox->parcel_count--;
	free(parcel);
}

void outbox_clear(struct outbox *outbox)
{
	outbox_consume(outbox, outbox->bytes);
	table_clear(&outbox->states, NULL);
}

uint8_t *outbox_extend(struct outbox *outbox, size_t size)
{
	struct parcel *last = TAILQ_LAST(&outbox->parcels, parcel_list);

	if (!last || last->capacity - last->length < size) {
		size_t room = last ? MIN(2 * last->length, MAX_RUN_SIZE) : FIRST_RUN_SIZE;

		last = parcel_new(outbox, MAX(room, size));
		TAILQ_INSERT_TAIL(&outbox->parcels, last, link);
	}
	last->length += size;
	outbox->bytes += size;
	return last->bytes + last->length - size;
}

bool outbox_put_state(struct outbox *outbox, const struct frame *frame)
{
	struct parcel *parcel = parcel_of(outbox, frame);
	struct parcel *older = table_put(&outbox->states, frame->topic, parcel);

	parcel->replaceable = true;
	if (!older) {
		TAILQ_INSERT_TAIL(&outbox->parcels, parcel, link);
		return false;
	}
	TAILQ_INSERT_BEFORE(older, parcel, link);
	outbox->bytes -= older->length;
	parcel_free(outbox, older);
	return true;
}

bool outbox_has_state(const struct outbox *outbox, const char *topic)
{
	return outbox->states.count && table_get(&outbox->states, topic);
}

static struct parcel *first_untouched(const struct outbox *outbox)
{
	struct parcel *first = TAILQ_FIRST(&outbox->parcels);

	return outbox->written ? TAILQ_NEXT(first, link) : first;
}

void outbox_put(struct outbox *outbox, const struct frame *frame, bool urgent)
{
	struct parcel *parcel = parcel_of(outbox, frame);
	struct parcel *passed = urgent ? first_untouched(outbox) : NULL;

	parcel->urgent = urgent;
	if (frame->type == FRAME_REQUEST)
		parcel->request_id = frame->id;
	while (passed && passed->urgent)
		passed = TAILQ_NEXT(passed, link);
	if (passed)
		TAILQ_INSERT_BEFORE(passed, parcel, link);
	else
		TAILQ_INSERT_TAIL(&outbox->parcels, parcel, link);
}

bool outbox_withdraw(struct outbox *outbox, uint64_t request_id)
{
	struct parcel *parcel = first_untouched(outbox);

	while (parcel && parcel->request_id != request_id)
		parcel = TAILQ_NEXT(parcel, link);
	if (!parcel)
		return false;
	outbox->bytes -= parcel->length;
	parcel_free(outbox, parcel);
	return true;
}

size_t outbox_peek(const struct outbox *outbox, struct iovec *pieces, size_t max_pieces)
{
	size_t count = 0, skip = outbox->written;

	for (struct parcel *parcel = TAILQ_FIRST(&outbox->parcels); parcel && count < max_pieces;
	     parcel = TAILQ_NEXT(parcel, link), skip = 0)
		pieces[count++] = (struct iovec){ parcel->bytes + skip, parcel->length - skip };
	return count;
}

void outbox_consume(struct outbox *outbox, size_t bytes)
{
	struct parcel *parcel = TAILQ_FIRST(&outbox->parcels);

	outbox->bytes -= bytes;
	outbox->written += bytes;
	while (parcel && outbox->written) {
		struct parcel *next = TAILQ_NEXT(parcel, link);

		if (parcel->replaceable)
			table_remove(&outbox->states, (char *)parcel->bytes + FRAME_HEADER_SIZE);
		parcel->replaceable = false;
		if (outbox->written < parcel->length)
			break;
		outbox->written -= parcel->length;
		parcel_free(outbox, parcel);
		parcel = next;
	}
}
