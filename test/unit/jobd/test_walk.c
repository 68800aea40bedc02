/* Long random walks, with answers and statuses that are late, repeated or missing, and restarts
 * that lose the last changes. The promises are checked after every step. */
#include "test/unit/jobd/desk.h"

#include <stdlib.h>

enum { STEPS = 200000, REMEMBERED = 4 };

#define REQUIRE(condition) \
	((condition) ? (void)0 : ck_abort_msg("step %d: %s", walk.step, #condition))

static const unsigned seeds[] = { 1, 2, 3 };
static struct desk desk;

static struct {
	unsigned seed;
	int step, jobs;
	struct order orders[REMEMBERED];
	struct seat_record stored;
	int results[RESULT_FAILED + 1];
} walk;

static int pick(int count)
{
	return rand_r(&walk.seed) % count;
}

static struct caller any_caller(void)
{
	const struct caller callers[] = { ADA,	  BOB,	  PLUGIN,  PLUGIN,   PLUGIN, PLUGIN,
					  PLUGIN, PLUGIN, PROXIED, STRANGER, SYSTEM };

	return callers[pick(ARRAY_LEN(callers))];
}

static void command(const struct job *before)
{
	struct caller caller = any_caller();
	enum command_kind kind = pick(2) ? COMMAND_PATROL : pick(COMMAND_PUBLIC_KINDS);

	desk_command(&desk, caller, kind);
	if (caller.role == CALLER_PLUGIN && desk.turn.order.source) {
		REQUIRE(*before->id && strcmp(before->plugin, caller.plugin) == 0);
		REQUIRE(!before->held || *caller.pilot);
	}
	if ((caller.role == CALLER_PILOT || caller.role == CALLER_ADMIN) &&
	    command_is_safety(kind)) {
		REQUIRE(strcmp(desk_sent(&desk), command_names[kind]) == 0);
		REQUIRE(!*desk.seat.record.job.id ||
			(kind == COMMAND_HOLD && desk.seat.record.job.held));
	}
}

static void show_task(void)
{
	struct order order = walk.orders[pick(REMEMBERED)];
	struct task *task = &desk.status.task;

	if (order.task > task->id && order.kind != COMMAND_CANCEL && order.kind != COMMAND_RESUME) {
		desk_show(&desk, order, PHASE_PREPARING + pick(3));
		return;
	}
	if (task->phase != PHASE_NONE && task->phase != PHASE_ENDED) {
		task->phase = PHASE_RUNNING + pick(3);
		if (task->phase == PHASE_ENDED)
			task->outcome = OUTCOME_DONE + pick(OUTCOME_FAILED);
	}
	desk_observe(&desk);
}

static void mishap(void)
{
	int which = pick(6);

	desk.silent = which == 0;
	desk.unlinked = which == 1;
	desk.plugin_dead = which == 2;
	if (which == 3) {
		TEXT_SET(desk.status.boot, "%d", walk.step);
		desk.status.task = (struct task){ 0 };
		desk.status.failsafes = 0;
	} else if (which == 4) {
		desk.status.failsafes++;
	}
	desk_observe(&desk);
}

static void take_step(const struct job *before)
{
	int roll = pick(100);
	char id[JOB_ID_SIZE];

	if (roll < 10) {
		TEXT_SET(id, "j%d", ++walk.jobs);
		desk_start(&desk, any_caller(), id, pick(2) ? "PATROL" : "");
		REQUIRE(!*before->id || desk.turn.refusal);
	} else if (roll < 35) {
		command(before);
	} else if (roll < 37) {
		desk_end(&desk, any_caller(), before->id, pick(RESULT_FAILED + 1));
	} else if (roll < 40) {
		desk_ask(&desk, (struct request){ REQUEST_RELEASE, any_caller(), .force = true });
	} else if (roll < 60) {
		desk_answer(&desk, walk.orders[pick(REMEMBERED)], pick(2) ? ANSWER_DONE : pick(4));
	} else if (roll < 90) {
		show_task();
	} else if (roll < 96) {
		desk_wait(&desk, 20000);
	} else {
		mishap();
	}
}

static void check_turn(const struct job *before)
{
	const struct arbiter_event *end = desk_event(&desk, EVENT_JOB_END);
	const struct seat_record *record = &desk.seat.record;
	const struct task *task = &desk.status.task;

	REQUIRE(!*record->job.id || strcmp(record->controller, "robot") == 0);
	REQUIRE(!end == !(*before->id && !*record->job.id));
	REQUIRE(!*before->id || !*record->job.id || strcmp(before->id, record->job.id) == 0);
	REQUIRE(desk.turn.order.source != ORDER_KEPT || record->job.keeps);
	if (end && end->result == RESULT_COMPLETED && before->onboard) {
		REQUIRE(task->outcome == OUTCOME_DONE && strcmp(task->job, before->id) == 0);
		REQUIRE(task->kind == COMMAND_PATROL || task->kind == COMMAND_ADOPT);
	}
	if (end && before->onboard)
		walk.results[end->result]++;
}

START_TEST(the_promises_hold)
{
	walk.seed = seeds[_i];
	desk_open(&desk);
	for (walk.step = 0; walk.step < STEPS; walk.step++) {
		if (pick(50) == 0)
			desk_restart(&desk, &walk.stored);

		const struct job before = desk.seat.record.job;

		take_step(&before);
		check_turn(&before);
		if (desk.turn.order.source)
			walk.orders[pick(REMEMBERED)] = desk.turn.order;
		if (pick(2) || desk_event(&desk, EVENT_JOB_START))
			walk.stored = desk.seat.record;
	}
	for (size_t i = 0; i < ARRAY_LEN(walk.results); i++)
		ck_assert_int_gt(walk.results[i], 10);
}
END_TEST

TEST_MAIN(120, EACH(the_promises_hold, seeds))
