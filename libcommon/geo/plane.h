/* Points, segments and polygons on a flat map, in metres. Touching counts as meeting. */
#pragma once

#include "libcommon/geo/geo.h"

struct segment {
	struct geo_offset from, to;
};

/* The edge that starts at a corner of a closed ring. */
struct segment plane_edge(const struct geo_offset *ring, size_t count, size_t index);

double plane_distance(struct geo_offset point, struct segment segment);
bool plane_segments_meet(struct segment first, struct segment second);

/* A point on an edge may come out either way. */
bool plane_ring_contains(const struct geo_offset *ring, size_t count, struct geo_offset point);

/* From a point to the nearest edge. */
double plane_ring_distance(const struct geo_offset *ring, size_t count, struct geo_offset point);
bool plane_ring_meets(const struct geo_offset *ring, size_t count, struct segment segment);

double plane_ring_area(const struct geo_offset *ring, size_t count);

/* Whether two edges that are not neighbours meet, and the first that do. */
bool plane_ring_crosses(const struct geo_offset *ring, size_t count, size_t edges[2]);

struct plane_box {
	double south, north, west, east;
};

/* The least that holds them all. */
struct plane_box plane_box(const struct geo_offset *points, size_t count);

/* If so, nothing in one comes within `gap` of anything in the other. */
bool plane_boxes_are_apart(struct plane_box first, struct plane_box second, double gap);
