#include "libcommon/geo/points.h"
#include "test/support/test.h"

#include <stdlib.h>

enum situation { VEHICLE_AT_47_8, POSITION_UNKNOWN, NO_HOME };

static const struct {
	enum situation situation;
	const char *text, *result;
} cases[] = {
	{ VEHICLE_AT_47_8, "40,0 40,-12.5",
	  "[{'north':40.0,'east':0.0},{'north':40.0,'east':-12.5}]" },
	{ VEHICLE_AT_47_8, "47.0010,8.0010 47.002,8 47,8",
	  "{'lat':47.002,'lon':8.0},{'lat':47.0," },
	{ VEHICLE_AT_47_8, "47.01,8.01", "could be metres or degrees: write 47.01m,8.01m or" },
	{ VEHICLE_AT_47_8, "8.0010,47.0010", "could be metres or degrees" },
	{ VEHICLE_AT_47_8, "-122.4194,37.7749", "could be metres or degrees" },
	{ VEHICLE_AT_47_8, "47,8 40,0", "[{'north':47.0,'east':8.0}," },
	{ VEHICLE_AT_47_8, "47m,8m@12", "[{'north':47.0,'east':8.0,'altitude':12.0}]" },
	{ VEHICLE_AT_47_8, "12.3456,7.8901m", "'north':12.3456" },
	{ VEHICLE_AT_47_8, "33.9S, 70.5W", "[{'lat':-33.9,'lon':-70.5}]" },
	{ VEHICLE_AT_47_8, "47°N,8°E;47deg,8deg",
	  "[{'lat':47.0,'lon':8.0},{'lat':47.0,'lon':8.0}]" },
	{ VEHICLE_AT_47_8, "47.001,8.001 40,0", "point 2, '40,0', reads as metres" },
	{ VEHICLE_AT_47_8, "95N,8E", "a latitude is -90 to 90" },
	{ VEHICLE_AT_47_8, "8E,47N", "point 1, '8E,47N', is neither" },
	{ VEHICLE_AT_47_8, "-47S,8E", "is neither" },
	{ VEHICLE_AT_47_8, "47N,8m", "is neither" },
	{ VEHICLE_AT_47_8, "47,001,8,001", "is neither" },
	{ VEHICLE_AT_47_8, "1,2@", "is neither" },
	{ POSITION_UNKNOWN, "47.001,8.001", "'lat'" },
	{ POSITION_UNKNOWN, "4e1,0", "'north':40.0" },
	{ NO_HOME, "47,8", "'lat'" },
	{ NO_HOME, "48.8566,2.3522", "'lat'" },
	{ NO_HOME, "40,20", "could be metres or degrees" },
};

START_TEST(a_place_is_read_one_way_or_refused)
{
	const struct geo_point vehicle = { 47, 8 };
	const struct place_hints hints = { &vehicle, cases[_i].situation != POSITION_UNKNOWN,
					   cases[_i].situation == NO_HOME };
	struct error error;
	json_t *points = points_from_text(cases[_i].text, hints, &error);
	char *text = points ? json_to_text(points) : xstrdup(error.text);

	ASSERT_CONTAINS(test_swap(text, '"', '\''), cases[_i].result);
	free(text);
	json_decref(points);
}

TEST_MAIN(10, EACH(a_place_is_read_one_way_or_refused, cases))
