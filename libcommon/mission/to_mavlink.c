/* Converts a mission into the rows of a .waypoints or .plan file. */
#include "libcommon/mission/mavlink.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LEAST_HEIGHT_M 0.01

static double written_height(struct reading *reading, double altitude)
{
	if (altitude != 0)
		return altitude;
	reading_note(reading,
		     "the height of 0 is written as %g m, since to ArduPilot 0 means the "
		     "present height",
		     LEAST_HEIGHT_M);
	return LEAST_HEIGHT_M;
}

bool mavlink_from_mavlink(struct reading *reading, const struct planned_mission *from)
{
	struct mavlink_reader reader = mavlink_begin(reading);
	bool ok = true;

	reading_set_home(reading, from->home.lat, from->home.lon, from->home_altitude);
	for (size_t i = 0; ok && i < from->route.count; i++) {
		const struct mission_item *item = &from->route.items[i];
		const struct mavlink_row *row = &from->rows[i].mavlink;

		reading_at(reading, &from->rows[i]);
		if (item->action == MISSION_PATTERN) {
			reading_omit_pattern(reading, &from->rows[i]);
			continue;
		}

		struct mavlink_draft draft = {
			(double)i + 1, row->command, row->frame, { 0 }, row->pauses
		};

		memcpy(draft.params, row->params, sizeof(draft.params));
		if (mission_item_is_place(item) && item->altitude == 0)
			draft.params[MAVLINK_ALT] = written_height(reading, 0);
		ok = mavlink_add(&reader, &draft);
	}
	return mavlink_end(&reader, ok);
}

struct conversion {
	struct mavlink_reader reader;
	const struct planned_mission *from;
	bool *jumped_to; /* for each item */
	bool has_speeds;
	const struct mission_item *last_place; /* NULL where a jump may have come from another */
};

static struct mavlink_draft draft_of(int command, double p1, double p2)
{
	return (struct mavlink_draft){
		.id = NAN, .command = command, .frame = MAVLINK_NO_PLACE, .params = { p1, p2 }
	};
}

static bool add(struct conversion *conversion, struct mavlink_draft draft)
{
	return mavlink_add(&conversion->reader, &draft);
}

static bool add_at(struct conversion *conversion, int command, double p1,
		   const struct mission_item *item, double altitude)
{
	struct geo_point point = item->at_home ? conversion->from->home : item->point;
	struct mavlink_draft draft = draft_of(command, p1, 0);

	draft.frame = item->datum == DATUM_SEA ? MAVLINK_ABOVE_SEA : MAVLINK_ABOVE_HOME;
	draft.params[MAVLINK_LAT] = point.lat;
	draft.params[MAVLINK_LON] = point.lon;
	draft.params[MAVLINK_ALT] = altitude;
	return add(conversion, draft);
}

/* MAVLink's speed lasts until it is changed, so it is said again wherever a jump may arrive. */
static bool add_speed(struct conversion *conversion, double speed)
{
	double before = conversion->reader.speed;
	struct mavlink_draft draft = draft_of(MAVLINK_CHANGE_SPEED, MAVLINK_GROUND_SPEED,
					      isnan(speed) ? MAVLINK_DEFAULT_SPEED : speed);

	if (!conversion->has_speeds ||
	    (conversion->last_place && (speed == before || (isnan(speed) && isnan(before)))))
		return true;
	if (isnan(speed))
		reading_note(conversion->reader.reading,
			     "the point has the vehicle's usual speed, but not every autopilot "
			     "goes back to that once another was set");
	draft.params[2] = -1; /* the throttle stays */
	return add(conversion, draft);
}

