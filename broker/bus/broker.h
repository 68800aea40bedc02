/* What the parts of the bus's broker share: connections (server.c), who is there (peers.c), publish
 * and subscribe (topics.c, retained.c), requests (calls.c) and who may do what (access.c). */
#pragma once

#include "libcommon/bus/channel.h"

#include <sys/types.h>

struct connection {
	LIST_ENTRY(connection) link;
	struct broker *broker;
	struct channel *channel;
	struct peer *peer; /* NULL until the client has identified itself */
	pid_t pid;
	bool refused;
};

TAILQ_HEAD(topic_list, topic);
TAILQ_HEAD(call_list, call);

struct peer {
	struct broker *broker;
	char name[BUS_NAME_SIZE], class_name[BUS_NAME_SIZE];
	json_t *entry; /* its registration, as announced */
	uint64_t session;
	int64_t since_ms;
	struct connection *commands, *telemetry; /* the client counts as present once it has both */

	LIST_HEAD(, subscription) subscriptions;
	struct topic_list retained;
	struct call_list asked, owed;
	size_t subscription_count, retained_count, retained_bytes, asked_count;

	uint64_t received, refused, logged_drops;
	bool noticed; /* it has been told of a refusal since the last heartbeat */
};

struct reader_entry {
	struct peer *peer;
	size_t matches; /* how many of its subscriptions match */
};

/* A topic in use, with its routing worked out. */
struct topic {
	struct reader_entry *readers;
	size_t reader_count;
	char *sole_publisher; /* NULL if it is open to all */

	struct frame *state;
	struct peer *owner;	 /* of the state; NULL for an orphan's and for brokerd's own */
	TAILQ_ENTRY(topic) link; /* in its owner's list, or among the orphans */

	size_t length;
	char name[];
};

struct broker {
	struct event_base *base;
	struct sockaddr_un address;
	struct evconnlistener *listener;
	struct event *beat;
	int64_t beat_ms;
	LIST_HEAD(, connection) connections;

	struct table peers, attaching; /* the first by name; the second by session, until a client's
					  second connection comes */
	uint64_t last_session;
	json_t *gone; /* clients that left and are not back, by title, oldest first */

	struct table topics;
	struct topic *recent;
	struct topic_list orphans; /* oldest first */
	size_t retained_count, retained_bytes;
};

/* A client that is silent for `silence_ms` is dropped. NULL if the socket cannot be made. */
struct broker *broker_new(struct event_base *base, const char *dir, int64_t silence_ms,
			  struct error *error);
void broker_free(struct broker *broker);

/* Ends a connection, and with it its peer and the peer's other connection. */
void broker_disconnect(struct connection *connection);

void peers_register(struct connection *connection, const struct frame *frame);
void peers_attach(struct connection *connection, const struct frame *attach);
/* `failure` is why brokerd dropped it, or "" if it left. */
void peers_remove(struct peer *peer, const char *failure);
json_t *peers_list(const struct broker *broker);

/* Counts something that a peer may not do, and tells it and the log at most once a beat. */
void peers_refuse(struct peer *peer, const char *format, ...) PRINTF_LIKE(2, 3);

/* The entry of a valid topic, good until the next call unless it then holds state. */
struct topic *topics_get(struct broker *broker, const char *name) NEVER_NULL;
void topics_take_event(struct peer *peer, const struct frame *frame);
void topics_take_state(struct peer *peer, const struct frame *frame);
void topics_subscribe(struct peer *peer, const struct frame *frame);
void topics_unsubscribe(struct peer *peer, const struct frame *frame);
void topics_unsubscribe_all(struct peer *peer);
void topics_free(struct broker *broker);

/* A NULL owner is brokerd itself. */
void retained_set(struct broker *broker, struct topic *topic, struct peer *owner,
		  const struct frame *frame);
void retained_clear(struct broker *broker, struct topic *topic);
void retained_replay(const struct topic *topic, struct peer *reader, uint64_t subscription_id);
void retained_orphan_all(struct peer *owner);

void calls_take_request(struct peer *asker, const struct frame *frame);
void calls_take_reply(struct peer *server, const struct frame *frame);
void calls_end_all(struct peer *peer);

/* The one client that may publish a topic, for free(); NULL if any may. */
char *access_sole_publisher(const char *topic);

/* Whether this client represents another site, and so may pass on that site's outcomes and orphaned
 * state. */
bool access_stands_in(const struct peer *peer);

bool access_may_ask(const struct peer *asker, const char *to, const struct peer *server,
		    const char *verb);
