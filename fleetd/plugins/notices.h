/* Tells a plugin that its job was ended for it, and tries again if it does not hear, also
 * after a restart. The arbiter has cut the plugin off already. */
#pragma once

#include "fleetd/plugins/plugins.h"
#include "fleetd/store/history.h"

struct notices;

/* Takes up those that fleet.db still has. */
struct notices *notices_open(struct event_base *base, struct plugins *plugins, struct db *db,
			     struct history *history, struct error *error);

/* Only after plugins_stop(). */
void notices_free(struct notices *notices);

void notices_send(struct notices *notices, const char *plugin_id, const char *job_id,
		  const char *reason);

/* Whether the plugin may still think that an ended job on that vehicle runs. A plugin that does not
 * name its job in commands must get no new job there meanwhile. Tries again at once if so. */
bool notices_are_overdue(struct notices *notices, const char *plugin_id, const char *vehicle);

/* Sends one for each job_end that asks for it. Its context is the struct notices. */
history_watcher notices_hear_entry;
