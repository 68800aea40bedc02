/* A plugin may act for a pilot, but only while it serves that pilot's request, and only on a
 * vehicle that the request names. Otherwise its own work could pass for a person's whenever some
 * pilot happened to be using it. */
#pragma once

#include "fleetd/fleet/drone.h"
#include "fleetd/plugins/plugins.h"

/* A proxied request that asks a plugin for a change, until it is answered. */
struct pilot_request {
	LIST_ENTRY(pilot_request) link;
	struct http_request *request;
};

/* The pilot whose open request to the plugin names the vehicle or its job, or NULL. */
const char *pilot_asking_about(const struct plugin *plugin, const struct drone *drone);
