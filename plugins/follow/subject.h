/* The subject is the person or thing that is followed: which track it is, and where it has been.
 * No I/O and no clock. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/geo/geo.h"

#define SUBJECT_FIRST_RADIUS_M 15.0

struct subject {
	const char *label;
	struct geo_offset place; /* where it was last seen, or is said to be */
	int64_t track;		 /* 0 until it is found */
	double seen_s;		 /* in real seconds, since it also walks during a hold */

	json_t *path; /* borrowed: [[north, east], ...], thinned out when it grows long */
	struct geo_offset marked;
	double walked, stride;
};

/* Takes a message of /detections, and returns whether the subject is in it. */
bool subject_update(struct subject *subject, const json_t *detections, double now_s);
