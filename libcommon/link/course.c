#include "libcommon/link/course.h"

#include "libcommon/mission/route.h"

#include <math.h>

enum {
	PACE_MS = 1000,	   /* between the steps of a moving target */
	STALL_MS = 120000, /* without coming a metre nearer */
	RING_MIN_POINTS = 8,
};
#define ORBIT_RADIUS_M 20.0
#define ORBIT_SPEED_M_S 3.0

bool course_is_homing(const struct course *course)
{
	return course->command.kind == COMMAND_RETURN_HOME ||
	       (course->command.kind == COMMAND_PATROL &&
		course->item >= command_visits(&course->command));
}

static bool is_ring(const struct course *course, const struct link_handling *handling)
{
	return course->command.kind == COMMAND_ORBIT && !handling->circles;
}

static struct geo_point position(const struct course_view *view)
{
	return view->telemetry->position.point;
}

static double height_to_go(const struct course *course, const struct course_view *view)
{
	return isnan(course->goal.height)
		       ? 0
		       : fabs(course->goal.height - view->telemetry->height.above_home);
}

/* Targets */

static bool is_paced(const struct course *course, const struct course_view *view)
{
	return view->handling->lag_s > 0 && !isnan(course->goal.speed);
}

static void aim(struct course *course, struct geo_point point, const struct course_view *view)
{
	course->target = course->goal;
	course->target.point = point;
	course->shown = course->reached = false;
	course->target_ms = view->now_ms;
}

static void aim_ahead(struct course *course, struct geo_point from, double seconds,
		      const struct course_view *view)
{
	struct geo_point goal = course->goal.point;
	double stride = course->goal.speed * seconds;

	if (is_paced(course, view) && geo_distance(from, goal) > stride)
		goal = geo_point_towards(from, geo_bearing(from, goal), stride);
	aim(course, goal, view);
}

static bool aims_at_goal(const struct course *course)
{
	return geo_distance(course->target.point, course->goal.point) == 0;
}

static void set_goal(struct course *course, struct geo_point point, const struct course_view *view)
{
	course->goal.point = point;
	course->dwell_ms = 0;
	course->progress_ms = view->now_ms;
	course->nearest = INFINITY;
}

static struct geo_point on_ring(struct course *course, double bearing)
{
	const struct command *orbit = &course->command;

	course->goal.heading = orbit->face_center ? geo_wrap_heading(bearing + 180) : NAN;
	return geo_point_towards(orbit->target, bearing, orbit->radius);
}

static bool is_route(const struct command *command)
{
	return command->kind == COMMAND_PATROL && !*command->mode;
}

/* Takes the height, speed and hold of the item's waypoint too. The trip home keeps the last. */
static struct geo_point take_waypoint(struct course *course, const struct course_view *view)
{
	struct mission_item waypoint = command_waypoint(&course->command, course->item);

	if (view->handling->reach_height > 0)
		course->goal.height = route_height_above_home(
			&waypoint, telemetry_home_altitude(view->telemetry));
	course->goal.speed = waypoint.speed > 0 ? waypoint.speed : NAN;
	course->hold_s = waypoint.hold;
	return waypoint.point;
}

static struct geo_point place_of_item(struct course *course, const struct course_view *view)
{
	const struct command *command = &course->command;

	if (course_is_homing(course))
		return view->telemetry->home.point;
	if (is_route(command))
		return take_waypoint(course, view);
	if (is_ring(course, view->handling))
		return on_ring(course, geo_bearing(command->target, position(view)));
	return command->target;
}

void course_resume(struct course *course, const struct course_view *view)
{
	set_goal(course, place_of_item(course, view), view);
	aim_ahead(course, position(view), view->handling->lag_s + PACE_MS / 2000.0, view);
}

void course_start(struct course *course, const struct command *command,
		  const struct course_view *view)
{
	struct command *own = &course->command;

	*course = (struct course){ .command = *command, .item = command->start };
	if (own->kind == COMMAND_TAKEOFF) {
		own->target = position(view);
		own->height = isnan(own->height) ? TAKEOFF_HEIGHT_M : own->height;
	} else if (own->kind == COMMAND_ORBIT) {
		own->radius = own->radius > 0 ? own->radius : ORBIT_RADIUS_M;
		own->speed =
			fmin(own->speed > 0 ? own->speed : ORBIT_SPEED_M_S, sqrt(2 * own->radius));
	}
	course->goal = (struct link_target){
		.height = view->handling->reach_height > 0 ? own->height : NAN,
		.speed = own->speed > 0 ? own->speed : NAN,
		.heading = own->heading,
	};
	course_resume(course, view);
}

