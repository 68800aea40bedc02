/* Long histories, their sums, and their backups. */
#include "libcommon/base/file.h"
#include "test/support/filled_history.h"
#include "test/support/fixture.h"
#include "test/system/fleetd/rig.h"

#include <sys/stat.h>

#define CTL(...) process_run(rig.stack.dir, ARGS("fleetctl", __VA_ARGS__))

START_TEST(every_job_is_kept_and_reached_page_by_page)
{
	struct stack stack = stack_start(NULL);
	const char *path = "/jobs?limit=500";
	size_t seen = 0;

	stack_sql(&stack, filled_history_sql(1, 2600));
	for (json_t *page; json_array_size(page = API_GET(&stack.admin, path));) {
		seen += json_array_size(page);
		path = test_text("/jobs?limit=500&before=%d",
				 (int)json_get_integer(
					 json_array_get(page, json_array_size(page) - 1), "seq"));
	}
	ck_assert_uint_eq(seen, 1300);
	process_stop_all();
}

START_TEST(reports_sum_the_jobs_also_after_an_edit)
{
	rig_start();
	stack_sql(
		&rig.stack,
		"WITH flown (vehicle, plugin, started, ended, result) AS (VALUES"
		" ('quad1', 'patrol', '2027-01-01T23:59:00Z', '2027-01-02T00:01:00Z', 'completed'),"
		" ('quad1', 'survey', '2027-01-02T10:00:00Z', '2027-01-02T10:00:30Z', 'failsafe'),"
		" ('wing1', 'patrol', '2027-01-03T10:00:00Z', '2027-01-03T09:00:00Z', 'stopped'),"
		" ('gone', 'patrol', '2027-01-04T10:00:00Z', '2027-01-04T11:00:00Z', 'failed'))"
		"INSERT INTO job SELECT NULL, 0, 'id', NULL, vehicle, plugin, 'ada', started, "
		"ended,"
		" result, '', '{}' FROM flown;"
		"DELETE FROM job WHERE vehicle = 'gone';"
		"UPDATE job SET vehicle = 'wing2' WHERE vehicle = 'wing1'");
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT * FROM vehicle_report"),
			 "quad1|2|1|0|1|0|150\nwing2|1|0|1|0|0|0");
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT * FROM plugin_report"),
			 "patrol|2|1|1|0|0|120\nsurvey|1|0|0|1|0|30");
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT * FROM day_report"),
			 "2027-01-02|2|1|0|1|0|150\n2027-01-03|1|0|1|0|0|0");
	ck_assert_str_eq(rig_get("/reports/day?plugin=patrol&from=2027-01-02&to=2027-01-03"),
			 "[{\"day\":\"2027-01-02\",\"jobs\":1,\"completed\":1,\"stopped\":0,"
			 "\"failsafe\":0,\"failed\":0,\"seconds\":120}]");
	ck_assert_str_eq(rig_get("/reports/plugin?drone=none"), "[]");
	RIG_EXPECT(&rig.vic, 422, "GET", "/reports/day?to=2027-01-02T12:00:00Z", NULL,
		   "whole days");
	API_EXPECT(&rig.vic, 404, "GET", "/reports/year", NULL);
	ASSERT_CONTAINS(CTL("report").output, "2 min 30 s");
	ASSERT_CONTAINS(CTL("report", "day", "--from", "2027-01-03").output, "TIME\n2027-01-03");
	rig_stop();
}

/* Jobs start and end for as long as the backup runs. */
static void back_up_under_load(const char *target)
{
	struct process *backup = process_spawn(rig.stack.dir, ARGS("fleetctl", "backup", target));

	for (int i = 0; i < 2000 && access(target, F_OK) != 0; i++) {
		rig_start_job("quad2");
		API_EXPECT(&rig.survey, 200, "DELETE", "/drones/quad2/job", NULL);
	}
	ck_assert_msg(process_wait(backup) == 0, "%s", process_output(backup));
}

