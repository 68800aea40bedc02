/* Publish and subscribe. Wildcards and access are worked out when a topic is first used and when a
 * subscription changes, so routing a message costs one look-up. */
#include "broker/bus/broker.h"
#include "libcommon/bus/topic.h"

#include <stdlib.h>

enum { MAX_SUBSCRIPTIONS = 4096, MAX_STATELESS_TOPICS = 16384 };

struct subscription {
	LIST_ENTRY(subscription) link;
	uint64_t id;
	char pattern[];
};

static struct reader_entry *find_reader(const struct topic *topic, const struct peer *peer)
{
	for (size_t i = 0; i < topic->reader_count; i++)
		if (topic->readers[i].peer == peer)
			return &topic->readers[i];
	return NULL;
}

static void add_match(struct topic *topic, struct peer *peer)
{
	struct reader_entry *reader = find_reader(topic, peer);

	if (!reader) {
		topic->readers =
			xreallocarray(topic->readers, topic->reader_count + 1, sizeof(*reader));
		reader = &topic->readers[topic->reader_count++];
		*reader = (struct reader_entry){ .peer = peer };
	}
	reader->matches++;
}

static void remove_match(struct topic *topic, const struct peer *peer, bool all)
{
	struct reader_entry *reader = find_reader(topic, peer);

	if (reader && (all || --reader->matches == 0))
		*reader = topic->readers[--topic->reader_count];
}

static void topic_free(void *value)
{
	struct topic *topic = value;

	free(topic->readers);
	free(topic->sole_publisher);
	free(topic->state);
	free(topic);
}

/* An entry without state is only a cache. */
static void forget_stateless(struct broker *broker)
{
	broker->recent = NULL;
	TABLE_FOREACH(slot, &broker->topics) {
		struct topic *topic = slot->value;

		if (!topic->state)
			topic_free(table_remove(&broker->topics, topic->name));
	}
}

struct topic *topics_get(struct broker *broker, const char *name)
{
	struct topic *topic = table_get(&broker->topics, name);
	size_t length = strlen(name);

	if (topic)
		return topic;
	if (broker->topics.count - broker->retained_count >= MAX_STATELESS_TOPICS)
		forget_stateless(broker);
	topic = xcalloc(1, sizeof(*topic) + length + 1);
	memcpy(topic->name, name, length + 1);
	topic->length = length;
	topic->sole_publisher = access_sole_publisher(name);
	TABLE_FOREACH(slot, &broker->peers) {
		struct peer *peer = slot->value;
		struct subscription *subscription;

		LIST_FOREACH(subscription, &peer->subscriptions, link)
			if (topic_matches(subscription->pattern, name))
				add_match(topic, peer);
	}
	table_put(&broker->topics, name, topic);
	return topic;
}

static struct topic *topic_of(struct peer *peer, const struct frame *frame)
{
	struct broker *broker = peer->broker;
	struct topic *topic = broker->recent;

	if (topic && topic->length == frame->topic_length &&
	    memcmp(topic->name, frame->topic, topic->length) == 0)
		return topic;
	topic = table_get_bytes(&broker->topics, frame->topic, frame->topic_length);
	if (!topic && strlen(frame->topic) == frame->topic_length && topic_is_valid(frame->topic))
		topic = topics_get(broker, frame->topic);
	if (!topic)
		channel_fail(peer->telemetry->channel, "a topic is " TOPIC_RULE);
	broker->recent = topic;
	return topic;
}

static bool may_publish(struct peer *peer, const struct topic *topic)
{
	if (!topic->sole_publisher || strcmp(topic->sole_publisher, peer->name) == 0)
		return true;
	peers_refuse(peer, "only %s may publish %s", topic->sole_publisher, topic->name);
	return false;
}

void topics_take_event(struct peer *peer, const struct frame *frame)
{
	const struct topic *topic = topic_of(peer, frame);

	if (!topic || !may_publish(peer, topic))
		return;
	for (size_t i = 0; i < topic->reader_count; i++)
		channel_forward_event(topic->readers[i].peer->telemetry->channel, frame);
}

void topics_take_state(struct peer *peer, const struct frame *frame)
{
	struct topic *topic = topic_of(peer, frame);
	bool clearing = frame->flags & FRAME_CLEARED;

	if (!topic)
		return;

	bool tidying = clearing && (!topic->state || topic->state->flags & FRAME_ORPHANED);

	if (!tidying && !may_publish(peer, topic))
		return;
	if (topic->owner && topic->owner != peer)
		peers_refuse(peer, "%s is the state of %s", topic->name, topic->owner->name);
	else if (clearing)
		retained_clear(peer->broker, topic);
	else
		retained_set(peer->broker, topic, peer, frame);
}

void topics_subscribe(struct peer *peer, const struct frame *frame)
{
	if (strlen(frame->topic) != frame->topic_length || !topic_is_pattern(frame->topic)) {
		channel_fail(peer->commands->channel, "a pattern is " TOPIC_PATTERN_RULE);
		return;
	}
	if (peer->subscription_count == MAX_SUBSCRIPTIONS) {
		peers_refuse(peer, "%s is over the limit of %d subscriptions", frame->topic,
			     MAX_SUBSCRIPTIONS);
		return;
	}

	struct subscription *subscription =
		xmalloc(sizeof(*subscription) + frame->topic_length + 1);

	subscription->id = frame->id;
	memcpy(subscription->pattern, frame->topic, frame->topic_length + 1);
	LIST_INSERT_HEAD(&peer->subscriptions, subscription, link);
	peer->subscription_count++;
	TABLE_FOREACH(slot, &peer->broker->topics) {
		if (topic_matches(subscription->pattern, slot->key)) {
			add_match(slot->value, peer);
			retained_replay(slot->value, peer, subscription->id);
		}
	}
}

void topics_unsubscribe(struct peer *peer, const struct frame *frame)
{
	struct subscription *subscription = LIST_FIRST(&peer->subscriptions);

	while (subscription && subscription->id != frame->id)
		subscription = LIST_NEXT(subscription, link);
	if (!subscription)
		return;
	TABLE_FOREACH(slot, &peer->broker->topics)
		if (topic_matches(subscription->pattern, slot->key))
			remove_match(slot->value, peer, false);
	LIST_REMOVE(subscription, link);
	peer->subscription_count--;
	free(subscription);
}

void topics_unsubscribe_all(struct peer *peer)
{
	struct subscription *next;

	if (!peer->subscription_count)
		return;
	TABLE_FOREACH(slot, &peer->broker->topics)
		remove_match(slot->value, peer, true);
	for (struct subscription *each = LIST_FIRST(&peer->subscriptions); each; each = next) {
		next = LIST_NEXT(each, link);
		free(each);
	}
	LIST_INIT(&peer->subscriptions);
	peer->subscription_count = 0;
}

void topics_free(struct broker *broker)
{
	table_clear(&broker->topics, topic_free);
}
