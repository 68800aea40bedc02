#include "libcommon/mission/mavlink.h"

#include <math.h>
#include <stdlib.h>

enum { LAT = 4, LON, ALT };

enum mav_frame {
	FRAME_SEA = 0,
	FRAME_HOME = 3,
	FRAME_SEA_INT = 5,
	FRAME_HOME_INT = 6,
	FRAME_TERRAIN = 10,
	FRAME_TERRAIN_INT = 11,
};

struct mavlink_import mavlink_begin(struct reading *reading)
{
	return (struct mavlink_import){ .reading = reading, .home_altitude = NAN };
}

static struct msp_mission *mission_of(const struct mavlink_import *import)
{
	return &import->reading->file->mission;
}

static struct draft_item draft_of(int action)
{
	return (struct draft_item){ .action = action, .number = NAN };
}

static bool is_given(double value)
{
	return !isnan(value) && value != 0;
}

static const struct msp_waypoint *last_place(const struct mavlink_import *import)
{
	const struct msp_mission *mission = mission_of(import);

	for (int i = mission->count - 1; i >= 0; i--)
		if (msp_waypoint_is_place(&mission->items[i]))
			return &mission->items[i];
	return NULL;
}

static bool read_place(struct mavlink_import *import, const struct mavlink_item *item,
		       struct draft_item *draft)
{
	const struct msp_waypoint *before = last_place(import);

	if (isnan(item->frame))
		return REFUSE(import->reading, "the item has no frame");
	if (item->frame == FRAME_TERRAIN || item->frame == FRAME_TERRAIN_INT)
		return REFUSE(import->reading, "iNAV cannot fly a height above terrain: "
					       "plan it above home or above sea");
	if (item->frame == FRAME_SEA || item->frame == FRAME_SEA_INT)
		draft->p3 = MSP_WP_P3_ABOVE_SEA;
	else if (item->frame != FRAME_HOME && item->frame != FRAME_HOME_INT)
		return REFUSE(import->reading, "iNAV cannot fly a position in frame %g",
			      item->frame);
	draft->lat = item->params[LAT];
	draft->lon = item->params[LON];
	draft->alt = item->params[ALT];

	/* No position means "where it is" in MAVLink, but home in iNAV. */
	if (!is_given(draft->lat) && !is_given(draft->lon) && before) {
		draft->lat = msp_waypoint_point(before).lat;
		draft->lon = msp_waypoint_point(before).lon;
	}
	return true;
}

static bool add_place(struct mavlink_import *import, const struct mavlink_item *item, int action,
		      double seconds)
{
	struct draft_item draft = draft_of(action);

	draft.p1 = import->speed_cms;
	if (seconds > 0) {
		draft.action = MSP_ACTION_POSHOLD_TIME;
		draft.p1 = ceil(seconds);
		draft.p2 = import->speed_cms;
	}
	return read_place(import, item, &draft) && reading_add(import->reading, &draft);
}

static bool take_waypoint(struct mavlink_import *import, const struct mavlink_item *item)
{
	if (item->command == 16 && is_given(item->params[3]))
		reading_note(import->reading, "an iNAV waypoint has no heading of its own");
	return add_place(import, item, MSP_ACTION_WAYPOINT, item->params[0]);
}

static bool take_spline(struct mavlink_import *import, const struct mavlink_item *item)
{
	reading_note(import->reading, "iNAV flies straight to this point, not along a spline");
	return add_place(import, item, MSP_ACTION_WAYPOINT, item->params[0]);
}

static bool take_circles(struct mavlink_import *import, const struct mavlink_item *item)
{
	reading_omit(import->reading,
		     "iNAV cannot fly these circles, and only passes their centre");
	return add_place(import, item, MSP_ACTION_WAYPOINT, 0);
}

static bool take_endless_hold(struct mavlink_import *import, const struct mavlink_item *item)
{
	return add_place(import, item, MSP_ACTION_POSHOLD_UNLIM, 0);
}

