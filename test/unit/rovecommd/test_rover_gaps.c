/* The link core's rule for a gap in contact, on a rover. */
#include "test/unit/rovecommd/yard.h"

static struct yard *yard;
static const struct task *task;

static void set_out(struct command command, bool states_on_events)
{
	yard = yard_open((struct yard_options){ .states_on_events = states_on_events });
	task = &yard->link.status.task;
	yard_do(yard, command);
	yard_run(yard, 8000);
}

static void cut_for(int seconds)
{
	yard_say(yard, "radio off");
	yard_run(yard, seconds * INT64_C(1000));
	yard_say(yard, "radio on");
}

static double from_home(void)
{
	return geo_distance(yard->link.telemetry.position.point, YARD_START);
}

static const int short_gaps_s[] = { 1, 2, 3, 4, 12, 28 };

START_TEST(a_patrol_goes_on_after_a_short_gap)
{
	for (int on_events = 0; on_events < 2; on_events++) {
		set_out(yard_patrol(1), on_events);
		cut_for(short_gaps_s[_i]);
		yard_expect_end(yard, OUTCOME_DONE, "idle at home");
		ck_assert(!yard->link.status.early_ends && !yard->link.status.failsafes);
	}
}
END_TEST

static const bool stopped_by_a_person[] = { true, false };

START_TEST(it_stays_if_it_is_stopped_or_nobody_could_stop_it)
{
	set_out(yard_goto(200, 0), false);
	if (stopped_by_a_person[_i])
		link_set_stopped(&yard->link, true);
	else
		link_hear_arbiter(&yard->link, yard->now_ms);
	link_set_job(&yard->link, "job");
	cut_for(40);
	yard_run(yard, 3000);
	yard_expect_standing(yard);
	ck_assert_double_gt(from_home(), 10);
}
END_TEST

START_TEST(one_that_was_driven_away_in_the_gap_is_left_alone)
{
	set_out(yard_goto(200, 0), false);
	yard_say(yard, "radio off");
	yard_run(yard, 4000);
	yard->sim.position = yard_point(10, 80);
	cut_for(2);
	yard_expect_end(yard, OUTCOME_PILOT, "was moved");
	yard_run(yard, 3000);
	yard_expect_standing(yard);
}
END_TEST

TEST_MAIN(60, EACH(a_patrol_goes_on_after_a_short_gap, short_gaps_s),
	  EACH(it_stays_if_it_is_stopped_or_nobody_could_stop_it, stopped_by_a_person),
	  ONCE(one_that_was_driven_away_in_the_gap_is_left_alone))
