/* What a gap in contact does to a task, for every kind of vehicle.
 *
 * The task is interrupted, and nothing of it is sent. Once contact is back, the vehicle must show
 * that it still takes commands, is in no failsafe, and was not flown by anyone meanwhile. The task
 * then goes on if the gap was short, or if it is a return or a landing. Otherwise it has failed,
 * and the vehicle is sent home. */
#include "libcommon/base/clock.h"
#include "libcommon/link/core.h"

#include <math.h>
#include <sys/param.h>

enum { CHECK_PERIOD_MS = 100, CHECK_LIMIT_MS = 15000 };

/* A vehicle may carry on for this long before it notices the gap and has braked. */
#define COAST_S 5.0
#define MARGIN_M 5.0

bool link_is_interrupted(const struct link *link)
{
	return link->gap.since_ms != 0;
}

bool link_is_heading_home_or_down(const struct link *link)
{
	const struct task *task = &link->status.task;

	if (task->kind == COMMAND_PATROL)
		return task->phase == PHASE_RUNNING && task->item == task->items - 1;
	return link_has_task(link) && command_is_safety(task->kind);
}

static bool is_held(const struct link *link)
{
	return link->change == LINK_PAUSING ||
	       (link->status.task.phase == PHASE_PAUSED && link->change == LINK_STEADY);
}

/* Where the task may take it */

static void note_range(struct link *link)
{
	const struct telemetry *telemetry = &link->telemetry;
	const struct link_handling *handling = &link->handling;
	struct link_gap *gap = &link->gap;

	gap->from = (struct link_target){ telemetry->position.point, telemetry->height.above_home,
					  NAN, NAN };
	gap->to = link->by_targets ? link->course.target : link->goal;
	gap->sideways = MARGIN_M + 2 * handling->reach + handling->detour +
			COAST_S * fmax(telemetry->motion.speed, 0) + link->goal_radius;
	gap->vertical = MARGIN_M + 2 * handling->reach_height +
			COAST_S * fmax(fabs(telemetry->height.climb), 0);
}

static double distance_from_leg(struct geo_point from, struct geo_point to, struct geo_point point)
{
	if (!geo_is_valid(to))
		return geo_distance(from, point);

	double bearing = geo_bearing(from, to);
	double along =
		geo_distance(from, point) * cos(geo_radians(geo_bearing(from, point) - bearing));

	along = fmax(0, fmin(along, geo_distance(from, to)));
	return geo_distance(geo_point_towards(from, bearing, along), point);
}

static bool is_within_range(const struct link *link, struct error *how)
{
	const struct link_gap *gap = &link->gap;
	const struct telemetry *telemetry = &link->telemetry;
	double off = distance_from_leg(gap->from.point, gap->to.point, telemetry->position.point);
	double height = telemetry->height.above_home;
	double off_height = fmax(height - fmax(gap->from.height, gap->to.height),
				 fmin(gap->from.height, gap->to.height) - height);

	/* A vehicle on a way of its own has an endless detour. */
	if (isinf(gap->sideways) ||
	    (link_is_heading_home_or_down(link) && link_is_coming_down(link)))
		return true;
	if (off > gap->sideways)
		return FAIL(how, "it was moved %.0f m while contact was lost", off);
	return !(off_height > gap->vertical) ||
	       FAIL(how, "its height was changed by %.0f m while contact was lost", off_height);
}

/* The start of a gap */

static bool suspend_driver(struct link *link, int64_t now_ms)
{
	if (link->driver.suspend)
		return link->driver.suspend(link->driver.context, now_ms) || link->by_targets;
	if (!link_has_task(link) || !link->driver.must_be_stopped)
		return link->by_targets;

	/* A driver that stops its vehicle repeats these by itself until they show. */
	if (!command_moves(link->status.task.kind))
		return false;
	link_halt(link, now_ms);
	link->gap.awaits_halt = true;
	return true;
}

void link_interrupt(struct link *link, int64_t now_ms)
{
	struct link_gap *gap = &link->gap;

	if (link_is_interrupted(link) || !suspend_driver(link, now_ms))
		return;
	gap->since_ms = MAX(link->status.at_ms, 1);
	gap->noticed_ms = now_ms;
	note_range(link);
	link->status.task.interrupted = link_has_task(link);

	/* A return outlives a task that was cancelled, and must outlive the gap too. */
	gap->sends_home = !link_has_task(link) && link->status.mode == MODE_RETURN;
}

void gap_forget(struct link *link)
{
	link->gap = (struct link_gap){ 0 };
	link->status.task.interrupted = false;
}

/* The end of a gap */

static void continue_task(struct link *link, int64_t now_ms)
{
	struct task *task = &link->status.task;

	if (!link->ticket_count && link->task_due_ms != NEVER)
		link->task_due_ms = now_ms + command_patience_ms(task->kind);
	if (is_held(link) || task->kind == COMMAND_HOLD) {
		link_halt(link, now_ms);
	} else if (link->stopped && !command_is_safety(task->kind)) {
		link_task_end(link, OUTCOME_CANCELLED, "a person has stopped the vehicle");
		link->needs_halt = true;
	} else if (link->by_targets) {
		link_follow_again(link, now_ms);
	} else {
		link->driver.resume(link->driver.context, now_ms);
	}
}

