/* Checks each request's token, role and sites, and logs refusals. */
#include "fleetd/api/auth.h"

#include "fleetd/api/relay.h"
#include "fleetd/fleet/order.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/store/history.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct caller) <= HTTP_NOTE_SIZE, "a request's note holds its caller");

struct refused {
	struct http_request *request;
	int status;
	struct error why;
};

const struct caller *auth_caller(struct http_request *request)
{
	return http_request_note(request);
}

const char *auth_scope(struct http_request *request)
{
	return auth_caller(request)->sites;
}

struct drone *auth_resolve(const struct fleetd *fleetd, struct http_request *request,
			   const char *given, bool *ambiguous)
{
	return fleet_resolve(fleetd->fleet, auth_scope(request), auth_caller(request)->plugin,
			     given, ambiguous);
}

/* Under which site a refusal is logged, so that its caller can read it there. */
static const char *site_of_refusal(const struct fleetd *fleetd, struct http_request *request)
{
	bool ambiguous;
	const char *scope = auth_scope(request);
	const struct drone *drone = auth_resolve(
		fleetd, request, http_request_param(request, "drone") ?: "", &ambiguous);

	return drone ? drone->site : site_name_is_valid(scope) ? scope : NULL;
}

/* The refusal stands whether or not it could be logged. */
static void answer_refused(void *context, const struct error *error UNUSED)
{
	struct refused *refused = context;

	http_reply_error(refused->request, refused->status, "%s", refused->why.text);
	free(refused);
}

void auth_refuse(struct fleetd *fleetd, struct http_request *request, int status,
		 const char *vehicle, const char *command, const json_t *args, const char *format,
		 ...)
{
	struct refused *refused = NEW(struct refused);
	char name[NAME_SIZE];
	const struct activity activity = { auth_caller(request)->name,
					   vehicle && site_split_address(vehicle, name) ? name
											: NULL,
					   command,
					   .message = refused->why.text,
					   .args = args,
					   .site = site_of_refusal(fleetd, request) };
	va_list values;

	refused->request = request;
	refused->status = status;
	va_start(values, format);
	text_vformat(refused->why.text, sizeof(refused->why.text), format, values);
	va_end(values);
	if (command && http_request_method(request) != HTTP_GET)
		history_log(fleetd->history, &activity, answer_refused, refused);
	else
		answer_refused(refused, NULL);
}

/* The name under which a refusal is logged. Event readers act on that name, so it must never be
 * text that the caller chose. */
static const char *action_of(struct http_request *request)
{
	const struct order_type *type =
		order_type_named(http_request_param(request, "command") ?: "");

	return type ? type->name : "forbidden";
}

static void refuse(struct fleetd *fleetd, struct http_request *request, int status, const char *why)
{
	auth_refuse(fleetd, request, status, http_request_param(request, "drone"),
		    action_of(request), NULL, "%s", why);
}

/* The query is left out: it may hold a token. */
static void refuse_role(struct fleetd *fleetd, struct http_request *request, int access)
{
	const struct caller *caller = auth_caller(request);
	const char *target = http_request_target(request);
	const char *needed = access & 1 << CALLER_PILOT ? "a pilot"
			     : access & ACCESS_ADMIN	? "an admin"
							: "a plugin";
	struct error why;

	error_set(&why, "%s has the role %s, and only %s may %s %.*s", caller->name,
		  caller_role_names[caller->role], needed,
		  http_method_name(http_request_method(request)), (int)strcspn(target, "?"),
		  target);
	refuse(fleetd, request, 403, why.text);
}

/* False if the caller is a plugin that has just been removed. */
static bool take_plugin_sites(const struct fleetd *fleetd, struct caller *caller)
{
	const struct plugin *plugin = plugins_find(fleetd->plugins, caller->plugin);

	if (plugin)
		TEXT_SET(caller->sites, "%s", plugin->sites);
	return plugin || caller->role != CALLER_PLUGIN;
}

static int narrow_scope(struct http_request *request, struct caller *caller, struct error *error)
{
	const json_t *query = NULL;

	if (strcasestr(http_request_query_text(request) ?: "", "site=") &&
	    !(query = http_request_query(request, error)))
		return 422;

	const json_t *given = params_member(query, "site");
	const char *site = json_string_value(given);

	if (given && !name_is_valid(site)) {
		error_set(error, "site must be " NAME_RULE);
		return 422;
	}
	if (given && !scope_has(caller->sites, site)) {
		error_set(error, "%s is limited to %s", caller->name, caller->sites);
		return 403;
	}
	if (given)
		TEXT_SET(caller->sites, "%s", site);
	return 200;
}

int auth_find_scope(const struct fleetd *fleetd, struct http_request *request,
		    struct caller *caller, struct error *error)
{
	if (!take_plugin_sites(fleetd, caller)) {
		error_set(error, "the plugin %s is not installed", caller->plugin);
		return 403;
	}
	/* The query of a request to a plugin is the plugin's. */
	return http_request_param(request, "plugin") ? 200 : narrow_scope(request, caller, error);
}

bool auth_query_is_only_site(struct http_request *request, struct error *error)
{
	static const struct param table[] = { { "site", .type = PARAM_TEXT }, { 0 } };
	const json_t *given = http_request_query(request, error);
	json_t *query = given ? params_check(table, given, PARAMS_REFUSE_UNKNOWN, error) : NULL;

	if (!query)
		return FAIL(error, "%s: this query takes only site", error->text);
	json_decref(query);
	return true;
}

/* Enforces a caller's site limits for every route. A route without ACCESS_BY_SITE is closed to a
 * limited caller, unless it names a vehicle at one of the caller's sites. */
static bool passes_site_limits(struct fleetd *fleetd, struct http_request *request, int access)
{
	struct caller *caller = http_request_note(request);
	struct error why;
	int status = auth_find_scope(fleetd, request, caller, &why);

	if (status == 200 && (!*caller->sites || access & ACCESS_BY_SITE))
		return true;
	if (status == 200 && http_request_param(request, "drone"))
		return relay_find_drone(fleetd, request, action_of(request));
	if (status == 200) {
		status = 403;
		error_set(&why, "this concerns every site, and the request is limited to %s",
			  caller->sites);
	}
	refuse(fleetd, request, status, why.text);
	return false;
}

bool auth_guard(struct http_request *request, int access, void *context)
{
	struct fleetd *fleetd = context;

	if (access == ACCESS_PUBLIC)
		return true;

	const char *token = http_request_bearer(request);
	const struct caller *caller = token ? tokens_find(fleetd->tokens, token) : NULL;

	if (!caller) {
		http_reply_header(request, "WWW-Authenticate", "Bearer");
		http_reply_error(request, 401, "%s",
				 token ? "this token is not known"
				       : "a token is needed: send Authorization: Bearer TOKEN");
		return false;
	}
	memcpy(http_request_note(request), caller, sizeof(*caller));
	if (access & 1 << caller->role)
		return passes_site_limits(fleetd, request, access);
	refuse_role(fleetd, request, access);
	return false;
}
