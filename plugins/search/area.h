/* The ground that a search is to cover, and the lanes that cover it. No I/O. */
#pragma once

#include "libcommon/geo/plane.h"

enum { AREA_MAX_CORNERS = 32, AREA_MAX_LANES = 200, AREA_MAX_SAMPLES = 2500 };

struct area {
	size_t count;
	struct geo_offset corners[AREA_MAX_CORNERS];
};

/* Drops a corner that repeats the one before it, as a closing one does. Returns NULL, or why it is
 * no area to search. */
const char *area_tidy(struct area *area);

/* Lanes along the longest edge, at most `spacing` apart, there and back, starting at the end that
 * is nearest to `from`. They span any bay of the area. Returns how many; 0 for too many. */
size_t area_lanes(const struct area *area, double spacing, struct geo_offset from,
		  struct segment out[AREA_MAX_LANES]);

/* Its corners, and places spread evenly over it, to measure what was seen. Returns how many. */
size_t area_samples(const struct area *area, struct geo_offset out[AREA_MAX_SAMPLES]);
