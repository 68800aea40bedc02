/* The steps from which the arbiter's rules are made. */
#pragma once

#include "jobd/arbiter/arbiter.h"

#include <string.h>

static inline bool same(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

static inline bool has_job(const struct seat *seat)
{
	return *seat->record.job.id;
}

static inline bool is_stopped(const struct seat *seat)
{
	return seat->record.stop.cause != STOP_NONE;
}

static inline bool is_open(const struct task *task)
{
	return task->phase != PHASE_NONE && task->phase != PHASE_ENDED;
}

static inline bool is_route(enum command_kind kind)
{
	return kind == COMMAND_PATROL || kind == COMMAND_ADOPT;
}

/* A command that goes on moving the vehicle until it is done or cancelled. */
static inline bool is_movement(enum command_kind kind)
{
	return kind == COMMAND_TAKEOFF || kind == COMMAND_GOTO || kind == COMMAND_ORBIT ||
	       is_route(kind);
}

static inline bool is_homing(enum command_kind kind)
{
	return kind == COMMAND_LAND || kind == COMMAND_RETURN_HOME;
}

struct arbiter_event *move_report(struct turn *turn, enum event_kind kind, const char *by,
				  const char *format, ...) PRINTF_LIKE(4, 5);

/* Makes the turn's order, under a new task and in the name of the active job. */
void move_send(struct seat *seat, struct turn *turn, enum order_source source,
	       enum command_kind kind);

/* Gives up every movement sent so far. If the link still shows one later, it is cancelled then. */
void move_abandon(struct seat *seat, const struct turn *turn);

/* The same, and tells the link now, which leaves the vehicle holding. */
void move_stop(struct seat *seat, struct turn *turn);

void move_cancel(struct seat *seat, struct turn *turn, int64_t task);

/* Ends the grant, if there is one. */
void move_revoke(struct seat *seat, struct turn *turn, const char *by, const char *why);

/* Frees the vehicle. */
void move_free(struct seat *seat);

void move_hold(struct seat *seat, const char *by);
void move_pause(struct seat *seat, struct turn *turn);
void move_resume(struct seat *seat, struct turn *turn, const char *by);

/* Ends the job and frees the vehicle. Its plugin is to be told. */
struct arbiter_event *move_end(struct seat *seat, struct turn *turn, enum job_result result,
			       const char *by, const char *format, ...) PRINTF_LIKE(5, 6);

/* stop.c */

#define STOPPED_FORMAT "stopped by %s (%s)"
#define STOPPED_BY_PILOT "pilot"
#define STOPPED_BY_UNKNOWN "operator"

enum stop_cause stop_cause_of(enum command_kind kind);
void stop_begin(struct seat *seat, struct turn *turn, const char *by, enum stop_cause cause);

/* Puts an earlier stop back, unless there is a newer one. */
void stop_restore(struct seat *seat, struct turn *turn, const struct stop *earlier);

/* Does nothing if the vehicle is not stopped. */
void stop_end(struct seat *seat, struct turn *turn, const char *by, const char *how);

/* Finds the stops that only the link's status shows. */
void stop_observe(struct seat *seat, struct turn *turn);

/* unattended.c */

void unattended_observe(struct seat *seat, struct turn *turn);
void unattended_tick(struct seat *seat, struct turn *turn);

/* Reports the early end of the task under way, if there is one, when the link will not. */
void unattended_lose_task(struct seat *seat, struct turn *turn, const char *reason);
