#include "plugins/sdk/args.h"
#include "test/support/test.h"

#include <stdlib.h>

#define TWO_POINTS "{\"route\":[[10.0,-2.5],[0.0,40.0]],\"loops\":1}"

static const struct muster_arg table[] = {
	{ "route", MUSTER_POINTS, true, NULL, 1, 3, "where" },
	{ "loops", MUSTER_INTEGER, false, "1", 1, 50, "how often" },
	{ "note", MUSTER_TEXT, .help = NULL },
	{ 0 },
};

static const struct {
	const char *given, *result;
} cases[] = {
	{ "{\"route\":[[10,-2.5],[0,40]]}", TWO_POINTS },
	{ "{\"route\":[[\"10\",\"-2.5\"],[0,4e1]],\"loops\":1.0,\"note\":null}", TWO_POINTS },
	{ "{\"route\":\"10,-2.5 0,40\",\"loops\":\"1\"}", TWO_POINTS },
	{ "{\"route\":\" +10 , -2.5;\\t0, 40\\r\\n\"}", TWO_POINTS },
	{ "{\"Route\":\"10,-2.5 0,40\"}", TWO_POINTS },
	{ "{\"route\":\"10,5,2,5\"}", "route: point 1" },
	{ "{\"route\":\"1,2 3\"}", "route: point 2" },
	{ "{\"route\":\"1,2 3,\"}", "route: point 2" },
	{ "{\"route\":\"1,2-3,4\"}", "route: point 1" },
	{ "{\"route\":\"1,2km\"}", "route: point 1" },
	{ "{\"route\":\"47.001,8.002\"}", "[{\"lat\":47.001,\"lon\":8.002}]" },
	{ "{\"route\":[{\"lat\":\"47\",\"lon\":8}]}", "[{\"lat\":47.0,\"lon\":8.0}]" },
	{ "{\"route\":[{\"lat\":47,\"lon\":8},[1,2]]}", "point 2: expected an object" },
	{ "{\"route\":[{\"lat\":97,\"lon\":8}]}", "point 1: lat must be" },
	{ "{\"route\":\"47.001,8.002@30\"}", "point 1 takes only lat and lon" },
	{ "{\"route\":\"1,2@30\"}", "point 1: only a point in latitude" },
	{ "{\"route\":\"nan,1\"}", "route: point 1" },
	{ "{\"route\":\"1e999,1\"}", "route: point 1" },
	{ "{\"route\":[[1,2],[1,2,3]]}", "route: point 2" },
	{ "{\"route\":[1,2]}", "route: point 1" },
	{ "{\"route\":5}", "route must be [[north, east], ...]" },
	{ "{\"route\":\"\"}", "route must be 1 to 3 entries, not 0" },
	{ "{\"route\":\"1,1 2,2 3,3 4,4\"}", "route must be 1 to 3 entries, not 4" },
	{ "{\"route\":\"1,1\",\"loops\":51}", "loops must be 1 to 50" },
	{ "{\"route\":\"1,1\",\"lops\":2}", "unknown argument 'lops'" },
	{ "null", "route is required" },
	{ "[]", "args must be an object" },
};

START_TEST(arguments_are_checked)
{
	struct error error;
	json_t *given = json_parse(cases[_i].given, strlen(cases[_i].given), &error);
	json_t *checked = args_check(table, given, &error);
	char *text = checked ? json_to_text(checked) : xstrdup(error.text);

	ASSERT_CONTAINS(text, cases[_i].result);
	free(text);
	json_decref(checked);
	json_decref(given);
}
END_TEST

START_TEST(the_table_is_described)
{
	json_t *described = args_describe(table);
	char *text = json_to_text(described);

	ASSERT_CONTAINS(text, "\"loops\":{\"type\":\"integer\",\"required\":false,\"default\":1,"
			      "\"min\":1.0,\"max\":50.0,\"help\":\"how often\"}");
	ASSERT_CONTAINS(text, "\"default\":null,\"min\":null,\"max\":null,\"help\":null}");
	free(text);
	json_decref(described);
}
END_TEST

TEST_MAIN(30, EACH(arguments_are_checked, cases), ONCE(the_table_is_described))
