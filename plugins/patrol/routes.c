/* The HTTP routes of the patrol plugin. */
#include "plugins/patrol/patrol.h"

static json_t *pass_on(struct muster_call *call, const char *command)
{
	if (!name_is_valid(call->name))
		return muster_refuse(call, 404, "no such vehicle");
	return muster_api(call->muster, "POST", NULL, &call->refusal, "/drones/%s/%s", call->name,
			  command);
}

static json_t *pause_patrol(struct muster_call *call)
{
	return pass_on(call, "patrol_pause");
}

static json_t *resume_patrol(struct muster_call *call)
{
	return pass_on(call, "patrol_resume");
}

static const struct muster_arg route_members[] = {
	{ "points", MUSTER_ROUTE, true, NULL, 0, MISSION_MAX_ITEMS, NULL },
	{ "origin", MUSTER_TEXT, false, NULL, 1, 32, NULL },
	{ "datum", MUSTER_TEXT, false, NULL, 0, 0, NULL },
	{ 0 },
};

const struct muster_route patrol_routes[] = {
	{ "GET", "/routes", saved_list, NULL },
	{ "GET", "/routes/{name}", saved_show, NULL },
	{ "PUT", "/routes/{name}", saved_put, route_members },
	{ "DELETE", "/routes/{name}", saved_delete, NULL },
	{ "GET", "/drones/{name}/route", saved_show_own, NULL },
	{ "PUT", "/drones/{name}/route", saved_put, route_members },
	{ "GET", "/drafts/{name}", saved_show_draft, NULL },
	{ "PUT", "/drafts/{name}", saved_put_draft, route_members },
	{ "POST", "/drones/{name}/pause", pause_patrol, NULL },
	{ "POST", "/drones/{name}/resume", resume_patrol, NULL },
	{ "GET", "/schedules", schedule_list, NULL },
	{ "PUT", "/schedules/{name}", schedule_put, NULL },
	{ "PATCH", "/schedules/{name}", schedule_patch, NULL },
	{ "DELETE", "/schedules/{name}", schedule_delete, NULL },
	{ 0 },
};
