/* Chooses what to ask next. Each message has a rate that it gets on a fast link, a share of the
 * turns on a slower one, and an age at which it goes before others on the slowest. A zeroed poller
 * starts with one round of everything. */
#pragma once

#include "mspd/inav/aircraft.h"

/* The status is last, so that the rest is known when the aircraft first shows as online. */
enum poll_kind {
	POLL_POSITION,
	POLL_HEIGHT,
	POLL_ATTITUDE,
	POLL_NAVIGATION,
	POLL_POWER,
	POLL_UPTIME,
	POLL_HOME,
	POLL_TARGET,
	POLL_IDENTITY,
	POLL_STATUS,
	POLL_KINDS,
};

enum poll_result { POLL_ANSWERED, POLL_REFUSED, POLL_LOST };

struct poller {
	struct {
		int64_t asked_ms, turn;
		int misses;   /* in this round of retries */
		int doubts;   /* that it is supported: times that it failed while others did not */
		int refusals; /* in a row */
	} polls[POLL_KINDS];
	int64_t turns;
	int64_t position_turn; /* the turn that the position is owed next */
	enum poll_kind last;
	bool last_missed, was_armed;
};

const char *poller_name(enum poll_kind kind);

/* Replies a second on a link that is fast enough; 0 while it is not asked for. */
double poller_wanted_rate(const struct poller *poller, enum poll_kind kind,
			  const struct aircraft *aircraft);

/* False if nothing is due; `due_ms` then says when something will be. */
bool poller_next(struct poller *poller, const struct aircraft *aircraft, int64_t now_ms,
		 struct request *out, int64_t *due_ms);

void poller_ask_next(struct poller *poller, enum poll_kind kind);

/* What became of the last request. */
void poller_take_result(struct poller *poller, enum poll_result result);

/* Whether the status is so old that it must go before any other work. */
bool poller_is_behind(const struct aircraft *aircraft, int64_t now_ms);
