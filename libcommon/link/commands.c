/* Which commands a link takes, and what each does to its task. */
#include "libcommon/base/clock.h"
#include "libcommon/link/core.h"
#include "libcommon/mission/route.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* What can be done */

static bool is_reachable(const struct link *link, int64_t now_ms, struct error *reason)
{
	return vehicle_is_online(&link->status, now_ms) ||
	       FAIL(reason, "not reached: the vehicle is offline");
}

static bool refuse_as_busy(const struct task *task, struct error *reason)
{
	return FAIL(reason, "busy with a %s%s%s", command_names[task->kind],
		    *task->job ? " for job " : "", task->job);
}

/* A patrol blocks new commands, unless it has no job and is paused. Any other task is simply
 * replaced. */
static bool is_on_patrol(const struct link *link)
{
	const struct task *task = &link->status.task;

	return link_has_task(link) && task->kind == COMMAND_PATROL &&
	       (task->phase != PHASE_PAUSED || *task->job);
}

static bool is_on_ground(const struct link *link, int64_t now_ms, struct error *reason)
{
	const struct vehicle_status *status = &link->status;

	if (status->kind == KIND_ROVER)
		return true;
	if (status->landed == TRUTH_NO)
		return FAIL(reason, "it is in the air: land first");
	return (status->landed == TRUTH_YES &&
		reported_within(status->at_ms, now_ms, AGE_FRESH_MS)) ||
	       FAIL(reason, "it is not known to be on the ground");
}

bool link_can(const struct link *link, enum command_kind kind, int64_t now_ms, struct error *reason)
{
	const struct task *task = &link->status.task;

	if (kind == COMMAND_ADOPT)
		return !link_has_task(link) || refuse_as_busy(task, reason);
	if (kind == COMMAND_PATROL && is_on_patrol(link))
		return refuse_as_busy(task, reason);
	if (!is_reachable(link, now_ms, reason))
		return false;
	if (link_is_interrupted(link) && !command_is_safety(kind))
		return FAIL(reason,
			    "not reached: the vehicle is being checked after a gap in contact");
	if (kind == COMMAND_DISARM)
		return link->driver.can(link->driver.context, kind, reason) &&
		       is_on_ground(link, now_ms, reason);
	if (link->in_failsafe && !command_is_safety(kind))
		return FAIL(reason, "in failsafe: %s", link->status.failsafe);
	if (kind == COMMAND_RESUME && (task->phase != PHASE_PAUSED || link->change != LINK_STEADY))
		return FAIL(reason, "nothing is paused");
	return link->driver.can(link->driver.context, kind, reason);
}

/* A hold mode does not prove that the vehicle stays in place. In that mode it drifts without a
 * position, sinks with its throttle closed, or flies on to its last target, and a plane on the
 * ground takes off. */
static bool stays_in_place(const struct link *link, int64_t now_ms)
{
	const struct telemetry *telemetry = &link->telemetry;
	double reach = link->handling.reach;

	if (!reported_within(telemetry->position.at_ms, now_ms, AGE_FRESH_MS))
		return false;
	if (link->status.hovers)
		return link_is_still(link);
	return link->status.landed == TRUTH_NO &&
	       geo_distance(telemetry->position.point, telemetry->target.point) <= 2 * reach;
}

/* The answer to give if the vehicle already shows what a safety command asks for, or else NULL. */
static const char *already_shown(const struct link *link, enum command_kind kind, int64_t now_ms)
{
	const struct vehicle_status *status = &link->status;

	/* A rover that stands disarmed may still be away from home, or have power. */
	if (link->driver.must_be_stopped || !reported_within(status->at_ms, now_ms, AGE_FRESH_MS))
		return NULL;
	if (status->armed == TRUTH_NO && status->landed == TRUTH_YES)
		return "already on the ground and disarmed";
	if (status->armed != TRUTH_YES)
		return NULL;
	if (kind == COMMAND_HOLD && status->mode == MODE_HOLD && stays_in_place(link, now_ms))
		return "already holding";
	if (kind == COMMAND_RETURN_HOME && status->mode == MODE_RETURN)
		return "already returning";
	if (kind == COMMAND_LAND && status->mode == MODE_LAND)
		return "already landing";
	return NULL;
}

static bool is_under_way(const struct link *link)
{
	return link->status.task.phase == PHASE_RUNNING || link->change == LINK_RESUMING ||
	       (link->by_targets && link->status.task.phase == PHASE_PREPARING);
}

bool link_is_coming_down(const struct link *link)
{
	return link->status.mode == MODE_RETURN || link->status.mode == MODE_LAND;
}

