/* Long histories and their sums. */
#include "test/support/filled_history.h"
#include "test/system/fleetd/rig.h"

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
	API_SAYS(&rig.vic, 422, "GET", "/reports/day?to=2027-01-02T12:00:00Z", NULL, "whole days");
	API_EXPECT(&rig.vic, 404, "GET", "/reports/year", NULL);
	ASSERT_CONTAINS(CTL("report").output, "2 min 30 s");
	ASSERT_CONTAINS(CTL("report", "day", "--from", "2027-01-03").output, "TIME\n2027-01-03");
	rig_stop();
}

TEST_MAIN(90, ONCE(every_job_is_kept_and_reached_page_by_page),
	  ONCE(reports_sum_the_jobs_also_after_an_edit))
