/* UDP as radio bridges need it. They answer from any address, some only to their own port number,
 * and remember few senders. So the socket keeps one port, is never connected, and takes as its peer
 * whoever sends valid frames. */
#pragma once

#include "libcommon/net/address.h"
#include "mspd/transport/transport.h"

/* `remote` may lack a host. `local` may be NULL. */
struct transport *udp_open(struct event_base *base, const struct endpoint *remote,
			   const struct endpoint *local, const struct transport_events *events,
			   struct error *error);
