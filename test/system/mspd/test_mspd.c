#include "libcommon/bus/shaped.h"
#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"
#include "test/support/process.h"

#include <event2/event.h>

static const char *dir;
static struct event_base *base;
static struct bus *bus;
static struct process *sim, *mspd;
static struct vehicle_status status;
static struct telemetry telemetry;
static json_t *answer;
static struct geo_point home; /* as before arming, after which it is unknown for a moment */

static void on_message(UNUSED void *context, const struct bus_message *message)
{
	if (strstr(message->topic, "status"))
		bus_read(message, vehicle_status_shape, &status);
	else if (strstr(message->topic, "telemetry"))
		bus_read(message, telemetry_shape, &telemetry);
}

static void on_reply(UNUSED void *context, const struct bus_reply *reply)
{
	ck_assert_msg(reply->json, "%s", bus_outcome_text(reply->outcome));
	answer = json_incref(reply->json);
}

static bool ask(json_t *command)
{
	const struct bus_request request = {
		.to = "link.wing1", .verb = "command", .timeout_ms = 60000, .on_reply = on_reply
	};

	json_decref(answer);
	answer = NULL;
	bus_request_json(bus, &request, command);
	LOOP_UNTIL(base, answer, 60);
	return json_get_bool(answer, "ok");
}

static bool is_ready(void)
{
	return vehicle_is_online(&status, clock_now_ms()) && telemetry.home.at_ms &&
	       !*status.refusals[COMMAND_PATROL];
}

static void start(const char *way, const char *time_scale)
{
	dir = test_folder();
	base = event_base_new();
	sim = process_start(dir, ARGS("mspsim", way, "127.0.0.1:0", "--airframe", "copter",
				      "--time-scale", time_scale, "--fragment", "16"));
	mspd = process_start(dir, ARGS("mspd", "--name", "wing1", way, sim->address));
	process_start(dir, ARGS("brokerd", "--silence", "600"));
	bus = bus_open(base,
		       &(struct bus_options){
			       .dir = dir, .name = "jobd", .class_name = "jobd", .quiet = true });
	bus_subscribe(bus, "vehicle.wing1.*", on_message, NULL);
	LOOP_UNTIL(base, is_ready(), 30);
	home = telemetry.home.point;
}

static void finish(void)
{
	json_decref(answer);
	bus_close(bus);
	event_base_free(base);
	process_stop_all();
}

static json_t *patrol(enum command_kind kind, double dwell)
{
	struct command command = command_of(kind);

	command.task = 7;
	command.height = 40;
	command.dwell = dwell;
	command.route = test_route(2);
	command.route.items[0].point = geo_point_towards(home, 0, 60);
	command.route.items[1].point = geo_point_towards(home, 90, 80);
	return command_to_json(&command);
}

static void launch(double dwell)
{
	ck_assert(ask(patrol(COMMAND_PATROL, dwell)));
	process_say(sim, "arm");
	process_say(sim, "takeoff 15");
	process_say(sim, "ch 8 1500");
	LOOP_UNTIL(base, status.task.phase >= PHASE_RUNNING, 30);
}

static const char *const ways[] = { "--udp", "--tcp" };

START_TEST(a_patrol_is_flown_to_its_end)
{
	start(ways[_i], "20");
	launch(0);
	LOOP_UNTIL(base, status.task.phase == PHASE_ENDED, 60);
	ck_assert_msg(status.task.outcome == OUTCOME_DONE, "%s", status.task.text);
	ck_assert(status.task.id == 7 && status.task.item == 3 && status.armed == TRUTH_NO);
	finish();
}
END_TEST

START_TEST(a_killed_link_takes_its_patrol_up_again)
{
	start("--udp", "5");
	launch(300);

	json_t *adopt = patrol(COMMAND_ADOPT, 300);
	const char *boot = test_text("%s", status.boot);

	process_kill(mspd);
	process_restart(mspd);
	LOOP_UNTIL(base, strcmp(status.boot, boot) != 0, 30);
	ck_assert(ask(adopt));
	LOOP_UNTIL(base, status.task.phase == PHASE_RUNNING, 30);

	ck_assert(!ask(json_pack("{ss}", "command", "loop")));
	ASSERT_CONTAINS(json_get_text(answer, "message"), "command must be arm");
	ck_assert(!ask(json_pack("{ss}", "command", "return_home")));
	LOOP_UNTIL(base, status.task.outcome == OUTCOME_CANCELLED, 30);
	finish();
}
END_TEST

START_TEST(a_second_link_of_one_name_and_bad_flags_are_refused)
{
	start("--udp", "1");

	struct outcome second =
		process_run(dir, ARGS("mspd", "--name", "wing1", "--udp", sim->address));
	struct outcome bad =
		process_run(dir, ARGS("mspd", "--check", "--name", "wing2", "--tcp", "host:70000"));

	ck_assert_int_eq(second.status, 1);
	ASSERT_CONTAINS(second.output, "link.wing1");
	ck_assert_int_eq(bad.status, 2);
	ASSERT_CONTAINS(bad.output, "--tcp host:70000");
	finish();
}
END_TEST

TEST_MAIN(120, EACH(a_patrol_is_flown_to_its_end, ways),
	  ONCE(a_killed_link_takes_its_patrol_up_again),
	  ONCE(a_second_link_of_one_name_and_bad_flags_are_refused))
