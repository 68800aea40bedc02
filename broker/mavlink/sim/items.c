/* Which items each autopilot takes, and what is left of them when they are read back. */
#include "broker/mavlink/sim/parts.h"

#include <math.h>

/* A letter for each of the first four parameters:
 *   k  kept             w  cut to a whole number     s  only its sign is kept
 *   0  read back as 0   n  the same, and may be NaN  x  refused unless it is 0 or NaN
 *   y  a yaw, which has been through radians
 * The first row that has letters for the firmware counts. A command without any is refused. */
static const struct form {
	uint8_t list;
	uint16_t command;
	bool has_place;
	const char *ardupilot, *px4;
} plane_forms[] = {
	{ 0, MAV_CMD_NAV_WAYPOINT, true, "0wwn", NULL },
	{ 0, 82 /* spline waypoint */, true, NULL, NULL },
}, forms[] = {
	{ 0, MAV_CMD_NAV_WAYPOINT, true, "w00n", "kkxy" },
	{ 0, MAV_CMD_NAV_LOITER_UNLIM, true, "00wn", "xxky" },
	{ 0, MAV_CMD_NAV_LOITER_TURNS, true, "w0ww", NULL },
	{ 0, MAV_CMD_NAV_LOITER_TIME, true, "w0sw", "kwkk" },
	{ 0, MAV_CMD_NAV_RETURN_TO_LAUNCH, false, "0000", "xxxx" },
	{ 0, MAV_CMD_NAV_LAND, true, "w00s", "kwxy" },
	{ 0, MAV_CMD_NAV_TAKEOFF, true, "w00n", "0xxn" },
	{ 0, 31 /* circle to an altitude */, true, "0w0w", "wkxw" },
	{ 0, 82 /* spline waypoint */, true, "w00n", NULL },
	{ 0, 93 /* delay */, false, "kwww", "kkkk" },
	{ 0, MAV_CMD_CONDITION_YAW, false, "kkww", NULL },
	{ 0, MAV_CMD_DO_JUMP, false, "ww00", "wwxx" },
	{ 0, MAV_CMD_DO_CHANGE_SPEED, false, "wkk0", "kkkx" },
	{ 0, 183 /* servo */, false, "ww00", NULL },
	{ 0, MAV_CMD_DO_LAND_START, true, "0000", NULL },
	{ 0, MAV_CMD_DO_LAND_START, false, NULL, "xxxx" },
	{ 0, 195 /* look at a place */, true, "w000", "xxxx" },
	{ 0, 197 /* look ahead again */, false, "w000", "kxxx" },
	{ 0, 201 /* region of interest */, true, "w000", NULL },
	{ 0, 203 /* shutter */, false, "wwww", "kkkk" },
	{ 0, 205 /* mount */, false, "kkk0", "kkkk" },
	{ 0, 206 /* photograph by distance */, false, "k0w0", "kkkk" },
	{ 0, 530 /* camera mode */, false, NULL, "kkxx" },
	{ 0, 2000 /* start photographs */, false, "wkww", "kkkk" },
	{ 0, 2001 /* stop photographs */, false, "w000", "kxxx" },
	{ 1, MAV_CMD_NAV_FENCE_RETURN_POINT, true, "0000", "0000" },
	{ 1, MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, true, "w000", "w000" },
	{ 1, MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION, true, "w000", "w000" },
	{ 1, MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, true, "k000", "k000" },
	{ 1, MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION, true, "k000", "k000" },
	{ 2, MAV_CMD_NAV_RALLY_POINT, true, "0000", "0000" },
};

/* Each frame for whole degrees, and its twin for 1e-7 degrees. PX4 takes only the first two. */
static const uint8_t frames[][2] = {
	{ MAV_FRAME_GLOBAL, MAV_FRAME_GLOBAL_INT },
	{ MAV_FRAME_GLOBAL_RELATIVE_ALT, MAV_FRAME_GLOBAL_RELATIVE_ALT_INT },
	{ MAV_FRAME_GLOBAL_TERRAIN_ALT, MAV_FRAME_GLOBAL_TERRAIN_ALT_INT },
};

