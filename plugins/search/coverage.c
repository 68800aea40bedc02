#include "plugins/search/coverage.h"

#include "libcommon/base/clock.h"

#include <math.h>

#define READ_EVERY_S 1.0
#define LOOK_EVERY_S 0.2
#define STILL_IN_VIEW_S 3.0

enum { MAX_FOUND = 500, LEAST_COVERED_PERCENT = 95 };

static json_t *found_of(const struct coverage *coverage)
{
	return json_object_get(muster_report(coverage->aim->job), "found");
}

static int covered_percent(const struct coverage *coverage)
{
	return (int)(100 * coverage->seen_count / coverage->place_count);
}

static void update_report(const struct coverage *coverage)
{
	struct muster_job *job = coverage->aim->job;
	size_t found = json_array_size(found_of(coverage));
	char ground[64], result[64];

	json_object_set_new(muster_report(job), coverage->sweeps ? "covered" : "visited",
			    json_integer(coverage->sweeps ? covered_percent(coverage)
							  : (int)coverage->seen_count));
	if (coverage->sweeps)
		TEXT_SET(ground, "swept %d%% of the area", covered_percent(coverage));
	else
		TEXT_SET(ground, "looked at %zu of %zu point%s", coverage->seen_count,
			 coverage->place_count, coverage->place_count == 1 ? "" : "s");
	if (found || coverage->aim->detecting)
		TEXT_SET(result, "%zu sighting%s", found, found == 1 ? "" : "s");
	else if (json_object_get(muster_report(job), "no_photos") &&
		 !json_array_size(json_object_get(muster_report(job), "photos")))
		TEXT_SET(result, "with no camera, nothing was seen");
	else
		TEXT_SET(result, "with no detector, nothing could be found");
	muster_summary(job, "%s; %s", ground, result);
}

void coverage_start(struct coverage *coverage)
{
	struct muster_job *job = coverage->aim->job;

	coverage->began_ms = clock_now_ms();
	coverage->photographed = (struct geo_offset){ INFINITY, INFINITY };
	json_object_update_new(muster_report(job), json_pack("{s[] si}", "found", "visited", 0));
	update_report(coverage);
	if (!coverage->aim->detecting)
		muster_note(job, "%s has no detector running, so nothing can be found",
			    muster_job_drone(job));
}

static void copy_sighting(json_t *entry, const json_t *sighting)
{
	static const char *const keys[] = { "id", "label", "score", "north", "east", "lat", "lon" };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		json_object_set(entry, keys[i], json_object_get(sighting, keys[i]));
}

static void add_found(struct coverage *coverage, const json_t *sighting)
{
	struct muster_job *job = coverage->aim->job;
	double unseen_s = (double)clock_wall_ms() / 1000 - json_get_number(sighting, "last_seen");
	json_t *entry =
		json_pack("{si sO so? sn}", "n", (int)json_array_size(found_of(coverage)) + 1,
			  "box", json_object_get(sighting, "box"), "point",
			  coverage->point ? json_integer(coverage->point) : NULL, "photo");

	copy_sighting(entry, sighting);
	json_array_append_new(found_of(coverage), entry);
	update_report(coverage);

	int photo = unseen_s < STILL_IN_VIEW_S ? muster_photo(job) : 0;

	if (photo)
		json_object_set_new(entry, "photo", json_integer(photo));
	muster_note(job, "found %s: %s at %.6f, %.6f", json_get_text(entry, "id"),
		    json_get_text(entry, "label"), json_get_number(entry, "lat"),
		    json_get_number(entry, "lon"));
}

static void take_sighting(struct coverage *coverage, const json_t *sighting)
{
	json_t *found = found_of(coverage);

	for (size_t i = 0; i < json_array_size(found); i++) {
		if (json_has_text(json_array_get(found, i), "id", json_get_text(sighting, "id"))) {
			copy_sighting(json_array_get(found, i), sighting);
			return;
		}
	}
	if (json_array_size(found) < MAX_FOUND)
		add_found(coverage, sighting);
	else
		muster_fail(coverage->aim->job, "there are more than %d sightings", MAX_FOUND);
}

/* Only a new sighting is an event. One from before the job that is seen again shows only here. */
void coverage_read_sightings(struct coverage *coverage)
{
	struct muster_job *job = coverage->aim->job;
	/* Counted back from now, in case the clock was set meanwhile. */
	int64_t since_ms = clock_wall_ms() - (clock_now_ms() - coverage->began_ms);
	json_t *sightings = json_incref(muster_get(job, "/drones/%s/sightings?since=%.3f",
						   muster_job_drone(job), (double)since_ms / 1000));

	for (size_t i = 0; i < json_array_size(sightings); i++)
		take_sighting(coverage, json_array_get(sightings, i));
	json_decref(sightings);
	coverage->read_s = muster_seconds(job);
}

/* Ground that passed while the detector was silent has not been searched. */
static void mark_seen(struct coverage *coverage, const struct muster_state *state)
{
	bool detecting = json_is_object(json_object_get(state->view, "detections"));
	int before = covered_percent(coverage);
	struct optics optics;

	if ((coverage->aim->detecting && !detecting) ||
	    !aim_optics(coverage->aim, state, &optics) ||
	    (!state->rover && (!state->airborne || state->altitude > coverage->highest)))
		return;
	for (size_t i = 0; i < coverage->place_count; i++) {
		if (coverage->seen[i] || (!coverage->sweeps && (int)i + 1 != coverage->point))
			continue;
		coverage->seen[i] = aim_sees(&optics, state, coverage->places[i]);
		coverage->seen_count += coverage->seen[i];
	}
	if (covered_percent(coverage) > before)
		update_report(coverage);
}

struct muster_state coverage_look(struct coverage *coverage)
{
	struct muster_job *job = coverage->aim->job;

	if (muster_next_event(job, 0) || muster_seconds(job) - coverage->read_s >= READ_EVERY_S)
		coverage_read_sightings(coverage);

	struct muster_state state = muster_state(job);

	mark_seen(coverage, &state);
	if (!coverage->photo_every ||
	    !(aim_distance(coverage->photographed, aim_position(&state)) >= coverage->photo_every))
		return state;
	coverage->photographed = aim_position(&state);
	muster_photo(job);
	return muster_state(job);
}

void coverage_wait(struct coverage *coverage, double seconds)
{
	struct muster_job *job = coverage->aim->job;
	double until_s = muster_seconds(job) + seconds;

	while (muster_active(job) && muster_seconds(job) < until_s) {
		if (muster_next_event(job, fmin(LOOK_EVERY_S, until_s - muster_seconds(job))))
			coverage_read_sightings(coverage);
		coverage_look(coverage);
	}
}

void coverage_judge(const struct coverage *coverage)
{
	size_t first = 0;

	update_report(coverage);
	while (first < coverage->place_count && coverage->seen[first])
		first++;
	if (coverage->sweeps && covered_percent(coverage) < LEAST_COVERED_PERCENT)
		muster_fail(coverage->aim->job, "only %d%% of the area was seen",
			    covered_percent(coverage));
	else if (!coverage->sweeps && first < coverage->place_count)
		muster_fail(coverage->aim->job,
			    "%zu of %zu points were not seen, the first being point %zu",
			    coverage->place_count - coverage->seen_count, coverage->place_count,
			    first + 1);
}
