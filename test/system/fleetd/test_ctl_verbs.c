/* fleetctl's verbs for commands, accounts and plugins, and its completion. */
#include "test/system/fleetd/rig.h"

#define CTL(...) process_run(rig.stack.dir, ARGS("fleetctl", __VA_ARGS__))
#define CTL_EXPECT(status, part, ...) process_expect(CTL(__VA_ARGS__), status, part)

START_TEST(a_flight_by_hand)
{
	rig_start();
	SCRIPT(rig.quad1, vehicle->finishes = true);
	CTL_EXPECT(0, "reached (N 0.0, E 0.0, up 12.0 m)", "takeoff", "quad1", "--alt", "12");
	CTL_EXPECT(0, "reached (N -20.0, E 5.5", "goto", "quad1", "-20", "5.5", "--speed", "4");
	ck_assert_double_eq(scripted_link_last(rig.quad1, COMMAND_GOTO).speed, 4);
	CTL_EXPECT(0, "reached (N 111.3, E 0.0, up 9.0", "goto", "quad1", "47.001,8@9");
	SCRIPT(rig.quad1, vehicle->finishes = false);
	CTL_EXPECT(7, "not seen done", "goto", "quad1", "30,0", "--timeout", "1");
	CTL_EXPECT(0, "reached (N 47.0, E 8.0", "goto", "quad1", "47m,8m", "--within", "1");
	CTL_EXPECT(0, "\"command\":\"orbit\"", "orbit", "quad1", "9", "9", "--ccw", "--json");
	ck_assert(!scripted_link_last(rig.quad1, COMMAND_ORBIT).clockwise);
	CTL_EXPECT(0, "quad1:", "hold", "quad1");
	CTL_EXPECT(0, "quad1:", "resume", "quad1");
	CTL_EXPECT(7, "not seen done", "home", "quad1", "--timeout", "0.5");

	struct process *land = process_spawn(rig.stack.dir, ARGS("fleetctl", "land", "quad1"));

	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_LAND), 20);
	scripted_link_end_task(rig.quad1, OUTCOME_DONE, "landed");
	ck_assert_int_eq(process_wait(land), 0);
	ASSERT_CONTAINS(process_output(land), "landed and disarmed");
	CTL_EXPECT(0, "quad1:", "arm", "quad1");
	CTL_EXPECT(0, "quad1:", "disarm", "quad1");
	CTL_EXPECT(2, "add --yes", "kill", "quad1");
	ck_assert_uint_eq(scripted_link_count(rig.quad1, COMMAND_KILL), 0);
	CTL_EXPECT(0, "quad1:", "kill", "quad1", "--yes");
	CTL_EXPECT(2, "'1,1,5', is neither", "goto", "quad1", "1", "1,5");
	CTL_EXPECT(2, "could be metres or degrees", "goto", "quad1", "47.01", "8.01");
	CTL_EXPECT(1, "above the ceiling", "takeoff", "quad1", "--alt", "500");
	rig_stop();
}

/* The first report after the command already shows a later one, which is done. */
START_TEST(the_end_of_another_goto_is_not_taken_for_its_own)
{
	rig_start();
	CTL_EXPECT(0, "reached", "takeoff", "quad1", "--within", "1");
	SCRIPT(rig.quad1, vehicle->silent = true);

	struct process *first =
		process_spawn(rig.stack.dir, ARGS("fleetctl", "goto", "quad1", "90", "0"));

	WAIT_UNTIL(scripted_link_count(rig.quad1, COMMAND_GOTO), 20);
	SCRIPT(rig.quad1, vehicle->status.task.id++, vehicle->status.task.phase = PHASE_ENDED,
	       vehicle->status.task.outcome = OUTCOME_DONE,
	       vehicle->telemetry.position.point = SCRIPTED_HOME, vehicle->silent = false);
	ck_assert_int_eq(process_wait(first), 4);
	ASSERT_CONTAINS(process_output(first), "another command took its place");
	rig_stop();
}