static void go_on(struct link *link, int64_t now_ms)
{
	bool sends_home = link->gap.sends_home, owes_hold = link->gap.owes_hold;
	struct error refusal;

	gap_forget(link);
	if (link_has_task(link)) {
		continue_task(link, now_ms);
		return;
	}
	if (sends_home)
		link_send_home(link, link->status.task.job, now_ms);

	/* It may still be heading for a target of a task that ended in the gap. */
	if (!link_has_task(link) && (owes_hold || !link_is_coming_down(link)))
		link->needs_halt |= link_can(link, COMMAND_HOLD, now_ms, &refusal);
}

/* TRUTH_NO if someone has taken the vehicle. `why` is set unless the answer is TRUTH_YES. */
static enum truth is_still_ours(struct link *link, int64_t now_ms, struct error *why)
{
	const struct link_gap *gap = &link->gap;
	const struct telemetry *telemetry = &link->telemetry;
	enum command_kind kind = link->status.task.kind;
	enum truth by_driver = TRUTH_YES;

	if (!link_has_task(link) || !command_is_safety(kind))
		kind = gap->sends_home ? COMMAND_RETURN_HOME : COMMAND_RESUME;
	error_set(why, "the vehicle's position is not known");
	if (MIN(telemetry->position.at_ms, telemetry->height.at_ms) < gap->back_ms)
		return TRUTH_UNKNOWN;
	error_set(why, "the vehicle showed no hold");
	if (gap->awaits_halt)
		return TRUTH_UNKNOWN;
	if (link->driver.check_control)
		by_driver = link->driver.check_control(link->driver.context, gap->back_ms, why);
	if (by_driver != TRUTH_YES)
		return by_driver;
	if (!is_within_range(link, why))
		return TRUTH_NO;
	return vehicle_is_online(&link->status, now_ms) &&
			       link->driver.can(link->driver.context, kind, why)
		       ? TRUTH_YES
		       : TRUTH_UNKNOWN;
}

static void check_vehicle(struct link *link, int64_t now_ms)
{
	struct error why;
	enum truth ours = is_still_ours(link, now_ms, &why);

	if (ours == TRUTH_YES) {
		go_on(link, now_ms);
	} else if (ours == TRUTH_NO) {
		link_taken_over(link, why.text);
	} else if (now_ms - link->gap.back_ms >= CHECK_LIMIT_MS) {
		link_task_end(link, OUTCOME_FAILED, "it could not go on after a gap in contact: %s",
			      why.text);
		gap_forget(link);
	}
}

/* Nobody steers a disarmed vehicle. Its driver judges a task of its own: it may have landed. */
static void find_disarmed(struct link *link)
{
	if (link->by_targets)
		link_task_end(link, OUTCOME_FAILED, "found disarmed; last seen %s",
			      link->status.task.text);
	gap_forget(link);
}

static void wait_for_contact(struct link *link, int64_t now_ms)
{
	struct link_gap *gap = &link->gap;

	gap->back_ms = 0;
	if (now_ms - gap->since_ms < LINK_GAP_LIMIT_MS || link_is_heading_home_or_down(link) ||
	    (link->stopped && is_held(link)))
		return;
	gap->sends_home |= link_has_task(link) || *link->job;
	link_task_end(link, OUTCOME_FAILED, "contact was lost for %d s, while %s",
		      LINK_GAP_LIMIT_MS / 1000, link->status.task.text);
}

int64_t gap_step(struct link *link, int64_t now_ms)
{
	struct link_gap *gap = &link->gap;
	const struct vehicle_status *status = &link->status;
	bool online = vehicle_is_online(status, now_ms);

	if (link->was_online && !online)
		link_interrupt(link, now_ms);
	link->was_online = online;
	if (!link_is_interrupted(link))
		return online ? status->at_ms + VEHICLE_OFFLINE_MS + 1 : NEVER;
	if (!online || status->at_ms <= gap->noticed_ms) {
		wait_for_contact(link, now_ms);
		return now_ms + CHECK_PERIOD_MS;
	}
	if (!gap->back_ms)
		gap->back_ms = status->at_ms;
	if (status->armed == TRUTH_NO)
		find_disarmed(link);
	else
		check_vehicle(link, now_ms);

	/* The driver may have been given something to send. */
	return link_is_interrupted(link) ? now_ms + CHECK_PERIOD_MS : now_ms;
}

void gap_describe(const struct link *link, struct task *shown)
{
	const char *doing = link->status.task.text;

	if (shown->interrupted && link->gap.back_ms)
		TEXT_SET(shown->text, "paused: checking the vehicle after a gap, while %s", doing);
	else if (shown->interrupted)
		TEXT_SET(shown->text, "paused: no contact, while %s", doing);
}
