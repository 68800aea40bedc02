/* Gives waiting incidents to vehicles. A new incident or a freed vehicle is acted on at once; the
 * review only catches what raises no event, such as a battery that was swapped. */
#include "libcommon/base/clock.h"
#include "plugins/dispatch/choice.h"
#include "plugins/dispatch/dispatch.h"

#include <stdlib.h>
#include <string.h>

#define NOBODY_CAN_GO "no vehicle can go"

enum {
	REVIEW_MS = 3000,
	MAX_PASSED_OVER = 50,
	NEARBY = MAX_PASSED_OVER + 1,
};

/* The fleet as one round sees it. */
struct snapshot {
	json_t *views;
	struct table fences; /* by site, as in struct choice_terms */
};

enum sending { SENT, NOT_SENT, MAYBE_SENT, OUT_OF_TURN, NOT_ALLOWED };

/* One that cannot be read counts as none: its arbiter is away then, and would enforce it anyway. */
static struct fence *read_fence(struct muster *muster, const char *site)
{
	json_t *answer = muster_api(muster, "GET", NULL, NULL, "/geofence?site=%s", site);
	struct fence *fence = NEW(struct fence);
	struct error ignored;

	if (answer)
		fence_from_json(json_object_get(answer, "fence"), fence, &ignored);
	json_decref(answer);
	return fence;
}

/* Of the vehicles closest to an incident, or for NULL of all. */
static struct snapshot *snapshot_new(struct muster *muster, const json_t *incident,
				     struct muster_problem *problem)
{
	struct geo_point place = incident_place(incident);
	char query[80] = "";

	if (incident)
		TEXT_SET(query, "?nearest=%d&lat=%.7f&lon=%.7f", NEARBY, place.lat, place.lon);

	json_t *views = muster_api(muster, "GET", NULL, problem, "/drones%s", query);

	if (!views)
		return NULL;

	struct snapshot *snapshot = NEW(struct snapshot);

	snapshot->views = views;
	for (size_t i = 0; i < json_array_size(views); i++) {
		const char *site = choice_site(json_array_get(views, i));

		if (!table_get(&snapshot->fences, site))
			table_put(&snapshot->fences, site, read_fence(muster, site));
	}
	return snapshot;
}

static void snapshot_free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	json_decref(snapshot->views);
	table_clear(&snapshot->fences, free);
	free(snapshot);
}

static json_t *passed_over(const struct candidate *ranked, const struct candidate *chosen)
{
	json_t *list = json_array();

	for (; ranked->view && json_array_size(list) < MAX_PASSED_OVER; ranked++) {
		if (ranked == chosen)
			continue;
		json_array_append_new(
			list,
			json_pack("{ss so}", "drone", ranked->name, "reason",
				  *ranked->objection.text
					  ? json_foreign_text(ranked->objection.text)
					  : json_sprintf("farther, at %.0f m", ranked->distance)));
	}
	return list;
}

static void record_sending(struct queue *queue, json_t *incident, const json_t *job,
			   const struct candidate *ranked, const struct candidate *chosen)
{
	const char *drone = json_get_text(job, "drone");

	incident_record(queue, incident,
			(struct muster_entry){
				.kind = "sent", .drone = drone, .job = json_get_text(job, "id") },
			"sent the closest able vehicle");
	queue_change(queue, incident,
		     json_pack("{ss ss ss so so}", "status", "dispatched", "assigned_to", drone,
			       "job", json_get_text(job, "id"), "note",
			       json_sprintf("%s is the closest able vehicle, at %.0f m", drone,
					    chosen->distance),
			       "passed_over", passed_over(ranked, chosen)));
}

/* `named` says that a person asks for this very vehicle. */
static enum sending send_vehicle(struct queue *queue, json_t *incident, struct candidate *ranked,
				 struct candidate *chosen, bool named)
{
	struct muster_problem problem;
	json_t *body = json_pack("{ss sb s{ss sf sf}}", "plugin", "dispatch", "for_pilot", named,
				 "args", "incident_id", json_get_text(incident, "id"), "altitude",
				 chosen->altitude, "scene_seconds",
				 json_get_number(queue->settings, "scene_seconds"));
	json_t *job =
		muster_api(queue->muster, "POST", body, &problem, "/drones/%s/job", chosen->name);