static bool take_return(struct mavlink_import *import, UNUSED const struct mavlink_item *item)
{
	struct draft_item draft = draft_of(MSP_ACTION_RTH);

	return reading_add(import->reading, &draft);
}

/* MAVLink gives the height of the ground, where iNAV wants the one to arrive at. */
static bool take_landing(struct mavlink_import *import, const struct mavlink_item *item)
{
	const struct msp_waypoint *before = last_place(import);
	struct draft_item draft = draft_of(MSP_ACTION_LAND);

	if (import->after_return) {
		mission_of(import)->items[mission_of(import)->count - 1].p1 = 1;
		if (is_given(item->params[LAT]) || is_given(item->params[LON]))
			reading_note(import->reading, "after a return, iNAV lands at home");
		return true;
	}
	if (!read_place(import, item, &draft))
		return false;
	draft.p1 = import->speed_cms;
	if (before) {
		double ground = isnan(draft.alt) ? 0 : draft.alt;

		if (draft.p3 != before->p3)
			ground += before->p3 ? import->home_altitude : -import->home_altitude;
		if (isnan(ground))
			return REFUSE(import->reading,
				      "give the landing and the point before it both "
				      "above home, or both above sea");
		draft.alt = before->altitude_cm / 100.0;
		draft.p2 = round(ground);
		draft.p3 = before->p3;
		reading_note(import->reading, "iNAV arrives at %g m, as before, and then descends",
			     draft.alt);
	}
	return reading_add(import->reading, &draft);
}

static bool add_heading(struct mavlink_import *import, double heading)
{
	struct draft_item draft = draft_of(MSP_ACTION_SET_HEAD);

	draft.p1 = heading;
	return reading_add(import->reading, &draft);
}

static bool take_yaw(struct mavlink_import *import, const struct mavlink_item *item)
{
	if (!is_given(item->params[3]) && !isnan(item->params[0]))
		return add_heading(import, geo_wrap_heading(round(item->params[0])));
	reading_omit(import->reading, "iNAV cannot turn by an angle, only to a heading");
	return true;
}

static bool take_no_interest(struct mavlink_import *import, UNUSED const struct mavlink_item *item)
{
	return add_heading(import, -1);
}

static bool take_interest(struct mavlink_import *import, const struct mavlink_item *item)
{
	struct draft_item draft = draft_of(MSP_ACTION_SET_POI);

	if (!is_given(item->params[LAT]) && !is_given(item->params[LON]))
		return take_no_interest(import, item);
	draft.lat = item->params[LAT];
	draft.lon = item->params[LON];
	draft.alt = item->params[ALT];
	draft.p3 = item->frame == FRAME_SEA || item->frame == FRAME_SEA_INT;
	return reading_add(import->reading, &draft);
}

static bool take_jump(struct mavlink_import *import, const struct mavlink_item *item)
{
	struct draft_item draft = draft_of(MSP_ACTION_JUMP);

	draft.p1 = item->params[0];
	draft.p2 = item->params[1];
	return reading_add(import->reading, &draft);
}

static bool take_speed(struct mavlink_import *import, const struct mavlink_item *item)
{
	enum { CLIMB_SPEED = 2, BACK_TO_DEFAULT = -2 };

	if (item->params[0] >= CLIMB_SPEED) {
		reading_omit(import->reading, "an iNAV mission cannot set the rate of climb");
	} else if (item->params[1] > 0) {
		import->speed_cms = round(item->params[1] * 100);
		reading_note(import->reading, "only a multirotor keeps to the speed of %g m/s",
			     item->params[1]);
	} else if (item->params[1] == BACK_TO_DEFAULT) {
		import->speed_cms = 0;
	}
	return true;
}

