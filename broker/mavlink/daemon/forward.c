#include "broker/mavlink/daemon/forward.h"

#include "broker/mavlink/daemon/vehicle.h"
#include "libcommon/base/clock.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
	DATAGRAM_BYTES = 1100, /* mavlink-router reads the least at once: 1120 */
	READS_PER_TURN = 16,
	STATION_PRESENT_MS = 5000,
	EXPLAIN_PERIOD_MS = 5000,
};

struct station {
	struct forwards *forwards;
	const struct address *address;
	struct event *readable;
	int fd;
	struct mav_decoder decoder;
	int64_t heard_ms, explain_due_ms;
};

struct forwards {
	struct router *router;
	struct station stations[MAV_MAX_FORWARDS];
	size_t count;
	struct forward_counts counts;
	struct event *flush;
	bool will_flush;
	size_t length;
	uint8_t datagram[DATAGRAM_BYTES];
};

/* To the stations */

static void send_to(struct station *station, const uint8_t *bytes, size_t length)
{
	if (sendto(station->fd, bytes, length, 0, &station->address->any,
		   station->address->length) < 0)
		station->forwards->counts.unsent++;
}

static void flush(struct forwards *forwards)
{
	for (size_t i = 0; forwards->length && i < forwards->count; i++)
		send_to(&forwards->stations[i], forwards->datagram, forwards->length);
	forwards->length = 0;
}

static void on_flush(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	struct forwards *forwards = context;

	forwards->will_flush = false;
	flush(forwards);
}

void forwards_send(struct forwards *forwards, const struct mav_frame *frame, bool is_last)
{
	if (!forwards)
		return;
	if (forwards->length + frame->length > sizeof(forwards->datagram))
		flush(forwards);
	memcpy(forwards->datagram + forwards->length, frame->bytes, frame->length);
	forwards->length += frame->length;
	if (is_last) {
		flush(forwards);
	} else if (!forwards->will_flush) {
		forwards->will_flush = true;
		event_active(forwards->flush, EV_TIMEOUT, 0);
	}
}

/* From them */

static void answer_as_vehicle(struct station *station, const struct mav_frame *request,
			      struct mav_message *answer)
{
	struct mav_target target = mav_target_of(request);
	const struct mav_vehicle *vehicle = station->forwards->router->vehicles[target.sysid];
	uint8_t bytes[MAV_FRAME_MAX];

	if (!vehicle)
		return;

	struct mav_sender sender = { vehicle->sysid, target.compid ?: vehicle->compid,
				     vehicle->sequence.newest, false };

	mav_set_target(answer, (struct mav_target){ request->sysid, request->compid });

	size_t length = mav_encode(&sender, answer, bytes);

	send_to(station, bytes, router_sign(station->forwards->router, bytes, length));
}

static void explain(struct station *station, const struct mav_frame *request, const char *reason)
{
	struct mav_message text = { .id = MAV_STATUSTEXT,
				    .statustext.severity = MAV_SEVERITY_WARNING };
	char address[ADDRESS_TEXT_SIZE];

	if (station->heard_ms < station->explain_due_ms)
		return;
	station->explain_due_ms = station->heard_ms + EXPLAIN_PERIOD_MS;
	TEXT_SET(text.statustext.text, "Muster: %s", reason);
	answer_as_vehicle(station, request, &text);
	log_info("refused %s from the station at %s: %s",
		 request->type ? request->type->name : "an unknown message",
		 address_format(station->address, address), reason);
}

static void pass_on(struct station *station, const struct mav_frame *frame,
		    enum sharing_effect effect, struct mav_vehicle *vehicle)
{
	struct forwards *forwards = station->forwards;
	char address[ADDRESS_TEXT_SIZE];
	bool passed = true;

	if (vehicle)
		passed = mav_vehicle_pass(vehicle, frame, effect,
					  address_format(station->address, address),
					  station->heard_ms);
	else if (mission_turn_covers(frame->id)) /* it could break into any vehicle's transfer */
		passed = false;
	else
		router_broadcast(forwards->router, frame->bytes, frame->length,
				 MAV_PRIORITY_STATION, station->heard_ms);
	forwards->counts.passed += passed;
	forwards->counts.dropped += !passed;
}

