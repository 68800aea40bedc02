/* The route that lists the sites, with the state of each one's connection to the centre. */
#include "fleetd/api/routes.h"
#include "fleetd/fleet/fleet.h"
#include "libcommon/base/clock.h"

void api_sites(struct http_request *request, void *context)
{
	const struct fleetd *fleetd = context;

	http_reply_json(request, 200,
			fleet_describe_sites(fleetd->fleet, auth_scope(request), clock_now_ms()));
}
