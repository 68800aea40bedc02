#include "test/unit/jobd/world.h"

#include "jobd/arbiter/actions.h"
#include "jobd/store/record.h"

world_fault *world_planted;

/* Padding can only make equal states look different, which costs the search a little time. */
static bool differs(const void *left, const void *right, size_t size)
{
	return memcmp(left, right, size) != 0;
}

static void name_job(char id[JOB_ID_SIZE], uint8_t number)
{
	id[0] = (char)(number ? 'a' + number - 1 : 0);
	id[1] = '\0';
}

/* Only one decision is made at a time, so these large structs are static and not part of the world.
 */
static struct decision *begin_decision(const struct model_vehicle *modelled)
{
	static struct vehicle_status status;
	static struct decision decision;
	const struct model_status *seen = &modelled->seen;

	status.boot[0] = (char)('0' + seen->boot);
	status.at_ms = WORLD_NOW_MS - (seen->offline ? VEHICLE_OFFLINE_MS + 1 : 0);
	status.armed = truth_of(seen->armed);
	status.mode = seen->mode;
	status.failsafes = seen->failsafes;
	status.takeovers = seen->takeovers;
	status.task.id = seen->task;
	status.task.kind = seen->kind;
	status.task.phase = seen->phase;
	status.task.outcome = seen->outcome;
	name_job(status.task.job, seen->job);
	memset(&decision, 0, offsetof(struct decision, events));
	decision.now_ms = WORLD_NOW_MS;
	decision.status = modelled->seen_by_arbiter ? &status : NULL;
	decision.status_ms = seen->stamp_ms;
	return &decision;
}

static void finish_decision(struct model_vehicle *modelled, const struct vehicle_control *before,
			    const struct decision *decision, const struct request *request)
{
	const struct order *order = &decision->order;
	const struct truth_of_job truth_before = modelled->truth;
	const struct truth_of_stop stop_before = modelled->stop;
	uint8_t job = promises_job_number(modelled->control.record.job.id);

	promises_check_decision(modelled, before, decision, request);
	if (!record_equals(&before->record, &modelled->control.record)) {
		memcpy(&modelled->stored, &before->record, sizeof(modelled->stored));
		modelled->stored_truth = truth_before;
		modelled->stored_stop = stop_before;
	}
	/* A takeover or failsafe that the arbiter has not heard of yet may rightly end the new job.
	 */
	if (job && job != modelled->truth.job) {
		bool unheard = modelled->status_on_its_way || modelled->orders.count;

		modelled->truth = (struct truth_of_job){ job, unheard && modelled->truth.stepped_in,
							 unheard && modelled->truth.failsafe,
							 .held = unheard && modelled->truth.held };
	}
	if (order->source)
		queue_add(&modelled->orders,
			  (struct model_message){ (int32_t)order->task, ++modelled->sequence,
						  order->source, order->kind,
						  promises_job_number(order->job), 0,
						  request && promises_person_wants(request) &&
							  request->kind == REQUEST_COMMAND &&
							  !command_is_safety(request->command),
						  *order->moved_by });
}

static void run(struct model_vehicle *modelled,
		void (*function)(struct vehicle_control *, struct decision *))
{
	const struct vehicle_control before = modelled->control;
	struct decision *decision = begin_decision(modelled);

	function(&modelled->control, decision);
	finish_decision(modelled, &before, decision, NULL);
}

static void hear_answer(struct model_vehicle *modelled, struct model_message message)
{
	const struct vehicle_control before = modelled->control;
	struct decision *decision = begin_decision(modelled);
	struct order order = { message.source, message.kind, message.task, .replies = true };

	name_job(order.job, message.job);
	TEXT_SET(order.moved_by, "%s", message.ends_stop ? "ada" : "");
	arbiter_answer(&modelled->control, decision, &order, message.answer, "");
	finish_decision(modelled, &before, decision, NULL);
	if (message.answer == ANSWER_REFUSED)
		promises_check_refused(modelled, message);
	modelled->last_answer = message;
	modelled->sent.stamp_ms = modelled->seen.stamp_ms = WORLD_NOW_MS;
}

static void hear_status(struct model_vehicle *modelled)
{
	modelled->seen = modelled->sent;
	modelled->seen_by_arbiter = true;
	modelled->status_on_its_way = false;
	run(modelled, arbiter_observe);
}

void world_open(struct world *world)
{
	memset(world, 0, sizeof(*world));
	for (int i = 0; i < WORLD_VEHICLES; i++) {
		struct model_vehicle *modelled = &world->vehicles[i];

		modelled->control = arbiter_restore(&modelled->stored, 100, WORLD_NOW_MS);
		modelled->real.mode = MODE_MANUAL;
		model_publish(modelled);
		hear_status(modelled);
	}
}

