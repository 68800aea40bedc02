#include "libcommon/link/link.h"
#include "test/support/test.h"

static struct link subject;
static int64_t now_ms;
static uint64_t sequence;
static int forgotten, statuses, telemetries, answers;
static struct vehicle_status published;
static struct {
	bool ok;
	char message[256];
	struct task task; /* as published by then */
} last;

static bool can(UNUSED void *context, enum command_kind kind, struct error *reason)
{
	return kind == COMMAND_PATROL || kind == COMMAND_DISARM || FAIL(reason, "use the radio");
}

static enum link_way choose_way(UNUSED void *context, const struct command *command,
				struct error *reason)
{
	return command->loops < 10 || FAIL(reason, "too long");
}

static void begin(UNUSED void *context, UNUSED const struct command *command,
		  UNUSED enum link_way way, UNUSED int64_t at_ms)
{
}

static void forget(UNUSED void *context)
{
	forgotten++;
}

static void on_status(UNUSED void *context, const struct vehicle_status *status,
		      UNUSED int64_t at_ms)
{
	published = *status;
	statuses++;
}

static void on_telemetry(UNUSED void *context, UNUSED const struct telemetry *telemetry,
			 UNUSED int64_t at_ms)
{
	telemetries++;
}

static void on_answer(UNUSED void *context, UNUSED void *ticket, bool ok, const char *message)
{
	last.ok = ok;
	last.task = published.task;
	TEXT_SET(last.message, "%s", message);
	answers++;
}

static void report_after(int64_t delay_ms)
{
	now_ms += delay_ms;
	link_state_reported(&subject, now_ms);
	link_step(&subject, now_ms);
}

static void start(void)
{
	link_init(&subject, &(struct link_options){ "boot", "observe", 120000 },
		  &(struct link_driver){
			  .can = can, .choose_way = choose_way, .begin = begin, .forget = forget },
		  &(struct link_output){ on_status, on_telemetry, on_answer, NULL });
	subject.status.armed = TRUTH_YES;
	subject.status.mode = MODE_MANUAL;
	report_after(1000);
}

static void send_looping(enum command_kind kind, int64_t task, int loops)
{
	struct command command = command_of(kind);

	command.task = task;
	command.route = test_route(3);
	command.loops = loops;
	TEXT_SET(command.job, "job%lld", (long long)task);
	link_command(&subject, &(struct link_request){ &command, ++sequence, &last }, now_ms);
}

static void send(enum command_kind kind, int64_t task)
{
	send_looping(kind, task, 2);
}

static void start_patrol(enum task_phase phase)
{
	start();
	send(COMMAND_PATROL, 1);
	if (phase >= PHASE_WAITING)
		link_task_wait(&subject, now_ms);
	if (phase >= PHASE_RUNNING)
		link_task_run(&subject, 0);
	report_after(1);
}

START_TEST(a_patrol_is_answered_once_and_after_its_status)
{
	start_patrol(PHASE_PREPARING);
	ck_assert_int_eq(published.task.phase, PHASE_PREPARING);
	ck_assert_int_eq(published.task.items, 7);
	ck_assert_int_eq(answers, 0);

	link_task_wait(&subject, now_ms);
	report_after(1);
	ck_assert(last.ok);
	ck_assert_int_eq(last.task.phase, PHASE_WAITING);

	link_task_run(&subject, 99);
	link_task_run(&subject, 2);
	report_after(1);
	ck_assert_int_eq(published.task.item, 6);

	link_task_end(&subject, OUTCOME_DONE, "done");
	link_task_end(&subject, OUTCOME_PILOT, "too late");
	link_task_run(&subject, 1);
	report_after(1);
	ck_assert_int_eq(published.task.outcome, OUTCOME_DONE);
	ck_assert_int_eq(published.task.item, 7);
	ck_assert_int_eq(published.takeovers, 0);
	ck_assert_int_eq(answers, 1);
	ck_assert_int_eq(forgotten, 1);
}
END_TEST

START_TEST(a_second_job_is_refused)
{
	start_patrol(PHASE_RUNNING);
	ASSERT_CONTAINS(published.refusals[COMMAND_PATROL], "busy with a patrol for job job1");
	send(COMMAND_PATROL, 2);
	ck_assert(answers == 2 && !last.ok);
	send(COMMAND_ADOPT, 2);
	ck_assert(answers == 3 && !last.ok);
	send(COMMAND_CANCEL, 2);
	send(COMMAND_ADOPT, 1);
	ck_assert(last.ok);
	ck_assert_int_eq(published.task.id, 1);
	ck_assert_int_eq(published.task.phase, PHASE_RUNNING);
}
END_TEST