static void on_frame(void *context, const struct mav_frame *frame)
{
	struct station *station = context;
	struct forwards *forwards = station->forwards;
	const struct router *router = forwards->router;
	uint8_t target = mav_target_of(frame).sysid;
	struct mav_vehicle *vehicle = router->vehicles[target];
	struct mav_message message, answer;
	struct error reason;

	station->heard_ms = clock_now_ms();
	if (router->vehicles[frame->sysid] || (target && !vehicle)) {
		forwards->counts.dropped++;
		return;
	}
	mav_unpack(frame, &message);

	enum sharing_effect effect = sharing_effect_of(&message);

	if (sharing_allows(router->options->sharing, effect, vehicle ? &vehicle->link : NULL,
			   station->heard_ms, &reason)) {
		pass_on(station, frame, effect, vehicle);
		return;
	}
	if (sharing_refusal(&message, &answer))
		answer_as_vehicle(station, frame, &answer);
	if (effect != SHARING_KEPT_BACK) {
		forwards->counts.refused++;
		explain(station, frame, reason.text);
	}
}

static void on_readable(evutil_socket_t fd, UNUSED short what, void *context)
{
	struct station *station = context;

	for (int i = 0; i < READS_PER_TURN; i++) {
		uint8_t bytes[4096];
		struct address from = { .length = sizeof(from.storage) };
		ssize_t length = recvfrom(fd, bytes, sizeof(bytes), 0, &from.any, &from.length);

		if (length < 0)
			return;
		if (address_equal(&from, station->address))
			mav_decode_datagram(&station->decoder, bytes, length, on_frame, station);
		else
			station->forwards->counts.dropped++;
	}
}

/* Opening */

struct forwards *forwards_open(struct router *router)
{
	struct forwards *forwards = NEW(struct forwards);
	struct event_base *base = router->host->base;

	forwards->router = router;
	forwards->count = router->options->forward_count;
	forwards->flush = must(event_new(base, -1, 0, on_flush, forwards));
	for (size_t i = 0; i < forwards->count; i++) {
		struct station *station = &forwards->stations[i];

		station->forwards = forwards;
		station->address = &router->options->forwards[i];
		station->fd = socket(station->address->any.sa_family,
				     SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
		if (station->fd < 0)
			log_fatal("--forward: %m");
		station->readable = must(
			event_new(base, station->fd, EV_READ | EV_PERSIST, on_readable, station));
		event_add(station->readable, NULL);
	}
	return forwards;
}

void forwards_close(struct forwards *forwards)
{
	for (size_t i = 0; i < forwards->count; i++) {
		event_free(forwards->stations[i].readable);
		close(forwards->stations[i].fd);
	}
	event_free(forwards->flush);
	free(forwards);
}

const struct forward_counts *forwards_counts(const struct forwards *forwards)
{
	return &forwards->counts;
}

json_t *forwards_describe(const struct forwards *forwards, int64_t now_ms)
{
	char addresses[MAV_MAX_FORWARDS * ADDRESS_TEXT_SIZE] = "", address[ADDRESS_TEXT_SIZE];
	int present = 0;

	for (size_t i = 0; i < forwards->count; i++) {
		const struct station *station = &forwards->stations[i];
		size_t used = strlen(addresses);

		text_format(addresses + used, sizeof(addresses) - used, "%s%s", i ? " " : "",
			    address_format(station->address, address));
		present += reported_within(station->heard_ms, now_ms, STATION_PRESENT_MS);
	}
	return must(json_pack("{ss sb si si sI sI sI}", "address", addresses, "writes",
			      forwards->router->options->sharing != SHARING_READ, "clients",
			      present, "cached", 0, "forwarded",
			      (json_int_t)forwards->counts.passed, "refused",
			      (json_int_t)forwards->counts.refused, "dropped",
			      (json_int_t)forwards->counts.dropped));
}
