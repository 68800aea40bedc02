#include "broker/sitelink/state_sender.h"

#include "libcommon/base/table.h"
#include "libcommon/bus/topic.h"

#include <event2/buffer.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/queue.h>

enum {
	BATCH_BYTES = 32 << 10,
	MAX_EVENT_BYTES = 256 << 10,
	/* An empty batch this often shows the centre that the last one was lost. */
	IDLE_BATCH_MS = 1000,

	/* The window grows while the centre confirms in good time, and shrinks when it does not. */
	MIN_WINDOW = 4 << 10,
	FIRST_WINDOW = 16 << 10,
	MAX_WINDOW = 4 << 20,
	GOOD_QUEUEING_MS = 250,
	BAD_QUEUEING_MS = 500,
};

struct value {
	TAILQ_ENTRY(value) link;
	struct bus_message last; /* owns its topic and payload */
	int64_t due_ms;
	bool waiting, paced;
};

struct state_sender {
	int64_t period_ms;
	struct table values;
	TAILQ_HEAD(, value) waiting;
	struct evbuffer *events, *batch;

	int64_t session, sent, confirmed, window;
	int64_t batch_ms, shrunk_ms, least_delay_ms;
	size_t initial_left; /* values at the head of the queue that complete the session's first
				copy */
	struct state_sender_counts counts;
};

struct state_sender *state_sender_new(int64_t period_ms)
{
	struct state_sender *sender = NEW(struct state_sender);

	sender->period_ms = period_ms;
	TAILQ_INIT(&sender->waiting);
	sender->events = must(evbuffer_new());
	sender->batch = must(evbuffer_new());
	return sender;
}

static void value_free(void *pointer)
{
	struct value *value = pointer;

	free((char *)value->last.topic);
	free((void *)value->last.payload);
	free(value);
}

void state_sender_free(struct state_sender *sender)
{
	table_clear(&sender->values, value_free);
	evbuffer_free(sender->events);
	evbuffer_free(sender->batch);
	free(sender);
}

const struct state_sender_counts *state_sender_counts(const struct state_sender *sender)
{
	return &sender->counts;
}

static void enqueue(struct state_sender *sender, struct value *value)
{
	if (!value->waiting)
		TAILQ_INSERT_TAIL(&sender->waiting, value, link);
	value->waiting = true;
}

static struct value *value_of(struct state_sender *sender, const char *topic)
{
	struct value *value = table_get(&sender->values, topic);

	if (!value) {
		value = NEW(struct value);
		value->last.topic = xstrdup(topic);
		value->paced = topic_matches("vehicle.*.*", topic) &&
			       !topic_matches("vehicle.*.status", topic) &&
			       !topic_matches("vehicle.*.control", topic);
		table_put(&sender->values, topic, value);
	}
	return value;
}

void state_sender_hear_topic(struct state_sender *sender, const struct bus_message *message)
{
	if (!wire_carries(message->topic, message->retained))
		return;
	if (!message->retained) {
		if (evbuffer_get_length(sender->events) + message->length > MAX_EVENT_BYTES)
			sender->counts.events_dropped++;
		else
			wire_add_topic(sender->events, message);
		return;
	}

	struct value *value = value_of(sender, message->topic);
	const char *topic = value->last.topic;
	void *payload = xreallocarray((void *)value->last.payload, message->length + 1, 1);

	if (message->length)
		memcpy(payload, message->payload, message->length);
	value->last = *message;
	value->last.topic = topic;
	value->last.payload = payload;
	sender->counts.replaced += value->waiting;
	enqueue(sender, value);
}

/* The journal's head goes last: a reader takes it to mean that it has every control topic. */
static void begin_session(struct state_sender *sender, int64_t session)
{
	sender->session = session;
	sender->sent = sender->confirmed = sender->batch_ms = 0;
	sender->window = FIRST_WINDOW;
	sender->least_delay_ms = SILENCE_MS;
	sender->initial_left = sender->values.count;
	evbuffer_drain(sender->events, evbuffer_get_length(sender->events));
	TAILQ_INIT(&sender->waiting);
	TABLE_FOREACH(slot, &sender->values) {
		struct value *value = slot->value;

		value->due_ms = 0;
		value->waiting = true;
		if (topic_matches("jobd.*.head", slot->key))
			TAILQ_INSERT_TAIL(&sender->waiting, value, link);
		else
			TAILQ_INSERT_HEAD(&sender->waiting, value, link);
	}
}

void state_sender_hear_centre(struct state_sender *sender, const struct wire_message *beat,
			      int64_t now_ms)
{
	if (beat->session != sender->session)
		begin_session(sender, beat->session);
	if (beat->offset <= sender->confirmed || beat->offset > sender->sent)
		return;

	/* The beat that confirms a batch echoes that batch's stamp. */
	int64_t delay_ms = now_ms - beat->echo.stamp_ms - beat->echo.held_ms;
	bool limiting = sender->sent - sender->confirmed >= sender->window / 2;

	sender->least_delay_ms = MIN(sender->least_delay_ms, delay_ms);
	delay_ms -= sender->least_delay_ms;
	if (delay_ms > BAD_QUEUEING_MS && beat->echo.stamp_ms > sender->shrunk_ms) {
		sender->window = MAX(sender->window / 2, MIN_WINDOW);
		sender->shrunk_ms = now_ms;
	} else if (delay_ms < GOOD_QUEUEING_MS && limiting) {
		sender->window =
			MIN(sender->window + (beat->offset - sender->confirmed) / 2, MAX_WINDOW);
	}
	sender->confirmed = beat->offset;
}

static void take_value(struct state_sender *sender, struct value *value, int64_t now_ms)
{
	wire_add_topic(sender->batch, &value->last);
	TAILQ_REMOVE(&sender->waiting, value, link);
	value->waiting = false;
	/* Half a period of slack lets a source at just this rate through despite its jitter. */
	if (value->paced)
		value->due_ms =
			MAX(value->due_ms, now_ms - sender->period_ms / 2) + sender->period_ms;
	sender->initial_left -= sender->initial_left > 0;
	sender->counts.values++;
	if (value->last.cleared)
		value_free(table_remove(&sender->values, value->last.topic));
}

bool state_sender_next(struct state_sender *sender, int64_t now_ms, struct wire_message *batch)
{
	int64_t room = MIN(sender->window - (sender->sent - sender->confirmed), BATCH_BYTES);
	struct value *next;

	if (!sender->session)
		return false;
	evbuffer_drain(sender->batch, evbuffer_get_length(sender->batch));
	for (struct value *value = TAILQ_FIRST(&sender->waiting);
	     value && (int64_t)evbuffer_get_length(sender->batch) < room; value = next) {
		next = TAILQ_NEXT(value, link);
		if (value->due_ms <= now_ms)
			take_value(sender, value, now_ms);
	}
	if (room > 0)
		evbuffer_add_buffer(sender->batch, sender->events);

	size_t length = evbuffer_get_length(sender->batch);

	if (!length && now_ms - sender->batch_ms < IDLE_BATCH_MS)
		return false;
	*batch = (struct wire_message){ .kind = WIRE_STATE,
					.stamp_ms = now_ms,
					.session = sender->session,
					.offset = sender->sent,
					.whole = !sender->initial_left,
					.payload = evbuffer_pullup(sender->batch, -1),
					.length = length };
	sender->sent += (int64_t)length;
	sender->counts.bytes += length;
	sender->batch_ms = now_ms;
	return true;
}
