/* What a plugin needs when it acts by itself: to write to the activity log, and to learn whether
 * the person who set the action up may still order it. */
#include "fleetd/api/relay.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/store/history.h"

#include <stdlib.h>
#include <string.h>

static void on_logged(void *context, const struct error *error)
{
	if (error)
		http_reply_error(context, 503, "not logged: %s", error->text);
	else
		http_reply_json(context, 200, json_pack("{sb}", "ok", true));
}

/* The entry's command starts with the plugin's id, so that it cannot pass for another's. */
void api_plugin_log(struct http_request *request, void *context)
{
	static const struct param table[] = {
		{ "kind", PARAM_TEXT, .required = true },
		{ "message", PARAM_TEXT, .required = true, .min = 1, .max = 1000 },
		{ "ok", PARAM_BOOL, .fallback = "true" },
		{ "drone", PARAM_TEXT, .min = 1, .max = ADDRESS_SIZE },
		{ "site", PARAM_TEXT, .min = 1, .max = NAME_SIZE },
		{ "job_id", PARAM_TEXT, .min = 1, .max = 64 },
		{ "args", PARAM_OBJECT, .fallback = "{}" },
		{ 0 },
	};
	const struct fleetd *fleetd = context;
	const struct caller *caller = auth_caller(request);
	const json_t *body = http_checked_body(request, table);

	if (!body)
		return;

	const char *given = json_get_text(body, "drone"), *site = json_get_text(body, "site");
	char command[2 * NAME_SIZE], name[NAME_SIZE];
	bool ambiguous;
	const struct drone *drone = auth_resolve(fleetd, request, given, &ambiguous);
	const struct activity activity = {
		.operator_name = caller->name,
		.vehicle = site_split_address(given, name) ? name : NULL,
		.command = command,
		.job_id = json_string_value(json_object_get(body, "job_id")),
		.message = json_get_text(body, "message"),
		.args = json_object_get(body, "args"),
		.ok = json_get_bool(body, "ok"),
		.site = drone							     ? drone->site
			: site_name_is_valid(site) && scope_has(caller->sites, site) ? site
			: site_name_is_valid(caller->sites)			     ? caller->sites
										     : NULL,
	};

	TEXT_SET(command, "%s.%s", caller->plugin, json_get_text(body, "kind"));
	if (name_is_valid(json_get_text(body, "kind")))
		history_log(fleetd->history, &activity, on_logged, request);
	else
		http_reply_error(request, 422, "kind must be " NAME_RULE);
}

struct account_lookup {
	struct http_request *request;
	char name[NAME_SIZE], created[32];
};

static void read_creation(struct db_session *session, void *context)
{
	struct account_lookup *lookup = context;
	sqlite3_stmt *row = db_query(session, "SELECT created FROM operator WHERE name = ?",
				     DB_VALUES(DB_TEXT(lookup->name)));

	while (db_next(session, row))
		TEXT_SET(lookup->created, "%s", db_column_text(row, 0));
}

static void answer_allowed(void *context, const struct error *error)
{
	struct account_lookup *lookup = context;

	if (error)
		http_reply_error(lookup->request, 503, "%s", error->text);
	else
		http_reply_json(lookup->request, 200,
				json_pack("{sb ss}", "allowed", true, "account", lookup->created));
	free(lookup);
}

/* Without a vehicle, the question is whether the person may change things in the plugin. */
static bool may_order(const struct caller *person, const struct drone *drone,
		      const char *plugin_sites, struct error *why)
{
	if (person->role != CALLER_PILOT && person->role != CALLER_ADMIN)
		return FAIL(why, "%s now has the role %s", person->name,
			    caller_role_names[person->role]);
	if (drone ? scope_has(person->sites, drone->site)
		  : scope_covers(person->sites, plugin_sites))
		return true;
	return FAIL(why, "%s is now limited to %s", person->name, person->sites);
}

void api_plugin_rights(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	const char *name = http_request_param(request, "name");
	const struct caller *person = tokens_find_stored(fleetd->tokens, name);
	const struct plugin *plugin = plugins_find(fleetd->plugins, auth_caller(request)->plugin);
	const struct drone *drone = NULL;
	struct error why;

	if (http_request_param(request, "drone") &&
	    !(drone = relay_find_drone(fleetd, request, NULL)))
		return;
	error_set(&why, "%.40s is no longer an operator", name);
	if (strcmp(name, OPERATOR_ADMIN) == 0) {
		http_reply_json(request, 200, json_pack("{sb ss}", "allowed", true, "account", ""));
	} else if (person && may_order(person, drone, plugin->sites, &why)) {
		struct account_lookup *lookup = NEW(struct account_lookup);

		lookup->request = request;
		TEXT_SET(lookup->name, "%s", name);
		if (!db_read(fleetd->db, read_creation, answer_allowed, lookup, &why))
			answer_allowed(lookup, &why);
	} else {
		http_reply_json(request, 200,
				json_pack("{sb so}", "allowed", false, "reason",
					  json_foreign_text(why.text)));
	}
}
