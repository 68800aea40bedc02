/* Follows the journal of every arbiter on the bus into the history: each entry once and in order,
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

/* Leaves the bus and ends all waits, later ones too. */
void journal_stop(struct journal *journal);

/* Only after journal_stop() and db_close(). */
void journal_free(struct journal *journal);

/* Whether fleet.db holds that journal up to that number, so that any read from now on sees it. */
bool journal_has(const struct journal *journal, const char *id, int64_t number);

/* Calls back exactly once: at once if journal_has(), else after the commit. `stored` is false if
 * the disk fails, fleetd stops, or JOURNAL_WAIT_MS pass; the arbiter still has the entry then. */
enum { JOURNAL_WAIT_MS = 5000 };
typedef void journal_waiter(void *context, bool stored);
void journal_wait(struct journal *journal, const char *id, int64_t number, journal_waiter *waiter,
		  void *context);
