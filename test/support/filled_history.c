#include "test/support/filled_history.h"

const char *filled_history_sql(int first, int last)
{
	return filled_history_spread_sql(first, last, 1);
}

const char *filled_history_spread_sql(int first, int last, int step_s)
{
	return test_text(
		"WITH RECURSIVE counted (n) AS (SELECT %d UNION ALL SELECT n + 1 FROM counted"
		"  WHERE n < %d)"
		"INSERT INTO activity (seq, time_ms, vehicle, operator, command, ok, message, args,"
		"  job_id) "
		"SELECT n, (unixepoch('2026-01-01') + n * %d) * 1000,"
		"  iif(n = 2, 'rare', 'v' || (n / 2 %% 100)), 'ada',"
		"  iif(n %% 2, 'job_start', 'job_end'), 1, 'the patrol of four points',"
		"  '{\"plugin\":\"patrol\",\"altitude\":30}', 'job-' || (n + n %% 2) FROM counted;"

		"INSERT INTO job (seq, time_ms, id, vehicle, plugin, operator, started, ended,"
		"  result, reason, document) "
		"SELECT seq, time_ms, job_id, vehicle, iif(seq = 2, 'rare', 'patrol'), operator, "
		"  strftime('%%Y-%%m-%%dT%%H:%%M:%%SZ', time_ms / 1000 - %d, 'unixepoch'),"
		"  strftime('%%Y-%%m-%%dT%%H:%%M:%%SZ', time_ms / 1000, 'unixepoch'),"
		"  iif(seq = 2, 'failsafe', 'completed'), '',"
		"  json_object('id', job_id, 'drone', vehicle, 'plugin', 'patrol', 'operator', "
		"'ada',"
		"    'args', json(args), 'started', '2026-01-01T00:00:00Z',"
		"    'ended', '2026-01-01T00:00:00Z', 'status', 'ended', 'result', 'completed',"
		"    'reason', message, 'text', '', 'links', json('{}'), 'seq', seq) "
		"FROM activity WHERE seq >= %d AND command = 'job_end'",
		first, last, step_s, step_s, first);
}
