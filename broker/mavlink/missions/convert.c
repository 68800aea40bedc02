#include "broker/mavlink/missions/convert.h"

#include "broker/mavlink/missions/zones.h"
#include "broker/mavlink/settings/reader.h"
#include "libcommon/mission/mavlink.h"

#include <math.h>
#include <stdlib.h>

/* A longer plan would not pass jobd in one request, nor a radio in the time that it allows. */
enum { MOST_ITEMS = 1500 };

enum {
	COPTER = 1 << MAV_COPTER,
	PLANE = 1 << MAV_PLANE,
	ROVER = 1 << MAV_ROVER,
	PX4 = 1 << MAV_PX4
};
enum { ARDUPILOT = COPTER | PLANE | ROVER, ALL = ARDUPILOT | PX4 };
enum { OLD_LOOK_AT = 201 };

enum {
	HAS_PLACE = 1,	 /* parameters 5 and 6 are degrees */
	HAS_YAW = 2,	 /* in parameter 4, for PX4 */
	MAY_BE_LEFT = 4, /* without it, the vehicle still goes the same way */
	GOES_UNSEEN = 8, /* where it leads, or what it does to the fence, cannot be told here */
};

/* Each firmware's start_command() or parser. A command that is not here is the vehicle's to refuse,
 * unless it navigates. */
static const struct command_facts {
	int command, flown_by, traits;
	int radius_at; /* the number of that parameter, or 0 */
} commands[] = {
	{ 16, ALL, HAS_PLACE | HAS_YAW, 0 },
	{ 17, ALL, HAS_PLACE | HAS_YAW, 3 },
	{ 18, ARDUPILOT, HAS_PLACE, 3 },
	{ 19, ALL, HAS_PLACE, 3 },
	{ 20, ALL, 0, 0 },
	{ 21, ALL & ~ROVER, HAS_PLACE | HAS_YAW, 0 },
	{ 22, ALL & ~ROVER, HAS_PLACE | HAS_YAW | MAY_BE_LEFT, 0 },
	{ 30, PLANE, HAS_PLACE | GOES_UNSEEN, 0 }, /* continue and change altitude */
	{ 31, ALL & ~ROVER, HAS_PLACE, 2 },
	{ 82, COPTER, HAS_PLACE, 0 },  /* spline */
	{ 83, PLANE, GOES_UNSEEN, 0 }, /* wait for an altitude */
	{ 84, ALL & ~ROVER, HAS_PLACE | HAS_YAW, 0 },
	{ 85, ALL & ~ROVER, HAS_PLACE | HAS_YAW, 0 },
	{ 92, COPTER | ROVER, GOES_UNSEEN, 0 }, /* guided by another computer */
	{ 93, ALL, 0, 0 },
	{ 94, COPTER | PLANE, HAS_PLACE | GOES_UNSEEN, 0 }, /* place a payload */
	{ 114, ARDUPILOT, MAY_BE_LEFT, 0 },
	{ 115, COPTER, MAY_BE_LEFT, 0 },
	{ 179, ARDUPILOT, HAS_PLACE | GOES_UNSEEN, 0 }, /* set home */
	{ 181, ARDUPILOT, MAY_BE_LEFT, 0 },		/* relays and servos */
	{ 182, ARDUPILOT, MAY_BE_LEFT, 0 },
	{ 183, ARDUPILOT, MAY_BE_LEFT, 0 },
	{ 184, ARDUPILOT, MAY_BE_LEFT, 0 },
	{ 188, ARDUPILOT, HAS_PLACE, 0 }, /* the start of a return path */
	{ 189, ALL, HAS_PLACE, 0 },
	{ 191, ARDUPILOT, HAS_PLACE, 0 }, /* go around */
	{ 195, ALL, HAS_PLACE, 0 },
	{ 201, ALL, HAS_PLACE, 0 },
	{ 207, ARDUPILOT, GOES_UNSEEN, 0 }, /* switch its fence */
	{ 213, ROVER, GOES_UNSEEN, 0 },	    /* drive by heading and speed */
	{ 600, ARDUPILOT, MAY_BE_LEFT, 0 }, /* a tag, and a jump to one */
	{ 601, ARDUPILOT, GOES_UNSEEN, 0 },
	{ 4501, PX4, HAS_PLACE, 0 },	      /* a gate */
	{ 42702, ARDUPILOT, GOES_UNSEEN, 0 }, /* flown by a script */
	{ 42703, COPTER, GOES_UNSEEN, 0 },    /* hold an attitude */
};

static const char *const family_names[] = { [MAV_COPTER] = "ArduCopter",
					    [MAV_PLANE] = "ArduPlane",
					    [MAV_ROVER] = "ArduRover",
					    [MAV_PX4] = "PX4" };