	if (!job) {
		error_set(&chosen->objection, "its job did not start: %s", problem.text);
		return problem.status / 100 == 4 ? NOT_SENT : MAYBE_SENT;
	}
	record_sending(queue, incident, job, ranked, chosen);
	json_object_set_new((json_t *)chosen->view, "job", json_string("dispatch"));
	json_decref(job);
	return SENT;
}

static bool awaits_sending(const json_t *incident)
{
	return incident_is(incident, "new") && !json_get_bool(incident, "manual");
}

/* Whether an incident that comes first in the queue could use this vehicle. */
static bool is_due_elsewhere(const struct queue *queue, const json_t *view,
			     struct choice_terms terms)
{
	json_t *by_priority = queue_list(queue, false);
	const json_t *own = terms.incident;
	bool due = false;

	for (size_t i = 0; !due && (terms.incident = json_array_get(by_priority, i)) != own; i++)
		due = awaits_sending(terms.incident) && choice_could_go(view, &terms);
	json_decref(by_priority);
	return due;
}

/* An incident whose owner has lost the right to raise it waits for a person to decide. */
static bool owner_may_send(struct queue *queue, json_t *incident)
{
	struct muster_problem problem;
	struct error note;

	if (muster_owner_may(queue->muster, incident_owner(incident), NULL, &problem))
		return true;
	if (problem.status != 403)
		return false;
	error_set(&note, "%s; no vehicle is sent until someone says so", problem.text);
	incident_record(queue, incident,
			(struct muster_entry){ .kind = "waiting", .refused = true }, note.text);
	queue_change(queue, incident,
		     json_pack("{sb so s[]}", "manual", true, "note", json_foreign_text(note.text),
			       "passed_over"));
	return false;
}

/* `wanted` is NULL unless a person asks for this now. Why an incident waits changes all the time,
 * so that is not stored. */
static enum sending assign(struct queue *queue, json_t *incident, const char *wanted,
			   const struct snapshot *snapshot)
{
	const struct choice_terms terms = { incident, wanted ?: "", queue->settings,
					    &snapshot->fences };
	struct candidate *ranked = choice_rank(snapshot->views, &terms);
	enum sending result = NOT_SENT;

	for (struct candidate *each = ranked; each->view && result == NOT_SENT; each++) {
		if (*each->objection.text)
			continue;
		if (json_has_text(incident, "id", queue->untried) &&
		    is_due_elsewhere(queue, each->view, terms))
			result = OUT_OF_TURN;
		else if (!wanted && !owner_may_send(queue, incident))
			result = NOT_ALLOWED;
		else
			result = send_vehicle(queue, incident, ranked, each, *terms.wanted);
	}
	if (result == NOT_SENT || result == MAYBE_SENT)
		json_object_update_new(incident,
				       json_pack("{ss so}", "note", NOBODY_CAN_GO, "passed_over",
						 passed_over(ranked, NULL)));
	queue->jobs_changed |= result == MAYBE_SENT;
	free(ranked);
	return result;
}

/* Reading a large fleet takes longer than all else, and one of the closest can nearly always go.
 * `whole` is kept for the round's other incidents. */
static enum sending assign_nearby_first(struct queue *queue, json_t *incident,
					struct snapshot **whole)
{
	struct snapshot *nearby = *whole ? NULL : snapshot_new(queue->muster, incident, NULL);

	if (nearby && json_array_size(nearby->views) < NEARBY) {
		*whole = nearby;
	} else if (nearby) {
		enum sending result = assign(queue, incident, NULL, nearby);

		snapshot_free(nearby);
		if (result != NOT_SENT)
			return result;
		*whole = snapshot_new(queue->muster, NULL, NULL);
	}
	return *whole ? assign(queue, incident, NULL, *whole) : MAYBE_SENT;
}

/* Only the start of a wait is logged, with the closest vehicle's reason. */
static enum sending assign_by_itself(struct queue *queue, json_t *incident, struct snapshot **whole)
{
	bool was_waiting = json_has_text(incident, "note", NOBODY_CAN_GO);
	enum sending result = assign_nearby_first(queue, incident, whole);
	const json_t *closest = json_array_get(json_object_get(incident, "passed_over"), 0);
	struct error why = { NOBODY_CAN_GO };

