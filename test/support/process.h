/* Real processes for system tests and benchmarks. None outlives the test that started it. A bare
 * program name is one of ours, from the build that MUSTER_BUILD names, or else is looked for in
 * PATH. Benchmarks are Check programs too, so that they can use all this. */
#pragma once

#include "test/support/test.h"

#include <sys/resource.h>
#include <sys/types.h>

/* An argument list, as in process_start(dir, ARGS("mspd", "--name", "wing1")). */
#define ARGS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct process {
	pid_t pid;	     /* 0 once it has ended */
	int input;	     /* its standard input */
	const char *address; /* the last word of its readiness line */
	const char *log;     /* the file with its output */
	bool foreign;	     /* not ours, so any exit status will do */
	const char *dir;
	const char **argv;
	struct process *next;
};

/* Starts a daemon with MUSTER_DIR set to `dir`, and waits until it is ready. */
struct process *process_start(const char *dir, const char *const *argv);

/* The same without the wait, for programs that signal nothing. */
struct process *process_spawn(const char *dir, const char *const *argv);

/* Puts test/preload/NAME.c under the programs that are started from now on, or with NULL none. */
void process_preload(const char *name);

/* Starts an ended daemon again with the same arguments. */
void process_restart(struct process *process);

/* Sends SIGTERM and requires a clean exit, which under the sanitizers also means no leak. */
void process_stop(struct process *process);

/* Stops all that still run, the newest first. */
void process_stop_all(void);

void process_kill(struct process *process);

/* Waits for the end; returns the exit status, or 128 plus the signal. */
int process_wait(struct process *process);

/* Types a line on its standard input. */
void process_say(const struct process *process, const char *line);

/* All that it has printed so far. */
const char *process_output(const struct process *process);
bool process_printed(const struct process *process, const char *text);

/* NULL is this test, with all that it starts from now on. It does nothing under AddressSanitizer,
 * which reserves terabytes. */
void process_cap_memory(const struct process *process, unsigned mib);

/* No file of its may grow past this; RLIM_INFINITY lifts that. */
void process_limit_files(const struct process *process, rlim_t bytes);

/* Processor time used so far. */
double process_cpu_s(const struct process *process);

/* A line of /proc/PID/smaps_rollup, such as "Rss" or "Pss". */
double process_memory_mib(const struct process *process, const char *kind);

struct outcome {
	int status;
	const char *output; /* stdout and stderr together */
};

/* Runs a program to its end. */
struct outcome process_run(const char *dir, const char *const *argv);

/* Requires that status, and `part` in the output, which it returns. */
const char *process_expect(struct outcome run, int status, const char *part);