static struct command_facts facts_of(int command)
{
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (commands[i].command == command)
			return commands[i];
	return (struct command_facts){ command, command > MAV_CMD_NAV_LAST ? ALL : 0, 0, 0 };
}

static enum mission_vehicle kind_of(const struct mav_heartbeat *vehicle)
{
	const struct mav_heartbeat like = { .autopilot = MAV_AUTOPILOT_ARDUPILOTMEGA,
					    .type = vehicle->type };
	static const enum mission_vehicle kinds[] = { [MAV_COPTER] = PLANNED_FOR_COPTER,
						      [MAV_PLANE] = PLANNED_FOR_PLANE,
						      [MAV_ROVER] = PLANNED_FOR_ROVER };

	return kinds[mav_family_of(&like)];
}

void mav_plan_clear(struct mav_plan *plan)
{
	for (int list = 0; list < MAV_LIST_COUNT; list++)
		mav_items_clear(&plan->lists[list]);
}

/* From a file */

struct conversion {
	struct reading reading; /* for its remarks alone */
	const struct mission_file *file;
	const struct link *link;
	enum mav_family family;
};

static bool is_fenced(const struct link *link)
{
	return link->fence && fence_applies(link->fence, link->telemetry.home.point);
}

/* fleetd and jobd check the points, the legs between them and the heights. This is the rest. */
static bool keeps_to_fence(struct conversion *conversion, const struct mission_item *item,
			   const struct mavlink_row *row)
{
	struct command_facts facts = facts_of(row->command);
	double radius = facts.radius_at ? fabs(row->params[facts.radius_at - 1]) : 0;
	struct error why;

	if (!is_fenced(conversion->link))
		return true;
	if (facts.traits & GOES_UNSEEN)
		return REFUSE(&conversion->reading, "%s cannot be checked against the geofence",
			      mavlink_name(row->command).text);
	if (!(radius > 1))
		return true;
	if (!geo_is_valid(item->point))
		return REFUSE(&conversion->reading,
			      "a circle needs a place to be checked against the geofence");
	return fence_check_circle(conversion->link->fence, item->point, radius, &why) ||
	       REFUSE(&conversion->reading, "its circle of %g m %s", radius, why.text);
}

/* Where ArduPilot reads 0 as "as it is", PX4 takes it at its word. */
static bool fit_to_px4(struct conversion *conversion, const struct mission_item *item,
		       struct mavlink_row *row)
{
	struct reading *reading = &conversion->reading;
	struct geo_point home = conversion->link->telemetry.home.point;
	struct command_facts facts = facts_of(row->command);

	if (item->action == MISSION_JUMP && item->jump.repeats < 0)
		return REFUSE(reading, "PX4 has no jump that repeats for ever: give it a count");

	/* PX4 refuses values that it has no use for, and ArduPilot's form of a look at a place. */
	if (row->command == MAVLINK_LAND_START || row->command == MAVLINK_RETURN ||
	    (row->command == OLD_LOOK_AT && item->action != MISSION_LOOK_AT)) {
		*row = (struct mavlink_row){ row->command == OLD_LOOK_AT ? MAVLINK_ROI_NONE
									 : row->command,
					     MAVLINK_NO_PLACE, .pauses = row->pauses };
		return true;
	}
	if (row->command == OLD_LOOK_AT) {
		row->command = MAVLINK_ROI_LOCATION;
		row->params[0] = 0;
	}
	if (!(facts.traits & HAS_PLACE)) {
		row->frame = MAVLINK_NO_PLACE;
		return true;
	}
	if (item->datum == DATUM_GROUND)
		return REFUSE(reading,
			      "PX4 has no height above terrain: plan it above home or above sea");
	if ((facts.traits & HAS_YAW) && !conversion->file->is_for_px4 && row->params[3] == 0)
		row->params[3] = NAN;
	if (row->command == MAVLINK_WAYPOINT && number_or_zero(row->params[2]) != 0) {
		reading_omit(reading, "PX4 has no radius at which to pass a waypoint");
		row->params[2] = 0;
	}
	if (!mission_item_is_place(item))
		return true;
	if (item->action == MISSION_TAKEOFF && !geo_is_valid(item->point) && geo_is_valid(home)) {
		reading_note(reading,
			     "PX4 needs a place for a takeoff, so it is given the present home");
		row->params[MAVLINK_LAT] = home.lat;
		row->params[MAVLINK_LON] = home.lon;
	} else if (!geo_is_valid(item->point)) {
		return REFUSE(reading, "PX4 needs a place for %s", mavlink_name(row->command).text);
	}
	if (item->action == MISSION_LAND) {
		row->params[MAVLINK_ALT] = number_or_zero(row->params[MAVLINK_ALT]);
		if (row->params[MAVLINK_ALT] == 0)
			row->frame = MAVLINK_ABOVE_HOME;
		return true;
	}
	return !isnan(item->altitude) ||
	       REFUSE(reading,
		      "PX4 does not keep its height for a height of 0, but descends: give one");
}

