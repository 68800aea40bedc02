/* A whole command or route against the geofence, from where a vehicle is now. Where no fence
 * applies, only the default ceiling does. Refusals are whole sentences. */
#pragma once

#include "libcommon/geo/fence.h"
#include "libcommon/vehicle/command.h"
#include "libcommon/vehicle/telemetry.h"

/* NAN is unknown. */
struct whereabouts {
	struct geo_point position, home;
	double height, target_height; /* above home */
	double home_altitude;	      /* above sea */
	bool on_wheels;		      /* so that no height is checked */
};

/* Leaves out what is stale. A vehicle that has no home yet will make one where it stands. */
struct whereabouts whereabouts_of(const struct telemetry *telemetry, bool on_wheels,
				  int64_t now_ms);

/* That the vehicle has a position, if it needs one: the least that any movement takes. */
bool clearance_to_move(const struct fence *fence, const struct whereabouts *vehicle,
		       struct error *error);

/* Targets, heights whether given or not, every leg and the trip home. A patrol is checked from its
 * `item` on. Safety commands, disarm and cancel are always cleared. */
bool clearance_for_command(const struct fence *fence, const struct whereabouts *vehicle,
			   const struct command *command, struct error *error);

/* A route that is stored to be flown later, so that it needs no position: its points, its legs, and
 * the trips from and to home if that is known. */
bool clearance_for_plan(const struct fence *fence, const struct whereabouts *vehicle,
			const struct geo_point *points, size_t count, struct error *error);

/* A route, which may be empty, that the vehicle is to follow now. */
bool clearance_to_follow(const struct fence *fence, const struct whereabouts *vehicle,
			 const struct geo_point *points, size_t count, struct error *error);

bool clearance_for_height(const struct fence *fence, const struct whereabouts *vehicle,
			  double above_home, struct error *error);
