/* The geofence: one polygon to stay in, some to stay out of, and a ceiling. Every check is exact,
 * and its time depends on the number of corners alone. A fence holds no pointer; a zeroed one is
 * unset, and passes every check. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/geo/geo.h"

/* Retained by jobd, as {fence}: the form of fence_to_json() with `updated` and `by`, or null.
 * A reader keeps the last fence that it heard while jobd or brokerd is away. */
#define FENCE_TOPIC "site.fence"

enum { FENCE_MAX_CORNERS = 64, FENCE_MAX_EXCLUSIONS = 32 };

#define FENCE_DEFAULT_CEILING_M 120.0 /* above home, where no fence says otherwise */
#define FENCE_MARGIN_M 3.0	      /* between a target and the inclusion's edge */
#define FENCE_MAX_SPAN_M 2000.0

struct fence_polygon {
	size_t count;
	struct geo_point corners[FENCE_MAX_CORNERS];
};

struct fence {
	bool set;
	double ceiling; /* m above home */
	struct fence_polygon inclusion;
	size_t exclusion_count;
	struct fence_polygon exclusions[FENCE_MAX_EXCLUSIONS];
};

/* Reads and validates {inclusion, exclusions?, max_altitude_m?}. JSON's null is no fence. A refusal
 * leaves `out` as it was. */
bool fence_from_json(const json_t *json, struct fence *out, struct error *error);
json_t *fence_to_json(const struct fence *fence);

/* Takes a payload of FENCE_TOPIC. One that is empty or cannot be read changes nothing. */
void fence_hear(struct fence *fence, const void *payload, size_t length);

/* Whether it binds a vehicle with that home: one inside the inclusion, or one that is unknown. */
bool fence_applies(const struct fence *fence, struct geo_point home);

/* Each refusal is a predicate, such as "is outside the geofence", for the caller to put a subject
 * before. What is unknown is refused. */

/* A place to go to: inside by the margin, and in no exclusion. */
bool fence_check_point(const struct fence *fence, struct geo_point point, struct error *error);

/* A straight line, its ends included, which may use the margin. */
bool fence_check_leg(const struct fence *fence, struct geo_point from, struct geo_point to,
		     struct error *error);

/* Against the ceiling that binds a vehicle with that home: the fence's, or else the default. */
bool fence_check_ceiling(const struct fence *fence, struct geo_point home, double above_home,
			 struct error *error);

bool fence_check_height(const struct fence *fence, double above_home, struct error *error);

/* A whole disc, as a target. */
bool fence_check_circle(const struct fence *fence, struct geo_point centre, double radius,
			struct error *error);

/* Every leg between a point and a disc that has passed fence_check_circle(). */
bool fence_check_fan(const struct fence *fence, struct geo_point from, struct geo_point centre,
		     double radius, struct error *error);
