/* A transport whose far end is a function in the same process, for tests in virtual time. */
#pragma once

#include "mspd/transport/transport.h"

typedef void loopback_far_end(void *context, const uint8_t *bytes, size_t length);

struct transport *loopback_open(loopback_far_end *far_end, void *context,
				const struct transport_events *events) NEVER_NULL;

/* Hands over bytes from the far end. Not from inside the far end's function. */
void loopback_deliver(struct transport *transport, const uint8_t *bytes, size_t length);
