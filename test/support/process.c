#include "test/support/process.h"

#include "libcommon/base/file.h"
#include "test/support/fixture.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>

enum { READY_FD = 3, MAX_OUTPUT = 64 << 20 };

static struct process *newest;

static _Noreturn void become(const struct process *process, const char *bin, int input, int ready)
{
	int log = open(process->log, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600);

	prctl(PR_SET_PDEATHSIG, SIGKILL);
	signal(SIGPIPE, SIG_DFL);
	signal(SIGINT, SIG_DFL);
	dup2(input, STDIN_FILENO);
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	if (ready >= 0) {
		dup2(dup(ready), READY_FD);
		setenv("MUSTER_READY_FD", test_text("%d", READY_FD), 1);
	}
	closefrom(ready >= 0 ? READY_FD + 1 : READY_FD);
	setenv("MUSTER_DIR", process->dir, 1);
	setenv("PATH", test_text("%s:%s:/usr/sbin", bin, getenv("PATH")), 1);
	execvp(process->argv[0], (char *const *)process->argv);
	perror(process->argv[0]);
	_exit(127);
}

static void launch(struct process *process, int ready)
{
	const char *bin = test_built("bin");
	int input[2];

	ck_assert_int_eq(pipe2(input, O_CLOEXEC), 0);
	process->pid = fork();
	ck_assert_int_ge(process->pid, 0);
	if (process->pid == 0)
		become(process, bin, input[0], ready);
	close(input[0]);
	process->input = input[1];
}

static struct process *describe(const char *dir, const char *const *argv)
{
	static int serial;
	struct process *process = NEW(struct process);
	size_t count = 0;

	while (argv[count])
		count++;
	process->argv = xcalloc(count + 1, sizeof(*argv));
	for (size_t i = 0; i < count; i++)
		process->argv[i] = test_text("%s", argv[i]);
	process->dir = dir;
	process->log = test_text("%s/%s.%d.log", dir, count ? basename(argv[0]) : "", serial++);
	process->next = newest;
	newest = process;
	return process;
}

void process_preload(const char *name)
{
	if (!name) {
		unsetenv("LD_PRELOAD");
		return;
	}
	setenv("ASAN_OPTIONS",
	       test_text("%s:verify_asan_link_order=0", getenv("ASAN_OPTIONS") ?: ""), 1);
	setenv("LD_PRELOAD", test_built(test_text("test/preload/%s.so", name)), 1);
}

void process_restart(struct process *process)
{
	char line[512] = "";
	int ready[2];

	ck_assert_int_eq(process->pid, 0);
	ck_assert_int_eq(pipe2(ready, O_CLOEXEC), 0);
	launch(process, ready[1]);
	close(ready[1]);

	ssize_t length = read(ready[0], line, sizeof(line) - 1);

	close(ready[0]);
	ck_assert_msg(length > 0, "%s ended before it was ready:\n%s", process->argv[0],
		      process_output(process));
	line[strcspn(line, "\n")] = '\0';
	process->address = test_text("%s", strrchr(line, ' ') + 1);
}

struct process *process_start(const char *dir, const char *const *argv)
{
	struct process *process = describe(dir, argv);

	process_restart(process);
	return process;
}

struct process *process_spawn(const char *dir, const char *const *argv)
{
	struct process *process = describe(dir, argv);

	launch(process, -1);
	return process;
}

int process_wait(struct process *process)
{
	int status;

	ck_assert_int_gt(process->pid, 0);
	ck_assert_int_eq(waitpid(process->pid, &status, 0), process->pid);
	close(process->input);
	process->pid = 0;
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static int end_with(struct process *process, int signal_number)
{
	ck_assert_int_gt(process->pid, 0);
	kill(process->pid, signal_number);
	return process_wait(process);
}

void process_stop(struct process *process)
{
	int status = end_with(process, SIGTERM);

	if (status != 0 && !process->foreign) {
		const char *output = process_output(process);
		size_t length = strlen(output);

		ck_abort_msg("%s stopped with status %d:\n%s", process->argv[0], status,
			     output + (length > 6000 ? length - 6000 : 0));
	}
}

void process_stop_all(void)
{
	for (struct process *process = newest; process; process = process->next)
		if (process->pid)
			process_stop(process);
}

void process_kill(struct process *process)
{
	int status = end_with(process, SIGKILL);

	ck_assert_msg(status == 128 + SIGKILL, "%s had already ended with status %d",
		      process->argv[0], status);
}

void process_say(const struct process *process, const char *line)
{
	ck_assert_int_gt(dprintf(process->input, "%s\n", line), 0);
}

static char *read_output(const struct process *process)
{
	struct error error;

	return file_read_text(process->log, MAX_OUTPUT, NULL, &error) ?: xstrdup("");
}

const char *process_output(const struct process *process)
{
	char *output = read_output(process);
	const char *kept = test_text("%s", output);

	free(output);
	return kept;
}

bool process_printed(const struct process *process, const char *text)
{
	char *output = read_output(process);
	bool found = strstr(output, text);

	free(output);
	return found;
}

void process_cap_memory(const struct process *process UNUSED, unsigned mib UNUSED)
{
#ifndef __SANITIZE_ADDRESS__
	const struct rlimit cap = { (rlim_t)mib << 20, (rlim_t)mib << 20 };

	ck_assert_int_eq(prlimit(process ? process->pid : 0, RLIMIT_DATA, &cap, NULL), 0);
#endif
}

double process_cpu_s(const struct process *process)
{
	clockid_t clock;
	struct timespec used;

	ck_assert_int_eq(clock_getcpuclockid(process->pid, &clock), 0);
	ck_assert_int_eq(clock_gettime(clock, &used), 0);
	return (double)used.tv_sec + (double)used.tv_nsec / 1e9;
}

double process_memory_mib(const struct process *process, const char *kind)
{
	const char *text = fixture_text(test_text("/proc/%d/smaps_rollup", process->pid));
	const char *line = must(strstr(text, test_text("\n%s:", kind)));

	return strtod(strchr(line, ':') + 1, NULL) / 1024;
}

struct outcome process_run(const char *dir, const char *const *argv)
{
	struct process *process = process_spawn(dir, argv);

	close(process->input);
	process->input = -1;

	int status = process_wait(process);

	return (struct outcome){ status, process_output(process) };
}

const char *process_expect(struct outcome run, int status, const char *part)
{
	ASSERT_CONTAINS(run.output, part);
	ck_assert_msg(run.status == status, "status %d: %.2000s", run.status, run.output);
	return run.output;
}

void process_limit_files(const struct process *process, rlim_t bytes)
{
	struct rlimit limit;

	ck_assert_int_eq(prlimit(process->pid, RLIMIT_FSIZE, NULL, &limit), 0);
	limit.rlim_cur = bytes < limit.rlim_max ? bytes : limit.rlim_max;
	ck_assert_int_eq(prlimit(process->pid, RLIMIT_FSIZE, &limit, NULL), 0);
}
