#include "libcommon/geo/fence.h"

#include "libcommon/base/params.h"
#include "libcommon/geo/plane.h"

#include <math.h>
#include <stdlib.h>

/* A polygon on the fence's map. */
struct ring {
	size_t count;
	struct geo_offset corners[FENCE_MAX_CORNERS];
};

static const struct param fence_params[] = {
	{ .name = "inclusion", .type = PARAM_ARRAY, .required = true },
	{ .name = "exclusions", .type = PARAM_ARRAY, .max = FENCE_MAX_EXCLUSIONS },
	{ .name = "max_altitude_m",
	  .type = PARAM_NUMBER,
	  .fallback = "60",
	  .min = 5,
	  .max = 10000 },
	/* So that a fence that was read can be sent back. */
	{ .name = "updated", .type = PARAM_TEXT },
	{ .name = "by", .type = PARAM_TEXT },
	{ .name = "revision", .type = PARAM_INTEGER },
	{ 0 },
};

static struct geo_offset on_map(const struct fence *fence, struct geo_point point)
{
	return geo_offset_from(fence->inclusion.corners[0], point);
}

static struct ring ring_of(const struct fence *fence, const struct fence_polygon *polygon)
{
	struct ring ring = { .count = polygon->count };

	geo_offsets_from(fence->inclusion.corners[0], polygon->corners, ring.count, ring.corners);
	return ring;
}

/* A quick no for most exclusions, which are far from what is checked. */
static bool may_come_within(const struct ring *ring, const struct geo_offset *shape, size_t count,
			    double distance)
{
	return !plane_boxes_are_apart(plane_box(ring->corners, ring->count),
				      plane_box(shape, count), distance);
}

static bool same_point(struct geo_point left, struct geo_point right)
{
	return left.lat == right.lat && left.lon == right.lon;
}

static bool read_corner(const json_t *pair, struct geo_point *out)
{
	if (json_array_size(pair) != 2 || !params_number(json_array_get(pair, 0), &out->lat) ||
	    !params_number(json_array_get(pair, 1), &out->lon))
		return false;
	out->lat = round(out->lat * 1e7) / 1e7;
	out->lon = round(out->lon * 1e7) / 1e7;
	return geo_is_valid(*out);
}

/* Map tools repeat the first corner at the end, and a double click repeats any. */
static bool read_corners(const json_t *json, const char *name, struct fence_polygon *out,
			 struct error *error)
{
	size_t given = json_array_size(json);

	for (size_t i = 0; i < given; i++) {
		struct geo_point corner;

		if (!read_corner(json_array_get(json, i), &corner))
			return FAIL(error, "point %zu of %s must be [latitude, longitude]", i + 1,
				    name);
		if (out->count && (same_point(corner, out->corners[out->count - 1]) ||
				   (i + 1 == given && same_point(corner, out->corners[0]))))
			continue;
		if (out->count == FENCE_MAX_CORNERS)
			return FAIL(error, "%s has more than %d points", name, FENCE_MAX_CORNERS);
		out->corners[out->count++] = corner;
	}
	return out->count >= 3 || FAIL(error, "%s must be a list of 3 to %d different points", name,
				       FENCE_MAX_CORNERS);
}

static bool check_shape(const struct ring *ring, const char *name, struct error *error)
{
	size_t edges[2];

	if (plane_ring_crosses(ring->corners, ring->count, edges))
		return FAIL(error, "%s crosses itself, after points %zu and %zu", name,
			    edges[0] + 1, edges[1] + 1);
	return plane_ring_area(ring->corners, ring->count) >= 1 ||
	       FAIL(error, "%s encloses less than a square metre", name);
}

static bool read_polygon(const json_t *json, const char *name, struct fence *fence,
			 struct fence_polygon *out, struct error *error)
{
	if (!read_corners(json, name, out, error))
		return false;

	struct ring ring = ring_of(fence, out);

	return check_shape(&ring, name, error);
}

