#include "mspd/inav/poller.h"

#include "libcommon/base/clock.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>

enum {
	QUICK_RETRIES = 2,
	STATUS_LIMIT_MS = 1000,
	/* A message that is never answered must not spend the link's time on timeouts. */
	DOUBTS_WHEN_UNSUPPORTED = 4,
	UNSUPPORTED_PERIOD_MS = 5000,
	/* More than one, because no checksum covers the byte that marks a reply as an error. */
	REFUSALS_TO_GIVE_UP = 3,
};

static const struct poll {
	const char *name;
	enum msp_function function;
	int item;      /* of MSP_WP */
	int period_ms; /* at the least */
	int turns;     /* on a saturated link it wants one request in this many */
	int limit_ms;  /* it is asked sooner if its value would get older than this */
	double edge;   /* its advantage over other polls that are due */
} polls[POLL_KINDS] = {
	[POLL_POSITION] = { "position", MSP_RAW_GPS, 0, 100, 3, 700, 1 },
	[POLL_HEIGHT] = { "height", MSP_ALTITUDE, 0, 100, 5, 900, 0.25 },
	[POLL_ATTITUDE] = { "attitude", MSP_ATTITUDE, 0, 100, 5, 1000, 0 },
	[POLL_NAVIGATION] = { "navigation", MSP_NAV_STATUS, 0, 200, 7, 600, 0.1 },
	[POLL_POWER] = { "power", MSP2_INAV_ANALOG, 0, 900, 14, 2000, 0.5 },
	[POLL_UPTIME] = { "uptime", MSP2_INAV_MISC2, 0, 1000, 60, 3000, 0 },
	[POLL_HOME] = { "home", MSP_WP, MSP_WP_HOME, 1000, 60, 3000, 0 },
	[POLL_TARGET] = { "target", MSP_WP, MSP_WP_TARGET, 1000, 40, 3000, 0 },
	[POLL_IDENTITY] = { "identity", MSP_UID, 0, 2000, 100, 8000, 0 },
	[POLL_STATUS] = { "status", MSP2_INAV_STATUS, 0, 200, 6, 900, 2 },
};

const char *poller_name(enum poll_kind kind)
{
	return polls[kind].name;
}

/* Without the status an aircraft is offline, so that is never given up. */
static bool is_wanted(const struct poller *poller, enum poll_kind kind,
		      const struct aircraft *aircraft)
{
	if (kind != POLL_STATUS && poller->polls[kind].refusals >= REFUSALS_TO_GIVE_UP)
		return false;
	return kind != POLL_TARGET || aircraft->nav.mode != MSP_NAV_MODE_NONE;
}

double poller_wanted_rate(const struct poller *poller, enum poll_kind kind,
			  const struct aircraft *aircraft)
{
	return is_wanted(poller, kind, aircraft) ? 1000.0 / polls[kind].period_ms : 0;
}

bool poller_is_behind(const struct aircraft *aircraft, int64_t now_ms)
{
	return aircraft->status_ms && now_ms - aircraft->status_ms >= STATUS_LIMIT_MS;
}

static bool is_unsupported(const struct poller *poller, enum poll_kind kind)
{
	return kind != POLL_STATUS && poller->polls[kind].doubts >= DOUBTS_WHEN_UNSUPPORTED;
}

static bool wants_retry(const struct poller *poller, enum poll_kind kind)
{
	return poller->polls[kind].misses > 0 && !is_unsupported(poller, kind);
}

static int64_t due_at(const struct poller *poller, enum poll_kind kind)
{
	if (!poller->polls[kind].asked_ms || wants_retry(poller, kind))
		return 0;
	return poller->polls[kind].asked_ms +
	       (is_unsupported(poller, kind) ? UNSUPPORTED_PERIOD_MS : polls[kind].period_ms);
}

static bool is_task_judged(const struct aircraft *aircraft)
{
	return link_has_task(aircraft->link) && aircraft_is_armed(aircraft);
}

static bool is_landing_judged(const struct aircraft *aircraft)
{
	return is_task_judged(aircraft) && aircraft_is_landing(aircraft);
}

