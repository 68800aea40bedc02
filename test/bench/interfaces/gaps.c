/* What users can call is read from the product itself, so that a new route or verb needs a row. */
#include "test/bench/interfaces/rows.h"
#include "test/support/fixture.h"

#include <ctype.h>
#include <regex.h>
#include <stdio.h>

static regex_t compiled(const char *pattern)
{
	regex_t regex;

	ck_assert_int_eq(regcomp(&regex, pattern, REG_EXTENDED | REG_NEWLINE), 0);
	return regex;
}

static bool is_gap(const json_t *codes, const char *pattern)
{
	regex_t regex = compiled(pattern);
	bool gap = true;

	for (size_t i = 0; gap && i < json_array_size(codes); i++)
		gap = regexec(&regex, json_string_value(json_array_get(codes, i)), 0, NULL, 0) != 0;
	regfree(&regex);
	if (gap)
		printf("NO ROW for %s\n", pattern);
	return gap;
}

/* Each name that `finder` captures in the text must stand between `before` and `after` in a row. */
static size_t count_gaps(const json_t *codes, const char *text, const char *finder,
			 const char *before, const char *after)
{
	regex_t regex = compiled(finder);
	size_t names = 0, gaps = 0;

	for (regmatch_t at[2]; regexec(&regex, text, 2, at, REG_NOTBOL) == 0;
	     text += at[0].rm_eo, names++)
		gaps += is_gap(codes, test_text("%s%.*s%s", before, at[1].rm_eo - at[1].rm_so,
						text + at[1].rm_so, after));
	regfree(&regex);
	ck_assert_msg(names, "nothing matches %s", finder);
	return gaps;
}

static const char *route_pattern(const char *method, const char *path)
{
	char *pattern = (char *)test_text("%s", method);

	for (char *at = pattern; *at; at++)
		*at = (char)toupper(*at);

	const char *text = test_text("^(%s|WS) /?", pattern);

	path += strncmp(path, "/api/v1", 7) == 0 ? 7 : 0;
	for (const char *open; (open = strchr(path, '{')); path = strchr(open, '}') + 1)
		text = test_text("%s%.*s%s", text, (int)(open - path), path,
				 strncmp(open, "{path", 5) == 0 ? ".+" : "[^/]+");
	return test_text("%s%s($|\\?)", text, path);
}

static size_t count_route_gaps(const json_t *codes)
{
	json_t *paths = json_object_get(API_GET(&world.admin, "/openapi.json"), "paths");
	json_t *methods, *operation;
	const char *path, *method;
	size_t gaps = 0;

	ck_assert(json_object_size(paths));
	json_object_foreach(paths, path, methods)
		json_object_foreach(methods, method, operation)
			gaps += json_is_object(operation) &&
				is_gap(codes, route_pattern(method, path));
	return gaps;
}

size_t gaps_print(const json_t *codes)
{
	const char *verbs = process_run(world.dir, ARGS("fleetctl", "--help")).output;
	const char *views =
		stack_sql(&world, "SELECT ' ' || name FROM sqlite_schema WHERE type = 'view'");

	return count_route_gaps(codes) +
	       count_gaps(codes, verbs, "^  ([a-z]+) ", "^fleetctl ", "( |$)") +
	       count_gaps(codes, views, " ([a-z_]+)", "^sqlite3 .* from ", "") +
	       count_gaps(codes, fixture_text("man/muster-jobs.7"), "^\\.It Cm ([a-z]+) Li",
			  "^bus jobd ", "$") +
	       count_gaps(codes, fixture_text("plugins/sdk/muster_plugin.h"),
			  "^[a-z].*[ *](muster_[a-z_]+)\\(", "\\b", "\\b");
}
