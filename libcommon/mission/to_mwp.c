/* Converts a mission into the rows of .mission XML and mwp's JSON. There every point has a place
 * and a height of its own, and a return or a landing is the end. */
#include "libcommon/mission/mavlink.h"
#include "libcommon/mission/mwp.h"

#include <math.h>
#include <stdlib.h>

struct step {
	bool reached;
	struct mission_item vehicle; /* its place, height and speed when the item begins */
	size_t next_place;	     /* the first place from here on, or the count of items */
	int number;		     /* of the first row that is written from here on */
};

struct conversion {
	struct reading *reading;
	const struct planned_mission *from;
	struct step *steps;
};

static void mark_reached(const struct mission *route, struct step *steps)
{
	size_t *starts = xcalloc(route->count + 1, sizeof(*starts)), waiting = 1;

	while (waiting)
		for (size_t i = starts[--waiting]; i < route->count && !steps[i].reached; i++) {
			const struct mission_item *item = &route->items[i];

			steps[i].reached = true;
			if (item->action == MISSION_JUMP)
				starts[waiting++] = (size_t)item->jump.target;
			if (item->action == MISSION_RETURN || item->action == MISSION_LAND)
				break;
		}
	free(starts);
}

/* The vehicle after an item, which may leave its place or its height as they are. */
static struct mission_item after(struct mission_item vehicle, const struct mission_item *item)
{
	if (item->action == MISSION_SET_SPEED)
		vehicle.speed = item->speed;
	if (!mission_item_is_place(item))
		return vehicle;

	/* ArduPilot climbs where it stands, whatever place a takeoff names. */
	if (item->action == MISSION_TAKEOFF)
		vehicle.at_home = !geo_is_valid(vehicle.point);
	else if (geo_is_valid(item->point))
		vehicle.point = item->point;
	if (!isnan(item->altitude)) {
		vehicle.altitude = item->altitude;
		vehicle.datum = item->datum;
	}
	return vehicle;
}

static void survey_steps(const struct mission *route, struct step *steps)
{
	struct mission_item vehicle = mission_item_of(MISSION_WAYPOINT);
	size_t next_place = route->count;

	mark_reached(route, steps);
	for (size_t i = 0; i < route->count; i++) {
		steps[i].vehicle = vehicle;
		if (steps[i].reached)
			vehicle = after(vehicle, &route->items[i]);
	}
	for (size_t i = route->count; i--;) {
		if (mission_item_is_place(&route->items[i]))
			next_place = i;
		steps[i].next_place = next_place;
	}
}

static bool add_command(struct conversion *conversion, enum mwp_action action, double p1, double p2)
{
	return mwp_add(conversion->reading,
		       &(struct mwp_draft){ .action = action, .number = NAN, .p1 = p1, .p2 = p2 });
}

static bool set_place(struct conversion *conversion, size_t index, struct mwp_draft *draft)
{
	struct reading *reading = conversion->reading;
	const struct mission_item *item = &conversion->from->route.items[index];
	struct mission_item vehicle = after(conversion->steps[index].vehicle, item);
	bool on_the_ground = reading->file->vehicle == PLANNED_FOR_ROVER;

	if (on_the_ground && (isnan(vehicle.altitude) || vehicle.datum == DATUM_GROUND)) {
		vehicle.altitude = 0;
		vehicle.datum = DATUM_HOME;
	} else if (vehicle.datum == DATUM_GROUND ||
		   (item->datum == DATUM_GROUND && item->action != MISSION_LAND)) {
		return REFUSE(reading, "a .mission has no height above terrain: plan it above home "
				       "or above sea");
	} else if (isnan(vehicle.altitude)) {
		return REFUSE(reading,
			      "the item keeps the height that the aircraft has, and no item "
			      "before it gives one: give it a height, or a point before it");
	} else if (isnan(item->altitude) && item->action != MISSION_LAND && !on_the_ground) {
		reading_note(reading,
			     "a height of 0 keeps the height before, which is %g m above %s",
			     vehicle.altitude, mission_datum_names[vehicle.datum]);
	}
	draft->alt = vehicle.altitude;
	draft->p3 = vehicle.datum == DATUM_SEA ? MWP_P3_ABOVE_SEA : 0;
	if (geo_is_valid(vehicle.point)) {
		draft->lat = vehicle.point.lat;
		draft->lon = vehicle.point.lon;
		return true;
	}
	draft->flag = MWP_FLAG_HOME;
	if (!vehicle.at_home)
		reading_omit(reading, "a .mission cannot stay wherever the vehicle is, and goes to "
				      "home instead");
	return true;
}

