/* The fleet API for all of a plugin's threads. Each call borrows a client, so that the number of
 * connections follows the calls in progress and not the jobs. */
#pragma once

#include "libcommon/http/fleet_client.h"

/* For calls that fleetd answers without waiting for a vehicle. */
enum { PLUGIN_API_QUICK_MS = 5000 };

struct plugin_api;

/* `access` must outlive it. */
struct plugin_api *plugin_api_new(const struct fleet_access *access) NEVER_NULL;
void plugin_api_free(struct plugin_api *api);

bool plugin_api_call(struct plugin_api *api, const struct fleet_request *request,
		     struct fleet_reply *reply);

/* Only for finding fleetd, which any thread may do at any time. */
const struct fleet_client *plugin_api_locator(const struct plugin_api *api) NEVER_NULL;

/* The method of that name, or 0. */
enum http_method plugin_api_method(const char *name);

/* Ends the calls in progress and fails all later ones. */
void plugin_api_abort(struct plugin_api *api);
