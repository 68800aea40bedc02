/* Places as people type them, with blanks, lines or semicolons between:
 *
 *	40m,-12m	metres north and east of home
 *	47.001N,8.002E	latitude and longitude; also 47.001deg,8.002deg
 *	40,-12		either, where the numbers leave no doubt
 *
 * Any of them may end in @HEIGHT. fleetctl(1) has the rules for bare numbers. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/geo/geo.h"

/* What helps to tell bare degrees from bare metres. */
struct place_hints {
	const struct geo_point *vehicles; /* where those concerned are, as far as is known */
	size_t vehicle_count;
	bool no_home; /* there is none that metres could count from */
};

/* A new list of {north, east, altitude?}, or else of {lat, lon, altitude?}. NULL if a place is
 * malformed or ambiguous. */
json_t *points_from_text(const char *text, struct place_hints hints, struct error *error);

/* Checks only the spelling, which needs no hints. */
bool points_are_well_formed(const char *text, struct error *error);

/* Of an object's members lat and lon, or north and east. NAN where it has none. */
struct geo_point point_from_json(const json_t *object);
struct geo_offset offset_from_json(const json_t *object);

/* The home in a vehicle's view. */
struct geo_point point_of_home(const json_t *view);
