/* What the files of the dispatch plugin share. All but job.c run on the SDK's one thread for
 * routes and work; a job sees its incident only in the store, and reports by posting events. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/geo/points.h"
#include "plugins/sdk/muster_plugin.h"

#define INCIDENT_SHELF "incident"
#define HOOK_SOURCE "hook:"	   /* and its name */
#define SCENE_EVENT "scene report" /* {incident, job, drone, status} */

/* queue.c: the incidents and the settings, in memory and in the store. */
struct queue {
	struct muster *muster;
	json_t *incidents; /* by id, the oldest first */
	json_t *settings;  /* mode, paused, altitude, scene_seconds, endurance, hooks, last_id */
	bool connected;	   /* to fleetd, so that jobs from before a restart can be known */
	bool jobs_changed;
	bool worth_trying; /* to send to every waiting incident */
	char untried[24];  /* the id of one that has not been tried, or "" */
	int64_t review_ms;
};

struct queue *queue_of(struct muster *muster) NEVER_NULL;

/* These take the reference to `changes`, and change nothing unless that is stored. */
bool queue_change(struct queue *queue, json_t *incident, json_t *changes);
bool queue_set(struct queue *queue, json_t *changes);

/* Takes the reference, and gives the incident its id. It is then borrowed; or NULL. */
json_t *queue_add(struct queue *queue, json_t *incident, struct muster_call *call);

/* Forgets closed incidents but for the newest `keep`, and returns how many went. */
size_t queue_prune(struct queue *queue, size_t keep);

/* The open ones, the most urgent and then the oldest first; with `all`, then the closed. */
json_t *queue_list(const struct queue *queue, bool all) NEVER_NULL;

bool incident_is(const json_t *incident, const char *status);
bool incident_is_open(const json_t *incident);
struct geo_point incident_place(const json_t *incident);

/* Where a vehicle is; NAN if its view does not tell. */
struct geo_point dispatch_position(const json_t *view);

/* Logs what became of an incident, after its id, source and owner. */
void incident_record(const struct queue *queue, const json_t *incident, struct muster_entry entry,
		     const char *text);

/* Whose rights an incident is answered with, as muster_owner() gave it; borrowed. */
const json_t *incident_owner(const json_t *incident);

/* intake.c: answers a call that raises an incident. */
json_t *intake_raise(struct muster_call *call, const char *source, const json_t *owner);

/* job_sync.c */
void job_sync_on_event(struct muster *muster, json_t *event);

/* False if the active jobs cannot be known, and then nothing may be sent. */
bool job_sync_update(struct queue *queue);

/* assign.c */
double assign_work(struct muster *muster);

/* Sends a vehicle now, because a person asks. `drone` may be "". The refusal is the call's. */
bool assign_now(struct queue *queue, json_t *incident, const char *drone, struct muster_call *call);

/* job.c: the job. */
extern const struct muster_arg response_args[];
const char *response_check(const struct muster_job *job);
void response_run(struct muster_job *job);

/* routes.c */
extern const struct muster_route dispatch_routes[];

/* hooks.c: keys with which another system raises incidents, and can do nothing else. */
json_t *hooks_list(struct muster_call *call);
json_t *hooks_issue(struct muster_call *call);
json_t *hooks_remove(struct muster_call *call);
json_t *hooks_receive(struct muster_call *call);
