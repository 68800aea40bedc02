/* fleetd by itself: its files, its tokens and roles, and what it refuses. */
#include "libcommon/base/file.h"
#include "test/support/filled_history.h"
#include "test/support/stack.h"

#include <stdlib.h>
#include <sys/stat.h>

static struct stack start_alone(void)
{
	struct stack stack = { .dir = test_folder() };
	const char *plugins = test_folder(), *folder = test_text("%s/survey", plugins);

	ck_assert_int_eq(mkdir(folder, 0700), 0);
	test_file(folder, "droneos-plugin.json",
		  "{\"id\": \"survey\", \"operator\": \"surveyor\","
		  " \"service_url\": \"http://127.0.0.1:1\"}");
	stack_start_fleetd(&stack, ARGS("--plugins", plugins));
	return stack;
}

static const char *text_of(const struct api *api, const char *path)
{
	return api_call(api, "GET", path, NULL).text;
}

START_TEST(local_clients_find_private_files_that_outlast_a_restart)
{
	static const char *const names[] = { "api.url", "admin.token", "plugin-survey.token",
					     "fleet.db" };
	struct stack stack = start_alone();
	struct api admin = stack.admin, plugin = stack_plugin(&stack, "survey");
	struct error error;
	struct stat status;

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		ck_assert_int_eq(stat(test_text("%s/%s", stack.dir, names[i]), &status), 0);
		ck_assert_int_eq(status.st_mode & 0777, 0600);
	}
	process_kill(stack.fleetd);
	stack_start_fleetd(&stack, NULL);

	char *url = file_read_text(test_text("%s/api.url", stack.dir), 100, NULL, &error);

	ck_assert_str_eq(url, test_text("%s\n", stack.admin.url));
	free(url);
	admin.url = plugin.url = stack.admin.url;
	ck_assert_str_eq(text_of(&admin, "/me"), "{\"operator\":\"admin\",\"role\":\"admin\"}");
	ck_assert_str_eq(text_of(&plugin, "/me"),
			 "{\"operator\":\"surveyor\",\"role\":\"plugin\",\"plugin\":\"survey\"}");
	process_stop_all();
	ck_assert_str_eq(process_run(stack.dir, ARGS("grep", "-rlF", "-e", admin.token, "-e",
						     plugin.token, "--exclude=*.token", stack.dir))
				 .output,
			 "");
}
END_TEST

START_TEST(deleting_a_token_file_revokes_its_token)
{
	struct stack stack = start_alone();
	const char *old = stack.admin.token;

	process_stop(stack.fleetd);
	unlink(test_text("%s/admin.token", stack.dir));
	stack_start_fleetd(&stack, NULL);
	API_EXPECT(&((struct api){ stack.admin.url, old }), 401, "GET", "/me", NULL);
	API_GET(&stack.admin, "/me");
	process_stop_all();
}
END_TEST

START_TEST(a_route_admits_only_its_roles_and_a_refused_action_is_logged)
{
	struct stack stack = start_alone();
	const char *pilot_token = stack_add_account(&stack, "ada", "pilot");
	const char *viewer_token = stack_add_account(&stack, "guest", "viewer");
	const struct api nobody = { stack.admin.url, NULL }, pilot = { nobody.url, pilot_token },
			 viewer = { nobody.url, viewer_token }, stranger = { nobody.url, "dop_x" },
			 plugin = stack_plugin(&stack, "survey");

	ck_assert_str_eq(text_of(&nobody, "/health"),
			 "{\"ok\":true,\"connected\":false,\"drones\":0}");
	API_EXPECT(&nobody, 401, "GET", "/jobs", NULL);
	API_EXPECT(&nobody, 401, "GET", "/openapi.json", NULL);
	ck_assert_str_eq(json_get_text(API_GET(&viewer, "/openapi.json"), "openapi"), "3.1.0");
	API_EXPECT(&nobody, 401, "GET", test_text("/log?token=%s", pilot_token), NULL);
	API_EXPECT(&stranger, 401, "POST", "/drones/wing1/kill", NULL);
	ck_assert_str_eq(text_of(&viewer, "/log"), "[]");
	ck_assert_int_eq(json_get_integer(API_GET(&viewer, "/config"), "max_speed_mps"), 10);

	API_EXPECT(&viewer, 403, "POST", "/drones/wing1/kill?token=hidden", NULL);

	json_t *entry = json_array_get(API_GET(&viewer, "/log?drone=wing1"), 0);

	ck_assert_str_eq(json_get_text(entry, "operator"), "guest");
	ck_assert_str_eq(json_get_text(entry, "command"), "kill");
	ck_assert_str_eq(json_get_text(entry, "message"),
			 "guest has the role viewer, and only a pilot may POST "
			 "/api/v1/drones/wing1/kill");
	ck_assert(json_is_false(json_object_get(entry, "ok")));
	API_EXPECT(&viewer, 403, "POST", "/drones/No%20name/job_end", NULL);
	ASSERT_CONTAINS(text_of(&viewer, "/log?limit=1"),
			"\"drone\":null,\"command\":\"forbidden\"");
	API_EXPECT(&pilot, 404, "POST", "/drones/Wing1/land", NULL);
	ASSERT_CONTAINS(text_of(&viewer, "/log?limit=1"), "\"command\":\"land\"");
	API_EXPECT(&pilot, 503, "POST", "/drones/wing1/kill", NULL); /* admitted, but no bus */
	API_EXPECT(&stack.admin, 403, "PATCH", "/drones/wing1/job", "{}");
	API_EXPECT(&plugin, 403, "POST", "/plugins/survey/pause", "{}");
	process_stop_all();
}
END_TEST

