#include "mspd/inav/mission.h"

#include <math.h>
#include <sys/param.h>

#define MAX_HEIGHT_M 10000.0
#define MIN_SPEED_M_S 0.5 /* iNAV takes less to mean its default */

static bool check_range(const char *name, double value, double min, double max, struct error *error)
{
	return isnan(value) || (value >= min && value <= max) ||
	       FAIL(error, "%s must be %g to %g", name, min, max);
}

static bool check_waypoint(const struct mission_item *item, struct error *error)
{
	if (!lround(item->point.lat * 1e7) && !lround(item->point.lon * 1e7))
		return FAIL(error, "it is at 0, 0, which iNAV takes for home");
	if (item->datum == DATUM_GROUND)
		return FAIL(error, "iNAV cannot follow the ground");
	return check_range("the height", item->altitude,
			   item->datum == DATUM_SEA ? -MAX_HEIGHT_M : 1, MAX_HEIGHT_M, error) &&
	       check_range("the speed", item->speed, MIN_SPEED_M_S, INT16_MAX / 100.0, error) &&
	       check_range("the time there", item->hold, 0, INT16_MAX, error);
}

bool mission_check_patrol(const struct command *patrol, struct error *error)
{
	struct error cause;

	for (int i = 0; i < (int)patrol->route.count; i++) {
		struct mission_item item = command_waypoint(patrol, i);

		if (!check_waypoint(&item, &cause))
			return FAIL(error, "point %d: %s", i + 1, cause.text);
	}
	return true;
}

static const struct msp_waypoint return_and_land = { .action = MSP_ACTION_RTH,
						     .p1 = 1,
						     .flag = MSP_WP_FLAG_LAST };

static struct msp_waypoint item_at(enum msp_action action, struct geo_point point, double height)
{
	return (struct msp_waypoint){ .action = action,
				      .lat_e7 = lround(point.lat * 1e7),
				      .lon_e7 = lround(point.lon * 1e7),
				      .altitude_cm = lround(height * 100) };
}

static struct msp_waypoint item_for_visit(const struct command *patrol, int visit,
					  const struct identity *identity)
{
	struct mission_item waypoint = command_waypoint(patrol, visit);
	bool takes_speed = identity->platform != MSP_PLATFORM_AIRPLANE && !isnan(waypoint.speed);
	int16_t speed_cms = takes_speed ? lround(waypoint.speed * 100) : 0;
	struct msp_waypoint item =
		item_at(MSP_ACTION_WAYPOINT, waypoint.point,
			isnan(waypoint.altitude) ? MISSION_HEIGHT_M : waypoint.altitude);

	item.p1 = speed_cms;
	item.p3 = waypoint.datum == DATUM_SEA ? MSP_WP_P3_ABOVE_SEA : 0;
	if (waypoint.hold > 0) {
		item.action = MSP_ACTION_POSHOLD_TIME;
		item.p1 = (int16_t)ceil(waypoint.hold);
		item.p2 = speed_cms;
	}
	return item;
}

static void append(struct msp_mission *mission, struct msp_waypoint item)
{
	item.number = mission->count + 1;
	mission->items[mission->count++] = item;
}

bool mission_for_patrol(const struct command *patrol, const struct identity *identity,
			struct msp_mission *out, struct error *error)
{
	int points = (int)patrol->route.count;
	bool jumps = command_visits(patrol) - patrol->start + 1 > identity->capacity;
	int end = jumps ? points : command_visits(patrol);

	/* iNAV will not arm with a JUMP to the item just before it. */
	if (jumps && (points + 2 > identity->capacity || points < 2 || patrol->start))
		return FAIL(error,
			    "the patrol does not fit: the aircraft holds %d mission items, and "
			    "only at the authority guided or modes is a patrol flown in parts",
			    identity->capacity);
	if (!mission_check_patrol(patrol, error))
		return false;

	out->count = 0;
	for (int visit = patrol->start; visit < end; visit++)
		append(out, item_for_visit(patrol, visit, identity));

	/* p3 is the live counter, which must read as the first loop until the mission starts. */
	int16_t repeats = patrol->loops - 1;

	if (jumps)
		append(out,
		       (struct msp_waypoint){
			       .action = MSP_ACTION_JUMP, .p1 = 1, .p2 = repeats, .p3 = repeats });
	append(out, return_and_land);
	return true;
}

const struct msp_waypoint *mission_patrol_jump(const struct msp_mission *mission)
{
	const struct msp_waypoint *item = &mission->items[mission->count - 2];

	return item->action == MSP_ACTION_JUMP ? item : NULL;
}

/* See msp_mission_has_firm_end(). */
static void wait_at(struct msp_waypoint *item)
{
	if (item->action != MSP_ACTION_WAYPOINT)
		return;
	item->action = MSP_ACTION_POSHOLD_TIME;
	item->p2 = item->p1;
	item->p1 = 1;
}

void mission_for_stretch(const struct command *patrol, const struct identity *identity, int first,
			 struct msp_mission *out)
{
	int points = (int)patrol->route.count;
	int item = first;

	for (out->count = 0;
	     item < points * patrol->loops && out->count < MAX(identity->capacity - 1, 1);)
		append(out, item_for_visit(patrol, item++, identity));
	if (item >= points * patrol->loops)
		append(out, return_and_land);
	else
		wait_at(&out->items[out->count - 1]);
	out->items[out->count - 1].flag = MSP_WP_FLAG_LAST;
}

static void set_single(struct msp_mission *mission, struct msp_waypoint item)
{
	item.flag = MSP_WP_FLAG_LAST;
	mission->count = 0;
	append(mission, item);
}

void mission_for_landing(struct geo_point site, double height, struct msp_mission *out)
{
	set_single(out, item_at(MSP_ACTION_LAND, site, height));
}

/* Not a plain waypoint: see msp_mission_has_firm_end(). */
void mission_for_climb(struct geo_point end, double height, struct msp_mission *out)
{
	struct msp_waypoint item = item_at(MSP_ACTION_POSHOLD_TIME, end, height);

	item.p1 = INT16_MAX;
	set_single(out, item);
}

void mission_for_nothing(struct msp_mission *out)
{
	set_single(out, (struct msp_waypoint){ .action = MSP_ACTION_RTH });
}
