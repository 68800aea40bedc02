#include "libcommon/vehicle/telemetry.h"

#include <math.h>

#define AT(member) offsetof(struct telemetry, member)

static const struct group {
	const char *name;
	size_t at_ms;
	struct field {
		const char *name;
		size_t offset;
	} fields[6];
} groups[] = {
	{ "position",
	  AT(position.at_ms),
	  { { "lat", AT(position.point.lat) },
	    { "lon", AT(position.point.lon) },
	    { "altitude", AT(position.altitude) } } },
	{ "height",
	  AT(height.at_ms),
	  { { "above_home", AT(height.above_home) }, { "climb", AT(height.climb) } } },
	{ "motion",
	  AT(motion.at_ms),
	  { { "speed", AT(motion.speed) }, { "course", AT(motion.course) } } },
	{ "attitude",
	  AT(attitude.at_ms),
	  { { "roll", AT(attitude.roll) },
	    { "pitch", AT(attitude.pitch) },
	    { "heading", AT(attitude.heading) } } },
	{ "gps",
	  AT(gps.at_ms),
	  { { "fix", AT(gps.fix) },
	    { "satellites", AT(gps.satellites) },
	    { "hdop", AT(gps.hdop) } } },
	{ "battery",
	  AT(battery.at_ms),
	  { { "voltage", AT(battery.voltage) },
	    { "current", AT(battery.current) },
	    { "percent", AT(battery.percent) },
	    { "used_mah", AT(battery.used_mah) },
	    { "warning", AT(battery.warning) } } },
	{ "home",
	  AT(home.at_ms),
	  { { "lat", AT(home.point.lat) },
	    { "lon", AT(home.point.lon) },
	    { "altitude", AT(home.altitude) } } },
	{ "target",
	  AT(target.at_ms),
	  { { "lat", AT(target.point.lat) },
	    { "lon", AT(target.point.lon) },
	    { "above_home", AT(target.above_home) } } },
	{ "signal", AT(signal.at_ms), { { "percent", AT(signal.percent) } } },
};

static void *member(const struct telemetry *telemetry, size_t offset)
{
	return (char *)telemetry + offset;
}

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

int64_t age_from_json(const json_t *age, int64_t stamp_ms)
{
	return json_is_integer(age) ? stamp_ms - json_integer_value(age) : 0;
}

struct telemetry telemetry_unknown(void)
{
	return telemetry_from_json(NULL, 0);
}

static json_t *group_to_json(const struct telemetry *telemetry, const struct group *group,
			     int64_t stamp_ms)
{
	int64_t at_ms = *(int64_t *)member(telemetry, group->at_ms);

	if (!at_ms)
		return json_null();

	json_t *json = json_pack("{so}", "age_ms", age_to_json(at_ms, stamp_ms));

	for (const struct field *field = group->fields; field->name; field++)
		json_object_set_new_nocheck(
			json, field->name,
			json_number_or_null(*(double *)member(telemetry, field->offset)));
	return json;
}

json_t *telemetry_to_json(const struct telemetry *telemetry, int64_t stamp_ms)
{
	json_t *json = json_object();

	for (size_t i = 0; i < ARRAY_LEN(groups); i++)
		json_object_set_new_nocheck(json, groups[i].name,
					    group_to_json(telemetry, &groups[i], stamp_ms));
	return json;
}

struct telemetry telemetry_from_json(const json_t *json, int64_t stamp_ms)
{
	struct telemetry telemetry = { 0 };

	for (size_t i = 0; i < ARRAY_LEN(groups); i++) {
		const json_t *group = json_object_get(json, groups[i].name);

		*(int64_t *)member(&telemetry, groups[i].at_ms) =
			age_from_json(json_object_get(group, "age_ms"), stamp_ms);
		for (const struct field *field = groups[i].fields; field->name; field++)
			*(double *)member(&telemetry, field->offset) =
				json_get_number(group, field->name);
	}
	return telemetry;
}
