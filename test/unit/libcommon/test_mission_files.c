#include "test/support/fixture.h"
#include "test/support/test.h"

#include <stdlib.h>

#define XML(items) "<mission>" items "</mission>"
#define POINT "<missionitem action='WAYPOINT' lat='47' lon='8' alt='30'/>"
#define JUMP(to) "<missionitem action='JUMP' parameter1='" #to "' parameter2='1'/>"
#define WPL(rows) "QGC WPL 110\n0\t1\t0\t16\t0\t0\t0\t0\t47\t8\t400\t1\n" rows
/* As a spreadsheet saves it: with quotes `q`, the separator `s`, and every row filled out. */
#define CELLS(q, s, a, b, c, d) q a q s q b q s q c q s q d q
#define ROW(q, s, id, command, wait, lat, lon) \
	CELLS(q, s, id, "0", "3", command)     \
	s CELLS(q, s, wait, "0", "0", "0") s CELLS(q, s, lat, lon, "16", "1") "\r\n"
#define SHEET(q, s)                                                                                \
	CELLS(q, s, "QGC WPL 110", "", "", "")                                                     \
	"\r\n" ROW(q, s, "1", "16", "0", "47.1", "-8.1") ROW(q, s, "2", "19", "5", "47.2", "-8.2") \
		ROW(q, s, "3", "16", "0", "47.3", "-8.3") CELLS(q, s, "", "", "", "")
#define PLAN(items) "{\"fileType\": \"Plan\", \"mission\": {\"items\": [" items "]}}"
#define SIMPLE(more)                                                                      \
	"{\"type\": \"SimpleItem\", \"command\": 16, \"params\": [0, 0, 0, null, 47, 8, " \
	"30], " more "}"

static struct mission_file parse(const char *text)
{
	struct mission_file file;
	struct error error;

	ck_assert_msg(mission_file_parse(text, strlen(text), &file, &error), "%s", error.text);
	return file;
}

static struct msp_mission shared(const char *name)
{
	struct mission_file file =
		parse(fixture_text(test_need_shared(test_text("captures/missions/%s", name))));
	struct error error;

	ck_assert(!file.omitted && !file.notes);
	ck_assert_msg(msp_mission_is_flyable(&file.mission, &error), "%s", error.text);
	return file.mission;
}

static const char *remark(const json_t *list, size_t index)
{
	return json_string_value(json_array_get(list, index)) ?: "";
}

static void assert_survives(const struct mission_file *file)
{
	for (int format = MISSION_XML; format <= MISSION_JSON; format++) {
		char *text = mission_file_write(file, format);
		struct mission_file again = parse(text);
		char *text_again = mission_file_write(&again, format);

		if (!msp_mission_items_equal(&again.mission, &file->mission) || again.omitted ||
		    strcmp(text, text_again) != 0)
			ck_abort_msg("this did not read back: %.2000s", text);
		mission_file_clear(&again);
		free(text);
		free(text_again);
	}
}

