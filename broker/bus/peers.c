/* The registry of clients, and their presence. */
#include "broker/bus/broker.h"
#include "libcommon/base/clock.h"
#include "libcommon/bus/topic.h"
#include "libcommon/daemon/log.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MAX_HELLO = 1024, MAX_PEERS = 8192, SESSION_KEY_SIZE = 24 };
enum { MAX_GONE = 256, GONE_KEPT_MS = 24 * 3600 * 1000 };

static const char *session_key(uint64_t session, char out[SESSION_KEY_SIZE])
{
	text_format(out, SESSION_KEY_SIZE, "%" PRIu64, session);
	return out;
}

static bool check_hello(const json_t *hello, struct error *error)
{
	const json_t *features = json_object_get(hello, "features");
	bool well_formed = json_is_array(features);

	for (size_t i = 0; i < json_array_size(features); i++)
		well_formed &= json_is_string(json_array_get(features, i));
	if (!topic_is_name(json_get_text(hello, "name")))
		return FAIL(error, "a client's name is " TOPIC_NAME_RULE);
	if (!topic_is_name(json_get_text(hello, "class")))
		return FAIL(error, "a client's class is " TOPIC_NAME_RULE);
	if (!*json_get_text(hello, "version"))
		return FAIL(error, "a client must give its version");
	return well_formed || FAIL(error, "a client's features are an array of strings");
}

static bool make_room(struct broker *broker, const char *name, struct error *error)
{
	struct peer *holder = table_get(&broker->peers, name);

	if (strcmp(name, BUS_BROKER) == 0)
		return FAIL(error, "the name %s is the broker's own", name);
	if (holder && !channel_hung_up(holder->commands->channel))
		return FAIL(error, "the name %s is in use by process %d", name,
			    holder->commands->pid);
	if (holder)
		broker_disconnect(holder->commands);
	return broker->peers.count < MAX_PEERS ||
	       FAIL(error, "the bus is full, with %d clients", MAX_PEERS);
}

static void admit(struct connection *connection, json_t *hello)
{
	struct broker *broker = connection->broker;
	struct peer *peer = NEW(struct peer);
	char key[SESSION_KEY_SIZE];

	peer->broker = broker;
	TEXT_SET(peer->name, "%s", json_get_text(hello, "name"));
	TEXT_SET(peer->class_name, "%s", json_get_text(hello, "class"));
	peer->session = ++broker->last_session;
	peer->since_ms = clock_now_ms();
	peer->entry = must(json_pack("{ss ss ss sO si sI}", "name", peer->name, "class",
				     peer->class_name, "version", json_get_text(hello, "version"),
				     "features", json_object_get(hello, "features"), "pid",
				     connection->pid, "session", (json_int_t)peer->session));
	json_object_set_new(peer->entry, "title", json_text_or_null(json_get_text(hello, "title")));
	TAILQ_INIT(&peer->retained);
	TAILQ_INIT(&peer->asked);
	TAILQ_INIT(&peer->owed);
	peer->commands = connection;
	connection->peer = peer;
	table_put(&broker->peers, peer->name, peer);
	table_put(&broker->attaching, session_key(peer->session, key), peer);

	const struct frame session = {
		.type = FRAME_SESSION, .topic = "", .time_ms = broker->beat_ms, .id = peer->session
	};

	channel_carry_commands(connection->channel);
	channel_send(connection->channel, &session, true);
}

void peers_register(struct connection *connection, const struct frame *frame)
{
	struct error error;
	json_t *hello = NULL;

	if (frame->length > MAX_HELLO)
		error_set(&error, "it is over %d bytes long", MAX_HELLO);
	else
		hello = json_parse(frame->payload, frame->length, &error);
	connection->refused = !hello || !check_hello(hello, &error) ||
			      !make_room(connection->broker, json_get_text(hello, "name"), &error);
	if (connection->refused)
		channel_fail(connection->channel, "%s%s",
			     hello ? "" : "bad registration: ", error.text);
	else
		admit(connection, hello);
	json_decref(hello);
}

static struct topic *presence_topic(const struct peer *peer)
{
	char name[BUS_TOPIC_SIZE];

	TEXT_SET(name, FRAME_PRESENCE_PREFIX "%s", peer->name);
	return topics_get(peer->broker, name);
}

static void announce(const struct peer *peer)
{
	struct topic *topic = presence_topic(peer);
	char *text = json_to_text(peer->entry);
	struct frame frame = frame_of(FRAME_STATE, topic->name, text, strlen(text));

	frame.time_ms = peer->since_ms;
	retained_set(peer->broker, topic, NULL, &frame);
	free(text);
}

