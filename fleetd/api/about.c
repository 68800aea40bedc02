/* The routes for the server's health, the caller's identity and the configuration. */
#include "fleetd/api/routes.h"
#include "fleetd/fleet/fleet.h"

void api_health(struct http_request *request, void *context)
{
	const struct fleet *fleet = ((struct fleetd *)context)->fleet;

	http_reply_json(request, 200,
			json_pack("{sb sb sI}", "ok", true, "connected", fleet_is_connected(fleet),
				  "drones", (json_int_t)fleet_size(fleet)));
}

void api_me(struct http_request *request, void *context UNUSED)
{
	const struct caller *caller = auth_caller(request);

	http_reply_json(request, 200,
			json_pack("{ss ss ss* so*}", "operator", caller->name, "role",
				  caller_role_names[caller->role], "plugin",
				  *caller->plugin ? caller->plugin : NULL, "sites",
				  scope_to_json(caller->sites)));
}

/* The area and speed that DroneOS's clients plan within. */
void api_config(struct http_request *request, void *context UNUSED)
{
	http_reply_json(request, 200,
			json_pack("{s{si si} si}", "geofence", "radius_m", 300, "max_altitude_m",
				  120, "max_speed_mps", 10));
}