static const char *const dialects[] = {
	XML("<missionitem no='1' action='WAYPOINT' lat='47.1' lon='-8.1' alt='16' parameter1='0' "
	    "parameter2='0' parameter3='0' flag='0'/>"
	    "<missionitem no='2' action='POSHOLD_TIME' lat='47.2' lon='-8.2' alt='16' "
	    "parameter1='5'/>"
	    "<missionitem no='3' action='WAYPOINT' lat='47.3' lon='-8.3' alt='16' flag='165'/>"),
	"\xef\xbb\xbf\r\n<?xml version='1.0'?><!-- x --><MISSION><VERSION value='42'></VERSION>"
	"<MISSIONITEM alt='16.0' lon='-8.100000000000001' lat=' 47.1 ' action='WAYPOINT' "
	"no='1'></MISSIONITEM>"
	"<MISSIONITEM alt='16.0' parameter1='5' lon='-8.2' lat='47.2' action='PH_TIME' no='2'/>"
	"<MISSIONITEM alt='16.0' lon='-8.3' lat='47.3' action='waypoint' no='3'/></MISSION>",
	"{\"mission\": [{\"action\": \"WAYPOINT\", \"lat\": 47.1, \"lon\": \"-8.1\", \"alt\": 16},"
	"{\"action\": \"POSHOLD_TIME\", \"lat\": 47.2, \"lon\": -8.2, \"alt\": 16.0, \"P1\": 5.0},"
	"{\"action\": \"WAYPOINT\", \"lat\": 47.3, \"lon\": -8.3, \"alt\": 16, \"flag\": null}]}",
	WPL("1 0 3 16 0 0 0 nan 47.1 -8.1 16 1\r\n\r\n2\t0\t3\t19\t5\t0\t0\t0\t47.2\t-8.2\t16\t1\r"
	    "3\t0\t3\t16\t0\t0\t0\t0\t47.3\t-8.3\t16.000000\t1"),
	SHEET("\"", "\t"),
	SHEET("\"", ","),
	SHEET("", ";"),
	XML("<missionitem action=' WAYPOINT ' lat='47.1' lon='-8.1' alt='16'/>"
	    "<missionitem action='PH_TIME ' lat='47.2' lon='-8.2' alt='16' parameter1='5'/>"
	    "<missionitem action='WAYPOINT' lat='47.3' lon='-8.3' alt='16'/>"),
	"{\"filetype\": \"plan\", \"Mission\": {\"Items\": ["
	"{\"Command\": 16, \"Frame\": 3, \"Params\": [0, 0, 0, null, 47.1, -8.1, 16]},"
	"{\"command\": 19, \"frame\": 3, \"params\": [5, 0, 0, null, 47.2, -8.2, 16]},"
	"{\"command\": 16, \"frame\": 3, \"params\": [0, 0, 0, null, 47.3, -8.3, 16]}]}}",
};

START_TEST(every_dialect_gives_the_same_points)
{
	const struct msp_mission expected = {
		.items = { { 1, MSP_ACTION_WAYPOINT, 471000000, -81000000, 1600, 0, 0, 0, 0 },
			   { 2, MSP_ACTION_POSHOLD_TIME, 472000000, -82000000, 1600, 5, 0, 0, 0 },
			   { 3, MSP_ACTION_WAYPOINT, 473000000, -83000000, 1600, 0, 0, 0, 165 } },
		.count = 3,
	};
	struct mission_file file = parse(dialects[_i]);

	ck_assert(msp_mission_items_equal(&file.mission, &expected));
	ck_assert(!file.omitted && !file.notes);
}
END_TEST

START_TEST(every_action_bit_and_approach_survives_both_formats)
{
	struct mission_file file = parse(fixture_text(FIXTURE_EVERY_ACTION));
	const struct mission_approach *approach = &file.mission.approaches[1];
	const int places[] = { 0, 2, 4, 5 };

	ck_assert_int_eq(msp_part_count(&file.mission), 2);
	for (int bits = 0; bits < 4; bits++) {
		ck_assert_int_eq(file.mission.items[places[bits]].p3, bits);
		ck_assert_int_eq(file.mission.items[places[bits]].altitude_cm, 5000);
	}
	ck_assert_int_eq(file.mission.items[8].altitude_cm, 3225);
	ck_assert(approach->approach_cm == 6000 && approach->land_cm == 500 &&
		  approach->from_right && approach->headings[0] == -270 && !approach->above_sea);
	ck_assert(file.homes[0].lat == 47 && file.homes[0].lon == 8);
	file.mission.items[9].action = MSP_ACTION_POSHOLD_UNLIM;
	assert_survives(&file);
}
END_TEST

