/* A link on the real bus whose vehicle is whatever the test says. It runs on a thread of its own,
 * so the test may block on HTTP meanwhile.
 *
 * It starts as a disarmed multirotor on the ground at SCRIPTED_HOME that can do everything, and
 * obeys at once: takeoff, goto and orbit put it in the air at the target, a patrol is running at
 * item 0, hold pauses, and land and return_home change the mode. It never lands by itself. */
#pragma once

#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"

#define SCRIPTED_HOME ((struct geo_point){ 47, 8 })

enum scripted_manner {
	SCRIPTED_OBEYS,
	SCRIPTED_REFUSES, /* "still flying its mission: use the radio" */
	SCRIPTED_IGNORES, /* never answers */
};

struct scripted_vehicle {
	struct vehicle_status status;
	struct telemetry telemetry;
	enum scripted_manner manner;
	bool silent;	      /* its radio is cut, so all values age */
	bool seldom;	      /* from now on it reports once a second, not four times */
	bool finishes;	      /* a takeoff, goto, landing or return is done at once */
	bool waits_for_pilot; /* a patrol starts as waiting */
};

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

/* Ends the task as a real link would show it; done also lands and disarms. */
void scripted_link_end_task(struct scripted_link *link, enum task_outcome outcome, const char *why);

/* How many commands of a kind have arrived; the last of them, and when, on clock_now_ns(). */
size_t scripted_link_count(struct scripted_link *link, enum command_kind kind);
struct command scripted_link_last(struct scripted_link *link, enum command_kind kind);
int64_t scripted_link_heard_ns(struct scripted_link *link, enum command_kind kind);
