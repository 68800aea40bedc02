#include "test/unit/jobd/world.h"

#include "jobd/arbiter/moves.h"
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

/* One turn at a time is under way, so its bulk is kept here. */
static struct turn *open_turn(const struct craft *craft)
{
	static struct vehicle_status status;
	static struct turn turn;
	const struct sight *seen = &craft->seen;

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
	memset(&turn, 0, offsetof(struct turn, events));
	turn.now_ms = WORLD_NOW_MS;
	turn.status = craft->seen_by_arbiter ? &status : NULL;
	turn.status_ms = seen->stamp_ms;
	return &turn;
}

static void close_turn(struct craft *craft, const struct seat *before, const struct turn *turn,
		       const struct request *request)
{
	const struct order *order = &turn->order;
	const struct truth_of_job truth_before = craft->truth;
	const struct truth_of_stop stop_before = craft->stop;
	uint8_t job = promises_job_number(craft->seat.record.job.id);

	promises_check_turn(craft, before, turn, request);
	if (!record_equals(&before->record, &craft->seat.record)) {
		memcpy(&craft->stored, &before->record, sizeof(craft->stored));
		craft->stored_truth = truth_before;
		craft->stored_stop = stop_before;
	}
	/* What the arbiter has yet to hear of may fairly be laid to a new job. */
	if (job && job != craft->truth.job) {
		bool unheard = craft->sight_on_its_way || craft->orders.count;

		craft->truth = (struct truth_of_job){ job, unheard && craft->truth.stepped_in,
						      unheard && craft->truth.failsafe,
						      .held = unheard && craft->truth.held };
	}
	if (order->source)
		mailbag_add(&craft->orders,
			    (struct letter){ (int32_t)order->task, ++craft->sequence, order->source,
					     order->kind, promises_job_number(order->job), 0,
					     promises_person_wants(request) &&
						     request->kind == REQUEST_COMMAND &&
						     !command_is_safety(request->command),
					     *order->mover });
}

static void run(struct craft *craft, void (*function)(struct seat *, struct turn *))
{
	const struct seat before = craft->seat;
	struct turn *turn = open_turn(craft);

	function(&craft->seat, turn);
	close_turn(craft, &before, turn, NULL);
}

static void hear_answer(struct craft *craft, struct letter letter)
{
	const struct seat before = craft->seat;
	struct turn *turn = open_turn(craft);
	struct order order = { letter.source, letter.kind, letter.task, .replies = true };

	name_job(order.job, letter.job);
	TEXT_SET(order.mover, "%s", letter.ends_stop ? "ada" : "");
	arbiter_answer(&craft->seat, turn, &order, letter.answer, "");
	close_turn(craft, &before, turn, NULL);
	if (letter.answer == ANSWER_REFUSED)
		promises_check_refused(craft, letter);
	craft->last_answer = letter;
	craft->sent.stamp_ms = craft->seen.stamp_ms = WORLD_NOW_MS;
}

static void hear_status(struct craft *craft)
{
	craft->seen = craft->sent;
	craft->seen_by_arbiter = true;
	craft->sight_on_its_way = false;
	run(craft, arbiter_observe);
}

void world_open(struct world *world)
{
	memset(world, 0, sizeof(*world));
	for (int i = 0; i < WORLD_VEHICLES; i++) {
		struct craft *craft = &world->crafts[i];

		craft->seat = arbiter_restore(&craft->stored, 100, WORLD_NOW_MS);
		craft->real.mode = MODE_MANUAL;
		model_publish(craft);
		hear_status(craft);
	}
}

/* Bad luck, and what the vehicle and its pilot do */

static bool pilot_starts(struct craft *craft)
{
	if (craft->real.phase != PHASE_WAITING)
		return false;
	craft->real.phase = PHASE_RUNNING;
	craft->real.armed = true;
	craft->real.mode = craft->real.kind == COMMAND_PATROL ? MODE_MISSION : MODE_HOLD;
	model_publish(craft);
	return true;
}

