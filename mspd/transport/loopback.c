#include "mspd/transport/loopback.h"

#include <stdlib.h>

struct loopback {
	struct transport transport;
	loopback_far_end *far_end;
	void *context;
};

static void loopback_send(struct transport *transport, const uint8_t *bytes, size_t length)
{
	struct loopback *loopback = CONTAINER_OF(transport, struct loopback, transport);

	loopback->far_end(loopback->context, bytes, length);
}

static void loopback_close(struct transport *transport)
{
	free(CONTAINER_OF(transport, struct loopback, transport));
}

struct transport *loopback_open(loopback_far_end *far_end, void *context,
				const struct transport_events *events)
{
	static const struct transport_methods methods = { loopback_send, loopback_close };
	struct loopback *loopback = NEW(struct loopback);

	*loopback = (struct loopback){ { &methods, *events, "loopback" }, far_end, context };
	return &loopback->transport;
}

void loopback_deliver(struct transport *transport, const uint8_t *bytes, size_t length)
{
	transport->events.on_bytes(transport->events.context, bytes, length);
}