/* Starting and changing the task. The ticket is NULL when the link itself gives the command. */

static void answer(struct link *link, void *ticket, bool ok, const char *message, int64_t now_ms)
{
	link_report(link, now_ms);
	if (ticket)
		link->output.answer(link->output.context, ticket, ok, message);
}

static void await(struct link *link, enum command_kind kind, void *ticket, int64_t now_ms)
{
	if (ticket)
		link->tickets[link->ticket_count++] = ticket;
	link->task_due_ms = now_ms + command_patience_ms(kind) - ANSWER_MARGIN_MS;
}

static void end_for(struct link *link, const char *how, enum command_kind kind, int64_t now_ms)
{
	link_task_end(link, OUTCOME_CANCELLED, "%s by %s", how, command_names[kind]);
	link_report(link, now_ms);
}

/* Returns whether the vehicle was told to stop. */
static bool halt_if_possible(struct link *link, int64_t now_ms)
{
	struct error reason;

	if (!link->driver.must_be_stopped && !link_can(link, COMMAND_HOLD, now_ms, &reason))
		return false;
	link_halt(link, now_ms);
	return true;
}

static enum link_way choose_way(const struct link *link, const struct command *command,
				int64_t now_ms, struct error *reason)
{
	if (command->kind == COMMAND_HOLD)
		return LINK_BY_DRIVER;

	enum link_way way = link->driver.choose_way(link->driver.context, command, reason);

	return way != LINK_BY_TARGETS || link_can_follow(link, command, now_ms, reason)
		       ? way
		       : LINK_REFUSED;
}

/* A height that cannot be worked out would otherwise be flown as "keep the present one". */
static bool knows_heights(const struct link *link, const struct command *command,
			  struct error *reason)
{
	if (command->kind != COMMAND_PATROL || link->status.kind == KIND_ROVER)
		return true;
	for (size_t i = 0; i < command->route.count; i++) {
		const struct mission_item *item = &command->route.items[i];

		if (!isnan(item->altitude) &&
		    isnan(route_height_above_home(item, telemetry_home_altitude(&link->telemetry))))
			return FAIL(reason, "point %zu is above the %s, whose level is not known",
				    i + 1, mission_datum_names[item->datum]);
	}
	return true;
}

static bool begin_task(struct link *link, const struct command *given, void *ticket, int64_t now_ms,
		       struct error *reason)
{
	struct command own = *given, *command = &own;
	struct task *task = &link->status.task;

	if (!link_can(link, command->kind, now_ms, reason) ||
	    !knows_heights(link, command, reason) ||
	    !onboard_can_select(link, command, now_ms, reason))
		return false;

	enum link_way way = choose_way(link, command, now_ms, reason);

	if (way == LINK_REFUSED)
		return false;
	gap_forget(link);
	end_for(link, "replaced", command->kind, now_ms);
	mission_clear(&link->route);
	own.route = link->route = mission_copy(&given->route);
	link->first_item = command->start;
	if (command->kind == COMMAND_HOLD)
		link_halt(link, now_ms);
	else
		link->driver.begin(link->driver.context, command, way, now_ms);
	*task = (struct task){
		.id = command->task,
		.kind = command->kind == COMMAND_ADOPT ? COMMAND_PATROL : command->kind,
		.phase = PHASE_PREPARING,
		.item = command->start,
		.items = command_visits(command) + 1,
		.text = "preparing",
	};
	TEXT_SET(task->job, "%s", command->job);
	link->goal = (struct link_target){ command->target, command->height, NAN, NAN };
	link->goal_radius = command->kind == COMMAND_GOTO ? fmax(command->radius, 0) : 0;
	onboard_select(link, command, now_ms);
	link->needs_halt = false;
	await(link, command->kind, ticket, now_ms);
	if (way == LINK_BY_TARGETS)
		link_task_follow(link, command, now_ms);
	link_report(link, now_ms);
	return true;
}

static bool can_pause(const struct link *link)
{
	const struct task *task = &link->status.task;

	return (task->phase == PHASE_RUNNING || task->phase == PHASE_PAUSED) &&
	       (task->kind == COMMAND_GOTO || task->kind == COMMAND_ORBIT ||
		task->kind == COMMAND_PATROL);
}

static bool is_halting(const struct link *link)
{
	return link->change == LINK_PAUSING ||
	       (link_has_task(link) && link->status.task.kind == COMMAND_HOLD);
}

static void pause_task(struct link *link, void *ticket, int64_t now_ms)
{
	link_answer_task(link, false, "overtaken by a hold");
	gap_forget(link);
	link->change = LINK_PAUSING;
	await(link, COMMAND_HOLD, ticket, now_ms);
	link_halt(link, now_ms);
}

