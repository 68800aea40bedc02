/* Copies the journal of every arbiter on the bus into the history: each entry once and in order,
 * acknowledged after the commit, and caught up after any loss or restart. Another site's journal
 * has the id JOURNAL@SITE. Its pages come from JetStream, and what they lack is read from the site.
 */
#pragma once

#include "fleetd/store/history.h"

struct event_base;
struct journal;

/* Loads how far each journal is stored, and opens a bus connection of its own. */
struct journal *journal_open(struct event_base *base, const char *dir, struct db *db,
			     struct history *history, struct error *error);

/* Takes from jobd.db the entries that an earlier run may have published without storing them. Call
 * it once the watchers are in place, and before anything is logged. */
void journal_replay(struct journal *journal, const char *dir);

/* Leaves the bus and ends all waits, later ones too. */
void journal_stop(struct journal *journal);

/* Only after journal_stop() and history_free(). */
void journal_free(struct journal *journal);

/* Notes that clients are being shown the effect of a journal's entries up to that number. */
void journal_expect(struct journal *journal, const char *id, int64_t number);

/* Calls back exactly once, as soon as a read of fleet.db would see all that clients have been
 * shown. `stored` is false if the disk fails, fleetd stops, or JOURNAL_WAIT_MS pass first. */
enum { JOURNAL_WAIT_MS = 5000 };
typedef void journal_waiter(void *context, bool stored);
void journal_wait(struct journal *journal, journal_waiter *waiter, void *context);
