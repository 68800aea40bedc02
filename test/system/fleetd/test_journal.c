/* The journal's reader, on the real bus, against arbiters that lose and repeat what the test says.
 */
#include "fleetd/store/journal.h"
#include "fleetd/store/schema.h"
#include "libcommon/bus/client.h"
#include "libcommon/jobs/messages.h"
#include "test/support/stack.h"

#include <event2/event.h>

struct arbiter {
	const char *name, *id;
	struct bus *bus;
	json_t *entries; /* number N is at N - 1 */
	int64_t first, acknowledged, time_ms;
};

static struct stack stack;
static struct event_base *base;
static struct db *db;
static struct history *history;
static struct journal *journal;
static int64_t watched_seq;

static int64_t last_number(const struct arbiter *arbiter)
{
	return (int64_t)json_array_size(arbiter->entries);
}

static json_t *message_of(const struct arbiter *arbiter, int64_t from, int64_t to)
{
	json_t *entries = json_array();

	for (int64_t number = from; number <= to && number <= last_number(arbiter); number++)
		json_array_append(entries, json_array_get(arbiter->entries, number - 1));
	return json_pack("{ss ss sI so}", "arbiter", arbiter->name, "journal", arbiter->id,
			 "number", (json_int_t)last_number(arbiter), "entries", entries);
}

static void reply(const struct arbiter *arbiter, struct bus_call *call, json_t *entries)
{
	bus_answer_shaped(call, jobs_reply_shape,
			  &(struct jobs_reply){ true, "", arbiter->id, last_number(arbiter),
						.first = arbiter->first, .entries = entries });
}

static void serve_read(void *context, struct bus_call *call)
{
	const struct arbiter *arbiter = context;
	int64_t from = json_get_integer(bus_call_json(call), "after") + 1;

	if (from < arbiter->first)
		from = arbiter->first;

	json_t *page = message_of(arbiter, from, from + JOURNAL_READ_MAX - 1);

	reply(arbiter, call, json_object_get(page, "entries"));
	json_decref(page);
}

static void serve_acknowledge(void *context, struct bus_call *call)
{
	struct arbiter *arbiter = context;

	arbiter->acknowledged = json_get_integer(bus_call_json(call), "number");
	ck_assert_str_eq(
		stack_sql(&stack, test_text("SELECT count(*) > 0 FROM journal WHERE id = '%s' AND "
					    "number >= %lld",
					    arbiter->id, (long long)arbiter->acknowledged)),
		"1");
	reply(arbiter, call, NULL);
}

static void announce(const struct arbiter *arbiter)
{
	bus_retain_json(arbiter->bus, test_text("jobd.%s.head", arbiter->id),
			message_of(arbiter, 1, 0), 0);
}

static void publish(const struct arbiter *arbiter, int64_t from, int64_t to)
{
	bus_publish_json(arbiter->bus, test_text("jobd.%s.entries", arbiter->id),
			 message_of(arbiter, from, to));
}

static void end_jobs(struct arbiter *arbiter, int count)
{
	for (int i = 0; i < count; i++)
		json_array_append_new(arbiter->entries,
				      json_pack("{sI sI ss ss ss sb s{ss ss}}", "number",
						(json_int_t)last_number(arbiter) + 1, "time_ms",
						(json_int_t)++arbiter->time_ms, "operator", "ada",
						"drone", "wing1", "command", "job_end", "ok", true,
						"job", "id", "some-job", "result", "completed"));
}

static void start_arbiter(struct arbiter *arbiter, const char *name, const char *id, int ended)
{
	*arbiter = (struct arbiter){ name, id, .entries = json_array(), .first = 1 };
	arbiter->bus = bus_open(base, &(struct bus_options){ .dir = stack.dir,
							     .name = name,
							     .class_name = "arbiter",
							     .quiet = true });
	bus_serve(arbiter->bus, "read", serve_read, arbiter);
	bus_serve(arbiter->bus, "acknowledge", serve_acknowledge, arbiter);
	end_jobs(arbiter, ended);
	announce(arbiter);
}

static void stop_arbiter(struct arbiter *arbiter)
{
	bus_close(arbiter->bus);
	json_decref(arbiter->entries);
}

static void watch(void *context UNUSED, const json_t *entry)
{
	ck_assert_int_eq(json_get_integer(entry, "seq"), ++watched_seq);
}

static void open_reader(void)
{
	struct error error;

	db = db_open(base, test_text("%s/fleet.db", stack.dir), &fleet_schema, &error);
	ck_assert_msg(db, "%s", error.text);
	history = history_open(base, db, &error);
	history_watch(history, watch, NULL);
	journal = journal_open(base, stack.dir, db, history, &error);
}

static void close_reader(void)
{
	journal_stop(journal);
	history_drain(history);
	db_close(db);
	history_free(history);
	journal_free(journal);
}

static void begin(struct arbiter *arbiter, int ended)
{
	stack.dir = test_folder();
	stack.brokerd = process_start(stack.dir, ARGS("brokerd"));
	base = event_base_new();
	open_reader();
	start_arbiter(arbiter, "jobd", "00000000000000a1", ended);
}

static void finish(struct arbiter *arbiter)
{
	close_reader();
	stop_arbiter(arbiter);
	event_base_free(base);
	process_stop_all();
}

static void await_all(const struct arbiter *arbiter)
{
	LOOP_UNTIL(base, arbiter->acknowledged == last_number(arbiter), 30);
}

