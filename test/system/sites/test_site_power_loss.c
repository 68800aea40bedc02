/* A site and its centre lose power, and with it every write that was never synced. */
#include "test/support/power.h"
#include "test/system/sites/sites_rig.h"

enum { ORDERS = 10 };

static void cut(struct sites_rig_machine *machine)
{
	struct stack *stack = &machine->stack;

	power_cut(stack->dir, (struct process *[]){ stack->fleetd, machine->sitelinkd,
						    stack->brokerd, stack->jobd, NULL });
}

static void restore(struct sites_rig_machine *machine)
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
	sites_rig_start(0);
	for (int i = 0; i < ORDERS; i++)
		API_EXPECT(sites_rig.admin, 200, "POST", "/drones/n1/hold", NULL);
	if (cuts[_i].centre)
		cut(&sites_rig.centre);
	if (cuts[_i].site) {
		cut(&sites_rig.north);
		restore(&sites_rig.north);
	}
	if (cuts[_i].centre)
		restore(&sites_rig.centre);
	WAIT_UNTIL(sites_rig_is_ready("n1"), 30);
	ck_assert(sites_rig_shows("/drones/n1", "\"stopped\":{\"by\":\"admin\""));
	API_GET(&sites_rig.north.stack.admin, "/log");
	sites_rig_await_same_history();
	ck_assert_str_eq(stack_sql(&sites_rig.centre.stack,
				   "SELECT count(*) FROM activity WHERE command = 'hold' AND ok"),
			 test_text("%d", ORDERS));
	ck_assert(!sites_rig_shows("/log", "history_"));
	sites_rig_stop();
}
END_TEST

TEST_MAIN(150, EACH(what_the_centre_acknowledged_survives_at_both_ends, cuts))
