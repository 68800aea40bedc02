#include "libcommon/mission/path.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#include <math.h>
#include <stdlib.h>

#define MISREAD "test/fixtures/missions/misread/"
#define WHOLE_PLAN "test/fixtures/missions/everything.plan"
#define WPL(rows) "QGC WPL 110\n0\t1\t0\t16\t0\t0\t0\t0\t47\t8\t400\t1\n" rows
#define AT_30 "1 0 3 16 0 0 0 0 47.1 8 30 1\n"

struct result {
	const char *text, *omitted, *notes;
};

static const char *joined(const json_t *sentences)
{
	const char *text = "";

	for (size_t i = 0; i < json_array_size(sentences); i++)
		text = test_text("%s%s\n", text, json_string_value(json_array_get(sentences, i)));
	return text;
}

static struct result convert(const char *text, enum mission_format format)
{
	struct mission_file file = fixture_mission(text);
	struct error error;

	ck_assert_msg(mission_file_convert(&file, format, &error), "%s", error.text);

	char *written = mission_file_write(&file);
	struct result result = { test_text("%s", written), joined(file.omitted),
				 joined(file.notes) };

	free(written);
	mission_file_clear(&file);
	return result;
}

/* Each row of a .mission as "ACTION lat alt p1 p2 p3". */
static const char *rows_of(const char *text)
{
	struct mission_file file = fixture_mission(text);
	const char *rows = "";

	for (size_t i = 0; i < file.missions->route.count; i++) {
		const struct mwp_row *row = &file.missions->rows[i].mwp;

		rows = test_text("%s%s%s %g %g %d %d %d", rows, i ? ", " : "",
				 mwp_action_name(row->action), row->lat, row->alt, row->p1, row->p2,
				 row->p3);
	}
	mission_file_clear(&file);
	return rows;
}

static const struct {
	const char *source, *rows;
	const char *omitted; /* NULL if nothing may be */
} for_inav[] = {
	{ MISREAD "alt-zero-keeps-height.waypoints",
	  "WAYPOINT 47.0004 30 0 0 0, WAYPOINT 47.001 30 0 0 0, POSHOLD_TIME 47.001 30 10 0 0, RTH "
	  "0 0 1 0 0",
	  NULL },
	{ MISREAD "alt-zero-sea-frame.waypoints",
	  "WAYPOINT 47.0004 30 0 0 0, POSHOLD_TIME 47.0004 30 10 0 0, RTH 0 0 1 0 0", NULL },
	{ MISREAD "land-frame-0-alt-0.waypoints",
	  "WAYPOINT 47.0004 30 0 0 0, WAYPOINT 47.001 30 0 0 0, LAND 47.001 30 0 0 0", NULL },
	{ MISREAD "home-in-frame-3.waypoints",
	  "WAYPOINT 47.0004 30 0 0 0, WAYPOINT 47.001 30 0 0 0, RTH 0 0 1 0 0", NULL },
	{ MISREAD "rtl-does-not-land.waypoints",
	  "WAYPOINT 47.0004 30 0 0 0, WAYPOINT 47.001 30 0 0 0, RTH 0 0 1 0 0", NULL },
	{ MISREAD "rtl-then-landing-sequence.waypoints",
	  "WAYPOINT 47.0004 30 800 0 0, RTH 0 0 1 0 0", "line 6: a .mission ends with its return" },
	{ MISREAD "fw-landing-pattern.plan",
	  "WAYPOINT 47.0005 60 0 0 0, WAYPOINT 47.004 60 0 0 0, WAYPOINT 47.0025 40 0 0 0, LAND "
	  "47.0001 40 0 0 0",
	  "item 3: a .mission has no circles" },

	/* A takeoff's height is the one that is kept. */
	{ WPL("1 0 3 22 0 0 0 0 0 0 20 1\n2 0 3 16 0 0 0 0 47.1 8 0 1\n"), "WAYPOINT 47.1 20 0 0 0",
	  "line 3: a .mission has no NAV_TAKEOFF (MAVLink command 22)" },
	{ WPL(AT_30 "2 0 3 20 0 0 0 0 0 0 0 1\n3 0 3 21 0 0 0 0 0 0 0 1\n"),
	  "WAYPOINT 47.1 30 0 0 0, RTH 0 0 1 0 0", NULL },

	/* The ground under a landing: on a hill, below the planned home, and above the aircraft. */
	{ WPL(AT_30 "2 0 0 21 0 0 0 0 47.2 8 412 1\n"),
	  "WAYPOINT 47.1 30 0 0 0, LAND 47.2 30 0 12 0", NULL },
	{ WPL(AT_30 "2 0 0 21 0 0 0 0 47.2 8 1 1\n"), "WAYPOINT 47.1 30 0 0 0, LAND 47.2 30 0 0 0",
	  NULL },
	{ WPL(AT_30 "2 0 3 21 0 0 0 0 47.2 8 100 1\n"),
	  "WAYPOINT 47.1 30 0 0 0, LAND 47.2 30 0 0 0", NULL },

	/* A jump follows its target past what is left out. */
	{ WPL("1 0 3 206 9 0 0 0 0 0 0 1\n2 0 3 178 1 7.5 -1 0 0 0 0 1\n3 0 0 16 0 0 0 0 47.1 8 "
	      "440 1\n"
	      "4 0 3 115 -90 0 0 0 0 0 0 1\n5 0 3 206 0 0 0 0 0 0 0 1\n6 0 3 177 2 3 0 0 0 0 0 "
	      "1\n"),
	  "WAYPOINT 47.1 440 750 0 1, SET_HEAD 0 0 270 0 0, JUMP 0 0 1 3 0",
	  "line 3; line 7: a .mission has no DO_SET_CAM_TRIGG_DIST" },
	{ WPL(AT_30 "2 0 3 16 0 0 0 0 47.2 8 0 1\n3 0 3 16 0 0 0 0 47.3 8 90 1\n4 0 3 177 2 1 0 0 "
		    "0 0 0 1\n"),
	  "WAYPOINT 47.1 30 0 0 0, WAYPOINT 47.2 30 0 0 0, WAYPOINT 47.3 90 0 0 0, JUMP 0 0 2 1 0",
	  "line 6: after this jump line 4 keeps the place or height" },

	/* Autopilots count rows, whatever their numbers say. */
	{ WPL(AT_30 "3 0 3 16 0 0 0 0 47.2 8 30 1\n4 0 3 16 0 0 0 0 47.3 8 30 1\n5 0 3 177 3 1 0 0 "
		    "0 0 0 1\n"),
	  "WAYPOINT 47.1 30 0 0 0, WAYPOINT 47.2 30 0 0 0, WAYPOINT 47.3 30 0 0 0, JUMP 0 0 3 1 0",
	  NULL },
};