/* Bad luck, and what the vehicle and its pilot do */

static bool pilot_starts(struct model_vehicle *modelled)
{
	if (modelled->real.phase != PHASE_WAITING)
		return false;
	modelled->real.phase = PHASE_RUNNING;
	modelled->real.armed = true;
	modelled->real.mode = modelled->real.kind == COMMAND_PATROL ? MODE_MISSION : MODE_HOLD;
	model_publish(modelled);
	return true;
}

static bool task_is_done(struct model_vehicle *modelled)
{
	struct model_status *link = &modelled->real;

	if (link->phase != PHASE_RUNNING || link->offline)
		return false;
	model_end_task(modelled, OUTCOME_DONE);
	modelled->truth.flown |= link->kind == COMMAND_PATROL && link->job == modelled->truth.job;
	if (link->kind != COMMAND_GOTO) {
		link->armed = false;
		link->mode = MODE_MANUAL;
	}
	model_publish(modelled);
	return true;
}

static bool failsafe(struct model_vehicle *modelled)
{
	if (!modelled->real.armed || modelled->real.offline)
		return false;
	modelled->truth.failsafe = modelled->stored_truth.failsafe = true;
	modelled->real.failsafes++;
	modelled->real.mode = MODE_RETURN;
	model_end_task(modelled, OUTCOME_FAILSAFE);
	model_publish(modelled);
	return true;
}

static bool pilot_takes_over(struct model_vehicle *modelled)
{
	if (!modelled->real.armed || modelled->real.offline || !model_is_open(&modelled->real))
		return false;
	modelled->truth.stepped_in = modelled->stored_truth.stepped_in = true;
	modelled->real.takeovers++;
	modelled->real.mode = MODE_MANUAL;
	model_end_task(modelled, OUTCOME_PILOT);
	model_publish(modelled);
	return true;
}

static bool radio_changes(struct model_vehicle *modelled)
{
	modelled->real.offline = !modelled->real.offline;
	model_publish(modelled);
	return true;
}

static bool order_is_lost(struct model_vehicle *modelled)
{
	if (!modelled->orders.count)
		return false;

	struct model_message message = queue_take(&modelled->orders, 0);

	message.answer = ANSWER_UNKNOWN;
	queue_add(&modelled->answers, message);
	return true;
}

static bool answer_is_repeated(struct model_vehicle *modelled)
{
	if (modelled->last_answer.task)
		queue_add(&modelled->answers, modelled->last_answer);
	return modelled->last_answer.task;
}

static bool link_restarts(struct model_vehicle *modelled)
{
	const struct model_status old = modelled->real;

	while (order_is_lost(modelled))
		continue;
	modelled->seen_by_arbiter = false;
	run(modelled, arbiter_observe);
	modelled->stop.takeovers_heard = modelled->stored_stop.takeovers_heard = 0;
	modelled->real = (struct model_status){
		.boot = old.boot + 1, .mode = old.mode, .armed = old.armed, .offline = old.offline
	};
	model_publish(modelled);
	return true;
}

static bool lease_expires(struct model_vehicle *modelled)
{
	if (!has_job(&modelled->control) || modelled->control.record.job.plugin_lost)
		return false;
	modelled->control.lease_ms = WORLD_NOW_MS;
	run(modelled, arbiter_tick);
	return true;
}

static bool patience_ends(struct model_vehicle *modelled)
{
	modelled->control.patrol_due_ms = modelled->control.lapse_ms = WORLD_NOW_MS;
	modelled->control.hovering.since_ms = WORLD_NOW_MS - HOVER_LIMIT_MS;
	if (modelled->control.grant.id)
		modelled->control.grant.until_ms = WORLD_NOW_MS;
	run(modelled, arbiter_tick);
	return true;
}

/* Orders that had left still arrive, but their answers have nobody to go to. */
static bool arbiter_restarts(struct model_vehicle *modelled)
{
	const struct control_record record = modelled->control.record;

	while (modelled->orders.count) {
		modelled->answers.count = 0;
		model_obey(modelled, queue_take(&modelled->orders, 0));
	}
	memset(&modelled->answers, 0, sizeof(modelled->answers));
	memset(&modelled->last_answer, 0, sizeof(modelled->last_answer));
	modelled->control = arbiter_restore(&record, (modelled->control.last_task / 100 + 1) * 100,
					    WORLD_NOW_MS);
	modelled->stored = record;
	modelled->stored_truth = modelled->truth;
	modelled->stored_stop = modelled->stop;
	modelled->pending.claim = 0;
	modelled->seen_by_arbiter = false;
	model_publish(modelled);
	return true;
}

