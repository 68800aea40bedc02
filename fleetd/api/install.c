/* Installing, updating and removing plugins that are not bundled. */
#include "fleetd/api/change.h"
#include "fleetd/fleet/fleet.h"
#include "fleetd/plugins/bundled.h"
#include "fleetd/plugins/manifest.h"
#include "fleetd/plugins/plugins.h"
#include "libcommon/base/params.h"

#include <stdlib.h>
#include <string.h>

enum { REACH_TIMEOUT_MS = 3000 };

static int status_if_idle(const struct change *change, struct error *error)
{
	if (plugin_is_idle(change->fleetd, change->subject.plugin, error))
		return 200;
	return fleet_knows_jobs(change->fleetd->fleet) ? 409 : 503;
}

static void set_subject(struct change *change, const json_t *manifest)
{
	change->subject.role = CALLER_PLUGIN;
	TEXT_SET(change->subject.plugin, "%s", json_get_text(manifest, "id"));
	TEXT_SET(change->subject.name, "%s", json_get_text(manifest, "operator"));
}

static bool read_install(struct change *change, bool *rotate, struct error *error)
{
	static const struct param table[] = { { "rotate_token", .type = PARAM_BOOL }, { 0 } };
	const json_t *given = http_request_query(change->request, error);
	json_t *query = given ? params_check(table, given, PARAMS_IGNORE_UNKNOWN, error) : NULL;
	const json_t *body = query ? http_request_json(change->request, error) : NULL;

	*rotate = json_get_bool(query, "rotate_token");
	json_decref(query);
	change->manifest = body ? manifest_check(body, error) : NULL;
	return change->manifest;
}

static int check_install(struct change *change, struct error *error)
{
	const struct caller *subject = &change->subject;
	bool rotate;

	if (!read_install(change, &rotate, error))
		return 422;
	set_subject(change, change->manifest);

	const struct plugin *known = plugins_find(change->fleetd->plugins, subject->plugin);
	bool renamed =
		known && strcmp(json_get_text(known->manifest, "operator"), subject->name) != 0;

	if (known && known->manifests[PLUGIN_BUNDLED]) {
		error_set(error, "%s is the id of a bundled plugin; install it under another",
			  known->id);
		return 422;
	}
	if (!tokens_name_is_free(change->fleetd->tokens, subject->name, subject->plugin, error))
		return 422;
	if (!known || renamed || rotate)
		change->token = token_new(CALLER_PLUGIN);
	change->reply = json_pack("{sb sn so}", "created", !known, "token", "ignored",
				  manifest_ignored(http_request_json(change->request, error)));
	TEXT_SET(change->message, "%s %s%s", known ? "updated" : "installed", subject->plugin,
		 known && *change->token.text ? ", with a new token" : "");
	return renamed ? status_if_idle(change, error) : 200;
}

static void store_install(struct db_session *session, void *context)
{
	const struct change *change = context;
	const char *id = change->subject.plugin;
	char *manifest = json_to_text(change->manifest);

	db_run(session,
	       "INSERT INTO plugin (id, manifest) VALUES (?1, ?2)"
	       " ON CONFLICT (id) DO UPDATE SET manifest = ?2",
	       DB_VALUES(DB_TEXT(id), DB_TEXT(manifest)));
	db_run(session, "DELETE FROM operator WHERE plugin = ? AND name <> ?",
	       DB_VALUES(DB_TEXT(id), DB_TEXT(change->subject.name)));
	if (*change->token.text)
		change_store_operator(session, context);
	free(manifest);
}

static void on_reached(const struct http_response *response, void *context)
{
	struct change *change = context;
	bool reachable = response->outcome == HTTP_ANSWERED || response->outcome == HTTP_TOO_LARGE;

	json_object_set_new(change->reply, "reachable", json_boolean(reachable));
	change_answer(change);
}

static void apply_install(struct change *change)
{
	struct fleetd *fleetd = change->fleetd;
	const char *id = change->subject.plugin, *ui = json_get_text(change->manifest, "ui");
	struct plugin *plugin = plugins_find(fleetd->plugins, id);
	const struct http_call_options options = {
		.method = HTTP_GET,
		.target = *ui == '/' ? ui : "/",
		.timeout_ms = REACH_TIMEOUT_MS,
	};

	/* Revoking the old token also forgets the service address that was announced with it. */
	if (plugin && *change->token.text) {
		tokens_revoke(fleetd->tokens, json_get_text(plugin->manifest, "operator"));
		plugins_set(fleetd->plugins, id, PLUGIN_INSTALLED, NULL);
	}
	if (*change->token.text)
		tokens_admit(fleetd->tokens, &change->subject, change->token.hash);
	plugins_set(fleetd->plugins, id, PLUGIN_INSTALLED, change->manifest);
	plugin = plugins_find(fleetd->plugins, id);
	json_object_set_new(change->reply, "plugin", plugin_describe(plugin));
	if (plugin_is_only_onboard(plugin)) {
		/* It has no service to wait for. */
		json_object_set_new(change->reply, "reachable", json_true());
		change_answer(change);
		return;
	}
	plugins_call(fleetd->plugins, plugin, change->by, &options, on_reached, change);
}

void api_install_plugin(struct http_request *request, void *context)
{
	static const struct change_kind kind = { "plugin_install", check_install, store_install,
						 .apply = apply_install };

	change_begin(context, request, &kind);
}

static int check_removal(struct change *change, struct error *error)
{
	const char *id = http_request_param(change->request, "plugin");
	struct plugin *plugin = plugins_find(change->fleetd->plugins, id);

	if (!plugin) {
		error_set(error, "no such plugin: %.40s", id);
		return 404;
	}
	if (plugin->manifests[PLUGIN_BUNDLED]) {
		error_set(error, "%s is bundled: remove its folder instead", id);
		return 409;
	}
	set_subject(change, plugin->manifest);

	int status = status_if_idle(change, error);

	if (status != 200)
		return status;
	/* The plugin is unregistered now, so that none of its jobs starts before the commit. */
	change->manifest = json_incref(plugin->manifest);
	plugins_set(change->fleetd->plugins, id, PLUGIN_INSTALLED, NULL);
	TEXT_SET(change->message, "removed %s", id);
	return 200;
}

static void store_removal(struct db_session *session, void *context)
{
	db_run(session, "DELETE FROM plugin WHERE id = ?",
	       DB_VALUES(DB_TEXT(((struct change *)context)->subject.plugin)));
}

static void apply_removal(struct change *change)
{
	tokens_revoke(change->fleetd->tokens, change->subject.name);
	change->reply = json_pack("{ss}", "removed", change->subject.plugin);
	change_answer(change);
}

static void abandon_removal(struct change *change)
{
	plugins_set(change->fleetd->plugins, change->subject.plugin, PLUGIN_INSTALLED,
		    change->manifest);
}

void api_remove_plugin(struct http_request *request, void *context)
{
	static const struct change_kind kind = { "plugin_remove", check_removal, store_removal,
						 apply_removal, abandon_removal };

	change_begin(context, request, &kind);
}
