/* The part of a link that every kind of vehicle shares. It decides which commands are accepted,
 * runs the one task, flies routes and orbits as series of targets, and handles hold, resume, the
 * fence, gaps in contact, arrival and landing, the loss of the arbiter, and publishing. It uses no
 * socket and no clock.
 *
 * A driver speaks the vehicle's protocol. It writes what the vehicle reports into `telemetry`,
 * `handling`, `autopilot_found_landing` and the vehicle's part of `status`, and reports progress
 * with the functions at the end of this file. Whoever runs the driver calls link_step() after each
 * event, and again at the time that it returns. */
#pragma once

#include "libcommon/geo/fence.h"
#include "libcommon/link/onboard.h"

enum {
	LINK_TELEMETRY_PERIOD_MS = 100,
	LINK_STATUS_PERIOD_MS = 1000,
	LINK_ALONE_MS = 5000,
	LINK_GAP_LIMIT_MS = 30000, /* a task goes on after a shorter gap in contact */
	LINK_MAX_ASKERS = 8,	   /* of one hold */
};

#define LINK_LOW_M 2.0 /* what a barometer may be off by */

enum link_way {
	LINK_REFUSED,
	LINK_BY_DRIVER,	 /* it carries the command out, and tells how with link_task_*() */
	LINK_BY_TARGETS, /* the core does, through go() */
};

/* None of these may call back into the link. go(), halt(), resume() and finish() may be NULL if the
 * driver refuses every command that would need them. */
struct link_driver {
	/* Whether the vehicle, which is online, can do this now. Resume is asked only while the
	 * task is paused. */
	bool (*can)(void *context, enum command_kind kind, struct error *reason);

	/* How it would carry out a command other than hold and resume, or why it refuses it. This
	 * changes nothing: the task under way goes on after a refusal. An adopt is asked even while
	 * the vehicle is offline. */
	enum link_way (*choose_way)(void *context, const struct command *command,
				    struct error *reason);

	/* Takes on a command for which it has just chosen that way. The task starts in the phase
	 * preparing, and its sender is answered when it leaves that phase. */
	void (*begin)(void *context, const struct command *command, enum link_way way,
		      int64_t now_ms);

	/* The task has ended, for whatever cause. Nothing more of it may reach the vehicle. */
	void (*forget)(void *context);

	void *context;

	/* Heads for this target in place of any other, or of a halt. Repeat it until the vehicle
	 * shows it, and then call link_target_shown(). */
	void (*go)(void *context, const struct link_target *target, int64_t now_ms);

	/* Stops and stays, keeping a task of the driver's own for resume(). Repeat it until the
	 * vehicle shows it, and then call link_halt_shown(). */
	void (*halt)(void *context, int64_t now_ms);

	/* Goes on with a paused or interrupted task of the driver's own, until it can call
	 * link_task_run(). */
	void (*resume)(void *context, int64_t now_ms);

	/* Called when targets have brought a patrol or a return home. The driver takes the task
	 * over, and ends it once the vehicle shows that it is at rest. */
	void (*finish)(void *context, int64_t now_ms);

	/* Contact is lost. Sends nothing more, and keeps a task of the driver's own for resume().
	 * Returns false if the vehicle did not depend on the link, so that nothing is interrupted.
	 * Without this function, a task by targets is interrupted, and so is any movement of a
	 * vehicle that must be stopped, which is given halt(). */
	bool (*suspend)(void *context, int64_t now_ms);

	/* Whether reports from since_ms on show that the pilot has left the vehicle to the link.
	 * `why` goes with any answer but TRUTH_YES. May be NULL. */
	enum truth (*check_control)(void *context, int64_t since_ms, struct error *why);

	/* For a vehicle that would drive on by itself. It is given halt() even while offline or
	 * without a task: for each safety command that it cannot obey, each task that fails, and
	 * when the arbiter is lost. An offline one is also given begin() for a kill. Such a driver
	 * repeats both until they show, whatever forget() says. */
	bool must_be_stopped;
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

/* A gap in contact, until the vehicle has been checked after it. Zeroed while there is none. */
struct link_gap {
	int64_t since_ms;   /* the last report before it */
	int64_t noticed_ms; /* only a later report shows that contact is back */
	int64_t back_ms;    /* the first such report, or 0 */
	bool awaits_halt, sends_home;
	bool owes_hold; /* that was asked for in the gap */

	/* The leg that the vehicle was on, and how far from it it may be found, in metres. */
	struct link_target from, to;
	double sideways, vertical;
};

/* What has been seen of the present or last flight's end. Drivers may read it. */
struct link_landing {
	int64_t armed_ms;	   /* the last report that showed it armed, or 0 */
	bool began, began_at_home; /* the autopilot's own descent */
	bool touched_down;	   /* by the autopilot's word */
	bool has_flown;
	struct geo_point home; /* the flight's: autopilots move theirs to where they disarm */
	int64_t disarmed_ms;
	double disarmed_height; /* NAN until that is known */
	bool watched;		/* without a gap, as it disarmed */
	bool awaited;		/* by the task */
};

struct link {
	struct vehicle_status status;
	struct telemetry telemetry;
	struct link_handling handling;
	bool autopilot_found_landing; /* it says so now, or says that it disarmed for that reason */