static bool add_place(struct conversion *conversion, const struct mission_item *item)
{
	struct reading *reading = conversion->reader.reading;
	const struct mission_item *before = conversion->last_place;
	bool at_that_height =
		before && before->altitude == item->altitude && before->datum == item->datum;
	int command = isinf(item->hold) ? MAVLINK_LOITER_UNLIM
		      : item->hold > 0	? MAVLINK_LOITER_TIME
					: MAVLINK_WAYPOINT;

	if (!add_speed(conversion, item->speed))
		return false;
	conversion->last_place = item;

	/* A MAVLink landing has no height to arrive at, so a waypoint above it gives one. */
	if ((item->action != MISSION_LAND || !at_that_height) &&
	    !add_at(conversion, command, isinf(item->hold) ? 0 : item->hold, item,
		    written_height(reading, item->altitude)))
		return false;
	if (item->action != MISSION_LAND)
		return true;

	struct mission_item ground = *item;

	if (isnan(item->ground))
		ground.datum = DATUM_HOME;
	return add_at(conversion, MAVLINK_LAND, 0, &ground, number_or_zero(item->ground));
}

static bool add_item(struct conversion *conversion, const struct mission_item *item)
{
	struct reading *reading = conversion->reader.reading;

	switch (item->action) {
	case MISSION_RETURN:
		if (item->arrival == RETURN_AND_WAIT)
			reading_omit(reading, "MAVLink has no return that waits above home: a "
					      "copter will land there");
		else
			reading_note(reading, "after a MAVLink return a copter lands, but a plane "
					      "may only circle");
		return add(conversion, draft_of(MAVLINK_RETURN, 0, 0));
	case MISSION_JUMP:
		return add(conversion,
			   draft_of(MAVLINK_JUMP, item->jump.target + 1, item->jump.repeats));
	case MISSION_SET_HEADING:
		if (isnan(item->heading))
			return add(conversion, draft_of(MAVLINK_ROI_NONE, 0, 0));
		reading_note(reading, "a MAVLink heading lasts only to the next point");
		return add(conversion, draft_of(MAVLINK_YAW, item->heading, 0));
	case MISSION_LOOK_AT:
		return add_at(conversion, MAVLINK_ROI_LOCATION, 0, item, item->altitude);
	default:
		return add_place(conversion, item);
	}
}

static bool convert_item(struct conversion *conversion, size_t index)
{
	const struct planned_mission *from = conversion->from;
	const struct mission_item *item = &from->route.items[index];
	struct reading *reading = conversion->reader.reading;

	reading_at(reading, &from->rows[index]);
	mavlink_set_jump_target(&conversion->reader, (double)index + 1);
	if (conversion->jumped_to[index])
		conversion->last_place = NULL;
	if (mission_item_is_place(item) && from->rows[index].mwp.p3 & ~MWP_P3_ABOVE_SEA)
		reading_omit(reading, "MAVLink has no user actions, which parameter 3 sets");
	if (item->at_home && from->home.lat == 0 && from->home.lon == 0) {
		reading_omit(reading, "MAVLink has no point that follows home, and the file plans "
				      "no home to put in its place");
		return true;
	}
	if (item->at_home)
		reading_omit(reading, "MAVLink has no point that follows home, so it is fixed at "
				      "the planned home");
	return add_item(conversion, item);
}

bool mavlink_from_mwp(struct reading *reading, const struct mission_file *from)
{
	const struct mission *route = &from->missions->route;
	struct conversion conversion = { .reader = mavlink_begin(reading),
					 .from = from->missions,
					 .jumped_to = xcalloc(route->count, sizeof(bool)) };
	bool ok = true;

	for (size_t i = 0; i < route->count; i++) {
		const struct mission_item *item = &route->items[i];

		conversion.has_speeds |= !isnan(item->speed);
		if (item->action == MISSION_JUMP && (size_t)item->jump.target < route->count)
			conversion.jumped_to[item->jump.target] = true;
	}
	if (from->count > 1)
		reading_omit(reading,
			     "the format holds one mission, so only the first of %zu is kept",
			     from->count);
	if (mission_approach_is_set(&from->missions->approach))
		reading_omit(reading, "MAVLink has no fwapproach: plan the plane's landing again");
	reading_set_home(reading, from->missions->home.lat, from->missions->home.lon, 0);
	for (size_t i = 0; ok && i < route->count; i++)
		ok = convert_item(&conversion, i);
	if (ok)
		reading_note_nested_jumps(reading, from->missions);
	free(conversion.jumped_to);
	return mavlink_end(&conversion.reader, ok);
}
