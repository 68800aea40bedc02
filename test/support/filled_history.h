/* A long history for tests and benchmarks. */
#pragma once

#include "test/support/test.h"

/* SQL that adds the entries `first` to `last` to a fleet.db. Entry N has seq N and a time N seconds
 * into 2026. Each even one ends the job job-N; vehicles go round from v0 to v99, except that the
 * job of entry 2 is the only one of the vehicle "rare", the plugin "rare" and the result failsafe.
 */
const char *filled_history_sql(int first, int last);

/* The same with that many seconds between entries. */
const char *filled_history_spread_sql(int first, int last, int step_s);
