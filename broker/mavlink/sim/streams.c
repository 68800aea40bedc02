/* When each report is sent. */
#include "broker/mavlink/sim/parts.h"
#include "libcommon/base/clock.h"

#include <sys/param.h>

enum { HEARTBEAT_MS = 1000, SHORTEST_MS = 10, LONGEST_MS = 60000, MAX_SLOWDOWN_MS = 2000 };

static int find(const struct mavsim_vehicle *vehicle, uint32_t id)
{
	for (size_t i = 0; i < mavsim_report_count; i++)
		if (mavsim_reports[i].id == id && mavsim_is(vehicle, mavsim_reports[i].firmwares))
			return (int)i;
	return -1;
}

static int interval_at(double hz)
{
	return hz > 0 ? (int)sim_clamp(1000 / hz, SHORTEST_MS, LONGEST_MS) : 0;
}

static int default_interval(const struct mavsim_vehicle *vehicle,
			    const struct mavsim_report *report)
{
	if (!mavsim_is(vehicle, report->firmwares))
		return 0;
	if (report->id == MAV_HEARTBEAT)
		return HEARTBEAT_MS;
	if (mavsim_is(vehicle, ON_PX4))
		return report->px4_interval_ms;
	return report->in_data_stream ? interval_at(mavsim_setting(vehicle, MAVSIM_STORED_RATE))
				      : 0;
}

void mavsim_streams_init(struct mavsim_vehicle *vehicle)
{
	vehicle->streams = (struct mavsim_streams){ 0 };
	for (size_t i = 0; i < mavsim_report_count; i++)
		vehicle->streams.interval_ms[i] = default_interval(vehicle, &mavsim_reports[i]);
}

static void send_report(struct mavsim_vehicle *vehicle, const struct mavsim_report *report)
{
	struct mav_message message = { .id = report->id };

	if (report->write(vehicle, &message))
		mavsim_send(vehicle, &message);
}

bool mavsim_report_now(struct mavsim_vehicle *vehicle, uint32_t id)
{
	int index = find(vehicle, id);

	if (index >= 0)
		send_report(vehicle, &mavsim_reports[index]);
	return index >= 0;
}

/* 0 asks for the default, and less for none. */
bool mavsim_set_interval(struct mavsim_vehicle *vehicle, uint32_t id, double interval_us)
{
	int index = find(vehicle, id);

	if (index < 0)
		return false;
	vehicle->streams.interval_ms[index] =
		interval_us == 0 ? default_interval(vehicle, &mavsim_reports[index])
				 : interval_at(1e6 / interval_us);
	vehicle->streams.due_ms[index] = vehicle->now_ms;
	return true;
}

/* All of ArduPilot's groups are taken as one. Plane and Rover store the rate for good. */
void mavsim_on_data_stream(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	const struct mav_request_data_stream *request = &message->request_data_stream;
	double hz = request->start_stop ? request->req_message_rate : 0;
	struct error error;

	for (size_t i = 0; i < mavsim_report_count; i++)
		if (mavsim_reports[i].in_data_stream)
			vehicle->streams.interval_ms[i] = interval_at(hz);
	if (!mavsim_is(vehicle, ON_COPTER))
		mavsim_vehicle_set(vehicle, "SR0_POSITION", hz, &error);
}

void mavsim_on_radio_status(struct mavsim_vehicle *vehicle, const struct mav_message *message)
{
	int room = message->radio_status.txbuf;
	int change = room < 20 ? 60 : room < 50 ? 20 : room > 95 ? -40 : room > 90 ? -20 : 0;

	vehicle->streams.slowdown_ms =
		(int)sim_clamp(vehicle->streams.slowdown_ms + change, 0, MAX_SLOWDOWN_MS);
}

int64_t mavsim_streams_step(struct mavsim_vehicle *vehicle)
{
	struct mavsim_streams *streams = &vehicle->streams;
	int64_t next_ms = NEVER;

	for (size_t i = 0; i < mavsim_report_count; i++) {
		int interval_ms = streams->interval_ms[i];

		if (!interval_ms)
			continue;
		if (mavsim_reports[i].id != MAV_HEARTBEAT)
			interval_ms += streams->slowdown_ms;

		/* On multiples of the interval, so that one wake-up serves many streams. */
		if (streams->due_ms[i] <= vehicle->now_ms) {
			send_report(vehicle, &mavsim_reports[i]);
			streams->due_ms[i] = roundup(vehicle->now_ms + 1, interval_ms);
		}
		next_ms = MIN(next_ms, streams->due_ms[i]);
	}
	return next_ms;
}
