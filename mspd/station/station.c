#include "mspd/station/station.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/saver.h"
#include "mspd/station/pin.h"
#include "mspd/station/report.h"

#include <stdlib.h>
#include <sys/param.h>

enum { REPORT_PERIOD_MS = 1000 };

_Static_assert((int)PORT_MAX_CLIENTS <= (int)SHARE_MAX_CLIENTS, "each client needs a queue");

struct station {
	struct link_service *service;
	struct scheduler *scheduler;
	struct transport *transport;
	struct port *port; /* both NULL without sharing */
	struct share *share;
	char description[320];

	const char *dir, *name;
	char *pin_path;
	bool takes_any_aircraft; /* an operator has asked for a new one */
	struct saver *saver;
	bool pin_is_stored; /* or on its way to the disk */

	struct report report;
	char state_topic[BUS_TOPIC_SIZE], log_topic[BUS_TOPIC_SIZE];
	int64_t report_due_ms;
	uint64_t notes_published;
	enum connection_state state_published;
};

bool station_check(const struct station_options *options, struct error *error)
{
	if (options->share_writes && !options->share.length)
		return FAIL(error, "--share-write goes with --share");
	return transport_check(&options->way, error);
}

/* The aircraft */

static bool on_bytes(void *context, const uint8_t *bytes, size_t length)
{
	struct station *station = context;
	bool heard = scheduler_receive(station->scheduler, bytes, length, clock_now_ms());

	if (heard)
		link_service_wake(station->service);
	return heard;
}

static void on_restart(void *context)
{
	struct station *station = context;

	scheduler_restart(station->scheduler, clock_now_ms());
}

static void on_pin_stored(void *context, const struct error *error)
{
	struct station *station = context;
	struct connection *connection = &station->transport->connection;
	char text[PIN_TEXT_SIZE];

	if (error)
		connection_note(connection, LOG_LEVEL_WARNING, clock_now_ms(),
				"the aircraft is pinned only until a restart: %s", error->text);
	else if (station->pin_is_stored)
		connection_note(connection, LOG_LEVEL_INFO, clock_now_ms(),
				"pinned the aircraft %s",
				pin_format(&station->scheduler->uid, text));
}

/* An aircraft's holds, groundings and history belong to the name that has pinned it. */
static bool may_pin(void *context, const struct msp_uid *uid, struct error *refusal)
{
	const struct station *station = context;
	char owner[NAME_SIZE];

	return station->takes_any_aircraft || pin_is_simulated(uid) ||
	       !pin_find_owner(station->dir, station->name, uid, owner) ||
	       FAIL(refusal,
		    "this aircraft is pinned as %s; if it has been renamed, use fleetctl link up "
		    "%s --new-aircraft",
		    owner, station->name);
}

/* Simulators share one serial number, so only their addresses tell them apart. */
static void claim_aircraft(struct station *station)
{
	const struct transport *transport = station->transport;
	const struct scheduler *scheduler = station->scheduler;
	bool simulated = pin_is_simulated(&scheduler->uid);
	char uid[PIN_TEXT_SIZE], identity[sizeof(transport->description)];

	if (!scheduler->pinned || transport->connection.state == CONNECTION_RELEASED ||
	    (simulated && !*transport->peer)) {
		link_service_claim(station->service, NULL);
		return;
	}
	TEXT_SET(identity, "iNAV %s %s", pin_format(&scheduler->uid, uid),
		 simulated ? transport->peer : "");
	link_service_claim(station->service, identity);
}

