/* A job's report. The job writes what it did; how it ended is only ever taken from the arbiter. */
#pragma once

#include "plugins/sdk/muster_plugin.h"

/* Before the job's thread starts, and as the last thing on it. */
void report_open(struct muster_job *job);
void report_close(struct muster_job *job);

extern const struct muster_route report_routes[];