START_TEST(public_files_import_right)
{
	struct msp_mission xml = shared("uppercase.mission"), wpl = shared("wpl110.txt");
	struct msp_mission plan = shared("jumps.plan");

	ck_assert(xml.count == 12 && wpl.count == 12);
	for (int i = 0; i < 11; i++)
		ck_assert(abs(xml.items[i].lat_e7 - wpl.items[i].lat_e7) <= 1 &&
			  abs(xml.items[i].lon_e7 - wpl.items[i].lon_e7) <= 1 &&
			  wpl.items[i].altitude_cm == 2000 && wpl.items[i].p3 == 0);
	ck_assert(wpl.items[11].action == MSP_ACTION_RTH && wpl.items[11].flag == MSP_WP_FLAG_LAST);

	ck_assert_int_eq(plan.count, 9);
	ck_assert(plan.items[0].p3 == MSP_WP_P3_ABOVE_SEA && plan.items[0].lat_e7 == 545430473);
	ck_assert(plan.items[3].action == MSP_ACTION_JUMP && plan.items[3].p1 == 6 &&
		  plan.items[3].p2 == 2);
	ck_assert(plan.items[4].action == MSP_ACTION_POSHOLD_TIME && plan.items[4].p1 == 30);
	for (int i = 0; i < 2; i++) {
		struct msp_mission multi =
			shared(i ? "multi-meta.mission" : "multi-sequential.mission");
		struct msp_part second = msp_next_part(&multi, msp_first_part(&multi));

		ck_assert(multi.count == 10 && msp_part_count(&multi) == 3);
		ck_assert(second.first == 3 && second.count == 6 && multi.items[8].p1 == 1);
		assert_survives(&(struct mission_file){ .mission = multi });
	}
}
END_TEST

START_TEST(mavlink_items_are_translated_or_named)
{
	struct mission_file file = parse(WPL("1 0 3 22 0 0 0 0 0 0 20 1\n"
					     "2 0 3 178 1 7.5 -1 0 0 0 0 1\n"
					     "3 0 3 16 0 0 0 0 47.1 8.1 30 1\n"
					     "4 0 3 206 25 0 0 0 0 0 0 1\n"
					     "5 0 3 115 -90 0 0 0 0 0 0 1\n"
					     "6 0 0 16 0 0 0 0 47.2 8.2 440 1\n"
					     "7 0 3 177 2 3 0 0 0 0 0 1\n"
					     "8 0 3 21 0 0 0 0 0 0 0 1\n"));
	const struct msp_waypoint *items = file.mission.items;

	ck_assert_uint_eq(json_array_size(file.omitted), 2);
	ck_assert_str_eq(remark(file.omitted, 0),
			 "line 3: iNAV cannot fly NAV_TAKEOFF (MAVLink command 22)");
	ASSERT_CONTAINS(remark(file.omitted, 1), "line 6: iNAV cannot fly DO_SET_CAM_TRIGG_DIST");
	ck_assert_int_eq(file.mission.count, 5);
	ck_assert(items[0].p1 == 750 && items[1].p1 == 270 && items[2].p3 == MSP_WP_P3_ABOVE_SEA);
	ck_assert(items[3].action == MSP_ACTION_JUMP && items[3].p1 == 1 && items[3].p2 == 3);

	/* It lands where it is, from the height that it has, on ground as high as home's. */
	ck_assert(items[4].action == MSP_ACTION_LAND && items[4].lat_e7 == 472000000 &&
		  items[4].altitude_cm == 44000 && items[4].p2 == 400 && items[4].p3 == 1);
	mission_file_clear(&file);

	file = parse(WPL("1 0 3 20 0 0 0 0 0 0 0 1\n2 0 3 21 0 0 0 0 0 0 0 1\n"));
	ck_assert(file.mission.count == 1 && file.mission.items[0].p1 == 1);

	file = parse(PLAN(
		"{\"type\": \"ComplexItem\", \"TransectStyleComplexItem\": {\"Items\": [" SIMPLE(
			"\"frame\": 3") "]}}, {\"type\": \"ComplexItem\", \"complexItemType\": "
					"\"StructureScan\"}"));
	ck_assert_int_eq(file.mission.count, 1);
	ASSERT_CONTAINS(remark(file.omitted, 0),
			"item 2: the file holds no points for this StructureScan");
	mission_file_clear(&file);
}
END_TEST

