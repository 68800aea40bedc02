/* Callbacks that wait until one journal is stored up to some number. */
#pragma once

#include "fleetd/store/journal.h"

struct waits;

struct waits *waits_new(struct event_base *base) NEVER_NULL;

/* None may be left. */
void waits_free(struct waits *waits);

/* Calls back once, at the latest after JOURNAL_WAIT_MS. */
void waits_add(struct waits *waits, int64_t number, journal_waiter *waiter, void *context);

bool waits_are_pending(const struct waits *waits);

void waits_reach(struct waits *waits, int64_t stored);

void waits_end_all(struct waits *waits);
