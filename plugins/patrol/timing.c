#include "plugins/patrol/timing.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <sys/param.h>

enum {
	/* As in cron(8): up to this, a time of day that a step repeats has no second turn, and one
	 * that it jumps over has its turn at once. After a larger step the new time simply holds.
	 */
	SMALL_STEP_S = 3 * 3600,
	NO_REPEAT_S = 12 * 3600, /* but the very last turn is not repeated this soon */
};

int timing_minute_of_day(const json_t *value)
{
	const char *text = json_string_value(value) ?: "";
	struct tm time = { 0 };
	const char *end = strptime(text, "%H:%M", &time);

	return end && !*end && end[-3] == ':' ? time.tm_hour * 60 + time.tm_min : -1;
}

/* Counted on the wall clock, so that an hour that comes twice in autumn has its turn once. */
static time_t next_time_of_day(const json_t *times, time_t now)
{
	struct tm today;
	time_t soonest = 0;

	localtime_r(&now, &today);
	for (size_t i = 0; i < json_array_size(times); i++) {
		int minute = timing_minute_of_day(json_array_get(times, i));
		time_t when = 0;

		for (int days = minute <= today.tm_hour * 60 + today.tm_min; when <= now; days++)
			when = mktime(&(struct tm){ .tm_year = today.tm_year,
						    .tm_mon = today.tm_mon,
						    .tm_mday = today.tm_mday + days,
						    .tm_min = minute % 60,
						    .tm_hour = minute / 60,
						    .tm_isdst = -1 });
		if (!soonest || when < soonest)
			soonest = when;
	}
	return soonest;
}

time_t timing_next(const json_t *schedule, time_t due, time_t now)
{
	const json_t *times = json_object_get(schedule, "at");

	if (times)
		return next_time_of_day(times, now);

	time_t period = lround(60 * json_get_number(schedule, "every_minutes"));

	return due > now ? now + period : due + ((now - due) / period + 1) * period;
}

time_t timing_member(const json_t *object, const char *key)
{
	int64_t ms;

	return clock_parse(json_get_text(object, key), &ms) ? ms / 1000 : 0;
}

time_t timing_due(const json_t *schedule, time_t now, time_t step)
{
	time_t due = timing_member(schedule, "next");
	time_t last = timing_member(json_object_get(schedule, "last"), "time");
	time_t set_back = (last ?: timing_member(schedule, "updated")) - now;
	time_t fresh = timing_next(schedule, now, now);

	if (!json_object_get(schedule, "at"))
		return MIN(due + step, fresh);
	if (due <= now && due > now - step)
		return step <= SMALL_STEP_S ? now : due;
	if (set_back <= (last ? SMALL_STEP_S : 0))
		return due;
	if (last && set_back < NO_REPEAT_S && timing_next(schedule, fresh, fresh) > last)
		return due;
	return MIN(due, fresh);
}
