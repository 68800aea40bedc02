/* The demo for a long time, with jobs, readers and faults; see soak.mk. */
#include "test/soak/crew.h"
#include "test/support/fixture.h"
#include "test/support/network.h"
#include "test/support/socket_reader.h"
#include "test/support/stack.h"

#include <sodium.h>
#include <stdlib.h>

enum { SETTLE_S = 120 };

#define ROUTE "\"route\":[[60,0],[60,60],[0,60]]"
#define PERSON "\"north\":80,\"east\":30,\"altitude\":25,\"minutes\":0.2"

static const struct {
	const char *vehicle, *plugin, *args;
} jobs[] = {
	{ "quad1", "patrol", ROUTE },
	{ "quad1", "spiral", "" },
	{ "quad1", "inspect", PERSON ",\"photo_every\":2" },
	{ "quad2", "follow", PERSON ",\"transit_altitude\":25" },
	{ "quad2", "patrol", ROUTE },
	{ "quad2", "search",
	  "\"points\":[[60,10]],\"looks\":2,\"look_seconds\":2,\"altitude\":30" },
	{ "rover1", "spiral", "" },
	{ "wing1", "patrol", "\"route\":[[80,0],[200,120],[60,240]]" },
	{ "rover1", "patrol", "\"route\":[[15,0],[15,15]]" },
};

static const char *const readings[] = {
	"/drones",
	"/jobs",
	"/log",
	"/modules",
	"/plugins",
	"/reports/vehicle",
	"/sightings",
	"/openapi.json",
	"/drones/quad1/snapshot",
	"/jobs/active",
	"/drones/rover1/rove",
	"/drones/wing1/flights",
};

static struct crew crew;
static struct stack stack;
static json_t *started; /* the id of each job that the API acknowledged */
static int holds;	/* likewise */

static void start_a_job(void)
{
	size_t pick = randombytes_uniform(ARRAY_LEN(jobs));
	const char *path = test_text("/drones/%s/job", jobs[pick].vehicle);

	if (json_is_object(api_call(&stack.admin, "GET", path, NULL).json))
		return;

	struct api_reply reply = api_call(
		&stack.admin, "POST", path,
		test_text("{\"plugin\":\"%s\",\"args\":{%s}}", jobs[pick].plugin, jobs[pick].args));

	if (reply.status == 200)
		json_array_append(started, json_object_get(reply.json, "id"));
}

/* What an operator does about a vehicle that a fault has left out in the field. */
static void fetch_a_vehicle(void)
{
	const char *path =
		test_text("/drones/%s", jobs[randombytes_uniform(ARRAY_LEN(jobs))].vehicle);

	if (!json_is_null(api_call(&stack.admin, "GET", test_text("%s/job", path), NULL).json))
		return;
	holds += api_call(&stack.admin, "POST", test_text("%s/hold", path), NULL).status == 200;
	api_call(&stack.admin, "POST", test_text("%s/return_home", path), NULL);
}

static void read_something(void)
{
	const char *path = readings[randombytes_uniform(ARRAY_LEN(readings))];
	struct api_reply reply = api_call(&stack.admin, "GET", path, NULL);

	/* A part that is away has its own statuses. */
	ck_assert_msg(reply.status != 500, "GET %s: %s", path, json_to_text(reply.json));
	if (crew_chance(5))
		api_metrics(&stack.admin);
	if (crew_chance(3))
		socket_reader_close(socket_reader_open(
			&stack.admin, crew_chance(2) ? "/events?since=0" : "/telemetry"));
}

static bool stop_all_jobs(void)
{
	struct api_reply active = api_call(&stack.admin, "GET", "/jobs/active", NULL);
	const char *vehicle;
	json_t *job;

	if (active.status != 200)
		return false;
	json_object_foreach(active.json, vehicle, job)
		api_call(&stack.admin, "DELETE", test_text("/drones/%s/job", vehicle), NULL);
	return json_object_size(active.json) == 0;
}

