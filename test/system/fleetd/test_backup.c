/* fleetctl backup, and the stack that starts from its copy. */
#include "libcommon/base/file.h"
#include "test/support/fixture.h"
#include "test/system/fleetd/rig.h"

#include <sys/stat.h>

#define CTL(...) process_run(rig.stack.dir, ARGS("fleetctl", __VA_ARGS__))

/* Jobs start and end for as long as the backup runs. */
static void back_up_under_load(const char *target)
{
	struct process *backup = process_spawn(rig.stack.dir, ARGS("fleetctl", "backup", target));

	for (int i = 0; i < 2000 && access(target, F_OK) != 0; i++) {
		rig_start_job("quad2");
		API_EXPECT(&rig.survey, 200, "DELETE", "/drones/quad2/job", NULL);
	}
	ck_assert_msg(process_wait(backup) == 0, "%s", process_output(backup));
}

START_TEST(a_backup_made_under_load_starts_a_stack_that_lacks_nothing)
{
	const char *target = test_text("%s/monday", test_folder());
	struct stack restored = { .dir = target };
	struct stat file;

	rig_start();
	rig_announce();

	const char *active = rig_start_job("quad1");

	back_up_under_load(target);
	ck_assert(stat(target, &file) == 0 && (file.st_mode & 0777) == 0700);
	ck_assert_str_eq(process_run(rig.stack.dir, ARGS("ls", target)).output,
			 "fleet.db\njobd.db\n");
	process_expect(CTL("backup", target), 1, "is there already");
	ck_assert_str_eq(process_run(rig.stack.dir, ARGS("ls", test_text("%s/..", target))).output,
			 "monday\n");

	const char *entries = stack_sql(&restored, test_text("ATTACH '%s/jobd.db' AS jobd;"
							     "SELECT max(number) FROM jobd.journal",
							     target));

	process_start(target, ARGS("brokerd"));
	process_start(target, ARGS("jobd"));
	stack_start_fleetd(&restored, NULL);
	WAIT_UNTIL(strcmp(stack_sql(&restored, test_text("SELECT count(*) FROM activity "
							 "WHERE number <= %s",
							 entries)),
			  entries) == 0,
		   20);
	ck_assert_str_eq(
		stack_sql(&restored, "SELECT 1 FROM activity WHERE command LIKE 'history%'"), "");
	rig.ada.url = restored.admin.url;
	WAIT_UNTIL(api_call(&rig.ada, "GET", test_text("/jobs/%s", active), NULL).status == 200,
		   20);
	rig_stop();
}

static const char *const state_files[] = { "link.quad1.pin", "rover.rover1.json",
					   "uplink.quad1.json", "plugin-dispatch/notes.txt" };

START_TEST(a_backup_keeps_every_kind_of_state)
{
	struct stack stack = stack_start(NULL),
		     restored = { .dir = test_text("%s/copy", test_folder()) };
	struct error error;

	process_start(stack.dir, ARGS("camerad"));
	process_start(stack.dir, ARGS("muster-dispatch"));
	WAIT_UNTIL(api_call(&stack.admin, "POST", "/plugins/dispatch/api/hooks/gate", NULL).status /
				   100 ==
			   2,
		   30);
	test_file(stack.dir, "plugin-dispatch/photos/job-1.jpg", "a photo");
	ck_assert(file_make_folders(test_text("%s/flights/quad1", stack.dir), &error));
	test_file(stack.dir, "flights/quad1/20270101-120000.flight", "a flight");
	for (size_t i = 0; i < ARRAY_LEN(state_files); i++)
		test_file(stack.dir, state_files[i], "kept");
	process_expect(process_run(stack.dir,
				   ARGS("fleetctl", "backup", test_text("%s/earlier", stack.dir))),
		       0, "");
	process_expect(process_run(stack.dir, ARGS("fleetctl", "backup", restored.dir)), 0,
		       "camera.db");
	process_stop_all();
	for (size_t i = 0; i < ARRAY_LEN(state_files); i++)
		ck_assert_str_eq(fixture_text(test_text("%s/%s", restored.dir, state_files[i])),
				 "kept");
	ck_assert_int_ne(access(test_text("%s/earlier", restored.dir), F_OK), 0);
	ck_assert_str_eq(
		fixture_text(test_text("%s/plugin-dispatch/photos/job-1.jpg", restored.dir)),
		"a photo");
	ck_assert_str_eq(
		fixture_text(test_text("%s/flights/quad1/20270101-120000.flight", restored.dir)),
		"a flight");

	process_start(restored.dir, ARGS("brokerd"));
	process_start(restored.dir, ARGS("jobd"));
	process_start(restored.dir, ARGS("camerad"));
	stack_start_fleetd(&restored, NULL);
	process_start(restored.dir, ARGS("muster-dispatch"));
	WAIT_UNTIL(json_array_size(
			   api_call(&restored.admin, "GET", "/plugins/dispatch/api/hooks", NULL)
				   .json) == 1,
		   30);
	process_stop_all();
}
END_TEST

START_TEST(a_backup_that_cannot_be_whole_is_not_made)
{
	const char *dir = test_folder(), *target = test_text("%s/copy", dir);

	rig.stack.dir = dir;
	process_expect(CTL("backup", target), 1, "neither fleet.db nor jobd.db");
	ASSERT_CONTAINS(CTL("backup", target, "--api", "http://127.0.0.1:1").output, "own machine");
	test_file(dir, "fleet.db", "id,vehicle,result\n");
	ck_assert_int_eq(CTL("backup", target).status, 1);
	test_file(dir, "fleet.db", "");
	process_expect(CTL("backup", target), 1, "fleet.db is damaged");
	ck_assert_int_ne(access(target, F_OK), 0);
}

TEST_MAIN(90, ONCE(a_backup_made_under_load_starts_a_stack_that_lacks_nothing),
	  ONCE(a_backup_keeps_every_kind_of_state), ONCE(a_backup_that_cannot_be_whole_is_not_made))
