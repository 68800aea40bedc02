#include "libcommon/vehicle/telemetry.h"

#include <math.h>

/* A group, with the moment of its report; a value in it; and a place, to a centimetre. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of members */
#define REPORT(group, ...) GROUP(#group, AGE("age_ms", group.at_ms), __VA_ARGS__)
#define VALUE(group, name) FIELD_AS(#name, group.name, .decimals = 3)
#define PLACE(group)                                     \
	FIELD_AS("lat", group.point.lat, .decimals = 7), \
		FIELD_AS("lon", group.point.lon, .decimals = 7)
/* NOLINTEND(bugprone-macro-parentheses) */

#define SHAPE_OF struct telemetry
const struct shape_field telemetry_shape[] = {
	REPORT(position, PLACE(position), VALUE(position, altitude)),
	REPORT(height, VALUE(height, above_home), VALUE(height, climb)),
	REPORT(motion, VALUE(motion, speed), VALUE(motion, course)),
	REPORT(attitude, VALUE(attitude, roll), VALUE(attitude, pitch), VALUE(attitude, heading)),
	REPORT(gps, VALUE(gps, fix), VALUE(gps, satellites), VALUE(gps, hdop)),
	REPORT(battery, VALUE(battery, voltage), VALUE(battery, current), VALUE(battery, percent),
	       VALUE(battery, used_mah), VALUE(battery, warning)),
	REPORT(home, PLACE(home), VALUE(home, altitude)),
	REPORT(target, PLACE(target), VALUE(target, above_home)),
	REPORT(signal, VALUE(signal, percent)),
	{ 0 },
};
#undef SHAPE_OF

double telemetry_home_altitude(const struct telemetry *telemetry)
{
	return isnan(telemetry->home.altitude)
		       ? telemetry->position.altitude - telemetry->height.above_home
		       : telemetry->home.altitude;
}

bool reported_within(int64_t at_ms, int64_t now_ms, int64_t limit_ms)
{
	return at_ms && now_ms - at_ms < limit_ms;
}

json_t *age_to_json(int64_t at_ms, int64_t stamp_ms)
{
	return at_ms ? json_integer(stamp_ms - at_ms) : json_null();
}

struct telemetry telemetry_unknown(void)
{
	struct telemetry telemetry = { 0 };

	shape_clear(telemetry_shape, &telemetry);
	return telemetry;
}

json_t *telemetry_to_json(const struct telemetry *telemetry, int64_t stamp_ms)
{
	return shape_to_json(telemetry_shape, telemetry, stamp_ms);
}
