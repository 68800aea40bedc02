#include "libcommon/db/db.h"
#include "test/support/test.h"

#include <event2/event.h>
#include <fcntl.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define FIRST "CREATE TABLE item (n INTEGER UNIQUE, filler BLOB);"
#define SECOND "ALTER TABLE item ADD colour TEXT DEFAULT 'red';"

static const struct db_schema old_schema = { 7, (const char *const[]){ FIRST, NULL } };
static const struct db_schema new_schema = { 7, (const char *const[]){ FIRST, SECOND, NULL } };

static struct event_base *base;
static const char *path;
static struct error error;
static sem_t held, released;
static int answers;

struct request {
	const char *sql;
	int64_t value;
	int answered_as; /* 1 for the first answer of the test */
	struct error error;
};

static struct db *open_as(const struct db_schema *schema)
{
	if (!base) {
		base = event_base_new();
		path = test_text("%s/test.db", test_folder());
	}
	return db_open(base, path, schema, &error);
}

static void run_script(struct db_session *session, void *context)
{
	db_script(session, ((struct request *)context)->sql);
}

static void read_value(struct db_session *session, void *context)
{
	struct request *request = context;

	request->value = db_integer(session, request->sql, NULL);
}

static void note_answer(void *context, const struct error *failure)
{
	struct request *request = context;

	request->answered_as = ++answers;
	if (failure)
		request->error = *failure;
}

/* Returns the error, or "". */
static const char *write_sql(struct db *db, const char *sql)
{
	struct request request = { .sql = sql };

	ck_assert(db_write(db, run_script, note_answer, &request, &error));
	db_drain(db);
	return test_text("%s", request.error.text);
}

static int64_t read_sql(struct db *db, const char *sql)
{
	struct request request = { .sql = sql };

	ck_assert(db_read(db, read_value, note_answer, &request, &error));
	LOOP_UNTIL(base, request.answered_as, 20);
	ck_assert_str_eq(request.error.text, "");
	return request.value;
}

static void hang(struct db_session *session, void *context UNUSED)
{
	db_run(session, "INSERT INTO item (n) VALUES (?)", DB_VALUES(DB_INT(-1)));
	sem_post(&held);
	sem_wait(&released);
}

static void hold_writer(struct db *db)
{
	sem_init(&held, 0, 0);
	sem_init(&released, 0, 0);
	ck_assert(db_write(db, hang, NULL, NULL, &error));
	LOOP_UNTIL(base, sem_trywait(&held) == 0, 20);
}

START_TEST(a_new_file_is_private_synced_and_migrated_later)
{
	struct db *db = open_as(&old_schema);
	struct request synchronous = { .sql = "PRAGMA synchronous" };
	struct stat status;

	ck_assert(db_run_now(db, read_value, &synchronous, &error));
	ck_assert_int_eq(synchronous.value, 2);
	ck_assert_int_eq(read_sql(db, "SELECT journal_mode = 'wal' FROM pragma_journal_mode"), 1);
	ck_assert_str_eq(write_sql(db, "INSERT INTO item (n) VALUES (5)"), "");
	db_close(db);
	ck_assert_int_eq(stat(path, &status), 0);
	ck_assert_int_eq(status.st_mode & 0777, 0600);
	ck_assert_int_ne(access(test_text("%s-wal", path), F_OK), 0);

	db = open_as(&new_schema);
	ck_assert_int_eq(read_sql(db, "PRAGMA user_version"), 2);
	ck_assert_int_eq(read_sql(db, "SELECT n FROM item WHERE colour = 'red'"), 5);
	db_close(db);
}
END_TEST

