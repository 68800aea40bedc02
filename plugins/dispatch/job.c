/* A dispatch job: go to the incident, stay on the scene, and come home. */
#include "plugins/dispatch/dispatch.h"

#include <math.h>

#define LOOK_EVERY_S 0.25

const struct muster_arg response_args[] = {
	{ "incident_id", MUSTER_TEXT, true, NULL, 1, 20, "an incident that is waiting" },
	{ "altitude", MUSTER_NUMBER, false, "50", 5, 120, "metres above home" },
	{ "scene_seconds", MUSTER_NUMBER, false, "30", 0, 1800, "on the scene" },
	{ 0 },
};

static json_t *load_incident(const struct muster_job *job)
{
	return muster_load(muster_of(job), INCIDENT_SHELF, muster_text(job, "incident_id"));
}

const char *response_check(const struct muster_job *job)
{
	json_t *incident = load_incident(job);
	bool known = incident && muster_job_may_use(job, json_get_text(incident, "site"));
	const char *refusal = !known			     ? "no such incident"
			      : incident_is(incident, "new") ? NULL
							     : "that incident is not waiting";

	json_decref(incident);
	return refusal;
}

static void post_status(const struct muster_job *job, const char *status)
{
	muster_post(muster_of(job),
		    json_pack("{ss ss ss ss ss}", "command", SCENE_EVENT, "incident",
			      muster_text(job, "incident_id"), "job", muster_job_id(job), "drone",
			      muster_job_drone(job), "status", status));
}

/* It never got there, so it has not completed. Failing also sends it home. */
static void turn_back_if_closed(struct muster_job *job)
{
	json_t *incident = load_incident(job);

	if (!incident_is_open(incident))
		muster_fail(job, "called back: incident %s was %s before the vehicle got there",
			    muster_text(job, "incident_id"),
			    incident ? json_get_text(incident, "note") : "closed");
	json_decref(incident);
}

static bool travel(struct muster_job *job, struct geo_point place)
{
	double altitude = muster_number(job, "altitude");

	muster_meanwhile(job, turn_back_if_closed);
	muster_climb(job, altitude);
	muster_link(job, "incident", muster_text(job, "incident_id"));
	muster_say(job, "on the way to incident %s", muster_text(job, "incident_id"));

	struct muster_point offset = muster_point_at(job, place.lat, place.lon);

	if (isnan(offset.north))
		muster_fail(job, "the position of %s is unknown", muster_job_drone(job));
	muster_goto(job, (struct muster_target){ .north = offset.north,
						 .east = offset.east,
						 .altitude = altitude });
	muster_meanwhile(job, NULL);
	return muster_active(job);
}

static bool incident_is_still_open(const struct muster_job *job)
{
	json_t *incident = load_incident(job);
	bool open = incident_is_open(incident);

	json_decref(incident);
	return open;
}

static void attend(struct muster_job *job)
{
	const char *id = muster_text(job, "incident_id");
	double arrived = muster_seconds(job);

	post_status(job, "on_scene");
	muster_note(job, "on the scene");
	if (muster_photo(job))
		muster_say(job, "on the scene of incident %s", id);
	else
		muster_say(job, "on the scene of incident %s, with no photo: %s", id,
			   muster_last_error(job));
	muster_summary(job, "reached incident %s after %.0f s", id, arrived);
	while (muster_seconds(job) - arrived < muster_number(job, "scene_seconds") &&
	       incident_is_still_open(job))
		if (!muster_wait(job, LOOK_EVERY_S))
			return;
	if (!muster_active(job))
		return;
	post_status(job, "resolved");
	muster_summary(job, "reached incident %s after %.0f s, and stayed %.0f s", id, arrived,
		       muster_seconds(job) - arrived);
}

void response_run(struct muster_job *job)
{
	json_t *incident = load_incident(job);
	struct geo_point place = incident_place(incident);

	json_object_set_new(muster_report(job), "incident",
			    json_pack("{sO* sO* sO* sO* sO*}", "id",
				      json_object_get(incident, "id"), "type",
				      json_object_get(incident, "type"), "priority",
				      json_object_get(incident, "priority"), "description",
				      json_object_get(incident, "description"), "location",
				      json_object_get(incident, "location")));
	json_decref(incident);
	muster_save(job);
	post_status(job, "dispatched");
	if (travel(job, place))
		attend(job);
	muster_say(job, "returning home");
	muster_home(job);
}