static bool check_span(const struct fence *fence, struct error *error)
{
	struct ring ring = ring_of(fence, &fence->inclusion);
	struct plane_box box = plane_box(ring.corners, ring.count);

	return fmax(box.north - box.south, box.east - box.west) <= FENCE_MAX_SPAN_M ||
	       FAIL(error, "the allowed area spans more than %.0f m", FENCE_MAX_SPAN_M);
}

static bool read_fence(const json_t *checked, struct fence *out, struct error *error)
{
	const json_t *exclusions = json_object_get(checked, "exclusions");

	out->set = true;
	out->ceiling = json_get_number(checked, "max_altitude_m");
	out->exclusion_count = json_array_size(exclusions);
	if (!read_polygon(json_object_get(checked, "inclusion"), "the allowed area", out,
			  &out->inclusion, error) ||
	    !check_span(out, error))
		return false;
	for (size_t i = 0; i < out->exclusion_count; i++) {
		char name[40];

		TEXT_SET(name, "exclusion zone %zu", i + 1);
		if (!read_polygon(json_array_get(exclusions, i), name, out, &out->exclusions[i],
				  error))
			return false;
	}
	return true;
}

bool fence_from_json(const json_t *json, struct fence *out, struct error *error)
{
	if (json_is_null(json)) {
		*out = (struct fence){ 0 };
		return true;
	}

	/* A misspelt "exclusions" must not pass for none. */
	json_t *checked = params_check(fence_params, json, PARAMS_REFUSE_UNKNOWN, error);
	struct fence *fence = NEW(struct fence);
	bool ok = checked && read_fence(checked, fence, error);

	if (ok)
		*out = *fence;
	free(fence);
	json_decref(checked);
	return ok;
}

static json_t *polygon_to_json(const struct fence_polygon *polygon)
{
	json_t *json = json_array();

	for (size_t i = 0; i < polygon->count; i++)
		json_array_append_new(
			json, json_pack("[ff]", polygon->corners[i].lat, polygon->corners[i].lon));
	return json;
}

json_t *fence_to_json(const struct fence *fence)
{
	if (!fence->set)
		return json_null();

	json_t *exclusions = json_array();

	for (size_t i = 0; i < fence->exclusion_count; i++)
		json_array_append_new(exclusions, polygon_to_json(&fence->exclusions[i]));
	return json_pack("{so so sf}", "inclusion", polygon_to_json(&fence->inclusion),
			 "exclusions", exclusions, "max_altitude_m", fence->ceiling);
}

void fence_hear(struct fence *fence, const void *payload, size_t length)
{
	struct error error;
	json_t *json = length ? json_parse(payload, length, &error) : NULL;

	if (json)
		fence_from_json(json_object_get(json, "fence"), fence, &error);
	json_decref(json);
}

bool fence_applies(const struct fence *fence, struct geo_point home)
{
	if (!fence->set || !geo_is_valid(home))
		return fence->set;

	struct ring ring = ring_of(fence, &fence->inclusion);

	return plane_ring_contains(ring.corners, ring.count, on_map(fence, home));
}

bool fence_check_circle(const struct fence *fence, struct geo_point centre, double radius,
			struct error *error)
{
	if (!fence->set)
		return true;
	if (!geo_is_valid(centre) || !(radius >= 0))
		return FAIL(error, "is unknown, and a geofence is set");

	struct geo_offset point = on_map(fence, centre);
	struct ring ring = ring_of(fence, &fence->inclusion);
	double room = plane_ring_distance(ring.corners, ring.count, point) - radius;

	if (!plane_ring_contains(ring.corners, ring.count, point))
		return FAIL(error, "is outside the geofence");
	if (room < 0)
		return FAIL(error, "leaves the geofence");
	if (room < FENCE_MARGIN_M)
		return FAIL(error, "is within %.0f m of the geofence's edge", FENCE_MARGIN_M);
	for (size_t i = 0; i < fence->exclusion_count; i++) {
		ring = ring_of(fence, &fence->exclusions[i]);
		if (!may_come_within(&ring, &point, 1, radius))
			continue;
		if (plane_ring_contains(ring.corners, ring.count, point) ||
		    plane_ring_distance(ring.corners, ring.count, point) <= radius)
			return FAIL(error, "%s exclusion zone %zu of the geofence",
				    radius > 0 ? "takes in part of" : "is in", i + 1);
	}
	return true;
}

