#include "libcommon/link/link.h"

#include "libcommon/base/clock.h"

#include <string.h>
#include <sys/param.h>

/* An answer must be on its way before its sender gives up. */
enum { ANSWER_MARGIN_MS = 5000 };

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
	};
	TEXT_SET(link->status.boot, "%s", options->boot);
	TEXT_SET(link->status.authority, "%s", options->authority);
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

void link_task_run(struct link *link, int item)
{
	struct task *task = &link->status.task;

	if (!link_has_task(link))
		return;
	task->phase = PHASE_RUNNING;
	task->item = MAX(task->item, MIN(item, task->items - 1));
	link->task_due_ms = NEVER;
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
	if (outcome == OUTCOME_DONE)
		task->item = task->items;
	if (outcome == OUTCOME_PILOT)
		link->status.takeovers++;
	link->task_due_ms = NEVER;
	link->driver.forget(link->driver.context);
}

void link_state_reported(struct link *link, int64_t now_ms)
{
	struct vehicle_status *status = &link->status;
	bool in_failsafe = status->armed == TRUTH_YES && *status->failsafe;

	status->at_ms = now_ms;
	if (in_failsafe && !link->in_failsafe)
		status->failsafes++;
	link->in_failsafe = in_failsafe;
	if (in_failsafe)
		link_task_end(link, OUTCOME_FAILSAFE, "failsafe: %s", status->failsafe);
}

/* What can be done */

static bool is_reachable(const struct link *link, int64_t now_ms, struct error *reason)
{
	return vehicle_is_online(&link->status, now_ms) ||
	       FAIL(reason, "not reached: the vehicle is offline");
}

static bool is_free(const struct link *link, struct error *reason)
{
	const struct task *task = &link->status.task;

	return !link_has_task(link) || FAIL(reason, "busy with a %s%s%s", command_names[task->kind],
					    *task->job ? " for job " : "", task->job);
}

static bool can_do(const struct link *link, enum command_kind kind, int64_t now_ms,
		   struct error *reason)
{
	if (kind == COMMAND_ADOPT)
		return is_free(link, reason);
	if (kind == COMMAND_PATROL && !is_free(link, reason))
		return false;
	if (!is_reachable(link, now_ms, reason))
		return false;
	if (link->in_failsafe && !command_is_safety(kind))
		return FAIL(reason, "in failsafe: %s", link->status.failsafe);
	return link->driver.can(link->driver.context, kind, reason);
}

/* Publishing */

static void list_refusals(struct link *link, int64_t now_ms)
{
	for (int kind = 0; kind < COMMAND_PUBLIC_KINDS; kind++) {
		struct error reason;

		TEXT_SET(link->status.refusals[kind], "%s",
			 can_do(link, kind, now_ms, &reason) ? "" : reason.text);
	}
}

/* Padding can only make equal states look different, which costs one message. */
static bool differs(const void *now, const void *before, size_t size)
{
	return memcmp(now, before, size) != 0;
}

