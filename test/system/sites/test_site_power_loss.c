/* A site and its centre lose power, and with it every write that was never synced. */
#include "test/support/power.h"
#include "test/system/sites/realm.h"

enum { ORDERS = 10 };

static void cut(struct realm_machine *machine)
{
	struct stack *stack = &machine->stack;

	power_cut(stack->dir, (struct process *[]){ stack->fleetd, machine->sitelinkd,
						    stack->brokerd, stack->jobd, NULL });
}

static void restore(struct realm_machine *machine)
{
	struct stack *stack = &machine->stack;

	process_restart(stack->brokerd);
	stack_start_fleetd(stack, NULL);
	process_restart(machine->sitelinkd);
	if (stack->jobd)
		process_restart(stack->jobd);
}

static const struct {
	bool site, centre;
} cuts[] = { { true, false }, { false, true }, { true, true } };

START_TEST(what_the_centre_acknowledged_survives_at_both_ends)
{
	power_track_syncs();
	realm_start(0);
	for (int i = 0; i < ORDERS; i++)
		API_EXPECT(realm.admin, 200, "POST", "/drones/n1/hold", NULL);
	if (cuts[_i].centre)
		cut(&realm.centre);
	if (cuts[_i].site) {
		cut(&realm.north);
		restore(&realm.north);
	}
	if (cuts[_i].centre)
		restore(&realm.centre);
	WAIT_UNTIL(realm_is_ready("n1"), 30);
	ck_assert(realm_shows("/drones/n1", "\"stopped\":{\"by\":\"admin\""));
	API_GET(&realm.north.stack.admin, "/log");
	realm_await_same_history();
	ck_assert_str_eq(stack_sql(&realm.centre.stack,
				   "SELECT count(*) FROM activity WHERE command = 'hold' AND ok"),
			 test_text("%d", ORDERS));
	ck_assert(!realm_shows("/log", "history_"));
	realm_stop();
}
END_TEST

TEST_MAIN(150, EACH(what_the_centre_acknowledged_survives_at_both_ends, cuts))
