/* Puts a link on the bus (muster-link(7)) and on the loop: the one timer, the topics, the request
 * `command`, and a log line for each thing that an operator would want to find later. */
#pragma once

#include "libcommon/jobs/grant.h"
#include "libcommon/link/host.h"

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

/* Initialises `link`, which must outlive the service. No callback comes before this returns. NULL
 * if the name is not valid, or another link has it. */
struct link_service *link_service_open(struct link_host *host, struct link *link,
				       const struct link_service_options *options,
				       struct error *error);

/* The vehicle then shows as offline. Do not call it from one of this link's own callbacks. */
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

/* Refuses commands and jobd's requests with this reason, and shows the warning, which it borrows.
 * A NULL warning ends that. For a driver that cannot be sure which vehicle would obey. */
void link_service_bar(struct link_service *service, const char *warning, const char *reason,
		      bool covers_safety);

/* For a driver's other verbs and topics: see bus_serve(). Wake the service after acting on a call.
 */
struct bus *link_service_bus(const struct link_service *service);

/* Answers {ok, message}. */
void link_service_answer(struct bus_call *call, bool ok, const char *message);

struct link *link_service_link(const struct link_service *service);
struct link_host *link_service_host(const struct link_service *service);
const char *link_service_name(const struct link_service *service);

/* Whether jobd currently allows manual driving. Any later command withdraws it. */
const struct grant *link_service_grant(const struct link_service *service) NEVER_NULL;
