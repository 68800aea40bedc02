/* A simulated power loss, in which every write that was never synced is lost. */
#pragma once

#include "test/support/process.h"

/* Tracks the syncs of all programs that are started from now on. */
void power_track_syncs(void);

/* Kills the processes in the NULL-terminated list at one moment, and leaves of the files directly
 * in `dir` only what was synced. The processes' logs stay. */
void power_cut(const char *dir, struct process *const *processes);

/* Makes all that is in `dir` now outlast a cut, also what the test itself wrote there. */
void power_sync_all(const char *dir);