static void fit_to_ardupilot(struct conversion *conversion, const struct mission_item *item,
			     struct mavlink_row *row)
{
	struct reading *reading = &conversion->reading;

	if (row->pauses)
		reading_omit(reading, "ArduPilot does not pause where autocontinue is off");
	row->pauses = false;
	if (conversion->family == MAV_PLANE && row->command == MAVLINK_WAYPOINT && item->hold > 0) {
		reading_omit(reading, "ArduPlane does not wait at a waypoint");
		row->params[0] = 0;
	}
	for (int i = 0; i < MAVLINK_PARAMS; i++)
		row->params[i] = number_or_zero(row->params[i]);
}

static bool to_item(struct conversion *conversion, const struct mavlink_row *row,
		    struct mav_mission_item_int *out)
{
	bool has_place =
		(facts_of(row->command).traits & HAS_PLACE) && row->frame != MAVLINK_NO_PLACE;
	double scale = has_place ? MAV_DEGREES_SCALE : 1;
	double x = number_or_zero(row->params[MAVLINK_LAT]) * scale;
	double y = number_or_zero(row->params[MAVLINK_LON]) * scale;

	for (int i = 0; i < MAVLINK_PARAMS; i++)
		if (fabs(row->params[i]) > INT32_MAX || fabs(x) > INT32_MAX || fabs(y) > INT32_MAX)
			return REFUSE(&conversion->reading, "a parameter is too large for MAVLink");
	*out = (struct mav_mission_item_int){
		(float)row->params[0],
		(float)row->params[1],
		(float)row->params[2],
		(float)row->params[3],
		(int32_t)llround(x),
		(int32_t)llround(y),
		(float)row->params[MAVLINK_ALT],
		.command = (uint16_t)row->command,
		.frame = (uint8_t)row->frame,
		.autocontinue = !row->pauses,
	};
	return true;
}

static bool add_row(struct conversion *conversion, const struct mission_item *item,
		    struct mavlink_row row, struct mav_items *list)
{
	struct command_facts facts = facts_of(row.command);
	const char *firmware = family_names[conversion->family];
	struct mav_mission_item_int converted;

	if (!(facts.flown_by & 1 << conversion->family)) {
		if (!(facts.traits & MAY_BE_LEFT))
			return REFUSE(&conversion->reading, "%s cannot fly %s", firmware,
				      mavlink_name(row.command).text);
		reading_omit(&conversion->reading, "%s has no %s", firmware,
			     mavlink_name(row.command).text);
		return true;
	}
	if (!keeps_to_fence(conversion, item, &row))
		return false;
	if (mission_item_is_place(item) && item->datum == DATUM_SEA &&
	    conversion->family != MAV_ROVER &&
	    item->altitude < conversion->link->telemetry.home.altitude)
		reading_note(&conversion->reading,
			     "its height above sea is lower than this vehicle's home");
	if (conversion->family != MAV_PX4)
		fit_to_ardupilot(conversion, item, &row);
	else if (!fit_to_px4(conversion, item, &row))
		return false;
	if (!to_item(conversion, &row, &converted))
		return false;
	mav_items_append(list, converted);
	return true;
}

static bool add_mission(struct conversion *conversion, const struct planned_mission *mission,
			struct mav_items *list)
{
	size_t count = mission->route.count, *seqs = xcalloc(count, sizeof(*seqs));
	bool ok = true;

	if (conversion->family != MAV_PX4)
		mav_items_append(
			list, (struct mav_mission_item_int){
				      .command = MAV_CMD_NAV_WAYPOINT,
				      .x = (int32_t)llround(mission->home.lat * MAV_DEGREES_SCALE),
				      .y = (int32_t)llround(mission->home.lon * MAV_DEGREES_SCALE),
				      .z = (float)mission->home_altitude,
				      .autocontinue = true });

	size_t first = list->count;

	for (size_t i = 0; ok && i < count; i++) {
		reading_at(&conversion->reading, &mission->rows[i]);
		seqs[i] = list->count;
		ok = add_row(conversion, &mission->route.items[i], mission->rows[i].mavlink, list);
	}
	for (size_t i = 0; ok && i < count; i++) {
		const struct mission_item *item = &mission->route.items[i];

		if (item->action != MISSION_JUMP)
			continue;
		reading_at(&conversion->reading, &mission->rows[i]);
		list->items[seqs[i]].param1 = (float)seqs[item->jump.target];
		ok = seqs[item->jump.target] < list->count ||
		     REFUSE(&conversion->reading, "the jump aims at an item that is left out");
	}
	free(seqs);
	return ok && (list->count > first ||
		      FAIL(conversion->reading.error, "the file holds no item that %s can fly",
			   family_names[conversion->family]));
}

