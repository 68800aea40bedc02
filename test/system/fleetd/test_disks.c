/* The stack on a disk that is slow, hung or full, and under a date that is set while it runs. */
#include "libcommon/base/file.h"
#include "libcommon/daemon/log.h"
#include "test/support/network.h"
#include "test/support/socket_reader.h"
#include "test/system/fleetd/rig.h"

#include <fcntl.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/param.h>

enum { SYNC_MS = 200, MOST_TRIES = 20 };

#define INSPECT "{\"plugin\":\"inspect\",\"args\":{\"north\":50,\"east\":0}}"

static const char *sign;

/* Syncs go wrong in that way while the file `sign` exists. */
static void prepare_disk(const char *variable)
{
	sign = test_text("%s/sign", test_folder());
	setenv(variable, sign, 1);
	process_preload("slow_disk");
}

static void spoil_disk(void)
{
	ck_assert(file_replace(sign, "", 0, &(struct error){ 0 }));
}

/* A busy machine only adds time, so the least of a few tries counts the syncs. */
static void note_syncs(int64_t *least, int64_t since_ms)
{
	*least = MIN(*least, (clock_now_ms() - since_ms) / SYNC_MS);
}

START_TEST(each_answer_and_event_waits_for_one_sync)
{
	int64_t start = NEVER, hold = NEVER, event = NEVER, end = NEVER, since_ms;

	prepare_disk("SLOW_DISK_WHILE");

	struct stack stack = stack_start(NULL);
	struct scripted_link *link = scripted_link_start(stack.dir, "quad1");
	const struct api *api = &stack.admin;

	process_start(stack.dir, ARGS("muster-inspect"));
	WAIT_UNTIL(api_call(api, "POST", "/drones/quad1/job", INSPECT).status == 200, 30);
	API_EXPECT(api, 200, "DELETE", "/drones/quad1/job", NULL);
	API_GET(api, "/log");
	spoil_disk();

	int tries = 0;

	for (; tries < MOST_TRIES && (start > 1 || end > 1 || hold > 1 || event > 1); tries++) {
		/* Right after an end, while fleet.db and the plugin's database are still syncing.
		 */
		since_ms = clock_now_ms();
		API_EXPECT(api, 200, "POST", "/drones/quad1/job", INSPECT);
		if (tries)
			note_syncs(&start, since_ms);
		usleep(4 * SYNC_MS * 1000);

		struct socket_reader *reader = socket_reader_open(api, "/events");

		since_ms = clock_now_ms();
		API_EXPECT(api, 200, "POST", "/drones/quad1/hold", NULL);
		note_syncs(&hold, since_ms);
		socket_reader_await(reader, "hold");
		note_syncs(&event, since_ms);
		socket_reader_close(reader);
		usleep(2 * SYNC_MS * 1000);
		since_ms = clock_now_ms();
		API_EXPECT(api, 200, "DELETE", "/drones/quad1/job", NULL);
		note_syncs(&end, since_ms);
	}
	ck_assert_str_eq(test_text("start %d, end %d, hold %d, event %d", (int)start, (int)end,
				   (int)hold, (int)event),
			 "start 1, end 1, hold 1, event 1");
	ck_assert_uint_eq(json_array_size(API_GET(api, "/jobs")), tries + 1);
	unlink(sign);
	scripted_link_stop(link);
	process_stop_all();
}
END_TEST

START_TEST(a_hung_disk_stops_no_safety_command_and_no_answer)
{
	prepare_disk("STUCK_DISK_WHILE");
	rig_start();
	rig_announce();

	const char *id = rig_start_job("quad1");
	int64_t since_ms = clock_now_ms();

	spoil_disk();

	int start = rig_post(&rig.ada, "/drones/quad2/job", "", "{\"plugin\":\"survey\"}");

	/* Its start is never stored, so this must never reach the vehicle. */
	WAIT_UNTIL(rig.starts == 2, 20);

	int takeoff = rig_post(&rig.survey, "/drones/quad2/takeoff", "", "");

	API_SAYS(
		&rig.ada, 200, "POST", "/drones/quad1/hold", NULL,
		"\"warnings\":[\"carried out, but not recorded: jobd.db: the disk does not answer");
	API_EXPECT(&rig.vic, 403, "POST", "/drones/quad1/land", NULL);
	ck_assert_int_lt(clock_now_ms() - since_ms, 15000);
	ck_assert_int_eq(rig_await_status(start), 503);
	ck_assert_int_ge(rig_await_status(takeoff), 400);
	ck_assert_uint_eq(scripted_link_count(rig.quad2, COMMAND_TAKEOFF), 0);
	ck_assert_str_eq(rig_get("/drones/quad2/job"), "null");
	ASSERT_CONTAINS(rig_get("/drones/quad1"), "\"stopped\":{\"by\":\"ada\"");
	API_SAYS(&rig.ada, 200, "POST", "/drones/quad1/land", NULL, "not recorded");
	ck_assert_str_eq(rig_get("/drones/quad1/job"), "null");
	API_SAYS(&rig.ada, 503, "POST", "/drones/quad2/takeoff", NULL, "not sent");

	unlink(sign);
	WAIT_UNTIL(rig_shows(test_text("/jobs/%s", id), "ada: land"), 30);
	WAIT_UNTIL(rig_shows("/log", "vic has the role viewer"), 30);
	rig_stop();
}
END_TEST