/* The descent slows by it, so where it is in doubt it is 0, which stands for home's. */
static double ground_height(struct conversion *conversion, const struct mission_item *item,
			    const struct mwp_draft *draft)
{
	enum mission_datum datum = draft->p3 ? DATUM_SEA : DATUM_HOME;
	double home = conversion->from->home_altitude, ground = item->ground;

	if (isnan(ground))
		return 0;
	if (item->datum != datum) {
		double above_home = item->datum == DATUM_HOME ? ground : ground - home;

		ground = item->datum != DATUM_GROUND && home != 0 && above_home >= 0
				 ? above_home + (datum == DATUM_SEA ? home : 0)
				 : NAN;
	}
	if (ground < draft->alt)
		return round(ground);
	reading_note(conversion->reading,
		     "the landing's height of %g m is not used: the ground is taken to be as high "
		     "as home",
		     item->ground);
	return 0;
}

static bool add_place(struct conversion *conversion, size_t index)
{
	struct reading *reading = conversion->reading;
	const struct mission_item *item = &conversion->from->route.items[index];
	double speed_cms = round(number_or_zero(item->speed) * 100);
	struct mwp_draft draft = { .action = MWP_WAYPOINT, .number = NAN, .p1 = speed_cms };

	if (!set_place(conversion, index, &draft))
		return false;
	if (item->action == MISSION_LAND) {
		draft.action = MWP_LAND;
		draft.p2 = ground_height(conversion, item, &draft);
		reading_note(reading, "the aircraft arrives at %g m, as before, and then descends",
			     draft.alt);
	} else if (isinf(item->hold)) {
		draft.action = MWP_POSHOLD_UNLIM;
	} else if (item->hold > 0) {
		draft.action = MWP_POSHOLD_TIME;
		draft.p1 = ceil(item->hold);
		draft.p2 = speed_cms;
		if (draft.p1 != item->hold)
			reading_note(reading, "the hold is rounded up to whole seconds");
	}
	return mwp_add(reading, &draft);
}

static bool add_look_at(struct conversion *conversion, const struct mission_item *item)
{
	if (item->datum == DATUM_GROUND)
		reading_note(conversion->reading,
			     "the point of interest's height above terrain becomes one above home");
	return mwp_add(conversion->reading, &(struct mwp_draft){ .action = MWP_SET_POI,
								 .number = NAN,
								 .lat = item->point.lat,
								 .lon = item->point.lon,
								 .alt = item->altitude,
								 .p3 = item->datum == DATUM_SEA });
}

static bool lands_after_return(const struct mission *route, size_t index)
{
	return index && index < route->count && route->items[index].action == MISSION_LAND &&
	       route->items[index - 1].action == MISSION_RETURN;
}

static bool add_return(struct conversion *conversion, size_t index)
{
	enum mission_vehicle vehicle = conversion->reading->file->vehicle;
	bool told_to_land = lands_after_return(&conversion->from->route, index + 1);

	if (!told_to_land && vehicle == PLANNED_FOR_ANY)
		reading_note(conversion->reading, "the return lands, as a copter's does");
	return add_command(conversion, MWP_RTH, told_to_land || vehicle != PLANNED_FOR_PLANE, 0);
}

static bool differ(double a, double b)
{
	return a != b && !(isnan(a) && isnan(b));
}

/* What the next place takes over was worked out for the way there without the jump. */
static void check_jump(struct conversion *conversion, size_t index)
{
	const struct mission *route = &conversion->from->route;
	const struct step *target = &conversion->steps[route->items[index].jump.target];

	if (target->next_place == route->count || !route->items[index].jump.repeats)
		return;

	const struct mission_item *place = &route->items[target->next_place];
	const struct mission_item *jumping = &conversion->steps[index].vehicle;
	struct mission_item meant = after(*jumping, place), written = after(target->vehicle, place);

	if (differ(meant.point.lat, written.point.lat) ||
	    differ(meant.point.lon, written.point.lon) ||
	    differ(meant.altitude, written.altitude) || meant.datum != written.datum)
		reading_omit(
			conversion->reading,
			"after this jump %s keeps the place or height of the point above it in "
			"the file, and not that of the point that was last flown to",
			conversion->from->rows[target->next_place].where);
	if (differ(jumping->speed, target->vehicle.speed) &&
	    !differ(place->speed, target->vehicle.speed))
		reading_note(conversion->reading,
			     "after this jump each point has the speed that it had the first time");
}

