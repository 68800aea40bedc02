#include "fleetd/store/history.h"
#include "fleetd/store/query.h"
#include "fleetd/store/schema.h"
#include "test/support/filled_history.h"

#include <event2/event.h>
#include <stdlib.h>

#define SECOND(n) ((INT64_C(1767225600) + (n)) * 1000)

typedef void query_function(struct db *, const struct query *, query_done *, void *);

static struct event_base *base;
static struct db *db;
static json_t *page;
static long steps;

static void run_script(struct db_session *session, void *sql)
{
	db_script(session, sql);
}

static void run_sql(const char *sql)
{
	struct error error;

	if (!db) {
		base = event_base_new();
		db = db_open(base, test_text("%s/fleet.db", test_folder()), &fleet_schema, &error);
	}
	ck_assert_msg(db_run_now(db, run_script, (char *)sql, &error), "%s", error.text);
}

static void keep_page(void *context UNUSED, char *text, size_t length, const struct error *error)
{
	ck_assert_msg(!error, "%s", error ? error->text : "");
	json_decref(page);
	page = json_loadb(text, length, 0, NULL);
	ck_assert(json_is_array(page));
	free(text);
}

/* The page's sequence numbers, as text. */
static const char *ask(query_function *function, const struct query *query)
{
	const char *text = "";

	function(db, query, keep_page, NULL);
	db_drain(db);
	for (size_t i = 0; i < json_array_size(page); i++)
		text = test_text("%s%s%d", text, i ? " " : "",
				 (int)json_get_integer(json_array_get(page, i), "seq"));
	return text;
}

static const struct {
	query_function *function;
	struct query query;
	const char *expected;
} pages[] = {
	{ query_log, { .limit = 3 }, "40000 39999 39998" },
	{ query_log, { .before = 3, .limit = 3 }, "2 1" },
	{ query_log, { .vehicle = "v7", .before = 400, .limit = 9 }, "215 214 15 14" },
	{ query_log, { .vehicle = "rare", .limit = 9 }, "2" },
	{ query_log, { .vehicle = "' OR 1 --", .limit = 9 }, "" },
	{ query_log, { .job_id = "job-10", .limit = 9 }, "10 9" },
	{ query_log, { .from_ms = SECOND(3599), .to_ms = SECOND(3601), .limit = 9 }, "3600 3599" },
	{ query_log, { .from_ms = SECOND(39999), .limit = 9 }, "40000 39999" },
	{ query_log, { .from_ms = SECOND(90000), .limit = 9 }, "" },
	{ query_log, { .to_ms = SECOND(-9000), .limit = 9 }, "" },
	{ query_jobs, { .limit = 2 }, "40000 39998" },
	{ query_jobs, { .job_id = "job-10", .limit = 9 }, "10" },
	{ query_jobs, { .vehicle = "rare", .limit = 9 }, "2" },
	{ query_jobs, { .plugin = "rare", .limit = 9 }, "2" },
	{ query_jobs, { .result = "failsafe", .limit = 9 }, "2" },
	{ query_jobs, { .vehicle = "v7", .result = "failed", .limit = 9 }, "" },
	{ query_jobs, { .plugin = "patrol", .result = "failsafe", .limit = 9 }, "" },
	{ query_jobs, { .vehicle = "v7", .plugin = "patrol", .result = "failed", .limit = 9 }, "" },
	{ query_log, { .job_id = "job-10", .vehicle = "v5", .limit = 9 }, "10" },
	{ query_jobs, { .vehicle = "v7", .plugin = "patrol", .limit = 2 }, "39814 39614" },
	{ query_jobs, { .vehicle = "v7", .to_ms = SECOND(300), .before = 214, .limit = 9 }, "14" },
};

static int count_step(void *context UNUSED)
{
	steps++;
	return 0;
}

static void start_counting(struct db_session *session, void *context UNUSED)
{
	sqlite3_progress_handler(sqlite3_db_handle(db_query(session, "SELECT 1", NULL)), 1,
				 count_step, NULL);
}

/* Reading the whole table would take several of SQLite's steps for each of its 40,000 rows. A
 * filter by time may pass over an hour, which is 3,600 of them. */
START_TEST(each_filter_finds_its_page_without_reading_the_whole_history)
{
	struct error error;

	run_sql(filled_history_sql(1, 40000));
	ck_assert(db_read(db, start_counting, NULL, NULL, &error));
	db_drain(db);
	for (size_t i = 0; i < ARRAY_LEN(pages); i++) {
		const struct query *query = &pages[i].query;

		steps = 0;
		ck_assert_str_eq(ask(pages[i].function, query), pages[i].expected);
		ck_assert_msg(steps > 0 && steps < (query->from_ms || query->to_ms ? 60000 : 2000),
			      "page %zu took %ld steps", i, steps);
	}
	db_close(db);
}
END_TEST