START_TEST(a_plugin_with_a_hung_disk_still_takes_and_flies_jobs)
{
	struct stack stack = stack_start(NULL);
	struct scripted_link *link = scripted_link_start(stack.dir, "quad1");

	SCRIPT(link, vehicle->finishes = true);
	prepare_disk("STUCK_DISK_WHILE");
	process_start(stack.dir, ARGS("muster-inspect"));
	spoil_disk();
	for (size_t jobs = 1; jobs <= 2; jobs++) {
		size_t before = scripted_link_count(link, COMMAND_ORBIT);

		WAIT_UNTIL(api_call(&stack.admin, "POST", "/drones/quad1/job", INSPECT).status ==
				   200,
			   30);
		WAIT_UNTIL(scripted_link_count(link, COMMAND_ORBIT) > before, 30);
		API_EXPECT(&stack.admin, 200, "DELETE", "/drones/quad1/job", NULL);
	}
	unlink(sign);
	ck_assert_uint_eq(json_array_size(API_GET(&stack.admin, "/plugins/inspect/reports")), 2);
	scripted_link_stop(link);
	process_stop_all();
}
END_TEST

/* As when the supervisor, which writes the log, is stuck on the disk. */
START_TEST(a_log_that_nobody_reads_blocks_no_daemon)
{
	char text[1 << 17] = "";
	int ends[2], saved = dup(STDERR_FILENO);

	ck_assert_int_eq(pipe(ends), 0);
	dup2(ends[1], STDERR_FILENO);
	for (int i = 0; i < 1000; i++)
		log_warning("%0900d", i);
	ck_assert_int_gt(read(ends[0], text, sizeof(text) - 1), 0);
	log_warning("the last line");
	dup2(saved, STDERR_FILENO);
	memset(text, 0, sizeof(text));
	ck_assert_int_gt(read(ends[0], text, sizeof(text) - 1), 0);
	ASSERT_CONTAINS(text, "lines of this log were dropped");
	ASSERT_CONTAINS(text, "the last line");
}
END_TEST

static const char *small_disk(void)
{
	const char *dir = test_folder();

	network_isolate();
	if (unshare(CLONE_NEWNS) != 0 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
	    mount("small", dir, "tmpfs", 0, "size=8m,mode=700") != 0)
		test_skip("cannot mount a small disk: %m");
	return dir;
}

static void fill_disk(const char *path)
{
	static const char block[4096];
	int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	while (write(fd, block, sizeof(block)) > 0)
		continue;
	close(fd);
}

START_TEST(every_daemon_restarts_on_a_full_disk)
{
	struct stack stack = { .dir = small_disk() };
	const char *filler = test_text("%s/filler.log", stack.dir);
	const char *const *programs[] = {
		ARGS("brokerd"),	 ARGS("jobd"),
		ARGS("fleetd"),		 ARGS("camerad"),
		ARGS("muster-dispatch"), ARGS("mspd", "--name", "wing1", "--tcp", "127.0.0.1:5760"),
	};
	struct process *processes[ARRAY_LEN(programs)];
	struct scripted_link *link = NULL;

	for (size_t i = 0; i < ARRAY_LEN(programs); i++)
		processes[i] = process_start(stack.dir, programs[i]);
	link = scripted_link_start(stack.dir, "quad1");
	process_stop_all();
	fill_disk(filler);
	stack.fleetd = processes[2];
	for (size_t i = 0; i < ARRAY_LEN(programs); i++)
		if (processes[i] != stack.fleetd)
			process_restart(processes[i]);
	stack_start_fleetd(&stack, NULL);
	WAIT_UNTIL(api_call(&stack.admin, "POST", "/drones/quad1/land", NULL).status == 200, 30);
	ASSERT_CONTAINS(
		process_run(test_folder(), ARGS("fleetctl", "--dir", stack.dir, "hold", "quad1"))
			.output,
		"not recorded");

	unlink(filler);
	WAIT_UNTIL(strstr(api_call(&stack.admin, "GET", "/log", NULL).text, "\"hold\""), 30);
	WAIT_UNTIL(api_call(&stack.admin, "POST", "/plugins/dispatch/api/hooks/gate", NULL).status /
				   100 ==
			   2,
		   30);
	process_expect(process_run(stack.dir,
				   ARGS("fleetctl", "backup", test_text("%s/copy", test_folder()))),
		       0, "camera.db");
	scripted_link_stop(link);
	process_stop_all();
}
END_TEST