START_TEST(a_backup_made_under_load_starts_a_stack_that_lacks_nothing)
{
	const char *target = test_text("%s/monday", test_folder());
	struct stack restored = { .dir = target };
	struct stat file;

	rig_start();
	rig_announce();

	const char *active = rig_start_job("quad1");

	back_up_under_load(target);
	ck_assert(stat(target, &file) == 0 && (file.st_mode & 0777) == 0700);
	ck_assert_str_eq(process_run(rig.stack.dir, ARGS("ls", target)).output,
			 "fleet.db\njobd.db\n");
	ASSERT_CONTAINS(CTL("backup", target).output, "is there already");
	ck_assert_str_eq(process_run(rig.stack.dir, ARGS("ls", test_text("%s/..", target))).output,
			 "monday\n");

	const char *entries = stack_sql(&restored, test_text("ATTACH '%s/jobd.db' AS jobd;"
							     "SELECT max(number) FROM jobd.journal",
							     target));

	process_start(target, ARGS("brokerd"));
	process_start(target, ARGS("jobd"));
	stack_start_fleetd(&restored, NULL);
	WAIT_UNTIL(strcmp(stack_sql(&restored, test_text("SELECT count(*) FROM activity "
							 "WHERE number <= %s",
							 entries)),
			  entries) == 0,
		   20);
	ck_assert_str_eq(
		stack_sql(&restored, "SELECT 1 FROM activity WHERE command LIKE 'history%'"), "");
	rig.ada.url = restored.admin.url;
	WAIT_UNTIL(api_call(&rig.ada, "GET", test_text("/jobs/%s", active), NULL).status == 200,
		   20);
	rig_stop();
}

START_TEST(a_backup_keeps_sightings_flights_and_what_plugins_stored)
{
	struct stack stack = stack_start(NULL),
		     restored = { .dir = test_text("%s/copy", test_folder()) };
	struct error error;

	process_start(stack.dir, ARGS("camerad"));
	process_start(stack.dir, ARGS("muster-dispatch"));
	WAIT_UNTIL(api_call(&stack.admin, "POST", "/plugins/dispatch/api/hooks/gate", NULL).status /
				   100 ==
			   2,
		   30);
	test_file(stack.dir, "plugin-dispatch/photos/job-1.jpg", "a photo");
	ck_assert(file_make_folders(test_text("%s/flights/quad1", stack.dir), &error));
	test_file(stack.dir, "flights/quad1/20270101-120000.log", "a flight");
	ASSERT_CONTAINS(process_run(stack.dir, ARGS("fleetctl", "backup", restored.dir)).output,
			"camera.db");
	process_stop_all();
	ck_assert_str_eq(
		fixture_text(test_text("%s/plugin-dispatch/photos/job-1.jpg", restored.dir)),
		"a photo");
	ck_assert_str_eq(
		fixture_text(test_text("%s/flights/quad1/20270101-120000.log", restored.dir)),
		"a flight");

	process_start(restored.dir, ARGS("brokerd"));
	process_start(restored.dir, ARGS("jobd"));
	process_start(restored.dir, ARGS("camerad"));
	stack_start_fleetd(&restored, NULL);
	process_start(restored.dir, ARGS("muster-dispatch"));
	WAIT_UNTIL(json_array_size(
			   api_call(&restored.admin, "GET", "/plugins/dispatch/api/hooks", NULL)
				   .json) == 1,
		   30);
	process_stop_all();
}
END_TEST

START_TEST(a_backup_that_cannot_be_whole_is_not_made)
{
	const char *dir = test_folder(), *target = test_text("%s/copy", dir);

	rig.stack.dir = dir;
	ASSERT_CONTAINS(CTL("backup", target).output, "neither fleet.db nor jobd.db");
	ASSERT_CONTAINS(CTL("backup", target, "--api", "http://127.0.0.1:1").output, "own machine");
	test_file(dir, "fleet.db", "id,vehicle,result\n");
	ck_assert_int_eq(CTL("backup", target).status, 1);
	ck_assert_int_ne(access(target, F_OK), 0);
}

TEST_MAIN(90, ONCE(every_job_is_kept_and_reached_page_by_page),
	  ONCE(reports_sum_the_jobs_also_after_an_edit),
	  ONCE(a_backup_made_under_load_starts_a_stack_that_lacks_nothing),
	  ONCE(a_backup_keeps_sightings_flights_and_what_plugins_stored),
	  ONCE(a_backup_that_cannot_be_whole_is_not_made))