static bool resume_task(struct link *link, void *ticket, int64_t now_ms, struct error *reason)
{
	if (!link_can(link, COMMAND_RESUME, now_ms, reason) ||
	    (link->by_targets && !link_can_follow(link, &link->course.command, now_ms, reason)))
		return false;
	link->change = LINK_RESUMING;
	await(link, COMMAND_RESUME, ticket, now_ms);
	if (link->by_targets)
		link_follow_again(link, now_ms);
	else
		link->driver.resume(link->driver.context, now_ms);
	return true;
}

/* Safety commands */

static void refuse_safety(struct link *link, const struct command *command, void *ticket,
			  bool should_halt, const char *reason, int64_t now_ms)
{
	const char *shown = already_shown(link, command->kind, now_ms);
	bool offline = !vehicle_is_online(&link->status, now_ms);
	bool repeats_stop = link->driver.must_be_stopped;
	const char *instead = "";
	char message[2 * REASON_SIZE];
	struct error ignored;

	if ((repeats_stop || (should_halt && !shown)) && halt_if_possible(link, now_ms))
		instead =
			repeats_stop ? "; a stop is repeated until it shows" : "; told it to hold";
	if (repeats_stop && offline && command->kind == COMMAND_KILL &&
	    choose_way(link, command, now_ms, &ignored) == LINK_BY_DRIVER) {
		link->driver.begin(link->driver.context, command, LINK_BY_DRIVER, now_ms);
		link->driver.forget(link->driver.context);
	}
	TEXT_SET(message, "%s%s", reason, instead);
	answer(link, ticket, shown != NULL, shown ? shown : message, now_ms);
}

static void hold(struct link *link, const struct command *command, void *ticket, int64_t now_ms)
{
	struct error reason;

	if (!link_can(link, COMMAND_HOLD, now_ms, &reason)) {
		/* What the vehicle does by itself goes on, and is still followed. */
		if (link->by_targets || link->driver.must_be_stopped ||
		    link->status.task.interrupted || link->status.task.phase <= PHASE_WAITING)
			end_for(link, "cancelled", COMMAND_HOLD, now_ms);
		refuse_safety(link, command, ticket, false, reason.text, now_ms);
	} else if (is_halting(link) && link->ticket_count == LINK_MAX_ASKERS) {
		answer(link, ticket, false, "not confirmed yet: a hold is under way", now_ms);
	} else if (is_halting(link)) {
		if (ticket)
			link->tickets[link->ticket_count++] = ticket;
	} else if (can_pause(link)) {
		pause_task(link, ticket, now_ms);
	} else {
		end_for(link, "cancelled", COMMAND_HOLD, now_ms);
		if (!begin_task(link, command, ticket, now_ms, &reason))
			answer(link, ticket, false, reason.text, now_ms);
	}
}

static void drop_route(struct link *link, const struct command *command, void *ticket,
		       int64_t now_ms)
{
	const struct task *task = &link->status.task;
	bool should_halt = command->kind == COMMAND_KILL
				   ? link->status.mode != MODE_LAND
				   : is_under_way(link) && !link_is_coming_down(link);
	struct error reason;

	if (task->interrupted && task->kind == command->kind && !link->driver.must_be_stopped &&
	    !link_can(link, command->kind, now_ms, &reason)) {
		answer(link, ticket, false,
		       "not reached: the one under way goes on once contact is back", now_ms);
		return;
	}
	end_for(link, "cancelled", command->kind, now_ms);
	if (!begin_task(link, command, ticket, now_ms, &reason))
		refuse_safety(link, command, ticket, should_halt, reason.text, now_ms);
}

static void cancel(struct link *link, const struct link_request *request, int64_t now_ms)
{
	const struct command holding = command_of(COMMAND_HOLD);
	bool should_halt = (is_under_way(link) || is_halting(link)) &&
			   (link->driver.must_be_stopped || !link_is_coming_down(link));

	if (!link_has_task(link) || link->status.task.id != request->command->task) {
		answer(link, request->ticket, true, "that task is not under way", now_ms);
		return;
	}
	link_task_end(link, OUTCOME_CANCELLED, "cancelled");
	link_report(link, now_ms);
	if (should_halt)
		hold(link, &holding, request->ticket, now_ms);
	else
		answer(link, request->ticket, true, "cancelled", now_ms);
}

/* Commands */

bool link_is_overtaken(const struct link *link, uint64_t sequence)
{
	return sequence < link->last_stop;
}

static bool is_acceptable_now(const struct link *link, const struct link_request *request,
			      struct error *reason)
{
	const struct task *task = &link->status.task;

