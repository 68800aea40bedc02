#include "libcommon/geo/geo.h"

#include <math.h>

double geo_radians(double degrees)
{
	return degrees * M_PI / 180;
}

double geo_degrees(double radians)
{
	return radians * 180 / M_PI;
}

double geo_wrap_heading(double degrees)
{
	return fmod(fmod(degrees, 360) + 360, 360);
}

bool geo_is_valid(struct geo_point point)
{
	return fabs(point.lat) <= 90 && fabs(point.lon) <= 180;
}

static double metres_per_degree_east(struct geo_point origin)
{
	return GEO_METRES_PER_DEGREE * cos(geo_radians(origin.lat));
}

void geo_offsets_from(struct geo_point origin, const struct geo_point *points, size_t count,
		      struct geo_offset *out)
{
	double scale = metres_per_degree_east(origin);

	for (size_t i = 0; i < count; i++) {
		double east = points[i].lon - origin.lon;

		out[i].north = (points[i].lat - origin.lat) * GEO_METRES_PER_DEGREE;
		out[i].east = (fabs(east) <= 180 ? east : remainder(east, 360)) * scale;
	}
}

struct geo_offset geo_offset_from(struct geo_point origin, struct geo_point point)
{
	struct geo_offset offset;

	geo_offsets_from(origin, &point, 1, &offset);
	return offset;
}

struct geo_point geo_point_at(struct geo_point origin, struct geo_offset offset)
{
	return (struct geo_point){
		.lat = origin.lat + offset.north / GEO_METRES_PER_DEGREE,
		.lon = remainder(origin.lon + offset.east / metres_per_degree_east(origin), 360),
	};
}

struct geo_point geo_origin_of(struct geo_point point, struct geo_offset offset)
{
	/* The metres east count at the origin's latitude. */
	point = geo_point_at(point, (struct geo_offset){ -offset.north, 0 });
	return geo_point_at(point, (struct geo_offset){ 0, -offset.east });
}

struct geo_point geo_point_towards(struct geo_point origin, double bearing, double distance)
{
	double angle = geo_radians(bearing);

	return geo_point_at(origin,
			    (struct geo_offset){ distance * cos(angle), distance * sin(angle) });
}

double geo_distance(struct geo_point from, struct geo_point to)
{
	struct geo_offset offset = geo_offset_from(from, to);

	return hypot(offset.north, offset.east);
}

double geo_bearing(struct geo_point from, struct geo_point to)
{
	struct geo_offset offset = geo_offset_from(from, to);

	return geo_wrap_heading(geo_degrees(atan2(offset.east, offset.north)));
}
