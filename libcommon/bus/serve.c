/* The answering side of requests. */
#include "libcommon/base/clock.h"
#include "libcommon/bus/private.h"
#include "libcommon/daemon/log.h"

#include <stdlib.h>

enum { SENDER, SENDER_CLASS, VERB, NAME_COUNT };

struct handler {
	bus_call_fn *on_call;
	void *context;
};

struct open_call {
	struct bus_call call;
	LIST_ENTRY(open_call) link;
	struct bus *bus; /* NULL once the connection that brought it is gone */
	struct frame *request;
	json_t *json;
	char names[NAME_COUNT][BUS_NAME_SIZE];
};

void bus_serve(struct bus *bus, const char *verb, bus_call_fn *on_call, void *context)
{
	const struct handler handler = { on_call, context };

	free(table_put(&bus->handlers, verb ?: "", xmemdup(&handler, sizeof(handler))));
}

static void conclude(struct open_call *open, enum bus_outcome outcome, const void *payload,
		     size_t length)
{
	struct frame reply = frame_of(FRAME_REPLY, open->names[SENDER], payload, length);

	reply.flags = outcome;
	reply.id = open->call.sequence;
	if (open->bus)
		LIST_REMOVE(open, link);
	if (length > BUS_MAX_PAYLOAD)
		log_error("cannot answer %s: %zu bytes are over the limit of %d", open->names[VERB],
			  length, BUS_MAX_PAYLOAD);
	else if (open->bus)
		channel_send(open->bus->commands, &reply, open->call.urgent);
	json_decref(open->json);
	free(open->request);
	free(open);
}

void bus_calls_take(struct bus *bus, const struct frame *frame)
{
	struct open_call *open = NEW(struct open_call);

	if (!frame_names(frame, NAME_COUNT, open->names)) {
		channel_fail(bus->commands, "brokerd sent a request without its sender");
		free(open);
		return;
	}
	open->bus = bus;
	open->request = frame_copy(frame);
	open->call = (struct bus_call){ .verb = open->names[VERB],
					.sender = open->names[SENDER],
					.sender_class = open->names[SENDER_CLASS],
					.payload = open->request->payload,
					.length = frame->length,
					.deadline_ms = frame->time_ms,
					.sequence = frame->id,
					.urgent = frame->flags & FRAME_URGENT };
	LIST_INSERT_HEAD(&bus->calls, open, link);

	const struct handler *handler =
		table_get(&bus->handlers, open->call.verb) ?: table_get(&bus->handlers, "");

	if (clock_now_ms() >= frame->time_ms)
		conclude(open, BUS_EXPIRED, NULL, 0);
	else if (!handler)
		conclude(open, BUS_NO_VERB, NULL, 0);
	else
		handler->on_call(handler->context, &open->call);
}

json_t *bus_call_json(struct bus_call *call)
{
	struct open_call *open = CONTAINER_OF(call, struct open_call, call);
	struct error ignored;

	if (!open->json)
		open->json = json_parse(call->payload, call->length, &ignored);
	return open->json;
}

void bus_answer(struct bus_call *call, const void *payload, size_t length)
{
	conclude(CONTAINER_OF(call, struct open_call, call), BUS_ANSWERED, payload, length);
}

void bus_decline(struct bus_call *call, enum bus_outcome outcome)
{
	conclude(CONTAINER_OF(call, struct open_call, call), outcome, NULL, 0);
}

void bus_answer_json(struct bus_call *call, json_t *value)
{
	char *text = bus_take_json(value);

	bus_answer(call, text, strlen(text));
	free(text);
}

void bus_calls_detach(struct bus *bus)
{
	struct open_call *open;

	LIST_FOREACH(open, &bus->calls, link)
		open->bus = NULL;
	LIST_INIT(&bus->calls);
}
