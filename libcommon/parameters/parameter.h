/* An autopilot's parameters, as mavlinkd reads them and as files hold them. */
#pragma once

#include "libcommon/base/json.h"

enum { PARAMETER_NAME_SIZE = 17, PARAMETER_FLOAT = 9 };

struct parameter {
	char name[PARAMETER_NAME_SIZE];
	int type; /* a MAV_PARAM_TYPE, or 0 if a file names none */
	double value;
};

/* All zeros is an empty one. */
struct parameter_list {
	struct parameter *items;
	size_t count;
};

/* Checks a name, and puts it in capitals as both firmwares have it. */
bool parameter_read_name(const char *text, char out[PARAMETER_NAME_SIZE], struct error *error);

/* What other versions of the firmware call it, with the same meaning and unit; or NULL. */
const char *parameter_other_name(const char *name);

/* A float with the fewest digits that give it back, such as 0.1 for 0.100000001. */
double parameter_shorten(float value);

/* Whether the value is what the parameter would hold if it were set to `wanted`. */
bool parameter_holds(const struct parameter *parameter, double wanted);

void parameter_list_add(struct parameter_list *list, const struct parameter *parameter);
void parameter_list_sort(struct parameter_list *list);
void parameter_list_clear(struct parameter_list *list);

/* The list must be sorted. It also looks under the other name. */
const struct parameter *parameter_list_find(const struct parameter_list *list, const char *name);

/* {name, value, type}, and an array of those. */
json_t *parameter_to_json(const struct parameter *parameter);
json_t *parameter_list_to_json(const struct parameter_list *list);
struct parameter_list parameter_list_from_json(const json_t *array);
