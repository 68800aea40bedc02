/* Makes a position and a velocity of Nav's fixes, which are noisy, now and then far off, and come
 * without a speed. It assumes nothing about how fast the rover can go. */
#pragma once

#include "libcommon/geo/geo.h"

#include <stdint.h>

enum { TRACK_GAP_MS = 2500, TRACK_HISTORY = 128 };

struct track_fix {
	int64_t at_ms;
	struct geo_point point;
	double altitude;
};

struct track {
	struct track_fix newest[3]; /* as they came, oldest first */
	size_t newest_count;

	/* A ring of the fixes that were believed, each with the noise seen at its time. */
	struct track_fix history[TRACK_HISTORY];
	double noise[TRACK_HISTORY];
	size_t history_count;
};

struct track_velocity {
	double speed, course;
	int64_t since_ms; /* the start of the stretch over which it was measured */
};

/* Replaces the fix with the middle one of the last three, so that a single bad one is never
 * believed. Until there are three, also after a gap, it returns false and leaves the fix alone. */
bool track_add(struct track *track, struct track_fix *fix);

/* Measures over half a second, or as much longer as the noise needs. False until then. */
bool track_velocity(const struct track *track, struct track_velocity *out);
