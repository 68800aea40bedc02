/* The task's life, and publishing. */
#include "libcommon/base/clock.h"
#include "libcommon/link/core.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

void link_init(struct link *link, const struct link_options *options,
	       const struct link_driver *driver, const struct link_output *output)
{
	*link = (struct link){
		.telemetry = telemetry_unknown(),
		.published_telemetry = telemetry_unknown(),
		.driver = *driver,
		.output = *output,
		.pilot_wait_ms = options->pilot_wait_ms,
		.task_due_ms = NEVER,
		.alone_ms = NEVER,
		.goal = { { NAN, NAN }, NAN, NAN, NAN },
	};
	TEXT_SET(link->status.boot, "%s", options->boot);
	TEXT_SET(link->status.authority, "%s", options->authority);
	onboard_init(link);
}

bool link_has_task(const struct link *link)
{
	return link->status.task.phase != PHASE_NONE && link->status.task.phase != PHASE_ENDED;
}

void link_task_say(struct link *link, const char *format, ...)
{
	va_list args;

	if (!link_has_task(link))
		return;
	va_start(args, format);
	text_vformat(link->status.task.text, sizeof(link->status.task.text), format, args);
	va_end(args);
}

void link_task_wait(struct link *link, int64_t now_ms)
{
	if (link->status.task.phase != PHASE_PREPARING)
		return;
	link->status.task.phase = PHASE_WAITING;
	link->task_due_ms = now_ms + link->pilot_wait_ms;
}

void link_task_proceed(struct link *link, int64_t now_ms)
{
	struct task *task = &link->status.task;

	if (task->phase != PHASE_WAITING)
		return;
	task->phase = PHASE_PREPARING;
	link->task_due_ms = now_ms + command_patience_ms(task->kind) - ANSWER_MARGIN_MS;
}

void link_task_run(struct link *link, int item)
{
	struct task *task = &link->status.task;

	if (!link_has_task(link))
		return;
	task->item = MAX(task->item, MIN(item, task->items - 1));
	if (link->change == LINK_PAUSING)
		return;
	task->phase = PHASE_RUNNING;
	link->change = LINK_STEADY;
	link->task_due_ms = NEVER;
}

static void count_takeover(struct link *link, const char *how)
{
	link->status.takeovers++;
	TEXT_SET(link->status.takeover, "%s", how);
	gap_forget(link);
}

void link_task_end(struct link *link, enum task_outcome outcome, const char *format, ...)
{
	struct task *task = &link->status.task;
	char text[REASON_SIZE];
	va_list args;

	if (!link_has_task(link))
		return;
	va_start(args, format);
	text_vformat(text, sizeof(text), format, args);
	va_end(args);
	TEXT_SET(task->text, "%s", text);
	task->phase = PHASE_ENDED;
	task->outcome = outcome;
	task->interrupted = link->landing.awaited = false;
	task->arrived |= outcome == OUTCOME_DONE &&
			 (command_moves(task->kind) || task->kind == COMMAND_LAND);
	if (outcome == OUTCOME_DONE)
		task->item = task->items;
	if (task->kind == COMMAND_PATROL)
		link->status.last_patrol = *task;
	if (outcome != OUTCOME_DONE && outcome != OUTCOME_CANCELLED) {
		link->status.early_end = *task;
		link->status.early_ends++;
	}
	if (outcome == OUTCOME_PILOT)
		count_takeover(link, text);
	link->task_due_ms = NEVER;
	link->change = LINK_STEADY;
	link->by_targets = false;
	link->needs_halt = link->driver.must_be_stopped &&
			   (outcome == OUTCOME_FAILED || outcome == OUTCOME_FAILSAFE);
	link->driver.forget(link->driver.context);
}

void link_task_end_at_rest(struct link *link, const char *how)
{
	if (link->status.task.kind != COMMAND_PATROL)
		link_task_end(link, OUTCOME_DONE, "%s", how);
	else if (link->first_item)
		link_task_end(link, OUTCOME_DONE, "passed every point from point %d on, %s",
			      link->first_item + 1, how);
	else
		link_task_end(link, OUTCOME_DONE, "passed every point, %s", how);
}

void link_taken_over(struct link *link, const char *how)
{
	if (link_has_task(link))
		link_task_end(link, OUTCOME_PILOT, "%s", how);
	else
		count_takeover(link, how);
}

void link_state_reported(struct link *link, int64_t now_ms)
{
	struct vehicle_status *status = &link->status;
	bool in_failsafe = status->armed == TRUTH_YES && *status->failsafe;

	/* A failsafe may have left the vehicle flying on, and a driver may then bring it down. */
	bool is_rescued =
		link->in_failsafe && link_has_task(link) && command_is_safety(status->task.kind);

	status->at_ms = now_ms;
	if (in_failsafe && !link->in_failsafe)
		status->failsafes++;
	link->in_failsafe = in_failsafe;
	if (status->task.kind == COMMAND_DISARM && link_has_task(link)) {
		if (status->landed == TRUTH_NO && status->kind != KIND_ROVER)
			link_task_end(link, OUTCOME_FAILED, "not disarmed: it is in the air");
	} else if (in_failsafe && !is_rescued) {
		link_task_end(link, OUTCOME_FAILSAFE, "failsafe: %s", status->failsafe);
		gap_forget(link);
	}
}

