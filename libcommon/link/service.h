/* Puts a link on the bus (muster-link(7)) and on the loop: the one timer, the topics, the request
 * `command`, and a log line for each thing that an operator would want to find later. */
#pragma once

#include "libcommon/bus/client.h"
#include "libcommon/daemon/daemon.h"
#include "libcommon/jobs/grant.h"
#include "libcommon/link/link.h"

struct link_service;

struct link_service_options {
	const char *name; /* the vehicle's */
	const char *authority;
	int64_t pilot_wait_ms;
	int64_t log_budget_mib; /* for its flight logs; 0 for the default */
	struct link_driver driver;

	/* Lets the driver act, with the driver's context; returns when it next needs to. */
	int64_t (*step)(void *context, int64_t now_ms);
};

/* Initialises `link`, which must outlive the service. No callback comes before the loop runs. */
struct link_service *link_service_open(struct daemon *daemon, struct link *link,
				       const struct link_service_options *options) NEVER_NULL;
void link_service_close(struct link_service *service);

/* Call after handing the driver anything from the vehicle. It steps later in this loop turn. */
void link_service_wake(struct link_service *service);

/* Takes the requests that jobd passes on under this name, {name, operator, payload}. The handler
 * answers {ok, message, ...}, at once or later; the service steps after it. Borrows the name. */
void link_service_serve(struct link_service *service, const char *name, bus_call_fn *on_call,
			void *context);

/* Says what identifies the vehicle, such as its serial number, or with NULL that the link has none
 * or has let go of it. While two running links claim the same, both warn of it and take only
 * safety commands. */
void link_service_claim(struct link_service *service, const char *identity);

/* For a driver's other verbs and topics: see bus_serve(). Wake the service after acting on a call.
 */
struct bus *link_service_bus(const struct link_service *service);

/* jobd's leave to stream, as of the last command and the last word from jobd. */
const struct grant *link_service_grant(const struct link_service *service) NEVER_NULL;
