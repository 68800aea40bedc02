/* Matches detected objects to tracks, and confirms tracks as sightings. */
#include "fleetd/camera/tracker.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GATE_M 3.0
#define GATE_OF_RANGE 0.1
#define SAME_SIGHTING_M 8.0
#define NEW_PLACE_WEIGHT 0.6

void tracker_clear(struct tracker *tracker)
{
	free(tracker->sightings);
	*tracker = (struct tracker){ 0 };
}

static bool same_group(const char *a, const char *b)
{
	return strcmp(frame_group_of(a), frame_group_of(b)) == 0;
}

void tracker_expire(struct tracker *tracker, struct moment moment)
{
	size_t kept = 0;

	for (size_t i = 0; i < tracker->track_count; i++)
		if (moment.now_ms - tracker->tracks[i].hits_ms[0] <= TRACK_LOST_MS)
			tracker->tracks[kept++] = tracker->tracks[i];
	tracker->track_count = kept;
	kept = 0;
	for (size_t i = 0; i < tracker->sighting_count; i++)
		if (moment.wall_ms - tracker->sightings[i].last_ms <= SIGHTING_KEPT_MS)
			tracker->sightings[kept++] = tracker->sightings[i];
	tracker->sighting_count = kept;
}

struct sighting *tracker_add_sighting(struct tracker *tracker, const struct sighting *sighting)
{
	struct sighting *all = tracker->sightings;
	size_t count = tracker->sighting_count, oldest = 0;

	if (count == MAX_SIGHTINGS) {
		for (size_t i = 1; i < count; i++)
			if (all[i].last_ms < all[oldest].last_ms)
				oldest = i;
		count--;
		memmove(all + oldest, all + oldest + 1, (count - oldest) * sizeof(*all));
	}
	tracker->sightings = xreallocarray(all, count + 1, sizeof(*all));
	tracker->sightings[count] = *sighting;
	tracker->sighting_count = count + 1;
	return &tracker->sightings[count];
}

static struct sighting *own_sighting(const struct tracker *tracker, const struct track *track)
{
	for (size_t i = 0; i < tracker->sighting_count; i++)
		if (tracker->sightings[i].number == track->sighting)
			return &tracker->sightings[i];
	return NULL;
}

static struct sighting *sighting_near(const struct tracker *tracker, const struct track *track)
{
	struct sighting *nearest = NULL;
	double least = SAME_SIGHTING_M;

	for (size_t i = 0; i < tracker->sighting_count; i++) {
		struct sighting *sighting = &tracker->sightings[i];
		double distance = geo_distance(sighting->ground, track->ground);

		if (distance <= least && same_group(sighting->label, track->label)) {
			nearest = sighting;
			least = distance;
		}
	}
	return nearest;
}

static void note_sighting(struct tracker *tracker, struct track *track, const struct object *object,
			  struct moment moment)
{
	struct sighting *sighting = own_sighting(tracker, track) ?: sighting_near(tracker, track);

	if (!sighting)
		sighting = tracker_add_sighting(
			tracker, &(struct sighting){ .number = ++tracker->last_sighting,
						     .frames = track->seen - 1,
						     .first_ms = moment.wall_ms - moment.now_ms +
								 track->since_ms });
	if (object->score >= sighting->score) {
		sighting->score = object->score;
		TEXT_SET(sighting->label, "%s", object->label);
	}
	sighting->ground = track->ground;
	sighting->box = object->box;
	sighting->last_ms = moment.wall_ms;
	sighting->frames++;
	sighting->changed = true;
	track->sighting = sighting->number;
}

static void hit(struct tracker *tracker, struct track *track, struct object *object,
		struct moment moment)
{
	struct geo_offset step = geo_offset_from(track->ground, object->ground);

	track->ground =
		geo_point_at(track->ground, (struct geo_offset){ NEW_PLACE_WEIGHT * step.north,
								 NEW_PLACE_WEIGHT * step.east });
	track->score = object->score;
	track->seen++;
	TEXT_SET(track->label, "%s", object->label);
	memmove(track->hits_ms + 1, track->hits_ms, (TRACK_HITS - 1) * sizeof(*track->hits_ms));
	track->hits_ms[0] = moment.now_ms;
	object->track = track->id;
	object->confirmed = track->sighting ||
			    (track->seen >= TRACK_HITS &&
			     moment.now_ms - track->hits_ms[TRACK_HITS - 1] <= TRACK_CONFIRM_MS);
	if (object->confirmed)
		note_sighting(tracker, track, object, moment);
}

struct pair {
	double distance;
	uint8_t track, object;
};

static int by_distance(const void *first, const void *second)
{
	const struct pair *a = first, *b = second;

	return (a->distance > b->distance) - (a->distance < b->distance);
}

/* The nearest pairs go first, so that two people side by side keep their own tracks. */
static void continue_tracks(struct tracker *tracker, struct frame *frame, struct moment moment)
{
	struct pair pairs[MAX_TRACKS * FRAME_MAX_OBJECTS];
	bool taken[MAX_TRACKS] = { 0 };
	size_t count = 0;

	for (size_t i = 0; i < frame->count; i++) {
		const struct object *object = &frame->objects[i];

		for (size_t j = 0; object->located && j < tracker->track_count; j++) {
			double distance = geo_distance(tracker->tracks[j].ground, object->ground);

			if (distance <= GATE_M + GATE_OF_RANGE * object->range &&
			    same_group(tracker->tracks[j].label, object->label))
				pairs[count++] = (struct pair){ distance, j, i };
		}
	}
	qsort(pairs, count, sizeof(*pairs), by_distance);
	for (const struct pair *pair = pairs; pair < pairs + count; pair++) {
		if (taken[pair->track] || frame->objects[pair->object].track)
			continue;
		taken[pair->track] = true;
		hit(tracker, &tracker->tracks[pair->track], &frame->objects[pair->object], moment);
	}
}

void tracker_take(struct tracker *tracker, struct frame *frame, struct moment moment)
{
	tracker_expire(tracker, moment);
	continue_tracks(tracker, frame, moment);
	for (size_t i = 0; i < frame->count && tracker->track_count < MAX_TRACKS; i++) {
		struct object *object = &frame->objects[i];

		if (object->track || !object->located)
			continue;

		struct track *track = &tracker->tracks[tracker->track_count++];

		*track = (struct track){ .id = ++tracker->last_track,
					 .ground = object->ground,
					 .since_ms = moment.now_ms };
		hit(tracker, track, object, moment);
	}
}