START_TEST(a_refusal_leaves_the_last_outcome)
{
	start_patrol(PHASE_RUNNING);
	link_task_end(&subject, OUTCOME_PILOT, "switched out");
	send_looping(COMMAND_PATROL, 2, 10);
	ck_assert_str_eq(last.message, "too long");
	ck_assert_int_eq(published.task.outcome, OUTCOME_PILOT);
	ck_assert_int_eq(published.takeovers, 1);
}
END_TEST

START_TEST(a_refusal_leaves_the_task_under_way)
{
	start();
	subject.status.landed = TRUTH_YES;
	send(COMMAND_DISARM, 1);
	send_looping(COMMAND_PATROL, 2, 10);
	ck_assert_str_eq(last.message, "too long");
	ck_assert_int_eq(published.task.id, 1);
	ck_assert_int_eq(published.task.phase, PHASE_PREPARING);
	ck_assert_int_eq(forgotten, 0);
}
END_TEST

static void report_at(struct geo_point place, struct geo_point home, enum truth armed,
		      enum truth landed)
{
	struct telemetry *telemetry = &subject.telemetry;

	subject.status.armed = armed;
	subject.status.landed = landed;
	telemetry->position.point = place;
	telemetry->home.point = home;
	telemetry->height.above_home = telemetry->height.climb = 0;
	telemetry->position.at_ms = telemetry->height.at_ms = now_ms + 1000;
	report_after(1000);
}

START_TEST(a_home_that_follows_the_aircraft_makes_no_landing_at_home)
{
	const struct geo_point home = { 47, 8 }, field = geo_point_towards(home, 0, 150);

	start();
	report_at(home, home, TRUTH_YES, TRUTH_YES);
	report_at(field, home, TRUTH_YES, TRUTH_NO);
	report_at(field, field, TRUTH_YES, TRUTH_YES);
	for (int i = 0; i < 4; i++)
		report_at(field, field, TRUTH_NO, TRUTH_YES);
	ck_assert_str_eq(subject.status.landing.text, "came down 150 m from home");
	ck_assert_double_eq(subject.status.landing.from_home, 150);
}
END_TEST

static const char *const patrol_ends[] = { "passed every point, landed",
					   "passed every point from point 2 on, landed" };

START_TEST(a_patrol_claims_no_point_before_its_start)
{
	struct command command = command_of(COMMAND_PATROL);

	start();
	command.route = test_route(3);
	command.start = _i;
	ck_assert(link_command(&subject, &(struct link_request){ &command, 1, &last }, now_ms));
	link_task_end_at_rest(&subject, "landed");
	ck_assert_str_eq(subject.status.task.text, patrol_ends[_i]);
}
END_TEST

static const struct {
	enum command_kind kind;
	enum task_phase phase;
	bool ends;
} stops[] = {
	{ COMMAND_HOLD, PHASE_PREPARING, true },      { COMMAND_HOLD, PHASE_WAITING, true },
	{ COMMAND_HOLD, PHASE_RUNNING, false },	      { COMMAND_LAND, PHASE_RUNNING, true },
	{ COMMAND_RETURN_HOME, PHASE_RUNNING, true }, { COMMAND_KILL, PHASE_PREPARING, true },
	{ COMMAND_CANCEL, PHASE_RUNNING, true },
};

START_TEST(a_stop_drops_the_route_even_if_it_cannot_be_obeyed)
{
	start_patrol(stops[_i].phase);
	send(stops[_i].kind, 1);
	ck_assert(!last.ok);
	ck_assert_str_eq(last.message, "use the radio");
	ck_assert_int_eq(last.task.outcome, stops[_i].ends ? OUTCOME_CANCELLED : OUTCOME_NONE);
	ck_assert_int_eq(forgotten, stops[_i].ends);
	ck_assert_int_eq(answers, 2);
}
END_TEST

START_TEST(a_stop_is_ok_only_on_a_fresh_report)
{
	start_patrol(PHASE_RUNNING);
	subject.status.mode = MODE_RETURN;
	now_ms += VEHICLE_OFFLINE_MS + 1;
	send(COMMAND_RETURN_HOME, 2);
	ck_assert(!last.ok);
	ASSERT_CONTAINS(last.message, "not reached");
	ck_assert_int_eq(published.task.outcome, OUTCOME_CANCELLED);

	report_after(1);
	send(COMMAND_RETURN_HOME, 3);
	ck_assert(last.ok);
	send(COMMAND_KILL, 4);
	ck_assert(!last.ok);
}
END_TEST

