/* Turns a command into one target after another: a point, a route, a ring, the way home. It takes
 * the vehicle's reports and the time, and says when there is a new target. */
#pragma once

#include "libcommon/vehicle/command.h"
#include "libcommon/vehicle/telemetry.h"

#define TAKEOFF_HEIGHT_M 10.0 /* unless the command names one */

/* All but the point may be NAN, which keeps what the vehicle has. */
struct link_target {
	struct geo_point point;
	double height; /* m above home; NAN for a rover */
	double speed, heading;
};

/* How a vehicle moves, as its driver knows it. */
struct link_handling {
	double reach;	     /* m: this near, it is at a target. A plane circles it at less */
	double reach_height; /* m; 0 for a vehicle that has no height */

	/* For a vehicle that takes no speed: the seconds by which it trails a moving target, which
	 * is then moved at that speed. 0 gives it whole legs. */
	double lag_s;
	double detour; /* m by which it may leave the straight way to a target */
	bool circles;  /* around each target, because it cannot stand still */
};

struct course {
	struct command command;
	int item;		   /* as in struct task */
	struct link_target goal;   /* of this item */
	struct link_target target; /* the last one given: the goal, or on the way there */
	bool shown, reached;	   /* of the target, by the driver's word */
	bool last;		   /* of an onboard mode's goals */
	int64_t target_ms, dwell_ms, progress_ms, offer_ms;
	double hold_s;	/* how long to stay at the goal */
	double nearest; /* to the goal, since it was set */
};

enum course_step {
	COURSE_GOES_ON,
	COURSE_NEW_TARGET,
	COURSE_ARRIVED, /* at its last goal */
	COURSE_STALLED,
};

struct course_view {
	const struct telemetry *telemetry; /* with a fresh position */
	const struct link_handling *handling;
	int64_t now_ms;
};

/* For takeoff (a climb in place), goto, orbit, patrol and return_home. Both leave a target to give.
 * The second goes on with the item in hand, from where the vehicle is now. */
void course_start(struct course *course, const struct command *command,
		  const struct course_view *view);
void course_resume(struct course *course, const struct course_view *view);

/* An onboard mode's course has no goal until the first of these, which also leaves a target to
 * give. What is NAN stays as it was, the heading aside. The vehicle waits at each goal, and goes
 * home from the one that it has once `last` is set. */
void course_offer(struct course *course, const struct link_target *goal,
		  const struct course_view *view);

/* Whether another may follow yet, without starving a slow radio of the time to show any. */
bool course_takes_offer(const struct course *course, int64_t now_ms);

enum course_step course_step(struct course *course, const struct course_view *view);

/* Whether its goal is home. */
bool course_is_homing(const struct course *course);

void course_describe(const struct course *course, const struct link_handling *handling, char *out,
		     size_t size);

/* A route's item, such as "point 2 of 4, loop 1 of 3". */
void course_name_item(const struct command *route, int item, char *out, size_t size);
