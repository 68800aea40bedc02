/* Those who wait until a journal is stored up to a number. */
#pragma once

#include "fleetd/store/journal.h"

struct waits;

struct waits *waits_new(struct event_base *base) NEVER_NULL;

/* None may be left. */
void waits_free(struct waits *waits);

/* Calls back once, at the latest after JOURNAL_WAIT_MS. */
void waits_add(struct waits *waits, int64_t number, journal_waiter *waiter, void *context);

void waits_reach(struct waits *waits, int64_t stored);

void waits_end_all(struct waits *waits);
