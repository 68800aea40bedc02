#include "plugins/sdk/announcer.h"

#include "libcommon/daemon/log.h"
#include "plugins/sdk/activity.h"
#include "plugins/sdk/notify.h"
#include "plugins/sdk/service.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	REPEAT_MS = 2000,
	RETRY_MS = 250,	 /* while fleetd is away */
	SPACING_MS = 20, /* between attempts, even after announcer_hurry() */
};

struct announcer {
	struct plugin_api *api;
	const struct muster_plugin *plugin;
	json_t *body;
	announcer_handler *handle;
	struct muster *muster;
	struct notifier *notifier;
	pthread_t thread;
	sem_t semaphore;
	atomic_bool hurried, stopping;

	/* Handed from the thread to the loop. */
	_Atomic(json_t *) answer, active_jobs;

	char last_message[sizeof(
		struct error)]; /* the last message logged, so that it is not repeated */
};

static void log_once(struct announcer *announcer, enum log_level level, const char *message)
{
	if (announcer->stopping || strcmp(message, announcer->last_message) == 0)
		return;
	TEXT_SET(announcer->last_message, "%s", message);
	log_at(level, "%s", message);
}

/* Returns how long to rest. */
static int64_t announce(struct announcer *announcer)
{
	const struct fleet_request request = { HTTP_PUT, "/me/service", announcer->body,
					       .timeout_ms = PLUGIN_API_QUICK_MS };
	struct fleet_reply reply;
	struct error message;

	if (!plugin_api_call(announcer->api, &request, &reply)) {
		error_set(&message, "%s: %s",
			  reply.status ? "fleetd refuses this plugin" : "waiting",
			  reply.error.text);
		log_once(announcer, reply.status ? LOG_LEVEL_WARNING : LOG_LEVEL_INFO,
			 message.text);
		return reply.status ? REPEAT_MS : RETRY_MS;
	}

	const char *owner = json_get_text(reply.json, "plugin");

	/* Otherwise fleetd would keep sending the other plugin's calls here. */
	if (strcmp(owner, announcer->plugin->id) != 0)
		log_fatal("the token is that of the plugin '%s', not of '%s'", owner,
			  announcer->plugin->id);
	log_once(announcer, LOG_LEVEL_INFO, "announced to fleetd");
	json_decref(atomic_exchange(&announcer->answer, reply.json));
	return REPEAT_MS;
}

static bool fetch_active_jobs(struct announcer *announcer)
{
	const struct fleet_request request = { HTTP_GET, "/jobs/active",
					       .timeout_ms = PLUGIN_API_QUICK_MS };
	struct fleet_reply reply;

	if (!plugin_api_call(announcer->api, &request, &reply))
		return false;
	announcer->active_jobs = reply.json;
	return true;
}

static void *keep_announcing(void *context)
{
	struct announcer *announcer = context;
	bool wants_jobs = announcer->plugin->rejoin;

	while (!announcer->stopping) {
		announcer->hurried = false;
		wants_jobs = wants_jobs && !fetch_active_jobs(announcer);

		int64_t rest_ms = announce(announcer);

		notifier_trigger(announcer->notifier);
		if (activity_send(announcer->muster))
			rest_ms = 0;
		usleep(SPACING_MS * 1000);
		semaphore_wait(&announcer->semaphore, rest_ms);
	}
	return NULL;
}

static void on_attempt(void *context)
{
	struct announcer *announcer = context;
	json_t *answer = atomic_exchange(&announcer->answer, NULL);
	json_t *active_jobs = atomic_exchange(&announcer->active_jobs, NULL);

	announcer->handle(answer ? json_get_text(answer, "public_key") : NULL, active_jobs,
			  announcer->muster);
	json_decref(answer);
	json_decref(active_jobs);
}

struct announcer *announcer_start(struct muster *muster, const char *url, announcer_handler *handle)
{
	struct announcer *announcer = NEW(struct announcer);

	announcer->api = muster->api;
	announcer->plugin = muster->plugin;
	announcer->body = json_pack("{ss}", "url", url);
	announcer->handle = handle;
	announcer->muster = muster;
	announcer->notifier = notifier_new(muster->daemon.base, on_attempt, announcer);
	sem_init(&announcer->semaphore, 0, 0);
	if (pthread_create(&announcer->thread, NULL, keep_announcing, announcer) != 0)
		log_fatal("cannot start a thread");
	return announcer;
}

void announcer_hurry(struct announcer *announcer)
{
	if (!atomic_exchange(&announcer->hurried, true))
		sem_post(&announcer->semaphore);
}

void announcer_free(struct announcer *announcer)
{
	announcer->stopping = true;
	sem_post(&announcer->semaphore);
	pthread_join(announcer->thread, NULL);
	sem_destroy(&announcer->semaphore);
	notifier_free(announcer->notifier);
	json_decref(announcer->answer);
	json_decref(announcer->active_jobs);
	json_decref(announcer->body);
	free(announcer);
}
