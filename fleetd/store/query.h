/* Reads pages of the history, newest first, as the JSON that the API sends. */
#pragma once

#include "libcommon/db/db.h"

/* A member that is NULL or 0 does not filter. */
struct query {
	const char *job_id, *vehicle, *plugin, *result;
	int64_t from_ms, to_ms;			/* Unix time: from is included, to is not */
	int64_t started_from_ms, started_to_ms; /* the same for a job's start, in whole seconds */
	const char *operator_name;		/* of a log entry, as the API shows it */
	const char *command, *text; /* parts of an entry's command, and of any of its words */
	int64_t before;		    /* a seq; the last one of a page leads to the next page */
	int64_t limit;
	const char *scope; /* see scope.h */
};

/* Gets a JSON array in terminated text, which it must free(), or else NULL and the error. Called
 * exactly once; at once if too many reads are waiting. */
typedef void query_done(void *context, char *text, size_t length, const struct error *error);

/* Both copy the query, and ignore the filters that are the other's. */
void query_jobs(struct db *db, const struct query *query, query_done *done, void *context);
void query_log(struct db *db, const struct query *query, query_done *done, void *context);

enum report_group { REPORT_VEHICLE, REPORT_PLUGIN, REPORT_DAY };
extern const char *const report_group_names[];

/* The rows of a report view, from the jobs of the query's vehicle, plugin and whole days. */
void query_report(struct db *db, enum report_group group, const struct query *query,
		  query_done *done, void *context);
