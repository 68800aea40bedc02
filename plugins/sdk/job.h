/* One job: its thread, the steps that it takes, and how it ends. */
#pragma once

#include "plugins/sdk/api.h"
#include "plugins/sdk/muster_plugin.h"
#include "plugins/sdk/wake.h"

#include <pthread.h>
#include <stdatomic.h>

struct muster_job {
	/* Fixed before the thread starts. */
	const struct muster_plugin *plugin;
	struct plugin_api *api;
	struct doorbell *on_finish;
	char *id, *drone, *operator_name;
	json_t *args;
	bool rejoined;
	pthread_t thread;

	/* Shared. */
	atomic_bool stopped, finished;
	sem_t wake;

	/* The thread's. */
	bool failed;
	struct error reason;
	char text[256]; /* as fleetd has it */
	json_t *last_read;
	int last_status;
	int64_t confirmed_ms; /* when fleetd was last asked whether the job is still on */

	struct muster_job *next; /* the service's */
};

/* `described` is the fleet API's job. NULL, with the refusal, if it or `args` will not do. */
struct muster_job *job_new(const struct muster_plugin *plugin, const json_t *described,
			   const json_t *args, struct error *error);

/* Runs the plugin's function on a new thread, which rings `on_finish` last. */
bool job_start(struct muster_job *job, struct plugin_api *api, struct doorbell *on_finish);

/* From any thread. The job takes no further step and reports no end. */
void job_stop(struct muster_job *job);

/* Waits for the thread, if it started. */
void job_free(struct muster_job *job);