START_TEST(waiting_lapses)
{
	start_patrol(PHASE_WAITING);
	report_after(119000);
	ck_assert_int_eq(published.task.phase, PHASE_WAITING);
	report_after(1000);
	ck_assert_int_eq(published.task.outcome, OUTCOME_FAILED);
	ASSERT_CONTAINS(published.task.text, "within 120 s");
}
END_TEST

START_TEST(preparing_is_answered_before_its_sender_gives_up)
{
	start_patrol(PHASE_PREPARING);
	link_task_say(&subject, "uploading point 7");
	report_after(command_patience_ms(COMMAND_PATROL) - 1000);
	ck_assert(answers == 1 && !last.ok);
	ASSERT_CONTAINS(last.message, "point 7");
}
END_TEST

START_TEST(failsafe_counts_only_while_armed)
{
	start_patrol(PHASE_WAITING);
	subject.status.armed = TRUTH_NO;
	TEXT_SET(subject.status.failsafe, "rc_link_lost");
	report_after(100);
	ck_assert_int_eq(published.task.phase, PHASE_WAITING);
	subject.status.armed = TRUTH_YES;
	report_after(100);
	report_after(100);
	ck_assert_int_eq(published.failsafes, 1);
	ck_assert_int_eq(published.task.outcome, OUTCOME_FAILSAFE);
	ASSERT_CONTAINS(published.refusals[COMMAND_PATROL], "failsafe");
}
END_TEST

static const struct {
	enum truth landed;
	const char *failsafe, *refusal;
} disarmings[] = {
	{ TRUTH_NO, "", "it is in the air: land first" },
	{ TRUTH_NO, "rc_link_lost", "it is in the air: land first" },
	{ TRUTH_UNKNOWN, "", "it is not known to be on the ground" },
	{ TRUTH_YES, "", "" },
	{ TRUTH_YES, "rc_link_lost", "" },
};

START_TEST(only_a_vehicle_on_the_ground_is_disarmed_whatever_its_driver_allows)
{
	start();
	subject.status.landed = disarmings[_i].landed;
	TEXT_SET(subject.status.failsafe, "%s", disarmings[_i].failsafe);
	report_after(100);
	ck_assert_str_eq(published.refusals[COMMAND_DISARM], disarmings[_i].refusal);
	send(COMMAND_DISARM, 1);
	report_after(100);
	ck_assert_int_eq(published.task.phase,
			 *disarmings[_i].refusal ? PHASE_NONE : PHASE_PREPARING);

	/* It leaves the ground before the driver's request has got through. */
	subject.status.landed = TRUTH_NO;
	report_after(100);
	ck_assert(answers == 1 && !last.ok);
}
END_TEST

START_TEST(publishing_is_paced)
{
	start();
	statuses = 0;
	for (int i = 0; i < 500; i++)
		report_after(10);
	ck_assert_int_eq(statuses, 5);
	ck_assert_int_eq(telemetries, 0);
	for (int i = 0; i < 500; i++) {
		subject.telemetry.attitude.at_ms = now_ms;
		report_after(10);
	}
	ck_assert_int_eq(telemetries, 50);
}
END_TEST

TEST_MAIN(20, ONCE(a_patrol_is_answered_once_and_after_its_status), ONCE(a_second_job_is_refused),
	  ONCE(a_refusal_leaves_the_last_outcome),
	  ONCE(a_home_that_follows_the_aircraft_makes_no_landing_at_home),
	  ONCE(a_refusal_leaves_the_task_under_way),
	  EACH(a_patrol_claims_no_point_before_its_start, patrol_ends),
	  EACH(a_stop_drops_the_route_even_if_it_cannot_be_obeyed, stops),
	  ONCE(a_stop_is_ok_only_on_a_fresh_report), ONCE(waiting_lapses),
	  ONCE(preparing_is_answered_before_its_sender_gives_up),
	  ONCE(failsafe_counts_only_while_armed),
	  EACH(only_a_vehicle_on_the_ground_is_disarmed_whatever_its_driver_allows, disarmings),
	  ONCE(publishing_is_paced))