START_TEST(a_mission_is_flown_as_its_planner_meant_or_the_difference_is_named)
{
	const char *source = for_inav[_i].source;
	struct result result = convert(*source == 'Q' ? source : fixture_text(source), MISSION_XML);

	ck_assert_str_eq(rows_of(result.text), for_inav[_i].rows);
	if (for_inav[_i].omitted)
		ASSERT_CONTAINS(result.omitted, for_inav[_i].omitted);
	else
		ck_assert_str_eq(result.omitted, "");
}
END_TEST

static const struct {
	const char *text, *words;
} without_safe_height[] = {
	{ WPL("1 0 10 16 0 0 0 0 47 8 30 1\n"), "line 3: a .mission has no height above terrain" },
	{ WPL(AT_30 "2 0 10 16 0 0 0 0 47.2 8 0 1\n"), "line 4: a .mission has no height above" },
	{ WPL("1 0 3 16 0 0 0 0 47 8 0 1\n"), "line 3: the item keeps the height" },
	{ WPL("1 0 3 21 0 0 0 0 47 8 0 1\n"), "line 3: the item keeps the height" },
};

START_TEST(no_height_is_guessed)
{
	struct mission_file file = fixture_mission(without_safe_height[_i].text);
	struct error error;

	ck_assert(!mission_file_convert(&file, MISSION_XML, &error));
	ASSERT_CONTAINS(error.text, without_safe_height[_i].words);
	ck_assert(file.format == MISSION_WPL && file.count == 1);
	mission_file_clear(&file);
}
END_TEST

START_TEST(a_waypoints_file_survives_a_plan_to_the_last_digit)
{
	static const char text[] =
		WPL("1\t0\t3\t22\t15\t0\t0\tNaN\t0\t0\t20\t1\n"
		    "2\t0\t10\t16\t0\t2.5\t0\t0\t47.123456789012344\t8.1\t30\t0\n"
		    "3\t0\t2\t206\t25\t0\t1\t0\t0\t0\t0\t1\n"
		    "4\t0\t1\t42702\t1\t2\t3\t4\t500\t600\t7\t1\n"
		    "5\t0\t3\t19\t5\t0\t0\t0\t0\t0\t0\t1\n"
		    "6\t0\t2\t177\t2\t-1\t0\t0\t0\t0\t0\t1\n");
	struct result plan = convert(text, MISSION_PLAN), back = convert(plan.text, MISSION_WPL);

	ck_assert_str_eq(back.text, text);
	ck_assert(!*plan.omitted && !*plan.notes && !*back.omitted);
}
END_TEST

