/* UDP as radio bridges need it. They answer from any address, some only to their own port number,
 * and remember few senders. So each new socket has the same port, and is never connected. */
#pragma once

#include "libcommon/transport/interface.h"
#include "libcommon/transport/transport.h"

/* `remote` may lack a host. `local` and `interface` may be NULL. */
struct transport *udp_new(const struct endpoint *remote, const struct endpoint *local,
			  const char *interface, struct error *error);
