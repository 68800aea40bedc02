#include "libcommon/base/clock.h"
#include "libcommon/daemon/flags.h"
#include "libcommon/link/core.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { BUILT_IN = 1 }; /* PATROL, which comes first */
#define LEAST_SPEED_M_S 0.5
#define MOST_SPEED_M_S 100.0

const char *const onboard_state_names[] = { "working", "finished", "failed", NULL };

void onboard_init(struct link *link)
{
	link->status.mode_count = BUILT_IN;
	link->status.modes[0] = (struct onboard_mode){ .name = MODE_PATROL, .alive = true };
	TEXT_SET(link->status.modes[0].version, "%s", muster_version);
}

/* Registering */

/* Among the added modes; 0 if it is not there. */
static size_t find(const struct link *link, const char *name)
{
	for (size_t i = BUILT_IN; i < link->status.mode_count; i++)
		if (strcmp(link->status.modes[i].name, name) == 0)
			return i;
	return 0;
}

static int64_t silence_ms(const struct link *link, size_t index, int64_t now_ms)
{
	return now_ms - link->onboard.processes[index].heard_ms;
}

static bool is_alive(const struct link *link, size_t index, int64_t now_ms)
{
	return index && silence_ms(link, index, now_ms) < ONBOARD_SILENCE_MS;
}

bool onboard_is_selected(const struct link *link, const char *name)
{
	const struct task *task = &link->status.task;

	return link_has_task(link) && *name && strcmp(task->mode, name) == 0 &&
	       task->item < MODE_ITEMS;
}

/* A dead mode stays listed until its place is needed. */
static size_t free_place(const struct link *link, int64_t now_ms)
{
	if (link->status.mode_count < VEHICLE_MAX_MODES)
		return link->status.mode_count;
	for (size_t i = BUILT_IN; i < VEHICLE_MAX_MODES; i++)
		if (!is_alive(link, i, now_ms) &&
		    !onboard_is_selected(link, link->status.modes[i].name))
			return i;
	return 0;
}

static void await_first_target(struct onboard_run *run, int64_t now_ms)
{
	run->accepted = run->given = run->refused = run->item = 0;
	run->target_due_ms = now_ms + ONBOARD_TARGET_MS;
	run->finished = false;
	*run->text = '\0';
}

static bool register_mode(struct link *link, const struct onboard_beat *beat, int64_t now_ms,
			  struct error *reason)
{
	struct vehicle_status *status = &link->status;
	size_t index = find(link, beat->name);

	if (!mode_name_is_valid(beat->name))
		return FAIL(reason, "a mode's name is " MODE_NAME_RULE);
	if (mode_name_is_reserved(beat->name))
		return FAIL(reason, "the name %s is a built-in mode's", beat->name);
	if (is_alive(link, index, now_ms))
		return FAIL(reason, "another process runs the mode %s", beat->name);
	if (status->armed != TRUTH_NO || !vehicle_is_online(status, now_ms))
		return FAIL(reason, "a mode registers only while the vehicle shows it is disarmed");
	index = index ? index : free_place(link, now_ms);
	if (!index)
		return FAIL(reason, "the vehicle has %d modes already", VEHICLE_MAX_MODES);
	status->mode_count = MAX(status->mode_count, index + 1);
	TEXT_SET(status->modes[index].name, "%s", beat->name);
	TEXT_SET(status->modes[index].version, "%s", beat->version);
	TEXT_SET(link->onboard.processes[index].name, "%s", beat->process);
	if (onboard_is_selected(link, beat->name))
		await_first_target(&link->onboard.run, now_ms);
	return true;
}

/* Selecting */

bool onboard_can_select(const struct link *link, const struct command *command, int64_t now_ms,
			struct error *reason)
{
	if (!*command->mode)
		return true;
	if (command->kind == COMMAND_ADOPT)
		return FAIL(reason, "the onboard mode %s ended when the vehicle's link restarted",
			    command->mode);
	return is_alive(link, find(link, command->mode), now_ms) ||
	       FAIL(reason, "the vehicle does not run the onboard mode %s", command->mode);
}

void onboard_select(struct link *link, const struct command *command, int64_t now_ms)
{
	TEXT_SET(link->status.task.mode, "%s", command->mode);
	TEXT_SET(link->onboard.run.args, "%s", command->mode_args);
	await_first_target(&link->onboard.run, now_ms);
}

bool onboard_is_ready(const struct link *link)
{
	const char *name = link->status.task.mode;

	return !onboard_is_selected(link, name) || link->onboard.run.finished ||
	       (link->onboard.run.accepted && link->status.modes[find(link, name)].alive);
}

int64_t onboard_reached(const struct link *link)
{
	return link->by_targets && link->course.dwell_ms ? link->onboard.run.given : 0;
}

/* Failing */

/* A vehicle that is held, or that never set out, is not sent home. */
static PRINTF_LIKE(4, 5) void fail(struct link *link, bool set_out, int64_t now_ms,
				   const char *format, ...)
{
	const struct task *task = &link->status.task;
	bool held = task->phase == PHASE_PAUSED || link->change == LINK_PAUSING;
	char what[REASON_SIZE];
	struct error refusal;
	va_list args;

	va_start(args, format);
	text_vformat(what, sizeof(what), format, args);
	va_end(args);
	link_task_end(link, OUTCOME_FAILED, "the onboard mode %s %s", task->mode, what);
	link->needs_halt |= link_can(link, COMMAND_HOLD, now_ms, &refusal);
	if (set_out && !held)
		link_send_home(link, task->job, now_ms);
}