bool fence_check_point(const struct fence *fence, struct geo_point point, struct error *error)
{
	return fence_check_circle(fence, point, 0, error);
}

/* Whether a ring's edge meets a segment or a triangle. */
static bool edge_meets(const struct ring *ring, const struct geo_offset *shape, size_t count)
{
	for (size_t i = 0; i < (count == 2 ? 1 : count); i++)
		if (plane_ring_meets(ring->corners, ring->count, plane_edge(shape, count, i)))
			return true;
	return count > 2 && plane_ring_contains(shape, count, ring->corners[0]);
}

static bool check_way(const struct fence *fence, const struct geo_offset *shape, size_t count,
		      struct error *error)
{
	struct ring ring = ring_of(fence, &fence->inclusion);

	if (!plane_ring_contains(ring.corners, ring.count, shape[0]))
		return FAIL(error, "runs outside the geofence");
	if (edge_meets(&ring, shape, count))
		return FAIL(error, "leaves the geofence");
	for (size_t i = 0; i < fence->exclusion_count; i++) {
		ring = ring_of(fence, &fence->exclusions[i]);
		if (!may_come_within(&ring, shape, count, 0))
			continue;
		if (plane_ring_contains(ring.corners, ring.count, shape[0]) ||
		    edge_meets(&ring, shape, count))
			return FAIL(error, "crosses exclusion zone %zu of the geofence", i + 1);
	}
	return true;
}

bool fence_check_leg(const struct fence *fence, struct geo_point from, struct geo_point to,
		     struct error *error)
{
	if (!fence->set)
		return true;
	if (!geo_is_valid(from) || !geo_is_valid(to))
		return FAIL(error, "has an unknown end, and a geofence is set");
	return check_way(fence, (struct geo_offset[]){ on_map(fence, from), on_map(fence, to) }, 2,
			 error);
}

bool fence_check_fan(const struct fence *fence, struct geo_point from, struct geo_point centre,
		     double radius, struct error *error)
{
	if (!fence_check_leg(fence, from, centre, error))
		return false;
	if (!fence->set)
		return true;

	/* What the disc does not cover lies between the two tangents. */
	struct geo_offset middle = on_map(fence, centre), corners[3] = { on_map(fence, from) };
	double north = corners[0].north - middle.north, east = corners[0].east - middle.east;

	if (hypot(north, east) <= radius)
		return true;
	for (int i = 1; i <= 2; i++) {
		double turn = acos(radius / hypot(north, east));
		double angle = atan2(east, north) + (i == 1 ? turn : -turn);

		corners[i] = (struct geo_offset){ middle.north + radius * cos(angle),
						  middle.east + radius * sin(angle) };
	}
	return check_way(fence, corners, 3, error);
}

bool fence_check_ceiling(const struct fence *fence, struct geo_point home, double above_home,
			 struct error *error)
{
	if (fence && fence_applies(fence, home))
		return fence_check_height(fence, above_home, error);
	return above_home <= FENCE_DEFAULT_CEILING_M ||
	       FAIL(error, "is %.4g m, above the ceiling of %g m, which only a geofence can raise",
		    above_home, FENCE_DEFAULT_CEILING_M);
}

bool fence_check_height(const struct fence *fence, double above_home, struct error *error)
{
	if (!fence->set || above_home <= fence->ceiling)
		return true;
	if (isnan(above_home))
		return FAIL(error, "is unknown, and a geofence is set");
	return FAIL(error, "is %.4g m, above the geofence's ceiling of %g m", above_home,
		    fence->ceiling);
}