/* A change that was lost was never acknowledged, so it has cut off or stopped nothing. */
static bool arbiter_dies_before_storing(struct model_vehicle *modelled)
{
	if (!*modelled->stored.job.id && has_job(&modelled->control))
		modelled->truth.job = 0;
	modelled->control.record = modelled->stored;
	modelled->truth.cut_off &= modelled->stored_truth.cut_off;
	modelled->stop.stopped &= modelled->stored_stop.stopped;
	modelled->stop.takeovers_heard = modelled->stored_stop.takeovers_heard;
	modelled->pending.job = 0;
	return arbiter_restarts(modelled);
}

/* Actions */

#define ADA .caller = { .name = "ada", .role = CALLER_PILOT }
#define BOB .caller = { .name = "bob", .role = CALLER_ADMIN }
#define PATROL .caller = { .name = "patrol", .role = CALLER_PLUGIN, .plugin = "patrol" }
#define PROXIED \
	.caller = { .name = "patrol", .role = CALLER_PLUGIN, .plugin = "patrol", .pilot = "ada" }
#define SURVEY .caller = { .name = "survey", .role = CALLER_PLUGIN, .plugin = "survey" }
#define FLEETD .caller = { .name = OPERATOR_SYSTEM, .role = CALLER_SYSTEM }
#define ORDER(who, what) .request = { REQUEST_COMMAND, who, .command = (what) }
#define START(who, id, mode)                                                      \
	.request = { REQUEST_START, who, .plugin = (id), .plugin_operator = (id), \
		     .onboard_mode = (mode) }

static const struct action {
	const char *name;
	bool (*happen)(struct model_vehicle *modelled);
	struct request request;
	bool stale; /* it names another job than the vehicle's own */
} actions[] = {
	{ "ada starts a patrol", START(ADA, "patrol", "PATROL") },
	{ "bob starts a survey", START(BOB, "survey", "") },
	{ "the plugin takes the job on", .request = { REQUEST_UPDATE, FLEETD } },
	{ "the plugin refuses the job", .request = { REQUEST_END, FLEETD } },
	{ "ada releases", .request = { REQUEST_RELEASE, ADA } },
	{ "ada: goto", ORDER(ADA, COMMAND_GOTO) },
	{ "bob: goto", ORDER(BOB, COMMAND_GOTO) },
	{ "ada: hold", ORDER(ADA, COMMAND_HOLD) },
	{ "bob: hold", ORDER(BOB, COMMAND_HOLD) },
	{ "bob: resume", ORDER(BOB, COMMAND_RESUME) },
	{ "ada: land", ORDER(ADA, COMMAND_LAND) },
	{ "bob: return home", ORDER(BOB, COMMAND_RETURN_HOME) },
	{ "ada: kill", ORDER(ADA, COMMAND_KILL) },
	{ "ada takes control", .request = { REQUEST_TAKE, ADA } },
	{ "bob forces control", .request = { REQUEST_TAKE, BOB, .force = true } },
	{ "ada forces a release", .request = { REQUEST_RELEASE, ADA, .force = true } },
	{ "ada ends the job", .request = { REQUEST_END, ADA } },
	{ "ada asks for a grant",
	  .request = { REQUEST_GRANT, ADA, .stream = "drive", .lasts_ms = 9 } },
	{ "bob grounds it", .request = { REQUEST_SERVICE, BOB } },
	{ "patrol: patrol", ORDER(PATROL, COMMAND_PATROL) },
	{ "patrol: hold", ORDER(PATROL, COMMAND_HOLD) },
	{ "patrol: resume", ORDER(PATROL, COMMAND_RESUME) },
	{ "patrol: return home", ORDER(PATROL, COMMAND_RETURN_HOME) },
	{ "patrol: hold for a pilot", ORDER(PROXIED, COMMAND_HOLD) },
	{ "patrol: resume for a pilot", ORDER(PROXIED, COMMAND_RESUME) },
	{ "patrol says completed", .request = { REQUEST_END, PATROL } },
	{ "patrol says failed", .request = { REQUEST_END, PATROL, .result = RESULT_FAILED } },
	{ "survey: goto", ORDER(SURVEY, COMMAND_GOTO) },
	{ "survey: goto for another job", ORDER(SURVEY, COMMAND_GOTO), .stale = true },
	{ "survey: patrol", ORDER(SURVEY, COMMAND_PATROL) },
	{ "survey: return home", ORDER(SURVEY, COMMAND_RETURN_HOME) },
	{ "survey forces control", .request = { REQUEST_TAKE, SURVEY, .force = true } },
	{ "survey says completed", .request = { REQUEST_END, SURVEY } },
	{ "survey completes another job", .request = { REQUEST_END, SURVEY }, .stale = true },
	{ "the pilot starts it", .happen = pilot_starts },
	{ "the task is done", .happen = task_is_done },
	{ "failsafe", .happen = failsafe },
	{ "the pilot takes over", .happen = pilot_takes_over },
	{ "the radio goes or comes", .happen = radio_changes },
	{ "an order is lost", .happen = order_is_lost },
	{ "an answer is repeated", .happen = answer_is_repeated },
	{ "the link restarts", .happen = link_restarts },
	{ "the lease expires", .happen = lease_expires },
	{ "the other deadlines pass", .happen = patience_ends },
	{ "jobd restarts", .happen = arbiter_restarts },
	{ "jobd dies before storing", .happen = arbiter_dies_before_storing },
};

