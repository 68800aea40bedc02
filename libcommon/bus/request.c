/* The asking side of requests. An outcome says "not delivered" only where that is certain. */
#include "libcommon/base/clock.h"
#include "libcommon/bus/private.h"
#include "libcommon/bus/shaped.h"
#include "libcommon/bus/topic.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_TIMEOUT_MS = 24 * 3600 * 1000 };

struct bus_pending {
	TAILQ_ENTRY(bus_pending) link;
	struct bus *bus;
	uint64_t id;
	struct event *timer;
	struct frame *held; /* while it waits for the first connection */
	bool wants_json, failed;
	enum bus_outcome failure; /* for the timer to report */
	bus_reply_fn *on_reply;
	void *context;
};

bool bus_outcome_not_delivered(enum bus_outcome outcome)
{
	return (outcome >= BUS_NO_BUS && outcome <= BUS_INVALID) || outcome == BUS_NO_LINE;
}

const char *bus_outcome_text(enum bus_outcome outcome)
{
	static const char *const texts[] = {
		[BUS_ANSWERED] = "answered",
		[BUS_NO_BUS] = "there is no connection to brokerd",
		[BUS_NO_CLIENT] = "no such client is on the bus",
		[BUS_NO_VERB] = "the client does not know that request",
		[BUS_FORBIDDEN] = "only jobd may command a link",
		[BUS_EXPIRED] = "the request expired on its way",
		[BUS_BUSY] = "too many requests are waiting",
		[BUS_INVALID] = "the request's name, verb or size is not valid",
		[BUS_TIMED_OUT] = "no answer came in time",
		[BUS_PEER_LOST] = "the client left the bus before it answered",
		[BUS_CONNECTION_LOST] = "brokerd was lost before the answer came",
		[BUS_NO_LINE] = "there is no connection to NATS",
		[BUS_LINE_LOST] = "the site was cut off before the answer came",
	};

	return texts[outcome];
}

static void pending_free(struct bus_pending *pending)
{
	TAILQ_REMOVE(&pending->bus->pending, pending, link);
	event_free(pending->timer);
	free(pending->held);
	free(pending);
}

static void finish(struct bus_pending *pending, struct bus_reply reply)
{
	bus_reply_fn *on_reply = pending->on_reply;
	void *context = pending->context;
	struct error ignored;

	if (on_reply && pending->wants_json && reply.length)
		reply.json = json_parse(reply.payload, reply.length, &ignored);
	pending_free(pending);
	if (on_reply)
		on_reply(context, &reply);
	json_decref(reply.json);
}

static void fail_soon(struct bus_pending *pending, enum bus_outcome failure)
{
	pending->failed = true;
	pending->failure = failure;
	event_active(pending->timer, EV_TIMEOUT, 0);
}

/* True if it had not left, and now never will. */
static bool withdraw(const struct bus_pending *pending)
{
	struct channel *commands = pending->bus->commands;

	return pending->held || (commands && outbox_withdraw(&commands->outbox, pending->id));
}

static void on_timer(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct bus_pending *pending = context;

	if (!pending->failed)
		pending->failure = withdraw(pending) ? BUS_EXPIRED : BUS_TIMED_OUT;
	finish(pending, (struct bus_reply){ .outcome = pending->failure, .payload = "" });
}

static void transmit(struct bus_pending *pending, const struct frame *frame)
{
	struct channel *commands = pending->bus->commands;

	if (!channel_send_request(commands, frame))
		fail_soon(pending, commands->ended ? BUS_NO_BUS : BUS_BUSY);
}

struct bus_pending *bus_request(struct bus *bus, const struct bus_request *request,
				const void *payload, size_t length)
{
	struct bus_pending *pending = NEW(struct bus_pending);
	int64_t now_ns = clock_now_ns(), timeout_ms = MIN(request->timeout_ms, MAX_TIMEOUT_MS);
	char route[2 * BUS_NAME_SIZE];

	/* Taken from the clock, ids go on rising after a restart. */
	bus->last_request_id = MAX(bus->last_request_id + 1, (uint64_t)now_ns);
	pending->bus = bus;
	pending->id = bus->last_request_id;
	pending->on_reply = request->on_reply;
	pending->context = request->context;
	pending->timer = must(evtimer_new(bus->base, on_timer, pending));
	TAILQ_INSERT_TAIL(&bus->pending, pending, link);
	if (!topic_is_name(request->to) || !topic_is_name(request->verb) ||
	    length > BUS_MAX_PAYLOAD) {
		fail_soon(pending, BUS_INVALID);
		return pending;
	}
	if (timeout_ms <= 0 || (!bus->connected && bus->reported)) {
		fail_soon(pending, timeout_ms <= 0 ? BUS_EXPIRED : BUS_NO_BUS);
		return pending;
	}
	TEXT_SET(route, "%s %s", request->to, request->verb);

	struct frame frame = frame_of(FRAME_REQUEST, route, payload, length);

	frame.flags = request->urgent ? FRAME_URGENT : 0;
	frame.time_ms = now_ns / 1000000 + timeout_ms;
	frame.id = pending->id;
	timer_after(pending->timer, timeout_ms);
	if (bus->connected)
		transmit(pending, &frame);
	else
		pending->held = frame_copy(&frame);
	return pending;
}

/* Takes over `text`. */
static struct bus_pending *request_text(struct bus *bus, const struct bus_request *request,
					char *text)
{
	struct bus_pending *pending = bus_request(bus, request, text, strlen(text));

	pending->wants_json = true;
	free(text);
	return pending;
}

struct bus_pending *bus_request_json(struct bus *bus, const struct bus_request *request,
				     json_t *value)
{
	return request_text(bus, request, bus_take_json(value));
}

struct bus_pending *bus_request_shaped(struct bus *bus, const struct bus_request *request,
				       const struct shape_field *shape, const void *value)
{
	return request_text(bus, request, shape_to_text(shape, value, 0));
}

void bus_cancel(struct bus_pending *pending)
{
	if (!pending)
		return;
	withdraw(pending);
	pending_free(pending);
}

void bus_requests_resume(struct bus *bus)
{
	struct bus_pending *pending;

	TAILQ_FOREACH(pending, &bus->pending, link) {
		if (pending->held && !pending->failed)
			transmit(pending, pending->held);
		free(pending->held);
		pending->held = NULL;
	}
}

void bus_requests_take_reply(struct bus *bus, const struct frame *frame)
{
	struct bus_pending *pending = TAILQ_FIRST(&bus->pending);

	while (pending && pending->id != frame->id)
		pending = TAILQ_NEXT(pending, link);
	if (frame->flags >= BUS_OUTCOME_END)
		channel_fail(bus->commands, "brokerd sent the unknown outcome %u", frame->flags);
	else if (pending)
		finish(pending,
		       (struct bus_reply){ frame->flags, frame->payload, frame->length, NULL });
}

void bus_requests_fail(struct bus *bus)
{
	struct bus_pending *pending;

	TAILQ_FOREACH(pending, &bus->pending, link)
		if (!pending->failed)
			fail_soon(pending, withdraw(pending) ? BUS_NO_BUS : BUS_CONNECTION_LOST);
}

void bus_requests_free(struct bus *bus)
{
	struct bus_pending *next;

	for (struct bus_pending *each = TAILQ_FIRST(&bus->pending); each; each = next) {
		next = TAILQ_NEXT(each, link);
		pending_free(each);
	}
}
