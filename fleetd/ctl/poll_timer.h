/* Times the pauses of every loop in which fleetctl waits. */
#pragma once

#include "libcommon/base/base.h"

struct poll_timer {
	int64_t began_ms, pause_ms, longest_ms;
};

/* Pauses start short and grow to that length, so that what is over at once is seen at once. */
struct poll_timer poll_timer_growing(int64_t longest_ms);
struct poll_timer poll_timer_fixed(int64_t period_ms);

double poll_timer_seconds(const struct poll_timer *timer);

/* Flushes the output and sleeps for the next pause, but not past `limit_s` from the start. False if
 * that time has come, or a signal was caught. */
bool poll_timer_sleep(struct poll_timer *timer, double limit_s);

/* From now on this signal ends a loop, and not the program. */
void poll_timer_end_on_signal(int signal_number);
