#include "test/support/fixture.h"
#include "test/support/test.h"

#include <math.h>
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

static void assert_survives(const struct mission_file *file)
{
	char *text = mission_file_write(file);
	struct mission_file again = fixture_mission(text);
	char *text_again = mission_file_write(&again);

	if (mission_file_item_count(&again) != mission_file_item_count(file) || again.omitted ||
	    strcmp(text, text_again) != 0)
		ck_abort_msg("this did not read back: %.2000s", text);
	mission_file_clear(&again);
	free(text);
	free(text_again);
}

static void assert_is_at(const struct mission_item *item, double lat, double lon, double hold)
{
	ck_assert(item->action == MISSION_WAYPOINT && item->datum == DATUM_HOME);
	ck_assert(item->point.lat == lat && item->point.lon == lon);
	ck_assert(item->altitude == 16 && item->hold == hold && isnan(item->speed));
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
	struct mission_file file = fixture_mission(dialects[_i]);
	const struct mission *route = &file.missions->route;

	ck_assert(file.count == 1 && route->count == 3 && !file.omitted && !file.notes);
	assert_is_at(&route->items[0], 47.1, -8.1, 0);
	assert_is_at(&route->items[1], 47.2, -8.2, 5);
	assert_is_at(&route->items[2], 47.3, -8.3, 0);
	mission_file_clear(&file);
}
END_TEST

START_TEST(every_action_bit_and_approach_survives_both_of_inavs_formats)
{
	struct mission_file file = fixture_mission(fixture_text(FIXTURE_EVERY_ACTION));
	const struct mission_approach *approach = &file.missions[1].approach;
	const int places[] = { 0, 2, 4, 5 };
	char *xml = mission_file_write(&file);
	struct error error;

	ck_assert_uint_eq(file.count, 2);
	for (int bits = 0; bits < 4; bits++) {
		ck_assert_int_eq(file.missions->rows[places[bits]].mwp.p3, bits);
		ck_assert_int_eq(file.missions->route.items[places[bits]].datum, bits & 1);
	}
	ck_assert(file.missions[1].route.items[0].altitude == 32.25);
	ck_assert(approach->approach_cm == 6000 && approach->land_cm == 500 &&
		  approach->from_right && approach->headings[0] == -270 && !approach->above_sea);
	ck_assert(file.missions->home.lat == 47 && file.missions->home.lon == 8);
	ck_assert(mission_file_convert(&file, MISSION_JSON, &error));

	char *json = mission_file_write(&file);

	mission_file_clear(&file);
	file = fixture_mission(json);
	ck_assert(mission_file_convert(&file, MISSION_XML, &error) && !file.omitted);
	free(json);
	json = mission_file_write(&file);
	ck_assert_str_eq(json, xml);
	free(json);
	free(xml);
	mission_file_clear(&file);
}
END_TEST

static struct mission_file shared(const char *name)
{
	struct mission_file file = fixture_mission(
		fixture_text(test_need_shared(test_text("captures/missions/%s", name))));

	ck_assert(!file.omitted && !file.notes);
	assert_survives(&file);
	return file;
}

START_TEST(public_files_import_right)
{
	struct mission_file files[] = { shared("uppercase.mission"), shared("wpl110.txt"),
					shared("jumps.plan"), shared("multi-meta.mission"),
					shared("multi-sequential.mission") };
	const struct mission *xml = &files[0].missions->route, *wpl = &files[1].missions->route;
	const struct mission_item *plan = files[2].missions->route.items;

	ck_assert(xml->count == 12 && wpl->count == 12 && wpl->items[11].action == MISSION_RETURN);
	for (int i = 0; i < 11; i++)
		ck_assert(geo_distance(xml->items[i].point, wpl->items[i].point) < 0.02 &&
			  wpl->items[i].altitude == 20 && wpl->items[i].datum == DATUM_HOME);
	ck_assert(mission_file_item_count(&files[2]) == 9 && plan[0].datum == DATUM_SEA);
	ck_assert(plan[3].action == MISSION_JUMP && plan[3].jump.target == 5 &&
		  plan[3].jump.repeats == 2 && plan[4].hold == 30);
	for (int i = 3; i < 5; i++)
		ck_assert(files[i].count == 3 && mission_file_item_count(&files[i]) == 10 &&
			  files[i].missions[1].route.items[5].jump.target == 0);
	for (size_t i = 0; i < ARRAY_LEN(files); i++)
		mission_file_clear(&files[i]);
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
	{ WPL("1 0 1 16 0 0 0 0 47 8 30 1\n"), "line 3: frame 1" },
	{ WPL("1 0 3 16 0 0 0 0 47 nan 30 1\n"), "line 3: the item has no lon" },
	{ "{\"groundStation\": \"QGroundControl\", \"items\": []}", "save it as a .plan" },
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

static bool reads_repeated(const char *item, int times, struct error *error)
{
	char *text;
	size_t length;
	FILE *out = open_memstream(&text, &length);
	struct mission_file file;

	fputs("<mission>", out);
	while (times--)
		fputs(item, out);
	fputs("</mission>", out);
	fclose(out);

	bool ok = mission_file_parse(text, length, &file, error);

	for (int format = MISSION_PLAN; ok && format >= MISSION_XML; format--) {
		ck_assert(mission_file_convert(&file, format, error));
		assert_survives(&file);
	}
	mission_file_clear(&file);
	free(text);
	return ok;
}

START_TEST(the_limits_are_exact)
{
	static const char last[] = "<missionitem action='RTH' flag='165'/>";
	char *huge = memset(xmalloc(MISSION_FILE_MAX_BYTES + 1), '[', MISSION_FILE_MAX_BYTES + 1);
	struct mission_file file;
	struct error error;

	ck_assert(reads_repeated(POINT, MISSION_MAX_ITEMS, &error));
	ck_assert(!reads_repeated(POINT, MISSION_MAX_ITEMS + 1, &error));
	ASSERT_CONTAINS(error.text, "the limit is 10000");
	ck_assert(reads_repeated(last, MISSION_FILE_MAX_MISSIONS, &error));
	ck_assert(!reads_repeated(last, MISSION_FILE_MAX_MISSIONS + 1, &error));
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
			assert_survives(&file);
			if (mission_file_convert(&file, round % 4, &error))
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
	  ONCE(every_action_bit_and_approach_survives_both_of_inavs_formats),
	  ONCE(public_files_import_right), EACH(a_bad_file_is_refused_with_its_cause, bad_files),
	  ONCE(the_limits_are_exact),
	  EACH(a_damaged_file_is_refused_or_survives_a_round_trip, dialects))
