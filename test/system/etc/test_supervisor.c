/* The supervisor's life cycle, with shell scripts for processes. */
#include "libcommon/base/file.h"
#include "test/support/process.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Each adds to the file `order`. The daemon is ready only once NAME.gate is gone. */
static const char daemon_script[] = "#!/bin/bash\n"
				    "[[ $2 == --check ]] && exit\n"
				    "cd \"$MUSTER_DIR\"\n"
				    "trap 'echo stop $1 >>order; exit' TERM\n"
				    "echo $$ >$1.pid; echo start $1 >>order; echo hello from $1\n"
				    "[[ -e $1.broken ]] && echo cannot work >&2 && exit 7\n"
				    "while [[ -e $1.gate ]]; do sleep 0.02; done\n"
				    "sleep 600 3>&- & echo $! >$1-child.pid\n"
				    "echo ready at $1:1 >&$MUSTER_READY_FD\n"
				    "wait\n";

static const char *dir;

static const char *in_dir(const char *name)
{
	return test_text("%s/%s", dir, name);
}

static const char *content_of(const char *name)
{
	struct error error;
	char *text = file_read_text(in_dir(name), 8 << 20, NULL, &error);
	const char *kept = test_text("%s", text ? text : "");

	free(text);
	return kept;
}

/* A file with a scripted daemon for each letter, and then `more`. */
static const char *config(const char *letters, const char *more)
{
	const char *text = "";

	dir = test_folder();
	chmod(test_file(dir, "script", daemon_script), 0700);
	for (; *letters; letters++)
		text = test_text("%s%c: daemon %s %c\n", text, *letters, in_dir("script"),
				 *letters);
	return test_file(dir, "stack.conf", test_text("%s%s", text, more));
}

static pid_t pid_of(const char *name)
{
	return (pid_t)strtol(content_of(test_text("%s.pid", name)), NULL, 10);
}

/* A zombie counts as gone, because a container's init may never collect it. */
static bool is_alive(pid_t pid)
{
	char link[64];

	ck_assert_int_gt(pid, 0);
	return readlink(test_text("/proc/%d/exe", pid), link, sizeof(link)) > 0;
}

static pid_t parent_of(pid_t pid)
{
	struct error error;
	char *text = must(file_read_text(test_text("/proc/%d/stat", pid), 4096, NULL, &error));
	pid_t parent = (pid_t)strtol(strrchr(text, ')') + 4, NULL, 10);

	free(text);
	return parent;
}

static struct outcome muster(const char *command)
{
	return process_run(dir, ARGS("muster", command));
}

static struct process *up(const char *file)
{
	return process_start(dir, ARGS("muster", "up", file));
}

START_TEST(starts_in_order_and_stops_in_reverse)
{
	const char *file = config("abc", "");
	const char *gate = test_file(dir, "b.gate", "");
	struct process *supervisor = process_spawn(dir, ARGS("muster", "up", file));

	WAIT_UNTIL(process_printed(supervisor, "b      | hello from b\n"), 20);

	struct outcome status = muster("status");

	ck_assert_int_eq(status.status, 1);
	ASSERT_CONTAINS(status.output, "c        pending");
	ck_assert_str_eq(content_of("order"), "start a\nstart b\n");
	unlink(gate);
	WAIT_UNTIL(process_printed(supervisor, "ready: 3 processes"), 20);
	status = muster("status");
	ck_assert_int_eq(status.status, 0);
	ASSERT_CONTAINS(status.output, "at c:1");
	ck_assert_int_eq(muster("down").status, 0);
	ck_assert_str_eq(content_of("order"),
			 "start a\nstart b\nstart c\nstop c\nstop b\nstop a\n");
	ck_assert_int_eq(process_wait(supervisor), 0);
	ck_assert(!is_alive(pid_of("a-child")));
	ck_assert_int_eq(muster("status").status, 3);
	ck_assert_int_ne(access(in_dir("muster.events"), F_OK), 0);
	ASSERT_CONTAINS(content_of("muster.log"), "Z a      | hello from a\n");
}
END_TEST