START_TEST(an_unhurried_write_goes_with_the_next_or_by_itself_or_at_the_close)
{
	struct db *db = open_as(&old_schema);
	struct request first = { .sql = "INSERT INTO item (n) VALUES (1)" };
	struct request alone = { .sql = "INSERT INTO item (n) VALUES (10)" };
	struct request last = { .sql = "INSERT INTO item (n) VALUES (100)" };

	ck_assert(db_write_soon(db, run_script, note_answer, &first, &error));
	ck_assert_str_eq(write_sql(db, "UPDATE item SET n = 2 * n"), "");
	ck_assert_int_eq(first.answered_as, 1);
	ck_assert(db_write_soon(db, run_script, note_answer, &alone, &error));
	LOOP_UNTIL(base, alone.answered_as, 20);
	ck_assert(db_write_soon(db, run_script, note_answer, &last, &error));
	db_close(db);
	db = open_as(&old_schema);
	ck_assert_int_eq(read_sql(db, "SELECT sum(n) FROM item"), 112);
	db_close(db);
}
END_TEST

START_TEST(a_migration_that_fails_leaves_the_old_version)
{
	const struct db_schema broken = { 7, (const char *const[]){ FIRST, SECOND, "OOPS", NULL } };
	struct db *db;

	db_close(open_as(&old_schema));
	ck_assert_ptr_null(open_as(&broken));
	db = open_as(&old_schema);
	ck_assert_int_eq(read_sql(db, "SELECT count(*) FROM pragma_table_info('item')"), 2);
	db_close(db);
}
END_TEST

static const struct {
	const char *sql;
	off_t scribble_at, cut_to;
	const char *message;
} refusals[] = {
	{ "PRAGMA user_version = 2", .message = "newer Muster: its schema version is 2" },
	{ "PRAGMA application_id = 8", .message = "another program's" },
	{ "PRAGMA application_id = 0; PRAGMA user_version = 0", .message = "another program's" },
	{ "DROP TABLE item; PRAGMA application_id = 0; PRAGMA user_version = 0",
	  .message = "it is empty" },
	{ "", .scribble_at = 1, .message = "test.db is damaged" },
	{ "", .scribble_at = 4096, .message = "test.db is damaged" },
	{ "", .cut_to = 8192, .message = "test.db is damaged" },
};

START_TEST(a_file_that_is_not_ours_is_refused_untouched)
{
	static char before[1 << 16], after[1 << 16];
	struct db *db = open_as(&old_schema);

	write_sql(db, "INSERT INTO item VALUES (1, zeroblob(20000))");
	ck_assert_str_eq(write_sql(db, refusals[_i].sql), "");
	db_close(db);

	int fd = open(path, O_RDWR);

	ck_assert_int_ge(fd, 0);
	if (refusals[_i].scribble_at)
		ck_assert_int_eq(pwrite(fd, "scribble", 8, refusals[_i].scribble_at), 8);
	if (refusals[_i].cut_to)
		ck_assert_int_eq(ftruncate(fd, refusals[_i].cut_to), 0);

	ssize_t length = pread(fd, before, sizeof(before), 0);

	ck_assert_ptr_null(open_as(&old_schema));
	ASSERT_CONTAINS(error.text, refusals[_i].message);
	ck_assert_int_eq(pread(fd, after, sizeof(after), 0), length);
	ck_assert_mem_eq(before, after, sizeof(before));
	close(fd);
}
END_TEST

static void store_five_and_die(void)
{
	int status;

	db_close(open_as(&old_schema));
	if (fork() == 0) {
		event_reinit(base);

		struct db *db = open_as(&old_schema);

		write_sql(db, "INSERT INTO item (n) VALUES (5)");
		hold_writer(db);
		raise(SIGKILL);
	}
	wait(&status);
	ck_assert(WIFSIGNALED(status));
}

/* -1 stands for a file that is gone. */
static const off_t cuts[] = { 0, 1, 100, -1 };

START_TEST(a_file_that_was_cut_short_is_no_first_start)
{
	struct stat log;

	store_five_and_die();
	ck_assert_int_eq(cuts[_i] < 0 ? unlink(path) : truncate(path, cuts[_i]), 0);
	ck_assert_ptr_null(open_as(&old_schema));
	ASSERT_CONTAINS(error.text, "restore it from a backup");
	ck_assert(stat(test_text("%s-wal", path), &log) == 0 && log.st_size > 0);
}
END_TEST

