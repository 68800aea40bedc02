/* The table of the fleet API's routes, with the roles that may use each. */
#include "fleetd/api/routes.h"

#include "fleetd/fleet/order.h"
#include "fleetd/metrics/scrape.h"
#include "fleetd/stream/stream.h"

#include <string.h>

#define V1 "/api/v1"
#define DRONE V1 "/drones/{drone}"

/* The first row that matches wins. The guard logs a refusal under {drone} and {command}. */
const struct http_route api_routes[] = {
	{ HTTP_GET, V1 "/health", api_health, ACCESS_PUBLIC },
	{ HTTP_GET, V1 "/openapi.json", api_openapi, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/me", api_me, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_POST, V1 "/me/login", api_login_code,
	  (ACCESS_VIEWER & ~ACCESS_PLUGIN) | ACCESS_BY_SITE },
	{ HTTP_POST, V1 "/login", api_login, ACCESS_PUBLIC },
	{ HTTP_GET, V1 "/map", api_map, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/map/tiles/{z}/{x}/{y}", api_map_tile, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/config", api_config, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/modules", api_modules, ACCESS_VIEWER },
	{ HTTP_GET, V1 "/sites", api_sites, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/jobs", api_jobs, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/log", api_log, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/drones", api_drones, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, DRONE, api_drone, ACCESS_VIEWER },
	{ HTTP_GET, DRONE "/link", api_link, ACCESS_VIEWER },
	{ HTTP_POST, DRONE "/link/up", api_link_up, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/link/down", api_link_down, ACCESS_PILOT },
	{ HTTP_GET, DRONE "/patrol", api_patrol, ACCESS_VIEWER },
	{ HTTP_GET, V1 "/cameras", api_cameras, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/cameras/access/{plugin}", api_camera_access, ACCESS_ADMIN },
	{ HTTP_GET, V1 "/camera/{key}/snapshot", api_plugin_snapshot, ACCESS_PUBLIC },
	{ HTTP_GET, DRONE "/snapshot", api_snapshot, ACCESS_VIEWER },
	{ HTTP_POST, DRONE "/detections", api_detections, ACCESS_PILOT },
	{ HTTP_GET, V1 "/detections", stream_detections, ACCESS_PUBLIC },
	{ HTTP_GET, DRONE "/sightings", api_sightings, ACCESS_VIEWER },
	{ HTTP_GET, V1 "/sightings", api_sightings, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, DRONE "/doctor", api_doctor, ACCESS_VIEWER },
	{ HTTP_GET, DRONE "/parameters", api_parameters, ACCESS_VIEWER },
	{ HTTP_POST, DRONE "/parameters/compare", api_compare_parameters, ACCESS_VIEWER },
	{ HTTP_GET, DRONE "/parameters/{name}", api_parameter, ACCESS_VIEWER },
	{ HTTP_PUT, DRONE "/parameters/{name}", api_set_parameter, ACCESS_ADMIN },
	{ HTTP_GET, DRONE "/mission", api_mission, ACCESS_VIEWER },
	{ HTTP_PUT, DRONE "/mission", api_upload_mission, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/mission/save", api_save_mission, ACCESS_PILOT },
	{ HTTP_POST, V1 "/missions/parse", api_parse_mission, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, DRONE "/flights", api_flights, ACCESS_VIEWER },
	{ HTTP_GET, DRONE "/flights/{flight}", api_flight, ACCESS_VIEWER },
	{ HTTP_GET, V1 "/jobs/{id}/flights", api_job_flights, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, DRONE "/job", api_job, ACCESS_VIEWER },
	{ HTTP_POST, DRONE "/job", api_start_job, ACCESS_PILOT_OR_PLUGIN },
	{ HTTP_PATCH, DRONE "/job", api_update_job, ACCESS_PLUGIN },
	{ HTTP_DELETE, DRONE "/job", api_end_job, ACCESS_PILOT_OR_PLUGIN },
	{ HTTP_GET, V1 "/geofence", api_geofence, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_PUT | HTTP_DELETE, V1 "/geofence", api_set_geofence, ACCESS_ADMIN | ACCESS_BY_SITE },
	{ HTTP_POST, V1 "/fleet/hold", api_hold_all, ACCESS_PILOT | ACCESS_BY_SITE },
	{ HTTP_POST, V1 "/fleet/return_home", api_return_all, ACCESS_PILOT | ACCESS_BY_SITE },
	{ HTTP_POST, V1 "/fleet/release", api_release_all, ACCESS_PILOT | ACCESS_BY_SITE },
	{ HTTP_PUT, V1 "/fleet/service", api_service, ACCESS_PILOT | ACCESS_BY_SITE },
	{ HTTP_PUT, DRONE "/service", api_service, ACCESS_PILOT },
	{ HTTP_GET, DRONE "/rove", api_rove, ACCESS_VIEWER },
	{ HTTP_GET, DRONE "/rove/packets", api_rove_packets, ACCESS_VIEWER },
	{ HTTP_POST, DRONE "/rove/ping", api_rove_ping, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/rove/send", api_rove_send, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/rove/leg", api_rove_leg, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/rove/logging", api_rove_logging, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/rove/lighting", api_rove_lighting, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/rove/home", api_rove_home, ACCESS_PILOT },
	{ HTTP_POST, DRONE "/rove/frame", api_rove_frame, ACCESS_PILOT },
	{ HTTP_POST | HTTP_DELETE, DRONE "/rove/drive", api_rove_drive, ACCESS_PILOT },
	{ HTTP_POST | HTTP_DELETE, DRONE "/rove/repeat", api_rove_repeat, ACCESS_PILOT },
	{ HTTP_POST | HTTP_DELETE, DRONE "/control", api_control, ACCESS_PILOT_OR_PLUGIN },
	{ HTTP_POST, DRONE "/{command}", api_command, ACCESS_PILOT_OR_PLUGIN },
	{ HTTP_GET, V1 "/jobs/active", api_active_jobs, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/jobs/{id}", api_job_by_id, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_PUT, V1 "/me/service", api_announce_service, ACCESS_PLUGIN | ACCESS_BY_SITE },
	{ HTTP_POST, V1 "/me/log", api_plugin_log, ACCESS_PLUGIN | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/me/rights/{name}", api_plugin_rights, ACCESS_PLUGIN | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/me/rights/{name}/{drone}", api_plugin_rights, ACCESS_PLUGIN },
	{ HTTP_GET, V1 "/reports/{by}", api_report, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/operators", api_operators, ACCESS_ADMIN },
	{ HTTP_POST, V1 "/operators", api_add_operator, ACCESS_ADMIN },
	{ HTTP_PATCH, V1 "/operators/{name}", api_operator_role, ACCESS_ADMIN },
	{ HTTP_DELETE, V1 "/operators/{name}", api_remove_operator, ACCESS_ADMIN },
	{ HTTP_POST, V1 "/operators/{name}/token", api_operator_token, ACCESS_ADMIN },
	{ HTTP_POST, V1 "/plugins", api_install_plugin, ACCESS_ADMIN },
	{ HTTP_DELETE, V1 "/plugins/{plugin}", api_remove_plugin, ACCESS_ADMIN },
	{ HTTP_POST, V1 "/hooks/{plugin}", api_webhook, ACCESS_PUBLIC },
	{ HTTP_GET, V1 "/plugins", api_plugins, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/plugins/{plugin}/{path...}", api_proxy, ACCESS_VIEWER | ACCESS_BY_SITE },
	{ HTTP_ANY & ~HTTP_GET, V1 "/plugins/{plugin}/{path...}", api_proxy,
	  ACCESS_PILOT | ACCESS_BY_SITE },
	{ HTTP_GET, V1 "/events", stream_events, ACCESS_PUBLIC },
	{ HTTP_GET, V1 "/telemetry", stream_telemetry, ACCESS_PUBLIC },
	{ HTTP_GET, "/metrics", scraper_serve, ACCESS_VIEWER },
	{ 0 },
};

bool api_is_urgent(struct http_request *request)
{
	static const char *const fleet_wide[] = { V1 "/fleet/hold", V1 "/fleet/return_home", NULL };
	const char *target = http_request_target(request);
	char path[64];
	const struct order_type *type =
		order_type_named(http_request_param(request, "command") ?: "");

	TEXT_SET(path, "%.*s", (int)strcspn(target, "?"), target);
	return type ? command_is_safety(type->kind) : text_index(fleet_wide, path) >= 0;
}
