#include "plugins/follow/subject.h"

#include "plugins/aim/aim.h"

#include <math.h>

#define JUMP_M 8.0
#define JUMP_M_S 1.5
#define FURTHEST_JUMP_M 60.0
#define STEP_M 3.0 /* less than this may be the detector's noise */

enum { MAX_PATH = 1000 };

static struct geo_offset place_of(const json_t *track)
{
	const json_t *ground = json_object_get(track, "ground");

	return (struct geo_offset){ json_get_number(ground, "north"),
				    json_get_number(ground, "east") };
}

/* While its own track lives, no other is taken for it. Ids start afresh when camerad does, so even
 * its own must be near. */
static const json_t *choose(const struct subject *subject, const json_t *tracks, double now_s)
{
	double least = subject->track ? fmin(JUMP_M + JUMP_M_S * (now_s - subject->seen_s),
					     FURTHEST_JUMP_M)
				      : SUBJECT_FIRST_RADIUS_M;
	const json_t *nearest = NULL;

	for (size_t i = 0; i < json_array_size(tracks); i++) {
		const json_t *track = json_array_get(tracks, i);
		double distance = aim_distance(subject->place, place_of(track));

		if (json_get_integer(track, "id") == subject->track && distance <= FURTHEST_JUMP_M)
			return track;
		if (distance <= least && json_has_text(track, "label", subject->label)) {
			least = distance;
			nearest = track;
		}
	}
	return nearest;
}

static void mark(struct subject *subject)
{
	size_t count = json_array_size(subject->path);
	const json_t *last = json_array_get(subject->path, count - 1);
	struct geo_offset kept = { json_number_value(json_array_get(last, 0)),
				   json_number_value(json_array_get(last, 1)) };
	double step = aim_distance(subject->marked, subject->place);

	if (count && step < STEP_M)
		return;
	subject->walked += count ? step : 0;
	subject->marked = subject->place;
	if (count && aim_distance(kept, subject->place) < subject->stride)
		return;
	json_array_append_new(subject->path,
			      json_pack("[ff]", subject->place.north, subject->place.east));
	if (count + 1 < MAX_PATH)
		return;
	for (size_t i = 1; i + 1 < json_array_size(subject->path); i++)
		json_array_remove(subject->path, i);
	subject->stride = 2 * fmax(subject->stride, STEP_M);
}

bool subject_update(struct subject *subject, const json_t *detections, double now_s)
{
	const json_t *track = choose(subject, json_object_get(detections, "tracks"), now_s);

	if (!track || json_get_number(track, "last_seen") > 0)
		return false;
	subject->track = json_get_integer(track, "id");
	subject->place = place_of(track);
	subject->seen_s = now_s;
	mark(subject);
	return true;
}