static bool others_can_read(void)
{
	int status;

	if (fork() == 0) {
		execlp("sqlite3", "sqlite3", path, "SELECT 1 FROM item WHERE 0", NULL);
		_exit(127);
	}
	wait(&status);
	return status == 0;
}

START_TEST(a_file_opens_on_a_full_disk_and_is_shared_again_once_there_is_room)
{
	struct rlimit before;

	store_five_and_die();
	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 4096, before.rlim_max });

	struct db *db = open_as(&old_schema);

	ck_assert_msg(db, "%s", error.text);
	ASSERT_CONTAINS(write_sql(db, "INSERT INTO item (n) VALUES (6)"), "test.db");
	ck_assert_int_eq(read_sql(db, "SELECT sum(n) FROM item"), 5);
	setrlimit(RLIMIT_FSIZE, &before);
	ck_assert_str_eq(write_sql(db, "INSERT INTO item (n) VALUES (6)"), "");
	ck_assert_int_eq(read_sql(db, "SELECT sum(n) FROM item"), 11);
	ck_assert(others_can_read());
	db_close(db);
}
END_TEST

static off_t log_bytes(void)
{
	struct stat log;

	ck_assert_int_eq(stat(test_text("%s-wal", path), &log), 0);
	return log.st_size;
}

START_TEST(a_reserved_log_is_reused_and_never_grows)
{
	struct db *db = open_as(&old_schema);

	db_reserve_log(db);
	write_sql(db, "INSERT INTO item (n) VALUES (0)");

	off_t reserved = log_bytes();

	ck_assert_int_gt(reserved, 4 << 20);
	for (int i = 0; i < 100; i++)
		ck_assert_str_eq(
			write_sql(db, "INSERT INTO item (filler) VALUES (zeroblob(100000))"), "");
	ck_assert_int_eq(log_bytes(), reserved);
	db_close(db);
	db = open_as(&old_schema);
	ck_assert_int_eq(read_sql(db, "SELECT count(*) FROM item"), 101);
	db_close(db);
}
END_TEST

START_TEST(a_write_that_fails_is_undone_alone)
{
	struct db *db = open_as(&old_schema);
	struct request requests[] = {
		{ .sql = "INSERT INTO item (n) VALUES (1)" },
		{ .sql = "INSERT INTO item (n) VALUES (20); INSERT INTO item (n) VALUES (1)" },
		{ .sql = "INSERT INTO item (n) VALUES (300)" },
	};

	hold_writer(db);
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		ck_assert(db_write(db, run_script, note_answer, &requests[i], &error));
	sem_post(&released);
	LOOP_UNTIL(base, answers == 3, 20);
	for (size_t i = 0; i < ARRAY_LEN(requests); i++) {
		ck_assert_int_eq(requests[i].answered_as, i + 1);
		ck_assert_int_eq(*requests[i].error.text != 0, i == 1);
	}
	ck_assert_int_eq(read_sql(db, "SELECT sum(n) FROM item WHERE n > 0"), 301);
	db_close(db);
}
END_TEST

START_TEST(a_hung_disk_fills_a_bounded_queue_and_stops_no_read)
{
	struct db *db = open_as(&old_schema);
	struct request request = { .sql = "INSERT INTO item (n) VALUES (NULL)" };
	int accepted = 1;

	hold_writer(db);
	while (accepted <= DB_QUEUE_LIMIT && db_write(db, run_script, NULL, &request, &error))
		accepted++;
	ck_assert_int_eq(accepted, DB_QUEUE_LIMIT);
	ASSERT_CONTAINS(error.text, "the disk is too slow");
	ck_assert_int_eq(read_sql(db, "SELECT count(*) FROM item"), 0);
	sem_post(&released);
	db_close(db);

	db = open_as(&old_schema);
	ck_assert_int_eq(read_sql(db, "SELECT count(*) FROM item"), DB_QUEUE_LIMIT);
	db_close(db);
}
END_TEST