size_t world_action_count(void)
{
	return ARRAY_LEN(actions);
}

const char *world_action_name(size_t action)
{
	return actions[action].name;
}

static bool ask(struct world *world, int vehicle, const struct action *action)
{
	struct model_vehicle *modelled = &world->vehicles[vehicle];
	const struct vehicle_control before = modelled->control;
	struct decision *decision = begin_decision(modelled);
	struct request request = action->request;
	uint8_t others = world->vehicles[!vehicle].truth.job;
	char job[JOB_ID_SIZE];

	name_job(job, request.kind == REQUEST_START ? world->jobs + 1
		      : !action->stale		    ? modelled->truth.job
		      : others			    ? others
						    : 26);
	if (request.caller.role == CALLER_SYSTEM && !modelled->pending.job)
		return false;
	request.job = job;
	request.reason = "";
	arbiter_request(&modelled->control, decision, &request);
	if (world_planted)
		world_planted(&before, &modelled->control, decision, &request);
	finish_decision(modelled, &before, decision, &request);
	world->jobs += request.kind == REQUEST_START && !decision->refusal;
	return decision->order.source || differs(&before, &modelled->control, sizeof(before));
}

bool world_do(struct world *world, int vehicle, size_t index)
{
	const struct action *action = &actions[index];

	if (action->happen == arbiter_restarts || action->happen == arbiter_dies_before_storing)
		arbiter_restarts(&world->vehicles[!vehicle]);
	return action->happen ? action->happen(&world->vehicles[vehicle])
			      : ask(world, vehicle, action);
}

/* Steps */

const char *world_step_name(size_t step)
{
	static const char *const names[] = { "an order arrives",     "a safety order overtakes",
					     "the status arrives",   "a while passes",
					     "survey starts itself", "an answer arrives" };

	return names[step < STEP_ANSWER ? step : STEP_ANSWER];
}

static size_t first_urgent(const struct message_queue *orders)
{
	size_t at = 0;

	while (at < orders->count && !command_is_safety(orders->messages[at].kind))
		at++;
	return at;
}

bool world_can_step(const struct world *world, int vehicle, size_t step)
{
	const struct model_vehicle *modelled = &world->vehicles[vehicle];
	size_t urgent = first_urgent(&modelled->orders);

	switch (step) {
	case STEP_ORDER:
		return modelled->orders.count;
	case STEP_URGENT:
		return urgent && urgent < modelled->orders.count;
	case STEP_STATUS:
		return modelled->status_on_its_way;
	case STEP_REST:
		return !modelled->orders.count && !modelled->answers.count &&
		       !modelled->status_on_its_way;
	case STEP_EAGER:
		return !has_job(&modelled->control);
	default:
		return step - STEP_ANSWER < modelled->answers.count;
	}
}

/* The link repeats its status, and the arbiter may repeat a cancel. */
static void rest(struct model_vehicle *modelled)
{
	modelled->control.cancel_ms = 0;
	model_publish(modelled);
	hear_status(modelled);
	if (!modelled->orders.count)
		promises_check_rest(modelled);
}

/* It costs no action, so the search tries it between any two things that happen. */
static void start_eagerly(struct world *world, int vehicle)
{
	static const struct action start = { START(SURVEY, "survey", "") };

	ask(world, vehicle, &start);
}

void world_step(struct world *world, int vehicle, size_t step)
{
	struct model_vehicle *modelled = &world->vehicles[vehicle];

	if (step == STEP_ORDER || step == STEP_URGENT)
		model_obey(modelled,
			   queue_take(&modelled->orders,
				      step == STEP_ORDER ? 0 : first_urgent(&modelled->orders)));
	else if (step == STEP_STATUS)
		hear_status(modelled);
	else if (step == STEP_REST)
		rest(modelled);
	else if (step == STEP_EAGER)
		start_eagerly(world, vehicle);
	else
		hear_answer(modelled, queue_take(&modelled->answers, step - STEP_ANSWER));
}