static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGKILL };

START_TEST(any_signal_leads_to_an_orderly_stop)
{
	struct process *supervisor = up(config("ab", ""));

	kill(supervisor->pid, endings[_i]);
	ck_assert_int_eq(process_wait(supervisor), endings[_i] == SIGKILL ? 128 + SIGKILL : 0);
	if (endings[_i] == SIGKILL)
		WAIT_UNTIL(strstr(content_of("muster.log"), "info: stopped"), 20);
	ck_assert_str_eq(content_of("order"), "start a\nstart b\nstop b\nstop a\n");
	WAIT_UNTIL(!is_alive(pid_of("a-child")) && !is_alive(pid_of("b-child")), 20);
}
END_TEST

START_TEST(killing_the_event_loop_leaves_nothing)
{
	const char *file = config("a", "");
	struct process *supervisor = up(file);
	pid_t keeper = parent_of(pid_of("a"));

	kill(parent_of(keeper), SIGKILL);
	ck_assert_int_eq(process_wait(supervisor), 1);
	WAIT_UNTIL(!is_alive(keeper) && !is_alive(pid_of("a")) && !is_alive(pid_of("a-child")), 20);
	process_stop(up(file));
}
END_TEST

START_TEST(a_killed_keeper_is_replaced)
{
	struct process *supervisor = up(config("a", ""));
	pid_t first = pid_of("a"), child = pid_of("a-child");

	kill(parent_of(first), SIGKILL);
	WAIT_UNTIL(strstr(content_of("order"), "start a\nstart a\n"), 20);
	ck_assert(!is_alive(first) && !is_alive(child));
	process_stop(supervisor);
}
END_TEST

START_TEST(restarts_with_backoff)
{
	struct process *supervisor = up(config("ab", ""));
	const char *broken = test_file(dir, "a.broken", "");
	pid_t child = pid_of("a-child"), other = pid_of("b");

	kill(pid_of("a"), SIGKILL);
	WAIT_UNTIL(process_printed(supervisor, "status 7; restarting it in 1000 ms"), 20);
	ASSERT_CONTAINS(process_output(supervisor),
			"a was killed by SIGKILL; restarting it in 250");
	ck_assert(!is_alive(child));
	ck_assert_int_eq(muster("status").status, 1);
	unlink(broken);
	WAIT_UNTIL_DOING(muster("status").status == 0, 20, usleep(200000));
	ck_assert_int_eq(pid_of("b"), other);
	process_stop(supervisor);
}
END_TEST

START_TEST(a_failed_start_is_undone)
{
	const char *file = config("abc", "");

	test_file(dir, "b.broken", "");

	struct outcome run = process_run(dir, ARGS("muster", "up", file));

	ck_assert_int_eq(run.status, 1);
	ASSERT_CONTAINS(run.output, "b      | cannot work");
	ASSERT_CONTAINS(run.output, "stack.conf:2: b exited with status 7 before it was ready");
	ck_assert_str_eq(content_of("order"), "start a\nstart b\nstop a\n");
}
END_TEST

START_TEST(a_start_can_be_interrupted)
{
	const char *file = config("abc", "");

	test_file(dir, "b.gate", "");

	struct process *supervisor = process_spawn(dir, ARGS("muster", "up", file));

	WAIT_UNTIL(process_printed(supervisor, "hello from b"), 20);
	process_stop(supervisor);
	ck_assert_str_eq(content_of("order"), "start a\nstart b\nstop b\nstop a\n");
}
END_TEST

