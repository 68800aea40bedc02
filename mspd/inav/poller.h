/* Chooses what to ask next. Each message has a rate that it gets on a fast link, and a weight that
 * decides its share of a slow one. A zeroed poller starts with one round of everything. */
#pragma once

#include "mspd/inav/aircraft.h"

enum { POLLER_KINDS = 9 };

struct poller {
	struct {
		int64_t asked_ms;
		int misses; /* in a row */
	} polls[POLLER_KINDS];
	size_t last;
};

/* False if nothing is due; `due_ms` then says when something will be. */
bool poller_next(struct poller *poller, const struct aircraft *aircraft, int64_t now_ms,
		 struct request *out, int64_t *due_ms);

/* What became of the last request. An error reply is not an answer. */
void poller_take_result(struct poller *poller, bool answered);

/* Whether the status is so old that it must go before any other work. */
bool poller_is_behind(const struct aircraft *aircraft, int64_t now_ms);
