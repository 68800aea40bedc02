/* The verb that starts a patrol. The limits are the plugin's and the vehicle's to judge. */
#include "fleetd/ctl/follow.h"
#include "fleetd/ctl/verbs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Reads NORTH,EAST and returns what follows it, or NULL. */
static const char *read_point(const char *text, double *north, double *east)
{
	char *end;

	*north = strtod(text, &end);
	if (end == text || end[strspn(end, " ")] != ',')
		return NULL;
	text = end + strspn(end, " ") + 1;
	*east = strtod(text, &end);
	if (end == text || !isfinite(*north) || !isfinite(*east))
		return NULL;
	return end;
}

/* Points may be operands of their own or share one, as in "50,0 50,50". */
static json_t *read_route(const struct ctl *ctl, char **operands)
{
	static const char between[] = " \t\r\n;";
	json_t *route = json_array();

	for (; *operands; operands++) {
		for (const char *at = *operands; *(at += strspn(at, between));) {
			double north, east;
			const char *end = read_point(at, &north, &east);

			if (!end || (*end && !strchr(between, *end)))
				usage_error(ctl->program,
					    "point %zu, '%.*s', is not NORTH,EAST in metres, such "
					    "as 50,-12.5",
					    json_array_size(route) + 1, (int)strcspn(at, between),
					    at);
			json_array_append_new(route, json_pack("[ff]", north, east));
			at = end;
		}
	}
	if (!json_array_size(route))
		usage_error(ctl->program, "give the route, such as 80,0 80,80 0,80");
	return route;
}

int ctl_patrol(struct ctl *ctl)
{
	json_t *args = json_object();
	bool no_wait = false;
	const struct flag flags[] = {
		{ "alt", "METRES", "height above home", ctl_flag_argument, .target = args },
		{ "speed", "M/S", "speed over the ground", ctl_flag_argument, .target = args },
		{ "loops", "N", "times around the route", ctl_flag_argument, .target = args },
		{ "hold", "SECONDS", "time to wait at each point", ctl_flag_argument,
		  .target = args },
		{ "radius", "METRES", "how near counts as arrived", ctl_flag_argument,
		  .target = args },
		{ "no-wait", NULL, "return once the job has started", .target = &no_wait },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	const char *vehicle = ctl_vehicle(ctl, ctl->operands[0]);

	json_object_set_new(args, "route", read_route(ctl, ctl->operands + 1));
	return follow_new_job(ctl, vehicle, "patrol", args, !no_wait);
}
