#include "broker/mavlink/daemon/router.h"

#include "broker/mavlink/daemon/forward.h"
#include "broker/mavlink/daemon/report.h"
#include "broker/mavlink/daemon/vehicle.h"
#include "libcommon/base/clock.h"

#include <math.h>
#include <stdlib.h>

enum {
	HEARTBEAT_PERIOD_MS = 1000,
	TIMESYNC_PERIOD_MS = 3000,
	RETRY_MS = 30000,
	COMPLAINT_PERIOD_MS = 60000,
	RSSI_UNKNOWN = 255,
};

/* Sending */

size_t router_sign(struct router *router, uint8_t frame[MAV_FRAME_MAX], size_t length)
{
	if (!router->options->signs)
		return length;
	mav_signer_advance(&router->signer, mav_stamp_at(clock_wall_ms()));
	return mav_sign(&router->signer, frame, length);
}

void router_finish_frame(struct router *router, struct mav_outbox_frame *frame)
{
	frame->length = router_sign(router, frame->bytes, frame->length);
	if (frame->sysid)
		mav_vehicle_note_sent(router->vehicles[frame->sysid], frame->bytes, frame->length);
}

/* A stream is always sent to, since some autopilots and radios wait to be spoken to. */
static bool leads_to_vehicle(const struct mav_source *source, int64_t now_ms)
{
	return source->vehicles || !source->address.length ||
	       reported_within(source->rival_ms, now_ms, VEHICLE_OFFLINE_MS);
}

static void broadcast(struct router *router, const uint8_t *bytes, size_t length,
		      enum mav_priority priority, bool is_heartbeat, int64_t now_ms)
{
	struct mav_source *source;

	for (size_t i = 0; i < router->options->port_count; i++)
		TAILQ_FOREACH(source, &router->ports[i].sources, list)
			if (leads_to_vehicle(source, now_ms) &&
			    (!is_heartbeat || mav_source_gets_heartbeats(source, now_ms)))
				mav_source_send(source, bytes, length, priority, 0, now_ms);
}

void router_broadcast(struct router *router, const uint8_t *bytes, size_t length,
		      enum mav_priority priority, int64_t now_ms)
{
	broadcast(router, bytes, length, priority, false, now_ms);
}

void router_announce(struct router *router, const struct mav_message *message,
		     enum mav_priority priority, int64_t now_ms)
{
	uint8_t bytes[MAV_FRAME_MAX];

	broadcast(router, bytes, mav_encode(&router->sender, message, bytes), priority,
		  message->id == MAV_HEARTBEAT, now_ms);
}

static void on_timer(UNUSED evutil_socket_t fd, UNUSED short what, void *context)
{
	static const struct mav_message heartbeat = {
		.id = MAV_HEARTBEAT,
		.heartbeat = { .type = MAV_TYPE_GCS,
			       .autopilot = MAV_AUTOPILOT_INVALID,
			       .system_status = MAV_STATE_ACTIVE,
			       .mavlink_version = 3 },
	};
	struct router *router = context;
	int64_t now_ms = clock_now_ms();

	router_announce(router, &heartbeat, MAV_PRIORITY_COMMAND, now_ms);
	if (now_ms - router->timesync_ms >= TIMESYNC_PERIOD_MS) {
		router->timesync_ms = now_ms;
		router_announce(
			router,
			&(struct mav_message){ .id = MAV_TIMESYNC,
					       .timesync.ts1 = now_ms * TIMESYNC_NS_PER_MS },
			MAV_PRIORITY_BACKGROUND, now_ms);
	}
	timer_after(router->timer, HEARTBEAT_PERIOD_MS);
}

/* Receiving */

static bool open_vehicle(struct router *router, uint8_t sysid, struct error *error)
{
	struct mav_vehicle *vehicle = mav_vehicle_open(router, sysid, error);

	router->vehicles[sysid] = vehicle;
	if (vehicle && !router->has_metrics) {
		bus_offer_metrics(link_service_bus(vehicle->service), mav_report_ports, router);
		router->has_metrics = true;
	}
	return vehicle != NULL;
}

static void complain(struct router *router, const struct mav_source *source, uint8_t sysid,
		     const char *problem, int64_t now_ms)
{
	char address[ADDRESS_TEXT_SIZE];

	if (now_ms < router->complaint_due_ms)
		return;
	router->complaint_due_ms = now_ms + COMPLAINT_PERIOD_MS;
	log_warning("ignoring system %d at %s: %s", sysid, mav_source_name(source, address),
		    problem);
}

