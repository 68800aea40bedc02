#include "fleetd/api/openapi.h"
#include "fleetd/api/routes.h"
#include "test/support/test.h"

#include <ctype.h>

#define FOLDER "fleetd/api/openapi"

static json_t *describe(void)
{
	struct error error;
	json_t *description = openapi_describe(FOLDER, api_routes, &error);

	ck_assert_msg(description, "%s", error.text);
	return description;
}

static const struct http_route *route_taking(unsigned method, const char *path)
{
	const struct http_route *route = api_routes;

	while (route->path && !(route->methods & method && http_route_matches(route, path)))
		route++;
	return route;
}

static bool is_described(json_t *paths, const struct http_route *route, unsigned method)
{
	const char *path;
	json_t *item;
	char name[8];

	TEXT_SET(name, "%s", http_method_name(method));
	for (char *letter = name; *letter; letter++)
		*letter = (char)tolower((unsigned char)*letter);
	json_object_foreach(paths, path, item)
		if (*json_get_text(json_object_get(item, name), "summary") &&
		    route_taking(method, path) == route)
			return true;
	return false;
}

/* This also finds a row that an earlier one hides. */
START_TEST(every_route_is_described)
{
	json_t *description = describe();
	size_t missing = 0;

	for (const struct http_route *route = api_routes; route->path; route++)
		for (unsigned method = 1; method <= HTTP_PATCH; method <<= 1)
			if (route->methods & method &&
			    !is_described(json_object_get(description, "paths"), route, method)) {
				fprintf(stderr, "not in " FOLDER ", or hidden: %s %s\n",
					http_method_name(method), route->path);
				missing++;
			}
	ck_assert_uint_eq(missing, 0);
	json_decref(description);
}

START_TEST(roles_and_parameters_come_from_the_table)
{
	json_t *description = describe(), *roles;
	const char *parameter, *role;

	ck_assert(!json_unpack(description, "{s{s{s{s[{ss}] so}}}}", "paths",
			       "/api/v1/drones/{drone}/job", "patch", "parameters", "name",
			       &parameter, "x-roles", &roles));
	ck_assert_str_eq(parameter, "drone");
	ck_assert(!json_unpack(roles, "[s!]", &role));
	ck_assert_str_eq(role, "plugin");
	json_decref(description);
}

static const struct {
	const char *file, *complaint;
} mistakes[] = {
	{ "{\"routes\": {\"GET /api/v1/nothing\": {}}}", "is no route" },
	{ "{\"routes\": {\"PUT /api/v1/health\": {}}}", "is no route" },
	{ "{\"routes\": {\"GET /api/v1/health\": {\"reply\": \"Helth[]\"}}}", "named 'Helth'" },
	{ "{\"schemas\": {\"Refusal\": {}}}", "described twice" },
};

START_TEST(a_mistake_is_named)
{
	const char *folder = test_folder();
	struct error error;

	test_file(folder, "a.json", "{\"schemas\": {\"Refusal\": {}}}");
	test_file(folder, "b.json", mistakes[_i].file);
	ck_assert(!openapi_describe(folder, api_routes, &error));
	ASSERT_CONTAINS(error.text, mistakes[_i].complaint);
}

TEST_MAIN(30, ONCE(every_route_is_described), ONCE(roles_and_parameters_come_from_the_table),
	  EACH(a_mistake_is_named, mistakes))