START_TEST(all_of_a_plan_is_read_and_written_again)
{
	const char *text = fixture_text(WHOLE_PLAN);
	struct mission_file file = fixture_mission(text);
	const struct mission_item *items = file.missions->route.items;
	json_t *before = json_loads(text, 0, NULL);
	json_t *after = json_loads(convert(text, MISSION_PLAN).text, 0, NULL);

	ck_assert(before && json_equal(before, after) && !file.omitted);
	ck_assert(items[0].action == MISSION_TAKEOFF && items[0].altitude == 20);
	ck_assert(items[1].datum == DATUM_GROUND && items[2].command == 206);
	ck_assert(items[3].action == MISSION_PATTERN && items[5].jump.target == 4);
	ck_assert(items[9].action == MISSION_LAND && items[8].speed == 14);
	ck_assert(file.zone_count == 2 && file.zones[0].stay_inside &&
		  file.zones[0].points.count == 3 && !file.zones[1].stay_inside &&
		  file.zones[1].radius == 25);
	ck_assert(file.rally_points.count == 1 && file.rally_points.items->altitude == 35);
	ck_assert(file.missions->home.lat == 47 && file.missions->home_altitude == 400);
	json_decref(before);
	json_decref(after);
	mission_file_clear(&file);
}
END_TEST

START_TEST(a_waypoints_file_names_what_only_a_plan_holds)
{
	struct result result = convert(fixture_text(WHOLE_PLAN), MISSION_WPL);

	ck_assert_str_eq(result.omitted,
			 "item 3: only QGroundControl can work out the points of this "
			 "StructureScan, so it is not flown\n"
			 "only a .plan holds a geofence, so its 2 zones are left out\n"
			 "only a .plan holds rally points, so its 1 is left out\n");

	/* To PX4 a height of 0 is one, and must not become ArduPilot's "as before". */
	ASSERT_CONTAINS(result.text,
			"4\t0\t3\t16\t0\t0\t0\tNaN\t47.002\t8\t0.01\t1\n5\t0\t2\t177\t4\t1\t");
}
END_TEST

START_TEST(inavs_mission_survives_mavlinks_formats)
{
	static const char text[] = "<mission><missionitem action='WAYPOINT' lat='47.1' lon='8' "
				   "alt='30' parameter1='450'/>"
				   "<missionitem action='SET_POI' lat='47.15' lon='8' alt='0'/>"
				   "<missionitem action='POSHOLD_TIME' lat='47.2' lon='8' "
				   "alt='440' parameter1='5' parameter3='1'/>"
				   "<missionitem action='SET_HEAD' parameter1='-1'/>"
				   "<missionitem action='JUMP' parameter1='1' parameter2='2'/>"
				   "<missionitem action='LAND' lat='47.3' lon='8' alt='440' "
				   "parameter2='405' parameter3='1'/></mission>";

	for (int format = MISSION_WPL; format <= MISSION_PLAN; format++) {
		struct result there = convert(text, format),
			      back = convert(there.text, MISSION_XML);

		ck_assert_str_eq(rows_of(back.text), rows_of(text));
		ck_assert(!*there.omitted && !*back.omitted);
	}
}
END_TEST

START_TEST(mavlinks_formats_name_what_only_inavs_hold)
{
	struct result result = convert(fixture_text(FIXTURE_EVERY_ACTION), MISSION_WPL);

	ASSERT_CONTAINS(result.omitted, "only the first of 2");
	ASSERT_CONTAINS(result.omitted, "line 9; line 10: MAVLink has no user actions");
	ASSERT_CONTAINS(result.omitted, "line 10: MAVLink has no point that follows home");
	ASSERT_CONTAINS(
		convert("<mission><missionitem action='RTH'/></mission>", MISSION_PLAN).omitted,
		"a copter will land there");
}
END_TEST

START_TEST(the_path_has_every_leg_and_height)
{
	struct mission_file file = fixture_mission(
		WPL("1 0 3 22 0 0 0 0 0 0 20 1\n2 0 3 178 1 5 -1 0 0 0 0 1\n"
		    "3 0 0 16 0 0 0 0 47.5 8 450 1\n4 0 10 16 0 0 0 0 47.25 8 30 1\n"
		    "5 0 3 177 2 1 0 0 0 0 0 1\n6 0 3 20 0 0 0 0 0 0 0 1\n"));
	json_t *path = mission_file_path(&file, (struct geo_point){ 46, 7 }, 410);
	json_t *wanted = json_pack("{s[[ff][ff][ff][ff][ff]] s[ffn]}", "points", 47.5, 8.0, 47.25,
				   8.0, 47.5, 8.0, 47.25, 8.0, 46.0, 7.0, "heights", 20.0, 40.0);

	ck_assert(json_equal(path, wanted));
	json_decref(path);
	json_decref(wanted);
	mission_file_clear(&file);
}
END_TEST

TEST_MAIN(30, EACH(a_mission_is_flown_as_its_planner_meant_or_the_difference_is_named, for_inav),
	  EACH(no_height_is_guessed, without_safe_height),
	  ONCE(a_waypoints_file_survives_a_plan_to_the_last_digit),
	  ONCE(all_of_a_plan_is_read_and_written_again),
	  ONCE(a_waypoints_file_names_what_only_a_plan_holds),
	  ONCE(inavs_mission_survives_mavlinks_formats),
	  ONCE(mavlinks_formats_name_what_only_inavs_hold), ONCE(the_path_has_every_leg_and_height))
