#include "libcommon/link/connector.h"

#include "libcommon/base/clock.h"
#include "libcommon/daemon/saver.h"
#include "libcommon/link/peer.h"
#include "libcommon/link/report.h"

#include <stdlib.h>
#include <string.h>

enum { REPORT_PERIOD_MS = 1000 };

struct connector {
	struct link_service *service;
	struct connector_options options;
	struct transport *transport;
	struct connection *connection; /* the transport's, or on a shared one this vehicle's own */
	struct udp_peer peer;

	char pin[PIN_SIZE], *pin_path;
	struct saver *saver;
	bool pin_is_stored;	/* or on its way to the disk */
	bool takes_any_vehicle; /* an operator has asked for a new one */

	int64_t report_due_ms;
	uint64_t notes_published;
	enum connection_state state_published;
};

static bool is_released(const struct connector *connector)
{
	return connector->connection->state == CONNECTION_RELEASED;
}

/* "" if there is none. */
static const char *peer_text(const struct connector *connector, char out[ADDRESS_TEXT_SIZE])
{
	const struct transport *transport = connector->transport;
	const struct address *peer =
		transport->has_many_peers ? &connector->peer.current : &transport->named_peer;

	return peer->length ? address_format(peer, out) : "";
}

/* Traffic */

enum transport_verdict connector_receive(struct connector *connector, const struct address *from,
					 const uint8_t *bytes, size_t length)
{
	const struct connector_options *options = &connector->options;
	struct udp_peer *peer = &connector->peer;
	int64_t now_ms = clock_now_ms();
	char text[ADDRESS_TEXT_SIZE];

	if (is_released(connector) || (from && !udp_peer_admits(peer, from, now_ms)))
		return TRANSPORT_IGNORED;
	if (from && !address_equal(from, &peer->sender)) {
		peer->sender = *from;
		options->on_restart(options->context);
	}

	bool valid = options->on_bytes(options->context, bytes, length);

	if (options->shared)
		connection_received(connector->connection, length, valid, now_ms);
	if (!valid)
		return TRANSPORT_NOISE;
	if (from && udp_peer_learn(peer, now_ms))
		connection_note(connector->connection, LOG_LEVEL_INFO, now_ms,
				"learned the peer %s", peer_text(connector, text));
	if (!options->wakes_itself)
		link_service_wake(connector->service);
	return TRANSPORT_VALID;
}

void connector_send(struct connector *connector, const uint8_t *bytes, size_t length)
{
	struct transport *transport = connector->transport;
	const struct udp_peer *peer = &connector->peer;

	if (is_released(connector))
		return;
	if (connector->options.shared)
		connection_sent(connector->connection, length);
	transport_send(transport, &peer->current, bytes, length);

	/* While nobody answers, the address that the user named is called too. By then a driver
	 * sends only its question of who is there. */
	if (transport->has_many_peers && connector->connection->state != CONNECTION_UP &&
	    clock_now_ms() >= peer->current_until_ms &&
	    !address_equal(&transport->named_peer, &peer->current))
		transport_send(transport, &transport->named_peer, bytes, length);
}

static enum transport_verdict on_bytes(void *context, const struct address *from,
				       const uint8_t *bytes, size_t length)
{
	return connector_receive(context, from, bytes, length);
}

static void restart(void *context)
{
	const struct connector *connector = context;

	connector->options.on_restart(connector->options.context);
}

/* The pin */

static bool is_simulated(const struct connector *connector, const char *serial)
{
	return connector->options.simulated_serial &&
	       strcmp(serial, connector->options.simulated_serial) == 0;
}

/* Only their addresses tell simulators apart. */
static void claim_vehicle(const struct connector *connector)
{
	char text[ADDRESS_TEXT_SIZE], identity[PIN_SIZE + ADDRESS_TEXT_SIZE];
	bool simulated = is_simulated(connector, connector->pin);
	const char *peer = simulated ? peer_text(connector, text) : "";
	bool claims = *connector->pin && !is_released(connector) && (!simulated || *peer);

	TEXT_SET(identity, "%s %s", connector->pin, peer);
	link_service_claim(connector->service, claims ? identity : NULL);
}

const char *connector_pin(const struct connector *connector)
{
	return connector->pin;
}

