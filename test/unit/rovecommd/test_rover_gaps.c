/* The link core's rule for a gap in contact, on a rover. */
#include "test/unit/rovecommd/rover_rig.h"

static struct rover_rig *rig;
static const struct task *task;

static void set_out(struct command command, bool states_on_events)
{
	rig = rover_rig_open((struct rover_rig_options){ .states_on_events = states_on_events });
	task = &rig->link.status.task;
	rover_rig_do(rig, command);
	rover_rig_run(rig, 8000);
}

static void cut_for(int seconds)
{
	rover_rig_say(rig, "radio off");
	rover_rig_run(rig, seconds * INT64_C(1000));
	rover_rig_say(rig, "radio on");
}

static double from_home(void)
{
	return geo_distance(rig->link.telemetry.position.point, ROVER_RIG_START);
}

static const int short_gaps_s[] = { 1, 2, 3, 4, 12, 28 };

START_TEST(a_patrol_goes_on_after_a_short_gap)
{
	for (int on_events = 0; on_events < 2; on_events++) {
		set_out(rover_rig_patrol(1), on_events);
		cut_for(short_gaps_s[_i]);
		rover_rig_expect_end(rig, OUTCOME_DONE, "idle at home");
		ck_assert(!rig->link.status.early_ends && !rig->link.status.failsafes);
	}
}
END_TEST

static const bool stopped_by_a_person[] = { true, false };

START_TEST(it_stays_if_it_is_stopped_or_nobody_could_stop_it)
{
	set_out(rover_rig_goto(200, 0), false);
	if (stopped_by_a_person[_i])
		link_set_stopped(&rig->link, true);
	else
		link_hear_arbiter(&rig->link, rig->now_ms);
	link_set_job(&rig->link, "job");
	cut_for(40);
	rover_rig_run(rig, 3000);
	rover_rig_expect_standing(rig);
	ck_assert_double_gt(from_home(), 10);
}
END_TEST

START_TEST(one_that_was_driven_away_in_the_gap_is_left_alone)
{
	set_out(rover_rig_goto(200, 0), false);
	rover_rig_say(rig, "radio off");
	rover_rig_run(rig, 4000);
	rig->sim.position = rover_rig_point(10, 80);
	cut_for(2);
	rover_rig_expect_end(rig, OUTCOME_PILOT, "was moved");
	rover_rig_run(rig, 3000);
	rover_rig_expect_standing(rig);
}
END_TEST

TEST_MAIN(60, EACH(a_patrol_goes_on_after_a_short_gap, short_gaps_s),
	  EACH(it_stays_if_it_is_stopped_or_nobody_could_stop_it, stopped_by_a_person),
	  ONCE(one_that_was_driven_away_in_the_gap_is_left_alone))
