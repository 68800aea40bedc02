#include "libcommon/geo/geo.h"
#include "test/support/test.h"

START_TEST(offsets_cross_the_date_line)
{
	struct geo_point origin = { 60, 179.9999 };
	struct geo_point point = geo_point_at(origin, (struct geo_offset){ -30, 40 });

	ck_assert_double_eq_tol(point.lon, -179.9993814, 1e-7);
	ck_assert_double_eq_tol(geo_distance(origin, point), 50, 1e-6);
	ck_assert_double_eq_tol(geo_bearing(origin, point), 126.87, 0.01);
}
END_TEST

START_TEST(an_origin_is_found_again_from_far_away)
{
	const struct geo_point origin = { 60, 10 };
	const struct geo_offset offset = { 10000, -10000 };
	struct geo_point found = geo_origin_of(geo_point_at(origin, offset), offset);

	ck_assert_double_lt(geo_distance(origin, found), 0.001);
}
END_TEST

TEST_MAIN(20, ONCE(offsets_cross_the_date_line), ONCE(an_origin_is_found_again_from_far_away))
