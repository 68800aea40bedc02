#include "libcommon/mission/mwp.h"

#include <math.h>
#include <strings.h>

#define MAX_APPROACH_CM 1e7

const char *mwp_action_name(int action)
{
	static const char *const names[] = {
		NULL,	   "WAYPOINT", "POSHOLD_UNLIM", "POSHOLD_TIME", "RTH",
		"SET_POI", "JUMP",     "SET_HEAD",	"LAND",
	};

	return action >= 0 && action < (int)ARRAY_LEN(names) ? names[action] : NULL;
}

bool mwp_read_action(struct reading *reading, const char *given, int *out)
{
	char copy[64];

	if (!given)
		return REFUSE(reading, "the item has no action");
	TEXT_SET(copy, "%s", given);

	const char *name = text_trim(copy);

	if (strcasecmp(name, "PH_TIME") == 0)
		name = mwp_action_name(MWP_POSHOLD_TIME);
	else if (strcasecmp(name, "PH_UNLIM") == 0)
		name = mwp_action_name(MWP_POSHOLD_UNLIM);
	for (*out = MWP_WAYPOINT; mwp_action_name(*out); (*out)++)
		if (strcasecmp(name, mwp_action_name(*out)) == 0)
			return true;
	return REFUSE(reading, "the format has no action '%.40s'", name);
}

bool mwp_read_approach(struct reading *reading, const struct mwp_approach_draft *draft,
		       struct mission_approach *out)
{
	double approach_cm = round(number_or_zero(draft->approach_cm));
	double land_cm = round(number_or_zero(draft->land_cm));

	if (!reading_is_whole(reading, "approachalt", approach_cm, -MAX_APPROACH_CM,
			      MAX_APPROACH_CM) ||
	    !reading_is_whole(reading, "landalt", land_cm, -MAX_APPROACH_CM, MAX_APPROACH_CM) ||
	    !reading_is_whole(reading, "landheading1", draft->headings[0], -360, 360) ||
	    !reading_is_whole(reading, "landheading2", draft->headings[1], -360, 360))
		return false;
	*out = (struct mission_approach){
		.approach_cm = (int32_t)approach_cm,
		.land_cm = (int32_t)land_cm,
		.headings = { (int16_t)number_or_zero(draft->headings[0]),
			      (int16_t)number_or_zero(draft->headings[1]) },
		.from_right = draft->from_right,
		.above_sea = draft->above_sea,
	};
	return true;
}

static double speed_of(int centimetres_a_second)
{
	return centimetres_a_second > 0 ? centimetres_a_second / 100.0 : NAN;
}

static struct mission_item place_of(enum mission_action action, const struct mwp_row *row)
{
	struct mission_item item = mission_item_of(action);

	item.at_home = row->flag == MWP_FLAG_HOME || (row->lat == 0 && row->lon == 0);
	if (!item.at_home)
		item.point = (struct geo_point){ row->lat, row->lon };
	item.altitude = row->alt;
	item.datum = row->p3 & MWP_P3_ABOVE_SEA ? DATUM_SEA : DATUM_HOME;
	return item;
}

static struct mission_item item_of(const struct mwp_row *row)
{
	struct mission_item item = place_of(MISSION_WAYPOINT, row);

	switch (row->action) {
	case MWP_WAYPOINT:
		item.speed = speed_of(row->p1);
		break;
	case MWP_POSHOLD_UNLIM:
		item.hold = INFINITY;
		break;
	case MWP_POSHOLD_TIME:
		item.hold = fmax(row->p1, 0);
		item.speed = speed_of(row->p2);
		break;
	case MWP_LAND:
		item.action = MISSION_LAND;
		item.speed = speed_of(row->p1);
		item.ground = row->p2 ? (double)row->p2 : NAN;
		break;
	case MWP_SET_POI:
		item.action = MISSION_LOOK_AT;
		break;
	case MWP_RTH:
		item = mission_item_of(MISSION_RETURN);
		item.arrival = row->p1 > 0 ? RETURN_AND_LAND : RETURN_AND_WAIT;
		break;
	case MWP_JUMP:
		item = mission_item_of(MISSION_JUMP);
		item.jump.target = row->p1 - 1;
		item.jump.repeats = row->p2;
		break;
	case MWP_SET_HEAD:
		item = mission_item_of(MISSION_SET_HEADING);
		item.heading = row->p1 >= 0 && row->p1 < 360 ? (double)row->p1 : NAN;
		break;
	}
	return item;
}

/* Taken as 0, a missing place would send the aircraft home, and a missing height into the ground.
 */