/* A task is judged by the navigation reports, and a landing by the height too. While they are
 * evidence, they take turns from the attitude, and in a landing from the position. */
static struct poll share_of(enum poll_kind kind, const struct aircraft *aircraft)
{
	bool judged = is_task_judged(aircraft), landing = is_landing_judged(aircraft);
	struct poll poll = polls[kind];

	if ((kind == POLL_NAVIGATION && judged) || (kind == POLL_HEIGHT && landing)) {
		poll.turns = 5;
		poll.edge = 1;
	} else if (kind == POLL_POSITION && landing) {
		poll.turns = 5;
		poll.edge = 0;
	} else if (kind == POLL_UPTIME && land_detector_needs_throttle(aircraft)) {
		poll.limit_ms = poll.period_ms; /* it comes with the throttle */
	}
	return poll;
}

/* Urgency grows without bound while a poll waits, so that none is starved. */
static double urgency(const struct poller *poller, enum poll_kind kind,
		      const struct aircraft *aircraft, int64_t now_ms)
{
	const struct poll poll = share_of(kind, aircraft);

	if (!poller->polls[kind].asked_ms || wants_retry(poller, kind))
		return INFINITY;

	/* On a very slow link every message is overdue, and age alone would share the turns evenly.
	 */
	if (kind == POLL_POSITION && !is_landing_judged(aircraft) &&
	    poller->turns + 1 >= poller->position_turn)
		return DBL_MAX;

	double waited = fmax((double)(poller->turns + 1 - poller->polls[kind].turn) / poll.turns,
			     (double)(now_ms - poller->polls[kind].asked_ms) / poll.limit_ms);

	return waited >= 1 ? waited * (1 + poll.edge) : waited;
}

/* If the status took the position's last turn, its next comes one sooner. */
static void owe_position_a_turn(struct poller *poller)
{
	bool was_late = poller->turns == poller->position_turn + 1;

	poller->position_turn = poller->turns + polls[POLL_POSITION].turns - was_late;
}

void poller_ask_next(struct poller *poller, enum poll_kind kind)
{
	poller->polls[kind].asked_ms = 0;
}

bool poller_next(struct poller *poller, const struct aircraft *aircraft, int64_t now_ms,
		 struct request *out, int64_t *due_ms)
{
	double greatest = -1;

	/* Arming sets home. */
	if (aircraft_is_armed(aircraft) != poller->was_armed)
		poller_ask_next(poller, POLL_HOME);
	poller->was_armed = aircraft_is_armed(aircraft);

	*due_ms = NEVER;
	for (enum poll_kind kind = 0; kind < POLL_KINDS; kind++) {
		if (!is_wanted(poller, kind, aircraft))
			continue;
		*due_ms = MIN(*due_ms, due_at(poller, kind));
		if (now_ms < due_at(poller, kind))
			continue;

		double its = urgency(poller, kind, aircraft, now_ms);

		if (its > greatest || (kind == POLL_STATUS && poller_is_behind(aircraft, now_ms))) {
			greatest = its;
			poller->last = kind;
		}
	}
	if (greatest < 0)
		return false;

	const struct poll *poll = &polls[poller->last];

	poller->polls[poller->last].asked_ms = now_ms;
	poller->polls[poller->last].turn = ++poller->turns;
	if (poller->last == POLL_POSITION)
		owe_position_a_turn(poller);
	*out = poll->function == MSP_WP ? request_for_item(poll->item) : request_of(poll->function);
	return true;
}

void poller_take_result(struct poller *poller, enum poll_result result)
{
	int *misses = &poller->polls[poller->last].misses;
	int *doubts = &poller->polls[poller->last].doubts;
	int *refusals = &poller->polls[poller->last].refusals;
	bool lost = result == POLL_LOST;

	*misses = lost ? (*misses + 1) % (QUICK_RETRIES + 1) : 0;
	*doubts = lost ? MIN(*doubts + !poller->last_missed, DOUBTS_WHEN_UNSUPPORTED) : 0;
	if (!lost)
		*refusals = result == POLL_REFUSED ? MIN(*refusals + 1, REFUSALS_TO_GIVE_UP) : 0;
	poller->last_missed = lost;
}
