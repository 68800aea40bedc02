#include "plugins/sdk/progress.h"
#include "test/support/test.h"

#include <math.h>

/* When a move is given up whose goal is so far away at each second; or 0 if not within two hours.
 */
static int given_up_at(double (*across)(int second), double (*height)(int second), bool waiting)
{
	struct progress progress = progress_start(0, PROGRESS_PATIENCE_S);

	for (int second = 0; second < 7200; second++)
		if (!progress_note(&progress, second, across(second), height(second), waiting))
			return second;
	return 0;
}

static double unknown(int second UNUSED)
{
	return NAN;
}

static double wide_circle(int second)
{
	return fmax(400 - 10 * second, 180) + 0.4 * sin(second);
}

static double crawling(int second)
{
	return 5000 - 0.05 * second;
}

static double high_on_the_way(int second)
{
	return second < 20 ? 5.0 * second : second < 100 ? 100 : 100 - 0.01 * (second - 100);
}

static double there_at_100(int second)
{
	return fmax(100 - second, 0);
}

START_TEST(a_move_that_gets_no_nearer_ends)
{
	ck_assert_int_eq(given_up_at(wide_circle, unknown, false), 143);
	ck_assert_int_eq(given_up_at(unknown, unknown, false), 121);
	ck_assert_int_eq(given_up_at(unknown, unknown, true), 601);
}

START_TEST(a_slow_move_goes_on)
{
	ck_assert_int_eq(given_up_at(crawling, unknown, false), 0);
	ck_assert_int_eq(given_up_at(there_at_100, high_on_the_way, false), 0);
}

TEST_MAIN(10, ONCE(a_move_that_gets_no_nearer_ends), ONCE(a_slow_move_goes_on))