/* Publishing */

static void list_refusals(struct link *link, int64_t now_ms)
{
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		struct error reason;

		TEXT_SET(link->status.refusals[kind], "%s",
			 link_can(link, kind, now_ms, &reason) ? "" : reason.text);
	}
}

/* Padding can only make equal states look different, which costs one message. */
static bool differs(const void *now, const void *before, size_t size)
{
	return memcmp(now, before, size) != 0;
}

/* A vehicle that follows targets, or a mission made for one command, reports only a hold or a
 * mission. The published mode names the task's purpose instead. */
static enum vehicle_mode mode_of_task(const struct link *link)
{
	const struct task *task = &link->status.task;
	enum vehicle_mode mode = link->status.mode;

	if (task->phase != PHASE_RUNNING || (mode != MODE_HOLD && mode != MODE_MISSION))
		return mode;
	if (link->by_targets && course_is_homing(&link->course))
		return MODE_RETURN;
	switch (task->kind) {
	case COMMAND_TAKEOFF:
		return MODE_TAKEOFF;
	case COMMAND_ORBIT:
		return MODE_ORBIT;
	case COMMAND_PATROL:
		return link->by_targets ? MODE_MISSION : mode;
	case COMMAND_LAND:
		return mode == MODE_MISSION ? MODE_LAND : mode;
	default:
		return mode;
	}
}

static void publish_status(struct link *link, int64_t now_ms)
{
	struct vehicle_status *published = &link->published_status;
	struct vehicle_status status;

	list_refusals(link, now_ms);
	memcpy(&status, &link->status, sizeof(status));
	status.mode = mode_of_task(link);
	gap_describe(link, &status.task);

	/* A report that changes nothing is not published, unless the published one is getting old.
	 */
	status.at_ms = published->at_ms;
	if (now_ms < link->status_due_ms && link->status.at_ms - published->at_ms < AGE_FRESH_MS &&
	    !differs(&status, published, sizeof(status)))
		return;
	status.at_ms = link->status.at_ms;
	memcpy(published, &status, sizeof(status));
	link->status_due_ms = now_ms + LINK_STATUS_PERIOD_MS;
	link->output.status(link->output.context, published, now_ms);
}

static int64_t publish_telemetry(struct link *link, int64_t now_ms)
{
	if (!differs(&link->telemetry, &link->published_telemetry, sizeof(link->telemetry)))
		return NEVER;
	if (now_ms < link->telemetry_due_ms)
		return link->telemetry_due_ms;
	link->published_telemetry = link->telemetry;
	link->telemetry_due_ms = now_ms + LINK_TELEMETRY_PERIOD_MS;
	link->output.telemetry(link->output.context, &link->telemetry, now_ms);
	return NEVER;
}

void link_answer_task(struct link *link, bool ok, const char *message)
{
	size_t count = link->ticket_count;

	link->ticket_count = 0;
	for (size_t i = 0; i < count; i++)
		link->output.answer(link->output.context, link->tickets[i], ok, message);
}

void link_report(struct link *link, int64_t now_ms)
{
	const struct task *task = &link->status.task;

	publish_status(link, now_ms);
	if (task->phase != PHASE_PREPARING && link->change == LINK_STEADY)
		link_answer_task(link, task->phase != PHASE_ENDED || task->outcome == OUTCOME_DONE,
				 task->text);
}

static void give_up(struct link *link)
{
	const struct task *task = &link->status.task;

	if (link->change == LINK_PAUSING || task->kind == COMMAND_HOLD)
		link_task_end(link, OUTCOME_FAILED, "not confirmed: the vehicle showed no hold");
	else if (task->phase == PHASE_WAITING)
		link_task_end(link, OUTCOME_FAILED, "the pilot did not start it within %g s",
			      (double)link->pilot_wait_ms / 1000);
	else
		link_task_end(link, OUTCOME_FAILED, "ran out of time while %s", task->text);
}

int64_t link_step(struct link *link, int64_t now_ms)
{
	arrival_step(link, now_ms);

	int64_t gap_due_ms = gap_step(link, now_ms);

	/* A command whose sender still waits is given up in a gap too, so it is never played late.
	 */
	if (link->status.task.interrupted && !link->ticket_count && link->task_due_ms != NEVER)
		link->task_due_ms = MAX(link->task_due_ms, now_ms + LINK_STATUS_PERIOD_MS);
	if (now_ms >= link->task_due_ms)
		give_up(link);
	if (now_ms >= link->alone_ms)
		link_act_alone(link, now_ms);

	int64_t onboard_due_ms = onboard_step(link, now_ms);
	int64_t due_ms = link_steer(link, now_ms);
	int64_t telemetry_due_ms = publish_telemetry(link, now_ms);

	link_report(link, now_ms);
	due_ms = MIN(MIN(due_ms, onboard_due_ms), MIN(telemetry_due_ms, link->alone_ms));
	return MIN(MIN(due_ms, gap_due_ms), MIN(link->status_due_ms, link->task_due_ms));
}

void link_close(struct link *link)
{
	link_answer_task(link, false, "its link is stopping");
	mission_clear(&link->route);
}
