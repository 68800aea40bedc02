#include "broker/mavlink/driver/route.h"

#include <math.h>
#include <sys/param.h>

enum { ITEMS_PER_VISIT = 3, CLOSING_ITEMS = 2, PART_WAIT_S = 45, CLIMB_PITCH_DEGREES = 15 };
#define PLANE_CLIMB_OUT_M 30.0

static struct mav_mission_item_int item_at(const struct mav_profile *profile, uint16_t command,
					   struct geo_point place, double altitude,
					   enum mission_datum datum)
{
	return (struct mav_mission_item_int){
		.command = command,
		.frame = datum == DATUM_SEA ? MAV_FRAME_GLOBAL : MAV_FRAME_GLOBAL_RELATIVE_ALT,
		.param4 = profile->is_px4 ? NAN : 0, /* to PX4, 0 is north */
		.x = (int32_t)lround(place.lat * 1e7),
		.y = (int32_t)lround(place.lon * 1e7),
		.z = (float)altitude,
		.autocontinue = 1,
	};
}

static struct mav_mission_item_int placeless(uint16_t command)
{
	return (struct mav_mission_item_int){ .command = command,
					      .frame = MAV_FRAME_MISSION,
					      .autocontinue = 1 };
}

static void add_wait(struct mav_items *list, struct mav_mission_item_int waypoint, double seconds)
{
	waypoint.command = MAV_CMD_NAV_LOITER_TIME;
	waypoint.param1 = (float)seconds;
	mav_items_append(list, waypoint);
}

static void add_speed(struct mav_items *list, const struct mav_profile *profile, double speed)
{
	struct mav_mission_item_int item = placeless(MAV_CMD_DO_CHANGE_SPEED);

	item.param1 = profile->speed_type;
	item.param2 = (float)speed;
	item.param3 = -1;
	mav_items_append(list, item);
}

static void add_takeoff(struct mav_items *list, const struct mav_route_plan *plan,
			const struct mission_item *first)
{
	struct mav_mission_item_int item = item_at(plan->profile, MAV_CMD_NAV_TAKEOFF, plan->place,
						   first->altitude, first->datum);

	/* A plane climbs straight ahead until it has this height. */
	if (plan->profile->kind == KIND_PLANE) {
		item.param1 = CLIMB_PITCH_DEGREES;
		item.frame = MAV_FRAME_GLOBAL_RELATIVE_ALT;
		item.z = (float)fmin(first->altitude, PLANE_CLIMB_OUT_M);
	}
	mav_items_append(list, item);
}

/* A point without a height keeps that of the point before. */
static struct mission_item visit_after(const struct mav_route_plan *plan, int visit,
				       const struct mission_item *before)
{
	struct mission_item point = command_waypoint(plan->patrol, visit);

	if (plan->profile->kind == KIND_ROVER) {
		point.altitude = 0;
		point.datum = DATUM_HOME;
	} else if (isnan(point.altitude)) {
		point.altitude = before->altitude;
		point.datum = before->datum;
	}
	return point;
}

struct mav_route mav_route_build(const struct mav_route_plan *plan)
{
	const struct mav_profile *profile = plan->profile;
	struct mav_route route = { .first = plan->first, .start = profile->has_home_item };
	struct mav_items *list = &route.list;
	struct mission_item point = { .altitude = plan->height, .datum = DATUM_HOME };
	struct mav_mission_item_int waypoint =
		item_at(profile, MAV_CMD_NAV_WAYPOINT, plan->place, 0, DATUM_SEA);
	int left = command_visits(plan->patrol) - plan->first;
	size_t reserved = ITEMS_PER_VISIT + CLOSING_ITEMS + plan->landing->count;
	double speed = NAN;

	if (profile->has_home_item)
		mav_items_append(list, waypoint);
	for (; route.visits < MIN(left, plan->max_visits); route.visits++) {
		if (route.visits && list->count + reserved > plan->max_items)
			break;
		point = visit_after(plan, plan->first + route.visits, &point);
		if (plan->takes_off && !route.visits)
			add_takeoff(list, plan, &point);
		if (point.speed > 0 && point.speed != speed)
			add_speed(list, profile, speed = point.speed);

		/* ArduPilot cuts a wait to whole seconds. */
		double hold = ceil(fmax(point.hold, 0));

		waypoint = item_at(profile, MAV_CMD_NAV_WAYPOINT, point.point, point.altitude,
				   point.datum);
		waypoint.param1 = profile->waits_at_waypoints ? (float)hold : 0;
		mav_items_append(list, waypoint);
		if (hold > 0 && !profile->waits_at_waypoints)
			add_wait(list, waypoint, hold);
	}
	route.end = list->count;
	route.is_last_part = route.visits == left;
	if (!route.is_last_part)
		add_wait(list, waypoint, PART_WAIT_S);
	if (!route.is_last_part || !plan->landing->count)
		mav_items_append(list, placeless(MAV_CMD_NAV_RETURN_TO_LAUNCH));
	for (size_t i = 0; i < plan->landing->count; i++)
		mav_items_append(list, plan->landing->items[i]);
	return route;
}