static void expect_rows(const char *expected, const char *what, const char *sql)
{
	const char *rows = stack_sql(&stack, sql);

	ck_assert_msg(strcmp(rows, expected) == 0, "%s: %.2000s", what, rows);
}

static void expect_whole_history(void)
{
	expect_rows("ok", "fleet.db is damaged", "PRAGMA integrity_check");
	expect_rows("", "acknowledged, but not in the history once",
		    test_text("SELECT value FROM json_each('%s')"
			      " WHERE (SELECT count(*) FROM job WHERE job.id = value) != 1",
			      json_to_text(started)));
	expect_rows("", "started, but not ended once",
		    "SELECT job_id FROM activity a WHERE command = 'job_start' AND ok"
		    " AND (SELECT count(*) FROM job WHERE id = a.job_id) != 1");
	expect_rows("", "ended, but not started once",
		    "SELECT id FROM job WHERE (SELECT count(*) FROM activity"
		    " WHERE job_id = job.id AND command = 'job_start' AND ok) != 1");
	expect_rows("1", "the journal has gaps or repeats",
		    "SELECT count(*) = max(number) AND count(DISTINCT number) = max(number)"
		    " FROM activity WHERE journal IS NOT NULL GROUP BY journal");
	expect_rows("1", "an acknowledged hold is not in the log",
		    test_text("SELECT count(*) >= %d FROM activity"
			      " WHERE command = 'hold' AND ok AND operator = 'admin'",
			      holds));
}

/* A vehicle that a fault has put out of work for good would leave all else flat and whole. */
static void expect_work_to_the_end(int minutes)
{
	for (size_t i = 0; minutes >= 30 && i < ARRAY_LEN(jobs); i++)
		expect_rows(
			"1", test_text("%s completed no job in the last third", jobs[i].vehicle),
			test_text("SELECT count(*) > 0 FROM job WHERE vehicle = '%s' AND result ="
				  " 'completed' AND time_ms > (unixepoch() - %d) * 1000",
				  jobs[i].vehicle, minutes * 20));
}

static void run(int64_t duration_ms)
{
	for (int64_t start_ms = clock_now_ms(), spent_ms;
	     (spent_ms = clock_now_ms() - start_ms) < duration_ms; sleep(1)) {
		crew_refresh(&crew);
		crew_measure(&crew, (int)(spent_ms * CREW_PERIODS / duration_ms));
		crew_trouble(&crew);
		read_something();
		if (crew_chance(60))
			fetch_a_vehicle();
		else
			start_a_job();
	}
}

START_TEST(the_demo_stays_flat_and_its_history_whole)
{
	int minutes = (int)strtol(test_need_env("SOAK_MINUTES"), NULL, 10);

	network_isolate();
	ck_assert_int_ge(sodium_init(), 0);
	crew_start(&crew, strtoul(test_need_env("SOAK_HALF"), NULL, 10));

	const char *token = fixture_text(test_text("%s/admin.token", crew.dir));

	started = json_array();
	stack.dir = crew.dir;
	stack.admin = (struct api){ crew.supervisor->address,
				    test_text("%.*s", (int)strcspn(token, "\n"), token) };
	printf("soaking %s for %d minutes\n", crew.dir, minutes);
	fflush(stdout);
	run((int64_t)minutes * 60000);
	crew_end_faults(&crew);
	WAIT_UNTIL_DOING(crew_refresh(&crew) && stop_all_jobs(), SETTLE_S, sleep(1));

	int faults = crew_judge(&crew, stdout);

	printf("%s\n", stack_sql(&stack, "SELECT vehicle, plugin, result, count(*) FROM job"
					 " GROUP BY 1, 2, 3"));
	printf("%s entries in the log\n", stack_sql(&stack, "SELECT count(*) FROM activity"));
	fflush(stdout);
	process_stop_all();
	expect_whole_history();
	ck_assert_int_gt(json_array_size(started), 0);
	expect_work_to_the_end(minutes);
	ck_assert_int_eq(faults, 0);
}
END_TEST

TEST_MAIN(0, ONCE(the_demo_stays_flat_and_its_history_whole))
