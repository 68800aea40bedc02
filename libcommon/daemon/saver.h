/* Replaces small files as file_replace() does, in the order asked, on a thread, so that the loop
 * waits for no disk. */
#pragma once

#include "libcommon/base/base.h"

enum { SAVER_QUEUE_LIMIT = 8 };

struct event_base;
struct saver;
struct worker;

/* On the loop. `error` is NULL once the change is on the disk. */
typedef void saver_done(void *context, const struct error *error);

/* With a thread of its own, or on one that it shares and that must outlive it. */
struct saver *saver_new(struct event_base *base) NEVER_NULL;
struct saver *saver_new_on(struct worker *worker) NEVER_NULL;

/* Takes over `text`; NULL removes the file. False, with no call of `done`, if too many wait. */
bool saver_put(struct saver *saver, const char *path, char *text, saver_done *done, void *context,
	       struct error *error);

/* Waits until all that was put is done. */
void saver_drain(struct saver *saver);

/* Drains it first. */
void saver_free(struct saver *saver);
