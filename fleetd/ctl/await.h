/* Waits for a command's effect. Only what the vehicle reports after the command ends a wait. */
#pragma once

#include "fleetd/ctl/ctl.h"
#include "fleetd/ctl/words.h"
#include "libcommon/geo/points.h"
#include "libcommon/vehicle/command.h"

struct goal {
	enum command_kind kind;	      /* takeoff, goto, land or return_home */
	double north, east, altitude; /* NAN where any will do */
	double within;		      /* metres; 0 leaves it to the link */
	int64_t task;		      /* from the command's answer */
	bool was_armed;		      /* during this wait */
	struct geo_point point;	      /* in place of north and east, if those are NAN */
};

enum { GOAL_PENDING = -1 };

/* GOAL_PENDING or an exit status, and how things stand in words. `waited_s` is the time from the
 * command's answer to the request for the view. */
int goal_judge(struct goal *goal, const json_t *view, double waited_s, struct words *words);

/* Shows the progress and returns the exit status. Under --json it prints the last view. */
int goal_await(struct ctl *ctl, const char *vehicle, struct goal *goal, double timeout_s);
