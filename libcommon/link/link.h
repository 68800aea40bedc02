/* The half of a link that every kind of vehicle shares: which commands it takes, the life of its
 * one task, the counts that readers rely on, and when to publish. It knows no socket and no clock.
 *
 * A driver speaks the vehicle's protocol. It writes what the vehicle reports into `telemetry` and
 * the vehicle's part of `status`, and tells how its task goes with link_task_*(). Whoever runs the
 * driver calls link_step() after each event, and again at the time that it returns. */
#pragma once

#include "libcommon/vehicle/status.h"
#include "libcommon/vehicle/telemetry.h"

enum {
	LINK_TELEMETRY_PERIOD_MS = 100,
	LINK_STATUS_PERIOD_MS = 1000,
};

struct link_driver {
	/* Whether the vehicle, which is online, can do this now. */
	bool (*can)(void *context, enum command_kind kind, struct error *reason);

	/* Takes on a command, or refuses it and changes nothing. The task is then preparing, and
	 * its sender is answered when it moves on; no link_task_*() may be called from in here. An
	 * adopt is given even while the vehicle is offline. */
	bool (*begin)(void *context, const struct command *command, int64_t now_ms,
		      struct error *reason);

	/* The task has ended, for whatever cause. Nothing more of it may reach the vehicle. */
	void (*forget)(void *context);

	void *context;
};

struct link_output {
	void (*status)(void *context, const struct vehicle_status *status, int64_t now_ms);
	void (*telemetry)(void *context, const struct telemetry *telemetry, int64_t now_ms);
	void (*answer)(void *context, void *ticket, bool ok, const char *message);
	void *context;
};

struct link_options {
	const char *boot, *authority;
	int64_t pilot_wait_ms;
};

/* A command as it arrived. Each is answered exactly once, after the status that shows its effect.
 */
struct link_request {
	const struct command *command;
	uint64_t sequence; /* the order of asking, which may not be the order of arrival */
	void *ticket;	   /* not NULL */
};

struct link {
	struct vehicle_status status;
	struct telemetry telemetry;

	/* The rest is the core's own. */
	struct link_driver driver;
	struct link_output output;
	int64_t pilot_wait_ms;
	void *ticket;	     /* of the task's command, until it is answered */
	int64_t task_due_ms; /* when preparing or waiting is given up */
	uint64_t last_stop;  /* the sequence of the newest safety command or cancel */
	bool in_failsafe;
	struct vehicle_status published_status;
	struct telemetry published_telemetry;
	int64_t status_due_ms, telemetry_due_ms;
};

void link_init(struct link *link, const struct link_options *options,
	       const struct link_driver *driver, const struct link_output *output);

/* Answers a command that is still open. The task is not ended: the vehicle may well fly on. */
void link_close(struct link *link);

void link_command(struct link *link, const struct link_request *request, int64_t now_ms);
int64_t link_step(struct link *link, int64_t now_ms);

/* For drivers. */

/* Call after each report of the vehicle's state, before judging the task by it: a failsafe ends
 * the task here. */
void link_state_reported(struct link *link, int64_t now_ms);

bool link_has_task(const struct link *link);

/* All of these do nothing once the task has ended. A task's item never goes back. */
void link_task_say(struct link *link, const char *format, ...) PRINTF_LIKE(2, 3);
void link_task_wait(struct link *link, int64_t now_ms);
void link_task_run(struct link *link, int item);
void link_task_end(struct link *link, enum task_outcome outcome, const char *format, ...)
	PRINTF_LIKE(3, 4);
