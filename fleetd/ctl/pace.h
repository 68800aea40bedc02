/* The rhythm of every loop in which fleetctl waits. */
#pragma once

#include "libcommon/base/base.h"

struct pace {
	int64_t began_ms, pause_ms, longest_ms;
};

/* Pauses start short and grow to that length, so that what is over at once is seen at once. */
struct pace pace_of_polls(int64_t longest_ms);
struct pace pace_of_beats(int64_t period_ms);

double pace_seconds(const struct pace *pace);

/* Flushes the output and sleeps for the next pause, but not past `limit_s` from the start. False if
 * that time has come, or a signal was caught. */
bool pace_rest(struct pace *pace, double limit_s);

/* From now on this signal ends a loop, and not the program. */
void pace_catch(int signal_number);
