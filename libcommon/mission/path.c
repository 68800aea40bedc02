#include "libcommon/mission/path.h"

#include <math.h>

static void add_point(json_t *points, struct geo_point point)
{
	if (geo_is_valid(point))
		json_array_append_new(points, json_pack("[ff]", point.lat, point.lon));
}

static bool leads_somewhere(const struct mission_item *item)
{
	return item->action == MISSION_RETURN ||
	       (mission_item_is_place(item) && (item->at_home || geo_is_valid(item->point)));
}

static struct geo_point end_of(const struct mission_item *item, struct geo_point home)
{
	return item->action == MISSION_RETURN || item->at_home ? home : item->point;
}

/* Walks from `here` to the first place from that index on, and back. */
static void add_side_leg(json_t *points, const struct mission *route, size_t index,
			 struct geo_point here, struct geo_point home)
{
	while (index < route->count && !leads_somewhere(&route->items[index]))
		index++;
	if (index < route->count) {
		add_point(points, end_of(&route->items[index], home));
		add_point(points, here);
	}
}

static void add_points(json_t *points, const struct mission *route, struct geo_point home)
{
	struct geo_point here = home;

	for (size_t i = 0; i < route->count; i++) {
		const struct mission_item *item = &route->items[i];

		/* PX4 flies to the place of a takeoff, and ArduPilot climbs where it stands. */
		if (item->action == MISSION_TAKEOFF && leads_somewhere(item))
			add_side_leg(points, route, i + 1, here, home);
		if (leads_somewhere(item)) {
			here = end_of(item, home);
			add_point(points, here);
		}
		if (item->action == MISSION_JUMP)
			add_side_leg(points, route, (size_t)item->jump.target, here, home);
	}
}

static void add_heights(json_t *heights, const struct mission *route, double home_altitude)
{
	const double home_above[] = {
		[DATUM_HOME] = 0, [DATUM_SEA] = home_altitude, [DATUM_GROUND] = NAN
	};

	for (size_t i = 0; i < route->count; i++) {
		const struct mission_item *item = &route->items[i];

		if (mission_item_is_place(item) && !isnan(item->altitude))
			json_array_append_new(
				heights,
				json_number_or_null(item->altitude - home_above[item->datum]));
	}
}

json_t *mission_file_path(const struct mission_file *file, struct geo_point home,
			  double home_altitude)
{
	json_t *points = json_array(), *heights = json_array();

	for (size_t i = 0; i < file->rally_points.count; i++) {
		add_point(points, file->rally_points.items[i].point);
		add_point(points, home);
	}
	add_heights(heights, &file->rally_points, home_altitude);
	for (size_t i = 0; i < file->count; i++) {
		if (i)
			add_point(points, home);
		add_points(points, &file->missions[i].route, home);
		add_heights(heights, &file->missions[i].route, home_altitude);
	}
	return json_pack("{so so}", "points", points, "heights", heights);
}
