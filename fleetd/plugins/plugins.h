/* The plugins that fleetd knows, where each listens, and signed calls to them. No call blocks. */
#pragma once

#include "fleetd/store/scope.h"
#include "libcommon/http/client.h"

#include <sys/queue.h>

struct plugins;

enum plugin_source { PLUGIN_BUNDLED, PLUGIN_INSTALLED, PLUGIN_SOURCES };

/* Lives as long as the registry, also once it is removed, so open calls may point to it. */
struct plugin {
	char id[NAME_SIZE];
	json_t *manifests[PLUGIN_SOURCES]; /* checked, or NULL */
	json_t *manifest;		   /* the one in force: a bundled one wins */
	char sites[SCOPE_SIZE];		   /* of the last manifest that was in force */
	char *announced_url;
	int64_t announced_ms;
	size_t probes;	      /* liveness checks under way */
	size_t health_checks; /* for GET /modules, under way */
	size_t hooked;	      /* webhook calls under way */
	size_t proxied;	      /* proxied requests under way */
	LIST_HEAD(, pilot_request)
	pilot_requests; /* those of them by which a pilot asks for a change */
};

/* An announcement counts this long, because a dead plugin's port may pass to another program. */
enum { PLUGIN_ANNOUNCEMENT_MS = 60000 };

struct plugins *plugins_new(struct event_base *base) NEVER_NULL;

/* Open calls, and later ones, end at once without an answer. */
void plugins_stop(struct plugins *plugins);
void plugins_free(struct plugins *plugins);

/* Takes a reference of its own to a checked manifest. NULL removes that source's. */
void plugins_set(struct plugins *plugins, const char *id, enum plugin_source source,
		 json_t *manifest);

/* Loads the installed plugins from fleet.db. */
struct db;
bool plugins_load_installed(struct plugins *plugins, struct db *db, struct error *error);

/* NULL if there is none. */
struct plugin *plugins_find(const struct plugins *plugins, const char *id);

/* A new array for GET /plugins, in the order of their ids. */
json_t *plugins_describe(const struct plugins *plugins);

json_t *plugin_describe(const struct plugin *plugin);

const char *plugins_public_key(const struct plugins *plugins) NEVER_NULL;

/* Only a loopback address may be announced: any other is an admin's to write in the manifest. */
bool plugin_announce(struct plugin *plugin, const char *url, struct error *error);

/* The manifest's URL, else the announced one, else NULL. */
const char *plugin_service(const struct plugin *plugin);
#define PLUGIN_ABSENT "has not announced itself: is it running?"

/* Whether the plugin has only an onboard mode and no service, so that fleetd does a service's
 * work. */
bool plugin_is_only_onboard(const struct plugin *plugin);

/* `options` has no URL and no headers. `operator_name` marks a proxied call, and is NULL for
 * fleetd's own. `done` is called once, and at once if the plugin is NULL or has no known address.
 */
void plugins_call(struct plugins *plugins, const struct plugin *plugin, const char *operator_name,
		  const struct http_call_options *options, http_response_handler *done,
		  void *context);