/* Targets */

static bool is_outside(double value, double least, double most)
{
	return value < least || value > most;
}

/* The way home is never refused, so each target is checked for a clear way home too. */
static bool is_acceptable(const struct link *link, const struct link_target *target,
			  struct error *reason)
{
	struct geo_point home = link->telemetry.home.point;
	struct error why;

	if (!geo_is_valid(target->point))
		return FAIL(reason, "the target is not a latitude and longitude");
	if (geo_distance(home, target->point) > ORDER_RANGE_M)
		return FAIL(reason, "the target is more than %g m from home", ORDER_RANGE_M);
	if (target->height < ORDER_MIN_HEIGHT_M)
		return FAIL(reason, "a height is at least %d m", ORDER_MIN_HEIGHT_M);
	if (!isnan(target->height) && !fence_check_ceiling(link->fence, home, target->height, &why))
		return FAIL(reason, "the height %s", why.text);
	if (is_outside(target->speed, LEAST_SPEED_M_S, MOST_SPEED_M_S))
		return FAIL(reason, "a speed is %g to %g m/s", LEAST_SPEED_M_S, MOST_SPEED_M_S);
	if (!link_allows(link, target, reason))
		return false;
	return !link->fence || !fence_applies(link->fence, home) ||
	       fence_check_leg(link->fence, target->point, home, &why) ||
	       FAIL(reason, "the trip home from the target %s", why.text);
}

static void consider(struct link *link, const struct onboard_beat *beat, int64_t now_ms)
{
	struct onboard_run *run = &link->onboard.run;
	struct link_target target = beat->target;

	if (link->handling.reach_height == 0)
		target.height = NAN;
	if (is_acceptable(link, &target, &run->refusal)) {
		run->target = target;
		run->accepted = beat->offer;
		run->target_due_ms = NEVER;
	} else {
		run->refused = beat->offer;
		run->target_due_ms = MIN(run->target_due_ms, now_ms + ONBOARD_TARGET_MS);
	}
}

static void take_beat(struct link *link, const struct onboard_beat *beat, int64_t now_ms)
{
	struct onboard_run *run = &link->onboard.run;

	if (beat->state == ONBOARD_FAILED) {
		fail(link, run->given, now_ms, "failed: %s", beat->text);
		return;
	}
	if (run->finished)
		return;
	if (beat->offer > MAX(run->accepted, run->refused))
		consider(link, beat, now_ms);
	if (beat->progress > 0)
		run->item = (int)fmin(beat->progress * MODE_ITEMS, MODE_ITEMS - 1);
	TEXT_SET(run->text, "%s", beat->text);
	if (beat->state != ONBOARD_FINISHED)
		return;
	if (run->refused > run->accepted)
		fail(link, run->given, now_ms, "was refused: %s", run->refusal.text);
	else if (!run->accepted)
		fail(link, false, now_ms, "finished without offering a target");
	run->finished = true;
}

bool onboard_hear(struct link *link, const struct onboard_beat *beat, int64_t now_ms,
		  struct error *reason)
{
	size_t index = find(link, beat->name);
	bool known = index && strcmp(link->onboard.processes[index].name, beat->process) == 0;

	if (!known && !register_mode(link, beat, now_ms, reason))
		return false;
	link->onboard.processes[find(link, beat->name)].heard_ms = now_ms;
	if (onboard_is_selected(link, beat->name) && beat->task == link->status.task.id)
		take_beat(link, beat, now_ms);
	return true;
}

/* Watching */

static int64_t watch_selected(struct link *link, int64_t now_ms)
{
	const struct onboard_run *run = &link->onboard.run;
	int64_t silent_ms = silence_ms(link, find(link, link->status.task.mode), now_ms);
	int64_t limit_ms =
		link->status.landed == TRUTH_YES ? ONBOARD_GROUND_SILENCE_MS : ONBOARD_SILENCE_MS;
	bool held = link->status.task.phase == PHASE_PAUSED || link_is_interrupted(link);

	if (silent_ms >= limit_ms)
		fail(link, true, now_ms, "fell silent");
	else if (held && run->target_due_ms != NEVER)
		link->onboard.run.target_due_ms = now_ms + ONBOARD_TARGET_MS;
	else if (now_ms >= run->target_due_ms && run->refused)
		fail(link, run->given, now_ms, "was refused: %s", run->refusal.text);
	else if (now_ms >= run->target_due_ms)
		fail(link, false, now_ms, "offered no target");
	return link_has_task(link) && *link->status.task.mode
		       ? MIN(now_ms + limit_ms - silent_ms, run->target_due_ms)
		       : now_ms;
}

int64_t onboard_step(struct link *link, int64_t now_ms)
{
	int64_t due_ms = NEVER;

	for (size_t i = BUILT_IN; i < link->status.mode_count; i++) {
		link->status.modes[i].alive = is_alive(link, i, now_ms);
		if (link->status.modes[i].alive)
			due_ms = MIN(due_ms,
				     link->onboard.processes[i].heard_ms + ONBOARD_SILENCE_MS);
	}

	/* Once it has finished, the link needs nothing more from it. */
	if (!onboard_is_selected(link, link->status.task.mode) || link->onboard.run.finished)
		return due_ms;

	int64_t selected_due_ms = watch_selected(link, now_ms);

	return MIN(due_ms, selected_due_ms);
}
