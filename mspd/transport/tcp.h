/* A TCP client that connects again, with backoff, when its connection fails or falls silent. */
#pragma once

#include "libcommon/net/address.h"
#include "mspd/transport/transport.h"

struct transport *tcp_open(struct event_base *base, const struct endpoint *remote,
			   const struct transport_events *events, struct error *error);
