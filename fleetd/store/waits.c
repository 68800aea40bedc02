#include "fleetd/store/waits.h"

#include "libcommon/base/clock.h"

#include <event2/event.h>
#include <stdlib.h>
#include <sys/queue.h>

struct wait {
	TAILQ_ENTRY(wait) link;
	int64_t number, deadline_ms;
	journal_waiter *waiter;
	void *context;
};

struct waits {
	TAILQ_HEAD(, wait) by_deadline;
	struct event *timer;
	int64_t stored;
};

/* Ends the first wait that is fulfilled or overdue. False if there is none. */
static bool end_one(struct waits *waits, int64_t now_ms)
{
	struct wait *wait = TAILQ_FIRST(&waits->by_deadline);

	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it cannot see TAILQ_REMOVE move the head */
	while (wait && wait->number > waits->stored && wait->deadline_ms > now_ms)
		wait = TAILQ_NEXT(wait, link);
	if (!wait)
		return false;
	TAILQ_REMOVE(&waits->by_deadline, wait, link);
	wait->waiter(wait->context, wait->number <= waits->stored);
	free(wait);
	return true;
}

static void end_due(evutil_socket_t fd UNUSED, short what UNUSED, void *context)
{
	struct waits *waits = context;

	while (end_one(waits, clock_now_ms()))
		continue;

	const struct wait *first = TAILQ_FIRST(&waits->by_deadline);

	timer_at(waits->timer, first ? first->deadline_ms : NEVER);
}

struct waits *waits_new(struct event_base *base)
{
	struct waits *waits = NEW(struct waits);

	TAILQ_INIT(&waits->by_deadline);
	waits->timer = must(evtimer_new(base, end_due, waits));
	return waits;
}

void waits_free(struct waits *waits)
{
	event_free(waits->timer);
	free(waits);
}

void waits_add(struct waits *waits, int64_t number, journal_waiter *waiter, void *context)
{
	struct wait *wait = NEW(struct wait);

	*wait = (struct wait){ .number = number,
			       .deadline_ms = clock_now_ms() + JOURNAL_WAIT_MS,
			       .waiter = waiter,
			       .context = context };
	if (TAILQ_EMPTY(&waits->by_deadline))
		timer_at(waits->timer, wait->deadline_ms);
	TAILQ_INSERT_TAIL(&waits->by_deadline, wait, link);
}

bool waits_are_pending(const struct waits *waits)
{
	return !TAILQ_EMPTY(&waits->by_deadline);
}

void waits_reach(struct waits *waits, int64_t stored)
{
	waits->stored = stored;
	end_due(-1, 0, waits);
}

void waits_end_all(struct waits *waits)
{
	while (end_one(waits, NEVER))
		continue;
}
