/* Passes operators' requests and webhooks on to a plugin's own routes. */
#include "fleetd/api/pilot_requests.h"
#include "fleetd/api/routes.h"
#include "fleetd/plugins/plugins.h"
#include "fleetd/store/history.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define ACTION "plugin_request"

enum { PROXY_TIMEOUT_MS = 30000, PROXY_MAX_BYTES = 8 << 20, PROXY_CALLS_PER_PLUGIN = 64 };
enum { HOOK_CALLS_PER_PLUGIN = 16, HOOK_MAX_BYTES = 64 << 10, HOOK_MAX_KEY_BYTES = 256 };

struct proxied {
	struct http_request *request;
	struct plugin *plugin;
	struct fleetd *fleetd;
	struct pilot_request change; /* its request is NULL for a read or a webhook */
};

/* Services differ in how they decode and tidy a path, so only those pass that none can read as
 * /jobs: a first segment of plain letters, and no way back up from it. */
static bool path_may_pass(const char *path)
{
	static const char *const disguises[] = { "%2e", "%2f", "%5c", "%25", "\\", "/.." };
	size_t first = strcspn(path, "/");

	for (size_t i = 0; i < ARRAY_LEN(disguises); i++)
		if (strcasestr(path, disguises[i]))
			return false;
	if (*path == '/' || *path == '.' || strcspn(path, "%;") < first)
		return false;
	return first != strlen("jobs") || strncasecmp(path, "jobs", first) != 0;
}

static void pass_back(struct http_request *request, const struct plugin *plugin,
		      const struct http_response *response)
{
	if (response->outcome != HTTP_ANSWERED) {
		http_reply_error(request, response->outcome == HTTP_NOT_SENT ? 503 : 502,
				 "no answer from the plugin %s: %s", plugin->id, response->problem);
	} else if (response->status == 401) {
		/* Clients take a 401 to mean that their own token is bad. */
		http_reply_error(request, 502, "the plugin %s did not accept fleetd's call",
				 plugin->id);
	} else {
		http_reply_header(request, "Content-Security-Policy", "sandbox");
		http_reply_bytes(request, response->status, response->content_type, response->body,
				 response->length);
	}
}

/* The body and the answer may hold a plugin's secrets, and the query a token. So only the reason of
 * a refusal is taken from them. */
static void log_change(const struct proxied *proxied, const char *who, const char *path,
		       const struct http_response *response)
{
	char message[512];
	struct error ignored;
	const struct activity activity = { who, .command = ACTION, .message = message,
					   .ok = response->status / 100 == 2 };
	json_t *said = activity.ok ? NULL : json_parse(response->body, response->length, &ignored);
	const char *detail = json_get_text(said, "detail");

	TEXT_SET(message, "%s %s/%s: %d%s%s",
		 http_method_name(http_request_method(proxied->request)), proxied->plugin->id, path,
		 response->status, *detail ? ", " : "", detail);
	json_decref(said);
	history_log(proxied->fleetd->history, &activity, NULL, NULL);
}

static void on_proxied(const struct http_response *response, void *context)
{
	struct proxied *proxied = context;
	struct http_request *request = proxied->request;
	struct plugin *plugin = proxied->plugin;

	plugin->proxied--;
	if (proxied->change.request) {
		LIST_REMOVE(&proxied->change, link);
		log_change(proxied, auth_caller(request)->name, http_request_param(request, "path"),
			   response);
	}
	pass_back(request, plugin, response);
	free(proxied);
}

static void forward(struct fleetd *fleetd, struct http_request *request, struct plugin *plugin)
{
	const char *query = http_request_query_text(request);
	char *target = xasprintf("/%s%s%s", http_request_param(request, "path"), query ? "?" : "",
				 query ? query : "");
	struct proxied *proxied = NEW(struct proxied);
	struct http_call_options options = {
		.method = http_request_method(request),
		.target = target,
		.content_type = http_request_header(request, "Content-Type"),
		.timeout_ms = PROXY_TIMEOUT_MS,
		.max_reply_bytes = PROXY_MAX_BYTES,
	};

	options.body = http_request_body(request, &options.length);
	*proxied = (struct proxied){ request, plugin, .fleetd = fleetd };
	plugin->proxied++;
	if (options.method != HTTP_GET) {
		proxied->change.request = request;
		LIST_INSERT_HEAD(&plugin->pilot_requests, &proxied->change, link);
	}
	plugins_call(fleetd->plugins, plugin, auth_caller(request)->name, &options, on_proxied,
		     proxied);
	free(target);
}

