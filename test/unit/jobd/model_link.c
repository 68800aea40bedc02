/* A link as muster-link(7) describes it, cut down to what the arbiter can tell. */
#include "jobd/arbiter/moves.h"
#include "test/support/test.h"
#include "test/unit/jobd/world.h"

void mailbag_add(struct mailbag *bag, struct letter letter)
{
	if (bag->count == WORLD_SLOTS)
		ck_abort_msg("the model has no room for another message");
	bag->letters[bag->count++] = letter;
}

struct letter mailbag_take(struct mailbag *bag, size_t index)
{
	struct letter letter = bag->letters[index];

	bag->count--;
	memmove(&bag->letters[index], &bag->letters[index + 1],
		(bag->count - index) * sizeof(letter));
	memset(&bag->letters[bag->count], 0, sizeof(letter));
	return letter;
}

bool model_is_open(const struct sight *sight)
{
	return sight->phase != PHASE_NONE && sight->phase != PHASE_ENDED;
}

/* The newest status replaces one that is still on its way. */
void model_publish(struct craft *craft)
{
	craft->sent = craft->real;
	craft->sent.stamp_ms = WORLD_NOW_MS + 1;
	craft->sight_on_its_way = true;
}

void model_end_task(struct craft *craft, enum task_outcome outcome)
{
	if (!model_is_open(&craft->real))
		return;
	craft->real.phase = PHASE_ENDED;
	craft->real.outcome = outcome;
}

static void begin(struct craft *craft, struct letter order)
{
	struct sight *link = &craft->real;

	link->task = order.task;
	link->job = order.job;
	link->kind = order.kind == COMMAND_ADOPT ? COMMAND_PATROL : order.kind;
	link->outcome = OUTCOME_NONE;
	link->phase = link->armed ? PHASE_RUNNING : PHASE_WAITING;
	if (link->armed)
		link->mode = is_route(order.kind)    ? MODE_MISSION
			     : is_homing(order.kind) ? MODE_RETURN
						     : MODE_HOLD;
}

static bool hold(struct craft *craft, struct letter order)
{
	struct sight *link = &craft->real;

	if (link->phase == PHASE_WAITING)
		model_end_task(craft, OUTCOME_CANCELLED);
	if (link->offline)
		return false;
	craft->truth.held = true;
	if (model_is_open(link) && is_movement(link->kind)) {
		link->phase = PHASE_PAUSED;
		link->mode = MODE_HOLD;
	} else if (link->armed) {
		begin(craft, order);
		model_end_task(craft, OUTCOME_DONE);
	}
	return true;
}

static void cancel(struct craft *craft, struct letter order)
{
	struct sight *link = &craft->real;

	if (!model_is_open(link) || link->task != order.task)
		return;
	model_end_task(craft, OUTCOME_CANCELLED);
	if (link->mode == MODE_MISSION && !link->offline)
		link->mode = MODE_HOLD;
}

static bool take_on(struct craft *craft, struct letter order)
{
	struct sight *link = &craft->real;
	bool on_patrol = model_is_open(link) && link->kind == COMMAND_PATROL;

	if (order.sequence < craft->last_stop || link->offline)
		return false;
	if (order.kind == COMMAND_RESUME) {
		if (link->phase != PHASE_PAUSED)
			return false;
		link->phase = PHASE_RUNNING;
		link->mode = link->kind == COMMAND_PATROL ? MODE_MISSION : MODE_HOLD;
		return true;
	}
	if ((on_patrol && (is_route(order.kind) || (link->job && link->job != order.job))) ||
	    (order.kind == COMMAND_ADOPT && link->mode != MODE_MISSION))
		return false;
	begin(craft, order);
	return true;
}

void model_obey(struct craft *craft, struct letter order)
{
	bool ok = true;

	if ((order.kind == COMMAND_CANCEL || command_is_safety(order.kind)) &&
	    craft->last_stop < order.sequence)
		craft->last_stop = order.sequence;
	if (order.kind == COMMAND_CANCEL) {
		cancel(craft, order);
	} else if (order.kind == COMMAND_HOLD) {
		ok = hold(craft, order);
	} else if (command_is_safety(order.kind)) {
		model_end_task(craft, OUTCOME_CANCELLED);
		ok = !craft->real.offline;
		if (ok && craft->real.armed)
			begin(craft, order);
	} else {
		ok = take_on(craft, order);
	}
	if (ok && order.persons_move && order.task > craft->stop.task)
		craft->stop.stopped = craft->pending.stopped = false;
	model_publish(craft);
	order.answer = ok ? ANSWER_DONE : ANSWER_REFUSED;
	order.sequence = 0;
	if (order.kind != COMMAND_CANCEL)
		mailbag_add(&craft->answers, order);
}
