/* A way to exchange bytes with one aircraft. It mends itself, and loses what it cannot send at
 * once: the protocol above retries, and nothing may reach an aircraft late. */
#pragma once

#include "libcommon/base/base.h"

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

struct transport_methods {
	void (*send)(struct transport *transport, const uint8_t *bytes, size_t length);
	void (*close)(struct transport *transport);
};

/* Each kind of transport has this as a member. */
struct transport {
	const struct transport_methods *methods;
	struct transport_events events;
	char description[200]; /* its last word is an address */
};

/* As the user wrote them; NULL if absent. */
struct transport_options {
	const char *udp, *bind, *tcp;
};

/* Touches no network. */
bool transport_check(const struct transport_options *options, struct error *error);

/* Blocks while it looks up a name. NULL on failure. */
struct transport *transport_open(struct event_base *base, const struct transport_options *options,
				 const struct transport_events *events, struct error *error);

void transport_send(struct transport *transport, const uint8_t *bytes, size_t length);
void transport_close(struct transport *transport);
