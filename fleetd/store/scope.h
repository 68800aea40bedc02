/* The sites that a caller or a query is limited to: their names with commas between, where
 * SITE_LOCAL is the machine's own. The empty text is no limit. */
#pragma once

#include "libcommon/bus/site.h"

enum { SCOPE_MAX_SITES = 16, SCOPE_SIZE = SCOPE_MAX_SITES * NAME_SIZE };

/* An SQL condition: the scope includes the site that the column names. */
#define SCOPE_SQL(scope, column)                                                         \
	"(" scope " = '' OR instr(',' || " scope " || ',', ',' || ifnull(nullif(" column \
	", ''), '" SITE_LOCAL "') || ','))"

/* `site` is "" for the machine's own. */
bool scope_has(const char *scope, const char *site);

/* Whether `scope` includes every site of `other`. */
bool scope_covers(const char *scope, const char *other);

/* From a list of names. No value and null are no limit. */
bool scope_from_json(const json_t *list, char out[SCOPE_SIZE], struct error *error);

/* A new list, or NULL for no limit. */
json_t *scope_to_json(const char *scope);
