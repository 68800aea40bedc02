#include "mspd/station/report.h"

#include "libcommon/base/clock.h"
#include "mspd/station/pin.h"

#include <math.h>
#include <sys/param.h>

void report_sample(struct report *report, int64_t now_ms)
{
	struct report_sample *sample = &report->samples[report->oldest];

	sample->at_ms = now_ms;
	memcpy(sample->answered, report->scheduler->answered_polls, sizeof(sample->answered));
	report->oldest = (report->oldest + 1) % REPORT_WINDOW;
}

static double tenths(double value)
{
	return round(value * 10) / 10;
}

static json_t *rates(const struct report *report, int64_t now_ms)
{
	const struct report_sample *sample = &report->samples[report->oldest];
	json_t *all = must(json_object());

	if (!sample->at_ms)
		sample = &report->samples[0];
	for (enum poll_kind kind = 0; kind < POLL_KINDS; kind++) {
		uint64_t count = report->scheduler->answered_polls[kind] - sample->answered[kind];
		double hz = 1000.0 * (double)count / (double)MAX(now_ms - sample->at_ms, 1000);

		json_object_set_new(
			all, poller_name(kind),
			json_pack("{sf sf}", "hz", tenths(hz), "wanted_hz",
				  tenths(poller_wanted_rate(&report->scheduler->poller, kind,
							    report->scheduler->aircraft))));
	}
	return all;
}

static json_t *counts(const struct report *report)
{
	const struct connection *connection = &report->transport->connection;
	const struct scheduler *scheduler = report->scheduler;

	return json_pack(
		"{sI sI sI sI sI sI sI sI sI}", "opens", (json_int_t)connection->opens, "bytes_in",
		(json_int_t)connection->bytes_in, "bytes_out", (json_int_t)connection->bytes_out,
		"packets_in", (json_int_t)connection->packets_in, "packets_out",
		(json_int_t)connection->packets_out, "frames",
		(json_int_t)scheduler->decoder.frames, "bad_checksums",
		(json_int_t)scheduler->decoder.bad_checksums, "requests",
		(json_int_t)scheduler->requests, "timeouts", (json_int_t)scheduler->timeouts);
}

static json_t *sharing(const struct report *report)
{
	if (!report->share)
		return json_null();

	struct share_counts seen = share_counts(report->share);

	return json_pack("{ss sb si sI sI sI sI}", "address", report->share_address, "writes",
			 report->share_writes, "clients", seen.clients, "cached",
			 (json_int_t)seen.cached, "forwarded", (json_int_t)seen.forwarded,
			 "refused", (json_int_t)seen.refused, "dropped", (json_int_t)seen.dropped);
}

static json_t *seconds_since(int64_t at_ms, int64_t now_ms)
{
	return json_number_or_null(at_ms ? tenths((double)(now_ms - at_ms) / 1000) : NAN);
}

json_t *report_state(const struct report *report, int64_t now_ms)
{
	const struct transport *transport = report->transport;
	const struct connection *connection = &transport->connection;
	const struct scheduler *scheduler = report->scheduler;
	double retry_s = connection->state == CONNECTION_WAITING
				 ? tenths((double)MAX(connection->due_ms - now_ms, 0) / 1000)
				 : NAN;
	double round_trip_ms =
		scheduler->pace.measured ? round(scheduler->pace.round_trip_ms) : NAN;
	char uid[PIN_TEXT_SIZE];

	return must(json_pack(
		"{ss so so so so so so so so so so so so}", "state",
		connection_state_names[connection->state], "reason",
		json_foreign_text(connection->reason), "state_age_s",
		seconds_since(connection->since_ms, now_ms), "retry_in_s",
		json_number_or_null(retry_s), "transport",
		json_foreign_text(transport->description), "peer",
		json_text_or_null(transport->peer), "uid",
		json_text_or_null(scheduler->pinned ? pin_format(&scheduler->uid, uid) : ""),
		"bytes_age_s", seconds_since(connection->bytes_ms, now_ms), "frame_age_s",
		seconds_since(connection->frame_ms, now_ms), "round_trip_ms",
		json_number_or_null(round_trip_ms), "rates", rates(report, now_ms), "counts",
		counts(report), "share", sharing(report)));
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

void report_metrics(void *context, struct metrics *metrics)
{
	const struct report *report = context;
	const struct scheduler *scheduler = report->scheduler;
	const struct connection *connection = &report->transport->connection;

	metrics_gauge(metrics, "msp_up", "Whether valid frames arrive.",
		      connection->state == CONNECTION_UP);
	metrics_gauge(metrics, "msp_round_trip_seconds", "From request to reply, smoothed.",
		      scheduler->pace.measured ? scheduler->pace.round_trip_ms / 1000 : NAN);
	metrics_counter(metrics, "msp_received_bytes_total", "Bytes from the aircraft's link.",
			(double)connection->bytes_in);
	metrics_counter(metrics, "msp_bad_frames_total", "Frames with a wrong checksum.",
			(double)scheduler->decoder.bad_checksums);
	metrics_counter(metrics, "msp_requests_total", "Requests that expect a reply.",
			(double)scheduler->requests);
	metrics_counter(metrics, "msp_timeouts_total", "Requests that were given up.",
			(double)scheduler->timeouts);
}
