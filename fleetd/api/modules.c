/* The clients of the bus, the DroneEngage modules and the plugins' services. */
#include "fleetd/api/routes.h"
#include "fleetd/fleet/fleet.h"
#include "fleetd/plugins/health.h"

#include <stdlib.h>

struct listing {
	struct http_request *request;
	struct plugins *plugins;
	json_t *reply;
};

static void on_services(void *context, json_t *services)
{
	struct listing *listing = context;

	json_object_set_new(listing->reply, "plugins", services);
	http_reply_json(listing->request, 200, listing->reply);
	free(listing);
}

static void on_modules(void *context, const struct fleet_answer *answer)
{
	struct listing *listing = context;

	if (!answer->reply) {
		http_reply_error(listing->request, answer->status, "no list of modules: %s",
				 answer->message);
		free(listing);
		return;
	}
	listing->reply = json_incref(answer->reply);
	health_check_plugins(listing->plugins, on_services, listing);
}

void api_modules(struct http_request *request, void *context)
{
	const struct fleetd *fleetd = context;
	struct listing *listing = NEW(struct listing);

	*listing = (struct listing){ .request = request, .plugins = fleetd->plugins };
	fleet_list_modules(fleetd->fleet, on_modules, listing);
}