START_TEST(a_clock_that_was_set_back_changes_neither_order_nor_filters)
{
	run_sql("INSERT INTO activity (time_ms, operator, command, ok, message, args) "
		"SELECT column1 * 3600000, 'ada', 'hold', 1, '', '{}' "
		"FROM (VALUES (50), (20), (51), (20), (50))");
	ck_assert_str_eq(ask(query_log, &(struct query){ 0 }), "5 4 3 2 1");
	ck_assert_str_eq(ask(query_log, &(struct query){ .from_ms = 50 * 3600000 }), "5 3 1");
	ck_assert_str_eq(ask(query_log, &(struct query){ .to_ms = 50 * 3600000 }), "4 2");
	db_close(db);
}
END_TEST

START_TEST(entries_keep_their_text_and_updates_stay_with_their_job)
{
	const char *message = "\"quoted\"\\\n\x01 Z\xc3\xbcrich'; --";
	json_t *args = json_pack("{sf}", "north", 41.7);
	json_t *large = json_pack("{ss}", "text", test_text("%020000d", 0));
	struct history *history;

	run_sql("");
	history = history_open(base, db, &(struct error){ 0 });
	history_log(
		history,
		&(struct activity){ "vehicle", "wing1", "goto", "j1", message, args, .ok = true },
		NULL, NULL);
	history_log(history, &(struct activity){ "ada", "wing1", "job_update", .job_id = "j1" },
		    NULL, NULL);
	history_log(history, &(struct activity){ "ada", "bad\xff", "goto", .args = large }, NULL,
		    NULL);
	history_drain(history);
	ck_assert_str_eq(ask(query_log, &(struct query){ .job_id = "j1" }), "2 1");
	ck_assert_str_eq(ask(query_log, &(struct query){ .vehicle = "wing1" }), "1");
	ck_assert_str_eq(ask(query_log, &(struct query){ 0 }), "3 1");

	json_t *refused = json_array_get(page, 0), *entry = json_array_get(page, 1);

	ck_assert_str_eq(json_get_text(entry, "message"), message);
	ck_assert_str_eq(json_get_text(entry, "operator"), "px4");
	ck_assert(json_equal(json_object_get(entry, "args"), args));
	ck_assert(json_is_true(json_object_get(entry, "ok")));
	ck_assert(json_is_false(json_object_get(refused, "ok")));
	ck_assert_str_eq(json_get_text(refused, "drone"), "bad?");
	ck_assert_int_gt(json_get_integer(json_object_get(refused, "args"), "omitted_bytes"),
			 20000);
	json_decref(args);
	json_decref(large);
	db_close(db);
	history_free(history);
}
END_TEST

static const char *const damages[] = {
	"'{\"progress\":1e999}'",
	"'{\"id\":'",
	"'{\"a\":1,\"a\":2}'",
	"'{\"text\":\"\\u0000\"}'",
	"'[]'",
	"''",
	"CAST(x'7b2261223a22ff227d' AS TEXT)",
	"x'7b7d00'",
};

START_TEST(a_damaged_value_spoils_no_listing)
{
	run_sql(filled_history_sql(1, 6));
	run_sql(test_text(
		"UPDATE job SET document = %1$s, vehicle = %1$s WHERE seq = 4;"
		"UPDATE activity SET args = %1$s, message = %1$s, time_ms = 1e18 WHERE seq = 5",
		damages[_i]));
	ck_assert_str_eq(ask(query_jobs, &(struct query){ 0 }), "6 4 2");
	ck_assert(json_get_bool(json_array_get(page, 1), "damaged"));
	ck_assert_str_eq(json_get_text(json_array_get(page, 1), "id"), "job-4");
	ck_assert_str_eq(ask(query_log, &(struct query){ 0 }), "6 5 4 3 2 1");
	ck_assert(json_get_bool(json_array_get(page, 1), "damaged"));
	query_report(db, REPORT_VEHICLE, &(struct query){ 0 }, keep_page, NULL);
	db_close(db);
	ck_assert_uint_eq(json_array_size(page), 3);
}
END_TEST

TEST_MAIN(60, EACH(a_damaged_value_spoils_no_listing, damages),
	  ONCE(each_filter_finds_its_page_without_reading_the_whole_history),
	  ONCE(a_clock_that_was_set_back_changes_neither_order_nor_filters),
	  ONCE(entries_keep_their_text_and_updates_stay_with_their_job))
