#include "plugins/follow/quarry.h"

#include "plugins/aim/aim.h"

#include <math.h>

#define STRAY_M 8.0
#define STRAY_M_S 1.5
#define FURTHEST_STRAY_M 60.0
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
static const json_t *choose(const struct quarry *quarry, const json_t *tracks, double now_s)
{
	double least = quarry->track ? fmin(STRAY_M + STRAY_M_S * (now_s - quarry->seen_s),
					    FURTHEST_STRAY_M)
				     : QUARRY_FIRST_RADIUS_M;
	const json_t *nearest = NULL;

	for (size_t i = 0; i < json_array_size(tracks); i++) {
		const json_t *track = json_array_get(tracks, i);
		double distance = aim_distance(quarry->place, place_of(track));

		if (json_get_integer(track, "id") == quarry->track && distance <= FURTHEST_STRAY_M)
			return track;
		if (distance <= least && json_has_text(track, "label", quarry->label)) {
			least = distance;
			nearest = track;
		}
	}
	return nearest;
}

static void mark(struct quarry *quarry)
{
	size_t count = json_array_size(quarry->path);
	const json_t *last = json_array_get(quarry->path, count - 1);
	struct geo_offset kept = { json_number_value(json_array_get(last, 0)),
				   json_number_value(json_array_get(last, 1)) };
	double step = aim_distance(quarry->marked, quarry->place);

	if (count && step < STEP_M)
		return;
	quarry->walked += count ? step : 0;
	quarry->marked = quarry->place;
	if (count && aim_distance(kept, quarry->place) < quarry->stride)
		return;
	json_array_append_new(quarry->path,
			      json_pack("[ff]", quarry->place.north, quarry->place.east));
	if (count + 1 < MAX_PATH)
		return;
	for (size_t i = 1; i + 1 < json_array_size(quarry->path); i++)
		json_array_remove(quarry->path, i);
	quarry->stride = 2 * fmax(quarry->stride, STEP_M);
}

bool quarry_hear(struct quarry *quarry, const json_t *detections, double now_s)
{
	const json_t *track = choose(quarry, json_object_get(detections, "tracks"), now_s);

	if (!track || json_get_number(track, "last_seen") > 0)
		return false;
	quarry->track = json_get_integer(track, "id");
	quarry->place = place_of(track);
	quarry->seen_s = now_s;
	mark(quarry);
	return true;
}
