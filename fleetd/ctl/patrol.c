/* The verbs of the patrol plugin. The limits are the plugin's and the vehicle's to judge. */
#include "fleetd/ctl/follow.h"
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"
#include "libcommon/geo/points.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define API "/plugins/patrol"

/* Points may be operands of their own or share one, as in "50,0 50,50". */
static json_t *read_route(const struct ctl *ctl, char **operands)
{
	json_t *route = json_array();

	for (; *operands; operands++) {
		const char *bad = points_from_text(*operands, route);

		if (bad)
			usage_error(
				ctl->program,
				"point %zu, '%.*s', is not NORTH,EAST in metres, such as 50,-12.5",
				json_array_size(route) + 1, (int)strcspn(bad, POINTS_BETWEEN), bad);
	}
	if (!json_array_size(route))
		usage_error(ctl->program, "give the route, such as 80,0 80,80 0,80");
	return route;
}

static bool flag_saved(const struct flag *flag, const char *text, struct error *error)
{
	if (!name_is_valid(text))
		return FAIL(error, "a route's name is " NAME_RULE);
	json_object_set_new(flag->target, "saved", json_string(text));
	return true;
}

#define NUMBER_FLAG(name, value, help, args)                           \
	{                                                              \
		name, value, help, ctl_flag_argument, .target = (args) \
	}
#define PATROL_FLAGS(args)                                                            \
	{ "route", "NAME", "a saved route; by default the vehicle's own", flag_saved, \
	  .target = (args) },                                                         \
		NUMBER_FLAG("alt", "METRES", "height above home", args),              \
		NUMBER_FLAG("speed", "M/S", "speed over the ground", args),           \
		NUMBER_FLAG("loops", "N", "times around the route", args),            \
		NUMBER_FLAG("hold", "SECONDS", "time to wait at each point", args),   \
		NUMBER_FLAG("radius", "METRES", "how near counts as arrived", args)

static void add_route(const struct ctl *ctl, char **operands, json_t *args)
{
	if (*operands && json_object_get(args, "saved"))
		usage_error(ctl->program, "give points or --route, not both");
	if (*operands)
		json_object_set_new(args, "route", read_route(ctl, operands));
}

int ctl_patrol(struct ctl *ctl)
{
	json_t *args = json_object();
	bool no_wait = false;
	const struct flag flags[] = {
		PATROL_FLAGS(args),
		{ "no-wait", NULL, "return once the job has started", .target = &no_wait },
		{ 0 },
	};

	ctl_parse(ctl, flags);

	const char *vehicle = ctl_vehicle(ctl, ctl->operands[0]);

	add_route(ctl, ctl->operands + 1, args);
	return follow_new_job(ctl, vehicle, "patrol", args, !no_wait);
}

static void print_points(const json_t *route)
{
	const json_t *points = json_object_get(route, "points");

	for (size_t i = 0; i < json_array_size(points); i++)
		printf("%s%g,%g", i ? " " : "",
		       json_number_value(json_array_get(json_array_get(points, i), 0)),
		       json_number_value(json_array_get(json_array_get(points, i), 1)));
	putchar('\n');
}

static void print_routes(const json_t *routes)
{
	const char *name;
	json_t *route;

	json_object_foreach((json_t *)routes, name, route) {
		screen_print(INK_BOLD, "%s: ", name);
		print_points(route);
	}
}

int ctl_route(struct ctl *ctl)
{
	enum { LIST, SAVE, REMOVE };
	static const struct ctl_action actions[] = {
		{ "list", "nothing", 0, 0 },
		{ "save", "NAME NORTH,EAST...", 2, INT_MAX },
		{ "remove", "NAME", 1, 1 },
		{ 0 },
	};

	ctl_parse(ctl, NULL);

	int action = ctl_action(ctl, actions);
	const char *name = action == LIST ? NULL : ctl_name(ctl, "route", ctl->operands[1]);

	if (action == LIST)
		ctl_show(ctl, ctl_get(ctl, API "/routes"), print_routes);
	else if (action == REMOVE)
		ctl_show(ctl, ctl_send(ctl, HTTP_DELETE, NULL, API "/routes/%s", name),
			 words_print_removed);
	else
		ctl_show(ctl,
			 ctl_send(ctl, HTTP_PUT,
				  json_pack("{so}", "points", read_route(ctl, ctl->operands + 2)),
				  API "/routes/%s", name),
			 print_points);
	return EXIT_SUCCESS;
}

