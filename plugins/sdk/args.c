#include "plugins/sdk/args.h"

#include "libcommon/base/params.h"
#include "libcommon/geo/points.h"
#include "libcommon/mission/route.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const struct {
	enum param_type param;
	const char *name;
} types[] = {
	[MUSTER_NUMBER] = { PARAM_NUMBER, "number" },
	[MUSTER_INTEGER] = { PARAM_INTEGER, "integer" },
	[MUSTER_BOOL] = { PARAM_BOOL, "boolean" },
	[MUSTER_TEXT] = { PARAM_TEXT, "text" },
	[MUSTER_POINTS] = { PARAM_ARRAY, "points" },
	[MUSTER_LIST] = { PARAM_ARRAY, "list" },
	[MUSTER_OBJECT] = { PARAM_OBJECT, "object" },
	[MUSTER_ROUTE] = { PARAM_ARRAY, "points" },
};

static json_t *checked_pairs(const json_t *given, struct error *error)
{
	json_t *pairs = json_array(), *pair;
	struct muster_point point;
	size_t index;

	json_array_foreach(given, index, pair) {
		if (json_array_size(pair) != 2 ||
		    !params_number(json_array_get(pair, 0), &point.north) ||
		    !params_number(json_array_get(pair, 1), &point.east)) {
			error_set(error, "point %zu must be north,east in metres, such as 40,-12.5",
				  index + 1);
			json_decref(pairs);
			return NULL;
		}
		json_array_append_new(pairs, json_pack("[ff]", point.north, point.east));
	}
	return pairs;
}

/* A point keeps the datum that it names, since that of the whole route is another argument. */
static json_t *checked_places(const json_t *given, enum muster_arg_type type, struct error *error)
{
	struct mission route;

	if (!route_from_json(given, DATUM_HOME, &route, error))
		return NULL;

	json_t *points = route_to_json(&route, DATUM_HOME), *point;
	size_t index;

	mission_clear(&route);
	json_array_foreach(points, index, point) {
		json_object_set(point, "datum",
				params_member(json_array_get(given, index), "datum"));
		if (type != MUSTER_ROUTE && json_object_size(point) > 2) {
			error_set(error, "point %zu takes only lat and lon", index + 1);
			json_decref(points);
			return NULL;
		}
	}
	return points;
}

/* As a list of the kind that a caller could have sent. */
static json_t *list_of_text(const char *text, struct error *error)
{
	json_t *points = points_from_text(text, (struct place_hints){ 0 }, error), *point;
	size_t index;

	json_array_foreach(points, index, point) {
		struct geo_offset offset = offset_from_json(point);

		if (isnan(offset.north))
			continue;
		if (json_object_get(point, "altitude")) {
			error_set(error,
				  "point %zu: only a point in latitude and longitude has its own "
				  "height",
				  index + 1);
			json_decref(points);
			return NULL;
		}
		json_array_set_new(points, index, json_pack("[ff]", offset.north, offset.east));
	}
	return points;
}

/* Turns the member into pairs of numbers or into objects, which params_check() then counts. */
static bool normalise_points(json_t *args, const struct muster_arg *arg, struct error *error)
{
	void *member = json_object_iter(args);

	while (member && strcasecmp(json_object_iter_key(member), arg->name) != 0)
		member = json_object_iter_next(args, member);

	json_t *given = json_object_iter_value(member);
	struct error why;

	if (!given || json_is_null(given))
		return true;
	if (!json_is_string(given) && !json_is_array(given))
		return FAIL(error,
			    "%s must be [[north, east], ...], [{lat, lon}, ...] or \"n,e n,e\"",
			    arg->name);

	json_t *list = json_is_string(given) ? list_of_text(json_string_value(given), &why)
					     : json_incref(given);
	json_t *points = !list ? NULL
			 : json_is_object(json_array_get(list, 0))
				 ? checked_places(list, arg->type, &why)
				 : checked_pairs(list, &why);

	json_decref(list);
	if (!points)
		return FAIL(error, "%s: %s", arg->name, why.text);
	json_object_iter_set_new(args, member, points);
	return true;
}

json_t *args_check(const struct muster_arg *table, const json_t *given, struct error *error)
{
	if (given && !json_is_null(given) && !json_is_object(given)) {
		error_set(error, "args must be an object");
		return NULL;
	}

	json_t *args = json_is_object(given) ? json_copy((json_t *)given) : json_object();
	size_t count = 0;
	bool ok = true;

	while (table && table[count].name)
		count++;

	struct param *params = xcalloc(count + 1, sizeof(*params));

	for (size_t i = 0; ok && i < count; i++) {
		const struct muster_arg *arg = &table[i];

		params[i] = (struct param){ .name = arg->name,
					    .type = types[arg->type].param,
					    .required = arg->required,
					    .fallback = arg->fallback,
					    .min = arg->min,
					    .max = arg->max };
		ok = (arg->type != MUSTER_POINTS && arg->type != MUSTER_ROUTE) ||
		     normalise_points(args, arg, error);
	}

	json_t *checked = ok ? params_check(params, args, PARAMS_REFUSE_UNKNOWN, error) : NULL;

	json_decref(args);
	free(params);
	return checked;
}

json_t *args_describe(const struct muster_arg *table)
{
	json_t *described = json_object();

	for (const struct muster_arg *arg = table; arg && arg->name; arg++) {
		bool limited = arg->min != 0 || arg->max != 0;

		json_object_set_new(
			described, arg->name,
			json_pack("{ss sb so? so so ss?}", "type", types[arg->type].name,
				  "required", arg->required, "default",
				  arg->fallback ? json_loads(arg->fallback, JSON_DECODE_ANY, NULL)
						: NULL,
				  "min", json_number_or_null(limited ? arg->min : NAN), "max",
				  json_number_or_null(limited ? arg->max : NAN), "help",
				  arg->help));
	}
	return described;
}
