/* How the SDK's threads wake each other. */
#pragma once

#include "libcommon/base/base.h"

#include <event2/event.h>
#include <semaphore.h>

/* An event on the loop that any thread may ring. Rings that come together count as one. */
struct doorbell;

struct doorbell *doorbell_new(struct event_base *base, void (*rung)(void *context),
			      void *context) NEVER_NULL;
void doorbell_ring(struct doorbell *bell);
void doorbell_free(struct doorbell *bell);

/* Sleeps that long, or until `wake` is posted. */
void wake_sleep(sem_t *wake, int64_t delay_ms);
