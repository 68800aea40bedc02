#include "plugins/patrol/patrol.h"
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
	ck_assert_int_eq(schedule_next(schedule, moment(turns[_i].due), moment(turns[_i].now)),
			 moment(turns[_i].next));
	json_decref(schedule);
}

TEST_MAIN(10, EACH(the_next_turn_is_in_the_future_and_comes_once, turns))