START_TEST(control_and_jobs_of_any_plugin)
{
	rig_start();
	rig_announce();
	CTL_EXPECT(0, "\"args\":{\"rows\":3,\"id\":\"007\",\"at\":[1,2],\"note\":\"a=b\"}", "start",
		   "quad1", "survey", "rows=3", "id=007", "at=[1,2]", "note=a=b", "--json");
	CTL_EXPECT(2, "not KEY=VALUE", "start", "quad2", "survey", "rows");
	CTL_EXPECT(1, "survey", "control", "quad1", "take");
	CTL_EXPECT(0, "held by admin", "control", "quad1", "take", "--force");
	CTL_EXPECT(0, "held by nobody", "control", "quad1", "release");
	CTL_EXPECT(0, "stopped", "jobs", "--from", "2020-01-01");
	CTL_EXPECT(0, "No jobs", "jobs", "--to", "2020-01-01");
	CTL_EXPECT(0, "No entries", "log", "--before", "1");
	rig_stop();
}

START_TEST(a_new_token_can_go_straight_into_a_file)
{
	rig_start();

	const char *folder = test_folder(), *token = test_text("%s/cy.token", folder);
	const char *manifest = test_file(folder, "m.json", "\xef\xbb\xbf{\"id\": \"spray\"}\r\n");
	const char *program = test_built("bin/fleetctl");

	process_expect(process_run(rig.stack.dir,
				   ARGS("sh", "-c", "\"$0\" operators add cy --role viewer >\"$1\"",
					program, token)),
		       0, "only this once");
	CTL_EXPECT(0, "cy (viewer)", "me", "--token-file", token);
	CTL_EXPECT(0, "role pilot", "operators", "role", "cy", "pilot");
	CTL_EXPECT(0, "dop_", "operators", "token", "cy");
	CTL_EXPECT(1, "not known", "me", "--token-file", token);
	CTL_EXPECT(0, "surveyor", "operators");
	CTL_EXPECT(0, "Removed cy", "operators", "remove", "cy");
	CTL_EXPECT(2, "role takes NAME ROLE", "operators", "role", "cy");
	CTL_EXPECT(0, "dpl_", "plugins", "install", manifest);
	ck_assert_ptr_null(strstr(CTL("plugins", "install", manifest).output, "dpl_"));
	CTL_EXPECT(0, "dpl_", "plugins", "install", manifest, "--rotate-token");
	CTL_EXPECT(0, "installed", "plugins");
	CTL_EXPECT(0, "'site' is no known member", "plugins", "install",
		   test_file(test_folder(), "a.json", "{\"id\": \"spray\", \"site\": []}"));
	CTL_EXPECT(0, "Removed spray", "plugins", "remove", "spray");
	rig_stop();
}

START_TEST(bash_completes_verbs_flags_keywords_and_vehicles)
{
	static const char script[] = ". etc/completion/fleetctl.bash; COMP_WORDS=(\"$0\" $1);"
				     "COMP_CWORD=$((${#COMP_WORDS[@]} - 1));"
				     "_fleetctl \"$0\" \"${COMP_WORDS[-1]}\" \"${COMP_WORDS[-2]}\";"
				     "echo -n \"${COMPREPLY[*]}\"";
	static const char *const cases[][2] = {
		{ "takeo", "takeoff" },
		{ "--json operat", "operators" },
		{ "goto quad1 --he", "--heading --help" },
		{ "goto qu", "quad1 quad2" },
		{ "goto --speed qu", "" },
		{ "events -n qu", "" },
		{ "--dir x takeo", "takeoff" },
		{ "control quad1 r", "release" },
		{ "operators r", "role remove" },
	};
	const char *program = test_built("bin/fleetctl");

	rig_start();
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct outcome run = process_run(rig.stack.dir,
						 ARGS("bash", "-c", script, program, cases[i][0]));

		ck_assert_str_eq(run.output, cases[i][1]);
	}
	rig_stop();
}

TEST_MAIN(90, ONCE(a_flight_by_hand), ONCE(the_end_of_another_goto_is_not_taken_for_its_own),
	  ONCE(control_and_jobs_of_any_plugin), ONCE(a_new_token_can_go_straight_into_a_file),
	  ONCE(bash_completes_verbs_flags_keywords_and_vehicles))
