/* Tells a plugin that its job was ended for it, and tries again if it does not hear. This is a
 * courtesy: the arbiter has cut the plugin off already. */
#pragma once

#include "fleetd/plugins/plugins.h"
#include "fleetd/store/history.h"

struct notices;

struct notices *notices_new(struct event_base *base, struct plugins *plugins) NEVER_NULL;

/* Only after plugins_stop(). */
void notices_free(struct notices *notices);

void notices_send(struct notices *notices, const char *plugin_id, const char *job_id,
		  const char *reason);

/* Sends one for each job_end that asks for it. Its context is the struct notices. */
history_watcher notices_hear_entry;
