#include "libcommon/mission/route.h"

#include "libcommon/base/params.h"

#include <math.h>
#include <strings.h>

static const struct param point_params[] = {
	{ .name = "lat", .type = PARAM_NUMBER, .required = true, .min = -90, .max = 90 },
	{ .name = "lon", .type = PARAM_NUMBER, .required = true, .min = -180, .max = 180 },
	{ .name = "altitude",
	  .type = PARAM_NUMBER,
	  .min = ROUTE_MIN_ALTITUDE_M,
	  .max = ROUTE_MAX_ALTITUDE_M },
	{ .name = "datum", .type = PARAM_TEXT },
	{ .name = "speed",
	  .type = PARAM_NUMBER,
	  .min = ROUTE_MIN_SPEED_M_S,
	  .max = ROUTE_MAX_SPEED_M_S },
	{ .name = "hold", .type = PARAM_NUMBER, .min = 0, .max = ROUTE_MAX_HOLD_S },
	{ 0 },
};

bool route_read_datum(const char *word, enum mission_datum *out, struct error *error)
{
	for (*out = 0; mission_datum_names[*out]; (*out)++)
		if (strcasecmp(word, mission_datum_names[*out]) == 0)
			return true;
	return FAIL(error, "datum must be home, sea or ground");
}

static bool read_point(const json_t *given, enum mission_datum datum, struct mission_item *out,
		       struct error *error)
{
	if (!json_is_object(given))
		return FAIL(error, "expected an object with lat and lon");

	/* A misspelt altitude must not pass for none. */
	json_t *point = params_check(point_params, given, PARAMS_REFUSE_UNKNOWN, error);

	if (!point)
		return false;
	*out = mission_item_of(MISSION_WAYPOINT);
	out->point =
		(struct geo_point){ json_get_number(point, "lat"), json_get_number(point, "lon") };
	out->altitude = json_get_number(point, "altitude");
	out->speed = json_get_number(point, "speed");
	out->hold = json_get_number(point, "hold");
	out->datum = datum;

	bool ok = !json_object_get(point, "datum") ||
		  route_read_datum(json_get_text(point, "datum"), &out->datum, error);

	json_decref(point);
	return ok;
}

bool route_from_json(const json_t *points, enum mission_datum datum, struct mission *out,
		     struct error *error)
{
	size_t count = json_array_size(points);

	*out = (struct mission){ 0 };
	if (count < 1 || count > MISSION_MAX_ITEMS)
		return FAIL(error, "a route has 1 to %d points, not %zu", MISSION_MAX_ITEMS, count);
	for (size_t i = 0; i < count; i++) {
		struct mission_item item;
		struct error cause;

		if (!read_point(json_array_get(points, i), datum, &item, &cause)) {
			mission_clear(out);
			return FAIL(error, "point %zu: %s", i + 1, cause.text);
		}
		mission_append(out, item);
	}
	return true;
}

static json_t *number_or_absent(double value)
{
	return isnan(value) ? NULL : json_real(value);
}

json_t *route_to_json(const struct mission *route, enum mission_datum datum)
{
	json_t *points = json_array();

	for (size_t i = 0; i < route->count; i++) {
		const struct mission_item *item = &route->items[i];

		json_array_append_new(
			points,
			json_pack("{so so so* ss* so* so*}", "lat",
				  json_number_or_null(item->point.lat), "lon",
				  json_number_or_null(item->point.lon), "altitude",
				  number_or_absent(item->altitude), "datum",
				  item->datum == datum ? NULL : mission_datum_names[item->datum],
				  "speed", number_or_absent(item->speed), "hold",
				  number_or_absent(item->hold)));
	}
	return points;
}

double route_height_above_home(const struct mission_item *item, double home_altitude)
{
	if (item->datum == DATUM_HOME)
		return item->altitude;
	return item->datum == DATUM_SEA ? item->altitude - home_altitude : NAN;
}