static void assert_rows(int entries, int jobs)
{
	ck_assert_str_eq(
		stack_sql(&stack, "SELECT count(*), (SELECT count(*) FROM job) FROM activity"),
		test_text("%d|%d", entries, jobs));
	ck_assert_int_eq(watched_seq, entries);
}

static void note_outcome(void *context, bool stored)
{
	*(const char **)context = stored ? "stored" : "not stored";
}

static const char *wait_for(const struct arbiter *arbiter, int64_t number)
{
	const char *outcome = NULL;

	journal_expect(journal, arbiter->id, number);
	journal_wait(journal, note_outcome, &outcome);
	LOOP_UNTIL(base, outcome, 30);
	return outcome;
}

START_TEST(lost_and_repeated_messages_leave_each_entry_once_and_in_order)
{
	struct arbiter arbiter;

	begin(&arbiter, 2300);
	await_all(&arbiter);
	end_jobs(&arbiter, 10);
	publish(&arbiter, 2299, 2302);
	publish(&arbiter, 2301, 2302);
	publish(&arbiter, 2306, 2307);
	await_all(&arbiter);
	assert_rows(2310, 2310);
	ck_assert_str_eq(stack_sql(&stack, "SELECT count(*) FROM activity WHERE seq <> number"),
			 "0");
	finish(&arbiter);
}
END_TEST

START_TEST(a_restart_goes_on_where_it_left_off_in_each_journal)
{
	struct arbiter here, there;

	begin(&here, 3);
	start_arbiter(&there, "jobd.hill", "00000000000000b2", 5);
	await_all(&here);
	await_all(&there);
	close_reader();
	end_jobs(&here, 4);
	end_jobs(&there, 1);
	open_reader();
	assert_rows(8, 8);
	await_all(&here);
	await_all(&there);
	assert_rows(13, 13);
	stop_arbiter(&there);
	finish(&here);
}
END_TEST

START_TEST(a_wait_ends_after_the_commit_or_when_the_reader_stops)
{
	struct arbiter arbiter;
	const char *outcome = NULL;

	begin(&arbiter, 1);
	await_all(&arbiter);
	end_jobs(&arbiter, 1);
	ck_assert_str_eq(wait_for(&arbiter, 2), "stored");
	assert_rows(2, 2);
	journal_expect(journal, arbiter.id, 3);
	journal_wait(journal, note_outcome, &outcome);
	ck_assert_ptr_null(outcome);
	finish(&arbiter);
	ck_assert_str_eq(outcome, "not stored");
}
END_TEST

START_TEST(what_cannot_be_stored_is_not_acknowledged_and_comes_later)
{
	struct arbiter arbiter;

	begin(&arbiter, 2);
	await_all(&arbiter);
	stack_sql(&stack, "CREATE TRIGGER broken BEFORE INSERT ON activity WHEN new.number = 3 "
			  "BEGIN SELECT raise(ABORT, 'a bad sector'); END");
	end_jobs(&arbiter, 2);
	publish(&arbiter, 3, 3);
	publish(&arbiter, 4, 4);
	ck_assert_str_eq(wait_for(&arbiter, 4), "not stored");
	ck_assert_str_eq(stack_sql(&stack, "SELECT count(*) FROM activity"), "2");
	ck_assert_int_eq(watched_seq, 4);
	ck_assert_int_eq(arbiter.acknowledged, 2);
	stack_sql(&stack, "DROP TRIGGER broken");
	await_all(&arbiter);
	assert_rows(4, 4);
	finish(&arbiter);
}
END_TEST

START_TEST(entries_that_are_gone_are_named_in_the_log)
{
	struct arbiter arbiter;

	begin(&arbiter, 10);
	arbiter.first = 8;
	await_all(&arbiter);
	assert_rows(4, 3);
	ASSERT_CONTAINS(stack_sql(&stack, "SELECT command, message FROM activity WHERE seq = 1"),
			"history_gap|entries 1 to 7 of journal");
	finish(&arbiter);
}
END_TEST

static const int ended_since_restore[] = { 1, 3, 6 };

START_TEST(a_journal_restored_from_a_copy_loses_and_repeats_nothing)
{
	struct arbiter arbiter;
	int ended = ended_since_restore[_i];

	begin(&arbiter, 5);
	await_all(&arbiter);
	while (last_number(&arbiter) > 2)
		json_array_remove(arbiter.entries, 2);
	arbiter.acknowledged = 0;
	end_jobs(&arbiter, ended);
	announce(&arbiter);
	await_all(&arbiter);
	assert_rows(5 + 1 + ended, 5 + ended);
	ck_assert_str_eq(stack_sql(&stack, "SELECT command FROM activity WHERE seq = 6"),
			 "history_rewound");
	finish(&arbiter);
}
END_TEST

TEST_MAIN(90, ONCE(lost_and_repeated_messages_leave_each_entry_once_and_in_order),
	  ONCE(a_restart_goes_on_where_it_left_off_in_each_journal),
	  ONCE(a_wait_ends_after_the_commit_or_when_the_reader_stops),
	  ONCE(what_cannot_be_stored_is_not_acknowledged_and_comes_later),
	  ONCE(entries_that_are_gone_are_named_in_the_log),
	  EACH(a_journal_restored_from_a_copy_loses_and_repeats_nothing, ended_since_restore))
