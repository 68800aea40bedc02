/* fleetd's copy of what the bus says about every vehicle, and the way to each one's arbiter. */
#pragma once

#include "fleetd/fleet/drone.h"
#include "fleetd/store/scope.h"

struct event_base;
struct fleet;
struct history;
struct http_blob;
struct journal;

struct fleet *fleet_new(struct event_base *base, const char *dir, struct journal *journal,
			struct history *history) NEVER_NULL;

/* Leaves the bus. Open questions, and later ones, are answered with 503. Call journal_stop() first.
 */
void fleet_stop(struct fleet *fleet);
void fleet_free(struct fleet *fleet);

/* For parts with topics or requests of their own. NULL after fleet_stop(). */
struct bus *fleet_bus(const struct fleet *fleet);

/* Subscribes to a pattern at every site; see site_of_topic(). */
void fleet_subscribe(struct fleet *fleet, const char *pattern, bus_message_fn *on_message,
		     void *context);

bool fleet_is_connected(const struct fleet *fleet);

/* False until an arbiter has been heard. Before that, nobody can say that a job is not active. */
bool fleet_knows_jobs(const struct fleet *fleet);

/* Drones are sorted by name, and borrowed until the loop runs again. The finders may give NULL. */
size_t fleet_size(const struct fleet *fleet);
uint64_t fleet_roster(const struct fleet *fleet); /* changes when a drone comes or goes */
struct drone *fleet_at(const struct fleet *fleet, size_t index) NEVER_NULL;
struct drone *fleet_find(const struct fleet *fleet, const char *address);
struct drone *fleet_find_job(const struct fleet *fleet, const char *scope, const char *job_id);

/* The drone that a user means by NAME or NAME@SITE. If several in the scope have that name, it is
 * the one on which `plugin`, if not "", has a job; failing that, none, and `ambiguous` is set. */
struct drone *fleet_resolve(const struct fleet *fleet, const char *scope, const char *plugin,
			    const char *given, bool *ambiguous);

/* Loops over the drones of a scope in order. Routes must list drones this way, with auth_scope(),
 * so that site limits hold. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FLEET_FOREACH(each, fleet, scope) \
	for (struct drone **each##_at = NULL, *each; (each = fleet_next(fleet, scope, &each##_at));)
/* NOLINTEND(bugprone-macro-parentheses) */
struct drone *fleet_next(const struct fleet *fleet, const char *scope, struct drone ***at);

/* What a list that is keyed by vehicle calls it: its name, or NAME@SITE during a clash. */
const char *fleet_label(const struct drone *drone, char out[ADDRESS_SIZE]) NEVER_NULL;

/* Here a site is "" for the machine's own. */
bool fleet_knows_site(const struct fleet *fleet, const char *name);
bool fleet_site_is_cut_off(const struct fleet *fleet, const char *name);

/* Whether it has heard of another site. */
bool fleet_is_centre(const struct fleet *fleet);

/* A new list for GET /sites. */
json_t *fleet_describe_sites(const struct fleet *fleet, const char *scope, int64_t now_ms);

/* A site's fence as its topic has it, borrowed: JSON's null if none is set, and NULL if unknown.
 * A reply that has a `fence` may be ahead of the topic, so tell the mirror of it. */
json_t *fleet_fence(const struct fleet *fleet, const char *name);
void fleet_hear_fence(struct fleet *fleet, const char *name, json_t *fence);

/* The list of a scope's views as JSON, for http_blob_release(). The list for all sites is built
 * once and shared until something changes. */
struct http_blob *fleet_views(struct fleet *fleet, const char *scope, int64_t now_ms) NEVER_NULL;

/* The one watcher is told when a vehicle's detections have changed. */
typedef void fleet_drone_fn(void *context, const struct drone *drone);
void fleet_watch_detections(struct fleet *fleet, fleet_drone_fn *watcher, void *context);

/* A request to a link, or to another client that is not an arbiter. */
struct fleet_question {
	const char *verb;
	const char *vehicle; /* the address of the link's vehicle */
	json_t *body;	     /* taken over */
	int64_t timeout_ms;  /* 0 for a few seconds */
	bool unparsed;	     /* a client's answer comes only as bytes */
};

/* Borrowed for the callback. */
struct fleet_answer {
	int status; /* for HTTP */
	const char *message;

	/* NULL if the arbiter gave none, and so has logged nothing. */
	const struct jobs_reply *arbiter_reply;

	/* Another client's answer as JSON, or NULL; and as it came. */
	json_t *reply;
	const void *bytes;
	size_t length;
	bool absent; /* the link or client that was asked is not on the bus */
};

typedef void fleet_answer_fn(void *context, const struct fleet_answer *answer);

/* `done`, which may be NULL, is called once: when the mirror shows the effect. */
void fleet_ask(struct fleet *fleet, const char *arbiter, struct jobs_request request,
	       fleet_answer_fn *done, void *context);

/* The same for a verb of the vehicle's link that only reads, so that no arbiter is needed. A link
 * without that verb gives 422. */
void fleet_ask_link(struct fleet *fleet, const struct fleet_question *question,
		    fleet_answer_fn *done, void *context);

/* The same for any client of a site's bus that commands nothing. */
void fleet_ask_client(struct fleet *fleet, const char *site, const char *client,
		      const struct fleet_question *question, fleet_answer_fn *done, void *context);

/* Asks for the clients of the bus and the DroneEngage modules. `done` is called once. */
void fleet_list_modules(struct fleet *fleet, fleet_answer_fn *done, void *context);
