#include "plugins/search/area.h"
#include "test/support/test.h"

#include <math.h>

static const struct area areas[] = {
	{ 4, { { 0, 0 }, { 100, 0 }, { 100, 60 }, { 0, 60 } } },
	{ 5, { { 0, 0 }, { 70, 70 }, { 40, 100 }, { -30, 30 }, { 0, 0 } } },
	{ 3, { { 0, 0 }, { 300, 10 }, { 150, 45 } } },
	{ 6, { { 0, 0 }, { 0, 90 }, { 20, 90 }, { 20, 20 }, { 80, 20 }, { 80, 0 } } },
	{ 3, { { 500, 500 }, { 503, 500 }, { 500, 503 } } },
};

START_TEST(no_part_of_an_area_is_further_than_half_a_spacing_from_a_lane)
{
	static struct geo_offset samples[AREA_MAX_SAMPLES];
	struct segment lanes[AREA_MAX_LANES];
	struct area area = areas[_i];

	ck_assert_ptr_null(area_tidy(&area));

	size_t count = area_lanes(&area, 20, (struct geo_offset){ 0 }, lanes);
	size_t sample_count = area_samples(&area, samples);

	ck_assert_int_gt(sample_count, 500);
	ck_assert_int_le(count, 4);
	for (size_t i = 0; i < sample_count; i++) {
		double least = INFINITY;

		for (size_t j = 0; j < count; j++)
			least = fmin(least, plane_distance(samples[i], lanes[j]));
		ck_assert_double_le(least, 10.001);
	}
}

START_TEST(a_sweep_starts_at_the_near_corner_and_goes_there_and_back)
{
	struct segment lanes[AREA_MAX_LANES];

	ck_assert_int_eq(area_lanes(&areas[0], 20, (struct geo_offset){ 200, 200 }, lanes), 3);
	ck_assert_double_eq_tol(lanes[0].from.north, 100, 1e-6);
	ck_assert_double_eq_tol(lanes[0].from.east, 50, 1e-6);
	ck_assert_double_eq_tol(lanes[1].from.north, 0, 1e-6);
	ck_assert_int_eq(area_lanes(&areas[0], 0.2, (struct geo_offset){ 0 }, lanes), 0);
}

TEST_MAIN(20, EACH(no_part_of_an_area_is_further_than_half_a_spacing_from_a_lane, areas),
	  ONCE(a_sweep_starts_at_the_near_corner_and_goes_there_and_back))