static void on_identified(void *context, const char *refusal)
{
	struct station *station = context;
	struct error error;

	transport_identified(station->transport, refusal);
	claim_aircraft(station);
	if (refusal || station->pin_is_stored)
		return;
	station->pin_is_stored =
		saver_put(station->saver, station->pin_path,
			  pin_file_text(&station->scheduler->uid), on_pin_stored, station, &error);
	if (!station->pin_is_stored)
		on_pin_stored(station, &error);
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

/* The bus */

static void publish(struct station *station, int64_t now_ms)
{
	const struct connection *connection = &station->transport->connection;
	struct bus *bus = link_service_bus(station->service);

	claim_aircraft(station);
	if (connection->notes != station->notes_published)
		bus_retain_json(bus, station->log_topic,
				report_log(connection, now_ms, clock_wall_ms()), now_ms);
	bus_retain_json(bus, station->state_topic, report_state(&station->report, now_ms), now_ms);
	station->notes_published = connection->notes;
	station->state_published = connection->state;
}

static void answer(struct station *station, struct bus_call *call, bool ok, const char *message)
{
	publish(station, clock_now_ms());
	bus_answer_json(call,
			json_pack("{sb so}", "ok", ok, "message", json_foreign_text(message)));
}

static void note_request(struct station *station, struct bus_call *call, const char *what)
{
	connection_note(&station->transport->connection, LOG_LEVEL_INFO, clock_now_ms(), "%s %s",
			json_get_text(bus_call_json(call), "operator"), what);
}

/* Above observe, a mode that mspd has selected lasts only as long as the link does. */
static bool may_let_go(const struct station *station, struct error *error)
{
	const struct link *link = station->scheduler->aircraft->link;

	if (link_has_task(link) || *link->job)
		return FAIL(error, "it is carrying out a command");
	if (link->status.armed == TRUTH_YES && vehicle_is_online(&link->status, clock_now_ms()) &&
	    strcmp(link->status.authority, "observe") != 0)
		return FAIL(error, "it is armed, and may be under this link's command");
	return true;
}

struct unpinning {
	struct station *station;
	struct bus_call *call;
};

static void on_pin_removed(void *context, const struct error *error)
{
	struct unpinning *unpinning = context;
	struct station *station = unpinning->station;
	struct error failure;

	if (error)
		error_set(&failure, "a restart would bring the old pin back: %s", error->text);
	answer(station, unpinning->call, !error,
	       error ? failure.text : station->transport->connection.reason);
	free(unpinning);
}

/* If it returns true, the call is answered once the disk has it. */
static bool unpin(struct station *station, struct bus_call *call, struct error *error)
{
	if (!may_let_go(station, error))
		return false;

	struct unpinning *unpinning = NEW(struct unpinning);

	*unpinning = (struct unpinning){ station, call };
	if (!saver_put(station->saver, station->pin_path, NULL, on_pin_removed, unpinning, error)) {
		free(unpinning);
		return false;
	}
	station->pin_is_stored = station->scheduler->pinned = false;
	station->takes_any_aircraft = true;
	scheduler_restart(station->scheduler, clock_now_ms());
	return true;
}

static void on_up(void *context, struct bus_call *call)
{
	struct station *station = context;
	const json_t *payload = json_object_get(bus_call_json(call), "payload");
	bool is_new = json_get_bool(payload, "new_aircraft");
	struct error error;

	if (is_new && !unpin(station, call, &error)) {
		answer(station, call, false, error.text);
		return;
	}
	note_request(station, call, is_new ? "asked for a new aircraft" : "asked to connect");
	transport_connect(station->transport);
	if (!is_new)
		answer(station, call, true, station->transport->connection.reason);
}

static void on_down(void *context, struct bus_call *call)
{
	struct station *station = context;
	struct error error;

	if (!may_let_go(station, &error)) {
		answer(station, call, false, error.text);
		return;
	}
	note_request(station, call, "asked to release the link");
	transport_release(station->transport);
	answer(station, call, true, "released");
}

int64_t station_step(struct station *station, int64_t now_ms)
{
	int64_t due_ms = station->share ? share_step(station->share, now_ms) : NEVER;
	struct scheduler_step next = scheduler_step(station->scheduler, now_ms);
	bool is_time = now_ms >= station->report_due_ms;

	if (next.length)
		transport_send(station->transport, next.bytes, next.length);
	if (is_time || station->transport->connection.state != station->state_published)
		publish(station, now_ms);
	if (is_time) {
		report_sample(&station->report, now_ms);
		station->report_due_ms = now_ms + REPORT_PERIOD_MS;
	}
	return MIN(due_ms, MIN(next.due_ms, station->report_due_ms));
}

struct station *station_open(struct daemon *daemon, struct link_service *service,
			     struct scheduler *scheduler, const struct station_options *options)
{
	struct station *station = NEW(struct station);
	const struct transport_events events = { on_bytes, on_restart, station };
	struct error error;

	station->service = service;
	station->scheduler = scheduler;
	station->dir = daemon->dir;
	station->name = options->name;
	station->pin_path = pin_path(daemon->dir, options->name);
	if (!pin_read(station->pin_path, &scheduler->pinned, &scheduler->uid, &error))
		log_fatal("%s; remove it to accept the next aircraft that answers", error.text);
	station->pin_is_stored = scheduler->pinned;
	station->saver = saver_new(daemon->base);
	scheduler->on_identified = on_identified;
	scheduler->may_pin = may_pin;
	scheduler->context = station;

	station->transport = transport_open(daemon->base, &options->way, &events, &error);
	if (!station->transport)
		log_fatal("%s", error.text);
	station->report =
		(struct report){ .scheduler = scheduler, .transport = station->transport };
	if (options->share.length)
		start_sharing(station, daemon->base, options);
	TEXT_SET(station->description, "%s%s%s", station->transport->description,
		 station->port ? ", shared on " : "",
		 station->port ? port_address(station->port) : "");

	TEXT_SET(station->state_topic, "vehicle.%s.link", options->name);
	TEXT_SET(station->log_topic, "vehicle.%s.link_log", options->name);
	link_service_serve(service, "link_up", on_up, station);
	link_service_serve(service, "link_down", on_down, station);
	bus_offer_metrics(link_service_bus(service), report_metrics, &station->report);
	return station;
}

void station_close(struct station *station)
{
	saver_free(station->saver);
	if (station->port) {
		port_close(station->port);
		share_free(station->share);
	}
	transport_close(station->transport);
	free(station->pin_path);
	free(station);
}

const char *station_description(const struct station *station)
{
	return station->description;
}