static void take_remarks(json_t **list, json_t *more)
{
	if (!*list)
		*list = json_array();
	json_array_extend(*list, more);
}

static size_t count_items(const struct mission_file *file)
{
	size_t count = mission_file_item_count(file) + file->rally_points.count;

	for (size_t i = 0; i < file->zone_count; i++)
		count += file->zones[i].points.count;
	return count;
}

bool mav_plan_from_file(const struct mav_heartbeat *vehicle, const struct link *link,
			struct mission_file *file, struct mav_plan *out, struct error *error)
{
	struct conversion conversion = { .file = file,
					 .link = link,
					 .family = mav_family_of(vehicle) };
	bool has_breach_return =
		json_array_size(json_object_get(json_object_get(file->plan, "geoFence"),
						"breachReturn")) > 0;
	struct mission_file remarks;

	*out = (struct mav_plan){ 0 };
	if (conversion.family == MAV_OTHER_FAMILY)
		return FAIL(error, "Muster does not know what this vehicle can fly");
	file->vehicle = kind_of(vehicle);
	if (!mission_file_to_rows(file, error))
		return false;
	if (count_items(file) > MOST_ITEMS)
		return FAIL(error,
			    "%zu items, corners and rally points are more than the limit of %d",
			    count_items(file), MOST_ITEMS);
	conversion.reading = reading_begin(&remarks, MISSION_PLAN, error);
	if (has_breach_return)
		reading_omit(&conversion.reading,
			     "the fence's breach return point is not uploaded");

	bool ok = (!file->count || add_mission(&conversion, file->missions,
					       &out->lists[MAV_MISSION_TYPE_MISSION])) &&
		  mav_fence_from_zones(file->zones, file->zone_count,
				       &out->lists[MAV_MISSION_TYPE_FENCE], error) &&
		  mav_rally_from_points(&file->rally_points, &out->lists[MAV_MISSION_TYPE_RALLY],
					error);

	if (reading_end(&conversion.reading, ok)) {
		take_remarks(&file->omitted, remarks.omitted);
		take_remarks(&file->notes, remarks.notes);
	} else {
		mav_plan_clear(out);
	}
	mission_file_clear(&remarks);
	return ok;
}

/* To a file */

static double number_of(float value)
{
	return isfinite(value) ? parameter_shorten(value) : NAN;
}

static struct mavlink_draft draft_of(const struct mav_mission_item_int *item, size_t seq)
{
	bool has_place =
		(facts_of(item->command).traits & HAS_PLACE) && item->frame != MAV_FRAME_MISSION;
	double scale = has_place ? MAV_DEGREES_SCALE : 1;

	return (struct mavlink_draft){
		.id = (double)seq,
		.command = item->command,
		.frame = has_place ? mav_plain_frame(item->frame) : MAV_FRAME_MISSION,
		.params = { number_of(item->param1), number_of(item->param2),
			    number_of(item->param3), number_of(item->param4),
			    item->x == INT32_MAX ? NAN : item->x / scale,
			    item->y == INT32_MAX ? NAN : item->y / scale, number_of(item->z) },
		.pauses = !item->autocontinue,
	};
}

bool mav_plan_to_file(const struct mav_heartbeat *vehicle, const struct mav_plan *plan,
		      struct mission_file *out, struct error *error)
{
	const struct mav_items *mission = &plan->lists[MAV_MISSION_TYPE_MISSION];
	size_t first = mav_first_item(vehicle, MAV_MISSION_TYPE_MISSION);
	struct reading reading = reading_begin(out, MISSION_PLAN, error);
	struct mavlink_reader reader = mavlink_begin(&reading);
	bool ok = true;

	out->vehicle = kind_of(vehicle);
	out->is_for_px4 = reader.zero_is_a_height = vehicle->autopilot == MAV_AUTOPILOT_PX4;
	for (size_t seq = 0; ok && seq < mission->count; seq++) {
		struct mavlink_draft draft = draft_of(&mission->items[seq], seq);

		TEXT_SET(reading.where, "item %zu", seq + 1 - first);
		if (seq < first)
			reading_set_home(&reading, draft.params[MAVLINK_LAT],
					 draft.params[MAVLINK_LON], draft.params[MAVLINK_ALT]);
		else
			ok = mavlink_add(&reader, &draft);
	}
	ok = mavlink_end(&reader, ok);
	*reading.where = '\0';
	mav_read_fence(&reading, &plan->lists[MAV_MISSION_TYPE_FENCE]);
	mav_read_rally(&reading, &plan->lists[MAV_MISSION_TYPE_RALLY]);
	return reading_end(&reading, ok);
}