/* Those without a function are here for their names. */
static const struct {
	int command;
	const char *name;
	bool (*take)(struct mavlink_import *import, const struct mavlink_item *item);
} commands[] = {
	{ 16, "NAV_WAYPOINT", take_waypoint },
	{ 17, "NAV_LOITER_UNLIM", take_endless_hold },
	{ 18, "NAV_LOITER_TURNS", take_circles },
	{ 19, "NAV_LOITER_TIME", take_waypoint },
	{ 20, "NAV_RETURN_TO_LAUNCH", take_return },
	{ 21, "NAV_LAND", take_landing },
	{ 22, "NAV_TAKEOFF", NULL },
	{ 31, "NAV_LOITER_TO_ALT", take_circles },
	{ 82, "NAV_SPLINE_WAYPOINT", take_spline },
	{ 84, "NAV_VTOL_TAKEOFF", NULL },
	{ 85, "NAV_VTOL_LAND", NULL },
	{ 93, "NAV_DELAY", NULL },
	{ 112, "CONDITION_DELAY", NULL },
	{ 115, "CONDITION_YAW", take_yaw },
	{ 177, "DO_JUMP", take_jump },
	{ 178, "DO_CHANGE_SPEED", take_speed },
	{ 181, "DO_SET_RELAY", NULL },
	{ 183, "DO_SET_SERVO", NULL },
	{ 189, "DO_LAND_START", NULL },
	{ 195, "DO_SET_ROI_LOCATION", take_interest },
	{ 197, "DO_SET_ROI_NONE", take_no_interest },
	{ 201, "DO_SET_ROI", take_interest },
	{ 203, "DO_DIGICAM_CONTROL", NULL },
	{ 205, "DO_MOUNT_CONTROL", NULL },
	{ 206, "DO_SET_CAM_TRIGG_DIST", NULL },
	{ 530, "SET_CAMERA_MODE", NULL },
	{ 2000, "IMAGE_START_CAPTURE", NULL },
	{ 2001, "IMAGE_STOP_CAPTURE", NULL },
	{ 2500, "VIDEO_START_CAPTURE", NULL },
	{ 2501, "VIDEO_STOP_CAPTURE", NULL },
	{ 3000, "DO_VTOL_TRANSITION", NULL },
};

static void remember(struct mavlink_import *import, double id)
{
	if (import->source_count == import->source_capacity) {
		import->source_capacity = 2 * import->source_capacity + MSP_MAX_WAYPOINTS;
		import->sources = xreallocarray(import->sources, import->source_capacity,
						sizeof(*import->sources));
	}
	import->sources[import->source_count++] =
		(struct mavlink_source){ id, mission_of(import)->count + 1 };
}

bool mavlink_add(struct mavlink_import *import, const struct mavlink_item *item)
{
	const char *name = "this item";

	if (isnan(item->command))
		return REFUSE(import->reading, "the item has no command");
	remember(import, item->id);
	for (size_t i = 0; i < ARRAY_LEN(commands); i++) {
		if (commands[i].command != item->command)
			continue;
		name = commands[i].name;
		if (!commands[i].take)
			break;

		bool ok = commands[i].take(import, item);

		import->after_return = commands[i].take == take_return;
		return ok;
	}
	reading_omit(import->reading, "iNAV cannot fly %s (MAVLink command %g)", name,
		     item->command);
	return true;
}

static bool aim_jump(const struct mavlink_import *import, struct msp_waypoint *jump)
{
	for (size_t i = 0; i < import->source_count; i++) {
		if (import->sources[i].id == jump->p1) {
			jump->p1 = import->sources[i].number;
			return true;
		}
	}
	return FAIL(import->reading->error, "a DO_JUMP aims at item %d, which is not there",
		    jump->p1);
}

bool mavlink_end(struct mavlink_import *import, bool ok)
{
	struct msp_mission *mission = mission_of(import);

	for (int i = 0; ok && i < mission->count; i++)
		if (mission->items[i].action == MSP_ACTION_JUMP)
			ok = aim_jump(import, &mission->items[i]);
	free(import->sources);
	return ok;
}