static void print_schedules(const json_t *answer)
{
	struct sheet *sheet = sheet_new("lllll", "NAME\tVEHICLE\tWHEN\tNEXT\tLAST TURN");
	size_t count = json_is_array(answer) ? json_array_size(answer) : 1;

	for (size_t i = 0; i < count; i++) {
		const json_t *each = json_array_get(answer, i) ?: answer;
		const json_t *times = json_object_get(each, "at");

		sheet_add(sheet, INK_BOLD, "%s", words_member(each, "name"));
		sheet_add(sheet, INK_PLAIN, "%s", words_member(each, "drone"));
		if (times)
			sheet_add(sheet, INK_PLAIN, "at %s", words_list(times).text);
		else
			sheet_add(sheet, INK_PLAIN, "every %g min",
				  json_get_number(each, "every_minutes"));
		sheet_add(sheet, INK_PLAIN, "%s",
			  json_get_bool(each, "enabled") ? words_member(each, "next") : "off");
		sheet_add(sheet, INK_PLAIN, "%s",
			  words_member(json_object_get(each, "last"), "message"));
	}
	sheet_print(sheet);
}

static bool flag_times(const struct flag *flag, const char *text, struct error *error UNUSED)
{
	char *copy = xstrdup(text), *rest = copy;

	for (const char *time; (time = strtok_r(rest, ", ", &rest));)
		json_array_append_new(flag->target, json_foreign_text(time));
	free(copy);
	return true;
}

/* The schedule as it would be sent, switched on or off. */
static json_t *switched(struct ctl *ctl, const char *name, bool enabled)
{
	json_t *all = ctl_get(ctl, API "/schedules"), *each, *body = NULL;
	size_t index;

	json_array_foreach(all, index, each)
		if (json_has_text(each, "name", name))
			body = json_pack("{sO sO* sO* sO sb}", "drone",
					 json_object_get(each, "drone"), "every_minutes",
					 json_object_get(each, "every_minutes"), "at",
					 json_object_get(each, "at"), "args",
					 json_object_get(each, "args"), "enabled", enabled);
	json_decref(all);
	if (!body)
		ctl_fail(EXIT_FAILURE, "no such schedule: %s", name);
	return body;
}

int ctl_schedule(struct ctl *ctl)
{
	enum { LIST, ADD, ON, OFF, REMOVE };
	static const struct ctl_action actions[] = {
		{ "list", "nothing", 0, 0 }, { "add", "NAME VEHICLE [NORTH,EAST...]", 2, INT_MAX },
		{ "on", "NAME", 1, 1 },	     { "off", "NAME", 1, 1 },
		{ "remove", "NAME", 1, 1 },  { 0 },
	};
	json_t *args = json_object(), *times = json_array(), *body = NULL;
	double minutes = 0;
	const struct flag flags[] = {
		{ "every", "MINUTES", "the time between starts", flag_number, &minutes, .min = 0.05,
		  .max = 1e6 },
		{ "at", "HH:MM,...", "times of the station's day", flag_times, times,
		  .repeatable = true },
		PATROL_FLAGS(args),
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = ctl_action(ctl, actions);
	const char *name = action == LIST ? NULL : ctl_name(ctl, "schedule", ctl->operands[1]);

	if (action != ADD && (minutes > 0 || json_array_size(times) || json_object_size(args)))
		usage_error(ctl->program, "those flags go with add");
	if (action == ADD && (minutes > 0) == (json_array_size(times) > 0))
		usage_error(ctl->program, "give either --every or --at");
	if (action == ADD) {
		add_route(ctl, ctl->operands + 3, args);
		body = json_pack("{ss sO so}", "drone", ctl_vehicle(ctl, ctl->operands[2]), "args",
				 args, minutes > 0 ? "every_minutes" : "at",
				 minutes > 0 ? json_real(minutes) : json_incref(times));
	} else if (action == ON || action == OFF) {
		body = switched(ctl, name, action == ON);
	}
	json_decref(args);
	json_decref(times);
	if (action == LIST)
		ctl_show(ctl, ctl_get(ctl, API "/schedules"), print_schedules);
	else
		ctl_show(ctl,
			 ctl_send(ctl, body ? HTTP_PUT : HTTP_DELETE, body, API "/schedules/%s",
				  name),
			 body ? print_schedules : words_print_removed);
	return EXIT_SUCCESS;
}
