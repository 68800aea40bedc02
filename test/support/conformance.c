#include "test/support/conformance.h"

#include "test/support/test.h"

#include <math.h>

#define HOME ((struct geo_point){ 47, 8 })
#define JOB "job"
#define NEAR_M 5.0

enum { STEP_MS = 50, HEIGHT_M = 30, MAX_COMMANDS = 32 };

/* Check records every assertion that passes, which is too slow for each step. */
#define INSIST(condition)  \
	((condition)       \
		 ? (void)0 \
		 : (void)ck_abort_msg("not so: %s; the task says: %s", #condition, task->text))

#define UNTIL(condition, limit_s)                                                         \
	for (int64_t give_up_ms = now_ms + (int64_t)(limit_s)*1000; !(condition); step()) \
		if (now_ms >= give_up_ms)                                                 \
	ck_abort_msg("never %s; the task says: %s", #condition, task->text)

struct answer {
	bool given, ok;
	char message[2 * REASON_SIZE];
	struct task task; /* as published by then */
};

static const struct link_subject *subject;
static struct link *link_under_test;
static int64_t now_ms, status_ms, telemetry_ms;
static struct answer answers[MAX_COMMANDS];
static size_t command_count;
static bool arbiter_beats;

/* The tests read only what the link has published. */
static struct vehicle_status status;
static const struct task *const task = &status.task;

/* What holds in every test */

static void on_status(UNUSED void *context, const struct vehicle_status *next, int64_t at_ms)
{
	const struct task *new = &next->task;
	bool is_same = new->id == task->id &&new->kind == task->kind && task->phase != PHASE_NONE;

	INSIST(next->failsafes >= status.failsafes && next->takeovers >= status.takeovers &&
	       next->early_ends >= status.early_ends);
	INSIST((new->phase == PHASE_ENDED) == (new->outcome != OUTCOME_NONE));
	INSIST(new->phase == PHASE_NONE ||
	       (new->item == new->items) == (new->outcome == OUTCOME_DONE));
	INSIST(!is_same || task->phase == PHASE_ENDED || new->item >= task->item);
	status = *next;
	status_ms = at_ms;
}

static void on_telemetry(UNUSED void *context, UNUSED const struct telemetry *telemetry,
			 int64_t at_ms)
{
	INSIST(at_ms - telemetry_ms >= LINK_TELEMETRY_PERIOD_MS);
	telemetry_ms = at_ms;
}

static void on_answer(UNUSED void *context, void *ticket, bool ok, const char *message)
{
	struct answer *answer = ticket;

	INSIST(!answer->given && *message);
	*answer = (struct answer){ .given = true, .ok = ok, .task = *task };
	TEXT_SET(answer->message, "%s", message);
}

static void step(void)
{
	if (arbiter_beats)
		link_hear_arbiter(link_under_test, now_ms);
	now_ms = subject->run(STEP_MS);
	INSIST(!status_ms || now_ms - status_ms <= LINK_STATUS_PERIOD_MS + STEP_MS);
}

/* The steps of a test */

static void run(int seconds)
{
	for (int64_t end_ms = now_ms + (int64_t)seconds * 1000; now_ms < end_ms;)
		step();
}

static void start(void)
{
	link_under_test = subject->start();
	link_under_test->output = (struct link_output){ on_status, on_telemetry, on_answer, NULL };
	now_ms = subject->run(0);
	arbiter_beats = true;
	link_set_job(link_under_test, JOB);
	UNTIL(vehicle_is_online(&status, now_ms), 2);
}

static void stop(void)
{
	link_close(link_under_test);
	for (size_t i = 0; i < command_count; i++)
		ck_assert_msg(answers[i].given, "command %zu was never answered", i + 1);
	if (subject->stop)
		subject->stop();
}

static struct geo_point place(double north, double east)
{
	return geo_point_at(HOME,
			    (struct geo_offset){ north * subject->far_m, east * subject->far_m });
}

static struct command order(enum command_kind kind)
{
	static struct mission_item points[3];
	struct command command = command_of(kind);

	command.task = kind == COMMAND_CANCEL ? task->id : (int64_t)command_count + 100;
	TEXT_SET(command.job, JOB);
	if (kind == COMMAND_GOTO)
		command.target = place(1, 0);
	if (kind == COMMAND_GOTO || kind == COMMAND_PATROL)
		command.height = HEIGHT_M;
	if (kind != COMMAND_PATROL)
		return command;
	for (size_t i = 0; i < ARRAY_LEN(points); i++) {
		points[i] = mission_item_of(MISSION_WAYPOINT);
		points[i].point = place(i == 2 ? 0 : 0.4, i == 0 ? 0 : 0.4);
	}
	command.route = (struct mission){ points, ARRAY_LEN(points) };
	command.loops = 1;
	return command;
}

static const struct answer *ask_as(struct command command, uint64_t sequence)
{
	ck_assert_uint_lt(command_count, MAX_COMMANDS);

	struct answer *answer = &answers[command_count++];

	link_command(link_under_test, &(struct link_request){ &command, sequence, answer }, now_ms);
	UNTIL(answer->given, command_patience_ms(command.kind) / 1000);
	return answer;
}

static const struct answer *ask(struct command command)
{
	return ask_as(command, command_count + 100);
}

static const struct answer *give(enum command_kind kind)
{
	const struct answer *answer = ask(order(kind));

	ck_assert_msg(answer->ok, "%s: %s", command_names[kind], answer->message);
	return answer;
}

static void expect_end(enum task_outcome outcome)
{
	UNTIL(task->phase == PHASE_ENDED, 900);
	ck_assert_msg(task->outcome == outcome, "its %s ended as %s: %s", command_names[task->kind],
		      task_outcome_names[task->outcome], task->text);
}

/* Leaves that kind of task under way, away from home. Returns its id. */
static int64_t set_out(enum command_kind kind)
{
	start();
	if (kind == COMMAND_RETURN_HOME) {
		give(COMMAND_GOTO);
		expect_end(OUTCOME_DONE);
	}
	give(kind);
	run(15);
	ck_assert(task->phase == PHASE_RUNNING && subject->is_moving());
	return task->id;
}

static void cut_radio_for(int seconds)
{
	subject->set_radio(false);
	run(seconds);
	subject->set_radio(true);
}

static void lose_contact(void)
{
	subject->set_radio(false);
	run(VEHICLE_OFFLINE_MS / 1000 + 1);
	ck_assert(!vehicle_is_online(&status, now_ms));
}

static void expect_to_stay(void)
{
	run(15);

	struct geo_point before = subject->position();

	for (int second = 0; second < 90; second++) {
		run(1);
		INSIST(!subject->is_moving());
	}
	ck_assert_double_lt(geo_distance(before, subject->position()), 1);
}

static void expect_done(enum command_kind kind, int64_t id)
{
	expect_end(OUTCOME_DONE);
	ck_assert(task->kind == kind && task->id == id);
	ck_assert_double_lt(
		geo_distance(subject->position(), kind == COMMAND_GOTO ? place(1, 0) : HOME),
		NEAR_M);
	ck_assert(kind == COMMAND_GOTO || status.armed == TRUTH_NO);
}

static const enum command_kind journeys[] = { COMMAND_GOTO, COMMAND_PATROL, COMMAND_RETURN_HOME };
static const enum command_kind work[] = { COMMAND_GOTO, COMMAND_PATROL };

/* Commands */

START_TEST(a_command_is_answered_after_its_status_and_done_only_at_its_goal)
{
	int64_t id = set_out(journeys[_i]);
	const struct answer *answer = &answers[command_count - 1];

	ck_assert(answer->task.id == id && answer->task.phase == PHASE_RUNNING);
	ck_assert_str_eq(task->job, JOB);
	expect_done(journeys[_i], id);
	ck_assert(!status.early_ends && !status.takeovers && !status.failsafes);
	stop();
}
END_TEST

START_TEST(a_hold_pauses_and_a_resume_goes_on)
{
	int64_t id = set_out(work[_i]);

	UNTIL(work[_i] != COMMAND_PATROL || task->item == 1, 120);
	run(3);

	int item = task->item;

	ck_assert_int_eq(give(COMMAND_HOLD)->task.phase, PHASE_PAUSED);
	expect_to_stay();
	ck_assert(status.armed == TRUTH_YES && give(COMMAND_RESUME)->task.item == item);
	expect_done(work[_i], id);
	stop();
}
END_TEST

START_TEST(a_return_drops_the_route)
{
	int64_t patrol = set_out(COMMAND_PATROL);
	int64_t id = give(COMMAND_RETURN_HOME)->task.id;

	ck_assert(status.last_patrol.id == patrol &&
		  status.last_patrol.outcome == OUTCOME_CANCELLED);
	ck_assert(!ask(order(COMMAND_RESUME))->ok);
	expect_done(COMMAND_RETURN_HOME, id);
	expect_to_stay();
	stop();
}
END_TEST

START_TEST(a_cancel_stops_only_the_task_that_it_names)
{
	int64_t id = set_out(work[_i]);
	struct command other = order(COMMAND_CANCEL);

	other.task = id + 1;
	ck_assert(ask(other)->ok);
	run(2);
	ck_assert(task->id == id && task->phase == PHASE_RUNNING);
	give(COMMAND_CANCEL);
	expect_to_stay();
	ck_assert_int_eq(status.early_ends, 0);
	stop();
}
END_TEST

START_TEST(a_refused_command_changes_nothing)
{
	int64_t id = set_out(COMMAND_PATROL);
	struct command foreign = order(COMMAND_GOTO);

	TEXT_SET(foreign.job, "another");
	ASSERT_CONTAINS(ask(foreign)->message, "busy with a patrol");
	ck_assert_str_eq(ask(order(COMMAND_PATROL))->message, status.refusals[COMMAND_PATROL]);
	ck_assert_str_eq(ask(order(COMMAND_RESUME))->message, status.refusals[COMMAND_RESUME]);
	for (size_t i = 1; i < command_count; i++)
		ck_assert(!answers[i].ok);
	expect_done(COMMAND_PATROL, id);
	stop();
}
END_TEST

START_TEST(a_command_that_a_hold_has_overtaken_is_not_played)
{
	start();
	ck_assert(ask_as(order(COMMAND_HOLD), 2)->ok);
	ASSERT_CONTAINS(ask_as(order(COMMAND_GOTO), 1)->message, "overtaken");
	expect_to_stay();
	stop();
}
END_TEST

START_TEST(a_command_to_an_offline_vehicle_is_not_played_later)
{
	start();
	lose_contact();

	const struct answer *answer = ask(order(work[_i]));

	ck_assert(!answer->ok);
	ASSERT_CONTAINS(answer->message, "not reached");
	subject->set_radio(true);
	expect_to_stay();
	stop();
}
END_TEST

/* The pilot and failsafes */

START_TEST(a_takeover_ends_the_task_for_good)
{
	int64_t id = set_out(work[_i]);

	subject->take_over();
	expect_end(OUTCOME_PILOT);
	expect_to_stay();
	ck_assert(task->id == id && task->kind == work[_i] && task->phase == PHASE_ENDED);
	ck_assert(status.takeovers == 1 && status.early_ends == 1 && status.early_end.id == id);
	stop();
}
END_TEST

START_TEST(a_failsafe_ends_the_task_and_is_counted)
{
	int64_t id = set_out(work[_i]);

	subject->enter_failsafe();
	expect_end(OUTCOME_FAILSAFE);
	run(2);
	ck_assert(status.failsafes == 1 && status.early_ends == 1 && status.early_end.id == id);
	ck_assert(!ask(order(COMMAND_GOTO))->ok);
	stop();
}
END_TEST

/* Gaps in contact */

static const struct {
	enum command_kind kind;
	int seconds;
} bearable_gaps[] = {
	{ COMMAND_GOTO, 1 },	    { COMMAND_GOTO, 4 },	  { COMMAND_GOTO, 25 },
	{ COMMAND_PATROL, 2 },	    { COMMAND_PATROL, 4 },	  { COMMAND_PATROL, 25 },
	{ COMMAND_RETURN_HOME, 4 }, { COMMAND_RETURN_HOME, 120 },
};

START_TEST(a_task_outlasts_a_short_gap_and_a_return_any)
{
	int64_t id = set_out(bearable_gaps[_i].kind);

	cut_radio_for(bearable_gaps[_i].seconds);
	if (bearable_gaps[_i].seconds * 1000 > VEHICLE_OFFLINE_MS) {
		ck_assert(task->interrupted && task->phase == PHASE_RUNNING);
		ASSERT_CONTAINS(task->text, "paused: no contact, while ");
		UNTIL(!task->interrupted, 10);
	}
	expect_done(bearable_gaps[_i].kind, id);
	ck_assert(!status.early_ends && !status.takeovers && !status.failsafes);
	stop();
}
END_TEST

START_TEST(after_a_long_gap_the_task_has_failed_and_it_comes_home)
{
	int64_t id = set_out(work[_i]);

	subject->set_radio(false);
	run(45);
	expect_end(OUTCOME_FAILED);
	ASSERT_CONTAINS(task->text, "contact was lost for 30 s");

	/* As jobd does when it has failed the job. */
	give(COMMAND_CANCEL);
	subject->set_radio(true);
	UNTIL(task->kind == COMMAND_RETURN_HOME, 20);
	ck_assert_str_eq(task->job, JOB);
	expect_done(COMMAND_RETURN_HOME, id);
	ck_assert_int_eq(status.early_ends, 1);
	stop();
}
END_TEST

/* A person's stop */

static const struct {
	enum command_kind under_way, given;
	int gap_s;
} stops_in_gaps[] = {
	{ COMMAND_PATROL, COMMAND_HOLD, 5 },	  { COMMAND_PATROL, COMMAND_HOLD, 60 },
	{ COMMAND_GOTO, COMMAND_HOLD, 1 },	  { COMMAND_PATROL, COMMAND_LAND, 60 },
	{ COMMAND_RETURN_HOME, COMMAND_HOLD, 5 }, { COMMAND_PATROL, COMMAND_CANCEL, 60 },
};

START_TEST(a_stop_that_is_given_in_a_gap_stands)
{
	set_out(stops_in_gaps[_i].under_way);
	lose_contact();
	link_set_stopped(link_under_test, true);
	ck_assert(!ask(order(stops_in_gaps[_i].given))->ok);
	cut_radio_for(stops_in_gaps[_i].gap_s);
	expect_to_stay();
	ck_assert(task->phase == PHASE_ENDED && task->kind == stops_in_gaps[_i].under_way &&
		  task->outcome == OUTCOME_CANCELLED);
	stop();
}
END_TEST

START_TEST(a_held_task_stays_held_through_any_gap_and_without_the_arbiter)
{
	int64_t id = set_out(COMMAND_PATROL);

	link_set_stopped(link_under_test, true);
	give(COMMAND_HOLD);
	cut_radio_for(60);
	expect_to_stay();
	ck_assert_int_eq(task->phase, PHASE_PAUSED);
	link_set_stopped(link_under_test, false);
	give(COMMAND_RESUME);
	run(5);
	ck_assert(task->id == id && subject->is_moving());

	link_set_stopped(link_under_test, true);
	give(COMMAND_HOLD);
	arbiter_beats = false;
	expect_to_stay();
	stop();
}
END_TEST

/* Without jobd */

START_TEST(alone_for_five_seconds_it_stops_a_rover_and_sends_an_aircraft_home)
{
	int64_t id = set_out(COMMAND_GOTO);

	arbiter_beats = false;
	run(LINK_ALONE_MS / 1000 - 1);
	ck_assert_int_eq(status.early_ends, 0);
	run(2);
	ck_assert(status.early_ends == 1 && status.early_end.outcome == OUTCOME_FAILED);
	if (link_under_test->driver.must_be_stopped)
		expect_to_stay();
	else
		expect_done(COMMAND_RETURN_HOME, id);
	stop();
}
END_TEST

int conformance_run(const char *name, const struct link_subject *tested)
{
	const struct test_entry entries[] = {
		EACH(a_command_is_answered_after_its_status_and_done_only_at_its_goal, journeys),
		EACH(a_hold_pauses_and_a_resume_goes_on, work),
		ONCE(a_return_drops_the_route),
		EACH(a_cancel_stops_only_the_task_that_it_names, work),
		ONCE(a_refused_command_changes_nothing),
		ONCE(a_command_that_a_hold_has_overtaken_is_not_played),
		EACH(a_command_to_an_offline_vehicle_is_not_played_later, work),
		EACH(a_takeover_ends_the_task_for_good, work),
		EACH(a_failsafe_ends_the_task_and_is_counted, work),
		EACH(a_task_outlasts_a_short_gap_and_a_return_any, bearable_gaps),
		EACH(after_a_long_gap_the_task_has_failed_and_it_comes_home, work),
		EACH(a_stop_that_is_given_in_a_gap_stands, stops_in_gaps),
		ONCE(a_held_task_stays_held_through_any_gap_and_without_the_arbiter),
		ONCE(alone_for_five_seconds_it_stops_a_rover_and_sends_an_aircraft_home),
	};

	subject = tested;
	return test_run_all(name, 120, entries, ARRAY_LEN(entries));
}
