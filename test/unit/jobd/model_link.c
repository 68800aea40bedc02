/* A link as muster-link(7) describes it, cut down to what the arbiter can tell. */
#include "jobd/arbiter/actions.h"
#include "test/support/test.h"
#include "test/unit/jobd/world.h"

void queue_add(struct message_queue *queue, struct model_message message)
{
	if (queue->count == WORLD_SLOTS)
		ck_abort_msg("the model has no room for another message");
	queue->messages[queue->count++] = message;
}

struct model_message queue_take(struct message_queue *queue, size_t index)
{
	struct model_message message = queue->messages[index];

	queue->count--;
	memmove(&queue->messages[index], &queue->messages[index + 1],
		(queue->count - index) * sizeof(message));
	memset(&queue->messages[queue->count], 0, sizeof(message));
	return message;
}

bool model_is_open(const struct model_status *status)
{
	return status->phase != PHASE_NONE && status->phase != PHASE_ENDED;
}

/* The newest status replaces one that is still on its way. */
void model_publish(struct model_vehicle *modelled)
{
	modelled->sent = modelled->real;
	modelled->sent.stamp_ms = WORLD_NOW_MS + 1;
	modelled->status_on_its_way = true;
}

void model_end_task(struct model_vehicle *modelled, enum task_outcome outcome)
{
	if (!model_is_open(&modelled->real))
		return;
	modelled->real.phase = PHASE_ENDED;
	modelled->real.outcome = outcome;
}

static void begin(struct model_vehicle *modelled, struct model_message order)
{
	struct model_status *link = &modelled->real;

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

static bool hold(struct model_vehicle *modelled, struct model_message order)
{
	struct model_status *link = &modelled->real;

	if (link->phase == PHASE_WAITING)
		model_end_task(modelled, OUTCOME_CANCELLED);
	if (link->offline)
		return false;
	modelled->truth.held = true;
	if (model_is_open(link) && is_movement(link->kind)) {
		link->phase = PHASE_PAUSED;
		link->mode = MODE_HOLD;
	} else if (link->armed) {
		begin(modelled, order);
		model_end_task(modelled, OUTCOME_DONE);
	}
	return true;
}

static void cancel(struct model_vehicle *modelled, struct model_message order)
{
	struct model_status *link = &modelled->real;

	if (!model_is_open(link) || link->task != order.task)
		return;
	model_end_task(modelled, OUTCOME_CANCELLED);
	if (link->mode == MODE_MISSION && !link->offline)
		link->mode = MODE_HOLD;
}

static bool take_on(struct model_vehicle *modelled, struct model_message order)
{
	struct model_status *link = &modelled->real;
	bool on_patrol = model_is_open(link) && link->kind == COMMAND_PATROL;

	if (order.sequence < modelled->last_stop || link->offline)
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
	begin(modelled, order);
	return true;
}

void model_obey(struct model_vehicle *modelled, struct model_message order)
{
	bool ok = true;

	if ((order.kind == COMMAND_CANCEL || command_is_safety(order.kind)) &&
	    modelled->last_stop < order.sequence)
		modelled->last_stop = order.sequence;
	if (order.kind == COMMAND_CANCEL) {
		cancel(modelled, order);
	} else if (order.kind == COMMAND_HOLD) {
		ok = hold(modelled, order);
	} else if (command_is_safety(order.kind)) {
		model_end_task(modelled, OUTCOME_CANCELLED);
		ok = !modelled->real.offline;
		if (ok && modelled->real.armed)
			begin(modelled, order);
	} else {
		ok = take_on(modelled, order);
	}
	if (ok && order.persons_move && order.task > modelled->stop.task)
		modelled->stop.stopped = modelled->pending.stopped = false;
	model_publish(modelled);
	order.answer = ok ? ANSWER_DONE : ANSWER_REFUSED;
	order.sequence = 0;
	if (order.kind != COMMAND_CANCEL)
		queue_add(&modelled->answers, order);
}
