/* Where a file's missions may take a vehicle, for a check against the geofence. */
#pragma once

#include "libcommon/mission/file.h"

/* {points: [[lat, lon], ...], heights: [...]}. The points are one line over every leg that may be
 * flown, in which a jump's is walked there and back, as is the way from home to each rally point.
 * Each height is above home, or null if that cannot be known. `home` and its height above sea are
 * the vehicle's, and may be NAN. */
json_t *mission_file_path(const struct mission_file *file, struct geo_point home,
			  double home_altitude);