	if (was_waiting || !json_has_text(incident, "note", NOBODY_CAN_GO))
		return result;
	if (closest)
		error_set(&why, NOBODY_CAN_GO "; the closest is %s: %s",
			  json_get_text(closest, "drone"), json_get_text(closest, "reason"));
	incident_record(queue, incident,
			(struct muster_entry){ .kind = "waiting",
					       .refused = true,
					       .drone = json_get_text(closest, "drone") },
			why.text);
	return result;
}

static void assign_waiting(struct queue *queue)
{
	json_t *by_priority = queue_list(queue, false), *incident;
	struct snapshot *snapshot = NULL;
	size_t index;

	queue->worth_trying = false;
	*queue->untried = '\0';
	json_array_foreach(by_priority, index, incident) {
		if (awaits_sending(incident) &&
		    assign_by_itself(queue, incident, &snapshot) == MAYBE_SENT)
			break;
	}
	snapshot_free(snapshot);
	json_decref(by_priority);
}

/* Nothing has changed for those that wait, so a long queue is not gone through again. */
static void assign_latest(struct queue *queue)
{
	json_t *incident = json_object_get(queue->incidents, queue->untried);
	struct snapshot *snapshot = NULL;

	if (awaits_sending(incident))
		queue->worth_trying |= assign_by_itself(queue, incident, &snapshot) == OUT_OF_TURN;
	*queue->untried = '\0';
	snapshot_free(snapshot);
}

double assign_work(struct muster *muster)
{
	struct queue *queue = queue_of(muster);
	bool automatic = json_has_text(queue->settings, "mode", "auto") &&
			 !json_get_bool(queue->settings, "paused");

	if (clock_now_ms() >= queue->review_ms) {
		json_t *open = queue_list(queue, false);

		queue->jobs_changed |= json_array_size(open) > 0;
		queue->worth_trying = true;
		queue->review_ms = clock_now_ms() + REVIEW_MS;
		json_decref(open);
	}
	if (queue->connected && (!queue->jobs_changed || job_sync_update(queue)) && automatic) {
		if (!queue->worth_trying)
			assign_latest(queue);
		if (queue->worth_trying)
			assign_waiting(queue);
	}
	return (double)(queue->review_ms - clock_now_ms()) / 1000;
}

static void explain_refusal(const json_t *incident, const char *drone, struct muster_call *call)
{
	const json_t *passed = json_object_get(incident, "passed_over");

	muster_refuse(call, 409, "no such vehicle can go to incident %s",
		      json_get_text(incident, "id"));
	for (size_t i = json_array_size(passed); i-- > 0;) {
		const json_t *each = json_array_get(passed, i);

		if (!*drone || json_has_text(each, "drone", drone))
			muster_refuse(call, 409, "%s%s: %s",
				      *drone ? "" : "no vehicle can go; the closest is ",
				      json_get_text(each, "drone"), json_get_text(each, "reason"));
	}
}

bool assign_now(struct queue *queue, json_t *incident, const char *drone, struct muster_call *call)
{
	if (!job_sync_update(queue))
		return muster_refuse(call, 503, "not sent: the active jobs cannot be read");
	if (!incident_is(incident, "new"))
		return muster_refuse(call, 409, "incident %s is %s", json_get_text(incident, "id"),
				     json_get_text(incident, "status"));

	struct snapshot *snapshot = snapshot_new(queue->muster, NULL, &call->refusal);

	if (!snapshot)
		return false;

	/* When a person asks, vehicles that failed before may go again. */
	json_t *tried = json_incref(json_object_get(incident, "tried"));

	json_object_set_new(incident, "tried", json_array());
	queue->worth_trying |= *queue->untried;
	*queue->untried = '\0';

	bool sent = assign(queue, incident, drone, snapshot) == SENT;

	if (!sent) {
		json_object_set(incident, "tried", tried);
		explain_refusal(incident, drone, call);
	}
	json_decref(tried);
	snapshot_free(snapshot);
	return sent;
}
