/* The socket, its connections, and which frames each kind of connection may send. */
#include "broker/bus/broker.h"
#include "libcommon/base/clock.h"
#include "libcommon/daemon/log.h"

#include <event2/event.h>
#include <event2/listener.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

static const struct route {
	void (*take)(struct peer *peer, const struct frame *frame);
	bool telemetry;
} routes[FRAME_TYPE_END] = {
	[FRAME_SUBSCRIBE] = { topics_subscribe, false },
	[FRAME_UNSUBSCRIBE] = { topics_unsubscribe, false },
	[FRAME_REQUEST] = { calls_take_request, false },
	[FRAME_REPLY] = { calls_take_reply, false },
	[FRAME_EVENT] = { topics_take_event, true },
	[FRAME_STATE] = { topics_take_state, true },
};

static void take_greeting(struct connection *connection, const struct frame *frame)
{
	if (frame->type == FRAME_HELLO && !connection->peer)
		peers_register(connection, frame);
	else if (frame->type == FRAME_ATTACH && !connection->peer)
		peers_attach(connection, frame);
	else
		channel_fail(connection->channel, "a frame of type %u came before the welcome",
			     frame->type);
}

static void on_frame(void *context, const struct frame *frame)
{
	struct connection *connection = context;
	struct peer *peer = connection->peer;
	const struct route *route = &routes[frame->type];

	if (frame->type == FRAME_BEAT && peer)
		return;
	if (!peer || !peer->telemetry) {
		take_greeting(connection, frame);
	} else if (route->take && route->telemetry == (connection == peer->telemetry)) {
		peer->received++;
		route->take(peer, frame);
	} else {
		channel_fail(connection->channel, "a frame of type %u does not belong on the %s",
			     frame->type,
			     connection == peer->telemetry ? "telemetry connection"
							   : "command connection");
	}
}

static void connection_free(struct connection *connection)
{
	if (!connection)
		return;
	LIST_REMOVE(connection, link);
	channel_free(connection->channel);
	free(connection);
}

static void say_goodbye(struct connection *connection, const char *reason)
{
	struct frame goodbye = frame_of(FRAME_GOODBYE, "", reason, strlen(reason));

	goodbye.id = connection->refused ? FRAME_HELLO : 0;
	channel_send(connection->channel, &goodbye, true);
}

static void disconnect_peer(struct peer *peer)
{
	struct connection *commands = peer->commands, *telemetry = peer->telemetry;

	/* A client's last publications and answers count, whichever socket was seen to close. */
	if (telemetry)
		channel_drain(telemetry->channel);
	channel_drain(commands->channel);

	const char *failure = commands->channel->failure.text;

	if (!*failure && telemetry)
		failure = telemetry->channel->failure.text;
	if (*failure) {
		log_warning("dropped %s: %s", peer->name, failure);
		say_goodbye(commands, failure);
	} else {
		log_debug("%s left", peer->name);
	}
	peers_remove(peer, failure);
	connection_free(commands);
	connection_free(telemetry);
}

void broker_disconnect(struct connection *connection)
{
	const char *failure = connection->channel->failure.text;

	if (connection->peer) {
		disconnect_peer(connection->peer);
		return;
	}
	if (*failure) {
		/* A refused client says so itself, once, and then tries again and again. */
		log_at(connection->refused ? LOG_LEVEL_DEBUG : LOG_LEVEL_WARNING,
		       "turned away process %d: %s", connection->pid, failure);
		say_goodbye(connection, failure);
	}
	connection_free(connection);
}

static void on_end(void *context)
{
	broker_disconnect(context);
}

static void on_accept(struct evconnlistener *listener UNUSED, evutil_socket_t fd,
		      struct sockaddr *address UNUSED, int length UNUSED, void *context)
{
	static const struct channel_handlers handlers = { on_frame, on_end };
	struct broker *broker = context;
	struct connection *connection = NEW(struct connection);
	struct ucred credentials = { 0 };

	getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &credentials, &(socklen_t){ sizeof(credentials) });
	connection->broker = broker;
	connection->pid = credentials.pid;
	connection->channel = channel_new(broker->base, fd, &handlers, connection);
	LIST_INSERT_HEAD(&broker->connections, connection, link);
}

/* Out of descriptors, the listener would stay readable and spin; the next beat enables it. */
static void on_accept_error(struct evconnlistener *listener, void *context UNUSED)
{
	log_warning("cannot take a new client: %m");
	evconnlistener_disable(listener);
}

static void log_drops(struct peer *peer)
{
	uint64_t dropped = peer->telemetry->channel->dropped;

	if (dropped > peer->logged_drops)
		log_warning("%s reads too slowly and missed %" PRIu64 " events", peer->name,
			    dropped - peer->logged_drops);
	peer->logged_drops = dropped;
}

static void on_beat(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	static const struct frame beat = { .type = FRAME_BEAT, .topic = "" };
	struct broker *broker = context;
	struct connection *connection;

	LIST_FOREACH(connection, &broker->connections, link) {
		struct peer *peer = connection->peer;

		if (peer && connection == peer->telemetry) {
			log_drops(peer);
			continue;
		}
		channel_expect_beat(connection->channel);
		if (peer) {
			channel_send(connection->channel, &beat, false);
			peer->noticed = false;
		}
	}
	evconnlistener_enable(broker->listener);
	timer_after(broker->beat, broker->beat_ms);
}

struct broker *broker_new(struct event_base *base, const char *dir, int64_t silence_ms,
			  struct error *error)
{
	struct broker *broker = NEW(struct broker);

	if (channel_address(dir, &broker->address, error)) {
		unlink(broker->address.sun_path);
		broker->listener = evconnlistener_new_bind(
			base, on_accept, broker, LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC,
			SOMAXCONN, (struct sockaddr *)&broker->address, sizeof(broker->address));
		if (!broker->listener)
			error_set(error, "cannot listen on %s: %m", broker->address.sun_path);
	}
	if (!broker->listener) {
		free(broker);
		return NULL;
	}
	evconnlistener_set_error_cb(broker->listener, on_accept_error);
	TAILQ_INIT(&broker->orphans);
	broker->base = base;
	broker->gone = must(json_object());
	broker->beat_ms = silence_ms / FRAME_MISSED_BEATS;
	broker->beat = must(evtimer_new(base, on_beat, broker));
	timer_after(broker->beat, broker->beat_ms);
	return broker;
}

void broker_free(struct broker *broker)
{
	struct connection *connection, *next;

	unlink(broker->address.sun_path);
	evconnlistener_free(broker->listener);
	event_free(broker->beat);

	/* Silenced first, so that no client is told that the others have left. */
	LIST_FOREACH(connection, &broker->connections, link) {
		say_goodbye(connection, "brokerd is stopping");
		connection->channel->ended = true;
	}
	TABLE_FOREACH(slot, &broker->peers)
		disconnect_peer(slot->value);
	for (connection = LIST_FIRST(&broker->connections); connection; connection = next) {
		next = LIST_NEXT(connection, link);
		connection_free(connection);
	}
	topics_free(broker);
	table_clear(&broker->peers, NULL);
	table_clear(&broker->attaching, NULL);
	json_decref(broker->gone);
	free(broker);
}