START_TEST(a_second_supervisor_is_refused)
{
	const char *file = config("a", "");
	struct process *first = up(file);
	struct outcome second = process_run(dir, ARGS("muster", "up", file));

	ck_assert_int_eq(second.status, 1);
	ASSERT_CONTAINS(second.output, test_text("another muster (process %d)", first->pid));
	ck_assert_int_eq(muster("status").status, 0);
	process_stop(first);
	ck_assert_str_eq(content_of("order"), "start a\nstop a\n");
}
END_TEST

START_TEST(the_log_is_bounded_and_plain)
{
	enum { LIMIT = 2 << 20 };
	const char *file =
		config("", "sh -c 'printf \"\\033[2Jred\\r\\n\"; seq 500; exec sleep 600'");
	struct stat old;

	ck_assert_int_eq(truncate(test_file(dir, "muster.log", ""), LIMIT - 4000), 0);

	struct process *supervisor = up(file);

	WAIT_UNTIL(process_printed(supervisor, "| 500\n"), 20);
	process_stop(supervisor);
	ASSERT_CONTAINS(process_output(supervisor), "sh     | ?[2Jred\n");
	ASSERT_CONTAINS(content_of("muster.log"), "| 500\n");
	ck_assert_int_eq(stat(in_dir("muster.log.1"), &old), 0);
	ck_assert_int_le(old.st_size, LIMIT);
}
END_TEST

START_TEST(a_stalled_screen_stalls_nothing)
{
	const char *file = config("", "sh -c 'seq -f %01500g 150; echo done; exec sleep 600'");
	struct process *pipeline = process_spawn(
		dir,
		ARGS("sh", "-c", "exec 3<&0; muster up \"$0\" 2>&1 | read -r line 4<&0 <&3", file));

	WAIT_UNTIL_DOING(strstr(content_of("muster.log"), "| done\n"), 40, usleep(200000));
	ck_assert_int_eq(muster("down").status, 0);
	process_say(pipeline, "");
	ck_assert_int_eq(process_wait(pipeline), 0);
}
END_TEST

/* On a busy machine, bash's read can take all that it was asked for and still report a timeout. */
START_TEST(a_read_that_times_out_late_joins_no_events)
{
	static const char script[] = "source etc/supervisor/supervise.sh\n"
				     "read() { builtin read \"$@\" && [[ $* != *-t* ]]; }\n"
				     "exec {events}< <(printf 'one\\ntwo\\n')\n"
				     "while await_event; do echo \"[$event]\"; done";

	ck_assert_str_eq(process_run(test_folder(), ARGS("bash", "-c", script)).output,
			 "[one]\n[two]\n");
}
END_TEST

START_TEST(a_closed_folder_is_not_taken_for_a_stopped_stack)
{
	const char *closed = test_text("%s/closed", test_folder());
	/* Root is held to a folder's mode only without its capabilities. */
	const char *script =
		test_text("%s muster --dir $0 $1",
			  geteuid() ? "" : "setpriv --bounding-set -all --inh-caps -all");

	ck_assert_int_eq(mkdir(closed, 0), 0);
	process_expect(process_run(closed, ARGS("sh", "-c", script, closed, "status")), 4,
		       "no permission");
	process_expect(process_run(closed,
				   ARGS("sh", "-c", script, test_text("%s/state", closed), "down")),
		       4, "no permission");
	rmdir(closed);
}
END_TEST

TEST_MAIN(60, ONCE(a_closed_folder_is_not_taken_for_a_stopped_stack),
	  ONCE(starts_in_order_and_stops_in_reverse),
	  EACH(any_signal_leads_to_an_orderly_stop, endings),
	  ONCE(killing_the_event_loop_leaves_nothing), ONCE(a_killed_keeper_is_replaced),
	  ONCE(restarts_with_backoff), ONCE(a_failed_start_is_undone),
	  ONCE(a_start_can_be_interrupted), ONCE(a_second_supervisor_is_refused),
	  ONCE(the_log_is_bounded_and_plain), ONCE(a_stalled_screen_stalls_nothing),
	  ONCE(a_read_that_times_out_late_joins_no_events))
