/* Connects one vehicle's driver to a transport, which is its own or shared with other vehicles. It
 * chooses the UDP peer, keeps the vehicle's pin, publishes vehicle.NAME.link and its log, and
 * serves the requests link_up and link_down; see muster-link(7). */
#pragma once

#include "libcommon/link/pin.h"
#include "libcommon/link/service.h"
#include "libcommon/transport/transport.h"

struct connector;

struct connector_options {
	/* The connector opens the first, unless it is given the second. Whoever owns a shared
	 * transport sorts what arrives by vehicle, and passes it to connector_receive(). */
	struct transport_options own;
	struct transport *shared;
	const char *protocol; /* its name, for messages */

	/* A serial number that simulators have in common, which identifies nothing. May be NULL. */
	const char *simulated_serial;

	/* Returns whether the bytes completed a valid frame. The link steps afterwards if so,
	 * unless the driver wakes it itself. */
	bool (*on_bytes)(void *context, const uint8_t *bytes, size_t length);
	bool wakes_itself;

	/* What comes next is a new stream, perhaps from another vehicle: identify it again. The pin
	 * may have been removed too. */
	void (*on_restart)(void *context);

	/* Sets the driver's members of the report: round_trip_ms, rates, share, and more in counts.
	 * May be NULL. */
	void (*describe)(void *context, json_t *report, int64_t now_ms);

	void *context;
};

/* NULL on failure. Close it just before the service. */
struct connector *connector_open(struct link_service *service,
				 const struct connector_options *options, struct error *error);
void connector_close(struct connector *connector);

/* Call it from the driver's step. Returns when it is next due. */
int64_t connector_step(struct connector *connector, int64_t now_ms);

enum transport_verdict connector_receive(struct connector *connector, const struct address *from,
					 const uint8_t *bytes, size_t length);
void connector_send(struct connector *connector, const uint8_t *bytes, size_t length);

/* The serial number of the vehicle that this link belongs to, or "" before the first. */
const char *connector_pin(const struct connector *connector);

/* Ask before believing a first vehicle: another name may have pinned it. */
bool connector_may_pin(const struct connector *connector, const char *serial,
		       struct error *refusal);

/* Who answers is known. The first vehicle to be accepted is pinned, unless its serial is "". */
void connector_accept(struct connector *connector, const char *serial);
void connector_refuse(struct connector *connector, const char *reason);

/* The vehicle has been found on another shared transport, or at another address. */
void connector_move(struct connector *connector, struct transport *shared);

/* For a driver's own notes in the link's log. */
struct connection *connector_connection(const struct connector *connector);

const struct transport *connector_transport(const struct connector *connector);
