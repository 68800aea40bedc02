/* One job: its thread, the steps that it takes, and how it ends. */
#pragma once

#include "libcommon/base/clock.h"
#include "libcommon/geo/points.h"
#include "plugins/sdk/notify.h"
#include "plugins/sdk/service.h"

#include <pthread.h>
#include <stdatomic.h>

struct muster_job {
	/* Fixed before the thread starts. */
	struct muster *muster;
	const struct muster_plugin *plugin;
	char *id, *drone, *operator_name;
	char started[CLOCK_TEXT_SIZE];
	json_t *args;
	json_t *limited_to; /* the sites of whoever started it, or NULL */
	bool rejoined;

	/* For both threads. */
	atomic_bool stopped, finished;
	atomic_uint pause_events;
	sem_t semaphore;
	pthread_mutex_t lock; /* over the next three */
	int64_t began_ms;     /* moved on by the length of each pause */
	int64_t paused_ms;    /* since when, or 0 */
	json_t *events;

	/* Only for the job's own thread. */
	bool failed, was_armed;
	struct error reason;
	char text[256]; /* as fleetd has it */
	struct fleet_reply last;
	json_t *last_read, *last_event, *view, *report;
	struct geo_point home; /* as last seen, or NAN */
	int64_t next_save_ms;  /* before which a large report is not saved again */
	int64_t confirmed_ms;  /* when fleetd was last asked how the job stands */
	const char *moving;    /* the command that the vehicle is meant to be carrying out */
	int64_t earlier_task;  /* the vehicle's last task before that */
	void (*meanwhile)(struct muster_job *job);

	/* Only for the event loop's thread. */
	pthread_t thread;
	bool has_thread;
	struct muster_job *next;
};

/* An id goes into paths, headers and file names. */
bool job_id_is_valid(const char *id);

/* `described` is the fleet API's job. NULL, with the refusal, if it or `args` will not do. */
struct muster_job *job_new(struct muster *muster, const json_t *described, const json_t *args,
			   const json_t *limited_to, struct error *error);

/* Runs the plugin's function on a new thread, which triggers job_finished as its last act. */
bool job_start(struct muster_job *job);

/* An event of the job's vehicle. */
void job_on_event(struct muster_job *job, const json_t *event);

/* With the lock held. */
void job_set_paused(struct muster_job *job, bool paused);

/* From any thread. The job takes no further step and reports no end. */
void job_stop(struct muster_job *job);

/* Waits for the thread, if it started. */
void job_free(struct muster_job *job);

/* API calls for steps; answers are for json_decref(). step_call() and step_send() set job->last.
 * step_peek() leaves it, so that polling hides no error from muster_last_error(). */
json_t *step_call(struct muster_job *job, struct fleet_request request);
bool step_send(struct muster_job *job, const char *command, const json_t *args);
json_t *step_peek(struct muster_job *job, const char *collection, const char *name, int *status);

/* The vehicle's view, or NULL. Fails the job if that shows its move to have failed. */
json_t *move_read_view(struct muster_job *job);