static void publish_status(struct link *link, int64_t now_ms)
{
	list_refusals(link, now_ms);

	/* A report that changes nothing is no news, unless readers hold a much older one. */
	int64_t published_at_ms = link->published_status.at_ms;

	link->published_status.at_ms = link->status.at_ms;
	if (now_ms < link->status_due_ms && link->status.at_ms - published_at_ms < AGE_FRESH_MS &&
	    !differs(&link->status, &link->published_status, sizeof(link->status))) {
		link->published_status.at_ms = published_at_ms;
		return;
	}
	memcpy(&link->published_status, &link->status, sizeof(link->status));
	link->status_due_ms = now_ms + LINK_STATUS_PERIOD_MS;
	link->output.status(link->output.context, &link->status, now_ms);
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

static void answer_task(struct link *link, bool ok, const char *message)
{
	void *ticket = link->ticket;

	link->ticket = NULL;
	if (ticket)
		link->output.answer(link->output.context, ticket, ok, message);
}

/* Publishes what changed, and then answers the task's sender if there is something to tell. */
static void report(struct link *link, int64_t now_ms)
{
	const struct task *task = &link->status.task;

	publish_status(link, now_ms);
	if (task->phase != PHASE_PREPARING)
		answer_task(link, task->phase != PHASE_ENDED || task->outcome == OUTCOME_DONE,
			    task->text);
}

static void give_up(struct link *link)
{
	const struct task *task = &link->status.task;

	if (task->phase == PHASE_WAITING)
		link_task_end(link, OUTCOME_FAILED, "the pilot did not start it within %g s",
			      (double)link->pilot_wait_ms / 1000);
	else
		link_task_end(link, OUTCOME_FAILED, "ran out of time while %s", task->text);
}

int64_t link_step(struct link *link, int64_t now_ms)
{
	if (now_ms >= link->task_due_ms)
		give_up(link);

	int64_t telemetry_due_ms = publish_telemetry(link, now_ms);

	report(link, now_ms);
	return MIN(telemetry_due_ms, MIN(link->status_due_ms, link->task_due_ms));
}

void link_close(struct link *link)
{
	answer_task(link, false, "its link is stopping");
}

/* Commands */

static void answer(struct link *link, const struct link_request *request, bool ok,
		   const char *message, int64_t now_ms)
{
	report(link, now_ms);
	link->output.answer(link->output.context, request->ticket, ok, message);
}

static bool begin_task(struct link *link, const struct link_request *request, int64_t now_ms,
		       struct error *reason)
{
	const struct command *command = request->command;
	struct task *task = &link->status.task;

	if (!can_do(link, command->kind, now_ms, reason))
		return false;
	link_task_end(link, OUTCOME_CANCELLED, "replaced by %s", command_names[command->kind]);
	report(link, now_ms);
	if (!link->driver.begin(link->driver.context, command, now_ms, reason))
		return false;
	*task = (struct task){
		.id = command->task,
		.kind = command->kind == COMMAND_ADOPT ? COMMAND_PATROL : command->kind,
		.phase = PHASE_PREPARING,
		.items = (int)command->point_count * command->loops + 1,
		.text = "preparing",
	};
	TEXT_SET(task->job, "%s", command->job);
	link->ticket = request->ticket;
	link->task_due_ms = now_ms + command_patience_ms(command->kind) - ANSWER_MARGIN_MS;
	report(link, now_ms);
	return true;
}

/* Words for it, if the vehicle already shows what a safety command asks for. */
static const char *already_shown(const struct vehicle_status *status, enum command_kind kind,
				 int64_t now_ms)
{
	if (!reported_within(status->at_ms, now_ms, AGE_FRESH_MS))
		return NULL;
	if (status->armed == TRUTH_NO && status->landed == TRUTH_YES)
		return "already on the ground and disarmed";
	if (status->armed != TRUTH_YES)
		return NULL;
	if (kind == COMMAND_HOLD && status->mode == MODE_HOLD)
		return "already holding";
	if (kind == COMMAND_RETURN_HOME && status->mode == MODE_RETURN)
		return "already returning";
	if (kind == COMMAND_LAND && status->mode == MODE_LAND)
		return "already landing";
	return NULL;
}

static void obey_safety(struct link *link, const struct link_request *request, int64_t now_ms)
{
	enum command_kind kind = request->command->kind;
	enum task_phase phase = link->status.task.phase;
	struct error reason;

	if (kind != COMMAND_HOLD || phase == PHASE_PREPARING || phase == PHASE_WAITING)
		link_task_end(link, OUTCOME_CANCELLED, "cancelled by %s", command_names[kind]);
	if (begin_task(link, request, now_ms, &reason))
		return;

	const char *shown = already_shown(&link->status, kind, now_ms);

	answer(link, request, shown != NULL, shown ? shown : reason.text, now_ms);
}

static void cancel(struct link *link, const struct link_request *request, int64_t now_ms)
{
	const struct vehicle_status *status = &link->status;
	struct command hold = command_of(COMMAND_HOLD);
	struct link_request holding = { .command = &hold, .ticket = request->ticket };
	bool was_running = status->task.phase == PHASE_RUNNING;

	if (!link_has_task(link) || status->task.id != request->command->task) {
		answer(link, request, true, "that task is not under way", now_ms);
		return;
	}
	link_task_end(link, OUTCOME_CANCELLED, "cancelled");
	if (was_running && status->mode != MODE_RETURN && status->mode != MODE_LAND)
		obey_safety(link, &holding, now_ms);
	else
		answer(link, request, true, "cancelled", now_ms);
}

/* A job's later commands replace its task; no other job's may. */
static bool is_welcome(const struct link *link, const struct link_request *request,
		       struct error *reason)
{
	const struct task *task = &link->status.task;

	if (request->sequence < link->last_stop)
		return FAIL(reason, "overtaken by a safety command");
	return !*task->job || strcmp(task->job, request->command->job) == 0 ||
	       is_free(link, reason);
}

static bool is_tracked(const struct link *link, const struct command *command)
{
	const struct task *task = &link->status.task;

	return command->kind == COMMAND_ADOPT && task->phase == PHASE_RUNNING &&
	       task->id == command->task && strcmp(task->job, command->job) == 0;
}

void link_command(struct link *link, const struct link_request *request, int64_t now_ms)
{
	enum command_kind kind = request->command->kind;
	struct error reason;

	if (kind == COMMAND_CANCEL || command_is_safety(kind))
		link->last_stop = MAX(link->last_stop, request->sequence);

	if (kind == COMMAND_CANCEL)
		cancel(link, request, now_ms);
	else if (command_is_safety(kind))
		obey_safety(link, request, now_ms);
	else if (is_tracked(link, request->command))
		answer(link, request, true, link->status.task.text, now_ms);
	else if (!is_welcome(link, request, &reason) || !begin_task(link, request, now_ms, &reason))
		answer(link, request, false, reason.text, now_ms);
}
