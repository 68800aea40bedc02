/* How the SDK's threads notify each other. */
#pragma once

#include "libcommon/base/base.h"

#include <event2/event.h>
#include <semaphore.h>

/* An event on the loop that any thread may trigger. Triggers that come together count as one. */
struct notifier;

struct notifier *notifier_new(struct event_base *base, void (*on_trigger)(void *context),
			      void *context) NEVER_NULL;
void notifier_trigger(struct notifier *notifier);
void notifier_free(struct notifier *notifier);

/* Sleeps that long, or until `semaphore` is posted. */
void semaphore_wait(sem_t *semaphore, int64_t delay_ms);
