/* The registry of plugins, and signed HTTP calls to their services. */
#include "fleetd/plugins/plugins.h"

#include "fleetd/plugins/manifest.h"
#include "libcommon/base/clock.h"
#include "libcommon/base/table.h"
#include "libcommon/daemon/log.h"
#include "libcommon/db/db.h"
#include "libcommon/http/signature.h"
#include "libcommon/jobs/protocol.h"

#include <stdlib.h>
#include <string.h>
#include <sys/queue.h>

struct open_call {
	LIST_ENTRY(open_call) others;
	http_response_handler *done;
	void *context;
};

struct plugins {
	struct table by_id;
	struct signature_key key;
	struct http_client *client; /* NULL once stopped */
	LIST_HEAD(, open_call) calls;
};

struct plugins *plugins_new(struct event_base *base)
{
	struct plugins *plugins = NEW(struct plugins);

	signature_key_init(&plugins->key, NULL);
	plugins->client = http_client_new(base);
	return plugins;
}

static void give_up(http_response_handler *done, void *context, enum http_outcome outcome,
		    const char *problem)
{
	const struct http_response response = {
		.outcome = outcome, .problem = problem, .content_type = "", .body = ""
	};

	done(&response, context);
}

void plugins_stop(struct plugins *plugins)
{
	struct open_call *next = LIST_FIRST(&plugins->calls);

	http_client_free(plugins->client);
	plugins->client = NULL;
	LIST_INIT(&plugins->calls);
	while (next) {
		struct open_call *call = next;

		next = LIST_NEXT(call, others);
		give_up(call->done, call->context, HTTP_NO_ANSWER, "fleetd is stopping");
		free(call);
	}
}

static void free_plugin(void *value)
{
	struct plugin *plugin = value;

	json_decref(plugin->manifests[PLUGIN_BUNDLED]);
	json_decref(plugin->manifests[PLUGIN_INSTALLED]);
	free(plugin->announced_url);
	free(plugin);
}

void plugins_free(struct plugins *plugins)
{
	table_clear(&plugins->by_id, free_plugin);
	free(plugins);
}

void plugins_set(struct plugins *plugins, const char *id, enum plugin_source source,
		 json_t *manifest)
{
	struct plugin *plugin = table_get(&plugins->by_id, id);

	if (!plugin) {
		plugin = NEW(struct plugin);
		TEXT_SET(plugin->id, "%s", id);
		table_put(&plugins->by_id, id, plugin);
	}
	/* A plugin that is added or removed loses the announced address, which was an earlier
	 * program's. */
	if (!manifest || !plugin->manifests[source]) {
		free(plugin->announced_url);
		plugin->announced_url = NULL;
	}
	json_incref(manifest);
	json_decref(plugin->manifests[source]);
	plugin->manifests[source] = manifest;
	plugin->manifest = plugin->manifests[plugin->manifests[PLUGIN_BUNDLED] ? PLUGIN_BUNDLED
									       : PLUGIN_INSTALLED];
	if (plugin->manifest)
		scope_from_json(json_object_get(plugin->manifest, "sites"), plugin->sites,
				&(struct error){ 0 });
}

static void load_installed(struct db_session *session, void *plugins)
{
	sqlite3_stmt *row = db_query(session, "SELECT id, manifest FROM plugin", NULL);

	while (db_next(session, row)) {
		const char *id = db_column_text(row, 0), *text = db_column_text(row, 1);
		struct error error;
		json_t *given = json_parse(text, strlen(text), &error);
		json_t *manifest = given ? manifest_check(given, &error) : NULL;

		if (manifest)
			plugins_set(plugins, id, PLUGIN_INSTALLED, manifest);
		else
			log_error("fleet.db: the plugin '%s' is left out; install it again: %s", id,
				  error.text);
		json_decref(manifest);
		json_decref(given);
	}
}

bool plugins_load_installed(struct plugins *plugins, struct db *db, struct error *error)
{
	return db_run_now(db, load_installed, plugins, error);
}

struct plugin *plugins_find(const struct plugins *plugins, const char *id)
{
	struct plugin *plugin = table_get(&plugins->by_id, id);

