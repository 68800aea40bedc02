#include "broker/de/chunks.h"

#include "libcommon/base/cursor.h"
#include "libcommon/de/protocol.h"

#include <stdlib.h>
#include <sys/param.h>

struct chunks_partial {
	struct address source;
	int64_t heard_ms;
	uint32_t next;
	bool dropped; /* its remaining chunks are ignored, and not counted again */
	uint8_t *bytes;
	size_t length, capacity;
};

bool chunks_same_source(const struct address *a, const struct address *b)
{
	return a->length == b->length && memcmp(&a->storage, &b->storage, a->length) == 0;
}

static void drop_partial(struct chunks *chunks, struct chunks_partial *partial, uint64_t *counter)
{
	if (partial->dropped)
		return;
	(*counter)++;
	chunks->bytes -= partial->length;
	free(partial->bytes);
	partial->bytes = NULL;
	partial->length = 0;
	partial->dropped = true;
}

static void forget(struct chunks *chunks, struct chunks_partial *partial)
{
	size_t at = 0;

	while (chunks->partials[at] != partial)
		at++;
	chunks->partials[at] = chunks->partials[--chunks->count];
	chunks->partials[chunks->count] = NULL;
	chunks->bytes -= partial->length;
	free(partial->bytes);
	free(partial);
}

static void give_up(struct chunks *chunks, struct chunks_partial *partial, uint64_t *counter)
{
	drop_partial(chunks, partial, counter);
	forget(chunks, partial);
}

static struct chunks_partial *stalest(const struct chunks *chunks,
				      const struct chunks_partial *spared)
{
	struct chunks_partial *found = NULL;

	for (size_t i = 0; i < chunks->count; i++) {
		struct chunks_partial *each = chunks->partials[i];

		if (each != spared && (!found || each->heard_ms < found->heard_ms))
			found = each;
	}
	return found;
}

void chunks_expire(struct chunks *chunks, int64_t now_ms)
{
	for (struct chunks_partial *partial;
	     (partial = stalest(chunks, NULL)) && now_ms - partial->heard_ms > CHUNKS_PATIENCE_MS;)
		give_up(chunks, partial, &chunks->gaps);
}

static struct chunks_partial *find(const struct chunks *chunks, const struct address *source)
{
	for (size_t i = 0; i < chunks->count; i++)
		if (chunks_same_source(&chunks->partials[i]->source, source))
			return chunks->partials[i];
	return NULL;
}

static void evict(struct chunks *chunks, const struct chunks_partial *spared)
{
	struct chunks_partial *partial = stalest(chunks, spared);

	chunks->problem = "over 64 messages, or 16 MiB, were arriving at once";
	if (partial)
		give_up(chunks, partial, &chunks->over_limit);
}

static struct chunks_partial *begin(struct chunks *chunks, const struct address *source)
{
	struct chunks_partial *partial = NEW(struct chunks_partial);

	if (chunks->count == CHUNKS_MAX_PARTIALS)
		evict(chunks, NULL);
	partial->source = *source;
	chunks->partials[chunks->count++] = partial;
	return partial;
}

static void append(struct chunks *chunks, struct chunks_partial *partial, struct reader piece)
{
	if (partial->length + piece.left > DE_MAX_MESSAGE) {
		chunks->problem = "it is over 4 MiB";
		drop_partial(chunks, partial, &chunks->over_limit);
	}
	if (partial->dropped || !piece.left)
		return;
	while (chunks->bytes + piece.left > CHUNKS_MAX_BYTES)
		evict(chunks, partial);
	if (partial->length + piece.left > partial->capacity) {
		partial->capacity = MIN(2 * (partial->length + piece.left), DE_MAX_MESSAGE);
		partial->bytes = xreallocarray(partial->bytes, partial->capacity, 1);
	}
	memcpy(partial->bytes + partial->length, piece.at, piece.left);
	partial->length += piece.left;
	chunks->bytes += piece.left;
}

static enum chunks_result refuse(struct chunks *chunks, const char *problem)
{
	chunks->malformed++;
	chunks->problem = problem;
	return CHUNKS_DROPPED;
}

static enum chunks_result finish(struct chunks *chunks, struct chunks_partial *partial,
				 struct reader piece, struct chunks_message *out)
{
	append(chunks, partial, piece);

	const char *problem = de_envelope_parse(partial->bytes, partial->length, &out->envelope);
	enum chunks_result result = CHUNKS_DROPPED;

	if (!problem) {
		out->bytes = out->joined = partial->bytes;
		out->length = partial->length;
		partial->bytes = NULL;
		result = CHUNKS_MESSAGE;
	} else if (!partial->dropped) {
		refuse(chunks, problem);
	}
	forget(chunks, partial);
	return result;
}

/* A last chunk bears no number, so only its content tells whether it is a message of its own. */
static enum chunks_result take_last(struct chunks *chunks, struct chunks_partial *partial,
				    struct reader piece, struct chunks_message *out)
{
	const char *problem = de_envelope_parse(piece.at, piece.left, &out->envelope);

	if (problem)
		return partial ? finish(chunks, partial, piece, out) : refuse(chunks, problem);
	/* The Node client sends its ID in the middle of a long message. */
	if (partial && out->envelope.type != DE_TYPE_MODULE_ID)
		give_up(chunks, partial, &chunks->gaps);
	out->bytes = piece.at;
	out->length = piece.left;
	out->joined = NULL;
	return CHUNKS_MESSAGE;
}

enum chunks_result chunks_take(struct chunks *chunks, const struct address *source,
			       const uint8_t *datagram, size_t length, int64_t now_ms,
			       struct chunks_message *out)
{
	struct reader piece = reader_of(datagram, length);
	uint32_t number = read_le(&piece, CHUNK_HEADER_SIZE);
	struct chunks_partial *partial = find(chunks, source);

	if (piece.overrun)
		return refuse(chunks, "it has no chunk number");
	if (number == CHUNK_LAST)
		return take_last(chunks, partial, piece, out);
	/* Unix sockets without a name all look alike, so their chunks could mix. */
	if (source->length <= sizeof(sa_family_t))
		return refuse(chunks, "a socket without a name sent it in chunks");
	if (partial && number == 0)
		give_up(chunks, partial, &chunks->gaps);
	if (!partial || number == 0)
		partial = begin(chunks, source);
	if (number != partial->next++)
		drop_partial(chunks, partial, &chunks->gaps);
	partial->heard_ms = now_ms;
	append(chunks, partial, piece);
	return partial->dropped ? CHUNKS_DROPPED : CHUNKS_NEED_MORE;
}