	/* The rest is the core's own. */
	struct link_driver driver;
	struct link_output output;
	int64_t pilot_wait_ms;
	void *tickets[LINK_MAX_ASKERS]; /* of those who wait for the task to start, pause or resume
					 */
	size_t ticket_count;
	enum { LINK_STEADY, LINK_PAUSING, LINK_RESUMING } change;
	int64_t task_due_ms; /* when preparing, waiting or a change is given up */
	bool by_targets, needs_halt;
	struct mission route; /* the task's; the course and the driver borrow it */
	int first_item;	      /* of that route, if it was not begun at its start */
	struct course course;
	struct onboard onboard;
	struct link_target goal; /* of the task's command, as far as that names one */
	double goal_radius;
	struct link_gap gap;
	struct link_landing landing;
	bool was_online;
	int64_t alone_ms; /* when it acts without the arbiter */
	bool arbiter_lost;
	bool stopped; /* by a person, so the link starts no movement by itself */
	char job[JOB_ID_SIZE];
	const struct fence *fence;
	uint64_t last_stop; /* the sequence of the newest safety command or cancel */
	bool in_failsafe;
	struct vehicle_status published_status;
	struct telemetry published_telemetry;
	int64_t status_due_ms, telemetry_due_ms;
};

void link_init(struct link *link, const struct link_options *options,
	       const struct link_driver *driver, const struct link_output *output);

/* Answers a command that is still open. The task is not ended: the vehicle may well fly on. */
void link_close(struct link *link);

/* Returns false if the command was refused and so changed nothing, which no safety command is. */
bool link_command(struct link *link, const struct link_request *request, int64_t now_ms);
int64_t link_step(struct link *link, int64_t now_ms);

/* What is known of jobd: its heartbeat, whether it is on the bus, the vehicle's active job or "",
 * and whether a person has stopped the vehicle. */
void link_hear_arbiter(struct link *link, int64_t now_ms);
void link_set_arbiter(struct link *link, bool present, int64_t now_ms);
void link_set_job(struct link *link, const char *job);
void link_set_stopped(struct link *link, bool stopped);

/* Borrows the fence. Call again when it has changed: the present target is checked against it. */
void link_set_fence(struct link *link, const struct fence *fence, int64_t now_ms);

/* For drivers. */

/* Call after each report of the vehicle's state, before judging the task by it: a failsafe ends
 * the task here. */
void link_state_reported(struct link *link, int64_t now_ms);

bool link_has_task(const struct link *link);

/* Whether the task is a safety command, or a patrol on its trip home. */
bool link_is_heading_home_or_down(const struct link *link);

/* For a driver that notices a gap before the vehicle counts as offline. */
void link_interrupt(struct link *link, int64_t now_ms);
bool link_is_interrupted(const struct link *link);

/* After a task has failed: starts a return under that task's number, at once or after a gap. It
 * does nothing to a vehicle that is stopped, stands on the ground, or that nobody could stop. */
void link_send_home(struct link *link, const char *job, int64_t now_ms);

/* Whether a safety command that was asked later has passed the request with this sequence. */
bool link_is_overtaken(const struct link *link, uint64_t sequence);

/* All of these do nothing once the task has ended. A task's item never goes back. */
void link_task_say(struct link *link, const char *format, ...) PRINTF_LIKE(2, 3);
void link_task_wait(struct link *link, int64_t now_ms);
void link_task_proceed(struct link *link, int64_t now_ms); /* from waiting to preparing */
void link_task_run(struct link *link, int item);
void link_task_end(struct link *link, enum task_outcome outcome, const char *format, ...)
	PRINTF_LIKE(3, 4);

/* The task is done, with the vehicle at rest as `how` says. A patrol adds what it has passed. */
void link_task_end_at_rest(struct link *link, const char *how);

/* The pilot has taken the vehicle from the link. That counts between two tasks of a job too. */
void link_taken_over(struct link *link, const char *how);

/* Hands the rest of a task of the driver's own to the core, to be done by targets. */
void link_task_follow(struct link *link, const struct command *command, int64_t now_ms);

/* A driver calls these when the vehicle has shown that it took the last target, when the vehicle
 * itself says that it has reached it, and when it stands or holds after halt(). Each is ignored
 * unless the core is waiting for it. */
void link_target_shown(struct link *link);
void link_target_reached(struct link *link);
void link_halt_shown(struct link *link);

/* Call while the vehicle is disarmed at the end of a task of the driver's own. True once it has
 * shown a landing, which must be at home unless the task is a landing. If it shows anything else,
 * the task has failed. */
bool link_task_has_landed(struct link *link);

/* By the last reports, whatever their age. */
bool link_is_still(const struct link *link);
bool link_is_at_home(const struct link *link);
double link_distance_from_home(const struct link *link);

/* Whether the fence allows a target that does not pass through go(), and the way there. */
bool link_allows(const struct link *link, const struct link_target *target, struct error *reason);

/* Whether the fence allows the whole of a circle in which the vehicle will choose its own way. */
bool link_allows_search(const struct link *link, struct geo_point centre, double radius,
			struct error *reason);
