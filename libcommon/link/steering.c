/* Leads the vehicle along the task's course through the driver's go() and halt(). */
#include "libcommon/base/clock.h"
#include "libcommon/link/core.h"

#include <math.h>

enum { STEER_PERIOD_MS = 100, TARGET_SHOW_MS = 15000 };

bool link_allows(const struct link *link, const struct link_target *target, struct error *reason)
{
	const struct fence *fence = link->fence;
	struct error why;

	if (!fence || !fence_applies(fence, link->telemetry.home.point))
		return true;
	if (!fence_check_point(fence, target->point, &why) ||
	    (!isnan(target->height) && !fence_check_height(fence, target->height, &why)))
		return FAIL(reason, "the target %s", why.text);
	if (link->handling.circles &&
	    !fence_check_circle(fence, target->point, link->handling.reach, &why))
		return FAIL(reason, "its circle around the target %s", why.text);
	return fence_check_leg(fence, link->telemetry.position.point, target->point, &why) ||
	       FAIL(reason, "the way to the target %s", why.text);
}

bool link_allows_search(const struct link *link, struct geo_point centre, double radius,
			struct error *reason)
{
	struct error why;

	return !link->fence || !fence_applies(link->fence, link->telemetry.home.point) ||
	       fence_check_circle(link->fence, centre, radius, &why) ||
	       FAIL(reason, "a search of %g m around the target %s", radius, why.text);
}

/* A target on the way lies on the leg to its goal. The way home is never barred. */
static bool is_inside(const struct link *link, struct error *reason)
{
	return course_is_homing(&link->course) || link_allows(link, &link->course.goal, reason);
}

static bool is_located(const struct link *link, int64_t now_ms, struct error *reason)
{
	const struct telemetry *telemetry = &link->telemetry;

	/* A vehicle that must be stopped from here gets less time than one that holds at its target
	 * by itself. */
	int64_t limit_ms = link->driver.must_be_stopped ? VEHICLE_OFFLINE_MS : AGE_STALE_MS;

	if (!vehicle_is_online(&link->status, now_ms))
		return FAIL(reason, "contact with the vehicle was lost");
	return reported_within(telemetry->position.at_ms, now_ms, limit_ms) ||
	       FAIL(reason, "the vehicle's position is not known");
}

bool link_can_follow(const struct link *link, const struct command *command, int64_t now_ms,
		     struct error *reason)
{
	bool ends_at_home = command->kind == COMMAND_PATROL || command->kind == COMMAND_RETURN_HOME;

	if (ends_at_home && !geo_is_valid(link->telemetry.home.point))
		return FAIL(reason, "its home is not known");
	return is_located(link, now_ms, reason);
}

void link_halt(struct link *link, int64_t now_ms)
{
	link->needs_halt = false;
	link->driver.halt(link->driver.context, now_ms);
}

/* The vehicle would otherwise go on to its last target. */
static void fail(struct link *link, const char *reason, int64_t now_ms)
{
	struct error refusal;
	char doing[REASON_SIZE];

	TEXT_SET(doing, "%s", link->status.task.text);
	link_task_end(link, OUTCOME_FAILED, "%s, while %s", reason, doing);
	link->needs_halt |= link_can(link, COMMAND_HOLD, now_ms, &refusal);
}

static void describe(struct link *link)
{
	const char *said = link->onboard.run.text;
	char text[REASON_SIZE];

	course_describe(&link->course, &link->handling, text, sizeof(text));
	link_task_say(link, "%s", *said && !course_is_homing(&link->course) ? said : text);
}

static void give_target(struct link *link, int64_t now_ms)
{
	const struct course *course = &link->course;
	struct error reason;

	describe(link);
	link->needs_halt = false;
	if (is_inside(link, &reason))
		link->driver.go(link->driver.context, &course->target, now_ms);
	else
		fail(link, reason.text, now_ms);
}

static struct course_view view_of(const struct link *link, int64_t now_ms)
{
	return (struct course_view){ &link->telemetry, &link->handling, now_ms };
}

static bool awaits_offer(const struct link *link)
{
	return *link->course.command.mode && !link->course.offer_ms;
}

void link_task_follow(struct link *link, const struct command *command, int64_t now_ms)
{
	const struct course_view view = view_of(link, now_ms);

	if (!link_has_task(link))
		return;
	link->by_targets = true;
	course_start(&link->course, command, &view);
	if (!awaits_offer(link))
		give_target(link, now_ms);
}

