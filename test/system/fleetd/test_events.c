#include "libcommon/bus/client.h"
#include "test/support/filled_history.h"
#include "test/support/socket_reader.h"
#include "test/system/fleetd/rig.h"

#include <event2/event.h>

static int64_t seq_of(const json_t *event)
{
	return json_get_integer(event, "seq");
}

START_TEST(events_are_the_logs_entries_live_and_resumed)
{
	rig_start();
	rig_announce();

	struct socket_reader *live = socket_reader_open(&rig.vic, "/events?hello=1");
	struct socket_reader *other = socket_reader_open(&rig.vic, "/events?drone=quad2");
	int64_t since =
		json_get_integer(json_object_get(socket_reader_next(live), "args"), "since");
	const char *id = rig_start_job("quad1");

	API_EXPECT(&rig.survey, 200, "PATCH", "/drones/quad1/job", "{\"text\":\"row 2\"}");
	API_EXPECT(&rig.ada, 200, "DELETE", "/drones/quad1/job", NULL);
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad2/control", NULL);
	ck_assert_str_eq(json_get_text(socket_reader_await(live, "job_start"), "job_id"), id);
	ck_assert_str_eq(json_get_text(socket_reader_await(live, "job_update"), "job_id"), id);
	ck_assert_str_eq(json_get_text(json_object_get(socket_reader_await(live, "job_end"), "job"),
				       "result"),
			 "stopped");

	json_t *taken = socket_reader_await(live, "take_control");

	ck_assert(json_equal(taken, socket_reader_next(other)));
	ck_assert(json_equal(taken, json_array_get(API_GET(&rig.vic, "/log?drone=quad2"), 0)));
	SCRIPT(rig.quad2, vehicle->status.armed = TRUTH_YES; vehicle->status.failsafes = 1;
	       TEXT_SET(vehicle->status.failsafe, "rc_lost"));
	ck_assert_str_eq(json_get_text(socket_reader_await(live, "failsafe_on"), "operator"),
			 "px4");
	SCRIPT(rig.quad2, vehicle->status.failsafe[0] = '\0');
	socket_reader_await(live, "failsafe_off");

	process_stop(rig.stack.fleetd);
	ck_assert_int_eq(socket_reader_end(live), WEBSOCKET_GOING_AWAY);
	rig_restart_fleetd();

	struct socket_reader *resumed =
		socket_reader_open(&rig.vic, test_text("/events?since=%ld", (long)since));

	for (size_t i = 1; i < json_array_size(live->messages); i++) {
		json_t *event = socket_reader_next(resumed);

		ck_assert_int_eq(seq_of(event), since + (int64_t)i);
		ck_assert(json_equal(event, json_array_get(live->messages, i)));
	}
	socket_reader_close(live);
	socket_reader_close(other);
	socket_reader_close(resumed);
	rig_stop();
}
END_TEST

/* Each is refused and logged, with its 8 KB of arguments. */
static void log_bulky_refusals(int count)
{
	const char *body = test_text("{\"plugin\":\"survey\",\"args\":{\"text\":\"%8000s\"}}", "");

	for (int i = 0; i < count; i++)
		ck_assert_int_ge(api_call(&rig.ada, "POST", "/drones/quad1/job", body).status, 400);
}

static int64_t newest_seq(const struct api *api)
{
	return seq_of(json_array_get(API_GET(api, "/log?limit=1"), 0));
}

START_TEST(a_stalled_reader_loses_no_entry_and_hears_what_else_it_missed)
{
	rig_start();
	rig_announce();
	rig.start_status = 422;

	struct event_base *base = must(event_base_new());
	struct socket_reader *stalled = socket_reader_open(&rig.vic, "/events?since=0");
	struct socket_reader *witness;

	WAIT_UNTIL_DOING(api_metric(&rig.vic, "stream_readers_behind_total{") > 0, 30,
			 log_bulky_refusals(20));
	log_bulky_refusals(20);
	witness = socket_reader_open(&rig.vic, "/events?drone=quad1");

	struct bus *camera = bus_open(base, &(struct bus_options){ .dir = rig.stack.dir,
								   .class_name = "camera",
								   .quiet = true });

	LOOP_UNTIL(base, bus_is_connected(camera), 30);
	bus_publish_json(camera, "event.detected",
			 json_pack("{ss ss si s{ss}}", "operator", "detector", "drone", "quad1",
				   "seq", 7, "sighting", "label", "person"));
	test_run_loop_once(base);

	json_t *detected = socket_reader_await(witness, "detected");
	int64_t last = newest_seq(&rig.vic), next = 1, missed = 0;

	ck_assert_str_eq(json_get_text(json_object_get(detected, "sighting"), "label"), "person");
	ck_assert(!json_object_get(detected, "seq") && !rig_shows("/log?limit=2", "detected"));
	while (next <= last || !missed) {
		json_t *event = socket_reader_next(stalled);

		if (strcmp(json_get_text(event, "command"), "events_missed") == 0)
			missed += json_get_integer(json_object_get(event, "args"), "count");
		else
			ck_assert_int_eq(seq_of(event), next++);
	}
	ck_assert_int_eq(missed, 1);
	log_bulky_refusals(1);
	ck_assert_int_eq(seq_of(socket_reader_next(stalled)), last + 1);
	socket_reader_close(stalled);
	socket_reader_close(witness);
	bus_close(camera);
	event_base_free(base);
	rig_stop();
}
END_TEST

