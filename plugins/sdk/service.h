/* A running plugin. Its loop serves HTTP and hears events, each job has a thread, and one
 * more runs the plugin's handlers: its own routes, on_event() and work(). */
#pragma once

#include "libcommon/daemon/daemon.h"
#include "plugins/sdk/announcer.h"
#include "plugins/sdk/archive.h"
#include "plugins/sdk/auth.h"
#include "plugins/sdk/feed.h"
#include "plugins/sdk/handlers.h"

#include <stdatomic.h>

struct muster {
	/* For any thread. */
	const struct muster_plugin *plugin;
	struct plugin_api *api;
	struct archive *archive;
	struct handlers *handlers;
	struct notifier *job_finished;
	struct announcer *announcer;
	atomic_bool all_logged; /* no entry waits for the activity log */

	/* Only for the event loop's thread. */
	struct daemon daemon;
	struct http_server *server;
	struct binding *bindings;
	struct auth *auth;
	struct feed *events, *feed;
	struct event *ready; /* NULL once it is */
	char *url;
	const char *ui_file;
	struct muster_job *jobs;
	size_t job_count;
};

/* One that is still going, or NULL. */
struct muster_job *service_find_job(const struct muster *muster, const char *id);

/* Takes over the job. */
bool service_launch(struct muster *muster, struct muster_job *job);

/* Gives the server all of the plugin's routes. */
void calls_serve(struct muster *muster);
