/* Long random walks, with answers and statuses that are late, repeated or missing, and restarts
 * that lose the last changes. The promises are checked after every step. */
#include "test/unit/jobd/harness.h"

#include <stdlib.h>

enum { STEPS = 200000, REMEMBERED = 4 };

#define REQUIRE(condition) \
	((condition) ? (void)0 : ck_abort_msg("step %d: %s", walk.step, #condition))

static const unsigned seeds[] = { 1, 2, 3 };
static struct harness harness;

static struct {
	unsigned seed;
	int step, jobs;
	struct order orders[REMEMBERED];
	struct control_record stored;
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

	harness_command(&harness, caller, kind);
	if (caller.role == CALLER_PLUGIN && harness.decision.order.source) {
		REQUIRE(*before->id && strcmp(before->plugin, caller.plugin) == 0);
		REQUIRE(!before->held || *caller.pilot);
	}
	if ((caller.role == CALLER_PILOT || caller.role == CALLER_ADMIN) &&
	    command_is_safety(kind)) {
		REQUIRE(strcmp(harness_sent(&harness), command_names[kind]) == 0);
		REQUIRE(!*harness.control.record.job.id ||
			(kind == COMMAND_HOLD && harness.control.record.job.held));
	}
}

static void show_task(void)
{
	struct order order = walk.orders[pick(REMEMBERED)];
	struct task *task = &harness.status.task;

	if (order.task > task->id && order.kind != COMMAND_CANCEL && order.kind != COMMAND_RESUME) {
		harness_show(&harness, order, PHASE_PREPARING + pick(3));
		return;
	}
	if (task->phase != PHASE_NONE && task->phase != PHASE_ENDED) {
		task->phase = PHASE_RUNNING + pick(3);
		if (task->phase == PHASE_ENDED)
			task->outcome = OUTCOME_DONE + pick(OUTCOME_FAILED);
	}
	harness_observe(&harness);
}

static void mishap(void)
{
	int which = pick(6);

	harness.silent = which == 0;
	harness.unlinked = which == 1;
	harness.plugin_dead = which == 2;
	if (which == 3) {
		TEXT_SET(harness.status.boot, "%d", walk.step);
		harness.status.task = (struct task){ 0 };
		harness.status.failsafes = 0;
	} else if (which == 4) {
		harness.status.failsafes++;
	}
	harness_observe(&harness);
}

static void take_step(const struct job *before)
{
	int roll = pick(100);
	char id[JOB_ID_SIZE];

	if (roll < 10) {
		TEXT_SET(id, "j%d", ++walk.jobs);
		harness_start(&harness, any_caller(), id, pick(2) ? "PATROL" : "");
		REQUIRE(!*before->id || harness.decision.refusal);
	} else if (roll < 35) {
		command(before);
	} else if (roll < 37) {
		harness_end(&harness, any_caller(), before->id, pick(RESULT_FAILED + 1));
	} else if (roll < 40) {
		harness_ask(&harness,
			    (struct request){ REQUEST_RELEASE, any_caller(), .force = true });
	} else if (roll < 60) {
		harness_answer(&harness, walk.orders[pick(REMEMBERED)],
			       pick(2) ? ANSWER_DONE : pick(4));
	} else if (roll < 90) {
		show_task();
	} else if (roll < 96) {
		harness_wait(&harness, 20000);
	} else {
		mishap();
	}
}

static void check_decision(const struct job *before)
{
	const struct arbiter_event *end = harness_event(&harness, EVENT_JOB_END);
	const struct control_record *record = &harness.control.record;
	const struct task *task = &harness.status.task;

	REQUIRE(!*record->job.id || strcmp(record->controller, "robot") == 0);
	REQUIRE(!end == !(*before->id && !*record->job.id));
	REQUIRE(!*before->id || !*record->job.id || strcmp(before->id, record->job.id) == 0);
	REQUIRE(harness.decision.order.source != ORDER_KEPT || record->job.has_kept_command);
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
	harness_open(&harness);
	for (walk.step = 0; walk.step < STEPS; walk.step++) {
		if (pick(50) == 0)
			harness_restart(&harness, &walk.stored);

		const struct job before = harness.control.record.job;

		take_step(&before);
		check_decision(&before);
		if (harness.decision.order.source)
			walk.orders[pick(REMEMBERED)] = harness.decision.order;
		if (pick(2) || harness_event(&harness, EVENT_JOB_START))
			walk.stored = harness.control.record;
	}
	for (size_t i = 0; i < ARRAY_LEN(walk.results); i++)
		ck_assert_int_gt(walk.results[i], 10);
}
END_TEST

TEST_MAIN(120, EACH(the_promises_hold, seeds))
