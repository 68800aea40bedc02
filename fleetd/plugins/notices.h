/* Stop notices: tells a plugin that someone else has ended its job, and retries until the plugin
 * answers, even across a restart of fleetd. jobd already refuses the plugin's commands by then. */
#pragma once

#include "fleetd/plugins/plugins.h"
#include "fleetd/store/history.h"

struct notices;

/* Loads the undelivered notices from fleet.db, and sends them again. */
struct notices *notices_open(struct event_base *base, struct plugins *plugins, struct db *db,
			     struct history *history, struct error *error);

/* Call it only after plugins_stop(). */
void notices_free(struct notices *notices);

void notices_send(struct notices *notices, const char *plugin_id, const char *job_id,
		  const char *reason);

/* Whether the plugin may still think that an ended job on that vehicle runs. A plugin that does not
 * name its job in commands must get no new job there meanwhile. Tries again at once if so. */
bool notices_are_overdue(struct notices *notices, const char *plugin_id, const char *vehicle);

/* Sends a notice for each job_end entry that has `notify` set. Its context is the struct
 * notices. */
history_watcher notices_hear_entry;
