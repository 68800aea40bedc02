/* The verbs of the patrol plugin. The limits are the plugin's and the vehicle's to judge. */
#include "fleetd/ctl/follow.h"
#include "fleetd/ctl/place.h"
#include "fleetd/ctl/verbs.h"
#include "fleetd/ctl/words.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define API "/plugins/patrol"

/* As the plugin takes them: pairs of metres, or objects in degrees. Only those have heights. */
static json_t *read_route(struct ctl *ctl, char **operands, const char *vehicle)
{
	json_t *points = place_read_all(ctl, operands, vehicle), *point;
	bool has_heights = false;
	size_t index;

	if (json_object_get(json_array_get(points, 0), "lat"))
		return points;
	json_array_foreach(points, index, point)
		has_heights |= json_object_get(point, "altitude") != NULL;
	if (has_heights && !vehicle)
		usage_error(ctl->program, "metres with heights need --origin VEHICLE");

	struct geo_point home = has_heights ? place_home_of(ctl, vehicle) : (struct geo_point){ 0 };

	json_array_foreach(points, index, point) {
		struct geo_offset offset = offset_from_json(point);
		struct geo_point fixed = geo_point_at(home, offset);

		json_array_set_new(points, index,
				   has_heights ? json_pack("{sf sf sO*}", "lat", fixed.lat, "lon",
							   fixed.lon, "altitude",
							   json_object_get(point, "altitude"))
					       : json_pack("[ff]", offset.north, offset.east));
	}
	return points;
}

static bool flag_datum(const struct flag *flag, const char *text, struct error *error UNUSED)
{
	json_object_set_new(flag->target, "datum", json_foreign_text(text));
	return true;
}

