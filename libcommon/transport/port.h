/* A port, TCP and UDP alike, on which other programs on the ground are served. */
#pragma once

#include "libcommon/net/address.h"

struct event_base;
struct port;

enum { PORT_MAX_CLIENTS = 8 };

/* A client is a number below PORT_MAX_CLIENTS, which is used again once it has left. */
struct port_events {
	void (*on_bytes)(void *context, size_t client, const uint8_t *bytes, size_t length);
	void (*on_leave)(void *context, size_t client);
	void *context;
};

/* NULL on failure. */
struct port *port_open(struct event_base *base, const struct address *address,
		       const struct port_events *events, struct error *error);
void port_close(struct port *port);

/* With the port number that it was given. */
const char *port_address(const struct port *port);

/* Never waits, and calls nothing back. A client that does not read is hung up on. */
void port_send(struct port *port, size_t client, const uint8_t *bytes, size_t length);
