#include "libcommon/geo/points.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#define BLANKS " \t"
#define BETWEEN " \t\r\n;"
#define NEAR_M 50000 /* no vehicle is sent further from its home */

/* Nobody types millimetres, and fewer decimals of a degree are too coarse to fly to. */
enum { DEGREE_DECIMALS = 3 };

enum unit { UNIT_UNKNOWN, UNIT_METRES, UNIT_DEGREES };

struct typed_number {
	double value;
	enum unit unit;
	size_t decimals;
};

struct typed_place {
	struct typed_number first, second;
	double height; /* or NAN */
};

static bool take_word(const char **at, const char *word)
{
	bool there = strncmp(*at, word, strlen(word)) == 0;

	*at += there ? strlen(word) : 0;
	return there;
}

static bool take_number(const char **at, struct typed_number *out)
{
	char word[40];

	*at += strspn(*at, BLANKS);

	size_t length = strspn(*at, "+-.0123456789eE");

	/* A last E means east, and is no exponent. */
	length -= length && (*at)[length - 1] == 'E';
	TEXT_SET(word, "%.*s", (int)length, *at);
	*at += length;
	*out = (struct typed_number){
		.decimals = strchr(word, '.') ? strspn(strchr(word, '.') + 1, "0123456789") : 0
	};
	return length < sizeof(word) && text_to_number(word, &out->value);
}

static bool take_coordinate(const char **at, const char *positive, const char *negative,
			    struct typed_number *out)
{
	if (!take_number(at, out))
		return false;
	if (take_word(at, "m")) {
		out->unit = UNIT_METRES;
		return true;
	}
	if (take_word(at, "deg") || take_word(at, "°"))
		out->unit = UNIT_DEGREES;

	bool negated = take_word(at, negative);

	if (!negated && !take_word(at, positive))
		return true;
	if (out->value < 0)
		return false;
	out->unit = UNIT_DEGREES;
	out->value = negated ? -out->value : out->value;
	return true;
}

static bool take_place(const char **at, struct typed_place *out)
{
	struct typed_number height = { .value = NAN };

	if (!take_coordinate(at, "N", "S", &out->first))
		return false;
	*at += strspn(*at, BLANKS);
	if (!take_word(at, ",") || !take_coordinate(at, "E", "W", &out->second))
		return false;
	if (take_word(at, "@")) {
		if (!take_number(at, &height))
			return false;
		take_word(at, "m");
	}
	out->height = height.value;
	return strchr(BETWEEN, **at) &&
	       (!out->first.unit || !out->second.unit || out->first.unit == out->second.unit);
}

static bool is_near_a_vehicle(struct geo_point point, struct place_hints hints)
{
	for (size_t i = 0; i < hints.vehicle_count; i++)
		if (geo_distance(hints.vehicles[i], point) <= NEAR_M)
			return true;
	return false;
}

static enum unit unit_of(const struct typed_place *place, struct place_hints hints)
{
	const struct geo_point point = { place->first.value, place->second.value };
	bool fine = place->first.decimals >= DEGREE_DECIMALS ||
		    place->second.decimals >= DEGREE_DECIMALS;

	if (place->first.unit || place->second.unit)
		return place->first.unit ?: place->second.unit;
	/* Longitude before latitude is a common slip. */
	if (!geo_is_valid(point))
		return fine && geo_is_valid((struct geo_point){ point.lon, point.lat })
			       ? UNIT_UNKNOWN
			       : UNIT_METRES;

	bool near = is_near_a_vehicle(point, hints);

	if (hints.no_home)
		return fine || near ? UNIT_DEGREES : UNIT_UNKNOWN;
	if (fine)
		return near || !hints.vehicle_count ? UNIT_DEGREES : UNIT_UNKNOWN;
	return near ? UNIT_UNKNOWN : UNIT_METRES;
}

bool points_are_well_formed(const char *text, struct error *error)
{
	struct typed_place place;

	text += text_bom_length(text, strlen(text));
	for (size_t number = 1; *(text += strspn(text, BETWEEN)); number++) {
		const char *start = text;

		if (!take_place(&text, &place))
			return FAIL(error,
				    "point %zu, '%.*s', is neither NORTH,EAST in metres, such as "
				    "50,-12.5, nor LAT,LON, such as 47.001,8.002",
				    number, (int)MIN(strcspn(start, BETWEEN), 60), start);
	}
	return true;
}

/* All places of a list have one unit, so one that leaves no doubt settles it for the others. */
static bool find_unit(const char *text, struct place_hints hints, enum unit *unit,
		      struct error *error)
{
	struct typed_place place;
	size_t number = 0;
	double a = 0, b = 0;

	*unit = UNIT_UNKNOWN;
	while (*(text += strspn(text, BETWEEN)) && take_place(&text, &place)) {
		enum unit own = unit_of(&place, hints);

		number++;
		a = place.first.value;
		b = place.second.value;
		if (own && *unit && own != *unit)
			return FAIL(error,
				    "point %zu, '%.10g,%.10g', reads as %s, unlike those before it",
				    number, a, b, own == UNIT_METRES ? "metres" : "degrees");
		*unit = *unit ?: own;
	}
	return *unit || !number ||
	       FAIL(error,
		    "%.10g,%.10g could be metres or degrees: write %.10gm,%.10gm or "
		    "%.10gdeg,%.10gdeg",
		    a, b, a, b, a, b);
}

json_t *points_from_text(const char *text, struct place_hints hints, struct error *error)
{
	struct typed_place place;
	enum unit unit;

	text += text_bom_length(text, strlen(text));
	if (!points_are_well_formed(text, error) || !find_unit(text, hints, &unit, error))
		return NULL;

	json_t *points = json_array();
	bool degrees = unit == UNIT_DEGREES;

	while (*(text += strspn(text, BETWEEN)) && take_place(&text, &place)) {
		if (degrees &&
		    !geo_is_valid((struct geo_point){ place.first.value, place.second.value })) {
			error_set(error,
				  "point %zu: a latitude is -90 to 90 and comes first, and a "
				  "longitude is -180 to 180",
				  json_array_size(points) + 1);
			json_decref(points);
			return NULL;
		}
		json_array_append_new(
			points,
			json_pack("{sf sf so*}", degrees ? "lat" : "north", place.first.value,
				  degrees ? "lon" : "east", place.second.value, "altitude",
				  isnan(place.height) ? NULL : json_real(place.height)));
	}
	return points;
}

struct geo_point point_from_json(const json_t *object)
{
	return (struct geo_point){ json_get_number(object, "lat"), json_get_number(object, "lon") };
}

struct geo_offset offset_from_json(const json_t *object)
{
	return (struct geo_offset){ json_get_number(object, "north"),
				    json_get_number(object, "east") };
}

struct geo_point point_of_home(const json_t *view)
{
	return point_from_json(json_object_get(view, "home"));
}
