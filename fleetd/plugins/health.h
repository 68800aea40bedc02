/* Asks each plugin's service whether it answers. */
#pragma once

#include "fleetd/plugins/plugins.h"

/* Takes over `services`: GET /modules' `plugins` in muster-api(7). */
typedef void health_done(void *context, json_t *services);

/* `done` is called once, within about two seconds, and perhaps at once. */
void health_check_plugins(struct plugins *plugins, health_done *done, void *context);