void link_follow_again(struct link *link, int64_t now_ms)
{
	const struct course_view view = view_of(link, now_ms);

	course_resume(&link->course, &view);
	if (!awaits_offer(link))
		give_target(link, now_ms);
}

static bool wants_targets(const struct link *link)
{
	return link->by_targets && link->change != LINK_PAUSING && !link_is_interrupted(link) &&
	       (link->status.task.phase != PHASE_PAUSED || link->change == LINK_RESUMING);
}

static bool is_following(const struct link *link)
{
	return wants_targets(link) && !awaits_offer(link);
}

void link_set_fence(struct link *link, const struct fence *fence, int64_t now_ms)
{
	struct error reason;

	link->fence = fence;
	if (is_following(link) && !is_inside(link, &reason))
		fail(link, reason.text, now_ms);
}

void link_target_shown(struct link *link)
{
	if (!is_following(link))
		return;
	link->course.shown = true;
	link_task_run(link, link->course.item);
}

void link_target_reached(struct link *link)
{
	link_target_shown(link);
	link->course.reached = is_following(link);
}

void link_halt_shown(struct link *link)
{
	struct task *task = &link->status.task;

	link->gap.awaits_halt = false;
	if (task->kind == COMMAND_HOLD) {
		link_task_end(link, OUTCOME_DONE, "holding");
	} else if (link->change == LINK_PAUSING) {
		link->change = LINK_STEADY;
		link->task_due_ms = NEVER;
		task->phase = PHASE_PAUSED;
		link_task_say(link, "holding, with its %s paused", command_names[task->kind]);
	}
}

static void arrive(struct link *link, int64_t now_ms)
{
	if (course_is_homing(&link->course)) {
		link->by_targets = false;
		link->driver.finish(link->driver.context, now_ms);
	} else {
		link_task_end(link, OUTCOME_DONE, "reached its %s",
			      link->status.task.kind == COMMAND_TAKEOFF ? "height" : "target");
	}
}

/* Returns whether the driver was given something. */
static bool follow(struct link *link, int64_t now_ms)
{
	const struct course_view view = view_of(link, now_ms);
	struct course *course = &link->course;

	if (!course->shown && now_ms - course->target_ms >= TARGET_SHOW_MS) {
		fail(link, "the vehicle did not take its target", now_ms);
		return false;
	}
	switch (course_step(course, &view)) {
	case COURSE_NEW_TARGET:
		link_task_run(link, course->item);
		give_target(link, now_ms);
		return true;
	case COURSE_ARRIVED:
		arrive(link, now_ms);
		return true;
	case COURSE_STALLED:
		fail(link, "the vehicle came no nearer", now_ms);
		return false;
	default:
		describe(link);
		return false;
	}
}

/* Returns whether the driver was given something. */
static bool follow_mode(struct link *link, int64_t now_ms)
{
	const struct course_view view = view_of(link, now_ms);
	struct onboard_run *run = &link->onboard.run;
	struct course *course = &link->course;
	bool is_new = run->accepted > run->given && course_takes_offer(course, now_ms);

	if (!*course->command.mode || course_is_homing(course))
		return false;
	if (is_new) {
		run->given = run->accepted;
		course_offer(course, &run->target, &view);
		give_target(link, now_ms);
	}
	course->item = run->item;
	course->last = run->finished && run->given == run->accepted;
	return is_new;
}

/* The position may have been reported some time before the state, and so lapse first in a gap. */
static void lose_position(struct link *link, const char *reason, int64_t now_ms)
{
	if (!reported_within(link->status.at_ms, now_ms, AGE_FRESH_MS))
		link_interrupt(link, now_ms);
	if (!link_is_interrupted(link))
		fail(link, reason, now_ms);
}

int64_t link_steer(struct link *link, int64_t now_ms)
{
	struct error reason;

	if (wants_targets(link) && !is_located(link, now_ms, &reason))
		lose_position(link, reason.text, now_ms);
	if (wants_targets(link) && follow_mode(link, now_ms))
		return now_ms;
	if (is_following(link) && follow(link, now_ms))
		return now_ms;
	if (link->needs_halt && (link->driver.must_be_stopped || !link_is_interrupted(link))) {
		link_halt(link, now_ms);
		return now_ms;
	}
	return is_following(link) ? now_ms + STEER_PERIOD_MS : NEVER;
}
