#include "libcommon/link/report.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <sys/param.h>

static json_t *seconds(int64_t ms)
{
	return json_real(round((double)ms / 100) / 10);
}

static json_t *seconds_since(int64_t at_ms, int64_t now_ms)
{
	return at_ms ? seconds(now_ms - at_ms) : json_null();
}

static json_t *counts(const struct connection *connection)
{
	return json_pack("{sI sI sI sI sI}", "opens", (json_int_t)connection->opens, "bytes_in",
			 (json_int_t)connection->bytes_in, "bytes_out",
			 (json_int_t)connection->bytes_out, "packets_in",
			 (json_int_t)connection->packets_in, "packets_out",
			 (json_int_t)connection->packets_out);
}

json_t *report_connection(const struct connection *connection, const char *transport,
			  const char *peer, const char *serial, int64_t now_ms)
{
	json_t *retry = connection->state == CONNECTION_WAITING
				? seconds(MAX(connection->due_ms - now_ms, 0))
				: json_null();

	return must(json_pack("{ss so so so so so so so so sn s{} so sn}", "state",
			      connection_state_names[connection->state], "reason",
			      json_foreign_text(connection->reason), "state_age_s",
			      seconds_since(connection->since_ms, now_ms), "retry_in_s", retry,
			      "transport", json_foreign_text(transport), "peer",
			      json_text_or_null(peer), "uid", json_text_or_null(serial),
			      "bytes_age_s", seconds_since(connection->bytes_ms, now_ms),
			      "frame_age_s", seconds_since(connection->frame_ms, now_ms),
			      "round_trip_ms", "rates", "counts", counts(connection), "share"));
}

json_t *report_log(const struct connection *connection, int64_t now_ms, int64_t wall_ms)
{
	json_t *log = must(json_array());

	for (uint64_t n = connection->entries - MIN(connection->entries, CONNECTION_LOG_ENTRIES);
	     n < connection->entries; n++) {
		const struct connection_entry *entry = &connection->log[n % CONNECTION_LOG_ENTRIES];
		char time[CLOCK_TEXT_SIZE];

		clock_format(wall_ms - (now_ms - entry->at_ms), time);
		json_array_append_new(log, json_pack("{ss ss so si}", "time", time, "level",
						     log_level_names[entry->level], "text",
						     json_foreign_text(entry->text), "count",
						     entry->count));
	}
	return log;
}
