/* A vehicle in DroneOS's words, with north and east in place of latitude and longitude; see
 * muster-api(7). */
#pragma once

#include "fleetd/fleet/drone.h"

/* A view is rendered once for all who ask within one step, and as of that step's end. So an age may
 * read up to this much too old, and never too young. */
enum { VIEW_STEP_MS = 100 };
int64_t view_moment(int64_t now_ms);

/* JSON text, borrowed until the next call or change. */
const char *view_text(struct drone *drone, int64_t now_ms, size_t *length) NEVER_NULL;

/* Each of these is a new value. The view with `raw` and `home_z`: */
json_t *view_with_raw(struct drone *drone, int64_t now_ms);

json_t *view_patrol(struct drone *drone, bool raw);

/* The active job, marked `stale` while its arbiter is away; null if there is none. */
json_t *view_job(const struct drone *drone);