static const struct {
	const char *text, *words;
} bad_files[] = {
	{ " \n", "empty" },
	{ "lat,lon\n47,8\n", "not a mission file" },
	{ "{\n\xc2\xa0}", "line 2: string or '}' expected near '\xc2\xa0', which is a no-break" },
	{ PLAN(SIMPLE("\"doJumpId\": 1")), "item 1: the item has no frame" },
	{ "<gpx/>", "its root is <gpx>" },
	{ XML(""), "holds no item" },
	{ "\n<mission>\n" POINT, "line 3: not valid XML" },
	{ "<!DOCTYPE m [<!ENTITY a 'b'>]>" XML(POINT), "DOCTYPE" },
	{ XML("<a><a><a><a><a><a><a><a><a><a><a><a><a><a><a><a>"), "nested" },
	{ XML("<missionitem action='ORBIT'/>"), "no action 'ORBIT'" },
	{ XML("<missionitem action='WAYPOINT' lat='47' lon='8'/>"), "has no alt" },
	{ XML("<missionitem action='WAYPOINT' lat='47,5' lon='8' alt='9'/>"), "with a point" },
	{ XML("<missionitem action='WAYPOINT' lat='97' lon='8' alt='9'/>"), "lat is 97" },
	{ XML("<missionitem action='RTH' parameter1='40000'/>"), "parameter 1 is 40000" },
	{ XML(POINT "<missionitem no='7' action='SET_HEAD'/>" JUMP(1)), "out of sequence" },
	{ "{\"mission\": [{\"action\": \"RTH\", \"p1\": true}]}", "item 1: p1 is not a number" },
	{ "{\"type\": \"FeatureCollection\"}", "no array named mission" },
	{ "QGC WPL 120\n", "only QGC WPL 110" },
	{ WPL("1 0 3 16 0 0 0 0 47 8\n"), "line 3: 10 columns" },
	{ WPL("1;0;3;16;0;0;0;0;47,1;8,1;30;1\n"), "write decimals with a point" },
	{ WPL("1,0,3,16,0,0,0,0,\"47,1\",8,30,1\n"), "13 columns" },
	{ WPL("1 0 10 16 0 0 0 0 47 8 30 1\n"), "above terrain" },
	{ WPL("1 0 3 177 9 1 0 0 0 0 0 1\n"), "item 9, which is not there" },
	{ PLAN(SIMPLE("\"frame\": 3, \"AltitudeMode\": 2")), "AltitudeMode says above sea" },
};

START_TEST(a_bad_file_is_refused_with_its_cause)
{
	struct mission_file file;
	struct error error;

	ck_assert(
		!mission_file_parse(bad_files[_i].text, strlen(bad_files[_i].text), &file, &error));
	ASSERT_CONTAINS(error.text, bad_files[_i].words);
}
END_TEST

static const struct {
	const char *text, *words;
} unflyable[] = {
	{ XML(POINT "<missionitem action='PH_UNLIM' lat='1' lon='1' alt='9'/>"),
	  "item 2: iNAV cannot fly POSHOLD_UNLIM" },
	{ XML(JUMP(3) POINT POINT), "begin with a JUMP" },
	{ XML(POINT POINT JUMP(2)), "neighbouring" },
	{ XML(POINT POINT JUMP(9)), "not there" },
	{ XML("<missionitem action='SET_HEAD'/>" POINT JUMP(1)), "only to a WAYPOINT" },
	{ XML("<missionitem action='RTH' flag='165'/><missionitem action='RTH'/>"), "lone RTH" },
};

START_TEST(what_inav_would_refuse_is_named)
{
	struct msp_mission mission = fixture_mission(unflyable[_i].text);
	struct error error;

	ck_assert(!msp_mission_is_flyable(&mission, &error));
	ASSERT_CONTAINS(error.text, unflyable[_i].words);
}
END_TEST

#define ITEM(action, lat, p1) \
	"<missionitem action='" action "' lat='" lat "' lon='8' alt='9' parameter1='" p1 "'/>"
#define HERE ITEM("WAYPOINT", "47", "0")

