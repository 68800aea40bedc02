/* The previous release's fleetctl and plugins, from the folder that MUSTER_PREVIOUS names, against
 * today's daemons. */
#include "test/support/aircraft.h"

static struct aircraft craft;

static const char *previous(const char *program)
{
	return test_text("%s/%s", test_need_env("MUSTER_PREVIOUS"), program);
}

#define CTL(words, ...)                                                                          \
	process_expect(process_run(craft.stack.dir, ARGS(previous("fleetctl"), __VA_ARGS__)), 0, \
		       words)

static void start(const char *plugin)
{
	const char *program = previous(plugin);

	craft = aircraft_start((struct aircraft_kind){ .airframe = "copter" },
			       ARGS("--authority", "modes"),
			       ARGS("--pilot", "auto", "--set", "nav_wp_mission_restart=START"));
	process_stop(craft.patrol);
	process_start(craft.stack.dir, ARGS(program));
	process_start(craft.stack.dir, ARGS("camerad", "--simulate", "craft", "--sim-target",
					    "person:47.0003,8.0,5,1"));
	WAIT_UNTIL(json_has_text(aircraft_get(&craft, "/doctor"), "ready_for", "modes"), 30);
}

START_TEST(its_fleetctl_flies_by_hand_and_on_patrol)
{
	start("muster-patrol");
	CTL("craft", "drones");
	CTL("reached", "takeoff", "craft", "--alt", "10");
	CTL("reached", "goto", "craft", "20", "10");
	CTL("holding", "hold", "craft");
	CTL("home and disarmed", "home", "craft");
	CTL("", "route", "save", "yard", "20,0", "20,20");
	CTL("completed", "patrol", "craft", "20,0", "20,20", "--alt", "10");
	CTL("completed", "jobs");
	CTL("job_end", "log");
	CTL("craft", "report", "vehicle");
	CTL("", "flights", "craft");
	CTL("", "mission", "download", "craft");
	CTL("jobd", "bus");
	process_stop_all();
}
END_TEST

static const struct {
	const char *plugin, *args;
} jobs[] = {
	{ "inspect", "{'north': 20, 'east': 0, 'altitude': 15, 'minutes': 0.05}" },
	{ "search", "{'points': [[20, 0]], 'altitude': 15, 'look_altitude': 15, 'looks': 1, "
		    "'look_seconds': 1}" },
};

START_TEST(its_plugins_complete_their_jobs)
{
	start(test_text("muster-%s", jobs[_i].plugin));
	aircraft_expect_result(
		&craft, aircraft_start_job(&craft, jobs[_i].plugin, test_requote(jobs[_i].args)),
		"completed");
	process_stop_all();
}
END_TEST

START_TEST(its_dispatch_answers_an_alarm_but_undoes_no_stop)
{
	start("muster-dispatch");
	CTL("", "dispatch", "47.0003,8.0");
	CTL("", "dispatch", "47.0,8.0004");
	WAIT_UNTIL(json_has_text(aircraft_get(&craft, ""), "landed_state", "AIRBORNE"), 60);
	CTL("landed and disarmed", "land", "craft");
	CTL("", "dispatch", "47.0002,8.0002");
	ck_assert(aircraft_is_disarmed(&craft));
	ck_assert_str_eq(stack_sql(&craft.stack, "select count(*) from job_report"), "1");
	ck_assert(json_is_null(aircraft_get(&craft, "/job")));
	CTL("", "control", "craft", "release");
	WAIT_UNTIL(json_has_text(aircraft_get(&craft, ""), "landed_state", "AIRBORNE"), 60);
	process_stop_all();
}
END_TEST

TEST_MAIN(300, ONCE(its_fleetctl_flies_by_hand_and_on_patrol),
	  EACH(its_plugins_complete_their_jobs, jobs),
	  ONCE(its_dispatch_answers_an_alarm_but_undoes_no_stop))
