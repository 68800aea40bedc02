/* Filters GPS fixes, and estimates the velocity from them. */
#include "rovecommd/rover/track.h"

#include "libcommon/base/base.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { HISTORY_SPACING_MS = 80, SHORTEST_STRETCH_MS = 500, LONGEST_STRETCH_MS = 10000 };

/* The standard error that a speed may have. It is a sixth of what counts as moving. */
#define SPEED_ERROR_M_S 0.07

static const struct track_fix *middle_of(const struct track_fix fixes[3])
{
	double without_0 = geo_distance(fixes[1].point, fixes[2].point);
	double without_1 = geo_distance(fixes[0].point, fixes[2].point);
	double without_2 = geo_distance(fixes[0].point, fixes[1].point);

	/* The other two are the pair that lie furthest apart. */
	if (without_1 >= without_0 && without_1 >= without_2)
		return &fixes[1];
	return without_2 >= without_0 ? &fixes[2] : &fixes[0];
}

/* How far three fixes are from steady motion. Its median is near the receiver's standard error. */
static double noise_of(const struct track_fix fixes[3])
{
	struct geo_offset before = geo_offset_from(fixes[1].point, fixes[0].point);
	struct geo_offset after = geo_offset_from(fixes[1].point, fixes[2].point);

	return hypot(before.north + after.north, before.east + after.east) / 2.9;
}

static const struct track_fix *fix_before(const struct track *track, size_t steps)
{
	return &track->history[(track->history_count - 1 - steps) % TRACK_HISTORY];
}

bool track_add(struct track *track, struct track_fix *fix)
{
	if (fix->at_ms - track->newest[2].at_ms > TRACK_GAP_MS)
		track->newest_count = track->history_count = 0;
	memmove(track->newest, track->newest + 1, 2 * sizeof(*track->newest));
	track->newest[2] = *fix;
	if (++track->newest_count < 3)
		return false;

	*fix = *middle_of(track->newest);
	fix->at_ms = track->newest[2].at_ms;
	if (!track->history_count ||
	    track->newest[1].at_ms - fix_before(track, 0)->at_ms >= HISTORY_SPACING_MS) {
		size_t slot = track->history_count++ % TRACK_HISTORY;

		track->history[slot] = *fix;
		track->history[slot].at_ms = track->newest[1].at_ms;
		track->noise[slot] = noise_of(track->newest);
	}
	return true;
}

static int compare_numbers(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

static double usual_noise(const struct track *track, size_t count)
{
	double sorted[TRACK_HISTORY];

	memcpy(sorted, track->noise, count * sizeof(*sorted));
	qsort(sorted, count, sizeof(*sorted), compare_numbers);
	return sorted[count / 2];
}

/* A straight line through ever older fixes, by least squares, until its slope is sure enough. */
bool track_velocity(const struct track *track, struct track_velocity *out)
{
	size_t count = MIN(track->history_count, TRACK_HISTORY);

	if (!count)
		return false;

	const struct track_fix *last = fix_before(track, 0);
	double spread_needed = pow(usual_noise(track, count) / SPEED_ERROR_M_S, 2);
	double sum_t = 0, sum_tt = 0;
	struct geo_offset sum = { 0 }, sum_by_t = { 0 };

	for (size_t i = 1; i < count; i++) {
		const struct track_fix *fix = fix_before(track, i);
		struct geo_offset offset = geo_offset_from(last->point, fix->point);
		int64_t stretch_ms = last->at_ms - fix->at_ms;
		double t = (double)-stretch_ms / 1000, n = (double)i + 1;

		sum_t += t;
		sum_tt += t * t;
		sum.north += offset.north;
		sum.east += offset.east;
		sum_by_t.north += offset.north * t;
		sum_by_t.east += offset.east * t;

		double spread = sum_tt - sum_t * sum_t / n;

		if (stretch_ms < SHORTEST_STRETCH_MS ||
		    (spread < spread_needed && stretch_ms < LONGEST_STRETCH_MS &&
		     i < TRACK_HISTORY - 1))
			continue;

		double north = (sum_by_t.north - sum.north * sum_t / n) / spread;
		double east = (sum_by_t.east - sum.east * sum_t / n) / spread;

		*out = (struct track_velocity){
			.speed = hypot(north, east),
			.course = geo_wrap_heading(geo_degrees(atan2(east, north))),
			.since_ms = fix->at_ms,
		};
		return true;
	}
	return false;
}
