/* What fleetd serves for the command center: its files, map tiles and sign-in codes. */
#include "test/support/stack.h"

#include <sys/socket.h>

#define PNG "x'89504e47' || ' first tile'"
#define TABLES                                 \
	"CREATE TABLE metadata (name, value);" \
	"CREATE TABLE tiles (zoom_level, tile_column, tile_row, tile_data);"

/* The whole reply, with its header. */
static const char *get(const struct stack *stack, const char *target, const char *header)
{
	static char reply[1 << 16];
	const char *request = test_text("GET %s HTTP/1.1\r\nHost: x\r\nConnection: close\r\n%s\r\n",
					target, header);
	int fd = api_connect(&stack->admin);

	ck_assert_int_gt(write(fd, request, strlen(request)), 0);

	ssize_t got = recv(fd, reply, sizeof(reply) - 1, MSG_WAITALL);

	ck_assert_int_gt(got, 0);
	close(fd);
	return test_text("%.*s", (int)got, reply);
}

static const char *make_file(const char *sql)
{
	const char *path = test_text("%s/map.mbtiles", test_folder());

	ck_assert_int_eq(process_run(test_folder(), ARGS("sqlite3", path, sql)).status, 0);
	return path;
}

static struct stack start_alone(const char *const *flags)
{
	struct stack stack = { .dir = test_folder() };

	stack_start_fleetd(&stack, flags);
	return stack;
}

START_TEST(files_come_with_their_policy)
{
	struct stack stack = start_alone(NULL);
	const char *page = get(&stack, "/", "");

	ASSERT_CONTAINS(page, "Content-Security-Policy: default-src 'none'; script-src 'self';");
	ck_assert(!strstr(page, "unsafe-") && !strstr(page, "Access-Control"));
	ASSERT_CONTAINS(get(&stack, "/web/index.html", ""), "Content-Security-Policy: sandbox");
	ASSERT_CONTAINS(get(&stack, "/web/main.js", ""), "Content-Type: text/javascript");
	ASSERT_CONTAINS(get(&stack, "/web/../api/openapi/page.json", ""), "HTTP/1.1 404");

	const char *tag = must(strstr(page, "ETag: "));
	const char *held = test_text("If-None-Match: %.34s\r\n", tag + strlen("ETag: "));

	ASSERT_CONTAINS(get(&stack, "/", held), "HTTP/1.1 304");
	ASSERT_CONTAINS(get(&stack, "/web/main.js", held), "HTTP/1.1 200");
	process_stop_all();
}
END_TEST

START_TEST(tiles_are_counted_from_the_north)
{
	const char *path = make_file(TABLES "INSERT INTO tiles VALUES (2, 1, 0, " PNG "), "
					    "(3, 0, 7, x'ffd8' || ' second tile')");
	struct stack stack = start_alone(ARGS("--tiles", path, "--tiles-credit", "A survey"));
	const json_t *map = API_GET(&stack.admin, "/map");

	ck_assert_int_eq(json_get_integer(map, "min_zoom"), 2);
	ck_assert_int_eq(json_get_integer(map, "max_zoom"), 3);
	ck_assert_str_eq(json_get_text(map, "attribution"), "A survey");
	ASSERT_CONTAINS(api_call(&stack.admin, "GET", "/map/tiles/2/1/3", NULL).text, "first");
	ASSERT_CONTAINS(api_call(&stack.admin, "GET", "/map/tiles/3/0/0", NULL).text, "second");
	for (const char *const *part = ARGS("2/1/0", "2/1/4", "64/0/0", "-1/0/0", "2/x/3"); *part;
	     part++)
		API_EXPECT(&stack.admin, 404, "GET", test_text("/map/tiles/%s", *part), NULL);
	ASSERT_CONTAINS(get(&stack, "/api/v1/map/tiles/2/1/3", ""), "HTTP/1.1 401");
	process_stop_all();
}
END_TEST

static const struct {
	const char *sql, *source, *complaint;
} unusable[] = {
	{ "CREATE TABLE other (a)", NULL, "not an MBTiles file" },
	{ TABLES, NULL, "holds no tiles" },
	{ TABLES "INSERT INTO tiles VALUES (0, 0, 0, x'1f8b' || zeroblob(20))", NULL, "vector" },
	{ NULL, "Makefile", "not a database" },
	{ NULL, "absent.mbtiles", "absent.mbtiles" },
	{ NULL, "https://tiles.example/map.png", "needs {z}, {x} and {y}" },
	{ NULL, "https://{s}.tiles.example/{z}/{x}/{y}.png", "{s} is not one of" },
	{ NULL, "ftp://tiles.example/{z}/{x}/{y}.png", "http" },
	{ NULL, "https://a;b.example/{z}/{x}/{y}.png", "host" },
};

START_TEST(unusable_tiles_are_named)
{
	const char *source = unusable[_i].sql ? make_file(unusable[_i].sql) : unusable[_i].source;
	struct outcome outcome =
		process_run(test_folder(), ARGS("fleetd", "--check", "--tiles", source));

	ck_assert_int_eq(outcome.status, 1);
	ASSERT_CONTAINS(must(strstr(outcome.output, "--tiles: ")), unusable[_i].complaint);
}
END_TEST

static const char *code_of(const struct api *api)
{
	const json_t *link = API_EXPECT(api, 200, "POST", "/me/login", NULL);

	return test_text("{\"code\": \"%s\"}", json_get_text(link, "code"));
}

START_TEST(a_code_ends_with_its_token)
{
	struct stack stack = stack_start(NULL);
	const json_t *account = API_EXPECT(&stack.admin, 200, "POST", "/operators",
					   "{\"name\": \"guest\", \"role\": \"viewer\"}");
	const struct api guest = { stack.admin.url, json_get_text(account, "token") };
	const struct api nobody = { stack.admin.url, NULL },
			 plugin = stack_plugin(&stack, "patrol");
	const char *used = code_of(&guest), *kept = code_of(&guest);

	ck_assert_str_eq(json_get_text(API_EXPECT(&nobody, 200, "POST", "/login", used), "token"),
			 guest.token);
	API_EXPECT(&nobody, 404, "POST", "/login", used);
	API_EXPECT(&stack.admin, 200, "POST", "/operators/guest/token", NULL);
	API_EXPECT(&nobody, 404, "POST", "/login", kept);
	API_EXPECT(&nobody, 401, "POST", "/me/login", NULL);
	API_EXPECT(&plugin, 403, "POST", "/me/login", NULL);
	ck_assert_str_eq(stack_sql(&stack, "SELECT operator FROM activity WHERE command = 'login'"),
			 "guest");
	process_stop_all();
}
END_TEST

TEST_MAIN(60, ONCE(files_come_with_their_policy), ONCE(tiles_are_counted_from_the_north),
	  EACH(unusable_tiles_are_named, unusable), ONCE(a_code_ends_with_its_token))