	if (link_is_overtaken(link, request->sequence))
		return FAIL(reason, "overtaken by a safety command");
	return !is_on_patrol(link) || !*task->job ||
	       strcmp(task->job, request->command->job) == 0 || refuse_as_busy(task, reason);
}

static bool is_tracked(const struct link *link, const struct command *command)
{
	const struct task *task = &link->status.task;

	return command->kind == COMMAND_ADOPT && task->phase == PHASE_RUNNING &&
	       task->id == command->task && strcmp(task->job, command->job) == 0;
}

static bool take_on(struct link *link, const struct link_request *request, int64_t now_ms,
		    struct error *reason)
{
	if (!is_acceptable_now(link, request, reason))
		return false;
	if (request->command->kind == COMMAND_RESUME)
		return resume_task(link, request->ticket, now_ms, reason);
	return begin_task(link, request->command, request->ticket, now_ms, reason);
}

bool link_command(struct link *link, const struct link_request *request, int64_t now_ms)
{
	const struct command *command = request->command;
	struct error reason;

	/* The driver may have moved the task on since the last step, which answers its senders. */
	link_report(link, now_ms);
	if (command->kind == COMMAND_CANCEL || command_is_safety(command->kind))
		link->last_stop = MAX(link->last_stop, request->sequence);
	if (command_is_safety(command->kind)) {
		link->gap.sends_home = false;
		link->gap.owes_hold = command->kind == COMMAND_HOLD && link_is_interrupted(link);
	}

	if (command->kind == COMMAND_CANCEL) {
		cancel(link, request, now_ms);
	} else if (command->kind == COMMAND_HOLD) {
		hold(link, command, request->ticket, now_ms);
	} else if (command_is_safety(command->kind)) {
		drop_route(link, command, request->ticket, now_ms);
	} else if (is_tracked(link, command)) {
		answer(link, request->ticket, true, link->status.task.text, now_ms);
	} else if (!take_on(link, request, now_ms, &reason)) {
		answer(link, request->ticket, false, reason.text, now_ms);
		return false;
	}
	return true;
}

/* Without the arbiter */

void link_set_arbiter(struct link *link, bool present, int64_t now_ms)
{
	if (present)
		link->alone_ms = NEVER;
	else if (!link->arbiter_lost)
		link->alone_ms = MIN(link->alone_ms, now_ms + LINK_ALONE_MS);
	link->arbiter_lost = !present;
}

void link_hear_arbiter(struct link *link, int64_t now_ms)
{
	link->alone_ms = now_ms + LINK_ALONE_MS;
	link->arbiter_lost = false;
}

void link_set_stopped(struct link *link, bool stopped)
{
	link->stopped = stopped;
}

void link_set_job(struct link *link, const char *job)
{
	TEXT_SET(link->job, "%s", job);
}

static bool needs_sending_home(const struct link *link)
{
	const struct task *task = &link->status.task;
	bool overruled = strcmp(task->job, link->job) == 0 &&
			 (task->outcome == OUTCOME_PILOT || task->outcome == OUTCOME_FAILSAFE);
	bool ends_by_itself =
		task->phase == PHASE_RUNNING && link->change == LINK_STEADY &&
		(task->kind == COMMAND_PATROL ? !link->by_targets : command_is_safety(task->kind));

	return (*link->job || (link_has_task(link) && *task->job)) && !overruled &&
	       !link->stopped && !ends_by_itself && !link_is_coming_down(link);
}

void link_send_home(struct link *link, const char *job, int64_t now_ms)
{
	struct command home = command_of(COMMAND_RETURN_HOME);
	struct error reason;

	if (link->stopped ||
	    (link->driver.must_be_stopped ? link->arbiter_lost : link->status.landed == TRUTH_YES))
		return;
	home.task = link->status.task.id;
	TEXT_SET(home.job, "%s", job);
	if (link_is_interrupted(link))
		link->gap.sends_home = true;
	else
		begin_task(link, &home, NULL, now_ms, &reason);
}

void link_act_alone(struct link *link, int64_t now_ms)
{
	const struct task *task = &link->status.task;
	bool sends_home = !link->driver.must_be_stopped && needs_sending_home(link);

	link->alone_ms = NEVER;
	link->arbiter_lost = true;
	if (link->driver.must_be_stopped || sends_home || task->phase == PHASE_WAITING)
		link_task_end(link, OUTCOME_FAILED, "the arbiter was lost for %d s",
			      LINK_ALONE_MS / 1000);
	if (link->driver.must_be_stopped)
		link->needs_halt = true;
	if (sends_home)
		link_send_home(link, *link->job ? link->job : task->job, now_ms);
}