/* A vehicle's stops, groundings and history belong to the name that has pinned it. */
bool connector_may_pin(const struct connector *connector, const char *serial, struct error *refusal)
{
	const char *name = link_service_name(connector->service);
	char owner[NAME_SIZE];

	return connector->takes_any_vehicle || is_simulated(connector, serial) ||
	       !pin_find_owner(link_service_host(connector->service)->dir, name, serial, owner) ||
	       FAIL(refusal,
		    "this vehicle is pinned as %s; if it has been renamed, use fleetctl link up %s "
		    "--new-aircraft",
		    owner, name);
}

static void on_pin_stored(void *context, const struct error *error)
{
	struct connector *connector = context;

	if (error)
		connection_note(connector->connection, LOG_LEVEL_WARNING, clock_now_ms(),
				"the vehicle is pinned only until a restart: %s", error->text);
	else if (connector->pin_is_stored)
		connection_note(connector->connection, LOG_LEVEL_INFO, clock_now_ms(),
				"pinned the vehicle %s", connector->pin);
}

void connector_accept(struct connector *connector, const char *serial)
{
	struct error error;

	connection_identified(connector->connection, NULL, clock_now_ms());
	udp_peer_identified(&connector->peer, true, clock_now_ms());
	if (connector->pin_is_stored || !*serial)
		return;
	TEXT_SET(connector->pin, "%s", serial);
	claim_vehicle(connector);
	connector->pin_is_stored =
		saver_put(connector->saver, connector->pin_path, pin_file_text(serial),
			  on_pin_stored, connector, &error);
	if (!connector->pin_is_stored)
		on_pin_stored(connector, &error);
}

void connector_refuse(struct connector *connector, const char *reason)
{
	connection_identified(connector->connection, reason, clock_now_ms());
	udp_peer_identified(&connector->peer, false, clock_now_ms());
}

/* The bus */

static void retain(const struct connector *connector, const char *suffix, json_t *value,
		   int64_t now_ms)
{
	char topic[BUS_TOPIC_SIZE];

	TEXT_SET(topic, "vehicle.%s.%s", link_service_name(connector->service), suffix);
	bus_retain_json(link_service_bus(connector->service), topic, value, now_ms);
}

static void publish(struct connector *connector, int64_t now_ms)
{
	const struct connection *connection = connector->connection;
	char text[ADDRESS_TEXT_SIZE];
	json_t *report = report_connection(connection, connector->transport->description,
					   peer_text(connector, text), connector->pin, now_ms);

	claim_vehicle(connector);
	if (connection->notes != connector->notes_published)
		retain(connector, "link_log", report_log(connection, now_ms, clock_wall_ms()),
		       now_ms);
	if (connector->options.describe)
		connector->options.describe(connector->options.context, report, now_ms);
	retain(connector, "link", report, now_ms);
	connector->notes_published = connection->notes;
	connector->state_published = connection->state;
}

int64_t connector_step(struct connector *connector, int64_t now_ms)
{
	bool is_time = now_ms >= connector->report_due_ms;

	if (is_time && connector->options.shared)
		connection_step(connector->connection, now_ms);
	if (is_time || connector->connection->state != connector->state_published)
		publish(connector, now_ms);
	if (is_time)
		connector->report_due_ms = now_ms + REPORT_PERIOD_MS;
	return connector->report_due_ms;
}

static void answer(struct connector *connector, struct bus_call *call, bool ok, const char *message)
{
	publish(connector, clock_now_ms());
	link_service_answer(call, ok, message);
}

static void note_request(struct connector *connector, struct bus_call *call, const char *what)
{
	connection_note(connector->connection, LOG_LEVEL_INFO, clock_now_ms(), "%s %s",
			json_get_text(bus_call_json(call), "operator"), what);
}

/* Above observe, a mode that the link has selected may last only as long as the connection. */
static bool may_let_go(const struct connector *connector, struct error *error)
{
	const struct link *link = link_service_link(connector->service);

	if (link_has_task(link) || *link->job)
		return FAIL(error, "it is carrying out a command");
	if (link->status.armed == TRUTH_YES && vehicle_is_online(&link->status, clock_now_ms()) &&
	    strcmp(link->status.authority, "observe") != 0)
		return FAIL(error, "it is armed, and may be under this link's command");
	return true;
}

