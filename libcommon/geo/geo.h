/* Geometry on a flat earth, as the fleet API defines it: good to a metre within a few kilometres.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define GEO_METRES_PER_DEGREE 111320.0

struct geo_point {
	double lat, lon; /* degrees; NAN when unknown */
};

struct geo_offset {
	double north, east; /* metres */
};

bool geo_is_valid(struct geo_point point);

struct geo_offset geo_offset_from(struct geo_point origin, struct geo_point point);
void geo_offsets_from(struct geo_point origin, const struct geo_point *points, size_t count,
		      struct geo_offset *out);
struct geo_point geo_point_at(struct geo_point origin, struct geo_offset offset);
struct geo_point geo_point_towards(struct geo_point origin, double bearing, double distance);

/* Where an offset counts from, given the point that it leads to. */
struct geo_point geo_origin_of(struct geo_point point, struct geo_offset offset);

double geo_distance(struct geo_point from, struct geo_point to);

/* Degrees from north, 0 to 360. */
double geo_bearing(struct geo_point from, struct geo_point to);

/* An angle in degrees, brought into 0 to 360. */
double geo_wrap_heading(double degrees);

double geo_radians(double degrees);
double geo_degrees(double radians);
