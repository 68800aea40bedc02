#include "test/unit/jobd/harness.h"

#include "jobd/store/record.h"

static struct decision *next_decision(struct harness *harness)
{
	harness->now_ms++;
	if (!harness->silent)
		harness->status.at_ms = harness->now_ms;
	harness->decision = (struct decision){
		.now_ms = harness->now_ms,
		.status = harness->unlinked ? NULL : &harness->status,
		.status_ms = harness->now_ms,
		.wall_ms = harness->now_ms,
		.battery_low = harness->battery_low,
	};
	return &harness->decision;
}

void harness_open(struct harness *harness)
{
	*harness = (struct harness){
		.now_ms = 1000000,
		.status = { .boot = "first", .armed = TRUTH_NO, .mode = MODE_MANUAL },
	};
	harness->control = arbiter_restore(&(struct control_record){ 0 }, 100, harness->now_ms);
	harness_observe(harness);
}

enum refusal harness_ask(struct harness *harness, struct request request)
{
	request.job = request.job ? request.job : "";
	request.reason = request.reason ? request.reason : "";
	arbiter_request(&harness->control, next_decision(harness), &request);
	return harness->decision.refusal;
}

enum refusal harness_command(struct harness *harness, struct caller caller, enum command_kind kind)
{
	return harness_ask(harness, (struct request){ REQUEST_COMMAND, caller, .command = kind });
}

enum refusal harness_start(struct harness *harness, struct caller caller, const char *id,
			   const char *mode)
{
	return harness_ask(harness,
			   (struct request){ REQUEST_START, caller, id, .plugin = "survey",
					     .plugin_operator = "robot", .onboard_mode = mode });
}

enum refusal harness_end(struct harness *harness, struct caller caller, const char *id,
			 enum job_result result)
{
	return harness_ask(harness, (struct request){ REQUEST_END, caller, id, .result = result });
}

void harness_answer(struct harness *harness, struct order order, enum answer_kind answer)
{
	arbiter_answer(&harness->control, next_decision(harness), &order, answer,
		       "the link's words");
}

void harness_observe(struct harness *harness)
{
	arbiter_observe(&harness->control, next_decision(harness));
}

void harness_show(struct harness *harness, struct order order, enum task_phase phase)
{
	harness->status.task =
		(struct task){ .id = order.task, .kind = order.kind, .phase = phase };
	TEXT_SET(harness->status.task.job, "%s", order.job);
	if (order.kind == COMMAND_PATROL || order.kind == COMMAND_ADOPT) {
		harness->status.task.item = phase >= PHASE_RUNNING ? 2 : 0;
		harness->status.task.items = 5;
	}
	if (phase == PHASE_RUNNING) {
		harness->status.armed = TRUTH_YES;
		harness->status.mode = order.kind == COMMAND_PATROL ? MODE_MISSION : MODE_HOLD;
	}
	harness_observe(harness);
}

static bool acted(const struct harness *harness)
{
	return harness->decision.event_count || harness->decision.order.source;
}

int64_t harness_wait(struct harness *harness, int64_t limit_ms)
{
	for (int64_t waited_ms = 1000; waited_ms <= limit_ms; waited_ms += 1000) {
		harness->now_ms += 998;
		if (!harness->plugin_dead)
			arbiter_renew(&harness->control, harness->control.record.job.id,
				      harness->now_ms);
		harness_observe(harness);
		if (!acted(harness) && arbiter_has_deadlines(&harness->control))
			arbiter_tick(&harness->control, next_decision(harness));
		if (acted(harness))
			return waited_ms;
	}
	return -1;
}

void harness_restart(struct harness *harness, const struct control_record *record)
{
	json_t *json = shape_to_json(record_shape, record, 0);
	struct control_record loaded = { 0 };
	struct error error;

	ck_assert_msg(shape_read(record_shape, json, 0, &loaded, &error), "%s", error.text);
	ck_assert(record_equals(record, &loaded));
	json_decref(json);
	harness->control =
		arbiter_restore(&loaded, harness->control.last_task + 1000, harness->now_ms);
}

static struct order fly(struct harness *harness, const char *mode, enum command_kind kind)
{
	harness_open(harness);
	ck_assert_int_eq(harness_start(harness, ADA, "j1", mode), REFUSAL_NONE);
	ck_assert_int_eq(harness_command(harness, PLUGIN, kind), REFUSAL_NONE);

	struct order order = harness->decision.order;

	harness_answer(harness, order, ANSWER_DONE);
	harness_show(harness, order, PHASE_RUNNING);
	ASSERT_DECIDED(harness, "", "");
	return order;
}

struct order harness_fly_patrol(struct harness *harness)
{
	return fly(harness, "PATROL", COMMAND_PATROL);
}

struct order harness_fly_goto(struct harness *harness)
{
	return fly(harness, "", COMMAND_GOTO);
}

const struct arbiter_event *harness_event(const struct harness *harness, enum event_kind kind)
{
	for (size_t i = 0; i < harness->decision.event_count; i++)
		if (harness->decision.events[i].kind == kind)
			return &harness->decision.events[i];
	return NULL;
}

const char *harness_result(const struct harness *harness)
{
	const struct arbiter_event *end = harness_event(harness, EVENT_JOB_END);

	return end ? job_result_names[end->result] : "";
}

const char *harness_sent(const struct harness *harness)
{
	return harness->decision.order.source ? command_names[harness->decision.order.kind] : "";
}
