/* The fence that the vehicle itself keeps. Only places are checked, never the way to them. */
#include "broker/mavlink/sim/parts.h"
#include "libcommon/geo/plane.h"

enum { CEILING = 1, CIRCLE = 2, ZONES = 4 };	  /* the bits of FENCE_TYPE */
enum { BREACH_CEILING = 2, BREACH_BOUNDARY = 3 }; /* in FENCE_STATUS */
enum { MAX_CORNERS = 128 };

static bool is_corner(const struct mav_mission_item_int *item)
{
	return item->command == MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION ||
	       item->command == MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION;
}

/* How many items the zone that starts here has, or 0 if corners are missing. */
static size_t zone_length(const struct mavsim_list *fence, size_t start)
{
	const struct mav_mission_item_int *first = &fence->items[start].wire;

	if (!is_corner(first))
		return 1;

	size_t corners = (size_t)sim_clamp(first->param1, 0, MAX_CORNERS);

	for (size_t i = start; i < start + corners; i++)
		if (i == fence->count || fence->items[i].wire.command != first->command ||
		    fence->items[i].wire.param1 != first->param1)
			return 0;
	return corners < 3 ? 0 : corners;
}

bool mavsim_fence_is_whole(const struct mavsim_list *fence)
{
	size_t at = 0, length = 1;

	while (at < fence->count && (length = zone_length(fence, at)))
		at += length;
	return length > 0;
}

static bool zone_forbids(const struct mavsim_vehicle *vehicle, const struct mavsim_item *items,
			 size_t count, struct geo_offset point)
{
	const struct mav_mission_item_int *first = &items->wire;
	struct geo_offset ring[MAX_CORNERS] = { 0 };

	for (size_t i = 0; i < count; i++)
		ring[i] = mavsim_offset_of(vehicle, items[i].wire.x, items[i].wire.y);

	bool inside = is_corner(first) ? plane_ring_contains(ring, count, point)
				       : sim_distance(ring[0], point) < first->param1;
	bool must_be_inside = first->command == MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION ||
			      first->command == MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION;

	return inside != must_be_inside;
}

uint8_t mavsim_fence_breach(const struct mavsim_vehicle *vehicle, struct mavsim_place place)
{
	const struct mavsim_list *fence = &vehicle->lists[MAV_MISSION_TYPE_FENCE];
	double radius = mavsim_setting(vehicle, MAVSIM_FENCE_RADIUS);
	double ceiling = mavsim_setting(vehicle, MAVSIM_FENCE_CEILING);
	int kinds = vehicle->failsafes.fence_enabled
			    ? (int)mavsim_setting(vehicle, MAVSIM_FENCE_KINDS)
			    : 0;

	if (mavsim_is(vehicle, ON_PX4))
		kinds = CEILING | CIRCLE | ZONES;
	if (kinds & CEILING && ceiling > 0 && place.height - vehicle->home.height > ceiling)
		return BREACH_CEILING;
	if (kinds & CIRCLE && radius > 0 && sim_distance(vehicle->home.at, place.at) > radius)
		return BREACH_BOUNDARY;
	for (size_t at = 0, length; kinds & ZONES && at < fence->count; at += length ?: 1) {
		length = zone_length(fence, at);
		if (length && zone_forbids(vehicle, &fence->items[at], length, place.at))
			return BREACH_BOUNDARY;
	}
	return 0;
}