#define DATUM_FLAG(args)                                                                     \
	{                                                                                    \
		"datum", "WORD", "what heights count from: home, sea or ground", flag_datum, \
			.target = (args)                                                     \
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
#define PATROL_FLAGS(args)                                                                 \
	{ "route", "NAME", "a saved route; by default the vehicle's own", flag_saved,      \
	  .target = (args) },                                                              \
		NUMBER_FLAG("alt", "METRES", "height above home", args), DATUM_FLAG(args), \
		NUMBER_FLAG("speed", "M/S", "speed over the ground", args),                \
		NUMBER_FLAG("start", "INDEX", "the point to begin at, from 0", args),      \
		NUMBER_FLAG("loops", "N", "times around the route", args),                 \
		NUMBER_FLAG("hold", "SECONDS", "time to wait at each point", args),        \
		NUMBER_FLAG("radius", "METRES", "how near counts as arrived", args)

static void add_route(struct ctl *ctl, char **operands, const char *vehicle, json_t *args)
{
	if (!*operands)
		return;
	if (json_object_get(args, "saved"))
		usage_error(ctl->program, "give points or --route, not both");

	json_t *points = read_route(ctl, operands, vehicle);

	json_object_set_new(args, json_is_object(json_array_get(points, 0)) ? "points" : "route",
			    points);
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

	add_route(ctl, ctl->operands + 1, vehicle, args);
	return follow_new_job(ctl, vehicle, "patrol", args, !no_wait);
}

static void print_fixed_points(const json_t *fixed)
{
	for (size_t i = 0; i < json_array_size(fixed); i++) {
		const json_t *point = json_array_get(fixed, i);

		printf("%s%.7f,%.7f", i ? " " : "", json_get_number(point, "lat"),
		       json_get_number(point, "lon"));
		if (json_object_get(point, "altitude"))
			printf("@%g", json_get_number(point, "altitude"));
	}
}

static void print_points(const json_t *route)
{
	const json_t *points = json_object_get(route, "points"),
		     *fixed = json_object_get(route, "fixed");

	if (!points) {
		printf("%.0f points; 'fleetctl route show' lists them\n",
		       json_get_number(route, "count"));
		return;
	}
	for (size_t i = 0; i < json_array_size(points); i++)
		printf("%s%g,%g", i ? " " : "",
		       json_number_value(json_array_get(json_array_get(points, i), 0)),
		       json_number_value(json_array_get(json_array_get(points, i), 1)));
	if (!fixed)
		screen_print(STYLE_AMBER, " (relative to the home of the %s)",
			     json_get_bool(route, "awaits_home")
				     ? "first vehicle that flies it, and then fixed"
				     : "vehicle that flies it");
	else if (json_array_size(points))
		screen_print(STYLE_DIM, " (from where %s had its home)",
			     words_member(route, "origin"));
	if (fixed && json_array_size(points))
		printf("\n  fixed at ");
	print_fixed_points(fixed);
	if (json_object_get(route, "datum"))
		screen_print(STYLE_DIM, " (datum %s)", words_member(route, "datum"));
	putchar('\n');
}

static void print_routes(const json_t *routes)
{
	const char *name;
	json_t *route;

	json_object_foreach((json_t *)routes, name, route) {
		screen_print(STYLE_BOLD, "%s: ", name);
		print_points(route);
	}
}

int ctl_route(struct ctl *ctl)
{
	enum { LIST, SHOW, SAVE, REMOVE };
	static const struct ctl_action actions[] = {
		{ "list", "nothing", 0, 0 },
		{ "show", "NAME", 1, 1 },
		{ "save", "NAME PLACE...", 2, INT_MAX },
		{ "remove", "NAME", 1, 1 },
		{ 0 },
	};
	json_t *body = json_object();
	const char *origin = NULL;
	const struct flag flags[] = {
		{ "origin", "VEHICLE", "metres count from its home", flag_name, .target = &origin },
		DATUM_FLAG(body),
		{ 0 },
	};

	ctl_parse(ctl, flags);

	int action = ctl_action(ctl, actions);
	const char *name = action == LIST ? NULL : ctl_name(ctl, "route", ctl->operands[1]);

	if (action != SAVE && (origin || json_object_size(body)))
		usage_error(ctl->program, "those flags go with save");
	if (action == LIST) {
		ctl_show(ctl, ctl_get(ctl, API "/routes"), print_routes);
	} else if (action == SHOW) {
		ctl_show(ctl, ctl_get(ctl, API "/routes/%s", name), print_points);
	} else if (action == REMOVE) {
		ctl_show(ctl, ctl_send(ctl, HTTP_DELETE, NULL, API "/routes/%s", name),
			 words_print_removed);
	} else {
		json_object_update_new(body, json_pack("{so ss*}", "points",
						       read_route(ctl, ctl->operands + 2, origin),
						       "origin", origin));
		ctl_show(ctl, ctl_send(ctl, HTTP_PUT, json_incref(body), API "/routes/%s", name),
			 print_points);
	}
	json_decref(body);
	return EXIT_SUCCESS;
}

static void add_route_cell(struct text_table *table, const json_t *route)
{
	const char *name = json_get_text(route, "name");
	bool missing = json_get_bool(route, "missing");
	int64_t count = json_get_integer(route, "count");

	if (missing)
		text_table_add(table, STYLE_RED, "%s (missing)", name);
	else
		text_table_add(table, STYLE_PLAIN, "%s%s%d point%s%s", name, *name ? ", " : "",
			       (int)count, count == 1 ? "" : "s",
			       json_get_bool(route, "relative") ? ", relative" : "");
}

static void print_schedules(const json_t *answer)
{
	struct text_table *table = text_table_new(
		"lllrllll", "NAME\tVEHICLE\tROUTE\tHEIGHT\tOWNER\tWHEN\tNEXT\tLAST TURN");
	size_t count = json_is_array(answer) ? json_array_size(answer) : 1;

	for (size_t i = 0; i < count; i++) {
		const json_t *each = json_array_get(answer, i) ?: answer;
		const json_t *times = json_object_get(each, "at");

		text_table_add(table, STYLE_BOLD, "%s", words_member(each, "name"));
		text_table_add(table, STYLE_PLAIN, "%s", words_member(each, "drone"));
		add_route_cell(table, json_object_get(each, "route"));
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_number(json_get_number(each, "altitude"), 0, " m").text);
		text_table_add(table, STYLE_PLAIN, "%s", words_member(each, "operator"));
		if (times)
			text_table_add(table, STYLE_PLAIN, "at %s (%s)", words_list(times).text,
				       words_member(each, "time_zone"));
		else
			text_table_add(table, STYLE_PLAIN, "every %g min",
				       json_get_number(each, "every_minutes"));
		text_table_add(table, STYLE_PLAIN, "%s",
			       json_get_bool(each, "enabled") ? words_member(each, "next") : "off");
		text_table_add(table, STYLE_PLAIN, "%s",
			       words_member(json_object_get(each, "last"), "message"));
	}
	text_table_print(table);
}

static bool flag_times(const struct flag *flag, const char *text, struct error *error UNUSED)
{
	char *copy = xstrdup(text), *rest = copy;

	for (const char *time; (time = strtok_r(rest, ", ", &rest));)
		json_array_append_new(flag->target, json_foreign_text(time));
	free(copy);
	return true;
}

int ctl_schedule(struct ctl *ctl)
{
	enum { LIST, ADD, ON, OFF, REMOVE };
	static const struct ctl_action actions[] = {
		{ "list", "nothing", 0, 0 }, { "add", "NAME VEHICLE [PLACE...]", 2, INT_MAX },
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
		add_route(ctl, ctl->operands + 3, ctl_vehicle(ctl, ctl->operands[2]), args);
		body = json_pack("{ss sO so}", "drone", ctl_vehicle(ctl, ctl->operands[2]), "args",
				 args, minutes > 0 ? "every_minutes" : "at",
				 minutes > 0 ? json_real(minutes) : json_incref(times));
	} else if (action == ON || action == OFF) {
		body = json_pack("{sb}", "enabled", action == ON);
	}
	json_decref(args);
	json_decref(times);
	if (action == LIST)
		ctl_show(ctl, ctl_get(ctl, API "/schedules"), print_schedules);
	else
		ctl_show(ctl,
			 ctl_send(ctl,
				  action == ADD ? HTTP_PUT
				  : body	? HTTP_PATCH
						: HTTP_DELETE,
				  body, API "/schedules/%s", name),
			 body ? print_schedules : words_print_removed);
	return EXIT_SUCCESS;
}
