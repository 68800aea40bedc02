/* endpoint_resolve() off the event loop, so that names mean the same there as anywhere else on the
 * machine, .local ones included. */
#pragma once

#include "libcommon/net/address.h"

struct event_base;
struct lookup;

/* `address` is NULL on failure, which `problem` then explains. The lookup is already freed. */
typedef void lookup_handler(const struct address *address, const char *problem, void *context);

/* `done` runs once, and never before this returns. NULL if the system has no thread or descriptor
 * to spare. */
struct lookup *lookup_start(struct event_base *base, const struct endpoint *endpoint,
			    lookup_handler *done, void *context);

/* Accepts NULL. */
void lookup_cancel(struct lookup *lookup);
