/* A TCP client, as for the iNAV SITL or a serial server. */
#pragma once

#include "libcommon/transport/interface.h"
#include "libcommon/transport/transport.h"

/* `interface` may be NULL. */
struct transport *tcp_new(const struct endpoint *remote, const char *interface,
			  struct error *error);
