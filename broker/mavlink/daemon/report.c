#include "broker/mavlink/daemon/report.h"

#include "broker/mavlink/daemon/forward.h"
#include "broker/mavlink/daemon/vehicle.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <string.h>

static double round_trip_ms(const struct mav_vehicle *vehicle)
{
	return vehicle->out.round_trip_ms ? (double)vehicle->out.round_trip_ms : NAN;
}

static void set_count(json_t *counts, const char *name, uint64_t count)
{
	json_object_set_new(counts, name, json_integer((json_int_t)count));
}

/* Before the vehicle is heard, its port knows better what is wrong. */
static void tell_of_port(const struct mav_vehicle *vehicle, json_t *report)
{
	const struct connection *port = &connector_transport(vehicle->connector)->connection;
	char reason[sizeof(port->reason)];

	if (!json_has_text(report, "state", connection_state_names[CONNECTION_NO_BYTES]))
		return;
	if (port->state == CONNECTION_WAITING || port->state == CONNECTION_NO_FRAMES) {
		json_object_set_new(report, "state",
				    json_string(connection_state_names[port->state]));
		json_object_set_new(report, "reason", json_foreign_text(port->reason));
	} else if (port->state == CONNECTION_UP) {
		TEXT_SET(reason,
			 "MAVLink arrives, but none from system %d: check the vehicle's power, its "
			 "range and its system id",
			 vehicle->sysid);
		json_object_set_new(report, "reason", json_string(reason));
	}
}

void mav_report_link(void *context, json_t *report, int64_t now_ms)
{
	const struct mav_vehicle *vehicle = context;
	const struct mav_source *source = vehicle->source ?: vehicle->router->ports[0].latest;
	const struct corrections *corrections = &vehicle->router->corrections;
	json_t *counts = json_object_get(report, "counts");

	tell_of_port(vehicle, report);
	json_object_set_new(report, "round_trip_ms", json_number_or_null(round_trip_ms(vehicle)));
	if (vehicle->is_live)
		json_object_set_new(report, "rates", streams_describe(&vehicle->streams));
	if (vehicle->router->forwards)
		json_object_set_new(report, "share",
				    forwards_describe(vehicle->router->forwards, now_ms));
	if (corrections->caster || corrections->receiver)
		set_count(counts, "corrections", corrections->reader.messages);
	set_count(counts, "bytes_out", vehicle->sent_bytes);
	set_count(counts, "packets_out", vehicle->sent_frames);
	set_count(counts, "frames", connector_connection(vehicle->connector)->packets_in);
	set_count(counts, "lost_frames", vehicle->sequence.lost);
	set_count(counts, "timeouts", vehicle->streams.timeouts);
	set_count(counts, "bad_signatures", vehicle->bad_signatures);
	set_count(counts, "bad_checksums", source ? source->decoder.bad_crcs : 0);
	set_count(counts, "noise_bytes", source ? source->decoder.noise_bytes : 0);
	set_count(counts, "dropped_frames", source ? source->outbox.dropped : 0);
}

void mav_report_vehicle(void *context, struct metrics *metrics)
{
	const struct mav_vehicle *vehicle = context;

	metrics_gauge(metrics, "mavlink_up", "Whether the vehicle's frames arrive.",
		      vehicle->is_live);
	metrics_gauge(metrics, "mavlink_duplicate_sysid", "Whether two vehicles use its system id.",
		      vehicle->is_doubled);
	metrics_gauge(metrics, "mavlink_round_trip_seconds", "From request to reply, smoothed.",
		      round_trip_ms(vehicle) / 1000);
	metrics_counter(metrics, "mavlink_received_bytes_total", "Bytes from its autopilot.",
			(double)connector_connection(vehicle->connector)->bytes_in);
	metrics_counter(metrics, "mavlink_sent_bytes_total", "Bytes that were addressed to it.",
			(double)vehicle->sent_bytes);
	metrics_gauge(metrics, "mavlink_lost_frames", "Frames that are missing from its sequence.",
		      (double)vehicle->sequence.lost);
}

static void report_port(const struct mav_port *port, struct metrics *metrics)
{
	struct mav_port_counts counts = mav_port_counts(port);
	const struct {
		const char *name, *help;
		uint64_t value;
	} rows[] = {
		{ "mavlink_frames_total", "Frames that arrived.", counts.frames },
		{ "mavlink_unknown_frames_total", "Frames of an unknown id.",
		  counts.unknown_frames },
		{ "mavlink_bad_frames_total", "Frames with a wrong checksum.", counts.bad_crcs },
		{ "mavlink_noise_bytes_total", "Bytes that were part of no frame.",
		  counts.noise_bytes },
		{ "mavlink_bad_signatures_total", "Frames unsigned, wrongly signed or replayed.",
		  counts.bad_signatures },
		{ "mavlink_dropped_frames_total", "Frames for which the radio had no room.",
		  counts.dropped },
	};

	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		metrics_counter(metrics, rows[i].name, rows[i].help, (double)rows[i].value);
		metrics_label(metrics, "port", strrchr(port->transport->description, ' ') + 1);
	}
}

void mav_report_ports(void *context, struct metrics *metrics)
{
	const struct router *router = context;

	for (size_t i = 0; i < router->options->port_count; i++)
		report_port(&router->ports[i], metrics);
	if (router->corrections.latest_ms)
		metrics_gauge(metrics, "mavlink_corrections_age_seconds",
			      "Since the last RTCM message.",
			      (double)(clock_now_ms() - router->corrections.latest_ms) / 1000);
	if (!router->forwards)
		return;

	const struct forward_counts *counts = forwards_counts(router->forwards);

	metrics_counter(metrics, "mavlink_station_frames_total",
			"Other stations' frames that were passed on.", (double)counts->passed);
	metrics_counter(metrics, "mavlink_station_refusals_total",
			"Other stations' frames that were refused.", (double)counts->refused);
	metrics_counter(metrics, "mavlink_station_unsent_total",
			"Datagrams that could not be sent to a station.", (double)counts->unsent);
}
