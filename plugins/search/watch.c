#include "plugins/search/watch.h"

#include "libcommon/base/clock.h"

#include <math.h>

#define READ_EVERY_S 1.0
#define LOOK_EVERY_S 0.2
#define STILL_IN_VIEW_S 3.0

enum { MAX_FOUND = 500, LEAST_COVERED_PERCENT = 95 };

static json_t *found_of(const struct watch *watch)
{
	return json_object_get(muster_report(watch->aim->job), "found");
}

static int covered_percent(const struct watch *watch)
{
	return (int)(100 * watch->seen_count / watch->place_count);
}

static void sum_up(const struct watch *watch)
{
	struct muster_job *job = watch->aim->job;
	size_t found = json_array_size(found_of(watch));
	char ground[64], result[64];

	json_object_set_new(
		muster_report(job), watch->sweeps ? "covered" : "visited",
		json_integer(watch->sweeps ? covered_percent(watch) : (int)watch->seen_count));
	if (watch->sweeps)
		TEXT_SET(ground, "swept %d%% of the area", covered_percent(watch));
	else
		TEXT_SET(ground, "looked at %zu of %zu point%s", watch->seen_count,
			 watch->place_count, watch->place_count == 1 ? "" : "s");
	if (found || watch->aim->detecting)
		TEXT_SET(result, "%zu sighting%s", found, found == 1 ? "" : "s");
	else if (json_object_get(muster_report(job), "no_photos") &&
		 !json_array_size(json_object_get(muster_report(job), "photos")))
		TEXT_SET(result, "with no camera, nothing was seen");
	else
		TEXT_SET(result, "with no detector, nothing could be found");
	muster_summary(job, "%s; %s", ground, result);
}

void watch_start(struct watch *watch)
{
	struct muster_job *job = watch->aim->job;

	watch->since = (double)clock_wall_ms() / 1000;
	watch->photographed = (struct geo_offset){ INFINITY, INFINITY };
	json_object_update_new(muster_report(job), json_pack("{s[] si}", "found", "visited", 0));
	sum_up(watch);
	if (!watch->aim->detecting)
		muster_note(job, "%s has no detector running, so nothing can be found",
			    muster_job_drone(job));
}

static void copy_sighting(json_t *entry, const json_t *sighting)
{
	static const char *const keys[] = { "id", "label", "score", "north", "east", "lat", "lon" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		json_object_set(entry, keys[i], json_object_get(sighting, keys[i]));
}

static void add_found(struct watch *watch, const json_t *sighting)
{
	struct muster_job *job = watch->aim->job;
	double unseen_s = (double)clock_wall_ms() / 1000 - json_get_number(sighting, "last_seen");
	json_t *entry = json_pack("{si sO so? sn}", "n", (int)json_array_size(found_of(watch)) + 1,
				  "box", json_object_get(sighting, "box"), "point",
				  watch->point ? json_integer(watch->point) : NULL, "photo");

	copy_sighting(entry, sighting);
	json_array_append_new(found_of(watch), entry);
	sum_up(watch);

	int photo = unseen_s < STILL_IN_VIEW_S ? muster_photo(job) : 0;

	if (photo)
		json_object_set_new(entry, "photo", json_integer(photo));
	muster_note(job, "found %s: %s at %.6f, %.6f", json_get_text(entry, "id"),
		    json_get_text(entry, "label"), json_get_number(entry, "lat"),
		    json_get_number(entry, "lon"));
}

static void take_sighting(struct watch *watch, const json_t *sighting)
{
	json_t *found = found_of(watch);

	for (size_t i = 0; i < json_array_size(found); i++) {
		if (json_has_text(json_array_get(found, i), "id", json_get_text(sighting, "id"))) {
			copy_sighting(json_array_get(found, i), sighting);
			return;
		}
	}
	if (json_array_size(found) < MAX_FOUND)
		add_found(watch, sighting);
	else
		muster_fail(watch->aim->job, "there are more than %d sightings", MAX_FOUND);
}

/* Only a new sighting is an event. One from before the job that is seen again shows only here. */
void watch_read_sightings(struct watch *watch)
{
	struct muster_job *job = watch->aim->job;
	json_t *sightings = json_incref(muster_get(job, "/drones/%s/sightings?since=%.3f",
						   muster_job_drone(job), watch->since));

	for (size_t i = 0; i < json_array_size(sightings); i++)
		take_sighting(watch, json_array_get(sightings, i));
	json_decref(sightings);
	watch->read_s = muster_seconds(job);
}

/* Ground that passed while the detector was silent has not been searched. */
static void mark_seen(struct watch *watch, const struct muster_state *state)
{
	bool detecting = json_is_object(json_object_get(state->view, "detections"));
	int before = covered_percent(watch);
	struct optics optics;

	if ((watch->aim->detecting && !detecting) || !aim_optics(watch->aim, state, &optics) ||
	    (!state->rover && (!state->airborne || state->altitude > watch->highest)))
		return;
	for (size_t i = 0; i < watch->place_count; i++) {
		if (watch->seen[i] || (!watch->sweeps && (int)i + 1 != watch->point))
			continue;
		watch->seen[i] = aim_sees(&optics, state, watch->places[i]);
		watch->seen_count += watch->seen[i];
	}
	if (covered_percent(watch) > before)
		sum_up(watch);
}

struct muster_state watch_look(struct watch *watch)
{
	struct muster_job *job = watch->aim->job;

	if (muster_next_event(job, 0) || muster_seconds(job) - watch->read_s >= READ_EVERY_S)
		watch_read_sightings(watch);

	struct muster_state state = muster_state(job);

	mark_seen(watch, &state);
	if (!watch->photo_every ||
	    !(aim_distance(watch->photographed, aim_position(&state)) >= watch->photo_every))
		return state;
	watch->photographed = aim_position(&state);
	muster_photo(job);
	return muster_state(job);
}

void watch_wait(struct watch *watch, double seconds)
{
	struct muster_job *job = watch->aim->job;
	double until_s = muster_seconds(job) + seconds;

	while (muster_active(job) && muster_seconds(job) < until_s) {
		if (muster_next_event(job, fmin(LOOK_EVERY_S, until_s - muster_seconds(job))))
			watch_read_sightings(watch);
		watch_look(watch);
	}
}

void watch_judge(const struct watch *watch)
{
	size_t first = 0;

	sum_up(watch);
	while (first < watch->place_count && watch->seen[first])
		first++;
	if (watch->sweeps && covered_percent(watch) < LEAST_COVERED_PERCENT)
		muster_fail(watch->aim->job, "only %d%% of the area was seen",
			    covered_percent(watch));
	else if (!watch->sweeps && first < watch->place_count)
		muster_fail(watch->aim->job,
			    "%zu of %zu points were not seen, the first being point %zu",
			    watch->place_count - watch->seen_count, watch->place_count, first + 1);
}
