#include "test/unit/jobd/desk.h"

#include "jobd/store/record.h"

static struct turn *next_turn(struct desk *desk)
{
	desk->now_ms++;
	if (!desk->silent)
		desk->status.at_ms = desk->now_ms;
	desk->turn = (struct turn){
		.now_ms = desk->now_ms,
		.status = desk->unlinked ? NULL : &desk->status,
		.status_ms = desk->now_ms,
		.wall_ms = desk->now_ms,
		.battery_low = desk->battery_low,
	};
	return &desk->turn;
}

void desk_open(struct desk *desk)
{
	*desk = (struct desk){
		.now_ms = 1000000,
		.status = { .boot = "first", .armed = TRUTH_NO, .mode = MODE_MANUAL },
	};
	desk->seat = arbiter_restore(&(struct seat_record){ 0 }, 100, desk->now_ms);
	desk_observe(desk);
}

enum refusal desk_ask(struct desk *desk, struct request request)
{
	request.job = request.job ? request.job : "";
	request.reason = request.reason ? request.reason : "";
	arbiter_request(&desk->seat, next_turn(desk), &request);
	return desk->turn.refusal;
}

enum refusal desk_command(struct desk *desk, struct caller caller, enum command_kind kind)
{
	return desk_ask(desk, (struct request){ REQUEST_COMMAND, caller, .command = kind });
}

enum refusal desk_start(struct desk *desk, struct caller caller, const char *id, const char *mode)
{
	return desk_ask(desk, (struct request){ REQUEST_START, caller, id, .plugin = "survey",
						.plugin_operator = "robot", .onboard_mode = mode });
}

enum refusal desk_end(struct desk *desk, struct caller caller, const char *id,
		      enum job_result result)
{
	return desk_ask(desk, (struct request){ REQUEST_END, caller, id, .result = result });
}

void desk_answer(struct desk *desk, struct order order, enum answer_kind answer)
{
	arbiter_answer(&desk->seat, next_turn(desk), &order, answer, "the link's words");
}

void desk_observe(struct desk *desk)
{
	arbiter_observe(&desk->seat, next_turn(desk));
}

void desk_show(struct desk *desk, struct order order, enum task_phase phase)
{
	desk->status.task = (struct task){ .id = order.task, .kind = order.kind, .phase = phase };
	TEXT_SET(desk->status.task.job, "%s", order.job);
	if (order.kind == COMMAND_PATROL || order.kind == COMMAND_ADOPT) {
		desk->status.task.item = phase >= PHASE_RUNNING ? 2 : 0;
		desk->status.task.items = 5;
	}
	if (phase == PHASE_RUNNING) {
		desk->status.armed = TRUTH_YES;
		desk->status.mode = order.kind == COMMAND_PATROL ? MODE_MISSION : MODE_HOLD;
	}
	desk_observe(desk);
}

static bool acted(const struct desk *desk)
{
	return desk->turn.event_count || desk->turn.order.source;
}

int64_t desk_wait(struct desk *desk, int64_t limit_ms)
{
	for (int64_t waited_ms = 1000; waited_ms <= limit_ms; waited_ms += 1000) {
		desk->now_ms += 998;
		if (!desk->plugin_dead)
			arbiter_renew(&desk->seat, desk->seat.record.job.id, desk->now_ms);
		desk_observe(desk);
		if (!acted(desk) && arbiter_has_deadlines(&desk->seat))
			arbiter_tick(&desk->seat, next_turn(desk));
		if (acted(desk))
			return waited_ms;
	}
	return -1;
}

void desk_restart(struct desk *desk, const struct seat_record *record)
{
	json_t *json = shape_to_json(record_shape, record, 0);
	struct seat_record loaded = { 0 };
	struct error error;

	ck_assert_msg(shape_read(record_shape, json, 0, &loaded, &error), "%s", error.text);
	ck_assert(record_equals(record, &loaded));
	json_decref(json);
	desk->seat = arbiter_restore(&loaded, desk->seat.serial + 1000, desk->now_ms);
}

static struct order fly(struct desk *desk, const char *mode, enum command_kind kind)
{
	desk_open(desk);
	ck_assert_int_eq(desk_start(desk, ADA, "j1", mode), REFUSAL_NONE);
	ck_assert_int_eq(desk_command(desk, PLUGIN, kind), REFUSAL_NONE);

	struct order order = desk->turn.order;

	desk_answer(desk, order, ANSWER_DONE);
	desk_show(desk, order, PHASE_RUNNING);
	ASSERT_TURN(desk, "", "");
	return order;
}

struct order desk_fly_patrol(struct desk *desk)
{
	return fly(desk, "PATROL", COMMAND_PATROL);
}

struct order desk_fly_goto(struct desk *desk)
{
	return fly(desk, "", COMMAND_GOTO);
}

const struct arbiter_event *desk_event(const struct desk *desk, enum event_kind kind)
{
	for (size_t i = 0; i < desk->turn.event_count; i++)
		if (desk->turn.events[i].kind == kind)
			return &desk->turn.events[i];
	return NULL;
}

const char *desk_result(const struct desk *desk)
{
	const struct arbiter_event *end = desk_event(desk, EVENT_JOB_END);

	return end ? job_result_names[end->result] : "";
}

const char *desk_sent(const struct desk *desk)
{
	return desk->turn.order.source ? command_names[desk->turn.order.kind] : "";
}
