/* A program's connection to the bus (muster-bus(7)). It connects whenever brokerd is there, and
 * each time registers, subscribes and publishes its retained state again by itself.
 *
 * Use a client from its loop's thread only. Callbacks come from the loop, never from inside a
 * call made here, and may call anything here but bus_close(). What they are given is borrowed until
 * they return. Requests and replies travel apart from publications, so either may overtake the
 * other. */
#pragma once

#include "libcommon/base/json.h"

struct event_base;
struct bus;

enum {
	BUS_NAME_SIZE = 64,   /* names, classes and verbs: letters, digits, _, - and . */
	BUS_TOPIC_SIZE = 256, /* words of printable ASCII joined by dots */
	BUS_MAX_PAYLOAD = 4 << 20,
};

enum bus_state {
	BUS_CONNECTED,
	BUS_LOST,
	BUS_REFUSED, /* such as for a name in use; it goes on trying, so exit if that is wrong */
};

struct bus_options {
	const char *dir;	     /* the state folder */
	const char *name;	     /* NULL makes a unique one from the class */
	const char *class_name;	     /* such as "link" */
	const char *version;	     /* NULL is Muster's own */
	const char *const *features; /* NULL-terminated, or NULL */

	/* Told of each change, which is also logged unless `quiet`. If the first attempt finds no
	 * brokerd, that is a BUS_LOST. May be NULL. */
	void (*on_state)(void *context, enum bus_state state, const char *reason);
	void *context;
	bool quiet;

	/* The name shown to people; by default `name`. brokerd still lists a client after it has
	 * left, unless it has neither a title nor a name. */
	const char *title;
};

/* Copies the options. Requests made straight away wait for the first attempt to connect. */
struct bus *bus_open(struct event_base *base, const struct bus_options *options) NEVER_NULL;

/* Writes what the socket takes without blocking, and frees everything but unanswered calls. Pending
 * requests get no callback. Accepts NULL. */
void bus_close(struct bus *bus);

bool bus_is_connected(const struct bus *bus);
const char *bus_name(const struct bus *bus);

/* Publishing */

/* An event, for those who listen now. False if it was dropped: no bus, a full queue, or a bad topic
 * or size, which is logged. */
bool bus_publish(struct bus *bus, const char *topic, const void *payload, size_t length);

/* State, kept for later subscribers and across reconnections; a newer value replaces one that is
 * still queued. `stamp_ms` is the moment on clock_now_ms() that it describes, or 0 for now. False
 * only for a bad topic or size. */
bool bus_retain(struct bus *bus, const char *topic, const void *payload, size_t length,
		int64_t stamp_ms);

/* The same, but marked as orphaned: for a relay whose original publisher is gone. */
bool bus_retain_orphan(struct bus *bus, const char *topic, const void *payload, size_t length,
		       int64_t stamp_ms);

/* Withdraws retained state: this client's, or that of a client that is gone. */
void bus_clear(struct bus *bus, const char *topic);

/* Every _json function here takes over the reference to its value, so json_pack() can be the
 * argument. NULL is an empty payload. */
bool bus_publish_json(struct bus *bus, const char *topic, json_t *value);
bool bus_retain_json(struct bus *bus, const char *topic, json_t *value, int64_t stamp_ms);

/* Bytes published but not yet written, for a bulk sender to pace itself by. */
size_t bus_backlog(const struct bus *bus);

/* Subscribing */

struct bus_message {
	const char *topic;
	const void *payload; /* not terminated; see json_parse() */
	size_t length;
	int64_t stamp_ms; /* the publisher's, on clock_now_ms() */
	bool retained;	  /* state, not an event */
	bool orphaned; /* its publisher is gone; state is sent again with this set when that happens
			*/
	bool cleared;  /* state that was withdrawn; no payload */
};

struct bus_subscription;
typedef void bus_message_fn(void *context, const struct bus_message *message);

/* In a pattern, the word * stands for one word and a last word > for one or more. Matching retained
 * state comes first, and again after each reconnection. It is in force before any later request
 * arrives. NULL for a bad pattern. */
struct bus_subscription *bus_subscribe(struct bus *bus, const char *pattern,
				       bus_message_fn *on_message, void *context);
void bus_unsubscribe(struct bus_subscription *subscription);

