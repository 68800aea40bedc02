#include "test/system/plugins/looking.h"

#include "libcommon/geo/geo.h"

#include <math.h>

enum { POLL_US = 100000 };

static json_t *view_of(const struct stack *stack, const char *vehicle)
{
	return api_call(&stack->admin, "GET", test_text("/drones/%s", vehicle), NULL).json;
}

struct process *looking_start_camera(const struct stack *stack, const char *vehicle, double north,
				     double east, const char *walk)
{
	WAIT_UNTIL(json_get_bool(json_object_get(view_of(stack, vehicle), "position"), "valid"),
		   30);

	const json_t *view = view_of(stack, vehicle);
	const json_t *gps = json_object_get(view, "gps"), *at = json_object_get(view, "position");
	bool rover = strcmp(json_get_text(view, "kind"), "rover") == 0;
	struct geo_point place = geo_point_at(
		(struct geo_point){ json_get_number(gps, "lat"), json_get_number(gps, "lon") },
		(struct geo_offset){ north - json_get_number(at, "north"),
				     east - json_get_number(at, "east") });
	struct process *camerad = process_start(
		stack->dir,
		ARGS("camerad", "--simulate", vehicle, "--mount",
		     test_text("%s=%s", vehicle, rover ? "10,70,1" : "45,70"), "--sim-target",
		     test_text("person:%.7f,%.7f%s", place.lat, place.lon, walk)));

	WAIT_UNTIL(json_is_object(json_object_get(view_of(stack, vehicle), "detections")), 30);
	return camerad;
}

void looking_start_plugin(const struct stack *stack, const char *plugin)
{
	const char *path = test_text("/plugins/%s/args", plugin);

	process_start(stack->dir, ARGS(test_text("muster-%s", plugin)));
	WAIT_UNTIL(api_call(&stack->admin, "GET", path, NULL).status == 200, 30);
}

struct aircraft looking_start_aircraft(struct aircraft_kind kind, const char *plugin)
{
	struct aircraft aircraft =
		aircraft_start(kind, ARGS("--authority", "modes"),
			       kind.real ? NULL
					 : ARGS("--home", "47,8,450", "--pilot", "auto", "--set",
						"nav_wp_mission_restart=START", "--set",
						"nav_rth_allow_landing=ALWAYS"));

	looking_start_plugin(&aircraft.stack, plugin);
	WAIT_UNTIL_DOING(
		json_get_bool(json_object_get(aircraft_get(&aircraft, ""), "commands"), "takeoff"),
		60, usleep(POLL_US));
	return aircraft;
}

json_t *looking_report(const struct stack *stack, const char *plugin, const char *id)
{
	return API_GET(&stack->admin, test_text("/plugins/%s/reports/%s", plugin, id));
}

static const char *corner(double north, double east)
{
	struct geo_point point =
		geo_point_at((struct geo_point){ 47, 8 }, (struct geo_offset){ north, east });

	return test_text("[%.7f,%.7f]", point.lat, point.lon);
}

void looking_set_fence(const struct stack *stack, double south, double north, double west,
		       double east)
{
	API_EXPECT(&stack->admin, 200, "PUT", "/geofence",
		   test_text("{\"inclusion\":[%s,%s,%s,%s]}", corner(south, west),
			     corner(north, west), corner(north, east), corner(south, east)));
}

void looking_expect_found(const struct stack *stack, const json_t *report, double north,
			  double east)
{
	const json_t *found = json_array_get(json_object_get(report, "found"), 0);
	const char *photo =
		test_text("/plugins/search/reports/%s/photos/%d.jpg", json_get_text(report, "id"),
			  (int)json_get_integer(found, "photo"));

	ck_assert_msg(found, "%s", json_get_text(report, "summary"));
	ck_assert_str_eq(json_get_text(found, "label"), "person");
	ck_assert_double_lt(hypot(json_get_number(found, "north") - north,
				  json_get_number(found, "east") - east),
			    4);
	ck_assert_mem_eq(api_call(&stack->admin, "GET", photo, NULL).text, "\xff\xd8", 2);
}

void looking_await_text(const struct stack *stack, const char *id, const char *part)
{
	const char *path = test_text("/jobs/%s", id);
	const json_t *job;

	WAIT_UNTIL_DOING(strstr(json_get_text(job = API_GET(&stack->admin, path), "text"), part) ||
				 *json_get_text(job, "result"),
			 120, usleep(POLL_US));
	ck_assert_msg(strstr(json_get_text(job, "text"), part), "it ended before '%s': %s", part,
		      json_get_text(job, "reason"));
}