void course_offer(struct course *course, const struct link_target *goal,
		  const struct course_view *view)
{
	course->command.target = goal->point;
	course->goal.height = isnan(goal->height) ? course->goal.height : goal->height;
	course->goal.speed = isnan(goal->speed) ? course->goal.speed : goal->speed;
	course->goal.heading = goal->heading;
	course->offer_ms = view->now_ms;
	course_resume(course, view);
}

bool course_takes_offer(const struct course *course, int64_t now_ms)
{
	return !course->offer_ms || course->dwell_ms ||
	       (course->shown && now_ms - course->offer_ms >= PACE_MS);
}

/* Progress */

/* A moving target waits for a vehicle that falls behind. */
static bool keeps_up(const struct course *course, const struct course_view *view)
{
	const struct link_handling *handling = view->handling;
	double lead = handling->reach + 2 * handling->lag_s * course->goal.speed;

	if (handling->lag_s > 0 && view->now_ms - course->target_ms < PACE_MS)
		return false;
	return course->reached || geo_distance(position(view), course->target.point) <= lead;
}

static bool is_at_goal(const struct course *course, const struct course_view *view)
{
	double reach = view->handling->reach;

	if (course->command.kind == COMMAND_PATROL)
		reach = fmax(reach, course->command.radius);
	return height_to_go(course, view) <= view->handling->reach_height &&
	       (course->reached || geo_distance(position(view), course->goal.point) <= reach);
}

static void go_round(struct course *course, const struct course_view *view)
{
	const struct command *orbit = &course->command;
	double arc = view->handling->lag_s > 0 ? orbit->speed * PACE_MS / 1000
					       : 3 * view->handling->reach;
	double turn = fmin(geo_degrees(arc / orbit->radius), 360.0 / RING_MIN_POINTS);
	double bearing = geo_bearing(orbit->target, course->goal.point);

	set_goal(course, on_ring(course, bearing + (orbit->clockwise ? turn : -turn)), view);
	aim(course, course->goal.point, view);
}

static enum course_step leave_goal(struct course *course, const struct course_view *view)
{
	course->progress_ms = view->now_ms;
	if (course->command.kind == COMMAND_ORBIT)
		return COURSE_GOES_ON;
	if (course->command.kind != COMMAND_PATROL || course_is_homing(course))
		return COURSE_ARRIVED;
	if (!course->dwell_ms)
		course->dwell_ms = view->now_ms;
	if ((double)(view->now_ms - course->dwell_ms) < 1000 * course->hold_s ||
	    (*course->command.mode && !course->last))
		return COURSE_GOES_ON;
	course->item = *course->command.mode ? MODE_ITEMS : course->item + 1;
	course_resume(course, view);
	return COURSE_NEW_TARGET;
}

static bool has_stalled(struct course *course, const struct course_view *view)
{
	double left = geo_distance(position(view), course->goal.point) + height_to_go(course, view);

	if (left < course->nearest - 1) {
		course->nearest = left;
		course->progress_ms = view->now_ms;
	}
	return view->now_ms - course->progress_ms >= STALL_MS;
}

enum course_step course_step(struct course *course, const struct course_view *view)
{
	if (has_stalled(course, view))
		return COURSE_STALLED;
	if (!course->shown)
		return COURSE_GOES_ON;
	if (aims_at_goal(course) && !is_ring(course, view->handling))
		return course->dwell_ms || is_at_goal(course, view) ? leave_goal(course, view)
								    : COURSE_GOES_ON;
	if (!keeps_up(course, view))
		return COURSE_GOES_ON;
	if (aims_at_goal(course))
		go_round(course, view);
	else
		aim_ahead(course, course->target.point, PACE_MS / 1000.0, view);
	return COURSE_NEW_TARGET;
}

/* Words */

void course_name_item(const struct command *route, int item, char *out, size_t size)
{
	int points = (int)route->route.count;

	if (route->loops == 1)
		text_format(out, size, "point %d of %d", item + 1, points);
	else
		text_format(out, size, "point %d of %d, loop %d of %d", item % points + 1, points,
			    item / points + 1, route->loops);
}

void course_describe(const struct course *course, const struct link_handling *handling, char *out,
		     size_t size)
{
	const struct command *command = &course->command;
	const char *going = handling->reach_height > 0 ? "flying" : "driving";
	char item[64] = "its target";

	if (is_route(command))
		course_name_item(command, course->item, item, sizeof(item));
	if (course_is_homing(course))
		text_format(out, size, "returning home");
	else if (command->kind == COMMAND_TAKEOFF)
		text_format(out, size, "going to a height of %g m", command->height);
	else if (is_ring(course, handling))
		text_format(out, size, "orbiting at a radius of %g m", command->radius);
	else if (command->kind == COMMAND_ORBIT)
		text_format(out, size, "orbiting at its own radius, speed and direction");
	else if (course->dwell_ms)
		text_format(out, size, "waiting at %s", item);
	else
		text_format(out, size, "%s to %s", going, item);
}
