#include "mspd/inav/poller.h"

#include "libcommon/base/clock.h"

#include <math.h>
#include <sys/param.h>

enum {
	QUICK_RETRIES = 2,
	STATUS_LIMIT_MS = 1000,
	/* A message that is never answered must not spend the link's time on timeouts. */
	MISSES_WHEN_UNSUPPORTED = 8,
	UNSUPPORTED_PERIOD_MS = 5000,
};

/* The status is last, so that the rest is known when the aircraft first shows as online. */
static const struct poll {
	struct request request;
	int period_ms;
	int patience_ms; /* on a full link, intervals are in proportion to this */
	bool only_navigating;
} polls[POLLER_KINDS] = {
	{ { .function = MSP_RAW_GPS }, 100, 400, false },
	{ { .function = MSP_ALTITUDE }, 100, 700, false },
	{ { .function = MSP_ATTITUDE }, 100, 700, false },
	{ { .function = MSP_NAV_STATUS }, 200, 600, false },
	{ { .function = MSP2_INAV_ANALOG }, 1000, 2000, false },
	{ { .function = MSP2_INAV_MISC2 }, 1000, 3000, false },
	{ { MSP_WP, { MSP_WP_HOME }, 1, 0 }, 1000, 3000, false },
	{ { MSP_WP, { MSP_WP_TARGET }, 1, 0 }, 1000, 3000, true },
	{ { .function = MSP2_INAV_STATUS }, 200, 600, false },
};
enum { STATUS_POLL = POLLER_KINDS - 1 };

bool poller_is_behind(const struct aircraft *aircraft, int64_t now_ms)
{
	return aircraft->status_ms && now_ms - aircraft->status_ms >= STATUS_LIMIT_MS;
}

static int64_t due_at(const struct poller *poller, size_t i)
{
	bool unsupported = poller->polls[i].misses >= MISSES_WHEN_UNSUPPORTED;

	if (!poller->polls[i].asked_ms)
		return 0;
	return poller->polls[i].asked_ms +
	       (unsupported ? UNSUPPORTED_PERIOD_MS : polls[i].period_ms);
}

static double urgency(const struct poller *poller, size_t i, int64_t now_ms)
{
	int misses = poller->polls[i].misses;

	if (!poller->polls[i].asked_ms || (misses > 0 && misses <= QUICK_RETRIES))
		return INFINITY;
	return (double)(now_ms - poller->polls[i].asked_ms) / polls[i].patience_ms;
}

bool poller_next(struct poller *poller, const struct aircraft *aircraft, int64_t now_ms,
		 struct request *out, int64_t *due_ms)
{
	double greatest = -1;

	*due_ms = NEVER;
	for (size_t i = 0; i < POLLER_KINDS; i++) {
		if (polls[i].only_navigating && aircraft->nav.mode == MSP_NAV_MODE_NONE)
			continue;
		*due_ms = MIN(*due_ms, due_at(poller, i));
		if (now_ms < due_at(poller, i))
			continue;
		if (urgency(poller, i, now_ms) > greatest ||
		    (i == STATUS_POLL && poller_is_behind(aircraft, now_ms))) {
			greatest = urgency(poller, i, now_ms);
			poller->last = i;
		}
	}
	if (greatest < 0)
		return false;
	poller->polls[poller->last].asked_ms = now_ms;
	*out = polls[poller->last].request;
	return true;
}

void poller_take_result(struct poller *poller, bool answered)
{
	int *misses = &poller->polls[poller->last].misses;

	*misses = answered ? 0 : MIN(*misses + 1, MISSES_WHEN_UNSUPPORTED);
}
