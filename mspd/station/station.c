#include "mspd/station/station.h"

#include "libcommon/base/clock.h"
#include "libcommon/link/connector.h"
#include "mspd/station/report.h"

#include <stdlib.h>
#include <sys/param.h>

enum { UID_WORD_DIGITS = 8 };

/* Every iNAV SITL reports this, and so does mspsim by default. */
#define SIMULATED_UID "000000000000000100000002"

_Static_assert((int)PORT_MAX_CLIENTS <= (int)SHARE_MAX_CLIENTS, "each client needs a queue");

struct station {
	struct link_service *service;
	struct scheduler *scheduler;
	struct connector *connector;
	struct port *port; /* both NULL without sharing */
	struct share *share;
	struct report report;
	char description[320];
};

bool station_check(const struct station_options *options, struct error *error)
{
	if (options->share_writes && !options->share.length)
		return FAIL(error, "--share-write goes with --share");
	return transport_check(&options->way, error);
}

/* The aircraft */

static const char *format_uid(const struct msp_uid *uid, char out[PIN_SIZE])
{
	text_format(out, PIN_SIZE, "%08x%08x%08x", uid->words[0], uid->words[1], uid->words[2]);
	return out;
}

/* Tells the scheduler which aircraft the connector has pinned. */
static void apply_pin(struct station *station)
{
	struct scheduler *scheduler = station->scheduler;
	const char *digits = connector_pin(station->connector);

	scheduler->pinned = *digits;
	for (size_t i = 0; i < ARRAY_LEN(scheduler->uid.words); i++) {
		char word[UID_WORD_DIGITS + 1];

		TEXT_SET(word, "%s", digits);
		scheduler->uid.words[i] = strtoul(word, NULL, 16);
		digits += strlen(word);
	}
}

static bool on_bytes(void *context, const uint8_t *bytes, size_t length)
{
	struct station *station = context;

	return scheduler_receive(station->scheduler, bytes, length, clock_now_ms());
}

static void on_restart(void *context)
{
	struct station *station = context;

	apply_pin(station);
	scheduler_restart(station->scheduler, clock_now_ms());
}

static bool may_pin(void *context, const struct msp_uid *uid, struct error *refusal)
{
	const struct station *station = context;
	char text[PIN_SIZE];

	return connector_may_pin(station->connector, format_uid(uid, text), refusal);
}

static void on_identified(void *context, const char *refusal)
{
	struct station *station = context;
	char text[PIN_SIZE];

	if (refusal)
		connector_refuse(station->connector, refusal);
	else
		connector_accept(station->connector, format_uid(&station->scheduler->uid, text));
}

static void describe(void *context, json_t *report, int64_t now_ms)
{
	report_describe(&((struct station *)context)->report, report, now_ms);
}

/* Sharing */

static void on_guest_bytes(void *context, size_t client, const uint8_t *bytes, size_t length)
{
	struct station *station = context;

	share_receive(station->share, client, bytes, length, clock_now_ms());
	link_service_wake(station->service);
}

static void on_guest_leave(void *context, size_t client)
{
	share_leave(((struct station *)context)->share, client);
}

static void send_to_guest(void *context, size_t client, const uint8_t *bytes, size_t length)
{
	port_send(((struct station *)context)->port, client, bytes, length);
}

static void start_sharing(struct station *station, struct event_base *base,
			  const struct station_options *options)
{
	const struct port_events events = { on_guest_bytes, on_guest_leave, station };
	const struct share_options sharing = { options->share_writes, send_to_guest, station };
	struct error error;

	station->port = port_open(base, &options->share, &events, &error);
	if (!station->port)
		log_fatal("--share: %s", error.text);
	station->share = share_new(station->scheduler, &sharing);
	station->report.share = station->share;
	station->report.share_address = port_address(station->port);
	station->report.share_writes = options->share_writes;
}

/* Running */

int64_t station_step(struct station *station, int64_t now_ms)
{
	int64_t share_due_ms = station->share ? share_step(station->share, now_ms) : NEVER;
	struct scheduler_step next = scheduler_step(station->scheduler, now_ms);

	if (next.length)
		connector_send(station->connector, next.bytes, next.length);

	int64_t report_due_ms = connector_step(station->connector, now_ms);

	report_sample(&station->report, now_ms);
	return MIN(share_due_ms, MIN(next.due_ms, report_due_ms));
}

struct station *station_open(struct link_service *service, struct scheduler *scheduler,
			     const struct station_options *options)
{
	struct station *station = NEW(struct station);
	const struct connector_options connecting = { .own = options->way,
						      .protocol = "MSP",
						      .simulated_serial = SIMULATED_UID,
						      .on_bytes = on_bytes,
						      .on_restart = on_restart,
						      .describe = describe,
						      .context = station };
	struct error error;

	station->service = service;
	station->scheduler = scheduler;
	station->connector = connector_open(service, &connecting, &error);
	if (!station->connector)
		log_fatal("%s", error.text);
	apply_pin(station);
	scheduler->on_identified = on_identified;
	scheduler->may_pin = may_pin;
	scheduler->context = station;

	const struct transport *transport = connector_transport(station->connector);

	station->report = (struct report){ .scheduler = scheduler, .transport = transport };
	if (options->share.length)
		start_sharing(station, link_service_host(service)->base, options);
	TEXT_SET(station->description, "%s%s%s", transport->description,
		 station->port ? ", shared on " : "",
		 station->port ? port_address(station->port) : "");
	bus_offer_metrics(link_service_bus(service), report_metrics, &station->report);
	return station;
}

void station_close(struct station *station)
{
	connector_close(station->connector);
	if (station->port) {
		port_close(station->port);
		share_free(station->share);
	}
	free(station);
}

const char *station_description(const struct station *station)
{
	return station->description;
}
