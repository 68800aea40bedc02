#include "plugins/patrol/timing.h"
#include "test/support/test.h"

#include <stdlib.h>

/* In central Europe, where the clocks go forward on 28 March and back on 31 October 2027. */
static const struct {
	const char *schedule, *due, *now, *next;
} turns[] = {
	{ "{\"every_minutes\":30}", "01-05T10:00:00", "01-05T10:00:02", "01-05T10:30:00" },
	{ "{\"every_minutes\":30}", "01-05T10:00:00", "01-05T13:10:00", "01-05T13:30:00" },
	{ "{\"at\":[\"22:00\",\"6:30\"]}", "01-05T05:30:00", "01-05T05:30:00", "01-05T21:00:00" },
	{ "{\"at\":[\"22:00\",\"6:30\"]}", "01-31T21:00:00", "01-31T21:00:01", "02-01T05:30:00" },
	{ "{\"at\":[\"06:30\"]}", "03-27T05:30:00", "03-27T05:30:00", "03-28T04:30:00" },
	{ "{\"at\":[\"02:30\"]}", "10-31T00:30:00", "10-31T00:30:00", "11-01T01:30:00" },
};

static time_t moment(const char *text)
{
	int64_t ms = 0;

	ck_assert(clock_parse(test_text("2027-%sZ", text), &ms));
	return ms / 1000;
}

START_TEST(the_next_turn_is_in_the_future_and_comes_once)
{
	json_t *schedule = json_loads(turns[_i].schedule, 0, NULL);

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	tzset();
	ck_assert_int_eq(timing_next(schedule, moment(turns[_i].due), moment(turns[_i].now)),
			 moment(turns[_i].next));
	json_decref(schedule);
}

#define HALF_HOURLY "'every_minutes':30,'next':'2027-01-05T10:30:00Z'"
#define TWICE_DAILY                                                                              \
	"'at':['06:30','18:00'],'next':'2027-01-05T18:00:00Z','last':{'time':'2027-01-05T06:30:" \
	"00Z'}"

/* A step of 0 is one that the plugin did not see, as it was not running. */
static const struct {
	const char *schedule, *now;
	int step_minutes;
	const char *due;
} steps[] = {
	{ HALF_HOURLY, "01-05T10:10:00", 0, "01-05T10:30:00" },
	{ HALF_HOURLY, "01-05T08:10:00", -120, "01-05T08:30:00" },
	{ HALF_HOURLY, "01-05T12:10:00", 120, "01-05T12:30:00" },
	{ HALF_HOURLY, "01-01T00:00:00", 0, "01-01T00:30:00" },
	{ TWICE_DAILY, "01-05T06:00:00", -60, "01-05T18:00:00" },
	{ TWICE_DAILY, "01-05T06:00:00", 0, "01-05T18:00:00" },
	{ TWICE_DAILY, "01-05T01:00:00", -360, "01-05T18:00:00" },
	{ TWICE_DAILY, "01-02T12:00:00", 0, "01-02T18:00:00" },
	{ TWICE_DAILY, "01-05T18:08:00", 10, "01-05T18:08:00" },
	{ TWICE_DAILY, "01-05T18:08:00", 0, "01-05T18:00:00" },
	{ TWICE_DAILY, "01-09T12:00:00", 6000, "01-05T18:00:00" },
	{ "'at':['06:30'],'next':'2027-01-06T06:30:00Z','updated':'2027-01-05T07:00:00Z'",
	  "01-05T06:00:00", -60, "01-05T06:30:00" },
};

START_TEST(a_step_of_the_clock_neither_silences_nor_repeats)
{
	json_t *schedule = json_loads(test_requote(test_text("{%s}", steps[_i].schedule)), 0, NULL);

	setenv("TZ", "UTC0", 1);
	tzset();
	ck_assert_int_eq(
		timing_due(schedule, moment(steps[_i].now), (time_t)steps[_i].step_minutes * 60),
		moment(steps[_i].due));
	json_decref(schedule);
}

TEST_MAIN(10, EACH(a_step_of_the_clock_neither_silences_nor_repeats, steps),
	  EACH(the_next_turn_is_in_the_future_and_comes_once, turns))
