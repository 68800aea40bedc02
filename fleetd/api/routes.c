#include "fleetd/api/routes.h"

#define V1 "/api/v1"

/* The first row that matches wins. The guard logs a refusal under {drone} and {command}. */
const struct http_route api_routes[] = {
	{ HTTP_GET, V1 "/health", api_health, ACCESS_PUBLIC },
	{ HTTP_GET, V1 "/me", api_me, ACCESS_VIEWER },
	{ HTTP_GET, V1 "/config", api_config, ACCESS_VIEWER },
	{ HTTP_GET, V1 "/jobs", api_jobs, ACCESS_VIEWER },
	{ HTTP_GET, V1 "/log", api_log, ACCESS_VIEWER },
	{ 0 },
};