static void note_details(struct reading *reading, const struct mavlink_row *row)
{
	for (int number = 0; (number = mavlink_extra_parameter(row, number));)
		reading_note(reading, "a .mission has no place for parameter %d of %s", number,
			     mavlink_name(row->command).text);
	if (row->command == MAVLINK_SPLINE_WAYPOINT)
		reading_omit(reading,
			     "a .mission flies straight to this point, not along a spline");
	if (row->command == MAVLINK_VTOL_LAND)
		reading_omit(reading, "a .mission has no vertical landing for a plane, which will "
				      "land as planes do");
	if (row->pauses)
		reading_note(reading, "a .mission does not pause where autocontinue is off");
}

static bool convert_item(struct conversion *conversion, size_t index)
{
	struct reading *reading = conversion->reading;
	const struct mission_item *item = &conversion->from->route.items[index];
	const struct mission_row *row = &conversion->from->rows[index];

	switch (item->action) {
	case MISSION_PATTERN:
		reading_omit_pattern(reading, row);
		return true;
	case MISSION_TAKEOFF:
	case MISSION_COMMAND:
		reading_omit(reading, "a .mission has no %s",
			     mavlink_name(row->mavlink.command).text);
		return true;
	case MISSION_SET_SPEED:
		if (!isnan(item->speed) && reading->file->vehicle != PLANNED_FOR_COPTER)
			reading_note(reading, "only a multirotor keeps to a speed in a .mission");
		return true;
	case MISSION_CIRCLE:
		reading_omit(reading, "a .mission has no circles, and only passes their centre");
		return add_place(conversion, index);
	case MISSION_JUMP:
		check_jump(conversion, index);
		return add_command(conversion, MWP_JUMP, item->jump.target, item->jump.repeats);
	case MISSION_RETURN:
		return add_return(conversion, index);
	case MISSION_LOOK_AT:
		return add_look_at(conversion, item);
	case MISSION_SET_HEADING:
		if (isnan(item->heading))
			return add_command(conversion, MWP_SET_HEAD, -1, 0);
		reading_note(reading, "in a .mission a heading lasts until another is set");
		note_details(reading, &row->mavlink);
		return add_command(conversion, MWP_SET_HEAD, geo_wrap_heading(round(item->heading)),
				   0);
	default:
		note_details(reading, &row->mavlink);
		return add_place(conversion, index);
	}
}

static void pass_over(struct conversion *conversion, size_t index)
{
	const struct mission *route = &conversion->from->route;

	if (!lands_after_return(route, index) || !conversion->steps[index - 1].reached)
		reading_omit(conversion->reading,
			     "a .mission ends with its return or landing, and this comes after");
	else if (geo_is_valid(route->items[index].point))
		reading_omit(conversion->reading,
			     "after a return a .mission lands at home, and not at this place");
}

/* Until now each JUMP has held the index of its target among the items that were converted. */
static void aim_jumps(struct conversion *conversion)
{
	struct planned_mission *mission = &conversion->reading->open;

	for (size_t i = 0; i < mission->route.count; i++) {
		struct mwp_row *row = &mission->rows[i].mwp;

		if (row->action != MWP_JUMP)
			continue;
		row->p1 = conversion->steps[row->p1].number;
		mission->route.items[i].jump.target = row->p1 - 1;
	}
}

bool mwp_from_mavlink(struct reading *reading, const struct planned_mission *from)
{
	struct conversion conversion = { reading, from,
					 xcalloc(from->route.count, sizeof(struct step)) };
	bool ok = true;

	survey_steps(&from->route, conversion.steps);
	reading_set_home(reading, from->home.lat, from->home.lon, 0);
	if (from->home_altitude != 0)
		reading_note(reading,
			     "a .mission keeps the planned home, but not its height of %g m",
			     from->home_altitude);
	for (size_t i = 0; ok && i < from->route.count; i++) {
		reading_at(reading, &from->rows[i]);
		conversion.steps[i].number = (int)reading->open.route.count + 1;
		if (conversion.steps[i].reached)
			ok = convert_item(&conversion, i);
		else
			pass_over(&conversion, i);
	}
	if (ok) {
		aim_jumps(&conversion);
		reading_note_nested_jumps(reading, from);
	}
	free(conversion.steps);
	return ok && mwp_end_mission(reading);
}
