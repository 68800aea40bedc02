#include "broker/mavlink/transfer/items.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { P1 = 1, P2 = 2, PLACE = 4, HEIGHT = 8 };

/* What both firmwares keep of each command. Of any other, only the number is compared. */
static const struct {
	uint16_t command;
	uint8_t kept;
} commands[] = {
	{ MAV_CMD_NAV_WAYPOINT, P1 | PLACE | HEIGHT },
	{ MAV_CMD_NAV_LOITER_UNLIM, PLACE | HEIGHT },
	{ MAV_CMD_NAV_LOITER_TURNS, P1 | PLACE | HEIGHT },
	{ MAV_CMD_NAV_LOITER_TIME, P1 | PLACE | HEIGHT },
	{ MAV_CMD_NAV_RETURN_TO_LAUNCH, 0 },
	{ MAV_CMD_NAV_LAND, PLACE | HEIGHT },
	{ MAV_CMD_NAV_TAKEOFF, PLACE | HEIGHT },
	{ 30 /* continue and change altitude */, HEIGHT },
	{ 31 /* circle to an altitude */, PLACE | HEIGHT },
	{ 82 /* spline waypoint */, P1 | PLACE | HEIGHT },
	{ 84 /* VTOL takeoff */, PLACE | HEIGHT },
	{ 85 /* VTOL landing */, PLACE | HEIGHT },
	{ 93 /* delay */, P1 },
	{ 94 /* place a payload */, PLACE | HEIGHT },
	{ MAV_CMD_CONDITION_YAW, P1 },
	{ MAV_CMD_DO_SET_HOME, PLACE },
	{ 181 /* relay */, P1 | P2 },
	{ 183 /* servo */, P1 | P2 },
	{ MAV_CMD_DO_LAND_START, PLACE },
	{ 195 /* look at a place */, PLACE },
	{ 201 /* the same */, PLACE },
	{ 206 /* photograph by distance */, P1 },
	{ MAV_CMD_DO_JUMP, P1 | P2 },
	{ MAV_CMD_DO_CHANGE_SPEED, P1 | P2 },
	{ MAV_CMD_NAV_FENCE_RETURN_POINT, PLACE },
	{ MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, P1 | PLACE },
	{ MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION, P1 | PLACE },
	{ MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, P1 | PLACE },
	{ MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION, P1 | PLACE },
	{ MAV_CMD_NAV_RALLY_POINT, PLACE | HEIGHT },
};

void mav_items_append(struct mav_items *list, struct mav_mission_item_int item)
{
	list->items = xreallocarray(list->items, list->count + 1, sizeof item);
	list->items[list->count++] = item;
}

struct mav_items mav_items_copy(const struct mav_mission_item_int *items, size_t count)
{
	size_t size = count * sizeof *items;

	return (struct mav_items){ count ? memcpy(xmalloc(size), items, size) : NULL, count };
}

void mav_items_clear(struct mav_items *list)
{
	free(list->items);
	*list = (struct mav_items){ 0 };
}

const char *mav_list_name(int list)
{
	return list == MAV_MISSION_TYPE_FENCE	? "fence"
	       : list == MAV_MISSION_TYPE_RALLY ? "list of rally points"
						: "mission";
}

size_t mav_first_item(const struct mav_heartbeat *vehicle, int list)
{
	return vehicle->autopilot == MAV_AUTOPILOT_ARDUPILOTMEGA &&
	       list == MAV_MISSION_TYPE_MISSION;
}

int mav_plain_frame(int frame)
{
	return frame == MAV_FRAME_GLOBAL_INT		    ? MAV_FRAME_GLOBAL
	       : frame == MAV_FRAME_GLOBAL_RELATIVE_ALT_INT ? MAV_FRAME_GLOBAL_RELATIVE_ALT
	       : frame == MAV_FRAME_GLOBAL_TERRAIN_ALT_INT  ? MAV_FRAME_GLOBAL_TERRAIN_ALT
							    : frame;
}

static int kept_of(const struct mav_heartbeat *vehicle, const struct mav_mission_item_int *read)
{
	/* ArduPilot's planes cannot wait at a waypoint, and store no time for it. */
	if (vehicle->autopilot == MAV_AUTOPILOT_ARDUPILOTMEGA &&
	    read->command == MAV_CMD_NAV_WAYPOINT && vehicle->type == MAV_TYPE_FIXED_WING)
		return PLACE | HEIGHT;
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (commands[i].command == read->command)
			return commands[i].kept;
	return 0;
}

static bool is_near(float sent, float read, double tolerance)
{
	return fabs((isnan(sent) ? 0.0 : sent) - (isnan(read) ? 0.0 : read)) < tolerance;
}

/* Names the part that differs, or returns NULL. */
static const char *difference_of(const struct mav_heartbeat *vehicle,
				 const struct mav_mission_item_int *sent,
				 const struct mav_mission_item_int *read)
{
	bool rounds = vehicle->autopilot == MAV_AUTOPILOT_ARDUPILOTMEGA;
	bool is_speed = sent->command == MAV_CMD_DO_CHANGE_SPEED;
	double step = rounds && !is_speed ? 1 : 0.001;
	double height_step = rounds && sent->command == MAV_CMD_NAV_RALLY_POINT ? 1 : 0.02;
	int kept = kept_of(vehicle, read);

	if (sent->command != read->command)
		return "command";
	if ((kept & PLACE) &&
	    (llabs((int64_t)sent->x - read->x) > 1 || llabs((int64_t)sent->y - read->y) > 1))
		return "place";
	if ((kept & HEIGHT) && (!is_near(sent->z, read->z, height_step) ||
				mav_plain_frame(sent->frame) != mav_plain_frame(read->frame)))
		return "height";
	if ((kept & P1) && !is_near(sent->param1, read->param1, step))
		return "first parameter";
	if ((kept & P2) && !is_near(sent->param2, read->param2, step))
		return "second parameter";
	return NULL;
}

bool mav_items_match(const struct mav_heartbeat *vehicle, int list, const struct mav_items *sent,
		     const struct mav_items *read, struct error *difference)
{
	size_t first = mav_first_item(vehicle, list);
	size_t sent_count = sent->count > first ? sent->count - first : 0;
	size_t read_count = read->count > first ? read->count - first : 0;

	if (sent_count != read_count)
		return FAIL(difference, "it has %zu items instead of %zu", read_count, sent_count);
	for (size_t i = 0; i < sent_count; i++) {
		const char *part =
			difference_of(vehicle, &sent->items[first + i], &read->items[first + i]);

		if (part)
			return FAIL(difference, "item %zu has another %s", i + 1, part);
	}
	return true;
}
