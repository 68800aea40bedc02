#include "libcommon/parameters/parameter.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *const type_names[] = { "",	   "uint8",  "int8",  "uint16", "int16", "uint32",
					  "int32", "uint64", "int64", "float",	NULL };

static const char *const renamings[][2] = {
	{ "SYSID_MYGCS", "MAV_GCS_SYSID" },
	{ "SYSID_THISMAV", "MAV_SYSID" },
	{ "GPS_TYPE", "GPS1_TYPE" },
	{ "GPS_TYPE2", "GPS2_TYPE" },
};

bool parameter_read_name(const char *text, char out[PARAMETER_NAME_SIZE], struct error *error)
{
	size_t length = 0;

	for (; length < PARAMETER_NAME_SIZE - 1 &&
	       (isalnum((unsigned char)text[length]) || text[length] == '_');
	     length++)
		out[length] = (char)toupper((unsigned char)text[length]);
	out[length] = '\0';
	return (length && !text[length]) ||
	       FAIL(error,
		    "'%.40s' is not a parameter's name, which is up to 16 letters, digits and _",
		    text);
}

const char *parameter_other_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_LEN(renamings); i++)
		for (int side = 0; side < 2; side++)
			if (strcmp(name, renamings[i][side]) == 0)
				return renamings[i][!side];
	return NULL;
}

double parameter_shorten(float value)
{
	char text[32];

	for (int digits = FLT_DIG; digits <= FLT_DECIMAL_DIG; digits++) {
		TEXT_SET(text, "%.*g", digits, (double)value);
		if (strtof(text, NULL) == value)
			break;
	}
	return strtod(text, NULL);
}

bool parameter_holds(const struct parameter *parameter, double wanted)
{
	if (isnan(parameter->value) || isnan(wanted))
		return isnan(parameter->value) && isnan(wanted);
	return parameter->type == PARAMETER_FLOAT ? (float)parameter->value == (float)wanted
						  : parameter->value == wanted;
}

void parameter_list_add(struct parameter_list *list, const struct parameter *parameter)
{
	size_t count = list->count++;

	if (!(count & (count - 1)))
		list->items = xreallocarray(list->items, count ? 2 * count : 1, sizeof(*parameter));
	list->items[count] = *parameter;
}

/* A parameter begins with its name. */
static int compare_names(const void *one, const void *other)
{
	return strcmp(one, other);
}

void parameter_list_sort(struct parameter_list *list)
{
	if (list->count)
		qsort(list->items, list->count, sizeof(*list->items), compare_names);
}

void parameter_list_clear(struct parameter_list *list)
{
	free(list->items);
	*list = (struct parameter_list){ 0 };
}

static const struct parameter *find(const struct parameter_list *list, const char *name)
{
	return name && list->count ? bsearch(name, list->items, list->count, sizeof(*list->items),
					     compare_names)
				   : NULL;
}

const struct parameter *parameter_list_find(const struct parameter_list *list, const char *name)
{
	return find(list, name) ?: find(list, parameter_other_name(name));
}

json_t *parameter_to_json(const struct parameter *parameter)
{
	bool is_whole = parameter->type != PARAMETER_FLOAT && fabs(parameter->value) <= UINT32_MAX;

	return json_pack("{so so ss}", "name", json_foreign_text(parameter->name), "value",
			 is_whole		      ? json_integer(llround(parameter->value))
			 : isfinite(parameter->value) ? json_real(parameter->value)
						      : json_null(),
			 "type", type_names[parameter->type]);
}

json_t *parameter_list_to_json(const struct parameter_list *list)
{
	json_t *array = json_array();

	for (size_t i = 0; i < list->count; i++)
		json_array_append_new(array, parameter_to_json(&list->items[i]));
	return array;
}

struct parameter_list parameter_list_from_json(const json_t *array)
{
	struct parameter_list list = { 0 };

	for (size_t i = 0; i < json_array_size(array); i++) {
		const json_t *json = json_array_get(array, i);
		int type = text_index(type_names, json_get_text(json, "type"));
		struct parameter parameter = { .type = type < 0 ? PARAMETER_FLOAT : type,
					       .value = json_get_number(json, "value") };

		TEXT_SET(parameter.name, "%s", json_get_text(json, "name"));
		parameter_list_add(&list, &parameter);
	}
	parameter_list_sort(&list);
	return list;
}
