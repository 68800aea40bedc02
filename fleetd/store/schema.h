/* The tables and views of fleet.db(5). */
#pragma once

#include "libcommon/db/db.h"

extern const struct db_schema fleet_schema;

/* Updates to a job's text can come many times a second, so only that job's own log lists them. A
 * query must have this exact condition to use the indexes that leave them out. */
#define SCHEMA_LISTED "command <> 'job_update'"

/* The columns of a report, from a group of job_day's rows. */
#define SCHEMA_SUMS                                            \
	"sum(jobs) AS jobs,\n"                                 \
	"  sum(jobs * (result = 'completed')) AS completed,\n" \
	"  sum(jobs * (result = 'stopped')) AS stopped,\n"     \
	"  sum(jobs * (result = 'failsafe')) AS failsafe,\n"   \
	"  sum(jobs * (result = 'failed')) AS failed,\n"       \
	"  sum(seconds) AS seconds"