static const struct {
	const char *file, *program;
} databases[] = {
	{ "jobd.db", "jobd" },
	{ "camera.db", "camerad" },
	{ "plugin-patrol/plugin.db", "muster-patrol" },
	{ "fleet.db", "fleetd" },
};

START_TEST(an_emptied_database_is_refused)
{
	struct stack stack = stack_start(NULL);

	process_start(stack.dir, ARGS("camerad"));
	process_start(stack.dir, ARGS("muster-patrol"));
	process_stop_all();
	for (size_t i = 0; i < ARRAY_LEN(databases); i++) {
		ck_assert_int_eq(truncate(test_text("%s/%s", stack.dir, databases[i].file), 0), 0);
		process_expect(process_run(stack.dir, ARGS(databases[i].program)), 1,
			       test_text("%s is damaged", databases[i].file));
	}
}
END_TEST

START_TEST(a_damaged_journal_entry_stops_no_later_one)
{
	rig_start();
	rig_announce();
	API_EXPECT(&rig.ada, 200, "POST", "/drones/quad1/hold", NULL);
	process_stop(rig.stack.fleetd);
	stack_sql(&rig.stack,
		  test_text("DELETE FROM activity; DELETE FROM journal;"
			    "ATTACH '%s/jobd.db' AS jobd;"
			    "UPDATE jobd.journal SET entry = '{\"n\":1e999}' WHERE number = 1",
			    rig.stack.dir));
	rig_restart_fleetd();
	WAIT_UNTIL(rig_shows("/log", "\"command\":\"hold\""), 30);
	ASSERT_CONTAINS(rig_get("/log"), "an entry of jobd.db is damaged");
	rig_stop();
}
END_TEST

static void set_date_offset(int64_t offset_s)
{
	const char *draft = test_text("%s.new", sign);

	ck_assert(symlink(test_text("%lld", (long long)offset_s), draft) == 0 &&
		  rename(draft, sign) == 0);
}

static const struct {
	bool from_1970, while_jobd_is_down;
} steps[] = { { true, false }, { true, true }, { false, false } };

START_TEST(a_step_of_the_date_changes_no_length_of_a_job)
{
	static const char key[] = "Idempotency-Key: monday\r\n";
	int64_t to_1970_s = 100 - clock_wall_ms() / 1000;

	sign = test_text("%s/offset", test_folder());
	setenv("WALL_CLOCK_LINK", sign, 1);
	set_date_offset(0);
	rig_start();
	rig_announce();
	process_stop(rig.stack.jobd);
	process_preload("other_clock");
	set_date_offset(steps[_i].from_1970 ? to_1970_s : 0);
	process_restart(rig.stack.jobd);
	WAIT_UNTIL(rig_await_status(rig_post(&rig.ada, "/drones/quad1/job", key,
					     "{\"plugin\":\"survey\"}")) == 200,
		   30);
	if (steps[_i].while_jobd_is_down)
		process_kill(rig.stack.jobd);
	set_date_offset(steps[_i].from_1970 ? 0 : to_1970_s);
	if (steps[_i].while_jobd_is_down)
		process_restart(rig.stack.jobd);
	WAIT_UNTIL(rig_shows("/drones/quad1/job", "\"started\":\"1970") != steps[_i].from_1970, 20);
	WAIT_UNTIL(api_call(&rig.ada, "DELETE", "/drones/quad1/job", NULL).status == 200, 20);
	API_GET(&rig.ada, "/jobs");
	ck_assert_str_eq(stack_sql(&rig.stack, "SELECT seconds BETWEEN 0 AND 60 FROM job_report"),
			 "1");
	ck_assert_int_eq(rig_await_status(rig_post(&rig.ada, "/drones/quad1/job", key,
						   "{\"plugin\":\"survey\"}")),
			 200);
	ck_assert_int_eq(rig.starts, 1);
	rig_stop();
}
END_TEST

TEST_MAIN(120, ONCE(each_answer_and_event_waits_for_one_sync),
	  ONCE(a_hung_disk_stops_no_safety_command_and_no_answer),
	  ONCE(a_plugin_with_a_hung_disk_still_takes_and_flies_jobs),
	  ONCE(a_log_that_nobody_reads_blocks_no_daemon),
	  ONCE(every_daemon_restarts_on_a_full_disk), ONCE(an_emptied_database_is_refused),
	  ONCE(a_damaged_journal_entry_stops_no_later_one),
	  EACH(a_step_of_the_date_changes_no_length_of_a_job, steps))
