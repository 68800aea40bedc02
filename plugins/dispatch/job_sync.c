/* Keeps the status of each incident in step with its job. */
#include "plugins/dispatch/dispatch.h"

#include <string.h>

enum { MAX_TRIES = 3 }; /* vehicles that are sent to one incident before a person must decide */

static void attach(struct queue *queue, json_t *incident, const char *job, const char *drone)
{
	if (incident_is(incident, "new"))
		queue_change(queue, incident,
			     json_pack("{ss ss ss so s[]}", "status", "dispatched", "assigned_to",
				       drone, "job", job, "note",
				       json_sprintf("%s was sent", drone), "passed_over"));
}

static void reopen(struct queue *queue, json_t *incident, const json_t *job)
{
	json_t *tried = json_copy(json_object_get(incident, "tried"));
	/* Whoever stopped one vehicle does not expect the next to take off. */
	bool manual =
		json_has_text(job, "result", "stopped") || json_array_size(tried) + 1 >= MAX_TRIES;
	json_t *note = json_sprintf(
		"the job of %s ended as %s (%s)%s", json_get_text(incident, "assigned_to"),
		job ? json_get_text(job, "result") : "unknown", json_get_text(job, "reason"),
		manual ? "; no other is sent until someone says so" : "");

	incident_record(queue, incident,
			(struct muster_entry){ .kind = "reopened",
					       .drone = json_get_text(incident, "assigned_to"),
					       .job = json_get_text(incident, "job") },
			json_string_value(note));
	json_array_append(tried, json_object_get(incident, "assigned_to"));
	queue_change(queue, incident,
		     json_pack("{ss sn sn so so sb}", "status", "new", "assigned_to", "job", "note",
			       note, "tried", tried, "manual", manual));
	queue->worth_trying = true;
}

static void apply_job_end(struct queue *queue, json_t *incident)
{
	struct muster_problem problem = { 0 };
	json_t *job = muster_api(queue->muster, "GET", NULL, &problem, "/jobs/%s",
				 json_get_text(incident, "job"));
	const char *result = json_get_text(job, "result");

	if (strcmp(result, "completed") == 0)
		queue_change(queue, incident, json_pack("{ss}", "status", "resolved"));
	else if (*result || problem.status == 404)
		reopen(queue, incident, job);
	json_decref(job);
}

bool job_sync_update(struct queue *queue)
{
	json_t *active = muster_api(queue->muster, "GET", NULL, NULL, "/jobs/active"), *each;
	const char *key;

	if (!active)
		return false;
	json_object_foreach(queue->incidents, key, each) {
		const json_t *job = json_object_get(active, json_get_text(each, "assigned_to"));

		if (incident_is_open(each) && !incident_is(each, "new") &&
		    !json_equal(json_object_get(job, "id"), json_object_get(each, "job")))
			apply_job_end(queue, each);
	}
	json_object_foreach(active, key, each) {
		const char *id = json_get_text(json_object_get(each, "args"), "incident_id");

		if (json_has_text(each, "plugin", "dispatch") &&
		    json_object_size(json_object_get(each, "links")))
			attach(queue, json_object_get(queue->incidents, id),
			       json_get_text(each, "id"), key);
	}
	json_decref(active);
	queue->jobs_changed = false;
	return true;
}

static void on_job_status(struct queue *queue, const json_t *event)
{
	json_t *incident = json_object_get(queue->incidents, json_get_text(event, "incident"));
	json_t *status = json_object_get(event, "status");

	/* A job that was stopped at once may be heard after its end. */
	if (incident_is(event, "dispatched")) {
		queue->jobs_changed |= incident_is(incident, "new");
		attach(queue, incident, json_get_text(event, "job"), json_get_text(event, "drone"));
	} else if (incident_is_open(incident) &&
		   json_equal(json_object_get(incident, "job"), json_object_get(event, "job"))) {
		queue_change(queue, incident, json_pack("{sO}", "status", status));
	}
}

void job_sync_on_event(struct muster *muster, json_t *event)
{
	static const char *const openings[] = {
		"hello",	"job_end",	  "release_control",  "in_service", "failsafe_off",
		"geofence_set", "geofence_clear", "vehicle_released", NULL
	};
	struct queue *queue = queue_of(muster);
	const char *kind = json_get_text(event, "command");

	if (strcmp(kind, SCENE_EVENT) == 0)
		on_job_status(queue, event);
	if (strcmp(kind, "hello") == 0)
		queue->connected = queue->jobs_changed = true;
	if (json_has_text(json_object_get(event, "job"), "plugin", "dispatch"))
		queue->jobs_changed |= strcmp(kind, "job_end") == 0;
	/* A start that was refused also ends a job, and trying again at once would never end. */
	if (strcmp(kind, "job_end") != 0 ||
	    json_object_size(json_object_get(json_object_get(event, "job"), "links")))
		queue->worth_trying |= text_index(openings, kind) >= 0;
}