/* A plugin's routes may concern any of its sites, so the caller needs them all. Its page's script
 * holds no data, and is exempt. */
static bool may_use(struct http_request *request, const struct plugin *plugin)
{
	const char *ui = json_get_text(plugin->manifest, "ui");

	return scope_covers(auth_scope(request), plugin->sites) ||
	       (http_request_method(request) == HTTP_GET && *ui == '/' &&
		!http_request_query_text(request) &&
		strcmp(ui + 1, http_request_param(request, "path")) == 0);
}

/* The manifest's arguments, if it declares them and the request is for those. */
static json_t *declared_args(struct http_request *request, const struct plugin *plugin)
{
	bool asked = http_request_method(request) == HTTP_GET &&
		     strcmp(http_request_param(request, "path"), "args") == 0;

	return asked ? json_object_get(plugin->manifest, "args") : NULL;
}

void api_proxy(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	const char *id = http_request_param(request, "plugin");
	struct plugin *plugin = plugins_find(fleetd->plugins, id);

	if (!plugin)
		auth_refuse(fleetd, request, 404, NULL, ACTION, NULL, "no such plugin: %.40s", id);
	else if (!may_use(request, plugin))
		auth_refuse(fleetd, request, 403, NULL, ACTION, NULL,
			    "%s is limited to %s, and the plugin %s is not",
			    auth_caller(request)->name, auth_scope(request), id);
	else if (!path_may_pass(http_request_param(request, "path")))
		auth_refuse(fleetd, request, 403, NULL, ACTION, NULL,
			    "that path is not passed on: it could lead to the /jobs of %s", id);
	else if (declared_args(request, plugin))
		http_reply_json(request, 200, json_incref(declared_args(request, plugin)));
	else if (plugin_is_only_onboard(plugin))
		auth_refuse(fleetd, request, 404, NULL, ACTION, NULL,
			    "the plugin %s has no service", id);
	else if (plugin->proxied >= PROXY_CALLS_PER_PLUGIN)
		auth_refuse(fleetd, request, 503, NULL, ACTION, NULL,
			    "the plugin %s has %d requests open already", id,
			    PROXY_CALLS_PER_PLUGIN);
	else
		forward(fleetd, request, plugin);
}

/* A stranger's call is not logged, or anyone could fill the disk. Only the plugin knows whose
 * key it was, so the entry is in the plugin's name. */
static void on_hooked(const struct http_response *response, void *context)
{
	struct proxied *proxied = context;

	proxied->plugin->hooked--;
	if (response->status / 100 == 2)
		log_change(proxied, json_get_text(proxied->plugin->manifest, "operator"), "hook",
			   response);
	pass_back(proxied->request, proxied->plugin, response);
	free(proxied);
}

static void forward_hook(struct proxied call, const char *key, struct http_call_options options)
{
	char *escaped = http_escape(key);
	char *target = xasprintf("/hook?key=%s", escaped);

	options.target = target;
	call.plugin->hooked++;
	plugins_call(call.fleetd->plugins, call.plugin, NULL, &options, on_hooked,
		     xmemdup(&call, sizeof(call)));
	free(target);
	free(escaped);
}

/* The plugin checks the webhook's key. Webhook calls have their own limit, so that unauthenticated
 * callers cannot crowd out operators. */
void api_webhook(struct http_request *request, void *context)
{
	struct fleetd *fleetd = context;
	struct plugin *plugin =
		plugins_find(fleetd->plugins, http_request_param(request, "plugin"));
	struct http_call_options options = { HTTP_POST, .timeout_ms = PROXY_TIMEOUT_MS };
	struct error ignored;
	const char *key = http_request_bearer(request)
				  ?: json_get_text(http_request_query(request, &ignored), "key");

	options.body = http_request_body(request, &options.length);
	if (!plugin || !json_get_bool(plugin->manifest, "webhook"))
		http_reply_error(request, 404, "no such webhook");
	else if (!*key || strlen(key) > HOOK_MAX_KEY_BYTES)
		http_reply_error(request, 403, "send the hook's key as Authorization: Bearer KEY");
	else if (tokens_find(fleetd->tokens, key))
		http_reply_error(request, 403, "that is an operator's token, not a hook's key");
	else if (options.length > HOOK_MAX_BYTES)
		http_reply_error(request, 413, "a webhook takes at most 64 KiB");
	else if (plugin->hooked >= HOOK_CALLS_PER_PLUGIN)
		http_reply_error(request, 503, "this webhook has %d calls open already",
				 HOOK_CALLS_PER_PLUGIN);
	else
		forward_hook((struct proxied){ request, plugin, .fleetd = fleetd }, key, options);
}