static bool task_is_done(struct craft *craft)
{
	struct sight *link = &craft->real;

	if (link->phase != PHASE_RUNNING || link->offline)
		return false;
	model_end_task(craft, OUTCOME_DONE);
	craft->truth.flown |= link->kind == COMMAND_PATROL && link->job == craft->truth.job;
	if (link->kind != COMMAND_GOTO) {
		link->armed = false;
		link->mode = MODE_MANUAL;
	}
	model_publish(craft);
	return true;
}

static bool failsafe(struct craft *craft)
{
	if (!craft->real.armed || craft->real.offline)
		return false;
	craft->truth.failsafe = craft->stored_truth.failsafe = true;
	craft->real.failsafes++;
	craft->real.mode = MODE_RETURN;
	model_end_task(craft, OUTCOME_FAILSAFE);
	model_publish(craft);
	return true;
}

static bool pilot_takes_over(struct craft *craft)
{
	if (!craft->real.armed || craft->real.offline || !model_is_open(&craft->real))
		return false;
	craft->truth.stepped_in = craft->stored_truth.stepped_in = true;
	craft->real.takeovers++;
	craft->real.mode = MODE_MANUAL;
	model_end_task(craft, OUTCOME_PILOT);
	model_publish(craft);
	return true;
}

static bool radio_changes(struct craft *craft)
{
	craft->real.offline = !craft->real.offline;
	model_publish(craft);
	return true;
}

static bool order_is_lost(struct craft *craft)
{
	if (!craft->orders.count)
		return false;

	struct letter letter = mailbag_take(&craft->orders, 0);

	letter.answer = ANSWER_UNKNOWN;
	mailbag_add(&craft->answers, letter);
	return true;
}

static bool answer_is_repeated(struct craft *craft)
{
	if (craft->last_answer.task)
		mailbag_add(&craft->answers, craft->last_answer);
	return craft->last_answer.task;
}

static bool link_restarts(struct craft *craft)
{
	const struct sight old = craft->real;

	while (order_is_lost(craft))
		continue;
	craft->seen_by_arbiter = false;
	run(craft, arbiter_observe);
	craft->stop.takeovers_heard = craft->stored_stop.takeovers_heard = 0;
	craft->real = (struct sight){
		.boot = old.boot + 1, .mode = old.mode, .armed = old.armed, .offline = old.offline
	};
	model_publish(craft);
	return true;
}

static bool lease_expires(struct craft *craft)
{
	if (!has_job(&craft->seat) || craft->seat.record.job.lost)
		return false;
	craft->seat.lease_ms = WORLD_NOW_MS;
	run(craft, arbiter_tick);
	return true;
}

static bool patience_ends(struct craft *craft)
{
	craft->seat.show_ms = craft->seat.lapse_ms = WORLD_NOW_MS;
	craft->seat.hovering.since_ms = WORLD_NOW_MS - HOVER_LIMIT_MS;
	if (craft->seat.grant.id)
		craft->seat.grant.until_ms = WORLD_NOW_MS;
	run(craft, arbiter_tick);
	return true;
}

/* Orders that had left still arrive, but their answers have nobody to go to. */
static bool arbiter_restarts(struct craft *craft)
{
	const struct seat_record record = craft->seat.record;

	while (craft->orders.count) {
		craft->answers.count = 0;
		model_obey(craft, mailbag_take(&craft->orders, 0));
	}
	memset(&craft->answers, 0, sizeof(craft->answers));
	memset(&craft->last_answer, 0, sizeof(craft->last_answer));
	craft->seat = arbiter_restore(&record, (craft->seat.serial / 100 + 1) * 100, WORLD_NOW_MS);
	craft->stored = record;
	craft->stored_truth = craft->truth;
	craft->stored_stop = craft->stop;
	craft->pending.claim = 0;
	craft->seen_by_arbiter = false;
	model_publish(craft);
	return true;
}

/* A change that was lost was never acknowledged, so it has cut off or stopped nothing. */
static bool arbiter_dies_before_storing(struct craft *craft)
{
	if (!*craft->stored.job.id && has_job(&craft->seat))
		craft->truth.job = 0;
	craft->seat.record = craft->stored;
	craft->truth.cut_off &= craft->stored_truth.cut_off;
	craft->stop.stopped &= craft->stored_stop.stopped;
	craft->stop.takeovers_heard = craft->stored_stop.takeovers_heard;
	craft->pending.job = 0;
	return arbiter_restarts(craft);
}

