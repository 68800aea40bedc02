/* Forwards an HTTP request to the vehicle's arbiter, jobd; and helpers for the routes that do
 * so. */
#pragma once

#include "fleetd/api/routes.h"
#include "fleetd/fleet/fleet.h"
#include "libcommon/base/params.h"
#include "libcommon/jobs/protocol.h"

/* Names the job that a plugin means, so that a late request cannot land in a newer one. */
#define JOB_HEADER "X-Muster-Job"

struct relay;

/* Called if the arbiter agreed. It answers the request, and ends the relay with relay_free(). */
typedef void relay_agreed(struct relay *relay, const struct jobs_reply *reply);

struct relay {
	struct fleetd *fleetd;
	struct http_request *request;
	const char *action; /* its name in the log; static */
	char vehicle[NAME_SIZE], arbiter[BUS_NAME_SIZE];
	json_t *args; /* for the log, or NULL */
	json_t *job;  /* of a start, once the arbiter has made it */
	json_t *kept; /* whatever else its route needs later, or NULL */
	relay_agreed *agreed;
};

#define AMBIGUOUS_NAME "more than one site has a vehicle of that name: say which, as NAME@SITE"

/* The drone that the path names. NULL means that the request has been answered; the refusal is
 * logged under `action`, unless that is NULL. */
struct drone *relay_find_drone(struct fleetd *fleetd, struct http_request *request,
			       const char *action);

/* The body, checked against a table; a new value. NULL means refused and logged. */
json_t *relay_checked_body(struct fleetd *fleetd, struct http_request *request,
			   const struct drone *drone, const char *action,
			   const struct param *table);
json_t *relay_checked_query(struct fleetd *fleetd, struct http_request *request,
			    const struct drone *drone, const char *action,
			    const struct param *table);

/* With a NULL drone, it goes to this machine's arbiter. */
struct relay *relay_new(struct fleetd *fleetd, struct http_request *request,
			const struct drone *drone, const char *action) NEVER_NULL;
void relay_free(struct relay *relay);

/* Adds the vehicle and the caller to a request. */
void relay_sign(struct http_request *request, const char *vehicle, struct jobs_request *asked);

/* The pilot for whom the calling plugin may act on this drone, or NULL. */
const char *relay_pilot(const struct fleetd *fleetd, struct http_request *request,
			const struct drone *drone);

/* False if a request waited so long to be read that its sender may no longer want it. That matters
 * for whatever can set a vehicle moving. */
bool relay_is_timely(const struct http_request *request, struct error *error);

/* Adds the vehicle and the caller to a request, and sends it to the relay's arbiter. A refusal
 * answers the request and ends the relay. */
void relay_ask(struct relay *relay, struct jobs_request asked, relay_agreed *agreed);

/* Answers with the reply's `job`. */
relay_agreed relay_reply_job;

/* Something particular to a link's driver: the request `driver` of muster-jobs(7). It is logged as
 * the relay's action, with the relay's args. All JSON here is taken over, and may be NULL. */
struct driver_request {
	json_t *payload;    /* for the link; under 256 KiB */
	json_t *points;	    /* [[lat, lon], ...]: a route, for the fence check */
	json_t *heights;    /* [m above home, ...], likewise */
	bool moves;	    /* it may move the vehicle now: with a fence set, it needs a position */
	int64_t timeout_ms; /* for the link's answer; 0 for DRIVER_DEFAULT_MS */
};

/* `agreed` finds the link's whole answer in the reply's member `answer`. */
void relay_driver(struct relay *relay, struct driver_request request, relay_agreed *agreed);

/* Asks for a grant to stream, named by the relay's action, or renews the one with that id if it is
 * not 0. A `lasts_ms` of 0 gives it back. */
void relay_grant(struct relay *relay, int64_t id, int64_t lasts_ms, relay_agreed *agreed);

/* Answers as a command does: {drone, command, ok, message}. */
relay_agreed relay_reply_done;
