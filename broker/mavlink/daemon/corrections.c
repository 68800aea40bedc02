#include "broker/mavlink/daemon/corrections.h"

#include "broker/mavlink/daemon/vehicle.h"
#include "libcommon/base/clock.h"

static void on_message(void *context, const uint8_t *bytes, size_t length)
{
	struct corrections *corrections = context;
	struct mav_message fragments[RTCM_MAX_FRAGMENTS];
	size_t count = rtcm_fragment(bytes, length, &corrections->sequence, fragments);

	corrections->latest_ms = clock_now_ms();
	for (size_t i = 0; i < count; i++)
		router_announce(corrections->router, &fragments[i], MAV_PRIORITY_CORRECTIONS,
				corrections->latest_ms);
}

static bool on_bytes(void *context, const uint8_t *bytes, size_t length)
{
	struct corrections *corrections = context;

	return rtcm_read(&corrections->reader, bytes, length, on_message, corrections) > 0;
}

static enum transport_verdict on_receiver_bytes(void *context, UNUSED const struct address *from,
						const uint8_t *bytes, size_t length)
{
	return on_bytes(context, bytes, length) ? TRANSPORT_VALID : TRANSPORT_NOISE;
}

static void on_receiver_restart(void *context)
{
	((struct corrections *)context)->reader.held = 0;
}

/* The vehicles share their corrections, so any one's place will do. */
static bool locate(void *context, struct geo_point *point, double *altitude)
{
	const struct router *router = ((struct corrections *)context)->router;

	for (int sysid = 1; sysid < MAV_SYSIDS; sysid++) {
		const struct mav_vehicle *vehicle = router->vehicles[sysid];

		if (vehicle && vehicle->is_live && vehicle->link.telemetry.position.at_ms) {
			*point = vehicle->link.telemetry.position.point;
			*altitude = vehicle->link.telemetry.position.altitude;
			return true;
		}
	}
	return false;
}

void corrections_open(struct corrections *corrections, struct router *router)
{
	const struct mavlinkd_options *options = router->options;
	struct event_base *base = router->host->base;
	struct error error;

	corrections->router = router;
	if (*options->caster.url.host) {
		const struct ntrip_events events = { on_bytes,
						     options->tells_position ? locate : NULL,
						     corrections };

		corrections->caster = ntrip_open(base, &options->caster, &events, &error);
		if (!corrections->caster)
			log_fatal("--ntrip: %s", error.text);
	} else if (options->base_receiver.serial) {
		const struct transport_events events = { on_receiver_bytes, on_receiver_restart,
							 corrections };

		corrections->receiver =
			transport_open(base, &options->base_receiver, &events, &error);
		if (!corrections->receiver)
			log_fatal("--rtk-serial: %s", error.text);
		corrections->receiver->connection.name = "the RTK base";
		corrections->receiver->connection.protocol = "RTCM 3";
	}
}

void corrections_close(struct corrections *corrections)
{
	if (corrections->caster)
		ntrip_close(corrections->caster);
	if (corrections->receiver)
		transport_close(corrections->receiver);
}
