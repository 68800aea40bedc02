/* Requests and replies. Each open request is remembered, so that only the client that was asked can
 * answer it and its loss can be reported at once. It counts against the asker's limit. */
#include "broker/bus/broker.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/metrics.h"
#include "libcommon/bus/topic.h"
#include "libcommon/de/protocol.h"

#include <stdlib.h>

enum { MAX_OPEN = 4096, MAX_OPEN_WITH_URGENT = 2 * MAX_OPEN };
enum { TO, VERB, NAME_COUNT };

struct call {
	TAILQ_ENTRY(call) by_asker, by_server;
	struct peer *asker, *server;
	uint64_t id;
	int64_t deadline_ms;
	bool urgent;
};

static void reply(struct peer *asker, uint64_t id, bool urgent, enum bus_outcome outcome,
		  const void *payload, size_t length)
{
	struct frame frame = frame_of(FRAME_REPLY, "", payload, length);

	frame.flags = outcome;
	frame.id = id;
	channel_send(asker->commands->channel, &frame, urgent);
}

static void call_free(struct call *call)
{
	TAILQ_REMOVE(&call->asker->asked, call, by_asker);
	TAILQ_REMOVE(&call->server->owed, call, by_server);
	call->asker->asked_count--;
	free(call);
}

static void forget_asked(struct peer *asker, int64_t expired_by_ms)
{
	struct call *next;

	for (struct call *call = TAILQ_FIRST(&asker->asked); call; call = next) {
		next = TAILQ_NEXT(call, by_asker);
		if (call->deadline_ms <= expired_by_ms)
			call_free(call);
	}
}

static bool forward(struct peer *asker, struct peer *server, const char *verb,
		    const struct frame *request)
{
	bool urgent = request->flags & FRAME_URGENT;
	struct frame frame = *request;
	char route[3 * BUS_NAME_SIZE];

	if (asker->asked_count >= MAX_OPEN)
		forget_asked(asker, clock_now_ms());
	if (asker->asked_count >= (urgent ? MAX_OPEN_WITH_URGENT : MAX_OPEN))
		return false;
	TEXT_SET(route, "%s %s %s", asker->name, asker->class_name, verb);
	frame.topic = route;
	frame.topic_length = strlen(route);
	if (!channel_send_request(server->commands->channel, &frame))
		return false;

	struct call *call = NEW(struct call);

	*call = (struct call){ .asker = asker,
			       .server = server,
			       .id = frame.id,
			       .deadline_ms = frame.time_ms,
			       .urgent = urgent };
	TAILQ_INSERT_TAIL(&asker->asked, call, by_asker);
	TAILQ_INSERT_TAIL(&server->owed, call, by_server);
	asker->asked_count++;
	return true;
}

static void collect_metrics(void *context, struct metrics *metrics)
{
	const struct broker *broker = context;

	metrics_gauge(metrics, "bus_clients", "Clients on the bus.", (double)broker->peers.count);
	metrics_gauge(metrics, "bus_retained_topics", "Topics that hold state.",
		      (double)broker->retained_count);
	metrics_gauge(metrics, "bus_retained_bytes", "The size of that state.",
		      (double)broker->retained_bytes);
}

/* Takes the reference. */
static void answer(struct peer *asker, uint64_t id, json_t *value)
{
	char *text = json_to_text(value);
	size_t length = strlen(text);

	if (length > BUS_MAX_PAYLOAD)
		reply(asker, id, false, BUS_INVALID, NULL, 0);
	else
		reply(asker, id, false, BUS_ANSWERED, text, length);
	free(text);
	json_decref(value);
}

/* BUS_ANSWERED if it is answered or on its way, or else why not. */
static enum bus_outcome route(struct peer *asker, const char *to, const char *verb,
			      const struct frame *frame)
{
	struct peer *server = table_get(&asker->broker->peers, to);

	if (!access_may_ask(asker, to, server, verb)) {
		peers_refuse(asker, "%s may send %s to %s",
			     strcmp(asker->class_name, DE_PORT_CLASS) != 0 ? "only jobd"
									   : "no module port",
			     verb, to);
		return BUS_FORBIDDEN;
	}
	if (clock_now_ms() >= frame->time_ms)
		return BUS_EXPIRED;
	if (strcmp(to, BUS_BROKER) == 0) {
		bool modules = strcmp(verb, BUS_VERB_MODULES) == 0;

		if (!modules && strcmp(verb, BUS_VERB_METRICS) != 0)
			return BUS_NO_VERB;
		if (asker->commands->channel->blocked)
			return BUS_BUSY;
		answer(asker, frame->id,
		       modules ? peers_list(asker->broker)
			       : metrics_report(collect_metrics, asker->broker));
		return BUS_ANSWERED;
	}
	if (!server || !server->telemetry || server->commands->channel->ended)
		return BUS_NO_CLIENT;
	return forward(asker, server, verb, frame) ? BUS_ANSWERED : BUS_BUSY;
}

void calls_take_request(struct peer *asker, const struct frame *frame)
{
	char names[NAME_COUNT][BUS_NAME_SIZE];

	if (!frame_names(frame, NAME_COUNT, names)) {
		channel_fail(asker->commands->channel,
			     "a request's topic is a name and a verb, each " TOPIC_NAME_RULE);
		return;
	}

	enum bus_outcome outcome = route(asker, names[TO], names[VERB], frame);

	if (outcome != BUS_ANSWERED)
		reply(asker, frame->id, frame->flags & FRAME_URGENT, outcome, NULL, 0);
}

void calls_take_reply(struct peer *server, const struct frame *frame)
{
	struct call *call = TAILQ_FIRST(&server->owed);

	if (frame->flags != BUS_ANSWERED && frame->flags != BUS_NO_VERB &&
	    frame->flags != BUS_EXPIRED &&
	    !(access_stands_in(server) && frame->flags < BUS_OUTCOME_END)) {
		channel_fail(server->commands->channel, "a client cannot give the outcome %u",
			     frame->flags);
		return;
	}
	while (call && (call->id != frame->id || strcmp(call->asker->name, frame->topic) != 0))
		call = TAILQ_NEXT(call, by_server);
	if (!call)
		return;
	reply(call->asker, call->id, call->urgent, frame->flags, frame->payload, frame->length);
	call_free(call);
}

void calls_end_all(struct peer *peer)
{
	struct call *next;

	forget_asked(peer, NEVER);
	for (struct call *call = TAILQ_FIRST(&peer->owed); call; call = next) {
		next = TAILQ_NEXT(call, by_server);
		reply(call->asker, call->id, call->urgent, BUS_PEER_LOST, NULL, 0);
		call_free(call);
	}
}