static bool is_authentic(struct router *router, struct mav_source *source,
			 const struct mav_frame *frame, int64_t now_ms)
{
	static const char *const problems[] = {
		[MAV_UNSIGNED] = "its frames are not signed",
		[MAV_WRONG_KEY] = "its frames are signed with another key",
		[MAV_REPLAYED] = "its signatures are older than ones that were heard before",
	};
	struct mav_vehicle *vehicle = router->vehicles[frame->sysid];

	/* A vehicle that has no GPS yet does not know the time, so any first stamp will do. */
	enum mav_signature verdict =
		mav_verify(&router->signer, &router->signed_streams[frame->sysid], frame, 0);

	if (verdict == MAV_SIGNATURE_GOOD)
		return true;
	source->bad_signatures++;
	complain(router, source, frame->sysid, problems[verdict], now_ms);
	if (vehicle)
		mav_vehicle_note_bad_signature(vehicle, problems[verdict], now_ms);
	return false;
}

static void hear_radio(struct mav_source *source, const struct mav_frame *frame, int64_t now_ms)
{
	struct mav_message message;

	mav_unpack(frame, &message);

	const struct mav_radio_status *radio = &message.radio_status;
	double weaker = fmin(radio->rssi, radio->remrssi ?: RSSI_UNKNOWN);

	mav_outbox_hear_radio(&source->outbox, radio->txbuf, now_ms);
	if (weaker < RSSI_UNKNOWN) {
		source->signal_percent = round(100 * weaker / (RSSI_UNKNOWN - 1));
		source->signal_ms = now_ms;
	}
}

static void discover(struct router *router, const struct mav_source *source,
		     const struct mav_frame *frame, int64_t now_ms)
{
	struct error error;

	if (frame->sysid == router->sender.sysid) {
		complain(router, source, frame->sysid, "that is mavlinkd's own system id", now_ms);
	} else if (frame->sysid && now_ms >= router->retry_ms[frame->sysid] &&
		   !open_vehicle(router, frame->sysid, &error)) {
		log_error("system %d cannot join: %s", frame->sysid, error.text);
		router->retry_ms[frame->sysid] = now_ms + RETRY_MS;
	}
}

void router_receive(struct router *router, struct mav_source *source, const struct mav_frame *frame,
		    int64_t now_ms)
{
	/* A radio writes its reports itself, and has no key. */
	if (frame->id == MAV_RADIO_STATUS)
		hear_radio(source, frame, now_ms);
	else if (router->options->signs && !is_authentic(router, source, frame, now_ms))
		return;
	if (!router->vehicles[frame->sysid] && mav_is_autopilot_heartbeat(frame))
		discover(router, source, frame, now_ms);

	struct mav_vehicle *vehicle = router->vehicles[frame->sysid];
	bool is_last = frame->bytes + frame->length == source->port->input_end;

	/* Most frames need no judging, and leave before the driver has seen them. */
	if (vehicle ? mav_vehicle_shares(vehicle, source, frame)
		    : frame->sysid != router->sender.sysid) {
		forwards_send(router->forwards, frame, is_last);
		if (vehicle)
			mav_vehicle_receive(vehicle, source, frame, now_ms);
	} else if (vehicle && mav_vehicle_receive(vehicle, source, frame, now_ms)) {
		forwards_send(router->forwards, frame, is_last);
	}
}

/* Opening */

struct router *router_open(struct link_host *host, const struct mavlinkd_options *options)
{
	struct router *router = NEW(struct router);
	struct error error;

	router->options = options;
	router->host = host;
	router->sender.sysid = (uint8_t)options->sysid;
	router->sender.compid = MAV_COMP_ID_MISSIONPLANNER;
	router->signer.key = options->key;
	for (size_t i = 0; i < options->port_count; i++)
		if (!mav_port_open(&router->ports[i], router, &options->ports[i], &error))
			log_fatal("%s", error.text);
	if (options->forward_count)
		router->forwards = forwards_open(router);
	for (int sysid = 1; sysid < MAV_SYSIDS; sysid++)
		if (options->names[sysid] && !open_vehicle(router, (uint8_t)sysid, &error))
			log_fatal("%s", error.text);
	corrections_open(&router->corrections, router);
	router->timer = must(evtimer_new(host->base, on_timer, router));
	timer_after(router->timer, 0);
	return router;
}

void router_close(struct router *router)
{
	corrections_close(&router->corrections);
	for (int sysid = 1; sysid < MAV_SYSIDS; sysid++) {
		if (router->vehicles[sysid])
			mav_vehicle_close(router->vehicles[sysid]);
		router->vehicles[sysid] = NULL;
	}
	if (router->forwards)
		forwards_close(router->forwards);
	for (size_t i = 0; i < router->options->port_count; i++)
		mav_port_close(&router->ports[i]);
	event_free(router->timer);
	free(router);
}
