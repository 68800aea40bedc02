/* A whole command or route against the geofence, from where a vehicle is now. Where no fence
 * applies, only the default ceiling does. Refusals are whole sentences. */
#pragma once

#include "libcommon/geo/fence.h"
#include "libcommon/vehicle/command.h"
#include "libcommon/vehicle/telemetry.h"

/* NAN is unknown. */
struct vehicle_place {
	struct geo_point position, home;
	double height, target_height; /* above home */
	double home_altitude;	      /* above sea */
	bool on_wheels;		      /* so that no height is checked */
};

/* Leaves out what is stale. A vehicle that has no home yet will make one where it stands. */
struct vehicle_place vehicle_place_of(const struct telemetry *telemetry, bool on_wheels,
				      int64_t now_ms);

/* Whether the vehicle may move at all: where a fence applies, its position must be known. */
bool fence_allows_moving(const struct fence *fence, const struct vehicle_place *vehicle,
			 struct error *error);

/* Checks a command's targets, its heights, every leg and the trip home. A patrol is checked from
 * its `item` on. Safety commands, disarm and cancel are always allowed. */
bool fence_allows_command(const struct fence *fence, const struct vehicle_place *vehicle,
			  const struct command *command, struct error *error);

/* A route that is stored to be flown later, so that it needs no position: its points, its legs, and
 * the trips from and to home if that is known. */
bool fence_allows_plan(const struct fence *fence, const struct vehicle_place *vehicle,
		       const struct geo_point *points, size_t count, struct error *error);

/* A route, which may be empty, that the vehicle is to follow now. */
bool fence_allows_route(const struct fence *fence, const struct vehicle_place *vehicle,
			const struct geo_point *points, size_t count, struct error *error);

bool fence_allows_height(const struct fence *fence, const struct vehicle_place *vehicle,
			 double above_home, struct error *error);
