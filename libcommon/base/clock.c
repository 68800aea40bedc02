#include "libcommon/base/clock.h"

#include "libcommon/base/base.h"

#include <event2/event.h>
#include <string.h>

static int64_t read_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

int64_t clock_now_ns(void)
{
	return read_ns(CLOCK_BOOTTIME);
}

int64_t clock_now_ms(void)
{
	return clock_now_ns() / 1000000;
}

int64_t clock_tick(void)
{
	return read_ns(CLOCK_MONOTONIC_COARSE);
}

struct timespec clock_deadline(int64_t delay_ms)
{
	int64_t ns = read_ns(CLOCK_MONOTONIC) + delay_ms * 1000000;

	return (struct timespec){ ns / 1000000000, ns % 1000000000 };
}

int64_t clock_wall_ms(void)
{
	return read_ns(CLOCK_REALTIME) / 1000000;
}

int64_t clock_age_ms(int64_t wall_ms, int64_t least_ms)
{
	int64_t age_ms = clock_wall_ms() - wall_ms;

	return age_ms > least_ms && age_ms < INT64_C(365) * 86400000 ? age_ms : least_ms;
}

void clock_format(int64_t wall_ms, char out[CLOCK_TEXT_SIZE])
{
	time_t seconds = wall_ms / 1000;
	struct tm parts;

	if (!gmtime_r(&seconds, &parts) || !strftime(out, CLOCK_TEXT_SIZE, "%FT%TZ", &parts))
		out[0] = '\0';
}

bool clock_parse(const char *text, int64_t *wall_ms)
{
	struct tm parts = { 0 };
	char written[CLOCK_TEXT_SIZE];
	const char *end = strptime(text, strchr(text, 'T') ? "%FT%TZ" : "%F", &parts);

	if (!end || *end)
		return false;
	/* strptime() takes 30 February and "27-1-2"; neither comes back as it was written. */
	*wall_ms = (int64_t)timegm(&parts) * 1000;
	clock_format(*wall_ms, written);
	return strncmp(text, written, strlen(text)) == 0 && strlen(text) >= strlen("2027-01-31");
}

struct event_base *timer_precise_loop(void)
{
	struct event_config *config = must(event_config_new());

	event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);

	struct event_base *base = must(event_base_new_with_config(config));

	event_config_free(config);
	return base;
}

void timer_after(struct event *timer, int64_t delay_ms)
{
	struct timeval delay = { 0 };

	if (delay_ms > 0)
		delay = (struct timeval){ delay_ms / 1000, delay_ms % 1000 * 1000 };
	/* libevent would count from the start of this loop turn, and so fire early. */
	event_base_update_cache_time(event_get_base(timer));
	event_add(timer, &delay);
}

void timer_at(struct event *timer, int64_t when_ms)
{
	if (when_ms == NEVER)
		event_del(timer);
	else
		timer_after(timer, when_ms - clock_now_ms());
}
