/* Sums of the ended jobs. */
#include "fleetd/store/query.h"
#include "fleetd/store/schema.h"
#include "fleetd/store/scope.h"
#include "libcommon/base/json_writer.h"

#include <stdlib.h>
#include <string.h>

const char *const report_group_names[] = { "vehicle", "plugin", "day", NULL };

struct report {
	const char *group;
	char *vehicle, *plugin;
	int64_t from_ms, to_ms;
	char scope[SCOPE_SIZE];
	char *text;
	query_done *done;
	void *context;
};

static void read_report(struct db_session *session, void *context)
{
	struct report *report = context;
	struct json_writer out = { 0 };
	char *sql = xasprintf("SELECT %s, " SCHEMA_SUMS " FROM job_day WHERE jobs"
			      " AND day >= iif(?1, date(?1 / 1000, 'unixepoch'), '')"
			      " AND day < iif(?2, date(?2 / 1000, 'unixepoch'), 'z')"
			      " AND vehicle = ifnull(?3, vehicle) AND plugin = ifnull(?4, plugin)"
			      " AND %s GROUP BY 1 ORDER BY 1",
			      report->group, SCOPE_SQL("?5", "site"));
	sqlite3_stmt *row = db_query(session, sql,
				     DB_VALUES(DB_INT(report->from_ms), DB_INT(report->to_ms),
					       DB_TEXT(report->vehicle), DB_TEXT(report->plugin),
					       DB_TEXT(report->scope)));

	json_begin_array(&out, NULL);
	while (db_next(session, row)) {
		json_begin_object(&out, NULL);
		json_write_text(&out, report->group, db_column_text(row, 0));
		for (int i = 1; i < sqlite3_column_count(row); i++)
			json_write_integer(&out, sqlite3_column_name(row, i),
					   sqlite3_column_int64(row, i));
		json_end_object(&out);
	}
	json_end_array(&out);
	report->text = json_writer_finish(&out);
	free(sql);
}

static void finish_report(void *context, const struct error *error)
{
	struct report *report = context;

	if (error) {
		free(report->text);
		report->done(report->context, NULL, 0, error);
	} else {
		report->done(report->context, report->text, strlen(report->text), NULL);
	}
	free(report->vehicle);
	free(report->plugin);
	free(report);
}

void query_report(struct db *db, enum report_group group, const struct query *query,
		  query_done *done, void *context)
{
	struct report *report = NEW(struct report);
	struct error error;

	*report = (struct report){
		.group = report_group_names[group],
		.vehicle = query->vehicle ? xstrdup(query->vehicle) : NULL,
		.plugin = query->plugin ? xstrdup(query->plugin) : NULL,
		.from_ms = query->from_ms,
		.to_ms = query->to_ms,
		.done = done,
		.context = context,
	};
	TEXT_SET(report->scope, "%s", query->scope ?: "");
	if (!db_read(db, read_report, finish_report, report, &error))
		finish_report(report, &error);
}
