#include "test/support/aircraft.h"

#include "test/support/network.h"

enum { MAX_ARGS = 48, POLL_US = 100000, FLIGHT_LIMIT_S = 240 };

const char *aircraft_time_scale = "6";

static struct process *launch(struct process *(*how)(const char *, const char *const *),
			      const char *dir, const char *const *first, const char *const *more)
{
	const char *argv[MAX_ARGS] = { 0 };
	size_t count = 0;

	for (; *first; first++)
		argv[count++] = *first;
	for (; more && *more && count < MAX_ARGS - 1; more++)
		argv[count++] = *more;
	return how(dir, argv);
}

static struct process *start_sitl(const char *dir, const char *airframe, const char *const *flags)
{
	const char *world = test_need_shared("tools/inav_sitl_world.py");

	process_spawn(dir, ARGS(test_need_env("INAV_SITL"), test_text("--path=%s/eeprom.bin", dir)))
		->foreign = true;

	struct process *pilot = launch(
		process_spawn, dir, ARGS("python3", world, "5760", "--airframe", airframe), flags);

	pilot->foreign = true;
	WAIT_UNTIL_DOING(process_printed(pilot, "\"ready\""), 120, usleep(POLL_US));
	return pilot;
}

static bool is_ready(const struct aircraft *aircraft)
{
	json_t *view = aircraft_get(aircraft, "");

	return json_get_bool(view, "online") && json_get_bool(view, "home_valid");
}

struct aircraft aircraft_start(struct aircraft_kind kind, const char *const *mspd_flags,
			       const char *const *pilot_flags)
{
	if (kind.real) {
		test_need_env("INAV_SITL");
		network_isolate();
	}

	struct aircraft aircraft = { .stack = stack_start(NULL) };
	const char *dir = aircraft.stack.dir;

	aircraft.patrol = process_start(dir, ARGS("muster-patrol"));
	if (kind.real) {
		aircraft.pilot = start_sitl(dir, kind.airframe, pilot_flags);
		aircraft.mspd = launch(process_start, dir,
				       ARGS("mspd", "--name", "craft", "--tcp", "127.0.0.1:5761"),
				       mspd_flags);
	} else {
		aircraft.pilot = launch(process_start, dir,
					ARGS("mspsim", "--airframe", kind.airframe, "--udp",
					     "127.0.0.1:0", "--time-scale", aircraft_time_scale),
					pilot_flags);
		aircraft.mspd = launch(process_start, dir,
				       ARGS("mspd", "--name", "craft", "--udp",
					    aircraft.pilot->address, "--bind", "127.0.0.1:0"),
				       mspd_flags);
	}
	WAIT_UNTIL_DOING(is_ready(&aircraft), 60, usleep(POLL_US));
	return aircraft;
}

static size_t count_in(const char *text, const char *part)
{
	size_t count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

void aircraft_pilot(struct aircraft *aircraft, const char *line)
{
	process_say(aircraft->pilot, line);
	aircraft->lines_said++;
	WAIT_UNTIL_DOING(count_in(process_output(aircraft->pilot), "\"done\"") >=
				 aircraft->lines_said,
			 90, usleep(POLL_US));
	ck_assert_msg(count_in(process_output(aircraft->pilot), "\"ok\": true") ==
			      aircraft->lines_said,
		      "the pilot could not '%s'", line);
}

void aircraft_hand_over(struct aircraft *aircraft)
{
	static const char *const lines[] = { "arm",	  "wait 1",   "consent on", "wait 1",
					     "mode hold", "wait 0.3", "ch 3 1500" };

	for (size_t i = 0; i < ARRAY_LEN(lines); i++)
		aircraft_pilot(aircraft, lines[i]);
}

json_t *aircraft_get(const struct aircraft *aircraft, const char *suffix)
{
	struct api_reply reply =
		api_call(&aircraft->stack.admin, "GET", test_text("/drones/craft%s", suffix), NULL);

	return reply.status == 200 ? reply.json : NULL;
}

bool aircraft_is_disarmed(const struct aircraft *aircraft)
{
	return json_is_false(json_object_get(aircraft_get(aircraft, ""), "armed"));
}

const char *aircraft_start_job(const struct aircraft *aircraft, const char *plugin,
			       const char *args)
{
	const char *body = test_text("{\"plugin\": \"%s\", \"args\": %s}", plugin, args);

	return json_get_text(
		API_EXPECT(&aircraft->stack.admin, 200, "POST", "/drones/craft/job", body), "id");
}

json_t *aircraft_job(const struct aircraft *aircraft, const char *id)
{
	return API_GET(&aircraft->stack.admin, test_text("/jobs/%s", id));
}

json_t *aircraft_expect_result(const struct aircraft *aircraft, const char *id, const char *result)
{
	WAIT_UNTIL_DOING(*json_get_text(aircraft_job(aircraft, id), "result"), FLIGHT_LIMIT_S,
			 usleep(POLL_US));

	json_t *job = aircraft_job(aircraft, id);

	ck_assert_msg(strcmp(json_get_text(job, "result"), result) == 0,
		      "expected %s, but it is %s: %s", result, json_get_text(job, "result"),
		      json_get_text(job, "reason"));
	ck_assert_str_eq(
		stack_sql(&aircraft->stack,
			  test_text("select vehicle, result from job_report where id = '%s'", id)),
		test_text("craft|%s", result));
	return job;
}