struct unpinning {
	struct connector *connector;
	struct bus_call *call;
};

static void on_pin_removed(void *context, const struct error *error)
{
	struct unpinning *unpinning = context;
	struct connector *connector = unpinning->connector;
	struct error failure;

	if (error)
		error_set(&failure, "a restart would bring the old pin back: %s", error->text);
	answer(connector, unpinning->call, !error,
	       error ? failure.text : connector->connection->reason);
	free(unpinning);
}

/* If it returns true, the call is answered once the disk has it. */
static bool unpin(struct connector *connector, struct bus_call *call, struct error *error)
{
	if (!may_let_go(connector, error))
		return false;

	struct unpinning *unpinning = NEW(struct unpinning);

	*unpinning = (struct unpinning){ connector, call };
	if (!saver_put(connector->saver, connector->pin_path, NULL, on_pin_removed, unpinning,
		       error)) {
		free(unpinning);
		return false;
	}
	*connector->pin = '\0';
	connector->pin_is_stored = false;
	connector->takes_any_vehicle = true;
	restart(connector);
	return true;
}

static void on_up(void *context, struct bus_call *call)
{
	struct connector *connector = context;
	const json_t *payload = json_object_get(bus_call_json(call), "payload");
	bool is_new = json_get_bool(payload, "new_aircraft");
	struct error error;

	if (is_new && !unpin(connector, call, &error)) {
		answer(connector, call, false, error.text);
		return;
	}
	note_request(connector, call, is_new ? "asked for a new aircraft" : "asked to connect");
	connection_want(connector->connection, clock_now_ms());
	transport_connect(connector->transport);
	if (!is_new)
		answer(connector, call, true, connector->connection->reason);
}

static void on_down(void *context, struct bus_call *call)
{
	struct connector *connector = context;
	struct error error;

	if (!may_let_go(connector, &error)) {
		answer(connector, call, false, error.text);
		return;
	}
	note_request(connector, call, "asked to release the link");
	if (connector->options.shared) {
		connection_release(connector->connection, clock_now_ms());
		restart(connector);
	} else {
		transport_release(connector->transport);
	}
	answer(connector, call, true, "released");
}

/* Opening */

static bool attach_transport(struct connector *connector, struct error *error)
{
	const struct transport_events events = { on_bytes, restart, connector };
	struct event_base *base = link_service_host(connector->service)->base;

	if (connector->options.shared) {
		connector->transport = connector->options.shared;
		connector->connection = NEW(struct connection);
		connector->connection->name = link_service_name(connector->service);
		connection_want(connector->connection, clock_now_ms());
		return true;
	}
	connector->transport = transport_open(base, &connector->options.own, &events, error);
	if (connector->transport)
		connector->connection = &connector->transport->connection;
	return connector->transport != NULL;
}

static bool read_pin(struct connector *connector, struct error *error)
{
	struct error cause;

	return pin_read(connector->pin_path, connector->pin, &cause) ||
	       FAIL(error, "%s; remove it to accept the next vehicle that answers", cause.text);
}

struct connector *connector_open(struct link_service *service,
				 const struct connector_options *options, struct error *error)
{
	const struct link_host *host = link_service_host(service);
	struct connector *connector = NEW(struct connector);

	connector->service = service;
	connector->options = *options;
	connector->pin_path = pin_path(host->dir, link_service_name(service));
	if (!read_pin(connector, error) || !attach_transport(connector, error)) {
		free(connector->pin_path);
		free(connector);
		return NULL;
	}
	connector->connection->protocol = options->protocol;
	connector->pin_is_stored = *connector->pin;
	connector->saver = saver_new_on(host->disk);
	link_service_serve(service, "link_up", on_up, connector);
	link_service_serve(service, "link_down", on_down, connector);
	return connector;
}

void connector_close(struct connector *connector)
{
	saver_free(connector->saver);
	if (connector->options.shared)
		free(connector->connection);
	else
		transport_close(connector->transport);
	free(connector->pin_path);
	free(connector);
}

void connector_move(struct connector *connector, struct transport *shared)
{
	connector->transport = shared;
	connector->peer = (struct udp_peer){ 0 };
}

struct connection *connector_connection(const struct connector *connector)
{
	return connector->connection;
}

const struct transport *connector_transport(const struct connector *connector)
{
	return connector->transport;
}