static const struct {
	const char *text;
	bool firm;
} ends[] = {
	{ XML(HERE), false },
	{ XML(HERE ITEM("WAYPOINT", "47.00005", "0")), false },
	{ XML(HERE ITEM("POSHOLD_TIME", "47", "0")), false },
	{ XML(HERE "<missionitem action='SET_HEAD'/>"), false },
	{ XML("<missionitem action='RTH' flag='165'/>" HERE), false },
	{ XML(HERE ITEM("WAYPOINT", "47.00006", "0")), true },
	{ XML(HERE ITEM("POSHOLD_TIME", "47", "1")), true },
	{ XML("<missionitem action='SET_HEAD'/>" HERE), true },
	{ XML(HERE "<missionitem action='RTH'/>"), true },
	{ XML(ITEM("LAND", "47", "0")), true },
};

START_TEST(a_mission_that_inav_could_run_past_is_named)
{
	struct msp_mission mission = fixture_mission(ends[_i].text);
	struct error error;

	ck_assert_int_eq(msp_mission_has_firm_end(&mission, 3, &error), ends[_i].firm);
}
END_TEST

START_TEST(the_limits_are_exact)
{
	const char *items = "", *parts = "";
	char *huge = memset(xmalloc(MISSION_FILE_MAX_BYTES + 1), '[', MISSION_FILE_MAX_BYTES + 1);
	struct mission_file file;
	struct error error;

	for (int i = 0; i < MSP_MAX_WAYPOINTS; i++)
		items = test_text("%s" POINT, items);
	ck_assert_int_eq(fixture_mission(test_text(XML("%s"), items)).count, MSP_MAX_WAYPOINTS);
	items = test_text(XML("%s" POINT), items);
	ck_assert(!mission_file_parse(items, strlen(items), &file, &error));
	ASSERT_CONTAINS(error.text, "iNAV holds 120");
	for (int i = 0; i < MSP_MAX_PARTS; i++)
		parts = test_text("%s<missionitem action='RTH' flag='165'/>", parts);
	file.mission = fixture_mission(test_text(XML("%s"), parts));
	ck_assert_int_eq(msp_part_count(&file.mission), MSP_MAX_PARTS);
	parts = test_text(XML("%s" POINT), parts);
	ck_assert(!mission_file_parse(parts, strlen(parts), &file, &error));
	ASSERT_CONTAINS(error.text, "too many missions");

	for (int i = 0; i < 4; i++)
		huge[i] = "{\"\":"[i];
	ck_assert(!mission_file_parse(huge, MISSION_FILE_MAX_BYTES, &file, &error));
	ASSERT_CONTAINS(error.text, "depth");
	ck_assert(!mission_file_parse(huge, MISSION_FILE_MAX_BYTES + 1, &file, &error));
	ASSERT_CONTAINS(error.text, "larger than");
	free(huge);
}
END_TEST

START_TEST(a_damaged_file_is_refused_or_survives_a_round_trip)
{
	static const char alphabet[] = "0123456789-.e<>/'\"{}[],:\n\t x";
	const char *sound = _i ? dialects[_i] : fixture_text(FIXTURE_EVERY_ACTION);
	unsigned seed = 1;
	int taken = 0;

	for (int round = 0; round < 2000; round++) {
		size_t length = round % 8 ? strlen(sound) : 1 + rand_r(&seed) % strlen(sound);
		char *bytes = xmemdup(sound, length);
		struct mission_file file;
		struct error error;

		bytes[rand_r(&seed) % length] = alphabet[rand_r(&seed) % (sizeof(alphabet) - 1)];
		if (mission_file_parse(bytes, length, &file, &error)) {
			msp_mission_is_flyable(&file.mission, &error);
			assert_survives(&file);
			mission_file_clear(&file);
			taken++;
		}
		free(bytes);
	}
	ck_assert_int_gt(taken, 0);
}
END_TEST

TEST_MAIN(60, EACH(every_dialect_gives_the_same_points, dialects),
	  ONCE(every_action_bit_and_approach_survives_both_formats),
	  ONCE(public_files_import_right), ONCE(mavlink_items_are_translated_or_named),
	  EACH(a_bad_file_is_refused_with_its_cause, bad_files),
	  EACH(what_inav_would_refuse_is_named, unflyable),
	  EACH(a_mission_that_inav_could_run_past_is_named, ends), ONCE(the_limits_are_exact),
	  EACH(a_damaged_file_is_refused_or_survives_a_round_trip, dialects))
