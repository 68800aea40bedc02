/* Jobs on the rover of test/support/rover.h. */
#pragma once

#include "test/support/rover.h"

#define SHORT_ROUTE "[[12, 0], [12, 12]]"
#define LONG_ROUTE "[[900, 0]]"

/* Returns the job's id. */
const char *patrol_start(const struct stack *stack, const char *vehicle, const char *route);

/* Waits for its end, and requires this result in job_report. Returns the reason. */
const char *patrol_expect(const struct stack *stack, const char *id, const char *result);

/* How often a process has printed this. */
size_t patrol_count_printed(const struct process *process, const char *text);

/* How far north of its home the API shows the rover. */
double patrol_gone_north(const struct stack *stack);
