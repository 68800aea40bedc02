/* The client's publications and subscriptions. */
#include "libcommon/base/clock.h"
#include "libcommon/bus/private.h"
#include "libcommon/bus/topic.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>

struct bus_subscription {
	TAILQ_ENTRY(bus_subscription) link;
	struct bus *bus;
	uint64_t id;
	char *pattern;
	bus_message_fn *on_message; /* NULL once ended */
	void *context;
};

static bool can_publish(const char *topic, size_t length)
{
	if (!topic_is_valid(topic))
		log_error("cannot publish '%s': a topic is " TOPIC_RULE, topic);
	else if (length > BUS_MAX_PAYLOAD)
		log_error("cannot publish %s: %zu bytes are over the limit of %d", topic, length,
			  BUS_MAX_PAYLOAD);
	else
		return true;
	return false;
}

bool bus_publish(struct bus *bus, const char *topic, const void *payload, size_t length)
{
	if (!can_publish(topic, length) || !bus->connected)
		return false;

	struct frame frame = frame_of(FRAME_EVENT, topic, payload, length);

	frame.time_ms = channel_stamp_ms(bus->telemetry);
	return channel_send_event(bus->telemetry, &frame);
}

static bool retain(struct bus *bus, const char *topic, const void *payload, size_t length,
		   int64_t stamp_ms, uint8_t flags)
{
	if (!can_publish(topic, length))
		return false;

	struct frame frame = frame_of(FRAME_STATE, topic, payload, length);

	frame.flags = flags;
	frame.time_ms = stamp_ms ?: clock_now_ms();
	if (bus->connected)
		channel_send_state(bus->telemetry, &frame);
	free(table_put(&bus->retained, topic, frame_copy(&frame)));
	return true;
}

bool bus_retain(struct bus *bus, const char *topic, const void *payload, size_t length,
		int64_t stamp_ms)
{
	return retain(bus, topic, payload, length, stamp_ms, 0);
}

bool bus_retain_orphan(struct bus *bus, const char *topic, const void *payload, size_t length,
		       int64_t stamp_ms)
{
	return retain(bus, topic, payload, length, stamp_ms, FRAME_ORPHANED);
}

void bus_clear(struct bus *bus, const char *topic)
{
	if (!can_publish(topic, 0))
		return;

	struct frame frame = frame_of(FRAME_STATE, topic, NULL, 0);

	frame.flags = FRAME_CLEARED;
	if (bus->connected) {
		channel_send_state(bus->telemetry, &frame);
		free(table_remove(&bus->retained, topic));
	} else {
		free(table_put(&bus->retained, topic, frame_copy(&frame)));
	}
}

bool bus_publish_json(struct bus *bus, const char *topic, json_t *value)
{
	char *text = bus_take_json(value);
	bool queued = bus_publish(bus, topic, text, strlen(text));

	free(text);
	return queued;
}

bool bus_retain_json(struct bus *bus, const char *topic, json_t *value, int64_t stamp_ms)
{
	char *text = bus_take_json(value);
	bool kept = bus_retain(bus, topic, text, strlen(text), stamp_ms);

	free(text);
	return kept;
}

size_t bus_backlog(const struct bus *bus)
{
	return bus->connected ? bus->telemetry->outbox.bytes : 0;
}

/* Sent urgently on the command connection, so that it is in force before any later request. */
static void tell_broker(const struct bus_subscription *subscription, enum frame_type type)
{
	struct frame frame = frame_of(type, subscription->pattern, NULL, 0);

	frame.id = subscription->id;
	if (subscription->bus->connected)
		channel_send(subscription->bus->commands, &frame, true);
}

struct bus_subscription *bus_subscribe(struct bus *bus, const char *pattern,
				       bus_message_fn *on_message, void *context)
{
	if (!topic_is_pattern(pattern))
		return NULL;

	struct bus_subscription *subscription = NEW(struct bus_subscription);

	*subscription = (struct bus_subscription){ .bus = bus,
						   .id = ++bus->last_subscription_id,
						   .pattern = xstrdup(pattern),
						   .on_message = on_message,
						   .context = context };
	TAILQ_INSERT_TAIL(&bus->subscriptions, subscription, link);
	tell_broker(subscription, FRAME_SUBSCRIBE);
	return subscription;
}

static void free_subscriptions(struct bus *bus, bool all)
{
	struct bus_subscription *next;

	for (struct bus_subscription *each = TAILQ_FIRST(&bus->subscriptions); each; each = next) {
		next = TAILQ_NEXT(each, link);
		if (all || !each->on_message) {
			TAILQ_REMOVE(&bus->subscriptions, each, link);
			free(each->pattern);
			free(each);
		}
	}
	bus->unsubscribed = false;
}

void bus_unsubscribe(struct bus_subscription *subscription)
{
	if (!subscription)
		return;
	tell_broker(subscription, FRAME_UNSUBSCRIBE);
	subscription->on_message = NULL;
	subscription->bus->unsubscribed = true;
	if (!subscription->bus->delivering)
		free_subscriptions(subscription->bus, false);
}

void bus_topics_deliver(struct bus *bus, const struct frame *frame)
{
	bool state = frame->type == FRAME_STATE;
	uint64_t only = state ? frame->id : 0, newest = bus->last_subscription_id;
	const struct bus_message message = { .topic = frame->topic,
					     .payload = frame->payload,
					     .length = frame->length,
					     .stamp_ms = frame->time_ms,
					     .retained = state,
					     .orphaned = state && frame->flags & FRAME_ORPHANED,
					     .cleared = state && frame->flags & FRAME_CLEARED };
	struct bus_subscription *each;

	bus->delivering = true;
	TAILQ_FOREACH(each, &bus->subscriptions, link)
		if (each->on_message && (only ? each->id == only : each->id <= newest) &&
		    topic_matches(each->pattern, frame->topic))
			each->on_message(each->context, &message);
	bus->delivering = false;
	if (bus->unsubscribed)
		free_subscriptions(bus, false);
}

void bus_topics_resume(struct bus *bus)
{
	struct bus_subscription *each;

	TAILQ_FOREACH(each, &bus->subscriptions, link)
		tell_broker(each, FRAME_SUBSCRIBE);
	TABLE_FOREACH(slot, &bus->retained) {
		const struct frame *frame = slot->value;

		channel_send_state(bus->telemetry, frame);
		if (frame->flags & FRAME_CLEARED)
			free(table_remove(&bus->retained, frame->topic));
	}
}

void bus_topics_free(struct bus *bus)
{
	free_subscriptions(bus, true);
	table_clear(&bus->retained, free);
}
