/* Tells fleetd where the plugin listens, over and over, so that start order never matters. Each
 * answer brings the key that fleetd signs with. Its thread also sends the entries for the activity
 * log. */
#pragma once

#include "plugins/sdk/api.h"
#include "plugins/sdk/muster_plugin.h"

struct event_base;
struct announcer;

/* Runs on the loop after each attempt. `public_key` is NULL if that failed. `active_jobs` is given
 * once, and only to a plugin that can rejoin them. */
typedef void announcer_handler(const char *public_key, json_t *active_jobs, struct muster *muster);

struct announcer *announcer_start(struct muster *muster, const char *url,
				  announcer_handler *handle) NEVER_NULL;

/* Asks for the next attempt to come at once. */
void announcer_hurry(struct announcer *announcer);

/* Waits for a call in progress, so abort the API first. No other thread may still hurry it. */
void announcer_free(struct announcer *announcer);
