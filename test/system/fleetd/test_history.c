/* The history of a whole stack, while its daemons are killed. */
#include "test/system/fleetd/rig.h"

#include <pthread.h>
#include <signal.h>

enum { KILLS = 12 };

#define JOB "/drones/quad1/job"

struct shot {
	pid_t pid;
	useconds_t after_us;
	atomic_bool fired;
};

static void *shoot(void *context)
{
	struct shot *shot = context;

	usleep(shot->after_us);
	kill(shot->pid, SIGKILL);
	shot->fired = true;
	return NULL;
}

static const char *sql(const char *text)
{
	return stack_sql(&rig.stack, text);
}

/* Notes, by id, each start that was acknowledged, and whether the end was too. */
static bool run_job(json_t *acknowledged)
{
	struct api_reply start = api_call(&rig.ada, "POST", JOB, "{\"plugin\":\"survey\"}");
	bool ended = api_call(&rig.survey, "DELETE", JOB, NULL).status == 200;

	if (start.status == 200)
		json_object_set_new(acknowledged, json_get_text(start.json, "id"),
				    json_boolean(ended));
	return start.status == 200 && ended;
}

static void kill_under_load(struct process *victim, useconds_t after_us, json_t *acknowledged)
{
	struct shot shot = { victim->pid, after_us, false };
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, shoot, &shot), 0);
	while (!shot.fired)
		run_job(acknowledged);
	pthread_join(thread, NULL);
	ck_assert_int_eq(process_wait(victim), 128 + SIGKILL);
	if (victim == rig.stack.fleetd) {
		rig_restart_fleetd();
		rig_announce();
	} else {
		process_restart(victim);
	}
	WAIT_UNTIL(run_job(acknowledged), 30);
}

START_TEST(kills_lose_no_job_and_store_none_twice)
{
	json_t *acknowledged = json_object(), *ended;
	const char *id;

	rig_start();
	rig_announce();

	struct process *victims[] = { rig.stack.fleetd, rig.stack.jobd, rig.stack.fleetd,
				      rig.stack.brokerd };

	for (int i = 0; i < KILLS; i++)
		kill_under_load(victims[i % ARRAY_LEN(victims)], 5000 + 3700 * i, acknowledged);
	WAIT_UNTIL(!strcmp(sql("SELECT count(*) = (SELECT count(*) FROM job) FROM activity "
			       "WHERE command = 'job_start' AND ok"),
			   "1"),
		   30);
	json_object_foreach(acknowledged, id, ended) {
		const json_t *job = API_GET(&rig.vic, test_text("/jobs/%s", id));

		ck_assert_str_eq(json_get_text(job, "status"), "ended");
		if (json_is_true(ended))
			ck_assert_str_eq(json_get_text(job, "result"), "completed");
	}
	ck_assert_str_eq(sql("SELECT count(*) - count(DISTINCT id) FROM job"), "0");
	ck_assert_str_eq(sql("SELECT count(number) = max(number), count(*) = max(seq),"
			     " count(DISTINCT number) = max(number), sum(command LIKE 'history%') "
			     "FROM activity"),
			 "1|1|1|0");
	json_decref(acknowledged);
	rig_stop();
}
END_TEST

static bool arbiter_ended_a_job(void)
{
	return strstr(
		process_run(rig.stack.dir, ARGS("sqlite3", test_text("%s/jobd.db", rig.stack.dir),
						"select entry from journal"))
			.output,
		"job_end");
}

START_TEST(a_job_that_ended_while_fleetd_was_down_is_listed_once_it_is_seen_gone)
{
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");

	API_EXPECT(&rig.survey, 200, "POST", "/drones/quad1/takeoff", NULL);
	process_kill(rig.stack.fleetd);
	SCRIPT(rig.quad1, vehicle->status.failsafes++;
	       TEXT_SET(vehicle->status.failsafe, "rc_lost"));
	WAIT_UNTIL(arbiter_ended_a_job(), 30);
	stack_start_fleetd(&rig.stack, NULL);
	WAIT_UNTIL_DOING(!strcmp(rig_get(JOB), "null"), 30, 0);

	const json_t *job = json_array_get(API_GET(&rig.stack.admin, "/jobs?drone=quad1"), 0);

	ck_assert_str_eq(json_get_text(job, "id"), id);
	ck_assert_str_eq(json_get_text(job, "result"), "failsafe");
	API_EXPECT(&rig.stack.admin, 404, "GET", "/jobs/unknown", NULL);
	rig_stop();
}
END_TEST

START_TEST(sqlite3_reads_the_report_while_the_stack_runs)
{
	rig_start();
	rig_announce();
	rig_start_job("quad1");
	rig_start_job("quad2");

	const json_t *job = API_EXPECT(&rig.bob, 200, "DELETE", JOB, "{\"reason\":\"it's late\"}");
	const char *started = json_get_text(job, "started"), *ended = json_get_text(job, "ended");

	/* The file follows the API by a moment, and this waits for it. */
	API_GET(&rig.bob, "/jobs");

	struct outcome report =
		process_run(rig.stack.dir, ARGS("sqlite3", "-init", "/dev/null", "-batch",
						"-header", test_text("%s/fleet.db", rig.stack.dir),
						"select * from job_report"));
	int64_t started_ms, ended_ms;

	ck_assert(clock_parse(started, &started_ms) && clock_parse(ended, &ended_ms));
	ck_assert_str_eq(
		report.output,
		test_text("id|vehicle|plugin|operator|started|ended|seconds|result|reason\n"
			  "%s|quad1|survey|ada|%s|%s|%d|stopped|it's late\n",
			  json_get_text(job, "id"), started, ended,
			  (int)((ended_ms - started_ms) / 1000)));
	rig_stop();
}
END_TEST

TEST_MAIN(180, ONCE(kills_lose_no_job_and_store_none_twice),
	  ONCE(a_job_that_ended_while_fleetd_was_down_is_listed_once_it_is_seen_gone),
	  ONCE(sqlite3_reads_the_report_while_the_stack_runs))
