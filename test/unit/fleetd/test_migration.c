/* What a later schema will do to today's fleet.db, and today's program to that later file. */
#include "fleetd/store/schema.h"
#include "test/support/filled_history.h"
#include "test/support/stack.h"

#include <event2/event.h>

static struct error error;

/* Today's scripts, and then `next` unless it is NULL. */
static bool opens(const struct stack *stack, const char *next)
{
	const char *scripts[64] = { 0 };
	const struct db_schema schema = { fleet_schema.application_id, scripts };
	struct event_base *base = event_base_new();
	size_t count = 0;

	for (; fleet_schema.migrations[count]; count++)
		scripts[count] = fleet_schema.migrations[count];
	scripts[count] = next;

	struct db *db = db_open(base, test_text("%s/fleet.db", stack->dir), &schema, &error);
	bool opened = db;

	db_close(db);
	event_base_free(base);
	return opened;
}

static const char *digest(const struct stack *stack)
{
	const char *path = test_text("%s/fleet.db", stack->dir);

	return process_expect(process_run(test_folder(), ARGS("sha256sum", path)), 0, path);
}

START_TEST(a_history_is_carried_forward_whole_or_not_at_all)
{
	const struct stack stack = { .dir = test_folder() };
	const char *step = "ALTER TABLE job ADD COLUMN note TEXT; UPDATE job SET note = 'old';";

	ck_assert(opens(&stack, NULL));
	stack_sql(&stack, filled_history_sql(1, 2000));

	const char *report = stack_sql(&stack, "SELECT * FROM plugin_report");

	ASSERT_CONTAINS(report, "patrol|999|999|");
	ck_assert(!opens(&stack, test_text("%s DROP TABLE missing", step)));
	ck_assert(opens(&stack, NULL));
	ck_assert_msg(opens(&stack, step), "%s", error.text);
	ck_assert_msg(opens(&stack, step), "a script ran twice: %s", error.text);
	ck_assert_str_eq(stack_sql(&stack, "SELECT count(note) FROM job"), "1000");
	ck_assert_str_eq(stack_sql(&stack, "SELECT * FROM plugin_report"), report);

	const char *before = digest(&stack);

	ck_assert(!opens(&stack, NULL));
	ASSERT_CONTAINS(error.text, "from a newer Muster");
	ck_assert_str_eq(digest(&stack), before);
}

START_TEST(a_history_that_was_cut_short_is_refused_untouched)
{
	const struct stack stack = { .dir = test_folder() };

	ck_assert(opens(&stack, NULL));
	stack_sql(&stack, filled_history_sql(1, 2000));
	ck_assert_int_eq(truncate(test_text("%s/fleet.db", stack.dir), 200000), 0);

	const char *before = digest(&stack);

	ck_assert(!opens(&stack, NULL));
	ASSERT_CONTAINS(error.text, "fleet.db is damaged");
	ck_assert_str_eq(digest(&stack), before);
}

TEST_MAIN(60, ONCE(a_history_is_carried_forward_whole_or_not_at_all),
	  ONCE(a_history_that_was_cut_short_is_refused_untouched))