	return plugin && plugin->manifest ? plugin : NULL;
}

json_t *plugin_describe(const struct plugin *plugin)
{
	const char *source = plugin->manifests[PLUGIN_BUNDLED] ? "bundled" : "installed";
	json_t *json = json_copy(plugin->manifest);

	json_object_del(json, "service_url");
	json_object_del(json, "needs_service");
	json_object_del(json, "args");
	json_object_update_missing_new(
		json, json_pack("{sn sn sn sn s[] ss sb}", "version", "description", "onboard_mode",
				"ui", "needs", "source", source, "available",
				plugin_service(plugin) || plugin_is_only_onboard(plugin)));
	return json;
}

json_t *plugins_describe(const struct plugins *plugins)
{
	json_t *list = json_array();

	TABLE_FOREACH(slot, &plugins->by_id)
		if (plugins_find(plugins, slot->key))
			json_array_append_new(list, plugin_describe(slot->value));
	json_sort_by_text(list, "id");
	return list;
}

const char *plugins_public_key(const struct plugins *plugins)
{
	return plugins->key.public_text;
}

bool plugin_announce(struct plugin *plugin, const char *url, struct error *error)
{
	struct http_url parsed;

	if (!http_url_parse(url, &parsed, error))
		return FAIL(error, "url: %s", error->text);
	if (!http_url_is_loopback(&parsed) && !json_object_get(plugin->manifest, "service_url"))
		return FAIL(error, "url must be on loopback; put any other in the manifest's "
				   "service_url");
	if (!plugin->announced_url || strcmp(plugin->announced_url, url) != 0) {
		log_info("the plugin %s announced %s", plugin->id, url);
		free(plugin->announced_url);
		plugin->announced_url = xstrdup(url);
	}
	plugin->announced_ms = clock_now_ms();
	return true;
}

const char *plugin_service(const struct plugin *plugin)
{
	const char *fixed = json_get_text(plugin->manifest, "service_url");

	if (*fixed)
		return fixed;
	return clock_now_ms() - plugin->announced_ms < PLUGIN_ANNOUNCEMENT_MS
		       ? plugin->announced_url
		       : NULL;
}

bool plugin_is_only_onboard(const struct plugin *plugin)
{
	return *json_get_text(plugin->manifest, "onboard_mode") &&
	       !json_get_bool(plugin->manifest, "needs_service") && !plugin->announced_url &&
	       !plugin_service(plugin);
}

static void on_response(const struct http_response *response, void *context)
{
	struct open_call *call = context;

	LIST_REMOVE(call, others);
	call->done(response, call->context);
	free(call);
}

void plugins_call(struct plugins *plugins, const struct plugin *plugin, const char *operator_name,
		  const struct http_call_options *options, http_response_handler *done,
		  void *context)
{
	char signature[SIGNATURE_TEXT_SIZE];
	const struct signed_call signed_part = {
		.method = options->method,
		.target = options->target,
		.plugin = plugin ? plugin->id : "",
		.operator_name = operator_name,
		.body = options->body,
		.length = options->length,
	};
	const struct http_header headers[] = {
		{ SIGNATURE_HEADER, signature },
		operator_name ? (struct http_header){ OPERATOR_HEADER, operator_name }
			      : (struct http_header){ "X-DroneOS-Caller", OPERATOR_SYSTEM },
		{ 0 },
	};
	struct http_call_options whole = *options;

	whole.url = plugin && plugin->manifest ? plugin_service(plugin) : NULL;
	whole.headers = headers;
	if (!plugins->client || !whole.url) {
		give_up(done, context, HTTP_NOT_SENT,
			plugins->client ? "it " PLUGIN_ABSENT : "fleetd is stopping");
		return;
	}

	struct open_call *call = NEW(struct open_call);

	call->done = done;
	call->context = context;
	LIST_INSERT_HEAD(&plugins->calls, call, others);
	signature_sign(&plugins->key, &signed_part, clock_wall_ms(), signature);
	http_client_call(plugins->client, &whole, on_response, call);
}
