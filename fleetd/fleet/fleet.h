/* The mirror of every vehicle on the bus, and the way to each one's arbiter. */
#pragma once

#include "fleetd/fleet/drone.h"

struct event_base;
struct fleet;
struct http_blob;
struct journal;

struct fleet *fleet_new(struct event_base *base, const char *dir,
			struct journal *journal) NEVER_NULL;

/* Leaves the bus. Open questions, and later ones, are answered with 503. Call journal_stop() first.
 */
void fleet_stop(struct fleet *fleet);
void fleet_free(struct fleet *fleet);

/* For parts with topics or requests of their own. NULL after fleet_stop(). */
struct bus *fleet_bus(const struct fleet *fleet);

bool fleet_is_connected(const struct fleet *fleet);

/* False until there is ground for saying that a job is not active. */
bool fleet_knows_jobs(const struct fleet *fleet);

/* Drones are sorted by name, and borrowed until the loop runs again. The finders may give NULL. */
size_t fleet_size(const struct fleet *fleet);
struct drone *fleet_at(const struct fleet *fleet, size_t index) NEVER_NULL;
struct drone *fleet_find(const struct fleet *fleet, const char *name);
struct drone *fleet_find_job(const struct fleet *fleet, const char *job_id);

/* The site's fence as its topic has it, borrowed: JSON's null if none is set, and NULL if unknown.
 * A reply that has a `fence` may be ahead of the topic, so tell the mirror of it. */
json_t *fleet_fence(const struct fleet *fleet);
void fleet_hear_fence(struct fleet *fleet, const json_t *holder);

/* The list of all views as JSON, shared by all who ask until something changes. Borrowed. */
struct http_blob *fleet_views(struct fleet *fleet, int64_t now_ms) NEVER_NULL;

/* The one watcher is told when a vehicle's detections have changed. */
typedef void fleet_drone_fn(void *context, const struct drone *drone);
void fleet_watch_detections(struct fleet *fleet, fleet_drone_fn *watcher, void *context);

/* A request of muster-jobs(7). */
struct fleet_question {
	const char *arbiter, *verb;
	const char *vehicle; /* the one that it concerns, or NULL */
	json_t *body;	     /* taken over */
	int64_t timeout_ms;  /* 0 for a few seconds */
	bool urgent;

	/* For a step within a longer request: a yes waits for the history only to `stored_to`. */
	bool early;
	int64_t stored_to;
};

/* Borrowed for the callback. */
struct fleet_answer {
	int status; /* for HTTP */
	const char *message;
	json_t *reply; /* NULL if the arbiter gave none, and so has logged nothing */

	/* A link's answer as it came, for one that is not JSON. */
	const void *bytes;
	size_t length;
	bool absent; /* the link or client that was asked is not on the bus */
};

typedef void fleet_answer_fn(void *context, const struct fleet_answer *answer);

/* `done`, which may be NULL, is called once: when the mirror and the history show the effect. */
void fleet_ask(struct fleet *fleet, const struct fleet_question *question, fleet_answer_fn *done,
	       void *context);

/* The same for a verb of the vehicle's link that only reads, so that no arbiter is needed. A link
 * without that verb gives 422. */
void fleet_ask_link(struct fleet *fleet, const struct fleet_question *question,
		    fleet_answer_fn *done, void *context);

/* The same for any client of the bus that commands nothing. */
void fleet_ask_client(struct fleet *fleet, const char *client,
		      const struct fleet_question *question, fleet_answer_fn *done, void *context);

/* Asks for the clients of the bus and the DroneEngage modules. `done` is called once. */
void fleet_list_modules(struct fleet *fleet, fleet_answer_fn *done, void *context);
