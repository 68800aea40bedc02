/* When a schedule's turns fall due, also across a step of the clock. No I/O and no clock. */
#pragma once

#include "libcommon/base/json.h"

#include <time.h>

/* Of "6:30" or "06:30"; or -1. */
int timing_minute_of_day(const json_t *value);

/* When a schedule that was last due at `due` is due next: after `now`, so none is made up for. */
time_t timing_next(const json_t *schedule, time_t due, time_t now);

/* A member that is a time, or 0. */
time_t timing_member(const json_t *object, const char *key);

/* When the schedule's stored turn is really due. `step` is how far the clock was seen to jump
 * since the last look; a step back is also noticed if nobody saw it. */
time_t timing_due(const json_t *schedule, time_t now, time_t step);
