/* A way to exchange bytes with one aircraft. It mends itself, and loses what it cannot send at
 * once: the protocol above retries, and nothing may reach an aircraft late. */
#pragma once

#include "mspd/transport/connection.h"

struct event;
struct event_base;
struct transport;

struct transport_events {
	/* Returns whether the bytes completed a valid reply, which tells the aircraft from noise.
	 */
	bool (*on_bytes)(void *context, const uint8_t *bytes, size_t length);

	/* What comes next is a new stream: a new connection, or another sender. */
	void (*on_restart)(void *context);

	void *context;
};

/* `before_close` and `identified` may be NULL. */
struct transport_methods {
	/* A non-blocking descriptor, or -1. */
	int (*open)(struct transport *transport, struct error *error);
	void (*receive)(struct transport *transport);
	void (*send)(struct transport *transport, const uint8_t *bytes, size_t length);
	void (*before_close)(struct transport *transport);

	/* A cheap look for the device or network, so that its return need not wait for the backoff.
	 */
	bool (*is_present)(struct transport *transport);
	void (*identified)(struct transport *transport, bool ours);
};

/* Each kind of transport begins with this. */
struct transport {
	const struct transport_methods *methods;
	struct transport_events events;
	char description[200]; /* its last word is an address or a device */
	char peer[80];	       /* who sent the last valid frame, or "" */
	struct connection connection;

	int fd; /* while `readable` is not NULL */
	struct event *readable, *timer;
	bool was_present;
};

/* As the user wrote them; NULL if absent. */
struct transport_options {
	const char *udp, *bind, *tcp, *serial, *interface;
};

/* Touches no network. */
bool transport_check(const struct transport_options *options, struct error *error);

/* Blocks while it looks up a name. NULL on a failure that waiting would not mend. */
struct transport *transport_open(struct event_base *base, const struct transport_options *options,
				 const struct transport_events *events, struct error *error);
void transport_close(struct transport *transport);

void transport_send(struct transport *transport, const uint8_t *bytes, size_t length);

/* Tries at once, unless it is up. */
void transport_connect(struct transport *transport);

/* Frees the port or device for other programs, until transport_connect(). */
void transport_release(struct transport *transport);

/* Who answers is known. `refusal` is NULL if it is our aircraft. */
void transport_identified(struct transport *transport, const char *refusal);

/* For the kinds of transport. */

/* Returns whether the bytes completed a valid reply. */
bool transport_deliver(struct transport *transport, const uint8_t *bytes, size_t length);
void transport_fail(struct transport *transport, const char *cause);

/* The `receive` of a byte stream. */
void transport_read(struct transport *transport);