static bool is_complete(struct reading *reading, const struct mwp_draft *draft,
			const struct mission_item *item)
{
	const char *action = mwp_action_name(draft->action);
	bool place = mission_item_is_place(item);

	if ((place || item->action == MISSION_LOOK_AT) && draft->flag != MWP_FLAG_HOME &&
	    (isnan(draft->lat) || isnan(draft->lon)))
		return REFUSE(reading, "the %s has no %s", action,
			      isnan(draft->lat) ? "lat" : "lon");
	return !place || !isnan(draft->alt) || REFUSE(reading, "the %s has no alt", action);
}

/* The format holds a ten-millionth of a degree, and a centimetre. */
static double in_steps(double value, double steps)
{
	return (double)lround(number_or_zero(value) * steps) / steps;
}

static void check_number(struct reading *reading, double number)
{
	double in_mission = (double)reading->open.route.count;
	double in_file = (double)mission_file_item_count(reading->file) + in_mission;

	if (!isnan(number) && number != in_mission && number != in_file && !reading->misnumbered) {
		reading->misnumbered = true;
		reading_note(reading, "number %g is out of sequence; items keep the file's order",
			     number);
	}
}

bool mwp_add(struct reading *reading, const struct mwp_draft *draft)
{
	if (!reading_is_place(reading, draft->lat, draft->lon, draft->alt) ||
	    !reading_is_whole(reading, "parameter 1", draft->p1, INT16_MIN, INT16_MAX) ||
	    !reading_is_whole(reading, "parameter 2", draft->p2, INT16_MIN, INT16_MAX) ||
	    !reading_is_whole(reading, "parameter 3", draft->p3, INT16_MIN, INT16_MAX) ||
	    !reading_is_whole(reading, "flag", draft->flag, 0, UINT8_MAX))
		return false;

	const struct mwp_row row = {
		.action = draft->action,
		.lat = in_steps(draft->lat, 1e7),
		.lon = in_steps(draft->lon, 1e7),
		.alt = in_steps(draft->alt, 100),
		.p1 = (int)number_or_zero(draft->p1),
		.p2 = (int)number_or_zero(draft->p2),
		.p3 = (int)number_or_zero(draft->p3),
		.flag = (int)number_or_zero(draft->flag),
	};
	struct mission_item item = item_of(&row);

	if (!is_complete(reading, draft, &item) ||
	    !reading_add(reading, item, (struct mission_row){ .mwp = row }))
		return false;
	if (mission_item_is_place(&item) && item.at_home && row.flag != MWP_FLAG_HOME)
		reading_note(reading, "the point is at 0, 0, which means home");
	check_number(reading, draft->number);
	return row.flag != MWP_FLAG_LAST || mwp_end_mission(reading);
}

static void note_early_ends(struct reading *reading)
{
	const struct planned_mission *mission = &reading->open;
	int furthest_target = 0;

	for (int i = 0; i + 1 < (int)mission->route.count; i++) {
		const struct mission_item *item = &mission->route.items[i];

		if (item->action == MISSION_JUMP && item->jump.target > furthest_target)
			furthest_target = item->jump.target;
		reading_at(reading, &mission->rows[i]);
		if ((item->action == MISSION_RETURN || item->action == MISSION_LAND) &&
		    furthest_target <= i)
			reading_note(reading, "the items after this %s are never flown",
				     mwp_action_name(mission->rows[i].mwp.action));
	}
}

bool mwp_end_mission(struct reading *reading)
{
	const struct mission *route = &reading->open.route;

	if (!route->count)
		return true;
	for (size_t i = 0; reading->misnumbered && i < route->count; i++)
		if (route->items[i].action == MISSION_JUMP)
			return FAIL(reading->error,
				    "the items are numbered out of sequence, so the target of the "
				    "JUMP is unclear: number them 1, 2, 3 and so on");

	struct mwp_row *last = &reading->open.rows[route->count - 1].mwp;

	/* The flag has room for one meaning, and a position of 0, 0 also means home. */
	if (last->flag == MWP_FLAG_HOME)
		last->lat = last->lon = 0;
	last->flag = MWP_FLAG_LAST;
	note_early_ends(reading);
	reading_end_mission(reading);
	return true;
}

struct geo_point mwp_map_centre(const struct mission *route)
{
	for (size_t i = 0; i < route->count; i++)
		if (mission_item_is_place(&route->items[i]) && !route->items[i].at_home)
			return route->items[i].point;
	return (struct geo_point){ 0, 0 };
}

struct mission_file mission_file_of_rows(const struct mwp_row *rows, size_t count)
{
	struct mission_file file;
	struct error ignored;
	struct reading reading = reading_begin(&file, MISSION_JSON, &ignored);

	for (size_t i = 0; i < count; i++) {
		reading_add(&reading, item_of(&rows[i]), (struct mission_row){ .mwp = rows[i] });
		if (rows[i].flag == MWP_FLAG_LAST)
			reading_end_mission(&reading);
	}
	reading_end(&reading, true);
	return file;
}
