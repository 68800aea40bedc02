#include "mspd/transport/loopback.h"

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

struct transport *loopback_open(loopback_far_end *far_end, void *context,
				const struct transport_events *events)
{
	static const struct transport_methods methods = { .send = loopback_send };
	struct loopback *loopback = NEW(struct loopback);

	loopback->transport.methods = &methods;
	loopback->transport.events = *events;
	loopback->far_end = far_end;
	loopback->context = context;
	return &loopback->transport;
}

void loopback_deliver(struct transport *transport, const uint8_t *bytes, size_t length)
{
	transport->events.on_bytes(transport->events.context, bytes, length);
}
