#include "broker/mavlink/missions/zones.h"

#include "libcommon/parameters/parameter.h"

#include <math.h>

enum { LEAST_CORNERS = 3, MOST_CORNERS = UINT8_MAX };

static struct mav_mission_item_int item_at(int command, int frame, struct geo_point point)
{
	return (struct mav_mission_item_int){ .command = (uint16_t)command,
					      .frame = (uint8_t)frame,
					      .x = (int32_t)llround(point.lat * MAV_DEGREES_SCALE),
					      .y = (int32_t)llround(point.lon *
								    MAV_DEGREES_SCALE) };
}

static int command_of(const struct mission_zone *zone)
{
	if (zone->radius > 0)
		return zone->stay_inside ? MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION
					 : MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION;
	return zone->stay_inside ? MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION
				 : MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION;
}

bool mav_fence_from_zones(const struct mission_zone *zones, size_t count, struct mav_items *out,
			  struct error *error)
{
	for (size_t i = 0; i < count; i++) {
		const struct mission_zone *zone = &zones[i];
		size_t corners = zone->points.count;

		if (!(zone->radius > 0) && (corners < LEAST_CORNERS || corners > MOST_CORNERS))
			return FAIL(error,
				    "a polygon of the fence has %zu corners, and needs %d to %d",
				    corners, LEAST_CORNERS, MOST_CORNERS);
		for (size_t corner = 0; corner < corners; corner++) {
			struct mav_mission_item_int item =
				item_at(command_of(zone), MAV_FRAME_GLOBAL,
					zone->points.items[corner].point);

			item.param1 = zone->radius > 0 ? (float)zone->radius : (float)corners;
			mav_items_append(out, item);
		}
	}
	return true;
}

bool mav_rally_from_points(const struct mission *points, struct mav_items *out, struct error *error)
{
	for (size_t i = 0; i < points->count; i++) {
		struct mav_mission_item_int item =
			item_at(MAV_CMD_NAV_RALLY_POINT, MAV_FRAME_GLOBAL_RELATIVE_ALT,
				points->items[i].point);

		if (isnan(points->items[i].altitude))
			return FAIL(error, "rally point %zu has no height", i + 1);
		item.z = (float)points->items[i].altitude;
		mav_items_append(out, item);
	}
	return true;
}

static struct mission_item point_of(const struct mav_mission_item_int *item)
{
	struct mission_item point = mission_item_of(MISSION_WAYPOINT);

	point.point = (struct geo_point){ (double)item->x / MAV_DEGREES_SCALE,
					  (double)item->y / MAV_DEGREES_SCALE };
	return point;
}

void mav_read_fence(struct reading *reading, const struct mav_items *fence)
{
	struct mission_file *file = reading->file;
	double corners_left = 0;

	for (size_t i = 0; i < fence->count; i++) {
		const struct mav_mission_item_int *item = &fence->items[i];
		bool is_circle = item->command >= MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION;

		if (item->command < MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION ||
		    item->command > MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION ||
		    !(item->param1 > 0 && isfinite(item->param1))) {
			reading_omit(
				reading,
				"its fence also has an item that is no zone (MAVLink command %d)",
				item->command);
			continue;
		}
		if (is_circle || corners_left < 1) {
			file->zones = xreallocarray(file->zones, file->zone_count + 1,
						    sizeof(*file->zones));
			file->zones[file->zone_count++] = (struct mission_zone){
				.stay_inside =
					item->command == MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION ||
					item->command == MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION,
				.radius = is_circle ? parameter_shorten(item->param1) : 0,
			};
			corners_left = is_circle ? 1 : item->param1;
		}
		mission_append(&file->zones[file->zone_count - 1].points, point_of(item));
		corners_left--;
	}
}

void mav_read_rally(struct reading *reading, const struct mav_items *rally)
{
	for (size_t i = 0; i < rally->count; i++) {
		struct mission_item point = point_of(&rally->items[i]);

		point.altitude = parameter_shorten(rally->items[i].z);
		if (mav_plain_frame(rally->items[i].frame) == MAV_FRAME_GLOBAL_RELATIVE_ALT)
			mission_append(&reading->file->rally_points, point);
		else
			reading_omit(reading,
				     "it also has a rally point whose height is not above home, "
				     "which a .plan cannot hold");
	}
}