static float stored(char letter, bool is_px4, float value)
{
	if (letter == 'k' || (letter == 'n' && is_px4 && isnan(value)))
		return value;
	if (letter == 'y')
		return (float)geo_radians(geo_wrap_heading(value)) * (float)geo_degrees(1);
	if (letter == 'w')
		return truncf(value);
	if (letter == 's')
		return value < 0 ? -1 : 1;
	return 0;
}

static uint8_t store_parameters(const char *letters, bool is_px4, struct mav_mission_item_int *item)
{
	float values[] = { item->param1, item->param2, item->param3, item->param4 };

	for (size_t i = 0; i < ARRAY_LEN(values); i++) {
		bool may_be_nan = is_px4 || letters[i] == 'n' || (letters[i] == 's' && i == 3);

		if (isnan(values[i]) ? !may_be_nan : letters[i] == 'x' && values[i] != 0)
			return MAV_MISSION_INVALID_PARAM1 + i;
		values[i] = stored(letters[i], is_px4, values[i]);
	}
	item->param1 = values[0];
	item->param2 = values[1];
	item->param3 = values[2];
	item->param4 = values[3];
	return MAV_MISSION_ACCEPTED;
}

static uint8_t store_place(bool is_px4, struct mav_mission_item_int *item)
{
	size_t row = 0, rows = is_px4 ? 2 : ARRAY_LEN(frames);

	if (item->frame == MAV_FRAME_MISSION && !is_px4)
		item->frame = MAV_FRAME_GLOBAL;
	while (row < rows && item->frame != frames[row][0] && item->frame != frames[row][1])
		row++;
	if (row == rows)
		return MAV_MISSION_UNSUPPORTED_FRAME;
	if (!isfinite(item->z))
		return MAV_MISSION_INVALID_PARAM7;
	item->frame = frames[row][is_px4];
	if (is_px4)
		return MAV_MISSION_ACCEPTED;
	if (item->mission_type == MAV_MISSION_TYPE_FENCE)
		item->z = item->frame = 0;
	else if (item->mission_type == MAV_MISSION_TYPE_RALLY)
		item->z = truncf(item->z);
	else
		item->z = truncf(item->z * 100) * 0.01F;
	return MAV_MISSION_ACCEPTED;
}

static const struct form *form_of(const struct mavsim_vehicle *vehicle,
				  const struct mav_mission_item_int *item)
{
	for (size_t i = 0; mavsim_is(vehicle, ON_PLANE) && i < ARRAY_LEN(plane_forms); i++)
		if (!item->mission_type && plane_forms[i].command == item->command)
			return plane_forms[i].ardupilot ? &plane_forms[i] : NULL;
	for (const struct form *form = forms; form < forms + ARRAY_LEN(forms); form++)
		if (form->list == item->mission_type && form->command == item->command &&
		    (mavsim_is(vehicle, ON_PX4) ? form->px4 : form->ardupilot))
			return form;
	return NULL;
}

uint8_t mavsim_store_form(const struct mavsim_vehicle *vehicle, struct mav_mission_item_int *item)
{
	const struct form *form = form_of(vehicle, item);
	bool is_px4 = mavsim_is(vehicle, ON_PX4);

	if (!form)
		return MAV_MISSION_UNSUPPORTED;

	uint8_t result = store_parameters(is_px4 ? form->px4 : form->ardupilot, is_px4, item);

	if (result != MAV_MISSION_ACCEPTED)
		return result;
	if (form->has_place)
		return store_place(is_px4, item);
	if (is_px4)
		return item->frame == MAV_FRAME_MISSION ? MAV_MISSION_ACCEPTED
							: MAV_MISSION_UNSUPPORTED;
	if (item->command == MAV_CMD_DO_JUMP && item->param1 == 0)
		return MAV_MISSION_ERROR;
	item->x = item->y = 0;
	item->z = item->frame = 0;
	return MAV_MISSION_ACCEPTED;
}
