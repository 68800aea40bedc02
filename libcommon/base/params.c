#include "libcommon/base/params.h"

#include <math.h>
#include <string.h>

static const struct {
	const char *noun, *unit;
} types[] = {
	[PARAM_NUMBER] = { "a number", "" },	  [PARAM_INTEGER] = { "a whole number", "" },
	[PARAM_BOOL] = { "true or false", "" },	  [PARAM_TEXT] = { "text", " bytes long" },
	[PARAM_ARRAY] = { "a list", " entries" }, [PARAM_OBJECT] = { "an object", " members" },
};

/* Returns how many members have that name, and gives the last. */
static size_t find_members(const json_t *object, const char *name, json_t **out)
{
	const char *key;
	json_t *value;
	size_t count = 0;

	*out = NULL;
	json_object_foreach((json_t *)object, key, value) {
		if (strcasecmp(key, name) == 0) {
			*out = value;
			count++;
		}
	}
	return count;
}

json_t *params_member(const json_t *object, const char *name)
{
	json_t *value = json_object_get(object, name);

	if (!value)
		find_members(object, name, &value);
	return value;
}

bool params_number(const json_t *value, double *out)
{
	if (json_is_string(value))
		return text_to_number(json_string_value(value), out);
	*out = json_number_value(value);
	return json_is_number(value);
}

static json_t *as_bool(json_t *value)
{
	static const char *const words[] = { "false", "true", "False", "True", NULL };
	int word = text_index(words, json_string_value(value));
	double number;

	if (json_is_boolean(value))
		return value;
	if (word >= 0)
		return json_boolean(word % 2);
	if (params_number(value, &number) && (number == 0 || number == 1))
		return json_boolean(number == 1);
	return NULL;
}

/* The value in the wanted type, or NULL. `size` is what the limits apply to. */
static json_t *convert(enum param_type type, json_t *value, double *size)
{
	switch (type) {
	case PARAM_NUMBER:
		return params_number(value, size) ? json_real(*size) : NULL;
	case PARAM_INTEGER:
		if (!params_number(value, size) || *size != floor(*size) || fabs(*size) > 0x1p53)
			return NULL;
		return json_integer((json_int_t)*size);
	case PARAM_BOOL:
		return as_bool(value);
	case PARAM_TEXT:
		*size = (double)json_string_length(value);
		return json_is_string(value) ? json_incref(value) : NULL;
	case PARAM_ARRAY:
		*size = (double)json_array_size(value);
		return json_is_array(value) ? json_incref(value) : NULL;
	case PARAM_OBJECT:
		*size = (double)json_object_size(value);
		return json_is_object(value) ? json_incref(value) : NULL;
	}
	return NULL;
}

static bool check_one(const struct param *param, const json_t *given, json_t *checked,
		      struct error *error)
{
	json_t *value;

	if (find_members(given, param->name, &value) > 1)
		return FAIL(error, "%s is given twice, in different letter case", param->name);
	if (!value || json_is_null(value)) {
		if (param->required)
			return FAIL(error, "%s is required", param->name);
		if (param->fallback)
			json_object_set_new(checked, param->name,
					    json_loads(param->fallback, JSON_DECODE_ANY, NULL));
		return true;
	}

	double size = 0;
	json_t *converted = convert(param->type, value, &size);

	if (!converted)
		return FAIL(error, "%s must be %s", param->name, types[param->type].noun);
	json_object_set_new(checked, param->name, converted);
	if ((param->min != 0 || param->max != 0) && (size < param->min || size > param->max))
		return FAIL(error, "%s must be %.10g to %.10g%s, not %.10g", param->name,
			    param->min, param->max, types[param->type].unit, size);
	return true;
}

bool params_declares(const struct param *table, const char *name)
{
	while (table->name && strcasecmp(table->name, name) != 0)
		table++;
	return table->name;
}

static bool all_declared(const struct param *table, const json_t *given, struct error *error)
{
	const char *key;
	json_t *value;

	json_object_foreach((json_t *)given, key, value)
		if (!params_declares(table, key))
			return FAIL(error, "unknown argument '%s'", key);
	return true;
}

json_t *params_check(const struct param *table, const json_t *given, enum params_unknown unknown,
		     struct error *error)
{
	json_t *checked = json_object();
	bool ok = true;

	if (given && !json_is_object(given))
		ok = FAIL(error, "expected a JSON object");
	else if (unknown == PARAMS_REFUSE_UNKNOWN)
		ok = all_declared(table, given, error);
	for (const struct param *param = table; ok && param->name; param++)
		ok = check_one(param, given, checked, error);
	if (ok)
		return checked;
	json_decref(checked);
	return NULL;
}
