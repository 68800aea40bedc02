/* The clients of the bus and the DroneEngage modules. */
#include "fleetd/api/routes.h"
#include "fleetd/fleet/fleet.h"

static void on_modules(void *context, const struct fleet_answer *answer)
{
	if (answer->reply)
		http_reply_json(context, 200, json_incref(answer->reply));
	else
		http_reply_error(context, answer->status, "no list of modules: %s",
				 answer->message);
}

void api_modules(struct http_request *request, void *context)
{
	fleet_list_modules(((struct fleetd *)context)->fleet, on_modules, request);
}
