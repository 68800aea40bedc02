/* A route is a mission of waypoints alone. This is its JSON, as users write it:
 * [{lat, lon, altitude?, datum?, speed?, hold?}]. What a point leaves out is NAN in its item. */
#pragma once

#include "libcommon/base/json.h"
#include "libcommon/mission/mission.h"

/* What a command may ask for. The ceiling and the vehicle's own top speed come on top of these. */
enum { ROUTE_MIN_SPEED_M_S = 1, ROUTE_MAX_SPEED_M_S = 100, ROUTE_MAX_HOLD_S = 300 };
enum { ROUTE_MIN_ALTITUDE_M = -500, ROUTE_MAX_ALTITUDE_M = 10000 };

/* Reads home, sea or ground, in any letter case. */
bool route_read_datum(const char *word, enum mission_datum *out, struct error *error);

/* `datum` is for the points that name none. A refusal names the point and leaves `out` empty. */
bool route_from_json(const json_t *points, enum mission_datum datum, struct mission *out,
		     struct error *error);

/* Names a point's datum only if it is not `datum`. */
json_t *route_to_json(const struct mission *route, enum mission_datum datum);

/* NAN if the item has no altitude, or its datum's level is not known. */
double route_height_above_home(const struct mission_item *item, double home_altitude);
