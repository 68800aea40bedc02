/* The demo's processes under the real supervisor: faults for them, and what they use. */
#pragma once

#include "test/support/process.h"

#include <stdio.h>

enum { CREW_MAX = 64, CREW_PERIODS = 6 };

struct member {
	char label[48];
	pid_t pid; /* 0 unless it runs */
	int restarts, kills;
	bool simulator, spared;
	bool cut; /* a simulator's radio */

	/* The least in each period of the run, which is what it does not give back. */
	int64_t memory_kib[CREW_PERIODS], descriptors[CREW_PERIODS];
};

struct crew {
	const char *dir;
	struct process *supervisor;
	struct member members[CREW_MAX];
	size_t count;
	bool slow;
	int cuts, slowdowns;
};

/* Every second process is spared, from the first or the second as `half` says. */
void crew_start(struct crew *crew, size_t half);

/* Reads the supervisor's list again; true if all run. */
bool crew_refresh(struct crew *crew);

void crew_measure(struct crew *crew, int period);

/* Call it once a second: at random it kills a process, or starts or ends a fault. */
void crew_trouble(struct crew *crew);
void crew_end_faults(struct crew *crew);

/* Prints a table, and returns how many processes grew, or ended without being killed. */
int crew_judge(const struct crew *crew, FILE *out);

/* True once in that many calls. */
bool crew_chance(unsigned one_in);
