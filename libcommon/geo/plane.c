#include "libcommon/geo/plane.h"

#include <math.h>
#include <sys/param.h>

/* Far above the arithmetic's error, and far below that of any position. */
#define TOUCH_M 1e-4

struct segment plane_edge(const struct geo_offset *ring, size_t count, size_t index)
{
	return (struct segment){ ring[index], ring[index + 1 == count ? 0 : index + 1] };
}

static double squared_distance(struct geo_offset point, struct segment segment)
{
	double north = segment.to.north - segment.from.north;
	double east = segment.to.east - segment.from.east;
	double off_north = point.north - segment.from.north;
	double off_east = point.east - segment.from.east;
	double length = north * north + east * east;
	double along = length > 0 ? (off_north * north + off_east * east) / length : 0;

	along = along < 0 ? 0 : along > 1 ? 1 : along;
	off_north -= along * north;
	off_east -= along * east;
	return off_north * off_north + off_east * off_east;
}

double plane_distance(struct geo_offset point, struct segment segment)
{
	return sqrt(squared_distance(point, segment));
}

/* Its sign tells on which side of the segment's line the point lies. */
static double side(struct segment segment, struct geo_offset point)
{
	return (segment.to.east - segment.from.east) * (point.north - segment.from.north) -
	       (segment.to.north - segment.from.north) * (point.east - segment.from.east);
}

static bool straddles(struct segment line, struct segment segment)
{
	return side(line, segment.from) * side(line, segment.to) < -TOUCH_M * TOUCH_M * TOUCH_M;
}

static bool touches(struct segment line, struct segment segment)
{
	return squared_distance(segment.from, line) < TOUCH_M * TOUCH_M ||
	       squared_distance(segment.to, line) < TOUCH_M * TOUCH_M;
}

bool plane_segments_meet(struct segment first, struct segment second)
{
	return (straddles(first, second) && straddles(second, first)) || touches(first, second) ||
	       touches(second, first);
}

bool plane_ring_contains(const struct geo_offset *ring, size_t count, struct geo_offset point)
{
	bool inside = false;

	for (size_t i = 0; i < count; i++) {
		struct segment edge = plane_edge(ring, count, i);
		bool rises = edge.to.north > point.north;

		if ((edge.from.north > point.north) != rises && (side(edge, point) > 0) == rises)
			inside = !inside;
	}
	return inside;
}

double plane_ring_distance(const struct geo_offset *ring, size_t count, struct geo_offset point)
{
	double least = INFINITY;

	for (size_t i = 0; i < count; i++)
		least = fmin(least, plane_distance(point, plane_edge(ring, count, i)));
	return least;
}

bool plane_ring_meets(const struct geo_offset *ring, size_t count, struct segment segment)
{
	for (size_t i = 0; i < count; i++)
		if (plane_segments_meet(plane_edge(ring, count, i), segment))
			return true;
	return false;
}

double plane_ring_area(const struct geo_offset *ring, size_t count)
{
	double twice = 0;

	for (size_t i = 0; i < count; i++) {
		struct segment edge = plane_edge(ring, count, i);

		twice += edge.from.east * edge.to.north - edge.to.east * edge.from.north;
	}
	return fabs(twice) / 2;
}

bool plane_ring_crosses(const struct geo_offset *ring, size_t count, size_t edges[2])
{
	for (edges[0] = 0; edges[0] < count; edges[0]++)
		for (edges[1] = edges[0] + 2; edges[1] < count - (edges[0] == 0); edges[1]++)
			if (plane_segments_meet(plane_edge(ring, count, edges[0]),
						plane_edge(ring, count, edges[1])))
				return true;
	return false;
}

struct plane_box plane_box(const struct geo_offset *points, size_t count)
{
	struct plane_box box = { INFINITY, -INFINITY, INFINITY, -INFINITY };

	for (size_t i = 0; i < count; i++)
		box = (struct plane_box){ MIN(box.south, points[i].north),
					  MAX(box.north, points[i].north),
					  MIN(box.west, points[i].east),
					  MAX(box.east, points[i].east) };
	return box;
}

bool plane_boxes_are_apart(struct plane_box first, struct plane_box second, double gap)
{
	gap += TOUCH_M;
	return first.south - second.north > gap || second.south - first.north > gap ||
	       first.west - second.east > gap || second.west - first.east > gap;
}