struct mav_items mav_route_way_down(const struct mav_route_plan *plan)
{
	struct mav_items list = { 0 };

	if (plan->profile->has_home_item)
		mav_items_append(&list, item_at(plan->profile, MAV_CMD_NAV_WAYPOINT, plan->place, 0,
						DATUM_SEA));
	mav_items_append(&list, placeless(MAV_CMD_NAV_RETURN_TO_LAUNCH));
	for (size_t i = 0; i < plan->landing->count; i++)
		mav_items_append(&list, plan->landing->items[i]);
	return list;
}

/* A jump would lead somewhere else once the items have new numbers. */
struct mav_items mav_route_landing(const struct mav_items *held)
{
	bool lands = false;

	for (size_t i = held->count; i-- > 0 && held->items[i].command != MAV_CMD_DO_JUMP;) {
		lands |= held->items[i].command == MAV_CMD_NAV_LAND;
		if (lands && held->items[i].command == MAV_CMD_DO_LAND_START)
			return mav_items_copy(held->items + i, held->count - i);
	}
	return (struct mav_items){ 0 };
}

static int count_waypoints(const struct mav_items *list, size_t from, size_t to)
{
	int count = 0;

	for (size_t i = from; i < MIN(to, list->count); i++)
		count += list->items[i].command == MAV_CMD_NAV_WAYPOINT;
	return count;
}

static bool goes_the_same_way(const struct mav_route *route, const struct mav_items *held)
{
	for (size_t i = route->start; i < held->count && route->list.count == held->count; i++) {
		const struct mav_mission_item_int *ours = &route->list.items[i],
						  *its = &held->items[i];

		if (ours->command != its->command || (ours->command == MAV_CMD_NAV_WAYPOINT &&
						      (ours->x != its->x || ours->y != its->y)))
			return false;
	}
	return route->list.count == held->count;
}

bool mav_route_recognise(const struct mav_profile *profile, const struct command *patrol,
			 const struct mav_items *held, struct mav_route *out)
{
	struct mav_items landing = mav_route_landing(held);
	size_t start = profile->has_home_item;
	int visits = count_waypoints(held, start, held->count - landing.count);
	int latest = MIN(MAX(patrol->item, patrol->start), command_visits(patrol) - visits);
	struct mav_route_plan plan = {
		profile,
		patrol,
		&landing,
		.max_visits = visits,
		.max_items = SIZE_MAX,
		.takes_off =
			held->count > start && held->items[start].command == MAV_CMD_NAV_TAKEOFF,
	};
	bool matches = false;

	/* The item that jobd knows lies in this part, or ended the part before. With short loops
	 * several parts look alike, and the earliest claims the least. */
	for (plan.first = MAX(patrol->start, patrol->item - visits);
	     visits && !matches && plan.first <= MIN(latest + 1, command_visits(patrol) - visits);
	     plan.first++) {
		*out = mav_route_build(&plan);
		matches = goes_the_same_way(out, held);
		if (!matches)
			mav_items_clear(&out->list);
	}
	mav_items_clear(&landing);
	return matches;
}

int mav_route_visit(const struct mav_route *route, size_t seq)
{
	if (seq >= route->end)
		return route->first + route->visits;
	return route->first +
	       MIN(count_waypoints(&route->list, route->start, seq), route->visits - 1);
}

size_t mav_route_next_move(const struct mav_route *route, size_t seq)
{
	while (seq + 1 < route->list.count &&
	       route->list.items[seq].command == MAV_CMD_DO_CHANGE_SPEED)
		seq++;
	return seq;
}

struct geo_point mav_route_place(const struct mav_route *route, size_t seq)
{
	return (struct geo_point){ route->list.items[seq].x / 1e7, route->list.items[seq].y / 1e7 };
}
