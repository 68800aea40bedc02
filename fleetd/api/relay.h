/* A request on its way to a vehicle's arbiter: what the routes that decide nothing have in common.
 */
#pragma once

#include "fleetd/api/routes.h"
#include "fleetd/fleet/fleet.h"
#include "libcommon/base/params.h"

/* Names the job that a plugin means, so that a late request cannot land in a newer one. */
#define JOB_HEADER "X-Muster-Job"

struct relay;

/* Called if the arbiter agreed. It answers the request, and ends the relay with relay_free(). */
typedef void relay_agreed(struct relay *relay, json_t *reply);

struct relay {
	struct fleetd *fleetd;
	struct http_request *request;
	const char *action; /* its name in the log; static */
	char vehicle[NAME_SIZE], arbiter[BUS_NAME_SIZE];
	json_t *args; /* for the log, or NULL */
	json_t *job;  /* of a start, once the arbiter has made it */
	relay_agreed *agreed;
};

/* The drone that the path names. NULL means that the request has been answered; the refusal is
 * logged under `action`, unless that is NULL. */
struct drone *relay_find_drone(struct fleetd *fleetd, struct http_request *request,
			       const char *action);

/* The body, checked against a table; a new value. NULL means refused and logged. */
json_t *relay_checked_body(struct fleetd *fleetd, struct http_request *request,
			   const struct drone *drone, const char *action,
			   const struct param *table);

struct relay *relay_new(struct fleetd *fleetd, struct http_request *request,
			const struct drone *drone, const char *action) NEVER_NULL;
void relay_free(struct relay *relay);

/* Adds the arbiter, the vehicle and the caller to the question. A refusal answers the request and
 * ends the relay. */
void relay_ask(struct relay *relay, struct fleet_question question, relay_agreed *agreed);

/* Answers with the reply's `job`. */
relay_agreed relay_reply_job;
