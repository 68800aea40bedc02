/* One vehicle's module port. It has a thread and a loop of its own, and shares nothing with the
 * bus's broker but a client's connection to it. */
#pragma once

#include "broker/de/settings.h"

struct port;

/* Listens before it returns. NULL if it cannot. */
struct port *port_start(const char *dir, const struct port_settings *settings, struct error *error);
void port_stop(struct port *port);

/* The UDP address, with the port that the kernel picked, or else the socket's path. */
const char *port_listen_address(const struct port *port);
