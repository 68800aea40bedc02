/* Lets a request reach its route only with a token whose role the route admits. */
#pragma once

#include "fleetd/fleetd.h"
#include "fleetd/store/tokens.h"
#include "libcommon/http/server.h"

/* A route's `access`: the roles that pass. A route that names none admits nobody. */
enum access {
	ACCESS_ADMIN = 1 << CALLER_ADMIN,
	ACCESS_PLUGIN = 1 << CALLER_PLUGIN,
	ACCESS_PILOT = 1 << CALLER_PILOT | ACCESS_ADMIN,
	ACCESS_PILOT_OR_PLUGIN = ACCESS_PILOT | ACCESS_PLUGIN,
	ACCESS_VIEWER = 1 << CALLER_VIEWER | ACCESS_PILOT_OR_PLUGIN,
	ACCESS_PUBLIC = 1 << 16, /* no token, and no caller */

	/* Added to the roles of a route that keeps to auth_scope(). A caller who is limited to
	 * sites gets only such routes, and those of a {drone} at its sites. */
	ACCESS_BY_SITE = 1 << 17,
};

/* Its context is the struct fleetd. */
http_guard auth_guard;

/* Who sent a request that has passed the guard. Lives as long as the request. */
const struct caller *auth_caller(struct http_request *request) NEVER_NULL;

/* The caller's sites, or the one of them that ?site= names. Lives as long as the request. */
const char *auth_scope(struct http_request *request) NEVER_NULL;

/* The same for a route that finds its caller itself: narrows caller->sites. Returns 200, or the
 * status of a refusal. */
int auth_find_scope(const struct fleetd *fleetd, struct http_request *request,
		    struct caller *caller, struct error *error);

/* For a change that would reach further than was meant if a misspelt ?site= were ignored. */
bool auth_query_is_only_site(struct http_request *request, struct error *error);

/* The drone that the caller means by a name; see fleet_resolve(). */
struct drone *auth_resolve(const struct fleetd *fleetd, struct http_request *request,
			   const char *given, bool *ambiguous);

/* For a refusal that no arbiter saw: logs it under the caller's name, then answers with the status
 * and the message. Reading is no action, so a GET is not logged; nor is anything if `command`
 * is NULL. `vehicle` and `args` may be NULL. */
void auth_refuse(struct fleetd *fleetd, struct http_request *request, int status,
		 const char *vehicle, const char *command, const json_t *args, const char *format,
		 ...) PRINTF_LIKE(7, 8);
