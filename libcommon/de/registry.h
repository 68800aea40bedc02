/* Fetches one combined list of the clients of the bus and the DroneEngage modules on every port. */
#pragma once

#include "libcommon/bus/client.h"

/* `registry` is borrowed: {modules, gone, ports}, as GET /modules in muster-api(7) has them. It is
 * NULL if brokerd did not answer, and `outcome` then says why. */
typedef void de_registry_fn(void *context, json_t *registry, enum bus_outcome outcome);

struct de_registry_query;

/* `done` is called once, from the loop. Cancel a query that is still open before bus_close(). */
struct de_registry_query *de_registry_ask(struct bus *bus, de_registry_fn *done,
					  void *context) NEVER_NULL;
void de_registry_cancel(struct de_registry_query *query);
