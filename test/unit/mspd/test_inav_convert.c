#include "mspd/inav/convert.h"
#include "mspd/inav/flyable.h"
#include "test/support/fixture.h"
#include "test/support/test.h"

#include <stdlib.h>

#define XML(items) "<mission>" items "</mission>"
#define POINT "<missionitem action='WAYPOINT' lat='47' lon='8' alt='30'/>"
#define JUMP(to) "<missionitem action='JUMP' parameter1='" #to "' parameter2='1'/>"

static bool convert(const char *text, enum msp_platform platform, struct msp_mission *out,
		    struct error *error)
{
	static struct aircraft aircraft;
	struct mission_file file = fixture_mission(text);

	aircraft.identity.platform = platform;

	bool ok = convert_from_file(&aircraft, &file, out, error);

	mission_file_clear(&file);
	return ok;
}

START_TEST(a_file_comes_back_from_the_wire_as_it_was)
{
	const char *text = fixture_text(FIXTURE_EVERY_ACTION);
	struct msp_mission mission;
	struct error error;

	ck_assert(convert(text, MSP_PLATFORM_AIRPLANE, &mission, &error));
	ck_assert(msp_mission_is_flyable(&mission, &error) && mission.count == 12);
	ck_assert(
		msp_waypoint_equal(&mission.items[11],
				   &(struct msp_waypoint){ 12, MSP_ACTION_LAND, 469999000, 80001000,
							   2000, 0, -2, 0, MSP_WP_FLAG_LAST }));

	json_t *json = convert_to_json(&mission);
	char *again = json_to_text(json);

	ck_assert_str_eq(fixture_mission_rows(again), fixture_mission_rows(text));
	free(again);
	json_decref(json);
}
END_TEST

START_TEST(a_file_is_read_for_the_aircraft_that_will_fly_it)
{
	const char *returns =
		fixture_text("test/fixtures/missions/misread/rtl-does-not-land.waypoints");
	const char *no_height = "QGC WPL 110\n1 0 3 16 0 0 0 0 47 8 0 1\n";
	struct msp_mission mission;
	struct error error;

	ck_assert(convert(returns, MSP_PLATFORM_MULTIROTOR, &mission, &error));
	ck_assert_int_eq(mission.items[2].p1, 1);
	ck_assert(convert(returns, MSP_PLATFORM_AIRPLANE, &mission, &error));
	ck_assert_int_eq(mission.items[2].p1, 0);
	ck_assert(convert(no_height, MSP_PLATFORM_ROVER, &mission, &error));
	ck_assert(!convert(no_height, MSP_PLATFORM_MULTIROTOR, &mission, &error));
}
END_TEST

START_TEST(inavs_limits_are_exact)
{
	const char *items = "", *parts = "";
	struct msp_mission mission;
	struct error error;

	for (int i = 0; i < MSP_MAX_WAYPOINTS; i++)
		items = test_text("%s" POINT, items);
	for (int i = 0; i < MSP_MAX_PARTS; i++)
		parts = test_text("%s<missionitem action='RTH' flag='165'/>", parts);
	ck_assert(convert(test_text(XML("%s"), items), 0, &mission, &error));
	ck_assert(!convert(test_text(XML("%s" POINT), items), 0, &mission, &error));
	ASSERT_CONTAINS(error.text, "121 items, and iNAV holds 120");
	ck_assert(convert(test_text(XML("%s"), parts), 0, &mission, &error));
	ck_assert(!convert(test_text(XML("%s" POINT), parts), 0, &mission, &error));
	ASSERT_CONTAINS(error.text, "10 missions, and iNAV holds 9");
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
	{ XML(POINT "<missionitem action='RTH' parameter1='1'/>" POINT),
	  "item 2: iNAV takes whether" },
	{ XML(POINT "<missionitem action='RTH'/>" POINT JUMP(1)), "make the RTH the last item" },
	{ "QGC WPL 110\n1 0 10 16 0 0 0 0 47 8 30 1\n",
	  "line 2: a .mission has no height above terrain" },
};

START_TEST(what_inav_would_refuse_is_named)
{
	struct msp_mission mission;
	struct error error;

	ck_assert(!convert(unflyable[_i].text, MSP_PLATFORM_MULTIROTOR, &mission, &error) ||
		  !msp_mission_is_flyable(&mission, &error));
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
	struct msp_mission mission;
	struct error error;

	ck_assert(convert(ends[_i].text, MSP_PLATFORM_MULTIROTOR, &mission, &error));
	ck_assert_int_eq(msp_mission_has_firm_end(&mission, 3, &error), ends[_i].firm);
}
END_TEST

TEST_MAIN(30, ONCE(a_file_comes_back_from_the_wire_as_it_was),
	  ONCE(a_file_is_read_for_the_aircraft_that_will_fly_it), ONCE(inavs_limits_are_exact),
	  EACH(what_inav_would_refuse_is_named, unflyable),
	  EACH(a_mission_that_inav_could_run_past_is_named, ends))
