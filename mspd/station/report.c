#include "mspd/station/report.h"

#include <math.h>
#include <sys/param.h>

void report_sample(struct report *report, int64_t now_ms)
{
	struct report_sample *sample = &report->samples[report->oldest];

	if (now_ms < report->sample_due_ms)
		return;
	report->sample_due_ms = now_ms + 1000;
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

static json_t *counts(const struct scheduler *scheduler)
{
	return json_pack("{sI sI sI sI}", "frames", (json_int_t)scheduler->decoder.frames,
			 "bad_checksums", (json_int_t)scheduler->decoder.bad_checksums, "requests",
			 (json_int_t)scheduler->requests, "timeouts",
			 (json_int_t)scheduler->timeouts);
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

void report_describe(const struct report *report, json_t *state, int64_t now_ms)
{
	const struct reply_timer *timer = &report->scheduler->timer;

	json_object_set_new(
		state, "round_trip_ms",
		json_number_or_null(timer->measured ? round(timer->round_trip_ms) : NAN));
	json_object_set_new(state, "rates", rates(report, now_ms));
	json_object_update_new(json_object_get(state, "counts"), counts(report->scheduler));
	json_object_set_new(state, "share", sharing(report));
}

void report_metrics(void *context, struct metrics *metrics)
{
	const struct report *report = context;
	const struct scheduler *scheduler = report->scheduler;
	const struct connection *connection = &report->transport->connection;

	metrics_gauge(metrics, "msp_up", "Whether valid frames arrive.",
		      connection->state == CONNECTION_UP);
	metrics_gauge(metrics, "msp_round_trip_seconds", "From request to reply, smoothed.",
		      scheduler->timer.measured ? scheduler->timer.round_trip_ms / 1000 : NAN);
	metrics_counter(metrics, "msp_received_bytes_total", "Bytes from the aircraft's link.",
			(double)connection->bytes_in);
	metrics_counter(metrics, "msp_bad_frames_total", "Frames with a wrong checksum.",
			(double)scheduler->decoder.bad_checksums);
	metrics_counter(metrics, "msp_requests_total", "Requests that expect a reply.",
			(double)scheduler->requests);
	metrics_counter(metrics, "msp_timeouts_total", "Requests that were given up.",
			(double)scheduler->timeouts);
}
