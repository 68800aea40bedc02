/* The small actions from which the arbiter's rules are built. Each changes a vehicle's control
 * state and notes in the decision what the service must send or log. */
#pragma once

#include "jobd/arbiter/arbiter.h"

#include <string.h>

static inline bool same(const char *left, const char *right)
{
	return strcmp(left, right) == 0;
}

static inline bool has_job(const struct vehicle_control *control)
{
	return *control->record.job.id;
}

static inline bool is_stopped(const struct vehicle_control *control)
{
	return control->record.stop.cause != STOP_NONE;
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

struct arbiter_event *report_event(struct decision *decision, enum event_kind kind, const char *by,
				   const char *format, ...) PRINTF_LIKE(4, 5);

/* Puts an order for the link into the decision, with a new task number and the active job's id. */
void send_to_link(struct vehicle_control *control, struct decision *decision,
		  enum order_source source, enum command_kind kind);

/* Marks every movement sent so far as unwanted. If the link's status later shows one still going,
 * it is cancelled then. */
void abandon_movements(struct vehicle_control *control, const struct decision *decision);

/* The same, and also cancels the current movement now, which leaves the vehicle holding. */
void cancel_movement(struct vehicle_control *control, struct decision *decision);

void cancel_task(struct vehicle_control *control, struct decision *decision, int64_t task);

/* Ends the grant, if there is one. */
void revoke_grant(struct vehicle_control *control, struct decision *decision, const char *by,
		  const char *why);

/* Leaves the vehicle with no controller. */
void free_control(struct vehicle_control *control);

void job_hold(struct vehicle_control *control, const char *by);
void job_pause(struct vehicle_control *control, struct decision *decision);
void job_resume(struct vehicle_control *control, struct decision *decision, const char *by);

/* Ends the job and frees the vehicle. Its plugin is to be told. */
struct arbiter_event *job_end(struct vehicle_control *control, struct decision *decision,
			      enum job_result result, const char *by, const char *format, ...)
	PRINTF_LIKE(5, 6);

/* stop.c */

#define STOPPED_FORMAT "stopped by %s (%s)"
#define STOPPED_BY_PILOT "pilot"
#define STOPPED_BY_UNKNOWN "operator"

enum stop_cause stop_cause_of(enum command_kind kind);
void stop_begin(struct vehicle_control *control, struct decision *decision, const char *by,
		enum stop_cause cause);

/* Puts an earlier stop back, unless there is a newer one. */
void stop_restore(struct vehicle_control *control, struct decision *decision,
		  const struct stop *earlier);

/* Does nothing if the vehicle is not stopped. */
void stop_end(struct vehicle_control *control, struct decision *decision, const char *by,
	      const char *how);

/* Finds the stops that only the link's status shows. */
void stop_observe(struct vehicle_control *control, struct decision *decision);

/* unattended.c */

void unattended_observe(struct vehicle_control *control, struct decision *decision);
void unattended_tick(struct vehicle_control *control, struct decision *decision);

/* Reports the early end of the task under way, if there is one, when the link will not. */
void unattended_lose_task(struct vehicle_control *control, struct decision *decision,
			  const char *reason);
