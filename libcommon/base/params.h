/* Checks the members of a JSON object that a user sent against a declared table. Numbers may come
 * as numeric strings and integers as 4.0, as DroneOS's clients send them. null counts as absent.
 * A member's name may be in any letter case, so that "Altitude" never passes for no altitude. */
#pragma once

#include "libcommon/base/json.h"

enum param_type { PARAM_NUMBER, PARAM_INTEGER, PARAM_BOOL, PARAM_TEXT, PARAM_ARRAY, PARAM_OBJECT };

struct param {
	const char *name; /* NULL ends a table */
	enum param_type type;
	bool required;
	const char *fallback; /* as JSON; NULL leaves an absent member absent */
	double min, max;      /* of a value, or of a length; both 0 for no limit */
	const char *help;
};

enum params_unknown { PARAMS_IGNORE_UNKNOWN, PARAMS_REFUSE_UNKNOWN };

/* A new object with each declared member in its proper type and the fallbacks filled in, ready for
 * json_get_*(). NULL on a refusal, which names the member. A NULL `given` is an empty object. */
json_t *params_check(const struct param *table, const json_t *given, enum params_unknown unknown,
		     struct error *error);

/* Whether the table has that name, in any letter case. */
bool params_declares(const struct param *table, const char *name);

/* A member in any letter case, or NULL. */
json_t *params_member(const json_t *object, const char *name);

/* Reads a number or a numeric string, for the elements of a PARAM_ARRAY. */
bool params_number(const json_t *value, double *out);