START_TEST(a_full_disk_is_named_and_answers_match_the_file)
{
	struct db *db = open_as(&old_schema);
	struct request requests[] = {
		{ .sql = "INSERT INTO item (n) VALUES (1)" },
		{ .sql = "INSERT INTO item VALUES (2, zeroblob(1000000))" },
		{ .sql = "INSERT INTO item (n) VALUES (3)" },
	};

	write_sql(db, "PRAGMA max_page_count = 10");
	hold_writer(db);
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		ck_assert(db_write(db, run_script, note_answer, &requests[i], &error));
	sem_post(&released);
	db_drain(db);
	ck_assert_str_eq(requests[1].error.text, "test.db: the disk is full");
	for (size_t i = 0; i < ARRAY_LEN(requests); i++)
		ck_assert_int_eq(
			read_sql(db, test_text("SELECT count(*) FROM item WHERE n = %zu", i + 1)),
			!*requests[i].error.text);
	write_sql(db, "PRAGMA max_page_count = 1000");
	ck_assert_str_eq(write_sql(db, requests[1].sql), "");
	db_close(db);
}
END_TEST

START_TEST(a_commit_that_fails_is_reported_and_the_next_one_works)
{
	const char *large = "INSERT INTO item VALUES (1, zeroblob(500000))";
	struct db *db = open_as(&old_schema);
	struct rlimit before;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &before);
	setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 200000, before.rlim_max });
	ASSERT_CONTAINS(write_sql(db, large), "test.db: disk I/O error");
	setrlimit(RLIMIT_FSIZE, &before);
	ck_assert_int_eq(read_sql(db, "SELECT count(*) FROM item"), 0);
	ck_assert_str_eq(write_sql(db, large), "");
	db_close(db);
}
END_TEST

static void bind_values(struct db_session *session, void *context UNUSED)
{
	sqlite3_stmt *row =
		db_query(session, "SELECT ? || '|' || ? || '|' || hex(?) || '|' || typeof(?), ?",
			 DB_VALUES(DB_INT(INT64_MAX), DB_REAL(1.5), DB_BLOB("\0\1", 2), DB_NULL,
				   DB_TEXT("'; DROP TABLE item; --")));

	ck_assert(db_next(session, row));
	ck_assert_str_eq(db_column_text(row, 0), "9223372036854775807|1.5|0001|null");
	ck_assert_str_eq(db_column_text(row, 1), "'; DROP TABLE item; --");
	db_run(session, "SELECT ?, ?", DB_VALUES(DB_INT(1)));
}

START_TEST(values_keep_their_types_and_must_all_be_given)
{
	struct db *db = open_as(&old_schema);

	ck_assert(!db_run_now(db, bind_values, NULL, &error));
	ASSERT_CONTAINS(error.text, "too few values");
	db_close(db);
}
END_TEST

START_TEST(an_answered_write_survives_a_kill)
{
	store_five_and_die();

	struct db *db = open_as(&old_schema);

	ck_assert_int_eq(read_sql(db, "SELECT sum(n) FROM item"), 5);
	db_close(db);
}
END_TEST

TEST_MAIN(60, ONCE(a_new_file_is_private_synced_and_migrated_later),
	  ONCE(a_migration_that_fails_leaves_the_old_version),
	  EACH(a_file_that_is_not_ours_is_refused_untouched, refusals),
	  ONCE(an_unhurried_write_goes_with_the_next_or_by_itself_or_at_the_close),
	  EACH(a_file_that_was_cut_short_is_no_first_start, cuts),
	  ONCE(a_file_opens_on_a_full_disk_and_is_shared_again_once_there_is_room),
	  ONCE(a_reserved_log_is_reused_and_never_grows), ONCE(a_write_that_fails_is_undone_alone),
	  ONCE(a_hung_disk_fills_a_bounded_queue_and_stops_no_read),
	  ONCE(a_full_disk_is_named_and_answers_match_the_file),
	  ONCE(a_commit_that_fails_is_reported_and_the_next_one_works),
	  ONCE(values_keep_their_types_and_must_all_be_given),
	  ONCE(an_answered_write_survives_a_kill))
