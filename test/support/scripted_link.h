/* A scripted vehicle with the real link core on the real bus. It runs on a thread of its own, so
 * the test may block on HTTP meanwhile. It keeps no flight logs, and does not watch for jobd. */
#pragma once

#include "test/support/scripted_vehicle.h"

struct scripted_link;

/* Returns once the link is on the bus. Each start has a new boot id. */
struct scripted_link *scripted_link_start(const char *dir, const char *name);
void scripted_link_stop(struct scripted_link *link);

/* Runs statements on `vehicle`, then publishes it: SCRIPT(link, vehicle->status.task.item = 2); */
#define SCRIPT(link, ...)                                                    \
	do {                                                                 \
		struct scripted_vehicle *vehicle = scripted_link_lock(link); \
		__VA_ARGS__;                                                 \
		scripted_link_publish(link);                                 \
	} while (0)
struct scripted_vehicle *scripted_link_lock(struct scripted_link *link);
void scripted_link_publish(struct scripted_link *link);

/* See scripted_vehicle_end_task(). */
void scripted_link_end_task(struct scripted_link *link, enum task_outcome outcome, const char *why);

/* How many commands of a kind have arrived; the last of them, and when, on clock_now_ns(). */
size_t scripted_link_count(struct scripted_link *link, enum command_kind kind);
struct command scripted_link_last(struct scripted_link *link, enum command_kind kind);
int64_t scripted_link_heard_ns(struct scripted_link *link, enum command_kind kind);
