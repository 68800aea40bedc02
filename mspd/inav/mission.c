#include "mspd/inav/mission.h"

#include <math.h>

#define DEFAULT_HEIGHT_M 30.0
#define MAX_HEIGHT_M 10000.0
#define MIN_SPEED_M_S 0.5 /* iNAV takes less to mean its default */

static bool check_range(const char *name, double value, double min, double max, struct error *error)
{
	return isnan(value) || (value >= min && value <= max) ||
	       FAIL(error, "%s must be %g to %g", name, min, max);
}

static struct msp_waypoint item_for_point(const struct command *patrol, struct geo_point point,
					  bool takes_speed)
{
	int16_t speed_cms = takes_speed && !isnan(patrol->speed) ? lround(patrol->speed * 100) : 0;
	struct msp_waypoint item = {
		.action = MSP_ACTION_WAYPOINT,
		.lat_e7 = lround(point.lat * 1e7),
		.lon_e7 = lround(point.lon * 1e7),
		.altitude_cm =
			lround((isnan(patrol->height) ? DEFAULT_HEIGHT_M : patrol->height) * 100),
		.p1 = speed_cms,
	};

	if (patrol->dwell > 0) {
		item.action = MSP_ACTION_POSHOLD_TIME;
		item.p1 = (int16_t)ceil(patrol->dwell);
		item.p2 = speed_cms;
	}
	return item;
}

static void append(struct mission *mission, struct msp_waypoint item)
{
	item.number = mission->count + 1;
	mission->items[mission->count++] = item;
}

bool mission_for_patrol(const struct command *patrol, const struct identity *identity,
			struct mission *out, struct error *error)
{
	int points = (int)patrol->point_count;
	bool jumps = points * patrol->loops + 1 > identity->capacity;
	int written = jumps ? points : points * patrol->loops;

	/* iNAV will not arm with a JUMP to the item just before it. */
	if (jumps && (points + 2 > identity->capacity || points < 2))
		return FAIL(error, "the patrol does not fit: the aircraft holds %d mission items",
			    identity->capacity);
	if (!check_range("the height", patrol->height, 1, MAX_HEIGHT_M, error) ||
	    !check_range("the speed", patrol->speed, MIN_SPEED_M_S, INT16_MAX / 100.0, error) ||
	    !check_range("the time at each point", patrol->dwell, 0, INT16_MAX, error))
		return false;

	out->count = 0;
	for (int i = 0; i < written; i++) {
		append(out, item_for_point(patrol, patrol->points[i % points],
					   identity->platform != MSP_PLATFORM_AIRPLANE));
		if (!out->items[i].lat_e7 && !out->items[i].lon_e7)
			return FAIL(error, "point %d is at 0, 0, which iNAV takes for home", i + 1);
	}

	/* p3 is the live counter, which must read as the first loop until the mission starts. */
	int16_t repeats = patrol->loops - 1;

	if (jumps)
		append(out,
		       (struct msp_waypoint){
			       .action = MSP_ACTION_JUMP, .p1 = 1, .p2 = repeats, .p3 = repeats });
	append(out, (struct msp_waypoint){
			    .action = MSP_ACTION_RTH, .p1 = 1, .flag = MSP_WP_FLAG_LAST });
	return true;
}

const struct msp_waypoint *mission_patrol_jump(const struct mission *mission)
{
	const struct msp_waypoint *item = &mission->items[mission->count - 2];

	return item->action == MSP_ACTION_JUMP ? item : NULL;
}