/* Sending requests */

/* These values are part of the wire format. */
enum bus_outcome {
	BUS_ANSWERED,
	/* Certainly not acted on: */
	BUS_NO_BUS,
	BUS_NO_CLIENT,
	BUS_NO_VERB,
	BUS_FORBIDDEN,
	BUS_EXPIRED,
	BUS_BUSY,    /* a queue on the way was full */
	BUS_INVALID, /* a bad name, verb or size */
	/* It may or may not have been acted on: */
	BUS_TIMED_OUT,
	BUS_PEER_LOST,
	BUS_CONNECTION_LOST,
	/* For a request to another site: */
	BUS_NO_LINE,   /* not acted on */
	BUS_LINE_LOST, /* it may have been */
	BUS_OUTCOME_END,
};

bool bus_outcome_not_delivered(enum bus_outcome outcome);

/* Such as "no such client is on the bus". */
const char *bus_outcome_text(enum bus_outcome outcome);

struct bus_reply {
	enum bus_outcome outcome;
	const void *payload; /* empty unless answered */
	size_t length;
	json_t *json; /* the payload parsed, for bus_request_json(); NULL if it is not JSON */
};

struct bus_pending;
typedef void bus_reply_fn(void *context, const struct bus_reply *reply);

struct bus_request {
	const char *to, *verb;
	int64_t timeout_ms;	/* after this it is never handed to a handler */
	bool urgent;		/* written before the call returns, and passes all that is queued */
	bus_reply_fn *on_reply; /* called exactly once, unless cancelled; may be NULL */
	void *context;
};

/* The result is good for bus_cancel() until on_reply is called. Requests to one client arrive in
 * order, except that an urgent one passes ordinary ones, which then still arrive: see `sequence`.
 */
struct bus_pending *bus_request(struct bus *bus, const struct bus_request *request,
				const void *payload, size_t length) NEVER_NULL;
struct bus_pending *bus_request_json(struct bus *bus, const struct bus_request *request,
				     json_t *value) NEVER_NULL;

/* No callback will come. The request may still be acted on, if it has been sent. Accepts NULL. */
void bus_cancel(struct bus_pending *pending);

/* Answering requests */

/* A request received. The handler must answer it exactly once, at once or later. Answering is
 * safe even if the sender has gone, or after bus_close(). */
struct bus_call {
	const char *verb;
	const char *sender, *sender_class; /* as brokerd knows them */
	const void *payload;		   /* lives as long as the call, and is terminated */
	size_t length;
	int64_t deadline_ms;
	uint64_t sequence; /* rises in the order that a sender asked, also across its restarts */
	bool urgent;
};

typedef void bus_call_fn(void *context, struct bus_call *call);

/* Sets the handler of a verb; a NULL verb takes all that have none. */
void bus_serve(struct bus *bus, const char *verb, bus_call_fn *on_call, void *context);

/* The payload parsed, owned by the call; NULL if it is not JSON. */
json_t *bus_call_json(struct bus_call *call);

/* Both free the call. */
void bus_answer(struct bus_call *call, const void *payload, size_t length);
void bus_answer_json(struct bus_call *call, json_t *value);

/* For a client of the class SITE_CLASS, which forwards calls: reports why a forwarded call got no
 * answer. Frees the call. */
void bus_decline(struct bus_call *call, enum bus_outcome outcome);

/* Presence */

struct bus_peer {
	const char *name, *class_name, *version;
	const json_t *features; /* an array of strings */
	bool present;
};

typedef void bus_peer_fn(void *context, const struct bus_peer *peer);

/* For names that match a pattern, such as "jobd", "link.*" or ">": tells of each client that is
 * there, and then of arrivals and losses. A restart is always a loss and an arrival. When the bus
 * is lost, so is every client. One watcher per bus. */
void bus_watch_named(struct bus *bus, const char *pattern, bus_peer_fn *on_peer, void *context);

/* brokerd answers under this name. Its verb BUS_VERB_MODULES gives {"modules": [{name, class,
 * version, features, pid, connected_s, subscriptions, retained, received, sent, queued_bytes,
 * queue_peak_bytes, dropped, replaced, refused}]}, sorted by name. */
#define BUS_BROKER "brokerd"
#define BUS_VERB_MODULES "modules"
