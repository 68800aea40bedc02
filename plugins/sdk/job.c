#include "plugins/sdk/job.h"

#include "libcommon/base/clock.h"
#include "plugins/sdk/args.h"
#include "plugins/sdk/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { END_ATTEMPTS = 30, END_RETRY_MS = 500, MAX_ID_LENGTH = 64, MAX_EVENTS = 64 };

bool job_id_is_valid(const char *id)
{
	size_t length = strspn(id, "0123456789abcdefghijklmnopqrstuvwxyz-_");

	return length && length <= MAX_ID_LENGTH && !id[length];
}

struct muster_job *job_new(struct muster *muster, const json_t *described, const json_t *args,
			   const json_t *limited_to, struct error *error)
{
	const struct muster_plugin *plugin = muster->plugin;
	const char *id = json_get_text(described, "id");
	const char *drone = json_get_text(described, "drone");

	if (!job_id_is_valid(id) || !name_is_valid(drone)) {
		error_set(error, "job must have a valid id and drone");
		return NULL;
	}

	json_t *checked = args_check(plugin->args, args, error);

	if (!checked)
		return NULL;

	struct muster_job *job = NEW(struct muster_job);

	job->muster = muster;
	job->plugin = plugin;
	job->id = xstrdup(id);
	job->drone = xstrdup(drone);
	job->operator_name = xstrdup(json_get_text(described, "operator"));
	job->args = checked;
	job->limited_to = json_deep_copy(limited_to);
	TEXT_SET(job->text, "%s", json_get_text(described, "text"));
	TEXT_SET(job->started, "%s", json_get_text(described, "started"));
	job->events = json_array();
	job->home = (struct geo_point){ NAN, NAN };
	job->began_ms = job->confirmed_ms = clock_now_ms();
	job->paused_ms = json_get_bool(described, "paused") ? job->began_ms : 0;
	pthread_mutex_init(&job->lock, NULL);
	sem_init(&job->semaphore, 0, 0);

	const char *refusal = plugin->check ? plugin->check(job) : NULL;

	if (!refusal)
		return job;
	error_set(error, "%s", refusal);
	job_free(job);
	return NULL;
}

static bool call_for_drone(struct muster_job *job, struct fleet_request request,
			   struct fleet_reply *reply)
{
	char path[128];

	TEXT_SET(path, "/drones/%s%s", job->drone, request.path);
	request.path = path;
	request.job = job->id;
	return plugin_api_call(job->muster->api, &request, reply);
}

/* Only a vehicle that is known to be on the ground is left alone. */
static void send_home(struct muster_job *job)
{
	const struct fleet_request view = { HTTP_GET, "", .timeout_ms = PLUGIN_API_QUICK_MS };
	const struct fleet_request command = { .method = HTTP_POST, .path = "/return_home" };
	struct fleet_reply reply;

	call_for_drone(job, view, &reply);

	const char *state = json_get_text(reply.json, "landed_state");
	bool grounded = strcmp(state, "LANDED") == 0 || strcmp(state, "ON_GROUND") == 0;

	json_decref(reply.json);
	if (grounded || job->stopped)
		return;
	if (!call_for_drone(job, command, &reply))
		log_warning("job %s: %s was not sent home: %s", job->id, job->drone,
			    reply.error.text);
	json_decref(reply.json);
}

/* Safe to repeat, since it names the job. If it never gets through, the lease ends the job. */
static void report_end(struct muster_job *job)
{
	json_t *body = json_pack("{ss ss so}", "id", job->id, "result",
				 job->failed ? "failed" : "completed", "reason",
				 json_foreign_text(job->reason.text));
	const struct fleet_request request = { HTTP_DELETE, "/job", body,
					       .timeout_ms = PLUGIN_API_QUICK_MS };
	struct fleet_reply reply;

	for (int attempt = 0; attempt < END_ATTEMPTS && !job->stopped; attempt++) {
		if (call_for_drone(job, request, &reply) || reply.status == 404) {
			json_decref(reply.json);
			break;
		}
		if (attempt == 0)
			log_warning("job %s: cannot report its end: %s", job->id, reply.error.text);
		if (reply.status / 100 == 4)
			break;
		semaphore_wait(&job->semaphore, END_RETRY_MS);
	}
	json_decref(body);
}

static void *run_job(void *context)
{
	struct muster_job *job = context;
	bool onboard = job->plugin->rejoin;

	if (onboard && job->rejoined)
		job->plugin->rejoin(job);
	else
		job->plugin->run(job);
	job->next_save_ms = 0;
	muster_save(job);
	if (job->failed && !onboard && !job->stopped)
		send_home(job);
	if (job->failed || !onboard)
		report_end(job);
	report_close(job);
	log_info("job %s on %s has ended here", job->id, job->drone);
	job->finished = true;
	notifier_trigger(job->muster->job_finished);
	return NULL;
}

bool job_start(struct muster_job *job)
{
	report_open(job);
	job->has_thread = pthread_create(&job->thread, NULL, run_job, job) == 0;
	return job->has_thread;
}

void job_set_paused(struct muster_job *job, bool paused)
{
	if (paused && !job->paused_ms) {
		job->paused_ms = clock_now_ms();
		json_array_clear(job->events);
	} else if (!paused && job->paused_ms) {
		job->began_ms += clock_now_ms() - job->paused_ms;
		job->paused_ms = 0;
	}
}

void job_on_event(struct muster_job *job, const json_t *event)
{
	const char *const *wanted = job->plugin->job_events;
	const char *kind = json_get_text(event, "command");
	bool own = json_has_text(event, "job_id", job->id);
	bool pauses = strcmp(kind, "job_pause") == 0;

	pthread_mutex_lock(&job->lock);
	if (own && (pauses || strcmp(kind, "job_resume") == 0)) {
		job_set_paused(job, pauses);
		job->pause_events++;
		sem_post(&job->semaphore);
	}
	if (own && strcmp(kind, "job_end") == 0 && json_object_get(event, "job"))
		job_stop(job);
	if (wanted && text_index(wanted, kind) >= 0 && !job->paused_ms) {
		if (json_array_size(job->events) == MAX_EVENTS)
			json_array_remove(job->events, 0);
		json_array_append_new(job->events, json_deep_copy(event));
		sem_post(&job->semaphore);
	}
	pthread_mutex_unlock(&job->lock);
}

void job_stop(struct muster_job *job)
{
	job->stopped = true;
	sem_post(&job->semaphore);
}

void job_free(struct muster_job *job)
{
	if (job->has_thread)
		pthread_join(job->thread, NULL);
	sem_destroy(&job->semaphore);
	json_decref(job->args);
	json_decref(job->limited_to);
	json_decref(job->last_read);
	json_decref(job->last_event);
	json_decref(job->view);
	json_decref(job->events);
	json_decref(job->report);
	pthread_mutex_destroy(&job->lock);
	free(job->id);
	free(job->drone);
	free(job->operator_name);
	free(job);
}
