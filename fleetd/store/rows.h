/* Turns log entries and ended jobs into the JSON that the API sends. The result is valid whatever a
 * row of fleet.db holds, so that one damaged value cannot spoil a listing. */
#pragma once

#include "libcommon/base/json_writer.h"
#include "libcommon/db/session.h"

#define ROW_ENTRY_COLUMNS                                                                    \
	"activity.seq, activity.time_ms, activity.ok, activity.operator, activity.vehicle, " \
	"activity.command, activity.message, activity.job_id, activity.site, activity.args"
enum entry_column {
	ENTRY_SEQ,
	ENTRY_TIME_MS,
	ENTRY_OK,
	ENTRY_OPERATOR,
	ENTRY_VEHICLE,
	ENTRY_COMMAND,
	ENTRY_MESSAGE,
	ENTRY_JOB_ID,
	ENTRY_SITE,
	ENTRY_ARGS,
	ENTRY_COLUMNS
};

#define ROW_JOB_COLUMNS                                                                       \
	"job.document, job.seq, job.id, job.vehicle, job.plugin, job.operator, job.started, " \
	"job.ended, job.result, job.reason, job.site"

/* Both write an entry's members without braces: from a row that starts with ROW_ENTRY_COLUMNS, or
 * from an entry as history.h gives it. */
void row_write_entry_members(struct json_writer *out, sqlite3_stmt *row);
void entry_write_members(struct json_writer *out, const json_t *entry);

/* From ROW_JOB_COLUMNS, which start at the column `first`. */
void row_write_job(struct json_writer *out, const char *key, sqlite3_stmt *row, int first);