/* 404, or 503 if fleetd is not yet on the bus; both are logged. */
static void log_refusal(const struct stack *stack, const char *vehicle)
{
	ck_assert_int_ge(
		api_call(&stack->admin, "POST", test_text("/drones/%s/hold", vehicle), NULL).status,
		404);
}

START_TEST(a_replay_for_one_vehicle_passes_over_whole_pages_of_others)
{
	struct stack stack = stack_start(NULL);

	process_stop(stack.fleetd);
	stack_sql(&stack, filled_history_sql(1, 2));
	stack_sql(&stack, filled_history_sql(19999, 20003));
	stack_sql(&stack, filled_history_sql(70000, 70001));
	stack_sql(&stack, "UPDATE activity SET vehicle = 'rare' WHERE seq IN (20003, 70000)");
	stack_start_fleetd(&stack, NULL);

	struct socket_reader *rare = socket_reader_open(&stack.admin, "/events?since=0&drone=rare");

	ck_assert_int_eq(seq_of(socket_reader_next(rare)), 2);
	ck_assert_int_eq(seq_of(socket_reader_next(rare)), 20003);
	ck_assert_int_eq(seq_of(socket_reader_next(rare)), 70000);
	log_refusal(&stack, "rare");
	ck_assert_int_eq(seq_of(socket_reader_next(rare)), 70002);
	socket_reader_close(rare);
	process_stop_all();
}
END_TEST

START_TEST(a_long_replay_joins_new_entries_without_gap_or_repeat)
{
	enum { OLD = 3000, ADDED = 30 };
	struct stack stack = stack_start(NULL);

	process_stop(stack.fleetd);
	stack_sql(&stack, filled_history_sql(1, OLD));
	stack_start_fleetd(&stack, NULL);

	struct socket_reader *reader = socket_reader_open(&stack.admin, "/events?since=0");
	struct socket_reader *rare = socket_reader_open(&stack.admin, "/events?since=0&drone=rare");
	struct socket_reader *ahead = socket_reader_open(&stack.admin, "/events?since=999999");

	for (int seq = 1; seq <= OLD + ADDED; seq++) {
		if (seq <= OLD && seq % (OLD / ADDED) == 0)
			log_refusal(&stack, "nobody");
		ck_assert_int_eq(seq_of(socket_reader_next(reader)), seq);
	}
	ck_assert_int_eq(seq_of(socket_reader_next(rare)), 2);
	ck_assert_int_eq(socket_reader_end(ahead), 4409);
	socket_reader_close(reader);
	socket_reader_close(rare);
	socket_reader_close(ahead);
	process_stop_all();
}
END_TEST

START_TEST(fleetctl_follows_across_a_restart)
{
	struct stack stack = stack_start(NULL);
	struct process *follower =
		process_spawn(stack.dir, ARGS("fleetctl", "events", "--since", "0", "-n", "2"));

	log_refusal(&stack, "first");
	WAIT_UNTIL(process_printed(follower, "first"), 30);
	process_kill(stack.fleetd);
	stack_start_fleetd(&stack, NULL);
	log_refusal(&stack, "second");
	ck_assert_int_eq(process_wait(follower), 0);
	ASSERT_CONTAINS(process_output(follower), "fleetd is back");
	ASSERT_CONTAINS(process_output(follower), "second");
	ASSERT_CONTAINS(process_run(stack.dir, ARGS("fleetctl", "events", "second", "--since=0",
						    "-n", "1", "--json"))
				.output,
			"{\"seq\":2,");
	ck_assert_int_eq(process_run(stack.dir, ARGS("fleetctl", "events", "--since=9")).status, 1);
	process_stop_all();
	ck_assert_int_eq(process_run(stack.dir, ARGS("fleetctl", "events")).status, 3);
}
END_TEST

TEST_MAIN(90, ONCE(a_replay_for_one_vehicle_passes_over_whole_pages_of_others),
	  ONCE(events_are_the_logs_entries_live_and_resumed),
	  ONCE(a_stalled_reader_loses_no_entry_and_hears_what_else_it_missed),
	  ONCE(a_long_replay_joins_new_entries_without_gap_or_repeat),
	  ONCE(fleetctl_follows_across_a_restart))