void peers_attach(struct connection *connection, const struct frame *attach)
{
	static const struct frame welcome = { .type = FRAME_WELCOME, .topic = "" };
	char key[SESSION_KEY_SIZE];
	struct table *attaching = &connection->broker->attaching;
	struct peer *peer = table_get(attaching, session_key(attach->id, key));

	if (!peer || peer->commands->pid != connection->pid) {
		channel_fail(connection->channel, "this process has no session %s to join", key);
		return;
	}
	table_remove(attaching, key);
	peer->telemetry = connection;
	connection->peer = peer;
	channel_send(peer->commands->channel, &welcome, true);
	announce(peer);
	json_object_del(peer->broker->gone, json_get_text(peer->entry, "title"));
	log_debug("%s joined", peer->name);
}

static void remember_gone(const struct peer *peer, const char *failure)
{
	json_t *gone = peer->broker->gone;
	const char *title = json_get_text(peer->entry, "title");

	if (!*title || !peer->telemetry)
		return;
	if (json_object_size(gone) == MAX_GONE)
		json_object_del(gone, json_object_iter_key(json_object_iter(gone)));
	json_object_set_new(gone, title,
			    json_pack("{ss ss sO so sI}", "title", title, "class", peer->class_name,
				      "version", json_object_get(peer->entry, "version"), "failure",
				      *failure ? json_foreign_text(failure) : json_null(),
				      "left_ms", (json_int_t)clock_now_ms()));
}

void peers_remove(struct peer *peer, const char *failure)
{
	char key[SESSION_KEY_SIZE];

	remember_gone(peer, failure);
	table_remove(&peer->broker->peers, peer->name);
	table_remove(&peer->broker->attaching, session_key(peer->session, key));
	topics_unsubscribe_all(peer);
	calls_end_all(peer);
	retained_orphan_all(peer);
	retained_clear(peer->broker, presence_topic(peer));
	json_decref(peer->entry);
	free(peer);
}

void peers_refuse(struct peer *peer, const char *format, ...)
{
	char text[512];
	va_list args;

	peer->refused++;
	if (peer->noticed)
		return;
	peer->noticed = true;
	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	log_warning("refused %s: %s", peer->name, text);

	struct frame notice = frame_of(FRAME_NOTICE, "", text, strlen(text));

	channel_send(peer->commands->channel, &notice, false);
}

static json_t *describe(const struct peer *peer, int64_t now_ms)
{
	const struct channel *commands = peer->commands->channel;
	const struct channel *telemetry = peer->telemetry->channel;
	const struct {
		const char *key;
		uint64_t value;
	} counters[] = {
		{ "connected_s", (now_ms - peer->since_ms) / 1000 },
		{ "subscriptions", peer->subscription_count },
		{ "retained", peer->retained_count },
		{ "received", peer->received },
		{ "sent", commands->sent + telemetry->sent },
		{ "queued_bytes", commands->outbox.bytes + telemetry->outbox.bytes },
		{ "queue_peak_bytes", MAX(commands->peak_bytes, telemetry->peak_bytes) },
		{ "dropped", commands->dropped + telemetry->dropped },
		{ "replaced", telemetry->replaced },
		{ "refused", peer->refused },
	};
	json_t *module = must(json_copy(peer->entry));

	for (size_t i = 0; i < ARRAY_LEN(counters); i++)
		json_object_set_new(module, counters[i].key,
				    json_integer((json_int_t)counters[i].value));
	return module;
}

static int by_name(const void *a, const void *b)
{
	return strcmp((*(struct peer *const *)a)->name, (*(struct peer *const *)b)->name);
}

static json_t *list_gone(const struct broker *broker, int64_t now_ms)
{
	json_t *list = must(json_array()), *client;
	const char *title;

	json_object_foreach(broker->gone, title, client) {
		int64_t age_ms = now_ms - json_get_integer(client, "left_ms");

		if (age_ms > GONE_KEPT_MS)
			continue;

		json_t *shown = must(json_copy(client));

		json_object_del(shown, "left_ms");
		json_object_set_new(shown, "age_s", json_integer(age_ms / 1000));
		json_array_append_new(list, shown);
	}
	return list;
}

json_t *peers_list(const struct broker *broker)
{
	struct peer **sorted = xcalloc(broker->peers.count, sizeof(*sorted));
	json_t *modules = must(json_array());
	int64_t now_ms = clock_now_ms();
	size_t count = 0;

	TABLE_FOREACH(slot, &broker->peers)
		sorted[count++] = slot->value;
	qsort(sorted, count, sizeof(*sorted), by_name);
	for (size_t i = 0; i < count; i++)
		if (sorted[i]->telemetry)
			json_array_append_new(modules, describe(sorted[i], now_ms));
	free(sorted);
	return must(json_pack("{so so}", "modules", modules, "gone", list_gone(broker, now_ms)));
}
