#include "plugins/search/area.h"

#include "plugins/aim/aim.h"

#include <math.h>

#define MAX_SPAN_M 2000.0
#define LEAST_SQUARE_M 1.0

struct range {
	double least, most;
};
#define NO_RANGE ((struct range){ INFINITY, -INFINITY })

static void widen(struct range *range, double value)
{
	*range = (struct range){ fmin(range->least, value), fmax(range->most, value) };
}

static struct segment edge_of(const struct area *area, size_t index)
{
	return plane_edge(area->corners, area->count, index);
}

/* The area turned so that its longest edge runs north. */
struct upright {
	struct area area;
	double bearing;
	struct range along, across;
};

static struct geo_offset turned(struct geo_offset place, double degrees)
{
	return aim_towards(aim_towards((struct geo_offset){ 0 }, degrees, place.north),
			   degrees + 90, place.east);
}

static struct upright upright_of(const struct area *area)
{
	struct upright upright = { *area, 0, NO_RANGE, NO_RANGE };
	double longest = 0;

	for (size_t i = 0; i < area->count; i++) {
		struct segment edge = edge_of(area, i);

		if (aim_distance(edge.from, edge.to) > longest) {
			longest = aim_distance(edge.from, edge.to);
			upright.bearing = aim_bearing(edge.from, edge.to);
		}
	}
	for (size_t i = 0; i < area->count; i++) {
		upright.area.corners[i] = turned(area->corners[i], -upright.bearing);
		widen(&upright.along, upright.area.corners[i].north);
		widen(&upright.across, upright.area.corners[i].east);
	}
	return upright;
}

const char *area_tidy(struct area *area)
{
	size_t kept = 0, edges[2];

	for (size_t i = 0; i < area->count; i++)
		if (aim_distance(area->corners[i], area->corners[i + 1 < area->count ? i + 1 : 0]) >
		    0)
			area->corners[kept++] = area->corners[i];
	area->count = kept;
	if (plane_ring_crosses(area->corners, kept, edges))
		return "the area's edges cross: give its corners in order round it";
	if (plane_ring_area(area->corners, kept) < LEAST_SQUARE_M)
		return "the area's corners enclose no ground";

	struct upright upright = upright_of(area);

	if (upright.along.most - upright.along.least > MAX_SPAN_M ||
	    upright.across.most - upright.across.least > MAX_SPAN_M)
		return "the area is more than 2000 m across";
	return NULL;
}

/* How far an upright area reaches, north and south, within a strip. */
static struct range extent_in(const struct area *area, struct range strip)
{
	const double sides[] = { strip.least, strip.most };
	struct range extent = NO_RANGE;

	for (size_t i = 0; i < area->count; i++) {
		struct segment edge = edge_of(area, i);

		if (edge.from.east >= strip.least && edge.from.east <= strip.most)
			widen(&extent, edge.from.north);
		for (size_t j = 0; j < ARRAY_LEN(sides); j++) {
			double part = (sides[j] - edge.from.east) / (edge.to.east - edge.from.east);

			if (part >= 0 && part <= 1)
				widen(&extent,
				      edge.from.north + part * (edge.to.north - edge.from.north));
		}
	}
	return extent;
}

size_t area_lanes(const struct area *area, double spacing, struct geo_offset from,
		  struct segment out[AREA_MAX_LANES])
{
	const struct upright upright = upright_of(area);
	const struct range across = upright.across, along = upright.along;
	const struct geo_offset start = turned(from, -upright.bearing);
	double lanes = ceil((across.most - across.least) / spacing - 1e-9);
	double width = (across.most - across.least) / lanes;
	bool from_east = start.east > (across.least + across.most) / 2;
	bool southward = start.north > (along.least + along.most) / 2;

	if (!(lanes <= AREA_MAX_LANES))
		return 0;
	for (int i = 0; i < (int)lanes; i++, southward = !southward) {
		double west = across.least + width * (from_east ? lanes - 1 - i : i);
		struct range extent =
			extent_in(&upright.area, (struct range){ west, west + width });
		struct geo_offset south = { extent.least, west + width / 2 };
		struct geo_offset north = { extent.most, west + width / 2 };

		out[i] = (struct segment){ turned(southward ? north : south, upright.bearing),
					   turned(southward ? south : north, upright.bearing) };
	}
	return (size_t)lanes;
}

size_t area_samples(const struct area *area, struct geo_offset out[AREA_MAX_SAMPLES])
{
	enum { SIDE = 49 };
	_Static_assert(SIDE * SIDE + AREA_MAX_CORNERS <= AREA_MAX_SAMPLES, "all samples fit");
	const struct upright upright = upright_of(area);
	const struct range across = upright.across, along = upright.along;
	size_t count = 0;

	for (; count < area->count; count++)
		out[count] = area->corners[count];
	for (int row = 0; row < SIDE; row++) {
		for (int column = 0; column < SIDE; column++) {
			struct geo_offset place = {
				along.least + (along.most - along.least) * (row + 0.5) / SIDE,
				across.least + (across.most - across.least) * (column + 0.5) / SIDE,
			};

			if (plane_ring_contains(upright.area.corners, area->count, place))
				out[count++] = turned(place, upright.bearing);
		}
	}
	return count;
}
