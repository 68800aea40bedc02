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
struct survey {
	json_t *views;
	struct table fences; /* by site, as in struct errand_terms */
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
static struct survey *survey_new(struct muster *muster, const json_t *incident,
				 struct muster_problem *problem)
{
	struct geo_point place = incident_place(incident);
	char query[80] = "";

	if (incident)
		TEXT_SET(query, "?nearest=%d&lat=%.7f&lon=%.7f", NEARBY, place.lat, place.lon);

	json_t *views = muster_api(muster, "GET", NULL, problem, "/drones%s", query);

	if (!views)
		return NULL;

	struct survey *survey = NEW(struct survey);

	survey->views = views;
	for (size_t i = 0; i < json_array_size(views); i++) {
		const char *site = choice_site(json_array_get(views, i));

		if (!table_get(&survey->fences, site))
			table_put(&survey->fences, site, read_fence(muster, site));
	}
	return survey;
}

static void survey_free(struct survey *survey)
{
	if (!survey)
		return;
	json_decref(survey->views);
	table_clear(&survey->fences, free);
	free(survey);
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

static void record_sending(struct board *board, json_t *incident, const json_t *job,
			   const struct candidate *ranked, const struct candidate *chosen)
{
	const char *drone = json_get_text(job, "drone");

	incident_record(board, incident,
			(struct muster_entry){
				.kind = "sent", .drone = drone, .job = json_get_text(job, "id") },
			"sent the closest able vehicle");
	board_change(board, incident,
		     json_pack("{ss ss ss so so}", "status", "dispatched", "assigned_to", drone,
			       "job", json_get_text(job, "id"), "note",
			       json_sprintf("%s is the closest able vehicle, at %.0f m", drone,
					    chosen->distance),
			       "passed_over", passed_over(ranked, chosen)));
}

static enum sending send_vehicle(struct board *board, json_t *incident, struct candidate *ranked,
				 struct candidate *chosen)
{
	struct muster_problem problem;
	json_t *job = muster_start_job(board->muster, chosen->name,
				       json_pack("{ss sf sf}", "incident_id",
						 json_get_text(incident, "id"), "altitude",
						 chosen->altitude, "scene_seconds",
						 json_get_number(board->settings, "scene_seconds")),
				       &problem);

	if (!job) {
		error_set(&chosen->objection, "its job did not start: %s", problem.text);
		return problem.status / 100 == 4 ? NOT_SENT : MAYBE_SENT;
	}
	record_sending(board, incident, job, ranked, chosen);
	json_object_set_new((json_t *)chosen->view, "job", json_string("dispatch"));
	json_decref(job);
	return SENT;
}

static bool awaits_sending(const json_t *incident)
{
	return incident_is(incident, "new") && !json_get_bool(incident, "manual");
}

/* Whether an incident that comes first in the queue could use this vehicle. */
static bool is_due_elsewhere(const struct board *board, const json_t *view,
			     struct errand_terms terms)
{
	json_t *queue = board_list(board, false);
	const json_t *own = terms.incident;
	bool due = false;

	for (size_t i = 0; !due && (terms.incident = json_array_get(queue, i)) != own; i++)
		due = awaits_sending(terms.incident) && choice_could_go(view, &terms);
	json_decref(queue);
	return due;
}

/* An incident whose owner has lost the right to raise it waits for a person's word. */
static bool owner_may_send(struct board *board, json_t *incident)
{
	struct muster_problem problem;
	struct error note;

	if (muster_owner_may(board->muster, incident_owner(incident), NULL, &problem))
		return true;
	if (problem.status != 403)
		return false;
	error_set(&note, "%s; no vehicle is sent until someone says so", problem.text);
	incident_record(board, incident,
			(struct muster_entry){ .kind = "waiting", .refused = true }, note.text);
	board_change(board, incident,
		     json_pack("{sb so s[]}", "manual", true, "note", json_foreign_text(note.text),
			       "passed_over"));
	return false;
}

/* `wanted` is NULL unless a person asks for this now. Why an incident waits changes all the time,
 * so that is not stored. */
static enum sending assign(struct board *board, json_t *incident, const char *wanted,
			   const struct survey *survey)
{
	const struct errand_terms terms = { incident, wanted ?: "", board->settings,
					    &survey->fences };
	struct candidate *ranked = choice_rank(survey->views, &terms);
	enum sending result = NOT_SENT;

	for (struct candidate *each = ranked; each->view && result == NOT_SENT; each++) {
		if (*each->objection.text)
			continue;
		if (json_has_text(incident, "id", board->newcomer) &&
		    is_due_elsewhere(board, each->view, terms))
			result = OUT_OF_TURN;
		else if (!wanted && !owner_may_send(board, incident))
			result = NOT_ALLOWED;
		else
			result = send_vehicle(board, incident, ranked, each);
	}
	if (result == NOT_SENT || result == MAYBE_SENT)
		json_object_update_new(incident,
				       json_pack("{ss so}", "note", NOBODY_CAN_GO, "passed_over",
						 passed_over(ranked, NULL)));
	board->jobs_changed |= result == MAYBE_SENT;
	free(ranked);
	return result;
}

/* Reading a large fleet takes longer than all else, and one of the closest can nearly always go.
 * `whole` is kept for the round's other incidents. */
static enum sending assign_nearby_first(struct board *board, json_t *incident,
					struct survey **whole)
{
	struct survey *nearby = *whole ? NULL : survey_new(board->muster, incident, NULL);

	if (nearby && json_array_size(nearby->views) < NEARBY) {
		*whole = nearby;
	} else if (nearby) {
		enum sending result = assign(board, incident, NULL, nearby);

		survey_free(nearby);
		if (result != NOT_SENT)
			return result;
		*whole = survey_new(board->muster, NULL, NULL);
	}
	return *whole ? assign(board, incident, NULL, *whole) : MAYBE_SENT;
}

/* Only the start of a wait is logged, with the closest vehicle's reason. */
static enum sending assign_by_itself(struct board *board, json_t *incident, struct survey **whole)
{
	bool was_waiting = json_has_text(incident, "note", NOBODY_CAN_GO);
	enum sending result = assign_nearby_first(board, incident, whole);
	const json_t *closest = json_array_get(json_object_get(incident, "passed_over"), 0);
	struct error why = { NOBODY_CAN_GO };

	if (was_waiting || !json_has_text(incident, "note", NOBODY_CAN_GO))
		return result;
	if (closest)
		error_set(&why, NOBODY_CAN_GO "; the closest is %s: %s",
			  json_get_text(closest, "drone"), json_get_text(closest, "reason"));
	incident_record(board, incident,
			(struct muster_entry){ .kind = "waiting",
					       .refused = true,
					       .drone = json_get_text(closest, "drone") },
			why.text);
	return result;
}

static void assign_waiting(struct board *board)
{
	json_t *queue = board_list(board, false), *incident;
	struct survey *survey = NULL;
	size_t index;

	board->worth_trying = false;
	*board->newcomer = '\0';
	json_array_foreach(queue, index, incident) {
		if (awaits_sending(incident) &&
		    assign_by_itself(board, incident, &survey) == MAYBE_SENT)
			break;
	}
	survey_free(survey);
	json_decref(queue);
}

/* Nothing has changed for those that wait, so a long queue is not gone through again. */
static void assign_newcomer(struct board *board)
{
	json_t *incident = json_object_get(board->incidents, board->newcomer);
	struct survey *survey = NULL;

	if (awaits_sending(incident))
		board->worth_trying |= assign_by_itself(board, incident, &survey) == OUT_OF_TURN;
	*board->newcomer = '\0';
	survey_free(survey);
}

double assign_work(struct muster *muster)
{
	struct board *board = board_of(muster);
	bool automatic = json_has_text(board->settings, "mode", "auto") &&
			 !json_get_bool(board->settings, "paused");

	if (clock_now_ms() >= board->review_ms) {
		json_t *open = board_list(board, false);

		board->jobs_changed |= json_array_size(open) > 0;
		board->worth_trying = true;
		board->review_ms = clock_now_ms() + REVIEW_MS;
		json_decref(open);
	}
	if (board->heard && (!board->jobs_changed || matching_update(board)) && automatic) {
		if (!board->worth_trying)
			assign_newcomer(board);
		if (board->worth_trying)
			assign_waiting(board);
	}
	return (double)(board->review_ms - clock_now_ms()) / 1000;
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

bool assign_now(struct board *board, json_t *incident, const char *drone, struct muster_call *call)
{
	if (!matching_update(board))
		return muster_refuse(call, 503, "not sent: the active jobs cannot be read");
	if (!incident_is(incident, "new"))
		return muster_refuse(call, 409, "incident %s is %s", json_get_text(incident, "id"),
				     json_get_text(incident, "status"));

	struct survey *survey = survey_new(board->muster, NULL, &call->refusal);

	if (!survey)
		return false;

	/* A person's word gives those that were sent before another chance, this once. */
	json_t *tried = json_incref(json_object_get(incident, "tried"));

	json_object_set_new(incident, "tried", json_array());
	board->worth_trying |= *board->newcomer;
	*board->newcomer = '\0';

	bool sent = assign(board, incident, drone, survey) == SENT;

	if (!sent) {
		json_object_set(incident, "tried", tried);
		explain_refusal(incident, drone, call);
	}
	json_decref(tried);
	survey_free(survey);
	return sent;
}
