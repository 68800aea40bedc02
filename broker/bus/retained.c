/* The last value of each state topic: its owner, the limits on its size, and what becomes of it
 * when its owner leaves. */
#include "broker/bus/broker.h"
#include "libcommon/base/clock.h"

#include <stdlib.h>

enum { MAX_PER_PEER = 16 << 20, MAX_IN_ALL = 64 << 20, ENTRY_OVERHEAD = 256 };

static size_t weight(const struct frame *state)
{
	return state ? frame_size(state) + ENTRY_OVERHEAD : 0;
}

static void broadcast(const struct topic *topic, const struct frame *frame)
{
	for (size_t i = 0; i < topic->reader_count; i++)
		channel_send_state(topic->readers[i].peer->telemetry->channel, frame);
}

static void disown(struct topic *topic)
{
	TAILQ_REMOVE(&topic->owner->retained, topic, link);
	topic->owner->retained_count--;
	topic->owner->retained_bytes -= weight(topic->state);
	topic->owner = NULL;
}

static void discard(struct broker *broker, struct topic *topic)
{
	if (!topic->state)
		return;
	if (topic->owner)
		disown(topic);
	else if (topic->state->flags & FRAME_ORPHANED)
		TAILQ_REMOVE(&broker->orphans, topic, link);
	broker->retained_count--;
	broker->retained_bytes -= weight(topic->state);
	free(topic->state);
	topic->state = NULL;
}

void retained_clear(struct broker *broker, struct topic *topic)
{
	if (!topic->state)
		return;

	struct frame cleared = frame_of(FRAME_STATE, topic->name, NULL, 0);

	cleared.flags = FRAME_CLEARED;
	cleared.time_ms = clock_now_ms();
	discard(broker, topic);
	broadcast(topic, &cleared);
}

/* To make room, the state of clients that have left is dropped first. */
static bool make_room(struct broker *broker, const struct topic *topic, const struct peer *owner,
		      size_t needed)
{
	if (owner->retained_bytes - (topic->owner ? weight(topic->state) : 0) + needed >
	    MAX_PER_PEER)
		return false;
	while (broker->retained_bytes - weight(topic->state) + needed > MAX_IN_ALL) {
		if (TAILQ_EMPTY(&broker->orphans))
			return false;
		retained_clear(broker, TAILQ_FIRST(&broker->orphans));
	}
	return true;
}

void retained_set(struct broker *broker, struct topic *topic, struct peer *owner,
		  const struct frame *frame)
{
	if (owner && weight(frame) > weight(topic->owner ? topic->state : NULL) &&
	    !make_room(broker, topic, owner, weight(frame))) {
		peers_refuse(owner, "no room to retain %s: the limits are %d MiB each, %d in all",
			     topic->name, MAX_PER_PEER >> 20, MAX_IN_ALL >> 20);
		/* The value that it was to replace is no longer true. */
		retained_clear(broker, topic);
		return;
	}
	discard(broker, topic);
	topic->state = frame_copy(frame);
	topic->state->flags = owner && access_stands_in(owner) ? frame->flags & FRAME_ORPHANED : 0;
	topic->state->id = 0;
	topic->owner = owner;
	broker->retained_count++;
	broker->retained_bytes += weight(frame);
	if (owner) {
		TAILQ_INSERT_TAIL(&owner->retained, topic, link);
		owner->retained_count++;
		owner->retained_bytes += weight(frame);
	}
	broadcast(topic, topic->state);
}

void retained_replay(const struct topic *topic, struct peer *reader, uint64_t subscription_id)
{
	struct channel *channel = reader->telemetry->channel;

	if (!topic->state)
		return;

	struct frame replay = *topic->state;

	/* A value that replaces a queued one must go to every subscription that the queued one was
	 * for. */
	if (!outbox_has_state(&channel->outbox, topic->name))
		replay.id = subscription_id;
	channel_send_state(channel, &replay);
}

void retained_orphan_all(struct peer *owner)
{
	while (!TAILQ_EMPTY(&owner->retained)) {
		struct topic *topic = TAILQ_FIRST(&owner->retained);

		disown(topic);
		TAILQ_INSERT_TAIL(&owner->broker->orphans, topic, link);
		topic->state->flags = FRAME_ORPHANED;
		broadcast(topic, topic->state);
	}
}