START_TEST(queries_filter_and_page_or_name_their_mistake)
{
	static const char *const mistakes[][2] = {
		{ "/jobs?limit=0", "limit must be 1 to 500" },
		{ "/log?limit=1001", "limit must be 1 to 1000" },
		{ "/log?before=x", "before must be a whole number" },
		{ "/jobs?result=done", "result must be" },
		{ "/jobs?from=2026-02-30", "from must be a UTC time" },
		{ "/log?to=2026-01-01T12:00:00", "to must be a UTC time" },
		{ "/log?to=26-1-1", "to must be a UTC time" },
	};
	static const struct {
		const char *path;
		size_t count;
		int64_t first_seq;
	} pages[] = {
		{ "/jobs?drone=&plugin=&limit=", 50, 300 },
		{ "/log", 100, 300 },
		{ "/log?before=201&limit=1000", 200, 200 },
		{ "/log?job=job-8", 2, 8 },
		{ "/jobs?drone=v7", 2, 214 },
		{ "/jobs?plugin=rare&result=failsafe", 1, 2 },
		{ "/jobs?from=2026-01-01&to=2026-01-01T00:00:10Z", 4, 8 },
	};
	struct stack stack = start_alone();

	stack_sql(&stack, filled_history_sql(1, 300));
	for (size_t i = 0; i < ARRAY_LEN(mistakes); i++)
		ASSERT_CONTAINS(
			json_get_text(API_EXPECT(&stack.admin, 422, "GET", mistakes[i][0], NULL),
				      "detail"),
			mistakes[i][1]);
	for (size_t i = 0; i < ARRAY_LEN(pages); i++) {
		json_t *page = API_GET(&stack.admin, pages[i].path);

		ck_assert_uint_eq(json_array_size(page), pages[i].count);
		ck_assert_int_eq(json_get_integer(json_array_get(page, 0), "seq"),
				 pages[i].first_seq);
	}
	ck_assert_str_eq(json_get_text(API_GET(&stack.admin, "/jobs/job-8"), "drone"), "v4");
	API_EXPECT(&stack.admin, 503, "GET", "/jobs/job-7", NULL);
	process_stop_all();
}
END_TEST

static void assert_refuses(const char *dir, const char *listen, const char *message)
{
	struct outcome outcome = process_run(dir, ARGS("fleetd", "--listen", listen));

	ck_assert_int_ne(outcome.status, 0);
	ASSERT_CONTAINS(outcome.output, message);
}

START_TEST(a_start_that_would_do_harm_is_refused)
{
	struct stack stack = start_alone();

	assert_refuses(stack.dir, "127.0.0.1:0", "another fleetd is running");
	assert_refuses(test_folder(), stack.admin.url + strlen("http://"), "in use");
	API_GET(&stack.admin, "/me");
	process_stop_all();
	stack_sql(&stack, "PRAGMA user_version = 999");
	assert_refuses(stack.dir, "127.0.0.1:0", "fleet.db is from a newer Muster");
	test_file(stack.dir, "fleet.db", "id,vehicle,result\n");
	assert_refuses(stack.dir, "127.0.0.1:0", "fleet.db is damaged");
}
END_TEST

TEST_MAIN(90, ONCE(local_clients_find_private_files_that_outlast_a_restart),
	  ONCE(deleting_a_token_file_revokes_its_token),
	  ONCE(a_route_admits_only_its_roles_and_a_refused_action_is_logged),
	  ONCE(queries_filter_and_page_or_name_their_mistake),
	  ONCE(a_start_that_would_do_harm_is_refused))