/* Deeds */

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

static const struct deed {
	const char *name;
	bool (*happen)(struct craft *craft);
	struct request request;
	bool stale; /* it names another job than the vehicle's own */
} deeds[] = {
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

size_t world_deed_count(void)
{
	return ARRAY_LEN(deeds);
}

const char *world_deed_name(size_t deed)
{
	return deeds[deed].name;
}

static bool ask(struct world *world, int vehicle, const struct deed *deed)
{
	struct craft *craft = &world->crafts[vehicle];
	const struct seat before = craft->seat;
	struct turn *turn = open_turn(craft);
	struct request request = deed->request;
	uint8_t others = world->crafts[!vehicle].truth.job;
	char job[JOB_ID_SIZE];

	name_job(job, request.kind == REQUEST_START ? world->jobs + 1
		      : !deed->stale		    ? craft->truth.job
		      : others			    ? others
						    : 26);
	if (request.caller.role == CALLER_SYSTEM && !craft->pending.job)
		return false;
	request.job = job;
	request.reason = "";
	arbiter_request(&craft->seat, turn, &request);
	if (world_planted)
		world_planted(&before, &craft->seat, turn, &request);
	close_turn(craft, &before, turn, &request);
	world->jobs += request.kind == REQUEST_START && !turn->refusal;
	return turn->order.source || differs(&before, &craft->seat, sizeof(before));
}

bool world_do(struct world *world, int vehicle, size_t index)
{
	const struct deed *deed = &deeds[index];

	if (deed->happen == arbiter_restarts || deed->happen == arbiter_dies_before_storing)
		arbiter_restarts(&world->crafts[!vehicle]);
	return deed->happen ? deed->happen(&world->crafts[vehicle]) : ask(world, vehicle, deed);
}

/* Steps */

const char *world_step_name(size_t step)
{
	static const char *const names[] = { "an order arrives",     "a safety order overtakes",
					     "the status arrives",   "a while passes",
					     "survey starts itself", "an answer arrives" };

	return names[step < STEP_ANSWER ? step : STEP_ANSWER];
}

static size_t first_urgent(const struct mailbag *orders)
{
	size_t at = 0;

	while (at < orders->count && !command_is_safety(orders->letters[at].kind))
		at++;
	return at;
}

bool world_can_step(const struct world *world, int vehicle, size_t step)
{
	const struct craft *craft = &world->crafts[vehicle];
	size_t urgent = first_urgent(&craft->orders);

	switch (step) {
	case STEP_ORDER:
		return craft->orders.count;
	case STEP_URGENT:
		return urgent && urgent < craft->orders.count;
	case STEP_STATUS:
		return craft->sight_on_its_way;
	case STEP_REST:
		return !craft->orders.count && !craft->answers.count && !craft->sight_on_its_way;
	case STEP_EAGER:
		return !has_job(&craft->seat);
	default:
		return step - STEP_ANSWER < craft->answers.count;
	}
}

/* The link repeats its status, and the arbiter may repeat a cancel. */
static void rest(struct craft *craft)
{
	craft->seat.cancel_ms = 0;
	model_publish(craft);
	hear_status(craft);
	if (!craft->orders.count)
		promises_check_rest(craft);
}

/* It costs no deed, so the search tries it between any two things that happen. */
static void start_eagerly(struct world *world, int vehicle)
{
	static const struct deed start = { START(SURVEY, "survey", "") };

	ask(world, vehicle, &start);
}

void world_step(struct world *world, int vehicle, size_t step)
{
	struct craft *craft = &world->crafts[vehicle];

	if (step == STEP_ORDER || step == STEP_URGENT)
		model_obey(craft,
			   mailbag_take(&craft->orders,
					step == STEP_ORDER ? 0 : first_urgent(&craft->orders)));
	else if (step == STEP_STATUS)
		hear_status(craft);
	else if (step == STEP_REST)
		rest(craft);
	else if (step == STEP_EAGER)
		start_eagerly(world, vehicle);
	else
		hear_answer(craft, mailbag_take(&craft->answers, step - STEP_ANSWER));
}
