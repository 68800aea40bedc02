#include "broker/sitelink/outflow.h"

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

struct outflow {
	int64_t period_ms;
	struct table values;
	TAILQ_HEAD(, value) waiting;
	struct evbuffer *events, *batch;

	int64_t session, sent, confirmed, window;
	int64_t batch_ms, shrunk_ms, least_delay_ms;
	size_t owed; /* how many of the first that wait are the session's first values */
	struct outflow_figures figures;
};

struct outflow *outflow_new(int64_t period_ms)
{
	struct outflow *outflow = NEW(struct outflow);

	outflow->period_ms = period_ms;
	TAILQ_INIT(&outflow->waiting);
	outflow->events = must(evbuffer_new());
	outflow->batch = must(evbuffer_new());
	return outflow;
}

static void value_free(void *pointer)
{
	struct value *value = pointer;

	free((char *)value->last.topic);
	free((void *)value->last.payload);
	free(value);
}

void outflow_free(struct outflow *outflow)
{
	table_clear(&outflow->values, value_free);
	evbuffer_free(outflow->events);
	evbuffer_free(outflow->batch);
	free(outflow);
}

const struct outflow_figures *outflow_figures(const struct outflow *outflow)
{
	return &outflow->figures;
}

static void enqueue(struct outflow *outflow, struct value *value)
{
	if (!value->waiting)
		TAILQ_INSERT_TAIL(&outflow->waiting, value, link);
	value->waiting = true;
}

static struct value *value_of(struct outflow *outflow, const char *topic)
{
	struct value *value = table_get(&outflow->values, topic);

	if (!value) {
		value = NEW(struct value);
		value->last.topic = xstrdup(topic);
		value->paced = topic_matches("vehicle.*.*", topic) &&
			       !topic_matches("vehicle.*.status", topic) &&
			       !topic_matches("vehicle.*.control", topic);
		table_put(&outflow->values, topic, value);
	}
	return value;
}

void outflow_hear_topic(struct outflow *outflow, const struct bus_message *message)
{
	if (!wire_carries(message->topic, message->retained))
		return;
	if (!message->retained) {
		if (evbuffer_get_length(outflow->events) + message->length > MAX_EVENT_BYTES)
			outflow->figures.events_dropped++;
		else
			wire_add_topic(outflow->events, message);
		return;
	}

	struct value *value = value_of(outflow, message->topic);
	const char *topic = value->last.topic;
	void *payload = xreallocarray((void *)value->last.payload, message->length + 1, 1);

	if (message->length)
		memcpy(payload, message->payload, message->length);
	value->last = *message;
	value->last.topic = topic;
	value->last.payload = payload;
	outflow->figures.replaced += value->waiting;
	enqueue(outflow, value);
}

/* The journal's head goes last: a reader takes it to mean that it has every control topic. */
static void begin_session(struct outflow *outflow, int64_t session)
{
	outflow->session = session;
	outflow->sent = outflow->confirmed = outflow->batch_ms = 0;
	outflow->window = FIRST_WINDOW;
	outflow->least_delay_ms = SILENCE_MS;
	outflow->owed = outflow->values.count;
	evbuffer_drain(outflow->events, evbuffer_get_length(outflow->events));
	TAILQ_INIT(&outflow->waiting);
	TABLE_FOREACH(slot, &outflow->values) {
		struct value *value = slot->value;

		value->due_ms = 0;
		value->waiting = true;
		if (topic_matches("jobd.*.head", slot->key))
			TAILQ_INSERT_TAIL(&outflow->waiting, value, link);
		else
			TAILQ_INSERT_HEAD(&outflow->waiting, value, link);
	}
}

void outflow_hear_centre(struct outflow *outflow, const struct wire_message *beat, int64_t now_ms)
{
	if (beat->session != outflow->session)
		begin_session(outflow, beat->session);
	if (beat->offset <= outflow->confirmed || beat->offset > outflow->sent)
		return;

	/* The beat that confirms a batch echoes that batch's stamp. */
	int64_t delay_ms = now_ms - beat->echo.stamp_ms - beat->echo.held_ms;
	bool limiting = outflow->sent - outflow->confirmed >= outflow->window / 2;

	outflow->least_delay_ms = MIN(outflow->least_delay_ms, delay_ms);
	delay_ms -= outflow->least_delay_ms;
	if (delay_ms > BAD_QUEUEING_MS && beat->echo.stamp_ms > outflow->shrunk_ms) {
		outflow->window = MAX(outflow->window / 2, MIN_WINDOW);
		outflow->shrunk_ms = now_ms;
	} else if (delay_ms < GOOD_QUEUEING_MS && limiting) {
		outflow->window =
			MIN(outflow->window + (beat->offset - outflow->confirmed) / 2, MAX_WINDOW);
	}
	outflow->confirmed = beat->offset;
}

static void take_value(struct outflow *outflow, struct value *value, int64_t now_ms)
{
	wire_add_topic(outflow->batch, &value->last);
	TAILQ_REMOVE(&outflow->waiting, value, link);
	value->waiting = false;
	/* Half a period of slack lets a source at just this rate through despite its jitter. */
	if (value->paced)
		value->due_ms =
			MAX(value->due_ms, now_ms - outflow->period_ms / 2) + outflow->period_ms;
	outflow->owed -= outflow->owed > 0;
	outflow->figures.values++;
	if (value->last.cleared)
		value_free(table_remove(&outflow->values, value->last.topic));
}

bool outflow_next(struct outflow *outflow, int64_t now_ms, struct wire_message *batch)
{
	int64_t room = MIN(outflow->window - (outflow->sent - outflow->confirmed), BATCH_BYTES);
	struct value *next;

	if (!outflow->session)
		return false;
	evbuffer_drain(outflow->batch, evbuffer_get_length(outflow->batch));
	for (struct value *value = TAILQ_FIRST(&outflow->waiting);
	     value && (int64_t)evbuffer_get_length(outflow->batch) < room; value = next) {
		next = TAILQ_NEXT(value, link);
		if (value->due_ms <= now_ms)
			take_value(outflow, value, now_ms);
	}
	if (room > 0)
		evbuffer_add_buffer(outflow->batch, outflow->events);

	size_t length = evbuffer_get_length(outflow->batch);

	if (!length && now_ms - outflow->batch_ms < IDLE_BATCH_MS)
		return false;
	*batch = (struct wire_message){ .kind = WIRE_STATE,
					.stamp_ms = now_ms,
					.session = outflow->session,
					.offset = outflow->sent,
					.whole = !outflow->owed,
					.payload = evbuffer_pullup(outflow->batch, -1),
					.length = length };
	outflow->sent += (int64_t)length;
	outflow->figures.bytes += length;
	outflow->batch_ms = now_ms;
	return true;
}
