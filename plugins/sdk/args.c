#include "plugins/sdk/args.h"

#include "libcommon/base/params.h"
#include "libcommon/geo/points.h"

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
};

static bool add_points_of_pairs(const json_t *pairs, json_t *points)
{
	struct muster_point point;
	size_t index;
	json_t *pair;

	json_array_foreach(pairs, index, pair) {
		if (json_array_size(pair) != 2 ||
		    !params_number(json_array_get(pair, 0), &point.north) ||
		    !params_number(json_array_get(pair, 1), &point.east))
			return false;
		json_array_append_new(points, json_pack("[ff]", point.north, point.east));
	}
	return true;
}

/* Turns the member into pairs of numbers, which params_check() then counts. */
static bool normalise_points(json_t *args, const char *name, struct error *error)
{
	void *member = json_object_iter(args);

	while (member && strcasecmp(json_object_iter_key(member), name) != 0)
		member = json_object_iter_next(args, member);

	json_t *given = json_object_iter_value(member);

	if (!given || json_is_null(given))
		return true;
	if (!json_is_string(given) && !json_is_array(given))
		return FAIL(error, "%s must be [[north, east], ...] or \"n,e n,e\"", name);

	json_t *points = json_array();
	bool ok = json_is_string(given) ? !points_from_text(json_string_value(given), points)
					: add_points_of_pairs(given, points);

	json_object_iter_set_new(args, member, points);
	return ok || FAIL(error, "%s: point %zu must be north,east in metres, such as 40,-12.5",
			  name, json_array_size(points) + 1);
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
		ok = arg->type != MUSTER_POINTS || normalise_points(args, arg->name, error);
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
