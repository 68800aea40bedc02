#include "fleetd/store/schema.h"

/* clang-format off */
#define COUNT_JOB(row, sign) \
	"  INSERT INTO job_day VALUES (substr(" row ".ended, 1, 10), ifnull(" row ".site, ''),\n" \
	"    " row ".vehicle, " row ".plugin, " row ".result, " sign "1,\n" \
	"    " sign "ifnull(max(0, strftime('%s', " row ".ended)" \
	" - strftime('%s', " row ".started)), 0))\n" \
	"  ON CONFLICT DO UPDATE\n" \
	"    SET jobs = jobs + excluded.jobs, seconds = seconds + excluded.seconds;\n"

#define REPORT_VIEW(column) \
	"CREATE VIEW " column "_report AS SELECT " column ", " SCHEMA_SUMS "\n" \
	"FROM job_day WHERE jobs GROUP BY 1 ORDER BY 1;\n"

/* Every index ends in the row's seq, so a page is read in order and never sorted. */
static const char version_1[] =
	"CREATE TABLE operator (\n"
	"  name TEXT PRIMARY KEY NOT NULL,\n"
	"  role TEXT NOT NULL CHECK (role IN ('viewer', 'pilot', 'admin', 'plugin')),\n"
	"  plugin TEXT UNIQUE REFERENCES plugin ON DELETE CASCADE,\n"
	"  sites TEXT NOT NULL DEFAULT '',\n"
	"  token_sha256 TEXT NOT NULL UNIQUE CHECK (length(token_sha256) = 64),\n"
	"  token_issued TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),\n"
	"  created TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%SZ')),\n"
	"  created_by TEXT,\n"
	"  CHECK ((role = 'plugin') = (plugin IS NOT NULL))\n"
	");\n"

	"CREATE TABLE plugin (\n"
	"  id TEXT PRIMARY KEY NOT NULL,\n"
	"  manifest TEXT NOT NULL\n"
	");\n"

	"CREATE TABLE notice (\n"
	"  job_id TEXT PRIMARY KEY NOT NULL,\n"
	"  plugin TEXT NOT NULL,\n"
	"  vehicle TEXT NOT NULL,\n"
	"  reason TEXT NOT NULL\n"
	") WITHOUT ROWID;\n"

	"CREATE TABLE journal (\n"
	"  id TEXT PRIMARY KEY NOT NULL,\n"
	"  arbiter TEXT NOT NULL,\n"
	"  number INTEGER NOT NULL,\n"
	"  time_ms INTEGER NOT NULL\n"
	") WITHOUT ROWID;\n"

	"CREATE TABLE activity (\n"
	"  seq INTEGER PRIMARY KEY AUTOINCREMENT,\n"
	"  time_ms INTEGER NOT NULL,\n"
	"  site TEXT,\n"
	"  vehicle TEXT,\n"
	"  operator TEXT NOT NULL,\n"
	"  command TEXT NOT NULL,\n"
	"  ok INTEGER NOT NULL,\n"
	"  message TEXT NOT NULL,\n"
	"  args TEXT NOT NULL,\n"
	"  job_id TEXT,\n"
	"  journal TEXT,\n"
	"  number INTEGER\n"
	");\n"
	"CREATE UNIQUE INDEX activity_once ON activity (journal, number, time_ms)\n"
	"  WHERE journal IS NOT NULL;\n"
	"CREATE INDEX activity_listed ON activity (seq) WHERE " SCHEMA_LISTED ";\n"
	"CREATE INDEX activity_by_vehicle ON activity (vehicle) WHERE " SCHEMA_LISTED ";\n"
	"CREATE INDEX activity_by_job ON activity (job_id) WHERE job_id IS NOT NULL;\n"

	/* A clock can be set back, and a site can report late, so time does not rise with seq.
	 * This table gives the range of seq in each hour, for filters by time. */
	"CREATE TABLE activity_hour (\n"
	"  hour INTEGER PRIMARY KEY,\n"
	"  first_seq INTEGER NOT NULL,\n"
	"  last_seq INTEGER NOT NULL\n"
	");\n"
	"CREATE TRIGGER activity_note_hour AFTER INSERT ON activity BEGIN\n"
	"  INSERT INTO activity_hour VALUES (new.time_ms / 3600000, new.seq, new.seq)\n"
	"    ON CONFLICT (hour) DO UPDATE SET last_seq = new.seq;\n"
	"END;\n"

	"CREATE TABLE job (\n"
	"  seq INTEGER PRIMARY KEY,\n"
	"  time_ms INTEGER NOT NULL,\n"
	"  id TEXT NOT NULL,\n"
	"  site TEXT,\n"
	"  vehicle TEXT NOT NULL,\n"
	"  plugin TEXT NOT NULL,\n"
	"  operator TEXT NOT NULL,\n"
	"  started TEXT NOT NULL,\n"
	"  ended TEXT NOT NULL,\n"
	"  result TEXT NOT NULL,\n"
	"  reason TEXT NOT NULL,\n"
	"  document TEXT NOT NULL\n"
	");\n"
	"CREATE INDEX job_by_id ON job (id);\n"
	"CREATE INDEX job_by_vehicle ON job (vehicle);\n"
	"CREATE INDEX job_by_plugin ON job (plugin);\n"
	"CREATE INDEX job_by_result ON job (result);\n"
	"CREATE INDEX job_by_vehicle_plugin ON job (vehicle, plugin);\n"
	"CREATE INDEX job_by_vehicle_result ON job (vehicle, result);\n"
	"CREATE INDEX job_by_plugin_result ON job (plugin, result);\n"
	"CREATE INDEX job_by_vehicle_plugin_result ON job (vehicle, plugin, result);\n"

	"CREATE VIEW job_report AS SELECT id, vehicle, plugin, operator, started, ended,\n"
	"  CASE WHEN ended >= started THEN strftime('%s', ended) - strftime('%s', started) END\n"
	"    AS seconds,\n"
	"  result, reason\n"
	"FROM job ORDER BY seq;\n"

	/* Running sums, so that a report does not read every job. */
	"CREATE TABLE job_day (\n"
	"  day TEXT, site TEXT, vehicle TEXT, plugin TEXT, result TEXT,\n"
	"  jobs INTEGER NOT NULL,\n"
	"  seconds INTEGER NOT NULL,\n"
	"  PRIMARY KEY (day, site, vehicle, plugin, result)\n"
	") WITHOUT ROWID;\n"
	"CREATE TRIGGER job_count AFTER INSERT ON job BEGIN\n" COUNT_JOB("new", "+") "END;\n"
	"CREATE TRIGGER job_uncount AFTER DELETE ON job BEGIN\n" COUNT_JOB("old", "-") "END;\n"
	"CREATE TRIGGER job_recount AFTER UPDATE ON job BEGIN\n" COUNT_JOB("old", "-")
	COUNT_JOB("new", "+") "END;\n"

	REPORT_VIEW("vehicle") REPORT_VIEW("plugin") REPORT_VIEW("day");

static const char version_2[] =
	"CREATE INDEX job_by_start ON job (started);\n";
/* clang-format on */

const struct db_schema fleet_schema = {
	.application_id = 0x4d53464c, /* "MSFL" */
	.migrations = (const char *const[]){ version_1, version_2, NULL },
};
